//! The filter that every request passes, so that no secret of this process reaches Band.

use std::{borrow::Cow, path::PathBuf};

use band_mcp_sanitize::{MIN_SECRET_LENGTH, filter, holds_secret, redact, replace_strings};
use bytes::Bytes;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;
use url::form_urlencoded;

use crate::{Error, disk};

/// The body of a request.
#[derive(Debug, Clone)]
pub(crate) enum Payload {
    /// A secret in it is replaced.
    Json(Bytes),
    /// It is never altered, so a secret in it fails the request.
    File(Bytes),
    /// Like that, and read from the disk as it is sent.
    OnDisk { path: PathBuf, length: u64 },
}

impl Default for Payload {
    fn default() -> Self {
        Self::File(Bytes::new())
    }
}

/// Hides the process's secrets, and the key of one request, which may not be among them yet.
///
/// Each method returns `None` for a part that holds no secret.
pub(crate) struct Filter<'a> {
    key: &'a str,
}

impl<'a> Filter<'a> {
    pub(crate) fn with_key(key: &'a str) -> Self {
        Self { key }
    }

    pub(crate) fn finds_any(&self, bytes: &[u8]) -> bool {
        let is_key_hidden = self.key.len() >= MIN_SECRET_LENGTH;
        holds_secret(bytes)
            || (is_key_hidden && memchr::memmem::find(bytes, self.key.as_bytes()).is_some())
    }

    pub(crate) async fn payload(&self, payload: &Payload) -> Result<Option<Payload>, Error> {
        let holds_secret = match payload {
            Payload::Json(bytes) | Payload::File(bytes) => self.finds_any(bytes),
            Payload::OnDisk { path, .. } => {
                Box::pin(disk::any_part(path, self.key.len(), |part| self.finds_any(part))).await?
            }
        };
        if !holds_secret {
            return Ok(None);
        }
        let Payload::Json(bytes) = payload else { return Err(Error::HoldsSecret) };
        // Replacing in the JSON's text could cut one of its escapes in two.
        let mut json: Value = serde_json::from_slice(bytes).map_err(|_| Error::HoldsSecret)?;
        replace_strings(&mut json, &|text| self.text(text));
        Ok(Some(Payload::Json(json.to_string().into())))
    }

    pub(crate) fn query(&self, query: &str) -> Option<String> {
        let pairs = || form_urlencoded::parse(query.as_bytes());
        if !pairs().any(|(_, value)| self.finds_any(value.as_bytes())) {
            return None;
        }
        let mut filtered = form_urlencoded::Serializer::new(String::new());
        for (name, value) in pairs() {
            filtered.append_pair(&name, &self.text(&value));
        }
        Some(filtered.finish())
    }

    pub(crate) fn headers(&self, headers: &HeaderMap) -> Result<Option<HeaderMap>, Error> {
        if !headers.values().any(|value| self.finds_any(value.as_bytes())) {
            return Ok(None);
        }
        let mut filtered = headers.clone();
        for value in filtered.values_mut() {
            let text = String::from_utf8_lossy(value.as_bytes());
            *value = HeaderValue::from_str(&self.text(&text)).map_err(|_| Error::HoldsSecret)?;
        }
        Ok(Some(filtered))
    }

    fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        match filter(text) {
            Cow::Borrowed(text) => redact(text, &[self.key]),
            Cow::Owned(filtered) => redact(&filtered, &[self.key]).into_owned().into(),
        }
    }
}
