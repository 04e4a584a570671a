//! A room's goal, and the history that it and the tasks keep.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, Outcome, Query, Refusal, Reply, identity, reply::extend};
use crate::world::{Change, People, Room, Sorted};

const EMBEDDED_CHANGES: usize = 100;

pub(super) fn get(call: &mut Call, room: &str) -> Outcome {
    let (room, _) = call.joined_room(room)?;
    let (people, room) = (&call.world.people, &call.world.rooms[room]);
    let mut view = view(people, room);
    embed_history(&mut view, &mut call.query, people, &room.board.history)?;
    Ok(Reply::data(view))
}

pub(super) fn put(call: &mut Call, room: &str) -> Outcome {
    #[derive(Deserialize)]
    struct Goal {
        goal_title: Option<String>,
        goal_summary: Option<String>,
    }

    let (room, _) = call.joined_room(room)?;
    let Goal { goal_title, goal_summary } = call.json()?;
    if goal_title.is_none() && goal_summary.is_none() {
        return Err(Refusal::invalid("goal_title", "give goal_title, goal_summary or both"));
    }
    let room = &mut call.world.rooms[room];
    room.board.edit(call.caller, goal_title, goal_summary, call.world.clock.tick());
    Ok(Reply::data(view(&call.world.people, room)))
}

/// Adds the latest changes to `view`, if the query says `include=history`.
pub(super) fn embed_history(
    view: &mut Value,
    query: &mut Query,
    people: &People,
    history: &Sorted<Change>,
) -> Result<(), Refusal> {
    #[derive(Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Include {
        History,
    }

    if query.choice::<Include>("include")?.is_some() {
        let left_out = history.len().saturating_sub(EMBEDDED_CHANGES);
        let latest: Value =
            history.values().skip(left_out).map(|c| change_view(people, c)).collect();
        extend(view, json!({ "history": latest, "history_truncated": left_out > 0 }));
    }
    Ok(())
}

pub(super) fn change_view(people: &People, change: &Change) -> Value {
    json!({
        "event": change.event,
        "actor": identity::brief(&people[change.actor]),
        "at": change.at,
        "payload": change.payload,
    })
}

fn view(people: &People, room: &Room) -> Value {
    let board = &room.board;
    let (first, last) = (board.history.values().next(), board.history.values().next_back());
    let actor = |change: &Change| identity::brief(&people[change.actor]);
    json!({
        "chat_room_id": room.id,
        "goal_title": board.title,
        "goal_summary": board.summary,
        "created_by": first.map(actor),
        "inserted_at": first.map(|change| change.at),
        "updated_by": last.map(actor),
        "updated_at": last.map(|change| change.at),
    })
}
