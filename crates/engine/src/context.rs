//! What a running tool can learn about its call, and ask of the engine.

use std::{
    any::Any,
    pin::pin,
    sync::{
        Arc, LazyLock, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    AnyRoom, InRoom, JsonObject, Progress, RoomId, Tenant, WriteTurn,
    call::ProgressSink,
    notes::Notes,
    order::{QueueEntry, RoomQueues},
    slots::{Group, Slot, Slots},
    text::clip,
    trace,
};

/// A tool's view of its call: the resolver's state `S`, and the room as the [binding](crate::Binding)
/// `B` promises it.
#[derive(derive_more::Debug)]
#[debug("Context {{ room: {:?}, .. }}", self.running.room)]
pub struct Context<S = (), B = AnyRoom> {
    pub(crate) state: S,
    pub(crate) binding: B,
    pub(crate) running: Arc<CallState>,
}

impl Context {
    /// The context of work that is no call, for code that serves tools and programs alike. Nothing cancels
    /// it or makes it wait, it has no deadline to speak of, and nobody reads its notes.
    pub fn detached() -> Self {
        Self { state: (), binding: AnyRoom(None), running: Arc::new(CallState::detached()) }
    }
}

impl<S> Context<S, InRoom> {
    /// The room of this call.
    pub fn room(&self) -> &RoomId {
        &self.binding.0
    }
}

impl<S> Context<S, AnyRoom> {
    /// The room of this call, if it has one.
    pub fn room(&self) -> Option<&RoomId> {
        self.binding.0.as_ref()
    }
}

impl<S, B> Context<S, B> {
    /// What the resolver supplied for this call.
    pub fn state(&self) -> &S {
        &self.state
    }

    /// The same call without its state, for code that should not be generic over it.
    pub fn without_state(&self) -> Context {
        let running = Arc::clone(&self.running);
        Context { state: (), binding: AnyRoom(running.room.clone()), running }
    }

    /// The [extension](crate::Engine::with_extension) of the call's engine, if it has one of this type.
    pub fn extension<T: Any>(&self) -> Option<&T> {
        self.running.extension.as_deref()?.downcast_ref()
    }

    /// The metadata that the client sent with the call, which MCP calls `_meta`.
    pub fn meta(&self) -> &JsonObject {
        &self.running.meta
    }

    /// The W3C `traceparent` and `tracestate` of that metadata, where they are well-formed, as headers for
    /// the requests that the tool makes.
    pub fn trace_headers(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let meta = self.meta();
        let headers = [("traceparent", trace::parent(meta)), ("tracestate", trace::state(meta))];
        headers.into_iter().filter_map(|(name, value)| Some((name, value?)))
    }

    /// When the call reached the engine, which is before any queue that it stood in.
    pub fn arrived(&self) -> std::time::Instant {
        self.running.arrived.into_std()
    }

    /// How long the tool may still take. It runs out a moment before the engine cuts the tool off,
    /// so that the tool can give an answer of its own.
    pub fn time_left(&self) -> Duration {
        self.running.answer_by.saturating_duration_since(Instant::now())
    }

    /// Whether a pin supplied the room, so that the client can act in no other.
    pub fn is_pinned(&self) -> bool {
        self.running.is_pinned
    }

    /// Adds a note for the model after the result, whether the call succeeds or fails.
    pub fn note(&self, note: impl Into<String>) {
        self.running.notes.lock().add(note.into());
    }

    /// Like [`note`](Self::note), in place of the call's earlier note on the same `topic`.
    pub fn note_on(&self, topic: &'static str, note: impl Into<String>) {
        self.running.notes.lock().set(topic, note.into());
    }

    /// Names the request that this call made to another service, for the call's log line.
    pub fn record_request_id(&self, id: &str) {
        *self.running.request_id.lock() = Some(clip(id, 128).into_owned());
    }

    /// Reports progress, if the client asked for it.
    pub async fn progress(&self, progress: Progress) {
        if let Some(sink) = &self.running.progress {
            sink(progress).await;
        }
    }

    /// Completes when the client cancels. Outside [`uninterrupted`](Self::uninterrupted), the engine
    /// then drops the tool's future.
    pub async fn cancelled(&self) {
        self.running.cancel.cancelled().await;
    }

    /// Completes when the server starts to close: a tool that only waits should answer now.
    pub async fn closing(&self) {
        self.running.closing.cancelled().await;
    }

    /// Runs `work` to its end even if the client cancels, as a write that is on its way must be.
    /// The deadline still holds.
    pub async fn uninterrupted<T>(&self, work: impl Future<Output = T>) -> T {
        let _guard = UninterruptedGuard::new(&self.running.uninterrupted);
        work.await
    }

    /// Promises that the tool reports every write of this call to the tracker.
    ///
    /// If the engine cuts off a tool that writes, it says that the call "may have taken effect". After
    /// this promise, it says so only if a reported write was not refused.
    pub fn track_all_writes(&self) -> WriteTracker {
        self.running.writes.get_or_init(WriteTracker::default).clone()
    }

    /// Awaits `wait` without counting towards the limit on calls.
    pub async fn waiting<T>(&self, wait: impl Future<Output = T>) -> T {
        let (outcome, gave_up_slot) = self.running.without_slot(wait).await;
        if gave_up_slot {
            // After half the time left, go on without a slot, or a timeout would lose the outcome.
            let _ = timeout(self.time_left() / 2, self.running.take_slot()).await;
        }
        outcome
    }

    /// Waits until the calls ahead of this one in its room have had their turn.
    ///
    /// An [`ordered`](crate::Tool::ordered) tool has been in the queue since its call arrived; any other
    /// joins the queue now. A call without a room does not wait.
    pub async fn turn(&self) -> WriteTurn {
        let running = &self.running;
        let reserved = running.queue_entry.lock().take();
        let join = |room| running.queues.join(running.tenant.as_ref(), room);
        let entry = reserved.or_else(|| running.room.as_ref().map(join));
        let Some(entry) = entry else { return WriteTurn { _entry: None } };
        let (entry, gave_up_slot) = running.without_slot(entry.reach_front()).await;
        if gave_up_slot {
            running.take_slot().await;
        }
        WriteTurn { _entry: Some(entry) }
    }
}

/// Counts the writes of one call that may have taken effect. See [`Context::track_all_writes`].
#[derive(Debug, Clone, Default)]
pub struct WriteTracker(Arc<AtomicUsize>);

impl WriteTracker {
    /// A write is on its way.
    pub fn sent(&self) {
        self.0.fetch_add(1, Ordering::AcqRel);
    }

    /// Whether a write was sent and not refused.
    pub fn may_have_written(&self) -> bool {
        self.0.load(Ordering::Acquire) > 0
    }

    /// A write that was on its way has surely changed nothing.
    pub fn refused(&self) {
        let _ =
            self.0.fetch_update(Ordering::AcqRel, Ordering::Acquire, |sent| sent.checked_sub(1));
    }
}

/// The part of a call that the engine and the tool share.
pub(crate) struct CallState {
    pub(crate) tenant: Option<Tenant>,
    pub(crate) extension: Option<Arc<dyn Any + Send + Sync>>,
    pub(crate) room: Option<RoomId>,
    pub(crate) is_pinned: bool,
    pub(crate) arrived: Instant,
    pub(crate) answer_by: Instant,
    pub(crate) cancel: CancellationToken,
    pub(crate) closing: CancellationToken,
    pub(crate) uninterrupted: AtomicUsize,
    pub(crate) writes: OnceLock<WriteTracker>,
    pub(crate) slots: Arc<Slots>,
    pub(crate) group: Option<Group>,
    pub(crate) slot: Mutex<Option<Slot>>,
    pub(crate) queues: RoomQueues,
    pub(crate) queue_entry: Mutex<Option<QueueEntry>>,
    pub(crate) notes: Mutex<Notes>,
    pub(crate) request_id: Mutex<Option<String>>,
    pub(crate) progress: Option<ProgressSink>,
    pub(crate) meta: JsonObject,
}

impl CallState {
    fn detached() -> Self {
        // Without a room or a slot, it never uses these.
        static UNUSED: LazyLock<(Arc<Slots>, RoomQueues)> =
            LazyLock::new(|| (Arc::new(Slots::new(0)), RoomQueues::default()));
        let (slots, queues) = UNUSED.clone();
        let now = Instant::now();
        Self {
            tenant: None,
            extension: None,
            room: None,
            is_pinned: false,
            arrived: now,
            answer_by: now + Duration::from_hours(365 * 24),
            cancel: CancellationToken::new(),
            closing: CancellationToken::new(),
            uninterrupted: 0.into(),
            writes: OnceLock::new(),
            slots,
            group: None,
            slot: None.into(),
            queues,
            queue_entry: None.into(),
            notes: Mutex::default(),
            request_id: None.into(),
            progress: None,
            meta: JsonObject::new(),
        }
    }

    pub(crate) async fn take_slot(&self) {
        let slot = self.slots.take(self.group.as_ref()).await;
        *self.slot.lock() = Some(slot);
    }

    /// Awaits `wait`, and frees the call's slot if it is not ready at once. Also returns whether it did.
    async fn without_slot<T>(&self, wait: impl Future<Output = T>) -> (T, bool) {
        let mut wait = pin!(wait);
        if let std::task::Poll::Ready(outcome) = futures::poll!(&mut wait) {
            return (outcome, false);
        }
        let held_a_slot = self.slot.lock().take().is_some();
        (wait.await, held_a_slot)
    }

    pub(crate) fn should_stop(&self) -> bool {
        self.cancel.is_cancelled() && self.uninterrupted.load(Ordering::Acquire) == 0
    }

    /// False only for a tool that tracks its writes, and has none.
    pub(crate) fn may_have_written(&self) -> bool {
        self.writes.get().is_none_or(WriteTracker::may_have_written)
    }

    /// Frees what the call holds, even if the tool passed its context on to a task that lives longer.
    pub(crate) fn release(&self) {
        self.slot.lock().take();
        self.queue_entry.lock().take();
    }
}

/// While one exists, a cancellation does not drop the tool's future.
struct UninterruptedGuard<'a>(&'a AtomicUsize);

impl<'a> UninterruptedGuard<'a> {
    fn new(uninterrupted: &'a AtomicUsize) -> Self {
        uninterrupted.fetch_add(1, Ordering::AcqRel);
        Self(uninterrupted)
    }
}

impl Drop for UninterruptedGuard<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::AcqRel);
    }
}
