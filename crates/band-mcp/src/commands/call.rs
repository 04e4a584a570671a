//! `band-mcp call`: one tool, from a shell.

use std::{
    collections::BTreeMap,
    io::{self, Read},
    time::Duration,
};

use band_mcp_engine::{Call, Content, JsonObject, Reply};
use serde_json::{Value, json};

use crate::{
    app::App,
    failure::{Failure, Problem},
    output,
    settings::Settings,
    signals::{self, OnHangup},
};

const MAX_INPUT_BYTES: u64 = 8 * 1024 * 1024;
const GRACE: Duration = Duration::from_secs(5);
const FORMS: &str = "give name=value pairs, one JSON object, or - to read one from stdin";

pub(super) async fn run(
    settings: &Settings,
    tool: &str,
    arguments: &[String],
) -> Result<(), Failure> {
    let arguments = read_arguments(arguments)?;
    let stop = signals::stop_requested(OnHangup::Stop)?;
    let app = App::start(settings).await?;
    let reply = app.engine.call(Call::new(tool, arguments).close_on(stop, GRACE)).await;
    app.close().await;
    // On a terminal, what led to the result should stand above it.
    output::flush_stderr();
    print(&reply)
}

/// The result goes to stdout; notes and failures go to stderr.
pub(super) fn print(reply: &Reply) -> Result<(), Failure> {
    for (index, block) in reply.content.iter().enumerate() {
        let text = match block {
            Content::Text(text) => text,
            Content::Other(block) => block["text"].as_str().unwrap_or_default(),
            _ => "",
        };
        match block {
            Content::Image { data, mime_type } => {
                output::to_stdout(
                    &json!({"type": "image", "mimeType": mime_type, "data": data}).to_string(),
                )?;
            }
            Content::Other(block) if text.is_empty() => output::to_stdout(&block.to_string())?,
            _ if index > 0 => output::to_stderr(&format!("note: {text}")),
            _ if reply.is_error => output::to_stderr(&format!("error: {text}")),
            _ => output::to_stdout(text)?,
        }
    }
    if reply.is_error { Err(Failure::Reported(1)) } else { Ok(()) }
}

/// Values stay text, which the engine turns into what the tool's schema asks for.
fn read_arguments(words: &[String]) -> Result<JsonObject, Failure> {
    match words {
        [dash] if dash == "-" => read_json(&read_stdin()?),
        [json] if json.trim_start().starts_with('{') => read_json(json),
        pairs => {
            let mut values = BTreeMap::<_, Vec<Value>>::new();
            for (index, pair) in pairs.iter().enumerate() {
                let (name, value) = pair.split_once('=').ok_or_else(|| {
                    Problem::new(
                        format!("argument {} has no `=`", index + 1),
                        format!("{FORMS}; quote a value with spaces"),
                    )
                })?;
                values.entry(name.to_owned()).or_default().push(value.into());
            }
            let one_or_list = |values: Vec<Value>| {
                <[Value; 1]>::try_from(values).map_or_else(Value::Array, |[one]| one)
            };
            Ok(values.into_iter().map(|(name, values)| (name, one_or_list(values))).collect())
        }
    }
}

fn read_stdin() -> Result<String, Problem> {
    let mut bytes = Vec::new();
    let read = io::stdin().take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes);
    read.map_err(|error| Problem::new(format!("stdin cannot be read: {error}"), FORMS))?;
    if bytes.len() as u64 > MAX_INPUT_BYTES {
        return Err(Problem::new(
            "the arguments are over the limit of 8 MiB",
            "send less at a time",
        ));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) if !text.contains('\0') => Ok(text.into_owned()),
        _ => Err(Problem::new("stdin is not valid UTF-8 text", "save it as UTF-8")),
    }
}

fn read_json(json: &str) -> Result<JsonObject, Failure> {
    serde_json::from_str(json).map_err(|error| {
        Problem::new(format!("the arguments are not a JSON object: {error}"), FORMS).into()
    })
}
