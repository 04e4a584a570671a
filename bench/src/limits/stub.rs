//! A far end that answers with whatever a case gives it, as Band or as an MCP server.

use anyhow::Result;
use http::{HeaderMap, Request, Response, StatusCode};
use http_body_util::BodyExt;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinSet};
use tokio_util::task::AbortOnDropHandle;

use super::cases::Far;
use crate::payload::{Body, Payload};

pub(super) struct Stub {
    pub(super) url: String,
    _server: AbortOnDropHandle<()>,
}

impl Stub {
    pub(super) async fn start(far: Far) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let server = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((stream, _)) = listener.accept().await {
                let far = far.clone();
                let service = service_fn(move |request| respond(far.clone(), request));
                connections
                    .spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        Ok(Self { url, _server: AbortOnDropHandle::new(server) })
    }
}

async fn respond(far: Far, request: Request<Incoming>) -> Result<Response<Body>> {
    let body = request.into_body().collect().await?.to_bytes();
    let (status, payload) = match far {
        Far::Sandbox => (StatusCode::NOT_FOUND, Payload::default()),
        Far::Band(reply) => (StatusCode::OK, reply),
        Far::Mounted { tools, result } => {
            as_mcp(&serde_json::from_slice(&body).unwrap_or_default(), &tools, result)
        }
    };
    let mut headers = HeaderMap::new();
    let mut response = Response::new(payload.into_body(&mut headers));
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    Ok(response)
}

fn as_mcp(request: &Value, tools: &Value, result: Payload) -> (StatusCode, Payload) {
    let whole = |value: Value| Payload::from(value.to_string());
    let (field, value) = match request["method"].as_str() {
        None => return (StatusCode::METHOD_NOT_ALLOWED, Payload::default()),
        _ if request["id"].is_null() => return (StatusCode::ACCEPTED, Payload::default()),
        Some("initialize") => {
            let hello = json!({
                "protocolVersion": "2025-11-25",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "far", "version": "0"},
            });
            ("result", whole(hello))
        }
        Some("tools/list") => ("result", whole(json!({"tools": tools}))),
        Some("tools/call") => ("result", result),
        Some(_) => ("error", whole(json!({"code": -32601, "message": "Method not found"}))),
    };
    let head = format!(r#"{{"jsonrpc":"2.0","id":{},"{field}":"#, request["id"]);
    (StatusCode::OK, value.between(&head, "}"))
}
