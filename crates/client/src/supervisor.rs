//! What a program that runs an agent may see of its calls, and decide about them.

use std::{sync::Arc, time::SystemTime};

use band_mcp_engine::Engine;
use futures::future::BoxFuture;

use crate::records::{Message, Participant};

/// Stands between an agent and Band, as a host does for the program that it runs.
///
/// It sees the calls of a [supervised](Supervision::over) engine, and the operations of a
/// [supervised](crate::Caller::supervised) caller. What those post can never pass for a [`Notice`](crate::Notice).
pub trait Supervisor: Send + Sync + 'static {
    /// Completes once the agent may write to the room. The error tells it why it may not.
    fn begin_write(&self) -> BoxFuture<'_, Result<Permit, String>>;

    /// Completes once the agent may wait for messages.
    fn begin_wait(&self) -> BoxFuture<'_, Result<Permit, String>>;

    /// Keeps a plain message to post it later, and returns whether it has. It must [defuse](crate::Notice::defuse) that.
    fn hold(&self, text: &str, to: &[Participant]) -> bool;

    /// What it has held for these people, which goes in front of the next message to them.
    fn held_for(&self, to: &[Participant]) -> Option<String>;

    /// Whether the agent may read this message of someone else's.
    fn shows(&self, message: &Message) -> bool;

    /// Whether it marks this message itself, so that the agent's marks for it are not sent.
    fn marks(&self, message_id: &str) -> bool;

    /// Learns what the agent has done.
    fn record(&self, deed: Deed<'_>);
}

/// Lasts as long as the write or the wait that it allows.
pub type Permit = Box<dyn Send + Sync>;

/// Something that a supervised agent has done.
#[derive(Debug)]
pub enum Deed<'a> {
    /// It has posted a message, or may have.
    Posted {
        /// The agent's own text, without what was held for the recipients.
        text: &'a str,
        /// Whom it mentions.
        to: &'a [Participant],
        /// Whether Band has confirmed it.
        is_confirmed: bool,
    },
    /// It is about to post a question.
    Asked {
        /// Whom it asks.
        to: &'a [Participant],
        /// The time of the room's newest message, by Band's clock. Only a later one can be an answer.
        after: SystemTime,
    },
    /// Band has stored that question.
    QuestionStored {
        /// The id of its message.
        id: &'a str,
        /// Whom it asks.
        to: &'a [Participant],
        /// Their messages from after this time may be answers.
        after: SystemTime,
    },
    /// It has answered the message with this id through [`Outbox::reply`](crate::Outbox::reply).
    Replied(&'a str),
    /// It has said that no answer is needed.
    Declined,
    /// A wait has given it this message from someone whom it awaited.
    GotAnswer(&'a Message),
    /// A wait for nobody in particular has given it this message.
    Heard(&'a Message),
}

/// A [`Supervisor`], ready to be put over engines and callers. Cheap to clone.
#[derive(derive_more::Debug, Clone)]
#[debug("Supervision {{ .. }}")]
pub struct Supervision(pub(crate) Arc<dyn Supervisor>);

impl Supervision {
    /// Supervision by `supervisor`.
    pub fn new(supervisor: Arc<impl Supervisor>) -> Self {
        Self(supervisor)
    }

    /// Tells the supervisor what the agent has done.
    pub fn record(&self, deed: Deed<'_>) {
        self.0.record(deed);
    }

    /// The same engine, with the calls of Band's tools supervised.
    pub fn over(&self, engine: &Engine) -> Engine {
        engine.with_extension(self.clone())
    }
}
