//! An adapter that gives its agent Band's tools and one of its own, in two rooms.
//!
//! It needs no account, since the sandbox stands in for Band:
//! `cargo run -p band-mcp-local-server --features band --example adapter`

#![expect(clippy::print_stdout, reason = "it shows what happens")]

use std::{collections::HashMap, sync::Arc};

use anyhow::{Context as _, Result};
use band_mcp_local_server::{
    Endpoint, LocalServer, Reporter,
    api::{Client, Key},
    engine::{Context, EmbeddedResolver, Engine, InRoom, Reply, RoomId, Tool, ToolError},
    schemars, serde,
    serde_json::{Value, json},
    tools::{self, Band, Catalogue, Scope},
    validator,
};
use band_mcp_sandbox::Sandbox;
use parking_lot::Mutex;

/// What the adapter keeps for each room.
#[derive(Clone)]
struct RoomState {
    band: tools::Room,
    notes: Arc<Mutex<Vec<String>>>,
}

/// Keep a private note about this room. Returns all of its notes.
#[derive(serde::Deserialize, schemars::JsonSchema, validator::Validate)]
#[serde(crate = "serde")]
#[validate(crate = "validator")]
struct TakeNote {
    /// What to remember
    #[validate(length(min = 1, max = 200))]
    text: String,
}

async fn take_note(input: TakeNote, cx: Context<RoomState, InRoom>) -> Result<Reply, ToolError> {
    let mut notes = cx.state().notes.lock();
    notes.push(input.text);
    Reply::json(&json!({"room": cx.room().as_str(), "notes": *notes}))
}

#[tokio::main]
async fn main() -> Result<()> {
    let platform = Sandbox::start().await?;
    let dana = platform.user("dana");
    let scout = platform.agent("scout", &dana);
    let rooms = ["Launch", "Payroll"].map(|title| platform.room(title, [&scout, &dana]));
    let (launch, payroll): (RoomId, RoomId) = (rooms[0].id().parse()?, rooms[1].id().parse()?);
    platform.watch(|line| println!("   on Band: {line}"));

    let client = Client::new(platform.url().parse()?, Key::new(scout.key())?);
    let band = Band::new([(Scope::Agent, client)]);
    let states = Arc::new(Mutex::new(HashMap::<RoomId, RoomState>::new()));
    let resolver = EmbeddedResolver::new({
        let states = Arc::clone(&states);
        move |room| states.lock().get(room).cloned()
    });
    let engine = Engine::builder("band", resolver)
        .tools_with(Catalogue::embedded().tools(), |state| state.band)
        .tool(Tool::writes("take_note", take_note))
        .instructions(tools::instructions)
        .build()?;
    let narration = Reporter::narration(&engine, &band);
    let server = LocalServer::start(&engine).await?;

    let join = |room: &RoomId| {
        states
            .lock()
            .insert(room.clone(), RoomState { band: band.room(room), notes: Arc::default() });
        server.open_room(room)
    };
    // A real adapter now starts an agent for each room, with `endpoint.config(Sdk::Claude)`.
    let (in_launch, in_payroll) = (join(&launch), join(&payroll));

    println!("Each room has its own notes:");
    call(&in_launch, "take_note", json!({"text": "Ship on Friday"})).await?;
    call(&in_payroll, "take_note", json!({"text": "Pay on Monday"})).await?;

    println!("An endpoint posts to its own room, whichever the agent names:");
    let message = json!({"chat_id": payroll.as_str(), "content": "Shipped", "mentions": ["@dana"]});
    call(&in_launch, "band_send_message", message).await?;

    println!("Leaving a room revokes its token:");
    server.close_room(&payroll);
    states.lock().remove(&payroll);
    call(&in_payroll, "take_note", json!({"text": "Too late"})).await?;

    server.shutdown().await;
    narration.shutdown().await;
    Ok(())
}

/// Does what an agent's MCP client would, and prints the outcome.
async fn call(endpoint: &Endpoint, tool: &str, arguments: Value) -> Result<()> {
    let params = json!({"name": tool, "arguments": arguments});
    let response = (reqwest::Client::builder().no_proxy().build()?)
        .post(endpoint.url())
        .bearer_auth(endpoint.token().context("a room has a token")?)
        .header("Accept", "application/json, text/event-stream")
        .json(&json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}))
        .send()
        .await?;
    if !response.status().is_success() {
        println!("   {tool}: {}", response.status());
        return Ok(());
    }
    let answer: Value = response.json().await?;
    for block in answer["result"]["content"].as_array().context("the answer has no result")? {
        println!("   {tool}: {}", block["text"].as_str().unwrap_or_default());
    }
    Ok(())
}
