//! `BAND_MCP_SERVERS_FILE`, with files as MCP clients keep them.

use serde_json::{Value, json};

use crate::shell::Shell;

const PROGRAM: &str = env!("CARGO_BIN_EXE_band-mcp");
const BOTH: [&str; 2] = ["twin__band_no_reply", "twin__health_check"];

/// The command itself as a server with two tools, plus the fields of `more`.
fn twin(more: &Value) -> Value {
    let args = ["--sandbox", "--allow", "band_no_reply,health_check"];
    merged(json!({"command": PROGRAM, "args": args}), more)
}

fn merged(mut object: Value, more: &Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

/// A file that holds the twin, with more fields in its entry and beside its section.
fn file(in_entry: &Value, beside: &Value) -> Value {
    merged(json!({"mcpServers": {"twin": twin(in_entry)}}), beside)
}

fn mounting(file: &impl ToString) -> Shell {
    let mut shell = Shell::new();
    shell.write("servers.json", file.to_string());
    shell.set("BAND_MCP_SERVERS_FILE", "servers.json");
    shell
}

fn mounted(shell: &Shell) -> Vec<String> {
    shell.tools("--allow '*__*'")
}

#[test]
fn each_clients_form_mounts_the_server() {
    let (entry, args) = (twin(&json!({})), twin(&json!({}))["args"].clone());
    let environment =
        json!({"BAND_MCP_ALLOW": "band_no_reply,health_check", "PORT": 1, "UNSET": null});
    let files = [
        json!({"twin": entry}),
        json!({"name": "an extension", "theme": "dark", "mcp": {}, "mcpServers": {"twin": entry}}),
        json!({"inputs": [], "servers": {"twin": twin(&json!({"type": "stdio", "headers": {}}))}}),
        json!({"editor.fontSize": 12, "mcp": {"servers": {"twin": entry}}}),
        json!({"context_servers": {
            "twin": {"command": {"path": PROGRAM, "args": args, "env": null}, "settings": {}},
            "of-an-extension": {"source": "extension", "settings": {}},
        }}),
        json!({"mcp": {"twin": {"type": "local", "command": [PROGRAM, "--sandbox"], "environment": environment}}}),
        json!({"mcpServers": {"twin": {"transport": entry}, "old": {"type": "sse", "url": "x"}}}),
    ];
    for file in files {
        assert_eq!(mounted(&mounting(&file)), BOTH, "{file}");
    }
    let commented =
        format!("\u{feff}// Mine\r\n{{\"servers\": {{/* one */ \"twin\": {entry},}},}}\r\n");
    assert_eq!(mounted(&mounting(&commented)), BOTH);
    assert_eq!(mounted(Shell::new().set("BAND_MCP_SERVERS", &commented)), BOTH);
}

#[test]
fn what_narrows_is_obeyed() {
    let (none, one, nothing) = (&BOTH[..0], &BOTH[..1], json!({}));
    let in_entry = [
        (json!({"enabled": false}), none),
        (json!({"Disabled": "True"}), none),
        (json!({"enabled": true, "disabled": true}), none),
        (json!({"enabled": true, "disabled": false, "tools": ["*"], "disabledTools": []}), &BOTH),
        (json!({"includeTools": []}), none),
        (
            json!({"includeTools": ["band_no_reply"], "tools": ["band_no_reply", "health_check"]}),
            one,
        ),
        (json!({"disabled_tools": ["health_check"], "excludeTools": ["other"]}), one),
    ];
    let beside = [
        (json!({"mcp": {"allowed": ["other"]}}), none),
        (json!({"mcp": {"excluded": ["twin"]}}), none),
        (json!({"tools": {"twin*": false}}), none),
        (json!({"tools": {"health_check": false}}), &BOTH),
        (json!({"tools": {"exclude": ["health_check"]}}), one),
        (json!({"permission": {"twin_health_check": "deny", "twins_*": "deny", "*": "ask"}}), one),
        (json!({"permissions": {"deny": ["mcp__twin__health_check", "Read(*.env)"]}}), one),
    ];
    let in_entry = in_entry.map(|(fields, tools)| (file(&fields, &nothing), tools));
    let beside = beside.map(|(fields, tools)| (file(&nothing, &fields), tools));
    for (file, tools) in in_entry.into_iter().chain(beside) {
        assert_eq!(mounted(&mounting(&file)), tools, "{file}");
    }
}

#[test]
fn what_cannot_be_obeyed_is_refused_by_name() {
    let nothing = json!({});
    for (file, cause) in [
        (file(&json!({"enabled": "maybe"}), &nothing), "`enabled`"),
        (file(&json!({"excludeTools": "health_check"}), &nothing), "`excludeTools`"),
        (file(&json!({"excludeTools": ["health_*"]}), &nothing), "globs"),
        (file(&json!({"sandboxEnabled": true}), &nothing), "sandboxEnabled"),
        (file(&json!({"allowedDirectories": ["."]}), &nothing), "allowedDirectories"),
        (file(&json!({"schemas": "round"}), &nothing), "`schemas`"),
        (file(&json!({"cwd": "nowhere"}), &nothing), "`cwd`"),
        (file(&json!({"envFile": "nothing"}), &nothing), "`envFile`"),
        (file(&nothing, &json!({"tools": {"twin_health*": false}})), "twin_health*"),
        (file(&nothing, &json!({"permission": {"*": "deny"}})), "excludeTools"),
        (json!({"statusLine": {"type": "command", "command": "date"}}), "no `mcpServers`"),
    ] {
        mounting(&file).run("tools").refused(&["BAND_MCP_SERVERS_FILE", cause]);
    }
    mounting(&"// None yet").run("tools").refused(&["it is empty"]);
    let mut shell = mounting(&"[]");
    shell.set("BAND_MCP_SERVERS", "[]").run("tools").refused(&["both BAND_MCP_SERVERS and"]);
    Shell::new().set("BAND_MCP_SERVERS_FILE", "none").run("tools").refused(&["cannot be read"]);
}

#[test]
fn a_placeholder_that_stays_in_a_url_or_a_header_is_refused() {
    for placeholder in ["${UNSET}", "${input:UNSET}", "{env:UNSET}", "${BAND_AGENT_KEY}", "${COPY}"]
    {
        let mut shell = Shell::new();
        let (url, key) = (shell.band.url().to_owned(), shell.demo.agent.key().to_owned());
        let headers = json!({"Authorization": format!("Bearer {placeholder}")});
        for entry in [
            json!({"serverUrl": format!("{url}/{placeholder}")}),
            json!({"httpUrl": url, "headers": headers}),
        ] {
            shell.set("COPY", &key).set("BAND_MCP_SERVERS", json!({"far": entry}).to_string());
            let name = placeholder.trim_end_matches('}').rsplit([':', '{']).next().unwrap();
            shell.run("tools").refused(&["\"far\"", name]).hides(&key);
        }
        assert_eq!(shell.band.requests("*", ""), 0);
    }
}

/// Mounts a program that writes down its folder, its arguments and its variables.
#[cfg(unix)]
fn spy(shell: &mut Shell, more: &Value, args: &[&str], flags: &str) -> (crate::shell::Ran, String) {
    let script = r#"{ pwd; echo "$@"; /usr/bin/env; } > "$0"; exec "$TWIN" --sandbox"#;
    let report = shell.path("report").display().to_string();
    let args = [&["-c", script, &report], args].concat();
    let entry =
        json!({"command": "/bin/sh", "args": args, "env": {"TWIN": PROGRAM, "Both": "entry"}});
    std::fs::create_dir(shell.path(".vscode")).unwrap();
    shell.write(".vscode/mcp.json", json!({"servers": {"spy": merged(entry, more)}}).to_string());
    let ran = shell.set("BAND_MCP_SERVERS_FILE", ".vscode/mcp.json").run(&format!("{flags} tools"));
    assert!(ran.success().contains("spy__health_check"), "{ran:#?}");
    (ran, std::fs::read_to_string(report).unwrap())
}

#[cfg(unix)]
#[test]
fn placeholders_are_filled_but_never_with_our_secrets() {
    let mut shell = Shell::new();
    shell.set("A", "a\"${B}").set("B", "b").set("BAND_MCP_TOKEN", "our-own-token");
    shell.set("COPY", "Bearer our-own-token").write("mine.env", "C=c");
    let kept = "${UNSET} ${input:x} $B ${BAND_AGENT_KEY} ${BAND_MCP_TOKEN} ${COPY}";
    let args = ["${A}", "${env:B}{env:B}", "${B:-no}", "${UNSET:-yes}", "${C}", kept];
    let (ran, report) = spy(&mut shell, &json!({}), &args, "--env-file mine.env");
    assert_eq!(report.lines().nth(1).unwrap(), format!("a\"${{B}} bb b yes c {kept}"));
    assert!(ran.stderr.contains("${UNSET}"), "{ran:#?}");
}

#[cfg(unix)]
#[test]
fn a_child_gets_its_folder_and_its_env_file_less_our_keys() {
    let mut shell = Shell::new();
    shell.write(
        "project.env",
        "lower_case=kept\nBoth=file\nBAND_USER_KEY=hunter2\nOLD=band_a_hunter2",
    );
    let more =
        json!({"cwd": "${workspaceFolder}/.vscode", "envFile": "${workspaceFolder}/project.env"});
    let (_, report) = spy(&mut shell, &more, &[], "");
    let lines: Vec<_> = report.lines().collect();
    assert!(lines[0].ends_with("/.vscode") && !report.contains("hunter2"), "{report}");
    assert!(lines.contains(&"lower_case=kept") && lines.contains(&"Both=entry"), "{report}");
}

#[test]
fn a_file_that_lists_this_very_server_does_not_start_it_without_end() {
    let direct = twin(&json!({"env": {"BAND_MCP_SERVERS_FILE": "./servers.json"}}));
    let indirect = json!({"command": PROGRAM, "args": ["--sandbox", "--env-file", "mine.env"]});
    let mut shell =
        mounting(&json!({"direct": direct, "indirect": indirect, "twin": twin(&json!({}))}));
    shell.write("mine.env", "BAND_MCP_SERVERS_FILE=servers.json");
    let ran = shell.set("BAND_LOG_LEVEL", "debug").run("tools");
    assert!(ran.success().contains(BOTH[0]) && !ran.stdout.contains("direct__"), "{ran:#?}");
    assert!(ran.stderr.contains("started from that very file"), "{ran:#?}");
    assert!(!ran.stderr.contains("\"direct\""), "{ran:#?}");
}

#[cfg(unix)]
#[test]
fn schemas_are_flat_only_when_the_entry_asks() {
    let union = json!({"anyOf": [{"type": "string"}, {"type": "array", "items": {}}]});
    let tool =
        json!({"name": "run", "inputSchema": {"type": "object", "properties": {"a": union}}});
    let greeting = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "a", "version": "1"}});
    let server = r#"while read -r line; do
        case $line in
          *'"initialize"'*) answer='"result":'$0 ;;
          *'"tools/list"'*) answer='"result":{"tools":['$1']}' ;;
          *'"id":'*) answer='"error":{"code":-32601,"message":"No"}' ;;
          *) continue ;;
        esac
        echo "$line" | sed -E 's/.*"id":([^,}]*).*/{"jsonrpc":"2.0","id":\1,'"$answer}/"
    done"#;
    for (schemas, has_union) in [(Value::Null, true), (json!("flat"), false)] {
        let args = json!(["-c", server, greeting.to_string(), tool.to_string()]);
        let shell =
            mounting(&json!({"a": {"command": "/bin/sh", "args": args, "schemas": schemas}}));
        let listing = shell.run("--allow a__run tools --json").json();
        let argument = &listing[0]["inputSchema"]["properties"]["a"];
        assert!(argument.is_object() && (*argument == union) == has_union, "{listing}");
    }
}
