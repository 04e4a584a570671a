//! Serves the page: its own files, and the few things that it cannot get from Band's API.

mod assets;
mod files;
mod links;
mod markdown;
mod prose;

use bytes::Bytes;
use http::{HeaderName, Request, header};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{
    api::{Refusal, Reply},
    platform::Platform,
    world::World,
};

const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'";
/// A browser lays out a lone image with inline styles.
const SHARED_FILE_POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox";

/// The reply, if the request is for the page.
pub(crate) fn serve(platform: &Platform, request: &Request<Bytes>) -> Option<Reply> {
    // The page is told the users' keys, so only a sandbox on loopback serves it. A tunnel to that port
    // whose name is an allowed host gets the page too, and with it every user's key.
    let path = request.uri().path();
    if path.starts_with("/api/") || !platform.guard.read().is_on_loopback {
        return None;
    }
    let segments: Vec<_> = path.split('/').skip(1).collect();
    let mut policy = PAGE_POLICY;
    let outcome = match (request.method().as_str(), segments.as_slice()) {
        ("GET" | "HEAD", [name]) => Ok(assets::serve(name)?),
        ("GET" | "HEAD", ["page", "users"]) => Ok(platform.with(|world| users(world))),
        ("GET" | "HEAD", ["page", "files", room, id]) => {
            policy = SHARED_FILE_POLICY;
            files::download(platform, room, id)
        }
        ("PUT", ["page", "chats", room, "files"]) => files::upload(platform, room, request),
        ("POST", ["page", "markdown"]) => render(request),
        ("POST", ["page", "draft"]) => examine_draft(platform, request),
        _ => return None,
    };
    Some(
        outcome
            .unwrap_or_else(Reply::from)
            .header(header::CONTENT_SECURITY_POLICY, policy)
            .header(header::X_FRAME_OPTIONS, "DENY")
            .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
            .header(header::REFERRER_POLICY, "same-origin")
            .header(header::CACHE_CONTROL, "no-store")
            .header(HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    )
}

/// Whom the page can act as, oldest first.
fn users(world: &World) -> Reply {
    let users = world.people.users().map(|user| {
        json!({ "id": user.id, "handle": user.handle, "name": user.name, "api_key": user.key })
    });
    Reply::data(users.collect())
}

fn render(request: &Request<Bytes>) -> Result<Reply, Refusal> {
    let texts: Vec<String> = body(request)?;
    let rendered: Vec<_> = texts.iter().map(|text| markdown::render(text)).collect();
    Ok(Reply::data(json!(rendered)))
}

/// The time tells the page from when to look for the message, should its send get no clear reply.
fn examine_draft(platform: &Platform, request: &Request<Bytes>) -> Result<Reply, Refusal> {
    let text: String = body(request)?;
    let now = platform.with(|world| world.clock.tick());
    Ok(Reply::data(json!({ "parts": prose::split(&text), "now": now })))
}

fn body<T: DeserializeOwned>(request: &Request<Bytes>) -> Result<T, Refusal> {
    serde_json::from_slice(request.body())
        .map_err(|error| Refusal::bad_request(format!("The body does not fit: {error}")))
}
