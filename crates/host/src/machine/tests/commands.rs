//! A person's commands, and the budget.

use std::sync::Arc;

use band_mcp_local_server::tools::Senders;
use serde_json::json;

use super::{
    band::{OWNER, PEER, STRANGER},
    world::{MINUTE, Plan, SECOND, World},
};
use crate::{
    machine::{Ending, RoomInput},
    setback::Cause,
    state::SavedSession,
    usage::{Dollars, Fullness, Usage},
};

/// A long run is under way, in a session with two models and one command.
fn busy() -> World {
    let mut world = World::with_sessions();
    world.rules.merges_messages = true;
    world.plans.push_back(Plan::answers("Pruned").taking(10 * MINUTE));
    world.ask("Prune the hedge");
    let session = json!({"id": "s", "agent": "a", "folder": "/work", "is_introduced": true});
    world.report(RoomInput::Session(serde_json::from_value::<SavedSession>(session).ok()));
    let choices = [["small", "Haiku"], ["large", "Opus"]];
    let offer = json!({
        "options": [{"id": "model", "current": "large", "choices": choices, "setter": "config_option"}],
        "commands": [{"name": "compact", "description": "Shortens the context"}],
    });
    world.report(RoomInput::Offer(Arc::new(serde_json::from_value(offer).unwrap())));
    world
}

fn reply_to(world: &mut World, command: &str) -> String {
    world.ask(command);
    assert_eq!(world.marks(world.rooms[0].inbox.len() - 1), ["processed"]);
    world.said().into_iter().rfind(|text| text.starts_with("[band-mcp]")).unwrap().to_owned()
}

fn spend(world: &mut World, dollars: f64) {
    world.report(RoomInput::Spent(Usage { tokens: 500, cost: Some(Dollars::new(dollars)) }));
}

#[test]
fn status_tells_what_runs_what_waits_and_what_it_has_cost() {
    let mut world = busy();
    world.report(RoomInput::Step("cargo test".into()));
    world.report(RoomInput::Fullness(Fullness { used: 50_000, size: 200_000 }));
    spend(&mut world, 1.2);
    world.say(0, PEER, "/status");
    world.wait(MINUTE + SECOND / 2);
    let status = reply_to(&mut world, "/status").replace(env!("CARGO_MANIFEST_DIR"), "/work");
    insta::assert_snapshot!(status, @"
    [band-mcp] I have been working on “Prune the hedge” for 1 min 5 s. My latest step is `cargo test`.
    - Waiting: “/status” from ivy
    - Folder: `/work`
    - Model: `large`
    - Context: 25% full (50000 of 200000 tokens)
    - Used today: 500 tokens and $1.20
    ");
}

#[test]
fn stop_ends_the_turn_and_what_waits_for_good_and_retry_runs_it_again() {
    let mut world = busy();
    world.say(0, PEER, "Water the roses");
    insta::assert_snapshot!(reply_to(&mut world, "/stop, wrong hedge"), @"
    [band-mcp] No answer: I have stopped my work on “Prune the hedge”. I have dropped what was waiting:
    - “Water the roses” from ivy

    The rest of your message was not passed on. If it is for the agent, send it by itself.
    ");
    assert_eq!(world.rooms[0].posts[0].message.recipient_ids, [OWNER, PEER]);
    world.crash();
    world.wait(20 * MINUTE);
    assert_eq!(world.asked(), ["Prune the hedge"]);

    assert!(reply_to(&mut world, "/retry").contains("run “Prune the hedge” again"));
    assert_eq!(world.asked(), ["Prune the hedge"; 2]);
    assert!(world.runs[1].1.session.saved.is_some());
    assert!(reply_to(&mut world, "/retry").contains("nothing to run again"));
}

#[test]
fn retry_gives_a_failed_message_its_attempts_anew_and_ends_a_pause() {
    let mut world = World::new();
    world.rules.limits.attempts = 2;
    world.plans.extend((0..3).map(|_| Plan::ends(Ending::Failed(Cause::new("of bad luck")))));
    for text in ["Fix it", "/retry"] {
        world.ask(text);
        world.wait(MINUTE);
    }
    assert_eq!((world.runs.len(), world.marks(0).pop()), (4, Some("processed")));

    world
        .plans
        .extend((0..8).map(|_| Plan::ends(Ending::Unavailable(Cause::new("of a limit"), None))));
    world.ask("Next");
    world.wait(11 * MINUTE);
    assert!(reply_to(&mut world, "/status").contains("I am paused, because of a limit"));
    reply_to(&mut world, "/retry");
    assert_eq!(world.said().last(), Some(&"Next"));
}

#[test]
fn new_leaves_the_running_turn_alone_and_gives_the_next_no_past() {
    let mut world = busy();
    assert!(reply_to(&mut world, "/new").contains("goes on"));
    world.wait(20 * MINUTE);
    world.crash();
    for text in ["One", "Two"] {
        world.ask(text);
    }
    assert!(world.said().contains(&"Pruned") && world.runs[1].1.session.saved.is_none());
    let history = &world.runs[2].1.history.messages;
    assert_eq!(history.iter().map(|it| &*it.content).collect::<Vec<_>>(), ["One"]);
}

#[test]
fn only_the_owner_sets_an_option_and_only_to_a_value_on_offer() {
    let mut world = busy();
    world.rules.senders = Senders::new(["anyone"]);
    world.crash();
    world.wait(5 * SECOND);
    world.say(0, STRANGER, "/set model large");
    for wrong in ["/set", "/set model", "/set model huge", "/set colour red"] {
        assert!(reply_to(&mut world, wrong).contains("small, large"), "{wrong}");
    }
    assert!(world.said().iter().any(|text| text.contains("Only my owner")));
    assert!(world.disk.values().all(|room| room.choices.is_empty()));

    reply_to(&mut world, "/set Model = haiku");
    world.ask("Go");
    assert_eq!(world.runs.last().unwrap().1.session.choices["model"], "small");
    world.report(RoomInput::ChoiceRefused { name: "model".into(), why: "it is gone".into() });
    world.wait(SECOND);
    assert!(world.said().last().unwrap().ends_with("because it is gone."));
    assert!(world.disk.values().all(|room| room.choices.is_empty()));
}

#[test]
fn the_agents_own_command_gets_a_turn_to_itself() {
    let mut world = busy();
    assert!(reply_to(&mut world, "/help").ends_with("`/compact` Shortens the context"));
    world.plans.extend([Plan::answers("a"), Plan::answers("")]);
    for text in ["Before", "/Compact keep the plan", "/srv is full"] {
        world.ask(text);
    }
    world.wait(20 * MINUTE);
    let commands: Vec<_> =
        world.runs[1..].iter().map(|(_, brief)| brief.command.as_deref()).collect();
    assert_eq!(commands, [None, Some("/compact keep the plan"), None]);
    assert!(
        world.said().contains(&"[band-mcp] The agent has carried out “/Compact keep the plan”.")
    );
}

#[test]
fn a_spent_budget_pauses_all_rooms_until_the_next_day_and_outlasts_a_restart() {
    let mut world = busy();
    world.rules.limits.budget = Some(Dollars::new(1.0));
    spend(&mut world, 0.4);
    spend(&mut world, 0.6);
    world.wait(20 * MINUTE);
    world.crash();
    world.say(1, OWNER, "Later");
    world.wait(MINUTE);
    assert!(reply_to(&mut world, "/retry").contains("before midnight"));
    assert!(
        world.rooms[1].posts[0]
            .message
            .content
            .contains("budget of $1.00. I will go on at 00:00 UTC on 2 January")
    );

    world.wait(24 * 60 * MINUTE);
    assert_eq!(world.runs[1].0.as_secs(), 24 * 3_600);
}

#[test]
fn the_owner_is_told_once_that_an_agent_without_costs_has_no_budget() {
    let mut world = World::new();
    world.rules.limits.budget = Some(Dollars::new(5.0));
    for text in ["one", "two"] {
        world.ask(text);
    }
    assert_eq!(world.said().iter().filter(|text| text.contains("reports no cost")).count(), 1);
}
