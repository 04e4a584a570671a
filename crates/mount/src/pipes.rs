//! A child's stdin and stdout as a transport: a message a line, in bounded memory.

use std::{io, mem::take, sync::Arc};

use rmcp::{
    RoleClient,
    model::{ClientJsonRpcMessage, ServerJsonRpcMessage},
    transport::Transport,
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{ChildStdin, ChildStdout},
    sync::Mutex,
    task::coop::consume_budget,
};

use crate::{
    exchange::Exchange,
    failure::{Failure, MAX_REPLY_BYTES},
    outline::Outline,
    router::Router,
};

/// How much of a line is read before its length is checked.
const PIECE_BYTES: u64 = 64 * 1024;

pub(crate) struct Pipes {
    stdin: Arc<Mutex<Option<ChildStdin>>>,
    stdout: BufReader<ChildStdout>,
    router: Arc<Router>,
    /// The unfinished line. It lives here since rmcp drops `receive` whenever it has other work.
    line: Vec<u8>,
    /// What is kept of the line once it is over the limit.
    oversized: Option<Outline>,
}

impl Pipes {
    pub(crate) fn new(stdout: ChildStdout, stdin: ChildStdin, router: Arc<Router>) -> Self {
        let (stdin, stdout) = (Arc::new(Some(stdin).into()), BufReader::new(stdout));
        Self { stdin, stdout, router, line: Vec::new(), oversized: None }
    }
}

impl Transport<RoleClient> for Pipes {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let stdin = Arc::clone(&self.stdin);
        async move {
            let mut stdin = stdin.lock().await;
            let stdin = stdin.as_mut().ok_or(io::ErrorKind::NotConnected)?;
            let mut line = serde_json::to_vec(&message)?;
            line.push(b'\n');
            let exchange = Exchange::of(&message);
            if exchange.is_some_and(|exchange| !exchange.begin_sending()) {
                return Err(io::ErrorKind::Interrupted.into());
            }
            let written = stdin.write_all(&line).await;
            if let (Err(_), Some(exchange)) = (&written, exchange) {
                exchange.sending_failed();
            }
            written.and(stdin.flush().await)
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            // A flood of lines must not keep other tasks from running.
            consume_budget().await;
            let mut piece = (&mut self.stdout).take(PIECE_BYTES);
            if piece.read_until(b'\n', &mut self.line).await.ok()? == 0 {
                return None;
            }
            let is_whole = self.line.ends_with(b"\n");
            if self.oversized.is_some() || self.line.len() > MAX_REPLY_BYTES + "\n".len() {
                self.oversized.get_or_insert_default().feed(&take(&mut self.line));
            }
            if !is_whole {
                continue;
            }
            let message = match self.oversized.take() {
                Some(outline) => self.router.fail(&outline, Failure::TooLarge),
                None => self.router.read(&take(&mut self.line)),
            };
            if message.is_some() {
                return message;
            }
        }
    }

    async fn close(&mut self) -> io::Result<()> {
        self.stdin.lock().await.take();
        Ok(())
    }
}
