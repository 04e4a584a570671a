//! One hosted agent, as its settings describe it.

use std::ffi::OsString;

use band_mcp_host::{Acp, Error, Host, Program, Teammate, Workspace};
use band_mcp_tools::ErrorKind;
use tempfile::TempDir;

use crate::{
    app::App,
    failure::{Failure, Problem},
    settings::{AcpSettings, Hosting, Settings, State},
};

pub(crate) struct HostedAgent<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) program: Program,
    pub(crate) workspace: Workspace,
}

impl HostedAgent<'_> {
    /// Answers mentions until `stop` completes.
    pub(super) async fn run(
        self,
        app: &App,
        teammates: Vec<Teammate>,
        stop: impl Future<Output = ()> + Send,
    ) -> Result<(), Failure> {
        let Self { settings, program, workspace } = self;
        let hosting = &settings.hosting;
        let mut host = Host::new(&app.band, &app.engine)
            .senders(settings.senders.clone())
            .teammates(teammates)
            .workspace(workspace)
            .max_turns(hosting.max_turns)
            .max_agent_turns(hosting.max_agent_turns)
            .turn_timeout(hosting.turn_timeout)
            .attempts(hosting.attempts);
        if let Some(file) = &hosting.instructions {
            host = host.instructions(file);
        }
        if let Some(dollars) = hosting.budget {
            host = host.budget(dollars);
        }
        let (host, _temporary_state) = with_state(host, &hosting.state);
        let outcome = match &hosting.acp {
            Some(acp) => host.run(acp_agent(program, acp).narrate(settings.narrate), stop).await,
            None => host.run(program, stop).await,
        };
        outcome.map_err(|error| explain(&error, settings))
    }
}

pub(super) fn worktrees() -> Result<Workspace, Problem> {
    Workspace::worktrees().map_err(|error| {
        Problem::new(
            error.to_string(),
            "start in a git repository that has a commit, or use the workspace `shared`",
        )
    })
}

/// Keep the temporary folder, if there is one, for as long as the host runs.
fn with_state(host: Host, state: &State) -> (Host, Option<TempDir>) {
    match state {
        State::In(folder) => (host.state_dir(folder), None),
        State::Temporary => match TempDir::with_prefix("band-mcp-") {
            Ok(folder) => (host.state_dir(folder.path()), Some(folder)),
            Err(_) => (host, None),
        },
        State::Nowhere => {
            tracing::warn!(
                "There is no home folder, so a restart will lose the agent's sessions. Set --state-dir"
            );
            (host, None)
        }
    }
}

fn acp_agent(program: Program, settings: &AcpSettings) -> Acp {
    let agent = Acp::new(program).approve(settings.approve).idle_timeout(settings.idle_timeout);
    settings.choices.iter().fold(agent, |agent, (name, value)| agent.set(name, value))
}

fn explain(error: &Error, settings: &Settings) -> Failure {
    match (error, &settings.room) {
        (Error::Band(error), Some(room)) if error.kind() == ErrorKind::NotFound => Problem::new(
            format!(
                "the room {room} does not exist, or the agent is not in it. {}",
                error.reason()
            ),
            "correct --room-id (BAND_MCP_ROOM_ID), or have the agent added to that room",
        )
        .into(),
        (Error::Band(error), _) if error.kind() == ErrorKind::Unauthorized => {
            let hint = "the agent's key is wrong or revoked: get a current one from Band";
            Failure::Other(Problem::new(error.to_string(), hint).to_string())
        }
        (Error::NoSuchOption(why), _) => {
            Problem::new(why, "correct --set (BAND_MCP_SET), or `set` in a team file").into()
        }
        _ => Failure::Other(error.to_string()),
    }
}

pub(super) fn program(command: &[OsString], hosting: &Hosting) -> Result<Program, Problem> {
    let hint = "give a name on the PATH, or a path such as `./agent.sh`, after `chmod +x`. \
                No shell is involved, so each argument is a word of its own";
    let (name, arguments) = command.split_first().ok_or_else(|| {
        Problem::new(
            "no program is named",
            "put it after `--`, as in `band-mcp run --input text -- cat`, or pass --team FILE",
        )
    })?;
    let program =
        Program::new(name, arguments).map_err(|error| Problem::new(error.to_string(), hint))?;
    Ok(hosting.secret_variables.iter().fold(program.input(hosting.input), Program::env_remove))
}
