//! The standard streams: data on stdout, all else on stderr.
//!
//! Stderr is written by a thread of its own, since many clients never drain it and a blocked write would
//! stop the server. `tracing-appender` cannot stand in: when its queue is full at exit it prints to stdout,
//! which carries the protocol, and it limits the number of queued lines but not their size.

use std::{
    io::{self, Write},
    sync::LazyLock,
    thread,
    time::Duration,
};

use band_mcp_sanitize::filter;
// Errors quote what was typed, and people paste keys into the wrong setting.
pub(crate) use band_mcp_sanitize::hide_keys;
use parking_lot::{Condvar, Mutex};

/// Past this much unwritten text, lines are dropped.
const MAX_BACKLOG_BYTES: usize = 1024 * 1024;
const FLUSH_TIME: Duration = Duration::from_millis(500);

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog { text: String::new(), writing: false });
static CHANGED: Condvar = Condvar::new();
static WRITER: LazyLock<bool> =
    LazyLock::new(|| thread::Builder::new().name("stderr".into()).spawn(write_backlog).is_ok());

struct Backlog {
    text: String,
    writing: bool,
}

/// Prints a line of data. A reader that has left, such as `head`, is no error.
pub(crate) fn to_stdout(line: &str) -> io::Result<()> {
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

/// Queues a line for a person, with our secrets and anything that looks like a key hidden.
pub(crate) fn to_stderr(line: &str) {
    let with_keys_cut = hide_keys(line);
    let filtered = filter(&with_keys_cut);
    let mut backlog = BACKLOG.lock();
    if backlog.text.len() < MAX_BACKLOG_BYTES && *WRITER {
        backlog.text.extend([&filtered, "\n"]);
        CHANGED.notify_all();
    }
}

/// Waits a moment for the queued lines to go out.
pub(crate) fn flush_stderr() {
    let unwritten = |backlog: &mut Backlog| backlog.writing || !backlog.text.is_empty();
    CHANGED.wait_while_for(&mut BACKLOG.lock(), unwritten, FLUSH_TIME);
}

fn write_backlog() {
    loop {
        let text = {
            let mut backlog = BACKLOG.lock();
            backlog.writing = false;
            CHANGED.notify_all();
            CHANGED.wait_while(&mut backlog, |backlog| backlog.text.is_empty());
            backlog.writing = true;
            std::mem::take(&mut backlog.text)
        };
        let _ = io::stderr().write_all(text.as_bytes());
    }
}
