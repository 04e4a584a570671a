//! Whatever arrives on stdin, in whatever pieces: each line that is not JSON is refused once, only
//! JSON-RPC goes out, a line each, and the session lives.
#![no_main]

use band_mcp_fuzz::{echo, paused_runtime};
use band_mcp_sanitize::replace_lone_surrogates;
use band_mcp_transport::serve_streams;
use libfuzzer_sys::fuzz_target;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

const LINE_ENDS: [char; 9] =
    ['\r', '\u{b}', '\u{c}', '\u{1c}', '\u{1d}', '\u{1e}', '\u{85}', '\u{2028}', '\u{2029}'];
const HELLO: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"fuzz","version":"1"}}}"#;

fuzz_target!(|data: &[u8]| {
    // The length picks the set-up, so that a seed is nothing but its lines.
    let (piece, hello) = ([3, 64, 4096][data.len() % 3], ["", HELLO][data.len() % 2]);
    // An id longer than the input is one that the input cannot have used or cancelled.
    let last_id = "z".repeat(data.len() + 1);
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = json!({"name": "echo", "_meta": meta});
    let last = json!({"jsonrpc": "2.0", "id": last_id, "method": "tools/call", "params": params});
    let input = [hello.as_bytes(), data, last.to_string().as_bytes()].join(&b'\n');

    let output = paused_runtime().block_on(serve(&input, piece));

    assert!(output.ends_with('\n') && !output.contains(LINE_ENDS));
    let messages: Vec<Value> = output.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    assert!(messages.iter().all(|message| message["jsonrpc"] == "2.0"));
    let answers: Vec<_> = messages.iter().filter(|message| message["id"] == last_id).collect();
    assert!(matches!(answers[..], [answer] if answer["result"]["isError"] == false), "{output}");
    let refusals = messages.iter().filter(|message| message["error"]["code"] == -32700);
    let lines = data.split(|&byte| byte == b'\n');
    // A line with a method may be a notification, which gets no answer.
    let unreadable: Vec<_> = lines.filter(|line| is_unreadable(line)).collect();
    let owed = unreadable.iter().filter(|line| !may_be_notification(line)).count();
    assert!((owed..=unreadable.len()).contains(&refusals.count()), "{output}");
});

async fn serve(input: &[u8], piece: usize) -> String {
    let ((mut writer, stdin), (stdout, mut reader)) = (duplex(piece), duplex(4096));
    let write = async move { writer.write_all(input).await };
    let mut output = String::new();
    let serve = serve_streams(echo(&json!({})), stdin, stdout, std::future::pending());
    tokio::try_join!(write, serve, reader.read_to_string(&mut output)).unwrap();
    output
}

/// Whether it fails only inside a value, such as `1e999`, so that its envelope can still be read.
fn may_be_notification(line: &[u8]) -> bool {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    serde_json::from_slice::<serde::de::IgnoredAny>(line).is_ok()
}

fn is_unreadable(line: &[u8]) -> bool {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_end();
    !line.is_empty() && serde_json::from_slice::<Value>(&replace_lone_surrogates(line)).is_err()
}
