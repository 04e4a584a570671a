//! Schemas that keep their whole meaning, held against a real validator.

use band_mcp_engine::{Context, Effect, Engine, JsonObject, Reply, Tool};
use proptest::{collection::vec, prelude::*, sample::select};
use serde_json::{Value, json};

use crate::support::{answer, engine, failure, notes, result, schema, seeded};

fn echo(schema: &Value) -> Tool {
    let run = |arguments: JsonObject, _: Context| async move { Reply::json(&arguments) };
    Tool::from_exact_schema("tool", "Repeats its arguments.", Effect::Reads, schema.clone(), run)
}

fn taking(it: &Value) -> Engine {
    engine([echo(&json!({"type": "object", "properties": {"it": it}}))])
}

#[test]
fn a_node_that_a_flat_form_would_narrow_is_listed_as_it_is() {
    for node in [
        json!({"description": "Anything"}),
        json!({"type": ["string", "null"], "default": null, "format": "uri"}),
        json!({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}),
        json!({"type": "object", "additionalProperties": {"type": "integer"}}),
        json!({"type": "array", "prefixItems": [{"type": "string"}], "uniqueItems": true}),
        json!({"type": "object", "properties": {"z": {}, "const": {}, "$ref": {}}}),
    ] {
        assert_eq!(
            schema(&taking(&node), "tool")["properties"]["it"].to_string(),
            node.to_string()
        );
    }
}

#[test]
fn references_and_parts_are_merged_where_that_loses_nothing() {
    let original = json!({
        "$ref": "#/$defs/Input",
        "$defs": {
            "Input": {"properties": {
                "crop": {"description": "What to sow", "allOf": [{"$ref": "#/$defs/Crop"}]},
                "bed": {"$ref": "#/$defs/Bed"},
            }},
            "Crop": {"description": "A plant", "oneOf": [{"const": "bean"}, {"const": "pea"}]},
            "Bed": {"properties": {"next": {"$ref": "#/$defs/Bed"}}},
        },
    });
    let bed = json!({"properties": {"next": {"$ref": "#/$defs/Bed_1"}}});
    let crop =
        json!({"description": "What to sow\nA plant", "type": "string", "enum": ["bean", "pea"]});
    assert_eq!(
        schema(&engine([echo(&original)]), "tool"),
        json!({"type": "object", "properties": {"crop": crop, "bed": bed}, "$defs": {"Bed_1": bed}})
    );
}

#[test]
fn a_union_at_the_root_is_said_in_words() {
    let original = json!({
        "properties": {"id": {"type": "integer"}, "name": {"type": "string"}},
        "oneOf": [{"required": ["id"]}, {"required": ["name"]}],
    });
    let rule =
        r#"The arguments must also fit: {"oneOf":[{"required":["id"]},{"required":["name"]}]}"#;
    assert_eq!(
        schema(&engine([echo(&original)]), "tool"),
        json!({"type": "object", "properties": original["properties"], "description": rule})
    );
}

#[test]
fn references_that_unfold_without_end_stay_small() {
    let level = |n: usize| {
        let next = json!({"$ref": format!("#/$defs/{}", (n + 1) % 40)});
        (n.to_string(), json!({"properties": {"a": next, "b": next}, "anyOf": [next, next]}))
    };
    let original = json!({"$ref": "#/$defs/0", "$defs": (0..40).map(level).collect::<Value>()});
    let engine = engine([echo(&original)]);

    assert!(schema(&engine, "tool").to_string().len() < 256 * 1024);
    assert_eq!(result(&answer(&engine, "tool", json!({"a": {}}))), json!({"a": {}}));
}

#[test]
fn only_what_the_schema_refuses_is_mended() {
    let number_or_null = json!({"anyOf": [{"type": "integer"}, {"type": "null"}]});
    for (node, sent, arrives) in [
        (json!({"type": "integer"}), json!(30.0), json!({"it": 30.0})),
        (json!({"type": "integer"}), json!("30"), json!({"it": 30})),
        (json!({"type": "integer"}), json!(null), json!({})),
        (json!({"type": "string"}), json!(""), json!({"it": ""})),
        (json!({"enum": ["done"]}), json!("Done"), json!({"it": "done"})),
        (json!({"type": "object"}), json!(r#"{"b":1,"a":2}"#), json!({"it": {"b": 1, "a": 2}})),
        (json!({"items": {"type": "integer"}}), json!([1.0, "2"]), json!({"it": [1.0, 2]})),
        (number_or_null.clone(), json!(null), json!({"it": null})),
        (number_or_null, json!("7"), json!({"it": 7})),
    ] {
        let reply = answer(&taking(&node), "tool", json!({"it": sent}));
        assert_eq!(reply.result(), arrives.to_string(), "{sent} under {node}");
    }
}

#[test]
fn a_forgotten_argument_is_not_taken_for_a_null_even_when_listed_flat() {
    let original =
        json!({"properties": {"label": {"type": ["string", "null"]}}, "required": ["label"]});
    for tool in [echo(&original), echo(&original).flat_schema()] {
        let engine = engine([tool]);
        assert_eq!(schema(&engine, "tool")["required"], json!(["label"]));
        assert_eq!(failure(&answer(&engine, "tool", json!({"name": "x"}))), "`label` is required.");
        assert_eq!(answer(&engine, "tool", json!({"label": null})).result(), r#"{"label":null}"#);
    }
    let flat = schema(&engine([echo(&original).flat_schema()]), "tool");
    assert_eq!(flat["properties"]["label"], json!({"type": "string"}));
}

#[test]
fn an_undeclared_argument_is_refused_only_where_the_schema_forbids_it() {
    let open = engine([echo(&json!({"type": "object", "properties": {}}))]);
    assert_eq!(result(&answer(&open, "tool", json!({"x": 1}))), json!({"x": 1}));

    let closed = engine([echo(&json!({"properties": {"a": {}}, "additionalProperties": false}))]);
    let reply = answer(&closed, "tool", json!({"a": 1, "dryRun": true}));
    assert_eq!(failure(&reply), "Unknown arguments: `dryRun`. Known: `a`.");
    let reply = answer(&closed, "tool", json!({"chat_id": "r", "x": null}));
    assert_eq!(result(&reply), json!({}));
    assert_eq!(notes(&reply), ["Ignored unknown arguments: `chat_id`. This tool takes `a`."]);

    let reply = answer(&taking(&json!({"type": "array"})), "tool", json!({"it": ""}));
    assert_eq!(failure(&reply), r#"`it` must be a list, not ""."#);
}

#[test]
fn a_deep_union_is_mended_or_refused_by_its_leaf_or_else_passed_on() {
    let tree = |tag: fn(&str) -> Value| {
        let node =
            |op| json!({"properties": {"op": tag(op), "of": {"$ref": "#"}}, "required": ["of"]});
        let leaf = json!({"properties": {"n": {"type": "integer"}}, "required": ["n"]});
        engine([echo(&json!({"anyOf": [node("and"), node("or"), node("not"), leaf]}))])
    };
    let nest = |n: Value| (0..20).fold(json!({"n": n}), |of, _| json!({"of": of, "op": "not"}));

    let tagged = tree(|op| json!({"const": op}));
    assert_eq!(result(&answer(&tagged, "tool", nest(json!("7")))), nest(json!(7)));
    assert_eq!(
        failure(&answer(&tagged, "tool", nest(json!("x")))),
        format!(r#"`{}n` must be a whole number, not "x"."#, "of.".repeat(20))
    );
    assert_eq!(result(&answer(&tree(|_| json!({})), "tool", nest(json!("x")))), nest(json!("x")));
}

#[test]
fn references_are_followed_beside_ids_and_through_them() {
    let text = json!({"type": "string"});
    let mut original = json!({"$ref": "#/$defs/A", "$defs": {"A": {"properties": {
        "a": {"$id": "Address", "$ref": "#/$defs/A", "$defs": {"A": text}},
        "b": {"$ref": "Address"},
    }}}});
    assert_eq!(
        schema(&engine([echo(&original)]), "tool")["properties"],
        json!({"a": text, "b": text})
    );

    let properties = json!({"a": text, "b": {"$ref": "elsewhere.json"}});
    original["$defs"]["A"]["properties"] = properties.clone();
    assert_eq!(schema(&engine([echo(&original)]), "tool")["properties"], properties);
}

#[test]
fn a_discriminator_points_at_no_removed_definition() {
    let pet = json!({
        "oneOf": [{"$ref": "#/$defs/Cat"}, {"required": ["bark"]}],
        "discriminator": {"propertyName": "kind", "mapping": {"cat": "#/$defs/Cat"}},
    });
    let original = json!({"properties": {"pet": pet}, "$defs": {"Cat": {"required": ["purr"]}}});
    let listed = schema(&engine([echo(&original)]), "tool");
    assert_eq!(listed["properties"]["pet"]["discriminator"], json!({"propertyName": "kind"}));
}

/// Few values, so that a random one often fits a random schema.
fn any_value() -> BoxedStrategy<Value> {
    let leaves = json!([null, true, 1, 1.0, 2.5, "", "1", "x", "X", "[1]", "{}"]);
    let leaf = select(leaves.as_array().unwrap().clone());
    let value = leaf.prop_recursive(2, 6, 2, |inner| {
        prop_oneof![vec(inner.clone(), 0..3).prop_map(Value::from), object_of(inner)]
    });
    value.boxed()
}

fn object_of(value: BoxedStrategy<Value>) -> impl Strategy<Value = Value> {
    vec((select(&["c", "b", "a"]), value), 0..3).prop_map(Value::from_iter)
}

/// A schema that may refer to any of `targets`, and inside a value to anything.
fn any_node(targets: &'static [&'static str]) -> BoxedStrategy<Value> {
    const TYPES: [&str; 7] = ["null", "boolean", "integer", "number", "string", "array", "object"];
    let reference = |targets: &'static [&'static str]| select(targets).prop_map(Value::from);
    let plain = prop_oneof![
        prop::sample::subsequence(&TYPES, 1..6).prop_map(|kinds| ("type", json!(kinds))),
        select(&["a", "b"]).prop_map(|name| ("required", json!([name]))),
        any_value().prop_map(|value| ("const", value)),
        any_value().prop_map(|value| ("enum", json!([value]))),
        reference(targets).prop_map(|target| ("$ref", target)),
        select(&["one", "two"]).prop_map(|text| ("description", json!(text))),
        select(&["minimum", "minLength", "maxItems"]).prop_map(|bound| (bound, json!(1))),
    ]
    .boxed();
    let leaf = vec(plain.clone(), 0..2).prop_map(Value::from_iter);
    let node = leaf.prop_recursive(3, 16, 3, move |node| {
        let inner = prop_oneof![
            4 => node.clone(),
            1 => Just(json!(false)),
            1 => reference(&["#", "#/$defs/x"]).prop_map(|target| json!({"$ref": target})),
        ]
        .boxed();
        let parts = vec(node.clone(), 1..3).prop_map(Value::from);
        let keyword = prop_oneof![
            2 => plain.clone(),
            3 => (select(&["allOf", "anyOf", "oneOf"]), parts.clone()),
            1 => (select(&["not", "if", "then", "else"]), node),
            2 => (select(&["items", "additionalProperties", "unevaluatedProperties"]), inner.clone()),
            1 => (Just("prefixItems"), parts),
            4 => (select(&["properties", "properties", "patternProperties"]), object_of(inner)),
        ];
        vec(keyword, 1..4).prop_map(Value::from_iter)
    });
    node.boxed()
}

fn any_schema() -> impl Strategy<Value = Value> {
    let (root, x, y) =
        (any_node(&["#/$defs/x", "#/$defs/y"]), any_node(&["#/$defs/y"]), any_node(&["#/$defs/z"]));
    (root, x, y, any::<[bool; 2]>()).prop_map(|(node, x, y, [is_nested, is_draft_7])| {
        let mut root = if is_nested { json!({"additionalProperties": node}) } else { node };
        root["$defs"] = json!({"x": x, "y": y, "z": {"type": ["object", "string"]}});
        if is_draft_7 {
            root["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        }
        root
    })
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn what_a_schema_takes_is_listed_as_taken_and_arrives_unchanged(
        original in any_schema(),
        calls in vec(object_of(any_value()), 16),
    ) {
        let engine = engine([echo(&original)]);
        let listed = schema(&engine, "tool");
        prop_assert_eq!(&listed["type"], "object");
        prop_assert!(["$ref", "allOf", "anyOf", "oneOf", "not"].iter().all(|it| listed.get(it).is_none()));
        let [by_original, by_listed] =
            [&original, &listed].map(|schema| jsonschema::validator_for(schema).unwrap());
        let loses_nothing = !listed["description"].to_string().contains("must also fit")
            && original["type"].is_null()
            && listed.get("$defs").is_none()
            && original.get("additionalProperties").is_some()
            && original.as_object().unwrap().len() <= 2;

        for arguments in calls {
            let reply = answer(&engine, "tool", arguments.clone());
            if by_original.is_valid(&arguments) {
                prop_assert!(by_listed.is_valid(&arguments), "{} under {}", arguments, listed);
                prop_assert_eq!(reply.result(), arguments.to_string());
                prop_assert!(notes(&reply).is_empty());
            } else {
                prop_assert!(!(loses_nothing && by_listed.is_valid(&arguments)), "{}", listed);
                let taken: JsonObject = serde_json::from_str(reply.result()).unwrap_or_default();
                prop_assert!(taken.keys().all(|name| arguments.get(name).is_some()));
            }
        }
    }
}
