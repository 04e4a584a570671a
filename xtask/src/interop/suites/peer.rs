//! The Python server, which was written against the live platform, works against our sandbox.

use anyhow::Result;
use serde_json::json;

use crate::{
    interop::{band::Sandbox, client::Client, harness::Harness, install::Python, scenario},
    workspace,
};

pub(super) fn run(harness: &Harness) -> Result<()> {
    let (python, peer) = (Python::install("sdk1")?, workspace::peer()?);
    let mut sandbox = Sandbox::start(harness)?;
    let stdio = json!({"type": "stdio", "command": peer, "args": [], "env": sandbox.variables});
    let name = "the Python band-mcp to our sandbox";
    harness.check(name, || {
        let mut client = Client::connect(harness, python.script(harness, "client.py"), &stdio)?;
        scenario::in_new_room(&mut client, name)?;
        scenario::verify(&mut sandbox.process, name)?;
        client.close()
    });
    Ok(())
}
