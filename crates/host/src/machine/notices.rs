//! The words of the host's notices and events.

use std::{collections::BTreeSet, path::PathBuf};

use band_mcp_local_server::tools::Message;
use jiff::Timestamp;

use super::{request::Request, surroundings::Rules};
use crate::{
    setback::Cause,
    text::{clip, fenced, one_line, sender_label, without_leading_mention},
    usage::Dollars,
};

const QUOTE_CHARACTERS: usize = 80;
const MAX_LISTED_FILES: usize = 5;
const MAX_ACTION_CHARACTERS: usize = 100_000;
const HOW_TO_ANSWER: &str = "Mention me with yes, no or always.";

pub(super) const STILL_OPEN: &str =
    "My question is still open, so this message waits. Mention me with yes, no or always.";

pub(super) const CHANGED: &str = "My question changed just before your answer, so read it again. Mention me with yes, no or always.";

/// The other host looks for each id between spaces.
pub(super) fn withdrawn(ids: &BTreeSet<String>) -> String {
    let ids: Vec<_> = ids.iter().map(String::as_str).collect();
    format!("My turn has ended, so I no longer need an answer to my message {}", ids.join(" or "))
}

pub(super) fn unread(message: &Message, rules: &Rules) -> String {
    format!(
        "I have not read {}, because the turn that asked you has ended.",
        quote_message(message, rules)
    )
}

pub(super) fn dropped(message: &Message, rules: &Rules) -> String {
    format!(
        "I have dropped {}, because its sender has withdrawn it.",
        quote_message(message, rules)
    )
}

pub(super) fn failed(request: &Request, cause: &Cause, rules: &Rules) -> String {
    let text = format!("I could not finish {}, because {}.", quote(request, rules), cause.summary);
    with_output(text, cause, request.is_from_insider())
}

pub(super) fn cut_off_too_often(request: &Request, cause: &Cause, rules: &Rules) -> String {
    let text = format!(
        "My work on {} ended early {} times, the last time because {}. I will not try it again.",
        quote(request, rules),
        request.counts.cut_offs,
        cause.summary,
    );
    with_output(text, cause, request.is_from_insider())
}

pub(super) fn incomplete(request: &Request, cause: &Cause, rules: &Rules) -> String {
    format!(
        "My work on {} may be incomplete, because {}. I had already posted, so I will not run it again.",
        quote(request, rules),
        cause.summary,
    )
}

pub(super) fn interrupted(request: &Request, rules: &Rules) -> String {
    format!("My owner interrupted my work on {}.", quote(request, rules))
}

pub(super) fn not_started(request: &Request, reason: &str, rules: &Rules) -> String {
    format!("I could not start on {}. {reason}.", quote(request, rules))
}

pub(super) fn left_behind(request: &Request, rules: &Rules) -> String {
    format!("My host is shutting down, so send {} again once I am back.", quote(request, rules))
}

pub(super) fn empty(request: &Request, rules: &Rules) -> String {
    format!("The agent ended its turn on {} without writing anything.", quote(request, rules))
}

pub(super) fn carried_out(request: &Request, rules: &Rules) -> String {
    format!("The agent has carried out {}.", quote(request, rules))
}

pub(super) fn no_cost(limit: Dollars) -> String {
    format!("The agent reports no cost, so I cannot hold it to its budget of {limit} a day.")
}

pub(super) fn choice_dropped(name: &str, why: &str) -> String {
    format!("I have dropped this room's setting of {}, because {why}.", one_line(name, 100))
}

/// What a run wrote to the agent that asked must not be lost with that run.
pub(super) fn with_held(notice: &str, held: &str) -> String {
    format!("{notice}\n\nBefore that, I had written this to you:\n\n{held}")
}

pub(super) fn answer_refused(reason: &str) -> String {
    format!("Band refused my answer. {reason}.")
}

pub(super) fn post_refused(text: &str, reason: &str) -> String {
    format!("Band did not take the following message. {reason}.\n\n{text}")
}

/// Each file comes with its reason.
pub(super) fn files_not_sent(files: &[(PathBuf, String)]) -> String {
    let shown = files.iter().take(MAX_LISTED_FILES).map(|(path, reason)| {
        format!(
            "I could not send a file. {reason}. It is kept here:\n{}",
            fenced(&path.to_string_lossy())
        )
    });
    let more = files.len().saturating_sub(MAX_LISTED_FILES);
    let rest =
        (more > 0).then(|| format!("I could not send {more} more, which are kept beside those."));
    shown.chain(rest).collect::<Vec<_>>().join("\n")
}

/// The text of a message that only carries files.
pub(super) fn caption(files: &[PathBuf]) -> String {
    let names = files.iter().filter_map(|path| Some(one_line(path.file_name()?.to_str()?, 100)));
    format!("Attached: {}", names.collect::<Vec<_>>().join(", "))
}

pub(super) fn paused(cause: &Cause, resets_at: Option<Timestamp>, shows_output: bool) -> String {
    let when = when_it_goes_on(resets_at);
    let text = format!(
        "I cannot work right now, because {}. {when}, and then answer every waiting message in order.",
        cause.summary,
    );
    with_output(text, cause, shows_output)
}

pub(super) fn when_it_goes_on(resets_at: Option<Timestamp>) -> String {
    match resets_at {
        Some(time) => format!("I will go on at {}", time.strftime("%H:%M UTC on %-d %B")),
        None => "I will keep trying".into(),
    }
}

pub(super) fn hold_for_owner(turns: usize) -> String {
    format!(
        "Agents have started {turns} of my turns in a row here, so their messages now wait. \
         Mention me to let them go on."
    )
}

pub(super) fn hold_for_agent(turns: usize) -> String {
    format!(
        "Agents have started {turns} of my turns in a row here. Your message waits until a person \
         mentions me, so do not send it again."
    )
}

pub(super) fn question(action: &str) -> String {
    let length = action.chars().count();
    let rest = match length.saturating_sub(MAX_ACTION_CHARACTERS) {
        0 => String::new(),
        more => format!("It goes on for {more} characters that are not shown here. "),
    };
    format!(
        "May I do this?\n{}\n{rest}{HOW_TO_ANSWER}",
        fenced(&clip(action, MAX_ACTION_CHARACTERS))
    )
}

pub(super) fn permission_refused(why: &str) -> String {
    format!("The agent was refused a permission, because {why}.")
}

pub(super) fn not_admitted(message: &Message) -> String {
    format!(
        "I take no work from {}, so their messages here get no answer. My owner can change that with --from.",
        sender_label(message),
    )
}

pub(super) fn busy(message: &Message) -> String {
    format!(
        "I am working in another room, and will then get to the message of {}.",
        sender_label(message)
    )
}

pub(super) fn quote(request: &Request, rules: &Rules) -> String {
    quote_message(request.message(), rules)
}

pub(super) fn quote_message(message: &Message, rules: &Rules) -> String {
    let text = without_leading_mention(&message.content, &rules.me);
    format!("“{}”", one_line(text, QUOTE_CHARACTERS))
}

fn with_output(text: String, cause: &Cause, shows_output: bool) -> String {
    match cause.output.as_deref().filter(|_| shows_output) {
        Some(output) => format!("{text}\n{}", fenced(output)),
        None => text,
    }
}
