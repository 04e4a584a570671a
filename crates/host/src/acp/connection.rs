//! JSON-RPC over an agent's stdin and stdout, one message a line.
//!
//! Replies and notifications come in one stream, in their order, since an answer is made of both. The
//! protocol's own crate delivers them apart, and queues without bound for an agent that has stopped reading.

use std::{collections::VecDeque, io};

use band_mcp_sanitize::replace_lone_surrogates;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};

use crate::text::{cleaned, one_line};

const MAX_LINE_BYTES: usize = 16 * 1024 * 1024;
/// Past this much that the agent has not read, we stop reading from it.
const MAX_UNWRITTEN_BYTES: usize = 32 * 1024 * 1024;
/// How much of a line that is too long is kept, to tell what it was.
const HEAD_BYTES: usize = 1024;

#[derive(Debug, PartialEq)]
pub(super) enum Incoming {
    /// The result of our request with this id, or its error.
    Reply(u64, Result<Value, Value>),
    Request {
        id: Value,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
    /// A line was too long to read. With its start.
    Skipped(String),
    Closed,
}

pub(super) struct Connection<Reader, Writer> {
    stdout: BufReader<Reader>,
    /// `None` once it is closed.
    stdin: Option<Writer>,
    line: Vec<u8>,
    is_line_too_long: bool,
    unwritten: VecDeque<u8>,
    requests: u64,
}

#[derive(Deserialize)]
struct Envelope {
    id: Option<Value>,
    method: Option<String>,
    #[serde(default)]
    params: Value,
    #[serde(default)]
    result: Value,
    error: Option<Value>,
}

impl<Reader: AsyncRead + Unpin, Writer: AsyncWrite + Unpin> Connection<Reader, Writer> {
    pub(super) fn new(stdout: Reader, stdin: Writer) -> Self {
        Self {
            stdout: BufReader::new(stdout),
            stdin: Some(stdin),
            line: Vec::new(),
            is_line_too_long: false,
            unwritten: VecDeque::new(),
            requests: 0,
        }
    }

    /// Returns the id of its reply. Like all that is sent, it goes out while [`next`](Self::next) is awaited.
    pub(super) fn request(&mut self, method: &str, params: &impl Serialize) -> u64 {
        self.requests += 1;
        self.send(
            &json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params}),
        );
        self.requests
    }

    pub(super) fn notify(&mut self, method: &str, params: &impl Serialize) {
        self.send(&json!({"jsonrpc": "2.0", "method": method, "params": params}));
    }

    pub(super) fn reply(&mut self, id: &Value, result: &impl Serialize) {
        self.send(&json!({"jsonrpc": "2.0", "id": id, "result": result}));
    }

    pub(super) fn refuse(&mut self, id: &Value, error: &impl Serialize) {
        self.send(&json!({"jsonrpc": "2.0", "id": id, "error": error}));
    }

    pub(super) fn close_stdin(&mut self) {
        self.stdin = None;
        self.unwritten.clear();
    }

    /// The agent's next message. Dropping its future loses nothing.
    pub(super) async fn next(&mut self) -> Incoming {
        loop {
            let may_read = self.unwritten.len() < MAX_UNWRITTEN_BYTES;
            let (unwritten, _) = self.unwritten.as_slices();
            let is_line_whole = tokio::select! {
                biased;
                written = write(self.stdin.as_mut(), unwritten), if !unwritten.is_empty() => {
                    match written {
                        Ok(count @ 1..) => drop(self.unwritten.drain(..count)),
                        _ => self.close_stdin(),
                    }
                    false
                }
                read = self.stdout.fill_buf(), if may_read => match read {
                    Ok([]) | Err(_) if self.line.is_empty() => return Incoming::Closed,
                    Ok([]) | Err(_) => true,
                    Ok(_) => self.take_buffered(),
                },
            };
            if let Some(incoming) = is_line_whole.then(|| self.finish_line()).flatten() {
                return incoming;
            }
        }
    }

    fn send(&mut self, message: &Value) {
        if self.stdin.is_some() {
            self.unwritten.extend(format!("{message}\n").bytes());
        }
    }

    /// Adds what has been read to the line, and returns whether that has ended.
    fn take_buffered(&mut self) -> bool {
        let buffered = self.stdout.buffer();
        let end = buffered.iter().position(|byte| *byte == b'\n');
        let length = end.map_or(buffered.len(), |end| end + 1);
        if !self.is_line_too_long {
            self.line.extend_from_slice(&buffered[..length]);
        }
        if self.line.len() > MAX_LINE_BYTES {
            self.line = self.line[..HEAD_BYTES].to_vec();
            self.is_line_too_long = true;
        }
        self.stdout.consume(length);
        end.is_some()
    }

    fn finish_line(&mut self) -> Option<Incoming> {
        let bytes = std::mem::take(&mut self.line);
        let mended = replace_lone_surrogates(&bytes);
        let line = String::from_utf8_lossy(&mended);
        if std::mem::take(&mut self.is_line_too_long) {
            return Some(Incoming::Skipped(line.into_owned()));
        }
        let incoming = parse(&line);
        // Wrappers such as `npx` print to stdout too.
        if incoming.is_none() && !line.trim().is_empty() {
            tracing::info!("stdout: {}", one_line(&cleaned(&line), 1_000));
        }
        incoming
    }
}

async fn write(stdin: Option<&mut (impl AsyncWrite + Unpin)>, bytes: &[u8]) -> io::Result<usize> {
    stdin.ok_or(io::ErrorKind::BrokenPipe)?.write(bytes).await
}

/// A terminal's escape sequence may stand before the JSON, and may itself hold a brace.
fn parse(line: &str) -> Option<Incoming> {
    const MAX_BRACES_BEFORE: usize = 4;
    let starts = line.match_indices('{').take(MAX_BRACES_BEFORE).map(|(start, _)| start);
    let mut starts = starts.filter(|start| cleaned(&line[..*start]).is_empty());
    let envelope: Envelope = starts.find_map(|start| serde_json::from_str(&line[start..]).ok())?;
    let Envelope { id, method, params, result, error } = envelope;
    Some(match (id, method) {
        (Some(id), Some(method)) => Incoming::Request { id, method, params },
        (None, Some(method)) => Incoming::Notification { method, params },
        (id, None) => Incoming::Reply(id?.as_u64()?, error.map_or(Ok(result), Err)),
    })
}

/// The id of a request, from the start of its line.
pub(super) fn request_id_in(head: &str) -> Option<Value> {
    let before_params = head.split("\"params\"").next()?;
    let (_, after_name) = before_params.split_once("\"id\"")?;
    let value = after_name.trim_start().strip_prefix(':')?;
    serde_json::Deserializer::from_str(value).into_iter().next()?.ok()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::json;
    use tokio::io::{AsyncWriteExt, duplex, sink};

    use super::{Connection, Incoming, MAX_LINE_BYTES, MAX_UNWRITTEN_BYTES, request_id_in};

    #[tokio::test]
    async fn odd_lines_cost_no_message() {
        let too_long = format!(
            r#"{{"id": "big", "method": "m", "params": "{}"}}"#,
            "x".repeat(MAX_LINE_BYTES)
        );
        let lines = [
            "Starting {up}",
            "\u{1b}]0;a {title}\u{7}\u{1b}[0m{\"id\": 1, \"result\": \"\\ud83d\"}\r",
            &too_long,
            "",
            "\u{feff}{\"method\": \"last\"}",
        ];
        let stdout = lines.join("\n");
        let mut connection = Connection::new(stdout.as_bytes(), sink());

        assert_eq!(connection.next().await, Incoming::Reply(1, Ok("\u{fffd}".into())));
        let Incoming::Skipped(head) = connection.next().await else { panic!("it was not skipped") };
        assert_eq!(request_id_in(&head), Some("big".into()));
        let last = Incoming::Notification { method: "last".into(), params: json!(null) };
        assert_eq!([connection.next().await, connection.next().await], [last, Incoming::Closed]);
    }

    #[tokio::test(start_paused = true)]
    async fn an_agent_that_does_not_read_is_not_read_either() {
        let ((stdout, mut agents_stdout), (stdin, _agents_stdin)) = (duplex(1024), duplex(1024));
        let mut connection = Connection::new(stdout, stdin);
        agents_stdout.write_all(b"{\"method\": \"more\"}\n").await.unwrap();
        connection.reply(&json!(1), &"x".repeat(MAX_UNWRITTEN_BYTES + 2048));
        assert!(tokio::time::timeout(Duration::from_mins(1), connection.next()).await.is_err());
    }
}
