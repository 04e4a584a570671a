//! What a host keeps on disk.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use band_mcp_sandbox::Fault;
use band_mcp_tests::{World, eventually};
use tempfile::TempDir;

use crate::support::{Starts, exchange, host, processed, said, start, tell};

/// The one room's file, once there is one.
fn room_file(state: &Path) -> Option<PathBuf> {
    let agent = fs::read_dir(state.join("agents")).ok()?.next()?.ok()?.path();
    let mut files = fs::read_dir(agent).ok()?.flatten().map(|entry| entry.path());
    files.find(|file| file.extension().is_some_and(|it| it == "json"))
}

/// Crashes a host before it knows that Band has its answer to the returned message.
async fn crash_with_an_answer(world: &World, state: &Path, starts: &Starts) -> String {
    let (hold, gate) = Fault::hold();
    world.band.inject(hold.on("POST", "/processing").times(1));
    let first = start(host(world).state_dir(state), starts.agent());
    let id = tell(world, &world.launch, "Hello");
    eventually(|| world.band.requests("POST", "/processing") == 1).await;
    world.band.inject(Fault::status_after_storing(500).on("POST", "/messages").times(1));
    let (hold_mark, mark) = Fault::hold();
    world.band.inject(hold_mark.on("POST", "/processed").times(1));
    gate.release();
    eventually(|| said(&world.launch).len() == 1).await;
    first.crash().await;
    drop(mark);
    id
}

#[tokio::test]
async fn a_saved_answer_is_private_and_is_neither_run_nor_posted_again() {
    let (world, starts, state) = (World::new().await, Starts::default(), TempDir::new().unwrap());
    let id = crash_with_an_answer(&world, state.path(), &starts).await;
    let file = room_file(state.path()).unwrap();
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(&file), mode(file.parent().unwrap())], [0o600, 0o700]);

    let second = start(host(&world).state_dir(state.path()), starts.agent());
    processed(&world, &world.launch, &id).await;
    second.stop().await;
    assert_eq!((starts.all().len(), said(&world.launch)), (1, vec!["@dana Hello".into()]));
    assert_eq!(room_file(state.path()), None);
}

#[tokio::test]
async fn a_damaged_file_is_set_aside_and_loses_no_request() {
    for damage in ["", "{\"version\": 1, \"id\"", r#"{"version": 99, "id": "a", "room": {}}"#] {
        let (world, state) = (World::new().await, TempDir::new().unwrap());
        let first = start(host(&world).state_dir(state.path()), Starts::default().agent());
        processed(&world, &world.launch, &world.ivy_says("An agent's turn is counted")).await;
        first.stop().await;
        let file = room_file(state.path()).unwrap();
        fs::write(&file, damage).unwrap();

        let _second = start(host(&world).state_dir(state.path()), Starts::default().agent());
        exchange(&world, "Hello").await;
        assert_eq!(fs::read_to_string(file.with_extension("unreadable")).unwrap(), damage);
    }
}

#[tokio::test]
async fn a_folder_that_cannot_be_made_loses_no_request() {
    let (world, file) = (World::new().await, tempfile::NamedTempFile::new().unwrap());
    let _running = start(host(&world).state_dir(file.path()), Starts::default().agent());
    exchange(&world, "Hello").await;
    assert_eq!(said(&world.launch), ["@dana Hello"]);
}

#[tokio::test]
async fn a_second_host_waits_for_the_lock_even_without_a_socket() {
    let (world, state) = (World::new().await, TempDir::new().unwrap());
    world.band.inject(Fault::status(404).on("GET", "/socket"));
    let (firsts, seconds) = (Starts::default(), Starts::default());
    let first = start(host(&world).state_dir(state.path()), firsts.agent());
    exchange(&world, "one").await;
    let _second = start(host(&world).state_dir(state.path()), seconds.agent());
    exchange(&world, "two").await;
    first.stop().await;
    exchange(&world, "three").await;
    assert_eq!((firsts.all().len(), seconds.all()), (2, vec!["three".into()]));
}
