//! Agents that fail, hosts that crash, and a Band that does both.

use std::time::Duration;

use band_mcp_host::{
    Turn,
    local_server::tools::{Draft, Mark},
};
use band_mcp_sandbox::{Fault, Feature};
use band_mcp_tests::{World, assert_says, eventually};

use crate::support::{Starts, attempts, exchange, host, notices, processed, said, start, tell};

#[tokio::test]
async fn a_failing_message_gets_its_attempts_and_one_notice_also_across_a_restart() {
    let (world, starts) = (World::new().await, Starts::default());
    let poison = tell(&world, &world.launch, "fail");
    for (limit, text) in [(2, "next"), (5, "after the restart")] {
        let running = start(host(&world).attempts(limit), starts.agent());
        exchange(&world, text).await;
        running.stop().await;
    }
    assert_eq!(starts.all(), ["fail", "fail", "next", "after the restart"]);
    assert_eq!(attempts(&world, &world.launch, &poison), ["failed", "failed"]);
    assert_eq!(notices(&world.launch), ["No answer: I could not finish “fail”, because it broke."]);
}

#[tokio::test]
async fn a_timeout_and_a_panic_are_failures() {
    let world = World::new().await;
    let limited = host(&world).turn_timeout(Duration::from_millis(50));
    let _running = start(limited, async |turn: Turn| {
        assert_ne!(turn.text(), "panic");
        if turn.text() == "hang" {
            std::future::pending::<()>().await;
        }
        Ok(turn.text().into())
    });
    let ids = ["hang", "panic"].map(|text| tell(&world, &world.launch, text));
    exchange(&world, "fine").await;

    assert_eq!(ids.map(|id| attempts(&world, &world.launch, &id)), [["failed"], ["failed"]]);
    let marks = format!("{:?}", world.launch.messages());
    assert_says!(marks, "took longer than 0.05 s", "the agent panicked");
}

#[tokio::test]
async fn after_a_crash_a_turn_runs_again_unless_it_had_posted() {
    let (world, starts) = (World::new().await, Starts::default());
    let texts = ["hang", "post to dana, then hang"];
    let rooms = texts.map(|text| world.room(text));
    // An answer to an earlier message says nothing about this one, though it comes after it.
    tell(&world, &rooms[0], "earlier");
    let ids = [0, 1].map(|n| tell(&world, &rooms[n], texts[n]));
    let first = start(host(&world).max_turns(2), starts.agent());
    eventually(|| starts.all().len() == 3 && rooms.iter().all(|it| said(it).len() == 1)).await;
    first.crash().await;

    let _second = start(host(&world), starts.agent());
    for room in &rooms {
        processed(&world, room, &tell(&world, room, "next")).await;
    }
    let outcomes = [0, 1].map(|n| attempts(&world, &rooms[n], &ids[n]).join(" "));
    assert_eq!(outcomes, ["failed success", "failed"]);
    assert_eq!(said(&rooms[0]), ["@dana earlier", "@dana hang", "@dana next"]);
    assert_says!(said(&rooms[1])[1], "No answer: ", "may be incomplete");
}

#[tokio::test]
async fn a_question_for_permission_is_no_answer() {
    let world = World::new().await;
    let id = tell(&world, &world.launch, "Tidy up");
    let first = start(host(&world), async |turn: Turn| Ok(turn.ask_owner("rm").await.to_string()));
    eventually(|| said(&world.launch).len() == 1).await;
    first.crash().await;

    let _second = start(host(&world), async |turn: Turn| Ok(turn.history().len().to_string()));
    processed(&world, &world.launch, &id).await;
    assert_eq!(said(&world.launch)[1..], ["@dana 0"]);
}

#[tokio::test]
async fn an_answer_that_band_stored_without_confirming_is_found_and_not_sent_again() {
    let (world, starts) = (World::new().await, Starts::default());
    let _running = start(host(&world), starts.agent());
    let (hold, gate) = Fault::hold();
    world.band.inject(hold.on("POST", "/processing").times(1));
    let id = tell(&world, &world.launch, "[band-mcp] for @dana");
    eventually(|| world.band.requests("POST", "/processing") == 1).await;
    world.band.inject(Fault::hang_up_after_storing().on("POST", "/messages").times(1));
    gate.release();
    processed(&world, &world.launch, &id).await;

    assert_eq!(said(&world.launch).len(), 1);
    assert_says!(said(&world.launch)[0], "(band-mcp) for");
}

#[tokio::test]
async fn under_any_mix_of_faults_each_mention_is_run_and_answered_once() {
    let worlds = (0..4_u64).map(async |seed| {
        let (world, starts) = (World::new().await, Starts::default());
        // A post that is lost costs half a minute, so only the machine's own tests lose one.
        let faults = [
            Fault::status(503).on("GET", ""),
            Fault::status_after_storing(500),
            Fault::hang_up().on("*", "/process"),
            Fault::hang_up_after_storing(),
            Fault::throttle(None),
            Fault::drop_socket(),
        ];
        for (n, fault) in (0..).zip(faults) {
            world.band.inject(fault.chance(0.04, seed * 10 + n).times(4));
        }
        let rooms = ["A", "B", "C", "D"].map(|title| world.room(title));
        let _running = start(host(&world), starts.agent());
        let mut dice = fastrand::Rng::with_seed(seed);
        let mut told = rooms.each_ref().map(|_| Vec::new());
        for n in 0..16 {
            let room = dice.usize(..rooms.len());
            told[room].push((tell(&world, &rooms[room], &n.to_string()), format!("@dana {n}")));
        }
        for (room, told) in rooms.iter().zip(told) {
            for (id, _) in &told {
                processed(&world, room, id).await;
                assert_eq!(attempts(&world, room, id), ["success"], "seed {seed}");
            }
            let expected: Vec<_> = told.into_iter().map(|(_, answer)| answer).collect();
            assert_eq!(said(room), expected, "seed {seed}");
        }
        assert_eq!(starts.all().len(), 16, "seed {seed}");
    });
    futures::future::join_all(worlds).await;
}

#[tokio::test]
async fn too_long_an_answer_becomes_a_file_or_is_cut() {
    let world = World::new().await;
    let _running = start(host(&world), async |_: Turn| Ok("é".repeat(300_000)));
    exchange(&world, "As a file").await;
    world.band.set_feature(Feature::Files, false);
    exchange(&world, "Cut").await;

    let said = said(&world.launch);
    assert!(said[0].len() < 5_000 && said[0].ends_with("in the file.]"));
    assert!(said[1].len() > 520_000 && said[1].ends_with("too long for a message.]"));
    let files = world.client_in_launch().await;
    world.band.set_feature(Feature::Files, true);
    let files = files.call("band_list_room_files", serde_json::json!({})).await.json();
    assert_eq!(files["files"][0]["bytes"], 600_000);
}

#[tokio::test]
async fn an_answer_to_someone_who_has_left_is_given_up_and_blocks_nothing() {
    let (world, starts) = (World::new().await, Starts::default());
    let _running = start(host(&world), starts.agent());
    let (hold, gate) = Fault::hold();
    world.band.inject(hold.on("POST", "/processing"));
    let id = world.ivy_says("Hello");
    eventually(|| world.band.requests("POST", "/processing") == 1).await;
    world.launch.remove(&world.ivy);
    gate.release();
    exchange(&world, "next").await;

    assert_eq!(starts.all(), ["Hello", "next"]);
    assert_eq!(attempts(&world, &world.launch, &id), ["failed"]);
}

#[tokio::test]
async fn a_message_that_the_agent_marks_as_failed_and_answers_is_processed() {
    let world = World::new().await;
    let _running = start(host(&world), async |turn: Turn| {
        turn.caller().mark(&turn.mention().message.id, &Mark::Failed("Too hard".into())).await?;
        Ok("I could not".into())
    });
    exchange(&world, "Try").await;
    assert_eq!(said(&world.launch), ["@dana I could not"]);
}

#[tokio::test]
async fn what_a_failed_turn_has_merely_heard_gets_a_turn_of_its_own() {
    let world = World::new().await;
    let _running = start(host(&world), async |turn: Turn| {
        if turn.text() != "first" {
            return Ok(turn.text().into());
        }
        let mut conversation = turn.caller().conversation();
        conversation.wait(Duration::ZERO).await?;
        turn.caller().send(&Draft::new("On it", ["dana"])).await?;
        conversation.wait(Duration::from_mins(1)).await?;
        Err("it broke".into())
    });
    tell(&world, &world.launch, "first");
    eventually(|| !said(&world.launch).is_empty()).await;
    tell(&world, &world.launch, "second");
    exchange(&world, "third").await;
    assert_eq!(said(&world.launch)[2..], ["@dana second", "@dana third"]);
}

#[tokio::test]
async fn a_history_or_an_upload_that_always_fails_costs_no_answer() {
    let (history, upload) = (World::new().await, World::new().await);
    history.band.inject(Fault::status(501).on("GET", "/context"));
    upload.band.inject(Fault::status(501).on("PUT", "/files"));
    let worlds = [history, upload].map(async |world| {
        let _running = start(host(&world), async |turn: Turn| Ok(turn.text().repeat(300_000)));
        exchange(&world, "Go").await;
        assert_eq!(said(&world.launch).len(), 1);
    });
    futures::future::join_all(worlds).await;
}

#[tokio::test]
async fn a_proxys_redirect_is_outwaited() {
    let world = World::new().await;
    world.band.inject(Fault::status(302).on("GET", "/chats").times(1));
    let _running = start(host(&world), Starts::default().agent());
    exchange(&world, "Hello").await;
    assert_eq!(said(&world.launch), ["@dana Hello"]);
}
