use serde_json::json;

use crate::shell::Shell;

/// The command itself, as another server.
fn twin() -> serde_json::Value {
    json!({"name": "twin", "command": env!("CARGO_BIN_EXE_band-mcp"), "args": ["--sandbox", "--allow", "band_no_reply"]})
}

#[test]
fn the_list_works_however_it_was_pasted() {
    let list = json!([twin()]);
    let pasted = [
        format!("\u{feff}{list:#}\r\n").replace('\n', "\r\n"),
        format!("'{list}'"),
        format!(" \"{list}\" "),
        json!(list.to_string()).to_string(),
        twin().to_string(),
        json!({"mcpServers": {"twin": twin(), "off": {"disabled": true}}}).to_string(),
    ];
    for text in pasted {
        assert_eq!(
            Shell::keyless().set("BAND_MCP_SERVERS", &text).tools("--allow 'twin*'"),
            ["twin__band_no_reply"],
            "{text}"
        );
    }
    for quote in ["", "'", "\""] {
        let shell = Shell::keyless();
        shell.write(
            "mine.env",
            format!("BAND_MCP_SERVERS={quote}{list:#}{quote}\nBAND_MCP_ALLOW=twin*"),
        );
        assert_eq!(shell.tools("--env-file mine.env"), ["twin__band_no_reply"], "{quote}");
    }
}

#[test]
fn a_fault_is_named_and_no_value_is_repeated() {
    for (text, cause) in [
        (r#"[{"name": "a", "url": "hunter2"} {}]"#, "line 1"),
        ("[{“name”: “hunter2”}]", "curly quotes"),
        ("[{name: a, url: hunter2}]", "shell"),
        (r#""hunter2""#, "JSON"),
        (r#"[{"url": "hunter2"}]"#, "entry 1 needs a `name`"),
        (r#"[{"name": "a", "url": "hunter2"}]"#, "\"a\""),
        (r#"[{"name": "a", "url": "hunter2", "command": "x"}]"#, "does not go with"),
        (r#"[{"name": "a", "command": "x", "args": "hunter2"}]"#, "`args`"),
        (r#"[{"name": "a", "command": "x", "env": {"PIN": ["hunter2"]}}]"#, "\"PIN\""),
        (
            r#"[{"name": "a", "url": "hunter2", "headers": [{"name": "X-Key: hunter2"}]}]"#,
            "\"X-Key\"",
        ),
        (r#"[{"name": "a", "url": "hunter2", "headers": {"Version": 5}}]"#, "\"Version\""),
        (r#"[{"name": "a", "url": "hunter2", "type": "sse"}]"#, "legacy SSE"),
    ] {
        Shell::new()
            .set("BAND_MCP_SERVERS", text)
            .run("")
            .refused(&["BAND_MCP_SERVERS", cause])
            .hides("hunter2");
    }
}

#[test]
fn doctor_and_tools_say_which_server_is_down() {
    let mut shell = Shell::new();
    shell.set(
        "BAND_MCP_SERVERS",
        json!([twin(), {"name": "gone", "command": "no-such-program"}]).to_string(),
    );

    let report = shell.run("doctor");
    assert_eq!(report.status, 1);
    assert!(
        report.stdout.contains("ok    server twin") && report.stdout.contains("FAIL  server gone"),
        "{report:#?}"
    );
    let listing = shell.run("tools");
    assert!(
        listing.success().contains("twin__band_no_reply")
            && listing.stderr.contains("\"gone\" are missing")
    );
    assert_eq!(shell.run("call twin__band_no_reply").json()["status"], "no_reply");
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_leaves_no_child_behind() {
    use std::{
        process::{Command, Stdio},
        thread::sleep,
        time::Duration,
    };

    for (line, signal) in [("tools", "INT"), ("doctor", "TERM"), ("", "HUP")] {
        let mut shell = Shell::new();
        let deaf = json!([{"name": "deaf", "command": "/bin/sh", "args": ["-c", "echo $$ > pid; exec /bin/sleep 60"]}]);
        shell.set("BAND_MCP_SERVERS", deaf.to_string());
        let mut command = shell.command(line);
        let mut server = command
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let _open = server.stdin.take();
        let started = (0..2_000).find_map(|_| {
            sleep(Duration::from_millis(10));
            std::fs::read_to_string(shell.path("pid")).ok().filter(|pid| pid.ends_with('\n'))
        });

        Command::new("/bin/sh")
            .args(["-c", &format!("kill -{signal} {}", server.id())])
            .status()
            .unwrap();
        assert!(server.wait().unwrap().code().is_some(), "{signal} was not handled");
        let status = format!("/proc/{}/status", started.unwrap().trim());
        let has_ended = |_| {
            sleep(Duration::from_millis(10));
            std::fs::read_to_string(&status).ok().is_none_or(|status| status.contains("zombie"))
        };
        assert!((0..1_000).any(has_ended), "{signal} left a child behind");
    }
}

#[test]
fn doctor_shows_why_a_child_ended_when_asked_to() {
    let mut shell = Shell::new();
    let keyless = json!([{"name": "keyless", "command": env!("CARGO_BIN_EXE_band-mcp")}]);
    let report = shell
        .set("BAND_MCP_SERVERS", keyless.to_string())
        .set("BAND_LOG_LEVEL", "debug")
        .run("doctor");
    assert!(
        report.status == 1 && report.stderr.contains("BAND_AGENT_KEY is not set"),
        "{report:#?}"
    );
}
