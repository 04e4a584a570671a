//! The bundle for Claude Desktop: binaries, and a manifest that asks for the settings.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use xshell::{Shell, cmd};

use super::{COMMAND, dist::make_executable, members::Member};
use crate::{node_package::NPM, workspace};

const MCPB: &str = "@anthropic-ai/mcpb@2.1.2";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The binary for macOS. A bundle cannot choose by processor, so it must be universal
    #[arg(long)]
    darwin: PathBuf,
    /// The binary for Windows
    #[arg(long)]
    win32: PathBuf,
    /// The .mcpb file to write
    output: PathBuf,
}

pub(crate) fn run(Args { darwin, win32, output }: &Args) -> Result<()> {
    pack(&[("darwin", darwin), ("win32", win32)], output)
}

/// `binaries` has one for each operating system, as Node.js names them.
pub(super) fn pack(binaries: &[(&str, &Path)], output: &Path) -> Result<()> {
    let shell = workspace::shell()?;
    let scratch = shell.create_temp_dir()?;
    let folder = scratch.path();
    let mut manifest: Value =
        serde_json::from_str(&shell.read_file("packages/bundle/manifest.json")?)?;
    let command = Member::all()?.into_iter().find(|member| member.name == COMMAND);
    manifest["version"] = command.context("the workspace has no command")?.version.into();
    manifest["compatibility"]["platforms"] = binaries.iter().map(|(os, _)| *os).collect();

    let server = &mut manifest["server"];
    for (position, &(os, binary)) in binaries.iter().enumerate() {
        let entry = format!("{os}/{COMMAND}{}", if os == "win32" { ".exe" } else { "" });
        shell.create_dir(folder.join(os))?;
        shell.copy_file(binary, folder.join(&entry))?;
        make_executable(&folder.join(&entry))?;
        let (command, args) = launch(os, &format!("${{__dirname}}/{entry}"));
        if position == 0 {
            server["entry_point"] = entry.into();
            server["mcp_config"]["command"] = command.into();
            server["mcp_config"]["args"] = args.into();
        } else {
            server["mcp_config"]["platform_overrides"][os] =
                json!({"command": command, "args": args});
        }
    }
    shell.write_file(folder.join("manifest.json"), format!("{manifest:#}\n"))?;
    shell.copy_file("LICENSE", folder)?;
    let mcpb = mcpb(&shell)?;
    Ok(cmd!(shell, "node {mcpb}/cli/cli.js pack {folder} {output}").ignore_stdout().run()?)
}

/// The command and its arguments. Claude Desktop may unpack a bundle without the executable bit.
fn launch(os: &str, binary: &str) -> (String, Vec<String>) {
    if os == "win32" {
        return (binary.into(), Vec::new());
    }
    let script = r#"[ -x "$0" ] || chmod +x "$0"; exec "$0" "$@""#;
    ("/bin/sh".into(), vec!["-c".into(), script.into(), binary.into()])
}

/// The folder of the scripts of Anthropic's packer.
pub(super) fn mcpb(shell: &Shell) -> Result<PathBuf> {
    let name = MCPB.trim_start_matches("@anthropic-ai/");
    let folder = workspace::cached(shell, name, "npm and its registry", |folder| {
        let install =
            cmd!(shell, "{NPM} install --ignore-scripts --no-audit --no-fund --loglevel=error");
        Ok(install.arg("--prefix").arg(folder).arg(MCPB).run()?)
    })?;
    Ok(folder.join("node_modules/@anthropic-ai/mcpb/dist"))
}
