//! The page's own files, which are compiled in.

use bytes::Bytes;
use http::header;

use crate::api::Reply;

macro_rules! page_files {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../../page/", $name)))),*] };
}

/// The name and text of each file in `page/`.
const FILES: &[(&str, &str)] = page_files![
    "additions.js",
    "answer-words.js",
    "answers.js",
    "api.js",
    "clicks.js",
    "commands.js",
    "composer.css",
    "composer.js",
    "contacts.js",
    "delivery.js",
    "dialogs.css",
    "dom.js",
    "drafts.js",
    "errors.js",
    "event-row.js",
    "excerpts.js",
    "files.js",
    "handles.js",
    "identity.js",
    "index.html",
    "layout.css",
    "main.js",
    "markdown.css",
    "markdown.js",
    "mentions.js",
    "notices.js",
    "panes.js",
    "peers-dialog.js",
    "people.js",
    "person-row.js",
    "request.js",
    "room-dialog.js",
    "room-list.js",
    "room.js",
    "rows.js",
    "scrolling.js",
    "sending.js",
    "socket.js",
    "standings.js",
    "suggestions.js",
    "text-row.js",
    "theme.css",
    "time.js",
    "timeline.js",
    "transcript.css",
    "transcript.js",
    "tray.js",
    "types.js",
    "unread.js",
];

pub(super) fn serve(name: &str) -> Option<Reply> {
    let name = if name.is_empty() { "index.html" } else { name };
    let (_, text) = FILES.iter().find(|(known, _)| *known == name)?;
    let kind = match name.rsplit_once('.')? {
        (_, "js") => "javascript",
        (_, extension) => extension,
    };
    let reply = Reply::raw(Bytes::from_static(text.as_bytes()));
    Some(reply.header(header::CONTENT_TYPE, format!("text/{kind}; charset=utf-8")))
}
