//! A timeout for `server/discover` that keeps the child process running.
//!
//! A silent process is either old or still starting. It is sent `initialize` too, and whichever of the
//! two it accepts in the end decides, so that a slow one is not started twice.

use std::time::Duration;

use futures::{FutureExt, future::ok};
use rmcp::{
    ErrorData, RoleClient,
    model::{
        ClientJsonRpcMessage, ClientRequest, InitializeResult, JsonRpcMessage, ProtocolVersion,
        RequestId, ServerCapabilities, ServerJsonRpcMessage, ServerResult,
    },
    transport::Transport,
};
use tokio::time::{Instant, timeout_at};

/// With rmcp's own 10 seconds, a server that ignores the probe would miss the engine's first listing.
pub(crate) const PROBE_WAIT: Duration = Duration::from_secs(3);

/// A transport that refuses `server/discover` on behalf of a server that is silent for `wait`.
pub(crate) struct ProbeTimeout<T> {
    inner: T,
    wait: Option<Duration>,
    stage: Stage,
}

enum Stage {
    Passing,
    Probing {
        id: RequestId,
        until: Instant,
    },
    /// `initialize` follows. A late answer to the probe must not be mistaken for its answer.
    GivenUp(RequestId),
    /// The probe succeeded after all, so the server may refuse `initialize`.
    Discovered(Box<ServerCapabilities>),
    /// The server refused `initialize`, and rmcp was given a success in its place. The
    /// `notifications/initialized` that rmcp sends next must not reach the server.
    SkipInitialized,
}

impl<T> ProbeTimeout<T> {
    pub(crate) fn new(inner: T, wait: Option<Duration>) -> Self {
        Self { inner, wait, stage: Stage::Passing }
    }

    /// Drops a late answer to the probe, and replaces the refusal of `initialize` that may follow it.
    fn filter_response(&mut self, message: ServerJsonRpcMessage) -> Option<ServerJsonRpcMessage> {
        let (id, result) = match &message {
            JsonRpcMessage::Response(response) => (Some(&response.id), Some(&response.result)),
            JsonRpcMessage::Error(error) => (error.id.as_ref(), None),
            _ => return Some(message),
        };
        match (std::mem::replace(&mut self.stage, Stage::Passing), id, result) {
            (Stage::GivenUp(probe), Some(id), result) if *id == probe => {
                if let Some(ServerResult::DiscoverResult(found)) = result
                    && found.supported_versions.contains(&ProtocolVersion::V_2026_07_28)
                {
                    self.stage = Stage::Discovered(found.capabilities.clone().into());
                }
                None
            }
            (Stage::Discovered(capabilities), Some(id), None) => {
                self.stage = Stage::SkipInitialized;
                let result = InitializeResult::new(*capabilities)
                    .with_protocol_version(ProtocolVersion::V_2026_07_28);
                Some(JsonRpcMessage::response(ServerResult::InitializeResult(result), id.clone()))
            }
            _ => Some(message),
        }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for ProbeTimeout<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        if matches!(self.stage, Stage::SkipInitialized) {
            self.stage = Stage::Passing;
            return ok(()).left_future();
        }
        if let (JsonRpcMessage::Request(request), Some(wait)) = (&message, self.wait)
            && matches!(request.request, ClientRequest::DiscoverRequest(_))
        {
            self.stage = Stage::Probing { id: request.id.clone(), until: Instant::now() + wait };
        }
        self.inner.send(message).right_future()
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let message = if let Stage::Probing { id, until } = &self.stage {
                let Ok(message) = timeout_at(*until, self.inner.receive()).await else {
                    let silence = ErrorData::invalid_request("no answer", None);
                    let refusal = JsonRpcMessage::error(silence, Some(id.clone()));
                    self.stage = Stage::GivenUp(id.clone());
                    return Some(refusal);
                };
                message?
            } else {
                self.inner.receive().await?
            };
            if let Some(message) = self.filter_response(message) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}
