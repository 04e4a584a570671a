//! Schemas that every provider takes, with no argument lost.

use band_mcp_engine::{Context, Engine, Reply, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use validator::Validate;

use crate::support::{answer, echo, engine, failure, result, schema};

fn mounted(original: &Value) -> (Engine, Value) {
    let engine = engine([echo("tool", original)]);
    let flat = schema(&engine, "tool");
    (engine, flat)
}

#[track_caller]
fn assert_passes(engine: &Engine, arguments: &Value) {
    assert_eq!(&result(&answer(engine, "tool", arguments.clone())), arguments);
}

fn arguments(flat: &Value) -> Vec<&str> {
    flat["properties"].as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn references_are_followed_and_nulls_taken_out() {
    let (_, flat) = mounted(&json!({
        "title": "Paint",
        "properties": {
            "colour": {
                "anyOf": [{"$ref": "#/$defs/Colour"}, {"type": "null"}],
                "default": null,
                "description": "Which one",
            },
            "title": {"const": "fixed"},
            "coats": {"type": "integer", "format": "uint32", "default": 2},
            "tags": {"type": "array"},
        },
        "$defs": {"Colour": {"enum": ["red", "blue"], "description": "A colour"}},
    }));

    let properties = json!({
        "colour": {"type": "string", "enum": ["red", "blue"], "description": "Which one"},
        "title": {"type": "string", "enum": ["fixed"]},
        "coats": {"type": "integer", "default": 2},
        "tags": {"type": "array", "items": {"type": "string"}},
    });
    assert_eq!(flat, json!({"type": "object", "properties": properties}));
}

#[test]
fn a_reference_may_be_escaped_as_in_any_url() {
    let (_, flat) = mounted(&json!({
        "properties": {"page": {"$ref": "#/$defs/Page%3Ca~1b%3E"}},
        "$defs": {"Page<a/b>": {"type": "integer"}},
    }));

    assert_eq!(flat["properties"]["page"], json!({"type": "integer"}));
}

#[test]
fn a_cycle_is_cut_in_the_listing_and_its_values_still_pass_whole() {
    #[derive(Deserialize, Serialize, JsonSchema, Validate)]
    struct Tree {
        name: String,
        children: Vec<Tree>,
    }
    let tree = |tree: Tree, _: Context| async move { Reply::json(&tree) };
    let typed = engine([Tool::reads("tool", tree)]);
    let (foreign, _) = mounted(&json!({
        "$ref": "#/definitions/Tree",
        "definitions": {"Tree": {"type": "object", "properties": {
            "name": {"type": "string"},
            "children": {"type": "array", "items": {"$ref": "#/definitions/Tree"}},
        }}},
    }));
    let deep = (0..30).fold(json!([]), |below, _| json!([{"name": "n", "children": below}]));

    for engine in [typed, foreign] {
        let children = json!({"type": "array", "items": {"type": "object"}});
        assert_eq!(schema(&engine, "tool")["properties"]["children"], children);
        assert_passes(&engine, &deep[0]);
    }
}

#[test]
fn all_of_adds_up_its_arguments_and_what_they_require() {
    let (engine, flat) = mounted(&json!({
        "allOf": [
            {"properties": {"id": {"type": "string"}}, "required": ["id"]},
            {"properties": {"size": {"type": ["number", "null"]}}},
            {"properties": {"size": {"type": ["integer", "null"], "maximum": 9}}},
            {"properties": {"force": {"type": "boolean"}}, "required": ["force"]},
        ],
    }));

    assert_eq!(flat["required"], json!(["force", "id"]));
    assert_eq!(flat["properties"]["size"], json!({"type": "integer", "maximum": 9}));
    assert_passes(&engine, &json!({"id": "a", "force": true, "size": 3}));
    assert_eq!(failure(&answer(&engine, "tool", ())), "`force`, `id` are required.");
}

#[test]
fn a_union_offers_every_argument_and_requires_what_all_sides_do() {
    let side = |kind: &str, argument: &str| {
        json!({
            "properties": {"kind": {"const": kind}, argument: {"type": "integer"}},
            "required": ["kind", argument],
        })
    };
    let sides = [side("circle", "radius"), side("circle", "diameter"), side("square", "edge")];

    for union in ["anyOf", "oneOf"] {
        let (engine, flat) = mounted(&json!({union: sides}));
        assert_eq!(arguments(&flat), ["diameter", "edge", "kind", "radius"]);
        assert_eq!(flat["properties"]["kind"]["enum"], json!(["circle", "square"]));
        assert_eq!(flat["required"], json!(["kind"]));
        assert_passes(&engine, &json!({"kind": "square", "edge": 2}));
    }
}

#[test]
fn the_side_of_a_union_that_is_not_listed_is_still_taken() {
    let strict = json!({"properties": {"a": {"type": "string"}}, "additionalProperties": false});
    let (engine, flat) = mounted(&json!({"properties": {
        "target": {"anyOf": [{"type": "string"}, strict]},
        "options": {"anyOf": [strict, {"type": "object"}]},
        "values": {"anyOf": [{"type": "array", "items": {"type": "string"}}, {"type": "array"}]},
    }}));

    assert_eq!(flat["properties"]["target"], json!({"type": "string"}));
    assert_passes(&engine, &json!({"target": {"a": "x"}, "options": {"b": 1}, "values": [1, {}]}));
}

#[test]
fn a_union_with_a_cycle_on_one_side_does_not_hold_that_side_to_the_others_rules() {
    let test = json!({"properties": {"op": {"const": "eq"}}, "required": ["op"]});
    let (engine, flat) = mounted(&json!({
        "type": "object",
        "properties": {"op": {"const": "not"}, "of": {"anyOf": [test, {"$ref": "#"}]}},
    }));

    assert_eq!(flat["properties"]["of"]["properties"]["op"]["enum"], json!(["eq"]));
    assert_passes(&engine, &json!({"op": "not", "of": {"op": "not", "of": {"op": "eq"}}}));
}

#[test]
fn arguments_that_apply_only_sometimes_are_listed() {
    let with = |name: &str| json!({"properties": {name: {"type": "string"}}, "required": [name]});
    let (_, flat) = mounted(&json!({
        "if": {"properties": {"a": {"const": "one"}}},
        "then": with("b"),
        "else": with("c"),
        "dependentSchemas": {"b": with("d")},
        "dependencies": {"c": with("e"), "d": ["b"]},
    }));

    assert_eq!(arguments(&flat), ["a", "b", "c", "d", "e"]);
    assert_eq!(flat["properties"]["a"], json!({"type": "string"}));
    assert_eq!(flat.get("required"), None);
}

#[test]
fn a_schema_that_says_nothing_takes_anything() {
    for silent in [json!(true), json!(null), json!({"$ref": "#"}), json!({"$ref": "other.json"})] {
        let (engine, flat) = mounted(&silent);
        assert_eq!(flat, json!({"type": "object", "properties": {}}));
        assert_passes(&engine, &json!({"anything": [1, null]}));
    }
}

/// Definitions `0` to `10`, of which each but the last refers to the next ten times.
fn tenfold(level: impl Fn(&Value) -> Value, last: Value) -> Value {
    let levels = (0..10).map(|n| level(&json!({"$ref": format!("#/$defs/{}", n + 1)})));
    levels.chain([last]).enumerate().map(|(n, schema)| (n.to_string(), schema)).collect()
}

#[test]
fn references_that_unfold_exponentially_give_a_small_listing_with_every_argument() {
    let level = |next: &Value| {
        let properties: Value = (0..10).map(|n| (format!("p{n}"), next.clone())).collect();
        json!({"type": "object", "properties": properties})
    };
    let (engine, flat) = mounted(&json!({
        "properties": {"huge": {"$ref": "#/$defs/0"}, "plain": {"$ref": "#/$defs/10"}},
        "allOf": [{"$ref": "#/late"}],
        "late": {"properties": {"late": {"type": "boolean"}}},
        "$defs": tenfold(level, json!({"type": "integer"})),
    }));

    assert_eq!(arguments(&flat), ["huge", "late", "plain"]);
    assert_eq!(flat["properties"]["plain"], json!({"type": "integer"}));
    assert!(flat.to_string().len() < 512 * 1024);
    let deep = (0..10).fold(json!(1), |below, _| json!({"p9": below}));
    assert_passes(&engine, &json!({"huge": deep}));
}

#[test]
fn references_that_repeat_exponentially_among_the_arguments_cost_no_argument_its_place() {
    let bulky = json!({"properties": {"bulky": {"enum": (0..1_000).collect::<Vec<_>>()}}});
    let (_, flat) = mounted(&json!({
        "anyOf": [{"$ref": "#/$defs/0"}, {"$ref": "#/late"}],
        "late": {"properties": {"late": {"type": "boolean"}}},
        "$defs": tenfold(|next| json!({"anyOf": vec![next; 10]}), bulky),
    }));

    assert_eq!(arguments(&flat), ["bulky", "late"]);
    assert!(flat.to_string().len() < 512 * 1024);
}
