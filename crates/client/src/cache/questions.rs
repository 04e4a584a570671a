//! The questions that wait in line in one room. Band links no answer to its question, so each person gets one
//! question at a time.

use std::{collections::HashMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{sync::watch, time::Instant};

use crate::{
    polling::snapshot::Snapshot, position::Position, records::Participant, text::notice::Notice,
};

/// After this long, an answer is no longer expected.
const PATIENCE: Duration = Duration::from_hours(1);

#[derive(Default)]
pub(crate) struct Questions {
    line: Mutex<Vec<Waiting>>,
    /// By the id of the one who was asked.
    debts: Mutex<HashMap<String, Debt>>,
}

/// A question that waits to be posted, or for its answers.
struct Waiting {
    to: Arc<[Participant]>,
    /// Its sender is dropped when the question ends.
    ended: watch::Receiver<()>,
}

/// A question's place in line, which it keeps until this is dropped.
pub(crate) struct Place {
    ahead: Vec<watch::Receiver<()>>,
    _open: watch::Sender<()>,
}

/// How many answers someone owed just after their last question was posted.
struct Debt {
    answers: usize,
    /// The end of the conversation before that question.
    since: Position,
    /// When the oldest of the unanswered questions was posted.
    began: Instant,
}

impl Questions {
    /// Puts a question behind those to any of the same people.
    pub(crate) fn line_up(&self, to: &[Participant]) -> Place {
        let mut line = self.line.lock();
        line.retain(|earlier| earlier.ended.has_changed().is_ok());
        let is_asked = |person: &Participant| to.iter().any(|asked| asked.id == person.id);
        let ahead = line.iter().filter(|earlier| earlier.to.iter().any(is_asked));
        let ahead = ahead.map(|earlier| earlier.ended.clone()).collect();
        let (open, ended) = watch::channel(());
        line.push(Waiting { to: to.into(), ended });
        Place { ahead, _open: open }
    }

    /// Notes a question to `person` that follows all of `room`. Returns whether an earlier one is unanswered.
    pub(crate) fn note_asked(&self, person: &Participant, room: &Snapshot) -> bool {
        let mut debts = self.debts.lock();
        debts.retain(|_, debt| debt.began.elapsed() < PATIENCE);
        let earlier = debts.get(&person.id);
        let owed = earlier.map_or(0, |debt| debt.still_owed(person, room));
        // A question that is never answered must not cast doubt on all later ones.
        let began = earlier.filter(|_| owed > 0).map_or_else(Instant::now, |debt| debt.began);
        let debt = Debt { answers: owed + 1, since: room.end.clone(), began };
        debts.insert(person.id.clone(), debt);
        owed > 0
    }
}

impl Place {
    pub(crate) fn is_first(&self) -> bool {
        self.ahead.is_empty()
    }

    pub(crate) async fn until_first(&mut self) {
        for earlier in &mut self.ahead {
            let _ = earlier.changed().await;
        }
    }
}

impl Debt {
    fn still_owed(&self, person: &Participant, room: &Snapshot) -> usize {
        if room.complete_after > self.since.newest() {
            // So much has been said since that the answer is probably among what was not read.
            return 0;
        }
        let new = room.messages.iter().filter(|message| self.since.is_new(message.stamp));
        let theirs = new.filter(|message| message.is_from(&person.id));
        let answers = theirs.filter(|message| !message.notice().is_some_and(Notice::is_delay));
        self.answers.saturating_sub(answers.count())
    }
}
