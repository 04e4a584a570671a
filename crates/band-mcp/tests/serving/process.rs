//! Starting `band-mcp` as a client would, and ending it.

use std::{ffi::OsStr, fs, path::PathBuf, process::Stdio};

use band_mcp_tests::{Answer, Client, PATIENCE, World};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    task::JoinHandle,
    time::timeout,
};

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_band-mcp");
/// The bearer token of every server on HTTP.
pub(crate) const TOKEN: &str = "a-token-for-the-test";

/// A command line: every tool, as Scout and Dana, in an empty folder and with none of our variables.
pub(crate) struct Launch {
    command: Command,
    folder: TempDir,
}

impl Launch {
    pub(crate) fn new(world: &World) -> Self {
        Self::of(Command::new(PROGRAM), world)
    }

    /// Starts it from a shell that first runs `ulimit` with these options.
    #[cfg(unix)]
    pub(crate) fn limited(world: &World, options: &str) -> Self {
        let script = format!(r#"ulimit {options} && exec "$0" "$@""#);
        Self::of(Command::new("sh"), world).args(["-c", &script, PROGRAM])
    }

    fn of(mut command: Command, world: &World) -> Self {
        let folder = TempDir::new().unwrap();
        let needed =
            |(name, _): &(String, _)| ["PATH", "SYSTEMROOT"].contains(&&*name.to_uppercase());
        command.env_clear().envs(std::env::vars().filter(needed)).envs([
            ("BAND_BASE_URL", world.band.url()),
            ("BAND_AGENT_KEY", world.scout.key()),
            ("BAND_USER_KEY", world.dana.key()),
            ("BAND_MCP_SCOPE", "agent,human"),
            ("BAND_MCP_TOOLS", "all"),
        ]);
        command
            .current_dir(&folder)
            .kill_on_drop(true)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        command.stderr(fs::File::create(folder.path().join("stderr")).unwrap());
        Self { command, folder }
    }

    pub(crate) fn args<const N: usize>(mut self, args: [&str; N]) -> Self {
        self.command.args(args);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Gives stderr a pipe that nobody reads.
    pub(crate) fn stderr_unread(mut self) -> Self {
        self.command.stderr(Stdio::piped());
        self
    }

    pub(crate) async fn stdio(self) -> (Process, Client) {
        self.stdio_speaking(Client::VERSION).await
    }

    pub(crate) async fn stdio_speaking(self, version: &str) -> (Process, Client) {
        let mut process = self.spawn();
        let (mut stdin, stdout) = (process.child.stdin.take(), process.child.stdout.take());
        // Through a task, so that stdin can end while the client goes on reading.
        let (mut written, input) = tokio::io::duplex(1 << 16);
        process.feeding = Some(tokio::spawn(async move {
            let _ = tokio::io::copy(&mut written, stdin.as_mut().unwrap()).await;
        }));
        (process, Client::over_pipes(stdout.unwrap(), input, version).await)
    }

    pub(crate) async fn http(self) -> (Process, Client) {
        let process = self.listening().await;
        let client = Client::over_http(&process.url, Some(TOKEN)).await;
        (process, client)
    }

    pub(crate) async fn listening(self) -> Process {
        self.env("BAND_MCP_TOKEN", TOKEN).listening_as_it_is().await
    }

    /// On HTTP, with no token but what the test has set.
    pub(crate) async fn listening_as_it_is(self) -> Process {
        let mut process = self.args(["--transport", "http", "--port", "0"]).spawn();
        let mut stdout = BufReader::new(process.child.stdout.as_mut().unwrap()).lines();
        let line = timeout(PATIENCE, stdout.next_line()).await.unwrap().unwrap();
        let line = line.ok_or_else(|| process.read("stderr")).unwrap();
        process.url = serde_json::from_str::<Value>(&line).unwrap()["url"].as_str().unwrap().into();
        process
    }

    pub(crate) fn spawn(mut self) -> Process {
        let child = self.command.spawn().unwrap();
        Process { child, url: String::new(), feeding: None, folder: self.folder }
    }
}

/// A running command. Dropping it kills it.
pub(crate) struct Process {
    pub(crate) child: Child,
    /// Where it serves MCP, if on HTTP.
    pub(crate) url: String,
    feeding: Option<JoinHandle<()>>,
    folder: TempDir,
}

impl Process {
    /// A file in its working folder. Its log is in `stderr`.
    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    pub(crate) fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    /// One `tools/call` with these headers, on a new connection: its status and its result.
    pub(crate) async fn call(&self, headers: &[(&str, &str)], params: Value) -> (u16, Answer) {
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        let request = band_mcp_tests::http().post(&self.url).bearer_auth(TOKEN).json(&message);
        let request = headers.iter().fold(request, |it, (name, value)| it.header(*name, *value));
        let response = request.send().await.unwrap();
        (
            response.status().as_u16(),
            Answer(response.json::<Value>().await.unwrap()["result"].take()),
        )
    }

    /// The status and body of another of its routes.
    pub(crate) async fn get(&self, route: &str, token: Option<&str>) -> (u16, String) {
        let mut request = band_mcp_tests::http().get(self.url.replace("/mcp", route));
        if let Some(token) = token {
            request = request.bearer_auth(token);
        }
        let response = request.send().await.unwrap();
        (response.status().as_u16(), response.text().await.unwrap())
    }

    pub(crate) fn close_stdin(&mut self) {
        self.child.stdin.take();
        if let Some(feeding) = self.feeding.take() {
            feeding.abort();
        }
    }

    #[cfg(unix)]
    pub(crate) fn signal(&self, signal: &str) {
        let kill = format!("kill -s {signal} {}", self.child.id().unwrap());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits for it to exit, which must be with status 0.
    pub(crate) async fn ends_well(&mut self) {
        let status = timeout(PATIENCE, self.child.wait()).await.unwrap().unwrap();
        assert!(status.success(), "{status}: {}", self.read("stderr"));
    }

    /// Ends a server on stdio as its client would.
    pub(crate) async fn stop(&mut self) {
        self.close_stdin();
        self.ends_well().await;
    }
}
