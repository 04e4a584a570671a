//! The lines that `doctor` prints.

use crate::{
    failure::{Failure, Problem},
    output,
};

#[derive(Default)]
pub(super) struct Report {
    failures: usize,
}

impl Report {
    /// Each of these keeps the command from starting at all.
    pub(super) fn of_settings(problems: Vec<Problem>) -> Failure {
        let mut report = Self::default();
        for problem in problems {
            report.add("settings", Err(problem));
        }
        Failure::Reported(2)
    }

    pub(super) fn finish(self) -> Result<(), Failure> {
        if self.failures == 0 { Ok(()) } else { Err(Failure::Reported(1)) }
    }

    pub(super) fn add(&mut self, subject: &str, outcome: Result<String, Problem>) {
        match outcome {
            Ok(finding) => line("ok", subject, &finding),
            Err(Problem { cause, hint }) => {
                self.failures += 1;
                line("FAIL", subject, &cause);
                line("", "fix", &hint);
            }
        }
    }
}

/// It does not fail the check.
pub(super) fn warn(subject: &str, Problem { cause, hint }: &Problem) {
    line("warn", subject, cause);
    line("", "fix", hint);
}

pub(super) fn line(verdict: &str, subject: &str, text: &str) {
    let line = format!("{verdict:5} {subject}: {text}").replace(char::is_control, " ");
    // The exit status still tells, if stdout does not.
    let _ = output::to_stdout(&output::hide_keys(&line));
}
