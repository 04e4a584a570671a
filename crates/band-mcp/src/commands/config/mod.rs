//! `band-mcp config`: the current settings, as a client wants them written. Secrets appear only by name.

mod clients;

use std::{io, path::Path, time::Duration};

use band_mcp_tools::Scope;
use band_mcp_transport::local_origin;

use crate::{
    cli::{Client, Flags, LogFormat},
    failure::{Failure, Problem},
    output,
    settings::{DEFAULT_TIMEOUT, Http, Origin, Settings},
};

/// How a client reaches the server.
struct Connection {
    way: Way,
    /// The variables that the client must supply itself.
    secrets: Vec<&'static str>,
    /// A client that waits this long gets an answer, and not its own time-out.
    patience: Duration,
}

enum Way {
    Stdio { command: String, args: Vec<String>, env: Vec<(&'static str, String)> },
    Http { url: String },
}

pub(super) fn run(settings: &Settings, flags: &Flags, client: Client) -> Result<(), Failure> {
    let (way, secrets) = match &settings.http {
        Some(http) => over_http(http)?,
        None => over_stdio(settings, flags)?,
    };
    let connection =
        Connection { way, secrets, patience: settings.timeout + Duration::from_secs(10) };
    output::to_stdout(&clients::render(client, &connection))?;
    output::to_stderr(&format!("Merge this into {}.", clients::home(client)));
    if !connection.secrets.is_empty() {
        output::to_stderr(&format!(
            "{} {}.",
            clients::how_to_supply(client),
            connection.secrets.join(" and ")
        ));
    }
    Ok(())
}

fn over_http(http: &Http) -> Result<(Way, Vec<&'static str>), Problem> {
    if http.address.port() == 0 {
        return Err(Problem::new(
            "a client cannot find a server on port 0",
            "give --port the port that it will have",
        ));
    }
    let url = format!("{}/mcp", local_origin(http.address));
    Ok((Way::Http { url }, http.has_token.then_some("BAND_MCP_TOKEN").into_iter().collect()))
}

fn over_stdio(settings: &Settings, flags: &Flags) -> io::Result<(Way, Vec<&'static str>)> {
    let (mut env, mut secrets) = (Vec::new(), Vec::new());
    for inherited in
        settings.inherited.iter().filter(|inherited| inherited.origin != Some(Origin::EnvFile))
    {
        match &inherited.value {
            Some(value) => env.push((inherited.variable, value.clone())),
            None => secrets.push(inherited.variable),
        }
    }
    if settings.log_level != tracing::Level::INFO {
        env.push(("BAND_LOG_LEVEL", settings.log_level.to_string()));
    }
    // Desktop clients do not have the shell's PATH.
    let command = std::env::current_exe()?.display().to_string();
    Ok((Way::Stdio { command, args: arguments(settings, flags)?, env }, secrets))
}

fn arguments(settings: &Settings, flags: &Flags) -> io::Result<Vec<String>> {
    fn list(items: impl Iterator<Item = impl ToString>) -> Option<String> {
        Some(items.map(|item| item.to_string()).collect::<Vec<_>>().join(","))
            .filter(|list| !list.is_empty())
    }
    let absolute = |path: &Path| std::path::absolute(path).map(|path| path.display().to_string());

    let selection = &settings.selection;
    // The file may say otherwise, so beside it even a default has to be spelled out.
    let or_empty =
        |list: Option<String>| list.or_else(|| flags.env_file.as_ref().map(|_| String::new()));
    let switches = [
        ("--sandbox", flags.sandbox),
        ("--read-only", selection.read_only),
        ("--narrate", settings.narrate),
    ];
    let options = [
        ("--env-file", flags.env_file.as_deref().map(absolute).transpose()?),
        ("--transport", flags.env_file.as_ref().map(|_| "stdio".into())),
        (
            "--scope",
            list(selection.scopes.iter().map(|scope| scope.name()))
                .filter(|_| flags.env_file.is_some() || selection.scopes != [Scope::Agent]),
        ),
        ("--tools", or_empty(list(selection.groups.iter().map(|group| group.name())))),
        ("--room-id", list(settings.room.iter())),
        ("--allow", or_empty(list(selection.allow.iter()))),
        ("--deny", or_empty(list(selection.deny.iter()))),
        (
            "--timeout",
            (settings.timeout != DEFAULT_TIMEOUT)
                .then(|| settings.timeout.as_secs_f64().to_string()),
        ),
        ("--activity-log", settings.activity_log.as_deref().map(absolute).transpose()?),
        ("--log-format", (flags.log_format == Some(LogFormat::Json)).then(|| "json".into())),
    ];
    let switches = switches.into_iter().filter(|(_, on)| *on).map(|(flag, _)| flag.to_owned());
    let options =
        options.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten();
    Ok(switches.chain(options).map(|argument| output::hide_keys(&argument).into_owned()).collect())
}
