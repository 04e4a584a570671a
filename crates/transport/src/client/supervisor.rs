//! Keeping one server connected, and the engine told.

use std::{convert::Infallible, sync::Arc, time::Duration};

use band_mcp_engine::Mount;
use http::StatusCode;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{
    backoff::Backoff,
    channel::Channel,
    connection::{Connection, Route},
    failure::Failure,
    listing,
    secrets::Secrets,
    tool,
};

/// How often the tools are listed unasked, which is also how an idle server is found dead.
const CHECK_INTERVAL: Duration = Duration::from_secs(10);
/// The least time between two listings, however many failures and announcements ask for one.
const CHECK_SPACING: Duration = Duration::from_millis(250);
const MAX_PAUSE: Duration = Duration::from_secs(3);
/// For attempts that cost more: starting a process, or asking a server that has turned us away.
const MAX_LONG_PAUSE: Duration = Duration::from_secs(30);

/// What a mounted server's tools keep across its connections.
pub(super) struct Server {
    pub(super) name: String,
    pub(super) secrets: Arc<Secrets>,
    channel: Mutex<Result<Arc<Channel>, Failure>>,
}

impl Server {
    pub(super) fn new(name: String, secrets: Secrets) -> Self {
        Self { name, secrets: secrets.into(), channel: Err(Failure::Connecting).into() }
    }

    /// The way to the server, or why there is none.
    pub(super) fn channel(&self) -> Result<Arc<Channel>, Failure> {
        self.channel.lock().clone()
    }

    pub(super) fn set(&self, channel: Result<Arc<Channel>, Failure>) {
        *self.channel.lock() = channel;
    }
}

/// Connects, and connects again whenever the server is lost, until `closing`.
pub(super) async fn supervise(
    server: Arc<Server>,
    route: Route,
    mount: Mount,
    closing: CancellationToken,
) {
    let supervisor = Supervisor { server, route, mount, closing };
    let mut retiring = JoinSet::new();
    let mut backoff = Backoff::default();
    while let Some(failure) = supervisor.attempt(&mut backoff, &mut retiring).await {
        while retiring.try_join_next().is_some() {}
        let costly = supervisor.route.is_process() || failure.is_rebuff();
        let pause = backoff.pause(if costly { MAX_LONG_PAUSE } else { MAX_PAUSE });
        supervisor.closing.run_until_cancelled(pause).await;
    }
    while retiring.join_next().await.is_some() {}
}

struct Supervisor {
    server: Arc<Server>,
    route: Route,
    mount: Mount,
    closing: CancellationToken,
}

impl Supervisor {
    /// The life of one connection, and why it ended; `None` if we are closing.
    async fn attempt(&self, backoff: &mut Backoff, retiring: &mut JoinSet<()>) -> Option<Failure> {
        let opening = Connection::open(&self.route, &self.server);
        let mut connection = match self.closing.run_until_cancelled(opening).await? {
            Ok(connection) => connection,
            Err(failure) => return Some(self.down(failure)),
        };
        let (channel, opened) = (connection.channel(), Instant::now());
        let failure = tokio::select! {
            biased;
            () = self.closing.cancelled() => {
                self.server.set(Err(Failure::Unmounted));
                connection.close().await;
                return None;
            }
            failure = connection.lost() => failure,
            Err(failure) = self.keep_listed(&channel) => failure,
            never = listing::subscribe(&channel) => match never {},
        };
        if self.server.channel().is_ok() {
            backoff.held(opened);
        }
        let failure = self.down(connection.explain(failure).await);

        if self.route.is_process() {
            connection.close().await;
        } else {
            // A server that has stopped accepting may yet answer the calls that it holds.
            let closing = self.closing.clone();
            retiring.spawn(async move {
                closing.run_until_cancelled(channel.calls_so_far_ended()).await;
                connection.close().await;
            });
        }
        Some(failure)
    }

    async fn keep_listed(&self, channel: &Arc<Channel>) -> Result<Infallible, Failure> {
        let mut listed = listing::read(channel).await?;
        self.server.set(Ok(Arc::clone(channel)));
        self.publish(&listed);
        tracing::info!(server = self.server.name, tools = listed.len(), "a mounted server is up");
        loop {
            sleep(CHECK_SPACING).await;
            let _ = timeout(CHECK_INTERVAL, channel.alerts.check_wanted()).await;
            match listing::read(channel).await {
                Ok(tools) if tools != listed => {
                    self.publish(&tools);
                    listed = tools;
                }
                Ok(_) => {}
                Err(Failure::Status(StatusCode::TOO_MANY_REQUESTS)) => sleep(CHECK_INTERVAL).await,
                Err(failure) => return Err(failure),
            }
        }
    }

    fn publish(&self, listed: &[Value]) {
        self.mount.up(listed.iter().filter_map(|tool| tool::mounted(&self.server, tool)).collect());
    }

    fn down(&self, failure: Failure) -> Failure {
        if self.server.channel().err().as_ref() != Some(&failure) {
            tracing::warn!(server = self.server.name, problem = %failure, "a mounted server is down");
        }
        self.server.set(Err(failure.clone()));
        self.mount.down();
        failure
    }
}
