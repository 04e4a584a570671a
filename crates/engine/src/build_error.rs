//! Why an engine cannot be built, or a server mounted.

/// Why tools cannot be served as they were declared. Each variant holds the name at fault.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// Two tools share a name.
    #[error("two tools are named {0:?}")]
    DuplicateTool(String),
    /// Two mounted servers share a name.
    #[error("two servers are named {0:?}")]
    DuplicateServer(String),
    /// Some clients would refuse the name.
    #[error("{0:?} cannot name a tool: use 1 to 52 ASCII letters, digits, `_` and `-`")]
    InvalidName(String),
    /// Some clients would refuse the description.
    #[error("the description of {0:?} is longer than 1,024 characters")]
    LongDescription(String),
    /// The tool declares the argument that the engine adds.
    #[error("{0:?} declares `chat_id`, which the engine adds: take a `Context<_, InRoom>` instead")]
    ReservedArgument(String),
}
