//! The line that a watcher gets for a message.

use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use crate::world::{Message, MessageType, People, Room};

const LINE_CHARACTERS: usize = 400;

pub(crate) fn line(people: &People, room: &Room, message: &Message) -> String {
    let title = room.title.as_ref().unwrap_or(&room.id);
    let (sender, text) = (&people[message.sender].handle, message.readable(people));
    printable(&match message.kind {
        MessageType::Text => format!("[{title}] {sender}: {text}"),
        event => format!("[{title}] {sender} ({}): {text}", event.name()),
    })
}

fn printable(text: &str) -> String {
    let mut line = String::new();
    let mut characters = text.chars();
    for character in characters.by_ref().take(LINE_CHARACTERS) {
        if steers_a_terminal(character) {
            line.extend(character.escape_default());
        } else {
            line.push(character);
        }
    }
    if characters.next().is_some() {
        line.push('…');
    }
    line
}

fn steers_a_terminal(character: char) -> bool {
    use GeneralCategory::{Control, LineSeparator, ParagraphSeparator};
    let reorders_text = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders_text
        || matches!(character.general_category(), Control | LineSeparator | ParagraphSeparator)
}
