//! Converting the engine's tools and replies to rmcp's.

use std::sync::Arc;

use band_mcp_engine::{Content, Effect, Reply, ToolInfo};
use rmcp::model::{
    CallToolResult, ContentBlock, Icon, MetaObject, ProtocolVersion, Tool, ToolAnnotations,
};
use serde::Deserialize;
use serde_json::Value;

/// A further field that is malformed is left out, since a client would refuse the whole listing.
pub(crate) fn to_tool(tool: &ToolInfo) -> Tool {
    let object = |field| tool.extra.get(field).and_then(Value::as_object).cloned();
    let icons = tool.extra.get("icons").and_then(Value::as_array);
    let mut listed =
        Tool::new(tool.name.to_string(), tool.description.clone(), Arc::clone(&tool.input_schema));
    listed.title.clone_from(&tool.title);
    listed.output_schema = object("outputSchema").map(Arc::new);
    listed.icons = icons.map(|all| all.iter().flat_map(Icon::deserialize).collect());
    listed.meta = object("_meta").map(MetaObject);
    listed.with_annotations(annotations(tool))
}

/// The tool's own annotations, and for the rest what its effect says.
fn annotations(tool: &ToolInfo) -> ToolAnnotations {
    let own = tool.extra.get("annotations").unwrap_or(&Value::Null);
    let hint = |name: &str| own[name].as_bool();
    let writes = tool.effect != Effect::Reads;
    let mut annotations = ToolAnnotations::new().read_only(!writes);
    annotations.title = own["title"].as_str().map(Into::into);
    annotations.destructive_hint =
        hint("destructiveHint").or(writes.then_some(tool.effect != Effect::Writes));
    annotations.idempotent_hint =
        hint("idempotentHint").or((writes && tool.idempotent).then_some(true));
    annotations.open_world_hint = hint("openWorldHint");
    annotations
}

/// `reply` as a client of protocol `version` can read it.
pub(crate) fn to_result(reply: Reply, version: &ProtocolVersion) -> CallToolResult {
    let block = |content| match content {
        Content::Text(text) => ContentBlock::text(text),
        Content::Image { data, mime_type } => ContentBlock::image(data, mime_type),
        Content::Other(block) => to_block(block, version),
        _ => ContentBlock::text("This block has no form in MCP."),
    };
    let mut result = CallToolResult::success(reply.content.into_iter().map(block).collect());
    if let Some(structured) = &reply.structured
        && result.content.is_empty()
        && *version < ProtocolVersion::V_2025_06_18
    {
        result.content.push(ContentBlock::text(structured.to_string()));
    }
    result.is_error = Some(reply.is_error);
    result.structured_content = reply.structured;
    result.meta = Some(MetaObject(reply.meta)).filter(|meta| !meta.0.is_empty());
    result
}

/// A block that `version` lacks becomes its JSON, as text.
fn to_block(mut block: Value, version: &ProtocolVersion) -> ContentBlock {
    match ContentBlock::deserialize(&block) {
        Ok(ContentBlock::Audio(_)) if *version < ProtocolVersion::V_2025_03_26 => {
            block["data"] = "(left out: this client's version of MCP has no audio)".into();
        }
        Ok(ContentBlock::ResourceLink(_)) if *version < ProtocolVersion::V_2025_06_18 => {}
        Ok(known) => return known,
        Err(_) => {}
    }
    ContentBlock::text(block.to_string())
}
