//! Reading a file, whole or in ranges.

use band_mcp_api::{Id, Response};
use band_mcp_engine::{Content, InRoom, Reply, ToolError};
use base64::{Engine, engine::general_purpose::STANDARD};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use validator::Validate;

use crate::{
    body::present,
    caller::Caller,
    catalogue::{
        arguments::Encoding,
        tool::{Cx, Outcome},
    },
    plan::Feature,
};

/// What fits the 25,000 tokens that clients let a result have: of text, and of base64.
const TEXT_BYTES: usize = 48_000;
const BINARY_BYTES: usize = 18_000;
/// Providers take an image of up to 5 MB, in base64.
const MAX_IMAGE_BYTES: usize = 3_750_000;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// Read a file that was shared in a room. An image comes back as an image. Anything else comes as
/// `content`, in the `encoding` text or base64; of a large file only a part, with the `next_offset` to go
/// on from.
#[derive(Deserialize, JsonSchema, Validate)]
pub(super) struct ReadRoomFile {
    /// From a message's `files`, or from band_list_room_files
    #[schemars(with = "String")]
    file_id: Id,
    /// The first byte to read
    #[serde(default)]
    offset: u32,
    /// How many bytes to read; by default as many as fit a result
    #[validate(range(min = 1, max = 4_194_304))]
    length: Option<u32>,
    /// `base64` for the bytes themselves, also of text or an image
    encoding: Option<Encoding>,
}

pub(super) async fn read_room_file(input: ReadRoomFile, cx: Cx<InRoom>) -> Outcome {
    let caller = Caller::agent(&cx)?.needing(Feature::FILES);
    let (offset, length) = (input.offset as usize, input.length.map(|length| length as usize));
    let mut part =
        Part::read(&caller, &input.file_id, offset, length.unwrap_or(TEXT_BYTES)).await?;
    let mut result =
        json!({"file_id": input.file_id, "content_type": part.content_type, "bytes": part.total});

    if let Some(size) =
        part.image_size().filter(|_| offset == 0 && length.is_none() && input.encoding.is_none())
    {
        if part.bytes.len() < size {
            part = Part::read(&caller, &input.file_id, 0, size).await?;
        }
        let image =
            Content::Image { data: STANDARD.encode(&part.bytes), mime_type: part.content_type };
        return Ok(Reply::json(&result)?.with(image));
    }

    let text = part.text().filter(|_| input.encoding != Some(Encoding::Base64));
    let (encoding, content, read) = if let Some(text) = text {
        (Encoding::Text, text.to_owned(), text.len())
    } else {
        let bytes = &part.bytes[..part.bytes.len().min(length.unwrap_or(BINARY_BYTES))];
        (Encoding::Base64, STANDARD.encode(bytes), bytes.len())
    };
    let has_more = read < part.bytes.len() || !part.is_last;
    result["offset"] = json!(offset);
    result["next_offset"] = json!(has_more.then_some(offset + read));
    result["encoding"] = json!(encoding);
    result["content"] = content.into();
    Reply::json(&present(&result))
}

/// Some bytes of a file.
struct Part {
    bytes: Vec<u8>,
    content_type: String,
    total: Option<usize>,
    is_last: bool,
}

impl Part {
    async fn read(caller: &Caller, file: &Id, offset: usize, length: usize) -> Outcome<Self> {
        let request = caller.get(caller.chat()? / "files" / file);
        let range = format!("bytes={offset}-{}", offset.saturating_add(length - 1));
        let response = match caller.fetch(request.clone().header("range", &range)).await {
            // An empty file has no range at all.
            Err(failure) if failure.status() == Some(416) && offset == 0 => {
                caller.fetch(request).await?
            }
            Err(failure) if failure.status() == Some(416) => return Err(past_the_end()),
            response => response?,
        };
        Self::of(&response, offset, length).ok_or_else(past_the_end)
    }

    fn of(response: &Response, offset: usize, length: usize) -> Option<Self> {
        let range = response.header("content-range").filter(|_| response.status() == 206);
        let body = response.bytes();
        let (bytes, total) = match range {
            Some(range) => {
                (&*body, range.rsplit_once('/').and_then(|(_, total)| total.trim().parse().ok()))
            }
            None if response.status() == 206 => (&*body, None),
            // Band may ignore the range, and send it all.
            None => (body.get(offset..)?, Some(body.len())),
        };
        let bytes = bytes[..bytes.len().min(length)].to_vec();
        let content_type =
            response.header("content-type").and_then(|value| value.split(';').next());
        Some(Self {
            content_type: content_type
                .unwrap_or("application/octet-stream")
                .trim()
                .to_ascii_lowercase(),
            is_last: total.map_or(bytes.len() < length, |total| offset + bytes.len() >= total),
            total,
            bytes,
        })
    }

    /// The size of the whole file, if a model can be shown it as an image.
    fn image_size(&self) -> Option<usize> {
        let is_image = IMAGE_TYPES.contains(&self.content_type.as_str());
        self.total.filter(|size| is_image && (1..=MAX_IMAGE_BYTES).contains(size))
    }

    /// The bytes as text, less a character that the end of the range has cut in two.
    fn text(&self) -> Option<&str> {
        let text = match str::from_utf8(&self.bytes) {
            Ok(text) => text,
            Err(error)
                if error.error_len().is_none() && error.valid_up_to() > 0 && !self.is_last =>
            {
                str::from_utf8(&self.bytes[..error.valid_up_to()]).ok()?
            }
            Err(_) => return None,
        };
        (!text.contains('\0')).then_some(text)
    }
}

fn past_the_end() -> ToolError {
    ToolError::new("`offset` is past the end of the file. Read from 0 to learn its size.")
}
