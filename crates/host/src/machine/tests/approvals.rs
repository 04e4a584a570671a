//! Questions for the owner.

use super::{
    band::{OWNER, PEER},
    world::{MINUTE, Plan, SECOND, World},
};
use crate::{
    files::Outgoing,
    machine::{Answer, RoomInput},
};

/// A world in which a long run has asked to run `rm`.
fn asking() -> World {
    let mut world = World::with_sessions();
    world.plans.push_back(Plan::answers("Done").taking(10 * MINUTE));
    world.ask("Tidy up");
    ask_for(&mut world, "rm");
    world
}

fn ask_for(world: &mut World, action: &str) {
    world.report(RoomInput::Ask(action.into()));
    world.wait(5 * SECOND);
}

#[test]
fn a_yes_holds_once_and_always_for_the_identical_request() {
    let mut world = asking();
    world.ask("Yes please");
    ask_for(&mut world, "rm");
    world.ask("always");
    ask_for(&mut world, "rm");
    ask_for(&mut world, "rm -r");
    world.ask("no");
    world.wait(20 * MINUTE);

    assert_eq!(world.decisions, [true, true, true, false]);
    assert_eq!(world.said().iter().filter(|text| text.contains("May I")).count(), 3);
    assert_eq!(world.asked(), ["Tidy up"]);
}

#[test]
fn a_no_that_goes_on_and_anything_else_reach_the_agent_later() {
    let mut world = asking();
    world.ask("What is that for?");
    assert!(world.decisions.is_empty() && world.said()[1].contains("still open"));
    world.ask("No, use the linter");
    world.wait(20 * MINUTE);

    assert_eq!(world.decisions, [false]);
    assert_eq!(world.asked(), ["Tidy up", "What is that for?", "No, use the linter"]);
}

#[test]
fn only_the_owners_yes_after_the_question_counts_and_silence_is_no() {
    let mut world = asking();
    world.ask("no");
    world.report(RoomInput::Ask("rm".into()));
    world.say(0, OWNER, "yes");
    world.wait(5 * SECOND);
    world.say(0, PEER, "yes");
    world.wait(4 * MINUTE);
    assert_eq!(world.decisions, [false]);

    world.wait(MINUTE);
    assert_eq!(world.decisions, [false, false]);
    assert!(world.rooms[0].events[0].contains("five minutes"));
}

#[test]
fn nothing_that_the_agent_wrote_follows_an_open_question() {
    let mut world = asking();
    let answer = Answer::new("May I list the files?", None, Outgoing::default());
    world.report(RoomInput::LateAnswer { to: OWNER.into(), answer });
    world.wait(MINUTE);
    assert_eq!(world.said().len(), 1);

    world.ask("no");
    assert_eq!(world.said()[1], "May I list the files?");
}

#[test]
fn without_the_owner_in_the_room_it_is_refused_at_once() {
    let mut world = asking();
    world.ask("no");
    world.rooms[0].absent.push(OWNER);
    ask_for(&mut world, "rm");
    assert_eq!(world.decisions, [false, false]);
}

#[test]
fn a_yes_that_was_meant_for_a_withdrawn_question_allows_nothing() {
    let mut world = asking();
    world.report(RoomInput::Withdraw);
    world.report(RoomInput::Ask("rm -r /".into()));
    world.wait(SECOND);
    world.ask("yes");
    assert!(world.decisions.is_empty() && world.said()[2].contains("read it again"));

    world.ask("yes");
    world.wait(20 * MINUTE);
    assert_eq!((&world.decisions[..], world.asked()), (&[true][..], vec!["Tidy up"]));
}
