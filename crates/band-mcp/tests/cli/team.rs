//! Team files, and what is checked before a team starts.

use std::fs;

use band_mcp_sandbox::Fault;

use crate::shell::Shell;

/// A team file's table for an agent whose program exists.
fn agent(name: &str) -> String {
    format!("[[agents]]\nname = '{name}'\ncommand = ['{}']\n", env!("CARGO_BIN_EXE_band-mcp"))
}

fn with_user_key() -> Shell {
    let mut shell = Shell::keyless();
    let user = shell.demo.user.clone();
    shell.set("BAND_USER_KEY", user.key());
    shell
}

#[test]
fn a_mistake_is_named_with_its_line_before_any_request() {
    let (shell, coder) = (with_user_key(), agent("coder"));
    for (file, words) in [
        (format!("{coder}max_turn = 2"), &["line 4", "did you mean `max_turns`?"][..]),
        (format!("{coder}room = 'Work'"), &["line 4", "move it above"]),
        (format!("{coder}max_turns = 0"), &["line 4: `max_turns`", "from 1"]),
        (format!("approve = 'some'\nacp = true\n{coder}"), &["line 1: `approve`"]),
        (format!("{coder}instructions = 'none.md'"), &["line 4", "none.md"]),
        (format!("{coder}{}", agent("Coder")), &["line 4", "two agents are named"]),
        (format!("{coder}description = 'open"), &["line 4", "TOML"]),
        (format!("version = 2\n{coder}"), &["line 1", "only version 1"]),
        ("[[agents]]\nname = 'a'\ncommand = 'gemini --acp'".into(), &["line 3", "list of words"]),
        ("[[agents]]\nname = 'a'\ncommand = ['./gone']".into(), &["line 3", "was not found"]),
        (format!("{coder}key_file = 'band_a_0123456789abcdefghij'"), &["line 4", "holds a key"]),
        (format!("{coder}api_key = 'x'"), &["line 4", "name that file in `key_file`"]),
        (agent("../up"), &["line 2", "cannot be named"]),
        ("room = 'Empty'".into(), &["from 1 to 100 agents"]),
    ] {
        shell.write("team.toml", file);
        shell.run("run --team team.toml").refused(words);
    }
    assert_eq!(shell.band.requests("*", ""), 0);
}

#[test]
fn a_file_as_editors_save_it_is_read_like_a_clean_one() {
    let shell = with_user_key();
    let clean = format!("max_turns = 2\n{}", agent("Coder"));
    let check = |content: &[u8]| {
        shell.write("team.toml", content);
        shell.run("doctor --team team.toml").success().to_owned()
    };
    let expected = check(clean.as_bytes());
    assert!(expected.contains("Coder key: `run` will register it"), "{expected}");

    let windows = format!("\u{feff}{}", clean.replace('\n', " \r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [windows.as_bytes(), &utf16, clean.replace("max_turns", "Max-Turns").as_bytes()] {
        assert_eq!(check(saved), expected);
    }
    assert_eq!(shell.band.requests("*", ""), shell.band.requests("GET", ""));
}

#[test]
fn a_start_that_band_interrupts_keeps_the_keys_and_goes_on_from_there() {
    let shell = with_user_key();
    let coder = format!("{}key_file = 'keys/coder'\n", agent("coder"));
    shell.write("team.toml", format!("{coder}{}key_file = 'keys/scout'", agent("Scout")));
    shell.run("run --team team.toml").refused(&[
        "Scout exists on Band",
        "keys/scout",
        "If the key is lost",
    ]);
    let key = fs::read_to_string(shell.path("keys/coder")).unwrap();
    assert!(key.starts_with("band_a_"));

    shell.band.inject(Fault::status(403).on("POST", "/register"));
    let again = shell.run("run --team team.toml");
    again.refused(&["has not registered Scout", "save its key in"]).hides(key.trim());
    assert_eq!(shell.band.requests("POST", "/register"), 3);
    assert_eq!(fs::read_to_string(shell.path("keys/coder")).unwrap(), key);
}

#[test]
fn no_agent_is_registered_whose_key_could_not_be_stored() {
    let shell = with_user_key();
    shell.write("file", "");
    shell.write("team.toml", format!("{}key_file = 'file/key'", agent("coder")));
    shell.run("run --team team.toml").refused(&["the key file of coder"]);
    assert_eq!(shell.band.requests("POST", ""), 0);
}

#[test]
fn doctor_names_the_agent_whose_key_is_wrong_or_missing() {
    let shell = Shell::keyless();
    shell.write("good", shell.demo.agent.key());
    shell.write("bad", "band_a_revoked_0123456789");
    let with_key = |name| format!("{}key_file = '{name}'\n", agent(name));
    shell.write("team.toml", ["good", "bad", "none"].map(with_key).concat());
    let ran = shell.run("doctor --team team.toml");
    for line in ["ok    good key: it is @dana/scout", "FAIL  bad key", "FAIL  none key"] {
        assert!(ran.status == 1 && ran.stdout.contains(line), "{ran:#?}");
    }
    ran.hides("revoked_0123456789");
}
