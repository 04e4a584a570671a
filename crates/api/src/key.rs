//! The API key, fixed or rotating.

use std::{collections::VecDeque, io, sync::Arc};

use band_mcp_sanitize::Secret;
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};

/// A key that was rotated out may still be valid, so it stays hidden until this many have followed it.
const REMEMBERED_KEYS: usize = 16;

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

    pub(crate) fn fixed(&self) -> Option<&SecretString> {
        match &self.0 {
            Source::Fixed(key) => Some(key),
            Source::Rotating(_) => None,
        }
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

/// The latest values of one client's key, which the filter hides.
#[derive(Debug, Default)]
pub(crate) struct HiddenKeys(Mutex<VecDeque<Secret>>);

impl HiddenKeys {
    pub(crate) fn add(&self, key: &SecretString) {
        let key = key.expose_secret();
        let mut hidden = self.0.lock();
        if !hidden.iter().any(|known| known.is(key)) {
            hidden.push_front(Secret::new(key));
            hidden.truncate(REMEMBERED_KEYS);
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
