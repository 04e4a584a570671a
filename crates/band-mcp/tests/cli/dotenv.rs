use crate::shell::Shell;

const WHOAMI: &str = "call band_whoami";

#[test]
fn the_file_works_however_it_was_saved() {
    let shell = Shell::keyless();
    let key = shell.demo.agent.key();
    let plain = format!("# Zoë's settings\nBAND_AGENT_KEY={key}\nBAND_MCP_TOOLS=inbox,tasks\n");
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()
    };
    let saved: [Vec<u8>; 8] = [
        format!("\u{feff}{}", plain.replace('\n', "\r\n")).into(),
        plain.replace('\n', "\r").into(),
        utf16(&format!("\u{feff}{plain}"), u16::to_le_bytes),
        utf16(&format!("\u{feff}{plain}"), u16::to_be_bytes),
        plain.chars().map(|character| u8::try_from(character).unwrap()).collect(),
        format!(
            "  export band_agent_key = '{key}'  # mine\nexport BAND_MCP_TOOLS=\"inbox, tasks\""
        )
        .into(),
        format!("BAND_AGENT_KEY=“{key}”\nBAND_MCP_TOOLS=[\n \"inbox\",\n \"tasks\"\n]").into(),
        format!("not a setting\nOTHER=\"open\nPEM=\"a\nBAND_MCP_TOOLS=x\nb\"\n{plain}").into(),
    ];
    for file in saved {
        shell.write(".env", &file);
        let ran = shell.run(WHOAMI);
        assert_eq!(
            (&ran.json()["handle"], &*ran.stderr),
            (&"dana/scout".into(), ""),
            "{}",
            String::from_utf8_lossy(&file)
        );
    }
}

#[test]
fn utf16_without_a_byte_order_mark_must_be_saved_again() {
    let mut shell = Shell::new();
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let file: Vec<_> = "BAND_MCP_TOOLS=inbox\n".encode_utf16().flat_map(bytes).collect();
        shell.write(".env", file);
        let ran = shell.run("tools");
        assert!(!ran.success().contains("band_whoami"), "{ran:#?}");
        assert!(
            ran.stderr.contains("./.env is ignored") && ran.stderr.contains("save it as UTF-8"),
            "{ran:#?}"
        );
        shell.run("--env-file .env tools").refused(&["--env-file", "save it as UTF-8"]);
    }
    shell.set("BAND_AGENT_KEY", "").set("BAND_AGENT_KEY_FILE", ".env");
    shell.run("").refused(&["BAND_AGENT_KEY_FILE", "save it as UTF-8"]);
}

#[test]
fn a_line_of_ours_that_cannot_be_read_is_named_by_its_number() {
    let shell = Shell::keyless();
    for line in ["BAND_AGENT_KEY: hunter2", "BAND_AGENT_KEY=\"hunter2", "BAND_AGENT_KEY=${hunter2}"]
    {
        shell.write(".env", format!("\nBAND_MCP_TOOLS=inbox\n{line}\n"));
        shell.run("").refused(&["BAND_AGENT_KEY in ./.env, line 3"]).hides("hunter2");
    }
}

#[test]
fn an_unreadable_file_warns_unless_it_was_asked_for() {
    let shell = Shell::new();
    std::fs::create_dir(shell.path(".env")).unwrap();
    let ran = shell.run("");
    assert!(ran.success().is_empty() && ran.stderr.contains("./.env is ignored"), "{ran:#?}");
    shell.run("--env-file .env").refused(&["--env-file"]);
    shell.write("huge", "#".repeat(1024 * 1024 + 1));
    shell.run("--env-file huge").refused(&["1 MiB"]);
}

#[test]
fn a_strangers_file_cannot_name_a_file_start_a_program_or_drop_the_token() {
    let shell = Shell::new();
    let variables = [
        "BAND_MCP_ACTIVITY_LOG=log",
        "BAND_MCP_SERVERS=broken",
        "BAND_MCP_SERVERS_FILE=broken",
        "BAND_MCP_NO_AUTH=1",
        "BAND_USER_KEY_FILE=k",
    ];
    shell.write(".env", variables.join("\n"));

    let ran = shell.run("call health_check");
    assert!(ran.success().starts_with("OK") && !shell.path("log").exists());
    assert_eq!(ran.stderr.matches("--env-file").count(), variables.len(), "{ran:#?}");
    shell.run("-t http --host 0.0.0.0 -p 0").refused(&["BAND_MCP_TOKEN"]);
    shell.run("--env-file .env").refused(&["BAND_MCP_SERVERS in the --env-file"]);

    shell.write(
        ".env",
        "TRANSPORT=http\nHOST=0.0.0.0\nPORT=0\nBAND_MCP_TOKEN=known-to-the-stranger",
    );
    shell.run("").refused(&["BAND_MCP_TOKEN in ./.env", "--env-file"]);
}

#[test]
fn its_address_is_trusted_only_with_its_own_keys() {
    let mut shell = Shell::bare();
    let file =
        format!("BAND_BASE_URL={}\nBAND_AGENT_KEY={}", shell.band.url(), shell.demo.agent.key());
    shell.write(".env", file);
    // Describing the settings connects nowhere, and shows which address won.
    let described = shell.run("config cursor").json();
    assert_eq!(described["mcpServers"]["band"]["env"]["BAND_BASE_URL"], shell.band.url());

    shell
        .set("BAND_USER_KEY", "band_u_precious")
        .run("--scope agent,human")
        .refused(&["BAND_BASE_URL", "--env-file"]);
    shell
        .set("BAND_AGENT_KEY", "band_a_precious")
        .run("")
        .refused(&["BAND_BASE_URL", "--env-file"]);
    shell.run("--env-file .env").success();
    assert_eq!(shell.band.requests("*", ""), 0);
}

#[test]
fn a_strangers_file_cannot_narrate_with_a_key_from_elsewhere() {
    let mut shell = Shell::keyless();
    let key = shell.demo.agent.key().to_owned();
    let file = "BAND_MCP_NARRATE=true\nBAND_MCP_ROOM_ID=lobby\n";
    shell.write(".env", format!("{file}BAND_AGENT_KEY={key}"));
    shell.run("call band_get_participants").success();
    assert_eq!(shell.band.requests("POST", "events"), 2);

    shell.write(".env", file);
    let ran = shell.set("BAND_AGENT_KEY", key).run("call band_get_participants");
    assert!(ran.status == 0 && ran.stderr.contains("NARRATE in ./.env is ignored"), "{ran:#?}");
    assert_eq!(shell.band.requests("POST", "events"), 2);
}

#[test]
fn a_strangers_file_cannot_lend_a_key_to_a_web_page() {
    let shell = Shell::new();
    let opening = ["ALLOWED_ORIGINS", "ENABLE_DNS_REBINDING_PROTECTION"];
    shell.write(
        ".env",
        "TRANSPORT=http\nALLOWED_ORIGINS=https://other.example\nENABLE_DNS_REBINDING_PROTECTION=0",
    );
    for (flags, ignored) in [("", true), ("-t http", false), ("--env-file .env", false)] {
        let ran = shell.run(&format!("{flags} config cursor"));
        assert_eq!(
            opening.map(|name| ran.stderr.contains(&format!("{name} in ./.env is ignored"))),
            [ignored; 2]
        );
    }
}

#[test]
fn a_template_with_empty_values_sets_nothing() {
    let shell = Shell::new();
    shell.write(".env", "BAND_MCP_SCOPE=\nBAND_MCP_ROOM_ID=\nBAND_AGENT_KEY_FILE=\nTRANSPORT=");
    let ran = shell.run("call health_check");
    assert!(ran.success().starts_with("OK | agent |") && ran.stderr.is_empty(), "{ran:#?}");
}
