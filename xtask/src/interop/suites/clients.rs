//! Both generations of the official Python and TypeScript clients, on every transport of both front doors.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::interop::{
    band::{self, FrontDoor, Sandbox},
    client::Client,
    harness::Harness,
    install::{Node, Python},
    scenario,
};

pub(super) fn run(harness: &Harness) -> Result<()> {
    let (python_1, python_2) = (Python::install("sdk1")?, Python::install("sdk2")?);
    let node = Node::install(harness)?;
    let sdks: [(&str, &str, &dyn Fn() -> Command); 4] = [
        ("Python 1.x", "2025-11-25", &|| python_1.script(harness, "client.py")),
        ("Python 2.x", "2026-07-28", &|| python_2.script(harness, "client.py")),
        ("TypeScript 1.x", "2025-11-25", &|| node.script(harness, "sdk1.ts")),
        ("TypeScript 2.x", "2026-07-28", &|| node.script(harness, "sdk2.ts")),
    ];
    let program = harness.band_mcp()?;
    let stdio = json!({"type": "stdio", "command": program, "args": ["--sandbox"], "env": {}});
    let mut command =
        FrontDoor::start(harness, "command", band::serve(harness, 0)?.arg("--sandbox"))?;
    let mut sandbox = Sandbox::start(harness)?;
    let embedded = FrontDoor::embedded(harness, &sandbox)?;

    for (sdk, protocol, script) in sdks {
        let connect = |connection: &Value| {
            let client = Client::connect(harness, script(), connection)?;
            let agreed = client.protocol.as_deref();
            ensure!(agreed == Some(protocol), "it speaks {agreed:?}, not {protocol}");
            Ok(client)
        };
        let name = format!("{sdk} to the command over stdio");
        harness.check(&name, || {
            let mut client = connect(&stdio)?;
            scenario::in_new_room(&mut client, &name)?;
            // The server is the client's child, and shares its stderr.
            scenario::verify(&mut client.process, &name)?;
            client.close()
        });
        for transport in ["http", "sse"] {
            let name = format!("{sdk} to the command over {transport}");
            harness.check(&name, || {
                let mut client = connect(&command.connection(transport))?;
                scenario::in_new_room(&mut client, &name)?;
                scenario::verify(&mut command.process, &name)?;
                client.close()
            });
            let name = format!("{sdk} to an embedded room over {transport}");
            harness.check(&name, || {
                let mut client = connect(&embedded.connection(transport))?;
                scenario::in_pinned_room(&mut client, &name)?;
                scenario::verify(&mut sandbox.process, &name)?;
                client.close()
            });
        }
    }
    Ok(())
}
