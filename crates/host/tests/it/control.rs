//! Stop, play and interrupt, and sharing an agent with another runtime.

use band_mcp_host::Turn;
use band_mcp_sandbox::Fault;
use band_mcp_tests::{World, eventually};
use tokio_util::sync::CancellationToken;

use crate::support::{Starts, attempts, exchange, host, processed, said, start, tell};

const SOCKET: &str = "/socket/websocket";

async fn until_commands_are_heard(world: &World) {
    let is_control = |topic: &String| topic.starts_with("agent_control:");
    eventually(|| world.band.topics(&world.scout).iter().any(is_control)).await;
}

#[tokio::test]
async fn a_stop_ends_the_turn_of_its_room_and_play_runs_it_again() {
    let (world, starts) = (World::new().await, Starts::default());
    let _running = start(host(&world), starts.agent());
    until_commands_are_heard(&world).await;
    let room = world.room("Stopped");
    let id = tell(&world, &room, "hang");
    starts.reach(1).await;
    room.stop(&world.scout);
    exchange(&world, "The slot is free").await;
    assert!(said(&room).is_empty());

    room.resume(&world.scout);
    processed(&world, &room, &id).await;
    assert_eq!(starts.all(), ["hang", "The slot is free", "hang"]);
    assert_eq!(attempts(&world, &room, &id), ["failed", "success"]);
}

#[tokio::test]
async fn a_stop_whose_command_was_lost_is_noticed_and_outlasts_a_restart() {
    let (world, starts) = (World::new().await, Starts::default());
    let first = start(host(&world), starts.agent());
    let room = world.room("Stopped");
    let id = tell(&world, &room, "hang");
    starts.reach(1).await;
    world.band.inject(Fault::lose_push().on("agent.control", "").times(1));
    room.stop(&world.scout);
    exchange(&world, "The slot is free").await;
    first.stop().await;

    let _second = start(host(&world), starts.agent());
    eventually(|| world.band.requests("POST", "/failed") == 1).await;
    until_commands_are_heard(&world).await;
    room.resume(&world.scout);
    processed(&world, &room, &id).await;
    assert_eq!(attempts(&world, &room, &id), ["failed", "success"]);
    assert_eq!(said(&room), ["@dana hang"]);
}

#[tokio::test]
async fn an_interrupted_turn_is_processed_with_a_notice() {
    let (world, starts) = (World::new().await, Starts::default());
    let _running = start(host(&world), starts.agent());
    until_commands_are_heard(&world).await;
    let id = tell(&world, &world.launch, "hang");
    tell(&world, &world.launch, "next");
    starts.reach(1).await;
    world.band.interrupt(&world.scout);
    exchange(&world, "last").await;

    assert_eq!(attempts(&world, &world.launch, &id), ["success"]);
    let notice = "@dana [band-mcp] No answer: My owner interrupted my work on “hang”.";
    assert_eq!(said(&world.launch), [notice, "@dana next", "@dana last"]);
}

#[tokio::test]
async fn it_takes_nothing_while_another_runtime_holds_the_agent() {
    let (world, theirs, ours) = (World::new().await, Starts::default(), Starts::default());
    let other = start(host(&world), theirs.agent());
    until_commands_are_heard(&world).await;
    let _running = start(host(&world), ours.agent());
    eventually(|| world.band.requests("GET", SOCKET) >= 3).await;
    exchange(&world, "first").await;
    other.stop().await;
    exchange(&world, "second").await;

    assert_eq!([theirs.all(), ours.all()], [["first"], ["second"]]);
}

#[tokio::test]
async fn a_runtime_that_takes_over_ends_the_turn_which_goes_on_once_it_has_left() {
    let (world, starts) = (World::new().await, Starts::default());
    let _running = start(host(&world), starts.agent());
    until_commands_are_heard(&world).await;
    let id = tell(&world, &world.launch, "hang");
    eventually(|| !world.launch.working().is_empty()).await;

    // Our own client never evicts, so this is the bare upgrade.
    let url = format!("{}/api/v1{SOCKET}?vsn=2.0.0", world.band.url());
    let upgrade = (band_mcp_tests::http().get(url).header("x-api-key", world.scout.key()))
        .header("connection", "Upgrade")
        .header("upgrade", "websocket")
        .header("sec-websocket-version", "13")
        .header("sec-websocket-key", "AAAAAAAAAAAAAAAAAAAAAA==");
    let other = upgrade.send().await.unwrap().upgrade().await.unwrap();
    eventually(|| world.launch.working().is_empty() && world.band.requests("GET", SOCKET) >= 3)
        .await;
    assert_eq!(starts.all(), ["hang"]);

    drop(other);
    exchange(&world, "next").await;
    assert_eq!(starts.all(), ["hang", "hang", "next"]);
    assert_eq!(attempts(&world, &world.launch, &id), ["failed", "success"]);
}

#[tokio::test]
async fn without_any_socket_it_polls() {
    for status in [404, 503] {
        let world = World::new().await;
        world.band.inject(Fault::status(status).on("GET", SOCKET));
        let _running = start(host(&world), Starts::default().agent());
        exchange(&world, "Hello").await;
        assert_eq!(said(&world.launch), ["@dana Hello"]);
    }
}

#[tokio::test]
async fn an_answer_is_dropped_if_a_runtime_that_got_the_lost_socket_has_answered() {
    let (world, gate) = (World::new().await, CancellationToken::new());
    let opened = gate.clone();
    let first = start(host(&world), move |turn: Turn| {
        let gate = opened.clone();
        async move {
            gate.cancelled().await;
            Ok(format!("first: {}", turn.text()))
        }
    });
    until_commands_are_heard(&world).await;
    let id = tell(&world, &world.launch, "one");
    eventually(|| !world.launch.working().is_empty()).await;

    let (hold, reconnect) = Fault::hold();
    world.band.inject(hold.on("GET", SOCKET).times(1));
    world.band.drop_sockets(&world.scout);
    eventually(|| world.band.requests("GET", SOCKET) == 2).await;
    let standby = start(host(&world), Starts::default().agent());
    processed(&world, &world.launch, &id).await;
    reconnect.release();
    eventually(|| world.band.requests("GET", SOCKET) >= 4).await;
    gate.cancel();
    standby.stop().await;
    exchange(&world, "two").await;
    first.stop().await;

    assert_eq!(said(&world.launch), ["@dana one", "@dana first: two"]);
}

#[tokio::test]
async fn it_works_on_while_band_refuses_it_just_after_its_own_connection_has_dropped() {
    let world = World::new().await;
    let _running = start(host(&world), Starts::default().agent());
    until_commands_are_heard(&world).await;
    world.band.inject(Fault::status(409).on("GET", SOCKET));
    world.band.drop_sockets(&world.scout);
    eventually(|| world.band.requests("GET", SOCKET) >= 3).await;
    exchange(&world, "Hello").await;
    assert_eq!(said(&world.launch), ["@dana Hello"]);
}

#[tokio::test]
async fn a_reply_in_a_thread_gets_one_turn_although_no_list_has_it() {
    let (world, starts) = (World::new().await, Starts::default());
    let _running = start(host(&world), starts.agent());
    let is_room = |topic: &String| topic.starts_with("chat_room:");
    eventually(|| world.band.topics(&world.scout).iter().any(is_room)).await;
    world.launch.post_in_thread(&world.dana, "In a thread", [&world.scout]);
    eventually(|| !said(&world.launch).is_empty()).await;
    exchange(&world, "next").await;
    assert_eq!(said(&world.launch), ["@dana In a thread", "@dana next"]);
}
