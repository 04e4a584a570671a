//! No two modules of a crate depend on each other, directly or through others.
//!
//! Modules are compared with their siblings, each together with all that it holds. A module and its own
//! children may use each other.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

type ItemPath = Vec<String>;
/// Each module's path, and the whole paths of what it imports from its own crate.
type Imports = BTreeMap<ItemPath, Vec<ItemPath>>;

fn read_sources(path: &Path, module: &[String], sources: &mut BTreeMap<ItemPath, String>) {
    for entry in fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()) {
        let name = entry.file_stem().unwrap().to_str().unwrap();
        let mut inner = module.to_vec();
        if !["lib", "main", "mod"].contains(&name) {
            inner.push(name.into());
        }
        if name == "tests" {
            continue;
        }
        if entry.is_dir() {
            read_sources(&entry, &inner, sources);
        } else if entry.extension().is_some_and(|extension| extension == "rs") {
            sources.insert(inner, fs::read_to_string(entry).unwrap());
        }
    }
}

/// The paths that a tree such as `a::{b, c::{d, e}}` names.
fn expand(tree: &str) -> Vec<ItemPath> {
    let segments = |path: &str| -> ItemPath {
        let path = path.split(" as ").next().unwrap();
        path.split("::").map(str::trim).filter(|it| !it.is_empty()).map(Into::into).collect()
    };
    let Some((prefix, rest)) = tree.split_once('{') else { return vec![segments(tree)] };
    let mut depth = 0;
    let branches = rest.trim_end().strip_suffix('}').unwrap().split(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth == 0
    });
    let tails = branches.filter(|branch| !branch.trim().is_empty()).flat_map(expand);
    tails.map(|tail| [segments(prefix), tail].concat()).collect()
}

fn imports_of(sources: &BTreeMap<ItemPath, String>) -> Imports {
    let mut imports = Imports::new();
    for (module, source) in sources {
        let source = source.replace("\npub use ", "\nuse ").replace("\npub(crate) use ", "\nuse ");
        let trees = source.split("\nuse ").skip(1).filter_map(|rest| rest.split(';').next());
        let whole = |path: ItemPath| {
            let ups = path.iter().take_while(|segment| *segment == "super").count();
            let is_child = sources.contains_key(&[module, &path[..1]].concat());
            match path[0].as_str() {
                "crate" => Some(path[1..].to_vec()),
                "self" => Some([module, &path[1..]].concat()),
                _ if ups > 0 || is_child => {
                    Some([&module[..module.len() - ups], &path[ups..]].concat())
                }
                _ => None,
            }
        };
        imports.insert(module.clone(), trees.flat_map(expand).filter_map(whole).collect());
    }
    imports
}

/// The module that defines `item`, through any re-exports.
fn home<'a>(item: &'a [String], imports: &'a Imports) -> &'a [String] {
    let depth = (0..=item.len()).rev().find(|&depth| imports.contains_key(&item[..depth])).unwrap();
    let (module, name) = (&item[..depth], item.get(depth));
    let reexport = imports[module].iter().find(|import| import.last() == name && **import != item);
    reexport.map_or(module, |import| home(import, imports))
}

/// What is left once every module that is in no cycle, and leads to none, has been taken away.
fn cycles(sources: &BTreeMap<ItemPath, String>) -> BTreeMap<String, BTreeSet<String>> {
    let imports = imports_of(sources);
    let mut uses = BTreeMap::<String, BTreeSet<String>>::new();
    for (module, items) in &imports {
        for used in items.iter().map(|item| home(item, &imports)) {
            let shared = module.iter().zip(used).take_while(|(a, b)| a == b).count();
            if shared < module.len() && shared < used.len() {
                uses.entry(module[..=shared].join("::"))
                    .or_default()
                    .insert(used[..=shared].join("::"));
            }
        }
    }
    loop {
        let is_leaf = |used: &BTreeSet<String>| used.iter().all(|other| !uses.contains_key(other));
        let Some((leaf, _)) = uses.iter().find(|(_, used)| is_leaf(used)) else { return uses };
        uses.remove(&leaf.clone());
    }
}

#[test]
fn no_crate_has_a_cycle_of_modules() {
    for folder in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../crates")).unwrap() {
        let (source, mut sources) = (folder.unwrap().path().join("src"), BTreeMap::new());
        read_sources(&source, &[], &mut sources);
        assert_eq!(cycles(&sources), BTreeMap::new(), "in {}", source.display());
    }
}

#[test]
fn a_cycle_is_found_through_a_reexport_and_a_nested_module() {
    let sources = [
        (vec![], "\npub use a::Thing;"),
        (vec!["a"], "\nuse crate::{b::{inner::Part, Other}, c};"),
        (vec!["b"], ""),
        (vec!["b", "inner"], "\nuse super::super::Thing;"),
        (vec!["c"], ""),
    ];
    let sources =
        sources.map(|(path, source)| (path.into_iter().map(Into::into).collect(), source.into()));
    assert_eq!(cycles(&sources.into()).into_keys().collect::<Vec<_>>(), ["a", "b"]);
}
