//! Serving the page, and keeping other pages out.

use std::{fs, net::Ipv4Addr};

use band_mcp_sandbox::{Fault, Feature, Sandbox};
use reqwest::Response;
use serde_json::Value;

use crate::{
    client::Scene,
    socket_client::{Socket, refusal},
};

async fn get(band: &Sandbox, path: &str, headers: &[(&str, &str)]) -> Response {
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let request = http.get(format!("{}{path}", band.url().replace("0.0.0.0", "127.0.0.1")));
    let request =
        headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    request.send().await.unwrap()
}

fn header<'a>(response: &'a Response, name: &str) -> &'a str {
    response.headers()[name].to_str().unwrap()
}

#[tokio::test]
async fn the_page_loads_despite_faults_and_runs_only_its_own_scripts() {
    let Scene { band, dana, .. } = &Scene::new().await;
    band.user("bo");
    band.inject(Fault::status(503));
    for (path, kind) in [("/", "html"), ("/theme.css", "css"), ("/main.js", "javascript")] {
        let response = get(band, path, &[]).await;
        assert_eq!(header(&response, "content-type"), format!("text/{kind}; charset=utf-8"));
        let policy = header(&response, "content-security-policy");
        assert!(policy.starts_with("default-src 'none'; script-src 'self';"), "{policy}");
        assert!(policy.contains("frame-ancestors 'none'") && !policy.contains("unsafe"));
    }
    let users: Value = get(band, "/page/users", &[]).await.json().await.unwrap();
    let users = users["data"].as_array().unwrap();
    assert_eq!(users.iter().map(|user| &user["handle"]).collect::<Vec<_>>(), ["dana", "bo"]);
    assert_eq!(users[0]["api_key"], dana.key());
}

#[tokio::test]
async fn every_file_of_the_page_is_served() {
    let band = Sandbox::start().await.unwrap();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/page")).unwrap() {
        let file = entry.unwrap().path();
        let path = format!("/{}", file.file_name().unwrap().display());
        let served = get(&band, &path, &[]).await.text().await.unwrap();
        assert!(served == fs::read_to_string(file).unwrap(), "page/assets.rs does not list {path}");
    }
}

#[tokio::test]
async fn only_raster_images_and_plain_text_show() {
    let Scene { band, dana, room, .. } = &Scene::new().await;
    let files: [(_, &[u8], _); 6] = [
        ("a.png", b"\x89PNG\r\n\x1a\n", Some("image/png")),
        ("a.txt", b"1 < 2", Some("text/plain; charset=utf-8")),
        ("a.png", b"\xef\xbb\xbf\n<svg onload='x()'/>", None),
        ("a.HTML", b"Hi <script>x()</script>", None),
        ("a.pdf", b"%PDF-1.7", None),
        ("a.txt", b"\0\x01", None),
    ];
    for (name, bytes, shown_as) in files {
        let id = room.share_file(dana, name, bytes.to_vec(), []);
        let response = get(band, &format!("/page/files/{}/{id}", room.id()), &[]).await;
        assert_eq!(
            header(&response, "content-type"),
            shown_as.unwrap_or("application/octet-stream")
        );
        assert_eq!(
            header(&response, "content-disposition").starts_with("inline"),
            shown_as.is_some()
        );
        assert_eq!(header(&response, "x-content-type-options"), "nosniff");
        assert!(header(&response, "content-security-policy").ends_with("; sandbox"));
        assert_eq!(response.bytes().await.unwrap(), bytes);
    }

    let id = room.share_file(dana, "é\";\r\n", b"\0".to_vec(), []);
    let response = get(band, &format!("/page/files/{}/{id}", room.id()), &[]).await;
    assert_eq!(
        header(&response, "content-disposition"),
        "attachment; filename*=UTF-8''%C3%A9%22%3B%0D%0A"
    );
    assert_eq!(get(band, &format!("/page/files/other/{id}"), &[]).await.status(), 404);
}

#[tokio::test]
async fn only_a_member_uploads_and_the_download_has_the_decoded_name() {
    let Scene { band, dana, room, .. } = &Scene::new().await;
    let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let upload = async |key: &str| {
        let request = http.put(format!("{}/page/chats/{}/files", band.url(), room.id()));
        let request = request.header("x-api-key", key).header("x-file-name", "%C3%A9.txt");
        request.body("Hello").send().await.unwrap()
    };
    assert_eq!(upload(band.user("bo").key()).await.status(), 404);

    let stored: Value = upload(dana.key()).await.json().await.unwrap();
    let id = stored["data"]["id"].as_str().unwrap();
    let response = get(band, &format!("/page/files/{}/{id}", room.id()), &[]).await;
    assert_eq!(header(&response, "content-disposition"), "inline; filename*=UTF-8''%C3%A9%2Etxt");
    assert_eq!(response.text().await.unwrap(), "Hello");

    band.set_feature(Feature::Files, false);
    assert_eq!(upload(dana.key()).await.status(), 403);
}

#[tokio::test]
async fn a_foreign_host_or_origin_is_refused_on_every_way_in() {
    let Scene { band, dana, .. } = &Scene::new().await;
    for pattern in ["band.test:*", " https://Fixed.test:9000/ ", "bare.test"] {
        band.allow_host(pattern).unwrap();
    }
    for pattern in ["", "*.test", "a b", "a.test/path", "a.test:port", "a.test:70000", "me@a.test"]
    {
        assert!(band.allow_host(pattern).is_err(), "{pattern}");
    }
    let cases = [
        ("host", "LOCALHOST:1", true),
        ("host", "[::1]", true),
        ("host", "band.test", true),
        ("host", "fixed.test:9000", true),
        ("host", "fixed.test:9001", false),
        ("host", "bare.test:8000", false),
        ("host", "rebound.test", false),
        ("host", "localhost.rebound.test", false),
        ("host", "localhost:1@rebound.test", false),
        ("origin", band.url(), true),
        ("origin", "https://bare.test", true),
        ("origin", "https://elsewhere.test", false),
        ("origin", "null", false),
    ];
    for (name, value, passes) in cases {
        let headers = [(name, value), ("x-api-key", dana.key())];
        for path in ["/", "/page/users", "/api/v1/me/profile"] {
            let status = get(band, path, &headers).await.status();
            assert_eq!(status, if passes { 200 } else { 403 }, "{path} with {value}");
        }
        let socket = Socket::upgrade(band, "vsn=2.0.0", &headers).await;
        assert!(if passes { socket.is_ok() } else { refusal(socket).0 == 403 }, "{value}");
    }
}

#[tokio::test]
async fn beyond_loopback_any_host_passes_but_no_page_is_served() {
    let band = Sandbox::bind((Ipv4Addr::UNSPECIFIED, 0).into()).await.unwrap();
    let dana = band.user("dana");
    let profile = async |header| {
        get(&band, "/api/v1/me/profile", &[header, ("x-api-key", dana.key())]).await.status()
    };
    assert_eq!(profile(("host", "sandbox:4000")).await, 200);
    assert_eq!(profile(("origin", "https://elsewhere.test")).await, 403);
    assert_eq!(get(&band, "/page/users", &[]).await.status(), 404);
}
