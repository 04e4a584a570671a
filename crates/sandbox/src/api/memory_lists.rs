//! Searching memories.

use serde::Deserialize;
use uuid::Uuid;

use super::{
    Call, Outcome, memories,
    paging::{Paging, USUAL_SIZE},
    query::passes,
};
use crate::{
    Feature,
    world::{Memory, MemoryScope, MemoryStatus, Order},
};

const LARGEST_PAGE: usize = 50;

pub(super) fn for_agent(call: &mut Call) -> Outcome {
    #[derive(Deserialize, PartialEq)]
    #[serde(rename_all = "snake_case")]
    enum Authors {
        Me,
        Org,
    }

    let scope: Option<MemoryScope> = call.query.filter("scope", None)?;
    let subject: Option<Uuid> = call.query.value("subject_id")?;
    let is_shared = call.query.choice("memory_scope")? == Some(Authors::Org);
    if is_shared || scope == Some(MemoryScope::Organization) {
        call.require(Feature::Organizations)?;
    }

    let me = call.caller;
    let asks_about_someone = scope == Some(MemoryScope::Subject) && subject.is_some();
    let shared = if asks_about_someone { MemoryScope::Subject } else { MemoryScope::Organization };
    list(call, |memory| {
        (if is_shared { memory.scope == shared } else { memory.author == me })
            && passes(scope, memory.scope)
            && passes(subject.map(Some), memory.subject)
    })
}

pub(super) fn for_user(call: &mut Call) -> Outcome {
    #[derive(Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Scope {
        AboutMe,
        Organization,
        Room,
    }

    let scope = call.query.filter("scope", None)?;
    let author = call.query.text("source_agent_id").map(|id| call.world.people.by_id(&id));
    // The API offers no way to tie a memory to a room, so asking for a room's finds none.
    let wants_a_room = call.query.text("chat_room_id").is_some();
    let me = call.me().id;
    list(call, |memory| {
        let in_scope = match scope {
            None => true,
            Some(Scope::AboutMe) => memory.subject == Some(me),
            Some(Scope::Organization) => memory.scope == MemoryScope::Organization,
            Some(Scope::Room) => false,
        };
        in_scope && !wants_a_room && passes(author, Some(memory.author))
    })
}

/// Applies the filters that both APIs have, on top of `wanted`.
fn list(call: &mut Call, wanted: impl Fn(&Memory) -> bool) -> Outcome {
    let query = &mut call.query;
    let paging = Paging::either_way(query, USUAL_SIZE, usize::MAX)?.with_pages_cut_to(LARGEST_PAGE);
    let status = query.filter("status", Some(MemoryStatus::Active))?;
    let (system, kind) = (query.choice("system")?, query.choice("type")?);
    let segment = query.choice("segment")?;
    let words = query.text("content_query").unwrap_or_default().to_lowercase();

    let kept = call.world.memories.of(call.world.people.user_behind(call.caller));
    let found = paging.span(Order::NewestFirst).over(kept).filter(|(_, memory)| {
        wanted(memory)
            && passes(status, memory.status)
            && passes(system, memory.system)
            && passes(kind, memory.kind)
            && passes(segment, memory.segment)
            && words.split_whitespace().all(|word| memory.content.to_lowercase().contains(word))
    });
    Ok(paging.cut(found, |memory| memories::view(call, memory)).reply_with_meta())
}
