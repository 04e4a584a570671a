//! Serving, on stdio or HTTP, until told to stop.

use std::{
    io::{self, IsTerminal},
    pin::pin,
};

use band_mcp_engine::Engine;
use band_mcp_transport::{HttpServer, local_origin, serve_stdio};
use futures::{StreamExt, stream};
use serde_json::json;
use tokio::{net::TcpSocket, runtime};

use crate::{
    app::App,
    failure::{Failure, Problem},
    output, prometheus,
    settings::{Http, Platform, Settings, Token},
    signals::{self, OnHangup},
};

/// How many connections may wait to be accepted. The system may allow fewer.
const BACKLOG: u32 = 4096;

pub(super) async fn run(settings: Settings) -> Result<(), Failure> {
    if settings.http.is_none() {
        return serve(settings).await;
    }
    raise_open_file_limit();
    let every_core = runtime::Builder::new_multi_thread().enable_all().build()?;
    let served = every_core.spawn(serve(settings)).await;
    every_core.shutdown_background();
    served.map_err(io::Error::other)?
}

/// The usual soft limit, 1,024, is there for programs that still use `select`.
pub(super) fn raise_open_file_limit() {
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::warn!("the limit on open files could not be raised: {error}");
    }
}

async fn serve(mut settings: Settings) -> Result<(), Failure> {
    let stop = signals::stop_requested(if settings.http.is_some() {
        OnHangup::Inherit
    } else {
        OnHangup::Stop
    })?;
    // The port comes first: if it is taken, no mounted server has been started.
    let http = settings.http.take().map(prepare).transpose()?;
    let app = App::start(&settings).await?;
    if let Platform::Sandbox(sandbox) = &settings.platform {
        tracing::info!("{}", crate::sandbox::introduction(sandbox));
    }
    let served = match http {
        Some(http) => serve_http(&app, &settings, http, stop).await,
        None => serve_client(&app.engine, stop).await,
    };
    app.close().await;
    Ok(served?)
}

async fn serve_client(
    engine: &Engine,
    stop: impl Future<Output = ()> + Send + 'static,
) -> io::Result<()> {
    if io::stdin().is_terminal() {
        output::to_stderr(
            "band-mcp is waiting for an MCP client to speak on stdin; press Ctrl-C to stop.\n  \
             hint: `band-mcp config CLIENT` prints a client's configuration, and `band-mcp --help` the rest",
        );
    }
    serve_stdio(engine.clone(), stop).await
}

/// Takes the port without listening on it yet, so that it looks open only once the server is up.
fn prepare(http: Http) -> Result<(TcpSocket, Http), Failure> {
    let address = http.address;
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // A restart need not wait for old connections to expire. On Windows it would allow taking a port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address).map(|()| socket)
    };
    let socket = bind().map_err(|error| {
        Problem::new(
            format!("cannot listen on {address}: {error}"),
            "choose another --port (PORT), 0 for any free one, or another --host (HOST)",
        )
    })?;
    let metrics = prometheus::install()?;
    let config = http.config.metrics(move || metrics.render());
    Ok((socket, Http { config, ..http }))
}

async fn serve_http(
    app: &App,
    settings: &Settings,
    (socket, Http { token, config, .. }): (TcpSocket, Http),
    stop: impl Future<Output = ()>,
) -> io::Result<()> {
    let hangups = settings.activity_log.as_ref().map(|_| signals::hangups()).transpose()?;
    let address = socket.local_addr()?;
    let origin = local_origin(address);
    tracing::info!("Listening on {address}. MCP clients connect to {origin}/mcp");
    if let Some(export) = token.as_ref().and_then(Token::export_command) {
        tracing::info!("Clients need the stored token. In their shell, run: {export}");
    }
    let mut headers = String::new();
    if token.is_some() {
        headers.push_str(" --header \"Authorization: Bearer $BAND_MCP_TOKEN\"");
    }
    if let Some(key) = settings.client_key() {
        headers.extend([" --header \"X-API-Key: $", key, "\""]);
    }
    tracing::info!("For Claude Code: claude mcp add --transport http band {origin}/mcp{headers}");
    tracing::info!("For another client: add `config CLIENT` to this command line");

    // Two servers that start together can both have bound the port.
    let explain = |error| io::Error::other(format!("cannot listen on {address}: {error}"));
    let server =
        HttpServer::start(app.engine.clone(), socket.listen(BACKLOG).map_err(explain)?, config)?;
    let access = server.access();
    let (url, sse_url) =
        (format!("{origin}{}", access.path()), format!("{origin}{}", access.sse_path()));
    // A supervisor that has closed our stdout still wants the server.
    let _ = output::to_stdout(&json!({"url": url, "sse_url": sse_url}).to_string());

    let mut stop = pin!(stop);
    let mut hangups =
        stream::iter(hangups).flatten().chain(stream::pending()).take_until(&mut stop);
    while hangups.next().await.is_some() {
        match app.reopen_activity_log() {
            Ok(()) => tracing::info!("Reopened the activity log"),
            Err(error) => tracing::error!("the activity log stays in its old file: {error}"),
        }
    }
    tracing::info!("Stopping");
    server.shutdown().await;
    Ok(())
}
