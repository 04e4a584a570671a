//! The log on stderr.

use std::{fmt, io};

use serde_json::{Map, Value};
use tracing::{
    Event, Subscriber,
    field::{Field, Visit},
    level_filters::LevelFilter,
    span::{Attributes, Id},
};
use tracing_subscriber::{
    Layer,
    filter::Targets,
    fmt::{
        FmtContext, FormatEvent, FormatFields,
        format::Writer,
        time::{FormatTime, SystemTime},
    },
    layer::{Context, SubscriberExt},
    registry::{LookupSpan, Scope},
};

use crate::{output, settings::LogSettings};

/// The fields of spans that a line of text starts with, as in `[Lobby] `. JSON has all of them.
const LABELS: [&str; 3] = ["agent", "room", "tenant"];

/// Whether a line of text starts with the time. JSON always has it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timestamps {
    On,
    Off,
}

pub(crate) fn start(LogSettings { level, is_json }: LogSettings, timestamps: Timestamps) {
    let logs_calls = is_json || level >= LevelFilter::DEBUG;
    // Only our own crates log: their dependencies would log whole payloads, headers and addresses.
    let filter = Targets::new()
        .with_target("band_mcp", level)
        .with_target("band_mcp::call", if logs_calls { level } else { LevelFilter::OFF });
    let format = if is_json { Format::Json } else { Format::Text(timestamps) };
    let lines = tracing_subscriber::fmt::layer().with_writer(|| Stderr).event_format(format);
    let subscriber = tracing_subscriber::registry().with(KeepFields).with(lines).with(filter);
    let _ = tracing::subscriber::set_global_default(subscriber);
    // The default hook would block on a stderr that nobody drains.
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}

/// The fields of a span or an event, in their order.
#[derive(Default)]
struct Fields(Map<String, Value>);

impl Fields {
    fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(name.into(), value.into());
    }
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field.name(), format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field.name(), value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field.name(), value);
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.set(field.name(), value);
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field.name(), value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field.name(), value);
    }
}

/// Keeps each new span's [`Fields`] for the lines inside it.
struct KeepFields;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for KeepFields {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(fields);
        }
    }
}

enum Format {
    Text(Timestamps),
    /// One flat object a line, with the fields of its spans beside its own.
    Json,
}

impl<S, N> FormatEvent<S, N> for Format
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(
        &self,
        context: &FmtContext<'_, S, N>,
        mut line: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut of_spans = Map::new();
        for span in context.event_scope().into_iter().flat_map(Scope::from_root) {
            if let Some(Fields(fields)) = span.extensions().get() {
                of_spans.extend(fields.clone());
            }
        }
        let mut time = String::new();
        SystemTime.format_time(&mut Writer::new(&mut time))?;
        let level = event.metadata().level();

        let Self::Text(timestamps) = self else {
            let mut fields = Fields::default();
            fields.set("timestamp", time);
            fields.set("level", level.as_str());
            event.record(&mut fields);
            fields.0.extend(of_spans);
            return writeln!(line, "{}", Value::Object(fields.0));
        };
        if *timestamps == Timestamps::On {
            write!(line, "{time} ")?;
        }
        write!(line, "{level:>5} ")?;
        for label in LABELS.iter().filter_map(|name| of_spans.get(*name)?.as_str()) {
            write!(line, "[{label}] ")?;
        }
        context.format_fields(line.by_ref(), event)?;
        writeln!(line)
    }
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
