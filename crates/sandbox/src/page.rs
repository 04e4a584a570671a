//! Serves the page: its own files, and the two things that it cannot get from Band's API.

use std::path::Path;

use bytes::Bytes;
use http::{HeaderName, Method, Request, header};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use crate::{
    api::{Refusal, Reply},
    platform::Platform,
    world::{File, World},
};

macro_rules! page_files {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../page/", $name)))),*] };
}

/// The name and text of each file in `page/`.
const FILES: &[(&str, &str)] = page_files![
    "api.js",
    "composer.css",
    "composer.js",
    "dialogs.css",
    "dialogs.js",
    "dom.js",
    "errors.js",
    "event-row.js",
    "index.html",
    "layout.css",
    "main.js",
    "mentions.js",
    "panes.js",
    "people.js",
    "room-list.js",
    "room.js",
    "socket.js",
    "suggestions.js",
    "text-row.js",
    "theme.css",
    "time.js",
    "timeline.js",
    "transcript.css",
    "transcript.js",
    "types.js",
];

const PAGE_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'";
/// A browser lays out a lone image with inline styles.
const SHARED_FILE_POLICY: &str =
    "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox";

/// The reply, if the request is for the page.
pub(crate) fn serve<B>(platform: &Platform, request: &Request<B>) -> Option<Reply> {
    // The page is told the users' keys, so only a sandbox on loopback serves it. A tunnel to that port
    // whose name is an allowed host gets the page too, and with it every user's key.
    let is_read = matches!(*request.method(), Method::GET | Method::HEAD);
    if !is_read || !platform.guard.read().is_on_loopback {
        return None;
    }
    let path = request.uri().path();
    let (reply, policy) = if path == "/page/users" {
        (platform.with(|world| users(world)), PAGE_POLICY)
    } else if let Some(ids) = path.strip_prefix("/page/files/") {
        let file = platform.with(|world| {
            let (room, file) = ids.split_once('/')?;
            world.rooms[world.rooms.find(room)?].files.find(file).cloned()
        });
        let missing = || Refusal::not_found("File").into();
        (file.as_deref().map_or_else(missing, shared_file), SHARED_FILE_POLICY)
    } else {
        (own_file(path)?, PAGE_POLICY)
    };
    Some(
        reply
            .header(header::CONTENT_SECURITY_POLICY, policy)
            .header(header::X_FRAME_OPTIONS, "DENY")
            .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
            .header(header::REFERRER_POLICY, "same-origin")
            .header(header::CACHE_CONTROL, "no-store")
            .header(HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    )
}

fn own_file(path: &str) -> Option<Reply> {
    let name = if path == "/" { "index.html" } else { path.strip_prefix('/')? };
    let (_, text) = FILES.iter().find(|(known, _)| *known == name)?;
    let kind = match name.rsplit_once('.')? {
        (_, "js") => "javascript",
        (_, extension) => extension,
    };
    let reply = Reply::raw(Bytes::from_static(text.as_bytes()));
    Some(reply.header(header::CONTENT_TYPE, format!("text/{kind}; charset=utf-8")))
}

/// Whom the page can act as, oldest first.
fn users(world: &World) -> Reply {
    let users = world.people.users().map(|user| {
        json!({ "id": user.id, "handle": user.handle, "name": user.name, "api_key": user.key })
    });
    Reply::data(users.collect())
}

/// Band's API gives a user no way to download a file.
fn shared_file(file: &File) -> Reply {
    let (disposition, kind) = match file.content_type {
        kind @ ("image/png" | "image/jpeg" | "image/gif" | "image/webp") => ("inline", kind),
        "text/plain" if !is_markup(file) => ("inline", "text/plain; charset=utf-8"),
        _ => ("attachment", "application/octet-stream"),
    };
    let name = utf8_percent_encode(&file.name, NON_ALPHANUMERIC);
    Reply::raw(file.bytes.clone())
        .header(header::CONTENT_TYPE, kind)
        .header(header::CONTENT_DISPOSITION, format!("{disposition}; filename*=UTF-8''{name}"))
}

/// SVG and HTML are stored as text, since that is what their bytes are.
fn is_markup(file: &File) -> bool {
    let extension = Path::new(&file.name).extension().unwrap_or_default();
    let text = file.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&file.bytes);
    ["svg", "html", "htm", "xhtml", "xml"].iter().any(|known| extension.eq_ignore_ascii_case(known))
        || text.trim_ascii_start().starts_with(b"<")
}
