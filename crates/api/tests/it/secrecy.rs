//! The key goes to Band, and nowhere else.

use std::{
    io,
    sync::atomic::{AtomicUsize, Ordering},
};

use band_mcp_api::{Client, Connections, Error, Id, Key, Path};
use band_mcp_sanitize::Secret;
use serde_json::json;

use crate::support::{AMPLE, KEY, Script, client, reply};

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Script::new([reply(200, &[], "{}")]).await;
    let location = format!("location: {}/api/v1/me", elsewhere.url);

    for status in [301, 302, 303, 307, 308] {
        let script = Script::new([reply(status, &[&location], "")]).await;
        for request in [script.client().get("me"), script.client().post("me")] {
            assert_eq!(request.send(AMPLE).await.unwrap_err().status(), Some(status));
        }
    }
    assert_eq!(elsewhere.requests(), [""; 0]);
}

#[tokio::test]
async fn no_error_shows_the_key_however_band_repeats_it() {
    let header = format!("x-request-id: {KEY}");
    let envelope = json!({"error": {"code": KEY, "message": KEY, "details": {KEY: [KEY]}}});
    let at_the_cut = json!({"error": format!("{}{KEY}", "x".repeat(303))});

    for refusal in [
        reply(401, &[], &envelope.to_string()),
        reply(401, &[], &envelope.to_string().replace('/', "\\/")),
        reply(401, &[], &at_the_cut.to_string()),
        reply(500, &[&header], KEY),
        format!("{KEY} is no status line\r\n\r\n"),
    ] {
        let script = Script::new([refusal]).await;
        let error = script.client().post("me").send(AMPLE).await.unwrap_err();
        assert!(!format!("{error} {error:?}").contains("sesam"), "{error:?}");
    }
}

#[tokio::test]
async fn no_debug_form_and_no_parsed_reply_shows_the_key() {
    let body = json!({"data": [{"content": format!("My key is {KEY}.")}]}).to_string();
    let script = Script::new([reply(200, &[&format!("x-request-id: {KEY}")], &body)]).await;
    let request = script.client().get("me");

    let response = request.send(AMPLE).await.unwrap();

    assert!(script.requests()[0].contains(&format!("x-api-key: {KEY}\r\n")));
    assert_eq!(response.json().unwrap()["data"][0]["content"], "My key is [redacted].");
    let id = response.request_id();
    let shown = format!("{request:?} {:?} {response:?} {id:?}", request.clone().pages());
    assert!(!shown.contains("sesame"), "{shown}");
}

#[test]
fn a_key_that_could_not_go_into_a_header_is_refused_without_being_shown() {
    for key in ["", " \n", "open sesame", "open\r\nsesame: 1", "sesamé"] {
        let error = Key::new(key).unwrap_err();
        assert!(!format!("{error} {error:?}").contains("sesam"));
    }
}

#[tokio::test]
async fn a_rotating_key_is_read_for_each_request() {
    let script = Script::new([reply(200, &[], "{}")]).await;
    let reads = AtomicUsize::new(0);
    let key = Key::rotating(move || match reads.fetch_add(1, Ordering::Relaxed) {
        2 => Err(io::ErrorKind::NotFound.into()),
        3 => Ok("open sesame".into()),
        n => Ok(format!("key-{n}\n")),
    });
    let request = Client::new(script.url.parse().unwrap(), key).get("me");

    for n in 0..2 {
        request.send(AMPLE).await.unwrap();
        assert!(script.requests()[n].contains(&format!("x-api-key: key-{n}\r\n")));
    }
    for _ in 0..2 {
        let error = request.send(AMPLE).await.unwrap_err();
        assert!(matches!(&error, Error::Unprepared(why) if !why.contains("sesame")), "{error:?}");
    }
    assert_eq!(script.requests().len(), 2);
}

#[tokio::test]
async fn no_part_of_a_request_carries_a_secret_of_the_process() {
    let script = Script::new([reply(200, &[], "{}")]).await;
    let _other_client = client(&script.url, "band_u_of-another-client");
    let _token = Secret::new(r#"a "token" of ours"#);
    let text = format!(r#"{KEY}, band_u_of-another-client and a "token" of ours"#);
    let request = (script.client().post("me").query(&[("q", &text), ("page", &"2".into())]))
        .header("x-file-name", &text)
        .json(&json!({"content": [format!("\n{text}")], KEY: 1}));

    assert!(request.send(AMPLE).await.unwrap().was_filtered());

    let sent = script.requests()[0].replace(&format!("x-api-key: {KEY}"), "");
    assert!(!["sesame", "another", "token"].iter().any(|word| sent.contains(word)), "{sent}");
    let body = r#"{"content":["\n[redacted], [redacted] and [redacted]"],"[redacted]":1}"#;
    assert!(sent.ends_with(body) && sent.contains("&page=2 "), "{sent}");
    let ordinary = script.client().post("me").json(&json!({"content": "band_a_open"}));
    assert!(!ordinary.send(AMPLE).await.unwrap().was_filtered());
}

#[tokio::test]
async fn a_file_or_an_id_that_holds_a_secret_is_not_sent() {
    let script = Script::new([reply(200, &[], "{}")]).await;
    let _secret = Secret::new("fit-for-an-id");
    let file = [&[0xff, 0x00], KEY.as_bytes()].concat();
    let id: Id = "fit-for-an-id".parse().unwrap();
    let client = script.client();
    for request in [client.put("files").bytes(file, "a/b"), client.get(Path::from("tasks") / &id)] {
        assert!(matches!(request.send(AMPLE).await, Err(Error::HoldsSecret)));
    }
    assert!(script.requests().is_empty());
}

#[tokio::test]
async fn a_key_that_was_rotated_out_stays_hidden() {
    let script = Script::new([reply(200, &[], "{}")]).await;
    let reads = AtomicUsize::new(0);
    let key =
        Key::rotating(move || Ok(format!("turning-{}", reads.fetch_add(1, Ordering::Relaxed))));
    let client = Client::new(script.url.parse().unwrap(), key);
    let request = client.post("me").json(&json!("turning-0 turning-1"));
    for _ in 0..2 {
        request.send(AMPLE).await.unwrap();
    }
    assert!(script.requests()[0].ends_with(r#""[redacted] turning-1""#));
    assert!(script.requests()[1].ends_with(r#""[redacted] [redacted]""#));
}

#[tokio::test]
async fn a_made_up_key_strikes_nothing_from_what_other_keys_send() {
    let script = Script::new([reply(401, &[], "{}"), reply(200, &[], "{}")]).await;
    let connections = Connections::new(script.url.parse().unwrap());
    let [made_up, real, other] = ["deployment", "a-real-tenant", "another-tenant"]
        .map(|key| connections.client(Key::new(key).unwrap()));
    made_up.get("me").send(AMPLE).await.unwrap_err();
    real.get("me").send(AMPLE).await.unwrap();

    let text = json!("deployment a-real-tenant another-tenant");
    other.post("me").json(&text).send(AMPLE).await.unwrap();
    assert!(script.requests()[2].ends_with(r#""deployment [redacted] [redacted]""#));
}
