//! The shared endpoint, and the rooms' own.

use std::time::Duration;

use band_mcp_local_server::LocalServer;
use futures::StreamExt;
use serde_json::json;

use crate::support::{
    Adapter, Client, EventStream, HTTP, TRANSPORTS, Transport, authorized, ping, room, status,
};

#[tokio::test]
async fn at_the_shared_endpoint_every_tool_asks_for_its_room_and_learns_it() {
    let server = Adapter::new().serve().await;
    for transport in TRANSPORTS {
        let client = Client::connect(transport, &server.endpoint()).await;

        let schemas = client.schemas().await;
        assert_eq!(schemas.len(), 4);
        assert!(schemas.iter().all(|(_, schema)| schema["required"] == json!(["chat_id"])));

        assert_eq!(client.call("topic", "deck").await.unwrap(), "all about deck");
        assert_eq!(client.call("whereabouts", "hold").await.unwrap(), "hold");
        assert!(
            client.call("whereabouts", "").await.unwrap_err().contains("`chat_id` is required")
        );
        assert!(client.call("topic", "gone").await.unwrap_err().contains(r#"no room "gone""#));
    }
}

#[tokio::test]
async fn at_a_rooms_endpoint_no_tool_asks_and_no_call_can_leave_the_room() {
    let server = Adapter::new().serve().await;
    for transport in TRANSPORTS {
        let client = Client::connect(transport, &server.open_room(&room("deck"))).await;

        let schemas = client.schemas().await;
        assert_eq!(schemas.len(), 4);
        assert!(schemas.iter().all(|(_, schema)| !schema.to_string().contains("chat_id")));

        assert_eq!(client.call("whereabouts", "").await.unwrap(), "deck");
        assert_eq!(
            client.call("topic", "payroll").await.unwrap(),
            "all about deck\nIgnored `chat_id`: this server is pinned to the room deck."
        );
    }
}

#[tokio::test]
async fn any_id_can_have_an_endpoint() {
    let server = Adapter::new().serve().await;
    for id in ["a/b?c#d", "%2e", ".", "..", "größe 1", "two\nlines", &"é".repeat(255)] {
        for transport in [Transport::Discover, Transport::LegacySse] {
            let client = Client::connect(transport, &server.open_room(&room(id))).await;
            assert_eq!(client.call("whereabouts", "").await.unwrap(), id);
        }
    }
}

#[tokio::test]
async fn a_token_opens_its_own_endpoint_and_no_other() {
    let adapter = Adapter::new();
    let (server, other_server) = (adapter.serve().await, adapter.serve().await);
    let endpoints = [
        server.endpoint(),
        server.open_room(&room("deck")),
        server.open_room(&room("hold")),
        other_server.open_room(&room("deck")),
    ];

    for (own, endpoint) in endpoints.iter().enumerate() {
        let stream = EventStream::open(endpoint).await;
        let tokens = endpoints.iter().map(|endpoint| endpoint.token()).chain([None]);
        for (whose, token) in tokens.enumerate() {
            let statuses = [
                status(ping(endpoint.url(), token)).await,
                status(authorized(HTTP.get(endpoint.sse_url()), token)).await,
                status(ping(stream.messages_url.as_str(), token)).await,
            ];
            assert_eq!(statuses, if whose == own { [200, 200, 202] } else { [401; 3] });
        }
    }
}

#[tokio::test]
async fn another_rooms_session_cannot_be_reached_through_ones_own_endpoint() {
    let server = Adapter::new().serve().await;
    let (deck, hold) = (server.open_room(&room("deck")), server.open_room(&room("hold")));
    let (ours, theirs) = (EventStream::open(&deck).await, EventStream::open(&hold).await);

    let mut crossed = ours.messages_url.clone();
    crossed.set_query(theirs.messages_url.query());

    assert_eq!(status(ping(crossed.as_str(), deck.token())).await, 404);
}

#[tokio::test]
async fn a_closed_room_is_refused_and_its_streams_end_while_others_go_on() {
    let server = Adapter::new().serve().await;
    let deck = server.open_room(&room("deck"));
    assert_eq!(server.open_room(&room("deck")).token(), deck.token());
    let mut stream = EventStream::open(&deck).await;
    let neighbour = Client::connect(Transport::LegacySse, &server.open_room(&room("hold"))).await;

    assert!(server.close_room(&room("deck")) && !server.close_room(&room("deck")));

    assert_eq!(stream.data.next().await, None);
    for url in [deck.url(), stream.messages_url.as_str()] {
        assert_eq!(status(ping(url, deck.token())).await, 401);
    }
    assert_eq!(neighbour.call("whereabouts", "").await.unwrap(), "hold");

    let reopened = server.open_room(&room("deck"));
    assert_eq!(status(ping(reopened.url(), reopened.token())).await, 200);
    assert_eq!(status(ping(reopened.url(), deck.token())).await, 401);
}

#[tokio::test]
async fn closing_a_room_ends_its_waits_and_lets_its_writes_finish() {
    let adapter = Adapter::new();
    let patient = LocalServer::builder(&adapter.engine).grace(Duration::MAX);
    let server = patient.start().await.unwrap();
    for transport in TRANSPORTS {
        let deck = server.open_room(&room("deck"));
        let waiting = adapter.begin(transport, &deck, "wait").await;
        let holding = adapter.begin(transport, &deck, "hold").await;

        server.close_room(&room("deck"));

        assert_eq!(waiting.await.unwrap().unwrap(), "closing");
        adapter.release();
        assert_eq!(holding.await.unwrap().unwrap(), "released");
    }
}
