//! The handle on a set of mounted servers.

use std::{future::poll_fn, sync::Arc, task::Poll, time::Duration};

use band_mcp_engine::Engine;
use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use tokio::{runtime::Handle, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::Instrument;

use crate::{
    connection::Target,
    error::{Cause, MountError},
    failure::Failure,
    secrets::Secrets,
    server::Server,
    supervisor::Supervisor,
    upstream::Upstream,
};

const CLOSE_WAIT: Duration = Duration::from_secs(2);

/// Keeps servers mounted in an engine. See the [crate's example](crate).
///
/// Dropping it removes their tools and kills their processes; [`close`](Self::close) asks them to end
/// first.
#[derive(derive_more::Debug)]
#[debug("Mounts {{ servers: {:?}, .. }}", servers.iter().map(|(it, _)| &it.name).collect::<Vec<_>>())]
#[must_use = "dropping it unmounts the servers"]
pub struct Mounts {
    servers: Vec<(Arc<Server>, Supervision)>,
    closing: CancellationToken,
    tasks: TaskTracker,
}

/// A supervisor's future, shared with the task that polls it. An aborted task is dropped some time
/// later, or never if the program exits; this can be dropped at once, and its child with it.
type Supervision = Arc<Mutex<Option<BoxFuture<'static, ()>>>>;

impl Mounts {
    /// Checks every server, then connects to them in the background.
    /// [`Engine::settled`] waits for their first listings.
    ///
    /// # Errors
    /// If a name is blank or taken, a URL, header, command or variable cannot work, or no Tokio
    /// runtime is running. Nothing has been started then.
    pub fn start(
        engine: &Engine,
        upstreams: impl IntoIterator<Item = impl Into<Upstream>>,
    ) -> Result<Self, MountError> {
        let mut checked = Vec::new();
        for upstream in upstreams.into_iter().map(Into::<Upstream>::into) {
            let name = upstream.name().to_owned();
            let refuse = |cause| MountError { server: name.clone(), cause };
            if name.trim().is_empty() || name.contains(char::is_control) {
                return Err(refuse(Cause::Name));
            }
            let mut secrets = Secrets::default();
            let options = upstream.options.clone();
            let target = Target::new(upstream, &mut secrets).map_err(refuse)?;
            let mount = engine.mount(&name).map_err(|_| refuse(Cause::NameTaken))?;
            for secret in secrets.fixed() {
                mount.redact(secret);
            }
            let runtime = Handle::try_current().map_err(|_| refuse(Cause::NoRuntime))?;
            checked.push((Arc::new(Server::new(name, secrets, options)), target, mount, runtime));
        }

        let (closing, tasks) = (CancellationToken::new(), TaskTracker::new());
        let mut servers = Vec::new();
        for (server, target, mount, runtime) in checked {
            let supervisor =
                Supervisor { server: Arc::clone(&server), target, mount, closing: closing.clone() }
                    .run();
            let supervision = Arc::new(Mutex::new(Some(supervisor.boxed())));
            let supervising = drive(Arc::clone(&supervision), closing.clone());
            tasks.spawn_on(supervising.in_current_span(), &runtime);
            servers.push((server, supervision));
        }
        tasks.close();
        Ok(Self { servers, closing, tasks })
    }

    /// Why the server `name` is not up, as a clause such as "it refused the connection"; `None` if it
    /// is up. The text is one line, and holds no secret or address.
    pub fn problem(&self, name: &str) -> Option<String> {
        match self.servers.iter().find(|(server, _)| server.name == name) {
            Some((server, _)) => server.channel().err().map(|failure| failure.to_string()),
            None => Some("it is not mounted".into()),
        }
    }

    /// Removes the servers' tools, and ends every session and child process within 2 seconds.
    pub async fn close(&self) {
        self.closing.cancel();
        let _ = timeout(CLOSE_WAIT, self.tasks.wait()).await;
        self.abort();
    }

    fn abort(&self) {
        for (server, supervision) in &self.servers {
            drop(supervision.lock().take());
            server.set(Err(Failure::Unmounted));
        }
        self.closing.cancel();
    }
}

async fn drive(supervision: Supervision, closing: CancellationToken) {
    let mut supervisor = poll_fn(|cx| {
        supervision.lock().as_mut().map_or(Poll::Ready(()), |future| future.poll_unpin(cx))
    });
    // Nothing wakes this task once `abort` has dropped the future, so it also watches `closing`.
    if closing.run_until_cancelled(&mut supervisor).await.is_none() {
        let _ = timeout(CLOSE_WAIT, supervisor).await;
    }
}

impl Drop for Mounts {
    fn drop(&mut self) {
        self.abort();
    }
}
