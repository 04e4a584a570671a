//! Posting a message: to the right people, in its turn, and once.

use band_mcp_engine::{InRoom, ToolError, Turn};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use validator::{Validate, ValidationError};

use crate::{
    Outcome, Scope,
    arguments::{require, visible},
    body::{Body, present},
    caller::Caller,
    failure::Failure,
    people::{Directory, Person, labels, quoted},
    recent::Recent,
};

const MAX_MESSAGE_BYTES: usize = 524_288;
const MAX_MENTIONS: usize = 500;

// A message as a model asked for it.
#[derive(Debug, Deserialize, JsonSchema, Validate)]
pub(crate) struct Draft {
    /// The text
    #[validate(custom(function = "postable"))]
    pub(crate) content: String,
    /// Who gets it, one or more: handles such as `@owner/agent`, ids or names
    pub(crate) mentions: Vec<String>,
}

pub(crate) fn postable(content: &str) -> Result<(), ValidationError> {
    let rule = "is over the limit of 524,288 bytes: shorten it, or send it in parts";
    require(content.len() <= MAX_MESSAGE_BYTES, rule).and_then(|()| visible(content))
}

/// A message that Band has stored.
pub(crate) struct Posted {
    pub(crate) receipt: Body,
    pub(crate) to: Vec<Person>,
}

/// A message for which Band gave no receipt.
pub(crate) struct Unposted {
    pub(crate) error: ToolError,
    pub(crate) may_be_stored: bool,
}

impl From<ToolError> for Unposted {
    fn from(error: ToolError) -> Self {
        Self { error, may_be_stored: false }
    }
}

impl From<Unposted> for ToolError {
    fn from(unposted: Unposted) -> Self {
        unposted.error
    }
}

impl Caller<'_, InRoom> {
    pub(crate) async fn send(&self, draft: &Draft) -> Outcome<Posted> {
        let turn = self.turn().await?;
        let to = self.address(draft).await?;
        Ok(self.post_to(&turn, draft, to, None).await?)
    }

    /// The people that `draft` mentions, once each. A cached roster is trusted for ids and handles only.
    pub(crate) async fn address(&self, draft: &Draft) -> Outcome<Vec<Person>> {
        if let Some(roster) = self.seat().roster.cached() {
            let directory = Directory(&roster);
            let known = each_name(&draft.mentions, |_| false).take(MAX_MENTIONS + 1);
            let known: Option<Vec<_>> = known.map(|name| directory.certain(name)).collect();
            if let Some(known) = known.filter(|known| (1..=MAX_MENTIONS).contains(&known.len())) {
                return Ok(once_each(known));
            }
        }
        self.address_afresh(draft).await
    }

    /// Like [`address`](Self::address), and refuses the sender, which a plain message leaves to Band.
    pub(crate) async fn address_others(&self, draft: &Draft) -> Outcome<Vec<Person>> {
        let to = self.address(draft).await?;
        let me = self.own_id().await.ok().flatten();
        if to.iter().any(|person| Some(&person.id) == me.as_ref()) {
            let roster = self.seat().roster.cached().unwrap_or_default();
            return Err(self.misaddressed("You cannot mention yourself", &roster).await);
        }
        Ok(to)
    }

    async fn address_afresh(&self, draft: &Draft) -> Outcome<Vec<Person>> {
        if each_name(&draft.mentions, |_| false).nth(MAX_MENTIONS).is_some() {
            return Err(ToolError::new(format!(
                "A message can mention at most {MAX_MENTIONS} people."
            )));
        }
        let roster = self.fresh_roster().await?;
        let directory = Directory(&roster);
        let mut found = Vec::new();
        for name in each_name(&draft.mentions, |whole| directory.find(whole) != Ok(None)) {
            match directory.find(name)? {
                Some(person) => found.push(person),
                None => {
                    return Err(self
                        .misaddressed(&format!("{} is not in this room", quoted(name)), &roster)
                        .await);
                }
            }
        }
        if found.is_empty() {
            return Err(self
                .misaddressed(
                    "A message needs `mentions` or `recipients` that name someone",
                    &roster,
                )
                .await);
        }
        Ok(once_each(found))
    }

    async fn misaddressed(&self, cause: &str, roster: &[Person]) -> ToolError {
        let me = self.own_id().await.ok().flatten();
        let others = labels(roster.iter().filter(|person| Some(&person.id) != me.as_ref()));
        ToolError::new(format!("{cause}. Nothing was posted. You can mention: {others}."))
    }

    /// Posts `draft`. Holding the turn is what keeps two identical messages from passing each other.
    pub(crate) async fn post_to(
        &self,
        _turn: &Turn,
        draft: &Draft,
        mut to: Vec<Person>,
        attachment: Option<&str>,
    ) -> Result<Posted, Unposted> {
        let mut sent = self.post_once(&draft.content, &to, attachment).await?;
        if sent.as_ref().is_err_and(refuses_a_mention) {
            // Band stored nothing, and a handle may belong to someone else by now.
            self.seat().roster.forget();
            let afresh = self.address_afresh(draft).await?;
            if afresh != to {
                to = afresh;
                sent = self.post_once(&draft.content, &to, attachment).await?;
            }
        }
        match sent {
            Ok(receipt) => Ok(Posted { receipt, to }),
            Err(failure) if refuses_a_mention(&failure) => {
                let roster = self.seat().roster.cached().unwrap_or_default();
                Err(self.misaddressed(&failure.error.to_string(), &roster).await.into())
            }
            Err(failure) => {
                Err(Unposted { may_be_stored: failure.is_unconfirmed(), error: failure.into() })
            }
        }
    }

    async fn post_once(
        &self,
        content: &str,
        to: &[Person],
        attachment: Option<&str>,
    ) -> Outcome<Receipt> {
        let (sends, fingerprint) = (&self.seat().sends, fingerprint(content, to, attachment));
        if let Some(receipt) = sends.twin(&fingerprint, self.cx.arrived()) {
            self.cx.note("An identical message was already on its way, so this is its receipt.");
            return Ok(receipt);
        }
        let mention = |person: &Person| match self.scope {
            Scope::Agent => present(&json!({"id": person.id, "handle": person.handle})),
            Scope::Human => present(&json!({"id": person.id, "name": person.name})),
        };
        let message = json!({
            "content": content,
            "mentions": to.iter().map(mention).collect::<Value>(),
            "attachment_ids": attachment.map(|id| [id]),
        });
        let check = match self.scope {
            Scope::Agent => {
                "see whether an answer comes, or ask someone in the room whether it arrived"
            }
            Scope::Human => "look for it with band_list_my_chat_messages",
        };
        let request =
            self.post(self.chat()? / "messages").json(&json!({"message": present(&message)}));
        let receipt = self.write(request, check).await;
        if receipt.as_ref().err().is_none_or(Failure::is_unconfirmed) {
            sends.remember(fingerprint, receipt.clone());
        }
        Ok(receipt)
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

fn once_each(people: Vec<&Person>) -> Vec<Person> {
    let mut seen = std::collections::HashSet::new();
    people.into_iter().filter(|person| seen.insert(&person.id)).cloned().collect()
}

fn refuses_a_mention(failure: &Failure) -> bool {
    let tokens = ["mentioned_participant_not_in_room", "handle_not_found", "cannot_mention_self"];
    let refusal = failure.error.refusal().filter(|refusal| refusal.status == 422);
    refusal.is_some_and(|refusal| tokens.iter().any(|token| refusal.names(token)))
}

/// The sends that were stored, or perhaps stored.
pub(crate) type RecentSends = Recent<Fingerprint, Receipt>;
type Fingerprint = [u8; 32];
type Receipt = Result<Body, Failure>;

fn fingerprint(content: &str, to: &[Person], attachment: Option<&str>) -> Fingerprint {
    let mut ids: Vec<_> = to.iter().map(|person| &person.id).collect();
    ids.sort_unstable();
    Sha256::new()
        .chain_update(json!([ids, attachment]).to_string())
        .chain_update(content)
        .finalize()
        .into()
}
