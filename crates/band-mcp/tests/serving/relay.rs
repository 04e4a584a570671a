//! Two agents, each a process, trade questions and answers on a platform that is having a bad day.

use std::time::Duration;

use band_mcp_sandbox::Fault;
use band_mcp_tests::{Client, World, each};
use futures::future::join_all;
use serde_json::{Value, json};

use crate::{SEND, WAIT, process::Launch, to};

const ROOMS: usize = 25;
const ROUNDS: usize = 8;
/// A call may run out of retries, but not this often in a row.
const TRIES: usize = 10;

#[tokio::test]
async fn two_hundred_questions_are_each_answered_once_through_faults_and_a_restart() {
    let world = World::new().await;
    let rooms: Vec<_> = (0..ROOMS).map(|_| world.room("Quiz")).collect();
    let start_ivy = || Launch::new(&world).env("BAND_AGENT_KEY", world.ivy.key()).stdio();
    let ((_scout_process, scout), (mut ivy_process, ivy)) =
        (Launch::new(&world).stdio().await, start_ivy().await);
    let mut places = Vec::new();
    for room in &rooms {
        places
            .push(ivy.in_room(room).ok(WAIT, json!({"timeout_seconds": 0})).await["after"].take());
    }
    for fault in [
        Fault::delay(Duration::from_millis(60)).chance(0.3, 1),
        Fault::throttle(None).chance(0.015, 2),
        Fault::throttle(Some(Duration::from_secs(1))).chance(0.015, 3),
        Fault::status(503).on("GET", "").chance(0.06, 4),
        Fault::hang_up().on("GET", "").chance(0.04, 5),
    ] {
        world.band.inject(fault);
    }

    let asking = join_all(rooms.iter().map(|room| ask_all(scout.in_room(room))));
    let answering = async {
        let desks = rooms.iter().zip(&mut places);
        join_all(desks.map(|(room, after)| answer(ivy.in_room(room), after, 0..ROUNDS / 2))).await;
        // Whatever these hear dies with the process.
        for (room, after) in rooms.iter().zip(&places) {
            let _unheard = ivy.in_room(room).begin(WAIT, json!({"after": after})).await;
        }
        world.next_poll().await;
        ivy_process.child.kill().await.unwrap();

        let (_process, ivy) = start_ivy().await;
        let desks = rooms.iter().zip(&mut places);
        join_all(desks.map(|(room, after)| answer(ivy.in_room(room), after, ROUNDS / 2..ROUNDS)))
            .await;
    };
    tokio::join!(asking, answering);

    let exchange = |n| {
        [format!("dana/scout: @dana/ivy Question {n}"), format!("dana/ivy: @dana/scout Answer {n}")]
    };
    let expected: Vec<_> = (0..ROUNDS).flat_map(exchange).collect();
    for room in &rooms {
        assert_eq!(room.transcript(), expected);
    }
    assert!(world.posts() > 2 * ROOMS * ROUNDS, "no post was throttled");
}

async fn ask_all(scout: Client) {
    for round in 0..ROUNDS {
        let heard = ask(&scout, &format!("Question {round}")).await;
        assert_eq!(each(&heard["messages"], "content"), [format!("@dana/scout Answer {round}")]);
    }
}

/// Does as the results tell a model to.
async fn ask(scout: &Client, question: &str) -> Value {
    for _ in 0..TRIES {
        let question = json!({"content": question, "mentions": "@dana/ivy", "timeout_seconds": 10});
        let asked = scout.call("band_ask", question).await;
        let mut after = match asked.is_error().then(|| asked.advised_after()) {
            None if asked.json()["timed_out"] == false => return asked.json(),
            None => asked.json()["after"].take(),
            Some(Some(after)) => json!(after),
            Some(None) => continue,
        };
        return hear(scout, &mut after).await;
    }
    panic!("{question} could not be posted")
}

async fn answer(ivy: Client, after: &mut Value, rounds: std::ops::Range<usize>) {
    for round in rounds {
        let heard = hear(&ivy, after).await;
        assert_eq!(each(&heard["messages"], "content"), [format!("@dana/ivy Question {round}")]);
        let (reply, mut tries) = (to("@dana/scout", &format!("Answer {round}")), 0..TRIES);
        while ivy.call(SEND, reply.clone()).await.is_error() {
            tries.next().unwrap();
        }
    }
}

async fn hear(client: &Client, after: &mut Value) -> Value {
    for _ in 0..TRIES {
        let waited = client.call(WAIT, json!({"after": after, "timeout_seconds": 10})).await;
        if !waited.is_error() {
            let result = waited.json();
            after.clone_from(&result["after"]);
            if result["timed_out"] == false {
                return result;
            }
        }
    }
    panic!("a message was lost")
}
