use band_mcp_sandbox::{Fault, Feature};

use crate::shell::{Ran, Shell};

const EVERYTHING: &str = "--scope agent,human --tools all --room-id lobby doctor";

/// What failed, once it is clear that each failure came with its fix.
fn failures(ran: &Ran) -> Vec<&str> {
    let failed =
        ran.stdout.lines().filter_map(|line| line.strip_prefix("FAIL  ")?.split(':').next());
    let failed: Vec<_> = failed.collect();
    assert_eq!(ran.stdout.matches("      fix: ").count(), failed.len(), "{ran:#?}");
    assert_eq!(ran.status != 0, !failed.is_empty(), "{ran:#?}");
    failed
}

#[test]
fn a_sound_set_up_passes_and_nothing_is_written() {
    let shell = Shell::new();
    let ran = shell.run(EVERYTHING);
    insta::assert_snapshot!("report", ran.success().replace(shell.band.url(), "[base URL]"));
    assert_eq!(shell.band.requests("*", ""), shell.band.requests("GET", ""));
}

#[test]
fn a_wrong_key_fails_alone_and_is_not_shown() {
    let ran = Shell::new().set("BAND_AGENT_KEY", "revoked-hunter2").run(EVERYTHING);
    assert_eq!(failures(&ran), ["agent key"]);
    assert!(ran.stdout.contains("BAND_AGENT_KEY") && ran.stdout.contains("ok    human key"));
    ran.hides("hunter2");
}

#[test]
fn what_the_plan_lacks_fails_only_if_it_is_selected() {
    for (feature, failed) in [
        (Feature::Files, &["agent files"][..]),
        (Feature::Tasks, &["agent tasks"]),
        (Feature::Memories, &["agent memory", "human memory"]),
        (Feature::HumanApi, &["human key"]),
    ] {
        let shell = Shell::new();
        shell.band.set_feature(feature, false);
        assert_eq!(failures(&shell.run(EVERYTHING)), failed);
        assert!(failures(&shell.run("doctor")).is_empty());
    }
}

#[test]
fn a_room_that_the_agent_is_not_in_and_a_bad_setting_fail() {
    assert_eq!(failures(&Shell::new().run("--room-id payroll doctor")), ["agent room"]);
    assert_eq!(failures(&Shell::keyless().run("--timeout x doctor")), ["settings", "settings"]);
}

#[test]
fn a_socket_that_is_held_or_blocked_draws_a_warning_and_nobody_is_evicted() {
    let shell = Shell::new();
    let mut holder = shell.command("watch --push").spawn().unwrap();
    while shell.band.topics(&shell.demo.agent).is_empty() {
        assert!(holder.try_wait().unwrap().is_none());
        std::thread::yield_now();
    }
    assert!(shell.run("doctor").success().contains("warn  agent socket: another runtime holds it"));
    assert!(!shell.band.topics(&shell.demo.agent).is_empty());
    holder.kill().unwrap();
    holder.wait().unwrap();

    shell.band.inject(Fault::status(403).on("GET", "/socket"));
    assert!(shell.run("doctor").success().contains("would poll, since it does not open"));
}

#[test]
fn it_says_why_a_message_has_no_answer() {
    let shell = Shell::new();
    let (scout, dana, stranger) = (&shell.demo.agent, &shell.demo.user, shell.band.user("zed"));
    let room = shell.band.room("Help", [scout, dana, &stranger]);
    room.post(&stranger, "Hello?", [scout]);
    let paused = room.post(dana, "Go on", [scout]);
    let mark =
        format!("--tools inbox call band_mark_message chat_id={} message_id={paused}", room.id());
    shell.run(&format!("{mark} status=failed 'error=Paused: its login has expired'")).success();

    let report = shell.run("doctor").success().to_owned();
    assert!(report.contains("pass --from owner,zed"), "{report}");
    assert!(report.contains("a message of @dana waits, because its login has expired"), "{report}");
    assert!(!shell.run("doctor --from owner,zed").success().contains("may not start a turn"));
}
