//! Writing the figures into their page.

use std::{fs, path::Path, thread};

use anyhow::{Context, Result};

use super::{chart, figure::Figure};

const BEGIN: &str = "<!-- Written by `cargo xtask bench --write`. -->\n";
const END: &str = "<!-- End of the figures. -->";

pub(super) fn rewrite(path: &Path, figures: &[Figure]) -> Result<()> {
    let page = fs::read_to_string(path)?;
    let around = page.split_once(BEGIN).zip(page.split_once(END));
    let ((before, _), (_, after)) =
        around.with_context(|| format!("{} has lost {BEGIN:?} or {END:?}", path.display()))?;
    let rows: Vec<_> =
        figures.iter().map(|row| format!("| {} |", row.cells().join(" | "))).collect();
    let table = format!(
        "| What | band-mcp | Beside | Target |\n| --- | --- | --- | --- |\n{}",
        rows.join("\n")
    );
    fs::write(
        path,
        format!("{before}{BEGIN}\n{table}\n\nMeasured on {}.\n\n{END}{after}", machine()?),
    )?;
    Ok(fs::write(path.with_extension("svg"), chart::draw(figures))?)
}

fn machine() -> Result<String> {
    let cpus = fs::read_to_string("/proc/cpuinfo")?;
    let field = |name| cpus.lines().find_map(|line| line.strip_prefix(name)?.split_once(": "));
    let model = field("model name").map_or("an unnamed processor", |(_, model)| model);
    let is_virtual = field("flags").is_some_and(|(_, flags)| flags.contains("hypervisor"));
    let release = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    Ok(format!(
        "{} {}cores of {model} ({}), with Linux {}",
        thread::available_parallelism()?,
        if is_virtual { "virtual " } else { "" },
        std::env::consts::ARCH,
        release.trim().split('-').next().unwrap_or_default(),
    ))
}
