//! Writing the repository's address into what a release publishes. The sources name none, so that they
//! are right wherever they are hosted.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xshell::Shell;

use super::{COMMAND, agreement::SERVER, members::Member};
use crate::workspace;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The repository on GitHub, as OWNER/NAME
    repository: String,
}

pub(crate) fn run(Args { repository }: &Args) -> Result<()> {
    let shell = workspace::shell()?;
    for (path, text) in files(&shell, repository)? {
        shell.write_file(&path, text)?;
        println!("{} now names {repository}", path.display());
    }
    Ok(())
}

/// Each file that must name `repository`, with its new text.
pub(super) fn files(shell: &Shell, repository: &str) -> Result<Vec<(PathBuf, String)>> {
    let is_word = |word: &str| {
        !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    let parts = repository.split_once('/').filter(|(owner, name)| is_word(owner) && is_word(name));
    parts.with_context(|| format!("{repository:?} is not of the form OWNER/NAME"))?;
    let (url, name) =
        (format!("https://github.com/{repository}"), format!("io.github.{repository}"));

    let mut server: Value = serde_json::from_str(&shell.read_file(SERVER)?)?;
    server["name"] = name.as_str().into();
    server["repository"] = json!({"url": url, "source": "github"});
    let mut files = vec![(SERVER.into(), format!("{server:#}\n"))];
    for member in Member::of(shell)?.into_iter().filter(Member::is_published) {
        ensure!(member.repository.is_none(), "{} names a repository already", member.name);
        let path = member.folder().join("Cargo.toml");
        let manifest = shell.read_file(&path)?;
        let rest = manifest.strip_prefix("[package]\n");
        let rest = rest.with_context(|| format!("{} must open with [package]", path.display()))?;
        files.push((path, format!("[package]\nrepository = \"{url}\"\n{rest}")));
        if member.name == COMMAND {
            // The MCP registry takes this line on crates.io as proof that the crate is ours.
            let path = member.folder().join("README.md");
            let readme = shell.read_file(&path)?;
            files.push((path, format!("{readme}\nFor the MCP registry: `mcp-name: {name}`\n")));
        }
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::{Member, files, workspace};

    #[test]
    fn every_published_file_gets_the_same_address() {
        let shell = workspace::shell().unwrap();
        let written = files(&shell, "ada/chat").unwrap();
        let holds =
            |path: &Path, text| written.iter().any(|(at, all)| at == path && all.contains(text));
        for member in Member::all().unwrap() {
            let line = "\nrepository = \"https://github.com/ada/chat\"\n";
            assert_eq!(holds(&member.folder().join("Cargo.toml"), line), member.is_published());
        }
        assert!(holds(Path::new("server.json"), r#""name": "io.github.ada/chat""#));
        assert!(holds(Path::new("crates/band-mcp/README.md"), "mcp-name: io.github.ada/chat"));
        assert!(files(&shell, "https://github.com/ada/chat").is_err());
    }
}
