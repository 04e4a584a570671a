//! How one person stands to a room, or to another person.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{PersonId, Stamp};

#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub person: PersonId,
    pub role: Role,
    pub invited_by: Option<PersonId>,
    pub stopped: bool,
    pub execution: Option<Execution>,
}

/// From least to most powerful.
#[derive(Clone, Copy, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    Member,
    Admin,
    Owner,
}

/// An agent's work in one room, from its first attempt at a message until it leaves.
#[derive(Clone, Copy)]
pub(crate) struct Execution {
    pub id: Uuid,
    pub inserted_at: Stamp,
}

/// Each side of a pair has a record of its own.
#[derive(Clone, Copy)]
pub(crate) struct Contact {
    pub id: Uuid,
    pub person: PersonId,
    pub inserted_at: Stamp,
}
