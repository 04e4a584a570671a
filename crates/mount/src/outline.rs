//! Finding the request that a message answers, when the message is too large or too broken to parse.

use serde_json::Value;

/// More than the top level of any message needs.
const MAX_KEPT_BYTES: usize = 1024;

/// The top level of a JSON object that is fed in pieces, with `0` in place of each nested value.
#[derive(Default)]
pub(crate) struct Outline {
    kept: Vec<u8>,
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Outline {
    pub(crate) fn of(message: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.feed(message);
        outline
    }

    pub(crate) fn feed(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let kept = match byte {
                _ if self.in_string => {
                    self.in_string = self.escaped || byte != b'"';
                    self.escaped = !self.escaped && byte == b'\\';
                    (self.depth == 1).then_some(byte)
                }
                // Whatever a child printed on the same line is skipped.
                _ if self.depth == 0 && byte != b'{' => None,
                b'{' | b'[' => {
                    self.depth += 1;
                    (self.depth == 2).then_some(b'0')
                }
                b'}' | b']' => {
                    self.depth -= 1;
                    None
                }
                _ => {
                    self.in_string = byte == b'"';
                    (self.depth == 1).then_some(byte)
                }
            };
            self.kept.extend(kept.filter(|_| self.kept.len() < MAX_KEPT_BYTES));
        }
    }

    /// The message's id, if it is an answer. A child's log line may have an `id` too.
    pub(crate) fn answered_id(&self) -> Option<Value> {
        let message: Value = serde_json::from_slice(&[b"{", &*self.kept, b"}"].concat()).ok()?;
        is_answer(&message).then(|| message["id"].clone())
    }
}

pub(crate) fn is_answer(message: &Value) -> bool {
    let has = |field| message.get(field).is_some();
    (has("jsonrpc") || has("result")) && !has("method")
}
