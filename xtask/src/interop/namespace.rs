//! A network with nothing but loopback, for programs that would otherwise reach their makers' servers.

use std::{path::Path, process::Command};

use anyhow::{Context, Result};

use super::{
    harness::{Harness, asset},
    process::Process,
};

/// It lasts as long as the idle process that it was made for.
pub(super) struct Namespace(Process);

impl Namespace {
    pub(super) fn new(harness: &Harness) -> Result<Self> {
        let mut unshare = Command::new("unshare");
        unshare.args(["--map-root-user", "--net", "python3"]).arg(asset("python/loopback.py"));
        let mut holder = harness.spawn("unshare", &mut unshare)?;
        holder.read_line().context("this needs Linux, with user namespaces allowed")?;
        Ok(Self(holder))
    }

    /// A [command of the harness](Harness::command), to be run inside.
    pub(super) fn enter(&self, command: &Command) -> Command {
        let mut nsenter = Command::new("nsenter");
        nsenter.args(["--user", "--net", "--preserve-credentials", "--target"]);
        nsenter.arg(self.0.id().to_string()).arg("--");
        nsenter.arg(command.get_program()).args(command.get_args()).env_clear();
        nsenter.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        nsenter.current_dir(command.get_current_dir().unwrap_or(Path::new(".")));
        nsenter
    }
}
