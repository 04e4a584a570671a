use std::time::Duration;

use band_mcp_engine::{Engine, RoomId};
use band_mcp_local_server::CachingResolver;
use band_mcp_tools::{Band, Catalogue, Group, Scope};
use band_mcp_transport::serve_streams;
use futures::{FutureExt, future::BoxFuture};

use crate::Client;

/// The command's catalogue, engine and stdio transport, in the test's own process.
#[must_use]
pub struct Server {
    band: Band,
    catalogue: Catalogue,
    hidden: &'static [&'static str],
    pin: Option<RoomId>,
    timeout: Duration,
    stop: BoxFuture<'static, ()>,
}

impl Server {
    pub(crate) fn new(band: Band) -> Self {
        let everything =
            Catalogue::standalone().scopes(Scope::ALL.to_vec()).groups(Group::ALL.to_vec());
        Self {
            band,
            catalogue: everything,
            hidden: &[],
            pin: None,
            timeout: Duration::from_secs(50),
            stop: std::future::pending().boxed(),
        }
    }

    /// Offers these tools instead of all.
    pub fn offering(self, catalogue: Catalogue) -> Self {
        Self { catalogue, ..self }
    }

    /// Leaves out the tools of these names.
    pub fn hiding(self, hidden: &'static [&'static str]) -> Self {
        Self { hidden, ..self }
    }

    /// Pins every call to `room`.
    pub fn pinned_to(self, room: &band_mcp_sandbox::Room) -> Self {
        Self { pin: Some(room.id().parse().unwrap()), ..self }
    }

    /// Gives a call this long.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Shuts down when `stop` completes.
    pub fn until(self, stop: impl Future<Output: Send> + Send + 'static) -> Self {
        Self { stop: stop.map(drop).boxed(), ..self }
    }

    /// Starts the server, and connects to it.
    pub async fn connect(self) -> Client {
        let Self { band, catalogue, hidden, pin, timeout, stop } = self;
        let engine = Engine::builder("band", CachingResolver::new(band))
            .tools(catalogue.tools())
            .filter(move |tool| !hidden.contains(&&*tool.name))
            .instructions(band_mcp_tools::instructions)
            .timeout(timeout)
            .build()
            .unwrap();
        let engine = pin.map_or_else(|| engine.clone(), |room| engine.pinned(room));
        let [(input, client_writes), (client_reads, output)] =
            [(); 2].map(|()| tokio::io::duplex(1 << 16));
        tokio::spawn(serve_streams(engine, input, output, stop));
        Client::over_pipes(client_reads, client_writes, Client::VERSION).await
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Server").field("catalogue", &self.catalogue).finish_non_exhaustive()
    }
}
