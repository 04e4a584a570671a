//! Reading a server's notifications as they arrive.
//!
//! rmcp handles each notification in a task of its own, so reports of progress could overtake each
//! other, or arrive after the result.

use std::{collections::HashMap, sync::Arc};

use band_mcp_engine::Progress;
use rmcp::{
    RoleClient,
    model::{
        ClientJsonRpcMessage, GetMeta, JsonRpcMessage, ProgressToken, ServerJsonRpcMessage,
        ServerNotification,
    },
    transport::Transport,
};
use tokio::sync::mpsc;

use crate::{
    channel::{Alerts, Exchange},
    failure::Failure,
};

/// A transport that passes on progress, changes of the listing, and its own end.
pub(crate) struct NotificationReader<T> {
    inner: T,
    alerts: Arc<Alerts>,
    listeners: HashMap<ProgressToken, mpsc::Sender<Progress>>,
}

impl<T> NotificationReader<T> {
    pub(crate) fn new(inner: T, alerts: &Arc<Alerts>) -> Self {
        Self { inner, alerts: Arc::clone(alerts), listeners: HashMap::new() }
    }

    fn note(&self, notification: &ServerNotification) {
        match notification {
            ServerNotification::ToolListChangedNotification(_) => self.alerts.request_check(),
            ServerNotification::ProgressNotification(report) => {
                let report = &report.params;
                if let Some(listener) = self.listeners.get(&report.progress_token) {
                    let mut progress = Progress::new(report.progress, report.total);
                    progress.message.clone_from(&report.message);
                    // A client that lags misses a report, and holds up no other call.
                    let _ = listener.try_send(progress);
                }
            }
            _ => {}
        }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for NotificationReader<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        if let JsonRpcMessage::Request(request) = &message
            && let Some(token) = request.request.get_meta().get_progress_token()
            && let Some(listener) = Exchange::of(&message).and_then(|call| call.progress.clone())
        {
            self.listeners.retain(|_, listener| !listener.is_closed());
            self.listeners.insert(token, listener);
        }
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.inner.receive().await;
        match &message {
            Some(JsonRpcMessage::Notification(message)) => self.note(&message.notification),
            Some(_) => {}
            None => self.alerts.report_loss(Failure::Disconnected),
        }
        message
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.inner.close().await
    }
}
