//! What a client's file forbids outside its servers' own entries.

use serde_json::Value;

use super::{shown, texts};

/// Gemini CLI's and Claude Code's lists of servers, by name.
const ALLOWED_SERVERS: &[&str] = &["/mcp/allowed", "/allowMCPServers"];
const DENIED_SERVERS: &[&str] =
    &["/mcp/excluded", "/excludeMCPServers", "/disabledMcpServers", "/disabledMcpjsonServers"];
/// Gemini CLI's lists of tools, which may name one without its server.
const EXCLUDED_TOOLS: &[&str] = &["/tools/exclude", "/excludeTools"];
/// Claude Code's.
const DENIED_TOOLS: &[&str] = &["/permissions/deny"];
/// `OpenCode`'s maps from a glob of tools to `false` or `"deny"`.
const TOOL_RULES: [&str; 2] = ["tools", "permission"];
/// Policies that match servers by more than their names.
const POLICIES: [&str; 2] = ["allowedMcpServers", "deniedMcpServers"];

pub(super) struct Restrictions {
    allowed_servers: Vec<Vec<String>>,
    denied_servers: Vec<String>,
    /// Names that no server's tool may have.
    excluded_tools: Vec<String>,
    /// Names and globs as the client sees tools, with their server's name in front.
    denied_tools: Vec<String>,
}

impl Restrictions {
    pub(super) fn of(file: &Value) -> Result<Self, String> {
        if let Some(policy) = POLICIES.iter().find(|policy| !file[policy].is_null()) {
            return Err(format!("it has `{policy}`, a restriction that cannot be obeyed"));
        }
        let lists = |paths: &[&str]| -> Result<Vec<_>, String> {
            let found = paths.iter().filter_map(|path| Some((path, file.pointer(path)?)));
            let list = |(path, list): (&&str, &Value)| {
                texts(list)
                    .ok_or(format!("its `{}` is no list of names", path[1..].replace('/', ".")))
            };
            found.filter(|(_, list)| !list.is_null()).map(list).collect()
        };
        let excluded_tools = lists(EXCLUDED_TOOLS)?.concat();
        let mut denied_tools = lists(DENIED_TOOLS)?.concat();
        denied_tools.extend_from_slice(&excluded_tools);
        let rules = TOOL_RULES.iter().filter_map(|rules| file[rules].as_object()).flatten();
        let denials = rules.filter(|(_, rule)| **rule == false || **rule == "deny");
        denied_tools.extend(denials.map(|(glob, _)| glob.clone()));
        Ok(Self {
            allowed_servers: lists(ALLOWED_SERVERS)?,
            denied_servers: lists(DENIED_SERVERS)?.concat(),
            excluded_tools,
            denied_tools,
        })
    }

    pub(super) fn admit(&self, server: &str) -> bool {
        let names =
            |list: &[String]| list.iter().any(|name| name.trim().eq_ignore_ascii_case(server));
        let denies_every_tool = |rule: &String| {
            after_server(rule, server).is_some_and(|rest| matches!(rest, "" | "*" | "_*" | "__*"))
        };
        self.allowed_servers.iter().all(|list| names(list))
            && !names(&self.denied_servers)
            && !self.denied_tools.iter().any(denies_every_tool)
    }

    /// The names that `server`'s tools must not have. An error completes "the server …".
    pub(super) fn denied_tools(&self, server: &str) -> Result<Vec<String>, String> {
        let mut names = self.excluded_tools.clone();
        for rule in &self.denied_tools {
            let tool = after_server(rule, server)
                .and_then(|rest| rest.strip_prefix("__").or(rest.strip_prefix('_')));
            let Some((literal, _)) = rule.split_once(['*', '?']) else {
                names.extend(tool.map(str::to_owned));
                continue;
            };
            let covers = |prefix| format!("{prefix}{server}").starts_with(literal);
            if tool.is_some() || PREFIXES.into_iter().any(covers) {
                return Err(format!(
                    "falls under the rule {}, a glob that cannot be obeyed; list its `excludeTools` instead",
                    shown(rule)
                ));
            }
        }
        Ok(names)
    }
}

/// What clients put before a server's name in the names of its tools.
const PREFIXES: [&str; 3] = ["mcp__", "mcp_", ""];

/// The rest of a rule that starts with `server`. Clients write `_` for what a tool's name cannot hold.
fn after_server<'a>(rule: &'a str, server: &str) -> Option<&'a str> {
    let safe = server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let mut rests = PREFIXES.iter().filter_map(|prefix| rule.strip_prefix(prefix));
    rests.find_map(|rest| rest.strip_prefix(server).or(rest.strip_prefix(&safe)))
}
