use std::fs::File;

use crate::shell::Shell;

#[test]
fn the_command_in_the_readme_and_the_help_gets_its_answer() {
    let help = Shell::keyless().run("--help");
    let line = help.success().lines().last().unwrap().trim().strip_prefix("band-mcp ").unwrap();
    let ran = Shell::keyless().run(line);
    assert_eq!(ran.json()["messages"][0]["content"], "@dana/scout You said: Hello");
    assert!(ran.stderr.contains("dana/scout: @dana/echo Hello"), "the transcript: {ran:#?}");
}

#[test]
fn arguments_come_as_pairs_as_json_or_on_stdin() {
    let shell = Shell::new();
    let json = |content| {
        format!(r#"{{"chat_id": "lobby", "content": "{content}", "mentions": ["dana"]}}"#)
    };
    shell
        .run("call band_send_message chat_id=lobby 'content=1 + 1=2' mentions=dana mentions=@dana")
        .success();
    shell.run(&format!("call band_send_message '{}'", json("inline"))).success();
    let stdin = File::open(shell.write("arguments", json("piped"))).unwrap();
    assert!(
        shell.command("call band_send_message -").stdin(stdin).output().unwrap().status.success()
    );

    let sent = ["1 + 1=2", "inline", "piped"].map(|text| format!("dana/scout: @dana {text}"));
    assert_eq!(shell.demo.room.transcript(), sent);
    shell.run("call band_send_message lobby").refused(&["name=value"]);
    shell.run("call band_send_message {broken").refused(&["not a JSON object"]);
}

#[test]
fn only_a_result_goes_to_stdout() {
    let shell = Shell::new();
    let noted = shell.run("call band_no_reply mood=calm");
    assert!(
        noted.json()["status"] == "no_reply" && noted.stderr.starts_with("note: "),
        "{noted:#?}"
    );

    let failed = shell.run("call band_get_participants chat_id=elsewhere");
    assert!(
        failed.status == 1 && failed.stdout.is_empty() && failed.stderr.contains("404"),
        "{failed:#?}"
    );
}

#[test]
fn a_tool_that_is_not_on_offer_says_what_would_offer_it() {
    let shell = Shell::new();
    for (line, hint) in [
        ("call band_ask", "add --tools inbox"),
        ("call band_list_my_contacts", "add --scope human --tools contacts"),
        ("--read-only call band_create_chatroom", "must drop --read-only."),
        ("--read-only call band_ask", "add --tools inbox, and drop --read-only."),
        ("--read-only call band_whoami", "must add --tools inbox."),
        ("--allow health_check call band_no_reply", "must add it to --allow."),
        ("--deny '*_reply' call band_no_reply", "must take it out of --deny."),
        ("call send_event", "Did you mean `band_send_event`?"),
        ("call band_send_mesage", "Did you mean `band_send_message`?"),
    ] {
        let ran = shell.run(line);
        assert!(ran.status == 1 && ran.stderr.contains(hint), "{ran:#?}");
    }
    assert_eq!(shell.band.requests("*", ""), 0);
}

#[test]
fn help_after_a_tools_name_shows_its_arguments_and_needs_no_key() {
    let shell = Shell::keyless();
    let ran = shell.run("call band_ask --help");
    let help = ran.success();
    for form in ["chat_id=<string>", "mentions=<list of string>", "timeout_seconds=<number>"] {
        assert!(help.contains(form), "{help}");
    }
    assert!(!help.contains("--scope") && ran.stderr.contains("--tools inbox"), "{ran:#?}");
    assert!(!shell.run("--room-id lobby call -h band_send_message").success().contains("chat_id="));
    let typo = shell.run("call band_send_mesage --help");
    assert!(typo.status == 1 && typo.stderr.contains("`band_send_message`"), "{typo:#?}");
    shell.run("call").refused(&["<TOOL>"]);
    assert_eq!(shell.band.requests("*", ""), 0);
}

#[test]
fn stdin_may_be_utf16_with_a_byte_order_mark_but_is_never_guessed_at() {
    let shell = Shell::new();
    let json = r#"{"chat_id": "lobby", "content": "Zoë", "mentions": ["echo"]}"#;
    let ask = |bytes: Vec<u8>| {
        let file = std::fs::File::open(shell.write("arguments", bytes)).unwrap();
        let output = shell.command("--tools inbox call band_ask -").stdin(file).output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    };
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let (status, said) = ask(utf16(&format!("\u{feff}{json}")));
    assert!(status == Some(0) && said.contains("You said: Zoë"), "{said}");

    let latin1 = json.chars().map(|character| u8::try_from(character).unwrap()).collect();
    for unmarked in [latin1, utf16(&json.replace('ë', "e"))] {
        let (status, said) = ask(unmarked);
        assert!(status == Some(2) && said.contains("save it as UTF-8"), "{said}");
    }
}
