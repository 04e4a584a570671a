//! All that is special to one vendor's coding agent. To support another, add a row to [`VENDORS`].
#![cfg_attr(not(feature = "acp"), expect(dead_code, reason = "most of it is about ACP"))]

#[cfg(test)]
mod tests;

use std::time::SystemTime;

use jiff::Timestamp;
use serde_json::Value;

use self::{
    Outage::{Limit, Login, Overload},
    Sign::{Code, Data, Message, Output},
};

const VENDORS: [Vendor; 4] = [
    Vendor {
        name: "@agentclientprotocol/claude-agent-acp",
        asking: Asking::InMode("default"),
        naming: Naming::Field(claudes_tool),
        login_variable: None,
        outages: &[
            (Data("errorKind", "rate_limit"), Limit),
            (Data("errorKind", "billing_error"), Limit),
            (Data("errorKind", "server_error"), Overload),
            (Data("errorKind", "overloaded"), Overload),
            (Data("errorKind", "authentication_failed"), Login),
            // `claude --print` exits with status 1.
            (Output("You've hit your "), Limit),
            (Output("API Error: Request rejected (429)"), Limit),
            (Output("Credit balance is too low"), Limit),
            (Output("API Error: Repeated 529"), Overload),
            (Output("API Error: 529 "), Overload),
            (Output("Failed to authenticate."), Login),
            (Output("Invalid API key · "), Login),
        ],
    },
    Vendor {
        name: "@agentclientprotocol/codex-acp",
        asking: Asking::InMode("read-only"),
        naming: Naming::Field(codexs_tool),
        login_variable: None,
        outages: &[(Data("codexErrorInfo", "usageLimitExceeded"), Limit)],
    },
    Vendor {
        name: "gemini-cli",
        asking: Asking::InMode("default"),
        naming: Naming::Field(geminis_tool),
        login_variable: Some("GEMINI_API_KEY"),
        outages: &[
            (Code(429), Limit),
            (Code(500), Overload),
            (Code(503), Overload),
            (Code(401), Login),
        ],
    },
    Vendor {
        name: "OpenCode",
        // The pattern covers every MCP tool, whose name is `SERVER_TOOL`. A `task` starts a subagent, whose
        // questions OpenCode does not pass on, so it would wait for ever.
        asking: Asking::ByVariable {
            name: "OPENCODE_PERMISSION",
            value: r#"{"edit": "ask", "bash": "ask", "webfetch": "ask", "*_*": "ask", "task": "deny"}"#,
        },
        naming: Naming::Title,
        login_variable: None,
        outages: &[],
    },
];

/// What any agent may say: the protocol's own codes, and a provider's words that it passes on as they are.
const COMMON_OUTAGES: &[(Sign, Outage)] = &[
    (Code(AUTH_REQUIRED), Login),
    (Code(-32003), Limit),
    (Code(-32004), Overload),
    (Message("usage limit"), Limit),
    (Message("rate limit"), Limit),
    (Message("credit balance"), Limit),
    (Message("exceeded your current quota"), Limit),
    (Message("overloaded"), Overload),
    (Message("fetch failed"), Overload),
    (Message("cannot connect to api"), Overload),
    (Message("invalid x-api-key"), Login),
    (Message("incorrect api key"), Login),
    (Message("api key not valid"), Login),
];
pub(crate) const AUTH_REQUIRED: i64 = -32000;

pub(crate) struct Vendor {
    /// What the agent calls itself in its reply to `initialize`.
    name: &'static str,
    pub(crate) asking: Asking,
    naming: Naming,
    /// It may be logged in with an API key only if this is set, since that replaces its user's own login.
    pub(crate) login_variable: Option<&'static str>,
    outages: &'static [(Sign, Outage)],
}

/// How an agent is made to ask before it acts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Asking {
    InMode(&'static str),
    /// It has no such mode.
    ByVariable {
        name: &'static str,
        value: &'static str,
    },
}

/// How its requests for permission name an MCP tool.
enum Naming {
    /// In fields that a model cannot choose. They mean the same from any agent.
    Field(for<'a> fn(&CallFields<'a>) -> Option<McpTool<'a>>),
    /// Only in the title, as `SERVER_TOOL`. Other requests have titles that their arguments set.
    Title,
}

/// Why a model's provider does not answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outage {
    Limit,
    Overload,
    Login,
}

/// What shows an outage.
#[derive(Debug, Clone, Copy)]
enum Sign {
    /// The code of an error.
    Code(i64),
    /// A field of an error's data, with this value.
    Data(&'static str, &'static str),
    /// These words in an error's message, in any case.
    Message(&'static str),
    /// The start of a plain program's stdout.
    Output(&'static str),
}

/// What an agent has said about one of its tool calls.
pub(crate) struct CallFields<'a> {
    pub(crate) name: Option<&'a str>,
    pub(crate) meta: &'a Value,
    pub(crate) input: &'a Value,
    /// Its title, if that came with no arguments and with no kind such as a command's or an edit's.
    pub(crate) bare_title: Option<&'a str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct McpTool<'a> {
    pub(crate) server: &'a str,
    pub(crate) tool: &'a str,
}

impl Vendor {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        VENDORS.iter().find(|vendor| vendor.name.eq_ignore_ascii_case(name))
    }
}

impl Outage {
    /// Completes "because …".
    pub(crate) fn cause(self) -> &'static str {
        match self {
            Limit => "the model's provider has set a usage limit",
            Overload => "the model's provider is overloaded or out of reach",
            Login => "the agent is not logged in, so its owner must run it by hand once",
        }
    }
}

/// The variables that make an agent ask. They are set before it is known which agent it is.
pub(crate) fn asking_variables() -> impl Iterator<Item = (&'static str, &'static str)> {
    VENDORS.iter().filter_map(|vendor| match vendor.asking {
        Asking::ByVariable { name, value } => Some((name, value)),
        Asking::InMode(_) => None,
    })
}

/// The MCP tool that a call is beyond doubt for.
pub(crate) fn mcp_tool<'a>(call: &CallFields<'a>, from: Option<&Vendor>) -> Option<McpTool<'a>> {
    let by_field = VENDORS.iter().find_map(|vendor| match vendor.naming {
        Naming::Field(read) => read(call),
        Naming::Title => None,
    });
    let goes_by_title = from.is_some_and(|vendor| matches!(vendor.naming, Naming::Title));
    let title = call.bare_title.filter(|_| goes_by_title);
    by_field.or_else(|| title?.split_once('_').map(|(server, tool)| McpTool { server, tool }))
}

fn claudes_tool<'a>(call: &CallFields<'a>) -> Option<McpTool<'a>> {
    let (server, tool) = call.name?.strip_prefix("mcp__")?.split_once("__")?;
    Some(McpTool { server, tool })
}

fn codexs_tool<'a>(call: &CallFields<'a>) -> Option<McpTool<'a>> {
    let input = Some(call.input).filter(|_| call.meta["is_mcp_tool_call"] == true)?;
    Some(McpTool { server: input["server"].as_str()?, tool: input["tool"].as_str()? })
}

fn geminis_tool<'a>(call: &CallFields<'a>) -> Option<McpTool<'a>> {
    let names = &call.meta["gemini-cli"]["mcp"];
    Some(McpTool { server: names["server_name"].as_str()?, tool: names["tool_name"].as_str()? })
}

/// The outage that an agent's JSON-RPC error tells of.
pub(crate) fn outage_in_error(error: &Value) -> Option<Outage> {
    let message = error["message"].as_str().unwrap_or_default().to_lowercase();
    find_outage(|sign| match sign {
        Code(code) => error["code"] == code,
        Data(field, value) => error["data"][field] == value,
        Message(words) => message.contains(words),
        Output(_) => false,
    })
}

/// The outage that a plain program tells of on its stdout, before it exits with status 1.
pub(crate) fn outage_in_output(stdout: &str) -> Option<Outage> {
    find_outage(|sign| matches!(sign, Output(start) if stdout.starts_with(start)))
}

fn find_outage(is_shown: impl Fn(Sign) -> bool) -> Option<Outage> {
    let mut known = VENDORS.iter().flat_map(|vendor| vendor.outages).chain(COMMON_OUTAGES);
    known.find(|(sign, _)| is_shown(*sign)).map(|(_, outage)| *outage)
}

/// Codex reports a provider's failure with no error: it changes its thread's status, and then gives the
/// provider's words as its answer. Returns whether this update's metadata says so, or says the opposite.
pub(crate) fn has_provider_failed(session_meta: &Value) -> Option<bool> {
    match session_meta["codex"]["threadStatus"]["type"].as_str()? {
        "systemError" => Some(true),
        "active" => Some(false),
        _ => None,
    }
}

/// Whether such words blame the request itself. Waiting would then not help, and would hold up every room.
pub(crate) fn is_about_the_request(providers_words: &str) -> bool {
    const SIGNS: [&str; 5] =
        ["invalid_request", "invalid_prompt", "context window", "context_length", "status 400"];
    let words = providers_words.to_lowercase();
    SIGNS.iter().any(|sign| words.contains(sign))
}

/// When the limits end that Claude's `quota/status_update` shows as exhausted.
pub(crate) fn reset_in_notification(method: &str, params: &Value) -> Option<SystemTime> {
    let pools = params["pools"].as_array().filter(|_| method == "quota/status_update")?;
    let exhausted = pools.iter().filter(|pool| pool["state"] == "exhausted");
    let meters = exhausted.flat_map(|pool| pool["meters"].as_array().into_iter().flatten());
    // Too early a try costs little, and brings the next time.
    meters.filter_map(reset_in).filter(|time| *time > SystemTime::now()).min()
}

/// The `resetsAt` of a meter, or of an error's data.
pub(crate) fn reset_in(fields: &Value) -> Option<SystemTime> {
    let time: Timestamp = fields["resetsAt"].as_str()?.parse().ok()?;
    time.try_into().ok()
}
