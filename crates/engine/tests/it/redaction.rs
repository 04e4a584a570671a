//! Secrets and bulk stay out of the activity.

use band_mcp_engine::Engine;
use serde_json::{Value, json};

use crate::{
    activity::blocks,
    support::{answer, echo, result},
};

const SECRET: &str = r#"open"sesame\42"#;

/// The use and the result of a tool that repeats `arguments`.
fn recorded(arguments: &Value) -> Vec<Value> {
    let builder = Engine::builder("band", ()).tool(echo("echo", &json!({})));
    let engine = builder.redact(SECRET).redact("short").build().unwrap();
    let mut activity = engine.activity();
    assert_eq!(&result(&answer(&engine, "echo", arguments.clone())), arguments);
    blocks(&mut activity)
}

#[test]
fn a_secret_is_hidden_wherever_it_stands_while_the_tool_and_the_caller_see_it() {
    for arguments in [
        json!({"text": format!("The word is {SECRET}.")}),
        json!({SECRET: 1}),
        json!({"text": "Use band_a_sesame-1 or thnv_u_sesame+2."}),
        json!({"list": [{"X-Api-Key": "sesame", "refresh_token": ["sesame"]}]}),
        json!({"passphrase": "sesame"}),
        json!({"as_text": r#"{"password": "sesame"}"#}),
        json!({"as_text": json!({"word": SECRET}).to_string()}),
        json!({"at_the_cut": format!("{}{SECRET}", "x".repeat(16_372))}),
    ] {
        for block in recorded(&arguments) {
            assert!(!block.to_string().contains("sesame"), "{block}");
        }
    }
}

#[test]
fn what_only_resembles_a_secret_is_left_as_it_was_spelled() {
    let arguments = json!({
        "max_tokens": 5,
        "has_password": true,
        "text": "A short note on band_add_participant.",
        "as_text": r#"{ "b": 1.50, "a": 2 }"#,
    });

    let blocks = recorded(&arguments);

    assert_eq!(blocks[0]["input"], arguments);
    assert_eq!(blocks[1]["content"][0]["text"], arguments.to_string());
}

#[test]
fn json_text_within_json_text_is_not_followed_without_end() {
    let nested = (0..200).fold(String::new(), |inner, _| {
        let inner = inner.replace('\\', r"\u005c").replace('"', r"\u0022");
        format!("{}\"{inner}\"{}", "[".repeat(120), "]".repeat(120))
    });

    assert_eq!(recorded(&json!({"text": nested})).len(), 2);
}

#[test]
fn bulk_is_cut_to_what_an_event_can_hold() {
    let long = recorded(&json!({"text": "é".repeat(100_000)}));
    let wide = recorded(&json!({"items": vec!["x"; 100_000]}));

    for text in [&long[0]["input"]["text"], &long[1]["content"][0]["text"]] {
        assert_eq!(text.as_str().unwrap().chars().count(), 16_384);
    }
    assert_eq!(wide[0]["input"], json!({"omitted": "400011 bytes"}));
}
