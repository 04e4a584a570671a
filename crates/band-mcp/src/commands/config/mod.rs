//! `band-mcp config`: the current settings, as a client wants them written. Secrets appear only by name.

mod clients;
mod launcher;

use std::{io, path::Path, time::Duration};

use band_mcp_transport::local_origin;

use crate::{
    cli::Client,
    failure::{Failure, Problem},
    output,
    settings::{
        Given, Http, Origin, Settings, Token, boolean,
        table::{self, Kind},
    },
};

/// How a client reaches the server.
struct Connection {
    transport: Transport,
    /// The variables that the client must supply itself.
    secrets: Vec<String>,
    /// Whether the first listing may wait for mounted servers.
    has_mounts: bool,
    /// Longer than ours, so that the client gets our answer before it gives up.
    timeout: Duration,
}

enum Transport {
    Stdio {
        command: String,
        args: Vec<String>,
        env: Vec<(&'static str, String)>,
    },
    /// With the variables that hold the token and the key, where the server asks for them.
    Http {
        url: String,
        token: Option<&'static str>,
        key: Option<&'static str>,
    },
}

pub(super) fn run(settings: &Settings, client: Client) -> Result<(), Failure> {
    let (transport, secrets) = match &settings.http {
        Some(http) => over_http(http, settings.client_key())?,
        None => over_stdio(settings)?,
    };
    let connection = Connection {
        transport,
        secrets,
        has_mounts: !settings.mounted_servers.is_empty(),
        timeout: settings.timeout + Duration::from_secs(10),
    };
    output::to_stdout(clients::render(client, &connection).map_err(io::Error::other)?.trim_end())?;
    output::to_stderr(&format!("Merge this into {}.", clients::location(client)));
    if !connection.secrets.is_empty() {
        let secrets = connection.secrets.join(" and ");
        output::to_stderr(&format!("{} {secrets}.", clients::how_to_supply(client)));
    }
    if let Some(token) = settings.http.as_ref().and_then(|http| http.token.as_ref()) {
        explain_stored_token(token, client);
    }
    Ok(())
}

fn explain_stored_token(token: &Token, client: Client) {
    let (Some(file), Some(export)) = (&token.file, token.export_command()) else { return };
    let advice = match client {
        Client::ClaudeDesktop => format!("The token is the one line in {}.", file.display()),
        _ => format!("This sets the token, which the server keeps in a file:\n  {export}"),
    };
    output::to_stderr(&advice);
}

fn over_http(http: &Http, key: Option<&'static str>) -> Result<(Transport, Vec<String>), Problem> {
    if http.address.port() == 0 {
        let hint = "give --port the port that it will have";
        return Err(Problem::new("a client cannot find a server on port 0", hint));
    }
    let url = format!("{}/mcp", local_origin(http.address));
    let token = table::TOKEN.variable.filter(|_| http.token.is_some());
    Ok((
        Transport::Http { url, token, key },
        token.into_iter().chain(key).map(Into::into).collect(),
    ))
}

/// Passes on each setting in use: as a flag if it has one, and otherwise as a variable.
fn over_stdio(settings: &Settings) -> io::Result<(Transport, Vec<String>)> {
    let (mut args, mut env, mut secrets) = (Vec::new(), Vec::new(), Vec::new());
    if let Some(file) = &settings.env_file {
        args.extend([table::ENV_FILE.dashed_flag(), absolute(file)?]);
    }
    for given in table::ALL.iter().filter_map(|setting| settings.in_use.get(setting.name)) {
        let (setting, value) = (given.setting, portable_value(given)?);
        let is_default = given.text().eq_ignore_ascii_case(setting.default);
        let needs_variable = !matches!(given.origin, Origin::Default | Origin::EnvFile);
        // The file may say otherwise, so beside it even a default has to be spelled out.
        let overrides_file = settings.env_file.is_some() && setting.variable.is_some();
        match (setting.kind, setting.flag) {
            (Kind::Secret(_), _) if needs_variable => {
                secrets.extend(setting.variable.map(String::from));
            }
            (Kind::Switch, Some(_)) if boolean(&value) == Some(true) => {
                args.push(setting.dashed_flag());
            }
            (Kind::Secret(_), _) | (Kind::Switch, Some(_)) => {}
            (Kind::List | Kind::Choice(_), Some(_)) if overrides_file => {
                args.extend([setting.dashed_flag(), value]);
            }
            (_, Some(_)) if !is_default => args.extend([setting.dashed_flag(), value]),
            (_, None) if needs_variable && !is_default => {
                env.extend(setting.variable.zip(Some(value)));
            }
            _ => {}
        }
    }
    // Some clients give a server only the variables that its entry names, beside these two.
    let for_mounts = settings.mounted_servers.variables.iter();
    secrets.extend(for_mounts.filter(|name| !["HOME", "PATH"].contains(&name.as_str())).cloned());
    let (command, leading) = launcher::command_line(&std::env::current_exe()?);
    let args = leading.iter().chain(&args).map(|it| output::hide_keys(it).into_owned()).collect();
    Ok((Transport::Stdio { command, args, env }, secrets))
}

/// The value in a form that holds wherever the client starts the server.
fn portable_value(given: &Given) -> io::Result<String> {
    Ok(match given.setting.kind {
        Kind::Path(_) if given.origin != Origin::Default => absolute(&given.path())?,
        Kind::List => given.list().join(","),
        _ => given.text().into(),
    })
}

fn absolute(path: &Path) -> io::Result<String> {
    Ok(std::path::absolute(path)?.display().to_string())
}
