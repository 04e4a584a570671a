//! The API key, fixed or rotating.

use std::{io, sync::Arc};

use secrecy::SecretString;

/// An agent's or a user's API key. Nothing prints it.
#[derive(derive_more::Debug, Clone)]
#[debug("Key(hidden)")]
pub struct Key(Source);

#[derive(Clone)]
enum Source {
    Fixed(SecretString),
    Rotating(Arc<dyn Fn() -> io::Result<String> + Send + Sync>),
}

impl Key {
    /// A key that stays the same. The spaces around it are dropped.
    ///
    /// # Errors
    /// If it is empty, or could not go into a header.
    pub fn new(key: &str) -> Result<Self, InvalidKey> {
        checked(key).map(|key| Self(Source::Fixed(key)))
    }

    /// A key that `read` supplies for each request. The text of its error may reach a model.
    pub fn rotating(read: impl Fn() -> io::Result<String> + Send + Sync + 'static) -> Self {
        Self(Source::Rotating(Arc::new(read)))
    }

    pub(crate) fn current(&self) -> Result<SecretString, String> {
        match &self.0 {
            Source::Fixed(key) => Ok(key.clone()),
            Source::Rotating(read) => {
                let key = read().map_err(|error| format!("the key could not be read: {error}"))?;
                checked(&key).map_err(|error| error.to_string())
            }
        }
    }
}

fn checked(key: &str) -> Result<SecretString, InvalidKey> {
    let key = key.trim();
    let valid = !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic());
    valid.then(|| key.into()).ok_or(InvalidKey)
}

/// The text cannot be a key.
#[derive(Debug, Clone, thiserror::Error)]
#[error("a key is one word of visible ASCII characters")]
#[non_exhaustive]
pub struct InvalidKey;
