//! The tool that shares a file.

use band_mcp_client::Draft;
use band_mcp_engine::InRoom;
use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use validator::{Validate, ValidationError};

use crate::catalogue::{
    arguments::Encoding,
    rules::{postable, require},
    tool::{Cx, Failure, Outcome, agent, reply},
};

/// Share a file with participants of a room: a report, data, or anything too long for a message. It is
/// posted with a message that mentions them. Returns the file's `file_id` and that message's receipt.
#[derive(Deserialize, JsonSchema, Validate)]
pub(super) struct SendRoomFile {
    /// The file's content itself, not a path
    content: String,
    /// Its name, with its extension
    #[validate(length(max = 255), custom(function = "is_a_name"))]
    filename: String,
    /// Who gets it, one or more: handles such as `@owner/agent`, ids or names
    mentions: Vec<String>,
    /// How `content` is written: `base64` for a binary file
    #[serde(default)]
    encoding: Encoding,
    /// What to say with it
    #[validate(custom(function = "postable"))]
    message: Option<String>,
}

fn is_a_name(filename: &str) -> Result<(), ValidationError> {
    let plain = !filename.contains(|c: char| c.is_control() || matches!(c, '/' | '\\'));
    require(plain && !filename.trim().is_empty(), "must be a name on one line, without folders")
}

pub(super) async fn send_room_file(input: SendRoomFile, cx: Cx<InRoom>) -> Outcome {
    let caller = agent(&cx)?;
    let filename = input.filename.trim();
    let (bytes, content_type) = match input.encoding {
        Encoding::Text => (input.content.into_bytes(), "text/plain; charset=utf-8"),
        Encoding::Base64 => (from_base64(&input.content)?, "application/octet-stream"),
    };
    let content = input.message.unwrap_or_else(|| format!("Shared a file: {filename}"));
    let draft = Draft::new(content, input.mentions);
    let (file, receipt) = caller.outbox().send_file(&draft, filename, content_type, bytes).await?;

    if file.name.as_ref().is_some_and(|stored| stored != filename) {
        cx.note("Band lists it under another name, as it does when the room already holds the same bytes.");
    }
    let mut result = json!(file);
    result["message"] = receipt.into_body().data();
    reply(&result)
}

/// Takes either alphabet, with or without padding, line breaks or a `data:` prefix.
fn from_base64(text: &str) -> Outcome<Vec<u8>> {
    const LENIENT: GeneralPurpose = GeneralPurpose::new(
        &alphabet::STANDARD,
        GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
    );
    let data_url =
        text.trim_start().strip_prefix("data:").and_then(|url| url.split_once(";base64,"));
    let symbols =
        data_url.map_or(text, |(_, data)| data).bytes().filter(|byte| !byte.is_ascii_whitespace());
    let standard = symbols.map(|byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        byte => byte,
    });
    LENIENT.decode(standard.collect::<Vec<_>>()).map_err(|error| {
        Failure::new(format!(
            "`content` is not valid base64 ({error}). For plain text, leave out `encoding`."
        ))
    })
}
