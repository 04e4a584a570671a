//! How the command ends when it does not succeed.

use std::{fmt, io, process::ExitCode};

use crate::output;

#[derive(Debug)]
pub(crate) enum Failure {
    /// Settings or arguments that cannot work: exit status 2.
    Usage(Vec<Problem>),
    /// Anything else: exit status 1.
    Other(String),
    /// The user has been told; only this status is left.
    Reported(u8),
}

impl Failure {
    /// For a part of the command, while the rest goes on. Returns the exit status that it calls for.
    pub(crate) fn log(self) -> u8 {
        match self {
            Self::Usage(problems) => {
                for Problem { cause, hint } in problems {
                    tracing::error!("It has ended: {cause} (hint: {hint})");
                }
                2
            }
            Self::Other(cause) => {
                tracing::error!("It has ended: {}", cause.replace("\n ", ";"));
                1
            }
            Self::Reported(status) => status,
        }
    }

    pub(crate) fn report(self) -> ExitCode {
        match self {
            Self::Usage(problems) => {
                for problem in problems {
                    output::to_stderr(&format!("error: {problem}"));
                }
                ExitCode::from(2)
            }
            Self::Other(cause) => {
                output::to_stderr(&format!("error: {cause}"));
                ExitCode::FAILURE
            }
            Self::Reported(status) => ExitCode::from(status),
        }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Usage(vec![problem])
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Other(error.to_string())
    }
}

/// What is wrong, and what to try. Neither holds a secret.
#[derive(Debug, Clone)]
pub(crate) struct Problem {
    pub(crate) cause: String,
    pub(crate) hint: String,
}

impl Problem {
    pub(crate) fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { cause: cause.into(), hint: hint.into() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}\n  hint: {}", self.cause, self.hint)
    }
}
