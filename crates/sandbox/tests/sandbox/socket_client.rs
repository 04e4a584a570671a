//! A client of the Phoenix socket.

use std::time::Duration;

use band_mcp_sandbox::{Account, Sandbox};
use futures::{SinkExt, StreamExt};
use http::{HeaderName, Response};
use serde_json::{Value, json};
use tokio::{net::TcpStream, time::timeout};
use tokio_tungstenite::{
    WebSocketStream, client_async,
    tungstenite::{Error, Message, client::IntoClientRequest},
};

pub(crate) type Refusal = Box<Response<Option<Vec<u8>>>>;

pub(crate) struct Socket {
    pub stream: WebSocketStream<TcpStream>,
    refs: usize,
}

impl Socket {
    /// Connects, and joins the topics.
    pub(crate) async fn on(band: &Sandbox, account: &Account, topics: &[&str]) -> Self {
        let mut socket = Self::connect(band, account, "").await.unwrap();
        for topic in topics {
            assert_eq!(socket.join(topic).await["status"], "ok", "{topic}");
        }
        socket
    }

    pub(crate) async fn connect(
        band: &Sandbox,
        account: &Account,
        more_query: &str,
    ) -> Result<Self, Refusal> {
        Self::upgrade(band, &format!("vsn=2.0.0{more_query}"), &[("x-api-key", account.key())])
            .await
    }

    pub(crate) async fn upgrade(
        band: &Sandbox,
        query: &str,
        headers: &[(&'static str, &str)],
    ) -> Result<Self, Refusal> {
        let mut request = format!("{}?{query}", band.socket_url()).into_client_request().unwrap();
        for (name, value) in headers {
            request.headers_mut().insert(HeaderName::from_static(name), value.parse().unwrap());
        }
        let stream = TcpStream::connect(band.url().trim_start_matches("http://")).await.unwrap();
        stream.set_nodelay(true).unwrap();
        match client_async(request, stream).await {
            Ok((stream, _)) => Ok(Self { stream, refs: 0 }),
            Err(Error::Http(refusal)) => Err(refusal),
            Err(error) => panic!("{error}"),
        }
    }

    /// The payload of the reply. Joins are numbered from "1".
    pub(crate) async fn join(&mut self, topic: &str) -> Value {
        self.refs += 1;
        let reference = self.refs.to_string();
        self.send(json!([reference, reference, topic, "phx_join", {}])).await;
        let mut reply = self.frame().await;
        let payload = reply[4].take();
        assert_eq!(reply, json!([reference, reference, topic, "phx_reply", null]));
        payload
    }

    pub(crate) async fn send(&mut self, frame: Value) {
        self.stream.send(Message::text(frame.to_string())).await.unwrap();
    }

    pub(crate) async fn frame(&mut self) -> Value {
        match self.message().await {
            Some(Message::Text(text)) => serde_json::from_str(&text).unwrap(),
            other => panic!("no frame but {other:?}"),
        }
    }

    /// The event and payload of each push so far: a heartbeat's reply queues behind them.
    pub(crate) async fn pushes(&mut self) -> Vec<(String, Value)> {
        self.send(json!([null, "beat", "phoenix", "heartbeat", {}])).await;
        let mut pushes = Vec::new();
        loop {
            let mut frame = self.frame().await;
            if frame[1] == "beat" {
                return pushes;
            }
            pushes.push((frame[3].as_str().unwrap().to_owned(), frame[4].take()));
        }
    }

    /// Each push so far as `event value`, with the value at this pointer into its payload.
    pub(crate) async fn heard(&mut self, pointer: &str) -> Vec<String> {
        let show = |(event, payload): (String, Value)| {
            let value = payload.pointer(pointer).unwrap_or(&Value::Null);
            let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            format!("{event} {}", text.rsplit("]] ").next().unwrap())
        };
        self.pushes().await.into_iter().map(show).collect()
    }

    /// The close code, or none if the connection was cut. No frame may come first.
    pub(crate) async fn end(&mut self) -> Option<u16> {
        match self.message().await? {
            Message::Close(Some(frame)) => Some(frame.code.into()),
            other => panic!("no close but {other:?}"),
        }
    }

    pub(crate) async fn message(&mut self) -> Option<Message> {
        timeout(Duration::from_secs(30), self.stream.next()).await.expect("nothing came")?.ok()
    }
}

/// The status of a refused upgrade, and its error.
pub(crate) fn refusal(outcome: Result<Socket, Refusal>) -> (u16, Value) {
    let response = outcome.err().expect("the upgrade was accepted");
    let body = serde_json::from_slice::<Value>(response.body().as_deref().unwrap_or_default());
    (response.status().as_u16(), body.unwrap_or_default()["error"].take())
}
