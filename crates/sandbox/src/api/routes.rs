//! Every operation that the sandbox serves.

use http::StatusCode;

use super::{
    Call, Outcome, Refusal, agents, board, chats, contact_requests, contacts, delivery, executions,
    files, history, identity, memories, memory_lists, messages, participants, peers, posting,
    tasks,
};
use crate::{
    Feature,
    world::{MemoryStatus, RequestStatus},
};

/// Under `/api/v1/agent`.
pub(super) fn agent(call: &mut Call, method: &str, path: &[&str]) -> Outcome {
    match path {
        ["chats", _, "files", ..] => call.require(Feature::Files)?,
        ["chats", _, "tasks" | "board", ..] => call.require(Feature::Tasks)?,
        ["memories", ..] => call.require(Feature::Memories)?,
        _ => {}
    }
    match (method, path) {
        ("GET", ["me"]) => Ok(identity::agent(call)),
        ("GET", ["peers"]) => peers::list(call),

        ("GET", ["chats"]) => chats::list_for_agent(call),
        ("POST", ["chats"]) => chats::create(call),
        ("GET", ["chats", room]) => chats::get_for_agent(call, room),
        ("PATCH", ["chats", room]) => chats::rename(call, room),

        ("GET", ["chats", room, "participants"]) => participants::list_for_agent(call, room),
        ("POST", ["chats", room, "participants"]) => participants::add(call, room),
        ("DELETE", ["chats", room, "participants", id]) => participants::remove(call, room, id),

        ("POST", ["chats", room, "messages"]) => posting::message(call, room),
        ("POST", ["chats", room, "events"]) => posting::event(call, room),
        ("POST", ["chats", room, "activity"]) => executions::report(call, room),
        ("GET", ["chats", room, "context"]) => messages::context(call, room),
        ("GET", ["chats", room, "messages"]) => delivery::list(call, room),
        ("GET", ["chats", room, "messages", "next"]) => delivery::next(call, room),
        ("POST", ["chats", room, "messages", id, "processing"]) => delivery::begin(call, room, id),
        ("POST", ["chats", room, "messages", id, "processed"]) => delivery::finish(call, room, id),
        ("POST", ["chats", room, "messages", id, "failed"]) => delivery::fail(call, room, id),

        ("PUT", ["chats", room, "files"]) => files::upload(call, room),
        ("GET", ["chats", room, "files", id]) => files::download(call, room, id),

        ("GET", ["chats", room, "board"]) => board::get(call, room),
        ("PUT", ["chats", room, "board"]) => board::put(call, room),
        ("GET", ["chats", room, "tasks"]) => tasks::list(call, room),
        ("POST", ["chats", room, "tasks"]) => tasks::create(call, room),
        ("GET", ["chats", room, "tasks", id]) => tasks::get(call, room, id),
        ("POST", ["chats", room, "tasks", id]) => tasks::update(call, room, id),
        ("GET", ["chats", room, "tasks", id, "history"]) => tasks::history(call, room, id),

        ("GET", ["contacts"]) => contacts::list(call),
        ("POST", ["contacts", "add"]) => contact_requests::ask_as_agent(call),
        ("POST", ["contacts", "remove"]) => contacts::remove(call),
        ("GET", ["contacts", "requests"]) => contact_requests::list_for_agent(call),
        ("POST", ["contacts", "requests", "respond"]) => contact_requests::respond(call),

        ("GET", ["memories"]) => memory_lists::for_agent(call),
        ("POST", ["memories"]) => memories::create(call),
        (_, ["memories", id, action @ ..]) => memory(call, method, id, action),
        _ => Err(unknown()),
    }
}

/// Under `/api/v1/me`.
pub(super) fn human(call: &mut Call, method: &str, path: &[&str]) -> Outcome {
    if let ["memories", ..] = path {
        call.require(Feature::Memories)?;
    }
    match (method, path) {
        ("GET", ["profile"]) => Ok(identity::profile(call)),
        ("PUT", ["profile"]) => identity::update_profile(call),
        ("GET", ["peers"]) => peers::list(call),
        ("GET", ["agents"]) => agents::list(call),
        ("POST", ["agents", "register"]) => agents::register(call),
        ("DELETE", ["agents", id]) => agents::delete(call, id),

        ("GET", ["agents", id, "executions"]) => executions::list(call, id),
        ("POST", ["agents", agent, "executions", id, "interrupt"]) => {
            executions::interrupt(call, agent, id)
        }
        ("POST", ["chats", room, "agents", "stop"]) => executions::set_stopped(call, room, true),
        ("POST", ["chats", room, "agents", "play"]) => executions::set_stopped(call, room, false),

        ("GET", ["chats"]) => chats::list_for_user(call),
        ("POST", ["chats"]) => chats::create(call),
        ("GET", ["chats", room]) => chats::get_for_user(call, room),
        ("DELETE", ["chats", room]) => chats::delete(call, room),

        ("GET", ["chats", room, "participants"]) => participants::list_for_user(call, room),
        ("POST", ["chats", room, "participants"]) => participants::add(call, room),
        ("DELETE", ["chats", room, "participants", id]) => participants::remove(call, room, id),

        ("GET", ["chats", room, "messages"]) => history::list(call, room),
        ("POST", ["chats", room, "messages"]) => posting::message(call, room),

        ("GET", ["contacts"]) => contacts::list(call),
        ("POST", ["contacts", "remove"]) => contacts::remove(call),
        ("POST", ["contacts", "resolve"]) => contacts::resolve(call),
        ("GET", ["contacts", "requests"]) => contact_requests::list_received(call),
        ("GET", ["contacts", "requests", "sent"]) => contact_requests::list_sent(call),
        ("POST", ["contacts", "requests"]) => contact_requests::ask_as_user(call),
        ("POST", ["contacts", "requests", id, "approve"]) => {
            contact_requests::settle(call, id, RequestStatus::Approved)
        }
        ("POST", ["contacts", "requests", id, "reject"]) => {
            contact_requests::settle(call, id, RequestStatus::Rejected)
        }
        ("DELETE", ["contacts", "requests", id]) => {
            contact_requests::settle(call, id, RequestStatus::Cancelled)
        }

        ("GET", ["memories"]) => memory_lists::for_user(call),
        ("DELETE", ["memories", id]) => memories::delete(call, id),
        ("POST", ["memories", id, "restore"]) => memories::move_to(call, id, MemoryStatus::Active),
        (_, ["memories", id, action @ ..]) => memory(call, method, id, action),
        _ => Err(unknown()),
    }
}

/// What both sides can do with one memory.
fn memory(call: &mut Call, method: &str, id: &str, action: &[&str]) -> Outcome {
    match (method, action) {
        ("GET", []) => memories::get(call, id),
        ("POST", ["archive"]) => memories::move_to(call, id, MemoryStatus::Archived),
        ("POST", ["supersede"]) => memories::move_to(call, id, MemoryStatus::Superseded),
        _ => Err(unknown()),
    }
}

pub(super) fn unknown() -> Refusal {
    Refusal::plain(StatusCode::NOT_FOUND, "The sandbox serves no such route")
}
