//! How soon the sandbox gets a message to many sockets.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use band_mcp_sandbox::{Account, Room, Sandbox};
use futures::{SinkExt, StreamExt, future::try_join_all};
use serde_json::json;
use tokio::{net::TcpStream, time::timeout};
use tokio_tungstenite::{
    WebSocketStream, client_async,
    tungstenite::{Message, Utf8Bytes},
};

use super::figure::{Figure, Target};
use crate::stats::{Samples, ms_since};

const SOCKETS: usize = 200;
const ROUNDS: usize = 50;
const TIMEOUT: Duration = Duration::from_secs(30);

type Socket = WebSocketStream<TcpStream>;

pub(super) async fn measure() -> Result<Vec<Figure>> {
    let band = Sandbox::start().await?;
    let owner = band.user("dana");
    let agents: Vec<_> = (0..SOCKETS).map(|n| band.agent(&format!("agent-{n}"), &owner)).collect();
    let room = band.room("Crowd", [&owner].into_iter().chain(&agents));
    let mut sockets = try_join_all(agents.iter().map(|agent| join(&band, agent, &room))).await?;

    let mut times = Samples::default();
    for _ in 0..ROUNDS {
        let began = Instant::now();
        let id = room.post(&owner, "All hands", &agents);
        let frames = try_join_all(sockets.iter_mut().map(next_frame)).await?;
        times.push(ms_since(began));
        ensure!(frames.iter().all(|frame| frame.contains(&id)), "a socket got another frame");
    }
    let slowest = Figure::new("A push to 200 sockets of the sandbox", times.percentile(100), "ms");
    Ok(vec![slowest.target(Target::AtMost(50.0))])
}

async fn join(band: &Sandbox, agent: &Account, room: &Room) -> Result<Socket> {
    let stream = TcpStream::connect(band.url().trim_start_matches("http://")).await?;
    let url = format!("{}?vsn=2.0.0&api_key={}", band.socket_url(), agent.key());
    let (mut socket, _) = client_async(url, stream).await?;
    let join = json!(["1", "1", format!("chat_room:{}", room.id()), "phx_join", {}]);
    socket.send(Message::text(join.to_string())).await?;
    let reply = next_frame(&mut socket).await?;
    ensure!(reply.contains(r#""status":"ok""#), "the join was refused: {reply}");
    Ok(socket)
}

async fn next_frame(socket: &mut Socket) -> Result<Utf8Bytes> {
    let frame = timeout(TIMEOUT, socket.next()).await.context("no frame came")?;
    Ok(frame.context("the socket closed")??.into_text()?)
}
