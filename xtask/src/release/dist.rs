//! `cargo xtask dist`: what users install without Rust, for this platform. All of it holds one binary.

use std::{
    env::{self, consts},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use xshell::{Shell, cmd};

use super::{COMMAND, PACKAGE, PYTHON_PACKAGE, bundle};
use crate::{
    node_package::{self, NPM},
    workspace,
};

/// Those that a release has builds for, as Node.js names them.
const PLATFORMS: [(&str, &str); 5] = [
    ("darwin", "arm64"),
    ("darwin", "x64"),
    ("linux", "arm64"),
    ("linux", "x64"),
    ("win32", "x64"),
];
const MATURIN: &str = "maturin==1.17.0";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Pack the debug build that the tests share, which is quick to make and slow to run
    #[arg(long)]
    debug: bool,
}

pub(super) struct Artifacts {
    pub(super) wheel: PathBuf,
    /// The package with the API, and the one with the binary.
    pub(super) npm: [PathBuf; 2],
    pub(super) bundle: PathBuf,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let folder = workspace::root().join("target/dist");
    build(&folder, args.debug)?;
    for file in workspace::shell()?.read_dir(folder)? {
        println!("Wrote {}", file.display());
    }
    Ok(())
}

/// Replaces all that `folder` holds.
pub(super) fn build(folder: &Path, is_debug: bool) -> Result<Artifacts> {
    let shell = workspace::shell()?;
    shell.remove_path(folder)?;
    shell.create_dir(folder)?;
    let (os, cpu) = platform()?;
    let (wheel, binary) = wheel(&shell, folder, is_debug)?;
    let npm = npm_packages(&shell, folder, &binary, (os, cpu))?;
    let bundle = folder.join(format!("{COMMAND}-{os}-{cpu}.mcpb"));
    bundle::pack(&[(os, &binary)], &bundle)?;
    Ok(Artifacts { wheel, npm, bundle })
}

pub(super) fn platform() -> Result<(&'static str, &'static str)> {
    let os = match consts::OS {
        "macos" => "darwin",
        "windows" => "win32",
        os => os,
    };
    match consts::ARCH {
        "x86_64" => Ok((os, "x64")),
        "aarch64" => Ok((os, "arm64")),
        other => bail!("there are no packages for {other}"),
    }
}

/// The wheel, and the binary out of it.
fn wheel(shell: &Shell, folder: &Path, is_debug: bool) -> Result<(PathBuf, PathBuf)> {
    let bin = workspace::python_env("maturin", &[MATURIN])
        .with_context(|| format!("cannot install {MATURIN}; it takes python3 and PyPI"))?;
    let (scratch, _in_package) = (shell.create_temp_dir()?, shell.push_dir(PYTHON_PACKAGE));
    let maturin = cmd!(shell, "{bin}/maturin build --out {folder}");
    if is_debug {
        let cargo = cargo_as_tested(shell, scratch.path())?;
        maturin.env("CARGO", cargo).args(["--profile=dev", "--compression-level=1"]).run()?;
    } else {
        maturin.arg("--release").run()?;
    }

    let wheel = shell.read_dir(folder)?.pop().context("maturin wrote no wheel")?;
    let unpacked = scratch.path().join("wheel");
    cmd!(shell, "{bin}/python -m zipfile --extract {wheel} {unpacked}").quiet().run()?;
    let name = format!("{COMMAND}{}", consts::EXE_SUFFIX);
    let mut scripts =
        shell.read_dir(unpacked)?.into_iter().map(|it| it.join("scripts").join(&name));
    let binary = folder.join(&name);
    shell
        .copy_file(scripts.find(|it| it.exists()).context("the wheel has no command")?, &binary)?;
    make_executable(&binary)?;
    if is_debug {
        // It saves most of the time that each further archive takes.
        cmd!(shell, "strip {binary}").quiet().run()?;
    }
    Ok((wheel, binary))
}

/// A `cargo` that answers maturin's `cargo rustc` with the tests' build. maturin's own would select
/// other features, and so compile every dependency again.
fn cargo_as_tested(shell: &Shell, folder: &Path) -> Result<PathBuf> {
    let (file, cargo) =
        (folder.join("cargo"), env::var("CARGO").unwrap_or_else(|_| "cargo".into()));
    let build = format!("build --message-format=json {}", workspace::AS_TESTED.join(" "));
    let script = format!(
        "#!/bin/sh\nexport CARGO='{cargo}'\n\
         if [ \"$1\" = rustc ]; then cd '{}' && set -- {build}; fi\n\
         exec \"$CARGO\" \"$@\"\n",
        workspace::root().display(),
    );
    shell.write_file(&file, script)?;
    make_executable(&file)?;
    Ok(file)
}

#[cfg_attr(not(unix), expect(unused_variables, reason = "Windows has no such bit"))]
pub(super) fn make_executable(file: &Path) -> Result<()> {
    #[cfg(unix)]
    std::fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    Ok(())
}

/// npm's filter for spam often refuses a new name that holds "win32".
fn platform_package(os: &str, cpu: &str) -> String {
    format!("{PACKAGE}-{}-{cpu}", os.replace("win32", "windows"))
}

fn npm_packages(
    shell: &Shell,
    folder: &Path,
    binary: &Path,
    (os, cpu): (&str, &str),
) -> Result<[PathBuf; 2]> {
    let pack = |project: &Path, manifest: &Value| -> Result<PathBuf> {
        shell.write_file(project.join("package.json"), format!("{manifest:#}\n"))?;
        let _in_project = shell.push_dir(project);
        let pack = cmd!(shell, "{NPM} pack --loglevel=error --pack-destination {folder}");
        Ok(folder.join(pack.read()?))
    };
    let project = node_package::build()?;
    let mut main: Value = serde_json::from_str(&shell.read_file(project.join("package.json"))?)?;

    let mut platform = json!({
        "name": platform_package(os, cpu),
        "version": main["version"],
        "description": format!("The binary of {PACKAGE} for {os} on {cpu}"),
        "license": main["license"],
        "os": [os],
        "cpu": [cpu],
        "preferUnplugged": true,
    });
    if os == "linux" {
        platform["libc"] = json!(["glibc"]);
    }
    if let Some(repository) = main.get("repository") {
        platform["repository"] = repository.clone();
    }
    let scratch = shell.create_temp_dir()?;
    shell.copy_file(binary, scratch.path())?;
    shell.copy_file("LICENSE", scratch.path())?;

    // Only a release, which has a repository, names the other platforms' packages: no install may
    // ask for one that is not published.
    let platforms = if main.get("repository").is_some() { &PLATFORMS[..] } else { &[(os, cpu)] };
    for (os, cpu) in platforms {
        main["optionalDependencies"][platform_package(os, cpu)] = main["version"].clone();
    }
    if let Value::Object(fields) = &mut main {
        fields.retain(|field, _| !["scripts", "devDependencies"].contains(&field.as_str()));
    }
    Ok([pack(&project, &main)?, pack(scratch.path(), &platform)?])
}
