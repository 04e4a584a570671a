//! Starting and stopping leaves nothing behind.

use std::time::Duration;

use futures::StreamExt;
use tokio::runtime::Handle;

use crate::support::{Adapter, EventStream, ping, room, runtime, status};

#[test]
fn five_hundred_cycles_leak_no_task_or_descriptor() {
    alone(async {
        let adapter = Adapter::new();
        let before = in_use();

        for cycle in 0..500 {
            let server = adapter.serve().await;
            let deck = server.open_room(&room("deck"));
            let mut stream = EventStream::open(&deck).await;
            assert_eq!(status(ping(deck.url(), deck.token())).await, 200);
            if cycle % 2 == 0 {
                server.shutdown().await;
            }
            drop(server);
            assert_eq!(stream.data.next().await, None);
        }

        // A dropped server, and the client's connections, end in the background.
        for _ in 0..1_000 {
            if in_use() != before {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        }
        assert_eq!(in_use(), before);
    });
}

/// The runtime's tasks and, on Linux, the process's descriptors.
fn in_use() -> (usize, Option<usize>) {
    let descriptors =
        cfg!(target_os = "linux").then(|| std::fs::read_dir("/proc/self/fd").unwrap().count());
    (Handle::current().metrics().num_alive_tasks(), descriptors)
}

/// Runs `scenario` as the only test of a new process, for one that looks at the whole process.
fn alone(scenario: impl Future<Output = ()>) {
    const MARK: &str = "BAND_MCP_TEST_RUNS_ALONE";
    if std::env::var_os(MARK).is_some() {
        return runtime().block_on(scenario);
    }
    let test = std::thread::current();
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    let output = command.args(["--exact", test.name().unwrap()]).env(MARK, "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains(" 1 passed"), "{report}");
}
