//! The suites, a file each.

mod band_sdk;
mod clients;
mod coding_agents;
mod command_lines;
mod conformance;
mod examples;
mod frameworks;
mod hosting;
mod lint;
mod manual;
mod metrics;
mod mounts;
mod packages;
mod page;
mod peer;
mod replicas;
mod team;
mod tls;

use std::fmt;

use anyhow::Result;
use clap::ValueEnum;

use super::harness::Harness;

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Suite {
    /// ruff and mypy on all Python; tsc and Biome on these suites' TypeScript and the sandbox's page
    Lint,
    /// The runnable examples
    Examples,
    /// The official Python and TypeScript clients, on every transport of both front doors
    Clients,
    /// The Python band-mcp against our sandbox
    Peer,
    /// An agent of Band's SDK in our sandbox
    BandSdk,
    /// The Python and Node.js packages' tests, with Band's ACP adapter; Biome and tsc on the latter
    Packages,
    /// The sandbox's page, in Chromium and Firefox
    Page,
    /// The official MCP conformance suite
    Conformance,
    /// The OpenAI Agents SDK and Google's ADK
    Frameworks,
    /// Claude Code and Gemini CLI
    CommandLines,
    /// Claude Code, Codex, Gemini CLI and `OpenCode` read a busy room for a scripted model
    CodingAgents,
    /// `band-mcp run` with each of those four, as the manual has it
    Hosting,
    /// Three vendors' agents as a team, in two worktrees, with a kill of their host
    Team,
    /// Every command in the README and the guides
    Manual,
    /// nginx before two replicas, one of which restarts: with one key, then with 100
    Replicas,
    /// nginx before the sandbox, with TLS and HTTP/2; bad certificates and a dead proxy
    Tls,
    /// Real servers, mounted, called and killed
    Mounts,
    /// promtool on /metrics
    Metrics,
}

impl Suite {
    pub(super) fn run(self, harness: &Harness) -> Result<()> {
        match self {
            Self::Lint => lint::run(harness),
            Self::Examples => examples::run(harness),
            Self::Clients => clients::run(harness),
            Self::Peer => peer::run(harness),
            Self::BandSdk => band_sdk::run(harness),
            Self::Packages => packages::run(harness),
            Self::Page => page::run(harness),
            Self::Conformance => conformance::run(harness),
            Self::Frameworks => frameworks::run(harness),
            Self::CommandLines => command_lines::run(harness),
            Self::CodingAgents => coding_agents::run(harness),
            Self::Hosting => hosting::run(harness),
            Self::Team => team::run(harness),
            Self::Manual => manual::run(harness),
            Self::Replicas => replicas::run(harness),
            Self::Tls => tls::run(harness),
            Self::Mounts => mounts::run(harness),
            Self::Metrics => metrics::run(harness),
        }
    }
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
