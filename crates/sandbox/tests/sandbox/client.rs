//! A scene to start from, and a client that holds every reply to the specification.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use band_mcp_sandbox::{Account, Room, Sandbox};
use bytes::Bytes;
use parking_lot::Mutex;
use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::spec::Operation;

/// Dana, her agents Scout and Echo, and a room that Scout owns and all three are in.
pub(crate) struct Scene {
    pub band: Sandbox,
    pub dana: Account,
    pub scout: Account,
    pub echo: Account,
    pub room: Room,
    /// The operations that have answered with success, and passed the check.
    pub validated: Arc<Mutex<BTreeSet<Operation>>>,
}

impl Scene {
    pub(crate) async fn new() -> Self {
        let band = Sandbox::start().await.unwrap();
        let dana = band.user("dana");
        let (scout, echo) = (band.agent("scout", &dana), band.agent("echo", &dana));
        let room = band.room("Launch", [&scout, &dana, &echo]);
        Self { band, dana, scout, echo, room, validated: Arc::default() }
    }

    pub(crate) fn client(&self, account: &Account) -> Client {
        let side = if account.key().starts_with("band_a_") { "agent" } else { "me" };
        self.client_with(side, account.key())
    }

    pub(crate) fn client_with(&self, side: &str, key: &str) -> Client {
        Client {
            http: reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap(),
            base: format!("{}/api/v1/{side}/", self.band.url()),
            key: key.to_owned(),
            validated: Arc::clone(&self.validated),
        }
    }

    /// A client whose paths start inside the room.
    pub(crate) fn inside(&self, account: &Account) -> Client {
        let client = self.client(account);
        Client { base: format!("{}chats/{}/", client.base, self.room.id()), ..client }
    }
}

pub(crate) struct Client {
    http: reqwest::Client,
    base: String,
    key: String,
    validated: Arc<Mutex<BTreeSet<Operation>>>,
}

impl Client {
    pub(crate) async fn get(&self, path: &str) -> Reply {
        self.send(self.request("GET", path)).await
    }

    pub(crate) async fn delete(&self, path: &str) -> Reply {
        self.send(self.request("DELETE", path)).await
    }

    pub(crate) async fn post(&self, path: &str, body: Value) -> Reply {
        self.call("POST", path, body).await
    }

    pub(crate) async fn call(&self, method: &str, path: &str, body: Value) -> Reply {
        self.send(self.request(method, path).json(&body)).await
    }

    pub(crate) async fn say(&self, text: &str, to: &Account) -> Reply {
        self.post("messages", message(text, to)).await
    }

    pub(crate) async fn upload(&self, name: &str, bytes: &[u8]) -> Reply {
        self.send(self.upload_request(name, &sha256(bytes)).body(bytes.to_vec())).await
    }

    pub(crate) fn upload_request(&self, name: &str, hash: &str) -> RequestBuilder {
        self.request("PUT", "files")
            .header("x-file-name", name.as_bytes())
            .header("x-file-sha256", hash)
            .header("content-type", "application/x-whatever")
    }

    /// One field of every item, following cursors to the end. `path` must have a query.
    pub(crate) async fn read_on(&self, path: &str, field: &str) -> Vec<String> {
        let mut page = self.get(path).await;
        let mut values = page.each(field);
        while let Some(cursor) = page.json["metadata"]["next_cursor"].as_str() {
            assert_eq!(page.json["metadata"]["has_more"], true);
            page = self.get(&format!("{path}&cursor={cursor}")).await;
            values.extend(page.each(field));
        }
        assert_eq!(page.json["metadata"]["has_more"], false);
        values
    }

    pub(crate) fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let method = Method::from_bytes(method.to_uppercase().as_bytes()).unwrap();
        self.http.request(method, format!("{}{path}", self.base)).header("x-api-key", &self.key)
    }

    pub(crate) async fn send(&self, request: RequestBuilder) -> Reply {
        let request = request.build().unwrap();
        let operation = Operation::of(request.method().as_str(), request.url().path()).unwrap();
        let reply = self.execute(request).await;
        let status = reply.status;

        operation.check(status, &reply.json).unwrap();
        let request_id = reply.header("x-request-id").unwrap();
        if let Some(error) = reply.json.get("error") {
            assert_eq!(error["request_id"], request_id);
        }
        if status < 300 {
            self.validated.lock().insert(operation);
        }
        reply
    }

    /// Calls a route that Band has but its specification lacks.
    pub(crate) async fn unlisted(&self, method: &str, path: &str, body: Option<Value>) -> Reply {
        let body = body.map(|body| body.to_string()).unwrap_or_default();
        self.execute(self.request(method, path).body(body).build().unwrap()).await
    }

    async fn execute(&self, request: reqwest::Request) -> Reply {
        let response = self.http.execute(request).await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let mut reply =
            Reply { status, headers, bytes: response.bytes().await.unwrap(), json: json!(null) };
        if reply.header("content-type").is_some_and(|kind| kind.starts_with("application/json")) {
            reply.json = serde_json::from_slice(&reply.bytes).unwrap();
        }
        reply
    }
}

pub(crate) struct Reply {
    pub status: u16,
    pub bytes: Bytes,
    pub json: Value,
    headers: HeaderMap,
}

impl Reply {
    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    #[track_caller]
    pub(crate) fn data(&self) -> Value {
        assert!(self.status < 300, "{} {}", self.status, self.json);
        self.json["data"].clone()
    }

    #[track_caller]
    pub(crate) fn id(&self) -> String {
        self.data()["id"].as_str().unwrap().to_owned()
    }

    /// One field of each item in a list, without a leading mention marker.
    #[track_caller]
    pub(crate) fn each(&self, field: &str) -> Vec<String> {
        let text =
            |item: &Value| item[field].as_str().unwrap().rsplit("]] ").next().unwrap().to_owned();
        self.data().as_array().unwrap().iter().map(text).collect()
    }

    /// Asserts the status, and that the error holds `words` somewhere.
    #[track_caller]
    pub(crate) fn refused(&self, status: u16, words: &str) {
        assert_eq!(self.status, status, "{}", self.json);
        assert!(self.json["error"].to_string().contains(words), "no `{words}` in {}", self.json);
    }
}

pub(crate) fn message(text: &str, to: &Account) -> Value {
    json!({ "message": { "content": text, "mentions": [{ "id": to.id() }] } })
}

pub(crate) fn event(kind: &str, content: &str, metadata: &Value) -> Value {
    json!({ "event": { "message_type": kind, "content": content, "metadata": metadata } })
}

pub(crate) fn participant(account: &Account, role: &str) -> Value {
    json!({ "participant": { "participant_id": account.id(), "role": role } })
}

/// A valid memory, with `changes` laid over it.
pub(crate) fn memory(content: &str, changes: &Value) -> Value {
    let mut memory = json!({
        "content": content, "thought": "Useful", "system": "long_term", "type": "semantic", "segment": "user",
    });
    memory.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    json!({ "memory": memory })
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().concat()
}

pub(crate) async fn eventually(holds: impl Fn() -> bool) {
    let waiting = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), waiting).await.expect("it never came true");
}
