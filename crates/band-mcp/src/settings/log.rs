//! What is logged, and in which form.

use tracing::level_filters::LevelFilter;

use super::{
    flags::Flags,
    sources::Sources,
    table::{LOG_FORMAT, LOG_LEVEL},
};

#[derive(Debug, Clone, Copy)]
pub(crate) struct LogSettings {
    pub(crate) level: LevelFilter,
    pub(crate) is_json: bool,
}

impl LogSettings {
    pub(super) fn read(sources: &mut Sources) -> Self {
        let level = sources.parsed(LOG_LEVEL, "error, warning, info or debug", log_level);
        let format = sources.get(LOG_FORMAT);
        Self {
            level: level.unwrap_or(LevelFilter::INFO),
            is_json: format.is_some_and(|format| format.text().eq_ignore_ascii_case("json")),
        }
    }

    /// For a command that reads no level.
    pub(super) fn at(level: LevelFilter, flags: &Flags) -> Self {
        let is_json =
            flags.values(LOG_FORMAT).iter().any(|format| format.eq_ignore_ascii_case("json"));
        Self { level, is_json }
    }
}

/// Takes Python's names and numbers too.
fn log_level(name: &str) -> Option<LevelFilter> {
    Some(match name.to_ascii_lowercase().as_str() {
        "off" | "none" => LevelFilter::OFF,
        "error" | "critical" | "fatal" | "40" | "50" => LevelFilter::ERROR,
        "warn" | "warning" | "30" => LevelFilter::WARN,
        "info" | "20" => LevelFilter::INFO,
        "debug" | "10" => LevelFilter::DEBUG,
        "trace" | "notset" | "0" => LevelFilter::TRACE,
        _ => return None,
    })
}
