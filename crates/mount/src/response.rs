//! Reading the HTTP response to a tool call, which rmcp would parse before our limits are checked.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use band_mcp_sanitize::exceeds_value_limit;
use futures::{StreamExt, stream::BoxStream};
use http::{StatusCode, header::CONTENT_TYPE};
use reqwest::Response;
use rmcp::{
    model::{JsonRpcMessage, ServerJsonRpcMessage},
    transport::streamable_http_client::{SseError, StreamableHttpPostResponse},
};
use sse_stream::{Sse, SseStream};

use crate::{
    channel::Exchange,
    failure::{Failure, MAX_REPLY_BYTES},
};

pub(crate) async fn read(
    response: Response,
    exchange: Arc<Exchange>,
) -> Result<StreamableHttpPostResponse, Failure> {
    let status = response.status();
    let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media_type = content_type.and_then(|value| value.split(';').next()).unwrap_or_default();
    let is = |wanted: &str| media_type.trim().eq_ignore_ascii_case(wanted);
    let unreadable =
        if status.is_success() { Failure::InvalidReply } else { Failure::Status(status) };

    if matches!(status, StatusCode::ACCEPTED | StatusCode::NO_CONTENT) {
        return Ok(StreamableHttpPostResponse::Accepted);
    }
    if status.is_success() && is("text/event-stream") {
        return Ok(StreamableHttpPostResponse::Sse(events(response, exchange), None));
    }
    if !is("application/json") || unreadable.is_denied_or_throttled() {
        return Err(unreadable);
    }
    let body = body(response).await?;
    check(&body)?;
    match serde_json::from_slice::<ServerJsonRpcMessage>(&body) {
        Ok(message) if status.is_success() || matches!(message, JsonRpcMessage::Error(_)) => {
            Ok(StreamableHttpPostResponse::Json(message, None))
        }
        _ => Err(unreadable),
    }
}

fn check(json: &[u8]) -> Result<(), Failure> {
    if json.len() > MAX_REPLY_BYTES {
        return Err(Failure::TooLarge);
    }
    if exceeds_value_limit(json) { Err(Failure::TooManyValues) } else { Ok(()) }
}

async fn body(mut response: Response) -> Result<Vec<u8>, Failure> {
    if response.content_length().is_some_and(|length| length > MAX_REPLY_BYTES as u64) {
        return Err(Failure::TooLarge);
    }
    let mut body = Vec::new();
    while body.len() <= MAX_REPLY_BYTES
        && let Some(chunk) = response.chunk().await.map_err(|_| Failure::HungUp)?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// The stream ends at the first event that is over a limit, and `exchange` records the reason.
fn events(
    response: Response,
    exchange: Arc<Exchange>,
) -> BoxStream<'static, Result<Sse, SseError>> {
    /// The allowance for an event's field names and id, beside its data.
    const FRAMING_BYTES: usize = 4096;

    let give_up = move |failure| {
        let _ = exchange.failure.set(failure);
        io::Error::other("the reply is over a limit")
    };
    let unfinished = Arc::new(AtomicUsize::new(0));
    let chunks = response.bytes_stream().map({
        let (unfinished, give_up) = (Arc::clone(&unfinished), give_up.clone());
        move |chunk| {
            let chunk = chunk.map_err(|error| io::Error::other(error.without_url()))?;
            if unfinished.fetch_add(chunk.len(), Relaxed) > MAX_REPLY_BYTES + FRAMING_BYTES {
                return Err(give_up(Failure::TooLarge));
            }
            Ok(chunk)
        }
    });
    let checked = SseStream::from_bytes_stream(chunks).map(move |event| {
        let event = event?;
        unfinished.store(0, Relaxed);
        let data = event.data.as_deref().unwrap_or_default();
        check(data.as_bytes()).map_err(|failure| SseError::Body(give_up(failure).into()))?;
        Ok(event)
    });
    checked.boxed()
}
