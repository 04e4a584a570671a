//! A new adapter, built against the packages: it serves a tool of its own, and calls it once.

use std::error::Error;

use band_mcp_local_server::{
    Endpoint, LocalServer,
    engine::{Context, Engine, InRoom, Reply, Tool, ToolError},
    schemars, serde, validator,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

const CALL: &str = r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/call",
    "params": {"name": "greet", "arguments": {"name": "Ada"}}}"#;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let engine = Engine::builder("embedder", ()).tool(Tool::reads("greet", greet)).build()?;
    let server = LocalServer::start(&engine).await?;
    println!("{}", post(&server.open_room(&"launch".parse()?), CALL).await?);
    server.shutdown().await;
    Ok(())
}

/// Greet someone.
#[derive(serde::Deserialize, schemars::JsonSchema, validator::Validate)]
#[serde(crate = "serde")]
#[validate(crate = "validator")]
struct Greet {
    /// Whom
    #[validate(length(min = 1))]
    name: String,
}

async fn greet(input: Greet, cx: Context<(), InRoom>) -> Result<Reply, ToolError> {
    Ok(Reply::text(format!("Hello, {}, in {}", input.name, cx.room())))
}

/// By hand, since an HTTP client would spoil the tree that is being checked.
async fn post(endpoint: &Endpoint, body: &str) -> Result<String, Box<dyn Error>> {
    let address = endpoint.url().trim_start_matches("http://");
    let (host, path) = address.split_once('/').ok_or("the URL has no path")?;
    let (token, length) = (endpoint.token().ok_or("the room has no token")?, body.len());
    let request = format!(
        "POST /{path} HTTP/1.1\r\nHost: {host}\r\nAuthorization: Bearer {token}\r\n\
         Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n\
         Content-Length: {length}\r\nConnection: close\r\n\r\n{body}"
    );
    let (mut stream, mut response) = (tokio::net::TcpStream::connect(host).await?, String::new());
    stream.write_all(request.as_bytes()).await?;
    stream.read_to_string(&mut response).await?;
    Ok(response)
}
