//! Writing the linker script that lists the functions of an ordinary conversation on stdio.

use std::{
    collections::BTreeSet,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, ensure};
use band_mcp_sandbox::{Fault, Room};
use futures::future::try_join_all;
use serde_json::json;
use tempfile::NamedTempFile;

use crate::{client::Client, process::Process, world::World};

/// More than the command keeps, so that it also forgets some.
const ROOMS: usize = 200;
const HEAD: &str = "/* Written by `cargo xtask hot-code`; see docs/performance.md. */\n\
    SECTIONS {\n  .text.hot : {\n    *crt1.o(.text) *crtbegin*.o(.text)\n";
const TAIL: &str = "  }\n} INSERT AFTER .text;\n";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The band-mcp executable: a release build with its symbols
    #[arg(long)]
    command: PathBuf,
    /// The script to write
    #[arg(long)]
    write: PathBuf,
}

pub(crate) async fn run(Args { command, write }: &Args) -> Result<()> {
    let profile = profile(command).await?;
    // Callgrind names no file for code in `.text.hot`, so ours is whatever is in no shared library.
    let is_library = |part: &str| {
        let name = part.lines().next().and_then(|path| path.rsplit('/').next());
        name.is_some_and(|name| name.contains(".so"))
    };
    let ours = profile.split("\nob=").filter(|part| !is_library(part));
    let symbols = ours.flat_map(str::lines).filter_map(|line| line.strip_prefix("fn="));
    let patterns: BTreeSet<_> = symbols.filter_map(pattern).collect();
    ensure!(patterns.contains("main"), "{} has no symbols", command.display());

    let mut script = String::from(HEAD);
    for pattern in &patterns {
        // Rust names get two exact prefixes, since `.text*.` for so many makes a link ten times slower.
        if pattern.ends_with('*') {
            writeln!(script, "    *(.text.{pattern} .text.unlikely.{pattern})")?;
        } else {
            writeln!(script, "    *(.text*.{pattern})")?;
        }
    }
    fs::write(write, script + TAIL)?;
    println!("{} lists {} functions.", write.display(), patterns.len());
    Ok(())
}

async fn profile(command: &Path) -> Result<String> {
    let (world, profile) = (World::with_rooms(ROOMS).await?, NamedTempFile::new()?);
    let mut valgrind = world.command("valgrind");
    valgrind
        .args([
            "--tool=callgrind",
            "--demangle=no",
            "--compress-strings=no",
            "--show-below-main=yes",
        ])
        .arg(format!("--callgrind-out-file={}", profile.path().display()))
        .arg(command)
        .args(["--scope", "agent,human", "--tools", "contacts,memory,tasks,inbox"]);
    let (mut server, client) = Process::on_stdio(&mut valgrind).await?;
    converse(&world, &client).await?;
    server.terminate().await?;
    Ok(fs::read_to_string(profile)?)
}

async fn converse(world: &World, client: &Client) -> Result<()> {
    client.tools().await?;
    world.band.inject(Fault::delay(Duration::from_millis(10)));
    for tool in ["band_whoami", "band_list_chats", "band_list_my_chats"] {
        client.call(tool, json!({})).await?;
    }
    for rooms in world.rooms.chunks(8) {
        try_join_all(rooms.iter().map(|room| visit(world, client, room))).await?;
    }
    Ok(())
}

/// The first message finds no roster yet, and the second does.
async fn visit(world: &World, client: &Client, room: &Room) -> Result<()> {
    client.call("band_send_message", world.message(room, "Hello")).await?;
    for tool in ["band_get_participants", "band_lookup_peers", "band_read_messages"] {
        client.call(tool, json!({"chat_id": room.id()})).await?;
    }
    let event = json!({"chat_id": room.id(), "content": "Hm", "message_type": "thought"});
    client.call("band_send_event", event).await?;
    client
        .call("band_send_message", world.message(room, "Is it \"done\"?\nThanks."))
        .await
        .map(drop)
}

/// What matches a function's symbol in any build, since its hashes change with every version.
fn pattern(symbol: &str) -> Option<String> {
    // Callgrind adds a quote and the depth of a recursion.
    let symbol = symbol.split('\'').next()?;
    if symbol.starts_with("_ZN") {
        return Some(format!("{}17h*", symbol.rsplit_once("17h")?.0));
    }
    if !symbol.starts_with("_R") {
        let is_name = symbol.starts_with(|first: char| first == '_' || first.is_ascii_alphabetic());
        return is_name.then(|| symbol.into());
    }
    // The standard library has the newer mangling: `Cs`, a hash and `_` stand before each crate's name.
    let mut parts = symbol.strip_prefix("_R")?.split('.').next()?.split("Cs");
    let mut pattern = format!("_R{}", parts.next()?);
    for part in parts {
        pattern.extend(part.split_once('_').map_or(["Cs", part], |(_, rest)| ["Cs*_", rest]));
    }
    Some(pattern + "*")
}

#[cfg(test)]
mod tests {
    use super::pattern;

    #[test]
    fn a_pattern_keeps_the_name_and_drops_the_hashes() {
        let legacy = pattern("_ZN3url3Url5parse17h0123456789abcdefE.12'2");
        assert_eq!(legacy.unwrap(), "_ZN3url3Url5parse17h*");
        let newer = pattern("_RNvNtCsgEmfK2I1SDS_4core3fmt5write");
        assert_eq!(newer.unwrap(), "_RNvNtCs*_4core3fmt5write*");
        assert_eq!(pattern("main").unwrap(), "main");
        assert_eq!(pattern("0x0000000000001ab70"), None);
    }
}
