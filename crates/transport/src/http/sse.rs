//! The legacy transport: one event stream a session, and a route to post its messages to.

use std::{convert::Infallible, sync::Arc};

use axum::{
    Json,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures::{StreamExt, stream};
use http::StatusCode;
use tokio::sync::mpsc;
use tokio_util::sync::{CancellationToken, DropGuard};
use uuid::Uuid;

use super::{
    endpoint::{Endpoint, Session},
    guard::Admitted,
    refusal::Refusal,
};
use crate::{
    session::{self, QUEUE_LENGTH},
    streams::StreamPermit,
    wire,
};

const UNKNOWN_SESSION: Refusal = Refusal::new(
    StatusCode::NOT_FOUND,
    "No such session here. Open the event stream again; behind a load balancer, it needs sticky routing.",
);
const OTHER_ROOM: Refusal = Refusal::new(
    StatusCode::BAD_REQUEST,
    "A session keeps the room that its event stream was opened with. Send the same `X-Band-Room-Id`, or none.",
);

pub(super) async fn open(Admitted { parts, endpoint, engine, .. }: Admitted) -> Response {
    let handler = endpoint.handler_with(engine.unwrap_or_else(|| endpoint.handler.engine.clone()));
    let permit = match handler.lifetime.streams.open(handler.engine.tenant()) {
        Ok(permit) => permit,
        Err(why) => return Refusal::new(StatusCode::SERVICE_UNAVAILABLE, why).into_response(),
    };
    let (inbox, mut incoming) = mpsc::channel(QUEUE_LENGTH);
    let (outgoing, mut lines) = mpsc::channel(QUEUE_LENGTH);
    let (id, gone) = (Uuid::new_v4(), CancellationToken::new());
    endpoint.sessions.insert(id, Session { engine: handler.engine.clone(), inbox });
    let incoming = stream::poll_fn(move |cx| incoming.poll_recv(cx)).boxed();
    tokio::spawn(session::serve(handler, incoming, outgoing, gone.clone()));

    let prefix = endpoint.access.prefix_for(parts.uri.path());
    let post_to = format!("{prefix}/messages/?session_id={}", id.simple());
    let open = OpenStream { endpoint, id, _permit: permit, _gone: gone.drop_guard() };
    let messages = stream::poll_fn(move |cx| {
        let _lives_as_long_as_the_stream = &open;
        lines.poll_recv(cx)
    });
    let events = stream::iter([Event::default().event("endpoint").data(post_to)])
        .chain(messages.map(|line| Event::default().event("message").data(line.text)));
    let events = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::default());
    ([("x-accel-buffering", "no")], events).into_response()
}

pub(super) async fn deliver(admitted: Admitted) -> Response {
    let Admitted { parts, endpoint, engine, body, inbound } = admitted;
    let id = (parts.uri.query())
        .iter()
        .flat_map(|query| query.split('&'))
        .find_map(|pair| pair.strip_prefix("session_id=")?.parse::<Uuid>().ok());
    // Cloned out, so that no shard of the map stays locked across the await.
    let session = id.and_then(|id| endpoint.sessions.get(&id).map(|session| session.clone()));
    // To another key, a session does not exist.
    let engine = engine.as_ref().unwrap_or(&endpoint.handler.engine);
    let Some(session) = session.filter(|session| session.engine.tenant() == engine.tenant()) else {
        return UNKNOWN_SESSION.into_response();
    };
    if engine.pin().is_some_and(|room| Some(room) != session.engine.pin()) {
        return OTHER_ROOM.into_response();
    }
    let mut message = match wire::decode(&body) {
        Ok(message) => message,
        Err(rejection) => return (StatusCode::BAD_REQUEST, Json(rejection)).into_response(),
    };
    drop(body);
    message.insert_extension(inbound);
    match session.inbox.send(message).await {
        Ok(()) => StatusCode::ACCEPTED.into_response(),
        Err(_) => UNKNOWN_SESSION.into_response(),
    }
}

/// Ends the session when its client hangs up.
struct OpenStream {
    endpoint: Arc<Endpoint>,
    id: Uuid,
    _permit: StreamPermit,
    _gone: DropGuard,
}

impl Drop for OpenStream {
    fn drop(&mut self) {
        self.endpoint.sessions.remove(&self.id);
    }
}
