//! Matching the replies on a shared stream to their requests.

use std::{collections::HashMap, pin::pin, sync::Arc};

use anyhow::{Context, Result};
use futures::{Stream, StreamExt};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

const ENDED: &str = "the server ended the session";

pub(super) struct Replies {
    /// `None` once the stream has ended.
    awaited: Arc<Mutex<Option<Callers>>>,
    _reader: AbortOnDropHandle<()>,
}

type Callers = HashMap<u64, oneshot::Sender<Value>>;

impl Replies {
    pub(super) fn read(messages: impl Stream<Item = String> + Send + 'static) -> Self {
        let awaited = Arc::new(Mutex::new(Some(Callers::new())));
        let shared = Arc::clone(&awaited);
        let reader = tokio::spawn(async move {
            let mut messages = pin!(messages);
            while let Some(message) = messages.next().await {
                let Ok(message) = serde_json::from_str::<Value>(&message) else { continue };
                let id = message["id"].as_u64();
                if let Some(caller) = id.and_then(|id| shared.lock().as_mut()?.remove(&id)) {
                    // The caller may have given up.
                    let _ = caller.send(message);
                }
            }
            *shared.lock() = None;
        });
        Self { awaited, _reader: AbortOnDropHandle::new(reader) }
    }

    /// Listens for `id` from now on, so call it before sending the request.
    pub(super) fn expect(&self, id: u64) -> Result<impl Future<Output = Result<Value>> + use<>> {
        let (sender, reply) = oneshot::channel();
        self.awaited.lock().as_mut().context(ENDED)?.insert(id, sender);
        Ok(async { reply.await.ok().context(ENDED) })
    }
}
