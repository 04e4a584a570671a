//! Images: those that go into a prompt as blocks, and those in an answer, which become files.

use std::{fs, io, path::Path};

use agent_client_protocol_schema::v1::{ContentBlock, ImageContent, TextContent};
use base64::{Engine, engine::general_purpose::STANDARD};

use crate::files::{Delivered, unused_path};

/// What every provider takes.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// Of all the images in a prompt together. In base64, that stays below the 5 MB that providers allow for one.
const MAX_IMAGE_BYTES: u64 = 3_500_000;

/// `text`, followed by those of `files` that a model can look at. The text gives every file's path.
pub(super) fn blocks(text: String, files: &[Delivered], takes_images: bool) -> Vec<ContentBlock> {
    let mut blocks = vec![ContentBlock::Text(TextContent::new(text))];
    let mut bytes_left = if takes_images { MAX_IMAGE_BYTES } else { 0 };
    for Delivered { file, saved } in files {
        let kind = file.content_type.as_deref().filter(|kind| IMAGE_TYPES.contains(kind));
        let (Some(kind), Ok(path)) = (kind, saved) else { continue };
        let fits = fs::metadata(path).is_ok_and(|it| (1..=bytes_left).contains(&it.len()));
        if let Some(bytes) = fits.then(|| fs::read(path).ok()).flatten() {
            bytes_left = bytes_left.saturating_sub(bytes.len() as u64);
            blocks.push(ContentBlock::Image(ImageContent::new(STANDARD.encode(bytes), kind)));
        }
    }
    blocks
}

/// Puts an answer's images into the outbox. Returns a note for the answer if one is missing.
pub(super) fn save_images(images: &[ImageContent], outbox: &Path) -> Option<&'static str> {
    let mut note = None;
    for image in images {
        if let Err(error) = save_image(image, outbox) {
            tracing::warn!("An image of the agent's is left out: {error}");
            note = Some("[An image could not be attached.]");
        }
    }
    note
}

fn save_image(image: &ImageContent, outbox: &Path) -> io::Result<()> {
    let bytes = STANDARD.decode(image.data.trim()).map_err(io::Error::other)?;
    let subtype = image.mime_type.strip_prefix("image/").unwrap_or_default();
    let extension: String =
        subtype.chars().take_while(char::is_ascii_alphanumeric).take(8).collect();
    fs::write(unused_path(outbox, &format!("image.{extension}")), bytes)
}
