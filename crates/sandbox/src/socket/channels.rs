//! Answers what a client sends: heartbeats, joins and leaves.

use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;

use crate::{
    api,
    subscriptions::{Header, SocketId, Sockets, Topic, UNMATCHED},
    world::World,
};

type Frame = (Value, Value, String, String, IgnoredAny);

pub(super) fn receive(world: &World, sockets: &mut Sockets, id: SocketId, text: &str) {
    let Some(person) = sockets.person(id) else { return };
    let Ok((join_ref, reference, topic, event, _)) = serde_json::from_str::<Frame>(text) else {
        let reason = "a frame is [join_ref, ref, topic, event, payload]";
        return sockets.close(id, CloseCode::Invalid, reason);
    };
    let header =
        Header { join_ref: &join_ref, reference: &reference, topic: &topic, event: "phx_reply" };
    let ok = |response: Value| json!({ "status": "ok", "response": response });
    let error = |reason: &str| json!({ "status": "error", "response": { "reason": reason } });

    let is_current_join = sockets.join_ref(id, &topic).map(|current| *current == join_ref);
    match (event.as_str(), is_current_join) {
        ("heartbeat", _) if topic == "phoenix" => sockets.send(id, header, &ok(json!({}))),
        ("phx_join", _) => match Topic::for_join(&topic, person, world) {
            Ok(joined) => {
                sockets.join(id, joined, &topic, &join_ref);
                sockets.send(id, header, &ok(api::join_response(world, joined)));
            }
            Err(reason) => sockets.send(id, header, &error(reason)),
        },
        // Phoenix ignores what was meant for an earlier join.
        (_, Some(false)) => {}
        ("phx_leave", Some(true)) => {
            sockets.leave(id, &topic);
            sockets.send(id, header, &ok(json!({})));
            let closed = Header { reference: &join_ref, event: "phx_close", ..header };
            sockets.send(id, closed, &json!({}));
        }
        ("phx_leave", None) => sockets.send(id, header, &ok(json!({}))),
        (_, Some(true)) => sockets.send(id, header, &error("writes go through the REST API")),
        (_, None) => sockets.send(id, header, &error(UNMATCHED)),
    }
}
