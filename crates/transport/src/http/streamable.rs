//! Streamable HTTP without sessions, so that any replica can answer any request.

use std::sync::Arc;

use axum::{
    body::Body,
    extract::Request,
    response::{IntoResponse, Response},
};
use band_mcp_sanitize::escape_line_ends;
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode, header};
use http_body_util::{BodyExt, Full};
use mediatype::{MediaTypeList, ReadParams, names};

use super::{
    answer::{self, EVENTS, JSON, Takes},
    endpoint::streamable,
    guard::Admitted,
    refusal::Refusal,
};
use crate::{gemini, tool_call::Handover, wire};

const NOT_JSON: Refusal = Refusal::new(
    StatusCode::UNSUPPORTED_MEDIA_TYPE,
    "Send the message with `Content-Type: application/json`.",
);

pub(super) async fn handle(admitted: Admitted) -> Response {
    let headers = &admitted.parts.headers;
    let takes = Takes { json: accepts(headers, JSON), events: accepts(headers, EVENTS) };
    let tenant = admitted.engine.as_ref().and_then(|engine| engine.tenant()).cloned();
    let (inbound, handover) = (Arc::clone(&admitted.inbound), Handover::default());

    // Boxed, so that its memory is freed before a call begins to wait.
    let checked = Box::pin(ask_rmcp(admitted, handover.clone())).await;
    let mut response = match handover.take() {
        Some(call) => answer::run(call, checked, takes, &inbound).await,
        None => in_form_taken(checked, takes),
    };
    if let Some(tenant) = tenant {
        response.extensions_mut().insert(tenant);
    }
    response
}

/// rmcp answers every request but a tool call, which it only checks and leaves in `handover`.
async fn ask_rmcp(admitted: Admitted, handover: Handover) -> Response {
    let Admitted { mut parts, endpoint, engine, body, inbound } = admitted;
    let body = body.slice_ref(wire::without_bom(&body));
    let body = wire::normalize(&body).map_or(body, Bytes::from);
    if let Err(rejection) = wire::check_size(&body) {
        return (StatusCode::BAD_REQUEST, axum::Json(rejection)).into_response();
    }

    // rmcp refuses a client that does not name both types.
    let both = HeaderValue::from_static("application/json, text/event-stream");
    parts.headers.insert(header::ACCEPT, both);
    parts.extensions.insert(inbound);
    parts.extensions.insert(handover);
    let own = engine.map(|engine| streamable(endpoint.handler_with(engine)));
    let service = own.as_ref().unwrap_or(&endpoint.streamable);
    let mut response = service.handle(Request::from_parts(parts, Full::new(body.clone()))).await;

    if response.status() == NOT_JSON.status {
        return NOT_JSON.into_response();
    }
    if response.status() == StatusCode::BAD_REQUEST
        && let Err(rejection) = wire::decode(&body)
    {
        return (StatusCode::BAD_REQUEST, axum::Json(rejection)).into_response();
    }
    gemini::label_handshake(&body, response.headers_mut());
    response.map(Body::new)
}

/// Makes an event of rmcp's JSON for a client that takes only events.
fn in_form_taken(response: Response, takes: Takes) -> Response {
    let (mut parts, answer) = response.into_parts();
    let is = |media_type| parts.headers.get(header::CONTENT_TYPE).is_some_and(|v| v == media_type);
    let (before, after) = if is(EVENTS) {
        ("", "")
    } else if is(JSON) && parts.status == StatusCode::OK && takes.only_events() {
        ("event: message\ndata: ", "\n\n")
    } else {
        return Response::from_parts(parts, answer);
    };
    parts.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(EVENTS));
    parts.headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
    // Each frame is one whole event, or one whole reply.
    let events = answer.map_frame(move |frame| {
        frame.map_data(|data| {
            let text = String::from_utf8_lossy(&data);
            Bytes::from([before, &escape_line_ends(&text), after].concat())
        })
    });
    Response::from_parts(parts, Body::new(events))
}

/// The most specific range that covers `media_type` decides, and a weight of zero refuses.
fn accepts(headers: &HeaderMap, media_type: &str) -> bool {
    let values = headers.get_all(header::ACCEPT).into_iter().flat_map(HeaderValue::to_str);
    let (ty, subty) = media_type.split_once('/').unwrap_or_default();
    let verdicts = values.flat_map(MediaTypeList::new).flatten().filter_map(|range| {
        let covering = [("*", "*"), (ty, "*"), (ty, subty)];
        let specificity = covering.iter().position(|it| range.ty == it.0 && range.subty == it.1)?;
        let weight = range.get_param(names::Q);
        Some((specificity, weight.is_none_or(|weight| weight.as_str().parse() != Ok(0.0))))
    });
    verdicts.max().is_some_and(|(_, accepted)| accepted)
}
