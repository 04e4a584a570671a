//! The open sockets, what each has joined, and what each has yet to be sent.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use serde_json::{Value, json};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot},
    time::Instant,
};
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, frame::coding::CloseCode};

use super::Topic;
use crate::{
    fault::{Faults, PushFailure},
    world::PersonId,
};

/// A client that leaves more than this unread is dropped.
pub(crate) const UNREAD_BYTES: usize = 16 << 20;
/// How long a client has to read what is queued and answer a close.
const TIME_TO_CLOSE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Sockets {
    open: HashMap<SocketId, Socket>,
    by_person: HashMap<PersonId, BTreeSet<SocketId>>,
    joins: HashMap<Topic, BTreeMap<SocketId, Join>>,
    /// When each agent's socket was last taken over.
    pub(crate) takeovers: HashMap<PersonId, Instant>,
    opened: u64,
}

#[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct SocketId(pub(crate) u64);

struct Socket {
    person: PersonId,
    topics: BTreeMap<String, Topic>,
    queue: mpsc::UnboundedSender<Outgoing>,
    /// A permit for each byte that may still be queued.
    space: Arc<Semaphore>,
    end: oneshot::Sender<Duration>,
}

struct Join {
    person: PersonId,
    reference: Value,
    name: String,
}

/// The connection's side of a socket.
pub(crate) struct Outbox {
    pub id: SocketId,
    pub queue: mpsc::UnboundedReceiver<Outgoing>,
    /// Resolves when the socket is no longer registered, with the time left to finish writing.
    pub end: oneshot::Receiver<Duration>,
}

pub(crate) enum Outgoing {
    /// `head` is the JSON array up to the payload, which all recipients share.
    Frame {
        head: String,
        payload: Arc<str>,
        _space: OwnedSemaphorePermit,
    },
    Close(CloseFrame),
}

/// All of a Phoenix frame but its payload.
#[derive(Clone, Copy)]
pub(crate) struct Header<'a> {
    pub join_ref: &'a Value,
    pub reference: &'a Value,
    pub topic: &'a str,
    pub event: &'a str,
}

impl Sockets {
    pub(crate) fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub(crate) fn of(&self, person: PersonId) -> Vec<SocketId> {
        self.by_person.get(&person).into_iter().flatten().copied().collect()
    }

    /// The names of the topics that a socket has joined.
    pub(crate) fn topics(&self, id: SocketId) -> impl Iterator<Item = &String> {
        self.open.get(&id).into_iter().flat_map(|socket| socket.topics.keys())
    }

    /// Queues an event for those on the topic whom `is_for` picks. It never waits for a client.
    pub(crate) fn push(
        &mut self,
        faults: &mut Faults,
        (topic, event): (Topic, &str),
        is_for: impl Fn(PersonId) -> bool,
        payload: impl FnOnce() -> Value,
    ) {
        let joins = self.joins.get(&topic).into_iter().flatten();
        let mut joins = joins.filter(|(_, join)| is_for(join.person)).peekable();
        let Some((_, first)) = joins.peek() else { return };
        let dropped: Vec<_> = match faults.decide_push(event, &first.name) {
            Some(PushFailure::Lose) => return,
            Some(PushFailure::DropSocket) => joins.map(|(id, _)| *id).collect(),
            None => {
                let payload = payload().to_string().into();
                let is_queued = |id, Join { reference: join_ref, name, .. }: &Join| {
                    let header = Header { join_ref, reference: &Value::Null, topic: name, event };
                    self.open.get(id).is_some_and(|socket| socket.try_queue(header, &payload))
                };
                joins.filter(|(id, join)| !is_queued(*id, join)).map(|(id, _)| *id).collect()
            }
        };
        for id in dropped {
            self.disconnect(id);
        }
    }

    /// Takes those whom `must_go` picks off a topic, without telling them.
    pub(crate) fn unsubscribe(&mut self, topic: Topic, must_go: impl Fn(PersonId) -> bool) {
        let joins = self.joins.get(&topic).into_iter().flatten();
        let going = joins.filter(|(_, join)| must_go(join.person));
        for (id, name) in going.map(|(id, join)| (*id, join.name.clone())).collect::<Vec<_>>() {
            self.leave(id, &name);
        }
    }

    /// Ends a socket at once, as a network failure would.
    pub(crate) fn disconnect(&mut self, id: SocketId) {
        self.remove(id);
    }

    /// Ends a socket with a close frame, after what is queued for it.
    pub(crate) fn close(&mut self, id: SocketId, code: CloseCode, reason: &'static str) {
        let Some(Socket { queue, end, .. }) = self.remove(id) else { return };
        // These fail only if the connection has ended already.
        _ = queue.send(Outgoing::Close(CloseFrame { code, reason: reason.into() }));
        _ = end.send(TIME_TO_CLOSE);
    }

    pub(crate) fn add(&mut self, person: PersonId) -> Outbox {
        self.opened += 1;
        let id = SocketId(self.opened);
        let ((queue, queued), (end, ended)) = (mpsc::unbounded_channel(), oneshot::channel());
        let space = Arc::new(Semaphore::new(UNREAD_BYTES));
        self.open.insert(id, Socket { person, topics: BTreeMap::new(), queue, space, end });
        self.by_person.entry(person).or_default().insert(id);
        Outbox { id, queue: queued, end: ended }
    }

    pub(crate) fn person(&self, id: SocketId) -> Option<PersonId> {
        self.open.get(&id).map(|socket| socket.person)
    }

    /// A second join of a topic replaces the first.
    pub(crate) fn join(&mut self, id: SocketId, topic: Topic, name: &str, join_ref: &Value) {
        let Some(socket) = self.open.get_mut(&id) else { return };
        socket.topics.insert(name.to_owned(), topic);
        let join = Join { person: socket.person, reference: join_ref.clone(), name: name.into() };
        self.joins.entry(topic).or_default().insert(id, join);
    }

    pub(crate) fn join_ref(&self, id: SocketId, name: &str) -> Option<&Value> {
        let topic = self.open.get(&id)?.topics.get(name)?;
        Some(&self.joins.get(topic)?.get(&id)?.reference)
    }

    pub(crate) fn leave(&mut self, id: SocketId, name: &str) {
        if let Some(topic) = self.open.get_mut(&id).and_then(|socket| socket.topics.remove(name)) {
            self.joins.entry(topic).or_default().remove(&id);
        }
    }

    /// Queues a frame for one socket.
    pub(crate) fn send(&mut self, id: SocketId, header: Header, payload: &Value) {
        let payload = payload.to_string().into();
        if !self.open.get(&id).is_some_and(|socket| socket.try_queue(header, &payload)) {
            self.disconnect(id);
        }
    }

    fn remove(&mut self, id: SocketId) -> Option<Socket> {
        let socket = self.open.remove(&id)?;
        self.by_person.entry(socket.person).or_default().remove(&id);
        for topic in socket.topics.values() {
            self.joins.entry(*topic).or_default().remove(&id);
        }
        Some(socket)
    }
}

impl Socket {
    fn try_queue(&self, header: Header, payload: &Arc<str>) -> bool {
        let Header { join_ref, reference, topic, event } = header;
        let head = format!("[{join_ref},{reference},{},{},", json!(topic), json!(event));
        let bytes = u32::try_from(head.len() + payload.len()).unwrap_or(u32::MAX);
        Arc::clone(&self.space).try_acquire_many_owned(bytes).is_ok_and(|space| {
            let frame = Outgoing::Frame { head, payload: Arc::clone(payload), _space: space };
            self.queue.send(frame).is_ok()
        })
    }
}
