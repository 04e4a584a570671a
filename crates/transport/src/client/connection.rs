//! One connection to a server, from its handshake to its end.

use std::{future::pending, sync::Arc, time::Duration};

use rmcp::{
    RoleClient,
    model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion},
    service::{ClientLifecycleMode, RunningService, serve_client_with_lifecycle},
    transport::async_rw::AsyncRwTransport,
};
use tokio::time::{Instant, timeout};

use super::{
    MAX_REPLY_BYTES, StdioUpstream, Upstream,
    channel::{Alerts, Channel},
    endpoint::Endpoint,
    failure::{Failure, Fate},
    http,
    mounts::Cause,
    probe::{Impatient, PROBE_WAIT},
    process::{self, Process},
    secrets::Secrets,
    supervisor::Server,
    tap::Tap,
    upstream::Kind,
};

const HTTP_HANDSHAKE_WAIT: Duration = Duration::from_secs(15);
/// `npx` and its like may have to download the server first.
const PROCESS_HANDSHAKE_WAIT: Duration = Duration::from_mins(2);
/// For what is already on its way: an exit status, a last answer, a cancellation.
const MOMENT: Duration = Duration::from_millis(200);
const GOODBYE_WAIT: Duration = Duration::from_millis(1500);

/// A checked way to reach a server.
pub(super) enum Route {
    Http(Arc<Endpoint>),
    Process(StdioUpstream),
}

impl Route {
    pub(super) fn new(upstream: Upstream, secrets: &mut Secrets) -> Result<Self, Cause> {
        Ok(match upstream.0 {
            Kind::Http(server) => Self::Http(Endpoint::new(server, secrets)?.into()),
            Kind::Stdio(server) => Self::Process(process::check(server, secrets)?),
        })
    }

    pub(super) fn is_process(&self) -> bool {
        matches!(self, Self::Process(_))
    }
}

/// Dropping it ends the connection, and kills the server's process.
pub(super) struct Connection {
    service: RunningService<RoleClient, ClientConfig>,
    channel: Arc<Channel>,
    process: Option<Process>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Greeting {
    /// `server/discover`, given up after [`PROBE_WAIT`].
    Probe,
    Initialize,
    Discover,
}

impl Connection {
    /// Older servers meet `server/discover` with every kind of error, with silence or by exiting, so
    /// whatever reached one and failed is followed by `initialize` on a fresh connection.
    pub(super) async fn open(route: &Route, server: &Server) -> Result<Self, Failure> {
        let started = Instant::now();
        match Self::greet(route, server, Greeting::Probe).await {
            Err(failure) if !matches!(failure.fate(), Fate::NotSent) => {}
            outcome => return outcome,
        }
        let probe_given_up = started.elapsed() >= PROBE_WAIT;
        match Self::greet(route, server, Greeting::Initialize).await {
            Err(Failure::Silent(wait)) => Err(Failure::Silent(wait)),
            // It was not old, then, but slow to start.
            Err(failure) if probe_given_up && !matches!(failure.fate(), Fate::NotSent) => {
                Self::greet(route, server, Greeting::Discover).await.map_err(|_| failure)
            }
            outcome => outcome,
        }
    }

    async fn greet(route: &Route, server: &Server, greeting: Greeting) -> Result<Self, Failure> {
        let alerts = Arc::new(Alerts::default());
        let failed = |error| Failure::of_handshake(error, &server.secrets);
        let (us, mode) = (introduction(), lifecycle(route, greeting));
        let (service, process) = match route {
            Route::Http(endpoint) => {
                let transport = http::transport(endpoint, &server.secrets, &alerts).await?;
                let handshake = serve_client_with_lifecycle(us, Tap::new(transport, &alerts), mode);
                let wait =
                    if greeting == Greeting::Probe { PROBE_WAIT } else { HTTP_HANDSHAKE_WAIT };
                let service = timeout(wait, Box::pin(handshake)).await;
                (service.map_err(|_| Failure::Silent(wait))?.map_err(failed)?, None)
            }
            Route::Process(program) => {
                let (mut process, stdout, stdin) = Process::spawn(program, server)?;
                let pipes =
                    AsyncRwTransport::new(stdout, stdin).with_max_line_length(MAX_REPLY_BYTES);
                let pipes =
                    Impatient::new(pipes, (greeting == Greeting::Probe).then_some(PROBE_WAIT));
                let handshake = serve_client_with_lifecycle(us, Tap::new(pipes, &alerts), mode);
                let service = tokio::select! {
                    biased;
                    service = timeout(PROCESS_HANDSHAKE_WAIT, Box::pin(handshake)) => match service {
                        Ok(service) => service.map_err(failed),
                        Err(_) => Err(Failure::Silent(PROCESS_HANDSHAKE_WAIT)),
                    },
                    exit = process.exited() => Err(exit),
                };
                match service {
                    Ok(service) => (service, Some(process)),
                    Err(failure) => {
                        let failure = explain(failure, Some(&mut process)).await;
                        process.stop().await;
                        return Err(failure);
                    }
                }
            }
        };
        let channel = Channel::new(service.peer().clone(), alerts, Arc::clone(&server.secrets));
        Ok(Self { service, channel: channel.into(), process })
    }

    pub(super) fn channel(&self) -> Arc<Channel> {
        Arc::clone(&self.channel)
    }

    /// Completes when the connection can carry no more.
    pub(super) async fn lost(&mut self) -> Failure {
        let exited = async {
            match &mut self.process {
                Some(process) => process.exited().await,
                None => pending().await,
            }
        };
        tokio::select! {
            failure = exited => failure,
            failure = self.channel.alerts.lost() => failure,
        }
    }

    /// `failure`, or the exit of the process that caused it.
    pub(super) async fn explain(&mut self, failure: Failure) -> Failure {
        explain(failure, self.process.as_mut()).await
    }

    /// Ends the session, or closes the server's stdin and sees that it exits.
    pub(super) async fn close(self) {
        let Self { mut service, channel, process } = self;
        let _ = timeout(MOMENT, channel.calls_so_far_ended()).await;
        let stopped = async {
            if let Some(process) = process {
                process.stop().await;
            }
        };
        let _ = tokio::join!(timeout(GOODBYE_WAIT, service.close()), stopped);
    }
}

async fn explain(failure: Failure, process: Option<&mut Process>) -> Failure {
    match (&failure, process) {
        (Failure::HungUp | Failure::Disconnected, Some(process)) => {
            timeout(MOMENT, process.exited()).await.unwrap_or(failure)
        }
        _ => failure,
    }
}

/// We offer no capabilities: there is nobody to ask for a sample or an answer.
fn introduction() -> ClientConfig {
    let us = Implementation::new("band-mcp", env!("CARGO_PKG_VERSION"));
    ClientConfig::new(ClientCapabilities::default(), us)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
}

fn lifecycle(route: &Route, greeting: Greeting) -> ClientLifecycleMode {
    let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
    match greeting {
        // Starting a process is slow, so `initialize` is first tried on the one that was probed.
        Greeting::Probe if route.is_process() => {
            ClientLifecycleMode::Auto { preferred_versions, legacy_version: None }
        }
        Greeting::Probe | Greeting::Discover => {
            ClientLifecycleMode::Discover { preferred_versions }
        }
        Greeting::Initialize => ClientLifecycleMode::Initialize,
    }
}
