//! Replies are read leniently, and within a limit.

use band_mcp_api::{Error, Response};
use serde_json::json;

use crate::support::{AMPLE, Script, World, reply};

const LIMIT: usize = 16 * 1024 * 1024;

async fn read(reply: String) -> Result<Response, Error> {
    Script::new([reply]).await.client().get("me").once().send(AMPLE).await
}

#[tokio::test]
async fn a_refusal_carries_bands_code_token_and_request_id() {
    let world = World::new().await;
    world.room.remove(&world.dana);

    let error = world.write().send(AMPLE).await.unwrap_err();

    let refusal = error.refusal().unwrap();
    assert!(refusal.names("mentioned_participant_not_in_room") && !refusal.names("not_found"));
    assert!(error.to_string().starts_with("Band answered 422 validation_error: "), "{error}");
    assert!(
        error.to_string().ends_with(&format!("(request {})", refusal.request_id.as_ref().unwrap()))
    );
}

#[tokio::test]
async fn an_error_is_read_in_any_shape() {
    for (body, text) in [
        (
            r#"{"error": {"code": "bad", "message": "No.", "request_id": "r2", "details": {"/name": ["taken"], "n": 7}}}"#,
            "Band answered 422 bad: No.; /name: taken; n: 7 (request r2)",
        ),
        (
            r#"{"error": "bad", "message": "No\nway."}"#,
            "Band answered 422 bad: No way (request r1)",
        ),
        (r#"{"error": "No way"}"#, "Band answered 422: No way (request r1)"),
        (r#"{"error": {"code": 7, "message": null}}"#, "Band answered 422 (request r1)"),
        ("[1]", "Band answered 422 (request r1)"),
        ("<html>proxy at 10.0.0.1</html>", "Band answered 422 (request r1)"),
        ("", "Band answered 422 (request r1)"),
    ] {
        let error = read(reply(422, &["X-Request-Id: r1"], body)).await.unwrap_err();
        assert_eq!(error.to_string(), text);
    }
}

#[tokio::test]
async fn a_huge_error_gives_a_short_text() {
    let huge = "é".repeat(100_000);
    let body = json!({"error": {"code": huge, "message": huge, "request_id": huge}});

    let error = read(reply(400, &[], &body.to_string())).await.unwrap_err();

    assert!(error.to_string().chars().count() < 500);
}

#[tokio::test]
async fn a_success_may_start_with_a_bom_and_need_not_be_json() {
    let marked = read(reply(200, &[], "\u{feff}{\"new\": 1}")).await.unwrap();
    assert_eq!(marked.json().unwrap(), json!({"new": 1}));

    let page = read(reply(200, &["Content-Type: text/html"], "<html>")).await.unwrap();
    assert_eq!((page.header("content-type"), &*page.bytes()), (Some("text/html"), &b"<html>"[..]));
    assert_eq!(page.json().unwrap_err().to_string(), "Band's reply (HTTP 200) is not JSON");
}

#[tokio::test]
async fn a_reply_may_have_16_mib_and_no_more() {
    let body = "x".repeat(LIMIT);
    assert_eq!(read(reply(200, &[], &body)).await.unwrap().bytes().len(), LIMIT);

    let chunks = format!("{LIMIT:x}\r\n{body}\r\n").repeat(2);
    for too_large in [
        reply(200, &[], &format!("{body}x")),
        reply(200, &["transfer-encoding: chunked"], &chunks),
        reply(200, &["content-length: 1000000000000"], ""),
    ] {
        let error = read(too_large).await.unwrap_err();
        assert_eq!(
            error.to_string(),
            "Band's reply is larger than the limit of 16 MiB, or of 200,000 JSON keys and values"
        );
        assert!(!error.is_transient());
    }
}

#[tokio::test]
async fn a_reply_of_too_many_tiny_values_is_not_parsed() {
    for (values, fits) in [(199_999, true), (200_000, false)] {
        let script = Script::new([reply(200, &[], &format!("{:?}", vec![0; values]))]).await;
        let response = script.client().get("list").send(AMPLE).await.unwrap();
        assert_eq!(response.json().is_ok(), fits);
    }
}
