//! `band-mcp call TOOL --help`: what one tool does and takes.

use std::mem;

use band_mcp_engine::{Call, JsonObject, ToolInfo};
use serde_json::Value;

use super::{call, with_app};
use crate::{
    failure::Failure,
    output,
    settings::{MountedServers, Selection, Settings},
};

/// A hidden tool has its help too, with the flags that would offer it.
pub(super) async fn run(mut settings: Settings, name: &str) -> Result<(), Failure> {
    let selection = mem::replace(&mut settings.selection, Selection::everything());
    if !name.contains("__") {
        settings.mounted_servers = MountedServers::default();
    }
    with_app(&settings, async |app| {
        app.engine.settled().await;
        let Some(tool) = app.engine.tool(name) else {
            // Nothing runs, and the error suggests a name.
            return call::print(&app.engine.call(Call::new(name, JsonObject::new())).await);
        };
        // A mounted server's words must not drive the terminal.
        output::to_stdout(&describe(&tool).replace(|c: char| c.is_control() && c != '\n', " "))?;
        if (!name.contains("__") || !selection.keeps(&tool))
            && let Some(why) = selection.why_hidden(name)
        {
            output::to_stderr(&format!("note: {why}"));
        }
        Ok(())
    })
    .await
}

fn describe(tool: &ToolInfo) -> String {
    let schema = |key| tool.input_schema.get(key).unwrap_or(&Value::Null);
    let is_required = |name: &str| {
        schema("required").as_array().is_some_and(|all| all.iter().any(|it| it == name))
    };
    let mut arguments: Vec<_> = schema("properties").as_object().into_iter().flatten().collect();
    arguments.sort_by_key(|(name, _)| !is_required(name));

    let mut usage = vec![format!("Usage: band-mcp call {}", tool.name)];
    let mut rows = Vec::new();
    for (name, argument) in arguments {
        let form = format!("{name}=<{}>", takes(argument));
        usage.extend(is_required(name).then(|| form.clone()));
        let meaning = argument["description"].as_str().unwrap_or_default().replace('\n', " ");
        let default = argument.get("default").map(|value| format!(" [default: {value}]"));
        let need = if is_required(name) { " [required]" } else { "" };
        rows.push(format!("\n  {form}\n      {meaning}{need}{}", default.unwrap_or_default()));
    }
    let heading = if rows.is_empty() { "It takes no arguments." } else { "Arguments:" };
    format!("{}\n\n{}\n\n{heading}{}", tool.description.trim(), usage.join(" "), rows.concat())
}

fn takes(schema: &Value) -> String {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match (&schema["enum"], &schema["type"]) {
        (Value::Array(choices), _) | (_, Value::Array(choices)) => {
            choices.iter().map(word).collect::<Vec<_>>().join("|")
        }
        (_, kind) if kind == "array" => format!("list of {}", takes(&schema["items"])),
        (_, Value::String(kind)) => kind.clone(),
        _ => "JSON".into(),
    }
}
