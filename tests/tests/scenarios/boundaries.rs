//! What each crate may know, and what the release tooling needs of the manifests.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
    process::Command,
};

use serde_json::Value;

/// Each package, and those of ours that it uses.
const USES: [(&str, &[&str]); 10] = [
    ("band-mcp-sanitize", &[]),
    ("band-mcp-engine", &["sanitize"]),
    ("band-mcp-api", &["sanitize"]),
    ("band-mcp-sandbox", &[]),
    ("band-mcp-tools", &["api", "engine", "sanitize"]),
    ("band-mcp-mount", &["engine", "sanitize"]),
    ("band-mcp-transport", &["engine", "mount", "sanitize"]),
    ("band-mcp-local-server", &["api", "engine", "sanitize", "tools", "transport"]),
    ("band-mcp-host", &["local-server", "sanitize"]),
    (
        "band-mcp",
        &["api", "engine", "host", "local-server", "sandbox", "sanitize", "tools", "transport"],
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

/// The first segment of each path that `source` imports from `parent`, which is `crate` or `super`.
fn imports(source: &str, parent: &str) -> Vec<String> {
    let start = format!("\nuse {parent}::");
    let mut names = Vec::new();
    for statement in source.split(&start).skip(1).filter_map(|rest| rest.split(';').next()) {
        let mut depth = 0;
        let paths = statement.trim_start_matches('{').split(|character| {
            depth += i32::from(character == '{') - i32::from(character == '}');
            character == ',' && depth == 0
        });
        let firsts = paths.filter_map(|path| path.trim().split([':', '}']).next());
        names.extend(firsts.filter(|name| !name.is_empty()).map(String::from));
    }
    names
}

/// The source of a file, or of all the files in a folder.
fn source(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(files) => files.map(|file| source(&file.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

#[test]
fn the_modules_of_tools_host_mount_and_the_http_server_form_no_cycle() {
    for (folder, parent) in [
        ("tools/src", "crate"),
        ("host/src", "crate"),
        ("mount/src", "crate"),
        ("transport/src/http", "super"),
    ] {
        let files = fs::read_dir(format!("{}/../crates/{folder}", env!("CARGO_MANIFEST_DIR")));
        let mut left = BTreeMap::new();
        for path in files.unwrap().map(|file| file.unwrap().path()) {
            let module = path.file_stem().unwrap().to_str().unwrap().to_owned();
            let mut used = imports(&source(&path), parent);
            used.retain(|name| *name != module);
            left.insert(module, used);
        }
        assert!(left.values().any(|used| !used.is_empty()), "{folder} was misread");
        // An item of the parent is never done, since the parent imports its modules.
        let mut done = BTreeSet::new();
        while !left.is_empty() {
            let leaf = left.iter().find(|(_, used)| used.iter().all(|it| done.contains(it)));
            let leaf = leaf.unwrap_or_else(|| panic!("a cycle in {folder}: {left:?}")).0.clone();
            left.remove(&leaf);
            done.insert(leaf);
        }
    }
}
