//! The job that every client does: open a room, add a peer, and write to them.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{client::Client, process::Process};

/// Does the job in a new room.
pub(super) fn in_new_room(client: &mut Client, text: &str) -> Result<()> {
    let room = client.call("band_create_chatroom", &json!({}))?;
    add_and_send(client, json!({"chat_id": room}), text)
}

/// Does the job in the room that the endpoint is pinned to.
pub(super) fn in_pinned_room(client: &mut Client, text: &str) -> Result<()> {
    add_and_send(client, json!({}), text)
}

fn add_and_send(client: &mut Client, room: Value, text: &str) -> Result<()> {
    let (mut add, mut send) = (room.clone(), room);
    add["identifier"] = "dana/critic".into();
    client.call("band_add_participant", &add)?;
    (send["content"], send["mentions"]) = (content(text).into(), json!(["@dana/critic"]));
    client.call("band_send_message", &send).map(drop)
}

/// Checks the transcript on the stderr of `sandbox`: the message arrived once, and reached the peer.
pub(super) fn verify(sandbox: &mut Process, text: &str) -> Result<()> {
    let content = content(text);
    let answer = format!("dana/critic: @dana/scout I have read \"{content}\"");
    sandbox.until("show the peer's answer", |sandbox| {
        sandbox.stderr().is_ok_and(|transcript| transcript.contains(&answer))
    })?;
    let copies = sandbox.stderr()?.matches(&format!("dana/scout: @dana/critic {content}")).count();
    ensure!(copies == 1, "the message was stored {copies} times");
    Ok(())
}

/// It holds characters beyond ASCII, which a wrong encoding would spoil.
fn content(text: &str) -> String {
    format!("{text}: grüße 🦀")
}
