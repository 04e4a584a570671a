//! What a connection has to tell its supervisor.

use tokio::sync::{Notify, watch};

use crate::failure::Failure;

/// Tells a connection's supervisor that the tools should be listed again, or that it is lost.
#[derive(Default)]
pub(crate) struct Alerts {
    check: Notify,
    loss: watch::Sender<Option<Failure>>,
}

impl Alerts {
    pub(crate) fn request_check(&self) {
        self.check.notify_one();
    }

    pub(crate) async fn check_requested(&self) {
        self.check.notified().await;
    }

    pub(crate) fn report_loss(&self, failure: Failure) {
        self.loss.send_modify(|loss| _ = loss.get_or_insert(failure));
    }

    pub(crate) async fn lost(&self) -> Failure {
        let mut loss = self.loss.subscribe();
        let failure = loss.wait_for(Option::is_some).await.ok().and_then(|loss| loss.clone());
        failure.unwrap_or(Failure::Disconnected)
    }
}
