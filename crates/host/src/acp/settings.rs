//! What holds for all the sessions of one agent.

use std::{
    sync::{Arc, Once, atomic::AtomicBool},
    time::Duration,
};

use crate::program::Program;

/// Who decides when an agent asks for permission. Band's own tools need none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Approve {
    /// The owner, who is [asked in the room](crate::Turn::ask_owner).
    #[default]
    Owner,
    /// Every request is refused.
    None,
    /// Every request is allowed.
    All,
}

#[derive(Clone)]
pub(super) struct Settings {
    pub(super) program: Program,
    pub(super) approve: Approve,
    pub(super) narrate: bool,
    /// The name and the value of each option to set.
    pub(super) choices: Vec<(String, String)>,
    pub(super) idle_timeout: Option<Duration>,
    /// Whether the agent is known to take additional directories.
    pub(super) takes_directories: Arc<AtomicBool>,
    /// The log says once, and not for each session, that the agent cannot be made to ask.
    pub(super) mode_warning: Arc<Once>,
}
