//! How runs and endpoints tell the driver what happens.

use band_mcp_local_server::engine::RoomId;
use tokio::sync::{mpsc, oneshot};

use crate::{
    error::Error,
    machine::{Decision, Input, RoomInput},
};

pub(crate) enum Report {
    Input(Input),
    /// The agent asks for permission, and awaits the decision.
    Question {
        room: RoomId,
        action: String,
        decision: oneshot::Sender<Decision>,
    },
    /// The host must shut down, and then end with this error.
    Fatal(Error),
}

/// Sends one room's reports. They all go through one channel, so the machine gets them in their order.
#[derive(Clone)]
pub(crate) struct Reporter {
    pub(crate) room: RoomId,
    pub(crate) reports: mpsc::UnboundedSender<Report>,
}

impl Reporter {
    pub(crate) fn input(&self, input: RoomInput) {
        self.send(Report::Input(Input::Room(self.room.clone(), input)));
    }

    /// Nobody listens once the host has ended.
    pub(crate) fn send(&self, report: Report) {
        let _ = self.reports.send(report);
    }

    /// Sends `input` when the guard is dropped.
    pub(crate) fn on_drop(&self, input: RoomInput) -> ReportOnDrop {
        ReportOnDrop(self.clone(), Some(input))
    }
}

pub(crate) struct ReportOnDrop(Reporter, Option<RoomInput>);

impl Drop for ReportOnDrop {
    fn drop(&mut self) {
        if let Some(input) = self.1.take() {
            self.0.input(input);
        }
    }
}
