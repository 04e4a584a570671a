//! Accepting connections up to a limit, and closing them within a time limit at a shutdown.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::Router;
use tokio::{
    net::TcpListener,
    task::{Id, JoinSet},
    time::{sleep, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::{
    connection, routes,
    state::ServerState,
    usage::{Capacity, Usage},
};
use crate::lifetime::Lifetime;

/// How long the answers of calls that were cut off may take to go out.
pub(super) const FLUSH_TIME: Duration = Duration::from_millis(500);
/// A connection that has been idle for less may be about to send its request.
const MIN_IDLE_TIME: Duration = Duration::from_millis(100);

/// Serves until the lifetime closes. `stopped` fires once the port is free, however the task ends.
pub(super) fn spawn(listener: TcpListener, state: &Arc<ServerState>, stopped: CancellationToken) {
    let acceptor = Acceptor {
        listener,
        router: routes::router(state),
        lifetime: state.lifetime().clone(),
        capacity: Arc::clone(&state.capacity),
        open: HashMap::new(),
        stopped: stopped.drop_guard(),
    };
    tokio::spawn(acceptor.run());
}

struct Acceptor {
    listener: TcpListener,
    router: Router,
    lifetime: Lifetime,
    capacity: Arc<Capacity>,
    open: HashMap<Id, Arc<Usage>>,
    /// This field comes last, so that it is dropped after the listener.
    stopped: DropGuard,
}

impl Acceptor {
    async fn run(mut self) {
        let mut connections = JoinSet::new();
        loop {
            let is_over_limit = self.open.len() > self.capacity.limit;
            if is_over_limit {
                self.evict();
            }
            tokio::select! {
                biased;
                () = self.lifetime.closing.cancelled() => break,
                Some(ended) = connections.join_next_with_id() => {
                    self.open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id));
                }
                () = async { sleep(MIN_IDLE_TIME / 4).await }, if is_over_limit => {}
                accepted = self.listener.accept(), if !is_over_limit => match accepted {
                    Ok((stream, _)) => {
                        let (router, lifetime) = (self.router.clone(), self.lifetime.child());
                        let usage = Usage::new(Arc::clone(&self.capacity));
                        let serving = connection::serve(stream, router, lifetime, Arc::clone(&usage));
                        self.open.insert(connections.spawn(serving).id(), usage);
                    }
                    Err(error) => {
                        // The likely cause is that the rest of the process has used up the descriptors.
                        tracing::warn!(%error, "could not accept a connection");
                        self.evict();
                        sleep(Duration::from_millis(100)).await;
                    }
                },
            }
        }
        let Self { listener, lifetime, stopped, .. } = self;
        drop(listener);
        let drained = async {
            while connections.join_next().await.is_some() {}
            // A write whose client has left has no connection, and must still finish.
            lifetime.tasks.close();
            lifetime.tasks.wait().await;
        };
        let _ = timeout(lifetime.grace.saturating_add(FLUSH_TIME), drained).await;
        connections.shutdown().await;
        drop(stopped);
    }

    /// Closes the connection that has been idle the longest.
    fn evict(&self) {
        let idle = self.open.values().filter_map(|usage| Some((usage.idle_since()?, usage)));
        if let Some((since, usage)) = idle.min_by_key(|(since, _)| *since)
            && since.elapsed() >= MIN_IDLE_TIME
        {
            usage.evict.notify_one();
        }
    }
}
