use std::time::Duration;

use http::StatusCode;
use tokio_util::sync::CancellationToken;

use crate::traffic::Filter;

/// Something that goes wrong with requests or pushes, once [injected](crate::Sandbox::inject).
///
/// A fault hits every request until it is narrowed or limited. When several match a request, the
/// holds and delays add up, and of the others only the one injected first strikes and is used up.
/// [`lose_push`](Self::lose_push) and [`drop_socket`](Self::drop_socket) hit pushes instead.
///
/// ```
/// use std::time::Duration;
/// use band_mcp_sandbox::Fault;
///
/// let lost_receipt = Fault::hang_up_after_storing().on("POST", "/messages").times(1);
/// let flaky_reads = Fault::status(503).on("GET", "/").chance(0.1, 42);
/// let far_away = Fault::delay(Duration::from_millis(40));
/// ```
#[derive(Clone, Debug)]
#[must_use = "a fault does nothing until it is injected"]
pub struct Fault {
    effect: Effect,
    filter: Filter,
    remaining: Option<usize>,
    chance: Option<(f64, fastrand::Rng)>,
}

/// Lets the requests of a [`Fault::hold`] go on, when it is released or dropped.
#[derive(Debug)]
#[must_use = "dropping the gate releases it"]
pub struct Gate(CancellationToken);

impl Gate {
    /// Lets the held requests go on, and holds no more.
    pub fn release(&self) {
        self.0.cancel();
    }
}

impl Drop for Gate {
    fn drop(&mut self) {
        self.release();
    }
}

#[derive(Clone, Debug)]
enum Effect {
    Delay(Duration),
    Hold(CancellationToken),
    Fail { failure: Failure, after_storing: bool },
    FailPush(PushFailure),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum PushFailure {
    Lose,
    DropSocket,
}

/// What the client gets in place of its reply.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Failure {
    Status(StatusCode),
    Throttle(Option<Duration>),
    HangUp,
}

impl Fault {
    /// Waits before handling the request. It is handled even if its client hangs up meanwhile.
    pub fn delay(by: Duration) -> Self {
        Self::new(Effect::Delay(by))
    }

    /// Keeps the request waiting until the gate is released. It counts in
    /// [`requests`](crate::Sandbox::requests) from its arrival, and is handled even if its client
    /// hangs up meanwhile.
    pub fn hold() -> (Self, Gate) {
        let released = CancellationToken::new();
        (Self::new(Effect::Hold(released.clone())), Gate(released))
    }

    /// Answers 429 and stores nothing. `Retry-After` is rounded up to whole seconds.
    pub fn throttle(retry_after: Option<Duration>) -> Self {
        Self::failing(Failure::Throttle(retry_after), false)
    }

    /// Answers with this status and stores nothing. One outside 200 to 599 becomes 500.
    pub fn status(status: u16) -> Self {
        Self::failing(Failure::status(status), false)
    }

    /// Handles the request, then answers with this status all the same.
    pub fn status_after_storing(status: u16) -> Self {
        Self::failing(Failure::status(status), true)
    }

    /// Closes the connection without a reply, and stores nothing.
    pub fn hang_up() -> Self {
        Self::failing(Failure::HangUp, false)
    }

    /// Handles the request, then closes the connection without a reply.
    pub fn hang_up_after_storing() -> Self {
        Self::failing(Failure::HangUp, true)
    }

    /// Sends a push to none of the sockets that it is for. The change itself is stored.
    pub fn lose_push() -> Self {
        Self::new(Effect::FailPush(PushFailure::Lose))
    }

    /// Cuts the sockets that a push is for, without the push or a close frame.
    /// [`drop_sockets`](crate::Sandbox::drop_sockets) does so at once.
    pub fn drop_socket() -> Self {
        Self::new(Effect::FailPush(PushFailure::DropSocket))
    }

    /// Hits only requests with this method (`"*"` for any) and this text in their path.
    /// The query is not part of the path.
    ///
    /// For a push, the method is its event and the path is its topic:
    /// `.on("message_created", "chat_room:lobby")`.
    pub fn on(self, method: &str, path_contains: &str) -> Self {
        Self { filter: Filter::new(method, path_contains), ..self }
    }

    /// Ends after hitting this many requests or pushes.
    pub fn times(self, times: usize) -> Self {
        Self { remaining: Some(times), ..self }
    }

    /// Hits each request with this probability, from 0 to 1. A seed always picks the same ones.
    pub fn chance(self, probability: f64, seed: u64) -> Self {
        Self { chance: Some((probability, fastrand::Rng::with_seed(seed))), ..self }
    }

    pub(crate) fn hits_pushes(&self) -> bool {
        matches!(self.effect, Effect::FailPush(_))
    }

    fn new(effect: Effect) -> Self {
        Self { effect, filter: Filter::new("*", ""), remaining: None, chance: None }
    }

    fn failing(failure: Failure, after_storing: bool) -> Self {
        Self::new(Effect::Fail { failure, after_storing })
    }

    fn strikes(&mut self, method: &str, path: &str) -> bool {
        let strikes = self.filter.matches(method, path)
            && self.chance.as_mut().is_none_or(|(probability, dice)| dice.f64() < *probability);
        if strikes && let Some(remaining) = &mut self.remaining {
            *remaining -= 1;
        }
        strikes
    }
}

impl Failure {
    fn status(status: u16) -> Self {
        let known = StatusCode::from_u16(status).ok().filter(|_| (200..600).contains(&status));
        Self::Status(known.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR))
    }
}

/// The active faults, in order of injection.
#[derive(Default)]
pub(crate) struct Faults(Vec<Fault>);

/// What the faults have in store for one request.
#[derive(Default)]
pub(crate) struct Fate {
    pub gates: Vec<CancellationToken>,
    pub delay: Duration,
    pub failure: Option<Failure>,
    pub after_storing: bool,
}

impl Faults {
    pub(crate) fn add(&mut self, fault: Fault) {
        self.0.push(fault);
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    pub(crate) fn decide(&mut self, method: &str, path: &str) -> Fate {
        self.0.retain(|fault| fault.remaining != Some(0));
        let mut fate = Fate::default();
        for fault in &mut self.0 {
            match fault.effect.clone() {
                Effect::Hold(gate) if fault.strikes(method, path) => fate.gates.push(gate),
                Effect::Delay(by) if fault.strikes(method, path) => {
                    fate.delay = fate.delay.saturating_add(by);
                }
                Effect::Fail { failure, after_storing }
                    if fate.failure.is_none() && fault.strikes(method, path) =>
                {
                    fate = Fate { failure: Some(failure), after_storing, ..fate };
                }
                _ => {}
            }
        }
        fate
    }

    pub(crate) fn decide_push(&mut self, event: &str, topic: &str) -> Option<PushFailure> {
        self.0.retain(|fault| fault.remaining != Some(0));
        self.0.iter_mut().find_map(|fault| match fault.effect {
            Effect::FailPush(failure) => fault.strikes(event, topic).then_some(failure),
            _ => None,
        })
    }
}
