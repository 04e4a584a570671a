//! Each row of the table, against what that agent sends.

use serde_json::json;

use super::*;

fn outage(code: i64, message: &str, data: &Value) -> Option<Outage> {
    outage_in_error(&json!({"code": code, "message": message, "data": data}))
}

fn internal_error(message: &str, data: &Value) -> Option<Outage> {
    outage(-32603, &format!("Internal error: {message}"), data)
}

fn call<'a>(name: Option<&'a str>, meta: &'a Value, input: &'a Value) -> CallFields<'a> {
    CallFields { name, meta, input, bare_title: None }
}

const BAND_ASK: Option<McpTool<'_>> = Some(McpTool { server: "band", tool: "band_ask" });

#[test]
fn claude() {
    let claude = Vendor::named("@agentclientprotocol/claude-agent-acp");
    assert_eq!(claude.unwrap().asking, Asking::InMode("default"));
    let named = |name| mcp_tool(&call(Some(name), &Value::Null, &Value::Null), claude);
    assert_eq!([named("mcp__band__band_ask"), named("Bash")], [BAND_ASK, None]);

    for (kind, expected) in [
        ("rate_limit", Some(Limit)),
        ("billing_error", Some(Limit)),
        ("server_error", Some(Overload)),
        ("overloaded", Some(Overload)),
        ("authentication_failed", Some(Login)),
        ("unknown", None),
    ] {
        assert_eq!(internal_error("API Error", &json!({"errorKind": kind})), expected, "{kind}");
    }
}

#[test]
fn claude_names_the_end_of_a_limit_in_a_notification() {
    let pool = |state, time| json!({"state": state, "meters": [{"resetsAt": time}]});
    let pools = json!({"pools": [
        pool("ok", "2100-01-01T00:00:00Z"),
        pool("exhausted", "2001-01-01T00:00:00Z"),
        pool("exhausted", "2100-01-02T01:00:00+01:00"),
    ]});
    let expected = reset_in(&json!({"resetsAt": "2100-01-02T00:00:00Z"})).unwrap();
    assert_eq!(reset_in_notification("quota/status_update", &pools), Some(expected));
    assert_eq!(reset_in_notification("other", &pools), None);
}

#[test]
fn claude_print() {
    for (stdout, expected) in [
        ("You've hit your 5-hour limit · resets 7:15am (UTC)", Some(Limit)),
        ("API Error: Request rejected (429) · Slow down", Some(Limit)),
        ("Credit balance is too low", Some(Limit)),
        ("API Error: Repeated 529 Overloaded errors.", Some(Overload)),
        ("API Error: 529 Overloaded.", Some(Overload)),
        ("Failed to authenticate. API Error: 401", Some(Login)),
        ("Invalid API key · Fix external API key", Some(Login)),
        ("Invalid API key", None),
        ("The test prints: You've hit your 5-hour limit", None),
    ] {
        assert_eq!(outage_in_output(stdout), expected, "{stdout}");
    }
}

#[test]
fn codex() {
    let codex = Vendor::named("@agentclientprotocol/codex-acp");
    assert_eq!(codex.unwrap().asking, Asking::InMode("read-only"));
    let (meta, input) =
        (json!({"is_mcp_tool_call": true}), json!({"server": "band", "tool": "band_ask"}));
    assert_eq!(mcp_tool(&call(None, &meta, &input), codex), BAND_ASK);
    assert_eq!(mcp_tool(&call(None, &Value::Null, &input), codex), None);

    assert_eq!(internal_error("", &json!({"codexErrorInfo": "usageLimitExceeded"})), Some(Limit));
    let status = |kind| has_provider_failed(&json!({"codex": {"threadStatus": {"type": kind}}}));
    assert_eq!(["systemError", "active", "idle"].map(status), [Some(true), Some(false), None]);
    assert!(is_about_the_request(r#"{"error":{"type":"invalid_request_error"}}"#));
    assert!(!is_about_the_request("Selected model is at capacity."));
}

#[test]
fn gemini() {
    let gemini = Vendor::named("gemini-cli");
    assert_eq!(gemini.unwrap().asking, Asking::InMode("default"));
    let meta = json!({"gemini-cli": {"mcp": {"server_name": "band", "tool_name": "band_ask"}}});
    assert_eq!(mcp_tool(&call(None, &meta, &Value::Null), gemini), BAND_ASK);
    // An argument can set its title.
    let titled =
        CallFields { bare_title: Some("band_band_ask"), ..call(None, &Value::Null, &Value::Null) };
    assert_eq!(mcp_tool(&titled, gemini), None);

    let outages = [429, 500, 503, 401, 400].map(|code| outage(code, "", &Value::Null));
    assert_eq!(outages, [Some(Limit), Some(Overload), Some(Overload), Some(Login), None]);
}

#[test]
fn opencode() {
    let titled =
        CallFields { bare_title: Some("band_band_ask"), ..call(None, &Value::Null, &Value::Null) };
    assert_eq!(mcp_tool(&titled, Vendor::named("opencode")), BAND_ASK);
    assert_eq!(mcp_tool(&titled, None), None);

    let [(name, value)] = asking_variables().collect::<Vec<_>>()[..] else { panic!("not one") };
    let permissions: Value = serde_json::from_str(value).unwrap();
    assert_eq!(name, "OPENCODE_PERMISSION");
    assert_eq!(["edit", "bash", "task"].map(|tool| &permissions[tool]), ["ask", "ask", "deny"]);
}

#[test]
fn any_agent() {
    let outages = [-32000, -32003, -32004, -32603].map(|code| outage(code, "", &Value::Null));
    assert_eq!(outages, [Some(Login), Some(Limit), Some(Overload), None]);

    for (message, expected) in [
        ("You have reached your specified API usage limits.", Some(Limit)),
        ("This request would exceed your account's rate limit.", Some(Limit)),
        ("Your credit balance is too low to access the Anthropic API.", Some(Limit)),
        ("You exceeded your current quota", Some(Limit)),
        ("Overloaded", Some(Overload)),
        ("exception TypeError: fetch failed sending request", Some(Overload)),
        ("Cannot connect to API: The socket connection was closed", Some(Overload)),
        ("invalid x-api-key", Some(Login)),
        ("Incorrect API key provided", Some(Login)),
        ("API key not valid. Please pass a valid API key.", Some(Login)),
        ("messages: bad image", None),
    ] {
        assert_eq!(
            internal_error(message, &json!({"errorName": "APIError"})),
            expected,
            "{message}"
        );
    }
}
