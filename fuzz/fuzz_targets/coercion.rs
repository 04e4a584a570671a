//! Arguments are refused by name, or reach the tool in its types with their meaning kept.
#![no_main]

use std::sync::LazyLock;

use band_mcp_engine::{Engine, JsonObject};
use band_mcp_fuzz::{coerce, echo, object};
use libfuzzer_sys::{arbitrary::Unstructured, fuzz_target};
use serde_json::{Value, json};

const WORDS: &[&str] = &[
    "text",
    "whole",
    "number",
    "flag",
    "status",
    "list",
    "steps",
    "free",
    "",
    " ",
    "30",
    "30.0",
    "-0",
    "1e3",
    "9007199254740993",
    "NaN",
    "TRUE",
    "null",
    "In Progress",
    "done",
];

static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
    let step = json!({
        "properties": {"whole": {"type": "integer"}, "flag": {"type": "boolean"}},
        "required": ["whole"],
        "additionalProperties": false,
    });
    echo(&json!({"properties": {
        "text": {"type": "string"},
        "whole": {"type": "integer"},
        "number": {"type": "number"},
        "flag": {"type": "boolean"},
        "status": {"enum": ["in_progress", "done"]},
        "list": {"items": {"type": "string"}},
        "steps": {"items": step},
        "free": {"type": "object"},
    }}))
});

fuzz_target!(|data: &[u8]| {
    let Ok(sent) = object(&mut Unstructured::new(data), WORDS, 4) else { return };
    let taken = match coerce(&ENGINE, &sent) {
        Ok(taken) => taken,
        Err(refusal) => {
            let mut names = sent.as_object().unwrap().keys();
            return assert!(
                names.any(|name| refusal.starts_with(&format!("`{name}"))),
                "{refusal}"
            );
        }
    };
    let schema = JsonObject::clone(&ENGINE.tools()[0].input_schema).into();
    assert!(fits(&taken, &schema), "{sent} became {taken}");
    assert_eq!(coerce(&ENGINE, &taken).as_ref(), Ok(&taken));

    for (name, given) in sent.as_object().unwrap() {
        let Some(property) = schema["properties"].get(name) else { continue };
        match taken.get(name) {
            None => {
                assert!(given.is_null() || given.as_str().is_some_and(|it| it.trim().is_empty()))
            }
            Some(value) if fits(given, property) => assert_eq!(value, given),
            Some(Value::Number(number)) => {
                let meant = given.as_f64().or_else(|| given.as_str()?.trim().parse().ok());
                assert_eq!(number.as_f64(), meant);
            }
            Some(_) => {}
        }
    }
});

fn fits(value: &Value, schema: &Value) -> bool {
    let has_type = match (schema["type"].as_str().unwrap(), value) {
        ("string", Value::String(_))
        | ("boolean", Value::Bool(_))
        | ("number", Value::Number(_)) => true,
        ("integer", Value::Number(number)) => !number.is_f64(),
        ("array", Value::Array(items)) => items.iter().all(|item| fits(item, &schema["items"])),
        ("object", Value::Object(fields)) => schema.get("properties").is_none_or(|properties| {
            let mut required = schema["required"].as_array().into_iter().flatten();
            let is_listed = |(name, field)| properties.get(name).is_some_and(|it| fits(field, it));
            required.all(|name| fields.contains_key(name.as_str().unwrap()))
                && fields.iter().all(is_listed)
        }),
        _ => false,
    };
    has_type && schema["enum"].as_array().is_none_or(|choices| choices.contains(value))
}
