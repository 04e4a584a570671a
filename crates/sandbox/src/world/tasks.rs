use std::{collections::HashMap, mem};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use uuid::Uuid;

use super::{Clock, PersonId, Sorted, Stamp, TaskId, ids::indexed};

/// One room's tasks.
#[derive(Default)]
pub(crate) struct Tasks {
    all: Vec<Task>,
    by_id: HashMap<Uuid, TaskId>,
    pub by_time: Sorted<TaskId>,
}

indexed!(Tasks.all[TaskId] -> Task);

pub(crate) struct Task {
    pub id: Uuid,
    pub number: usize,
    pub subject: String,
    pub detail: String,
    pub state: TaskState,
    pub superseded_by: Option<Uuid>,
    pub assignments: Vec<Assignment>,
    pub created_by: PersonId,
    pub inserted_at: Stamp,
    pub started_at: Option<Stamp>,
    pub completed_at: Option<Stamp>,
    pub history: Sorted<Change>,
}

#[derive(Clone, Copy, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TaskState {
    Active,
    Cancelled,
    Superseded,
    Archived,
}

/// In rising order of how much one assignee's status colours the whole task.
#[derive(Clone, Copy, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum WorkStatus {
    Completed,
    Pending,
    InReview,
    InProgress,
    Blocked,
    Failed,
}

pub(crate) struct Assignment {
    pub assignee: PersonId,
    pub status: WorkStatus,
    pub active_form: String,
    pub linked_native_id: String,
    pub updated_at: Stamp,
}

/// What an assignee reports about their own part.
pub(crate) struct Work {
    pub status: Option<WorkStatus>,
    pub active_form: Option<String>,
    pub linked_native_id: Option<String>,
}

/// An entry in the history of a task or of the board.
pub(crate) struct Change {
    pub actor: PersonId,
    pub at: Stamp,
    pub event: &'static str,
    pub payload: Value,
}

/// A room's goal. Who set it and when is read from its history.
#[derive(Default)]
pub(crate) struct Board {
    pub title: Option<String>,
    pub summary: Option<String>,
    pub history: Sorted<Change>,
}

impl Tasks {
    /// By UUID or by number.
    pub(crate) fn find(&self, id: &str) -> Option<TaskId> {
        match id.parse::<usize>() {
            Ok(number) => (1..=self.all.len()).contains(&number).then(|| TaskId(number - 1)),
            Err(_) => self.by_id.get(&id.parse().ok()?).copied(),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Task> {
        self.all.iter()
    }

    pub(crate) fn add(
        &mut self,
        actor: PersonId,
        subject: String,
        detail: String,
        now: Stamp,
    ) -> TaskId {
        let (task, id) = (TaskId(self.all.len()), Uuid::new_v4());
        let mut history = Sorted::default();
        history.record(actor, now, "created", json!({ "subject": subject }));
        self.all.push(Task {
            id,
            number: task.0 + 1,
            subject,
            detail,
            state: TaskState::Active,
            superseded_by: None,
            assignments: Vec::new(),
            created_by: actor,
            inserted_at: now,
            started_at: None,
            completed_at: None,
            history,
        });
        self.by_id.insert(id, task);
        self.by_time.insert(now, task);
        task
    }
}

impl Task {
    pub(crate) fn overall_status(&self) -> WorkStatus {
        let statuses = self.assignments.iter().map(|assignment| assignment.status);
        statuses.max().unwrap_or(WorkStatus::Pending)
    }

    pub(crate) fn edit(
        &mut self,
        actor: PersonId,
        subject: Option<String>,
        detail: Option<String>,
        clock: &mut Clock,
    ) {
        let mut diff = Diff::default();
        diff.set("subject", &mut self.subject, subject);
        diff.set("detail", &mut self.detail, detail);
        diff.record(&mut self.history, actor, clock.tick(), "edited");
    }

    /// The first report makes `actor` an assignee.
    pub(crate) fn report(&mut self, actor: PersonId, work: Work, clock: &mut Clock) {
        let now = clock.tick();
        let place = self.assignments.iter().position(|own| own.assignee == actor);
        let own = match place {
            Some(place) => &mut self.assignments[place],
            None => self.assignments.push_mut(Assignment {
                assignee: actor,
                status: WorkStatus::Pending,
                active_form: String::new(),
                linked_native_id: String::new(),
                updated_at: now,
            }),
        };
        let mut diff = Diff::default();
        diff.set("status", &mut own.status, work.status);
        diff.set("active_form", &mut own.active_form, work.active_form);
        diff.set("linked_native_id", &mut own.linked_native_id, work.linked_native_id);
        diff.record(&mut self.history, actor, now, "status_changed");
        own.updated_at = now;

        if own.status != WorkStatus::Pending {
            self.started_at.get_or_insert(now);
        }
        let is_complete = self.overall_status() == WorkStatus::Completed;
        self.completed_at = is_complete.then(|| self.completed_at.unwrap_or(now));
    }

    pub(crate) fn comment(&mut self, actor: PersonId, text: &str, clock: &mut Clock) {
        self.history.record(actor, clock.tick(), "commented", json!({ "text": text }));
    }

    pub(crate) fn move_to(&mut self, actor: PersonId, state: TaskState, clock: &mut Clock) {
        let event = match state {
            TaskState::Active => "unarchived",
            TaskState::Cancelled => "cancelled",
            TaskState::Superseded => "superseded",
            TaskState::Archived => "archived",
        };
        let mut diff = Diff::default();
        diff.set("state", &mut self.state, Some(state));
        diff.record(&mut self.history, actor, clock.tick(), event);
    }
}

impl Board {
    pub(crate) fn edit(
        &mut self,
        actor: PersonId,
        title: Option<String>,
        summary: Option<String>,
        now: Stamp,
    ) {
        let event = if self.history.len() == 0 { "goal_set" } else { "goal_edited" };
        let mut diff = Diff::default();
        diff.set("goal_title", &mut self.title, title.map(Some));
        diff.set("goal_summary", &mut self.summary, summary.map(Some));
        diff.record(&mut self.history, actor, now, event);
    }
}

impl Sorted<Change> {
    fn record(&mut self, actor: PersonId, at: Stamp, event: &'static str, payload: Value) {
        self.insert(at, Change { actor, at, event, payload });
    }
}

/// Gathers `{field: {from, to}}` for the fields that really change.
#[derive(Default)]
struct Diff(Map<String, Value>);

impl Diff {
    fn set<T: PartialEq + Serialize>(&mut self, name: &str, field: &mut T, to: Option<T>) {
        if let Some(to) = to.filter(|to| to != field) {
            let from = mem::replace(field, to);
            self.0.insert(name.to_owned(), json!({ "from": from, "to": field }));
        }
    }

    fn record(self, history: &mut Sorted<Change>, actor: PersonId, at: Stamp, event: &'static str) {
        if !self.0.is_empty() {
            history.record(actor, at, event, self.0.into());
        }
    }
}
