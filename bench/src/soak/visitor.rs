//! One client: it calls, sometimes hangs up, comes back, and notes what it was told.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use band_mcp_sandbox::Room;
use fastrand::Rng;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::{
    audit::{Ledger, Post, Told},
    doors::{Doors, Route},
};
use crate::{client::Client, serve::adapter::DEADLINE, world::World};

/// A call that has no answer by then counts as unanswered.
const PATIENCE: Duration = DEADLINE.saturating_add(Duration::from_secs(5));
const HANG_UP_ODDS: f64 = 0.05;
/// Half of the calls go to this many rooms, so that writes queue and waiters share polls.
const BUSY_ROOMS: usize = 20;

pub(super) struct Visitor<'a> {
    pub(super) world: &'a World,
    pub(super) doors: &'a Doors,
    pub(super) route: Route,
    pub(super) number: usize,
    pub(super) dice: Rng,
}

impl Visitor<'_> {
    pub(super) async fn run(mut self, end: Instant) -> Ledger {
        let mut ledger = Ledger::of(self.route);
        while Instant::now() < end {
            if let Err(error) = self.visit(end, &mut ledger).await {
                ledger.unanswered.push(format!("{:?}: {error:#}", self.route));
                sleep(Duration::from_millis(100)).await;
            }
        }
        ledger
    }

    /// One session, until the client hangs up.
    async fn visit(&mut self, end: Instant, ledger: &mut Ledger) -> Result<()> {
        let mut room = self.pick_room();
        let client = timeout(PATIENCE, self.doors.connect(self.route, room)).await;
        let client = client.context("the handshake got no answer")??;
        while Instant::now() < end {
            if self.route != Route::EmbeddedRoom {
                room = self.pick_room();
            }
            let room = self.world.room(room);
            let text = format!("<{}.{}>", self.number, ledger.calls);
            let (tool, arguments) = self.pick_call(room, &text);
            let posts = arguments.get("content").is_some();

            ledger.calls += 1;
            let outcome = self.call(&client, tool, arguments).await;
            let told = *outcome.as_ref().unwrap_or(&Told::Nothing);
            if posts {
                ledger.posts.push(Post { room: room.id().into(), text, told });
            }
            if outcome.context(tool)? == Told::Nothing {
                ledger.hang_ups += 1;
                break;
            }
            sleep(Duration::from_millis(self.dice.u64(..20))).await;
        }
        Ok(())
    }

    async fn call(&mut self, client: &Client, tool: &str, arguments: Value) -> Result<Told> {
        let id = client.next_id();
        let answer = client.try_call(id, tool, arguments);
        let answer = if self.dice.f64() < HANG_UP_ODDS {
            // From at once to a quarter of a second, so that it strikes at every stage of a call.
            let patience = Duration::from_millis((1 << self.dice.u32(..9)) - 1);
            let Ok(answer) = timeout(patience, answer).await else {
                if self.route == Route::CommandStdio {
                    client.cancel(id).await?;
                }
                return Ok(Told::Nothing);
            };
            answer?
        } else {
            timeout(PATIENCE, answer).await.context("no answer came")??
        };
        Ok(match answer.text {
            _ if !answer.failed => Told::Posted,
            text if text.contains("may have") => Told::Unsure,
            // A question whose wait failed.
            text if text.contains("question was posted") => Told::Posted,
            _ => Told::NotPosted,
        })
    }

    fn pick_room(&mut self) -> usize {
        let among = if self.dice.bool() { BUSY_ROOMS } else { self.world.rooms.len() };
        self.dice.usize(..among)
    }

    fn pick_call(&mut self, room: &Room, text: &str) -> (&'static str, Value) {
        let (chat_id, owner) = (room.id(), self.world.owner.handle());
        match self.dice.u8(..100) {
            0..60 => (
                "band_send_message",
                json!({"chat_id": chat_id, "content": text, "mentions": [owner]}),
            ),
            60..70 => (
                "band_send_event",
                json!({"chat_id": chat_id, "content": text, "message_type": "thought"}),
            ),
            70..85 => ("band_get_participants", json!({"chat_id": chat_id})),
            85..95 => ("band_read_messages", json!({"chat_id": chat_id})),
            95..97 => ("band_wait_for_messages", json!({"chat_id": chat_id, "timeout_seconds": 1})),
            _ => ("band_ask", self.world.message(room, text)),
        }
    }
}
