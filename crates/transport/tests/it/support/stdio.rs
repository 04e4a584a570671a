//! A client on a pair of pipes.

use std::io;

use band_mcp_engine::Engine;
use band_mcp_transport::serve_streams;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines, duplex},
    task::JoinHandle,
};
use tokio_util::sync::CancellationToken;

use super::{LINE_ENDS, MODERN, SECOND, hello};

const PIPE_BYTES: usize = 64 * 1024;

pub(crate) struct Stdio {
    pub(crate) input: DuplexStream,
    pub(crate) output: Lines<BufReader<DuplexStream>>,
    pub(crate) stop: CancellationToken,
    pub(crate) served: JoinHandle<io::Result<()>>,
}

impl Stdio {
    pub(crate) fn start(engine: &Engine) -> Self {
        let ((input, stdin), (stdout, output)) = (duplex(PIPE_BYTES), duplex(PIPE_BYTES));
        let stop = CancellationToken::new();
        let serve = serve_streams(engine.clone(), stdin, stdout, stop.clone().cancelled_owned());
        Self { input, output: BufReader::new(output).lines(), stop, served: tokio::spawn(serve) }
    }

    /// Starts a server, and opens the session as a client of `version` does.
    pub(crate) async fn connect(engine: &Engine, version: &str) -> Self {
        let mut client = Self::start(engine);
        assert!(client.ask(&hello(version)).await["result"].is_object());
        if version != MODERN {
            client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
        }
        client
    }

    pub(crate) async fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.input.write_all(bytes.as_ref()).await.unwrap();
    }

    pub(crate) async fn send(&mut self, message: &Value) {
        self.write(format!("{message}\n")).await;
    }

    /// The next message; `None` once the server has closed its output.
    pub(crate) async fn next(&mut self) -> Option<Value> {
        let line = tokio::time::timeout(120 * SECOND, self.output.next_line()).await;
        let line = line.unwrap().unwrap()?;
        assert!(!line.contains(|character| LINE_ENDS.contains(character)), "{line:?}");
        Some(serde_json::from_str(&line).unwrap())
    }

    pub(crate) async fn receive(&mut self) -> Value {
        self.next().await.unwrap()
    }

    pub(crate) async fn ask(&mut self, request: &Value) -> Value {
        self.send(request).await;
        let response = self.receive().await;
        assert_eq!(response["id"], request["id"], "{response}");
        response
    }

    pub(crate) async fn end_input(&mut self) {
        self.input.shutdown().await.unwrap();
    }

    /// Checks that the server says no more, and ends well.
    pub(crate) async fn assert_ends(mut self) {
        assert_eq!(self.next().await, None);
        self.served.await.unwrap().unwrap();
    }
}
