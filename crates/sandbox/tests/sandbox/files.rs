//! Uploads, attachments and downloads.

use serde_json::json;

use crate::client::{Scene, message, sha256};

#[tokio::test]
async fn bytes_come_back_unchanged_with_a_sniffed_type() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    let files: [(&[u8], _); 4] = [
        (b"", "text/plain"),
        (b"one\r\ntwo", "text/plain"),
        (b"\x89PNG\r\n\x1a\n", "image/png"),
        (b"\0\xff\xfe", "application/octet-stream"),
    ];
    for (bytes, kind) in files {
        let stored = scout.upload("first", bytes).await;
        let download = scout.get(&format!("files/{}", stored.id())).await;
        assert_eq!((&*download.bytes, download.header("content-type")), (bytes, Some(kind)));
        assert_eq!(scout.upload("second", bytes).await.data(), stored.data());
    }
}

#[tokio::test]
async fn an_upload_needs_its_headers_and_the_right_hash() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    scout.send(scout.request("PUT", "files").body("a")).await.refused(400, "x-file-name");
    scout.upload("résumé.txt", b"a").await.refused(400, "ASCII");
    let wrong = scout.upload_request("a.txt", &sha256(b"b")).body("a");
    scout.send(wrong).await.refused(422, "x-file-sha256");
}

#[tokio::test]
async fn a_download_takes_one_range() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    let id = scene.room.share_file(&scene.dana, "digits", b"0123456789".to_vec(), [&scene.scout]);
    let cases = [
        ("bytes=2-4", 206, "234", Some("bytes 2-4/10")),
        ("bytes=7-", 206, "789", Some("bytes 7-9/10")),
        ("bytes=8-99", 206, "89", Some("bytes 8-9/10")),
        ("bytes=-3", 206, "789", Some("bytes 7-9/10")),
        ("bytes=10-", 416, "\"Range Not Satisfiable\"", Some("bytes */10")),
        ("bytes=4-2", 200, "0123456789", None),
        ("bytes=0-1,4-5", 200, "0123456789", None),
    ];
    for (range, status, body, content_range) in cases {
        let reply =
            scout.send(scout.request("GET", &format!("files/{id}")).header("range", range)).await;
        assert_eq!((reply.status, &*reply.bytes), (status, body.as_bytes()), "{range}");
        assert_eq!(reply.header("content-range"), content_range);
    }
}

#[tokio::test]
async fn a_file_belongs_to_its_room_and_travels_as_an_attachment() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    let other = scene.band.room("Other", [&scene.scout]);
    let foreign = other.share_file(&scene.scout, "far.txt", b"far".to_vec(), []);
    let local = scout.upload("near.txt", b"near").await;
    let attach = async |ids: Vec<String>| {
        let mut body = message("See", &scene.echo);
        body["message"]["attachment_ids"] = json!(ids);
        scout.post("messages", body).await
    };

    scout.get(&format!("files/{foreign}")).await.refused(404, "not_found");
    attach(vec![foreign]).await.refused(422, "unknown_attachment");
    attach(vec![local.id(); 11]).await.refused(422, "attachment_ids");
    attach(vec![local.id()]).await.data();
    let context = scene.inside(&scene.echo).get("context").await.data();
    assert_eq!(context[0]["attachments"], json!([local.data()]));
}
