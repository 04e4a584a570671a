//! A server on stdio: this test binary, run again with a manner to play.

use std::{
    env,
    fmt::Display,
    io::{self, Write},
    process::{self, Command, Stdio},
    thread::sleep,
    time::Duration,
};

use band_mcp_mount::{StdioUpstream, Upstream};
use serde_json::{Value, json};

use crate::support::{
    discovered, error, initialized, list_changed, mirrored, progress, result, text, tool,
};

pub(crate) const ARGS: [&str; 4] = ["child::play", "--exact", "--ignored", "--nocapture"];
#[rustfmt::skip]
const TOOLS: [&str; 19] = [
    "block", "cancelled", "count", "crash", "cwd", "env", "flood", "grow", "hang", "huge", "mirror",
    "pid", "pongs", "shout", "spawn", "stumble", "misread", "rounds", "swarm",
];

pub(crate) fn child(manner: &str) -> StdioUpstream {
    Upstream::stdio("up", env::current_exe().unwrap().to_str().unwrap())
        .args(ARGS)
        .env("MANNER", manner)
}

/// The test harness prints a few lines first, as the banners of real servers do.
#[test]
#[ignore = "not a test: the other tests run it as their server"]
fn play() {
    let Ok(manner) = env::var("MANNER") else { return };
    writeln!(io::stdout()).unwrap();
    match manner.as_str() {
        "broken" => process::exit(3),
        "grandchild" => linger(),
        "slow modern" | "slow older" => {
            complain(&format!("{manner} starts"));
            sleep(Duration::from_millis(3500));
        }
        "stumbles at first" => complain("stumbles at first starts"),
        _ => {}
    }
    let (stumbles, tools) = (manner == "stumbles at first", TOOLS.map(tool).into());
    let mut server = Server { manner, tools, stumbles, ..Server::default() };
    for line in io::stdin().lines() {
        server.receive(&serde_json::from_str(&line.unwrap()).unwrap());
    }
    if server.manner == "stubborn" {
        linger();
    }
    complain(&format!("child {} saw the end of stdin", process::id()));
    process::exit(0);
}

#[derive(Default)]
struct Server {
    manner: String,
    tools: Vec<Value>,
    hung: Option<Value>,
    cancelled: bool,
    /// Whether the next listing fails.
    stumbles: bool,
    pongs: usize,
}

impl Server {
    fn receive(&mut self, request: &Value) {
        let modern = self.manner.ends_with("modern") || self.manner == "stubborn";
        match (request["method"].as_str().unwrap_or_default(), self.manner.as_str()) {
            ("server/discover", _) if modern => say(&result(request, discovered())),
            ("server/discover", "exits on the probe") => process::exit(1),
            ("server/discover", "ignores the probe") => {}
            ("server/discover", "refuses without an id") => say(&error(&json!({}), -32700, "?")),
            ("initialize", _) if !modern => say(&result(request, initialized("2024-11-05"))),
            ("notifications/initialized", _) if modern => process::exit(1),
            ("", _) => self.pongs += 1,
            ("tools/list", _) if self.stumbles => {
                self.stumbles = false;
                self.tools.push(tool("recovered"));
                say(&error(request, -32603, "Busy"));
            }
            ("tools/list", _) => say(&result(request, json!({"tools": self.tools}))),
            ("tools/call", _) => {
                if let Some(answer) = self.call(request) {
                    say(&result(request, text(answer)));
                }
            }
            ("notifications/cancelled", _) => {
                self.cancelled = self.hung.as_ref() == Some(&request["params"]["requestId"]);
            }
            _ if request["id"].is_null() => {}
            _ => say(&error(request, -32602, "Invalid request parameters")),
        }
    }

    fn call(&mut self, request: &Value) -> Option<String> {
        match request["params"]["name"].as_str().unwrap() {
            "block" => {
                say(&progress(request, 0, 1, "blocking"));
                sleep(Duration::from_secs(3));
            }
            "cancelled" => return Some(self.cancelled.to_string()),
            "count" => (1..=100).for_each(|done| say(&progress(request, done, 100, "sheep"))),
            "crash" => process::exit(7),
            "cwd" => return Some(env::current_dir().unwrap().display().to_string()),
            "flood" => {
                (0..20_000)
                    .for_each(|id| say(&json!({"jsonrpc": "2.0", "id": id, "method": "ping"})));
            }
            "mirror" => {
                say(&mirrored(request));
                return None;
            }
            "misread" => {
                say(&error(&json!({}), -32700, "Parse error"));
                return None;
            }
            "rounds" => {
                say(&if request["params"]["requestState"].is_null() {
                    result(request, json!({"resultType": "input_required", "requestState": "s"}))
                } else {
                    error(request, -32602, "Quota exceeded")
                });
                return None;
            }
            "swarm" => {
                let mut report = progress(request, 0, 1, "swarming");
                report["params"]["items"] = vec![0; 200_000].into();
                say(&report);
                say(&result(request, report["params"].take()));
                return None;
            }
            "pongs" => return Some(self.pongs.to_string()),
            "stumble" => {
                self.stumbles = true;
                say(&list_changed());
            }
            "env" => return Some(env::vars().collect::<Value>().to_string()),
            "grow" => {
                self.tools.push(tool("grown"));
                say(&list_changed());
            }
            "hang" => {
                self.hung = Some(request["id"].clone());
                say(&progress(request, 0, 1, "hanging"));
                return None;
            }
            "huge" => return Some("x".repeat(16 << 20)),
            "pid" => return Some(process::id().to_string()),
            "shout" => {
                let (noise, token) = ("x".repeat(1 << 20), env::var("API_TOKEN").unwrap());
                let args = env::args().collect::<Vec<_>>().join(" ");
                complain(&format!("{noise}\n{args}\nshouting {token}\u{1b}[2J"));
            }
            _ => return Some(spawn_grandchild().to_string()),
        }
        Some("done".into())
    }
}

fn say(message: &impl Display) {
    io::stdout().write_all(format!("{message}\n").as_bytes()).unwrap();
}

fn complain(line: &str) {
    io::stderr().write_all(format!("{line}\n").as_bytes()).unwrap();
}

/// It holds our stdout open, as what `npx` starts does.
fn spawn_grandchild() -> u32 {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(ARGS).env("MANNER", "grandchild").stdin(Stdio::null()).spawn().unwrap().id()
}

/// Outlasts any test, but not by much, should one fail to end it.
fn linger() -> ! {
    sleep(Duration::from_mins(1));
    process::exit(0)
}
