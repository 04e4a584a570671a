//! Hearing a mention in any room: by polling, by push, and through every fault.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use band_mcp_sandbox::{Fault, Room};
use band_mcp_tests::{Client, PATIENCE, World, assert_says, each, eventually};
use band_mcp_tools::{ErrorKind, Mentions, Options, Scope, Senders};
use fastrand::Rng;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::{WAIT, heard, now};

const INBOX: &str = "band_check_inbox";

fn pushing() -> Options {
    Options::default().push(true)
}

fn mentions(world: &World, scope: Scope, options: Options) -> Mentions {
    world.platform_with(options).no_room().acting_as(scope).unwrap().mentions()
}

async fn next_text(mentions: &mut Mentions) -> String {
    timeout(PATIENCE, mentions.next()).await.unwrap().unwrap().message.content
}

fn is_joined(world: &World, room: &Room) -> bool {
    world.band.topics(&world.scout).contains(&format!("chat_room:{}", room.id()))
}

async fn wait(client: &Client) -> Value {
    client.ok(INBOX, json!({"timeout_seconds": 25})).await
}

#[tokio::test]
async fn a_wait_hears_any_room_even_one_joined_meanwhile() {
    for (options, tool) in [
        (Options::default(), INBOX),
        (pushing(), INBOX),
        (Options::default(), "band_check_my_inbox"),
        (pushing(), "band_check_my_inbox"),
    ] {
        let world = World::new().await;
        let client = world.server_with(options).connect().await;
        let waiting = client.begin(tool, json!({"timeout_seconds": 25})).await;
        world.next_poll().await;

        let room = world.room("New");
        room.post(&world.ivy, "Over here", [&world.scout, &world.dana]);
        let result = waiting.answer().await.json();
        assert_eq!(each(&result["messages"], "chat_id"), [room.id()]);
        assert_eq!(each(&result["messages"], "chat_title"), ["New"]);
    }
}

#[tokio::test]
async fn touched_work_shows_its_state_and_neither_ends_a_wait_nor_hides_what_does() {
    let world = World::new().await;
    let client = world.client().await;
    let failed: Vec<_> = (0..3).map(|_| world.ivy_says("Too hard")).collect();
    let mark = json!({"message_ids": failed, "status": "failed", "error": "Crashed"});
    client.in_room(&world.launch).ok("band_mark_message", mark).await;

    let old = client.ok(INBOX, json!({})).await["messages"][0].take();
    assert_eq!([&old["status"], &old["attempts"]], [&json!("failed"), &json!(1)]);
    let waiting = client.begin(INBOX, json!({"timeout_seconds": 25, "limit": 2})).await;
    world.next_poll().await;
    world.next_poll().await;
    world.launch.post(&world.dana, "New", [&world.scout]);

    let result = waiting.answer().await.json();
    assert_eq!(heard(&result), ["@dana/scout Too hard", "@dana/scout New"]);
    let new = &result["messages"][1];
    assert_eq!((new.get("status"), &new["from_owner"]), (None, &json!(true)));
    assert_eq!((old.get("from_owner"), &result["has_more"]), (None, &json!(true)));
}

#[tokio::test]
async fn a_check_that_runs_out_of_time_says_so_and_goes_on() {
    let world = World::new().await;
    let slow = world.room("Slow");
    world.room("Newest");
    world.ivy_says("In the oldest room");
    let (hold, gate) = Fault::hold();
    world.band.inject(hold.on("GET", slow.id()));
    let client = world.server().timeout(Duration::from_secs(3)).connect().await;

    let first = client.ok(INBOX, json!({})).await;
    assert_eq!((heard(&first).len(), &first["has_more"]), (0, &json!(true)));
    gate.release();
    let rest = client.ok(INBOX, json!({"cursor": first["next_cursor"]})).await;
    assert_eq!(
        (heard(&rest), &rest["has_more"]),
        (vec!["@dana/scout In the oldest room"], &json!(false))
    );
    assert_eq!([&first["rooms_checked"], &rest["rooms_checked"]], [1, 2]);
    assert_says!(client.call(INBOX, json!({"cursor": "nonsense"})).await.error(), "`cursor`");
}

#[tokio::test]
async fn with_push_later_waits_read_only_the_room_that_was_pushed() {
    let world = World::new().await;
    let rooms: Vec<_> = (0..5).map(|_| world.room("Quiet")).collect();
    let client = world.server_with(pushing()).connect().await;
    // Until a whole wait makes no request, which shows that every room has caught up with its join.
    let requests = || world.band.requests("GET", "/chats");
    let mut before = usize::MAX;
    while std::mem::replace(&mut before, requests()) != requests()
        || !is_joined(&world, &world.launch)
    {
        assert_eq!(client.ok(INBOX, json!({"timeout_seconds": 1})).await["has_more"], false);
    }

    let polls = world.polls();
    rooms[3].post(&world.ivy, "Now", [&world.scout]);
    assert_eq!(heard(&wait(&client).await), ["@dana/scout Now"]);
    assert_eq!(world.polls(), polls + 1);
}

#[tokio::test]
async fn a_second_socket_evicts_nobody_and_its_owner_still_hears() {
    let world = World::new().await;
    let mut first = mentions(&world, Scope::Agent, pushing());
    world.ivy_says("One");
    assert_eq!(next_text(&mut first).await, "@dana/scout One");
    eventually(|| is_joined(&world, &world.launch)).await;

    let mut second = mentions(&world, Scope::Agent, pushing());
    assert_eq!(next_text(&mut second).await, "@dana/scout One");
    eventually(|| world.band.requests("GET", "/socket") >= 3).await;
    world.ivy_says("Two");
    for stream in [&mut first, &mut second] {
        assert_eq!(next_text(stream).await, "@dana/scout Two");
    }
    drop(second);
    assert!(is_joined(&world, &world.launch));
    assert_eq!(world.band.requests("POST", ""), 0);
}

#[tokio::test]
async fn without_push_no_socket_is_opened_and_a_revoked_key_ends_the_stream() {
    let world = World::new().await;
    let mut stream = mentions(&world, Scope::Agent, Options::default());
    world.ivy_says("One");
    next_text(&mut stream).await;
    assert_eq!(world.band.requests("GET", "/socket"), 0);

    world.band.inject(Fault::status(401));
    let error = timeout(PATIENCE, stream.next()).await.unwrap().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unauthorized);
}

#[tokio::test]
async fn senders_are_chosen_by_handle_or_by_owner_and_never_by_name() {
    let world = World::new().await;
    let bo = world.band.user("bo");
    bo.rename("dana/ivy");
    world.launch.add(&bo);
    for sender in [&world.dana, &world.ivy, &bo] {
        world.launch.post(sender, "Hello", [&world.scout]);
    }
    let mut stream = mentions(&world, Scope::Agent, Options::default());
    let messages = [stream.next().await, stream.next().await, stream.next().await];
    let messages = messages.map(|mention| mention.unwrap().message);
    for (items, expected) in [
        (&["anyone"][..], [true, true, true]),
        (&["Owner"], [true, true, false]),
        (&["dana/*"], [false, true, false]),
        (&[" @BO", "dana"], [true, false, true]),
        (&["@owner"], [false, false, false]),
    ] {
        assert_eq!(
            messages.each_ref().map(|it| Senders::new(items).sent(it)),
            expected,
            "{items:?}"
        );
    }
}

/// Posts, joins and leaves at random. Returns what must be heard, and what may be.
async fn make_trouble(world: &World, rng: &mut Rng) -> (HashSet<String>, HashSet<String>) {
    let (mut rooms, mut optional) = (vec![(world.room("First"), Vec::new())], HashSet::new());
    for _ in 0..150 {
        let room = rng.usize(..rooms.len());
        match rng.u8(..20) {
            0 | 1 => rooms.push((world.room("Joined"), Vec::new())),
            2 if rooms.len() > 1 => {
                let (left, posted) = rooms.swap_remove(room);
                optional.extend(posted);
                left.remove(&world.scout);
                left.post(&world.ivy, "After it left", [&world.scout]);
            }
            3 => world.band.drop_sockets(&world.scout),
            choice => {
                let behind = Duration::from_secs(if choice < 8 { rng.u64(..30) } else { 0 });
                let (room, posted) = &mut rooms[room];
                posted.push(room.post_late(&world.ivy, "Hello", [&world.scout], behind));
            }
        }
        // Not a wait for anything: it spreads the events over the polls and the reconnections.
        tokio::time::sleep(Duration::from_millis(rng.u64(..40))).await;
    }
    (rooms.into_iter().flat_map(|(_, posted)| posted).collect(), optional)
}

#[tokio::test]
async fn through_every_fault_each_mention_comes_once_and_none_from_a_room_that_was_left() {
    let run = async |seed| {
        let (world, mut rng) = (World::new().await, Rng::with_seed(seed));
        world.band.inject(Fault::lose_push().chance(0.3, seed));
        world.band.inject(Fault::drop_socket().chance(0.03, seed + 1));
        world.band.inject(Fault::throttle(None).chance(0.03, seed + 2));
        world.band.inject(Fault::status(503).chance(0.05, seed + 3));
        let options = pushing().sweep(Duration::from_secs(1)).poll_rate(100.0);
        let mut stream = mentions(&world, Scope::Agent, options);
        let (heard, mut hearing) = tokio::sync::mpsc::unbounded_channel();
        tokio::spawn(async move {
            while heard.send(stream.next().await.unwrap().message.id).is_ok() {}
        });

        let (mut due, mut optional) = make_trouble(&world, &mut rng).await;
        // A last round of messages comes after any that a room would repeat.
        for last_round in [false, true] {
            while !due.is_empty() {
                let id = timeout(PATIENCE, hearing.recv()).await.unwrap().unwrap();
                assert!(due.remove(&id) || optional.remove(&id), "seed {seed}: twice, or too late");
            }
            due.extend((!last_round).then(|| world.ivy_says("Last")));
        }
    };
    futures::future::join_all((0..4).map(|seed| run(seed * 10))).await;
}

#[tokio::test]
async fn a_throttled_wait_says_so() {
    for (tool, room) in [(INBOX, false), (WAIT, true)] {
        let world = World::new().await;
        let client = world.client_in_launch().await;
        let mut arguments = json!({"timeout_seconds": 25});
        if room {
            arguments["after"] = now(&client).await;
        }
        world.band.inject(Fault::throttle(None).on("GET", "/messages").times(1));
        world.ivy_says("Late");
        let answer = client.call(tool, arguments).await;
        assert_eq!(heard(&answer.json()), ["@dana/scout Late"]);
        assert_says!(answer.notes(), "throttled");
    }
}

#[tokio::test]
async fn catching_up_on_many_rooms_by_turns_reads_each_backlog_once() {
    let world = World::new().await;
    let client = world.client().await;
    let mut rooms = Vec::new();
    for _ in 0..5 {
        let room = world.room("Busy");
        let client = client.in_room(&room);
        let after = now(&client).await;
        for _ in 0..150 {
            room.post(&world.ivy, &"x".repeat(1_000), [&world.scout]);
        }
        rooms.push((client, after));
    }
    let (polls, mut count) = (world.polls(), 0);
    while count < 5 * 150 {
        for (client, after) in &mut rooms {
            let mut result = client.ok(WAIT, json!({"after": after})).await;
            count += heard(&result).len();
            *after = result["after"].take();
        }
    }
    assert_eq!(world.polls() - polls, 5 * 2);
}

#[tokio::test]
async fn one_short_wait_after_another_reaches_every_room_within_the_budget() {
    let world = World::new().await;
    let client = world.server_with(Options::default().poll_rate(5.0)).connect().await;
    for _ in 0..30 {
        let room = world.room("Leftover");
        let id = room.post_late(&world.ivy, "Too hard", [&world.scout], Duration::from_hours(1));
        client
            .in_room(&room)
            .ok("band_mark_message", json!({"message_id": id, "status": "processing"}))
            .await;
    }
    let short = json!({"timeout_seconds": 0.1, "limit": 1});
    while client.ok(INBOX, short.clone()).await["rooms_checked"] != 31 && world.polls() < 31 {}

    world.ivy_says("In the oldest room");
    let (polls, start) = (world.polls(), Instant::now());
    while heard(&client.ok(INBOX, short.clone()).await) != ["@dana/scout In the oldest room"] {
        assert!(start.elapsed() < PATIENCE);
    }
    assert!((world.polls() - polls) as u64 <= 5 * (start.elapsed().as_secs() + 2));
}

#[tokio::test]
async fn a_wait_names_what_kept_it_from_a_room_and_shows_nothing_that_is_done_by_now() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let id = world.ivy_says("A job");
    client.ok("band_mark_message", json!({"message_id": id, "status": "processing"})).await;
    let listener = world.server_with(pushing()).connect().await;
    let waiting = listener.begin(INBOX, json!({"timeout_seconds": 8})).await;
    eventually(|| is_joined(&world, &world.launch) && world.polls() > 0).await;
    client.ok("band_mark_message", json!({"message_id": id})).await;
    assert!(heard(&waiting.answer().await.json()).is_empty());

    world.band.inject(Fault::status(503).on("GET", "/messages"));
    assert_says!(
        world.client().await.call(INBOX, json!({"timeout_seconds": 2})).await.error(),
        "503"
    );
}

#[tokio::test]
async fn the_stream_outwaits_a_roster_that_fails_for_a_while() {
    let world = World::new().await;
    world.band.inject(Fault::status(503).on("GET", "/participants").times(5));
    world.ivy_says("Hello");
    let mention = mentions(&world, Scope::Agent, Options::default()).next().await.unwrap();
    assert!(Senders::new(["dana/ivy"]).sent(&mention.message));
}
