//! Ending a group that a crash has left running, so that two runs never work side by side.

use std::{ffi::OsStr, time::Duration};
#[cfg(target_os = "linux")]
use std::{fs, path::Path};

use tokio::time::{Instant, sleep};

const PAUSE_BETWEEN_LOOKS: Duration = Duration::from_millis(20);

/// A process group that an earlier process has started, and may have left running.
#[derive(Debug, Clone, Copy)]
pub struct Leftover<'a> {
    /// The id of its leader.
    pub id: u32,
    /// The leader's [`start_time`]. Ids are reused, so only this tells that it is the same process.
    pub started: &'a str,
    /// The name and the value of a variable that only this group has. It marks the members once the leader
    /// has gone.
    pub marker: (&'a str, &'a OsStr),
}

impl Leftover<'_> {
    /// Whether its leader, or another of its members, still runs.
    pub fn is_running(&self) -> bool {
        start_time(self.id).as_deref() == Some(self.started) || has_members(self)
    }

    /// Ends it with SIGTERM, and after `grace` with SIGKILL, unless its id has gone to another process.
    pub async fn end(&self, grace: Duration) {
        for is_last_resort in [false, true] {
            if !self.is_running() {
                return;
            }
            signal_group(self.id, is_last_resort);
            let give_up = Instant::now() + grace;
            while self.is_running() && Instant::now() < give_up {
                sleep(PAUSE_BETWEEN_LOOKS).await;
            }
        }
    }
}

/// When the process with this id started, in a form that is only good for comparing. `None` if none runs.
pub fn start_time(id: u32) -> Option<String> {
    read_start_time(id)
}

/// The boot, and the clock ticks from it to the start. The `sysinfo` crate would raise the limit on open
/// files as it reads them, for us and for every program that we start.
#[cfg(target_os = "linux")]
fn read_start_time(id: u32) -> Option<String> {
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
fn read_start_time(id: u32) -> Option<String> {
    let mut ps = std::process::Command::new("/bin/ps");
    ps.args(["-o", "lstart=", "-p", &id.to_string()]).env("LC_ALL", "C").env("TZ", "UTC");
    let started = String::from_utf8(ps.output().ok()?.stdout).ok()?;
    Some(started.trim().to_owned()).filter(|started| !started.is_empty())
}

/// Windows ends a job with the host that holds it, so nothing is ever left.
#[cfg(not(unix))]
fn read_start_time(_: u32) -> Option<String> {
    None
}

/// A child may exit when its parent's pipe closes, and may leave a command running in its group.
#[cfg(target_os = "linux")]
fn has_members(leftover: &Leftover<'_>) -> bool {
    const GROUP: usize = 2;
    let group = leftover.id.to_string();
    let (name, value) = leftover.marker;
    let variable = [name.as_bytes(), b"=", value.as_encoded_bytes()].concat();
    let has_the_variable = |member: &Path| {
        let variables = fs::read(member.join("environ")).unwrap_or_default();
        variables.split(|byte| *byte == 0).any(|it| it == variable)
    };
    let all = fs::read_dir("/proc").into_iter().flatten().flatten().map(|entry| entry.path());
    let mut members = all.filter(|other| status_field(other, GROUP).as_ref() == Some(&group));
    members.any(|member| has_the_variable(&member))
}

#[cfg(not(target_os = "linux"))]
fn has_members(_: &Leftover<'_>) -> bool {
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
    use std::{os::unix::process::CommandExt, process::Command, time::Duration};

    use super::{Leftover, start_time};

    const GRACE: Duration = Duration::from_secs(2);

    #[tokio::test]
    async fn only_the_process_that_started_then_is_ended() {
        let mut child = Command::new("sleep").arg("60").process_group(0).spawn().unwrap();
        let started = start_time(child.id()).unwrap();
        let leftover =
            Leftover { id: child.id(), started: &started, marker: ("RUN", "1".as_ref()) };

        Leftover { started: "earlier", ..leftover }.end(GRACE).await;
        assert!(child.try_wait().unwrap().is_none());
        leftover.end(GRACE).await;
        assert!(!child.wait().unwrap().success());
    }

    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn a_group_whose_leader_has_gone_is_ended_only_if_it_is_ours() {
        let mut leader = Command::new("sleep").arg("60").process_group(0).spawn().unwrap();
        let started = start_time(leader.id()).unwrap();
        let leftover =
            Leftover { id: leader.id(), started: &started, marker: ("RUN", "1".as_ref()) };
        let mut member = Command::new("sleep");
        member.arg("60").env("RUN", "1").process_group(leader.id().try_into().unwrap());
        let mut member = member.spawn().unwrap();
        leader.kill().unwrap();
        leader.wait().unwrap();

        Leftover { marker: ("RUN", "2".as_ref()), ..leftover }.end(GRACE).await;
        assert!(member.try_wait().unwrap().is_none());
        leftover.end(GRACE).await;
        assert!(!member.wait().unwrap().success());
    }
}
