//! `cargo xtask bench`, and running the load program in `bench/` that `soak` and `limits` share.

use anyhow::Result;
use xshell::cmd;

use crate::workspace;

/// Asked for together, the two share their dependencies and link side by side.
const RELEASE: [&str; 3] = ["--release", "--package=band-mcp", "--package=band-mcp-bench"];

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    build: Build,
    /// Rewrite the table and the chart in docs/performance.md
    #[arg(long, conflicts_with_all = ["debug", "only"])]
    write: bool,
    /// Measure only these: hosting, team, busy-host, session, filter, keys, python-package
    #[arg(long)]
    only: Option<String>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let mut options = vec![format!("--peer={}", workspace::peer()?.display())];
    let python = workspace::interop_env("embedding")?.join("python");
    options.push(format!("--python={}", python.display()));
    options.extend(args.write.then(|| "--write=docs/performance.md".into()));
    options.extend(args.only.iter().map(|only| format!("--only={only}")));
    args.build.run("speed", &options)
}

#[derive(clap::Args)]
pub(crate) struct Build {
    /// Use debug builds, which are quicker to make and far slower to run
    #[arg(long)]
    debug: bool,
}

impl Build {
    pub(crate) fn run(&self, job: &str, options: &[String]) -> Result<()> {
        let debug = [&workspace::AS_TESTED[..], &["--bin=band-mcp-bench"]].concat();
        run_job(if self.debug { &debug } else { &RELEASE }, job, options)
    }
}

/// Builds the command and the load program, and sets one of its jobs on the command.
fn run_job(both: &[&str], job: &str, options: &[String]) -> Result<()> {
    let command = workspace::build("band-mcp", both)?;
    let load = workspace::build("band-mcp-bench", both)?;
    let shell = workspace::shell()?;
    Ok(cmd!(shell, "{load} {job} --command {command} {options...}").quiet().run()?)
}
