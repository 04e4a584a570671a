//! A program as an agent: started for each turn, with the message on its stdin and the answer on its stdout.

use std::{
    ffi::{OsStr, OsString},
    io::{self, Write},
    path::PathBuf,
    pin::pin,
    process::ExitStatus,
    sync::Arc,
    time::Duration,
};

use band_mcp_local_server::Sdk;
use band_mcp_sanitize::safe_cut;
use futures::FutureExt;
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{ChildStdin, ChildStdout, Command},
    time::timeout,
};

use crate::{
    agent::{Agent, AgentError},
    error::Error,
    files::{Delivered, Folders},
    process::{CONFIG_VARIABLE, Process, describe, is_temporary_failure},
    prompt::Prompt,
    setback::Setback,
    text::{cleaned, last_lines, one_line},
    turn::Turn,
    vendors,
};

const MCP_CONFIG: &str = "{mcp_config}";
const MAX_OUTPUT_BYTES: usize = 8 * 1024 * 1024;
/// After the program has exited, how long a child of its own, such as `tee`, may go on writing.
const LINGER_TIME: Duration = Duration::from_secs(1);
const KEY_VARIABLES: [&str; 5] = [
    "BAND_AGENT_KEY",
    "BAND_AGENT_KEY_FILE",
    "BAND_API_KEY",
    "BAND_USER_KEY",
    "BAND_USER_KEY_FILE",
];

/// What a [`Program`] reads on its stdin.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Input {
    /// The turn's [prompt](Turn::prompt), for a model.
    #[default]
    Prompt,
    /// The turn's [text](Turn::text), and a line end.
    Text,
    /// One line of JSON: the message as the inbox shows it, with its `text` and the `history`.
    Json,
}

/// An [`Agent`] that starts a program for each turn, and answers with its stdout.
///
/// The program inherits the environment, less the variables that are named for Band's keys. It gets its room's
/// endpoint as `BAND_MCP_URL` and `BAND_MCP_TOKEN`, the ids `BAND_CHAT_ID` and `BAND_MESSAGE_ID`, the
/// [number of the run](Turn::attempt) as `BAND_ATTEMPT`, and the path of an MCP configuration file as
/// `BAND_MCP_CONFIG` and in place of `{mcp_config}` in its arguments. The message's files are in the folder
/// `BAND_ATTACHMENTS`, and those that it leaves in the folder `BAND_OUTBOX` go out with its answer.
///
/// Exit status 75 says that the agent is [unavailable](Setback::unavailable), and any other but 0 that it has failed.
#[derive(Debug, Clone)]
#[must_use]
pub struct Program {
    path: PathBuf,
    arguments: Vec<OsString>,
    hidden: Vec<OsString>,
    input: Input,
}

impl Program {
    /// Finds `command` as a shell would. No shell runs it.
    ///
    /// # Errors
    /// [`Error::NoProgram`], if it names no executable file.
    pub fn new(
        command: impl AsRef<OsStr>,
        arguments: impl IntoIterator<Item: Into<OsString>>,
    ) -> Result<Self, Error> {
        let command = command.as_ref();
        let missing = |_| Error::NoProgram(command.to_string_lossy().into());
        Ok(Self {
            path: which::which(command).map_err(missing)?,
            arguments: arguments.into_iter().map(Into::into).collect(),
            hidden: KEY_VARIABLES.map(Into::into).into(),
            input: Input::default(),
        })
    }

    /// Chooses what it reads on its stdin.
    pub fn input(self, input: Input) -> Self {
        Self { input, ..self }
    }

    /// Keeps another variable from it.
    pub fn env_remove(mut self, name: impl Into<OsString>) -> Self {
        self.hidden.push(name.into());
        self
    }

    /// Starts it with `variables` beside the usual ones. That can only fail for a fault of this machine's.
    pub(crate) fn spawn(
        &self,
        turn: &Turn,
        folders: &Folders,
        variables: &[(&str, String)],
    ) -> Result<(Process, ChildStdin, ChildStdout), Setback> {
        let endpoint = turn.endpoint();
        let config = private_file(&endpoint.config(Sdk::Claude).to_string()).map_err(|error| {
            Setback::unavailable("the program's MCP configuration could not be written")
                .output(&error.to_string())
        })?;
        let token = endpoint.token().unwrap_or_default();

        let mut command = Command::new(&self.path);
        command.args(self.arguments.iter().map(|argument| match argument.to_str() {
            Some(text) => text.replace(MCP_CONFIG, &config.to_string_lossy()).into(),
            None => argument.clone(),
        }));
        for name in &self.hidden {
            command.env_remove(name);
        }
        command.env("BAND_MCP_URL", endpoint.url()).env("BAND_MCP_TOKEN", token);
        command.env(CONFIG_VARIABLE, &config).env("BAND_CHAT_ID", turn.mention().room.as_str());
        command.current_dir(&turn.folder).env("PWD", &turn.folder);
        command.envs(folders.variables());
        command.envs(variables.iter().map(|(name, value)| (name, value)));

        let spawned = turn.room_span.in_scope(|| Process::spawn(command, config, token));
        spawned.map_err(|error| {
            const EXEC_FORMAT_ERROR: i32 = 8;
            // The file itself was found at the start, so it is likelier that its interpreter is missing.
            let hint = match (error.kind(), error.raw_os_error()) {
                (io::ErrorKind::NotFound, _) => "; check its `#!` line, which must not end in CRLF",
                (_, Some(EXEC_FORMAT_ERROR)) if cfg!(unix) => {
                    "; a script must start with a line such as `#!/bin/sh`"
                }
                _ => "",
            };
            Setback::unavailable(&format!("the program could not be started: {error}{hint}"))
        })
    }

    #[cfg(feature = "acp")]
    pub(crate) fn path(&self) -> &std::path::Path {
        &self.path
    }

    fn stdin(&self, turn: &Turn, folders: &Folders, files: &[Delivered]) -> String {
        match self.input {
            Input::Prompt => Prompt { files, outbox: Some(&folders.outbox), ..turn.prompter() }
                .whole(turn.role.as_deref()),
            Input::Text => format!("{}\n", turn.text()),
            Input::Json => {
                let mut line = json!(turn.mention());
                line["text"] = turn.text().into();
                line["history"] = json!(turn.history());
                if turn.is_history_incomplete() {
                    line["history_incomplete"] = true.into();
                }
                for (place, file) in files.iter().enumerate() {
                    line["files"][place]["path"] =
                        file.saved.as_ref().ok().map(|path| path.to_string_lossy()).into();
                }
                if let Some(role) = &turn.role {
                    line["instructions"] = role.as_str().into();
                }
                format!("{line}\n")
            }
        }
    }

    async fn run(&self, turn: Turn, folders: &Folders) -> Result<String, Setback> {
        let files = turn.prepare(folders).await?;
        let variables = [
            ("BAND_MESSAGE_ID", turn.mention().message.id.clone()),
            ("BAND_ATTEMPT", turn.attempt().to_string()),
        ];
        let (mut process, mut stdin, stdout) = self.spawn(&turn, folders, &variables)?;
        process.report_to(turn.lease.reporter());
        let (input, mut output) = (self.stdin(&turn, folders, &files), Output::default());
        let status = {
            // A program need not read its input.
            let write = async move { drop(stdin.write_all(input.as_bytes()).await) };
            let (mut write, mut read) = (pin!(write.fuse()), pin!(output.read(stdout).fuse()));
            let mut has_read = false;
            let status = loop {
                tokio::select! {
                    () = &mut write => {}
                    () = &mut read => has_read = true,
                    status = process.exited() => break Some(status),
                    () = turn.cancelled() => break None,
                }
            };
            if status.is_some() {
                turn.note_finished();
            }
            if status.is_some() && !has_read {
                let _ = timeout(LINGER_TIME, read).await;
            }
            status
        };
        // Revokes the token first, so that what is left of the program can post nothing.
        drop(turn);
        let (stderr, stdout) = (process.end().await, output.into_text());
        match status {
            Some(Ok(status)) if status.success() => Ok(stdout),
            status => Err(setback(status.as_ref(), &stdout, &stderr)),
        }
    }
}

impl Agent for Program {
    async fn answer(&self, turn: Turn) -> Result<String, AgentError> {
        let (endpoints, supervisor) =
            (Arc::clone(&turn.lease.endpoints), Arc::clone(&turn.lease.supervisor));
        let folders =
            endpoints.depot.private_folders(&turn.mention().room).map_err(Setback::no_folders)?;
        // A crash may have left some.
        folders.remove_attachments();
        let answer = self.run(turn, &folders).await;
        folders.remove_attachments();
        if answer.is_ok() {
            supervisor.attach(endpoints.depot.collect(&folders.outbox).await);
        }
        Ok(answer?)
    }

    fn merges_messages(&self) -> bool {
        self.input == Input::Prompt
    }

    fn needs_history(&self) -> bool {
        self.input != Input::Text
    }
}

/// What it means that the program ended with `status`, or that it was cancelled if there is none.
fn setback(status: Option<&io::Result<ExitStatus>>, stdout: &str, stderr: &str) -> Setback {
    for line in last_lines(stdout).lines() {
        tracing::info!("stdout: {}", one_line(line, usize::MAX));
    }
    let last_words = if stderr.is_empty() { stdout } else { stderr };
    let Some(status) = status else {
        return Setback::cancelled().output(last_words);
    };
    let has_status_1 = status.as_ref().is_ok_and(|status| status.code() == Some(1));
    if let Some(outage) = vendors::outage_in_output(&cleaned(stdout)).filter(|_| has_status_1) {
        return Setback::unavailable(outage.cause()).output(stdout);
    }
    if is_temporary_failure(status) {
        return Setback::unavailable("the program says that it is unavailable").output(last_words);
    }
    Setback::failed(&describe(status)).output(last_words)
}

/// A temporary file that only this user can read.
fn private_file(content: &str) -> io::Result<tempfile::TempPath> {
    let mut file = tempfile::Builder::new().prefix("band-mcp-").suffix(".json").tempfile()?;
    file.write_all(content.as_bytes())?;
    Ok(file.into_temp_path())
}

#[derive(Default)]
struct Output {
    bytes: Vec<u8>,
    is_cut: bool,
}

impl Output {
    /// Reads on past the limit, so that the program can finish.
    async fn read(&mut self, stdout: ChildStdout) {
        let mut start = stdout.take(MAX_OUTPUT_BYTES as u64);
        let _ = start.read_to_end(&mut self.bytes).await;
        let mut rest = start.into_inner();
        self.is_cut = rest.read_u8().await.is_ok();
        let _ = tokio::io::copy(&mut rest, &mut tokio::io::sink()).await;
    }

    fn into_text(self) -> String {
        if !self.is_cut {
            return String::from_utf8_lossy(&self.bytes).into_owned();
        }
        let kept = &self.bytes[..safe_cut(&self.bytes)];
        format!("{}\n\n[The output was cut off at 8 MiB.]", String::from_utf8_lossy(kept))
    }
}
