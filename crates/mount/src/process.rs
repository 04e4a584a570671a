//! A server that runs as our child, with whatever it starts in turn.

use std::{
    env,
    ffi::{OsStr, OsString},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use band_mcp_process::{Child, StderrLine};
use tokio::{
    process::{ChildStdin, ChildStdout, Command},
    time::timeout,
};

use crate::{
    error::Cause, failure::Failure, secrets::Secrets, server::Server, upstream::StdioUpstream,
};

/// The variables that programs need to run.
#[rustfmt::skip]
const INHERITED: &[&str] = &[
    "HOME", "LANG", "LANGUAGE", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
    "NODE_EXTRA_CA_CERTS", "SSL_CERT_DIR", "SSL_CERT_FILE",
    "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR", "XDG_STATE_HOME",
    // Windows
    "APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT",
    "PROCESSOR_ARCHITECTURE", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)", "SYSTEMDRIVE",
    "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE", "WINDIR",
];
/// Inherited too, unless they hold a password.
const PROXY_VARIABLES: [&str; 5] =
    ["ALL_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "NODE_USE_ENV_PROXY"];
/// The time to exit after the end of stdin.
const EXIT_TIME: Duration = Duration::from_millis(900);
/// The time to exit after SIGTERM.
const TERM_TIME: Duration = Duration::from_millis(500);

/// Dropping it kills the server, and all that it has started.
pub(crate) struct Process(Child);

impl Process {
    pub(crate) fn spawn(
        program: &StdioUpstream,
        server: &Server,
    ) -> Result<(Self, ChildStdout, ChildStdin), Failure> {
        let mut command = Command::new(locate(program));
        command.args(&program.args).env_clear();
        command.envs(env::vars_os().filter(|(name, value)| is_inherited(name, value)));
        command.envs(program.env.iter().cloned());
        if let Some(folder) = &program.current_dir {
            command.current_dir(folder);
        }
        let (name, secrets) = (server.name.clone(), Arc::clone(&server.secrets));
        let spawned = Child::spawn(command, move |line| log(line, &name, &secrets));
        let (child, stdin, stdout) = spawned.map_err(|error| Failure::CannotStart(error.kind()))?;
        Ok((Self(child), stdout, stdin))
    }

    /// Completes when the child has exited. Whatever it leaves behind is killed.
    pub(crate) async fn exited(&mut self) -> Failure {
        let status = self.0.exited().await;
        self.0.kill();
        status.map_or(Failure::Disconnected, Failure::Exited)
    }

    /// Waits for the child to exit at the end of its stdin, and then ends it.
    pub(crate) async fn stop(mut self) {
        let _ = timeout(EXIT_TIME, self.exited()).await;
        self.0.end(TERM_TIME).await;
    }
}

/// Refuses what no system could start, and notes the secrets among the arguments and variables.
pub(crate) fn check(program: StdioUpstream, secrets: &mut Secrets) -> Result<StdioUpstream, Cause> {
    if program.command.trim().is_empty() {
        return Err(Cause::BlankCommand);
    }
    if program.current_dir.as_ref().is_some_and(|folder| !folder.is_dir()) {
        return Err(Cause::WorkingDirectory);
    }
    let variables = program.env.iter().flat_map(|(name, value)| [name, value]);
    if variables.chain(&program.args).chain([&program.command]).any(|text| text.contains('\0')) {
        return Err(Cause::Nul);
    }
    for (number, (name, value)) in (1..).zip(&program.env) {
        if name.is_empty() || name.contains('=') {
            return Err(Cause::VariableName(number));
        }
        secrets.add_setting(name, value);
    }
    let mut flag = "";
    for argument in &program.args {
        if !argument.starts_with('-') {
            secrets.add_setting(std::mem::take(&mut flag), argument);
        } else if let Some((name, value)) = argument.split_once('=') {
            secrets.add_setting(name, value);
            flag = "";
        } else {
            flag = argument;
        }
    }
    Ok(program)
}

/// Looks the command up as a shell would. Windows by itself finds only `.exe` files, not `npx.cmd`.
fn locate(program: &StdioUpstream) -> PathBuf {
    let is_path = |name: &str| name == "PATH" || cfg!(windows) && name.eq_ignore_ascii_case("PATH");
    let own_path = program.env.iter().rfind(|(name, _)| is_path(name));
    let path = own_path.map(|(_, path)| OsString::from(path)).or_else(|| env::var_os("PATH"));
    let mut here = env::current_dir().unwrap_or_default();
    here.extend(&program.current_dir);
    which::which_in(&program.command, path, here).unwrap_or_else(|_| (&program.command).into())
}

fn is_inherited(name: &OsStr, value: &OsStr) -> bool {
    let name = name.to_string_lossy().to_ascii_uppercase();
    if PROXY_VARIABLES.contains(&name.as_str()) {
        let is_withheld = holds_password(&value.to_string_lossy());
        if is_withheld {
            tracing::info!(variable = name, "a proxy with a password is not passed on to a child");
        }
        return !is_withheld;
    }
    name.starts_with("LC_") || INHERITED.contains(&name.as_str())
}

/// A proxy's address need not be a valid URL: the scheme is optional, and passwords go unescaped.
fn holds_password(proxy: &str) -> bool {
    let address = proxy.split_once("://").map_or(proxy, |(_, address)| address);
    address.rsplit_once('@').is_some_and(|(user, _)| user.contains(':'))
}

/// A line that had to be cut is left out, since the cut may fall within a secret that only this server's filter knows.
fn log(line: StderrLine<'_>, server: &str, secrets: &Secrets) {
    if line.is_whole {
        let line = secrets.redact_diagnostic(line.text.trim_end());
        tracing::debug!(server, ?line, "stderr of a mounted server");
    }
}

#[cfg(test)]
mod tests {
    use super::is_inherited;

    #[test]
    fn a_proxy_is_inherited_unless_it_holds_a_password() {
        for (name, value, inherited) in [
            ("HTTPS_PROXY", "http://proxy.example:3128", true),
            ("http_proxy", "http://ann@proxy.example:3128", true),
            ("no_proxy", "localhost,::1", true),
            ("HTTPS_PROXY", "http://ann:p@ss/word@proxy.example", false),
            ("all_proxy", "ann:secret@proxy.example:1080", false),
        ] {
            assert_eq!(is_inherited(name.as_ref(), value.as_ref()), inherited, "{value}");
        }
    }
}
