//! The log on stderr.

use std::{
    fmt::{self, Write as _},
    io,
};

use tracing::{
    Event, Subscriber,
    field::Field,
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

use crate::{cli::Flags, output};

pub(crate) fn start(level: LevelFilter, flags: &Flags, timestamps: bool) {
    let logs_calls = flags.logs_json() || level >= LevelFilter::DEBUG;
    // Only our own crates log: their dependencies would log whole payloads, headers and addresses.
    let filter = Targets::new()
        .with_target("band_mcp", level)
        .with_target("band_mcp::call", if logs_calls { level } else { LevelFilter::OFF });
    let layer = tracing_subscriber::fmt::layer().with_writer(|| Stderr).with_target(false);
    let layer = if flags.logs_json() {
        layer.json().flatten_event(true).with_current_span(false).boxed()
    } else {
        Labels.and_then(layer.event_format(Text { timestamps })).boxed()
    };
    let _ = tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(layer).with(filter),
    );
    // The default hook would block on a stderr that nobody drains.
    std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
}

/// What a span puts before each of its lines: the value of each field in brackets, as in `[Lobby] `.
struct Label(String);

/// Gives each new span its [`Label`].
struct Labels;

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Labels {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let mut label = String::new();
        attributes.record(&mut |_: &Field, value: &dyn fmt::Debug| {
            let _ = write!(label, "[{value:?}] ");
        });
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(Label(label));
        }
    }
}

struct Text {
    timestamps: bool,
}

impl<S, N> FormatEvent<S, N> for Text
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
        if self.timestamps {
            SystemTime.format_time(&mut line)?;
            line.write_char(' ')?;
        }
        write!(line, "{:>5} ", event.metadata().level())?;
        for span in context.event_scope().into_iter().flat_map(Scope::from_root) {
            if let Some(Label(label)) = span.extensions().get() {
                line.write_str(label)?;
            }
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
