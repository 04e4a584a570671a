//! What a room keeps about its agent's session: which it is, what it offers, and what it has cost.

use std::sync::Arc;

use jiff::civil::Date;

use super::Room;
use crate::{
    machine::{budget::day_of, io::SessionBrief, notices, surroundings::Surroundings},
    offer::Offer,
    state::{SavedSession, Spending},
    usage::Usage,
};

impl Room {
    pub(super) fn change_session(&mut self, session: Option<SavedSession>) {
        let old_id = self.memory.session.as_ref().map(|old| &old.id);
        if old_id != session.as_ref().map(|new| &new.id) {
            self.always_allowed.clear();
            self.fullness = None;
        }
        self.memory.session = session;
    }

    /// A run that is under way keeps its session, so `/new` takes effect here.
    pub(super) fn session_for_next_run(&mut self, around: &Surroundings) -> SessionBrief {
        if std::mem::take(&mut self.memory.wants_new_session) {
            self.change_session(None);
        }
        SessionBrief {
            saved: self.memory.session.clone(),
            offer: self.offer(around).cloned(),
            choices: self.memory.choices.clone(),
        }
    }

    /// Until this room has had a session, another's offer is the best guess.
    pub(super) fn offer<'a>(&'a self, around: &'a Surroundings) -> Option<&'a Arc<Offer>> {
        let known = self.memory.offer.as_ref().or(around.offer.as_ref());
        known.filter(|_| around.rules.keeps_sessions)
    }

    pub(super) fn note_offer(&mut self, offer: Arc<Offer>, around: &mut Surroundings) {
        around.offer = Some(Arc::clone(&offer));
        self.memory.offer = Some(offer);
    }

    pub(super) fn drop_choice(&mut self, name: &str, why: &str, around: &Surroundings) {
        if let (Some(_), Some(owner)) = (self.memory.choices.remove(name), &around.rules.owner_id) {
            self.tell(owner, &notices::choice_dropped(name, why));
        }
    }

    pub(super) fn note_spent(&mut self, more: Usage, around: &mut Surroundings) {
        around.budget.is_settled |= more.cost.is_some();
        if let Some(run) = self.running() {
            run.usage += more;
        }
        let day = day_of(around.wall);
        let mut usage = self.spent_on(day);
        usage += more;
        self.memory.spending = Some(Spending { day, usage });
    }

    /// Forgets any other day.
    pub(in crate::machine) fn spent_on(&mut self, day: Date) -> Usage {
        self.memory.spending.take_if(|spending| spending.day != day);
        self.memory.spending.map(|spending| spending.usage).unwrap_or_default()
    }

    /// A turn has ended well, so the agent has had its chance to name a cost.
    pub(super) fn check_that_cost_is_known(&mut self, around: &mut Surroundings) {
        let Some(limit) = around.rules.limits.budget else { return };
        if std::mem::replace(&mut around.budget.is_settled, true) {
            return;
        }
        let text = notices::no_cost(limit);
        tracing::warn!("{text}");
        if let Some(owner) = &around.rules.owner_id {
            self.tell(owner, &text);
        }
    }
}
