//! `band-mcp sandbox`, and a world of one's own.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::{Child, Stdio},
};

use crate::shell::Shell;

const WORLD: &str = "[[users]]\nhandle = 'mira'\n[[agents]]\nhandle = 'mira/planner'\n";
const WHOAMI: &str = "--sandbox --tools inbox call band_whoami";

/// A running `band-mcp sandbox`.
struct Serving {
    child: Child,
    exports: Vec<String>,
}

impl Serving {
    fn start(shell: &Shell, line: &str) -> Self {
        let mut command = shell.command(line);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        Self { child, exports: lines.take(7).map(Result::unwrap).collect() }
    }

    fn address(&self) -> &str {
        self.exports[0].strip_prefix("export BAND_BASE_URL=http://").unwrap()
    }

    fn serves_page_to(&self, host: &str) -> bool {
        let (mut stream, mut reply) = (TcpStream::connect(self.address()).unwrap(), String::new());
        write!(stream, "GET / HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        reply.starts_with("HTTP/1.1 200")
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn it_exports_what_we_and_bands_sdk_need_and_names_its_page() {
    let shell = Shell::bare();
    shell.write("world.toml", WORLD);
    let mut serving = Serving::start(&shell, "sandbox --world world.toml");
    let address = serving.address().to_owned();
    let planner = shell.band.agent("planner", &shell.band.user("mira"));

    assert_eq!(
        serving.exports[1..],
        [
            "export BAND_AGENT_KEY=band_a_sandbox_mira_planner",
            "export BAND_USER_KEY=band_u_sandbox_mira",
            &format!("export BAND_REST_URL=http://{address}"),
            &format!("export BAND_WS_URL=ws://{address}/api/v1/socket/websocket"),
            &format!("export BAND_AGENT_ID={}", planner.id()),
            "export BAND_API_KEY=band_a_sandbox_mira_planner",
        ]
    );
    let log = BufReader::new(serving.child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    assert!(log.ends_with(&format!(" http://{address}/")), "{log}");
}

#[test]
fn allowed_hosts_reach_it_unless_only_an_implicit_file_lists_them() {
    let shell = Shell::bare();
    shell.write(".env", "ALLOWED_HOSTS=band.test:*");
    for (line, is_allowed) in [("sandbox", false), ("sandbox --env-file .env", true)] {
        let serving = Serving::start(&shell, line);
        assert_eq!(serving.serves_page_to("band.test:4000"), is_allowed, "{line}");
        assert!(serving.serves_page_to("localhost") && !serving.serves_page_to("other.test"));
    }
}

#[test]
fn a_world_replaces_the_demo_unless_only_an_implicit_file_names_it() {
    let mut shell = Shell::bare();
    shell.write("world.toml", WORLD);
    shell.write(".env", "BAND_MCP_WORLD=world.toml");
    assert_eq!(shell.run(WHOAMI).json()["handle"], "dana/scout");

    let ran = shell.set("BAND_MCP_WORLD", "world.toml").run(WHOAMI);
    assert_eq!(ran.json()["handle"], "mira/planner");
    assert!(ran.stderr.contains("Watch the sandbox at http://127.0.0.1:"), "{ran:#?}");
}

#[test]
fn a_world_that_cannot_be_used_stops_the_start() {
    let shell = Shell::new();
    shell.write("world.toml", format!("{WORLD}dealy_ms = 1"));
    for command in ["sandbox", "--sandbox tools"] {
        let with = |file| shell.run(&format!("{command} --world {file}"));
        with("world.toml").refused(&["world.toml", "line 5", "`dealy_ms`"]);
        with("absent.toml").refused(&["absent.toml", "--world"]);
    }
    shell.run("tools --world world.toml").refused(&["--world", "add --sandbox"]);
}
