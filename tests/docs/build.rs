//! Turns the Rust examples of each page of the docs into a function, which `src/lib.rs` compiles.

use std::{
    env,
    error::Error,
    fmt::Write,
    fs,
    path::{Path, PathBuf},
};

/// What the pages take for granted, and explain in their prose.
const GIVEN: &str = "
    let Given { agent_key, key, token, room, room_id, band, engine, my_tools, ctrl_c } = given;
";

fn main() -> Result<(), Box<dyn Error>> {
    let mut code = String::new();
    for page in pages()? {
        println!("cargo::rerun-if-changed={}", page.display());
        let text = fs::read_to_string(&page)?.replace("\r\n", "\n");
        let blocks = text.split("\n```rust\n").skip(1);
        let examples: Vec<_> = blocks.filter_map(|block| block.split("\n```").next()).collect();
        if examples.is_empty() {
            continue;
        }
        let name = page.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let (name, body) = (name.trim_matches('_').to_lowercase(), examples.join("\n"));
        writeln!(code, "async fn {name}(given: Given<'_>) -> Outcome {{{GIVEN}{body}\nOk(())\n}}")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("examples.rs"), code)?)
}

fn pages() -> Result<Vec<PathBuf>, Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../../docs");
    let mut pages = vec![PathBuf::from("../../README.md")];
    for entry in fs::read_dir("../../docs")?.chain(fs::read_dir("../../docs/reference")?) {
        pages.push(entry?.path());
    }
    for entry in fs::read_dir("../../crates")? {
        pages.push(entry?.path().join("README.md"));
    }
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    Ok(pages)
}
