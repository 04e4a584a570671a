//! URL paths, built so that untrusted text cannot add a segment or a query.

use std::{fmt, ops::Div, str::FromStr};

use serde::{Deserialize, Serialize};

/// A path below `/api/v1`, joined with `/` from literals and checked [`Id`]s only.
///
/// ```
/// use band_mcp_api::{Id, Path};
///
/// let task: Id = "7".parse()?;
/// assert_eq!((Path::from("tasks") / &task / "history").to_string(), "tasks/7/history");
/// assert!("../me".parse::<Id>().is_err());
/// # Ok::<(), band_mcp_api::InvalidId>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Path(String);

impl Path {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    fn push(mut self, segment: &str) -> Self {
        self.0.extend(["/", segment]);
        self
    }
}

impl From<&'static str> for Path {
    fn from(literal: &'static str) -> Self {
        Self(literal.into())
    }
}

impl Div<&'static str> for Path {
    type Output = Self;

    fn div(self, literal: &'static str) -> Self {
        self.push(literal)
    }
}

impl Div<&Id> for Path {
    type Output = Self;

    fn div(self, id: &Id) -> Self {
        self.push(&id.0)
    }
}

impl Div for Path {
    type Output = Self;

    fn div(self, rest: Self) -> Self {
        self.push(&rest.0)
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// An id that is safe as one segment of a URL: 1 to 255 ASCII letters, digits, `_` and `-`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Id(String);

impl Id {
    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Id {
    type Err = InvalidId;

    fn from_str(id: &str) -> Result<Self, InvalidId> {
        let id = id.trim();
        let plain =
            id.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'));
        (plain && (1..=255).contains(&id.len())).then(|| Self(id.into())).ok_or(InvalidId)
    }
}

impl TryFrom<String> for Id {
    type Error = InvalidId;

    fn try_from(id: String) -> Result<Self, InvalidId> {
        id.parse()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// The text cannot be an [`Id`].
#[derive(Debug, Clone, thiserror::Error)]
#[error("an id is 1 to 255 ASCII letters, digits, `_` and `-`")]
#[non_exhaustive]
pub struct InvalidId;
