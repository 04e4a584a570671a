//! The tables in the page of settings, written from the command's own table.

#[allow(dead_code, reason = "the manual needs only a part of it")]
#[path = "../../../crates/band-mcp/src/settings/table.rs"]
mod table;

use std::fmt::Write;

use anyhow::{Context, Result};

use self::table::{Kind, Setting, Trust};

pub(super) const PAGE: &str = "docs/reference/settings.md";
const START: &str = "Edit that, not this. -->\n";
const END: &str = "<!-- End of the written part. -->";
const HEADER: &str = "| Flag | Variable | In a team file | Default | From `./.env` | Meaning |\n| --- | --- | --- | --- | --- | --- |";

/// `page`, with current tables between its two markers.
pub(super) fn render(page: &str) -> Result<String> {
    let lost = || format!("{PAGE} has lost one of the comments around its tables");
    let (before, rest) = page.split_once(START).with_context(lost)?;
    let (_, after) = rest.split_once(END).with_context(lost)?;
    let mut tables = String::new();
    for settings in table::ALL.chunk_by(|a, b| a.topic == b.topic) {
        writeln!(tables, "\n## {}\n\n{HEADER}", settings[0].topic)?;
        for setting in settings {
            writeln!(tables, "| {} |", row(setting).join(" | "))?;
        }
    }
    Ok(format!("{before}{START}{tables}\n{END}{after}"))
}

fn row(setting: &Setting) -> [String; 6] {
    let code = |text: &str| if text.is_empty() { String::new() } else { format!("`{text}`") };
    let short = setting.short.map(|short| format!("`-{short}`, ")).unwrap_or_default();
    let default = match (setting.kind, setting.default) {
        (Kind::Switch, "") => "off".into(),
        (_, default) => code(default),
    };
    let trust = match setting.trust {
        _ if setting.variable.is_none() => "",
        Trust::Never => "No",
        Trust::WithItsKeys => "With its keys",
        Trust::UnlessItExposesAKey => "Unless it exposes a key",
        Trust::Always => "Yes",
    };
    let stop = if setting.details.is_empty() { "" } else { "." };
    [
        short + &code(&setting.dashed_flag()),
        code(setting.variable.unwrap_or_default()),
        code(&setting.field().unwrap_or_default()),
        default,
        trust.into(),
        format!("{}{stop}{}", setting.help, setting.details),
    ]
}

#[cfg(test)]
mod tests {
    use super::{PAGE, render, table};

    #[test]
    fn the_page_is_current() {
        let page = crate::workspace::shell().unwrap().read_file(PAGE).unwrap();
        assert!(render(&page).unwrap() == page, "{PAGE} is out of date: run `cargo xtask docs`");
    }

    #[test]
    fn a_flag_is_named_like_its_setting() {
        for setting in table::ALL {
            let name = setting.name.to_lowercase().replace('_', "-");
            assert!(setting.flag.is_none_or(|flag| flag == name), "{setting:?}");
        }
    }
}
