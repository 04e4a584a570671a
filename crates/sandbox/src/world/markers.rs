//! Band stores a mention as `@[[id]]`. This puts such markers into a text, and takes them out.

use std::collections::HashSet;

use super::{Mention, People, Person};

/// A mention's `handle` and `name` as its request spells them, which need not be the person's own.
pub(crate) type Spelling<'a> = [Option<&'a str>; 2];

/// What Band does to a posted text for one mention. It replaces plain substrings, so `@dana`
/// breaks a `@dana/echo` whose mention comes later.
pub(crate) fn rewrite_mention(
    text: String,
    mention: &Mention,
    spelling: Spelling,
    people: &People,
) -> String {
    let marker = marker(&people[mention.person]);
    if text.contains(&marker) {
        return text;
    }
    let names = spelling.into_iter().flatten().filter(|name| !name.is_empty());
    match names.map(|name| format!("@{name}")).find(|written| text.contains(written)) {
        Some(written) => text.replace(&written, &marker),
        None if mention.is_reference => text,
        None => format!("{marker} {text}"),
    }
}

/// Turns `@handle` and `@Name` into markers, and puts in front those whom the text does not name.
/// This is for the sandbox's own posts, which have no request to spell their mentions.
pub(super) fn insert(text: &str, mentions: &[Mention], people: &People) -> String {
    let mentioned: Vec<_> = mentions.iter().map(|mention| &people[mention.person]).collect();
    let mut named = HashSet::new();
    let mut body = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('@') {
        body.push_str(before);
        rest = after;
        // The `@` of an email address names nobody.
        let starts_a_word = !body.ends_with(char::is_alphanumeric);
        if starts_a_word && let Some((person, length)) = longest_name(after, &mentioned) {
            named.insert(person.id);
            body.push_str(&marker(person));
            rest = &after[length..];
        } else {
            body.push('@');
        }
    }
    body.push_str(rest);

    let unnamed = mentioned
        .iter()
        .filter(|person| !named.contains(&person.id) && !text.contains(&marker(person)));
    unnamed.map(|person| marker(person) + " ").chain([body]).collect()
}

pub(super) fn to_handles(content: &str, mentions: &[Mention], people: &People) -> String {
    mentions
        .iter()
        .map(|mention| &people[mention.person])
        .fold(content.to_owned(), |text, person| {
            text.replace(&marker(person), &format!("@{}", person.handle))
        })
}

pub(super) fn remove(content: &str, mentions: &[Mention], people: &People) -> String {
    let markers = mentions.iter().map(|mention| marker(&people[mention.person]));
    let text = markers.fold(content.to_owned(), |text, marker| {
        text.replace(&format!("{marker} "), "").replace(&marker, "")
    });
    text.trim().to_owned()
}

fn marker(person: &Person) -> String {
    format!("@[[{}]]", person.id)
}

/// Whose handle or name `text` starts with, and how many bytes that takes. A handle wins a tie.
fn longest_name<'a>(text: &str, mentioned: &[&'a Person]) -> Option<(&'a Person, usize)> {
    let names = mentioned.iter().map(|person| (*person, &person.name));
    let handles = mentioned.iter().map(|person| (*person, &person.handle));
    names
        .chain(handles)
        .filter(|(_, name)| starts_with_word(text, name))
        .map(|(person, name)| (person, name.len()))
        .max_by_key(|(_, length)| *length)
}

fn starts_with_word(text: &str, word: &str) -> bool {
    let continues_it = |next: char| next.is_alphanumeric() || matches!(next, '/' | '-' | '_');
    !word.is_empty()
        && text.split_at_checked(word.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(word) && !rest.starts_with(continues_it)
        })
}
