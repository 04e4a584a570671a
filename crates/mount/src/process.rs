//! A server that runs as our child, with whatever it starts in turn.

use std::{
    env,
    ffi::{OsStr, OsString},
    io,
    path::PathBuf,
    process::Stdio,
    sync::Arc,
    time::Duration,
};

use process_wrap::tokio::{ChildWrapper, CommandWrap, KillOnDrop};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    process::{ChildStderr, ChildStdin, ChildStdout, Command},
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;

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
/// The time to exit after the end of stdin, after SIGTERM, and after SIGKILL.
const EXIT_WAITS: [Duration; 3] =
    [Duration::from_millis(900), Duration::from_millis(500), Duration::from_millis(200)];
const MAX_STDERR_LINE_BYTES: u64 = 16 * 1024;

/// The leader of a process group, or on Windows of a job. Dropping it kills them all.
pub(crate) struct Process {
    child: Box<dyn ChildWrapper>,
    /// Once the group is dead its id may go to another, which must not be signalled.
    killed: bool,
    stderr: AbortOnDropHandle<()>,
}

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
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());

        let mut command = CommandWrap::from(command);
        command.wrap(KillOnDrop);
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::JobObject);
        let mut child = command.spawn().map_err(|error| Failure::CannotStart(error.kind()))?;

        let pipes = (child.stdin().take(), child.stdout().take(), child.stderr().take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(Failure::CannotStart(io::ErrorKind::BrokenPipe));
        };
        let drain = tokio::spawn(log(stderr, server.name.clone(), Arc::clone(&server.secrets)));
        Ok((Self { child, killed: false, stderr: AbortOnDropHandle::new(drain) }, stdout, stdin))
    }

    /// Completes when the child has exited. Whatever it leaves behind is killed.
    pub(crate) async fn exited(&mut self) -> Failure {
        // The wrapper's own `wait` would also wait for what is left behind.
        let status = self.child.inner_mut().wait().await;
        self.kill();
        status.map_or(Failure::Disconnected, Failure::Exited)
    }

    /// Waits for the child to exit at the end of its stdin, then sends SIGTERM, then SIGKILL.
    pub(crate) async fn stop(mut self) {
        let [after_stdin, after_term, after_kill] = EXIT_WAITS;
        if timeout(after_stdin, self.exited()).await.is_err() {
            self.terminate();
            let _ = timeout(after_term, self.exited()).await;
        }
        self.kill();
        // The last lines on stderr often say why the child ended.
        let gone = async {
            self.exited().await;
            let _ = (&mut self.stderr).await;
        };
        let _ = timeout(after_kill, gone).await;
    }

    #[cfg(unix)]
    fn terminate(&mut self) {
        const SIGTERM: i32 = 15;
        let _ = self.child.signal(SIGTERM);
    }

    #[cfg(not(unix))]
    fn terminate(&mut self) {
        self.kill();
    }

    fn kill(&mut self) {
        if !std::mem::replace(&mut self.killed, true) {
            let _ = self.child.start_kill();
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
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

/// Drains `stderr`, so that the child never blocks on it.
async fn log(stderr: ChildStderr, server: String, secrets: Arc<Secrets>) {
    let (mut stderr, mut line) = (BufReader::new(stderr), Vec::new());
    let mut overlong = false;
    while let Ok(1..) = (&mut stderr).take(MAX_STDERR_LINE_BYTES).read_until(b'\n', &mut line).await
    {
        // A line that had to be cut is left out, since the cut may fall within a secret.
        let cut = line.len() as u64 == MAX_STDERR_LINE_BYTES && !line.ends_with(b"\n");
        if !cut && !overlong {
            let text = String::from_utf8_lossy(line.trim_ascii_end());
            tracing::debug!(server, line = ?secrets.redact_diagnostic(&text), "stderr of a mounted server");
        }
        overlong = cut;
        line.clear();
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
