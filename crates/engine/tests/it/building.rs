//! Declaring tools, and what stops the start.

use band_mcp_engine::{BuildError, Context, Effect, Engine, Reply, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use validator::Validate;

use crate::support::{Outcome, answer, echo, engine, failure, names, schema};

/// Says hello,
/// on two lines.
///
/// Then stops.
#[derive(Deserialize, JsonSchema, Validate)]
struct Hello {}

async fn hello(_: Hello, _: Context) -> Outcome {
    Ok(Reply::text("hello"))
}

fn refusal(tools: impl IntoIterator<Item = Tool>) -> BuildError {
    Engine::builder("band", ()).tools(tools).build().unwrap_err()
}

#[test]
fn a_declaration_gives_the_description_the_hints_and_the_place_in_the_listing() {
    let engine = engine([
        Tool::writes("write", hello).idempotent(),
        Tool::reads("read", hello),
        Tool::destroys("destroy", hello),
    ]);

    let tools = engine.tools();
    let hints: Vec<_> = tools.iter().map(|it| (&*it.name, it.effect, it.idempotent)).collect();
    assert_eq!(
        hints,
        [
            ("write", Effect::Writes, true),
            ("read", Effect::Reads, false),
            ("destroy", Effect::Destroys, false)
        ]
    );
    assert_eq!(tools[0].description, "Says hello, on two lines.\nThen stops.");
    assert_eq!(schema(&engine, "read"), json!({"type": "object", "properties": {}}));
}

#[test]
fn two_tools_of_one_name_stop_the_start_even_if_the_filter_hides_one() {
    let twins = || [Tool::reads("hello", hello), Tool::writes("hello", hello)];
    let filtered =
        Engine::builder("band", ()).tools(twins()).filter(|tool| tool.effect == Effect::Reads);

    assert_eq!(refusal(twins()).to_string(), r#"two tools are named "hello""#);
    assert_eq!(filtered.build().unwrap_err(), BuildError::DuplicateTool("hello".into()));
}

#[test]
fn a_name_that_some_client_would_refuse_stops_the_start() {
    for name in ["", "two words", "dotted.name", "größe", &"x".repeat(53)] {
        assert_eq!(refusal([Tool::reads(name, hello)]), BuildError::InvalidName(name.into()));
    }
    let longest = format!("A-1_{}", "x".repeat(48));
    assert_eq!(names(&engine([Tool::reads(&longest, hello)])), [longest]);
}

#[test]
fn a_description_may_have_1024_characters_and_no_more() {
    let described = |length| {
        let run = |_, _: Context| async { Ok(Reply::default()) };
        Tool::from_schema("wordy", &"é".repeat(length), Effect::Reads, &json!({}), run)
    };

    assert_eq!(engine([described(1024)]).tools()[0].description, "é".repeat(1024));
    assert_eq!(refusal([described(1025)]), BuildError::LongDescription("wordy".into()));
}

#[test]
fn a_tool_cannot_declare_chat_id_itself() {
    let tool = echo("own", &json!({"properties": {"chat_id": {"type": "string"}}}));

    assert_eq!(refusal([tool]), BuildError::ReservedArgument("own".into()));
}

#[test]
fn a_hidden_tool_is_not_listed_called_suggested_or_explained() {
    let engine = Engine::builder("band", ())
        .tools([Tool::reads("look", hello), Tool::destroys("delete_all", hello)])
        .filter(|tool| tool.effect == Effect::Reads)
        .instructions(|engine| format!("Use {}.", names(engine).join(", ")))
        .build()
        .unwrap();

    assert_eq!(engine.instructions().unwrap(), "Use look.");
    assert_eq!(
        failure(&answer(&engine, "delete_all", ())),
        r#"Unknown tool "delete_all". List the tools to see what this server offers."#
    );
    assert_eq!(failure(&answer(&engine, "lok", ())), r#"Unknown tool "lok". Did you mean `look`?"#);
    assert!(failure(&answer(&engine, &"x".repeat(1_000_000), ())).len() < 200);
}

#[test]
fn a_second_filter_does_not_undo_the_first() {
    let tools = ["a", "b", "c"].map(|name| crate::support::echo(name, &json!({})));
    let builder = Engine::builder("band", ()).tools(tools);
    let engine =
        builder.filter(|tool| &*tool.name != "a").filter(|tool| &*tool.name != "b").build();
    assert_eq!(names(&engine.unwrap()), ["c"]);
}
