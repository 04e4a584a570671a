use serde_json::Value;

/// The result of a call, as it came over the wire. Each way to read it asserts how the call ended.
#[derive(Debug, Clone)]
#[must_use = "a call can fail: say what is expected of it"]
pub struct Answer(pub Value);

impl Answer {
    /// Whether it is marked as a failure.
    pub fn is_error(&self) -> bool {
        self.0["isError"] == true
    }

    /// The first block of a success.
    #[track_caller]
    pub fn text(&self) -> String {
        assert!(!self.is_error(), "the call failed: {}", self.0);
        self.first_block()
    }

    /// The first block of a success, parsed.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    /// The first block of a failure, which must be short and hold no key or address.
    #[track_caller]
    pub fn error(&self) -> String {
        assert!(self.is_error(), "the call did not fail: {}", self.0);
        let error = self.first_block();
        assert!(error.chars().count() < 1_000, "too long: {error}");
        for secret in ["band_a_", "band_u_", "127.0.0.1"] {
            assert!(!error.contains(secret), "{error}");
        }
        error
    }

    /// The later blocks, a line each.
    pub fn notes(&self) -> String {
        let blocks = self.0["content"].as_array().unwrap().iter().skip(1);
        blocks.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
    }

    /// The `after` with which a failure tells the model to go on waiting.
    pub fn advised_after(&self) -> Option<String> {
        let advice = format!("{}\n{}", self.error(), self.notes());
        Some(advice.split_once("`after`: ")?.1.split_whitespace().next()?.to_owned())
    }

    fn first_block(&self) -> String {
        self.0["content"][0]["text"].as_str().unwrap().to_owned()
    }
}
