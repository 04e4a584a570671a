//! Who the caller is.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Call, Outcome, Refusal, Reply};
use crate::{Feature, world::Person};

pub(super) fn agent(call: &Call) -> Reply {
    let (me, people) = (call.me(), &call.world.people);
    Reply::data(json!({
        "id": me.id,
        "handle": me.handle,
        "name": me.name,
        "description": me.description,
        "owner_uuid": people[people.user_behind(call.caller)].id,
        "listed_in_directory": false,
        "tags": [],
        "feature_flags": {
            "ff_file_transfer": call.world.has(Feature::Files),
            "ff_room_tasks": call.world.has(Feature::Tasks),
        },
        "inserted_at": me.inserted_at,
        "updated_at": me.updated_at,
    }))
}

pub(super) fn profile(call: &Call) -> Reply {
    let me = call.me();
    let (first, last) = me.first_and_last_name();
    Reply::data(json!({
        "id": me.id,
        "handle": me.handle,
        "email": format!("{}@example.com", me.handle),
        "first_name": first,
        "last_name": Some(last).filter(|last| !last.is_empty()),
        "role": "user",
        "listed_in_directory": false,
    }))
}

pub(super) fn update_profile(call: &mut Call) -> Outcome {
    #[derive(Deserialize)]
    struct Body {
        user: Names,
    }
    #[derive(Deserialize)]
    struct Names {
        first_name: Option<String>,
        last_name: Option<String>,
    }

    let Names { first_name, last_name } = call.json::<Body>()?.user;
    let (first, last) = call.me().first_and_last_name();
    let first = first_name.unwrap_or_else(|| first.to_owned());
    let last = last_name.unwrap_or_else(|| last.to_owned());
    if first.trim().is_empty() {
        return Err(Refusal::invalid("first_name", "can't be blank"));
    }
    call.world.people[call.caller].set_first_and_last_name(&first, &last, call.world.clock.tick());
    Ok(profile(call))
}

/// The fields by which most replies name a user or an agent.
pub(super) fn brief(person: &Person) -> Value {
    json!({ "id": person.id, "handle": person.handle, "name": person.name, "type": person.kind() })
}

/// `brief`, and what directories add to it.
pub(super) fn described(person: &Person) -> Value {
    let mut view = brief(person);
    view["description"] = json!(person.description);
    view["is_external"] = json!(person.is_agent().then_some(true));
    view["online"] = json!(person.is_online());
    view
}
