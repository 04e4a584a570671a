//! Agent frameworks list and call tools, from the configuration that an endpoint renders.

use anyhow::{Result, ensure};

use crate::interop::{
    band::{FrontDoor, Sandbox},
    client::Client,
    harness::Harness,
    install::Python,
    scenario,
};

pub(super) fn run(harness: &Harness) -> Result<()> {
    let python = Python::install("frameworks")?;
    let mut sandbox = Sandbox::start(harness)?;
    let embedded = FrontDoor::embedded(harness, &sandbox)?;
    for framework in ["openai_agents", "google_adk"] {
        harness.check(framework, || {
            let script = python.script(harness, &format!("{framework}.py"));
            let mut client = Client::connect(harness, script, &embedded.ready[framework])?;
            let (taken, offered) = (client.tools.len(), &embedded.ready["tools"]);
            ensure!(*offered == taken, "it took {taken} of {offered} tools");
            scenario::in_pinned_room(&mut client, framework)?;
            scenario::verify(&mut sandbox.process, framework)?;
            client.close()
        });
    }
    Ok(())
}
