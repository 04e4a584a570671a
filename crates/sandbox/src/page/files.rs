//! A user's uploads and downloads, for which Band's API has no route.

use std::{borrow::Cow, path::Path};

use bytes::Bytes;
use http::{Request, header};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::json;

use crate::{
    Feature,
    api::{Refusal, Reply},
    platform::Platform,
    world::File,
};

/// Stores a file in a room of the user whose key comes with it.
pub(super) fn upload(
    platform: &Platform,
    room: &str,
    request: &Request<Bytes>,
) -> Result<Reply, Refusal> {
    let header = |name| request.headers().get(name)?.to_str().ok().filter(|text| !text.is_empty());
    let name = header("x-file-name")
        .ok_or_else(|| Refusal::bad_request("x-file-name must be sent, in printable ASCII"))?;
    // Hashing a large file takes a while, so it is done before the world is locked.
    let file = File::new(name, request.body().clone());

    platform.with(|world| {
        if !world.has(Feature::Files) {
            return Err(Refusal::forbidden("Files are turned off in this sandbox"));
        }
        let sender = header("x-api-key").and_then(|key| world.people.by_key(key));
        let room = world.rooms.find(room).filter(|room| {
            sender.is_some_and(|sender| world.rooms[*room].member(sender).is_some())
        });
        let room = room.ok_or_else(|| Refusal::not_found("Chat room"))?;
        Ok(Reply::data(json!({ "id": world.rooms[room].files.store(file).id })))
    })
}

/// Shows what is safe to show, and makes the browser save the rest.
pub(super) fn download(platform: &Platform, room: &str, id: &str) -> Result<Reply, Refusal> {
    let file = platform.with(|world| world.rooms[world.rooms.find(room)?].files.find(id).cloned());
    let file = file.ok_or_else(|| Refusal::not_found("File"))?;
    let (disposition, kind) = match file.content_type {
        kind @ ("image/png" | "image/jpeg" | "image/gif" | "image/webp") => ("inline", kind),
        "text/plain" if !is_markup(&file) => ("inline", "text/plain; charset=utf-8"),
        _ => ("attachment", "application/octet-stream"),
    };
    let name = readable(&file.name);
    let name = utf8_percent_encode(&name, NON_ALPHANUMERIC);
    Ok(Reply::raw(file.bytes.clone())
        .header(header::CONTENT_TYPE, kind)
        .header(header::CONTENT_DISPOSITION, format!("{disposition}; filename*=UTF-8''{name}")))
}

/// A name outside ASCII is stored percent-encoded. One such as `a%20b.txt` is meant as it stands.
fn readable(name: &str) -> Cow<'_, str> {
    let decoded = percent_decode_str(name).decode_utf8().ok();
    let was_encoded = |decoded: &Cow<str>| !decoded.is_ascii() || name.contains("%25");
    decoded.filter(was_encoded).unwrap_or(name.into())
}

/// SVG and HTML are stored as text, since that is what their bytes are.
fn is_markup(file: &File) -> bool {
    let extension = Path::new(&file.name).extension().unwrap_or_default();
    let text = file.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&file.bytes);
    ["svg", "html", "htm", "xhtml", "xml"].iter().any(|known| extension.eq_ignore_ascii_case(known))
        || text.trim_ascii_start().starts_with(b"<")
}
