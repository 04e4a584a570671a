//! The handle on a set of mounted servers.

use std::{fmt, future::poll_fn, sync::Arc, task::Poll, time::Duration};

use band_mcp_engine::Engine;
use futures::{FutureExt, future::BoxFuture};
use parking_lot::Mutex;
use tokio::{runtime::Handle, time::timeout};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    Upstream,
    connection::Route,
    failure::Failure,
    secrets::Secrets,
    supervisor::{Server, supervise},
};

const CLOSE_WAIT: Duration = Duration::from_secs(2);

/// Keeps other servers mounted in an engine. See the [module's example](super).
///
/// Dropping it removes their tools and kills their processes; [`close`](Self::close) asks them to end
/// first.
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
        Self::start_all(engine, upstreams.into_iter().map(Into::into).collect())
    }

    fn start_all(engine: &Engine, upstreams: Vec<Upstream>) -> Result<Self, MountError> {
        let mut checked = Vec::new();
        for upstream in upstreams {
            let name = upstream.name().to_owned();
            let refuse = |cause| MountError { server: name.clone(), cause };
            if name.trim().is_empty() || name.contains(char::is_control) {
                return Err(refuse(Cause::Name));
            }
            let mut secrets = Secrets::default();
            let route = Route::new(upstream, &mut secrets).map_err(refuse)?;
            let mount = engine.mount(&name).map_err(|_| refuse(Cause::NameTaken))?;
            for secret in secrets.fixed() {
                mount.redact(secret);
            }
            let runtime = Handle::try_current().map_err(|_| refuse(Cause::NoRuntime))?;
            checked.push((Arc::new(Server::new(name, secrets)), route, mount, runtime));
        }

        let (closing, tasks) = (CancellationToken::new(), TaskTracker::new());
        let mut servers = Vec::new();
        for (server, route, mount, runtime) in checked {
            let supervisor = supervise(Arc::clone(&server), route, mount, closing.clone());
            let supervision = Arc::new(Mutex::new(Some(supervisor.boxed())));
            tasks.spawn_on(drive(Arc::clone(&supervision), closing.clone()), &runtime);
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
        self.cut_off();
    }

    fn cut_off(&self) {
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
    // A future that was taken away wakes nobody, so closing must, and must not leave us for ever.
    if closing.run_until_cancelled(&mut supervisor).await.is_none() {
        let _ = timeout(CLOSE_WAIT, supervisor).await;
    }
}

impl Drop for Mounts {
    fn drop(&mut self) {
        self.cut_off();
    }
}

impl fmt::Debug for Mounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.servers.iter().map(|(server, _)| &server.name).collect();
        f.debug_struct("Mounts").field("servers", &names).finish_non_exhaustive()
    }
}

/// Why a server cannot be mounted as it was described. It never holds a value or an address.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the server {server:?} {cause}")]
pub struct MountError {
    server: String,
    cause: Cause,
}

impl MountError {
    /// The name of the server at fault.
    pub fn server(&self) -> &str {
        &self.server
    }
}

/// What is wrong with a description. A header or variable whose name is invalid goes by its position,
/// since such a "name" is often a whole `Name: value` line.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(super) enum Cause {
    #[error("needs a name that is not blank and has no control characters")]
    Name,
    #[error("has the name of another server")]
    NameTaken,
    #[error("can only be mounted from inside a Tokio runtime")]
    NoRuntime,
    #[error("needs a URL that starts with http:// or https://")]
    Scheme,
    #[error("has a URL that cannot be read: {0}")]
    Url(url::ParseError),
    #[error("has a user or password in its URL: send an `Authorization` header instead")]
    UrlCredentials,
    #[error("has an invalid name for header number {0}: use letters, digits and `-`")]
    HeaderName(usize),
    #[error("has a line break or another control character in the value of the header `{0}`")]
    HeaderValue(String),
    #[error("sets the header `{0}`, which belongs to the protocol")]
    ReservedHeader(String),
    #[error("sets the header `{0}` twice")]
    RepeatedHeader(String),
    #[error("has a blank bearer token")]
    BlankToken,
    #[error("has a blank command")]
    BlankCommand,
    #[error("has a NUL character in its command, arguments or variables")]
    Nul,
    #[error("has a name for variable number {0} that is empty or holds `=`")]
    VariableName(usize),
}
