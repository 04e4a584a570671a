//! The generated parts of the manual: the tools that the command lists, and the table of settings.

#[cfg(test)]
mod links;
mod settings;

use std::{collections::HashSet, fmt::Write, path::Path};

use anyhow::{Result, ensure};
use serde_json::Value;
use xshell::cmd;

use crate::workspace;

const PAGE: &str = "docs/reference/tools.md";
const GROUPS: [&str; 6] = ["", "contacts", "memory", "tasks", "inbox", "files"];
const OPENING: &str = "\
# Tools

<!-- Written by `cargo xtask docs` from the tools' declarations. Edit those, not this. -->

This page shows each tool as a model reads it. `band-mcp tools` lists the tools that your settings select, and `--json` adds
their schemas. With `--room-id`, no tool has a `chat_id`. The shared endpoint of an [embedded server](../embedding.md) adds one to every tool.
";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Fail if a page is out of date, instead of writing it
    #[arg(long)]
    check: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let shell = workspace::shell()?;
    let settings = settings::render(&shell.read_file(settings::PAGE)?)?;
    let tools = render(&workspace::build("band-mcp", &workspace::AS_TESTED)?)?;
    for (path, page) in [(settings::PAGE, settings), (PAGE, tools)] {
        if args.check {
            ensure!(
                shell.read_file(path)? == page,
                "{path} is out of date: run `cargo xtask docs`"
            );
        } else {
            shell.write_file(path, page)?;
        }
        println!("{path} is current");
    }
    Ok(())
}

fn render(command: &Path) -> Result<String> {
    let shell = workspace::shell()?;
    // Away from the developer's own `.env` and variables.
    let scratch = shell.create_temp_dir()?;
    shell.change_dir(scratch.path());

    let (mut page, mut described) = (OPENING.to_owned(), HashSet::new());
    for scope in ["agent", "human"] {
        for group in GROUPS {
            let listing =
                cmd!(shell, "{command} --sandbox --scope {scope} --tools {group} tools --json");
            let mut tools: Vec<Value> = serde_json::from_str(&listing.env_clear().read()?)?;
            tools.retain(|tool| described.insert(text(&tool["name"])));
            match group {
                _ if tools.is_empty() => {}
                "" => writeln!(page, "\n## `--scope {scope}`")?,
                _ => writeln!(page, "\n## `--scope {scope} --tools {group}`")?,
            }
            for tool in &tools {
                describe(&mut page, tool)?;
            }
        }
    }
    let all = cmd!(shell, "{command} --sandbox --scope agent,human --tools all tools")
        .env_clear()
        .read()?;
    ensure!(all.lines().count() == described.len(), "a group is missing from this chore's list");
    Ok(page)
}

fn describe(page: &mut String, tool: &Value) -> Result<()> {
    let [name, effect, description] = ["name", "effect", "description"].map(|key| text(&tool[key]));
    writeln!(page, "\n### `{name}` ({effect})\n\n{description}")?;
    let schema = &tool["inputSchema"];
    let is_required =
        |name: &str| list(&schema["required"]).iter().any(|required| required == name);
    let mut arguments: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
    arguments.sort_by_key(|(name, _)| !is_required(name));
    if !arguments.is_empty() {
        writeln!(page, "\n| Argument | Takes | Meaning |\n| --- | --- | --- |")?;
    }
    for (name, argument) in arguments {
        let need = if is_required(name) { " (required)" } else { "" };
        writeln!(
            page,
            "| `{name}`{need} | {} | {} |",
            takes(argument),
            text(&argument["description"])
        )?;
    }
    Ok(())
}

fn takes(argument: &Value) -> String {
    let choices: Vec<_> =
        list(&argument["enum"]).iter().map(|choice| format!("`{}`", text(choice))).collect();
    let mut parts = vec![match argument.get("items") {
        _ if !choices.is_empty() => choices.join(", "),
        Some(items) => format!("list of {}", text(&items["type"])),
        None => text(&argument["type"]),
    }];
    let rules = [
        ("minimum", "min"),
        ("maximum", "max"),
        ("minLength", "min length"),
        ("maxLength", "max length"),
        ("default", "default"),
    ];
    parts.extend(
        rules
            .iter()
            .filter_map(|(key, label)| Some(format!("{label} {}", text(argument.get(key)?)))),
    );
    parts.join("; ")
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
