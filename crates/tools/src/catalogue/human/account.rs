//! The user's profile and agents.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use validator::{Validate, ValidationError};

use crate::catalogue::{
    json::present,
    paging::Paging,
    rules::require,
    tool::{Cx, Outcome, Tool, human, reads, reply, writes},
};

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        reads("band_get_my_profile", get_my_profile).title("Show my profile"),
        writes("band_update_my_profile", update_my_profile, "look with band_get_my_profile")
            .title("Update my profile")
            .idempotent(),
        reads("band_list_my_agents", list_my_agents).title("List my agents"),
        writes("band_register_my_agent", register_my_agent, "look for it with band_list_my_agents")
            .title("Register an agent"),
    ]
}

/// Find out which user you act for. Returns their id, handle, name and email.
#[derive(Deserialize, JsonSchema, Validate)]
struct GetMyProfile {}

async fn get_my_profile(_: GetMyProfile, cx: Cx) -> Outcome {
    let caller = human(&cx)?;
    let body = caller.read(caller.get("profile")).await?;
    reply(&body)
}

/// Change the name that others see for the user. Only what you give changes. Returns the profile.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
#[validate(schema(function = "changes_a_name"))]
struct UpdateMyProfile {
    /// A new first name
    first_name: Option<String>,
    /// A new last name; empty to clear it
    #[schemars(length(min = 0))]
    last_name: Option<String>,
}

fn changes_a_name(input: &UpdateMyProfile) -> Result<(), ValidationError> {
    require(
        input.first_name.is_some() || input.last_name.is_some(),
        "Give `first_name` or `last_name`",
    )
}

async fn update_my_profile(input: UpdateMyProfile, cx: Cx) -> Outcome {
    let caller = human(&cx)?;
    let request = caller.put("profile").json(&json!({"user": present(&input)}));
    let receipt = caller.write(request).await?;
    reply(&receipt)
}

/// See the agents that the user owns. Returns a page of them, newest first, without their keys.
#[derive(Deserialize, JsonSchema, Validate)]
struct ListMyAgents {
    #[serde(flatten)]
    #[validate(nested)]
    paging: Paging,
}

async fn list_my_agents(input: ListMyAgents, cx: Cx) -> Outcome {
    let caller = human(&cx)?;
    let page = input.paging.read(&cx, &caller, caller.get("agents")).await?;
    reply(&page)
}

/// Create an agent that the user owns and runs elsewhere. Returns it with its API key, which Band shows
/// only this once: give the key to the user, and never post it in a room.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct RegisterMyAgent {
    /// A name that none of the user's agents has
    name: String,
    /// What it does, for those who might add it to a room
    #[validate(length(min = 10, max = 500))]
    description: String,
}

async fn register_my_agent(input: RegisterMyAgent, cx: Cx) -> Outcome {
    let caller = human(&cx)?;
    let request = caller.post("agents/register").json(&json!({"agent": input}));
    let receipt = caller.write(request).await?;
    reply(&receipt)
}
