//! Reading the commands with which a person steers a host.

use band_mcp_local_server::tools::{Message, Participant};

use super::request::is_from_person;
use crate::{offer::Offer, text::mention_of};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verb {
    Status,
    Stop,
    Retry,
    New,
    Set,
    Help,
    /// No person types this one. It is another host's notice that it takes a question back.
    Withdraw,
}

/// Each with its name, and with what `/help` says of it.
pub(super) const VERBS: [(Verb, &str, &str); 6] = [
    (Verb::Status, "status", "says what I am doing, what waits, and what today has cost"),
    (Verb::Stop, "stop", "ends my work in this room, and drops the messages that wait here"),
    (
        Verb::Retry,
        "retry",
        "runs again the last message that failed or was stopped, or ends a pause",
    ),
    (Verb::New, "new", "starts this room afresh, without what was said so far"),
    (
        Verb::Set,
        "set",
        "lists my options. My owner can choose one for this room, as in `/set model NAME`",
    ),
    (Verb::Help, "help", "lists these commands"),
];

/// A person's message that starts with one of the host's commands.
pub(super) struct Order {
    pub(super) verb: Verb,
    /// What follows the command.
    pub(super) rest: String,
    pub(super) message: Message,
}

impl Order {
    pub(super) fn read(message: &Message, me: &Participant) -> Option<Self> {
        let (name, rest) = split_command(message, me)?;
        let (verb, ..) = VERBS.iter().find(|(_, known, _)| known.eq_ignore_ascii_case(name))?;
        Some(Self { verb: *verb, rest, message: message.clone() })
    }

    pub(super) fn withdrawal(notice: Message) -> Self {
        Self { verb: Verb::Withdraw, rest: String::new(), message: notice }
    }

    pub(super) fn sender_id(&self) -> &str {
        self.message.sender_id.as_deref().unwrap_or_default()
    }
}

/// Whether the host takes `message` for itself, if it admits its sender.
pub(crate) fn is_order(message: &Message, me: &Participant) -> bool {
    Order::read(message, me).is_some()
}

/// The bare text of one of the agent's own commands, if the owner has sent that.
pub(super) fn agents_command(message: &Message, me: &Participant, offer: &Offer) -> Option<String> {
    let (name, rest) = split_command(message, me).filter(|_| message.from_owner)?;
    let command = offer.commands.iter().find(|command| command.name.eq_ignore_ascii_case(name))?;
    Some(format!("/{} {rest}", command.name).trim_end().into())
}

/// The word behind a slash at the start of a person's message, and the rest. Mentions may come first.
fn split_command<'a>(message: &'a Message, me: &Participant) -> Option<(&'a str, String)> {
    let mut text = Some(message.content.trim()).filter(|_| is_from_person(message))?;
    while text.starts_with('@') {
        text = text.split_once(char::is_whitespace)?.1.trim_start();
    }
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let name = word.strip_prefix('/')?.trim_end_matches(['.', ',', ':', ';', '!', '?']);
    let rest = rest.strip_suffix(&mention_of(me)).unwrap_or(rest);
    Some((name, rest.trim().into()))
}

#[cfg(test)]
mod tests {
    use band_mcp_local_server::tools::Message;
    use serde_json::json;

    use super::{Order, Verb};

    fn read(sender_type: &str, text: &str) -> Option<(Verb, String)> {
        let me = serde_json::from_value(json!({"id": "1", "handle": "dana/scout"})).unwrap();
        let mut message = Message::default();
        (message.sender_type, message.content) = (Some(sender_type.into()), text.into());
        Order::read(&message, &me).map(|order| (order.verb, order.rest))
    }

    #[test]
    fn a_command_is_a_persons_first_word() {
        for (text, verb, rest) in [
            ("@dana/scout /status", Verb::Status, ""),
            ("@dana/scout, @dana/ivy  /STOP!", Verb::Stop, ""),
            ("/set model small @dana/scout", Verb::Set, "model small"),
            ("@dana/scout /stop, wrong branch", Verb::Stop, "wrong branch"),
        ] {
            assert_eq!(read("User", text), Some((verb, rest.into())), "{text}");
            assert_eq!(read("Agent", text), None);
        }
        for text in
            ["@dana/scout /new.txt is empty", "/stop/now", "@dana/scout do not /stop", "/", "@x"]
        {
            assert_eq!(read("User", text), None, "{text}");
        }
    }
}
