//! `band-mcp watch`: a JSON line for each unhandled mention.

use std::io::{self, Write};

use band_mcp_sanitize::escape_line_ends;
use band_mcp_tools::Scope;
use serde_json::json;

use crate::{
    app::App,
    failure::{Failure, Problem},
    settings::Settings,
    signals::{self, OnHangup},
};

pub(super) async fn run(settings: &Settings, once: bool) -> Result<(), Failure> {
    let stop = signals::stop_requested(OnHangup::Stop)?;
    let app = App::start(settings).await?;
    let outcome = tokio::select! {
        outcome = print_mentions(settings, &app, once) => outcome,
        // To a hook, an exit with 0 would say that a mention has come.
        () = stop => if once { Err(Failure::Other("interrupted".into())) } else { Ok(()) },
    };
    app.close().await;
    outcome
}

async fn print_mentions(settings: &Settings, app: &App, once: bool) -> Result<(), Failure> {
    let room = app.room();
    let caller = room.acting_as(Scope::Agent).or_else(|_| room.acting_as(Scope::Human));
    let mut mentions = caller.map_err(failed)?.mentions();
    loop {
        let mention = mentions.next().await.map_err(failed)?;
        if !settings.senders.sent(&mention.message) {
            continue;
        }
        let line = escape_line_ends(&json!(mention).to_string()).into_owned();
        // On its own thread, so that a slow reader stops neither the socket nor a signal.
        let written = tokio::task::spawn_blocking(move || writeln!(io::stdout(), "{line}")).await;
        match written.map_err(io::Error::from)? {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => return Err(error.into()),
            Ok(()) if !once => {}
            _ => return Ok(()),
        }
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn failed(error: band_mcp_tools::Error) -> Failure {
    let hint = "`band-mcp doctor`, with the same settings, checks the key and the room";
    Failure::Other(Problem::new(error.to_string(), hint).to_string())
}
