//! Keeping Band from making mentions out of a message's other words.
//!
//! Band replaces each recipient's `@handle`, or else `@name`, as a plain substring: also in `npm i @dana/ui`
//! and in `ops@dana.dev`. It leaves the text alone for a recipient whose marker is in it already.

use std::{borrow::Cow, collections::HashSet, ops::Range};

use pulldown_cmark::{Event, Parser, Tag};

use crate::{records::Participant, text::markers};

/// A place where the text has `@` and a recipient's handle or name.
struct Hit<'a> {
    range: Range<usize>,
    person: &'a Participant,
}

/// `text` as it is if Band's own markers would do it no harm, and else with a marker for each of `to`.
pub(crate) fn protect<'t>(text: &'t str, to: &[Participant]) -> Cow<'t, str> {
    let marked: HashSet<_> = markers::ids(text).collect();
    let unmarked: Vec<_> = to.iter().filter(|person| !marked.contains(&*person.id)).collect();
    let hits = hits(text, &unmarked);
    // Band puts the markers for unnamed recipients on the first line, where a fence would then open nothing.
    let opens_with_fence = text.starts_with("```") || text.starts_with("~~~");
    if hits.is_empty() && !opens_with_fence {
        return text.into();
    }
    let mentions = real_mentions(text, &hits);
    // One person's handle and name can be the same word, so a place can be hit twice.
    let is_real = |hit: &Hit| {
        let found = mentions.binary_search_by_key(&hit.range.start, |mention| mention.range.start);
        found.is_ok_and(|at| mentions[at].range == hit.range && mentions[at].person == hit.person)
    };
    if hits.iter().all(is_real) && !opens_with_fence {
        return text.into();
    }

    let named: HashSet<_> = mentions.iter().map(|mention| &mention.person.id).collect();
    let mut protected = String::new();
    for person in unmarked.iter().filter(|person| !named.contains(&person.id)) {
        protected.push_str(&markers::of(&person.id));
        protected.push(if opens_with_fence { '\n' } else { ' ' });
    }
    let mut done = 0;
    for Hit { range, person } in mentions {
        protected.extend([&text[done..range.start], &markers::of(&person.id)]);
        done = range.end;
    }
    protected.push_str(&text[done..]);
    protected.into()
}

/// In the order of the text. At one place the longest comes first, and a handle before a name.
fn hits<'a>(text: &str, people: &[&'a Participant]) -> Vec<Hit<'a>> {
    let handles = people.iter().filter_map(|person| Some((person.bare_handle()?, *person)));
    let names = people.iter().filter_map(|person| Some((person.name.as_deref()?, *person)));
    let mut spellings: Vec<_> = handles.chain(names).filter(|(it, _)| !it.is_empty()).collect();
    spellings.sort_by_key(|(spelling, _)| std::cmp::Reverse(spelling.len()));

    let mut hits = Vec::new();
    for (at, _) in text.match_indices('@') {
        for (spelling, person) in &spellings {
            if text[at + 1..].starts_with(spelling) {
                hits.push(Hit { range: at..at + 1 + spelling.len(), person });
            }
        }
    }
    hits
}

/// The hits that stand as words of their own, outside code and URLs. None overlaps another.
fn real_mentions<'h, 'a>(text: &str, hits: &'h [Hit<'a>]) -> Vec<&'h Hit<'a>> {
    let (code, urls) = (code_in(text), urls_in(text));
    let (mut mentions, mut done) = (Vec::new(), 0);
    for hit in hits {
        let Range { start, end } = hit.range;
        let is_prose = !is_within(&code, start) && !is_within(&urls, start);
        if start >= done && is_prose && stands_alone(&text[..start], &text[end..]) {
            mentions.push(hit);
            done = end;
        }
    }
    mentions
}

/// A full stop can end the sentence, or go on into `@dana.dev`.
fn stands_alone(before: &str, after: &str) -> bool {
    let joins = |character: char| character.is_alphanumeric() || "/\\@_-+=#".contains(character);
    let after_stop = after.strip_prefix('.').unwrap_or(after);
    !before.ends_with(joins) && !after_stop.starts_with(joins)
}

/// `spans` are in order.
fn is_within(spans: &[Range<usize>], at: usize) -> bool {
    let next = spans.partition_point(|span| span.end <= at);
    spans.get(next).is_some_and(|span| span.contains(&at))
}

/// The words that hold a URL, from its `://` on, in order.
fn urls_in(text: &str) -> Vec<Range<usize>> {
    let (mut urls, mut start) = (Vec::new(), 0);
    for word in text.split_inclusive(char::is_whitespace) {
        urls.extend(word.find("://").map(|at| start + at..start + word.len()));
        start += word.len();
    }
    urls
}

/// The spans and blocks of code in Markdown, in order.
fn code_in(text: &str) -> Vec<Range<usize>> {
    let is_code = |event: &Event| matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)));
    let events = Parser::new(text).into_offset_iter();
    events.filter(|(event, _)| is_code(event)).map(|(_, span)| span).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Participant, protect};

    #[test]
    fn markers_are_placed_only_where_band_would_hit_something_else() {
        let to = Participant::all(&[
            json!({"id": "D", "handle": "dana", "name": "Dana Reed"}),
            json!({"id": "E", "handle": "dana/echo", "name": "Echo"}),
        ]);
        for (text, expected) in [
            ("Hello", "Hello"),
            ("Thanks, @dana. And (@Echo)!", "Thanks, @dana. And (@Echo)!"),
            ("@dana/echo, ask @dana", "@[[E]], ask @[[D]]"),
            ("npm i @dana/ui", "@[[D]] @[[E]] npm i @dana/ui"),
            ("@Dana Reed: ops@dana.dev @Echo", "@[[D]]: ops@dana.dev @[[E]]"),
            (
                "@danaher x.com/@dana @dana.dev @Echoes",
                "@[[D]] @[[E]] @danaher x.com/@dana @dana.dev @Echoes",
            ),
            ("`@Echo off` @dana", "@[[E]] `@Echo off` @[[D]]"),
            ("@Echo\n```\n@dana\n```", "@[[D]] @[[E]]\n```\n@dana\n```"),
            (
                "[x](https://m.io/?a,@dana) #@Echo",
                "@[[D]] @[[E]] [x](https://m.io/?a,@dana) #@Echo",
            ),
            ("```\nls\n```\n@Echo", "@[[D]]\n```\nls\n```\n@[[E]]"),
            ("@[[D]] ops@dana.dev", "@[[D]] ops@dana.dev"),
        ] {
            assert_eq!(protect(text, &to), expected);
        }
    }
}
