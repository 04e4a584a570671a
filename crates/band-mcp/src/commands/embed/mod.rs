//! `band-mcp embed`: the embedded front door, for the process that spawned this one.
//! `docs/reference/embed-protocol.md` specifies what the two say to each other.

mod adapter_tools;
mod pipe;
mod server;
mod start;

use std::{io, path::PathBuf, pin::pin};

use band_mcp_engine::RoomId;
use band_mcp_sandbox::{Sandbox, WorldFile};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use self::{
    pipe::{Pipe, Request, RpcError},
    server::Server,
};
use crate::{
    failure::Failure,
    sandbox::RunningSandbox,
    settings::{Port, SandboxSettings},
};

/// The only version so far. What is added to it is optional, so it keeps its number.
const PROTOCOL: u64 = 1;

pub(super) async fn run() -> Result<(), Failure> {
    super::serve::raise_open_file_limit();
    let mut terminated = pin!(terminated()?);
    let (pipe, mut requests) = Pipe::open()?;
    let mut session = Session { pipe: pipe.clone(), server: None, sandboxes: Vec::new() };
    loop {
        let request = tokio::select! {
            request = requests.recv() => request,
            () = &mut terminated => None,
        };
        let Some(Request { id, method, params }) = request else { break };
        let is_last = method == "stop";
        let outcome = if is_last { Ok(Value::Null) } else { session.answer(&method, params).await };
        if let Some(id) = id {
            pipe.respond(&id, outcome);
        }
        if is_last {
            break;
        }
    }
    if let Some(server) = session.server {
        server.shutdown().await;
    }
    pipe.flush().await;
    Ok(())
}

struct Session {
    pipe: Pipe,
    server: Option<Server>,
    sandboxes: Vec<Sandbox>,
}

impl Session {
    async fn answer(&mut self, method: &str, params: Value) -> Result<Value, RpcError> {
        match method {
            "start" if self.server.is_some() => Err(RpcError::failed("the server runs already")),
            "start" => {
                // First, since another version may have other parameters.
                if params["protocol"] != PROTOCOL {
                    let cause = format!("`protocol` must be {PROTOCOL} for this band-mcp");
                    return Err(RpcError::invalid(cause));
                }
                let server = self.server.insert(Server::start(read(params)?, &self.pipe).await?);
                Ok(server.describe())
            }
            "open_room" => Ok(self.server()?.open_room(&room(params)?)),
            "close_room" => Ok(json!({"was_open": self.server()?.close_room(&room(params)?)})),
            "start_sandbox" => self.start_sandbox(params).await,
            _ => Err(RpcError::unknown_method(method)),
        }
    }

    fn server(&self) -> Result<&Server, RpcError> {
        self.server.as_ref().ok_or_else(|| RpcError::failed("send `start` first"))
    }

    async fn start_sandbox(&mut self, params: Value) -> Result<Value, RpcError> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Params {
            world: Option<PathBuf>,
        }
        let world = read::<Params>(params)?.world.map(|path| {
            WorldFile::read(&path).map_err(|error| {
                RpcError::invalid(format!("the world {} cannot be used: {error}", path.display()))
            })
        });
        let settings = SandboxSettings {
            world: world.transpose()?,
            allowed_hosts: Vec::new(),
            port: Port::Any,
        };
        let RunningSandbox { band, user, agent } = RunningSandbox::start(&settings)
            .await
            .map_err(|problem| RpcError::failed(problem.cause))?;
        let described = json!({
            "url": band.url(), "socket_url": band.socket_url(),
            "agent_id": agent.id(), "agent_key": agent.key(), "user_key": user.key(),
        });
        self.sandboxes.push(band);
        Ok(described)
    }
}

fn room(params: Value) -> Result<RoomId, RpcError> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Params {
        room: String,
    }
    read::<Params>(params)?.room.parse().map_err(RpcError::invalid)
}

/// A null counts as left out, so that an adapter can pass its own optional arguments on as they are.
fn read<T: DeserializeOwned>(mut params: Value) -> Result<T, RpcError> {
    if let Value::Object(fields) = &mut params {
        fields.retain(|_, value| !value.is_null());
    }
    serde_path_to_error::deserialize(params).map_err(RpcError::invalid)
}

/// Completes at SIGTERM, or once the adapter is gone. A terminal sends SIGINT and SIGHUP to the adapter's
/// whole process group, and the adapter may need us while it cleans up, so those two do nothing.
#[cfg(unix)]
fn terminated() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let ignored = (signal(SignalKind::interrupt())?, signal(SignalKind::hangup())?);
    let mut terminate = signal(SignalKind::terminate())?;
    let orphaned = orphaned();
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            () = orphaned => {}
        }
        drop(ignored);
    })
}

/// Completes when our parent changes. Stdin need not end then: a fork of the adapter may hold it open.
#[cfg(unix)]
fn orphaned() -> impl Future<Output = ()> {
    use std::{os::unix::process::parent_id, time::Duration};

    let adapter = parent_id();
    async move {
        while parent_id() == adapter {
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

/// Never completes, and while it lives Ctrl-C does nothing.
#[cfg(windows)]
fn terminated() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { while interrupt.recv().await.is_some() {} })
}
