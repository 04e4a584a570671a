//! The limit on the size of a tool's result.
//!
//! Clients cut a longer one, or swap it for a file's path. A cursor survives the cut, so the model would
//! go on past what it never saw.

use serde::Serialize;

const MAX_RESULT_BYTES: usize = 36_000;
/// What a result's items may take. The rest is for the fields around them, and for notes.
pub const MAX_ITEMS_BYTES: usize = MAX_RESULT_BYTES - 2_000;

/// The bytes that `value` takes in a result as it is sent: JSON, inside a JSON string.
pub fn sent_size(value: &impl Serialize) -> usize {
    let json = serde_json::to_string(value).unwrap_or_default();
    let escaped = json.chars().map(|character| match character {
        '"' | '\\' => 2,
        '\u{85}' | '\u{2028}' | '\u{2029}' => 6,
        other => other.len_utf8(),
    });
    escaped.sum()
}

/// How many of the items with these `sizes` fit one result. The first always does, however large.
pub fn count_fitting(sizes: impl IntoIterator<Item = usize>) -> usize {
    let mut budget = SizeBudget::default();
    sizes.into_iter().take_while(|&size| budget.take(size)).count()
}

/// Counts items against the size of one result.
#[derive(Debug, Default)]
pub struct SizeBudget {
    used: usize,
    has_item: bool,
}

impl SizeBudget {
    /// With `bytes` set aside for something else in the result.
    pub fn less(bytes: usize) -> Self {
        Self { used: bytes, has_item: false }
    }

    /// Whether an item of `size` fits too. The first always does.
    pub fn take(&mut self, size: usize) -> bool {
        self.used += size + ",".len();
        !std::mem::replace(&mut self.has_item, true) || self.used <= MAX_ITEMS_BYTES
    }
}

/// The longest start of `text` that fits a result.
pub fn fitting_start(text: &str) -> &str {
    let mut budget = MAX_ITEMS_BYTES;
    let end = text.find(|character: char| {
        let size = sent_size(&character) - sent_size(&"");
        budget.checked_sub(size).map(|left| budget = left).is_none()
    });
    &text[..end.unwrap_or(text.len())]
}
