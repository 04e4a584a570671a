//! `cargo xtask interop`: band-mcp among other people's real clients, servers and proxies.

mod agent_clis;
mod band;
mod browser;
mod client;
mod harness;
mod http;
mod install;
mod namespace;
mod nginx;
mod process;
mod scenario;
mod suites;

use std::{cell::OnceCell, time::Instant};

use anyhow::{Result, ensure};
use clap::ValueEnum;

use self::{
    browser::Browser,
    harness::{Check, Harness},
    install::Node,
    namespace::Namespace,
    suites::Suite,
};
use crate::workspace;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The suites to run; by default, all.
    suites: Vec<Suite>,
    /// Name the checks that pass, too.
    #[arg(short, long)]
    verbose: bool,
}

pub(crate) fn run(Args { suites, verbose }: &Args) -> Result<()> {
    ensure!(cfg!(unix), "the suites need Unix, and some of them Debian or Ubuntu");
    let suites = if suites.is_empty() { Suite::value_variants() } else { suites };
    let built = OnceCell::new();
    let (mut passed, mut failed) = (0, 0);
    for suite in suites {
        let (harness, started) = (Harness::new(&built)?, Instant::now());
        if let Err(error) = suite.run(&harness) {
            harness.check("the suite runs to its end", || Err(error));
        }
        let checks = harness.take_checks();
        let failures = checks.iter().filter(|check| check.outcome.is_err()).count();
        let verdict = if failures == 0 { "ok" } else { "FAILED" };
        let (good, all, seconds) =
            (checks.len() - failures, checks.len(), started.elapsed().as_secs());
        println!("{verdict:6} {suite}: {good} of {all} checks, {seconds} s");
        for Check { name, outcome } in &checks {
            match outcome {
                Ok(()) if *verbose => println!("  ok     {name}"),
                Ok(()) => {}
                Err(error) => {
                    println!("  FAILED {name}: {}", format!("{error:#}").replace('\n', "\n    "));
                }
            }
        }
        if failures > 0 {
            println!("  The logs are in {}", harness.keep().display());
        }
        passed += good;
        failed += failures;
    }
    println!("{passed} passed, {failed} failed");
    if failed > 0 {
        std::process::exit(1);
    }
    Ok(())
}

/// `cargo xtask screenshot`.
pub(crate) fn screenshot() -> Result<()> {
    let built = OnceCell::new();
    let (harness, file) = (Harness::new(&built)?, workspace::root().join("docs/sandbox.webp"));
    let mut script =
        Browser::Chromium.script(&harness, &Node::install(&harness)?, "screenshot.ts")?;
    harness.run("screenshot", script.arg(&file))?;
    println!("Wrote {}", file.display());
    Ok(())
}

/// `cargo xtask page-speed`.
pub(crate) fn page_speed() -> Result<()> {
    let built = OnceCell::new();
    let harness = Harness::new(&built)?;
    let (node, network) = (Node::install(&harness)?, Namespace::new(&harness)?);
    for browser in Browser::ALL {
        let mut script = network.enter(&browser.script(&harness, &node, "speed.ts")?);
        print!("{}", harness.spawn(browser.name(), &mut script)?.finish_slow_work()?);
    }
    Ok(())
}
