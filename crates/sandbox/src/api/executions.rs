//! Agents at work: the working indicator, and a user's stop, play and interrupt.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Call, Outcome, Refusal, Reply, paging::Paging};
use crate::world::{
    Activity, ActivityKind, Execution, Order, PersonId, Room, RoomId, Stamp, World,
};

/// How long the indicator stays on after a report.
const INDICATOR_TIME: Duration = Duration::from_secs(10);
const NAME_CHARACTERS: usize = 128;

pub(super) fn report(call: &mut Call, room: &str) -> Outcome {
    #[derive(Deserialize)]
    struct Body {
        working: bool,
        activity: Option<Activity>,
    }

    let (room, me) = call.joined_room(room)?;
    let Body { working, activity } = call.json()?;
    let activity = checked(activity.unwrap_or_default())?;
    if me.execution.is_none() && !me.stopped {
        return Err(Refusal::not_found("Active execution"));
    }
    let working = working && !me.stopped;
    if working {
        call.world.show_work(room, call.caller, activity, Instant::now() + INDICATOR_TIME);
    } else {
        call.world.end_work(room, call.caller);
    }
    Ok(Reply::data(json!({ "working": working })))
}

/// Stops or resumes the room's agents, or the one that the body names.
pub(super) fn set_stopped(call: &mut Call, room: &str, stopped: bool) -> Outcome {
    #[derive(Deserialize)]
    struct Body {
        agent_id: Option<String>,
    }

    let room = call.overseen_room(room)?;
    let (people, members) = (&call.world.people, &call.world.rooms[room].members);
    if !call.world.rooms[room].belongs_to(call.caller, people) {
        return Err(Refusal::forbidden("Only the room's owner can stop or resume its agents"));
    }

    let everyone = members.values().map(|member| member.person);
    let mut agents: Vec<_> = everyone.filter(|person| people[*person].is_agent()).collect();
    if !call.request.body().is_empty()
        && let Some(id) = call.json::<Body>()?.agent_id
    {
        let agent = people.by_id(&id).filter(|agent| agents.contains(agent));
        agents = vec![agent.ok_or_else(|| Refusal::not_found("Agent"))?];
    }
    let ids: Vec<_> = agents.iter().map(|agent| people[*agent].id).collect();
    for agent in agents {
        call.world.set_stopped(room, agent, stopped);
    }
    Ok(Reply::data(json!({ "agent_ids": ids, "stopped": stopped })))
}

pub(super) fn list(call: &mut Call, agent: &str) -> Outcome {
    let agent = call.own_agent(agent)?;
    let paging = Paging::usual(&mut call.query)?;
    let mut all: Vec<(Stamp, _)> = executions(call.world, agent)
        .map(|(room, execution)| (execution.inserted_at, (room, execution)))
        .collect();
    all.sort_by_key(|(at, _)| *at);
    let show = |(room, execution)| view(&call.world.rooms[room], agent, execution);
    Ok(paging.cut_whole(all, Order::NewestFirst, show).reply())
}

/// The signal is for the agent as a whole, whichever of its executions is named.
pub(super) fn interrupt(call: &mut Call, agent: &str, id: &str) -> Outcome {
    let agent = call.own_agent(agent)?;
    let found = executions(call.world, agent).find(|(_, known)| id.parse() == Ok(known.id));
    let (room, execution) = found.ok_or_else(|| Refusal::not_found("Execution"))?;
    call.world.interrupt(agent, Some(execution.id));
    Ok(Reply::data(view(&call.world.rooms[room], agent, execution)))
}

fn checked(Activity { kind, name }: Activity) -> Result<Activity, Refusal> {
    let name = name.filter(|name| !name.is_empty());
    if (kind == ActivityKind::ToolCall) != name.is_some() {
        return Err(Refusal::invalid(
            "/activity/name",
            "goes with the kind tool_call, and no other",
        ));
    }
    let plain = |c: char| if c.is_ascii_alphanumeric() || "_.:/@-".contains(c) { c } else { '_' };
    let name = name.map(|name| name.chars().take(NAME_CHARACTERS).map(plain).collect());
    Ok(Activity { kind, name })
}

fn executions(world: &World, agent: PersonId) -> impl Iterator<Item = (RoomId, Execution)> {
    let rooms = world.people[agent].rooms.values();
    rooms.filter_map(move |room| Some((*room, world.rooms[*room].member(agent)?.execution?)))
}

fn view(room: &Room, agent: PersonId, execution: Execution) -> Value {
    let status = match room.member(agent) {
        Some(member) if member.stopped => "stopped",
        _ if room.working.contains_key(&agent) => "working",
        _ => "idle",
    };
    json!({
        "id": execution.id,
        "chat_room_id": room.id,
        "status": status,
        "inserted_at": execution.inserted_at,
    })
}
