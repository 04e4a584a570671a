//! Files make the round trip unchanged.

use band_mcp_sandbox::{Fault, Feature};
use band_mcp_tests::{Client, World, assert_says, each};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use serde_json::{Value, json};

use crate::{WAIT, now};

const SHARE: &str = "band_send_room_file";
const READ: &str = "band_read_room_file";
const LIST: &str = "band_list_room_files";

fn text_file(content: &str) -> Value {
    json!({"content": content, "filename": "notes.txt", "mentions": ["ivy"]})
}

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(7).fill(&mut bytes);
    bytes
}

/// The header of a PNG, then `length` bytes of noise.
fn png(width: u32, height: u32, length: usize) -> Vec<u8> {
    let start = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR".as_slice();
    [start, &width.to_be_bytes(), &height.to_be_bytes(), &noise(length)].concat()
}

/// Follows `next_offset` to the end. Returns the bytes, and the encoding of each part.
async fn read_whole(client: &Client, mut arguments: Value) -> (Vec<u8>, Vec<Value>) {
    let (mut bytes, mut encodings) = (Vec::new(), Vec::new());
    loop {
        let mut part = client.ok(READ, arguments.clone()).await;
        let content = part["content"].as_str().unwrap();
        assert!(content.len() <= 36_000 || arguments["length"].is_number());
        if part["encoding"] == "text" {
            bytes.extend(content.as_bytes());
        } else {
            STANDARD.decode_vec(content, &mut bytes).unwrap();
        }
        encodings.push(part["encoding"].take());
        let Some(next) = part.get("next_offset") else { return (bytes, encodings) };
        arguments["offset"] = next.clone();
    }
}

#[tokio::test]
async fn what_one_agent_shares_another_reads_unchanged() {
    let world = World::new().await;
    let scout = world.client_in_launch().await;
    let ivy = world.server_of(&world.ivy, &world.dana).connect().await.in_room(&world.launch);
    let after = now(&ivy).await;
    let files = [
        ("empty.txt", "text", Vec::new()),
        ("windows.csv", "text", "\u{feff}a,b\r\n1,2\r\n".into()),
        ("data.json", "text", r#"{ "b": 1.0,  "a": [] }"#.into()),
        ("looks like base64.txt", "text", "aGVsbG8=".into()),
        ("blank.txt", "text", " \n".into()),
        ("報告 é 100%25.txt", "text", "こんにちは".into()),
        ("every-byte.bin", "base64", (0..=255).collect()),
        ("noise.bin", "base64", noise(50_000)),
    ];
    for (name, encoding, bytes) in &files {
        let content = match *encoding {
            "text" => String::from_utf8(bytes.clone()).unwrap(),
            _ => STANDARD.encode(bytes),
        };
        let file =
            json!({"content": content, "filename": name, "mentions": "ivy", "encoding": encoding});
        assert_eq!(scout.ok(SHARE, file).await["bytes"], bytes.len());
    }

    let (told, listed) =
        (ivy.ok(WAIT, json!({"after": after})).await, ivy.ok(LIST, json!({})).await);
    for (index, (name, encoding, bytes)) in files.iter().enumerate() {
        let (file, in_list) = (&told["messages"][index]["files"][0], &listed["files"][index]);
        assert_eq!([&file["name"], &in_list["name"]], [name; 2]);
        let (read, encodings) = read_whole(&ivy, json!({"file_id": file["file_id"]})).await;
        assert!(read == *bytes, "{name}");
        assert_eq!(encodings[0], *encoding, "{name}");
    }
}

#[tokio::test]
async fn base64_is_taken_in_every_usual_spelling() {
    let world = World::new().await;
    let (client, bytes) = (world.client_in_launch().await, noise(100));
    let standard = STANDARD.encode(&bytes);

    for content in [
        URL_SAFE_NO_PAD.encode(&bytes),
        format!("{}\r\n{}\n", &standard[..76], &standard[76..]),
        format!("data:application/octet-stream;base64,{standard}"),
    ] {
        let file = json!({"content": content, "filename": "a.bin", "mentions": "ivy", "encoding": "BASE64"});
        let id = client.ok(SHARE, file).await["file_id"].take();
        assert_eq!(read_whole(&client, json!({"file_id": id})).await.0, bytes);
    }
}

#[tokio::test]
async fn an_image_comes_back_as_an_image_unless_its_bytes_are_asked_for() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let png = png(8_000, 20, 100_000);
    let id = world.launch.share_file(&world.ivy, "chart.txt", png.clone(), [&world.scout]);

    let shown = client.call(READ, json!({"file_id": id})).await;
    assert_eq!(shown.json()["bytes"], png.len());
    let image = json!({"type": "image", "mimeType": "image/png", "data": STANDARD.encode(&png)});
    assert!(shown.0["content"][1] == image);
    assert!(read_whole(&client, json!({"file_id": id, "encoding": "base64"})).await.0 == png);
}

#[tokio::test]
async fn an_image_that_a_model_would_refuse_comes_as_bytes_and_text_is_never_an_image() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    for (bytes, encoding) in [
        (png(20, 8_001, 100), "base64"),
        (png(0, 0, 100), "base64"),
        (png(20, 20, 4_000_000), "base64"),
        (b"GIF89a! ! is how such a file starts".into(), "text"),
    ] {
        let id = world.launch.share_file(&world.ivy, "chart.png", bytes, [&world.scout]);
        let read = client.call(READ, json!({"file_id": id})).await;
        assert_eq!(read.json()["encoding"], encoding);
        assert_eq!(read.notes().contains("8,000 pixels"), encoding == "base64");
    }
}

#[tokio::test]
async fn twenty_megabytes_are_read_in_ranges() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let lines = (0..200_000).map(|line| format!("{line:099}\n")).collect::<Vec<_>>().concat();
    let id = world.launch.share_file(&world.ivy, "big.log", lines.clone().into(), [&world.scout]);

    let start = client.ok(READ, json!({"file_id": id})).await;
    assert_eq!(start["bytes"], 20_000_000);
    assert!((30_000..36_000).contains(&start["next_offset"].as_u64().unwrap()));
    let (read, parts) = read_whole(&client, json!({"file_id": id, "length": 4_000_000})).await;
    assert!(read == lines.as_bytes());
    assert_eq!((parts.len(), world.band.requests("GET", "/files")), (5, 6));
    let past = client.call(READ, json!({"file_id": id, "offset": 20_000_000})).await;
    assert_says!(past.error(), "`offset`");
}

#[tokio::test]
async fn a_range_never_ends_inside_a_character() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let text = format!("a{}", "報".repeat(40_000));
    let id = world.launch.share_file(&world.ivy, "long.txt", text.clone().into(), [&world.scout]);

    let (read, encodings) = read_whole(&client, json!({"file_id": id})).await;
    assert!(read == text.as_bytes());
    assert_eq!(encodings, ["text"; 4]);
}

#[tokio::test]
async fn nothing_is_uploaded_for_a_file_that_cannot_be_shared() {
    let world = World::new().await;
    let client = world.client_in_launch().await;

    for (argument, value, cause) in [
        ("mentions", "nobody", "You can mention: @dana, @dana/ivy."),
        ("mentions", "scout", "You can mention: @dana, @dana/ivy."),
        ("filename", "../notes.txt", "`filename`"),
        ("filename", "a\r\nb: c", "`filename`"),
        ("encoding", "base64", "not valid base64"),
    ] {
        let mut file = text_file("Plain text!");
        file[argument] = json!(value);
        assert_says!(client.call(SHARE, file).await.error(), cause);
    }
    assert_eq!(world.band.requests("PUT", ""), 0);
}

#[tokio::test]
async fn an_upload_is_repeated_and_its_message_is_not() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    world.band.inject(Fault::hang_up_after_storing().on("PUT", "").times(1));
    world.band.inject(Fault::hang_up_after_storing().on("POST", ""));

    assert_says!(client.call(SHARE, text_file("Once")).await.error(), "may have");
    assert_eq!(world.launch.transcript(), ["dana/scout: @dana/ivy Shared a file: notes.txt"]);
    assert_eq!(each(&client.ok(LIST, json!({})).await["files"], "name"), ["notes.txt"]);
}

#[tokio::test]
async fn a_plan_without_files_is_reported_as_that() {
    let world = World::new().await;
    let client = world.client_in_launch().await;
    let unknown = json!({"file_id": "unknown"});
    assert_says!(client.call(READ, unknown.clone()).await.error(), "not_found");
    assert_eq!(client.ok(LIST, json!({})).await, json!({"files": []}));

    world.band.set_feature(Feature::Files, false);
    for (tool, arguments) in [(READ, unknown), (LIST, json!({})), (SHARE, text_file("Hi"))] {
        let error = client.call(tool, arguments).await.error();
        assert!(
            error.contains("does not include file transfer") && !error.contains("found"),
            "{error}"
        );
    }
    assert!(world.launch.messages().is_empty());
}

#[tokio::test]
async fn the_servers_own_key_does_not_reach_the_model_through_a_file() {
    let world = World::new().await;
    let key = world.scout.key();
    let file =
        world.launch.share_file(&world.ivy, ".env", format!("KEY={key}\n").into(), [&world.scout]);

    let read = world.client_in_launch().await.ok(READ, json!({"file_id": file})).await;
    assert_eq!(read["content"], format!("KEY={}\n", "*".repeat(key.len())));
}
