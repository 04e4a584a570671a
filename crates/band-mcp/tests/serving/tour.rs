//! Runs `docs/tour.md`. A `text` block is what the `sh` block before it prints; `…` stands for anything.

use std::{env, fs, path::Path, process::Stdio};

use band_mcp_tests::PATIENCE;
use tokio::{process::Command, time::timeout};
use wildmatch::WildMatchPattern;

use crate::process::PROGRAM;

const SEPARATOR: &str = "--- end of block ---";
/// Lets the tests pass on a machine without `jq`, of which the tour uses only `jq -r .field`.
const JQ: &str =
    r#"command -v jq >/dev/null || jq() { sed "s/.*\"${2#.}\":\"\([^\"]*\)\".*/\1/"; }"#;

/// Each shell block, with its expected output.
fn steps(tour: &str) -> Vec<(&str, &str)> {
    let mut steps = Vec::new();
    for block in tour.split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("sh", script) => steps.push((script, "")),
            ("text", output) => steps.last_mut().unwrap().1 = output,
            (other, _) => panic!("a block of {other:?} would go unchecked"),
        }
    }
    steps
}

#[tokio::test]
async fn the_tour_does_what_it_says() {
    let tour = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/tour.md");
    let (tour, folder) = (fs::read_to_string(tour).unwrap(), tempfile::tempdir().unwrap());
    let steps = steps(&tour);
    let end_of_block = format!("echo '{SEPARATOR}'\n");
    let script: String = steps.iter().flat_map(|(script, _)| [*script, &end_of_block]).collect();
    let stop_the_sandbox = "trap 'kill $sandbox 2>/dev/null || true' EXIT";
    let programs = Path::new(PROGRAM).parent().unwrap().display();
    let log = folder.path().join("stderr");

    let shell = Command::new("sh")
        .args(["-ec", &format!("{stop_the_sandbox}\n{JQ}\n{script}")])
        .env_clear()
        .env("PATH", format!("{programs}:{}", env::var("PATH").unwrap()))
        .env("TMPDIR", folder.path())
        .current_dir(&folder)
        .stdout(Stdio::piped())
        .stderr(fs::File::create(&log).unwrap())
        .kill_on_drop(true)
        .spawn();
    let output = timeout(2 * PATIENCE, shell.unwrap().wait_with_output()).await.unwrap().unwrap();
    assert!(output.status.success(), "{}", fs::read_to_string(log).unwrap());

    let stdout = String::from_utf8(output.stdout).unwrap();
    let printed: Vec<_> = stdout.split_terminator(&format!("{SEPARATOR}\n")).collect();
    assert!(steps.len() >= 5 && printed.len() == steps.len(), "{stdout}");
    for ((script, expected), printed) in steps.into_iter().zip(printed) {
        assert_eq!(printed.lines().count(), expected.lines().count(), "{script}\n{printed}");
        for (expected, printed) in expected.lines().zip(printed.lines()) {
            let pattern = WildMatchPattern::<'…', '\0'>::new(expected);
            assert!(pattern.matches(printed), "{script}\nshows   {expected}\nprinted {printed}");
        }
    }
}
