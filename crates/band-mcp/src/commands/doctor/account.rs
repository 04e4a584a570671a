//! Checking one key: whose it is, what its plan includes, its socket and its room.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use band_mcp_api::{BaseUrl, Error as ApiError};
use band_mcp_tools::{Availability, Caller, Error, ErrorKind, Scope, SocketState};

use super::{
    inbox,
    report::{Report, line},
};
use crate::{
    commands::run::replace_key,
    failure::Problem,
    settings::{Platform, Settings},
};

pub(super) const PROBE_TIME: Duration = Duration::from_secs(10);

pub(super) fn network_hint(base_url: &BaseUrl) -> String {
    format!("check that BAND_BASE_URL ({base_url}) is Band's, and your network and proxy")
}

pub(super) struct Account<'a> {
    /// What the report calls it.
    pub(super) name: &'a str,
    pub(super) caller: Caller,
    pub(super) settings: &'a Settings,
    /// Where its key is, unless that is the scope's variable.
    pub(super) key_file: Option<&'a Path>,
}

impl Account<'_> {
    pub(super) async fn check(&self, report: &mut Report) {
        let name = self.name;
        let me = match self.probe().identity().await {
            Ok(me) => me,
            Err(error) => return report.add(&format!("{name} key"), Err(self.explain(&error))),
        };
        let handle = me.handle.as_deref().unwrap_or("?");
        report.add(&format!("{name} key"), Ok(format!("it is @{handle}")));

        for &group in &self.settings.selection.groups {
            let Some(feature) = group.feature(self.caller.scope()) else { continue };
            let outcome = match self.probe().profile().availability(feature).await {
                Ok(Availability::Included) => Ok("the plan includes it".into()),
                Ok(Availability::Missing(evidence)) => Err(Problem::new(
                    format!("the plan does not include it: {evidence}"),
                    format!(
                        "have Band enable it, or take {} out of --tools (BAND_MCP_TOOLS)",
                        group.name()
                    ),
                )),
                Err(error) => Err(self.explain(&error)),
            };
            report.add(&format!("{name} {}", group.name()), outcome);
        }

        if self.caller.scope() == Scope::Agent {
            self.check_socket().await;
            inbox::check(name, &self.probe(), &self.settings.senders).await;
        }

        let Some(room) = &self.settings.room else { return };
        let outcome = match self.probe().rooms().title().await {
            Ok(Some(title)) => Ok(format!("it is in {title:?}")),
            Ok(None) => Ok("it is in the pinned room".into()),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(Problem::new(
                format!("the room {room} does not exist, or this {name} is not in it"),
                format!(
                    "correct --room-id (BAND_MCP_ROOM_ID), or have the {name} added to that room"
                ),
            )),
            Err(error) => Err(self.explain(&error)),
        };
        report.add(&format!("{name} room"), outcome);
    }

    /// It evicts nobody. Only `run` and `--push` use the socket, and they cope without it, so this only warns.
    async fn check_socket(&self) {
        let subject = format!("{} socket", self.name);
        let mut control = self.caller.runtime().control();
        let known = control.until(|state| *state != SocketState::Connecting);
        let cause = match tokio::time::timeout(PROBE_TIME.min(self.settings.timeout), known).await {
            Ok(SocketState::Open) => return line("ok", &subject, "it opens, and is free"),
            Ok(SocketState::HeldElsewhere) => {
                let finding = "another runtime holds it. That is fine if it is your own host; any other host would have to wait";
                return line("warn", &subject, finding);
            }
            Ok(SocketState::Unavailable(cause)) => cause,
            _ => "Band did not answer in time".into(),
        };
        let finding = format!(
            "`run` and --push would poll, since it does not open; does a proxy block WebSockets? {cause}"
        );
        line("warn", &subject, &finding);
    }

    fn probe(&self) -> Caller {
        self.caller.clone().deadline(Instant::now() + PROBE_TIME.min(self.settings.timeout))
    }

    fn explain(&self, error: &Error) -> Problem {
        let cause = error.request_error();
        let hint = match cause.and_then(ApiError::refusal) {
            Some(refusal) if refusal.names("plan_required") => {
                format!(
                    "the plan lacks this API: upgrade it, or take {} out of --scope",
                    self.caller.scope().name()
                )
            }
            Some(refusal) if matches!(refusal.status, 401 | 403) => {
                let scope = self.caller.scope();
                let variable = Platform::key_variable(scope);
                let advice = format!(
                    "get a current {} key from Band, and put it in {variable}",
                    scope.name()
                );
                self.key_file.map_or(advice, replace_key)
            }
            Some(refusal) if matches!(refusal.status, 429 | 500..) => {
                "Band is busy or failing; try again later".into()
            }
            _ => network_hint(self.caller.base_url()),
        };
        Problem::new(error.reason(), hint)
    }
}
