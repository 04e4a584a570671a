//! The adapter's own tools: declared on the pipe, and run by calling back over it.

use band_mcp_engine::{
    AnyRoom, Binding, Content, Context, Effect, InRoom, JsonObject, Reply, Tool, ToolError,
};
use band_mcp_sanitize::hide_keys;
use band_mcp_tools::Room;
use serde::Deserialize;
use serde_json::{Value, json};

use super::pipe::{Pipe, TOOL_FAILED};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Declaration {
    name: String,
    description: String,
    effect: DeclaredEffect,
    input_schema: JsonObject,
    #[serde(default)]
    ordered: bool,
    #[serde(default)]
    pub(super) roomless: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum DeclaredEffect {
    Reads,
    Writes,
    Destroys,
}

impl Declaration {
    pub(super) fn into_tool(self, pipe: &Pipe) -> Tool<Room> {
        if self.roomless { self.bound::<AnyRoom>(pipe) } else { self.bound::<InRoom>(pipe) }
    }

    fn bound<B: Binding>(self, pipe: &Pipe) -> Tool<Room> {
        let Self { name, description, effect, input_schema, ordered, .. } = self;
        let effect = match effect {
            DeclaredEffect::Reads => Effect::Reads,
            DeclaredEffect::Writes => Effect::Writes,
            DeclaredEffect::Destroys => Effect::Destroys,
        };
        let (pipe, tool) = (pipe.clone(), name.clone());
        let run = move |arguments: JsonObject, cx: Context<Room, B>| {
            let (pipe, cx) = (pipe.clone(), cx.without_state());
            let mut call = json!({"tool": tool, "room": cx.room()});
            call["arguments"] = arguments.into();
            async move {
                let _turn = if ordered { Some(cx.turn().await) } else { None };
                let response = pipe.request("call", call).await;
                reply(response.map_err(|message| ToolError::new(hide_keys(&message)))?)
            }
        };
        let tool = Tool::from_schema(&name, &description, effect, &input_schema.into(), run);
        if ordered { tool.ordered() } else { tool }
    }
}

fn reply(mut result: Value) -> Result<Reply, ToolError> {
    let Some(Value::Array(mut blocks)) = result.get_mut("content").map(Value::take) else {
        return Err(ToolError::new("The tool ran, but its adapter answered without `content`."));
    };
    let structured = Some(result["structuredContent"].take()).filter(|json| !json.is_null());
    // Many clients show their model only the blocks.
    if let Some(json) = &structured
        && blocks.is_empty()
    {
        blocks.push(json!({"type": "text", "text": json.to_string()}));
    }
    if result["isError"] == true {
        let texts: Vec<_> = blocks.iter().filter_map(|block| block["text"].as_str()).collect();
        let message = if texts.is_empty() { TOOL_FAILED.into() } else { texts.join("\n") };
        return Err(ToolError::new(hide_keys(&message)));
    }
    let mut reply = Reply::default();
    reply.content = blocks.into_iter().map(content).collect::<Result<_, _>>()?;
    reply.structured = structured;
    if let Value::Object(meta) = result["_meta"].take() {
        reply.meta = meta;
    }
    Ok(reply)
}

/// A block that lacks a field is refused, or it would reach the model as JSON, base64 and all.
fn content(block: Value) -> Result<Content, ToolError> {
    let kind = block["type"].as_str().unwrap_or_default();
    let has_text = |path: &str| block.pointer(&format!("/{path}")).is_some_and(Value::is_string);
    let required: &[&str] = match kind {
        "text" => &["text"],
        "image" | "audio" => &["data", "mimeType"],
        "resource_link" => &["uri", "name"],
        "resource" if has_text("resource/blob") => &["resource/uri"],
        "resource" => &["resource/uri", "resource/text"],
        _ => &[],
    };
    if let Some(missing) = required.iter().find(|path| !has_text(path)) {
        return Err(ToolError::new(format!(
            "The tool ran, but its result cannot be sent: a block of the type `{kind}` needs text in `{missing}`."
        )));
    }
    let is_plain_text = kind == "text" && block.as_object().is_some_and(|fields| fields.len() == 2);
    match block["text"].as_str() {
        Some(text) if is_plain_text => Ok(Content::Text(text.into())),
        _ => Ok(Content::Other(block)),
    }
}
