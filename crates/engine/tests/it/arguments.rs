//! Arguments as models send them.

use band_mcp_engine::{Context, Engine, JsonObject, Reply, Tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use validator::Validate;

use crate::support::{answer, echo, engine, failure, notes, result, schema};

#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct Plan {
    subject: String,
    #[validate(range(min = 1, max = 100))]
    limit: Option<u32>,
    offset: Option<i64>,
    ratio: Option<f64>,
    urgent: Option<bool>,
    id: Option<String>,
    #[schemars(length(min = 0))]
    detail: Option<String>,
    #[validate(length(max = 3))]
    r#type: Option<String>,
    status: Option<Status>,
    #[validate(length(max = 2))]
    people: Option<Vec<String>>,
    metadata: Option<JsonObject>,
    #[validate(nested)]
    steps: Option<Vec<Step>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Status {
    /// Somebody is at it.
    InProgress,
    /// Nothing is left.
    Done,
}

#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct Step {
    #[validate(range(max = 8))]
    hours: u8,
}

/// One tool, `plan`, which answers with the fields that its input has.
pub(crate) fn planner() -> Engine {
    engine([Tool::writes("plan", |plan: Plan, _: Context| async move {
        let mut fields: JsonObject = serde_json::from_value(json!(plan))?;
        fields.retain(|_, value| !value.is_null());
        Reply::json(&fields)
    })])
}

pub(crate) fn plan_with(engine: &Engine, name: &str, value: &Value) -> Reply {
    answer(engine, "plan", json!({"subject": "Launch", name: value}))
}

#[test]
fn what_has_one_meaning_is_taken() {
    let engine = planner();
    for (name, sent, read) in [
        ("limit", json!("30"), json!(30)),
        ("limit", json!(30.0), json!(30)),
        ("limit", json!(" 30.0 "), json!(30)),
        ("ratio", json!("0.5"), json!(0.5)),
        ("ratio", json!(2), json!(2.0)),
        ("urgent", json!("True"), json!(true)),
        ("urgent", json!("false"), json!(false)),
        ("id", json!(7), json!("7")),
        ("id", json!(7.0), json!("7")),
        ("status", json!("DONE"), json!("done")),
        ("status", json!(" In progress"), json!("in_progress")),
        ("people", json!("ada"), json!(["ada"])),
        ("people", json!(r#"["ada", 7]"#), json!(["ada", "7"])),
        ("metadata", json!(r#"{"k": "1", "gone": null}"#), json!({"k": "1", "gone": null})),
        ("steps", json!({"hours": "2"}), json!([{"hours": 2}])),
        ("steps", json!(r#"{"hours": 2.0}"#), json!([{"hours": 2}])),
    ] {
        let reply = plan_with(&engine, name, &sent);
        assert_eq!(result(&reply)[name], read, "{sent}");
        assert_eq!(notes(&reply), [""; 0]);
    }
}

#[test]
fn the_rest_is_refused_with_the_argument_and_what_would_do() {
    let engine = planner();
    for (name, sent, refusal) in [
        ("limit", json!("many"), r#"`limit` must be a whole number, not "many"."#),
        ("limit", json!(2.5), "`limit` must be a whole number, not 2.5."),
        ("limit", json!(true), "`limit` must be a whole number, not true."),
        ("limit", json!([3]), "`limit` must be a whole number, not a list."),
        ("limit", json!(101), "`limit` must be from 1 to 100."),
        ("ratio", json!("NaN"), r#"`ratio` must be a number, not "NaN"."#),
        ("urgent", json!(1), "`urgent` must be true or false, not 1."),
        ("id", json!(1.1), "`id` must be text, not 1.1."),
        ("id", json!({}), "`id` must be text, not an object."),
        ("type", json!("four"), "`type` must have at most 3 characters."),
        ("status", json!("new"), r#"`status` must be one of `in_progress`, `done`, not "new"."#),
        ("people", json!(["ada", null]), "`people[1]` must be text, not null."),
        ("people", json!(["a", "b", "c"]), "`people` must have at most 2 items."),
        ("metadata", json!("[1]"), r#"`metadata` must be an object, not "[1]"."#),
        ("steps", json!([{"hours": 1}, {}]), "`steps[1].hours` is required."),
        ("steps", json!([{"hours": 9}]), "`steps[0].hours` must be at most 8."),
        ("subject", json!(null), "`subject` is required."),
    ] {
        assert_eq!(failure(&plan_with(&engine, name, &sent)), refusal);
    }
    assert!(failure(&plan_with(&engine, "limit", &json!(-1))).starts_with("`limit` is not valid"));
}

#[test]
fn null_and_empty_text_leave_an_optional_argument_out() {
    let engine = planner();
    for name in ["limit", "ratio", "urgent", "id", "status", "people", "metadata", "steps"] {
        for unset in [json!(null), json!("")] {
            assert_eq!(result(&plan_with(&engine, name, &unset)), json!({"subject": "Launch"}));
        }
    }
}

#[test]
fn empty_text_is_kept_where_it_is_required_or_clears_a_field() {
    let empty = json!({"subject": "", "detail": ""});

    assert_eq!(result(&answer(&planner(), "plan", empty.clone())), empty);
}

#[test]
fn the_arguments_may_be_missing_or_json_text() {
    let engine = planner();

    assert_eq!(failure(&answer(&engine, "plan", ())), "`subject` is required.");
    assert_eq!(result(&answer(&engine, "plan", r#"{"subject": "A"}"#)), json!({"subject": "A"}));
    assert_eq!(failure(&answer(&engine, "plan", "A")), "The arguments must be a JSON object.");
}

#[test]
fn an_unknown_argument_is_dropped_and_named_also_beside_a_refusal() {
    let engine = planner();

    let sent = json!({"subject": "A", "owner": "ada", "steps": [{"hours": 1, "who": "bo"}]});
    let reply = answer(&engine, "plan", sent);
    assert_eq!(result(&reply), json!({"subject": "A", "steps": [{"hours": 1}]}));
    assert!(notes(&reply)[0].starts_with("Ignored unknown arguments: `owner`, `steps[0].who`."));

    let reply = answer(&engine, "plan", json!({"title": "A"}));
    assert_eq!(failure(&reply), "`subject` is required.");
    assert!(notes(&reply)[0].contains("`title`") && notes(&reply)[0].contains("`subject`"));
}

#[test]
fn huge_arguments_get_short_answers() {
    let unknown = (0..10_000).map(|n| (format!("{n:0>200}"), json!(n)));
    let arguments: Value = unknown.chain([("limit".into(), "9".repeat(600_000).into())]).collect();

    let reply = answer(&planner(), "plan", arguments);

    assert!(failure(&reply).len() < 150);
    assert!(notes(&reply)[0].contains("and 9984 more") && notes(&reply)[0].len() < 1_500);
}

#[test]
fn a_rule_feeds_the_schema_as_well_as_the_check() {
    let schema = schema(&planner(), "plan");
    let of = |name| &schema["properties"][name];

    assert_eq!(of("limit"), &json!({"type": "integer", "minimum": 1, "maximum": 100}));
    assert_eq!(of("status"), &json!({"type": "string", "enum": ["in_progress", "done"]}));
    assert_eq!(of("people"), &json!({"type": "array", "items": {"type": "string"}, "maxItems": 2}));
    assert_eq!(schema["required"], json!(["subject"]));
}

#[test]
fn a_broken_rule_names_the_argument_as_the_model_spells_it() {
    #[derive(Deserialize, JsonSchema, Validate)]
    #[serde(rename_all = "camelCase")]
    struct Shift {
        #[validate(range(max = 5, message = "must fit into a week."))]
        work_days: u8,
        #[validate(nested)]
        first_step: Step,
        #[serde(flatten)]
        #[validate(nested)]
        rest: Step,
    }
    let engine =
        engine([Tool::writes("shift", |_: Shift, _: Context| async { Ok(Reply::default()) })]);

    let reply =
        answer(&engine, "shift", json!({"workDays": 6, "firstStep": {"hours": 9}, "hours": 9}));

    assert_eq!(
        failure(&reply),
        "`firstStep.hours` must be at most 8. `hours` must be at most 8. `workDays` must fit into a week."
    );
}

#[test]
fn choices_that_differ_only_in_case_must_be_spelled_exactly() {
    let engine = engine([echo("size", &json!({"properties": {"unit": {"enum": ["Mb", "MB"]}}}))]);

    assert_eq!(result(&answer(&engine, "size", json!({"unit": "MB"}))), json!({"unit": "MB"}));
    assert!(failure(&answer(&engine, "size", json!({"unit": "mb"}))).contains("`Mb`, `MB`"));
}

#[test]
fn another_servers_tool_keeps_the_nulls_and_empty_text_that_its_schema_allows() {
    let schema = json!({
        "properties": {
            "due": {"type": ["string", "null"]},
            "note": {"type": "string"},
            "count": {"type": "integer"},
            "key": {"type": ["string", "integer"]},
        },
        "required": ["due"],
    });
    let engine = engine([echo("edit", &schema)]);
    let read = |arguments| result(&answer(&engine, "edit", arguments));

    assert_eq!(read(json!({"due": null, "note": ""})), json!({"due": null, "note": ""}));
    assert_eq!(read(json!({"note": null, "count": ""})), json!({"due": null}));
    assert_eq!(read(json!({"key": "7"}))["key"], json!("7"));
    assert_eq!(read(json!({"key": 7.0}))["key"], json!(7));
}
