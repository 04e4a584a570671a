//! A hosted program that asks the agent whom its message names, and prints how long the answer took.

use std::{io, time::Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use super::agent::connect;
use crate::stats::ms_since;

/// The milliseconds follow these words.
pub(crate) const TOOK: &str = "The hand-over took";

pub(super) async fn take_turn() -> Result<()> {
    let teammate = io::read_to_string(io::stdin())?;
    let endpoint = connect().await?;
    let began = Instant::now();
    let result = endpoint
        .call("band_ask", json!({"content": "this", "mentions": [teammate.trim()]}))
        .await?;
    ensure!(result.contains("It heard this"), "no answer came: {result}");
    println!("{TOOK} {}", ms_since(began));
    Ok(())
}
