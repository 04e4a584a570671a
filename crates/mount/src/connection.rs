//! One connection to a server, from its handshake to its end.

use std::{future::pending, sync::Arc, time::Duration};

use rmcp::{
    RoleClient,
    model::{ClientCapabilities, ClientConfig, Implementation, ProtocolVersion},
    service::{ClientLifecycleMode, RunningService, serve_client_with_lifecycle},
};
use tokio::time::{Instant, timeout};

use crate::{
    channel::Channel,
    endpoint::Endpoint,
    error::Cause,
    failure::{Delivery, Failure},
    http,
    pipes::Pipes,
    probe::{PROBE_WAIT, ProbeTimeout},
    process::{self, Process},
    router::{Router, Tracked},
    secrets::Secrets,
    server::Server,
    upstream::{Kind, StdioUpstream, Upstream},
};

const HTTP_HANDSHAKE_WAIT: Duration = Duration::from_secs(15);
/// `npx` and its like may have to download the server first.
const PROCESS_HANDSHAKE_WAIT: Duration = Duration::from_mins(2);
/// How long to wait for an exit status, a last answer or a cancellation that is already on its way.
const IN_FLIGHT_WAIT: Duration = Duration::from_millis(200);
const SESSION_CLOSE_WAIT: Duration = Duration::from_millis(1500);

/// The validated address or command of a server.
pub(crate) enum Target {
    Http(Arc<Endpoint>),
    Process(StdioUpstream),
}

impl Target {
    pub(crate) fn new(upstream: Upstream, secrets: &mut Secrets) -> Result<Self, Cause> {
        Ok(match upstream.kind {
            Kind::Http(server) => Self::Http(Endpoint::new(server, secrets)?.into()),
            Kind::Stdio(server) => Self::Process(process::check(server, secrets)?),
        })
    }

    pub(crate) fn is_process(&self) -> bool {
        matches!(self, Self::Process(_))
    }
}

/// Dropping it ends the connection, and kills the server's process.
pub(crate) struct Connection {
    service: RunningService<RoleClient, ClientConfig>,
    channel: Arc<Channel>,
    process: Option<Process>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Handshake {
    /// `server/discover`, given up after [`PROBE_WAIT`].
    Probe,
    Initialize,
    Discover,
}

impl Connection {
    /// An older server may answer `server/discover` with any error, ignore it or exit. So if the probe
    /// was delivered and failed, `initialize` follows on a new connection.
    pub(crate) async fn open(target: &Target, server: &Server) -> Result<Self, Failure> {
        let started = Instant::now();
        match Self::connect(target, server, Handshake::Probe).await {
            Err(failure) if !matches!(failure.delivery(), Delivery::NotSent) => {}
            outcome => return outcome,
        }
        let probe_given_up = started.elapsed() >= PROBE_WAIT;
        match Self::connect(target, server, Handshake::Initialize).await {
            Err(Failure::TimedOut(wait)) => Err(Failure::TimedOut(wait)),
            // A server that refuses `initialize` may be a new one that was too slow for the probe.
            Err(failure) if probe_given_up && !matches!(failure.delivery(), Delivery::NotSent) => {
                Self::connect(target, server, Handshake::Discover).await.map_err(|_| failure)
            }
            outcome => outcome,
        }
    }

    async fn connect(target: &Target, server: &Server, kind: Handshake) -> Result<Self, Failure> {
        let router = Arc::new(Router::new(&server.name, &server.secrets));
        let failed = |error| Failure::of_handshake(error, &server.secrets);
        let (config, mode) = (client_config(), lifecycle(target, kind));
        let (service, process) = match target {
            Target::Http(endpoint) => {
                let transport = http::transport(endpoint, &server.secrets, &router).await?;
                let handshake = serve_client_with_lifecycle(
                    config,
                    Tracked { inner: transport, router: Arc::clone(&router) },
                    mode,
                );
                let wait = if kind == Handshake::Probe { PROBE_WAIT } else { HTTP_HANDSHAKE_WAIT };
                let service = timeout(wait, Box::pin(handshake)).await;
                (service.map_err(|_| Failure::TimedOut(wait))?.map_err(failed)?, None)
            }
            Target::Process(program) => {
                let (mut process, stdout, stdin) = Process::spawn(program, server)?;
                let pipes = Pipes::new(stdout, stdin, Arc::clone(&router));
                let pipes =
                    ProbeTimeout::new(pipes, (kind == Handshake::Probe).then_some(PROBE_WAIT));
                let handshake = serve_client_with_lifecycle(
                    config,
                    Tracked { inner: pipes, router: Arc::clone(&router) },
                    mode,
                );
                let service = tokio::select! {
                    biased;
                    service = timeout(PROCESS_HANDSHAKE_WAIT, Box::pin(handshake)) => match service {
                        Ok(service) => service.map_err(failed),
                        Err(_) => Err(Failure::TimedOut(PROCESS_HANDSHAKE_WAIT)),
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
        let channel = Channel::new(
            service.peer().clone(),
            router,
            Arc::clone(&server.secrets),
            target.is_process(),
        );
        Ok(Self { service, channel: channel.into(), process })
    }

    pub(crate) fn channel(&self) -> Arc<Channel> {
        Arc::clone(&self.channel)
    }

    /// Completes when the connection can carry no more.
    pub(crate) async fn lost(&mut self) -> Failure {
        let exited = async {
            match &mut self.process {
                Some(process) => process.exited().await,
                None => pending().await,
            }
        };
        tokio::select! {
            failure = exited => failure,
            failure = self.channel.alerts().lost() => failure,
        }
    }

    /// Replaces a lost connection with the exit status of the process, if that was the cause.
    pub(crate) async fn explain(&mut self, failure: Failure) -> Failure {
        explain(failure, self.process.as_mut()).await
    }

    /// Ends the session, or closes the server's stdin and makes sure that it exits.
    pub(crate) async fn close(self) {
        let Self { mut service, channel, process } = self;
        let _ = timeout(IN_FLIGHT_WAIT, channel.calls_so_far_ended()).await;
        let stopped = async {
            if let Some(process) = process {
                process.stop().await;
            }
        };
        let _ = tokio::join!(timeout(SESSION_CLOSE_WAIT, service.close()), stopped);
    }
}

async fn explain(failure: Failure, process: Option<&mut Process>) -> Failure {
    match (&failure, process) {
        (Failure::HungUp | Failure::Disconnected, Some(process)) => {
            timeout(IN_FLIGHT_WAIT, process.exited()).await.unwrap_or(failure)
        }
        _ => failure,
    }
}

/// Offers no capabilities, since requests for sampling or input cannot be passed on to a client.
fn client_config() -> ClientConfig {
    let identity = Implementation::new("band-mcp", env!("CARGO_PKG_VERSION"));
    ClientConfig::new(ClientCapabilities::default(), identity)
        .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
}

fn lifecycle(target: &Target, kind: Handshake) -> ClientLifecycleMode {
    let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
    match kind {
        // Starting a process is slow, so `initialize` is first tried on the one that was probed.
        Handshake::Probe if target.is_process() => {
            ClientLifecycleMode::Auto { preferred_versions, legacy_version: None }
        }
        Handshake::Probe | Handshake::Discover => {
            ClientLifecycleMode::Discover { preferred_versions }
        }
        Handshake::Initialize => ClientLifecycleMode::Initialize,
    }
}
