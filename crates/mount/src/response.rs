//! Reading the HTTP response to a call or a listing, which rmcp would parse before our limits are checked.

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
    model::RequestId,
    transport::streamable_http_client::{SseError, StreamableHttpPostResponse},
};
use serde_json::json;
use sse_stream::{Sse, SseStream};

use crate::{
    exchange::Exchange,
    failure::{Failure, MAX_REPLY_BYTES},
    outline::is_answer,
    router::{self, Router},
};

/// Reads the response to one request.
pub(crate) struct Reader {
    pub(crate) exchange: Arc<Exchange>,
    pub(crate) router: Arc<Router>,
}

impl Reader {
    pub(crate) async fn read(
        self,
        response: Response,
        id: &RequestId,
    ) -> Result<StreamableHttpPostResponse, Failure> {
        let status = response.status();
        let content_type = response.headers().get(CONTENT_TYPE).and_then(|it| it.to_str().ok());
        let media_type = content_type.and_then(|value| value.split(';').next()).unwrap_or_default();
        let is = |wanted: &str| media_type.trim().eq_ignore_ascii_case(wanted);
        let or_status =
            |failure| if status.is_success() { failure } else { Failure::Status(status) };

        if matches!(status, StatusCode::ACCEPTED | StatusCode::NO_CONTENT) {
            return Ok(StreamableHttpPostResponse::Accepted);
        }
        if status.is_success() && is("text/event-stream") {
            return Ok(StreamableHttpPostResponse::Sse(events(response, self), None));
        }
        if !is("application/json") || Failure::Status(status).is_denied_or_throttled() {
            return Err(or_status(Failure::InvalidReply));
        }
        let body = body(response).await?;
        if body.len() > MAX_REPLY_BYTES {
            return Err(Failure::TooLarge);
        }
        if exceeds_value_limit(&body) {
            return Err(Failure::TooManyValues);
        }
        let mut message = router::parse(&body).ok_or(or_status(Failure::Unreadable))?;
        if !is_answer(&message) || !(status.is_success() || message["error"].is_object()) {
            return Err(or_status(Failure::InvalidReply));
        }
        // The body answers this POST, whatever id it gives. Refusals often give none.
        message["id"] = json!(id);
        let answer = self.router.answer(message).ok_or(Failure::InvalidReply)?;
        Ok(StreamableHttpPostResponse::Json(answer, None))
    }
}

/// `event` with only that part of its message which `router` leaves for rmcp.
pub(crate) fn route(mut event: Sse, router: &Router) -> Sse {
    if matches!(event.event.as_deref(), None | Some("" | "message")) {
        let message = event.data.take().and_then(|data| router.read(data.as_bytes()));
        event.data = message.and_then(|message| serde_json::to_string(&message).ok());
    }
    event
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

/// The stream ends at the first event that is too large, and the exchange records the reason.
fn events(response: Response, reader: Reader) -> BoxStream<'static, Result<Sse, SseError>> {
    /// The allowance for an event's field names and id, beside its data.
    const FRAMING_BYTES: usize = 4096;

    let exchange = Arc::clone(&reader.exchange);
    let give_up = move |failure| {
        exchange.fail(failure);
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
        if event.data.as_ref().is_some_and(|data| data.len() > MAX_REPLY_BYTES) {
            return Err(SseError::Body(give_up(Failure::TooLarge).into()));
        }
        Ok(route(event, &reader.router))
    });
    checked.boxed()
}
