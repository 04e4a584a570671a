//! The secrets that this process holds, and the filter that keeps them out of text.
//!
//! There is one list for the whole process, because a secret can leave by any route: one client's key in
//! another client's message, or an endpoint's token in the log. So nobody has to pass a list along, and
//! nobody can forget to.

use std::{borrow::Cow, ops::Range, sync::Arc};

use parking_lot::RwLock;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde_json::Value;

/// A secret of fewer bytes is not hidden, since it could not be told from ordinary words.
pub const MIN_SECRET_LENGTH: usize = 8;
pub(crate) const REDACTED: &str = "[redacted]";
/// What URL encoders agree to escape.
const ESCAPED_IN_URLS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

type Start = [u8; MIN_SECRET_LENGTH];

/// Each spelling under its first bytes, so that a search takes no longer for thousands of secrets than for one.
static SPELLINGS: RwLock<FxHashMap<Start, Vec<Arc<str>>>> =
    RwLock::new(FxHashMap::with_hasher(FxBuildHasher));

/// A text that [`filter`] hides, for as long as this value or a clone of it lives.
///
/// ```
/// use band_mcp_sanitize::{Secret, filter};
///
/// let secret = Secret::new("open-sesame");
/// assert_eq!(filter("401 for open-sesame"), "401 for [redacted]");
/// drop(secret);
/// assert_eq!(filter("401 for open-sesame"), "401 for open-sesame");
/// ```
#[derive(derive_more::Debug, Clone)]
#[debug("Secret(hidden)")]
#[must_use = "the text is hidden only while the value lives"]
pub struct Secret(Arc<Listed>);

struct Listed {
    text: String,
    spellings: Vec<Arc<str>>,
}

impl Secret {
    /// Hides `text` as it is, and as JSON and URLs spell it. Text under [`MIN_SECRET_LENGTH`] is not hidden.
    pub fn new(text: &str) -> Self {
        let spellings: Vec<Arc<str>> = spellings(text).into_iter().map(Arc::from).collect();
        let mut list = SPELLINGS.write();
        for spelling in &spellings {
            if let Some(start) = spelling.as_bytes().first_chunk() {
                list.entry(*start).or_default().push(Arc::clone(spelling));
            }
        }
        Self(Arc::new(Listed { text: text.into(), spellings }))
    }

    /// Whether this is the secret `text`.
    pub fn is(&self, text: &str) -> bool {
        self.0.text == text
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        let mut list = SPELLINGS.write();
        for spelling in &self.spellings {
            let Some(start) = spelling.as_bytes().first_chunk() else { continue };
            let Some(alike) = list.get_mut(start) else { continue };
            alike.retain(|other| !Arc::ptr_eq(other, spelling));
            if alike.is_empty() {
                list.remove(start);
            }
        }
    }
}

fn spellings(text: &str) -> Vec<String> {
    if text.len() < MIN_SECRET_LENGTH {
        return Vec::new();
    }
    let in_json = escaped_for_json(text);
    // A tool event is JSON inside a string of the request's JSON.
    let in_nested_json = escaped_for_json(&in_json);
    let in_url = utf8_percent_encode(text, ESCAPED_IN_URLS).to_string();
    let mut spellings = vec![text.to_owned(), in_json, in_nested_json, in_url];
    spellings.sort_unstable();
    spellings.dedup();
    spellings
}

fn escaped_for_json(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}

/// `text` with `[redacted]` in place of each [`Secret`]. It is borrowed if nothing was replaced.
///
/// Filter before you shorten a text or cut it into pieces, since half a secret is not recognized.
pub fn filter(text: &str) -> Cow<'_, str> {
    let mut whole_secrets = find(text.as_bytes());
    whole_secrets.retain(|span| span.end <= text.len());
    replace_spans(text, whole_secrets)
}

/// Whether a [`Secret`] is among `bytes`, which need not be text.
pub fn holds_secret(bytes: &[u8]) -> bool {
    find(bytes).iter().any(|span| span.end <= bytes.len())
}

/// How many of the first `bytes` of a stream can be cut off and filtered alone, whatever follows.
/// The rest may be the start of a [`Secret`].
pub fn safe_cut(bytes: &[u8]) -> usize {
    let mut cut = bytes.len().saturating_sub(MIN_SECRET_LENGTH - 1);
    for span in find(bytes).into_iter().rev() {
        if span.start < cut && cut < span.end {
            cut = span.start;
        }
    }
    cut
}

/// Where the secrets lie, in order. One that the end of `bytes` has cut short reaches past that end.
fn find(bytes: &[u8]) -> Vec<Range<usize>> {
    let list = SPELLINGS.read();
    let mut spans = Vec::new();
    for (at, start) in bytes.array_windows().enumerate() {
        let Some(alike) = list.get::<Start>(start) else { continue };
        let rest = &bytes[at..];
        for spelling in alike.iter().map(|spelling| spelling.as_bytes()) {
            if rest.starts_with(spelling) || spelling.starts_with(rest) {
                spans.push(at..at + spelling.len());
            }
        }
    }
    spans
}

/// `spans` are in the order of their starts. Those that overlap become one.
pub(crate) fn replace_spans(text: &str, spans: Vec<Range<usize>>) -> Cow<'_, str> {
    if spans.is_empty() {
        return text.into();
    }
    let mut redacted = String::new();
    let mut done = 0;
    for span in spans {
        if span.start >= done {
            redacted.extend([&text[done..span.start], REDACTED]);
        }
        done = done.max(span.end);
    }
    redacted.push_str(&text[done..]);
    redacted.into()
}
