//! A room's tasks.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Call, Outcome, Refusal, Reply, board, call::require_visible, identity, paging::Paging,
    query::passes,
};
use crate::world::{Order, People, Room, RoomId, Task, TaskId, TaskState, Work, WorkStatus};

const USUAL_SIZE: usize = 50;

pub(super) fn list(call: &mut Call, room: &str) -> Outcome {
    let (room, _) = call.joined_room(room)?;
    let paging = Paging::by_cursor(&mut call.query, USUAL_SIZE)?;
    let state = call.query.filter("state", Some(TaskState::Active))?;

    let room = &call.world.rooms[room];
    let tasks = paging.span(Order::OldestFirst).over([&room.tasks.by_time]);
    let wanted = tasks.filter(|(_, task)| passes(state, room.tasks[**task].state));
    Ok(paging.cut(wanted, |task| view(&call.world.people, room, *task)).reply())
}

pub(super) fn get(call: &mut Call, room: &str, id: &str) -> Outcome {
    let (room, task) = find(call, room, id)?;
    let (people, room) = (&call.world.people, &call.world.rooms[room]);
    let mut view = view(people, room, task);
    board::embed_history(&mut view, &mut call.query, people, &room.tasks[task].history)?;
    Ok(Reply::data(view))
}

pub(super) fn history(call: &mut Call, room: &str, id: &str) -> Outcome {
    let (room, task) = find(call, room, id)?;
    let paging = Paging::by_cursor(&mut call.query, USUAL_SIZE)?;
    let changes =
        paging.span(Order::OldestFirst).over([&call.world.rooms[room].tasks[task].history]);
    Ok(paging.cut(changes, |change| board::change_view(&call.world.people, change)).reply())
}

pub(super) fn create(call: &mut Call, room: &str) -> Outcome {
    #[derive(Deserialize)]
    struct NewTask {
        subject: String,
        detail: Option<String>,
        supersedes_id: Option<String>,
    }

    let (room_id, _) = call.joined_room(room)?;
    let NewTask { subject, detail, supersedes_id } = call.json()?;
    require_visible("subject", &subject)?;
    let retired = supersedes_id.map(|id| find(call, room, &id)).transpose()?;
    let (room, clock) = (&mut call.world.rooms[room_id], &mut call.world.clock);
    if retired.is_some_and(|(_, old)| room.tasks[old].state != TaskState::Active) {
        return Err(Refusal::invalid("supersedes_id", "must name an active task"));
    }

    let task = room.tasks.add(call.caller, subject, detail.unwrap_or_default(), clock.tick());
    if let Some((_, old)) = retired {
        room.tasks[old].superseded_by = Some(room.tasks[task].id);
        room.tasks[old].move_to(call.caller, TaskState::Superseded, clock);
    }
    Ok(Reply::created(view(&call.world.people, room, task)))
}

#[derive(Deserialize)]
struct Update {
    subject: Option<String>,
    detail: Option<String>,
    comment: Option<String>,
    state: Option<TaskState>,
    status: Option<WorkStatus>,
    active_form: Option<String>,
    linked_native_id: Option<String>,
}

pub(super) fn update(call: &mut Call, room: &str, id: &str) -> Outcome {
    let (room, id) = find(call, room, id)?;
    let update: Update = call.json()?;
    let (room, clock, me) = (&mut call.world.rooms[room], &mut call.world.clock, call.caller);
    let task = &mut room.tasks[id];
    update.check(task)?;

    // A task returns before the work in the same call, and retires after it.
    let Update { subject, detail, comment, state, status, active_form, linked_native_id } = update;
    if state == Some(TaskState::Active) {
        task.move_to(me, TaskState::Active, clock);
    }
    task.edit(me, subject, detail, clock);
    if status.is_some() || active_form.is_some() || linked_native_id.is_some() {
        task.report(me, Work { status, active_form, linked_native_id }, clock);
    }
    if let Some(text) = comment {
        task.comment(me, &text, clock);
    }
    if let Some(state) = state {
        task.move_to(me, state, clock);
    }
    Ok(Reply::data(view(&call.world.people, room, id)))
}

impl Update {
    fn check(&self, task: &Task) -> Result<(), Refusal> {
        let texts =
            [&self.subject, &self.detail, &self.comment, &self.active_form, &self.linked_native_id];
        if self.state.is_none() && self.status.is_none() && texts.iter().all(|text| text.is_none())
        {
            return Err(Refusal::invalid("task", "give at least one field to change"));
        }
        for (field, text) in [("subject", &self.subject), ("comment", &self.comment)] {
            text.as_deref().map_or(Ok(()), |text| require_visible(field, text))?;
        }
        match (task.state, self.state) {
            (_, Some(TaskState::Superseded)) => {
                Err(Refusal::invalid("/state", "must be active, archived or cancelled"))
            }
            (TaskState::Active, _) | (TaskState::Archived, Some(TaskState::Active)) => Ok(()),
            _ => Err(Refusal::invalid("state", "only an active task can be changed")),
        }
    }
}

fn find(call: &Call, room: &str, id: &str) -> Result<(RoomId, TaskId), Refusal> {
    let (room, _) = call.joined_room(room)?;
    let task = call.world.rooms[room].tasks.find(id).ok_or_else(|| Refusal::not_found("Task"))?;
    Ok((room, task))
}

fn view(people: &People, room: &Room, task: TaskId) -> Value {
    let task = &room.tasks[task];
    let assignments = task.assignments.iter().map(|assignment| {
        json!({
            "assignee": identity::brief(&people[assignment.assignee]),
            "status": assignment.status,
            "active_form": assignment.active_form,
            "linked_native_id": assignment.linked_native_id,
            "updated_at": assignment.updated_at,
        })
    });
    json!({
        "id": task.id,
        "number": task.number,
        "chat_room_id": room.id,
        "subject": task.subject,
        "detail": task.detail,
        "state": task.state,
        "overall_status": task.overall_status(),
        "superseded_by_id": task.superseded_by,
        "assignments": assignments.collect::<Value>(),
        "created_by": identity::brief(&people[task.created_by]),
        "inserted_at": task.inserted_at,
        "updated_at": task.history.values().next_back().map(|change| change.at),
        "started_at": task.started_at,
        "completed_at": task.completed_at,
    })
}
