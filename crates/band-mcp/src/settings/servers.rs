//! The JSON of `BAND_MCP_SERVERS`. No error repeats a value, since any may be a secret.

use std::collections::HashSet;

use serde_json::{Map, Value};

const FIELDS: [&str; 9] =
    ["name", "url", "headers", "command", "args", "env", "type", "transport", "disabled"];

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Server {
    pub(crate) name: String,
    pub(crate) address: Address,
    /// Fields that mean nothing to us, as a client's own file has them.
    pub(crate) ignored: Vec<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Address {
    Http { url: String, headers: Vec<(String, HeaderValue)> },
    Stdio { command: String, args: Vec<String>, env: Vec<(String, String)> },
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum HeaderValue {
    Fixed(String),
    ServiceAccountToken,
}

pub(crate) fn parse(text: &str) -> Result<Vec<Server>, String> {
    let entries: Vec<(Option<String>, Value)> = match read_json(text)? {
        Value::Array(entries) => entries.into_iter().map(|entry| (None, entry)).collect(),
        Value::Object(entry) if entry.contains_key("name") => vec![(None, entry.into())],
        Value::Object(mut file) => {
            match file.remove("mcpServers").or_else(|| file.remove("servers")) {
                Some(Value::Object(named)) => {
                    named.into_iter().map(|(name, entry)| (Some(name), entry)).collect()
                }
                _ => return Err("it is an object with neither `name` nor `mcpServers`".into()),
            }
        }
        _ => return Err("it is not a JSON array".into()),
    };
    let (mut servers, mut names) = (Vec::new(), HashSet::new());
    for (index, (name, entry)) in entries.into_iter().enumerate() {
        let Value::Object(entry) = entry else {
            return Err(format!("entry {} is not an object", index + 1));
        };
        if entry.get("disabled") == Some(&Value::Bool(true)) {
            continue;
        }
        let name = name.as_deref().or_else(|| entry.get("name")?.as_str()).map(str::trim);
        let name = name.filter(|name| !name.is_empty());
        let name =
            name.ok_or_else(|| format!("entry {} needs a `name` that is text", index + 1))?;
        if !names.insert(name.to_owned()) {
            return Err(format!("two servers are named {}", shown(name)));
        }
        let address =
            address(&entry).map_err(|fault| format!("the server {} {fault}", shown(name)))?;
        let ignored = entry
            .keys()
            .filter(|field| !FIELDS.contains(&field.as_str()))
            .map(|field| shown(field));
        servers.push(Server { name: name.to_owned(), address, ignored: ignored.collect() });
    }
    Ok(servers)
}

/// Takes what a shell or an editor leaves around it: a byte order mark, or outer quotes.
fn read_json(text: &str) -> Result<Value, String> {
    let blank = |c: char| c.is_whitespace() || c == '\u{feff}';
    let text = text.trim_matches(blank);
    let escaped = serde_json::from_str::<String>(text).ok();
    let pairs = [('\'', '\''), ('"', '"'), ('“', '”'), ('‘', '’')];
    let bare = pairs.iter().find_map(|&(open, close)| text.strip_prefix(open)?.strip_suffix(close));
    let json = escaped.as_deref().or(bare).unwrap_or(text).trim_matches(blank);
    serde_json::from_str(json).map_err(|error| {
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

fn address(entry: &Map<String, Value>) -> Result<Address, String> {
    let field = |name| entry.get(name).filter(|value| !value.is_null());
    let required = |name| match field(name).and_then(Value::as_str).map(str::trim) {
        Some(text) if !text.is_empty() => Ok(text.to_owned()),
        _ => Err(format!("needs text for its `{name}`")),
    };
    let refuse_any =
        |names: &[&'static str], kind| match names.iter().find(|&&name| field(name).is_some()) {
            Some(name) => Err(format!("has `{name}`, which does not go with a `{kind}`")),
            None => Ok(()),
        };
    if field("type").or(field("transport")).is_some_and(|kind| kind == "sse") {
        return Err(
            "uses the legacy SSE transport, which cannot be mounted; give its streamable HTTP URL"
                .into(),
        );
    }
    if field("url").is_some() {
        refuse_any(&["command", "args", "env"], "url")?;
        let headers = field("headers").map(headers).transpose()?.unwrap_or_default();
        return Ok(Address::Http { url: required("url")?, headers });
    }
    if field("command").is_none() {
        return Err("needs a `url` or a `command`".into());
    }
    refuse_any(&["headers"], "command")?;
    let args = field("args").map(|args| {
        let texts = args
            .as_array()
            .and_then(|args| args.iter().map(|arg| Some(arg.as_str()?.to_owned())).collect());
        texts.ok_or("needs a list of strings for its `args`")
    });
    let env = field("env").map(|env| strings(env, "env"));
    Ok(Address::Stdio {
        command: required("command")?,
        args: args.transpose()?.unwrap_or_default(),
        env: env.transpose()?.unwrap_or_default(),
    })
}

fn headers(headers: &Value) -> Result<Vec<(String, HeaderValue)>, String> {
    let Value::Array(headers) = headers else {
        let fixed = strings(headers, "headers")?.into_iter();
        return Ok(fixed.map(|(name, value)| (name, HeaderValue::Fixed(value))).collect());
    };
    let header = |header: &Value| {
        let name = header["name"].as_str().ok_or("has a header without a `name`")?;
        let value = match (&header["value"], header["source"].as_str()) {
            (Value::String(value), None) => HeaderValue::Fixed(value.clone()),
            (Value::Null, Some(source))
                if source.trim().eq_ignore_ascii_case("ServiceAccountToken") =>
            {
                HeaderValue::ServiceAccountToken
            }
            _ => {
                return Err(format!(
                    "needs either a string `value` or the `source` ServiceAccountToken for its header {}",
                    shown_key(name)
                ));
            }
        };
        Ok((name.to_owned(), value))
    };
    headers.iter().map(header).collect()
}

fn strings(object: &Value, field: &str) -> Result<Vec<(String, String)>, String> {
    let object = object
        .as_object()
        .ok_or_else(|| format!("needs an object of strings for its `{field}`"))?;
    let pair = |(name, value): (&String, &Value)| match value {
        Value::String(value) => Ok((name.clone(), value.clone())),
        _ => Err(format!("needs a string for {} in its `{field}`", shown_key(name))),
    };
    object.iter().map(pair).collect()
}

fn shown(name: &str) -> String {
    format!("{:?}", name.chars().take(60).collect::<String>())
}

/// Only the name, also where `Name: value` was typed into its place.
fn shown_key(name: &str) -> String {
    shown(name.split([':', '=', ' ']).next().unwrap_or_default())
}
