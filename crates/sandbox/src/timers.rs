//! What happens after a while: scripted answers, and working indicators that lapse.

use std::{collections::BTreeMap, sync::Arc};

use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until},
};

use crate::{
    answers::Question,
    platform::{Job, Platform, Timer},
};

/// Does each job when it is due. One task does all, so jobs due together keep their order.
pub(crate) async fn run(platform: Arc<Platform>, mut timers: mpsc::UnboundedReceiver<Timer>) {
    let mut waiting = BTreeMap::<(Instant, u64), Job>::new();
    for serial in 0.. {
        let next = waiting.first_key_value().map(|((due, _), _)| *due);
        tokio::select! {
            Some((due, job)) = timers.recv() => drop(waiting.insert((due, serial), job)),
            () = sleep_until(next.unwrap_or_else(Instant::now)), if next.is_some() => {
                match waiting.pop_first() {
                    Some((_, Job::Answer(question))) => answer(&platform, &question),
                    Some((_, Job::ExpireWork(room, agent))) => {
                        platform.with(|world| world.expire_work(room, agent));
                    }
                    None => {}
                }
            }
            else => return,
        }
    }
}

fn answer(platform: &Platform, question: &Question) {
    let script = platform.listeners.read().scripts.get(&question.agent).cloned();
    if let Some(script) = script {
        let text = (script.answer)(&question.text);
        platform.with(|world| question.answer(world, &text));
    }
}
