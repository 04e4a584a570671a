//! Rough lines get an answer, and the session lives.

use serde_json::{Value, json};

use crate::support::{
    LIMIT, Stdio, VERSIONS, assert_error, call, call_of_depth, call_of_size, engine, hello, text,
};

const VERSION: &str = VERSIONS[3];

/// The answer to `line`, after which the session must still work.
async fn answer_to(line: impl AsRef<[u8]>) -> Value {
    let mut client = Stdio::connect(&engine(), VERSION).await;
    client.write([line.as_ref(), b"\n"].concat()).await;
    let answer = client.receive().await;
    assert_eq!(text(&client.ask(&call(VERSION, 9, "echo", json!({"text": "on"}))).await), "on");
    answer
}

#[tokio::test(start_paused = true)]
async fn a_bom_crlf_blank_lines_and_a_missing_last_line_end_are_taken() {
    let mut client = Stdio::start(&engine());
    let last = call(VERSION, 1, "echo", json!({"text": "größe"}));

    for byte in format!("\u{feff}\r\n\u{feff}{}\r\n\n \t\r\n {last}", hello(VERSION)).bytes() {
        client.write([byte]).await;
        tokio::task::yield_now().await;
    }
    client.end_input().await;

    assert_eq!(client.receive().await["id"], 0);
    assert_eq!(text(&client.receive().await), "größe");
    client.assert_ends().await;
}

#[tokio::test(start_paused = true)]
async fn a_line_that_is_no_request_is_refused_with_its_cause_and_any_id_that_it_has() {
    let ping = |id| format!(r#"{{"jsonrpc": "2.0", "id": {id}, "method": "ping"}}"#);
    for (line, code, words, id) in [
        ("{not json".into(), -32700, "not JSON", json!(null)),
        (r#"{"id": "a", "method": "pi"#.into(), -32700, "not JSON", json!("a")),
        (r#"{"jsonrpc": "2.0", "id": 12"#.into(), -32700, "not JSON", json!(null)),
        (ping("1") + &ping("2"), -32700, "not JSON", json!(1)),
        (format!("[{}]", ping("1")), -32600, "Batches", json!(null)),
        (ping("4").replace("2.0", "1.0"), -32600, "JSON-RPC 2.0", json!(4)),
        (ping("1.5"), -32600, "JSON-RPC 2.0", json!(null)),
        (ping("null"), -32600, "JSON-RPC 2.0", json!(null)),
        ("7".into(), -32600, "JSON-RPC 2.0", json!(null)),
    ] {
        let answer = answer_to(&line).await;
        assert_error(&answer, code, words);
        assert_eq!(answer["id"], id, "{line}");
    }
    assert_error(&answer_to(b"\"\xff\xfe\"").await, -32700, "not JSON");
}

#[tokio::test(start_paused = true)]
async fn nothing_that_comes_before_the_handshake_ends_the_session() {
    let mut client = Stdio::start(&engine());

    client.send(&json!({"jsonrpc": "2.0", "id": 5, "result": {}})).await;
    client.send(&json!({"jsonrpc": "2.0", "error": {"code": 1, "message": "stray"}})).await;
    client.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
    assert!(client.ask(&call(VERSION, 1, "echo", json!({}))).await["error"].is_object());
    let empty = json!({"jsonrpc": "2.0", "id": 2, "method": "initialize", "params": {}});
    assert!(client.ask(&empty).await["error"].is_object());

    assert_eq!(client.ask(&hello(VERSION)).await["result"]["protocolVersion"], VERSION);
}

#[tokio::test(start_paused = true)]
async fn a_call_is_refused_for_what_is_not_json_in_a_field_that_nobody_reads() {
    let start = br#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"echo","x":"#;
    let answer = async |value: &[u8]| answer_to([start, value, b"}}"].concat()).await;
    assert_eq!(text(&answer(b"1").await), "");
    for value in [&b"\"\xff\""[..], br#""\q""#, b"1e999"] {
        assert_error(&answer(value).await, -32700, "not JSON");
    }
}

#[tokio::test]
async fn tiny_values_are_counted_and_what_is_inside_text_is_not() {
    let answer = async |value| {
        answer_to(call(VERSION, 7, "echo", json!({"text": "\\", "z": value})).to_string()).await
    };
    assert_eq!(text(&answer(json!(vec![0; 199_900])).await), "\\");
    assert_eq!(text(&answer(json!("\",:[".repeat(200_000))).await), "\\");
    let refusal = answer(json!(vec![0; 200_000])).await;
    assert_error(&refusal, -32600, "200,000");
    assert_eq!(refusal["id"], 7);
}

#[tokio::test]
async fn a_request_may_have_8_mib_and_no_more() {
    let (largest, length) = call_of_size(LIMIT);
    assert_eq!(text(&answer_to(largest + "\r").await), length);

    for bytes in [LIMIT + 1, 5 * LIMIT] {
        let answer = answer_to(call_of_size(bytes).0).await;
        assert_error(&answer, -32600, "8 MiB");
        assert_eq!(answer["id"], 7);
    }
}

#[tokio::test]
async fn an_oversized_request_is_refused_under_an_id_that_comes_last_but_under_no_inner_one() {
    let start = format!(r#"{{"method":"tools/call","params":{{"text":"{}""#, "x".repeat(LIMIT));

    assert_eq!(answer_to(format!(r#"{start}}},"jsonrpc":"2.0","id":"z"}}"#)).await["id"], "z");
    assert_eq!(answer_to(format!(r#"{start},"id":3}}}}"#)).await["id"], json!(null));
}

#[tokio::test]
async fn a_request_may_nest_127_levels_and_no_more() {
    assert_eq!(text(&answer_to(call_of_depth(127)).await), "deep");

    for levels in [128, 1_000_000] {
        let answer = answer_to(call_of_depth(levels)).await;
        assert_error(&answer, -32700, "128 levels");
        assert_eq!(answer["id"], 7);
    }
}
