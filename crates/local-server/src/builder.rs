//! Choosing where and how a server listens.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    ops::RangeInclusive,
    time::Duration,
};

use band_mcp_engine::Engine;
use band_mcp_transport::{HttpConfig, HttpServer, InvalidPattern, local_origin};
use tokio::net::TcpListener;

use crate::LocalServer;

/// The settings of a [`LocalServer`].
///
/// ```no_run
/// # use band_mcp_local_server::{LocalServer, StartError, engine::Engine};
/// # async fn for_a_container(engine: Engine) -> Result<(), StartError> {
/// let server = LocalServer::builder(&engine)
///     .bind([0, 0, 0, 0])
///     .ports(50_000..=50_100)
///     .advertise("host.docker.internal")
///     .start()
///     .await?;
/// # Ok(())
/// # }
/// ```
#[derive(derive_more::Debug)]
#[debug("ServerBuilder {{ address: {address:?}, ports: {ports:?}, .. }}")]
#[must_use]
pub struct ServerBuilder {
    engine: Engine,
    address: IpAddr,
    ports: RangeInclusive<u16>,
    listener: Option<std::net::TcpListener>,
    advertised: Option<String>,
    needs_token: bool,
    asks_room_of_every_tool: bool,
    config: Result<HttpConfig, StartError>,
}

impl LocalServer {
    /// Serves `engine` on a free loopback port, behind a new token. It is listening when this returns.
    ///
    /// An engine can be served any number of times, also at once.
    ///
    /// # Errors
    /// If the system has no port or descriptor left.
    pub async fn start(engine: &Engine) -> Result<Self, StartError> {
        Self::builder(engine).start().await
    }

    /// Chooses another address, token or grace period before starting.
    pub fn builder(engine: &Engine) -> ServerBuilder {
        ServerBuilder::new(engine)
    }
}

impl ServerBuilder {
    fn new(engine: &Engine) -> Self {
        Self {
            engine: engine.clone(),
            address: Ipv4Addr::LOCALHOST.into(),
            ports: 0..=0,
            listener: None,
            advertised: None,
            needs_token: true,
            asks_room_of_every_tool: true,
            config: Ok(HttpConfig::default()),
        }
    }

    /// Listens on `address` instead of `127.0.0.1`.
    pub fn bind(mut self, address: impl Into<IpAddr>) -> Self {
        self.address = address.into();
        self
    }

    /// Listens on `port` instead of one that the system picks.
    pub fn port(self, port: u16) -> Self {
        self.ports(port..=port)
    }

    /// Listens on the first of `ports` that is free.
    pub fn ports(mut self, ports: RangeInclusive<u16>) -> Self {
        self.ports = ports;
        self
    }

    /// Serves on the caller's listener, whatever address and ports are set.
    pub fn listener(mut self, listener: std::net::TcpListener) -> Self {
        self.listener = Some(listener);
        self
    }

    /// Puts `host` into the endpoints' URLs, and allows it as `Host`: for a container that calls back
    /// under another name. Other names then need [`allow_host`](Self::allow_host).
    pub fn advertise(mut self, host: &str) -> Self {
        let host = host.trim();
        let host = host.parse::<Ipv6Addr>().map_or_else(|_| host.into(), |ip| format!("[{ip}]"));
        let invalid = StartError::InvalidSetting(format!(
            "{host:?} is not a host's name or address: give it without a scheme, port or path"
        ));
        let pattern = format!("{host}:*");
        self.config = self.config.and_then(|config| {
            config.allow_host(&pattern).ok().filter(|_| !host.contains(['/', '*'])).ok_or(invalid)
        });
        self.advertised = Some(host);
        self
    }

    /// Allows a `Host` beside the loopback names: `name`, `name:port`, or `name:*` for any port.
    /// Bound beyond loopback with none listed, the server takes any, since its token guards it.
    pub fn allow_host(self, pattern: &str) -> Self {
        self.configure(|config| config.allow_host(pattern))
    }

    /// Allows a web page's `Origin` beside the loopback ones, such as `https://app.example`.
    pub fn allow_origin(self, pattern: &str) -> Self {
        self.configure(|config| config.allow_origin(pattern))
    }

    /// Guards the shared endpoint with `token` instead of a new, random one.
    pub fn token(mut self, token: &str) -> Self {
        let token = token.trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            let rule = "a token is one or more visible ASCII characters";
            self.config = Err(StartError::InvalidSetting(rule.into()));
        }
        self.needs_token = true;
        self.configure(|config| Ok(config.token(Some(token))))
    }

    /// Leaves the shared endpoint open to every process on this machine. Rooms keep their tokens, and
    /// a bind beyond loopback is refused.
    pub fn without_token(mut self) -> Self {
        self.needs_token = false;
        self.configure(|config| Ok(config.token(None)))
    }

    /// Puts each endpoint's token into its URLs, for clients that send no header: do not log them.
    /// Rooms then have [derived tokens](HttpConfig::tokens_in_paths), which closing does not revoke.
    pub fn tokens_in_urls(self) -> Self {
        self.configure(|config| Ok(config.tokens_in_paths()))
    }

    /// Has the shared endpoint ask for `chat_id` only where a tool or the resolver needs a room.
    pub fn room_only_where_needed(mut self) -> Self {
        self.asks_room_of_every_tool = false;
        self
    }

    /// How long calls in flight get to finish when their room or the server closes: five seconds by default.
    pub fn grace(self, grace: Duration) -> Self {
        self.configure(|config| Ok(config.grace(grace)))
    }

    /// Starts the server. It is listening when this returns.
    ///
    /// # Errors
    /// If a setting cannot work, or no port can be had.
    pub async fn start(self) -> Result<LocalServer, StartError> {
        let config = self.config?;
        let listener = match self.listener {
            Some(listener) => {
                listener.set_nonblocking(true).map_err(StartError::Listener)?;
                TcpListener::from_std(listener).map_err(StartError::Listener)?
            }
            None => bind(self.address, self.ports).await?,
        };
        let address = listener.local_addr().map_err(StartError::Listener)?;
        if !self.needs_token && !band_mcp_sanitize::is_loopback(address.ip()) {
            let rule = format!("{} is beyond loopback, so the server needs a token", address.ip());
            return Err(StartError::InvalidSetting(rule));
        }
        let engine = if self.asks_room_of_every_tool {
            self.engine.with_room_on_every_tool()
        } else {
            self.engine
        };
        let http =
            HttpServer::start(engine.clone(), listener, config).map_err(StartError::Listener)?;
        let origin = match self.advertised {
            Some(host) => format!("http://{host}:{}", address.port()),
            None => local_origin(address),
        };
        Ok(LocalServer { http, engine, origin })
    }

    fn configure(
        mut self,
        change: impl FnOnce(HttpConfig) -> Result<HttpConfig, InvalidPattern>,
    ) -> Self {
        let invalid = |error: InvalidPattern| StartError::InvalidSetting(error.to_string());
        self.config = self.config.and_then(|config| change(config).map_err(invalid));
        self
    }
}

async fn bind(ip: IpAddr, ports: RangeInclusive<u16>) -> Result<TcpListener, StartError> {
    let has_choice = ports.start() != ports.end();
    for port in ports.clone() {
        let address = SocketAddr::new(ip, port);
        match TcpListener::bind(address).await {
            Ok(listener) => return Ok(listener),
            // Windows denies the ports that it has reserved.
            Err(error)
                if has_choice
                    && matches!(
                        error.kind(),
                        io::ErrorKind::AddrInUse | io::ErrorKind::PermissionDenied
                    ) => {}
            Err(cause) => return Err(StartError::Bind { address, cause }),
        }
    }
    Err(StartError::NoFreePort(ports))
}

/// Why a server did not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The address is taken, or not this machine's.
    #[error("cannot listen on {address}: {cause}")]
    #[non_exhaustive]
    Bind {
        /// The address that was asked for.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// Every port of the range is taken.
    #[error("no port from {} to {} is free", .0.start(), .0.end())]
    NoFreePort(RangeInclusive<u16>),
    /// The listener cannot be served.
    #[error("cannot serve on the listener: {0}")]
    Listener(io::Error),
    /// A host, origin or token cannot work; the text says which.
    #[error("{0}")]
    InvalidSetting(String),
}
