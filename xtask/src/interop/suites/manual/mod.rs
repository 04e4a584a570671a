//! Every command in the README and the guides does what its page says. `CONTRIBUTING.md` has the conventions.

mod page;

use std::{ffi::OsString, fs, path::Path};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use self::page::{Recipe, is_in};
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

/// The tour has a test of its own, and the others are for maintainers.
const OTHER_PAGES: [&str; 3] = ["tour.md", "architecture.md", "releasing.md"];
const ENDED: &str = "The recipe has ended with status";
/// What a host, a server and a sandbox print once they are ready.
const READY: [&str; 3] = [" is listening", "\"sse_url\"", "export BAND_API_KEY"];

/// Someone who follows the manual.
struct Reader<'a> {
    harness: &'a Harness<'a>,
    network: Namespace,
    search_path: OsString,
}

pub(super) fn run(harness: &Harness) -> Result<()> {
    let (node, network) = (Node::install(harness)?, Namespace::new(harness)?);
    let mut model =
        harness.spawn("model", &mut network.enter(&node.script(harness, "hosted-model.ts")))?;
    let url = model.read_json()?["url"].as_str().context("the model has no URL")?.to_owned();
    let search_path = agent_clis::search_path(harness, &node, &ScriptedModel(&url))?;
    let reader = Reader { harness, network, search_path };

    let shell = workspace::shell()?;
    let mut pages = shell.read_dir("docs")?;
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    pages.retain(|page| !OTHER_PAGES.iter().any(|other| page.ends_with(other)));
    for path in [workspace::root().join("README.md")].iter().chain(&pages) {
        let name = path.file_name().unwrap_or_default().display();
        let page = shell.read_file(path)?;
        let recipes = page::recipes(&page).with_context(|| name.to_string())?;
        ensure!(
            !recipes.is_empty() || !page.contains("```sh"),
            "{name} has only commands that nobody runs"
        );
        for recipe in recipes {
            let command =
                recipe.script.lines().find(|line| !line.starts_with("export")).unwrap_or_default();
            harness.check(format!("{name}: {command}"), || reader.follow(&recipe));
        }
    }
    Ok(())
}

impl Reader<'_> {
    fn follow(&self, recipe: &Recipe) -> Result<()> {
        let mut sandbox = self.network.enter(&band::command(self.harness, &["sandbox"])?);
        let sandbox = Sandbox::spawn(self.harness, &mut sandbox)?;
        let platform = &sandbox.variables["BAND_BASE_URL"];
        if recipe.script.contains("band-mcp watch") {
            self.say(platform, "lobby", "@dana/scout Wake up")?;
        }
        let mut shell = self.start(recipe, &sandbox)?;
        shell.until("end or get ready", |shell| {
            let output = shell.output();
            let is_ready = READY.iter().any(|words| output.contains(words));
            output.contains(ENDED)
                || (is_ready && recipe.output.iter().all(|line| is_in(&output, line)))
        })?;

        let output = shell.output();
        ensure!(
            !output.contains(ENDED) || output.contains(&format!("{ENDED} 0")),
            "it has failed\n{output}"
        );
        for line in &recipe.output {
            ensure!(is_in(&output, line), "it did not print {line:?}\n{output}");
        }
        if recipe.script.contains(" run ") {
            ensure!(output.contains(READY[0]), "no agent is listening\n{output}");
            let transcript = || shell.output() + &sandbox.process.output();
            self.talk_to_the_host(recipe, &output, platform, transcript)
                .with_context(transcript)?;
        }
        Ok(())
    }

    /// Starts the script in a new git repository that has the examples, with the sandbox's keys for the reader's own.
    fn start(&self, recipe: &Recipe, sandbox: &Sandbox) -> Result<Process> {
        let folder = self.harness.folder("project")?;
        self.fill(&folder, recipe)?;
        let script = recipe
            .script
            .replace("cargo run -p band-mcp --", "band-mcp")
            .replace("band_a_…", &sandbox.variables["BAND_AGENT_KEY"])
            .replace("band_u_…", &sandbox.variables["BAND_USER_KEY"]);
        let opening =
            format!("exec </dev/null; trap exit TERM; trap 'echo {ENDED} $? >&2; wait' EXIT");

        // `timeout` passes SIGTERM on to all that the script has started.
        let mut shell = self.harness.command("timeout");
        shell.args(["600", "sh", "-ec", &format!("{opening}\n{script}")]).current_dir(folder);
        shell
            .envs(&sandbox.variables)
            .env("PATH", &self.search_path)
            .env("HOME", self.harness.folder("home")?);
        self.harness.spawn("recipe", &mut self.network.enter(&shell))
    }

    fn fill(&self, folder: &Path, recipe: &Recipe) -> Result<()> {
        let script = "cp -r \"$0\" . && rm -rf examples/team/converter && git init -q && \
                      git -c user.name=Dana -c user.email=dana@example.com commit -q --allow-empty -m Start";
        let mut shell = self.harness.command("sh");
        shell.args(["-c", script]).arg(workspace::root().join("examples")).current_dir(folder);
        self.harness.run("project", &mut shell)?;
        for (name, content) in &recipe.files {
            fs::write(folder.join(name), content)?;
        }
        Ok(())
    }

    fn talk_to_the_host(
        &self,
        recipe: &Recipe,
        log: &str,
        platform: &str,
        transcript: impl Fn() -> String,
    ) -> Result<()> {
        let word_after = |words| log.split_once(words)?.1.split_whitespace().next();
        let platform = word_after("Watch the sandbox at ").unwrap_or(platform);
        let room = word_after(", with the id ").unwrap_or("lobby");
        let hear = |line: &str| {
            let said = poll(TIMEOUT, || Ok(is_in(&transcript(), line).then_some(())));
            said.with_context(|| format!("nobody said {line:?}"))
        };
        for line in &recipe.chat {
            match line.strip_prefix("dana: ") {
                Some(text) => self.say(platform, room, text)?,
                None => hear(line)?,
            }
        }
        if recipe.chat.is_empty() {
            let agent = log.split_once(READY[0]).and_then(|(before, _)| before.rsplit_once('@'));
            let (_, agent) = agent.context("the log names no agent")?;
            self.say(platform, room, &format!("@{agent} Who is here?"))?;
            hear(&format!("] {agent}: @dana …"))?;
            ensure!(!transcript().contains("[band-mcp]"), "the host has answered in its place");
        }
        Ok(())
    }

    /// As Dana. `text` starts with a mention.
    fn say(&self, platform: &str, room: &str, text: &str) -> Result<()> {
        let message =
            json!({"chat_id": room, "content": text, "recipients": text.split(' ').next()});
        let mut call = band::command(
            self.harness,
            &["--scope", "human", "call", "band_send_my_chat_message"],
        )?;
        call.arg(message.to_string())
            .env("BAND_BASE_URL", platform)
            .env("BAND_USER_KEY", "band_u_sandbox_dana");
        self.harness.run("say", &mut self.network.enter(&call)).map(drop)
    }
}
