//! Accepting connections, and closing them within a time limit at a shutdown.

use std::{pin::pin, time::Duration};

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::handler::Lifetime;

/// How long the answers of calls that were cut off may take to go out.
pub(super) const FLUSH_TIME: Duration = Duration::from_millis(500);
/// This also ends an idle connection, so it must outlast the minute for which proxies keep theirs.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);

/// Serves until the lifetime closes. `stopped` fires once the port is free, however the task ends.
pub(super) fn spawn(
    listener: TcpListener,
    router: Router,
    lifetime: Lifetime,
    stopped: CancellationToken,
) {
    tokio::spawn(Acceptor { listener, router, lifetime, stopped: stopped.drop_guard() }.run());
}

struct Acceptor {
    listener: TcpListener,
    router: Router,
    lifetime: Lifetime,
    /// This field comes last, so that it is dropped after the listener.
    stopped: DropGuard,
}

impl Acceptor {
    async fn run(self) {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                biased;
                () = self.lifetime.closing.cancelled() => break,
                Some(_) = connections.join_next() => {}
                accepted = self.listener.accept() => match accepted {
                    Ok((stream, _)) => {
                        let closing = self.lifetime.closing.child_token();
                        connections.spawn(serve(stream, self.router.clone(), closing));
                    }
                    Err(error) => {
                        // The likely cause is a lack of file descriptors, and a pause lets some connections end.
                        tracing::warn!(%error, "could not accept a connection");
                        sleep(Duration::from_millis(100)).await;
                    }
                },
            }
        }
        let Self { listener, lifetime, stopped, .. } = self;
        drop(listener);
        let drained = async {
            while connections.join_next().await.is_some() {}
            // A write whose client has left has no connection, and must still finish.
            lifetime.tasks.close();
            lifetime.tasks.wait().await;
        };
        let _ = timeout(lifetime.grace.saturating_add(FLUSH_TIME), drained).await;
        connections.shutdown().await;
        drop(stopped);
    }
}

async fn serve(stream: TcpStream, router: Router, closing: CancellationToken) {
    // Without it, every event after the first waits 40 ms for an acknowledgement.
    let _ = stream.set_nodelay(true);
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIMEOUT)
            .serve_connection(TokioIo::new(stream), TowerToHyperService::new(router))
    );
    if closing.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
