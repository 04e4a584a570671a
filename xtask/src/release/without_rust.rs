//! Installing what `dist` builds, as a user without Rust does.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use xshell::{Cmd, Shell, cmd};

use super::{
    COMMAND, PACKAGE, PYTHON_PACKAGE, bundle,
    dist::{self, Artifacts},
    install::{SETTINGS, ask},
};
use crate::{node_package, workspace};

const UV: &str = "uv==0.13.15";
/// Prints the command of the bundle in a folder, as Claude Desktop makes it from a user's answers.
const EXPAND_MANIFEST: &str = "
    const [mcpb, extensionPath] = process.argv.slice(1);
    const { getMcpConfigForManifest } = await import(`${mcpb}/index.js`);
    const manifest = JSON.parse(fs.readFileSync(`${extensionPath}/manifest.json`));
    const given = { systemDirs: {}, userConfig: { agent_key: 'band_a_unused' }, pathSeparator: '/' };
    console.log(JSON.stringify(await getMcpConfigForManifest({ manifest, extensionPath, ...given })));
";

/// A server as a client's configuration gives it.
#[derive(Deserialize)]
struct Entry {
    command: PathBuf,
    args: Vec<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

impl Entry {
    fn command<'a>(&self, shell: &'a Shell) -> Cmd<'a> {
        shell.cmd(&self.command).args(&self.args).envs(&self.env)
    }
}

pub(super) fn check(scratch: &Path, is_debug: bool) -> Result<()> {
    let Artifacts { wheel, npm, bundle } = dist::build(&scratch.join("dist"), is_debug)?;
    let shell = workspace::shell()?;
    let mcpb = bundle::mcpb(&shell)?;
    let path = shell.var("PATH")?;
    let has_rust = |folder: &PathBuf| ["cargo", "rustc"].iter().any(|it| folder.join(it).exists());
    let folders = env::split_paths(&path).filter(|folder| !has_rust(folder));
    // Last, since that environment also holds a `python3`.
    shell.set_var("PATH", env::join_paths(folders.chain([workspace::python_env("uv", &[UV])?]))?);
    shell.set_var("BAND_EMBED_BINARY", "");
    shell.set_var("UV_CACHE_DIR", scratch.join("uv-cache"));
    shell.change_dir(scratch);

    through_pip(&shell, "pip", &wheel.display().to_string())?;
    through_uvx(&shell, &wheel)?;
    through_npm(&shell, &npm)?;
    from_bundle(&shell, &mcpb, &bundle)
}

/// Installs `requirement` into a new environment called `name`.
pub(super) fn through_pip(shell: &Shell, name: &str, requirement: &str) -> Result<()> {
    let bin = shell.current_dir().join(name).join("bin");
    cmd!(shell, "python3 -m venv {name}").run()?;
    cmd!(shell, "{bin}/pip install --quiet --disable-pip-version-check {requirement}").run()?;
    ask(name, shell.cmd(bin.join(COMMAND)).args(SETTINGS))?;
    let is_typed = "import importlib.resources as r; r.read_text('band_mcp_rs', 'py.typed')";
    cmd!(shell, "{bin}/python -W ignore -c {is_typed}").quiet().run()?;
    run_example(name, &shell.cmd(bin.join("python")).arg(python_example(shell)?))
}

fn through_uvx(shell: &Shell, wheel: &Path) -> Result<()> {
    let uvx = || cmd!(shell, "uvx --quiet --from {wheel}");
    ask("uvx", uvx().arg(COMMAND).args(SETTINGS))?;
    run_example("uvx", &uvx().arg("python").arg(python_example(shell)?))?;
    configuration_outlasts_cache(shell, "uvx", uvx().arg(COMMAND), "uv-cache")
}

fn through_npm(shell: &Shell, packages: &[PathBuf; 2]) -> Result<()> {
    let project = node_package::build()?;
    cmd!(shell, "npm exec --prefix {project} -- tsc --project {project}/examples").quiet().run()?;
    // With an empty cache and no network, an install can download nothing.
    let _cache = shell.push_env("npm_config_cache", shell.current_dir().join("npm-cache"));
    let _offline = shell.push_env("npm_config_offline", "true");
    let [main, platform] = packages;
    let npx = || cmd!(shell, "npx --yes --package={main} --package={platform} {COMMAND}");
    ask("npx", npx().args(SETTINGS))?;
    configuration_outlasts_cache(shell, "npx", npx(), "npm-cache")?;

    let _in_adapter = shell.push_dir(shell.create_dir("npm")?);
    shell.write_file("package.json", json!({"type": "module"}).to_string())?;
    shell.copy_file(project.join("examples/build/adapter.js"), ".")?;
    let zod = project.join("node_modules/zod");
    cmd!(shell, "npm install --loglevel=error --ignore-scripts {packages...} {zod}").run()?;
    let types = format!("node_modules/{PACKAGE}/dist/index.d.ts");
    ensure!(shell.path_exists(&types), "npm: {types} is missing");
    run_example("npm", &cmd!(shell, "node adapter.js"))
}

/// What `config` prints under a launcher must work once the launcher's cache has been replaced.
fn configuration_outlasts_cache(
    shell: &Shell,
    launcher: &str,
    ours: Cmd,
    cache: &str,
) -> Result<()> {
    let printed = ours.args(SETTINGS).args(["config", "claude-desktop"]).ignore_stderr().read()?;
    let entry =
        Entry::deserialize(&serde_json::from_str::<Value>(&printed)?["mcpServers"]["band"])?;
    ensure!(entry.command.ends_with(launcher), "under {launcher}, `config` printed {printed}");
    shell.remove_path(cache)?;
    ask(&format!("{launcher}, by its configuration"), entry.command(shell))
}

fn from_bundle(shell: &Shell, mcpb: &Path, bundle: &Path) -> Result<()> {
    let folder = shell.current_dir().join("bundle");
    cmd!(shell, "node {mcpb}/cli/cli.js unpack {bundle} {folder}").ignore_stdout().run()?;
    cmd!(shell, "node {mcpb}/cli/cli.js validate {folder}/manifest.json").run()?;
    // As Claude Desktop may leave it.
    let binary = folder.join(dist::platform()?.0).join(COMMAND);
    cmd!(shell, "chmod a-x {binary}").run()?;
    let expand = cmd!(shell, "node --input-type=module --eval {EXPAND_MANIFEST} {mcpb} {folder}");
    let entry: Entry = serde_json::from_str(&expand.read()?)?;

    let client = json!({"name": "install-check", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    let server = entry.command(shell).env("BAND_BASE_URL", "http://127.0.0.1:9");
    let response = server.stdin(format!("{request}\n")).read()?;
    ensure!(response.contains("band_check_inbox"), "bundle: `initialize` got {response}");
    ask("bundle", entry.command(shell).arg("--sandbox"))
}

/// A copy, so that nothing in the checkout can be imported beside it.
fn python_example(shell: &Shell) -> Result<&'static str> {
    shell.copy_file(workspace::root().join(PYTHON_PACKAGE).join("examples/adapter.py"), ".")?;
    Ok("adapter.py")
}

fn run_example(name: &str, example: &Cmd) -> Result<()> {
    let output = example.read().with_context(|| format!("{name}: the example failed"))?;
    for expected in [r#"{"room":"lobby","notes":["Ship on Friday"]}"#, "You said: Hello"] {
        ensure!(output.contains(expected), "{name}: {expected} is not in\n{output}");
    }
    println!("{name}: the embedding example ran");
    Ok(())
}
