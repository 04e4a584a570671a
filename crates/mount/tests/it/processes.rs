//! Servers that run as child processes.

use band_mcp_engine::Call;
use band_mcp_mount::Upstream;
use futures::future::join_all;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::{
    child::child,
    support::{Host, log, skip, soon, until},
};

#[tokio::test]
async fn however_a_child_meets_the_probe_it_is_mounted() {
    let manners =
        ["modern", "older", "exits on the probe", "ignores the probe", "refuses without an id"];
    join_all(manners.map(async |manner| {
        let host = Host::mounting(child(manner)).await;
        until(manner, || host.is_up()).await;
        assert_eq!(host.text_of("count").await, "done", "{manner}");
        host.mounts.close().await;
    }))
    .await;
}

#[tokio::test]
async fn a_child_that_is_slow_to_start_is_started_once() {
    log();
    join_all(["slow older", "slow modern"].map(async |manner| {
        let host = Host::mounting(child(manner)).await;
        assert_eq!(host.text_of("count").await, "done", "{manner}");
        assert_eq!(log().matches(&format!("{manner} starts")).count(), 1, "{manner}");
    }))
    .await;
}

#[tokio::test]
async fn a_child_that_cannot_start_says_why() {
    assert_eq!(
        Host::mounting(Upstream::stdio("up", "./no-such-server")).await.problem(),
        "its command was not found"
    );
    let problem = Host::mounting(child("broken")).await.problem();
    assert!(problem.starts_with("its process ended") && problem.ends_with("3)"), "{problem}");
}

#[tokio::test]
async fn a_command_is_looked_up_on_the_childs_own_path() {
    let program = std::env::current_exe().unwrap();
    let upstream = Upstream::stdio("up", program.file_stem().unwrap().to_str().unwrap())
        .args(crate::child::ARGS)
        .env("PATH", program.parent().unwrap().to_str().unwrap())
        .env("MANNER", "modern");
    assert!(Host::mounting(upstream).await.is_up());
}

#[tokio::test]
async fn a_child_inherits_the_essentials_alone() {
    let host = Host::mounting(child("modern").env("REGION", "north-by-northwest")).await;
    let env: Value = serde_json::from_str(&host.text_of("env").await).unwrap();

    assert_eq!(env["PATH"], std::env::var("PATH").unwrap());
    assert_eq!(env["REGION"], "north-by-northwest");
    assert!(std::env::var("CARGO_PKG_NAME").is_ok() && env.get("CARGO_PKG_NAME").is_none());
}

#[tokio::test]
async fn stderr_is_drained_into_the_log_without_its_secrets() {
    log();
    let upstream = child("modern")
        .args(["--", "--api-key", "whisper-1", "--password=whisper-2"])
        .env("API_TOKEN", "whisper-3")
        .env("DATABASE_URL", "postgres://app:whisper-4@db/app");
    let host = Host::mounting(upstream).await;

    assert_eq!(host.text_of("shout").await, "done");
    until("it is logged", || log().contains(r"shouting [redacted]\u{1b}[2J")).await;
    assert!(log().contains("--api-key [redacted] --password=[redacted]"));
    assert!(!log().contains("whisper"));
    assert!(!host.text_of("env").await.contains("whisper"));
}

#[tokio::test(flavor = "multi_thread")]
async fn progress_and_changes_of_the_listing_are_passed_on() {
    let host = Host::mounting(child("older")).await;

    let (_, reports) = host.call_with_progress("count").await;
    assert_eq!(reports, (1..=100).map(|done| format!("{done}/100 sheep")).collect::<Vec<_>>());

    host.text_of("grow").await;
    soon("the listing follows", || host.tools().contains(&"grown".into())).await;
}

#[tokio::test]
async fn a_cancellation_is_passed_on() {
    for manner in ["modern", "older"] {
        let host = Host::mounting(child(manner)).await;
        let cancel = CancellationToken::new();
        let call = Call::new("up__hang", json!({})).cancel_on(cancel.clone().cancelled_owned());
        let once_it_runs = move |_| {
            cancel.cancel();
            async {}
        };
        host.engine.call(call.on_progress(once_it_runs)).await;

        // The notice goes out from a task of its own, which a call may overtake.
        let mut asked = 0..100;
        while host.text_of("cancelled").await != "true" {
            assert!(asked.next().is_some(), "{manner}");
        }
    }
}

#[tokio::test]
async fn a_reply_over_the_limit_names_it_and_the_child_lives_on() {
    let host = Host::mounting(child("modern")).await;
    let pid = host.text_of("pid").await;

    assert!(host.error_of("huge").await.contains("over the limit of 16 MiB"));
    assert_eq!(host.text_of("pid").await, pid);
}

#[tokio::test]
async fn a_child_that_is_busy_with_a_call_is_not_taken_for_dead() {
    let host = Host::mounting(child("older")).await;
    let checks_go_unanswered = async {
        skip(11).await;
        skip(11).await;
    };
    let (answer, ()) = tokio::join!(host.text_of("block"), checks_go_unanswered);
    assert_eq!(answer, "done");
    assert!(host.is_up());
}

#[tokio::test]
async fn a_child_that_crashes_is_started_again() {
    let host = Host::mounting(child("modern")).await;
    let first = host.text_of("pid").await;

    assert!(host.error_of("crash").await.contains("may have gone through"));
    until("it is down", || host.problem().ends_with("7)") && !host.is_up()).await;
    until("it is back", || host.is_up()).await;
    assert_ne!(host.text_of("pid").await, first);
}

#[tokio::test]
async fn closing_lets_a_child_end_by_itself() {
    log();
    let host = Host::mounting(child("older")).await;
    let pid = host.text_of("pid").await;

    host.mounts.close().await;
    assert!(log().contains(&format!("child {pid} saw the end of stdin")));
}

#[cfg(target_os = "linux")]
mod orphans {
    use super::*;

    /// A child that ignores the end of stdin, and the ids of it and of a child of its own.
    async fn family() -> (Host, [String; 2]) {
        let host = Host::mounting(child("stubborn")).await;
        let family = [host.text_of("pid").await, host.text_of("spawn").await];
        assert!(family.iter().all(|pid| runs(pid)));
        (host, family)
    }

    fn runs(pid: &str) -> bool {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status"));
        status.is_ok_and(|status| !status.contains("(zombie)"))
    }

    /// Blocks, so that no task can help.
    fn assert_all_end(family: &[String]) {
        let all_ended = (0..500).any(|_| {
            std::thread::sleep(std::time::Duration::from_millis(10));
            !family.iter().any(|pid| runs(pid))
        });
        assert!(all_ended, "{family:?}");
    }

    #[tokio::test]
    async fn none_after_closing() {
        let (host, family) = family().await;
        host.mounts.close().await;
        assert_all_end(&family);
    }

    #[tokio::test]
    async fn none_after_dropping() {
        let (Host { engine, mounts }, family) = family().await;
        drop(mounts);
        assert_all_end(&family);
        assert!(engine.tools().is_empty() && engine.mounts().is_empty());
    }

    #[tokio::test]
    async fn none_after_a_crash() {
        let (host, family) = family().await;
        assert!(host.error_of("crash").await.contains("may have gone through"));
        assert_all_end(&family);
    }

    #[tokio::test]
    async fn none_behind_a_shell_that_ignores_sigterm() {
        let program = std::env::current_exe().unwrap();
        let upstream = Upstream::stdio("up", "sh")
            .args(["-c", r#"trap "" TERM; "$0" "$@"; true"#, program.to_str().unwrap()])
            .args(crate::child::ARGS)
            .env("MANNER", "stubborn");
        let host = Host::mounting(upstream).await;
        let pid = host.text_of("pid").await;

        host.mounts.close().await;
        assert_all_end(&[pid]);
    }
}

#[tokio::test]
async fn a_message_of_too_many_values_is_dropped_or_fails_its_call() {
    let host = Host::mounting(child("modern")).await;
    let (reply, reports) = host.call_with_progress("swarm").await;
    assert!(reply.is_error && reply.result().contains("200,000"), "{reply:?}");
    assert!(reports.is_empty());
    assert_eq!(host.text_of("count").await, "done");
}

#[tokio::test]
async fn an_error_in_a_later_round_or_without_an_id_reaches_the_caller() {
    for (tool, cause) in [("rounds", "-32602: Quota exceeded"), ("misread", "-32700: Parse error")]
    {
        let error = Host::mounting(child("older")).await.error_of(tool).await;
        assert!(error.contains(&format!("{cause}. The call may have gone through")), "{error}");
    }
}
