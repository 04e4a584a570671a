//! The upgrade: who connects, and the rule of one socket an agent.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Request, StatusCode};
use hyper::upgrade::OnUpgrade;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;
use tokio_tungstenite::tungstenite::{
    handshake::server::create_response_with_body, protocol::frame::coding::CloseCode,
};
use uuid::Uuid;

use super::connection;
use crate::{
    api::{Refusal, Reply},
    platform::Platform,
    subscriptions::{Header, Sockets},
    world::{People, PersonId},
};

/// After a takeover, Band refuses another for this long.
const TAKEOVER_PAUSE: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
struct Parameters {
    vsn: Option<String>,
    api_key: Option<String>,
    agent_id: Option<String>,
    on_conflict: Option<String>,
}

pub(crate) fn upgrade(platform: &Arc<Platform>, request: &Request<Bytes>) -> Reply {
    try_upgrade(platform, request).unwrap_or_else(Reply::from)
}

fn try_upgrade(platform: &Arc<Platform>, request: &Request<Bytes>) -> Result<Reply, Refusal> {
    let accepted = create_response_with_body(request, || ())
        .map_err(|error| Refusal::bad_request(format!("This route is a WebSocket: {error}")))?;
    let upgrade = request.extensions().get::<OnUpgrade>().cloned();
    let upgrade = upgrade.ok_or_else(|| Refusal::bad_request("This route is a WebSocket"))?;
    let Parameters { vsn, api_key, agent_id, on_conflict } =
        serde_urlencoded::from_str(request.uri().query().unwrap_or_default())
            .map_err(|error| Refusal::bad_request(format!("Bad query: {error}")))?;
    if vsn.as_deref() != Some("2.0.0") {
        return Err(Refusal::bad_request("The query needs vsn=2.0.0"));
    }
    let header = request.headers().get("x-api-key").and_then(|key| key.to_str().ok());
    let key = header.or(api_key.as_deref());

    platform.with_sockets(|world, sockets| {
        let Some(person) = identify(&world.people, key, agent_id.as_deref()) else {
            return Ok(Reply::raw(Bytes::new()).status(StatusCode::FORBIDDEN));
        };
        let may_take_over = may_take_over(on_conflict.as_deref())?;
        if world.people[person].is_agent() {
            supersede(sockets, person, world.people[person].id, may_take_over)?;
        }
        world.socket_opened(person);
        platform.spawn(connection::run(Arc::clone(platform), person, upgrade, sockets.add(person)));

        let reply = Reply::raw(Bytes::new()).status(accepted.status());
        Ok(accepted.headers().iter().fold(reply, |reply, (name, value)| {
            reply.header(name.clone(), value.to_str().unwrap_or_default())
        }))
    })
}

/// The key's holder, or the agent of theirs that `agent_id` names.
fn identify(people: &People, key: Option<&str>, agent_id: Option<&str>) -> Option<PersonId> {
    let holder = people.by_key(key?)?;
    let Some(agent_id) = agent_id else { return Some(holder) };
    let agent = people.by_id(agent_id)?;
    (agent == holder || people[agent].owner == Some(holder)).then_some(agent)
}

fn may_take_over(on_conflict: Option<&str>) -> Result<bool, Refusal> {
    match on_conflict {
        None | Some("supersede") => Ok(true),
        Some("reject") => Ok(false),
        Some(_) => Err(Refusal::bad_request("on_conflict must be supersede or reject")
            .code("invalid_on_conflict")),
    }
}

/// Ends the agent's socket, if it has one.
fn supersede(
    sockets: &mut Sockets,
    agent: PersonId,
    agent_id: Uuid,
    may_take_over: bool,
) -> Result<(), Refusal> {
    let Some(old) = sockets.of(agent).pop() else { return Ok(()) };
    if !may_take_over {
        return Err(Refusal::conflict("The agent is connected already").code("connection_conflict"));
    }
    let since = sockets.takeovers.get(&agent).map_or(TAKEOVER_PAUSE, Instant::elapsed);
    if let Some(wait) = TAKEOVER_PAUSE.checked_sub(since).filter(|wait| !wait.is_zero()) {
        let message = "The agent's socket was taken over a moment ago";
        let refusal = Refusal::plain(StatusCode::TOO_MANY_REQUESTS, message);
        return Err(refusal.code("too_many_requests").retry_after(wait));
    }
    sockets.takeovers.insert(agent, Instant::now());

    let topic = &format!("agent_control:{agent_id}");
    if let Some(join_ref) = &sockets.join_ref(old, topic).cloned() {
        let notice = json!({
            "reason": "session.already_connected",
            "message": "Another connection has taken over this agent",
            "retryable": false,
            "retry_after": TAKEOVER_PAUSE.as_secs(),
            "target_socket_id": format!("agent_socket:{}", old.0),
            "correlation_id": Uuid::new_v4(),
        });
        let header = Header { join_ref, reference: &Value::Null, topic, event: "supersede" };
        sockets.send(old, header, &notice);
    }
    sockets.close(old, CloseCode::Away, "superseded");
    Ok(())
}
