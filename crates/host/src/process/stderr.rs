//! Logging a program's stderr, and keeping its last lines.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use band_mcp_sanitize::safe_cut;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader},
    process::ChildStderr,
    time::timeout,
};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use crate::text::{cleaned, one_line};

/// A longer line is logged in pieces.
const PIECE_BYTES: u64 = 4096;
const KEPT_LINES: usize = 10;
/// The time for the last lines to arrive, which often say why the program ended.
const LAST_LINES_TIME: Duration = Duration::from_millis(200);

pub(super) struct Stderr {
    last_lines: Arc<Mutex<VecDeque<String>>>,
    task: Option<AbortOnDropHandle<()>>,
}

impl Stderr {
    pub(super) fn log(stderr: ChildStderr) -> Self {
        let last_lines = Arc::<Mutex<VecDeque<String>>>::default();
        let kept = Arc::clone(&last_lines);
        let reading = for_each_line(stderr, move |line| {
            tracing::info!("stderr: {}", one_line(&line, usize::MAX));
            let mut kept = kept.lock();
            if kept.len() == KEPT_LINES {
                kept.pop_front();
            }
            kept.push_back(line);
        });
        Self {
            last_lines,
            task: Some(AbortOnDropHandle::new(tokio::spawn(reading.in_current_span()))),
        }
    }

    /// Call it once the program has ended.
    pub(super) async fn last_lines(&mut self) -> String {
        if let Some(task) = self.task.take() {
            let _ = timeout(LAST_LINES_TIME, task).await;
        }
        self.last_lines.lock().make_contiguous().join("\n")
    }
}

/// Hands over each line that is not blank, without its secrets. No piece ends inside a secret.
async fn for_each_line(stream: impl AsyncRead + Unpin, mut take: impl FnMut(String)) {
    let mut stream = BufReader::new(stream);
    let mut unread = Vec::new();
    loop {
        let read = (&mut stream).take(PIECE_BYTES).read_until(b'\n', &mut unread).await;
        let has_ended = !matches!(read, Ok(1..));
        let is_whole = has_ended || unread.ends_with(b"\n");
        let cut = if is_whole { unread.len() } else { safe_cut(&unread) };
        let line = cleaned(&String::from_utf8_lossy(unread.drain(..cut).as_slice()));
        if !line.is_empty() {
            take(line);
        }
        if has_ended {
            return;
        }
        // A flood of lines must not keep the other turns from running.
        tokio::task::coop::consume_budget().await;
    }
}

#[cfg(test)]
mod tests {
    use band_mcp_sanitize::Secret;

    use super::for_each_line;

    #[tokio::test]
    async fn a_secret_is_hidden_wherever_a_long_line_is_cut() {
        let _secret = Secret::new("SECRET-IN-A-LONG-LINE");
        for before in 4_070..4_100 {
            let line =
                format!("{}SECRET-IN-A-LONG-LINE{}\nnext", "a".repeat(before), "b".repeat(5_000));
            let mut logged = String::new();
            for_each_line(line.as_bytes(), |piece| logged.push_str(&piece)).await;
            assert_eq!(
                logged,
                format!("{}[redacted]{}next", "a".repeat(before), "b".repeat(5_000))
            );
        }
    }
}
