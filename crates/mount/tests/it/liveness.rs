//! A server that answers anything is alive, and a call that never left is known not to have run.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    time::Duration,
};

use band_mcp_engine::Call;
use parking_lot::Mutex;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::{
    child::child,
    stub::{Answer, Stub},
    support::{Host, discovered, error, log, skip, soon, until},
};

#[tokio::test]
async fn a_child_outlives_a_failed_listing() {
    let host = Host::mounting(child("older")).await;
    let pid = host.text_of("pid").await;

    host.text_of("stumble").await;
    until("it is listed again", || host.tools().contains(&"recovered".into())).await;
    assert_eq!(host.text_of("pid").await, pid);
}

#[tokio::test]
async fn a_child_whose_first_listing_fails_is_asked_again_and_started_once() {
    log();
    let host = Host::mounting(child("stumbles at first")).await;

    until("it is up", || host.is_up()).await;
    host.text_of("pid").await;
    assert_eq!(log().matches("stumbles at first starts").count(), 1);
}

#[tokio::test]
async fn a_child_that_works_on_after_a_cancellation_is_left_to_it() {
    let host = Host::mounting(child("older")).await;
    let pid = host.text_of("pid").await;
    let cancel = CancellationToken::new();
    let call = Call::new("up__block", json!({})).cancel_on(cancel.clone().cancelled_owned());
    let once_it_runs = move |_| {
        cancel.cancel();
        async {}
    };
    assert!(host.engine.call(call.on_progress(once_it_runs)).await.is_error);

    skip(45).await;
    assert_eq!(host.text_of("pid").await, pid);
}

#[tokio::test]
async fn a_flood_from_a_child_that_does_not_read_is_not_kept() {
    let host = Host::mounting(child("older")).await;

    assert_eq!(host.text_of("flood").await, "done");
    // No more pings were answered than a pipe and our own small queue hold.
    let answered: usize = host.text_of("pongs").await.parse().unwrap();
    assert!((1..5_000).contains(&answered), "{answered}");
}

#[tokio::test]
async fn a_server_without_tools_is_up() {
    let stub = Stub::modern();
    stub.on("server/discover", |request| {
        let mut hello = discovered();
        hello["capabilities"] = json!({"prompts": {}});
        request.answer(hello)
    });
    stub.on("tools/list", |request| Answer::json(200, &error(&request.body, -32602, "?")));
    let host = Host::mounting(stub.upstream()).await;

    assert!(host.is_up() && host.tools().is_empty(), "{}", host.problem());
}

#[tokio::test]
async fn a_server_whose_listing_fails_keeps_its_tools() {
    let stub = Stub::older();
    let host = Host::mounting(stub.upstream()).await;
    stub.on("tools/list", |request| Answer::json(200, &error(&request.body, -32603, "Busy")));

    skip(10).await;
    soon("it is asked again", || stub.seen("tools/list").len() >= 3).await;
    assert_eq!(host.text_of("echo").await, "{}");
    assert_eq!(stub.seen("initialize").len(), 1);
}

#[tokio::test]
async fn a_call_that_is_cut_off_before_it_leaves_says_so_and_never_leaves() {
    let stub = Stub::modern();
    let (closing, holds) = (CancellationToken::new(), Arc::new(AtomicBool::new(false)));
    let (release, released) = mpsc::channel::<()>();
    let (close, is_held, released) = (closing.clone(), Arc::clone(&holds), Mutex::new(released));
    let token = move || {
        if is_held.swap(false, Ordering::Relaxed) {
            close.cancel();
            let _ = released.lock().recv();
        }
        io::Result::Ok("token".into())
    };
    let host = Host::mounting(stub.upstream().rotating_header("X-Cluster", token)).await;
    holds.store(true, Ordering::Relaxed);

    let call = Call::new("up__echo", json!({"first": true}));
    let reply = host.engine.call(call.close_on(closing.cancelled_owned(), Duration::ZERO)).await;
    assert!(reply.result().ends_with("so it is safe to try again."), "{reply:?}");

    drop(release);
    host.text_of("echo").await;
    assert_eq!(stub.seen("tools/call").len(), 1);
}

#[tokio::test]
async fn a_child_starts_in_its_working_directory() {
    let folder = std::env::temp_dir().canonicalize().unwrap();
    let host = Host::mounting(child("modern").current_dir(&folder)).await;

    assert_eq!(std::path::Path::new(&host.text_of("cwd").await).canonicalize().unwrap(), folder);
}
