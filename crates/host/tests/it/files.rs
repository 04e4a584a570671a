//! Files that come with a message, and go out with the answer.

use std::{fs, path::Path};

use band_mcp_host::Input;
use band_mcp_sandbox::Fault;
use band_mcp_tests::{World, assert_says, eventually};
use serde_json::Value;
use tempfile::TempDir;

use crate::{
    programs::{shell, written},
    support::{exchange, host, notices, processed, said, share, start, tell},
};

/// The paths at which notices say that files are kept.
fn kept(world: &World) -> Vec<String> {
    let all = notices(&world.launch).join("\n");
    all.lines().filter(|line| line.starts_with('/')).map(Into::into).collect()
}

#[tokio::test]
async fn a_file_arrives_under_a_safe_name_without_the_key_and_goes_with_its_turn() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let script = r#"cat >input; ls "$BAND_ATTACHMENTS"; tail -c 30 "$BAND_ATTACHMENTS"/*"#;
    let _running = start(host(&world), shell(&folder, script).input(Input::Json));
    let content = format!("{}{}!", "-".repeat(1_000_000), world.scout.key());
    share(&world, "../../my crash.log", content.as_bytes()).await;

    let answer = &said(&world.launch)[0];
    assert!(
        answer.starts_with("@dana my_crash.log\n") && answer.ends_with("********!"),
        "{answer}"
    );
    let input: Value = serde_json::from_str(&written(&folder, "input").await).unwrap();
    let path = Path::new(input["files"][0]["path"].as_str().unwrap());
    assert!(path.ends_with("attachments/my_crash.log") && !path.exists());
}

#[tokio::test]
async fn a_file_that_band_refuses_is_named_and_the_turn_goes_on() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    world.band.inject(Fault::status(410).on("GET", "/files/"));
    let _running = start(host(&world), shell(&folder, "grep 'With the file'").input(Input::Prompt));
    share(&world, "old.log", b"1").await;
    assert_says!(
        said(&world.launch).join("\n"),
        "go on without the file \"old.log\"",
        "you cannot have"
    );
}

#[tokio::test]
async fn what_cannot_go_out_is_moved_aside_and_a_link_is_not_followed() {
    let (world, folder, state) =
        (World::new().await, TempDir::new().unwrap(), TempDir::new().unwrap());
    let script = r#"read -r word; [ "$word" = again ] && exec ls "$BAND_OUTBOX"
        echo private >private; ln -s "$PWD/private" "$BAND_OUTBOX/link"
        cd "$BAND_OUTBOX"; dd if=/dev/zero of=huge bs=1 count=0 seek=104857601
        { head -c 262130 /dev/zero; echo "$BAND_MCP_TOKEN"; } >a-secret
        for n in 0 1 2 3 4 5 6 7 8 9; do echo $n >part$n; done; echo Here"#;
    let _running = start(host(&world).state_dir(state.path()), shell(&folder, script));
    exchange(&world, "go").await;
    exchange(&world, "again").await;
    eventually(|| kept(&world).len() == 4).await;

    assert_says!(
        notices(&world.launch).join("\n"),
        "100 MiB",
        "a link",
        "at most 10",
        "holds a key"
    );
    assert_eq!(world.band.requests("PUT", "/files"), 9);
    assert_eq!(said(&world.launch).len(), 3, "the next turn finds its outbox empty");
    let staging = Path::new(&kept(&world)[0]).parent().unwrap().to_owned();
    let mut left: Vec<_> =
        fs::read_dir(staging).unwrap().map(|it| it.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, ["a-secret", "huge", "link", "part9"]);
}

#[tokio::test]
async fn a_file_outlasts_a_crash_until_band_has_confirmed_it() {
    let (world, folder, state) =
        (World::new().await, TempDir::new().unwrap(), TempDir::new().unwrap());
    let agent = || shell(&folder, r#"echo run >>runs; echo x >"$BAND_OUTBOX/fix.patch""#);
    world.band.inject(Fault::status(503).on("PUT", "/files"));
    let first = start(host(&world).state_dir(state.path()), agent());
    let id = tell(&world, &world.launch, "Fix it");
    eventually(|| world.band.requests("PUT", "/files") > 0).await;
    first.crash().await;

    world.band.clear_faults();
    let _second = start(host(&world).state_dir(state.path()), agent());
    processed(&world, &world.launch, &id).await;
    assert_eq!(said(&world.launch), ["@dana Attached: fix.patch"]);
    assert_eq!(written(&folder, "runs").await, "run");
}

#[tokio::test]
async fn what_a_failed_run_has_left_does_not_go_out_with_the_next_answer() {
    let (world, folder, state) =
        (World::new().await, TempDir::new().unwrap(), TempDir::new().unwrap());
    let script = r#"read -r word; [ "$word" = next ] && exec echo Fine; echo x >"$BAND_OUTBOX/half"; exit 3"#;
    let _running = start(host(&world).state_dir(state.path()), shell(&folder, script));
    tell(&world, &world.launch, "first");
    exchange(&world, "next").await;
    assert_eq!(world.band.requests("PUT", "/files"), 0);
}

#[tokio::test]
async fn the_role_is_read_anew_and_as_people_save_it() {
    let (world, folder) = (World::new().await, TempDir::new().unwrap());
    let role = folder.path().join("role.md");
    let _running =
        start(host(&world).instructions(&role), shell(&folder, "head -n 2").input(Input::Prompt));
    for text in ["\u{feff}You prune.\r\nGently.\r\n", "You water.\nDaily."] {
        fs::write(&role, text).unwrap();
        exchange(&world, "Who are you?").await;
    }
    assert_eq!(said(&world.launch), ["@dana You prune.\nGently.", "@dana You water.\nDaily."]);
}
