//! Real MCP servers mounted in the command: called, killed under load, and ended with it.

use std::{
    process::Command,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
    thread,
};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

use crate::interop::{
    band::{self, FrontDoor},
    client::Client,
    harness::Harness,
    http::{Http, TOKEN, free_port, origin, until_listening},
    install::{Node, Python},
    process::{self, Process, TIMEOUT, poll},
};

pub(super) fn run(harness: &Harness) -> Result<()> {
    let (python_1, python_2) = (Python::install("sdk1")?, Python::install("sdk2")?);
    let node = Node::install(harness)?;
    let listening = |name, port, command: &mut Command| -> Result<Process> {
        let mut server = harness.spawn(name, command)?;
        until_listening(&mut server, port)?;
        Ok(server)
    };
    let python_server = |python: &Python, port: u16| {
        listening("python-server", port, python.script(harness, "server.py").arg(port.to_string()))
    };
    let (sdk1_port, sdk2_port, everything_port) = (free_port()?, free_port()?, free_port()?);
    let mut sdk1 = python_server(&python_1, sdk1_port)?;
    let _sdk2 = python_server(&python_2, sdk2_port)?;
    let mut everything = node.script(harness, "everything-on-loopback.ts");
    everything.env("PORT", everything_port.to_string());
    let _everything = listening("everything", everything_port, &mut everything)?;
    let second = FrontDoor::start(harness, "second", band::serve(harness, 0)?.arg("--sandbox"))?;

    let on_port = |name: &str, port| json!({"name": name, "url": origin(port) + "/mcp"});
    let servers = json!([
        on_port("everything", everything_port),
        on_port("sdk1", sdk1_port),
        on_port("sdk2", sdk2_port),
        {"name": "second", "url": second.url(), "headers": {"Authorization": format!("Bearer {TOKEN}")}},
        child("everything_child", node.bin(harness, "mcp-server-everything").arg("stdio")),
        child("sdk2_child", &python_2.script(harness, "server.py")),
    ]);
    let mut command = band::serve(harness, 0)?;
    command.arg("--sandbox").env("BAND_MCP_SERVERS", servers.to_string());
    let mut door = FrontDoor::start(harness, "command", &mut command)?;
    let http = door.http();
    until_ready(&http)?;

    let mut client =
        Client::connect(harness, python_2.script(harness, "client.py"), &door.connection("http"))?;
    call_each(harness, &mut client);
    client.close()?;

    let ask = |tool| http.call(tool, &json!({}));
    harness.check("a server with sessions is killed and restarted under load", || {
        let session = ask("sdk1__session")?;
        under_load(&door, "sdk1__echo", || {
            sdk1.signal("KILL")?;
            poll(TIMEOUT, || Ok((http.status("/readyz")? == 503).then_some(())))
                .context("/readyz did not notice")?;
            python_server(&python_1, sdk1_port).map(|restarted| sdk1 = restarted)
        })?;
        ensure!(ask("sdk1__session")? != session, "the session outlived its server");
        Ok(())
    });
    harness.check("a child is killed under load, and started again", || {
        let pid = ask("sdk2_child__pid")?;
        under_load(&door, "sdk2_child__echo", || {
            ensure!(process::signal(pid.parse()?, "KILL"), "it could not be killed");
            poll(TIMEOUT, || Ok(ask("sdk2_child__pid").ok().filter(|new| *new != pid))).map(drop)
        })
    });
    harness.check("no child outlives the command", || {
        let pid = ask("sdk2_child__pid")?.parse()?;
        door.process.signal("TERM")?;
        door.process.finish()?;
        ensure!(!process::signal(pid, "0"), "process {pid} is still there");
        Ok(())
    });
    Ok(())
}

fn call_each(harness: &Harness, client: &mut Client) {
    let hello = json!({"message": "grüße 🦀"});
    let nothing = json!({});
    let calls = [
        ("everything__echo", &hello, "grüße 🦀"),
        ("everything__get-sum", &json!({"a": 19, "b": "23"}), "42"),
        ("everything_child__echo", &hello, "grüße 🦀"),
        ("sdk1__echo", &hello, "grüße 🦀"),
        ("sdk2__echo", &hello, "grüße 🦀"),
        ("sdk2__protocol", &nothing, "2026-07-28"),
        ("sdk2_child__protocol", &nothing, "2026-07-28"),
        ("second__band_get_participants", &json!({"chat_id": "lobby"}), "dana/echo"),
    ];
    for (tool, arguments, expected) in calls {
        harness.check(tool, || {
            let text = client.call(tool, arguments)?;
            ensure!(text.contains(expected), "{text:?} does not hold {expected:?}");
            Ok(())
        });
    }
    for server in ["everything", "everything_child"] {
        harness.check(format!("{server} keeps its images and structured content"), || {
            let picture = client.result(&format!("{server}__get-tiny-image"), &nothing)?;
            let mut blocks = picture["content"].as_array().into_iter().flatten();
            ensure!(blocks.any(|block| block["mimeType"] == "image/png"), "no image: {picture}");
            let city = json!({"location": "Chicago"});
            let weather = client.result(&format!("{server}__get-structured-content"), &city)?;
            ensure!(weather["structuredContent"]["temperature"].is_number(), "not kept: {weather}");
            Ok(())
        });
    }
    harness.check("a mounted tool's failure stays one", || {
        let result = client.result("second__band_get_participants", &json!({"chat_id": "none"}))?;
        ensure!(result["isError"] == true, "{result}");
        Ok(())
    });
}

/// Runs `outage` while Band's tools and `echo` are called without pause. Band's must never fail, and
/// `echo` must work again afterwards.
fn under_load(door: &FrontDoor, echo: &str, outage: impl FnOnce() -> Result<()>) -> Result<()> {
    let (stop, sent, echoed) = (AtomicBool::new(false), AtomicUsize::new(0), AtomicUsize::new(0));
    let advance = |counter: &AtomicUsize| {
        let goal = counter.load(Ordering::Relaxed) + 20;
        poll(TIMEOUT, || Ok((counter.load(Ordering::Relaxed) >= goal).then_some(())))
    };
    let keep_sending = |http: Http| -> Result<()> {
        while !stop.load(Ordering::Relaxed) {
            let content = format!("{echo} {}", sent.fetch_add(1, Ordering::Relaxed));
            let message = json!({"chat_id": "lobby", "content": content, "mentions": ["@dana"]});
            http.call("band_send_message", &message).context("a tool of Band's failed")?;
        }
        Ok(())
    };
    let keep_echoing = |http: Http| {
        while !stop.load(Ordering::Relaxed) {
            match http.call(echo, &json!({"message": "ping"})) {
                Ok(text) if text == "ping" => drop(echoed.fetch_add(1, Ordering::Relaxed)),
                _ => thread::sleep(process::PAUSE),
            }
        }
    };
    thread::scope(|scope| {
        let senders = [door.http(), door.http()].map(|http| scope.spawn(|| keep_sending(http)));
        for http in [door.http(), door.http()] {
            scope.spawn(|| keep_echoing(http));
        }
        let outcome = (advance(&echoed).and_then(|()| outage()))
            .and_then(|()| until_ready(&door.http()))
            .and_then(|()| advance(&echoed).context("its tools did not come back"))
            .and_then(|()| advance(&sent).context("Band's tools stalled"));
        stop.store(true, Ordering::Relaxed);
        for sender in senders {
            sender.join().map_err(|_| anyhow!("a sender panicked"))??;
        }
        outcome
    })
}

fn until_ready(http: &Http) -> Result<()> {
    poll(TIMEOUT, || Ok((http.status("/readyz")? == 200).then_some(())))
        .with_context(|| format!("not every server is up: {:?}", http.get("/readyz")))
}

/// The entry of `BAND_MCP_SERVERS` that starts `command`.
fn child(name: &str, command: &Command) -> Value {
    let arguments: Vec<_> = command.get_args().map(|argument| argument.to_string_lossy()).collect();
    json!({"name": name, "command": command.get_program().to_string_lossy(), "args": arguments})
}
