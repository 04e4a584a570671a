//! `band-mcp run`, as a process.

use band_mcp_tests::{World, assert_says, eventually};
use serde_json::json;

use crate::process::{Launch, Process};

fn run<const N: usize>(world: &World, flags: [&str; N], script: &str) -> Launch {
    let launch = Launch::new(world).env("BAND_MCP_SCOPE", "agent").args(["run"]).args(flags);
    launch.args(["--input", "text", "--", "sh", "-c", script])
}

fn tell(world: &World, text: &str) {
    world.launch.post(&world.dana, text, [&world.scout]);
}

async fn answer(world: &World) -> String {
    let answer = || world.launch.transcript().into_iter().find(|it| it.starts_with("dana/scout:"));
    eventually(|| answer().is_some()).await;
    answer().unwrap()
}

async fn logs(process: &Process, text: &str) {
    eventually(|| process.read("stderr").contains(text)).await;
}

#[tokio::test]
async fn the_program_inherits_all_but_our_secrets() {
    let world = World::new().await;
    let _process = run(&world, [], "env")
        .env("MY_SETTING", "kept")
        .env("COPY", format!("Key {}", world.scout.key()))
        .env("band_agent_key", "in-lower-case")
        .env("BAND_MCP_SERVERS", r#"{"mcpServers": {}}"#)
        .spawn();
    tell(&world, "Go");
    let environment = answer(&world).await;

    assert_says!(environment, "MY_SETTING=kept", "BAND_MCP_URL=http://127.0.0.1:");
    for secret in [world.scout.key(), world.dana.key(), "in-lower-case", "mcpServers"] {
        assert!(!environment.contains(secret), "{secret} in {environment}");
    }
}

#[tokio::test]
async fn the_log_tells_each_turn_and_sigterm_lets_the_running_one_finish() {
    let world = World::new().await;
    let script = r#"printf 'token %s\033[2J\n' "$BAND_MCP_TOKEN" >&2; until [ -e "$GO" ]; do sleep 0.01; done; cat"#;
    let go = tempfile::tempdir().unwrap();
    let mut process = run(&world, [], script).env("GO", go.path().join("go")).spawn();
    let bo = world.band.user("bo");
    world.launch.add(&bo);
    world.launch.post(&bo, "From a stranger", [&world.scout]);
    tell(&world, "first\nERROR forged");
    tell(&world, "second");
    logs(&process, "stderr:").await;
    process.signal("TERM");
    logs(&process, "Stopping").await;
    std::fs::write(go.path().join("go"), "").unwrap();
    process.ends_well().await;

    assert_eq!(world.launch.transcript()[3..], ["dana/scout: @dana first\nERROR forged"]);
    let log = process.read("stderr");
    assert_says!(
        log,
        "@dana/scout is listening",
        "@bo may not start a turn",
        r#"[Launch] Turn for @dana: "first ERROR forged""#,
        "[Launch] stderr: token [redacted]\n",
        r#"the answer is "first ERROR forged""#,
    );
    assert!(!log.contains("second"), "{log}");
}

#[tokio::test]
async fn a_second_signal_ends_it_at_once() {
    let world = World::new().await;
    let mut process = run(&world, [], "echo started >&2; sleep 600").spawn();
    tell(&world, "Go");
    logs(&process, "started").await;
    process.signal("INT");
    logs(&process, "Stopping").await;
    // One that follows the first at once is taken for a launcher's echo.
    while process.child.try_wait().unwrap().is_none() {
        process.signal("INT");
        tokio::time::sleep(std::time::Duration::from_millis(300)).await;
    }
    assert_eq!(process.child.wait().await.unwrap().code(), Some(1));
}

#[tokio::test]
async fn a_pin_keeps_it_to_one_room() {
    let world = World::new().await;
    let other = world.room("Other");
    other.post(&world.dana, "Elsewhere", [&world.scout]);
    let mut process = run(&world, ["--room-id", world.launch.id()], "cat").spawn();
    tell(&world, "Here");
    assert_eq!(answer(&world).await, "dana/scout: @dana Here");
    process.signal("TERM");
    process.ends_well().await;
    assert_eq!(world.band.requests("*", other.id()), 0);
}

#[tokio::test]
async fn no_credential_that_the_program_prints_reaches_the_room_or_the_log() {
    let world = World::new().await;
    let [token, password, filed, mounted] = ["token", "password", "filed", "mounted"]
        .map(|name| format!("{name}-0123456789abcdefghij"));
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("settings.env");
    std::fs::write(&file, format!("STRIPE_SECRET={filed}\nSTRIPE_SECRET=new\n")).unwrap();
    let server = json!({"url": "http://127.0.0.1:9/mcp", "headers": {"Authorization": format!("Bearer {mounted}")}});
    let script =
        format!("echo $GITHUB_TOKEN $DATABASE_URL $PGPASSWORD {filed} {mounted} | tee /dev/stderr");
    let process = run(&world, ["--env-file", file.to_str().unwrap()], &script)
        .env("GITHUB_TOKEN", &token)
        .env("DATABASE_URL", format!("postgres://app:{password}@db/app"))
        .env("PGPASSWORD", "postgres")
        .env("BAND_MCP_SERVERS", json!({"mcpServers": {"other": server}}).to_string())
        .spawn();
    tell(&world, "Go");

    let expected = "[redacted] postgres://app:[redacted]@db/app postgres [redacted] [redacted]";
    assert_eq!(answer(&world).await, format!("dana/scout: @dana {expected}"));
    logs(&process, expected).await;
}

#[tokio::test]
async fn the_program_that_a_killed_host_has_left_is_ended_before_it_runs_again() {
    let (world, state) = (World::new().await, tempfile::tempdir().unwrap());
    let script = r#"[ $BAND_ATTEMPT = 2 ] || { echo $$ >"$ID"; echo started >&2; exec sleep 600; }
                    ps -o stat= -p $(cat "$ID") | grep -qv Z && echo beside it || echo alone"#;
    let launch = || {
        run(&world, ["--state-dir", state.path().to_str().unwrap()], script)
            .env("ID", state.path().join("id"))
    };
    let mut first = launch().spawn();
    tell(&world, "Go");
    logs(&first, "started").await;
    first.child.kill().await.unwrap();

    let _second = launch().spawn();
    assert_eq!(answer(&world).await, "dana/scout: @dana alone");
}
