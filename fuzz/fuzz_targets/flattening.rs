//! Any schema gives a portable listing of bounded size that has every argument, and a stable coercion.
//! Kept exact, it gives a plain object of bounded size, and no argument is made up.
#![no_main]

use band_mcp_engine::JsonObject;
use band_mcp_fuzz::{coerce, echo, exact_echo, object};
use libfuzzer_sys::{arbitrary::Unstructured, fuzz_target};
use serde_json::Value;

const TYPES: [&str; 6] = ["boolean", "integer", "number", "string", "array", "object"];
const UNIONS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const WORDS: &[&str] = &[
    "type",
    "properties",
    "required",
    "items",
    "prefixItems",
    "additionalProperties",
    "enum",
    "const",
    "default",
    "nullable",
    "format",
    "allOf",
    "anyOf",
    "oneOf",
    "if",
    "then",
    "else",
    "dependencies",
    "$ref",
    "#",
    "#/a",
    "#/b",
    "#/properties/a",
    "#/anyOf/0",
    "a",
    "b",
    "null",
    "boolean",
    "integer",
    "number",
    "string",
    "array",
    "object",
];

fuzz_target!(|data: &[u8]| {
    let mut bytes = Unstructured::new(data);
    let arguments = object(&mut bytes, &["a", "b", "", "1", "true"], 2);
    let (Ok(arguments), Ok(original)) = (arguments, object(&mut bytes, WORDS, 8)) else { return };
    let original_text = original.to_string();
    if original_text.contains("chat_id") {
        return;
    }
    let engine = echo(&original);
    let flat: Value = JsonObject::clone(&engine.tools()[0].input_schema).into();

    assert_portable(&flat);
    assert_eq!(flat["type"], "object");
    assert!(flat.to_string().len() < 4 * 1024 * 1024);
    assert_listed(&original, &original, &flat, 5);
    if let Ok(taken) = coerce(&engine, &arguments) {
        assert_eq!(coerce(&engine, &taken), Ok(taken), "{arguments} under {original_text}");
    }

    let engine = exact_echo(&original);
    let listed: Value = JsonObject::clone(&engine.tools()[0].input_schema).into();
    assert_eq!(listed["type"], "object");
    assert!(UNIONS.iter().chain(&["$ref"]).all(|keyword| listed.get(keyword).is_none()));
    assert!(listed.to_string().len() < 4 * 1024 * 1024);
    if let Ok(taken) = coerce(&engine, &arguments) {
        assert!(taken.as_object().unwrap().keys().all(|name| arguments.get(name).is_some()));
    }
});

fn assert_portable(node: &Value) {
    let kind = node["type"].as_str().unwrap();
    assert!(TYPES.contains(&kind));
    assert!(UNIONS.iter().chain(&["$ref", "const", "nullable"]).all(|it| node.get(it).is_none()));
    assert_ne!(node.get("default"), Some(&Value::Null));
    if let Some(choices) = node["enum"].as_array() {
        assert!(!choices.is_empty() && !choices.contains(&Value::Null));
        assert!((0..choices.len()).all(|n| !choices[..n].contains(&choices[n])));
    }
    for name in node["required"].as_array().into_iter().flatten() {
        assert!(node["properties"].get(name.as_str().unwrap()).is_some());
    }
    if kind == "array" {
        assert_portable(&node["items"]);
    }
    properties(node).for_each(|(_, property)| assert_portable(property));
}

/// Every argument that `node` declares, within `steps` references and unions, is in the listing.
fn assert_listed(root: &Value, node: &Value, flat: &Value, steps: usize) {
    for (name, _) in properties(node) {
        assert!(flat["properties"].get(name).is_some(), "{name:?} of {root} is lost");
    }
    let reference = node["$ref"].as_str().filter(|reference| !reference.contains('%'));
    let target = reference.and_then(|reference| root.pointer(reference.strip_prefix('#')?));
    let sides = UNIONS.iter().filter_map(|union| node[union].as_array()).flatten();
    let branches = ["if", "then", "else"].iter().filter_map(|keyword| node.get(keyword));
    for part in sides.chain(branches).chain(target).filter(|_| steps > 0) {
        assert_listed(root, part, flat, steps - 1);
    }
}

fn properties(node: &Value) -> impl Iterator<Item = (&String, &Value)> {
    node["properties"].as_object().into_iter().flatten()
}
