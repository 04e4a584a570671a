//! Working with a busy agent: its role, files, corrections and `/set`.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::lobby::{Lobby, QUESTION};
use crate::interop::process::{Process, TIMEOUT, poll};

pub(super) const ROLE: &str = "You look after the orchard";

impl Lobby<'_> {
    pub(super) fn check_the_role(&self, host: &Process) {
        self.harness.check(format!("{} gets its role", self.name), || {
            self.expect_answer(host, "Role please", ROLE)
        });
    }

    pub(super) fn check_files(&self, host: &Process) {
        self.harness.check(format!("{} reads an attached file", self.name), || {
            let file = json!({"filename": "a note.txt", "content": "quince", "mentions": "scout", "message": "Shared this"});
            let said = self.next_message(|| self.call_as_agent("ivy", "band_send_room_file", &file).map(drop))?;
            let said = self.allow_all(said)?;
            ensure!(said.contains("quince"), "it said {said:?}\n{}", host.stderr()?);
            Ok(())
        });
        self.harness.check(format!("{} returns a file", self.name), || {
            let said = self.allow_all(self.ask("Return fix.patch")?)?;
            let files = self.call_as_agent("scout", "band_list_room_files", &json!({}))?;
            ensure!(
                files.to_string().contains("fix.patch"),
                "it said {said:?}\n{}",
                host.stderr()?
            );
            Ok(())
        });
    }

    pub(super) fn check_a_correction(&self, host: &Process) {
        self.harness.check(
            format!("{} takes a correction in the middle of a turn", self.name),
            || {
                let (gate, turns) =
                    (self.folder.join("gate"), host.stderr()?.matches("Turn for").count());
                let question = self.ask(&format!("Await {}", gate.display()))?;
                ensure!(question.contains(QUESTION), "it said {question:?}");
                let said = self.next_message(|| {
                    self.tell("yes")?;
                    poll(TIMEOUT, || Ok(gate.with_extension("awaited").exists().then_some(())))?;
                    self.tell("Instead pears")?;
                    poll(TIMEOUT, || {
                        Ok(host.stderr()?.contains("into the running turn").then_some(()))
                    })?;
                    // The round trip of a command gives the agent time to take it.
                    self.said()?;
                    Ok(fs::write(&gate, "")?)
                })?;
                let log = host.stderr()?;
                ensure!(said.contains("I was told pears"), "it said {said:?}\n{log}");
                ensure!(log.matches("Turn for").count() == turns + 1, "it took two turns\n{log}");
                Ok(())
            },
        );
    }

    pub(super) fn check_another_model(&self, host: &Process) {
        self.harness.check(format!("{} asks for another model after /set", self.name), || {
            let (before, listing) = (self.ask("Model please")?, self.ask("/set")?);
            let line = listing.lines().find_map(|line| line.strip_prefix("- `model` is `"));
            let (current, choices) = line
                .and_then(|it| it.split_once("`, and can be: "))
                .with_context(|| listing.clone())?;
            let other = choices
                .rsplit(", ")
                .find(|choice| *choice != current)
                .with_context(|| listing.clone())?;
            self.expect_answer(host, &format!("/set model {other}"), other)?;
            let after = self.ask("Model please")?;
            ensure!(
                after != before && after.contains(other.rsplit('/').next().unwrap_or(other)),
                "{before:?}, and with {other} {after:?}"
            );
            Ok(())
        });
    }

    /// Says yes for as long as the agent asks, and returns what it says then.
    fn allow_all(&self, mut said: String) -> Result<String> {
        while said.contains(QUESTION) {
            said = self.next_message(|| self.tell("yes"))?;
        }
        Ok(said)
    }
}
