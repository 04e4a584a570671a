//! One socket's task, which moves frames between the wire and the registry.

use std::{future, sync::Arc, time::Duration};

use futures::{Sink, SinkExt, Stream, StreamExt};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tokio::{
    sync::mpsc,
    time::{sleep, timeout},
};
use tokio_tungstenite::{
    WebSocketStream,
    tungstenite::{
        Error, Message,
        protocol::{Role, WebSocketConfig, frame::coding::CloseCode},
    },
};

use super::channels;
use crate::{
    platform::Platform,
    subscriptions::{Outbox, Outgoing, SocketId, UNREAD_BYTES},
    world::PersonId,
};

const LONGEST_SILENCE: Duration = Duration::from_secs(45);
/// Clients send only joins, leaves and heartbeats.
const INCOMING_BYTES: usize = 64 << 10;
const READ_BUFFER_BYTES: usize = 4 << 10;

pub(super) async fn run(
    platform: Arc<Platform>,
    person: PersonId,
    upgrade: OnUpgrade,
    Outbox { id, queue, end }: Outbox,
) {
    let talk = async {
        let Ok(upgraded) = upgrade.await else { return };
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER_BYTES)
            .max_message_size(Some(INCOMING_BYTES))
            .max_frame_size(Some(INCOMING_BYTES))
            .max_write_buffer_size(2 * UNREAD_BYTES);
        let io = TokioIo::new(upgraded);
        let (sink, stream) =
            WebSocketStream::from_raw_socket(io, Role::Server, Some(config)).await.split();
        tokio::select! {
            () = read(&platform, id, stream) => {}
            _ = write(queue, sink) => {}
        }
    };
    let time_is_up = async {
        if let Ok(time_left) = end.await {
            sleep(time_left).await;
        }
    };
    tokio::select! {
        () = talk => {}
        () = time_is_up => {}
    }
    platform.with_sockets(|world, sockets| {
        sockets.disconnect(id);
        world.socket_closed(person);
    });
}

/// Returns when the client has closed or gone.
async fn read(
    platform: &Platform,
    id: SocketId,
    mut stream: impl Stream<Item = Result<Message, Error>> + Unpin,
) {
    let close = |code, reason| platform.with_sockets(|_, sockets| sockets.close(id, code, reason));
    loop {
        match timeout(LONGEST_SILENCE, stream.next()).await {
            Ok(Some(Ok(Message::Text(text)))) => {
                platform
                    .with_sockets(|world, sockets| channels::receive(world, sockets, id, &text));
            }
            Ok(Some(Ok(Message::Binary(_)))) => close(CloseCode::Unsupported, "frames are text"),
            // The next read answers a ping or a close.
            Ok(Some(Ok(_))) => {}
            Ok(Some(Err(Error::Capacity(_)))) => {
                close(CloseCode::Size, "a frame has at most 64 KiB");
                // Nothing more can be read, but the close has yet to be written.
                return future::pending().await;
            }
            Ok(Some(Err(_)) | None) => return,
            Err(_) => close(CloseCode::Normal, "no heartbeat"),
        }
    }
}

/// Returns only if the connection breaks: after a close, it is the client's turn to answer.
async fn write(
    mut queue: mpsc::UnboundedReceiver<Outgoing>,
    mut sink: impl Sink<Message, Error = Error> + Unpin,
) -> Result<(), Error> {
    while let Some(outgoing) = queue.recv().await {
        let message = match outgoing {
            Outgoing::Frame { head, payload, .. } => Message::text(format!("{head}{payload}]")),
            Outgoing::Close(frame) => Message::Close(Some(frame)),
        };
        sink.send(message).await?;
    }
    future::pending().await
}
