//! nginx, configured as `docs/deploying.md` shows, before two replicas and one sandbox.

use std::{
    collections::HashMap,
    fs,
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering},
    thread::{self, ScopedJoinHandle},
};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

use crate::{
    interop::{
        band::{self, FrontDoor, Sandbox},
        client::Client,
        harness::Harness,
        http::{Http, TOKEN, free_port, origin, until_listening},
        install::{Python, debian_program},
        process::{Process, TIMEOUT, poll},
        scenario,
    },
    workspace,
};

const MESSAGES: usize = 2000;
const SENDERS: usize = 16;
const HOST: &str = "band.example.com";
const SENDS: [&str; 2] = ["band_mcp_calls_total", "band_send_message"];

pub(super) fn run(harness: &Harness) -> Result<()> {
    let mut sandbox = Sandbox::start(harness)?;
    let variables = sandbox.variables.clone();
    let replica = |port| {
        let mut command = band::serve(harness, port)?;
        FrontDoor::start(harness, "replica", command.envs(&variables).env("ALLOWED_HOSTS", HOST))
    };
    let ports = [free_port()?, free_port()?];
    let (steady, mut restarting) = (replica(ports[0])?, replica(ports[1])?);
    let (_nginx, front) = nginx(harness, ports)?;

    let python = Python::install("sdk2")?;
    for (transport, route) in [("http", "mcp"), ("sse", "sse")] {
        let name = format!("a client works through nginx over {transport}");
        harness.check(&name, || {
            let headers = json!({"Authorization": format!("Bearer {TOKEN}")});
            let to =
                json!({"type": transport, "url": format!("{front}/{route}"), "headers": headers});
            let mut client = Client::connect(harness, python.script(harness, "client.py"), &to)?;
            scenario::in_new_room(&mut client, &name)?;
            scenario::verify(&mut sandbox.process, &name)?;
            client.close()
        });
    }

    // The signal and the restart each happen while messages are on their way.
    let mut outcomes = send(&front, 0..1000, || {
        ensure!(restarting.http().metric(&SENDS)? > 2, "nginx does not use both replicas");
        restarting.process.signal("TERM")
    })?;
    harness.check("a replica exits with 0 on SIGTERM", || restarting.process.finish().map(drop));
    outcomes.extend(send(&front, 1000..1600, || replica(ports[1]).map(|back| restarting = back))?);
    outcomes.extend(send(&front, 1600..MESSAGES, || Ok(()))?);

    let copies = stored(&sandbox)?;
    let copies = |number: usize| copies.get(&number).copied().unwrap_or(0);
    let (acknowledged, unanswered): (Vec<_>, Vec<_>) =
        outcomes.iter().partition(|(_, outcome)| outcome.is_ok());
    harness.check(format!("all {} acknowledged messages are stored", acknowledged.len()), || {
        let lost: Vec<_> = acknowledged.iter().filter(|(number, _)| copies(*number) == 0).collect();
        ensure!(lost.is_empty(), "{} are lost, such as #{}", lost.len(), lost[0].0);
        Ok(())
    });
    harness.check(format!("none of {} messages is stored twice", outcomes.len()), || {
        let doubled: Vec<_> = (0..MESSAGES).filter(|&number| copies(number) > 1).collect();
        ensure!(doubled.is_empty(), "{} are, such as #{}", doubled.len(), doubled[0]);
        Ok(())
    });
    // nginx may write to a connection just as the replica closes it, and rightly does not try again.
    harness.check("only calls that cross the signal fail", || {
        ensure!(unanswered.len() <= SENDERS, "{} failed: {:?}", unanswered.len(), unanswered[0]);
        Ok(())
    });
    harness.check("both replicas serve afterwards", || {
        let sends = [steady.http().metric(&SENDS)?, restarting.http().metric(&SENDS)?];
        ensure!(sends.iter().all(|&sends| sends >= 100), "they sent {sends:?} messages");
        Ok(())
    });
    Ok(())
}

/// Sends each message once, and runs `midway` when half of them are under way.
fn send(
    front: &str,
    numbers: Range<usize>,
    midway: impl FnOnce() -> Result<()>,
) -> Result<Vec<(usize, Result<String>)>> {
    let next = AtomicUsize::new(numbers.start);
    let sender = || {
        let http = Http::new(front).with_token().header("Host", HOST);
        let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|n| numbers.contains(n));
        let post = |number| {
            let message =
                json!({"chat_id": "lobby", "content": format!("#{number}"), "mentions": ["@dana"]});
            (number, http.call("band_send_message", &message))
        };
        std::iter::from_fn(take).map(post).collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        let senders: Vec<_> = (0..SENDERS).map(|_| scope.spawn(sender)).collect();
        let half = numbers.start.midpoint(numbers.end);
        let done = poll(TIMEOUT, || Ok((next.load(Ordering::Relaxed) >= half).then_some(())))
            .and_then(|()| midway())
            .and_then(|()| {
                poll(TIMEOUT, || {
                    Ok(senders.iter().all(ScopedJoinHandle::is_finished).then_some(()))
                })
            });
        next.store(numbers.end, Ordering::Relaxed);
        done?;
        let mut outcomes = Vec::new();
        for sender in senders {
            outcomes.extend(sender.join().map_err(|_| anyhow!("a sender panicked"))?);
        }
        Ok(outcomes)
    })
}

/// How many copies of each message the platform holds, as its own API tells.
fn stored(sandbox: &Sandbox) -> Result<HashMap<usize, usize>> {
    let variables = &sandbox.variables;
    let api =
        Http::new(&variables["BAND_BASE_URL"]).header("X-API-Key", &variables["BAND_USER_KEY"]);
    let (mut copies, mut cursor) = (HashMap::new(), String::new());
    loop {
        let page = api.get(&format!("/api/v1/me/chats/lobby/messages?limit=100{cursor}"))?;
        let page: Value = serde_json::from_str(&page)?;
        for message in page["data"].as_array().context("a page without data")? {
            let number = message["content"].as_str().and_then(|text| text.rsplit_once('#'));
            let (_, number) = number.with_context(|| format!("nobody sent {message}"))?;
            *copies.entry(number.parse()?).or_default() += 1;
        }
        let Some(next) = page["metadata"]["next_cursor"].as_str() else { return Ok(copies) };
        cursor = format!("&cursor={next}");
    }
}

/// Starts nginx with the documented configuration, on other ports. Returns it and its origin.
fn nginx(harness: &Harness, replicas: [u16; 2]) -> Result<(Process, String)> {
    let program = debian_program(harness, "usr/sbin/nginx", &["nginx"])?;
    let guide = fs::read_to_string(workspace::root().join("docs/deploying.md"))?;
    let block = guide.split_once("```nginx").and_then(|(_, rest)| rest.split_once("```"));
    let mut site = block.context("docs/deploying.md shows no nginx configuration")?.0.to_owned();
    let port = free_port()?;
    for (shown, used) in [(8001, replicas[0]), (8002, replicas[1]), (8080, port)] {
        let shown = format!("127.0.0.1:{shown}");
        ensure!(site.contains(&shown), "the documented configuration does not mention {shown}");
        site = site.replace(&shown, &format!("127.0.0.1:{used}"));
    }
    let temporary = ["client_body", "fastcgi", "proxy", "scgi", "uwsgi"]
        .map(|kind| format!("{kind}_temp_path {kind};"))
        .join(" ");
    let config = format!(
        "daemon off; pid nginx.pid; error_log stderr; events {{}}\n\
         http {{ access_log off; {temporary} {site} }}"
    );
    let folder = harness.folder("nginx")?;
    fs::write(folder.join("nginx.conf"), config)?;
    let mut command = harness.command(program);
    command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(&folder);
    let mut nginx = harness.spawn("nginx", &mut command)?;
    until_listening(&mut nginx, port)?;
    Ok((nginx, origin(port)))
}
