//! Far more rooms than the command keeps.

use std::time::Duration;

use band_mcp_sandbox::Fault;
use band_mcp_tests::{World, assert_says, eventually};
use futures::future::join_all;
use serde_json::json;

use crate::{SEND, WAIT, process::Launch, to};

#[tokio::test]
async fn over_a_thousand_rooms_nothing_crosses_order_holds_and_the_cache_stays_bounded() {
    let world = World::new().await;
    // Each room has a guest of its own, whom another room's roster would not find.
    let guest = |number| format!("guest-{number}");
    let open = |number| {
        (number, world.band.room("Desk", [&world.scout, &world.band.user(&guest(number))]))
    };
    let rooms: Vec<_> = (0..1_000).map(open).collect();
    let (_process, client) = Launch::new(&world).stdio().await;
    world.band.inject(Fault::delay(Duration::from_millis(20)).chance(0.3, 1));

    let tasks = rooms.chunks(20).map(|rooms| {
        let (client, rooms) = (client.clone(), rooms.to_vec());
        tokio::spawn(async move {
            for (number, room) in rooms {
                let (here, mut sends) = (client.in_room(&room), Vec::new());
                for text in ["a", "b", "c"] {
                    sends.push(here.begin(SEND, to(&guest(number), text)).await);
                }
                for send in sends {
                    send.answer().await.json();
                }
            }
        })
    });
    join_all(tasks).await.into_iter().for_each(Result::unwrap);

    for (number, room) in &rooms {
        let expected = ["a", "b", "c"].map(|text| format!("dana/scout: @guest-{number} {text}"));
        assert_eq!(room.transcript(), expected);
    }
    assert_eq!((world.roster_reads(), world.posts()), (1_000, 3_000));

    // The first room has left the cache, so it costs one more look at its roster.
    for text in ["d", "e"] {
        client.in_room(&rooms[0].1).ok(SEND, to("guest-0", text)).await;
    }
    assert_eq!(world.roster_reads(), 1_001);
}

#[tokio::test]
async fn a_room_that_is_evicted_while_writes_wait_keeps_their_order_and_knows_a_twin() {
    let world = World::new().await;
    let (_process, client) = Launch::new(&world).stdio().await;
    let here = client.in_room(&world.launch);
    world.band.inject(Fault::delay(Duration::from_hours(1)).times(1));
    let stuck = here.begin(SEND, to("dana", "Never")).await;
    eventually(|| world.roster_reads() == 1).await;
    let first = here.begin(SEND, to("dana", "First")).await;

    // Each is resolved to a room, and then refused without a request.
    let elsewhere = |number| json!({"chat_id": format!("room-{number}"), "after": "nonsense"});
    for refused in join_all((0..200).map(|number| client.call(WAIT, elsewhere(number)))).await {
        assert_says!(refused.error(), "`after`");
    }
    let second = here.begin(SEND, to("dana", "Second")).await;
    let twin = here.begin(SEND, to("dana", "First")).await;
    client.catch_up().await;
    stuck.cancel().await;

    assert_eq!(first.answer().await.json(), twin.answer().await.json());
    second.answer().await.json();
    assert_eq!(world.launch.transcript(), ["dana/scout: @dana First", "dana/scout: @dana Second"]);
}
