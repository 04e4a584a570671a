//! Finding why messages have had no answer. Band's marks tell, so no program has to be started.

use band_mcp_tools::{Caller, Delivery, Message, Senders};

use super::report::warn;
use crate::failure::Problem;

/// Of each room, and of all rooms.
const MAX_MESSAGES: usize = 50;
/// So many findings are enough to act on.
const MAX_FINDINGS: usize = 10;

pub(super) async fn check(name: &str, caller: &Caller, senders: &Senders) {
    let Ok(survey) = caller.inbox().look(None, MAX_MESSAGES).await else { return };
    let mut findings: Vec<Problem> = Vec::new();
    for (room, read) in survey.rooms.iter().zip(survey.reads) {
        let Some(Ok(unhandled)) = read else { continue };
        let title = room.title.as_deref().unwrap_or(room.id.as_str());
        for message in caller.in_room(&room.id).names().show(&unhandled.records).await {
            let Some(Problem { cause, hint }) = diagnose(&message, senders) else { continue };
            let cause = format!("in {title:?}, {cause}");
            if findings.iter().all(|known| known.cause != cause) {
                findings.push(Problem::new(cause, hint));
            }
        }
    }
    for finding in findings.iter().take(MAX_FINDINGS) {
        warn(&format!("{name} inbox"), finding);
    }
}

/// `None` for a message that was stopped on purpose.
fn diagnose(message: &Message, senders: &Senders) -> Option<Problem> {
    let sender = message.from.as_deref().unwrap_or("someone");
    if !senders.sent(message) {
        return Some(Problem::new(
            format!("`run` does not answer {sender}, who may not start a turn"),
            format!("to admit them, pass --from owner,{}", sender.trim_start_matches('@')),
        ));
    }
    let mark = message.attempt_details.last().and_then(|attempt| attempt.error.as_deref());
    let problem = match (message.status, mark.and_then(|mark| mark.split_once(": "))) {
        (Some(Delivery::Processing), _) => Problem::new(
            format!("a turn for {sender} is running, or its host has crashed"),
            "send /status in that room. If nothing answers, start `band-mcp run` again",
        ),
        (_, Some(("Paused", cause))) => Problem::new(
            format!("a message of {sender} waits, because {cause}"),
            "mend that, and then send /retry in that room, or wait for the host's next try",
        ),
        (_, Some(("Given up", "a person has stopped it" | "its sender has withdrawn it"))) => {
            return None;
        }
        (_, Some(("Given up", cause))) => Problem::new(
            format!("a message of {sender} was given up, because {cause}"),
            "the host's log has the program's last lines. Mend that, and then send /retry in that room",
        ),
        _ => Problem::new(
            format!("a message of {sender} has no answer yet"),
            "start `band-mcp run`. If it runs, send /status in that room, and check that nobody has stopped the agent there",
        ),
    };
    Some(problem)
}
