//! What each crate may know, and what the release tooling needs of the manifests.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    process::Command,
};

use serde_json::Value;

/// Each package, and those of ours that it uses.
const USES: [(&str, &[&str]); 13] = [
    ("band-mcp-sanitize", &[]),
    ("band-mcp-pacing", &[]),
    ("band-mcp-process", &["sanitize"]),
    ("band-mcp-engine", &["pacing", "sanitize"]),
    ("band-mcp-api", &["pacing", "sanitize"]),
    ("band-mcp-sandbox", &[]),
    ("band-mcp-client", &["api", "engine", "pacing", "sanitize"]),
    ("band-mcp-tools", &["api", "client", "engine", "pacing", "sanitize"]),
    ("band-mcp-mount", &["engine", "pacing", "process", "sanitize"]),
    ("band-mcp-transport", &["engine", "pacing", "sanitize"]),
    ("band-mcp-local-server", &["api", "engine", "mount", "sanitize", "tools", "transport"]),
    ("band-mcp-host", &["local-server", "pacing", "process", "sanitize"]),
    (
        "band-mcp",
        &[
            "api",
            "engine",
            "host",
            "local-server",
            "mount",
            "sandbox",
            "sanitize",
            "tools",
            "transport",
        ],
    ),
];
const TLS: [&str; 6] = ["rustls", "native-tls", "openssl", "aws-lc-rs", "ring", "webpki-roots"];

fn cargo(arguments: &str) -> String {
    let mut cargo = Command::new(env!("CARGO"));
    let output = cargo.args(arguments.split(' ')).arg("--offline").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn members() -> BTreeMap<String, Value> {
    let metadata: Value =
        serde_json::from_str(&cargo("metadata --no-deps --format-version 1")).unwrap();
    let packages = metadata["packages"].as_array().unwrap().iter();
    packages.map(|package| (name(package).to_owned(), package.clone())).collect()
}

fn name(package: &Value) -> &str {
    package["name"].as_str().unwrap()
}

fn is_published(package: &Value) -> bool {
    package["publish"].is_null()
}

fn dependencies(package: &Value) -> impl Iterator<Item = &Value> {
    package["dependencies"].as_array().unwrap().iter()
}

fn on_members(package: &Value) -> impl Iterator<Item = &Value> {
    dependencies(package).filter(|dependency| dependency["path"].is_string())
}

/// Everything that a user of `package` builds. `cargo metadata` would unify the workspace's features.
fn tree(package: &str) -> BTreeSet<String> {
    let tree = cargo(&format!("tree --package {package} --edges normal --prefix none"));
    tree.lines().filter_map(|line| line.split(' ').next()).map(Into::into).collect()
}

#[test]
fn each_crate_uses_just_the_crates_of_its_row() {
    let members = members();
    let published = members.values().filter(|package| is_published(package)).map(name);
    assert_eq!(published.collect::<BTreeSet<_>>(), USES.map(|(package, _)| package).into());

    for (package, expected) in USES {
        let shipped = || dependencies(&members[package]).filter(|used| used["kind"] != "dev");
        let ours = shipped().filter_map(|used| name(used).strip_prefix("band-mcp-"));
        assert_eq!(ours.collect::<BTreeSet<_>>(), expected.iter().copied().collect(), "{package}");
        let speaks_mcp = shipped().any(|used| name(used) == "rmcp");
        let may = matches!(package, "band-mcp-mount" | "band-mcp-transport");
        assert_eq!(speaks_mcp, may, "{package}");
    }
}

#[test]
fn no_crate_builds_what_it_must_never_know() {
    let without_tls = |others: &[&'static str]| [others, &TLS].concat();
    for (package, unknown) in [
        ("band-mcp-sanitize", without_tls(&["rmcp", "http", "tokio"])),
        ("band-mcp-engine", without_tls(&["rmcp", "axum", "http", "hyper", "reqwest"])),
        ("band-mcp-api", vec!["rmcp", "axum"]),
        ("band-mcp-client", vec!["rmcp", "axum"]),
        ("band-mcp-tools", vec!["rmcp", "axum"]),
        ("band-mcp-host", vec!["agent-client-protocol-schema", "clap"]),
        ("band-mcp-mount", vec!["axum", "band-mcp-api"]),
        ("band-mcp-transport", without_tls(&["reqwest"])),
        ("band-mcp-local-server", without_tls(&["reqwest", "signal-hook-registry"])),
    ] {
        let tree = tree(package);
        assert!(tree.contains("serde_json"), "the tree of {package} was misread: {tree:?}");
        let known: Vec<_> = unknown.iter().filter(|name| tree.contains(**name)).collect();
        assert!(known.is_empty(), "{package} builds {known:?}");
    }
}

#[test]
fn release_please_can_read_every_version() {
    let members = members();
    for (package, member) in &members {
        let manifest = fs::read_to_string(member["manifest_path"].as_str().unwrap()).unwrap();
        let lines = || manifest.lines();
        let version = format!("version = {}", member["version"]);
        assert!(lines().any(|line| line == version), "{package} has no literal version");

        for used in on_members(member) {
            let (used_name, target) = (name(used), &members[name(used)]);
            let written = format!("{used_name} = {{ path = ");
            assert!(lines().any(|line| line.starts_with(&written)), "{package}: {used_name}");
            // Cargo drops a dev-dependency without a version from what it publishes.
            let expected = match target["version"].as_str().unwrap() {
                version if is_published(target) => format!("^{version}"),
                _ => "*".into(),
            };
            assert_eq!(used["req"], expected, "{package}: {used_name}");
        }
        let renamed: Vec<_> = dependencies(member).filter(|it| !it["rename"].is_null()).collect();
        assert!(renamed.is_empty(), "{package} renames {renamed:?}");
    }
}

#[test]
fn not_even_dev_dependencies_form_a_cycle() {
    let mut left = members();
    while !left.is_empty() {
        let is_leaf = |package: &&Value| on_members(package).all(|it| !left.contains_key(name(it)));
        let leaf = left.values().find(is_leaf).map(|leaf| name(leaf).to_owned());
        left.remove(&leaf.unwrap_or_else(|| panic!("a cycle among {:?}", left.keys())));
    }
}
