//! Ending the program that a crashed host has left running, so that two runs never work side by side.

use std::{fs, path::Path, time::Duration};

use tokio::time::{Instant, sleep};

use super::TERM_TIME;
use crate::state::ProcessRef;

const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_millis(20);

/// `None` if no such process is running.
pub(super) fn reference(id: u32, config: &Path) -> Option<ProcessRef> {
    Some(ProcessRef { id, started: start_time(id)?, config: config.into() })
}

/// The boot, and the clock ticks from it to the start. The `sysinfo` crate would raise the limit on open
/// files as it reads them, for us and for every program that we start.
#[cfg(target_os = "linux")]
fn start_time(id: u32) -> Option<String> {
    const START: usize = 19;
    let ticks = status_field(Path::new(&format!("/proc/{id}")), START)?;
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    Some(format!("{} {ticks}", boot.trim()))
}

/// A field of a running process's `stat`, counted from its state.
#[cfg(target_os = "linux")]
fn status_field(process: &Path, place: usize) -> Option<String> {
    let status = fs::read_to_string(process.join("stat")).ok()?;
    let (_, after_name) = status.rsplit_once(") ")?;
    let is_running = !after_name.starts_with('Z');
    after_name.split(' ').nth(place).filter(|_| is_running).map(Into::into)
}

#[cfg(all(unix, not(target_os = "linux")))]
fn start_time(id: u32) -> Option<String> {
    let mut ps = std::process::Command::new("/bin/ps");
    ps.args(["-o", "lstart=", "-p", &id.to_string()]).env("LC_ALL", "C").env("TZ", "UTC");
    let started = String::from_utf8(ps.output().ok()?.stdout).ok()?;
    Some(started.trim().to_owned()).filter(|started| !started.is_empty())
}

/// Windows ends a job with the host that holds it, so nothing is ever left.
#[cfg(not(unix))]
fn start_time(_: u32) -> Option<String> {
    None
}

/// Ends the process and its group, unless its id has gone to another process since.
pub(crate) async fn end_leftovers(process: &ProcessRef) {
    let _ = fs::remove_file(&process.config);
    if !is_running(process) {
        return;
    }
    tracing::warn!("Ending the process {}, which an earlier host has left running", process.id);
    for is_last_resort in [false, true] {
        signal_group(process.id, is_last_resort);
        let give_up = Instant::now() + TERM_TIME;
        while is_running(process) && Instant::now() < give_up {
            sleep(PAUSE_BETWEEN_LOOKS).await;
        }
    }
}

fn is_running(process: &ProcessRef) -> bool {
    start_time(process.id).as_ref() == Some(&process.started) || has_children(process)
}

/// An ACP agent exits when its host's pipe closes, and may leave a command running in its group.
#[cfg(target_os = "linux")]
fn has_children(process: &ProcessRef) -> bool {
    const GROUP: usize = 2;
    let group = process.id.to_string();
    let variable = [b"BAND_MCP_CONFIG=", process.config.as_os_str().as_encoded_bytes()].concat();
    let has_the_variable = |member: &Path| {
        let variables = fs::read(member.join("environ")).unwrap_or_default();
        variables.split(|byte| *byte == 0).any(|it| it == variable)
    };
    let all = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.path());
    let mut members = all.filter(|other| status_field(other, GROUP).as_ref() == Some(&group));
    members.any(|member| has_the_variable(&member))
}

#[cfg(not(target_os = "linux"))]
fn has_children(_: &ProcessRef) -> bool {
    false
}

#[cfg(unix)]
fn signal_group(leader: u32, is_last_resort: bool) {
    use rustix::process::{Pid, Signal, kill_process_group};

    // The id 1 would mean every process.
    let group = i32::try_from(leader).ok().filter(|id| *id > 1).and_then(Pid::from_raw);
    if let Some(group) = group {
        let _ = kill_process_group(group, if is_last_resort { Signal::KILL } else { Signal::TERM });
    }
}

#[cfg(not(unix))]
fn signal_group(_: u32, _: bool) {}

#[cfg(all(test, unix))]
mod tests {
    use std::{os::unix::process::CommandExt, process::Command};

    use super::{ProcessRef, end_leftovers, reference};

    #[tokio::test]
    async fn only_the_process_that_started_then_is_ended() {
        let mut child = Command::new("sleep").arg("60").process_group(0).spawn().unwrap();
        let process = reference(child.id(), "none.json".as_ref()).unwrap();

        end_leftovers(&ProcessRef { started: "earlier".into(), ..process.clone() }).await;
        assert!(child.try_wait().unwrap().is_none());
        end_leftovers(&process).await;
        assert!(!child.wait().unwrap().success());
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn a_group_whose_leader_has_gone_is_ended_only_if_it_is_ours() {
        let config = tempfile::NamedTempFile::new().unwrap();
        let mut leader = Command::new("sleep").arg("60").process_group(0).spawn().unwrap();
        let process = reference(leader.id(), config.path()).unwrap();
        let mut child = Command::new("sleep");
        child.arg("60").env("BAND_MCP_CONFIG", config.path());
        let mut child = child.process_group(leader.id().try_into().unwrap()).spawn().unwrap();
        leader.kill().unwrap();
        leader.wait().unwrap();

        end_leftovers(&ProcessRef { config: "other.json".into(), ..process.clone() }).await;
        assert!(child.try_wait().unwrap().is_none());
        end_leftovers(&process).await;
        assert!(!child.wait().unwrap().success() && !config.path().exists());
    }
}
