//! `band-mcp doctor`: whether this set-up works, and how to fix it if not.

use std::time::{Duration, Instant};

use band_mcp_api::{BaseUrl, Client, Error as ApiError, Key};
use band_mcp_tools::{Availability, Caller, Error, ErrorKind, Scope, SocketState};

use crate::{
    app::App,
    failure::{Failure, Problem},
    logging::{self, Timestamps},
    output,
    settings::{Loaded, Platform, Settings},
};

const SERVER_FIX: &str = "check its entry in BAND_MCP_SERVERS or BAND_MCP_SERVERS_FILE. A `url` must be up. A `command` gets only the \
    variables in its `env`, and BAND_LOG_LEVEL=debug shows its stderr";
const PROBE_TIME: Duration = Duration::from_secs(10);

pub(super) async fn run(Loaded { settings, problems, warnings }: Loaded) -> Result<(), Failure> {
    // The report says all that the log would, short of debugging.
    if settings.log.level >= tracing::Level::DEBUG {
        logging::start(settings.log, Timestamps::Off);
    }
    for warning in warnings {
        line("warn", "settings", &warning);
    }
    let outcome = if problems.is_empty() {
        super::with_app(&settings, async |app| examine(&settings, app).await).await
    } else {
        Err(Failure::Usage(problems))
    };
    let Err(Failure::Usage(problems)) = outcome else { return outcome };
    let mut report = Report { failures: 0 };
    for problem in problems {
        report.add("settings", Err(problem));
    }
    Err(Failure::Reported(2))
}

async fn examine(settings: &Settings, app: &App) -> Result<(), Failure> {
    let mut report = Report { failures: 0 };
    report.add("settings", Ok(summary(settings, app)));
    if let Some(http) = &settings.http
        && let Err(error) = std::net::TcpListener::bind(http.address)
    {
        line(
            "warn",
            "http",
            &format!("{} is not free, unless the server is running already: {error}", http.address),
        );
    }
    if settings.key_per_request {
        report.add("connection", check_connection(&app.base_url).await);
    }
    let room = app.room();
    for &scope in Scope::ALL {
        if let Ok(caller) = room.acting_as(scope) {
            Account { scope, caller, settings, base_url: &app.base_url }.check(&mut report).await;
        }
    }
    app.engine.settled().await;
    for mount in app.engine.mounts() {
        let outcome = if mount.up {
            Ok("it has listed its tools".into())
        } else {
            let why = app.mounts.problem(&mount.name).unwrap_or_default();
            Err(Problem::new(why, SERVER_FIX))
        };
        report.add(&format!("server {}", mount.name), outcome);
    }
    if report.failures == 0 { Ok(()) } else { Err(Failure::Reported(1)) }
}

/// Without a key to try, a 401 shows that the network, the proxy and the certificate work.
async fn check_connection(base_url: &BaseUrl) -> Result<String, Problem> {
    let problem = |cause: &dyn ToString| Problem::new(cause.to_string(), network_hint(base_url));
    let client = Client::new(base_url.clone(), Key::new("none").map_err(|error| problem(&error))?);
    match client.get("agent/me").send(PROBE_TIME).await {
        Err(error) if error.status() == Some(401) => Ok("Band answers, and asks for a key".into()),
        Err(error) => Err(problem(&error)),
        Ok(_) => Err(problem(&"the server at this address asks for no key")),
    }
}

fn network_hint(base_url: &BaseUrl) -> String {
    format!("check that BAND_BASE_URL ({base_url}) is Band's, and your network and proxy")
}

fn summary(settings: &Settings, app: &App) -> String {
    let transport =
        settings.http.as_ref().map_or("stdio".into(), |http| format!("HTTP at {}", http.address));
    let platform = match &settings.platform {
        Platform::Live { base_url, .. } => base_url.to_string(),
        Platform::Sandbox(_) => "the sandbox".into(),
    };
    format!("{} tools on {transport}, for {platform}", app.engine.tools().len())
}

struct Report {
    failures: usize,
}

impl Report {
    fn add(&mut self, subject: &str, outcome: Result<String, Problem>) {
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

fn line(verdict: &str, subject: &str, text: &str) {
    let line = format!("{verdict:5} {subject}: {text}").replace(char::is_control, " ");
    // The exit status still tells, if stdout does not.
    let _ = output::to_stdout(&output::hide_keys(&line));
}

struct Account<'a> {
    scope: Scope,
    caller: Caller,
    settings: &'a Settings,
    base_url: &'a BaseUrl,
}

impl Account<'_> {
    async fn check(&self, report: &mut Report) {
        let name = self.scope.name();
        let me = match self.probe().identity().await {
            Ok(me) => me,
            Err(error) => return report.add(&format!("{name} key"), Err(self.explain(&error))),
        };
        let handle = me.handle.as_deref().unwrap_or("?");
        report.add(&format!("{name} key"), Ok(format!("it is @{handle}")));

        for &group in &self.settings.selection.groups {
            let Some(feature) = group.feature(self.scope) else { continue };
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

        if self.scope == Scope::Agent {
            self.check_socket().await;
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
        let mut control = self.caller.runtime().control();
        let known = control.until(|state| *state != SocketState::Connecting);
        let cause = match tokio::time::timeout(PROBE_TIME.min(self.settings.timeout), known).await {
            Ok(SocketState::Open) => return line("ok", "agent socket", "it opens, and is free"),
            Ok(SocketState::HeldElsewhere) => {
                let finding = "another runtime holds it, so `run` would wait and --push would poll";
                return line("warn", "agent socket", finding);
            }
            Ok(SocketState::Unavailable(cause)) => cause,
            _ => "Band did not answer in time".into(),
        };
        let finding = format!(
            "`run` and --push would poll, since it does not open; does a proxy block WebSockets? {cause}"
        );
        line("warn", "agent socket", &finding);
    }

    fn probe(&self) -> Caller {
        self.caller.clone().deadline(Instant::now() + PROBE_TIME.min(self.settings.timeout))
    }

    fn explain(&self, error: &Error) -> Problem {
        let cause = error.request_error();
        let variable = Platform::key_variable(self.scope);
        let hint = match cause.and_then(ApiError::refusal) {
            Some(refusal) if refusal.names("plan_required") => {
                format!(
                    "the plan lacks this API: upgrade it, or take {} out of --scope",
                    self.scope.name()
                )
            }
            Some(refusal) if matches!(refusal.status, 401 | 403) => {
                format!(
                    "get a current {} key from Band, and put it in {variable}",
                    self.scope.name()
                )
            }
            Some(refusal) if matches!(refusal.status, 429 | 500..) => {
                "Band is busy or failing; try again later".into()
            }
            _ => network_hint(self.base_url),
        };
        Problem::new(error.reason(), hint)
    }
}
