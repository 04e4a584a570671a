//! What holds for every schema, however odd.

use proptest::{prelude::*, sample::select};
use serde_json::{Value, json};

use crate::support::{answer, any_json, echo, engine, result, schema, seeded};

const TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];
const REFERENCES: [&str; 5] = ["#", "#/$defs/x", "#/$defs/y", "#/properties/a", "#/nowhere"];
const UNIONS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

/// Real keywords in any mix, with values that fit them or do not.
fn any_node() -> impl Strategy<Value = Value> {
    let loose = ["type", "const", "enum", "default", "nullable", "format", "minimum", "items"];
    let plain = prop_oneof![
        select(&TYPES).prop_map(|kind| ("type", json!(kind))),
        prop::sample::subsequence(&TYPES, 0..4).prop_map(|kinds| ("type", json!(kinds))),
        select(&REFERENCES).prop_map(|reference| ("$ref", json!(reference))),
        prop::collection::vec("[a-d]", 0..3).prop_map(|names| ("required", json!(names))),
        (select(loose.to_vec()), any_json()),
    ]
    .boxed();
    let leaf = prop::collection::vec(plain.clone(), 0..3).prop_map(Value::from_iter);
    leaf.prop_recursive(3, 24, 3, move |node| {
        let keyword = prop_oneof![
            plain.clone(),
            (select(&UNIONS), prop::collection::vec(node.clone(), 0..3).prop_map(Value::from)),
            (select(vec!["items", "then", "additionalProperties"]), node.clone()),
            prop::collection::vec(("[a-d]", node), 0..3)
                .prop_map(|properties| ("properties", Value::from_iter(properties))),
        ];
        prop::collection::vec(keyword, 0..4).prop_map(Value::from_iter)
    })
}

fn any_schema() -> impl Strategy<Value = Value> {
    (any_node(), any_node(), any_node()).prop_map(|(mut root, x, y)| {
        root["$defs"] = json!({"x": x, "y": y});
        root
    })
}

/// A schema and a value that is valid under it. A union's value fits only its second side.
fn schema_and_value() -> impl Strategy<Value = (Value, Value)> {
    let leaf = prop_oneof![
        Just((json!({"type": "null"}), json!(null))),
        any::<bool>().prop_map(|value| (json!({"type": "boolean"}), json!(value))),
        any::<i32>().prop_map(|value| (json!({"type": "integer"}), json!(value))),
        "|7|true|\\[\\]".prop_map(|value| (json!({"type": "string"}), json!(value))),
        "[xyX]".prop_map(|value| (json!({"enum": [value, "z"]}), json!(value))),
        any_json().prop_map(|value| (json!({}), value)),
    ];
    leaf.prop_recursive(4, 16, 2, |inner| {
        prop_oneof![
            inner.clone().prop_map(|(items, item)| (json!({"items": items}), json!([item]))),
            ("[ab]", inner.clone()).prop_map(|(name, (schema, value))| {
                let object = json!({
                    "properties": {&name: schema},
                    "required": [name],
                    "additionalProperties": false,
                });
                (object, json!({name: value}))
            }),
            (inner.clone(), inner).prop_map(|((first, _), (second, value))| (
                json!({"anyOf": [first, second]}),
                value
            )),
        ]
    })
}

fn assert_portable(node: &Value) {
    let kind = node["type"].as_str().unwrap();
    assert!(TYPES[1..].contains(&kind), "{node}");
    for keyword in UNIONS.into_iter().chain(["$ref", "$defs", "const", "nullable"]) {
        assert_eq!(node.get(keyword), None);
    }
    assert_ne!(node.get("default"), Some(&Value::Null));
    if let Some(choices) = node["enum"].as_array() {
        assert!(!choices.is_empty() && !choices.contains(&Value::Null), "{node}");
        assert!((0..choices.len()).all(|n| !choices[..n].contains(&choices[n])), "{node}");
    }
    for name in node["required"].as_array().into_iter().flatten() {
        assert!(node["properties"].get(name.as_str().unwrap()).is_some(), "{node}");
    }
    if kind == "array" {
        assert_portable(&node["items"]);
    }
    node["properties"]
        .as_object()
        .into_iter()
        .flat_map(|all| all.values())
        .for_each(assert_portable);
}

/// The names that `node` offers as arguments, by any route.
fn declared<'a>(root: &'a Value, node: &'a Value, seen: &mut Vec<&'a Value>) -> Vec<&'a String> {
    if seen.iter().any(|known| std::ptr::eq(*known, node)) {
        return Vec::new();
    }
    seen.push(node);
    let target = node["$ref"].as_str().and_then(|reference| root.pointer(&reference[1..]));
    let sides = UNIONS.iter().filter_map(|union| node[union].as_array()).flatten();
    let parts = sides.chain(target).chain(node.get("then"));
    let own = node["properties"].as_object().into_iter().flat_map(|all| all.keys());
    own.chain(parts.flat_map(|part| declared(root, part, seen))).collect()
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn the_listing_is_portable_and_has_every_argument(original in any_schema()) {
        let flat = schema(&engine([echo("tool", &original)]), "tool");

        assert_portable(&flat);
        prop_assert_eq!(&flat["type"], "object");
        for name in declared(&original, &original, &mut Vec::new()) {
            prop_assert!(flat["properties"].get(name).is_some(), "{} is lost in {}", name, flat);
        }
    }

    #[test]
    fn what_the_original_allows_arrives_unchanged((node, value) in schema_and_value()) {
        let engine = engine([echo("tool", &json!({"properties": {"it": node}}))]);
        let arguments = json!({"it": value});

        prop_assert_eq!(result(&answer(&engine, "tool", arguments.clone())), arguments);
    }
}
