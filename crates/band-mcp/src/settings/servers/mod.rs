//! The JSON that describes mounted servers: our own list, or an MCP client's file as it is.
//!
//! No error repeats a value, since any may be a secret. The fuzz target compiles this module too, so it
//! uses nothing else of the crate.

mod entry;
mod placeholders;
mod restrictions;

use std::collections::HashSet;

use jsonc_parser::ParseOptions;
use serde_json::Value;

pub(crate) use self::placeholders::Lookup;
use self::{entry::Entry, restrictions::Restrictions};

/// Where clients keep their servers. The first that is there counts.
const SECTIONS: [&str; 7] = [
    "/mcpServers",
    "/servers",
    "/context_servers",
    "/mcp_servers",
    "/mcp.servers",
    "/mcp/servers",
    "/mcp",
];

/// JSON with comments and trailing commas, and nothing looser.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Parsed {
    pub(crate) servers: Vec<Server>,
    pub(crate) warnings: Vec<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Server {
    pub(crate) name: String,
    pub(crate) address: Address,
    /// A tool must be on each of these lists.
    pub(crate) included_tools: Vec<Vec<String>>,
    pub(crate) excluded_tools: Vec<String>,
    pub(crate) flat_schemas: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Address {
    Http { url: String, headers: Vec<(String, HeaderValue)> },
    Stdio(Program),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Program {
    pub(crate) command: String,
    pub(crate) args: Vec<String>,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) env_file: Option<String>,
    pub(crate) cwd: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum HeaderValue {
    Fixed(String),
    ServiceAccountToken,
}

/// The servers that are switched on, with their placeholders filled from `lookup`.
pub(crate) fn parse(text: &str, lookup: Lookup<'_>) -> Result<Parsed, String> {
    let file = read_json(text)?;
    let restrictions = Restrictions::of(&file)?;
    let (mut parsed, mut names) = (Parsed::default(), HashSet::new());
    for (index, (key, fields)) in entries(&file)?.into_iter().enumerate() {
        let fields = fields.as_object().ok_or(format!("entry {} is not an object", index + 1))?;
        let entry = Entry::new(fields);
        let name = key.or_else(|| fields.get("name")?.as_str()).unwrap_or_default().trim();
        let about = |fact| format!("the server {} {fact}", shown(name));
        if !entry.is_enabled().map_err(about)? || !restrictions.admit(name) {
            continue;
        }
        if name.is_empty() {
            return Err(format!("entry {} needs a `name` that is text", index + 1));
        }
        if !names.insert(name) {
            return Err(format!("two servers are named {}", shown(name)));
        }
        match entry.unsupported() {
            // A client's file serves that client too, so its other servers must not depend on an edit.
            Some(why) if key.is_some() => {
                parsed.warnings.push(about(format!("is left out: it {why}")));
            }
            Some(why) => return Err(about(why.into())),
            None => {
                let mut remarks = Vec::new();
                let mut server = entry.server(name, lookup, &mut remarks).map_err(about)?;
                server.excluded_tools.extend(restrictions.denied_tools(name).map_err(about)?);
                parsed.servers.push(server);
                parsed.warnings.extend(remarks.into_iter().map(about));
            }
        }
    }
    Ok(parsed)
}

/// Each entry, with its key if it has one.
fn entries(file: &Value) -> Result<Vec<(Option<&str>, &Value)>, String> {
    let is_entry = |value: &Value| value.as_object().is_some_and(|it| Entry::new(it).is_server());
    let section = SECTIONS.iter().filter_map(|path| file.pointer(path));
    // A server may itself be called `servers` or `mcp`.
    let section = section.into_iter().find(|it| it.is_array() || it.is_object() && !is_entry(it));
    match (section.unwrap_or(file), section) {
        (Value::Array(entries), _) => Ok(entries.iter().map(|entry| (None, entry)).collect()),
        (entry, None) if entry["name"].is_string() => Ok(vec![(None, entry)]),
        (Value::Object(members), _) => {
            let is_remark = |key: &str| key.starts_with(['$', '_', '/']) || key == "inputs";
            let named = members.iter().filter(|(key, value)| value.is_object() || !is_remark(key));
            let named: Vec<_> = named.map(|(key, entry)| (Some(key.as_str()), entry)).collect();
            if section.is_none() && !named.iter().all(|(_, entry)| is_entry(entry)) {
                return Err("it is an object with no `mcpServers`, `servers` or `name`, \
                    and not every member of it is a server"
                    .into());
            }
            Ok(named)
        }
        (Value::Null, _) => Err("it is empty".into()),
        _ => Err("it is neither a JSON array nor an object".into()),
    }
}

/// Takes what a shell or an editor leaves around it: a byte order mark, or outer quotes.
fn read_json(text: &str) -> Result<Value, String> {
    let blank = |c: char| c.is_whitespace() || c == '\u{feff}';
    let trimmed = text.trim_matches(blank);
    let escaped = serde_json::from_str::<String>(trimmed).ok();
    let pairs = [('\'', '\''), ('"', '"'), ('“', '”'), ('‘', '’')];
    let bare =
        pairs.iter().find_map(|&(open, close)| trimmed.strip_prefix(open)?.strip_suffix(close));
    let json = escaped.as_deref().or(bare).unwrap_or(trimmed).trim_matches(blank);
    jsonc_parser::parse_to_serde_value(json, &JSONC).map_err(|error| {
        let likely = if json.contains(['“', '”']) {
            "; it holds curly quotes, which must be straight ones"
        } else if !json.contains('"') && json.contains('{') {
            "; it has no double quotes, so a shell may have removed them"
        } else {
            ""
        };
        format!("it is not valid JSON ({error}){likely}")
    })
}

fn texts(list: &Value) -> Option<Vec<String>> {
    list.as_array()?.iter().map(|item| Some(item.as_str()?.to_owned())).collect()
}

fn shown(name: &str) -> String {
    format!("{:?}", name.chars().take(60).collect::<String>())
}
