//! Other people's software, installed into the cache. Nothing here needs root or starts a service.

use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use xshell::cmd;

use super::harness::{Harness, asset};
use crate::workspace;

/// The conformance suite needs Node.js 22, and this release runs TypeScript unaided.
const OLDEST_NODE: (u32, u32) = (22, 18);
const CONDA_NODE: &str = "nodejs=24.16.0";
const NODE_CONFIGURATION: [&str; 5] =
    ["biome.json", "package.json", "package-lock.json", "tsconfig.json", "tsconfig.page.json"];

/// The environment for the scripts in one folder of `xtask/interop/python`.
pub(super) struct Python {
    folder: PathBuf,
    pub(super) bin: PathBuf,
}

impl Python {
    pub(super) fn install(name: &str) -> Result<Self> {
        Ok(Self { folder: asset("python").join(name), bin: workspace::interop_env(name)? })
    }

    pub(super) fn script(&self, harness: &Harness, file: &str) -> Command {
        let mut command = harness.command(self.bin.join("python"));
        command.env("PYTHONPATH", asset("python")).arg(self.folder.join(file));
        command
    }
}

/// Node.js, and the packages of `xtask/interop/node`.
pub(super) struct Node {
    program: PathBuf,
    /// Holds `node_modules`, and in `src` a copy of the repository's TypeScript, which can so import them,
    /// and of the sandbox's page.
    pub(super) project: PathBuf,
}

impl Node {
    pub(super) fn install(harness: &Harness) -> Result<Self> {
        let shell = workspace::shell()?;
        let (program, project) = (node_program(harness)?, workspace::cache()?.join("interop-node"));
        shell.create_dir(&project)?;
        for file in NODE_CONFIGURATION {
            shell.copy_file(asset("node").join(file), &project)?;
        }
        shell.remove_path(project.join("src"))?;
        for pattern in ["xtask/*.ts", "xtask/interop/node/*.toml", "crates/sandbox/page"] {
            for file in repository_files(pattern)? {
                shell.write_file(project.join("src").join(&file), shell.read_file(&file)?)?;
            }
        }
        let (stamp, wanted) =
            (project.join("installed"), shell.read_file(project.join("package-lock.json"))?);
        if !shell.read_file(&stamp).is_ok_and(|installed| installed == wanted) {
            let bin = program.parent().context("node is in no folder")?;
            let path = format!("{}:{}", bin.display(), shell.var("PATH")?);
            let mut npm = Command::new("npm");
            npm.args(["ci", "--ignore-scripts"]).env("PATH", path).current_dir(&project);
            install(harness, "npm", &mut npm).context("this needs npm, and its registry")?;
            shell.write_file(stamp, wanted)?;
        }
        Ok(Self { program, project })
    }

    /// Runs a file of `xtask/interop/node`.
    pub(super) fn script(&self, harness: &Harness, file: &str) -> Command {
        self.run(harness, self.project.join("src/xtask/interop/node").join(file))
    }

    /// Runs a program that a package brings.
    pub(super) fn bin(&self, harness: &Harness, name: &str) -> Command {
        self.run(harness, self.project.join("node_modules/.bin").join(name))
    }

    /// The folders of Node.js itself, and of the packages' programs.
    pub(super) fn search_path(&self) -> [PathBuf; 2] {
        [self.program.with_file_name(""), self.project.join("node_modules/.bin")]
    }

    fn run(&self, harness: &Harness, file: impl AsRef<OsStr>) -> Command {
        let mut command = harness.command(&self.program);
        command.arg(file);
        command
    }
}

/// The system's Node.js if it is new enough, or else conda-forge's.
fn node_program(harness: &Harness) -> Result<PathBuf> {
    let shell = workspace::shell()?;
    let question = "process.versions.node + ' ' + process.execPath";
    let answer = cmd!(shell, "node --print {question}").read().unwrap_or_default();
    if let Some((version, path)) = answer.split_once(' ')
        && let [Ok(major), Ok(minor), ..] =
            version.split('.').map(str::parse).collect::<Vec<_>>()[..]
        && (major, minor) >= OLDEST_NODE
    {
        return Ok(path.into());
    }
    let prefix = workspace::cache()?.join(CONDA_NODE.replace('=', "-"));
    let stamp = prefix.join("installed");
    if !stamp.exists() {
        shell.remove_path(&prefix)?;
        let mut micromamba = Command::new("micromamba");
        micromamba.args(["create", "--yes", "--override-channels", "--channel", "conda-forge"]);
        install(harness, "micromamba", micromamba.arg("--prefix").arg(&prefix).arg(CONDA_NODE))
            .context("this needs Node.js 22.18 or later, or micromamba to install it")?;
        shell.write_file(stamp, "")?;
    }
    Ok(prefix.join("bin/node"))
}

/// A program of the distribution, such as `usr/sbin/nginx`: the installed one, or else unpacked from
/// the first of `packages` that holds it. The distribution's release decides its version.
pub(super) fn debian_program(harness: &Harness, file: &str, packages: &[&str]) -> Result<PathBuf> {
    let (installed, cached) =
        (Path::new("/").join(file), workspace::cache()?.join("interop-debian").join(file));
    if installed.exists() {
        return Ok(installed);
    }
    if !cached.exists() {
        let unpacked = unpack(harness, file, packages).with_context(|| {
            format!(
                "this needs /{file}: install it, or run on Debian or Ubuntu, where apt-get has it"
            )
        })?;
        fs::create_dir_all(cached.parent().context("the cache is in no folder")?)?;
        fs::copy(unpacked, cached.with_extension("part"))?;
        fs::rename(cached.with_extension("part"), &cached)?;
    }
    Ok(cached)
}

/// Unpacks `packages` into `root`, with all that they need and the system lacks.
pub(super) fn debian_tree(harness: &Harness, root: &Path, packages: &[&str]) -> Result<()> {
    let (apt, folder) = (apt_get(harness)?, harness.folder("archives")?);
    fs::create_dir(folder.join("partial"))?;
    let mut download = apt(&["install", "--download-only", "--no-install-recommends", "--yes"]);
    download.arg(format!("-oDir::Cache::Archives={}", folder.display()));
    install(harness, "apt-get install", download.arg("-oDebug::NoLocking=1").args(packages))?;
    for entry in fs::read_dir(folder)? {
        let archive = entry?.path();
        if archive.extension().is_some_and(|extension| extension == "deb") {
            install(harness, "dpkg", Command::new("dpkg").arg("--extract").arg(archive).arg(root))?;
        }
    }
    Ok(())
}

/// Makes commands of `apt-get` that use fresh package lists of their own. The system's may be
/// missing or stale, and only root can update those.
fn apt_get(harness: &Harness) -> Result<impl Fn(&[&str]) -> Command> {
    let lists = harness.folder("apt-lists")?;
    fs::create_dir(lists.join("partial"))?;
    let apt = move |arguments: &[&str]| {
        let mut apt = Command::new("apt-get");
        apt.arg(format!("-oDir::State::Lists={}", lists.display()));
        apt.arg(format!("-oDir::Cache={}", lists.display())).args(arguments);
        apt
    };
    install(harness, "apt-get update", &mut apt(&["update"]))?;
    Ok(apt)
}

fn unpack(harness: &Harness, file: &str, packages: &[&str]) -> Result<PathBuf> {
    let apt = apt_get(harness)?;
    let from = |package| -> Result<PathBuf> {
        let folder = harness.folder(package)?;
        install(harness, "apt-get download", apt(&["download", package]).current_dir(&folder))?;
        let archive = fs::read_dir(&folder)?.next().context("apt-get downloaded nothing")??.path();
        install(harness, "dpkg", Command::new("dpkg").arg("--extract").arg(archive).arg(&folder))?;
        folder.join(file).canonicalize().with_context(|| format!("{package} does not hold it"))
    };
    let mut outcome = Err(anyhow::anyhow!("no package is known to hold it"));
    for package in packages {
        outcome = outcome.or_else(|_| from(package));
    }
    outcome
}

fn install(harness: &Harness, name: &str, command: &mut Command) -> Result<()> {
    harness.spawn(name, command)?.finish_slow_work().map(drop)
}

/// The files that match `pattern` and that git does not ignore, relative to the root.
pub(super) fn repository_files(pattern: &str) -> Result<Vec<PathBuf>> {
    let shell = workspace::shell()?;
    let files =
        cmd!(shell, "git ls-files --cached --others --exclude-standard {pattern}").read()?;
    Ok(files.lines().map(PathBuf::from).filter(|file| shell.path_exists(file)).collect())
}
