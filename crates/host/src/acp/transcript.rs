//! What an agent writes during a turn, and which of it is the answer.

use agent_client_protocol_schema::v1::{
    ContentBlock, ContentChunk, EmbeddedResourceResource, ImageContent, MessageId,
};
use band_mcp_local_server::tools::Draft;
use band_mcp_sanitize::safe_cut;

/// Of one text, and of all the earlier texts together.
const MAX_TEXT_BYTES: usize = 8 * 1024 * 1024;
const MAX_TEXTS: usize = 1_000;

#[derive(Default)]
pub(super) struct Transcript {
    texts: Vec<Text>,
    images: Vec<ImageContent>,
}

/// One message of the agent's.
struct Text {
    id: Option<MessageId>,
    content: String,
    is_cut: bool,
    /// Whether a tool call has begun or ended since its last chunk.
    is_earlier: bool,
    /// How much of it has been shown as a thought.
    reported: usize,
}

/// The end of a turn.
#[derive(Default)]
pub(super) struct Written {
    pub(super) answer: String,
    pub(super) images: Vec<ImageContent>,
    /// The texts that are not in the answer, and have not been shown.
    pub(super) thoughts: Vec<String>,
}

impl Transcript {
    pub(super) fn add(&mut self, ContentChunk { content, message_id, .. }: ContentChunk) {
        match content {
            ContentBlock::Text(block) => self.add_text(message_id, &block.text),
            ContentBlock::Image(image) if self.images.len() < Draft::MAX_FILES => {
                self.images.push(image);
            }
            ContentBlock::ResourceLink(link) => {
                self.add_text(message_id, &format!("[{}]({})", link.name, link.uri));
            }
            ContentBlock::Resource(embedded) => {
                if let EmbeddedResourceResource::TextResourceContents(resource) = embedded.resource
                {
                    self.add_text(message_id, &resource.text);
                }
            }
            _ => tracing::warn!(
                "A part of the agent's message is left out: it is no text, or one image too many"
            ),
        }
    }

    pub(super) fn add_text(&mut self, id: Option<MessageId>, chunk: &str) {
        let place = match &id {
            Some(_) => self.texts.iter().rposition(|text| text.id == id),
            None => self
                .texts
                .len()
                .checked_sub(1)
                .filter(|last| self.texts[*last].goes_on_without_id()),
        };
        let is_blank = chunk.trim().is_empty();
        match place {
            Some(place) => self.texts[place].push(chunk),
            None if is_blank => {}
            None => {
                self.make_room();
                let mut text = Text {
                    id,
                    content: String::new(),
                    is_cut: false,
                    is_earlier: false,
                    reported: 0,
                };
                text.push(chunk);
                self.texts.push(text);
            }
        }
    }

    /// A tool call has begun or ended, so what was written until now is not the final text.
    pub(super) fn note_tool_call(&mut self) {
        self.texts.iter_mut().for_each(|text| text.is_earlier = true);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.texts.is_empty() && self.images.is_empty()
    }

    pub(super) fn has_thoughts(&self) -> bool {
        self.texts.iter().any(|text| text.thought().is_some())
    }

    /// The earlier texts that have not been shown yet.
    pub(super) fn take_thoughts(&mut self) -> Vec<String> {
        let mut thoughts = Vec::new();
        for text in &mut self.texts {
            if let Some(thought) = text.thought() {
                thoughts.push(thought.trim().to_owned());
                text.reported += thought.len();
            }
        }
        thoughts
    }

    /// The answer is all that came after the last tool call. An agent often writes its report, calls one more
    /// tool and says "Done", so an earlier text that is longer than that goes in front.
    pub(super) fn finish(&mut self) -> Written {
        let Self { texts, images } = std::mem::take(self);
        let (mut earlier, last): (Vec<_>, Vec<_>) =
            texts.into_iter().partition(|text| text.is_earlier);
        let mut parts: Vec<_> = last.iter().map(Text::whole).collect();
        let last_length: usize = last.iter().map(Text::length).sum();
        let longest = (0..earlier.len()).max_by_key(|place| earlier[*place].length());
        if let Some(place) = longest.filter(|place| earlier[*place].length() > last_length) {
            parts.insert(0, earlier.remove(place).whole());
        }
        let unreported = earlier.iter().map(|text| text.content[text.reported..].trim());
        let thoughts = unreported.filter(|rest| !rest.is_empty()).map(str::to_owned).collect();
        Written { answer: parts.join("\n\n"), images, thoughts }
    }

    /// Forgets the shortest texts, which are the least likely to be the answer.
    fn make_room(&mut self) {
        let mut bytes: usize = self.texts.iter().map(|text| text.content.len()).sum();
        while self.texts.len() >= MAX_TEXTS || bytes > 2 * MAX_TEXT_BYTES {
            let Some(shortest) =
                (0..self.texts.len()).min_by_key(|place| self.texts[*place].content.len())
            else {
                return;
            };
            bytes -= self.texts.remove(shortest).content.len();
        }
    }
}

impl Text {
    fn goes_on_without_id(&self) -> bool {
        self.id.is_none() && !self.is_earlier
    }

    fn push(&mut self, chunk: &str) {
        self.is_earlier &= chunk.trim().is_empty();
        if self.is_cut {
            return;
        }
        self.content.push_str(chunk);
        if self.content.len() > MAX_TEXT_BYTES {
            let cut = safe_cut(&self.content.as_bytes()[..MAX_TEXT_BYTES]).max(self.reported);
            self.content.truncate(self.content.floor_char_boundary(cut));
            self.is_cut = true;
        }
    }

    /// What can be shown of it now. A message with an id may go on, so its end is kept back if that could
    /// be the first half of a secret.
    fn thought(&self) -> Option<&str> {
        let rest = &self.content[self.reported..];
        let may_split_a_secret = self.id.is_some() && ends_inside_a_secret(rest);
        Some(rest).filter(|rest| self.is_earlier && !may_split_a_secret && !rest.trim().is_empty())
    }

    fn length(&self) -> usize {
        self.content.trim().chars().count()
    }

    fn whole(&self) -> String {
        let note = if self.is_cut { "\n\n[The text was cut off at 8 MiB.]" } else { "" };
        format!("{}{note}", self.content.trim())
    }
}

fn ends_inside_a_secret(text: &str) -> bool {
    safe_cut(text.as_bytes()) + band_mcp_sanitize::MIN_SECRET_LENGTH <= text.len()
}

#[cfg(test)]
mod tests {
    use super::Transcript;

    /// `|` is a tool call, and `id=text` a chunk of the message with that id.
    fn written(script: &[&str]) -> (String, Vec<String>) {
        let mut transcript = Transcript::default();
        for step in script {
            match step.split_once('=') {
                _ if *step == "|" => transcript.note_tool_call(),
                Some((id, text)) => transcript.add_text(Some(id.to_owned().into()), text),
                None => transcript.add_text(None, step),
            }
        }
        let written = transcript.finish();
        (written.answer, written.thoughts)
    }

    #[test]
    fn the_answer_is_the_last_text_with_any_longer_one_before_it() {
        for (script, answer, thoughts) in [
            (
                &["Looking.", "|", "Two ", "files differ."][..],
                "Two files differ.",
                &["Looking."][..],
            ),
            (
                &["Hm.", "|", "The whole report.", "|", "Done."],
                "The whole report.\n\nDone.",
                &["Hm."],
            ),
            (&["The whole report.", "|", "\n"], "The whole report.", &[]),
            (&["a=The answer.", "A hook was slow."], "The answer.\n\nA hook was slow.", &[]),
            (
                &["a=Do not ", "|", "b=A helper.", "|", "a=drain it."],
                "Do not drain it.",
                &["A helper."],
            ),
            (&["|"], "", &[]),
        ] {
            let (found_answer, found_thoughts) = written(script);
            assert_eq!(
                (found_answer.as_str(), found_thoughts),
                (answer, thoughts.iter().map(ToString::to_string).collect())
            );
        }
    }

    #[test]
    fn a_thought_is_shown_once_and_never_ends_inside_a_secret() {
        let _secret = band_mcp_sanitize::Secret::new("split-by-a-tool-call");
        let mut transcript = Transcript::default();
        transcript.add_text(None, "Looking.");
        transcript.note_tool_call();
        transcript.add_text(Some("a".into()), "It is split-by-a-");
        transcript.note_tool_call();
        assert_eq!(transcript.take_thoughts(), ["Looking."]);
        assert!(!transcript.has_thoughts());
    }
}
