//! A room's whole timeline, as a user reads it.

use jiff::Timestamp;
use serde_json::json;

use super::{
    Call, Outcome, Query, Refusal, messages,
    paging::{Page, Paging},
};
use crate::world::{MessageId, MessageType, Order, Sorted, Span, Stamp};

#[derive(Clone, Copy)]
enum Anchor {
    After,
    Before,
    Around,
}

pub(super) fn list(call: &mut Call, room: &str) -> Outcome {
    let room = &call.world.rooms[call.overseen_room(room)?];
    let query = &mut call.query;
    let paging = Paging::usual(query)?;
    let since = query.value::<Timestamp>("since")?.map(Stamp::from);
    let lists = match types(query)? {
        Some(types) => types.into_iter().filter_map(|kind| room.timeline.of_type(kind)).collect(),
        None => vec![room.timeline.everything()],
    };
    let show = |id: &MessageId| messages::view(&call.world.people, room, *id);

    if since.is_some() && paging.seen().is_some() {
        return Err(Refusal::clash("since cannot be combined with cursor"));
    }
    let Some((anchor, id)) = anchor(query)? else {
        let span = Span { after: since, ..paging.span(Order::NewestFirst) };
        return Ok(paging.cut(span.over(lists), show).reply());
    };
    if since.is_some() || paging.seen().is_some() || paging.page.is_some() {
        return Err(Refusal::clash("An anchor cannot be combined with cursor, since or pages"));
    }
    let message = room.timeline.find(&id).ok_or_else(|| Refusal::not_found("Message"))?;
    let window = Window::new(&lists, anchor, room.timeline[message].inserted_at, paging.size);

    let has_more = match anchor {
        Anchor::After => window.has_newer,
        Anchor::Before => window.has_older,
        Anchor::Around => window.has_newer || window.has_older,
    };
    let metadata = json!({
        "limit": paging.size,
        "next_cursor": null,
        "has_more": has_more,
        "has_newer": window.has_newer,
        "has_older": window.has_older,
    });
    Ok(Page { data: window.messages.iter().map(show).collect(), metadata }.reply())
}

/// The messages next to an anchor: oldest first after it, otherwise newest first.
struct Window {
    messages: Vec<MessageId>,
    has_newer: bool,
    has_older: bool,
}

impl Window {
    fn new(lists: &[&Sorted<MessageId>], anchor: Anchor, at: Stamp, size: usize) -> Self {
        // The timeline is cut in two. The anchor falls on the side not read, or `Around` the older.
        let first_newer = if matches!(anchor, Anchor::Before) { at } else { Stamp(at.0 + 1) };
        let beyond = |seen, order| Span::beyond(Some(seen), order).over(lists.iter().copied());
        let mut newer = beyond(Stamp(first_newer.0 - 1), Order::OldestFirst);
        let mut older = beyond(first_newer, Order::NewestFirst);

        let from_newer = match anchor {
            Anchor::After => size,
            Anchor::Before => 0,
            Anchor::Around => ((size - 1) / 2).max(size.saturating_sub(older.len())),
        };
        let mut messages: Vec<_> = newer.by_ref().take(from_newer).map(|(_, id)| *id).collect();
        if !matches!(anchor, Anchor::After) {
            messages.reverse();
            messages.extend(older.by_ref().take(size - messages.len()).map(|(_, id)| *id));
        }
        Self { messages, has_newer: newer.len() > 0, has_older: older.len() > 0 }
    }
}

fn anchor(query: &mut Query) -> Result<Option<(Anchor, String)>, Refusal> {
    let named = [("after", Anchor::After), ("before", Anchor::Before), ("around", Anchor::Around)];
    let given = named.map(|(name, anchor)| Some((anchor, query.text(name)?)));
    at_most_one(given, "Give only one of after, before and around")
}

fn types(query: &mut Query) -> Result<Option<Vec<MessageType>>, Refusal> {
    let keeping = |listed: Vec<MessageType>, keep| {
        MessageType::ALL.into_iter().filter(|kind| listed.contains(kind) == keep).collect()
    };
    let given = [
        query.choice("message_type")?.map(|kind| vec![kind]),
        query.choices("message_types")?.map(|listed| keeping(listed, true)),
        query.choices("exclude_message_types")?.map(|listed| keeping(listed, false)),
    ];
    at_most_one(given, "Give only one of message_type, message_types and exclude_message_types")
}

fn at_most_one<T>(options: [Option<T>; 3], clash: &str) -> Result<Option<T>, Refusal> {
    let mut given = options.into_iter().flatten();
    let first = given.next();
    if given.next().is_some() { Err(Refusal::clash(clash)) } else { Ok(first) }
}
