//! Has the linker put the functions that most runs use side by side. Linux maps code 64 KiB at a time,
//! so scattered among the rest they would make nearly all of it resident.

use std::{env, fs, path::Path, process::Command};

const SCRIPT: &str = "hot-code.ld";

fn main() {
    println!("cargo::rerun-if-changed={SCRIPT}");
    let is = |variable, value| env::var(variable).is_ok_and(|it| it == value);
    if is("PROFILE", "release") && is("CARGO_CFG_TARGET_OS", "linux") {
        let argument = format!("-T{}/{SCRIPT}", env::var("CARGO_MANIFEST_DIR").unwrap_or_default());
        if linker_takes(&argument) == Some(true) {
            println!("cargo::rustc-link-arg-bins={argument}");
        } else {
            println!(
                "cargo::warning=the linker does not take {SCRIPT}, which costs a few MiB of memory"
            );
        }
    }
}

/// Links an empty program as cargo will link ours. LLD and GNU ld read such a script; gold does not.
fn linker_takes(argument: &str) -> Option<bool> {
    let folder = env::var_os("OUT_DIR")?;
    let source = Path::new(&folder).join("empty.rs");
    fs::write(&source, "fn main() {}").ok()?;
    let mut rustc = Command::new(env::var_os("RUSTC")?);
    rustc.arg(source).arg("--out-dir").arg(folder).arg("--target").arg(env::var_os("TARGET")?);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").ok()?.split_terminator('\x1f'));
    Some(rustc.arg(format!("-Clink-arg={argument}")).output().ok()?.status.success())
}
