//! The table of routes, and the small ones among them.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Request, State},
    middleware,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use http::{StatusCode, header};
use serde_json::json;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};

use super::{
    Site,
    guard::{guard, turn_away},
    refusal::Refusal,
    sse, streamable,
};

const NOT_FOUND: Refusal = Refusal(
    StatusCode::NOT_FOUND,
    "No such route. MCP is at /mcp, or at /sse for legacy clients; there is no OAuth.",
);
const WRONG_METHOD: Refusal = Refusal(
    StatusCode::METHOD_NOT_ALLOWED,
    "This route does not take that method. POST to /mcp, or GET /sse for the legacy transport.",
);

pub(super) fn router(site: &Arc<Site>) -> Router {
    let mut router = Router::new();
    for door in ["", "/rooms/{room}"] {
        for slash in ["", "/"] {
            router = router
                .route(&format!("{door}/mcp{slash}"), post(streamable::handle))
                .route(&format!("{door}/sse{slash}"), get(sse::open))
                .route(&format!("{door}/messages{slash}"), post(sse::deliver));
        }
    }
    if site.metrics.is_some() {
        router = router.route("/metrics", get(metrics));
    }
    router = router
        .method_not_allowed_fallback(async || WRONG_METHOD)
        .route_layer(middleware::from_fn_with_state(Arc::clone(site), guard))
        .route("/healthz", get(async || Json(json!({"status": "ok"}))))
        .route("/readyz", get(ready))
        .fallback(not_found);
    if !site.allowed.origins.is_empty() {
        router = router.layer(cors(site));
    }
    router.with_state(Arc::clone(site))
}

async fn not_found(State(site): State<Arc<Site>>, request: Request) -> Response {
    turn_away(&site, request, NOT_FOUND)
}

async fn ready(State(site): State<Arc<Site>>) -> Response {
    let mounts = site.engine().mounts().into_iter();
    let down: Vec<_> = mounts.filter(|mount| !mount.up).map(|mount| mount.name).collect();
    if down.is_empty() {
        return Json(json!({"status": "ok"})).into_response();
    }
    (StatusCode::SERVICE_UNAVAILABLE, Json(json!({"status": "unavailable", "down": down})))
        .into_response()
}

async fn metrics(State(site): State<Arc<Site>>) -> impl IntoResponse {
    let text = site.metrics.as_ref().map(|render| render()).unwrap_or_default();
    ([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text)
}

fn cors(site: &Site) -> CorsLayer {
    let allowed = site.allowed.clone();
    CorsLayer::new()
        .allow_origin(AllowOrigin::predicate(move |origin, _| {
            origin.to_str().is_ok_and(|origin| allowed.lists_origin(origin))
        }))
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
}
