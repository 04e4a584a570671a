//! The guard, which checks Host, Origin, token, key and body size on every route but the probes.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Body, HttpBody},
    extract::{FromRequest, Request},
    response::{IntoResponse, Response},
};
use band_mcp_engine::{Engine, RoomId};
use bytes::{Bytes, BytesMut};
use http::{StatusCode, header, request::Parts};
use http_body_util::BodyExt;
use percent_encoding::percent_decode_str;
use tokio::time::{Instant, timeout, timeout_at};

use super::{endpoint::Endpoint, path_tokens, refusal::Refusal, state::ServerState};
use crate::{
    budget::{Charge, SMALL_BYTES},
    inbound::{Inbound, OUT_OF_MEMORY},
    wire::{MAX_REQUEST_BYTES, TOO_LARGE},
};

pub(super) const METRICS: &str = "/metrics";
const MAX_PAUSE: Duration = Duration::from_secs(5);
const MAX_UPLOAD_TIME: Duration = Duration::from_mins(1);

const BAD_HOST: Refusal = Refusal::new(
    StatusCode::FORBIDDEN,
    "This Host is not allowed. Add it to the server's allowed hosts, such as `name:*`.",
);
const BAD_ORIGIN: Refusal = Refusal::new(
    StatusCode::FORBIDDEN,
    "This Origin is not allowed. Add it to the server's allowed origins.",
);
/// A room that is not open gets the same answer, so that nobody can probe for rooms.
const BAD_TOKEN: Refusal = Refusal::new(
    StatusCode::UNAUTHORIZED,
    "Send this endpoint's token as `Authorization: Bearer <token>`.",
);
const BAD_PATH_TOKEN: Refusal = Refusal::new(
    StatusCode::UNAUTHORIZED,
    "This URL lacks its secret, or has a wrong one. Use the whole URL that the server gave out, whose path starts with `/token/`.",
);
const STALLED: Refusal = Refusal::new(
    StatusCode::REQUEST_TIMEOUT,
    "The request's body paused for 5 seconds, or took over a minute in all.",
);
const OVERSIZED: Refusal = Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, TOO_LARGE);
pub(super) const NO_MEMORY: Refusal = Refusal::new(StatusCode::SERVICE_UNAVAILABLE, OUT_OF_MEMORY);
const NO_CONNECTION: Refusal = Refusal::new(
    StatusCode::SERVICE_UNAVAILABLE,
    "The server is at its limit of connections in use, or of those for this key. Nothing was done; try again shortly.",
);

/// A request that passed the guard. A route is guarded by taking it, which costs far less than a layer.
pub(super) struct Admitted {
    pub(super) parts: Parts,
    pub(super) endpoint: Arc<Endpoint>,
    /// The handle for the key and the room that it brought, if the server takes those.
    pub(super) engine: Option<Engine>,
    /// As read within the limits.
    pub(super) body: Bytes,
    pub(super) inbound: Arc<Inbound>,
}

impl FromRequest<Arc<ServerState>> for Admitted {
    type Rejection = Response;

    async fn from_request(request: Request, state: &Arc<ServerState>) -> Result<Self, Response> {
        let declared = request.body().size_hint().lower().try_into().unwrap_or(usize::MAX);
        let (endpoint, engine) = match check(state, &request, declared) {
            Ok(passed) => passed,
            Err(refusal) => return Err(refuse_unread(state, request, refusal)),
        };
        let tenant = engine.as_ref().and_then(Engine::tenant);
        let Some(connection) = state.capacity.share(tenant) else {
            return Err(refuse_unread(state, request, NO_CONNECTION));
        };
        let mut charge = state.lifetime().budget.for_tenant(tenant).charge(0);
        if !charge.resize(declared).await {
            return Err(refuse_unread(state, request, NO_MEMORY));
        }
        let (parts, mut unread) = request.into_parts();
        let body = read(&mut unread, &mut charge).await.map_err(|refusal| {
            if [OVERSIZED.status, NO_MEMORY.status].contains(&refusal.status) {
                discard(state, unread);
            }
            refusal.into_response()
        })?;
        let inbound = Arc::new(Inbound::new(&parts.headers, charge, connection));
        Ok(Self { parts, endpoint, engine, body, inbound })
    }
}

/// Refuses a request whose body has not been touched.
pub(super) fn refuse_unread(state: &ServerState, request: Request, refusal: Refusal) -> Response {
    // Reading would tell a client that waits for "100 Continue" to send its body after all.
    if !request.headers().contains_key(header::EXPECT) {
        discard(state, request.into_body());
    }
    refusal.into_response()
}

/// Returns the request's endpoint, and the engine for its key.
fn check(
    state: &ServerState,
    request: &Request,
    declared: usize,
) -> Result<(Arc<Endpoint>, Option<Engine>), Refusal> {
    let endpoint = authorize(state, request)?;
    if declared > MAX_REQUEST_BYTES {
        return Err(OVERSIZED);
    }
    if request.uri().path() == METRICS {
        return Ok((endpoint, None));
    }
    let engine = state.keys.engine_for(&endpoint.handler.engine, request.headers())?;
    if state.capacity.is_exhausted() {
        return Err(NO_CONNECTION);
    }
    Ok((endpoint, engine))
}

fn authorize(state: &ServerState, request: &Request) -> Result<Arc<Endpoint>, Refusal> {
    let values =
        |name| request.headers().get_all(name).into_iter().map(|v| v.to_str().unwrap_or(""));
    let in_target = request.uri().authority().map(http::uri::Authority::as_str);
    let mut hosts = values(header::HOST).chain(in_target).peekable();
    if hosts.peek().is_none() && !state.allowed.unchecked
        || !hosts.all(|host| state.allowed.host(host))
    {
        return Err(BAD_HOST.naming(state.setting_names.hosts));
    }
    if !values(header::ORIGIN).all(|origin| state.allowed.origin(origin)) {
        return Err(BAD_ORIGIN.naming(state.setting_names.origins));
    }
    let admitted = match path_tokens::split(request.uri().path()) {
        Some((token, path)) => endpoint_by_token(state, &token, path),
        None => endpoint_at(state, request.uri().path())
            .filter(|endpoint| endpoint.access.admits(bearer(request))),
    };
    admitted.ok_or_else(|| {
        // RFC 6750 names an error only to a client that has sent a token.
        let challenge = bearer(request).map_or("Bearer", |_| r#"Bearer error="invalid_token""#);
        bad_token(state, request.uri().path()).with_challenge(challenge)
    })
}

fn bad_token(state: &ServerState, path: &str) -> Refusal {
    let names = &state.setting_names;
    if state.root.access.path_token().is_some() {
        return BAD_PATH_TOKEN.naming(names.token);
    }
    if path.starts_with("/rooms/") {
        return BAD_TOKEN.advising("A room's token works only while the room is open.");
    }
    match &names.token_hint {
        Some(hint) => BAD_TOKEN.advising(hint),
        None => BAD_TOKEN.naming(names.token),
    }
}

fn endpoint_at(state: &ServerState, path: &str) -> Option<Arc<Endpoint>> {
    let Some(rest) = path.strip_prefix("/rooms/") else { return Some(Arc::clone(&state.root)) };
    state.rooms.get(&leading_room(rest)?).map(|endpoint| Arc::clone(&endpoint))
}

/// A room is opened only once its token has passed, so that a stranger cannot fill the map.
fn endpoint_by_token(state: &ServerState, token: &[u8], path: &str) -> Option<Arc<Endpoint>> {
    let Some(rest) = path.strip_prefix("/rooms/") else {
        return state.root.access.admits(Some(token)).then(|| Arc::clone(&state.root));
    };
    let room = leading_room(rest)?;
    let is_admitted = state.root.access.for_room(&room).admits(Some(token));
    is_admitted.then(|| state.open_room(&room, state.engine()))
}

fn leading_room(path: &str) -> Option<RoomId> {
    percent_decode_str(path.split('/').next()?).decode_utf8().ok()?.parse().ok()
}

fn bearer(request: &Request) -> Option<&[u8]> {
    let value = request.headers().get(header::AUTHORIZATION)?.as_bytes();
    let (scheme, token) = value.split_at(value.iter().position(u8::is_ascii_whitespace)?);
    scheme.eq_ignore_ascii_case(b"bearer").then(|| token.trim_ascii())
}

/// `charge` comes with the declared length, if there is one, and ends with the real one.
async fn read(body: &mut Body, charge: &mut Charge) -> Result<Bytes, Refusal> {
    let give_up = Instant::now() + MAX_UPLOAD_TIME;
    let mut bytes = BytesMut::with_capacity(charge.bytes());
    while !body.is_end_stream() {
        let next = timeout_at(give_up.min(Instant::now() + MAX_PAUSE), body.frame());
        let Some(frame) = next.await.map_err(|_| STALLED)? else { break };
        let frame = frame
            .map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "The request's body broke off."))?;
        let chunk = frame.into_data().unwrap_or_default();
        let length = bytes.len() + chunk.len();
        if length > MAX_REQUEST_BYTES {
            return Err(OVERSIZED);
        }
        // A large body takes all that it may need at once, or many could each get half and wait for ever.
        let needed = if length <= SMALL_BYTES { length } else { MAX_REQUEST_BYTES };
        if length > charge.bytes() && !charge.resize(needed).await {
            return Err(NO_MEMORY);
        }
        bytes.extend_from_slice(&chunk);
    }
    charge.try_resize(bytes.len());
    Ok(bytes.freeze())
}

/// Reads and drops the rest of a refused body. Most clients read no answer until they have sent
/// everything, and would see only a reset if the connection were closed.
fn discard(state: &ServerState, mut body: Body) {
    if body.is_end_stream() {
        return;
    }
    let lifetime = state.lifetime();
    let drain = timeout(MAX_UPLOAD_TIME, async move {
        while let Ok(Some(Ok(_))) = timeout(MAX_PAUSE, body.frame()).await {}
    });
    lifetime.tasks.spawn(lifetime.closing.clone().run_until_cancelled_owned(drain));
}
