//! What is remembered about a room between operations. Nothing here makes a request.

mod cached;
mod questions;
mod recent;
mod roster;

use std::sync::Arc;

pub(crate) use self::{cached::Cached, questions::Place};
use self::{questions::Questions, recent::Recent, roster::Roster};
use crate::{error::Result, polling::feed::Feed, position::Position, records::Body};

/// What is cached about a room for one scope.
#[derive(Default)]
pub(crate) struct RoomCache {
    pub(crate) roster: Roster,
    pub(crate) feed: Arc<Feed>,
    /// The latest sends that were stored, or may have been, by a digest of the message.
    pub(crate) sends: Recent<[u8; 32], Result<Body>>,
    /// The end of the conversation before each of the latest questions, by the question's id.
    pub(crate) question_starts: Recent<String, Position>,
    pub(crate) questions: Questions,
}
