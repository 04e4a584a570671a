//! Far more rooms than the command keeps.

use std::time::Duration;

use band_mcp_sandbox::Fault;
use band_mcp_tests::{World, eventually};
use futures::future::join_all;
use serde_json::json;

use crate::{SEND, process::Launch, to};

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
async fn a_room_that_is_evicted_with_a_write_on_its_way_keeps_its_order_and_knows_its_twin() {
    let world = World::new().await;
    let (_process, client) = Launch::new(&world).stdio().await;
    let here = client.in_room(&world.launch);
    world.band.inject(Fault::delay(Duration::from_secs(3)).on("POST", "").times(1));
    let mut calls = vec![here.begin(SEND, to("dana", "First")).await];
    eventually(|| world.posts() == 1).await;

    // Each is resolved to a room, and then refused without a request.
    for number in 0..200 {
        let elsewhere = json!({"chat_id": format!("room-{number}"), "after": "nonsense"});
        calls.push(client.begin(crate::WAIT, elsewhere).await);
    }
    let second = here.begin(SEND, to("dana", "Second")).await;
    let twin = here.ok(SEND, to("dana", "First")).await;

    assert_eq!(calls.remove(0).answer().await.json(), twin);
    second.answer().await.json();
    assert_eq!(world.launch.transcript(), ["dana/scout: @dana First", "dana/scout: @dana Second"]);
}
