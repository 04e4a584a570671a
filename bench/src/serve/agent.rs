//! The program that the soak's hosts run. A message is a kind of turn, then a word that its answer repeats.

use std::{
    env, fs, io,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, bail};
use serde_json::json;
use tokio::time::sleep;

use crate::client::{Address, Client};

/// What a program tries to post once its host has been killed.
pub(crate) const FROM_AN_ORPHAN: &str = "from-an-orphan";
/// While a file of this name exists, the model's provider is down.
pub(crate) const OUTAGE: &str = "outage";
const UNAVAILABLE: i32 = 75;

/// It leaves notes for the soak in `folder`.
pub(super) async fn take_turn(folder: &Path) -> Result<()> {
    let message = io::read_to_string(io::stdin())?;
    let (kind, word) = message.trim().split_once(' ').context("the message has no kind")?;
    if folder.join(OUTAGE).exists() {
        std::process::exit(UNAVAILABLE);
    }
    let is_first = || fs::File::create_new(folder.join(word)).is_ok();
    let host = parent()?;
    match kind {
        "tool" => return post(word).await,
        "tool-then-fail" => bail!("after {:?}", post(word).await),
        "slow" => sleep(Duration::from_millis(800)).await,
        "fail" => bail!("as it was told to"),
        "flaky" if is_first() => bail!("the first time"),
        "hang" if is_first() => std::future::pending().await,
        "leave-child" => {
            let mut child = Command::new(env::current_exe()?);
            child.args(["serve", "child"]).arg(folder).stdout(Stdio::null()).spawn()?;
        }
        "outlive" if is_first() => {
            while parent()? == host {
                sleep(Duration::from_millis(50)).await;
            }
            let _ = post(FROM_AN_ORPHAN).await;
            fs::write(folder.join(format!("{word}.tried")), "")?;
            // The next host must end it.
            std::future::pending::<()>().await;
        }
        _ => {}
    }
    println!("{word}");
    Ok(())
}

/// `std` has this for Unix alone, and the workspace must build everywhere.
fn parent() -> Result<Option<String>> {
    let status = fs::read_to_string("/proc/self/status")?;
    Ok(status.lines().find(|line| line.starts_with("PPid:")).map(Into::into))
}

async fn post(content: &str) -> Result<()> {
    let message = json!({"content": content, "mentions": ["dana"]});
    connect().await?.call("band_send_message", message).await.map(drop)
}

/// To the endpoint that the host has opened for this turn.
pub(super) async fn connect() -> Result<Client> {
    let (url, token) = (env::var("BAND_MCP_URL")?, env::var("BAND_MCP_TOKEN").ok());
    Client::streamable(&Address { sse_url: url.clone(), url, token }).await
}
