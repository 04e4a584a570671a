//! Agent frameworks list and call tools, from the configuration that an endpoint renders.

use anyhow::{Result, ensure};

use crate::interop::{
    band::{Door, Sandbox},
    client::Client,
    install::Python,
    lab::Lab,
    scenario,
};

pub(super) fn run(lab: &Lab) -> Result<()> {
    let python = Python::install("frameworks")?;
    let mut sandbox = Sandbox::start(lab)?;
    let embedded = Door::embedded(lab, &sandbox)?;
    for framework in ["openai_agents", "google_adk"] {
        lab.check(framework, || {
            let script = python.script(lab, &format!("{framework}.py"));
            let mut client = Client::connect(lab, script, &embedded.ready[framework])?;
            let (taken, offered) = (client.tools.len(), &embedded.ready["tools"]);
            ensure!(*offered == taken, "it took {taken} of {offered} tools");
            scenario::in_pinned_room(&mut client, framework)?;
            scenario::verify(&mut sandbox.process, framework)?;
            client.close()
        });
    }
    Ok(())
}
