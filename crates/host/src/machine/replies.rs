//! The words in which the host answers commands.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use band_mcp_local_server::tools::Message;
use jiff::Timestamp;

use super::{
    command::{Order, VERBS, Verb},
    notices::{self, quote, quote_message},
    request::Request,
    run::{Activity, Run},
    surroundings::{Rules, Surroundings},
};
use crate::{
    offer::{AgentOption, MODE, MODEL, Offer, Options},
    text::{code, one_line, sender_label},
    usage::Fullness,
};

/// `/stop` quotes more, since those messages would else be gone without a trace.
const MAX_WAITING_SHOWN: usize = 10;
const MAX_DROPPED_SHOWN: usize = 200;
const MAX_COMMANDS_SHOWN: usize = 100;

pub(super) const OVER_BUDGET: &str =
    "I have spent today's budget, so I cannot try before midnight UTC.";
pub(super) const TRYING_NOW: &str = "I am trying again now.";
pub(super) const NOTHING_TO_RETRY: &str =
    "No message has failed or been stopped here, so there is nothing to run again.";
pub(super) const CANNOT_RETRY: &str =
    "Band no longer has that message for me. Please send it again.";
pub(super) const NO_OPTIONS: &str = "I am a plain program, which has no options to set.";
pub(super) const FOR_THE_OWNER: &str = "Only my owner can set my options.";

type Choices = BTreeMap<String, String>;

/// All that `/status` tells of one room.
pub(super) struct Status<'a> {
    pub(super) run: Option<(&'a Request, &'a Run)>,
    pub(super) starting: Option<&'a Request>,
    pub(super) activity: Activity,
    pub(super) waiting: Vec<&'a Request>,
    /// Its cause, and when it ends.
    pub(super) pause: Option<(String, Option<Timestamp>)>,
    pub(super) is_on_hold: bool,
    pub(super) is_busy_elsewhere: bool,
    pub(super) folder: PathBuf,
    pub(super) offer: Option<&'a Offer>,
    pub(super) choices: &'a Choices,
    pub(super) fullness: Option<Fullness>,
}

impl Status<'_> {
    pub(super) fn text(&self, around: &Surroundings) -> String {
        let mut items = self.waiting_items(&around.rules);
        items.push(format!("Folder: {}", code(&self.folder.to_string_lossy())));
        for (label, name) in [("Model", MODEL), ("Mode", MODE)] {
            if let Some(option) = self.offer.and_then(|offer| offer.options.find(name)) {
                items.push(format!("{label}: {}", code(value_of(option, self.choices))));
            }
        }
        if let Some(Fullness { used, size }) = self.fullness.filter(|it| it.size > 0) {
            let percent = used.saturating_mul(100) / size;
            items.push(format!("Context: {percent}% full ({used} of {size} tokens)"));
        }
        let budget = around.rules.limits.budget.map(|limit| format!(", with a budget of {limit}"));
        items.push(format!(
            "Used today: {}{}",
            around.budget.spent_today,
            budget.unwrap_or_default()
        ));
        with_list(&self.opening(around), items)
    }

    fn opening(&self, around: &Surroundings) -> String {
        let rules = &around.rules;
        if let Some((request, run)) = self.run {
            let doing = match (self.activity, &run.step) {
                (Activity::AwaitingOwner, _) => " I am waiting for my owner's yes or no.".into(),
                (Activity::AwaitingPeer, _) => " I am waiting for someone's answer.".into(),
                (Activity::Working, Some(step)) => format!(" My latest step is {}.", code(step)),
                (Activity::Working, None) => String::new(),
            };
            let time = in_words(around.now - run.began);
            return format!("I have been working on {} for {time}.{doing}", quote(request, rules));
        }
        match (self.starting, &self.pause) {
            (Some(request), _) => format!("I am starting on {}.", quote(request, rules)),
            (None, Some((cause, resets_at))) => {
                format!("I am paused, because {cause}. {}.", notices::when_it_goes_on(*resets_at))
            }
            (None, None) if self.is_on_hold => {
                "Agents' messages wait here until a person sends me one.".into()
            }
            (None, None) if self.is_busy_elsewhere => "I am working in another room.".into(),
            (None, None) => "I am idle.".into(),
        }
    }

    fn waiting_items(&self, rules: &Rules) -> Vec<String> {
        let item = |request: &&Request| {
            let has_joined = self.run.is_some_and(|(_, run)| run.followers.has(request.id()));
            let label = if has_joined { "Also in this turn" } else { "Waiting" };
            format!("{label}: {}", quote_with_sender(request, rules))
        };
        first_of(self.waiting.iter().map(item), MAX_WAITING_SHOWN)
    }
}

pub(super) fn stopped(running: Option<&Request>, dropped: &[Request], rules: &Rules) -> String {
    let stopped =
        running.map(|request| format!("I have stopped my work on {}.", quote(request, rules)));
    let items = dropped.iter().map(|request| quote_with_sender(request, rules));
    let dropped = (!dropped.is_empty())
        .then(|| with_list("I have dropped what was waiting:", first_of(items, MAX_DROPPED_SHOWN)));
    let parts: Vec<_> = stopped.into_iter().chain(dropped).collect();
    if parts.is_empty() { "Nothing was running or waiting here.".into() } else { parts.join(" ") }
}

pub(super) fn retrying(message: &Message, rules: &Rules) -> String {
    format!("I will run {} again.", quote_message(message, rules))
}

pub(super) fn afresh(is_working: bool) -> String {
    let running = if is_working { " The work that I am on goes on; `/stop` ends it." } else { "" };
    format!("My next turn here starts afresh, without what was said so far.{running}")
}

pub(super) fn set(name: &str, value: &str, is_checked: bool) -> String {
    let doubt =
        if is_checked { "" } else { " I will tell you then if the agent does not offer that." };
    format!("From my next turn on, this room's {} is {}.{doubt}", code(name), code(value))
}

pub(super) fn not_set(why: &str, known: Option<&Options>, choices: &Choices) -> String {
    format!(
        "I have changed nothing, because {}.\n\n{}",
        one_line(why, 4_500),
        options(known, choices)
    )
}

pub(super) fn options(known: Option<&Options>, choices: &Choices) -> String {
    let Some(Options(options)) = known else {
        return "I learn the agent's options when its first session opens, so send me a message first.".into();
    };
    if options.is_empty() {
        return "The agent offers no options.".into();
    }
    let items = options.iter().map(|option| {
        let (name, value) = (code(&option.id), code(value_of(option, choices)));
        format!("{name} is {value}, and can be: {}", option.list_values())
    });
    with_list("My owner can choose among these with `/set NAME VALUE`:", items.collect())
}

pub(super) fn help(offer: Option<&Offer>) -> String {
    let own = VERBS.iter().map(|(_, name, does)| format!("`/{name}` {does}."));
    let text =
        with_list("Mention me, and start your message with one of these commands:", own.collect());
    let is_ours = |name: &str| VERBS.iter().any(|(_, own, _)| own.eq_ignore_ascii_case(name));
    let advertised = offer.iter().flat_map(|offer| &offer.commands).filter(|it| !is_ours(&it.name));
    let items = advertised
        .map(|it| format!("{} {}", code(&format!("/{}", it.name)), one_line(&it.description, 100)));
    match first_of(items, MAX_COMMANDS_SHOWN) {
        items if items.is_empty() => text,
        items => {
            format!("{text}\n\n{}", with_list("My owner can also use the agent's own:", items))
        }
    }
}

/// Words behind a command reach no agent, which their sender must know.
pub(super) fn with_unused_rest(text: &str, order: &Order) -> String {
    if order.rest.is_empty() || order.verb == Verb::Set {
        return text.into();
    }
    format!(
        "{text}\n\nThe rest of your message was not passed on. If it is for the agent, send it by itself."
    )
}

/// The owner's choice holds from the next turn on, whatever the session has now.
fn value_of<'a>(option: &'a AgentOption, choices: &'a Choices) -> &'a str {
    choices.iter().find(|(name, _)| option.is(name)).map_or(&option.current, |(_, value)| value)
}

fn quote_with_sender(request: &Request, rules: &Rules) -> String {
    // With its `@`, Band would take a handle for a mention.
    let sender = sender_label(request.message());
    format!("{} from {}", quote(request, rules), sender.trim_start_matches('@'))
}

fn first_of(mut items: impl Iterator<Item = String>, limit: usize) -> Vec<String> {
    let mut shown: Vec<_> = items.by_ref().take(limit).collect();
    match items.count() {
        0 => {}
        more => shown.push(format!("And {more} more")),
    }
    shown
}

fn with_list(opening: &str, items: Vec<String>) -> String {
    items.into_iter().fold(opening.to_owned(), |text, item| text + "\n- " + &item)
}

fn in_words(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds} s"),
        seconds @ ..3_600 => format!("{} min {} s", seconds / 60, seconds % 60),
        seconds => format!("{} h {} min", seconds / 3_600, seconds % 3_600 / 60),
    }
}
