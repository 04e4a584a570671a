//! Band's OpenAPI description, as a judge of replies.

use std::{
    collections::HashMap,
    sync::{Arc, LazyLock},
};

use jsonschema::Validator;
use parking_lot::Mutex;
use serde_json::{Value, json};

static SPEC: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../openapi.json")).unwrap());

#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct Operation {
    pub method: &'static str,
    pub path: &'static str,
}

impl Operation {
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        SPEC["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
            methods.as_object().unwrap().keys().map(|method| Self { method, path })
        })
    }

    pub(crate) fn of(method: &str, path: &str) -> Option<Self> {
        let fits = |template: &str| {
            template.split('/').count() == path.split('/').count()
                && template
                    .split('/')
                    .zip(path.split('/'))
                    .all(|(t, p)| t == p || t.starts_with('{'))
        };
        Self::all().find(|known| known.method.eq_ignore_ascii_case(method) && fits(known.path))
    }

    /// A success must be one that the operation lists. Its list of errors is known to be incomplete.
    pub(crate) fn check(self, status: u16, body: &Value) -> Result<(), String> {
        let listed = &SPEC["paths"][self.path][self.method]["responses"][status.to_string()];
        let response = match (listed["$ref"].as_str(), listed.is_null()) {
            (Some(reference), _) => SPEC.pointer(&reference[1..]).unwrap(),
            (None, false) => listed,
            (None, true) if status >= 400 => &SPEC["components"]["responses"]["Error"],
            (None, true) => return Err(format!("{self:?} does not answer {status}")),
        };
        match &response["content"]["application/json"]["schema"] {
            Value::Null if body.is_null() => Ok(()),
            Value::Null => Err(format!("{self:?} has no JSON to go with {status}")),
            schema => validator(schema).validate(body).map_err(|error| {
                format!("{self:?} {status}: {error} at {}", error.instance_path())
            }),
        }
    }
}

fn validator(schema: &Value) -> Arc<Validator> {
    static COMPILED: LazyLock<Mutex<HashMap<String, Arc<Validator>>>> =
        LazyLock::new(Mutex::default);
    let compile = || {
        let root = json!({ "allOf": [schema], "components": SPEC["components"] });
        Arc::new(jsonschema::options().should_validate_formats(true).build(&root).unwrap())
    };
    Arc::clone(COMPILED.lock().entry(schema.to_string()).or_insert_with(compile))
}

#[test]
fn a_reply_of_the_wrong_shape_or_status_is_caught() {
    let get_room = Operation::of("GET", "/api/v1/agent/chats/1").unwrap();
    let room = |at| json!({ "data": { "id": "1", "inserted_at": at, "updated_at": at } });

    assert_eq!(get_room.check(200, &room("2026-01-01T00:00:00Z")), Ok(()));
    assert!(get_room.check(200, &room("yesterday")).is_err());
    assert!(get_room.check(200, &json!({ "data": { "id": "1" } })).is_err());
    assert!(get_room.check(201, &room("2026-01-01T00:00:00Z")).is_err());
    assert!(get_room.check(429, &json!({ "error": "slow down" })).is_err());
}
