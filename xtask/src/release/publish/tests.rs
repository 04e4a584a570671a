//! The real Cargo, against a registry on loopback that limits new crates as crates.io does.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{Path, State},
    http::StatusCode,
    routing::{get, put},
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use xshell::{Shell, cmd};

const REFILL: Duration = Duration::from_mins(10);

#[derive(Default)]
struct Registry {
    /// How many more crates it takes before it refuses.
    allowance: u64,
    refusal: StatusCode,
    archives: HashMap<String, Bytes>,
}

type Shared = State<Arc<Mutex<Registry>>>;

/// The body is the metadata and then the archive, each after its length.
async fn upload(State(registry): Shared, body: Bytes) -> (StatusCode, Json<Value>) {
    let mut registry = registry.lock().unwrap();
    let Some(left) = registry.allowance.checked_sub(1) else {
        return (registry.refusal, Json(json!({"errors": [{"detail": "not now"}]})));
    };
    let end = 4 + u32::from_le_bytes(body[..4].try_into().unwrap()) as usize;
    let metadata: Value = serde_json::from_slice(&body[4..end]).unwrap();
    registry.allowance = left;
    registry.archives.insert(metadata["name"].as_str().unwrap().into(), body.slice(end + 4..));
    (StatusCode::OK, Json(json!({})))
}

async fn download(State(registry): Shared, Path(name): Path<String>) -> Result<Bytes, StatusCode> {
    registry.lock().unwrap().archives.get(&name).cloned().ok_or(StatusCode::NOT_FOUND)
}

async fn index(registry: Shared, Path(name): Path<String>) -> Result<Json<Value>, StatusCode> {
    let archive = download(registry, Path(name.clone())).await?;
    let checksum = hex::encode(Sha256::digest(archive));
    Ok(Json(json!({"name": name, "vers": "0.1.0", "deps": [], "features": {}, "cksum": checksum})))
}

/// Publishes `crates` new crates. Returns the outcome, the number of waits, and the number published.
fn publish(
    crates: usize,
    burst: u64,
    refills: bool,
    refusal: StatusCode,
) -> (anyhow::Result<()>, usize, usize) {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let registry =
        Arc::new(Mutex::new(Registry { allowance: burst, refusal, ..Registry::default() }));
    let config = json!({"dl": format!("{url}/archives/{{crate}}"), "api": url});
    let routes = Router::new()
        .route("/config.json", get(async move || Json(config)))
        .route("/cr/at/{name}", get(index))
        .route("/archives/{name}", get(download))
        .route("/api/v1/crates/new", put(upload))
        .with_state(Arc::clone(&registry));
    runtime.spawn(axum::serve(listener, routes).into_future());

    let (shell, folder) = (Shell::new().unwrap(), tempfile::tempdir().unwrap());
    shell.change_dir(folder.path());
    shell.set_var("CARGO_HOME", folder.path().join("home"));
    shell.set_var("CARGO_TARGET_DIR", folder.path().join("target"));
    shell.set_var("CARGO_REGISTRIES_LOCAL_INDEX", format!("sparse+{url}/"));
    shell.set_var("CARGO_REGISTRIES_LOCAL_TOKEN", "any");
    shell.write_file("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['crate*']").unwrap();
    for number in 0..crates {
        let manifest =
            format!("[package]\nname = 'crate{number}'\nversion = '0.1.0'\nedition = '2024'");
        shell.write_file(format!("crate{number}/Cargo.toml"), manifest).unwrap();
        shell.write_file(format!("crate{number}/src/lib.rs"), "").unwrap();
    }
    cmd!(shell, "cargo generate-lockfile --offline").run().unwrap();

    let mut waits = 0;
    let outcome = super::publish(&shell, "local", &["--no-verify".into()], |time| {
        waits += 1;
        registry.lock().unwrap().allowance +=
            u64::from(refills) * (time.as_secs() / REFILL.as_secs());
    });
    (outcome, waits, registry.lock().unwrap().archives.len())
}

#[test]
fn each_crate_past_the_burst_costs_one_wait() {
    let (outcome, waits, published) = publish(7, 5, true, StatusCode::TOO_MANY_REQUESTS);
    outcome.unwrap();
    assert_eq!((waits, published), (2, 7));
}

#[test]
fn a_limit_that_never_lifts_is_an_error() {
    let (outcome, _, published) = publish(2, 1, false, StatusCode::TOO_MANY_REQUESTS);
    assert!(outcome.unwrap_err().to_string().contains("even after a wait"));
    assert_eq!(published, 1);
}

#[test]
fn any_other_refusal_is_not_waited_for() {
    let (outcome, waits, _) = publish(1, 0, true, StatusCode::FORBIDDEN);
    assert!(outcome.is_err());
    assert_eq!(waits, 0);
}
