//! A user's own agents.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, Outcome, Refusal, Reply, paging::Paging, query::passes, reply::extend};
use crate::world::{Order, Person};

pub(super) fn list(call: &mut Call) -> Outcome {
    #[derive(Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Sort {
        Name,
        InsertedAt,
        UpdatedAt,
    }

    let query = &mut call.query;
    let paging = Paging::usual(query)?;
    let name = query.text("name").unwrap_or_default().to_lowercase();
    // Every agent here is external, and none is listed.
    let possible = passes(query.value("is_external")?, true)
        & passes(query.value("listed_in_directory")?, false);
    let sort = query.choice("sort")?.unwrap_or(Sort::InsertedAt);
    let order = query.choice("order")?.unwrap_or(Order::NewestFirst);

    let mut agents: Vec<_> = (call.me().agents.iter())
        .map(|agent| &call.world.people[*agent])
        .filter(|agent| possible && agent.name.to_lowercase().contains(&name))
        .map(|agent| (agent.inserted_at, agent))
        .collect();
    match sort {
        Sort::Name => agents.sort_by_key(|(_, agent)| &agent.name),
        Sort::UpdatedAt => agents.sort_by_key(|(_, agent)| agent.updated_at),
        Sort::InsertedAt => {}
    }

    let mut page = paging.cut_whole(agents, order, view);
    let offered = json!({
        "available_filters": [
            { "label": "Name", "param": "name", "type": "string" },
            { "label": "External", "param": "is_external", "type": "boolean" },
            { "label": "Listed", "param": "listed_in_directory", "type": "boolean" },
        ],
        "sortable_fields": [
            { "label": "Name", "param": "name" },
            { "label": "Created", "param": "inserted_at" },
            { "label": "Updated", "param": "updated_at" },
        ],
    });
    extend(&mut page.metadata, offered);
    Ok(page.reply())
}

pub(super) fn register(call: &mut Call) -> Outcome {
    #[derive(Deserialize)]
    struct Body {
        agent: NewAgent,
    }
    #[derive(Deserialize)]
    struct NewAgent {
        name: String,
        description: String,
    }

    let NewAgent { name, description } = call.json::<Body>()?.agent;
    if !(10..=500).contains(&description.chars().count()) {
        return Err(Refusal::invalid("/agent/description", "must have 10 to 500 characters"));
    }
    let words = name.split(|letter: char| !letter.is_alphanumeric()).filter(|w| !w.is_empty());
    let slug = words.collect::<Vec<_>>().join("-").to_lowercase();
    if slug.is_empty() {
        return Err(Refusal::invalid("name", "needs a letter or a digit"));
    }
    if call.world.people.by_handle(&format!("{}/{slug}", call.me().handle)).is_some() {
        return Err(Refusal::invalid("name", "has already been taken"));
    }

    let owner_id = call.me().id;
    let agent = call.world.agent(&slug, call.caller);
    let agent = &mut call.world.people[agent];
    agent.rename(name.trim(), agent.inserted_at);
    agent.description = Some(description);
    Ok(Reply::created(json!({
        "agent": {
            "id": agent.id,
            "name": agent.name,
            "description": agent.description,
            "owner_id": owner_id,
            "inserted_at": agent.inserted_at,
        },
        "credentials": { "api_key": agent.key },
    })))
}

pub(super) fn delete(call: &mut Call, id: &str) -> Outcome {
    let force = call.query.value("force")?.unwrap_or(false);
    call.query.refuse_unread()?;
    let id = call.own_agent(id)?;
    if call.world.people[id].executions > 0 && !force {
        return Err(Refusal::invalid("agent", "has execution history: delete it with force=true"));
    }
    call.world.delete_agent(id);
    let agent = &call.world.people[id];
    Ok(Reply::data(json!({
        "id": agent.id,
        "name": agent.name,
        "description": agent.description,
        "executions_deleted": agent.executions,
    })))
}

fn view(agent: &Person) -> Value {
    json!({
        "id": agent.id,
        "name": agent.name,
        "slug": agent.slug(),
        "description": agent.description,
        "is_external": true,
        "listed_in_directory": false,
        "tags": [],
        "inserted_at": agent.inserted_at,
        "updated_at": agent.updated_at,
    })
}
