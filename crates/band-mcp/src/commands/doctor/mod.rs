//! `band-mcp doctor`: whether this set-up works, and how to fix it if not.

mod account;
mod inbox;
mod report;
mod team;

use band_mcp_api::{BaseUrl, Client, Key};
use band_mcp_tools::Scope;

pub(super) use self::team::team;
use self::{
    account::{Account, PROBE_TIME, network_hint},
    report::{Report, line},
};
use crate::{
    app::App,
    failure::{Failure, Problem},
    logging::{self, Timestamps},
    settings::{Loaded, Platform, Settings},
};

const SERVER_FIX: &str = "check its entry in BAND_MCP_SERVERS or BAND_MCP_SERVERS_FILE. A `url` must be up. A `command` gets only the \
    variables in its `env`, and BAND_LOG_LEVEL=debug shows its stderr";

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
    Err(Report::of_settings(problems))
}

async fn examine(settings: &Settings, app: &App) -> Result<(), Failure> {
    let mut report = Report::default();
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
            Account { name: scope.name(), caller, settings, key_file: None }
                .check(&mut report)
                .await;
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
    report.finish()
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

fn summary(settings: &Settings, app: &App) -> String {
    let transport =
        settings.http.as_ref().map_or("stdio".into(), |http| format!("HTTP at {}", http.address));
    let platform = match &settings.platform {
        Platform::Live { base_url, .. } => base_url.to_string(),
        Platform::Sandbox(_) => "the sandbox".into(),
    };
    format!("{} tools on {transport}, for {platform}", app.engine.tools().len())
}
