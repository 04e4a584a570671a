//! The team of `examples/team/coding.toml` changes a git repository in two rooms at once, and its host is killed meanwhile.

use std::{ffi::OsString, fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::{
    interop::{
        agent_clis::{self, ScriptedModel},
        band::{self, Sandbox},
        harness::Harness,
        install::Node,
        namespace::Namespace,
        process::{Process, TIMEOUT, poll},
    },
    workspace,
};

const FRUITS: [&str; 2] = ["pears", "plums"];

struct Project<'a> {
    harness: &'a Harness<'a>,
    network: &'a Namespace,
    sandbox: Sandbox,
    search_path: OsString,
    team_file: PathBuf,
    repository: PathBuf,
}

pub(super) fn run(harness: &Harness) -> Result<()> {
    let (node, network) = (Node::install(harness)?, Namespace::new(harness)?);
    let gate = harness.folder("gate")?.join("open");
    let mut script = node.script(harness, "team-model.ts");
    let mut model = harness.spawn("model", &mut network.enter(script.arg(&gate)))?;
    let url = model.read_json()?["url"].as_str().context("the model has no URL")?.to_owned();
    let project = Project::new(
        harness,
        &network,
        agent_clis::search_path(harness, &node, &ScriptedModel(&url))?,
    )?;

    let mut host = project.start_team()?;
    let rooms = project.open_two_rooms()?;
    for (room, fruit) in rooms.iter().zip(FRUITS) {
        let message =
            json!({"chat_id": room, "content": format!("Add {fruit}"), "recipients": "planner"});
        project.call("band_send_my_chat_message", &message)?;
    }
    host.until("get to work in both rooms at once", |_| {
        FRUITS.iter().all(|fruit| gate.with_extension(fruit).exists())
    })?;
    host.signal("KILL")?;
    drop(host);
    let host = project.start_team()?;
    fs::write(&gate, "")?;

    for (room, fruit) in rooms.iter().zip(FRUITS) {
        harness.check(format!("the planner reports the reviewed {fruit} after a kill"), || {
            let report = poll(TIMEOUT, || project.report_in(room));
            let report = report.with_context(|| host.stderr().unwrap_or_default())?;
            ensure!(report.ends_with(&format!("Approved Commit of {fruit}")), "it said {report:?}");
            Ok(())
        });
        harness.check(format!("that room's branch has one commit, with the {fruit} alone"), || {
            let log = project.git(&[
                "log",
                "--format=%s",
                "--name-only",
                &format!("main..band/{room}"),
            ])?;
            ensure!(log == format!("Commit of {fruit}\n\n{fruit}\n"), "its log is {log:?}");
            Ok(())
        });
    }
    harness.check("the user's checkout is untouched", || {
        let status = project.git(&["status", "--short", "--branch", "--ignored"])?;
        ensure!(status == "## main\n?? draft\n", "its status is {status:?}");
        ensure!(project.git(&["log", "--format=%s"])? == "Start\n", "it has a new commit");
        Ok(())
    });
    Ok(())
}

impl<'a> Project<'a> {
    fn new(
        harness: &'a Harness<'a>,
        network: &'a Namespace,
        search_path: OsString,
    ) -> Result<Self> {
        let sandbox =
            Sandbox::spawn(harness, &mut network.enter(&band::command(harness, &["sandbox"])?))?;
        let (example, copy) = (workspace::root().join("examples/team"), harness.folder("team")?);
        harness.run("cp", harness.command("cp").arg("-r").arg(example.join("roles")).arg(&copy))?;
        // By itself, Codex would have a second model judge each command.
        let team = fs::read_to_string(example.join("coding.toml"))?
            .replace("[\"codex-acp\"]", "[\"codex-acp\"]\nset = { mode = \"read-only\" }");
        let team_file = copy.join("coding.toml");
        fs::write(&team_file, team)?;

        let repository = harness.folder("repository")?;
        let project = Self { harness, network, sandbox, search_path, team_file, repository };
        project.git(&["init", "--initial-branch=main"])?;
        project.git(&["config", "user.name", "Dana"])?;
        project.git(&["config", "user.email", "dana@example.com"])?;
        project.git(&["commit", "--allow-empty", "--message=Start"])?;
        fs::write(project.repository.join("draft"), "")?;
        Ok(project)
    }

    fn start_team(&self) -> Result<Process> {
        let mut host = band::command(self.harness, &["run", "--approve", "all", "--team"])?;
        host.arg(&self.team_file).env("PATH", &self.search_path).current_dir(&self.repository);
        for name in ["BAND_BASE_URL", "BAND_USER_KEY"] {
            host.env(name, &self.sandbox.variables[name]);
        }
        let mut host = self.harness.spawn("team", &mut self.network.enter(&host))?;
        host.until("start its three agents", |host| {
            host.stderr().is_ok_and(|log| log.matches("is listening").count() == 3)
        })?;
        Ok(host)
    }

    /// The ids of the team's own room, and of a second one with the same agents.
    fn open_two_rooms(&self) -> Result<[String; 2]> {
        let id_of =
            |room: &Value| room["id"].as_str().map(str::to_owned).context("a room has no id");
        let rooms = self.call("band_list_my_chats", &json!({}))?;
        let mut rooms = rooms["data"].as_array().into_iter().flatten();
        let first = id_of(
            rooms.find(|room| room["title"] == "Development").context("the team has no room")?,
        )?;
        let second = id_of(&self.call("band_create_my_chat_room", &json!({}))?["data"])?;

        let members = self.call("band_list_my_chat_participants", &json!({"chat_id": first}))?;
        for agent in
            members["data"].as_array().into_iter().flatten().filter(|it| it["type"] == "Agent")
        {
            self.call(
                "band_add_my_chat_participant",
                &json!({"chat_id": second, "participant_id": agent["id"]}),
            )?;
        }
        Ok([first, second])
    }

    fn report_in(&self, room: &str) -> Result<Option<String>> {
        let page = self.call(
            "band_list_my_chat_messages",
            &json!({"chat_id": room, "message_type": "text"}),
        )?;
        let mut texts =
            page["data"].as_array().into_iter().flatten().filter_map(|it| it["content"].as_str());
        let report = texts.find(|text| text.contains("Report: ")).map(str::to_owned);
        // The agents need the cores more than this does.
        std::thread::sleep(std::time::Duration::from_millis(500));
        Ok(report)
    }

    /// Calls a tool as the owner.
    fn call(&self, tool: &str, arguments: &Value) -> Result<Value> {
        let mut call = band::command(
            self.harness,
            &["--scope", "human", "call", tool, &arguments.to_string()],
        )?;
        call.envs(&self.sandbox.variables);
        let result = self.harness.run(tool, &mut self.network.enter(&call))?;
        Ok(serde_json::from_str(&result).unwrap_or_else(|_| result.into()))
    }

    fn git(&self, arguments: &[&str]) -> Result<String> {
        self.harness
            .run("git", self.harness.command("git").args(arguments).current_dir(&self.repository))
    }
}
