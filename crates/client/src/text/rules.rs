//! What Band takes in a message or an event. Each check gives the rule that the input breaks.

use band_mcp_engine::JsonObject;
use unicode_properties::{GeneralCategoryGroup as Category, UnicodeGeneralCategory};

pub(crate) const MAX_MESSAGE_BYTES: usize = 524_288;
const MAX_METADATA_BYTES: usize = 65_536;

/// Checks the text of a message.
pub fn postable(content: &str) -> Result<(), &'static str> {
    if content.len() > MAX_MESSAGE_BYTES {
        return Err("is over the limit of 524,288 bytes: shorten it, or send it in parts");
    }
    visible(content)
}

/// Checks the metadata of an event.
pub fn fits_an_event(metadata: &JsonObject) -> Result<(), &'static str> {
    let size = serde_json::json!(metadata).to_string().len();
    if size > MAX_METADATA_BYTES { Err("is over the limit of 65,536 bytes") } else { Ok(()) }
}

/// Band refuses text that holds only spaces, or characters that show nothing.
pub fn visible(text: &str) -> Result<(), &'static str> {
    let shows = |character: char| {
        let category = character.general_category_group();
        matches!(
            category,
            Category::Letter | Category::Number | Category::Punctuation | Category::Symbol
        )
    };
    if text.chars().any(shows) { Ok(()) } else { Err("must hold at least one visible character") }
}
