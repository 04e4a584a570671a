//! A room's board: its goal and its tasks.

use band_mcp_client::{Caller, Feature};
use band_mcp_engine::InRoom;
use band_mcp_sanitize::{SizeBudget, sent_size};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use validator::{Validate, ValidationError};

use crate::catalogue::{
    arguments::TaskRef,
    json::present,
    paging::Cursor,
    rules::require,
    tool::{Cx, Outcome, Tool, agent, reads, reply, writes},
};

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        reads("band_list_tasks", list_tasks).title("List tasks"),
        writes("band_create_task", create_task, "look for it with band_list_tasks")
            .title("Create a task")
            .ordered(),
        reads("band_get_task", get_task).title("Read a task"),
        writes("band_update_task", update_task, "look with band_get_task_history")
            .title("Update a task")
            .ordered(),
        reads("band_get_task_history", get_task_history).title("Read a task's history"),
        reads("band_get_board", get_board).title("Read the room's goal"),
        writes("band_set_board", set_board, "look with band_get_board")
            .title("Set the room's goal")
            .ordered()
            .idempotent(),
    ]
}

fn board(cx: &Cx<InRoom>) -> Outcome<Caller> {
    Ok(agent(cx)?.needing(Feature::Tasks))
}

/// See a room's tasks and who works on each, before you take or add one. Returns a page of tasks, by
/// number.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct ListTasks {
    /// Only this state; `active` by default
    state: Option<ListedState>,
    #[serde(flatten, skip_serializing)]
    #[validate(nested)]
    paging: Cursor,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ListedState {
    Active,
    Cancelled,
    Superseded,
    Archived,
    All,
}

async fn list_tasks(input: ListTasks, cx: Cx<InRoom>) -> Outcome {
    let caller = board(&cx)?;
    let page =
        input.paging.read(&caller, caller.get(caller.chat()? / "tasks").query(&input)).await?;
    reply(&page)
}

/// Put a task on a room's board. Nobody is assigned: whoever sets a status on it takes it. Returns the
/// task, with its number.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct CreateTask {
    /// What is to be done, in one line
    subject: String,
    /// What else a worker needs to know
    detail: Option<String>,
    /// Number or id of an active task that this one retires
    #[schemars(with = "Option<String>")]
    supersedes_id: Option<TaskRef>,
}

async fn create_task(input: CreateTask, cx: Cx<InRoom>) -> Outcome {
    let caller = board(&cx)?;
    let request = caller.post(caller.chat()? / "tasks").json(&present(&input));
    let receipt = caller.write_in_turn(request).await?;
    reply(&receipt.data())
}

/// Read one task of a room. Returns its text, its state and each assignee's progress.
#[derive(Deserialize, JsonSchema, Validate)]
struct GetTask {
    /// The task's number or id
    #[schemars(with = "String")]
    id: TaskRef,
    /// `history` adds its latest changes and comments
    include: Option<Include>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Include {
    History,
}

async fn get_task(input: GetTask, cx: Cx<InRoom>) -> Outcome {
    let caller = board(&cx)?;
    let request =
        caller.get(caller.chat()? / "tasks" / &input.id.0).query(&[("include", input.include)]);
    let task = caller.read(request).await?.data();
    with_fitting_history(task, &cx, "band_get_task_history has them all.")
}

/// Leaves out the oldest changes of an embedded history, as far as needed to fit a result.
fn with_fitting_history(mut record: Value, cx: &Cx<InRoom>, advice: &str) -> Outcome {
    let Some(Value::Array(history)) = record.get_mut("history") else {
        return reply(&record);
    };
    let mut history = std::mem::take(history);
    let mut budget = SizeBudget::default();
    budget.take(sent_size(&record));
    let kept = history.iter().rev().take_while(|change| budget.take(sent_size(change))).count();
    let left_out = history.drain(..history.len() - kept).count();
    record["history"] = history.into();
    if left_out > 0 {
        record["history_truncated"] = true.into();
        cx.note(format!("To fit a result, `history` has only the newest {kept} changes. {advice}"));
    }
    reply(&record)
}

/// Report your own progress on a task, comment on it, edit it or retire it; give at least one change.
/// Your first `status` makes you an assignee. Returns the task.
#[derive(Deserialize, JsonSchema, Validate)]
#[validate(schema(function = "changes_the_task"))]
struct UpdateTask {
    /// The task's number or id
    #[schemars(with = "String")]
    id: TaskRef,
    #[serde(flatten)]
    change: TaskChange,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct TaskChange {
    /// Your own progress
    status: Option<Status>,
    /// What you are doing now, such as "Drafting the plan"
    active_form: Option<String>,
    /// A comment for its history
    comment: Option<String>,
    /// A new subject
    subject: Option<String>,
    /// A new detail; empty to clear it
    #[schemars(length(min = 0))]
    detail: Option<String>,
    /// Cancel or archive it, or bring an archived one back
    state: Option<State>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Status {
    Pending,
    InProgress,
    Blocked,
    InReview,
    Failed,
    Completed,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum State {
    Active,
    Cancelled,
    Archived,
}

fn changes_the_task(input: &UpdateTask) -> Result<(), ValidationError> {
    let rule =
        "Give at least one of `status`, `active_form`, `comment`, `subject`, `detail` and `state`";
    require(present(&input.change) != json!({}), rule)
}

async fn update_task(input: UpdateTask, cx: Cx<InRoom>) -> Outcome {
    let caller = board(&cx)?;
    let request = caller.post(caller.chat()? / "tasks" / &input.id.0).json(&present(&input.change));
    let receipt = caller.write_in_turn(request).await?;
    reply(&receipt.data())
}

/// Read a task's comments and who changed what. Returns a page of events, oldest first.
#[derive(Deserialize, JsonSchema, Validate)]
struct GetTaskHistory {
    /// The task's number or id
    #[schemars(with = "String")]
    id: TaskRef,
    #[serde(flatten)]
    #[validate(nested)]
    paging: Cursor,
}

async fn get_task_history(input: GetTaskHistory, cx: Cx<InRoom>) -> Outcome {
    let caller = board(&cx)?;
    let request = caller.get(caller.chat()? / "tasks" / &input.id.0 / "history");
    let page = input.paging.read(&caller, request).await?;
    reply(&page)
}

/// Read what a room is working towards. Returns the goal's title and summary, null if none is set.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct GetBoard {
    /// `history` adds the goal's latest changes
    include: Option<Include>,
}

async fn get_board(input: GetBoard, cx: Cx<InRoom>) -> Outcome {
    let caller = board(&cx)?;
    let board = caller.read(caller.get(caller.chat()? / "board").query(&input)).await?.data();
    with_fitting_history(board, &cx, "The goal itself is whole.")
}

/// Set or edit a room's goal, which all its participants share. Only what you give changes. Returns the
/// board.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
#[validate(schema(function = "changes_the_goal"))]
struct SetBoard {
    /// The goal, in one line
    goal_title: Option<String>,
    /// The goal in full; empty to clear it
    #[schemars(length(min = 0))]
    goal_summary: Option<String>,
}

fn changes_the_goal(input: &SetBoard) -> Result<(), ValidationError> {
    require(
        input.goal_title.is_some() || input.goal_summary.is_some(),
        "Give `goal_title` or `goal_summary`",
    )
}

async fn set_board(input: SetBoard, cx: Cx<InRoom>) -> Outcome {
    let caller = board(&cx)?;
    let request = caller.put(caller.chat()? / "board").json(&present(&input));
    let receipt = caller.write_in_turn(request).await?;
    reply(&receipt.data())
}
