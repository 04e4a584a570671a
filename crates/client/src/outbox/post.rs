//! Posting a message whose recipients are known, past a supervisor and only once.

use std::{borrow::Cow, cmp::Reverse};

use serde::Serialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Outbox, mentioning};
use crate::{
    error::{Error, ErrorKind, Result},
    records::{Body, Draft, Participant, Receipt},
    supervisor::Deed,
    text::notice::Notice,
};

/// Band refuses a null where it takes an absent field.
#[derive(Serialize)]
struct NewMessage<'a> {
    content: Cow<'a, str>,
    mentions: Vec<NewMention<'a>>,
    #[serde(skip_serializing_if = "<[String]>::is_empty")]
    attachment_ids: &'a [String],
}

#[derive(Serialize)]
struct NewMention<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    handle: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
}

impl Outbox<'_> {
    /// Posts `draft`. Hold the write guard meanwhile, or a client's retry could pass its original.
    pub(crate) async fn post_to(self, draft: &Draft, mut to: Vec<Participant>) -> Result<Receipt> {
        let mut sent = self.post_supervised(draft, &to).await;
        if sent.as_ref().is_err_and(|error| refused_mention(error).is_some()) {
            // Band stored nothing, and a handle may belong to someone else by now.
            self.0.cache().roster.clear();
            let fresh = self.fresh_recipients(draft).await?;
            if fresh != to {
                to = fresh;
                sent = self.post_supervised(draft, &to).await;
            }
        }
        if let Some(refusal) = sent.as_ref().err().and_then(refused_mention) {
            let roster = self.0.cache().roster.cached().unwrap_or_default();
            let error = self.misaddressed(&refusal.to_string(), &roster).await;
            return Err(error.with_request(refusal.clone()));
        }
        Ok(Receipt { body: sent?, recipients: to })
    }

    async fn post_supervised(self, draft: &Draft, to: &[Participant]) -> Result<Body> {
        let Some(supervisor) = self.0.bounds.supervisor() else {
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

    /// Whether this call repeats one whose message was on its way when it arrived. Hold the write guard.
    pub(crate) fn is_retry(self, draft: &Draft, to: &[Participant]) -> bool {
        let digest = digest(&draft.content, to, &draft.file_ids);
        let sends = &self.0.cache().sends;
        self.0.bounds.arrived.is_some_and(|arrived| sends.overlapping(&digest, arrived).is_some())
    }

    /// A call that arrived while an identical one ran is a client's retry, and shares its outcome.
    async fn post_once(
        self,
        content: &str,
        to: &[Participant],
        file_ids: &[String],
    ) -> Result<Body> {
        let caller = self.0;
        let (sends, arrived) = (&caller.cache().sends, caller.bounds.arrived);
        let digest = digest(content, to, file_ids);
        if let Some(outcome) = arrived.and_then(|arrived| sends.overlapping(&digest, arrived)) {
            let fact = "An identical message was already on its way, so this is its receipt.";
            caller.bounds.note("retry", fact);
            return outcome;
        }
        let message = NewMessage {
            content: mentioning::protect(content, to),
            mentions: mentions_of(to),
            attachment_ids: file_ids,
        };
        let request = caller.post(caller.chat()? / "messages").json(&json!({"message": message}));
        let outcome = caller.write(request).await;
        if arrived.is_some() && may_be_posted(&outcome) {
            sends.remember(digest, outcome.clone());
        }
        outcome
    }
}

/// Band takes them in this order, and `@dana` must never get to a `@dana/echo` first.
fn mentions_of(people: &[Participant]) -> Vec<NewMention<'_>> {
    let mut mentions = Vec::new();
    for person in people {
        let (handle, name) = (person.bare_handle(), person.name.as_deref());
        mentions.push(NewMention { id: &person.id, handle, name });
    }
    mentions.sort_by_key(|mention| Reverse(mention.handle.map_or(0, str::len)));
    mentions
}

fn may_be_posted(outcome: &Result<Body>) -> bool {
    outcome.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::MayBeStored)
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
