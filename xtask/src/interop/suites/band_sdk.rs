//! An unmodified agent of Band's SDK lives in our sandbox.

use std::{thread, time::Duration};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::interop::{
    band::Sandbox,
    harness::{Harness, asset},
    http::Http,
    install::Python,
    process::{Process, poll},
};

/// Under the minute after which the SDK polls, so that only the socket can have woken it.
const TIME_TO_ANSWER: Duration = Duration::from_secs(40);
/// For the SDK to finish catching up by REST, after which it hears only of pushes.
const TIME_TO_SETTLE: Duration = Duration::from_secs(1);

pub(super) fn run(harness: &Harness) -> Result<()> {
    let python = Python::install("band-sdk")?;
    let sandbox = Sandbox::with_world(harness, &asset("python/band-sdk/world.toml"))?;
    let dana = User::new(&sandbox)?;
    let start = |name| {
        let mut command = python.script(harness, "agent.py");
        // The SDK's lock against a second runtime on one machine is a file in this folder.
        command.arg(name).envs(&sandbox.variables).env("TMPDIR", harness.folder("tmp")?);
        let mut agent = harness.spawn(name, &mut command)?;
        expect_line(&mut agent, "started")?;
        anyhow::Ok(agent)
    };

    let backlog = [dana.tell("lobby", "one")?, dana.tell("lobby", "two")?];
    let mut agent = start("First")?;
    harness.check("it answers a backlog, in order", || {
        dana.until_processed("lobby", &backlog[1])?;
        dana.expect_answers("lobby", &["First heard one", "First heard two"])
    });
    harness.check("it answers a pushed message", || dana.converse("lobby", "First", "three"));
    harness.check("it answers in a room that it was just added to", || {
        let room = dana.open_room()?;
        dana.converse(&room, "First", "welcome")
    });
    harness.check("it obeys stop and play", || stop_and_play(&dana, &mut agent));
    harness.check("it obeys an interrupt", || interrupt(&dana, &mut agent));
    harness.check("it comes back after a dropped socket", || {
        // The world's fault cuts the socket in place of this room's first push.
        dana.converse("flaky", "First", "missed")?;
        dana.converse("flaky", "First", "pushed")
    });
    harness.check("it understood every push", || {
        let log = agent.stderr()?;
        let complaint = log.lines().find(|line| line.starts_with("ERROR:band."));
        complaint.map_or(Ok(()), |line| anyhow::bail!("it logged {line}"))
    });
    harness.check("it stays down when superseded", || {
        let _second = start("Second")?;
        expect_line(&mut agent, "ended")?;
        ensure!(agent.stderr()?.contains("session.already_connected"), "it was not told why");
        dana.converse("lobby", "Second", "who is there")
    });
    Ok(())
}

fn stop_and_play(dana: &User, agent: &mut Process) -> Result<()> {
    let room = &dana.open_room()?;
    dana.tell(room, "slowly")?;
    expect_line(agent, "began")?;
    dana.until("the working indicator", &format!("chats/{room}"), |room| {
        room["work_status"] == "working"
    })?;
    dana.post(&format!("chats/{room}/agents/stop"), &json!({}))?;
    expect_line(agent, "cancelled")?;
    let missed = dana.tell(room, "meanwhile")?;
    thread::sleep(TIME_TO_SETTLE);
    dana.expect_answers(room, &[])?;

    dana.post(&format!("chats/{room}/agents/play"), &json!({}))?;
    dana.until_processed(room, &missed)?;
    dana.expect_answers(room, &["First heard slowly", "First heard meanwhile"])
}

fn interrupt(dana: &User, agent: &mut Process) -> Result<()> {
    let room = &dana.open_room()?;
    let message = dana.tell(room, "slowly")?;
    expect_line(agent, "began")?;
    let executions = format!("agents/{}/executions", dana.agent);
    let execution = id(&dana.get(&executions)?[0])?;
    dana.post(&format!("{executions}/{execution}/interrupt"), &json!({}))?;
    expect_line(agent, "cancelled")?;
    dana.until_processed(room, &message)?;
    dana.expect_answers(room, &[])
}

fn expect_line(agent: &mut Process, expected: &str) -> Result<()> {
    let line = agent.read_line()?;
    ensure!(line == expected, "the agent printed {line:?}, not {expected:?}");
    Ok(())
}

fn id(item: &Value) -> Result<String> {
    Ok(item["id"].as_str().with_context(|| format!("{item} has no id"))?.to_owned())
}

/// The agent's owner, on Band's API for people.
struct User {
    http: Http,
    agent: String,
}

impl User {
    fn new(sandbox: &Sandbox) -> Result<Self> {
        let variable = |name| sandbox.variables.get(name).with_context(|| format!("no {name}"));
        let http = Http::new(&format!("{}/api/v1/me/", variable("BAND_BASE_URL")?))
            .header("X-API-Key", variable("BAND_USER_KEY")?);
        Ok(Self { http, agent: variable("BAND_AGENT_ID")?.clone() })
    }

    fn open_room(&self) -> Result<String> {
        let room = id(&self.post("chats", &json!({"chat": {"title": "New"}}))?)?;
        let newcomer = json!({"participant": {"participant_id": self.agent}});
        self.post(&format!("chats/{room}/participants"), &newcomer)?;
        Ok(room)
    }

    fn tell(&self, room: &str, text: &str) -> Result<String> {
        let message = json!({"message": {"content": text, "mentions": [{"id": self.agent}]}});
        id(&self.post(&format!("chats/{room}/messages"), &message)?)
    }

    /// Says `text` to an idle agent. The runtime called `name` must answer it, once.
    fn converse(&self, room: &str, name: &str, text: &str) -> Result<()> {
        thread::sleep(TIME_TO_SETTLE);
        let mut expected = self.answers(room)?;
        expected.push(format!("{name} heard {text}"));
        self.until_processed(room, &self.tell(room, text)?)?;
        self.expect_answers(room, &expected.iter().map(String::as_str).collect::<Vec<_>>())
    }

    fn expect_answers(&self, room: &str, expected: &[&str]) -> Result<()> {
        let answers = self.answers(room)?;
        ensure!(answers == expected, "it said {answers:?}, not {expected:?}");
        Ok(())
    }

    /// All that the agent posted, oldest first, less each leading mention.
    fn answers(&self, room: &str) -> Result<Vec<String>> {
        let messages = self.get(&format!("chats/{room}/messages?limit=100"))?;
        let own =
            messages.as_array().into_iter().flatten().filter(|m| m["sender_id"] == self.agent);
        let texts = own.rev().filter_map(|message| message["content"].as_str());
        Ok(texts.map(|text| text.split_once("]] ").map_or(text, |(_, rest)| rest).into()).collect())
    }

    fn until_processed(&self, room: &str, message: &str) -> Result<()> {
        let path = format!("chats/{room}/messages?around={message}&limit=1");
        self.until("the mark `processed`", &path, |found| {
            found[0]["metadata"]["delivery_status"][&self.agent]["status"] == "processed"
        })
    }

    fn until(&self, what: &str, path: &str, holds: impl Fn(&Value) -> bool) -> Result<()> {
        poll(TIME_TO_ANSWER, || Ok(holds(&self.get(path)?).then_some(())))
            .with_context(|| format!("waiting for {what}"))
    }

    fn get(&self, path: &str) -> Result<Value> {
        Ok(serde_json::from_str::<Value>(&self.http.get(path)?)?["data"].take())
    }

    fn post(&self, path: &str, body: &Value) -> Result<Value> {
        Ok(serde_json::from_str::<Value>(&self.http.post(path, body)?)?["data"].take())
    }
}
