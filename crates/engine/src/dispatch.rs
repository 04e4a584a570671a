//! The path of a call, from its arrival to its one answer.

use std::{
    future::{pending, poll_fn},
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
    sync::{Arc, OnceLock},
    task::Poll,
    time::Duration,
};

use band_mcp_sanitize::MAX_JSON_TEXT_BYTES;
use futures::FutureExt;
use serde_json::Value;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

use crate::{
    Call, Content, Effect, Engine, JsonObject, Reply, RoomId, Tenant, ToolError,
    call::Signals,
    context::CallState,
    notes::Notes,
    record::{Outcome, Record},
    registry::Registration,
    size::estimated_size,
    slots::Group,
    text::clip,
    tool::{Queueing, Run},
};

/// How long before the deadline a tool's own time runs out, at most.
const ANSWER_MARGIN: Duration = Duration::from_millis(250);

impl Engine {
    /// Runs a call and answers it, whatever happens: a refusal, a panic, a cancellation or the
    /// deadline each become a [`Reply`] with `is_error`.
    ///
    /// The call arrives, and joins its room's queue, here and not when the future is first
    /// polled. Cancel with [`Call::cancel_on`]: dropping the future also drops a write on its way.
    pub fn call(&self, call: Call) -> impl Future<Output = Reply> + Send + use<> {
        arrive(self, call)
    }
}

fn arrive(engine: &Engine, mut call: Call) -> impl Future<Output = Reply> + Send + use<> {
    let arrived = Instant::now();
    let listing = engine.shared.listing.borrow();
    let tool = listing.registry.find(&call.name);
    let may_yet_be_mounted = tool.is_none() && listing.awaited_until(Some(&call.name)).is_some();
    drop(listing);
    if !may_yet_be_mounted {
        return admit(engine, tool.as_ref(), call, arrived).answer().boxed();
    }
    let engine = engine.clone();
    Box::pin(async move {
        tokio::select! {
            () = engine.wait_for_first_listing(Some(&call.name)) => {}
            () = call.signals.either() => {}
            () = sleep_until(arrived + engine.shared.timeout) => {}
        }
        let tool = engine.shared.listing.borrow().registry.find(&call.name);
        admit(&engine, tool.as_ref(), call, arrived).answer().await
    })
}

/// Validates a call and queues it in its room. It awaits nothing, so calls keep their order of arrival.
fn admit(
    engine: &Engine,
    tool: Option<&Arc<Registration>>,
    call: Call,
    arrived: Instant,
) -> Admitted {
    let Call { name, arguments, meta, signals, progress } = call;
    let shared = &engine.shared;
    let bytes = estimated_size(&arguments) + meta.values().map(estimated_size).sum::<usize>();
    let mut record = Record::open(engine, tool.cloned(), arrived, bytes, &meta);
    let mut notes = Vec::new();

    let (mut arguments, readable) = match read_arguments(arguments) {
        Ok(arguments) => (arguments, Ok(())),
        Err(error) => (JsonObject::new(), Err(error)),
    };
    let bound = match tool.map(Arc::as_ref) {
        Some(Registration { server: None, tool, .. }) => {
            engine.policy.bind(tool.spec.needs_room, &tool.spec.schema, &mut arguments, &mut notes)
        }
        _ => Ok(None),
    };
    let room: Option<RoomId> = bound.clone().ok().flatten();
    record.announce(&name, room.as_ref().or(engine.pin()), &arguments);

    let prepare = || {
        let Registration { tool, server, .. } =
            &**tool.ok_or_else(|| unknown_tool(engine, &name))?;
        let takes_chat_id = server.is_none() && engine.policy.asks(tool.spec.needs_room);
        record.admission.as_ref().map_err(ToolError::clone)?;
        readable?;
        let coerced = tool.spec.schema.coerce(arguments, takes_chat_id, &mut notes);
        (tool.prepare)(ToolError::both(bound, coerced)?)
    };
    // A custom `Deserialize` or `Validate` may panic too.
    let run = match catch_unwind(AssertUnwindSafe(prepare)) {
        Ok(run) => run.map_err(|error| (Outcome::Refused, error)),
        Err(_) => Err((Outcome::Panicked, interrupted(Outcome::Panicked, false, shared.timeout))),
    };

    let spec = tool.map(|tool| &tool.tool.spec);
    let ordered = run.is_ok() && spec.is_some_and(|spec| spec.queueing == Queueing::OnArrival);
    let server = tool.and_then(|tool| tool.server.clone());
    let deadline = arrived + shared.timeout;
    let join = |room| shared.queues.join(engine.tenant(), room);
    let running = CallState {
        queue_entry: room.as_ref().filter(|_| ordered).map(join).into(),
        group: (server.map(Group::Server))
            .or_else(|| engine.tenant.clone().map(Group::Tenant))
            .or_else(|| room.clone().map(Group::Room)),
        tenant: engine.tenant.clone(),
        extension: engine.extension.clone(),
        room,
        is_pinned: engine.pin().is_some(),
        arrived,
        answer_by: deadline - ANSWER_MARGIN.min(shared.timeout / 10),
        cancel: CancellationToken::new(),
        closing: CancellationToken::new(),
        uninterrupted: 0.into(),
        writes: OnceLock::new(),
        slots: Arc::clone(&shared.slots),
        slot: None.into(),
        queues: shared.queues.clone(),
        notes: Notes::from(notes).into(),
        request_id: None.into(),
        progress,
        meta,
    };
    let writes = spec.is_some_and(|spec| spec.effect != Effect::Reads);
    let span = engine.tenant().map_or_else(|| shared.span.clone(), Tenant::span);
    Admitted { record, running: Arc::new(running), run, signals, deadline, writes, span }
}

fn read_arguments(arguments: Value) -> Result<JsonObject, ToolError> {
    let arguments = match arguments {
        Value::Object(arguments) => Some(arguments),
        Value::Null => Some(JsonObject::new()),
        Value::String(text) if text.len() <= MAX_JSON_TEXT_BYTES => {
            serde_json::from_str(&text).ok()
        }
        _ => None,
    };
    arguments.ok_or_else(|| ToolError::new("The arguments must be a JSON object."))
}

fn unknown_tool(engine: &Engine, name: &str) -> ToolError {
    let hidden = (engine.shared.explain_hidden)(name);
    let listing = engine.shared.listing.borrow();
    let advice = match (listing.absent_server_of(name), hidden, listing.registry.closest(name)) {
        (Some(server), ..) => format!("The server `{server}` is not connected; try again later."),
        (None, Some(why), Some(closest)) => format!("{why} Did you mean `{closest}`?"),
        (None, Some(why), None) => why,
        (None, None, Some(closest)) => format!("Did you mean `{closest}`?"),
        (None, None, None) => "List the tools to see what this server offers.".into(),
    };
    ToolError::new(format!("Unknown tool {:?}. {advice}", clip(name, 100)))
}

struct Admitted {
    record: Record,
    running: Arc<CallState>,
    run: Result<Run<()>, (Outcome, ToolError)>,
    signals: Signals,
    deadline: Instant,
    writes: bool,
    span: Span,
}

impl Admitted {
    async fn answer(self) -> Reply {
        let Self { record, running, run, signals, deadline, writes, span } = self;
        let release = ReleaseOnDrop(&running);
        let (outcome, mut reply) = match run {
            Err((outcome, error)) => (outcome, error.into()),
            Ok(run) => {
                let mut started = false;
                let work = async {
                    running.take_slot().await;
                    // A write that started this late would time out, and might still be stored.
                    if Instant::now() >= running.answer_by {
                        running.release();
                        return pending().await;
                    }
                    started = true;
                    let outcome = run((), Arc::clone(&running)).instrument(span).await;
                    outcome.unwrap_or_else(Reply::from)
                };
                match supervise(work, &running, signals, deadline).await {
                    Ok(reply) if reply.is_error => (Outcome::Failed, reply),
                    Ok(reply) => (Outcome::Ok, reply),
                    Err(outcome) => {
                        let may_have_written = writes && started && running.may_have_written();
                        let timeout = deadline - running.arrived;
                        (outcome, interrupted(outcome, may_have_written, timeout).into())
                    }
                }
            }
        };
        drop(release);
        reply.content.extend(running.notes.lock().take().map(Content::Text));
        reply.filter_secrets();
        record.close(outcome, &reply, running.request_id.lock().as_deref());
        reply
    }
}

/// Frees a call's slot and queue entry however it ends, also when its future is dropped.
struct ReleaseOnDrop<'a>(&'a CallState);

impl Drop for ReleaseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.release();
    }
}

/// Runs `work` until it ends, panics, is cancelled, is cut off by a shutdown or runs out of time.
async fn supervise(
    work: impl Future<Output = Reply>,
    running: &CallState,
    signals: Signals,
    deadline: Instant,
) -> Result<Reply, Outcome> {
    let mut work = pin!(AssertUnwindSafe(work).catch_unwind());
    let mut cancel = signals.cancel.map(FutureExt::fuse);
    let mut cut_off = pin!(async {
        let Some((closing, grace)) = signals.closing else { return pending().await };
        closing.await;
        running.closing.cancel();
        sleep(grace).await;
    });
    let mut out_of_time = pin!(sleep_until(deadline));
    poll_fn(|cx| {
        if cancel.as_mut().is_some_and(|cancel| cancel.poll_unpin(cx).is_ready()) {
            running.cancel.cancel();
        }
        if running.should_stop() {
            return Poll::Ready(Err(Outcome::Cancelled));
        }
        if let Poll::Ready(finished) = work.poll_unpin(cx) {
            return Poll::Ready(finished.map_err(|_| Outcome::Panicked));
        }
        if running.should_stop() {
            Poll::Ready(Err(Outcome::Cancelled))
        } else if cut_off.poll_unpin(cx).is_ready() {
            Poll::Ready(Err(Outcome::CutOff))
        } else {
            out_of_time.poll_unpin(cx).map(|()| Err(Outcome::TimedOut))
        }
    })
    .await
}

fn interrupted(outcome: Outcome, may_have_written: bool, timeout: Duration) -> ToolError {
    let cause = match outcome {
        Outcome::TimedOut => format!("The call did not finish within {} s.", timeout.as_secs_f32()),
        Outcome::CutOff => "The server shut down before the call finished.".into(),
        Outcome::Panicked => "The tool crashed, which is a bug in the server.".into(),
        _ => "The call was cancelled.".into(),
    };
    let advice = if may_have_written {
        "It may have taken effect: check before you repeat it."
    } else {
        "It changed nothing, so it is safe to try again."
    };
    ToolError::new(format!("{cause} {advice}"))
}
