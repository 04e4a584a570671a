//! Band's API: who may do what, and how it looks on the wire. A file for each topic.

mod agents;
mod board;
mod call;
mod chats;
mod contact_requests;
mod contacts;
mod delivery;
mod executions;
mod files;
mod history;
mod identity;
mod memories;
mod memory_lists;
mod messages;
mod paging;
mod participants;
mod peers;
mod posting;
mod pushes;
mod query;
mod reply;
mod routes;
mod tasks;

use bytes::Bytes;
use http::{Method, Request, StatusCode};

use self::{call::Call, query::Query, reply::Outcome};
pub(crate) use self::{
    chats::TITLE_CHARACTERS,
    messages::metadata as message_metadata,
    pushes::{join_response, push},
    reply::{Refusal, Reply},
};
use crate::{Feature, world::World};

pub(crate) fn handle(world: &mut World, request: &Request<Bytes>) -> Reply {
    dispatch(world, request).unwrap_or_else(Reply::from)
}

fn dispatch(world: &mut World, request: &Request<Bytes>) -> Outcome {
    let segments: Vec<_> = request.uri().path().split('/').collect();
    let ["", "api", "v1", side @ ("agent" | "me"), path @ ..] = segments.as_slice() else {
        return Err(routes::unknown());
    };

    let key = request.headers().get("x-api-key").and_then(|key| key.to_str().ok());
    let caller = key.and_then(|key| world.people.by_key(key)).ok_or_else(|| {
        Refusal::plain(StatusCode::UNAUTHORIZED, "The X-API-Key header is missing or wrong")
    })?;
    let is_agent = world.people[caller].is_agent();
    if is_agent != (*side == "agent") {
        let needed = if is_agent { "a user" } else { "an agent" };
        return Err(Refusal::forbidden(format!("This API needs {needed} key")));
    }

    let mut call = Call { world, caller, request, query: Query::parse(request.uri().query())? };
    if !is_agent {
        call.require(Feature::HumanApi)?;
    }
    // A read has changed nothing by the time it is refused. The one write that takes a parameter
    // checks for itself.
    let deletes_an_agent = request.method() == Method::DELETE && matches!(path, ["agents", _]);
    if request.method() != Method::GET && !deletes_an_agent {
        call.query.refuse_unread()?;
    }
    let route = if is_agent { routes::agent } else { routes::human };
    let reply = route(&mut call, request.method().as_str(), path)?;
    call.query.refuse_unread()?;
    Ok(reply)
}
