//! Sessions between their turns. A background job may still write, or ask for a permission.

use std::{collections::VecDeque, time::Duration};

use band_mcp_local_server::engine::RoomId;
use futures::future::{OptionFuture, join_all};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};
use tracing::Instrument;

use super::{
    content::save_images,
    session::{Health, Session},
    transcript::Written,
};
use crate::{
    machine::{Answer, RoomInput},
    text::one_line,
    turn::Turn,
};

/// A background job's text is posted once the agent has been quiet for this long.
const QUIET_TIME: Duration = Duration::from_secs(2);
/// An idle agent takes about 250 MiB, so beyond this many the oldest ends before its time, if it can be resumed.
const MAX_IDLE_PROCESSES: usize = 8;

/// The one that was parked last is at the back.
#[derive(Default)]
pub(super) struct Parking(Mutex<VecDeque<Parked>>);

struct Parked {
    room: RoomId,
    signals: Signals,
    /// It returns the session, unless that has ended.
    listener: AbortOnDropHandle<Option<Session>>,
}

#[derive(Clone, Default)]
struct Signals {
    wanted_back: CancellationToken,
    crowded_out: CancellationToken,
}

impl Parking {
    pub(super) fn park(&self, turn: &Turn, session: Session) {
        let signals = Signals::default();
        let listener = tokio::spawn(
            Box::pin(listen(session, signals.clone())).instrument(turn.room_span.clone()),
        );
        let mut parked = self.0.lock();
        parked.retain(|other| !other.listener.is_finished());
        parked.push_back(Parked {
            room: turn.mention().room.clone(),
            signals,
            listener: AbortOnDropHandle::new(listener),
        });
        for oldest in parked.iter().rev().skip(MAX_IDLE_PROCESSES) {
            oldest.signals.crowded_out.cancel();
        }
    }

    /// The room's session, if its process still runs.
    pub(super) async fn take(&self, room: &RoomId) -> Option<Session> {
        let parked = {
            let mut all = self.0.lock();
            let place = all.iter().position(|parked| parked.room == *room)?;
            all.remove(place)?
        };
        parked.take_back().await
    }

    pub(super) async fn end_all(&self) {
        let parked = std::mem::take(&mut *self.0.lock());
        join_all(parked.into_iter().map(Parked::end)).await;
    }
}

impl Parked {
    async fn end(self) {
        if let Some(mut session) = self.take_back().await {
            session.end().await;
        }
    }

    async fn take_back(self) -> Option<Session> {
        self.signals.wanted_back.cancel();
        self.listener.await.ok().flatten()
    }
}

async fn listen(mut session: Session, signals: Signals) -> Option<Session> {
    while session.health != Health::Broken {
        let has_text = !session.transcript.is_empty() && session.permissions.is_empty();
        let text_is_due = has_text.then(|| session.last_heard + QUIET_TIME);
        let idle_end = session.idle_end();
        let may_be_crowded_out = idle_end.is_some() && !has_text;
        tokio::select! {
            biased;
            () = signals.wanted_back.cancelled(), if session.is_usable() => {
                session.post_late_answer().await;
                return Some(session);
            }
            _ = session.step() => {}
            Some(()) = OptionFuture::from(text_is_due.map(sleep_until)) => session.post_late_answer().await,
            Some(()) = OptionFuture::from(idle_end.map(sleep_until)) => break,
            () = signals.crowded_out.cancelled(), if may_be_crowded_out => break,
        }
    }
    session.post_late_answer().await;
    if session.is_usable() {
        tracing::info!("Ending the idle agent. Its session is resumed at the next message");
    }
    session.end().await;
    None
}

impl Session {
    /// When it will have been idle for long enough, unless ending it would lose something.
    fn idle_end(&self) -> Option<Instant> {
        let may_end =
            self.abilities.resumes && self.permissions.is_empty() && self.events.due().is_none();
        self.last_heard.checked_add(self.settings.idle_timeout.filter(|_| may_end)?)
    }

    async fn post_late_answer(&mut self) {
        if self.transcript.is_empty() {
            return;
        }
        let Written { answer, images, thoughts } = self.transcript.finish();
        if std::mem::take(&mut self.provider.has_failed) {
            tracing::warn!("The agent's provider has failed: {}", one_line(&answer, 1_000));
            return;
        }
        self.events.post_progress(thoughts);
        save_images(&images, &self.folders.outbox);
        let outgoing = self.lease.depot().collect(&self.folders.outbox).await;
        let (to, answer) = (self.last_sender.clone(), Answer::new(&answer, None, outgoing));
        self.lease.reporter().input(RoomInput::LateAnswer { to, answer });
    }
}
