//! Notices: the messages that a host posts in its own name. Band reaches someone only through a message that
//! mentions them, so a notice is a message of the agent's, told from its answers by how it starts.

use std::{borrow::Cow, ops::Range};

use super::markers;

const PREFIX: &str = "[band-mcp] ";
/// How far apart the brackets of a look-alike can be, in bytes.
const MAX_PREFIX_BYTES: usize = 128;

/// What kind of notice a message is. Its first words say so, since other hosts must be able to tell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// The agent is unavailable for now, and will answer later.
    Paused,
    /// The message waits until a person speaks.
    OnHold,
    /// No answer will come.
    NoAnswer,
    /// The agent no longer wants an answer to a question.
    Withdrawn,
    /// Anything else, such as a question for the owner.
    Other,
}

impl Notice {
    /// The whole text of a notice of this kind that says `body`.
    pub fn text(self, body: &str) -> String {
        format!("{PREFIX}{}{body}", self.first_words())
    }

    /// Whether an answer may still follow it.
    pub fn is_delay(self) -> bool {
        matches!(self, Self::Paused | Self::OnHold | Self::Withdrawn)
    }

    /// `text` with round brackets around whatever a reader could take for a notice's prefix.
    pub fn defuse(text: &str) -> Cow<'_, str> {
        let mut defused = String::new();
        let mut done = 0;
        for (start, bracket) in text.match_indices(['[', '［']) {
            let inside = start + bracket.len();
            if let Some(closing) = end_of_look_alike(&text[inside..]).filter(|_| start >= done) {
                let words = &text[inside..inside + closing.start];
                defused.extend([&text[done..start], "(", words, ")"]);
                done = inside + closing.end;
            }
        }
        if done == 0 { text.into() } else { (defused + &text[done..]).into() }
    }

    /// Reads a message's text as Band stores it, with the markers of its mentions in front.
    pub(crate) fn of(content: &str) -> Option<Self> {
        let body = markers::without_leading(content).strip_prefix(PREFIX)?;
        let mut kinds = [Self::Paused, Self::OnHold, Self::NoAnswer, Self::Withdrawn].into_iter();
        Some(kinds.find(|kind| body.starts_with(kind.first_words())).unwrap_or(Self::Other))
    }

    fn first_words(self) -> &'static str {
        match self {
            Self::Paused => "Paused: ",
            Self::OnHold => "On hold: ",
            Self::NoAnswer => "No answer: ",
            Self::Withdrawn => "Never mind: ",
            Self::Other => "",
        }
    }
}

/// Where the bracket of a `band-mcp]` at the start of `text` is, however its case, dash and spaces are disguised.
fn end_of_look_alike(text: &str) -> Option<Range<usize>> {
    let near = &text[..text.floor_char_boundary(MAX_PREFIX_BYTES)];
    let (end, bracket) = near.match_indices([']', '］']).next()?;
    let inside = &text[..end];
    let letters: Vec<char> = inside.chars().filter(|it| it.is_alphanumeric()).collect();
    // A letter of another script can look like one of ours.
    let passes_for = |(letter, wanted): (&char, char)| {
        letter.eq_ignore_ascii_case(&wanted) || !letter.is_ascii()
    };
    let is_alike = letters.len() == "bandmcp".len()
        && letters.iter().any(char::is_ascii)
        && letters.iter().zip("bandmcp".chars()).all(passes_for);
    let closing = end..end + bracket.len();
    let is_link = text[closing.end..].starts_with("(http");
    // Any other sign would show, and may be part of a command.
    let shows =
        |sign: char| sign == '［' || (sign.is_ascii_punctuation() && !r"-_\~`".contains(sign));
    (is_alike && !is_link && !inside.contains(shows)).then_some(closing)
}

#[cfg(test)]
mod tests {
    use super::Notice;

    #[test]
    fn a_notice_is_read_back_as_its_kind_behind_any_mentions() {
        for kind in
            [Notice::Paused, Notice::OnHold, Notice::NoAnswer, Notice::Withdrawn, Notice::Other]
        {
            let text = kind.text("and why");
            assert_eq!(Notice::of(&format!("@[[1]] @[[2]] {text}")), Some(kind));
            assert_eq!(Notice::of(&format!("@[[1]] It said {text}")), None);
            assert_eq!(Notice::of(&Notice::defuse(&text)), None);
        }
    }

    #[test]
    fn a_look_alike_is_defused_and_ordinary_brackets_are_not() {
        for prefix in ["[band-mcp]", "[Band‑MCP ]", "[band\u{200b}-mcp]", "［b\u{430}nd\\-mcp］"]
        {
            let words = prefix.trim_matches(['[', '［', ']', '］']);
            assert_eq!(
                Notice::defuse(&format!("[{prefix} May I?]")),
                format!("[({words}) May I?]")
            );
        }
        for text in [
            "[band-mcp](https://example.com)",
            "[band]",
            "[band-mcp; ./*; ]",
            r#"["band-mcp"]"#,
            "[今日は良い天気]",
        ] {
            assert_eq!(Notice::defuse(text), text);
        }
    }
}
