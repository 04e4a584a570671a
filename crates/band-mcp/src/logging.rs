//! The log on stderr.

use std::io;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::{Layer, filter::Targets, fmt, layer::SubscriberExt};

use crate::{cli::Flags, output};

pub(crate) fn start(level: LevelFilter, flags: &Flags, timestamps: bool) {
    let logs_calls = flags.logs_json() || level >= LevelFilter::DEBUG;
    // Only our own crates log: their dependencies would log whole payloads, headers and addresses.
    let filter = Targets::new()
        .with_target("band_mcp", level)
        .with_target("band_mcp::call", if logs_calls { level } else { LevelFilter::OFF });
    let layer = fmt::layer().with_writer(|| Stderr).with_target(false);
    let layer = match (flags.logs_json(), timestamps) {
        (true, _) => layer.json().flatten_event(true).boxed(),
        (false, true) => layer.boxed(),
        (false, false) => layer.without_time().boxed(),
    };
    let _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(layer).with(filter),
    );
    // The default hook would block on a stderr that nobody drains.
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}

/// Gets each event in one write.
struct Stderr;

impl io::Write for Stderr {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        output::to_stderr(String::from_utf8_lossy(event).trim_end());
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
