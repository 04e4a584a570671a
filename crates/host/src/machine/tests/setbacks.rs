//! What the host does when something goes wrong.

use std::time::Duration;

use band_mcp_local_server::tools::{Command, Mention, Senders};
use jiff::Timestamp;

use super::{
    band::{self, OWNER, PEER, STRANGER},
    world::{MINUTE, Plan, SECOND, Trouble, World},
};
use crate::{
    machine::{Ending, Input, Reset, RoomInput},
    setback::Cause,
};

fn cause() -> Cause {
    Cause { summary: "of bad luck".into(), output: Some("Its last words".into()) }
}

fn unavailable() -> Plan {
    Plan::ends(Ending::Unavailable(cause(), None))
}

fn endless() -> Plan {
    Plan::answers("Too late").taking(1_000 * MINUTE)
}

/// The whole seconds from the start of each run to that of the next.
fn gaps(world: &World) -> Vec<u64> {
    world.runs.windows(2).map(|pair| pair[1].0.abs_diff(pair[0].0).as_secs()).collect()
}

#[test]
fn an_unavailable_agent_is_paused_in_all_rooms_and_then_answers_in_order() {
    let mut world = World::new();
    world.plans.extend((0..9).map(|_| unavailable().taking(Duration::ZERO)));
    for (room, text) in [(0, "one"), (1, "two"), (0, "three")] {
        world.say(room, OWNER, text);
        world.wait(SECOND);
    }
    world.wait(60 * MINUTE);

    assert_eq!(gaps(&world)[..9], [5, 10, 20, 40, 80, 160, 320, 600, 600]);
    assert_eq!(world.runs.last().unwrap().1.attempt, 1);
    let notice = "[band-mcp] Paused: I cannot work right now, because of bad luck. I will keep trying, \
                  and then answer every waiting message in order.\n```\nIts last words\n```";
    assert_eq!(world.said(), [notice, "one", "three"]);
    assert_eq!(world.rooms[1].posts.len(), 2);
}

#[test]
fn a_request_that_alone_finds_the_agent_unavailable_holds_up_no_other_room_for_ever() {
    let mut world = World::new();
    world.plans.extend((0..7).map(|_| unavailable()));
    world.plans.push_back(Plan::answers("Fine"));
    world.plans.extend((0..3).map(|_| unavailable()));
    world.ask("poison");
    world.say(1, OWNER, "healthy");
    world.wait(60 * MINUTE);

    assert_eq!(world.asked()[6..], ["poison", "healthy", "poison", "poison", "poison"]);
    assert!(world.said()[1].contains("No answer: "), "{:?}", world.said());
}

#[test]
fn a_proxys_page_is_outwaited_for_half_an_hour() {
    for (tries, expected) in
        [(60, "one"), (65, "[band-mcp] No answer: Band refused my answer. 404.")]
    {
        let mut world = World::new();
        world.send_troubles.extend(vec![Trouble::Blocked; tries]);
        world.ask("one");
        world.wait(40 * MINUTE);
        assert_eq!(world.said(), [expected]);
    }
}

#[test]
fn a_reply_in_a_thread_that_no_later_host_would_find_gets_a_notice_at_a_shutdown() {
    let mut world = World::new();
    world.wait(SECOND);
    world.plans.push_back(endless());
    let now = world.read_bands_clock();
    let message = world.rooms[0].receive(OWNER, "In a thread", now).clone();
    let mut mention = Mention::new(world.rooms[0].id.clone(), None, message);
    mention.is_unlisted = true;
    world.feed(Input::Heard(mention.into()));
    world.wait(SECOND);
    world.feed(Input::Shutdown);
    world.wait(11 * SECOND);
    assert!(world.said()[0].contains("send “In a thread” again"), "{:?}", world.said());
}

#[test]
fn a_pause_with_a_known_end_names_it_and_the_next_run_is_told_what_was_posted() {
    let mut world = World::new();
    let reset = Reset { at: Timestamp::from_second(7_200).unwrap(), from_now: 120 * MINUTE };
    world
        .plans
        .push_back(Plan::ends(Ending::Unavailable(cause(), Some(reset))).after_posting("On it"));
    world.ask("one");
    world.wait(180 * MINUTE);

    assert_eq!(gaps(&world), [7_201]);
    assert!(world.said()[1].contains("02:00 UTC"), "{:?}", world.said());
    assert_eq!(world.runs[1].1.earlier.as_ref().unwrap().posts, ["On it"]);
    assert_eq!(world.marks(0), ["Paused: of bad luck", "processed"]);
}

#[test]
fn a_program_that_fails_is_not_run_again_and_only_insiders_see_its_output() {
    let mut world = World::new();
    world.rules.senders = Senders::new(["anyone"]);
    for sender in [OWNER, PEER, STRANGER] {
        world.plans.push_back(Plan::ends(Ending::Failed(cause())));
        world.say(0, sender, "Fix it");
    }
    world.wait(MINUTE);
    world.crash();
    world.wait(MINUTE);

    let notice = "[band-mcp] No answer: I could not finish “Fix it”, because of bad luck.";
    let with_output = format!("{notice}\n```\nIts last words\n```");
    assert_eq!(world.said(), [&with_output, &with_output, notice]);
    assert_eq!((world.runs.len(), world.marks(0)), (3, vec!["Given up: of bad luck"]));
}

#[test]
fn attempts_count_only_the_programs_own_failures() {
    let mut world = World::new();
    world.rules.limits.attempts = 2;
    let [failed, failed_again] = [cause(), cause()].map(Ending::Failed).map(Plan::ends);
    world.plans.extend([failed, unavailable(), Plan::ends(Ending::CutOff(cause())), failed_again]);
    world.ask("one");
    world.wait(MINUTE);

    let kinds = ["To be retried", "Paused", "Cut off", "Given up"];
    assert_eq!(world.marks(0), kinds.map(|kind| format!("{kind}: of bad luck")));
}

#[test]
fn a_timeout_is_a_failure_and_waiting_does_not_count_for_up_to_an_hour() {
    let mut world = World::new();
    world.plans.push_back(endless());
    world.ask("one");
    world.report(RoomInput::Ask("rm".into()));
    world.wait(5 * MINUTE);
    world.report(RoomInput::WaitBegan);
    world.wait(89 * MINUTE);
    assert_eq!(world.marks(0), ["open"]);

    world.wait(MINUTE);
    assert_eq!(world.marks(0), ["Given up: the turn took longer than 1800 s"]);
    assert!(world.said()[1].ends_with("Its last words\n```"));
}

#[test]
fn a_turn_that_is_cut_off_runs_three_times_whatever_cut_it_off() {
    let mut world = World::with_sessions();
    let cut_off = || Plan::ends(Ending::CutOff(cause()));
    world.plans.extend([cut_off().after_posting("On it"), endless(), cut_off()]);
    world.ask("one");
    world.wait(5 * SECOND);
    world.crash();
    world.wait(MINUTE);

    let attempts: Vec<_> = world.runs.iter().map(|(_, brief)| brief.attempt).collect();
    assert_eq!(attempts, [1, 2, 3]);
    let earlier = world.runs[2].1.earlier.as_ref().unwrap();
    assert_eq!((&*earlier.cause, &*earlier.posts[0]), ("the host ended during the turn", "On it"));
    assert!(world.said()[1].contains("No answer: My work on “one” ended early 3 times"));
}

#[test]
fn shutdowns_and_stops_have_no_limit() {
    let mut world = World::new();
    world.plans.extend((0..8).map(|_| endless()));
    world.ask("one");
    for _ in 0..4 {
        world.feed(Input::Shutdown);
        world.wait(MINUTE);
        world.set_stopped(0, true);
        world.wait(MINUTE);
        world.set_stopped(0, false);
        world.wait(5 * SECOND);
    }
    assert_eq!((world.runs.len(), world.said()), (9, vec!["one"]));
}

#[test]
fn a_shutdown_lets_a_short_run_finish() {
    let mut world = World::new();
    world.plans.push_back(Plan::answers("Done").taking(12 * SECOND));
    world.ask("one");
    world.feed(Input::Shutdown);
    world.wait(MINUTE);
    assert_eq!((world.said(), world.marks(0)), (vec!["Done"], vec!["processed"]));
}

#[test]
fn a_plain_program_that_has_posted_is_not_run_again() {
    let ends: [fn(&mut World); 2] = [World::crash, |world| world.feed(Input::Shutdown)];
    for end in ends {
        let mut world = World::new();
        world.plans.push_back(endless().taking(2 * MINUTE).after_posting("On it"));
        world.ask("one");
        world.wait(MINUTE);
        end(&mut world);
        world.wait(MINUTE);
        assert_eq!(world.runs.len(), 1);
        assert!(world.said()[1].contains("may be incomplete"), "{:?}", world.said());
    }
}

#[test]
fn an_interrupt_ends_the_turn_for_good_with_a_notice() {
    let mut world = World::new();
    world.plans.push_back(endless());
    world.ask("one");
    world.feed(Input::Command(Command::Interrupt, None));
    world.ask("two");
    assert_eq!(
        world.said(),
        ["[band-mcp] No answer: My owner interrupted my work on “one”.", "two"]
    );
    assert_eq!(world.marks(0), ["processed"]);
}

#[test]
fn a_post_that_band_has_not_confirmed_is_looked_for_before_it_is_sent_again() {
    for (trouble, sent_after_20_s) in
        [(Trouble::ReplyLost, 1), (Trouble::StoredLate(29 * SECOND), 0), (Trouble::RequestLost, 0)]
    {
        let mut world = World::new();
        world.send_troubles.push_back(trouble);
        world.ask("one");
        world.wait(15 * SECOND);
        assert_eq!(world.said().len(), sent_after_20_s);
        world.wait(20 * SECOND);
        assert_eq!((world.said(), world.marks(0)), (vec!["one"], vec!["processed"]));
    }
}

#[test]
fn an_answer_outlasts_a_long_fault_and_a_restart_and_holds_up_no_other_room() {
    let mut world = World::new();
    world.send_troubles.push_back(Trouble::Busy(Some(60 * MINUTE)));
    world.ask("one");
    world.say(1, OWNER, "two");
    world.wait(MINUTE);
    assert_eq!((world.said().len(), world.rooms[1].posts.len()), (0, 1));

    world.crash();
    world.wait(MINUTE);
    assert_eq!((world.asked(), world.said()), (vec!["one", "two"], vec!["one"]));
}

#[test]
fn an_answer_that_band_refuses_is_kept_in_an_event() {
    let mut world = World::new();
    world.rooms[0].absent.push(OWNER);
    world.ask("The report");
    assert!(world.rooms[0].events[0].ends_with("The report"));
    assert!(world.marks(0)[0].starts_with("Given up: "));
}

#[test]
fn agents_that_have_talked_for_long_are_held_and_told_also_across_a_restart() {
    let mut world = World::new();
    world.rules.limits.max_agent_turns = 2;
    for text in ["one", "two", "three", "four"] {
        world.say(0, PEER, text);
        world.wait(MINUTE);
        world.crash();
    }
    let holds = world.rooms[0].posts[2..].iter().map(|post| &post.message);
    let told: Vec<_> = holds.map(|hold| &hold.recipient_ids[0]).collect();
    assert_eq!(told, [OWNER, PEER]);

    world.ask("Go on");
    world.wait(MINUTE);
    assert_eq!(world.asked(), ["one", "two", "Go on", "three", "four"]);
}

#[test]
fn each_stored_text_of_a_mark_keeps_its_meaning() {
    for (attempts, marks, runs) in [
        (1, &["Given up: the program ended with exit status: 1"][..], 0),
        (5, &["To be retried: it broke", "Given up: it broke"], 0),
        (1, &["To be retried: it broke"], 1),
        (1, &["Not counted: the host was shut down"; 5], 1),
        (1, &["Cut off: the host ended during the turn", "Paused: of a limit"], 1),
        (1, &["Another runtime's failure"], 0),
        (2, &["Another runtime's failure"], 1),
    ] {
        let mut world = World::new();
        world.rules.limits.attempts = attempts;
        let now = world.read_bands_clock();
        let message = world.say(0, OWNER, "one");
        for mark in marks {
            band::open(message, now);
            band::close(message, Some(mark), now);
        }
        world.wait(MINUTE);
        assert_eq!((world.runs.len(), world.said().len()), (runs, runs), "{marks:?}");
    }
}
