//! The key goes to Band, and nowhere else.

use std::{
    io,
    sync::atomic::{AtomicUsize, Ordering},
};

use band_mcp_api::{Client, Error, Key};
use serde_json::json;

use crate::support::{AMPLE, KEY, Script, reply};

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
