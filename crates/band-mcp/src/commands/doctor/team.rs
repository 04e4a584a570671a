//! `band-mcp doctor --team`: checking a team, without registering an agent or starting a turn.

use band_mcp_api::{BaseUrl, Client, Key};
use band_mcp_tools::{Band, Scope};

use super::{
    account::Account,
    report::{Report, line},
};
use crate::{
    commands::run::{hosted_agents, no_key, stored_key},
    failure::Failure,
    settings::{Loaded, Member, Team, TeamPlatform},
};

pub(crate) async fn team(
    Loaded { settings, problems, warnings }: Loaded<Option<Team>>,
) -> Result<(), Failure> {
    for warning in warnings {
        line("warn", "settings", &warning);
    }
    let Some(team) = settings.filter(|_| problems.is_empty()) else {
        return Err(Report::of_settings(problems));
    };
    hosted_agents(&team).map_err(Report::of_settings)?;
    let mut report = Report::default();
    let names: Vec<_> = team.members.iter().map(|member| member.name.as_str()).collect();
    report
        .add("settings", Ok(format!("the team is {}, and each has its program", names.join(", "))));

    let TeamPlatform::Live { base_url, user_key } = &team.platform else { return report.finish() };
    if let (Some(key), Some(first)) = (user_key, team.members.first()) {
        check(Scope::Human, key, first, base_url, &mut report).await;
    }
    for member in &team.members {
        let subject = format!("{} key", member.name);
        match stored_key(member) {
            Ok(Some((key, _hidden))) => {
                check(Scope::Agent, &key, member, base_url, &mut report).await;
            }
            Ok(None) if user_key.is_some() => {
                let file = member.key_file.display();
                report.add(
                    &subject,
                    Ok(format!("`run` will register it, and keep its key in {file}")),
                );
            }
            Ok(None) => report.add(&subject, Err(no_key(member))),
            Err(problem) => report.add(&subject, Err(problem)),
        }
    }
    report.finish()
}

async fn check(scope: Scope, key: &Key, member: &Member, base_url: &BaseUrl, report: &mut Report) {
    let band = Band::new([(scope, Client::new(base_url.clone(), key.clone()))]);
    let room = member.settings.room.as_ref().map_or_else(|| band.no_room(), |id| band.room(id));
    let Ok(caller) = room.acting_as(scope) else { return };
    let (name, key_file) = match scope {
        Scope::Agent => (member.name.as_str(), Some(member.key_file.as_path())),
        _ => (scope.name(), None),
    };
    Account { name, caller, settings: &member.settings, key_file }.check(report).await;
}
