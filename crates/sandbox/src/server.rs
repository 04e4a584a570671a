//! The HTTP side: connections, request bodies, and the faults that strike on the way.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::{
    body::{Body, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpSocket};

use crate::{
    api::{self, Refusal, Reply},
    fault::{Failure, Fate},
    page,
    platform::Platform,
    socket,
};

/// Deep enough for thousands of clients that connect at once.
const BACKLOG: u32 = 4096;
const JSON_BYTES: usize = 8 << 20;
const FILE_BYTES: usize = 100 << 20;

pub(crate) fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this option would let two servers share a port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

pub(crate) async fn accept(platform: Arc<Platform>, listener: TcpListener) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely: give connections time to close.
            tokio::time::sleep(Duration::from_millis(10)).await;
            continue;
        };
        // This fails only on a connection that is already broken, which hyper then finds.
        _ = stream.set_nodelay(true);
        let shared = Arc::clone(&platform);
        let service = service_fn(move |request| respond(Arc::clone(&shared), request));
        let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
        platform.spawn(connection.with_upgrades());
    }
}

/// Makes hyper close the connection without a reply.
#[derive(Debug, thiserror::Error)]
#[error("the sandbox hung up")]
struct HangUp;

async fn respond(
    platform: Arc<Platform>,
    request: Request<Incoming>,
) -> Result<Response<Full<Bytes>>, HangUp> {
    // No fault strikes a foreign page's request, or it could use one up.
    let refusal = platform.guard.read().check(request.headers()).err();
    if let Some(refusal) = refusal {
        platform.traffic.lock().record(request.method(), request.uri().path());
        return Ok(Reply::from(refusal).into_response());
    }

    let (head, body) = request.into_parts();
    let is_upload = head.method == Method::PUT && head.uri.path().ends_with("/files");
    let limit = if is_upload { FILE_BYTES } else { JSON_BYTES };
    let Some(body) = read_at_most(limit, body).await? else {
        platform.traffic.lock().record(&head.method, head.uri.path());
        let message = format!("The request body is larger than {limit} bytes");
        let refusal = Refusal::plain(StatusCode::PAYLOAD_TOO_LARGE, message);
        return Ok(Reply::from(refusal).into_response());
    };

    let request = Request::from_parts(head, body);
    let (method, path) = (request.method(), request.uri().path());

    // No fault strikes our own page either, which must always load.
    if let Some(reply) = page::serve(&platform, &request) {
        platform.traffic.lock().record(method, path);
        return Ok(reply.into_response());
    }

    // Counted last, so that whoever sees the count can clear the faults without a race.
    let fate = platform.faults.lock().decide(method.as_str(), path);
    platform.traffic.lock().record(method, path);

    let reply = if fate.gates.is_empty() && fate.delay.is_zero() {
        handle(&platform, &request, &fate)
    } else {
        // Hyper drops this future when the client hangs up; a task of its own goes on.
        let shared = Arc::clone(&platform);
        let delayed = platform.spawn(async move {
            for gate in &fate.gates {
                gate.cancelled().await;
            }
            tokio::time::sleep(fate.delay).await;
            handle(&shared, &request, &fate)
        });
        delayed.await.ok().flatten().ok_or(HangUp)?
    };
    reply.map(Reply::into_response)
}

async fn read_at_most(limit: usize, body: Incoming) -> Result<Option<Bytes>, HangUp> {
    if body.size_hint().lower() > limit as u64 {
        return Ok(None);
    }
    match Limited::new(body, limit).collect().await {
        Ok(body) => Ok(Some(body.to_bytes())),
        Err(error) if error.is::<LengthLimitError>() => Ok(None),
        Err(_) => Err(HangUp),
    }
}

fn handle(
    platform: &Arc<Platform>,
    request: &Request<Bytes>,
    fate: &Fate,
) -> Result<Reply, HangUp> {
    let run = || platform.with(|world| api::handle(world, request));
    let Some(failure) = fate.failure else {
        let is_socket = request.uri().path() == socket::PATH;
        return Ok(if is_socket { socket::upgrade(platform, request) } else { run() });
    };
    if fate.after_storing {
        run();
    }
    match failure {
        Failure::HangUp => Err(HangUp),
        Failure::Status(status) => {
            Ok(Refusal::plain(status, "A fault injected into the sandbox").into())
        }
        Failure::Throttle(retry_after) => {
            let refusal = Refusal::plain(StatusCode::TOO_MANY_REQUESTS, "Slow down");
            Ok(retry_after.into_iter().fold(refusal, Refusal::retry_after).into())
        }
    }
}
