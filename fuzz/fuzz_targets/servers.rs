//! `BAND_MCP_SERVERS` means the same however it is pasted, and no error repeats a value.
#![no_main]

#[path = "../../crates/band-mcp/src/settings/servers/mod.rs"]
mod servers;

use std::collections::HashSet;

use band_mcp_fuzz::object;
use libfuzzer_sys::{arbitrary::Unstructured, fuzz_target};
use serde_json::{Value, json};
use servers::{Parsed, Server};

const WORDS: &[&str] = &[
    "name",
    "url",
    "headers",
    "command",
    "args",
    "env",
    "type",
    "disabled",
    "enabled",
    "httpUrl",
    "cwd",
    "excludeTools",
    "schemas",
    "${SET}",
    "${UNSET}",
    "value",
    "source",
    "ServiceAccountToken",
    "sse",
    "docs",
    "",
    " ",
];
/// Longer than any text that the generator makes up.
const SECRET: &str = "open-sesame-open-sesame-open-sesame";

fuzz_target!(|data: &[u8]| {
    check(&parse(&String::from_utf8_lossy(data)));

    let mut bytes = Unstructured::new(data);
    let (Ok(mut first), Ok(mut second)) =
        (object(&mut bytes, WORDS, 3), object(&mut bytes, WORDS, 3))
    else {
        return;
    };
    plant(&mut first, false);
    plant(&mut second, false);
    let named = json!({"mcpServers": {"a": first, "b": second}});
    for servers in [json!([first]), json!([first, second]), named] {
        let read = parse(&servers.to_string());
        check(&read);
        assert!(
            !read.as_ref().is_err_and(|error| error.contains("sesame-open-sesame-open-sesame"))
        );
        for pasted in [
            format!("\u{feff}{servers:#}\n").replace('\n', "\r\n"),
            format!(" '{servers}' "),
            format!("// A comment.\n{servers} /* Another. */"),
            format!("\"{servers}\""),
            Value::from(servers.to_string()).to_string(),
        ] {
            assert_eq!(parse(&pasted), read, "{pasted}");
        }
    }
});

fn parse(text: &str) -> Result<Parsed, String> {
    servers::parse(text, &|name| (name == "SET").then(|| SECRET.into()))
}

fn check(read: &Result<Parsed, String>) {
    let servers = match read {
        Ok(parsed) => &parsed.servers,
        Err(error) => return assert!(error.len() < 2_000 && !error.contains(char::is_control)),
    };
    let mut names = HashSet::new();
    for Server { name, .. } in servers {
        assert!(names.insert(name) && !name.trim().is_empty());
    }
}

/// Puts the secret into every text but the names, and the words that select a behaviour.
fn plant(value: &mut Value, is_secret: bool) {
    match value {
        Value::String(text) if is_secret && !text.is_empty() => text.insert_str(0, SECRET),
        Value::Array(items) => items.iter_mut().for_each(|item| plant(item, is_secret)),
        Value::Object(fields) => fields.iter_mut().for_each(|(name, field)| {
            plant(field, !["name", "type", "source"].contains(&name.as_str()));
        }),
        _ => {}
    }
}
