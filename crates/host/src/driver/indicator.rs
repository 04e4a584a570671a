//! The working indicator. It runs beside the agent, so that no answer waits for it.

use std::{collections::HashMap, time::Duration};

use band_mcp_local_server::{
    engine::RoomId,
    tools::{Caller, Command, ErrorKind},
};
use futures::future::{OptionFuture, join_all};
use tokio::time::sleep;
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::AbortOnDropHandle,
};
use tracing::Instrument;

use crate::{
    machine::Input,
    reports::{Report, Reporter},
};

const INTERVAL: Duration = Duration::from_secs(3);

/// The task that shows each room's indicator.
#[derive(Default)]
pub(super) struct Indicators(HashMap<RoomId, AbortOnDropHandle<()>>);

impl Indicators {
    /// Keeps the indicator on until the guard is dropped.
    pub(super) fn turn_on(&mut self, caller: Caller, reporter: Reporter) -> DropGuard {
        self.0.retain(|_, task| !task.is_finished());
        let (room, off) = (reporter.room.clone(), CancellationToken::new());
        let guard = off.clone().drop_guard();
        let last_turns = self.0.remove(&room);
        let task = tokio::spawn(
            async move {
                // Its late report would clear this turn's indicator.
                OptionFuture::from(last_turns).await;
                show(&caller, &reporter, &off).await;
            }
            .in_current_span(),
        );
        self.0.insert(room, AbortOnDropHandle::new(task));
        guard
    }

    /// Waits until Band has been told of every turn that has ended.
    pub(super) async fn finish(&mut self) {
        let all = join_all(self.0.drain().map(|(_, task)| task));
        let _ = tokio::time::timeout(INTERVAL, all).await;
    }
}

async fn show(caller: &Caller, reporter: &Reporter, off: &CancellationToken) {
    while !off.is_cancelled() {
        let shown = caller.runtime().show_working(true).await;
        // Band's reply shows a stop whose command was lost.
        if shown.is_err_and(|error| error.kind() == ErrorKind::Stopped) {
            if !off.is_cancelled() {
                let stop = Input::Command(Command::Stop, Some(reporter.room.clone()));
                reporter.send(Report::Input(stop));
            }
            return;
        }
        off.run_until_cancelled(sleep(INTERVAL)).await;
    }
    let _ = caller.runtime().show_working(false).await;
}
