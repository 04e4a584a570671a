//! Sending a post however long it is, and finding it again.

use std::collections::HashSet;

use band_mcp_local_server::tools::{self, Caller, Draft, ErrorKind};

use crate::{
    machine::Reply,
    state::{MessageRef, Post},
    text::{addressed, clip},
};

/// Less than Band takes, by more than the markers of its mentions.
const MAX_BYTES: usize = Draft::MAX_BYTES - 4_096;
const PREVIEW_CHARACTERS: usize = 2_000;
const CUT: &str = "\n\n[The rest was cut off: it is too long for a message.]";

/// A text that is too long for a message goes as a file, if `may_upload` and Band takes it, or else is cut.
pub(super) async fn send(
    caller: &Caller,
    post: &Post,
    may_upload: bool,
) -> Result<(), tools::Error> {
    let mut file_ids: Vec<_> = post.files.iter().filter_map(|file| file.id.clone()).collect();
    // Band gives equal files one id.
    let mut seen = HashSet::new();
    file_ids.retain(|id| seen.insert(id.clone()));
    let mut text = fitting(&post.text);
    if post.text.len() > MAX_BYTES && may_upload && file_ids.len() < Draft::MAX_FILES {
        let whole = post.text.as_bytes().to_vec();
        match caller.files().upload("answer.txt", "text/plain; charset=utf-8", whole).await {
            Ok(file) => {
                file_ids.push(file.file_id);
                text = preview(&post.text);
            }
            Err(error) if error.is_transient() || error.kind() == ErrorKind::Stopped => {
                return Err(error);
            }
            Err(_) => {}
        }
    }
    let draft = file_ids.iter().fold(addressed(&text, &post.to), |draft, id| draft.with_file(id));
    caller.send(&draft).await.map(drop)
}

/// An answer is looked for within the last attempt, since the same words may have answered an earlier message.
pub(super) async fn look(
    caller: &Caller,
    post: &Post,
    answers: Option<&MessageRef>,
) -> Result<Reply, tools::Error> {
    let mut since = post.since;
    if let Some(asked) = answers {
        let Some(asked) = caller.inbox().find(&asked.id, asked.sent).await? else {
            return Ok(Reply::Gone);
        };
        since = since.max(asked.attempt_details.last().and_then(|attempt| attempt.started));
    }
    let mut forms = vec![fitting(&post.text)];
    if post.text.len() > MAX_BYTES {
        forms.push(preview(&post.text));
    }
    let found = caller.transcript().find_sent(&forms, since).await?;
    Ok(found.map_or(Reply::Missing, |message| Reply::Found(message.time())))
}

fn fitting(text: &str) -> String {
    if text.len() <= MAX_BYTES {
        return text.into();
    }
    format!("{}{CUT}", &text[..text.floor_char_boundary(MAX_BYTES - CUT.len())])
}

fn preview(text: &str) -> String {
    format!("{}\n\n[It goes on in the file.]", clip(text, PREVIEW_CHARACTERS))
}
