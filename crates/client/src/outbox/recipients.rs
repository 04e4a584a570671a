//! Finding the participants whom a draft mentions.

use std::collections::HashSet;

use super::Outbox;
use crate::{
    directory::{Directory, labels, quoted},
    error::{Error, ErrorKind, Result},
    records::{Draft, Participant},
    text::rules::postable,
};

const MAX_MENTIONS: usize = 500;

impl Outbox<'_> {
    /// The people that `draft` mentions, once each. A cached roster is trusted for ids and handles only.
    pub(crate) async fn recipients(self, draft: &Draft) -> Result<Vec<Participant>> {
        postable(&draft.content).map_err(|rule| Error::invalid("content", rule))?;
        let names = || each_name(&draft.mentions, |_| false);
        if names().nth(MAX_MENTIONS).is_some() {
            let text = format!("A message can mention at most {MAX_MENTIONS} people.");
            return Err(Error::new(ErrorKind::InvalidInput, text));
        }
        if let Some(roster) = self.0.cache().roster.cached() {
            let directory = Directory(&roster);
            let known: Option<Vec<_>> =
                names().map(|name| directory.by_id_or_handle(name)).collect();
            if let Some(known) = known.filter(|known| !known.is_empty()) {
                return Ok(once_each(known));
            }
        }
        self.fresh_recipients(draft).await
    }

    /// Like [`recipients`](Self::recipients), and refuses the sender, which a plain message leaves to Band.
    pub(super) async fn other_recipients(self, draft: &Draft) -> Result<Vec<Participant>> {
        let to = self.recipients(draft).await?;
        let me = self.0.profile().own_id().await.ok().flatten();
        if to.iter().any(|person| Some(&person.id) == me.as_ref()) {
            let roster = self.0.cache().roster.cached().unwrap_or_default();
            return Err(self.misaddressed("You cannot mention yourself", &roster).await);
        }
        Ok(to)
    }

    pub(super) async fn fresh_recipients(self, draft: &Draft) -> Result<Vec<Participant>> {
        let roster = self.0.roster().await?;
        let directory = Directory(&roster);
        let mut found = Vec::new();
        for name in each_name(&draft.mentions, |whole| !matches!(directory.find(whole), Ok(None))) {
            let Some(person) = directory.find(name)? else {
                let cause = format!("{} is not in this room", quoted(name));
                return Err(self.misaddressed(&cause, &roster).await);
            };
            found.push(person);
        }
        if found.is_empty() {
            let cause = "A message needs `mentions` or `recipients` that name someone";
            return Err(self.misaddressed(cause, &roster).await);
        }
        Ok(once_each(found))
    }

    pub(super) async fn misaddressed(self, cause: &str, roster: &[Participant]) -> Error {
        let me = self.0.profile().own_id().await.ok().flatten();
        let others = labels(roster.iter().filter(|person| Some(&person.id) != me.as_ref()));
        let text = format!("{cause}. Nothing was posted. You can mention: {others}.");
        Error::new(ErrorKind::Misaddressed, text)
    }
}

/// The names in `mentions`. An item is split at its commas, unless `is_one_name` knows it whole.
fn each_name(
    mentions: &[String],
    is_one_name: impl Fn(&str) -> bool,
) -> impl Iterator<Item = &str> {
    let names = mentions.iter().flat_map(move |item| {
        let parts = if item.contains(',') && is_one_name(item) { 1 } else { usize::MAX };
        item.splitn(parts, ',')
    });
    names.filter(|name| !name.trim().is_empty())
}

fn once_each(people: Vec<&Participant>) -> Vec<Participant> {
    let mut seen = HashSet::new();
    people.into_iter().filter(|person| seen.insert(&person.id)).cloned().collect()
}
