//! The client, which holds a key and a pool of connections.

use std::sync::Arc;

use futures::future::OptionFuture;
use secrecy::SecretString;
use tokio::sync::Mutex;

use crate::{BaseUrl, Key, health::KeyStatus, key::HiddenKeys, pool::Pool};

/// The connections to one Band platform, for the clients of many keys. Clones share them.
#[derive(Debug, Clone)]
pub struct Connections(Arc<Pool>);

impl Connections {
    /// None is made until the first request.
    pub fn new(base_url: BaseUrl) -> Self {
        Self(Arc::new(Pool::new(base_url)))
    }

    /// A client for one of those keys. Band's refusal of it is logged only
    /// if Band has [accepted](Client::is_accepted) it before.
    pub fn client(&self, key: Key) -> Client {
        let status = KeyStatus::one_of_many();
        Client(Arc::new(Inner {
            pool: Arc::clone(&self.0),
            key,
            status,
            hidden: HiddenKeys::default(),
            large_reply: Some(Mutex::default()),
        }))
    }
}

/// Talks to one Band platform with one key. Clones share their connections.
#[derive(Debug, Clone)]
pub struct Client(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    pool: Arc<Pool>,
    key: Key,
    status: KeyStatus,
    hidden: HiddenKeys,
    /// A key that shares its pool reads one large reply at a time, which leaves memory for the others.
    large_reply: Option<Mutex<()>>,
}

impl Client {
    /// A client. It makes no request yet. While it lives, no client of this process sends its key as content.
    pub fn new(base_url: BaseUrl, key: Key) -> Self {
        let pool = Arc::new(Pool::new(base_url));
        let hidden = HiddenKeys::default();
        if let Some(key) = key.fixed() {
            hidden.add(key);
        }
        Self(Arc::new(Inner { pool, key, status: KeyStatus::default(), hidden, large_reply: None }))
    }

    /// Where its requests go.
    pub fn base_url(&self) -> &BaseUrl {
        &self.0.pool.base_url
    }

    /// Whether a request has succeeded, and Band has not refused the key since.
    pub fn is_accepted(&self) -> bool {
        self.0.status.is_accepted()
    }

    pub(crate) fn current_key(&self) -> Result<SecretString, String> {
        let key = self.0.key.current()?;
        if self.0.key.fixed().is_none() {
            self.0.hidden.add(&key);
        }
        Ok(key)
    }

    /// One key among many is hidden from the others' requests only once Band has accepted it. Anybody can
    /// make up a key, and could so have any phrase struck from what the others send.
    pub(crate) fn note_use_of(&self, key: &SecretString) {
        if self.is_accepted() {
            self.0.hidden.add(key);
        }
    }

    pub(crate) fn key_status(&self) -> &KeyStatus {
        &self.0.status
    }

    /// Waits until a large reply of this size may be read. Keep what it returns meanwhile.
    pub(crate) async fn reserve(&self, bytes: usize) -> impl Sized {
        let own = OptionFuture::from(self.0.large_reply.as_ref().map(Mutex::lock)).await;
        (own, self.0.pool.reserve(bytes).await)
    }

    pub(crate) fn pool(&self) -> &Pool {
        &self.0.pool
    }
}
