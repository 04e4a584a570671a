//! A person's further messages, and their turn.

use super::{
    band::{OWNER, PEER},
    world::{MINUTE, Plan, SECOND, Steering, World},
};
use crate::{
    machine::{Ending, RoomInput},
    setback::Cause,
};

fn working(plan: Plan) -> World {
    let mut world = World::with_sessions();
    world.rules.merges_messages = true;
    world.plans.push_back(plan.taking(MINUTE));
    world.ask("Prune");
    world
}

#[test]
fn a_correction_shares_the_answer_and_is_marked_only_then() {
    let mut world = working(Plan::answers("Both").steered(Steering::Read));
    world.ask("And the pears");
    assert!(world.marks(1).is_empty());
    world.wait(5 * MINUTE);
    assert_eq!((world.said(), world.marks(1)), (vec!["Both"], vec!["processed"]));
}

#[test]
fn a_correction_is_delivered_again_unless_a_good_run_has_read_it() {
    let cause = || Cause::new("of bad luck");
    for (plan, expected) in [
        (Plan::answers("One").steered(Steering::Missed), ("And the pears", 0)),
        (Plan::ends(Ending::Failed(cause())).steered(Steering::Read), ("And the pears", 0)),
        (Plan::ends(Ending::CutOff(cause())).steered(Steering::Read), ("Prune", 1)),
    ] {
        let mut world = working(plan);
        world.ask("And the pears");
        world.wait(5 * MINUTE);
        assert_eq!((world.asked()[1], world.runs[1].1.followers.len()), expected);
        assert_eq!(world.marks(1), ["processed"]);
    }
}

#[test]
fn one_persons_waiting_messages_become_one_turn_and_an_agents_never_do() {
    let mut world = working(Plan::answers("First"));
    for (sender, text) in [(OWNER, "apples"), (PEER, "a"), (OWNER, "pears"), (PEER, "b")] {
        world.say(0, sender, text);
    }
    world.wait(5 * MINUTE);
    assert_eq!(world.asked(), ["Prune", "apples", "a", "b"]);
    assert_eq!(world.runs[1].1.followers[0].content, "pears");
}

#[test]
fn a_message_is_an_approval_or_an_awaited_answer_before_it_is_a_correction() {
    let mut world = working(Plan::answers("Done").steered(Steering::Read));
    world.report(RoomInput::Ask("rm".into()));
    world.wait(5 * SECOND);
    world.ask("yes");
    world.report(RoomInput::WaitBegan);
    world.ask("Blue");
    world.report(RoomInput::Used(world.rooms[0].inbox[2].id.clone()));
    world.report(RoomInput::WaitEnded);
    world.wait(5 * MINUTE);
    assert_eq!((world.read_in_good_runs.len(), world.asked()), (0, vec!["Prune"]));
}

#[test]
fn a_correction_gets_the_final_text_even_if_the_first_message_has_had_its_reply() {
    for (has_replied, has_declined) in [(true, false), (false, true)] {
        let mut plan = Plan::answers("The pears too").steered(Steering::Read);
        (plan.deeds.has_replied, plan.deeds.has_declined) = (has_replied, has_declined);
        let mut world = working(plan);
        world.ask("And the pears");
        world.wait(5 * MINUTE);
        assert_eq!(world.said().last(), Some(&"The pears too"));
    }
}

#[test]
fn a_retry_of_a_stopped_turn_heeds_its_correction() {
    let mut world = working(Plan::answers("Never").steered(Steering::Read));
    for text in ["But keep the pears", "/stop", "/retry"] {
        world.ask(text);
    }
    world.wait(MINUTE);
    assert_eq!(world.asked(), ["Prune"; 2]);
    assert_eq!(world.runs[1].1.followers[0].content, "But keep the pears");
}

#[test]
fn a_retry_after_a_stop_during_a_pause_runs_the_request_and_not_its_correction_alone() {
    let mut world = working(Plan::ends(Ending::Unavailable(Cause::new("of a limit"), None)));
    world.ask("But keep the pears");
    world.wait(52 * SECOND);
    for text in ["/stop", "/retry"] {
        world.say(0, OWNER, text);
    }
    world.wait(MINUTE);
    assert_eq!(world.asked(), ["Prune"; 2]);
    assert_eq!(world.runs[1].1.followers[0].content, "But keep the pears");
}
