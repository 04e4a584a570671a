//! Keeping text that comes from outside short.

use std::borrow::Cow;

/// At most `limit` characters of `text`, the last of them an ellipsis if any were cut.
pub(crate) fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    let mut tail = text.char_indices().skip(limit.saturating_sub(1));
    match (tail.next(), tail.next()) {
        (Some((cut, _)), Some(_)) => Cow::Owned(format!("{}…", &text[..cut])),
        _ => Cow::Borrowed(text),
    }
}

/// `names` in backticks, separated by commas; past the first 16, only a count of the rest.
pub(crate) fn name_list<S: AsRef<str>>(names: &[S]) -> String {
    const SHOWN: usize = 16;
    let mut parts: Vec<_> =
        names.iter().take(SHOWN).map(|name| format!("`{}`", clip(name.as_ref(), 48))).collect();
    if names.len() > SHOWN {
        parts.push(format!("and {} more", names.len() - SHOWN));
    }
    parts.join(", ")
}

#[cfg(test)]
mod tests {
    use super::clip;

    #[test]
    fn the_ellipsis_counts_towards_the_limit() {
        assert_eq!(clip("ééé", 3), "ééé");
        assert_eq!(clip("éééé", 3), "éé…");
    }
}
