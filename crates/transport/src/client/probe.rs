//! Giving up on `server/discover` without giving up on the process that was asked.

use std::time::Duration;

use rmcp::{
    ErrorData, RoleClient,
    model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, RequestId, ServerJsonRpcMessage},
    transport::Transport,
};
use tokio::time::{Instant, timeout_at};

/// Short enough that a server which ignores the probe still makes the engine's first listing, which
/// the 10 seconds that rmcp waits are not.
pub(super) const PROBE_WAIT: Duration = Duration::from_secs(3);

/// A transport that refuses `server/discover` on behalf of a server that is silent for `patience`.
pub(super) struct Impatient<T> {
    inner: T,
    patience: Option<Duration>,
    awaited: Option<(RequestId, Instant)>,
    /// An answer to this would now be mistaken for the answer to `initialize`.
    given_up: Option<RequestId>,
}

impl<T> Impatient<T> {
    pub(super) fn new(inner: T, patience: Option<Duration>) -> Self {
        Self { inner, patience, awaited: None, given_up: None }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Impatient<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        if let JsonRpcMessage::Request(request) = &message {
            let is_probe = matches!(request.request, ClientRequest::DiscoverRequest(_));
            let patience = self.patience.filter(|_| is_probe);
            self.awaited = patience.map(|wait| (request.id.clone(), Instant::now() + wait));
        }
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let message = match self.awaited.clone() {
                None => self.inner.receive().await?,
                Some((id, until)) => {
                    let Ok(message) = timeout_at(until, self.inner.receive()).await else {
                        (self.awaited, self.given_up) = (None, Some(id.clone()));
                        let silence = ErrorData::invalid_request("no answer", None);
                        return Some(JsonRpcMessage::error(silence, Some(id)));
                    };
                    message?
                }
            };
            let answers = match &message {
                JsonRpcMessage::Response(response) => Some(&response.id),
                JsonRpcMessage::Error(error) => error.id.as_ref(),
                _ => return Some(message),
            };
            self.awaited = None;
            if answers.is_none() || answers != self.given_up.as_ref() {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}
