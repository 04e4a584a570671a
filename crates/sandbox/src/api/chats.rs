//! Rooms: creating, renaming, deleting, reading and listing them.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    Call, Outcome, Refusal, Reply, call::require_at_most, identity, messages, paging::Paging,
    participants, query::passes, reply::extend,
};
use crate::world::{
    Member, MessageType, Order, People, PersonId, Role, Room, RoomId, Sorted, Span, Stamp,
    TaskState, Update, WorkStatus,
};

pub(crate) const TITLE_CHARACTERS: usize = 120;
/// How much of a roster a list of rooms embeds.
const EMBEDDED_PARTICIPANTS: usize = 20;

#[derive(Deserialize)]
struct Body<T> {
    chat: T,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Include {
    AgentRooms,
    Participants,
    LastMessage,
    Membership,
    TotalCount,
}

pub(super) fn create(call: &mut Call) -> Outcome {
    #[derive(Deserialize)]
    struct NewChat {
        title: Option<String>,
        task_id: Option<Uuid>,
    }

    let NewChat { title, task_id } = call.json::<Body<_>>()?.chat;
    let title = checked_title(&title.unwrap_or_default())?;
    let id = call.world.open_room(Uuid::new_v4().to_string(), title);
    call.world.rooms[id].task_id = task_id;
    call.world.join(id, call.caller, Role::Owner);

    let room = &call.world.rooms[id];
    let view = if call.me().is_agent() { view(room) } else { user_view(&call.world.people, room) };
    Ok(Reply::created(view))
}

pub(super) fn rename(call: &mut Call, room: &str) -> Outcome {
    #[derive(Deserialize)]
    struct Renamed {
        title: String,
    }

    let (id, me) = call.joined_room(room)?;
    if me.role != Role::Owner {
        return Err(Refusal::forbidden("Only the owner can rename a room"));
    }
    let title = checked_title(&call.json::<Body<Renamed>>()?.chat.title)?;
    let room = &mut call.world.rooms[id];
    room.title = Some(title.ok_or_else(|| Refusal::invalid("title", "can't be blank"))?);
    room.updated_at = call.world.clock.tick();
    call.world.updates.push(Update::RoomRenamed(id));
    Ok(Reply::data(view(room)))
}

pub(super) fn delete(call: &mut Call, room: &str) -> Outcome {
    let id = call.overseen_room(room)?;
    if !call.world.rooms[id].belongs_to(call.caller, &call.world.people) {
        return Err(Refusal::forbidden("Only the owner can delete a room"));
    }
    call.world.delete_room(id);
    Ok(Reply::data(view(&call.world.rooms[id])))
}

pub(super) fn get_for_agent(call: &Call, room: &str) -> Outcome {
    let (room, _) = call.joined_room(room)?;
    Ok(Reply::data(view(&call.world.rooms[room])))
}

pub(super) fn get_for_user(call: &mut Call, room: &str) -> Outcome {
    #[derive(Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Include {
        MessageCounts,
    }

    let room = &call.world.rooms[call.overseen_room(room)?];
    let mut view = user_view(&call.world.people, room);
    if call.query.choices::<Include>("include")?.is_some() {
        let count = |kind| room.timeline.of_type(kind).map_or(0, Sorted::len);
        let counts = MessageType::ALL.map(|kind| (kind.name(), count(kind)));
        view["message_counts"] = Value::from_iter(counts);
    }
    Ok(Reply::data(view))
}

pub(super) fn list_for_agent(call: &mut Call) -> Outcome {
    #[derive(Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Include {
        Participants,
    }

    let paging = Paging::by_page(&mut call.query)?;
    let with_roster = call.query.choices::<Include>("include")?.is_some();
    let page = paging.cut(Span::all(Order::NewestFirst).over([&call.me().rooms]), |room| {
        let room = &call.world.rooms[*room];
        let mut view = view(room);
        if with_roster {
            extend(&mut view, roster(&call.world.people, room, participants::view));
        }
        view
    });
    Ok(page.reply())
}

pub(super) fn list_for_user(call: &mut Call) -> Outcome {
    #[derive(Clone, Copy, Deserialize, PartialEq)]
    #[serde(rename_all = "snake_case")]
    enum Status {
        Active,
        Archived,
        Closed,
    }
    #[derive(Clone, Copy, Deserialize, PartialEq)]
    #[serde(rename_all = "snake_case")]
    enum Type {
        Direct,
        Group,
        Task,
    }
    #[derive(Deserialize, PartialEq)]
    #[serde(rename_all = "snake_case")]
    enum Sort {
        InsertedAt,
        UpdatedAt,
    }

    let query = &mut call.query;
    let include: Vec<Include> = query.choices("include")?.unwrap_or_default();
    let with_agent_rooms = include.contains(&Include::AgentRooms);
    let paging = Paging::usual(query)?.tied_to(with_agent_rooms)?;
    // Every room here is an active group.
    let possible = passes(query.choice("status")?, Status::Active)
        & passes(query.choice("type")?, Type::Group);
    let sort = query.choice("sort_by")?.unwrap_or(Sort::InsertedAt);
    let order = query.choice("order")?.unwrap_or(Order::NewestFirst);

    let (me, rooms) = (call.me(), &call.world.rooms);
    let listed = possible.then_some(if with_agent_rooms { &me.overseen_rooms } else { &me.rooms });
    let show =
        |room: &RoomId| listed_view(&call.world.people, &rooms[*room], call.caller, &include);
    let mut page = if sort == Sort::UpdatedAt {
        let mut all: Vec<_> = Span::all(Order::OldestFirst).over(listed).collect();
        all.sort_by_key(|(_, room)| rooms[**room].updated_at);
        paging.cut_whole(all, order, show)
    } else {
        paging.cut(paging.span(order).over(listed), show)
    };
    if include.contains(&Include::TotalCount) {
        page.metadata["total_count"] = json!(listed.map_or(0, Sorted::len));
    }
    Ok(page.reply())
}

/// The trimmed title, or none if it is blank.
fn checked_title(title: &str) -> Result<Option<String>, Refusal> {
    let title = title.trim();
    require_at_most("title", title, TITLE_CHARACTERS)?;
    if title.contains(['\r', '\n', '\0']) {
        return Err(Refusal::invalid("title", "must not contain line breaks or NUL"));
    }
    Ok((!title.is_empty()).then(|| title.to_owned()))
}

/// The room as the socket shows it to `reader`.
pub(super) fn pushed_view(people: &People, room: &Room, reader: PersonId) -> Value {
    if people[reader].is_agent() {
        view(room)
    } else {
        listed_view(people, room, reader, &[Include::Membership])
    }
}

/// Band's TypeScript SDK ignores the loss of a room unless it comes with these fields.
pub(super) fn removed_view(people: &People, room: &Room, reader: PersonId) -> Value {
    let mut view = pushed_view(people, room, reader);
    let removed_at = Stamp::from(Timestamp::now());
    extend(&mut view, json!({ "status": "active", "type": "group", "removed_at": removed_at }));
    view
}

fn view(room: &Room) -> Value {
    json!({
        "id": room.id,
        "title": room.shown_title(),
        "task_id": room.task_id,
        "inserted_at": room.inserted_at,
        "updated_at": room.updated_at,
    })
}

fn user_view(people: &People, room: &Room) -> Value {
    let members = room.members.values().map(|member| &people[member.person]);
    let agents: Value = members.filter(|person| person.is_agent()).map(identity::brief).collect();
    let work_status = if room.members.values().any(|member| member.stopped) {
        "stopped"
    } else if room.working.is_empty() {
        "idle"
    } else {
        "working"
    };
    let tasks = |status| {
        let active = room.tasks.iter().filter(|task| task.state == TaskState::Active);
        active.filter(|task| task.overall_status() == status).count()
    };
    let mut view = view(room);
    let more = json!({
        "status": "active",
        "type": "group",
        "agents": agents,
        "work_status": work_status,
        "last_message_at": room.timeline.messages().next_back().map(|last| last.inserted_at),
        "task_counts": {
            "pending": tasks(WorkStatus::Pending),
            "in_progress": tasks(WorkStatus::InProgress),
            "blocked": tasks(WorkStatus::Blocked),
            "in_review": tasks(WorkStatus::InReview),
            "failed": tasks(WorkStatus::Failed),
            "completed": tasks(WorkStatus::Completed),
        },
    });
    extend(&mut view, more);
    view
}

fn listed_view(people: &People, room: &Room, user: PersonId, include: &[Include]) -> Value {
    let mut view = user_view(people, room);
    if include.contains(&Include::Participants) {
        extend(&mut view, roster(people, room, participants::detailed_view));
    }
    if include.contains(&Include::LastMessage) {
        let texts = room.timeline.of_type(MessageType::Text);
        let last = texts.and_then(|texts| texts.values().next_back());
        view["last_message"] = last.map(|last| messages::view(people, room, *last)).into();
    }
    if include.contains(&Include::Membership) || include.contains(&Include::AgentRooms) {
        let me = room.member(user);
        let members = room.members.values().map(|member| &people[member.person]);
        let own_agents = members.filter(|person| person.owner == Some(user));
        let membership = json!({
            "membership": if me.is_some() { "participant" } else { "via_agent" },
            "my_role": me.map(|me| me.role),
            "my_status": me.map(|_| "active"),
            "via_agent_ids": own_agents.map(|agent| agent.id).collect::<Vec<_>>(),
        });
        extend(&mut view, membership);
    }
    view
}

fn roster(people: &People, room: &Room, show: fn(&People, Member) -> Value) -> Value {
    let embedded = room.members.values().take(EMBEDDED_PARTICIPANTS);
    json!({
        "participants": embedded.map(|member| show(people, *member)).collect::<Value>(),
        "participant_count": room.members.len(),
        "participants_truncated": room.members.len() > EMBEDDED_PARTICIPANTS,
    })
}
