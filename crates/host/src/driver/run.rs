//! Running the agent once, and reporting how that ended.

use std::{
    convert::Infallible,
    panic::AssertUnwindSafe,
    path::PathBuf,
    pin::pin,
    sync::{Arc, atomic::Ordering},
    time::{Duration, SystemTime},
};

use band_mcp_local_server::{
    engine::activity::{Block, Subscription},
    tools::Message,
};
use futures::FutureExt;
use jiff::Timestamp;
use tokio::{sync::mpsc, time::timeout};
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::Span;

use crate::{
    agent::{AgentError, DynAgent},
    endpoints::Lease,
    error::Error,
    machine::{Answer, Brief, Ending, Reset, RoomInput},
    reports::{Report, Reporter},
    setback::{Kind, Setback},
    supervisor::RoomSupervisor,
    text::one_line,
    turn::Turn,
};

/// How long an agent may take to end, once its turn is cancelled.
const CANCEL_TIME: Duration = Duration::from_secs(5);

/// The driver's hold on a run.
pub(super) struct Running {
    cancel: CancellationToken,
    supervisor: Arc<RoomSupervisor>,
    corrections: mpsc::UnboundedSender<Message>,
}

impl Running {
    pub(super) fn cancel(&self) {
        self.cancel.cancel();
    }

    /// A run that does not take it leaves it for the next turn.
    pub(super) fn correct(&self, message: Message) {
        let _ = self.corrections.send(message);
    }

    pub(super) fn refuse_waits(&self) {
        self.supervisor.refuse_waits();
    }
}

/// Returns the run's future too, which the caller must spawn.
pub(super) fn start(
    agent: Arc<dyn DynAgent>,
    brief: Box<Brief>,
    lease: Arc<Lease>,
    indicator: DropGuard,
    room_span: Span,
) -> (Running, impl Future<Output = ()> + Send) {
    let (cancel, supervisor) = (CancellationToken::new(), Arc::clone(&lease.supervisor));
    supervisor.begin_run(&brief.mention.message, brief.held.clone());
    let (corrections, received) = mpsc::unbounded_channel();
    let running =
        Running { cancel: cancel.clone(), supervisor: Arc::clone(&supervisor), corrections };
    let run = async move {
        let sender = brief.mention.message.from.clone();
        let sender_id = brief.mention.message.sender_id.clone().unwrap_or_default();
        let activity = lease.engine().activity();
        let turn = Turn {
            brief,
            lease,
            cancel,
            room_span,
            corrections: received.into(),
            role: None,
            folder: PathBuf::new(),
            is_finished: Arc::default(),
        };
        let returned = tokio::select! {
            biased;
            never = log_calls(activity, &supervisor) => match never {},
            returned = answer(&*agent, turn) => returned,
        };
        drop(indicator);
        let (deeds, outgoing) = supervisor.end_run().await;
        let ending = match returned {
            Returned::InTime(Ok(text)) => {
                Ending::Answered(Answer::new(&text, sender.as_deref(), outgoing))
            }
            Returned::InTime(Err(setback)) => ending_of(setback, sender_id, &supervisor.reporter),
            Returned::Cancelled(output) => Ending::Cancelled(output),
        };
        supervisor.reporter.input(RoomInput::Ended(ending, deeds));
    };
    (running, run)
}

enum Returned {
    InTime(Result<String, Setback>),
    /// With the last that the program wrote.
    Cancelled(Option<String>),
}

async fn answer(agent: &dyn DynAgent, mut turn: Turn) -> Returned {
    if let Err(setback) = equip(&mut turn).await {
        return Returned::InTime(Err(setback));
    }
    let (cancel, is_finished) = (turn.cancel.clone(), Arc::clone(&turn.is_finished));
    let caught = AssertUnwindSafe(agent.answer(turn)).catch_unwind();
    let mut answer = pin!(caught.map(|outcome| match outcome {
        Ok(outcome) => outcome.map_err(into_setback),
        Err(_) => Err(Setback::failed("the agent panicked")),
    }));
    tokio::select! {
        biased;
        () = cancel.cancelled() => {}
        outcome = &mut answer => return Returned::InTime(outcome),
    }
    if is_finished.load(Ordering::Acquire) {
        return Returned::InTime(answer.await);
    }
    let setback = timeout(CANCEL_TIME, answer).await.ok().and_then(Result::err);
    Returned::Cancelled(setback.and_then(|setback| setback.cause.output))
}

/// Gives the turn its role and its folder.
async fn equip(turn: &mut Turn) -> Result<(), Setback> {
    let endpoints = Arc::clone(&turn.lease.endpoints);
    turn.role = endpoints.role.read().map_err(|error| {
        Setback::unavailable("the agent's instructions cannot be read").output(&error.to_string())
    })?;
    let prepared =
        turn.cancel.run_until_cancelled(endpoints.workspace.prepare(&turn.mention().room));
    turn.folder = prepared.await.ok_or_else(Setback::cancelled)??;
    Ok(())
}

fn into_setback(error: AgentError) -> Setback {
    error.downcast().map_or_else(|other| Setback::failed(&other.to_string()), |setback| *setback)
}

fn ending_of(Setback { kind, cause }: Setback, sender_id: String, reporter: &Reporter) -> Ending {
    match kind {
        Kind::Failed => Ending::Failed(cause),
        Kind::CutOff => Ending::CutOff(cause),
        Kind::Unavailable { until } => Ending::Unavailable(cause, until.and_then(reset_at)),
        Kind::Misconfigured => {
            let details = cause.output.clone().unwrap_or_else(|| cause.summary.clone());
            let text = "One of my settings is wrong, so I am shutting down. Your message waits until my owner has \
                        corrected it.";
            reporter.input(RoomInput::Tell { to: sender_id, text: text.into() });
            reporter.send(Report::Fatal(Error::NoSuchOption(details)));
            Ending::Unavailable(cause, None)
        }
    }
}

fn reset_at(time: SystemTime) -> Option<Reset> {
    let from_now = time.duration_since(SystemTime::now()).ok()?;
    Some(Reset { at: Timestamp::try_from(time).ok()?, from_now })
}

async fn log_calls(mut activity: Subscription, supervisor: &RoomSupervisor) -> Infallible {
    while let Some(event) = activity.next().await {
        match &event.block {
            _ if event.room.as_ref() != Some(&supervisor.reporter.room) => {}
            Block::Use { name, .. } => {
                let name = one_line(name, 100);
                tracing::info!("Calls {name}");
                supervisor.note_step(name);
            }
            Block::Result { is_error: true, content, .. } => {
                tracing::info!("A call failed: {}", one_line(&content.join(" "), 300));
            }
            _ => {}
        }
    }
    std::future::pending().await
}
