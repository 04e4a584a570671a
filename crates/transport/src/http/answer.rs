//! Running a tool call that came by streamable HTTP. Its answer is JSON, or events once it reports progress.

use axum::response::{
    IntoResponse, Response, Sse,
    sse::{Event, KeepAlive},
};
use futures::{FutureExt, Stream, StreamExt, stream};
use http::{StatusCode, header};
use rmcp::model::{
    CallToolResult, JsonRpcResponse, ProgressNotification, ServerJsonRpcMessage,
    ServerNotification, ServerResult,
};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::guard::NO_MEMORY;
use crate::{inbound::Inbound, tool_call::ToolCall, wire};

pub(super) const JSON: &str = "application/json";
pub(super) const EVENTS: &str = "text/event-stream";

/// The forms of an answer that a client accepts.
#[derive(Clone, Copy)]
pub(super) struct Takes {
    pub(super) json: bool,
    pub(super) events: bool,
}

impl Takes {
    pub(super) fn only_events(self) -> bool {
        self.events && !self.json
    }
}

/// One message to the client, encoded.
enum Part {
    Progress(String),
    Result(String),
}

/// `checked` is rmcp's answer with an empty result. It has the id, and what the client's version adds to a result.
pub(super) async fn run(
    call: Box<ToolCall>,
    checked: Response,
    takes: Takes,
    inbound: &Inbound,
) -> Response {
    let Some(blank) = Box::pin(read_blank(checked)).await else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };
    let mut parts = start(call, blank, takes).boxed();
    match parts.next().await {
        None => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        Some(Part::Result(_)) if inbound.answer_was_dropped() => NO_MEMORY.into_response(),
        Some(Part::Result(json)) if !takes.only_events() => {
            ([(header::CONTENT_TYPE, JSON)], json).into_response()
        }
        Some(first) => {
            let events = stream::iter([first]).chain(parts).map(Part::into_event);
            let events = Sse::new(events.map(Ok::<_, std::convert::Infallible>));
            ([("x-accel-buffering", "no")], events.keep_alive(KeepAlive::default())).into_response()
        }
    }
}

async fn read_blank(checked: Response) -> Option<Box<JsonRpcResponse<CallToolResult>>> {
    let json = axum::body::to_bytes(checked.into_body(), usize::MAX).await.ok()?;
    serde_json::from_slice(&json).ok()
}

/// The call's progress, and then its result. Dropping the stream cancels the call, which goes on in its own task
/// for as long as a write is on its way.
fn start(
    call: Box<ToolCall>,
    blank: Box<JsonRpcResponse<CallToolResult>>,
    takes: Takes,
) -> impl Stream<Item = Part> {
    let (results, mut parts) = mpsc::channel(1);
    let (mut call, cancel) = (*call, CancellationToken::new());
    if takes.events && call.wants_progress() {
        let reports = results.downgrade();
        call = call.on_progress(move |progress| {
            let notification = ServerNotification::from(ProgressNotification::new(progress));
            let json = wire::encode(&ServerJsonRpcMessage::notification(notification));
            let reports = reports.upgrade();
            async move {
                if let (Ok(json), Some(reports)) = (json, reports) {
                    let _ = reports.send(Part::Progress(json)).await;
                }
            }
        });
    }
    let answer = call.start(cancel.clone()).map(move |result| fill_in(*blank, result));
    tokio::spawn(async move {
        if let Ok(json) = answer.await {
            let _ = results.send(Part::Result(json)).await;
        }
    });
    let cancel_on_drop = cancel.drop_guard();
    stream::poll_fn(move |context| {
        let _lives_as_long_as_the_stream = &cancel_on_drop;
        parts.poll_recv(context)
    })
}

fn fill_in(
    blank: JsonRpcResponse<CallToolResult>,
    mut result: CallToolResult,
) -> serde_json::Result<String> {
    result.result_type = blank.result.result_type;
    if let Some(added) = blank.result.meta {
        result.meta.get_or_insert_default().0.extend(added.0);
    }
    wire::encode(&ServerJsonRpcMessage::response(ServerResult::CallToolResult(result), blank.id))
}

impl Part {
    fn into_event(self) -> Event {
        let (Self::Progress(json) | Self::Result(json)) = self;
        Event::default().event("message").data(json)
    }
}
