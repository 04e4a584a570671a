//! Injected faults, and counting requests.

use std::time::{Duration, Instant};

use band_mcp_sandbox::Fault;

use crate::client::{Scene, eventually, message};

#[tokio::test]
async fn each_failure_strikes_before_or_after_storing() {
    let cases = [
        (Fault::throttle(None), Some(429), 0),
        (Fault::status(503), Some(503), 0),
        (Fault::status(7), Some(500), 0),
        (Fault::status_after_storing(502), Some(502), 1),
        (Fault::hang_up(), None, 0),
        (Fault::hang_up_after_storing(), None, 1),
    ];
    for (fault, status, stored) in cases {
        let scene = Scene::new().await;
        let scout = scene.inside(&scene.scout);
        scene.band.inject(fault.times(1));

        let reply =
            scout.request("POST", "messages").json(&message("Hi", &scene.dana)).send().await;
        assert_eq!(reply.ok().map(|reply| reply.status().as_u16()), status);
        assert_eq!(scene.room.messages().len(), stored);
        scout.say("Again", &scene.dana).await.data();
        assert_eq!(scene.band.requests("POST", "/messages"), 2);
    }
}

#[tokio::test]
async fn throttling_says_when_to_return_only_if_asked_to() {
    let scene = Scene::new().await;
    let scout = scene.client(&scene.scout);
    scene.band.inject(Fault::throttle(Some(Duration::from_millis(1500))).times(1));
    scene.band.inject(Fault::throttle(None).times(1));

    for retry_after in [Some("2"), None] {
        let reply = scout.get("me").await;
        reply.refused(429, "rate_limited");
        assert_eq!(reply.header("retry-after"), retry_after);
    }
    scout.get("me").await.data();
}

#[tokio::test]
async fn a_fault_keeps_to_its_method_and_path_until_cleared() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    scene.band.inject(Fault::status(500).on("get", "/messages"));
    scene.band.inject(Fault::status(500).times(0));

    scout.say("Hi", &scene.dana).await.data();
    scout.get("context").await.data();
    scout.get("messages").await.refused(500, "injected");
    scout.get("messages/next").await.refused(500, "injected");
    scene.band.clear_faults();
    scout.get("messages?status=all").await.data();

    let filters = [("GET", "/messages"), ("*", "/messages"), ("*", scene.room.id()), ("PUT", "")];
    assert_eq!(filters.map(|(method, path)| scene.band.requests(method, path)), [3, 4, 5, 0]);
}

#[tokio::test]
async fn a_seed_always_picks_the_same_requests() {
    let scene = Scene::new().await;
    let scout = scene.client(&scene.scout);
    let struck = async |seed| {
        scene.band.clear_faults();
        scene.band.inject(Fault::status(503).chance(0.25, seed));
        let mut struck = Vec::new();
        for request in 0..100 {
            if scout.get("me").await.status == 503 {
                struck.push(request);
            }
        }
        struck
    };

    let first = struck(1).await;
    assert!((10..40).contains(&first.len()), "{first:?}");
    assert_eq!(struck(1).await, first);
    assert_ne!(struck(2).await, first);
}

#[tokio::test]
async fn delays_add_up_and_combine_with_a_failure() {
    let scene = Scene::new().await;
    let scout = scene.client(&scene.scout);
    let delay = Duration::from_millis(100);
    for fault in [Fault::delay(delay), Fault::status(503), Fault::delay(delay)] {
        scene.band.inject(fault);
    }

    let start = Instant::now();
    assert_eq!(scout.request("GET", "me").send().await.unwrap().status(), 503);
    assert!(start.elapsed() >= 2 * delay);
}

#[tokio::test]
async fn a_delayed_request_is_stored_though_its_client_has_gone() {
    let scene = Scene::new().await;
    scene.band.inject(Fault::delay(Duration::from_millis(500)));
    let request = scene.inside(&scene.scout).request("POST", "messages");
    let sending = tokio::spawn(request.json(&message("Hi", &scene.dana)).send());

    eventually(|| scene.band.requests("POST", "/messages") == 1).await;
    sending.abort();
    eventually(|| scene.room.transcript() == ["dana/scout: @dana Hi"]).await;
}

#[tokio::test]
async fn a_held_request_waits_for_its_gate_though_its_client_has_gone() {
    let scene = Scene::new().await;
    let scout = scene.inside(&scene.scout);
    let (fault, gate) = Fault::hold();
    scene.band.inject(fault.on("POST", "/messages"));
    let post = |text| {
        tokio::spawn(scout.request("POST", "messages").json(&message(text, &scene.dana)).send())
    };

    let (patient, gone) = (post("Patient"), post("Gone"));
    eventually(|| scene.band.requests("POST", "/messages") == 2).await;
    gone.abort();
    scout.get("context").await.data();
    assert!(scene.room.messages().is_empty());

    gate.release();
    assert_eq!(patient.await.unwrap().unwrap().status(), 201);
    scout.say("Later", &scene.dana).await.data();
    eventually(|| scene.room.messages().len() == 3).await;
}
