//! Compressed replies, silent connections, and connections that keys share.

use std::{io::Write, time::Duration};

use band_mcp_api::{Client, Connections, Error, Key};
use flate2::{Compression, write::GzEncoder};
use tokio::{
    io::{AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

use crate::support::{AMPLE, KEY, Script, client, read_request, reply, skip};

const KEPT_ALIVE: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}";

async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    (listener, url)
}

/// The next connection, once its request has come.
async fn asked(listener: &TcpListener) -> (BufReader<TcpStream>, String) {
    let mut socket = BufReader::new(listener.accept().await.unwrap().0);
    let request = read_request(&mut socket).await;
    (socket, request)
}

#[tokio::test]
async fn a_compressed_reply_is_unpacked_only_up_to_the_limit() {
    let (listener, url) = listen().await;
    let request = client(&url, KEY).get("me").once();
    for (length, fits) in [(16 << 20, true), ((16 << 20) + 1, false)] {
        let head = reply(200, &["content-encoding: gzip"], "").into_bytes();
        let mut gzip = GzEncoder::new(head, Compression::fast());
        gzip.write_all(&vec![b' '; length]).unwrap();
        let answer = async {
            let (mut socket, request) = asked(&listener).await;
            assert!(request.contains("accept-encoding: gzip"), "{request}");
            socket.write_all(&gzip.finish().unwrap()).await.unwrap();
        };

        match tokio::join!(request.send(AMPLE), answer).0 {
            Ok(response) => assert!(fits && response.bytes().len() == length),
            Err(error) => assert!(!fits && matches!(error, Error::TooLarge), "{error}"),
        }
    }
}

#[tokio::test]
async fn a_range_is_asked_for_uncompressed() {
    let script = Script::new([reply(206, &[], "x")]).await;
    script.client().get("file").header("range", "bytes=0-0").send(AMPLE).await.unwrap();
    assert!(!script.requests()[0].contains("gzip"));
}

#[tokio::test]
async fn a_read_that_hears_nothing_tries_a_new_connection_and_takes_either_answer() {
    for answering in 0..2 {
        let (listener, url) = listen().await;
        let request = client(&url, KEY).get("me");
        let band = async {
            let first = asked(&listener).await.0;
            skip(Duration::from_secs(5)).await;
            let mut sockets = [first, asked(&listener).await.0];
            sockets[answering].write_all(KEPT_ALIVE).await.unwrap();
            sockets
        };
        tokio::join!(request.send(AMPLE), band).0.unwrap();
    }
}

#[tokio::test]
async fn a_write_that_hears_nothing_is_not_sent_again() {
    let (listener, url) = listen().await;
    let request = client(&url, KEY).post("messages").json(&"Hi");
    let band = async {
        let silent = asked(&listener).await;
        for _ in 0..6 {
            skip(Duration::from_secs(5)).await;
        }
        silent
    };

    let (sent, _silent) = tokio::join!(request.send(Duration::from_secs(30)), band);

    assert!(matches!(sent, Err(Error::Unconfirmed(_))), "{sent:?}");
    assert!(listener.into_std().unwrap().accept().is_err(), "no second connection waits");
}

#[tokio::test]
async fn keys_share_a_connection_and_each_request_carries_its_own() {
    let (listener, url) = listen().await;
    let connections = Connections::new(url.parse().unwrap());
    let clients = ["ada", "bob"].map(|key| connections.client(Key::new(key).unwrap()));
    let band = async {
        let (mut socket, first) = asked(&listener).await;
        socket.write_all(KEPT_ALIVE).await.unwrap();
        let second = read_request(&mut socket).await;
        socket.write_all(reply(401, &[], "").as_bytes()).await.unwrap();
        assert!(first.contains("x-api-key: ada") && second.contains("x-api-key: bob"));
    };
    let ask = async {
        for client in &clients {
            let _ = client.get("me").send(AMPLE).await;
        }
    };

    tokio::join!(ask, band);

    assert_eq!(clients.each_ref().map(Client::is_accepted), [true, false]);
}
