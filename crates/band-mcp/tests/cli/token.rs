//! The token that the command makes and keeps for HTTP on loopback.
#![cfg(unix)]

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    process::Command,
};

use crate::shell::Shell;

const CONFIG: &str = "--state-dir \"Dana's state\" -t http config claude-code";
const FILE: &str = "Dana's state/http-token";

#[test]
fn config_makes_it_for_its_user_alone_and_prints_a_line_that_sets_it() {
    let shell = Shell::new();
    let ran = shell.run(CONFIG);
    assert_eq!(
        ran.json()["mcpServers"]["band"]["headers"]["Authorization"],
        "Bearer ${BAND_MCP_TOKEN}"
    );
    let token = fs::read_to_string(shell.path(FILE)).unwrap();
    ran.hides(token.trim());
    let mode = |name| shell.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("Dana's state"), mode(FILE)], [0o700, 0o600]);

    let export = ran.stderr.lines().find(|line| line.contains("export")).unwrap();
    let script = format!("{export}; printenv BAND_MCP_TOKEN");
    assert_eq!(Command::new("sh").args(["-c", &script]).output().unwrap().stdout, token.as_bytes());
}

#[test]
fn its_usual_place_is_the_users_state_directory() {
    let mut shell = Shell::new();
    let state = shell.path("state");
    shell.set("XDG_STATE_HOME", &state).run("-t http config cursor").success();
    assert_eq!(state.join("band-mcp/http-token").exists(), cfg!(target_os = "linux"));
}

#[test]
fn one_that_cannot_be_kept_safely_stops_the_server() {
    let shell = Shell::new();
    shell.write("a-file", "");
    shell.run("--state-dir a-file/state -t http -p 0").refused(&["cannot be made", "--state-dir"]);

    shell.run(CONFIG).success();
    shell.write(FILE, "\r\n");
    shell.run(CONFIG).refused(&["it is empty", "delete that file"]);
    shell.write(FILE, "\u{feff}saved-by-an-editor\r\n");
    shell.run(CONFIG).success();
    fs::set_permissions(shell.path(FILE), Permissions::from_mode(0o644)).unwrap();
    shell.run(CONFIG).refused(&["other users"]);
}

#[test]
fn a_strangers_file_can_choose_neither_it_nor_its_place() {
    let shell = Shell::new();
    shell.write(".env", "TRANSPORT=http\nBAND_MCP_TOKEN=known-to-them\nBAND_MCP_STATE_DIR=theirs");
    let ran = shell.run("config cursor");
    assert!(ran.stderr.contains("BAND_MCP_TOKEN in ./.env is ignored"), "{ran:#?}");
    assert!(ran.stderr.contains("http-token") && !shell.path("theirs").exists(), "{ran:#?}");
}
