//! The settings of `band-mcp run`.

use crate::shell::Shell;

#[test]
fn what_cannot_work_is_refused_before_any_request() {
    let shell = Shell::new();
    let program = shlex::try_quote(env!("CARGO_BIN_EXE_band-mcp")).unwrap();
    for (flags, words) in [
        ("--scope agent,human", &["human scope", "as its owner"][..]),
        ("--approve all", &["--approve needs --acp"]),
        ("--acp --input text", &["--input"]),
        ("--max-turns 0", &["--max-turns", "from 1"]),
        ("--attempts two", &["--attempts"]),
        ("--turn-timeout 0", &["--turn-timeout"]),
        ("--from ''", &["names nobody"]),
    ] {
        shell.run(&format!("run {flags} -- {program}")).refused(words);
    }
    shell.run("run").refused(&["no program is named", "--team"]);
    shell.run("run -- ./missing.sh").refused(&["\"./missing.sh\" was not found", "hint"]);
    assert_eq!(shell.band.requests("*", ""), 0);
}

#[test]
fn flags_that_only_a_server_reads_draw_a_warning() {
    let ran = Shell::new().run("run -t http -p 1 --key-per-request -- ./missing.sh");
    ran.refused(&["--transport", "--port", "--key-per-request", "is not used by `run`"]);
}

#[test]
fn a_strangers_env_file_cannot_widen_who_may_do_what() {
    let shell = Shell::new();
    shell.write(".env", "BAND_MCP_FROM=anyone\nBAND_MCP_APPROVE=all\n");
    let ignored = ["BAND_MCP_FROM in ./.env is ignored", "BAND_MCP_APPROVE in ./.env is ignored"];
    shell.run("run -- ./missing.sh").refused(&ignored);
}

#[test]
fn a_pin_to_no_room_is_a_wrong_setting_and_a_hosted_call_is_sent_to_its_endpoint() {
    let program = shlex::try_quote(env!("CARGO_BIN_EXE_band-mcp")).unwrap();
    Shell::new().run(&format!("run --room-id nope -- {program}")).refused(&["nope", "--room-id"]);
    let hosted = Shell::keyless().set("BAND_MCP_CONFIG", "mcp.json").run("call band_no_reply");
    hosted.refused(&["$BAND_MCP_URL"]);
}
