//! Uploads, and downloads in whole or in part.

use std::ops::Range;

use http::{StatusCode, header};
use serde_json::{Value, json};

use super::{Call, Outcome, Refusal, Reply};
use crate::world::File;

pub(super) fn upload(call: &mut Call, room: &str) -> Outcome {
    let (room, _) = call.joined_room(room)?;
    let required = |name| {
        let value = call.header(name).filter(|value| !value.is_empty());
        value
            .ok_or_else(|| Refusal::bad_request(format!("{name} must be sent, in printable ASCII")))
    };
    let (name, claimed) = (required("x-file-name")?, required("x-file-sha256")?);
    required("content-type")?;

    let file = File::new(name, call.request.body().clone());
    if file.sha256 != claimed {
        return Err(Refusal::invalid("x-file-sha256", "is not the body's hash in lowercase hex"));
    }
    Ok(Reply::created(view(&call.world.rooms[room].files.store(file))))
}

pub(super) fn download(call: &Call, room: &str, id: &str) -> Outcome {
    let (room, _) = call.joined_room(room)?;
    let file = call.world.rooms[room].files.find(id).ok_or_else(|| Refusal::not_found("File"))?;
    let size = file.bytes.len();
    let reply = match call.header("range").and_then(|range| wanted_bytes(range, size)) {
        None => Reply::raw(file.bytes.clone()),
        Some(range) if range.is_empty() => {
            return Ok(Reply::json(json!("Range Not Satisfiable"))
                .status(StatusCode::RANGE_NOT_SATISFIABLE)
                .header(header::CONTENT_RANGE, format!("bytes */{size}")));
        }
        Some(Range { start, end }) => Reply::raw(file.bytes.slice(start..end))
            .status(StatusCode::PARTIAL_CONTENT)
            .header(header::CONTENT_RANGE, format!("bytes {start}-{}/{size}", end - 1)),
    };
    Ok(reply.header(header::CONTENT_TYPE, file.content_type).header(header::ACCEPT_RANGES, "bytes"))
}

pub(super) fn view(file: &File) -> Value {
    json!({
        "id": file.id,
        "name": file.name,
        "content_type": file.content_type,
        "bytes": file.bytes.len(),
        "sha256": file.sha256,
        "has_thumb": false,
        "expires_at": null,
    })
}

/// What a `Range` header asks for: empty if that is out of bounds, none if it is malformed.
fn wanted_bytes(header: &str, size: usize) -> Option<Range<usize>> {
    Some(match header.strip_prefix("bytes=")?.split_once('-')? {
        ("", tail) => size.saturating_sub(tail.parse().ok()?)..size,
        (first, "") => first.parse().ok()?..size,
        (first, last) => {
            let first = first.parse().ok()?;
            let last = last.parse::<usize>().ok().filter(|last| *last >= first)?;
            first..size.min(last.saturating_add(1))
        }
    })
}
