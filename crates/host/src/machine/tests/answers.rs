//! Who gets a turn and when, and what is posted after a run that ended well.

use band_mcp_local_server::tools::{Notice, SocketState};

use super::{
    band::{OWNER, PEER, STRANGER},
    world::{MINUTE, Plan, SECOND, World},
};
use crate::{
    files::Outgoing,
    machine::{Answer, Input, RoomInput},
};

#[test]
fn the_final_text_follows_a_progress_note_unless_it_is_the_same() {
    let mut world = World::new();
    world.plans.push_back(Plan::answers("Done").after_posting("On it"));
    world.plans.push_back(Plan::answers("Here").after_posting("@dana Here"));
    world.ask("one");
    world.ask("two");
    assert_eq!(world.said(), ["On it", "Done", "@dana Here"]);
    assert_eq!([world.marks(0), world.marks(1)], [["processed"], ["processed"]]);
}

#[test]
fn the_final_text_is_left_out_after_a_reply_or_a_refusal_to_reply() {
    let (mut world, mut replied, mut declined) =
        (World::with_sessions(), Plan::answers("a").after_posting("Replied"), Plan::answers("b"));
    replied.deeds.has_replied = true;
    declined.deeds.has_declined = true;
    world.plans.extend([replied, declined]);
    world.ask("one");
    world.ask("two");
    assert_eq!(world.said(), ["Replied"]);
}

#[test]
fn silence_gets_a_notice_from_a_model_and_none_from_a_plain_program() {
    for (mut world, notices) in [(World::with_sessions(), 1), (World::new(), 0)] {
        world.plans.push_back(Plan::answers(" "));
        world.ask("one");
        assert_eq!((world.said().len(), world.marks(0)), (notices, vec!["processed"]));
    }
}

#[test]
fn what_was_held_for_an_agent_outlasts_a_crash_and_goes_out_with_the_final_text() {
    let mut world = World::with_sessions();
    world.plans.push_back(Plan::answers("").taking(MINUTE));
    world.say(0, PEER, "Done");
    world.wait(SECOND);
    world.report(RoomInput::Held(Some("The report".into())));
    world.crash();
    world.wait(MINUTE);
    assert_eq!(world.said(), ["The report\n\nDone"]);
}

#[test]
fn a_late_answer_is_posted_once_also_across_a_crash() {
    let mut world = World::with_sessions();
    world.ask("one");
    let answer = Answer::new("The job is done", None, Outgoing::default());
    world.report(RoomInput::LateAnswer { to: OWNER.into(), answer });
    world.crash();
    world.wait(MINUTE);
    assert_eq!(world.said(), ["one", "The job is done"]);
}

#[test]
fn rooms_take_turns_by_age_and_whoever_waits_or_may_not_ask_is_told_once() {
    let mut world = World::new();
    world.wait(SECOND);
    world.plans.push_back(Plan::answers("").taking(MINUTE));
    for (room, text) in [(0, "one"), (1, "two"), (0, "three"), (1, "four")] {
        world.say(room, OWNER, text);
        world.say(2, STRANGER, text);
        world.wait(5 * SECOND);
    }
    world.crash();
    world.wait(5 * MINUTE);

    assert_eq!(world.asked(), ["one", "one", "two", "three", "four"]);
    let [waiting, excluded] = [&world.rooms[1].events, &world.rooms[2].events];
    assert!(waiting.len() == 1 && waiting[0].contains("another room"), "{waiting:?}");
    assert!(excluded.len() == 1 && excluded[0].contains("--from"), "{excluded:?}");
}

#[test]
fn another_hosts_notice_starts_no_turn() {
    let mut world = World::new();
    world.say(0, PEER, &Notice::NoAnswer.text("It broke"));
    world.wait(MINUTE);
    assert_eq!((world.asked(), world.marks(0)), (vec![], vec!["processed"]));
}

#[test]
fn it_works_on_while_band_may_hold_its_stale_socket_and_not_once_another_runtime_has_it() {
    let mut world = World::new();
    world.wait(SECOND);
    world.feed(Input::Socket(SocketState::Contested));
    world.ask("one");
    world.feed(Input::Socket(SocketState::HeldElsewhere));
    world.ask("two");
    assert_eq!(world.said(), ["one"]);

    world.feed(Input::Socket(SocketState::Open));
    world.wait(MINUTE);
    assert_eq!(world.said(), ["one", "two"]);
}
