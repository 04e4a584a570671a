//! Starting a team: its keys, then its room, then a host for each of its agents.
//!
//! Each step can be repeated, so a start that was interrupted goes on where it stopped.

use std::time::Duration;

use band_mcp_api::{BaseUrl, Client, Connections};
use band_mcp_host::{Teammate, Workspace};
use band_mcp_tools::{Caller, Error, ErrorKind, Participant, Scope};
use futures::future::join_all;
use tracing::{Instrument, Span};

use super::{
    Stop,
    access::{Access, caller_of},
    agent::{self, HostedAgent},
    keys,
    room::{TeamRoom, memory_file},
};
use crate::{
    app::App,
    failure::{Failure, Problem},
    settings::{Member, State, Team, TeamPlatform},
};

const PAUSE_WHILE_UNREACHABLE: Duration = Duration::from_secs(5);

/// A member whose key Band has taken.
struct Present<'a> {
    member: &'a Member,
    hosted: HostedAgent<'a>,
    client: Client,
    caller: Caller,
    me: Participant,
    span: Span,
}

/// It ends when it is stopped, or when no agent is left.
pub(super) async fn run(team: &Team, stop: Stop) -> Result<(), Failure> {
    let hosted = hosted_agents(team).map_err(Failure::Usage)?;
    let Some(access) = Access::get(team, &stop).await? else { return Ok(()) };
    let gathering = async {
        let present = identify_all(team, hosted, &access).await?;
        open_room(team, &present, &access).await;
        Ok::<_, Failure>(present)
    };
    let present = tokio::select! {
        present = gathering => present?,
        () = stop.clone() => return Ok(()),
    };

    let everyone: Vec<_> = present.iter().map(Present::as_teammate).collect();
    let hosts = present.into_iter().enumerate().map(|(place, agent)| {
        let (mut teammates, span) = (everyone.clone(), agent.span.clone());
        teammates.remove(place);
        Box::pin(agent.host(access.base_url.clone(), teammates, stop.clone()).instrument(span))
    });
    let outcomes = join_all(hosts).await;
    if outcomes.iter().any(Result::is_ok) {
        return Ok(());
    }
    let worst_status = outcomes.into_iter().filter_map(Result::err).max();
    Err(Failure::Reported(worst_status.unwrap_or(1)))
}

/// Checks all that can be checked before anything is registered or started.
pub(crate) fn hosted_agents(team: &Team) -> Result<Vec<HostedAgent<'_>>, Vec<Problem>> {
    let needs_worktrees = team.members.iter().any(|member| member.settings.hosting.has_worktrees);
    let worktrees =
        needs_worktrees.then(agent::worktrees).transpose().map_err(|problem| vec![problem])?;
    let shared = Workspace::shared_by_team();
    let (mut agents, mut problems) = (Vec::new(), Vec::new());
    for Member { command, command_place, settings, .. } in &team.members {
        let workspace = worktrees
            .as_ref()
            .filter(|_| settings.hosting.has_worktrees)
            .unwrap_or(&shared)
            .clone();
        match agent::program(command, &settings.hosting) {
            Ok(program) => agents.push(HostedAgent { settings, program, workspace }),
            Err(Problem { cause, hint }) => {
                problems.push(Problem::new(format!("{command_place}: {cause}"), hint));
            }
        }
    }
    if problems.is_empty() { Ok(agents) } else { Err(problems) }
}

/// An agent whose key Band refuses is left out, and the others go on.
async fn identify_all<'a>(
    team: &'a Team,
    hosted: Vec<HostedAgent<'a>>,
    access: &Access,
) -> Result<Vec<Present<'a>>, Failure> {
    let connections = Connections::new(access.base_url.clone());
    let mut identifying = Vec::new();
    for ((member, hosted), key) in team.members.iter().zip(hosted).zip(&access.keys) {
        let client = connections.client(key.clone());
        let caller = caller_of(Scope::Agent, client.clone())?;
        let span = tracing::error_span!("agent", agent = member.name);
        let in_span = span.clone();
        let identify = async move {
            let me = persistently(|| caller.identity()).await.inspect_err(|error| {
                let advice = keys::replace(&member.key_file);
                tracing::error!("It does not start. {}. To mend that, {advice}", error.reason());
            });
            Some(Present { member, hosted, client, me: me.ok()?, caller, span })
        };
        identifying.push(identify.instrument(in_span));
    }
    let present: Vec<Present> = join_all(identifying).await.into_iter().flatten().collect();
    for (place, agent) in present.iter().enumerate() {
        if let Some(twin) = present[..place].iter().find(|other| other.me.id == agent.me.id) {
            let cause =
                format!("{} and {} have the key of one agent", twin.member.name, agent.member.name);
            return Err(Problem::new(cause, "give each a `key_file` of its own").into());
        }
    }
    if present.is_empty() { Err(Failure::Reported(1)) } else { Ok(present) }
}

/// The agents can work in their other rooms without it, so a refusal does not stop them.
async fn open_room(team: &Team, present: &[Present<'_>], access: &Access) {
    let (Some(title), TeamPlatform::Live { base_url, .. }, [first, ..]) =
        (&team.room, &team.platform, present)
    else {
        return;
    };
    let organizers = match &access.user {
        Some(user) => vec![user.clone()],
        None => present.iter().map(|agent| agent.caller.clone()).collect(),
    };
    let owner = first.caller.profile().owner_id().await.ok().flatten();
    let members: Vec<_> = present.iter().map(|agent| agent.me.id.clone()).chain(owner).collect();
    let memory = match &first.member.settings.hosting.state {
        State::In(folder) => Some(memory_file(folder, &base_url.to_string(), &team.file, title)),
        State::Temporary | State::Nowhere => None,
    };
    let room = TeamRoom { title, organizers: &organizers, members: &members, memory };
    if let Err(error) = persistently(|| room.open()).await {
        tracing::error!(
            "The room {title:?} could not be set up, so add the agents to a room by hand. {}",
            error.reason()
        );
    }
}

/// Outwaits an outage, since a team is often started before the network is up.
async fn persistently<T, F: Future<Output = Result<T, Error>>>(
    attempt: impl Fn() -> F,
) -> Result<T, Error> {
    loop {
        match attempt().await {
            Err(error) if error.is_transient() || error.kind() == ErrorKind::MayBeStored => {
                tracing::warn!("{}. Still trying.", error.reason());
                tokio::time::sleep(PAUSE_WHILE_UNREACHABLE).await;
            }
            outcome => return outcome,
        }
    }
}

impl Present<'_> {
    fn as_teammate(&self) -> Teammate {
        Teammate { handle: self.me.label(), description: self.member.description.clone() }
    }

    /// A failure is logged at once, and the error is the exit status that it calls for.
    async fn host(self, base_url: BaseUrl, teammates: Vec<Teammate>, stop: Stop) -> Result<(), u8> {
        let hosting = async {
            let app = App::with_clients(
                self.hosted.settings,
                base_url,
                vec![(Scope::Agent, self.client)],
            )?;
            let outcome = self.hosted.run(&app, teammates, stop).await;
            app.close().await;
            outcome
        };
        hosting.await.map_err(Failure::log)
    }
}
