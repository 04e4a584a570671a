//! Band's tools, approvals and a provider's limit.

use std::{fs, path::Path};

use anyhow::{Context, ensure};

use super::lobby::{Lobby, QUESTION};
use crate::interop::process::{Process, TIMEOUT, poll};

/// The model writes a file with its agent's own tool, or with a shell command.
const WAYS_TO_WRITE: [&str; 2] = ["Write", "Touch"];

impl Lobby<'_> {
    pub(super) fn check_a_tool(&self, host: &Process) {
        self.harness.check(format!("{} answers a mention, with a tool of Band", self.name), || {
            self.expect_answer(host, "Who is here?", "I see 3 here")?;
            ensure!(host.stderr()?.contains("Calls band_get_participants"), "the log has no call");
            Ok(())
        });
    }

    pub(super) fn check_approvals(&self, host: &Process) {
        for verb in WAYS_TO_WRITE {
            for (word, is_allowed) in [("no", false), ("yes", true)] {
                let file = self.folder.join(format!("{verb}-{word}"));
                self.harness.check(
                    format!("{} asks to {verb}, and obeys a {word}", self.name),
                    || {
                        let mut said = self.ask(&format!("{verb} {}", file.display()))?;
                        let shows_file = said.contains(&format!("{verb}-{word}"));
                        ensure!(said.contains(QUESTION) && shows_file, "it said {said:?}");
                        ensure!(!file.exists(), "it wrote the file before the answer");
                        // Codex may ask twice about one patch.
                        while said.contains(QUESTION) {
                            said = self.ask(word)?;
                        }
                        ensure!(
                            file.exists() == is_allowed,
                            "it did the opposite\n{}",
                            host.stderr()?
                        );
                        Ok(())
                    },
                );
            }
        }
    }

    pub(super) fn check_refusals(&self, host: &Process) {
        for verb in WAYS_TO_WRITE {
            let file = self.folder.join(format!("{verb}-unasked"));
            self.harness.check(format!("{} cannot {verb} under --approve none", self.name), || {
                let refusals = || anyhow::Ok(host.stderr()?.matches("Refused: ").count());
                let before = refusals()?;
                self.ask(&format!("{verb} {}", file.display()))?;
                ensure!(!file.exists(), "it wrote the file");
                ensure!(refusals()? > before, "it did not try\n{}", host.stderr()?);
                Ok(())
            });
        }
    }

    pub(super) fn check_a_usage_limit(&self, host: &Process, limit_file: &Path) {
        let name = format!("{} answers five requests in order after a usage limit", self.name);
        self.harness.check(name, || {
            let before = self.said()?.len();
            fs::write(limit_file, "")?;
            let paused =
                self.next_message(|| (1..=5).try_for_each(|n| self.tell(&format!("Repeat {n}"))));
            fs::remove_file(limit_file)?;
            ensure!(paused?.contains("[band-mcp] Paused: "), "no notice came");

            // The messages that have waited share a turn.
            let repeated = || {
                let answers = self.said()?.split_off(before + 1);
                let numbers =
                    answers.iter().filter_map(|text| Some(text.split_once("Here is ")?.1));
                anyhow::Ok(numbers.collect::<Vec<_>>().join(" "))
            };
            let answered = poll(TIMEOUT, || Ok(Some(repeated()?).filter(|all| all.ends_with('5'))));
            let repeated = answered.with_context(|| host.stderr().unwrap_or_default())?;
            ensure!(repeated == "1 2 3 4 5", "it repeated {repeated}");
            Ok(())
        });
    }
}
