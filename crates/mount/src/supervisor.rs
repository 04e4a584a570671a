//! Keeping one server connected, and its tools in the engine up to date.

use std::{convert::Infallible, sync::Arc, time::Duration};

use band_mcp_engine::Mount;
use band_mcp_pacing::{Backoff, Reconnects};
use http::StatusCode;
use serde_json::Value;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;

use crate::{
    channel::Channel,
    connection::{Connection, Target},
    failure::Failure,
    listing,
    server::Server,
    tool,
};

/// How often the tools are listed unasked, which is also how an idle server is found dead.
const CHECK_INTERVAL: Duration = Duration::from_secs(10);
/// The least time between two listings, however many failures and announcements ask for one.
const CHECK_SPACING: Duration = Duration::from_millis(250);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const BACKOFF: Backoff = Backoff::jittered(FIRST_PAUSE, Duration::from_secs(3));
/// For starting a process again, and after HTTP 401, 403 or 429.
const LONG_BACKOFF: Backoff = Backoff::jittered(FIRST_PAUSE, Duration::from_secs(30));
const LISTING_BACKOFF: Backoff = Backoff::jittered(FIRST_PAUSE, CHECK_INTERVAL);

pub(crate) struct Supervisor {
    pub(crate) server: Arc<Server>,
    pub(crate) target: Target,
    pub(crate) mount: Mount,
    pub(crate) closing: CancellationToken,
}

impl Supervisor {
    /// Connects, and connects again whenever the server is lost, until `closing`.
    pub(crate) async fn run(self) {
        let mut draining = JoinSet::new();
        let mut reconnects = Reconnects::default();
        while let Some(failure) = Box::pin(self.attempt(&mut reconnects, &mut draining)).await {
            while draining.try_join_next().is_some() {}
            let costly = self.target.is_process() || failure.is_denied_or_throttled();
            let pause = reconnects.failed(if costly { LONG_BACKOFF } else { BACKOFF });
            self.closing.run_until_cancelled(sleep(pause)).await;
        }
        while draining.join_next().await.is_some() {}
    }

    /// Runs one connection to its end, and returns why it ended; `None` if we are closing.
    async fn attempt(
        &self,
        reconnects: &mut Reconnects,
        draining: &mut JoinSet<()>,
    ) -> Option<Failure> {
        let opening = Connection::open(&self.target, &self.server);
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
            reconnects.lasted(opened.elapsed());
        }
        let failure = self.down(connection.explain(failure).await);

        if self.target.is_process() {
            connection.close().await;
        } else {
            // A server that has stopped accepting may yet answer the calls that it holds.
            let closing = self.closing.clone();
            draining.spawn(async move {
                closing.run_until_cancelled(channel.calls_so_far_ended()).await;
                connection.close().await;
            });
        }
        Some(failure)
    }

    async fn keep_listed(&self, channel: &Arc<Channel>) -> Result<Infallible, Failure> {
        let mut listed = self.first_listing(channel).await?;
        let server = channel.peer.peer_info();
        let mut instructions = server.and_then(|it| it.instructions.clone()).unwrap_or_default();
        self.server.secrets.redact(&mut instructions);
        self.mount.set_instructions(&instructions);
        self.server.set(Ok(Arc::clone(channel)));
        self.publish(&listed);
        tracing::info!(server = self.server.name, tools = listed.len(), "a mounted server is up");
        let mut was_listed = true;
        loop {
            sleep(CHECK_SPACING).await;
            let _ = timeout(CHECK_INTERVAL, channel.alerts().check_requested()).await;
            let outcome = listing::read(channel).await;
            let previous_succeeded = std::mem::replace(&mut was_listed, outcome.is_ok());
            match outcome {
                Ok(tools) if tools != listed => {
                    self.publish(&tools);
                    listed = tools;
                }
                Err(Failure::Status(StatusCode::TOO_MANY_REQUESTS)) => sleep(CHECK_INTERVAL).await,
                // A server on HTTP that refuses calls too has probably forgotten our handshake.
                Err(failure) if channel.refuses_calls() && !self.target.is_process() => {
                    return Err(failure);
                }
                // One 5xx may be the server's own. A second is likely a proxy's, with nobody behind it.
                Err(Failure::Status(status)) if status.is_server_error() && previous_succeeded => {
                    channel.alerts().request_check();
                }
                Err(failure) if !failure.is_answer() => return Err(failure),
                Err(problem) if previous_succeeded => {
                    let server = &self.server.name;
                    tracing::warn!(server, %problem, "a mounted server keeps its earlier listing");
                    channel.alerts().request_check();
                }
                Ok(_) | Err(_) => {}
            }
        }
    }

    /// A child that answers with anything but its tools is asked again, and not started again.
    async fn first_listing(&self, channel: &Channel) -> Result<Vec<Value>, Failure> {
        let mut reconnects = Reconnects::default();
        loop {
            match listing::read(channel).await {
                Err(failure) if failure.is_answer() && self.target.is_process() => {
                    self.down(failure);
                    sleep(reconnects.failed(LISTING_BACKOFF)).await;
                }
                outcome => return outcome,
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
