//! Where a request goes, whatever text went into it.

use band_mcp_api::{BaseUrl, Id, Path};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::json;

use crate::support::{AMPLE, KEY, Script, client, reply};

#[test]
fn a_base_url_is_taken_as_people_paste_it() {
    for (pasted, read) in [
        ("https://app.band.ai/", "https://app.band.ai"),
        (" HTTPS://App.Band.AI:443/api/v1/\n", "https://app.band.ai"),
        ("http://[::1]:4000/band/api/v1", "http://[::1]:4000/band"),
        ("http://localhost/myapi/v1", "http://localhost/myapi/v1"),
    ] {
        assert_eq!(pasted.parse::<BaseUrl>().unwrap().to_string(), read);
    }
    assert_eq!("https://app.band.ai".parse::<BaseUrl>().unwrap(), BaseUrl::default());
}

#[test]
fn a_base_url_that_cannot_work_is_refused_with_the_cause_and_without_its_text() {
    for (pasted, cause) in [
        ("band.test/sesame", "starts with https://"),
        ("localhost:4000", "starts with https://"),
        ("wss://band.test", "starts with https://"),
        ("https://dana:sesame@band.test", "password"),
        ("https://band.test/?key=sesame", "`?`"),
        ("https://band.test/#sesame", "`#`"),
    ] {
        let error = pasted.parse::<BaseUrl>().unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains("sesame"), "{error}");
    }
}

#[tokio::test]
async fn a_prefix_is_kept_and_a_write_always_states_its_length() {
    let script = Script::new([reply(204, &[], "")]).await;
    let client = client(&format!("{}/band/api/v1/", script.url), KEY);

    let filters = [("status", Some("all")), ("since", None)];
    client.delete("me/memories").query(&filters).query(&[("n", 1)]).send(AMPLE).await.unwrap();

    assert_eq!(script.targets(), ["/band/api/v1/me/memories?status=all&n=1"]);
    assert!(script.requests()[0].contains("content-length: 0\r\n"));
}

#[test]
fn an_id_has_1_to_255_characters_also_when_it_is_deserialized() {
    for id in ["", " ", ".", "..", "a/b", "%2e", "#7", "é", &"x".repeat(256)] {
        assert!(id.parse::<Id>().is_err() && serde_json::from_value::<Id>(json!(id)).is_err());
    }
    assert_eq!("x".repeat(255).parse::<Id>().unwrap().as_str().len(), 255);
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn any_text_is_refused_as_an_id_or_arrives_as_one_segment_and_in_a_query_stays_text(
        text in r" ?[a-zA-Z0-9_-]{0,6}([./\\?#%&=;:@+ \r\n\x00]{1,2}|%2[ef]|\PC)?[a-z]{0,2}",
    ) {
        let id = text.parse::<Id>().ok();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let targets = runtime.block_on(async {
            let script = Script::new([reply(200, &[], "")]).await;
            let path = id.iter().fold(Path::from("chats"), |path, id| path / id) / "tasks";
            script.client().get(path).query(&[("q", &text)]).send(AMPLE).await.unwrap();
            script.targets()
        });

        let url = url::Url::parse(&format!("http://band.test{}", targets[0])).unwrap();
        let segments: Vec<_> = url.path_segments().unwrap().collect();
        let expected = ["api", "v1", "chats"].into_iter().chain(id.map(|_| text.trim()));
        prop_assert_eq!(segments, expected.chain(["tasks"]).collect::<Vec<_>>());
        prop_assert_eq!(url.query_pairs().collect::<Vec<_>>(), [("q".into(), text.as_str().into())]);
    }
}
