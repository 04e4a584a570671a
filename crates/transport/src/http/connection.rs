//! Serving one connection, and counting its unread answers.

use std::{
    pin::{Pin, pin},
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use axum::{Router, body::Body};
use bytes::Bytes;
use futures::TryFutureExt;
use hyper::{
    body::{Body as HttpBody, Frame, SizeHint},
    server::conn::http1,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::net::TcpStream;

use super::{
    socket::Socket,
    usage::{InUse, Usage},
};
use crate::{
    budget::{Budget, Charge, SMALL_BYTES},
    lifetime::Lifetime,
};

/// This also ends an idle connection, so it must outlast the minute for which proxies keep theirs.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
/// A connection keeps its buffer while it is idle. This also limits a request's headers.
const MAX_BUFFER_BYTES: usize = 64 * 1024;

pub(super) async fn serve(
    stream: TcpStream,
    router: Router,
    lifetime: Lifetime,
    usage: Arc<Usage>,
) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(|request| {
        let (in_use, budget) = (usage.begin(), lifetime.budget.clone());
        router.call(request).map_ok(move |response| {
            let budget = budget.for_tenant(response.extensions().get());
            response.map(|body| CountedBody { body, budget, _in_use: in_use })
        })
    });
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIMEOUT)
            .max_buf_size(MAX_BUFFER_BYTES)
            .serve_connection(TokioIo::new(Socket::new(stream, Arc::clone(&usage))), service)
    );
    let evicted = async {
        usage.evict.notified().await;
        while usage.idle_since().is_none() {
            usage.evict.notified().await;
        }
    };
    tokio::select! {
        biased;
        () = lifetime.closing.cancelled() => {}
        _ = connection.as_mut() => return,
        () = evicted => return,
    }
    connection.as_mut().graceful_shutdown();
    let _ = connection.await;
}

/// An answer whose large parts count against the budget until they have been written.
struct CountedBody {
    body: Body,
    budget: Budget,
    _in_use: InUse,
}

struct CountedBytes {
    bytes: Bytes,
    _charge: Charge,
}

impl AsRef<[u8]> for CountedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl HttpBody for CountedBody {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let frame = Pin::new(&mut self.body).poll_frame(cx);
        let count = |bytes: Bytes| match bytes.len() {
            ..=SMALL_BYTES => bytes,
            size => Bytes::from_owner(CountedBytes { bytes, _charge: self.budget.charge(size) }),
        };
        frame.map_ok(|frame| frame.map_data(count))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
