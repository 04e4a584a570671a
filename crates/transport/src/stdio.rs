//! One client on the standard streams.

use std::{io, pin::Pin, task::Poll, time::Duration};

use band_mcp_engine::Engine;
use futures::{FutureExt, StreamExt, future::BoxFuture, stream};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, BufWriter},
    sync::mpsc,
};
use tokio_util::{codec::FramedRead, sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    GRACE,
    framing::LineDecoder,
    handler::Handler,
    lifetime::Lifetime,
    session::{self, Line, QUEUE_LENGTH},
};

/// How long the last answers may wait for a client that has stopped reading.
const FLUSH_TIME: Duration = Duration::from_secs(1);

/// Serves `engine` on stdin and stdout until stdin ends or `stop` completes. Calls in flight then get
/// five seconds to finish.
///
/// Writes to a room keep the order of their requests. End the runtime with `shutdown_background`: a
/// read from a terminal cannot be cancelled.
///
/// # Errors
/// If stdout fails for any other reason than that the client has closed it.
pub async fn serve_stdio(
    engine: Engine,
    stop: impl Future<Output = ()> + Send + 'static,
) -> io::Result<()> {
    let (input, output) = rmcp::transport::io::stdio_pipes();
    serve_streams(engine, input, output, stop).await
}

/// Like [`serve_stdio`], on any pair of byte streams.
///
/// # Errors
/// If `output` fails for any other reason than that the client has closed it.
pub async fn serve_streams(
    engine: Engine,
    input: impl AsyncRead + Send + 'static,
    output: impl AsyncWrite + Send + 'static,
    stop: impl Future<Output = ()> + Send + 'static,
) -> io::Result<()> {
    serve(engine, Box::pin(input), Box::pin(output), stop.boxed()).await
}

async fn serve(
    engine: Engine,
    input: Pin<Box<dyn AsyncRead + Send>>,
    output: Pin<Box<dyn AsyncWrite + Send>>,
    stop: BoxFuture<'static, ()>,
) -> io::Result<()> {
    let lifetime = Lifetime::new(GRACE);
    let closing = lifetime.closing.clone();
    let (outgoing, lines) = mpsc::channel(QUEUE_LENGTH);
    let writer = AbortOnDropHandle::new(tokio::spawn({
        let closing = closing.clone().drop_guard();
        async move {
            let _closes_when_output_fails = closing;
            write_lines(lines, output).await
        }
    }));

    let (rejections, budget) = (outgoing.clone(), lifetime.budget.clone());
    let frames = FramedRead::new(input, LineDecoder::default());
    let incoming = frames.filter_map(move |frame| {
        let (rejections, budget) = (rejections.clone(), budget.clone());
        async move {
            match frame.ok()? {
                Ok(message) => Some(message),
                Err(rejection) => {
                    let _ = rejections.send(Line::new(&rejection, &budget).ok()?).await;
                    None
                }
            }
        }
    });

    let input_ended = closing.clone();
    let incoming = incoming.chain(stream::poll_fn(move |_| {
        input_ended.cancel();
        Poll::Ready(None)
    }));

    let handler = Handler::new(engine, lifetime);
    let out_of_time = async {
        closing.run_until_cancelled(stop).await;
        closing.cancel();
        tokio::time::sleep(GRACE + FLUSH_TIME).await;
    };
    tokio::select! {
        () = session::serve(handler, incoming.boxed(), outgoing, CancellationToken::new()) => {}
        () = out_of_time => return Ok(()),
    }
    match tokio::time::timeout(FLUSH_TIME, writer).await {
        Ok(Ok(Err(error))) if !is_hang_up(&error) => Err(error),
        _ => Ok(()),
    }
}

async fn write_lines(
    mut lines: mpsc::Receiver<Line>,
    output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    while let Some(mut line) = lines.recv().await {
        line.text.push('\n');
        output.write_all(line.text.as_bytes()).await?;
        if lines.is_empty() {
            output.flush().await?;
        }
    }
    Ok(())
}

fn is_hang_up(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset)
}
