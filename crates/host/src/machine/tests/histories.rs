//! Seeded histories, in which the host crashes between any two actions while Band and the agent fail.

use band_mcp_local_server::tools::{Command, Delivery, Message, Notice, SocketState};
use fastrand::Rng;

use super::{
    band::{OWNER, PEER, Posted, Room, STRANGER},
    world::{MINUTE, Odds, Plan, SECOND, Steering, World},
};
use crate::{
    machine::{Ending, Input, RoomInput},
    setback::Cause,
};

const HELD: &str = "So far";
const NOTE: &str = "On it";
/// The same words answer many messages, so an earlier answer could pass for a later one.
const ANSWER: &str = "Done";

#[test]
fn every_request_ends_with_exactly_one_answer_or_notice() {
    let (mut answers, mut notices, mut followers, mut retries) = (0, 0, 0, 0);
    for seed in 0..10_000 {
        let world = live_through(seed, 0.0);
        for (room, request) in admitted(&world) {
            let endings = endings(room, request);
            let retries = room.reopened.iter().filter(|id| **id == request.id).count();
            let has_other_end = has_ended_without_a_post(&world, room, request);
            assert!(!endings.is_empty() || has_other_end, "seed {seed}: {request:#?}");
            assert!(endings.len() <= 1 + retries, "seed {seed}: {request:#?} {endings:#?}");
            let quotes_it = |ending: &&Message| ending.content.contains(&request.content);
            let is_right = |ending: &&Message| {
                [ANSWER, HELD].iter().any(|text| ending.content.ends_with(text))
                    || quotes_it(ending)
            };
            assert!(endings.iter().all(is_right), "seed {seed}: {endings:#?}");
            answers += endings.iter().filter(|ending| ending.notice.is_none()).count();
            notices += endings.iter().filter(|ending| ending.notice.is_some()).count();
        }
        assert_all_is_settled(&world, seed);
        assert_people_are_answered_in_order(&world, seed);
        assert_followers_share_one_answer(&world, seed);
        assert_commands_are_answered(&world, seed);
        followers += world.rooms.iter().map(|room| room.shared.len()).sum::<usize>();
        retries += world.rooms.iter().map(|room| room.reopened.len()).sum::<usize>();
    }
    assert!(followers > 500 && retries > 50, "too tame: {followers} followers, {retries} retries");
    assert!(answers > 10_000 && notices > 2_000, "too tame: {answers} answers, {notices} notices");
}

#[test]
fn a_loss_of_the_state_loses_no_request() {
    for seed in 0..2_000 {
        let world = live_through(seed, 0.5);
        for (room, request) in admitted(&world) {
            let has_ended = !endings(room, request).is_empty();
            assert!(
                has_ended || has_ended_without_a_post(&world, room, request),
                "seed {seed}: {request:#?}"
            );
        }
        assert_all_is_settled(&world, seed);
    }
}

/// A bad stretch, and then a good day.
fn live_through(seed: u64, loss_of_state: f64) -> World {
    let (mut world, mut dice) = (World::new(), Rng::with_seed(seed));
    world.dice = dice.fork();
    world.rules.keeps_sessions = dice.bool();
    world.rules.merges_messages = dice.bool();
    world.rules.limits.max_turns = dice.usize(1..=2);
    world.rules.limits.attempts = dice.usize(1..=2);
    world.odds = Odds { crash: dice.f64() * 0.15, trouble: dice.f64() * 0.4, loss_of_state };
    world.plans = (0..8).map(|_| any_plan(&mut dice)).collect();
    for _ in 0..8 {
        disturb(&mut world, &mut dice);
        let scale = dice.choice([SECOND, 5 * SECOND, MINUTE]).unwrap();
        world.wait(scale.mul_f64(dice.f64()));
    }

    world.odds = Odds::default();
    world.feed(Input::Socket(SocketState::Open));
    for room in 0..world.rooms.len() {
        world.set_stopped(room, false);
    }
    world.wait(24 * 60 * MINUTE);
    world
}

fn disturb(world: &mut World, dice: &mut Rng) {
    let room = dice.usize(..2);
    let text = format!("Do job {}", world.rooms[room].inbox.len());
    match dice.u32(..28) {
        0..7 => drop(world.say(room, OWNER, &text)),
        7..10 => drop(world.say(room, PEER, &text)),
        10 => drop(world.say(room, STRANGER, &text)),
        11 | 12 => world.set_stopped(room, !world.rooms[room].is_stopped),
        13 => world.feed(Input::Command(Command::Interrupt, None)),
        14 => world.feed(Input::Shutdown),
        15 => world.feed(Input::Socket(SocketState::Contested)),
        16 => {
            world.feed(Input::Command(Command::Supersede, None));
            world.feed(Input::Socket(SocketState::HeldElsewhere));
        }
        17 => world.feed(Input::Socket(SocketState::Open)),
        18 => world.report(RoomInput::Ask("rm".into())),
        19 => drop(world.say(0, OWNER, "What?")),
        20 => world.report(RoomInput::Held(Some(HELD.into()))),
        21 | 22 => drop(world.say(room, OWNER, "/stop")),
        23 | 24 => drop(world.say(room, OWNER, "/retry")),
        25 => drop(world.say(room, OWNER, dice.choice(["/status", "/new", "/help"]).unwrap())),
        _ => world.crash(),
    }
}

fn any_plan(dice: &mut Rng) -> Plan {
    let cause = Cause::new("of bad luck");
    let mut plan = match dice.u32(..10) {
        0 => Plan::ends(Ending::Failed(cause)),
        1 => Plan::ends(Ending::CutOff(cause)),
        2 => Plan::ends(Ending::Unavailable(cause, None)),
        _ => Plan::answers(ANSWER),
    };
    plan.deeds.has_declined = dice.u32(..20) == 0;
    plan.steering = dice.choice([Steering::Unsupported, Steering::Read, Steering::Missed]).unwrap();
    plan.note = (dice.u32(..4) == 0).then_some(NOTE);
    plan.takes = match dice.u32(..30) {
        0 => 60 * MINUTE,
        _ => (20 * SECOND).mul_f64(dice.f64()),
    };
    plan
}

fn admitted(world: &World) -> impl Iterator<Item = (&Room, &Message)> {
    let all = world.rooms.iter().flat_map(|room| room.inbox.iter().map(move |it| (room, it)));
    all.filter(|(_, request)| world.rules.senders.sent(request) && !is_command(request))
}

fn is_command(message: &Message) -> bool {
    message.content.starts_with('/')
}

fn has_ended_without_a_post(world: &World, room: &Room, request: &Message) -> bool {
    let is_follower = room.shared.iter().any(|(follower, _)| *follower == request.id);
    let replies_to_stop =
        room.inbox.iter().filter(|it| it.content == "/stop").flat_map(|it| endings(room, it));
    let quote = format!("“{}”", request.content);
    let was_dropped = replies_to_stop.into_iter().any(|reply| reply.content.contains(&quote));
    world.declined.contains(&request.id) || is_follower || was_dropped
}

fn assert_followers_share_one_answer(world: &World, seed: u64) {
    for room in &world.rooms {
        let find = |id: &String| room.inbox.iter().find(|message| message.id == *id).unwrap();
        for (follower, first) in &room.shared {
            assert!(world.read_in_good_runs.contains(follower), "seed {seed}: {follower} is lost");
            assert!(find(follower).from_owner && find(first).from_owner, "seed {seed}");
            assert!(
                endings(room, find(follower)).is_empty(),
                "seed {seed}: {follower} is answered twice"
            );
            let is_answered =
                !endings(room, find(first)).is_empty() || world.declined.contains(first);
            assert!(is_answered, "seed {seed}: {first} has no answer");
        }
    }
}

fn assert_commands_are_answered(world: &World, seed: u64) {
    for room in &world.rooms {
        for command in room.inbox.iter().filter(|message| is_command(message)) {
            // If Band confirms neither, one notice may stand for two equal ones.
            let is_about_an_equal = |post: &Posted| {
                room.inbox.iter().any(|it| it.content == command.content && it.time() == post.about)
            };
            let is_reply =
                |post: &Posted| is_about_an_equal(post) && post.message.time() > command.time();
            assert!(room.posts.iter().any(is_reply), "seed {seed}: {command:#?}");
        }
    }
    assert!(!world.runs.iter().any(|(_, brief)| is_command(&brief.mention.message)), "seed {seed}");
}

/// The answers to `request`, and the notices that there will be none.
fn endings<'a>(room: &'a Room, request: &Message) -> Vec<&'a Message> {
    let sent = request.time();
    let about_it = room.posts.iter().filter(|post| post.about == sent).map(|post| &post.message);
    about_it.filter(|post| matches!(post.notice, None | Some(Notice::NoAnswer))).collect()
}

fn assert_all_is_settled(world: &World, seed: u64) {
    for request in world.rooms.iter().flat_map(|room| &room.inbox) {
        let last_error = request.attempt_details.last().and_then(|last| last.error.as_deref());
        let is_settled = match request.status {
            _ if !world.rules.senders.sent(request) => request.status.is_none(),
            Some(Delivery::Processed) => true,
            _ => last_error.is_some_and(|error| error.starts_with("Given up: ")),
        };
        assert!(is_settled, "seed {seed}: {request:#?}");
    }
    for saved in world.disk.values() {
        assert_eq!(saved.verdict, None, "seed {seed}");
    }
}

fn assert_people_are_answered_in_order(world: &World, seed: u64) {
    for room in &world.rooms {
        let is_in_order =
            |it: &&Message| it.from_owner && !is_command(it) && !room.reopened.contains(&it.id);
        let from_owner = room.inbox.iter().filter(is_in_order);
        let times = from_owner.flat_map(|request| endings(room, request)).map(Message::time);
        assert!(times.is_sorted(), "seed {seed}");
    }
}
