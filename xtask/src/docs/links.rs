//! Each link between the pages leads to a file, and to a heading that it has.

use std::{fs, path::Path};

use xshell::cmd;

use crate::workspace;

/// As GitHub makes it from a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (path, wanted) = link.split_once('#').unwrap_or((link, ""));
    let target = if path.is_empty() { page.into() } else { page.with_file_name("").join(path) };
    let text = fs::read_to_string(&target).unwrap_or_default();
    let mut headings = text.lines().filter_map(|line| line.strip_prefix('#'));
    target.exists()
        && (wanted.is_empty() || headings.any(|it| anchor(it.trim_start_matches('#')) == wanted))
}

#[test]
fn no_link_is_broken() {
    let shell = workspace::shell().unwrap();
    let pages =
        cmd!(shell, "git ls-files --cached --others --exclude-standard *.md").read().unwrap();
    let (mut checked, mut broken) = (0, Vec::new());
    for name in pages.lines() {
        let (page, text) = (workspace::root().join(name), shell.read_file(name).unwrap());
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            checked += 1;
            if !leads_somewhere(&page, link) {
                broken.push(format!("{name}: {link}"));
            }
        }
    }
    assert!(checked > 100 && broken.is_empty(), "of {checked} links: {broken:#?}");
}
