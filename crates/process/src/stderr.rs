//! Reading a child's stderr in bounded memory, so that the child never blocks on it.

use band_mcp_sanitize::safe_cut;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};

/// A longer line comes in pieces.
const PIECE_BYTES: u64 = 16 * 1024;

/// A line of a child's stderr, or a piece of a long one. It is not filtered yet.
#[derive(Debug, Clone, Copy)]
pub struct StderrLine<'a> {
    /// With its line end, if it has one.
    pub text: &'a str,
    /// Whether it is all of the line. No piece ends inside a secret that the process's filter knows.
    pub is_whole: bool,
}

pub(crate) async fn for_each_line(
    stream: impl AsyncRead + Unpin,
    mut take: impl FnMut(StderrLine<'_>),
) {
    let mut stream = BufReader::new(stream);
    let mut unread = Vec::new();
    let mut is_at_start = true;
    loop {
        let read = (&mut stream).take(PIECE_BYTES).read_until(b'\n', &mut unread).await;
        let has_ended = !matches!(read, Ok(1..));
        let is_at_end = has_ended || unread.ends_with(b"\n");
        if !is_at_end && (unread.len() as u64) < PIECE_BYTES {
            continue;
        }
        let cut = if is_at_end { unread.len() } else { safe_cut(&unread) };
        if cut > 0 {
            let piece: Vec<_> = unread.drain(..cut).collect();
            take(StderrLine {
                text: &String::from_utf8_lossy(&piece),
                is_whole: is_at_start && is_at_end,
            });
            is_at_start = is_at_end;
        }
        if has_ended {
            return;
        }
        // A flood of lines must not keep other tasks from running.
        tokio::task::coop::consume_budget().await;
    }
}

#[cfg(test)]
mod tests {
    use band_mcp_sanitize::{Secret, filter};

    use super::for_each_line;

    #[tokio::test]
    async fn a_secret_is_hidden_wherever_a_long_line_is_cut() {
        let _secret = Secret::new("SECRET-IN-A-LONG-LINE");
        for before in 16_360..16_390 {
            let (start, end) = ("a".repeat(before), "b".repeat(20_000));
            let stderr = format!("{start}SECRET-IN-A-LONG-LINE{end}\nnext");
            let (mut logged, mut whole_lines) = (String::new(), Vec::new());
            for_each_line(stderr.as_bytes(), |line| {
                logged.push_str(&filter(line.text));
                whole_lines.extend(line.is_whole.then(|| line.text.to_owned()));
            })
            .await;
            assert_eq!(logged, format!("{start}[redacted]{end}\nnext"));
            assert_eq!(whole_lines, ["next"]);
        }
    }
}
