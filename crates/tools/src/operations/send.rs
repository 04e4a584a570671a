//! Posting a message: to the right people, in its turn, and once.

use std::cmp::Reverse;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::{
    body::{Body, present},
    caller::Caller,
    error::{Error, ErrorKind, Result},
    mentioning,
    message::{Draft, Receipt},
    notice::Notice,
    people::{Directory, Participant, labels, quoted},
    rules::postable,
    scope::Scope,
    supervisor::Deed,
};

const MAX_MENTIONS: usize = 500;

impl Caller {
    /// Posts a message. With a cached roster and handles or ids as mentions, that is one request.
    ///
    /// # Errors
    /// [`ErrorKind::MayBeStored`] if Band did not confirm it; after any other kind, nothing was posted.
    pub async fn send(&self, draft: &Draft) -> Result<Receipt> {
        let _guard = self.context.write_guard().await?;
        self.post_to(draft, self.recipients(draft).await?).await
    }

    /// Like [`send`](Self::send), unless a supervisor holds the message to post it later.
    pub(crate) async fn send_unless_held(&self, draft: &Draft) -> Result<Option<Receipt>> {
        let _guard = self.context.write_guard().await?;
        let to = self.recipients(draft).await?;
        let supervisor = self.context.supervisor();
        if supervisor.is_some_and(|it| it.hold(&draft.content, &to)) {
            return Ok(None);
        }
        self.post_to(draft, to).await.map(Some)
    }

    /// The people that `draft` mentions, once each. A cached roster is trusted for ids and handles only.
    pub(crate) async fn recipients(&self, draft: &Draft) -> Result<Vec<Participant>> {
        postable(&draft.content).map_err(|rule| Error::invalid("content", &rule))?;
        let names = || each_name(&draft.mentions, |_| false);
        if names().nth(MAX_MENTIONS).is_some() {
            let text = format!("A message can mention at most {MAX_MENTIONS} people.");
            return Err(Error::new(ErrorKind::InvalidInput, text));
        }
        if let Some(roster) = self.cache().roster.cached() {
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
    pub(crate) async fn other_recipients(&self, draft: &Draft) -> Result<Vec<Participant>> {
        let to = self.recipients(draft).await?;
        let me = self.own_id().await.ok().flatten();
        if to.iter().any(|person| Some(&person.id) == me.as_ref()) {
            let roster = self.cache().roster.cached().unwrap_or_default();
            return Err(self.misaddressed("You cannot mention yourself", &roster).await);
        }
        Ok(to)
    }

    async fn fresh_recipients(&self, draft: &Draft) -> Result<Vec<Participant>> {
        let roster = self.roster().await?;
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

    async fn misaddressed(&self, cause: &str, roster: &[Participant]) -> Error {
        let me = self.own_id().await.ok().flatten();
        let others = labels(roster.iter().filter(|person| Some(&person.id) != me.as_ref()));
        let text = format!("{cause}. Nothing was posted. You can mention: {others}.");
        Error::new(ErrorKind::Misaddressed, text)
    }

    /// Posts `draft`. Hold the write guard meanwhile, or a client's retry could pass its original.
    pub(crate) async fn post_to(&self, draft: &Draft, mut to: Vec<Participant>) -> Result<Receipt> {
        let mut sent = self.post_supervised(draft, &to).await;
        if sent.as_ref().is_err_and(|error| refused_mention(error).is_some()) {
            // Band stored nothing, and a handle may belong to someone else by now.
            self.cache().roster.clear();
            let fresh = self.fresh_recipients(draft).await?;
            if fresh != to {
                to = fresh;
                sent = self.post_supervised(draft, &to).await;
            }
        }
        if let Some(refusal) = sent.as_ref().err().and_then(refused_mention) {
            let roster = self.cache().roster.cached().unwrap_or_default();
            let error = self.misaddressed(&refusal.to_string(), &roster).await;
            return Err(error.caused_by(refusal.clone()));
        }
        Ok(Receipt { body: sent?, recipients: to })
    }

    async fn post_supervised(&self, draft: &Draft, to: &[Participant]) -> Result<Body> {
        let Some(supervisor) = self.context.supervisor() else {
            return self.post_once(&draft.content, to, &draft.file_ids).await;
        };
        let text = Notice::defuse(&draft.content);
        let content = match supervisor.held_for(to) {
            Some(held) => format!("{held}\n\n{text}"),
            None => text.to_string(),
        };
        // Boxed, since it would double the size of every send's future.
        let outcome = Box::pin(self.post_once(&content, to, &draft.file_ids)).await;
        if may_be_posted(&outcome) {
            supervisor.record(Deed::Posted { text: &text, to, is_confirmed: outcome.is_ok() });
        }
        outcome
    }

    /// Whether this tool call repeats one whose message was on its way when it arrived. Hold the write guard.
    pub(crate) fn is_retry(&self, draft: &Draft, to: &[Participant]) -> bool {
        let digest = digest(&draft.content, to, &draft.file_ids);
        let sends = &self.cache().sends;
        self.context.arrived().is_some_and(|arrived| sends.overlapping(&digest, arrived).is_some())
    }

    /// A tool call that arrived while an identical one ran is a client's retry, and shares its outcome.
    async fn post_once(
        &self,
        content: &str,
        to: &[Participant],
        file_ids: &[String],
    ) -> Result<Body> {
        let (sends, arrived) = (&self.cache().sends, self.context.arrived());
        let digest = digest(content, to, file_ids);
        if let Some(outcome) = arrived.and_then(|arrived| sends.overlapping(&digest, arrived)) {
            self.context
                .note("An identical message was already on its way, so this is its receipt.");
            return outcome;
        }
        // Band takes them in this order, and `@dana` must never get to a `@dana/echo` first.
        let mut mentioned: Vec<_> = to.iter().collect();
        mentioned.sort_by_key(|person| Reverse(person.bare_handle().map_or(0, str::len)));
        let mention = |person: &Participant| {
            present(&json!({"id": person.id, "handle": person.bare_handle(), "name": person.name}))
        };
        let message = json!({
            "content": mentioning::protect(content, to),
            "mentions": mentioned.into_iter().map(mention).collect::<Value>(),
            "attachment_ids": Some(file_ids).filter(|ids| !ids.is_empty()),
        });
        let check = match self.scope {
            Scope::Agent => {
                "see whether an answer comes, or ask someone in the room whether it arrived"
            }
            Scope::Human => "look for it with band_list_my_chat_messages",
        };
        let request =
            self.post(self.chat()? / "messages").json(&json!({"message": present(&message)}));
        let outcome = self.write(request, check).await;
        if arrived.is_some() && may_be_posted(&outcome) {
            sends.remember(digest, outcome.clone());
        }
        outcome
    }
}

fn may_be_posted(outcome: &Result<Body>) -> bool {
    outcome.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::MayBeStored)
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
    let mut seen = std::collections::HashSet::new();
    people.into_iter().filter(|person| seen.insert(&person.id)).cloned().collect()
}

fn refused_mention(error: &Error) -> Option<&band_mcp_api::Error> {
    let tokens = ["mentioned_participant_not_in_room", "handle_not_found", "cannot_mention_self"];
    let request = error.request_error()?;
    let refusal = request.refusal().filter(|refusal| refusal.status == 422)?;
    tokens.iter().any(|token| refusal.names(token)).then_some(request)
}

fn digest(content: &str, to: &[Participant], file_ids: &[String]) -> [u8; 32] {
    let mut ids: Vec<_> = to.iter().map(|person| &person.id).collect();
    ids.sort_unstable();
    Sha256::new()
        .chain_update(json!([ids, file_ids]).to_string())
        .chain_update(content)
        .finalize()
        .into()
}
