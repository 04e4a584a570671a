//! Errors in the description of a server.

/// Why a server cannot be mounted as it was described. It never holds a value or an address.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the server {server:?} {cause}")]
pub struct MountError {
    pub(crate) server: String,
    pub(crate) cause: Cause,
}

impl MountError {
    /// The name of the server at fault.
    pub fn server(&self) -> &str {
        &self.server
    }
}

/// What is wrong with a description. A header or variable whose name is invalid goes by its position,
/// since such a "name" is often a whole `Name: value` line.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Cause {
    #[error("needs a name that is not blank and has no control characters")]
    Name,
    #[error("has the name of another server")]
    NameTaken,
    #[error("can only be mounted from inside a Tokio runtime")]
    NoRuntime,
    #[error("needs a URL that starts with http:// or https://")]
    Scheme,
    #[error("has a URL that cannot be read: {0}")]
    Url(url::ParseError),
    #[error("has a user or password in its URL: send an `Authorization` header instead")]
    UrlCredentials,
    #[error("has an invalid name for header number {0}: use letters, digits and `-`")]
    HeaderName(usize),
    #[error("has a line break or another control character in the value of the header `{0}`")]
    HeaderValue(String),
    #[error("sets the header `{0}`, which belongs to the protocol")]
    ReservedHeader(String),
    #[error("sets the header `{0}` twice")]
    RepeatedHeader(String),
    #[error("has a blank bearer token")]
    BlankToken,
    #[error("has a blank command")]
    BlankCommand,
    #[error("has a working directory (`cwd`) that is not a folder")]
    WorkingDirectory,
    #[error("has a NUL character in its command, arguments or variables")]
    Nul,
    #[error("has a name for variable number {0} that is empty or holds `=`")]
    VariableName(usize),
}
