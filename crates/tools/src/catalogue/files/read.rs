//! Reading a file, whole or in ranges.

use band_mcp_api::{Id, Response};
use band_mcp_client::{Caller, Feature};
use band_mcp_engine::{Content, InRoom};
use band_mcp_sanitize::{MAX_ITEMS_BYTES, fitting_start};
use base64::{Engine, engine::general_purpose::STANDARD};
use imagesize::ImageType;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use validator::Validate;

use crate::catalogue::{
    arguments::Encoding,
    json::present,
    tool::{Cx, Failure, Outcome, agent, reply},
};

/// The default range in base64, which takes about a token for each byte.
const BINARY_BYTES: usize = 18_000;
/// Providers take an image of up to 5 MB in base64, and refuse the whole conversation for a larger one.
const MAX_IMAGE_BYTES: usize = 3_750_000;
const MAX_IMAGE_SIDE: usize = 8_000;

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
    let caller = agent(&cx)?.needing(Feature::Files);
    let (offset, length) = (input.offset as usize, input.length.map(|length| length as usize));
    let mut part =
        Part::read(&caller, &input.file_id, offset, length.unwrap_or(MAX_ITEMS_BYTES)).await?;
    let mut result =
        json!({"file_id": input.file_id, "content_type": part.content_type, "bytes": part.total});

    let wants_it_whole = offset == 0 && length.is_none() && input.encoding.is_none();
    if let Some(mime_type) = part.image_type().filter(|_| wants_it_whole && part.text().is_none()) {
        if !part.is_last && part.total.is_none_or(|total| total <= MAX_IMAGE_BYTES) {
            let length = part.total.unwrap_or(MAX_IMAGE_BYTES);
            part = Part::read(&caller, &input.file_id, 0, length).await?;
        }
        let sides = imagesize::blob_size(&part.bytes).map(|size| [size.width, size.height]);
        let fits = |side: &usize| (1..=MAX_IMAGE_SIDE).contains(side);
        if part.is_last && sides.is_ok_and(|sides| sides.iter().all(fits)) {
            result["content_type"] = mime_type.into();
            let (data, mime_type) = (STANDARD.encode(&part.bytes), mime_type.into());
            return Ok(reply(&result)?.with(Content::Image { data, mime_type }));
        }
        cx.note(
            "This image is damaged, or over 3.75 MB or 8,000 pixels a side, so it comes as bytes. \
             To see it, ask for a smaller copy.",
        );
    }

    let text = part.text().filter(|_| input.encoding != Some(Encoding::Base64));
    let text = text.map(|text| if length.is_none() { fitting_start(text) } else { text });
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
    reply(&present(&result))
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

    /// The media type, if these bytes start an image of a kind that models take. Band promises no
    /// `Content-Type` on a download, and one that is wrong would fail the model's next request.
    fn image_type(&self) -> Option<&'static str> {
        match imagesize::image_type(&self.bytes).ok()? {
            ImageType::Png => Some("image/png"),
            ImageType::Jpeg => Some("image/jpeg"),
            ImageType::Gif => Some("image/gif"),
            ImageType::Webp => Some("image/webp"),
            _ => None,
        }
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

fn past_the_end() -> Failure {
    Failure::new("`offset` is past the end of the file. Read from 0 to learn its size.")
}
