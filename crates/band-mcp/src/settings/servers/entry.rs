//! One server's entry, in any client's spelling.

use serde_json::{Map, Value};

use super::{
    Address, HeaderValue, Program, Server,
    placeholders::{Filled, Lookup, fill},
    shown, texts,
};

const UNFILLED: &str = "no variable fills it (one that holds a Band key or our token never does)";

/// The spellings of one field, in lower case and without `_` or `-`. The first wins.
type Field = &'static [&'static str];

const URL: Field = &["httpurl", "url", "serverurl"];
const HEADERS: Field = &["headers", "httpheaders"];
const COMMAND: Field = &["command"];
const ARGS: Field = &["args"];
const ENV: Field = &["env", "environment"];
const ENV_FILE: Field = &["envfile"];
const CWD: Field = &["cwd", "workingdirectory"];
const TYPE: Field = &["type", "transport", "transporttype"];
const ENABLED: Field = &["enabled", "enable", "isactive", "active"];
const DISABLED: Field = &["disabled", "disable"];
const INCLUDED: Field = &["includetools", "includedtools", "allowedtools", "enabledtools", "tools"];
const EXCLUDED: Field =
    &["excludetools", "excludedtools", "disabledtools", "blockedtools", "deniedtools"];
const SCHEMAS: Field = &["schemas"];
const LABELS: Field = &["name", "description", "source"];

const OF_ANY: [Field; 9] =
    [URL, COMMAND, TYPE, ENABLED, DISABLED, INCLUDED, EXCLUDED, SCHEMAS, LABELS];
const OF_HTTP: &[Field] = &[HEADERS];
const OF_STDIO: &[Field] = &[ARGS, ENV, ENV_FILE, CWD];

/// A field that we do not know, with one of these in its name, is taken to narrow what runs.
const NARROWING: [&str; 13] = [
    "allowed",
    "blacklist",
    "block",
    "denied",
    "deny",
    "disable",
    "disallow",
    "exclude",
    "filter",
    "include",
    "readonly",
    "sandbox",
    "whitelist",
];

pub(super) struct Entry<'a>(Vec<Member<'a>>);

struct Member<'a> {
    /// Its name in the form of a [`Field`].
    spelling: String,
    name: &'a str,
    value: &'a Value,
}

impl<'a> Entry<'a> {
    pub(super) fn new(fields: &'a Map<String, Value>) -> Self {
        let mut members = Vec::new();
        let mut add = |name: &'a str, spelling: &str, value: &'a Value| {
            let spelling = spelling.trim().to_ascii_lowercase().replace(['_', '-'], "");
            members.extend((!value.is_null()).then_some(Member { spelling, name, value }));
        };
        for (name, value) in fields {
            match (name.as_str(), value) {
                // Zed nests a program in its `command`, and Cline an address in its `transport`.
                ("command" | "transport", Value::Object(nested)) => {
                    for (name, value) in nested {
                        add(name, if name == "path" { "command" } else { name }, value);
                    }
                }
                _ => add(name, name, value),
            }
        }
        Self(members)
    }

    fn all(&self, field: Field) -> impl Iterator<Item = &Member<'a>> {
        field.iter().flat_map(|spelling| self.0.iter().filter(move |it| it.spelling == *spelling))
    }

    fn get(&self, field: Field) -> Option<&Member<'a>> {
        self.all(field).find(|member| !is_blank(member.value))
    }

    fn has_type(&self, wanted: &str) -> bool {
        let mut types = self.all(TYPE).filter_map(|member| member.value.as_str());
        types.any(|kind| kind.trim().eq_ignore_ascii_case(wanted))
    }

    /// Whether it has an address. The hooks in clients' settings have a `command` too, under that `type`.
    pub(super) fn is_server(&self) -> bool {
        self.get(URL).or(self.get(COMMAND)).is_some() && !self.has_type("command")
    }

    pub(super) fn is_enabled(&self) -> Result<bool, String> {
        let mut enabled = true;
        for (field, wanted) in [(ENABLED, true), (DISABLED, false)] {
            for member in self.all(field) {
                enabled &= match scalar(member.value).map(|it| it.trim().to_lowercase()).as_deref()
                {
                    Some("true" | "1") => wanted,
                    Some("false" | "0") => !wanted,
                    _ => return Err(member.needs("true or false")),
                };
            }
        }
        Ok(enabled)
    }

    /// Why no client but its own could use it.
    pub(super) fn unsupported(&self) -> Option<&'static str> {
        if self.has_type("sse") {
            Some(
                "uses the legacy SSE transport, which cannot be mounted; give its streamable HTTP URL",
            )
        } else if !self.is_server() && self.all(&["settings", "enabled"]).next().is_some() {
            Some("has no `url` or `command`, as when an extension or another file defines it")
        } else {
            None
        }
    }

    /// An error, like each of the `remarks`, completes "the server …".
    pub(super) fn server(
        &self,
        name: &str,
        lookup: Lookup<'_>,
        remarks: &mut Vec<String>,
    ) -> Result<Server, String> {
        let (address, fields) = match (self.get(URL), self.get(COMMAND)) {
            (Some(_), Some(_)) => {
                return Err("has a `command`, which does not go with a `url`".into());
            }
            (Some(url), None) => (self.http(url, lookup)?, OF_HTTP),
            (None, Some(command)) => (self.stdio(command, lookup, remarks)?, OF_STDIO),
            (None, None) => return Err("needs a `url` or a `command`".into()),
        };
        self.check_other_fields(fields, remarks)?;

        let included = self.all(INCLUDED).filter(|list| *list.value != Value::from(["*"]));
        let excluded = self.all(EXCLUDED).map(Member::tool_names);
        Ok(Server {
            name: name.into(),
            address,
            included_tools: included.map(Member::tool_names).collect::<Result<_, _>>()?,
            excluded_tools: excluded.collect::<Result<Vec<_>, _>>()?.concat(),
            flat_schemas: match self.get(SCHEMAS) {
                Some(schemas) if schemas.text()?.eq_ignore_ascii_case("flat") => true,
                Some(schemas) => return Err(schemas.needs("\"flat\", or nothing,")),
                None => false,
            },
        })
    }

    fn check_other_fields(&self, own: &[Field], remarks: &mut Vec<String>) -> Result<(), String> {
        let mut ignored = Vec::new();
        for Member { spelling, name, value } in &self.0 {
            let is_known = OF_ANY.iter().chain(own).any(|field| field.contains(&&**spelling));
            if is_known || is_blank(value) || **value == false {
                continue;
            }
            if NARROWING.iter().any(|word| spelling.contains(word)) {
                return Err(format!("has {}, a restriction that cannot be obeyed", shown(name)));
            }
            ignored.push(shown(name));
        }
        if !ignored.is_empty() {
            remarks.push(format!("has fields that are ignored: {}", ignored.join(", ")));
        }
        Ok(())
    }

    fn http(&self, url: &Member<'_>, lookup: Lookup<'_>) -> Result<Address, String> {
        let filled = |text: &str, place: &str| match fill(text, lookup) {
            Filled { text, unfilled: None } => Ok(text),
            Filled { unfilled: Some(placeholder), .. } => {
                Err(format!("has {placeholder} in its {place}, and {UNFILLED}"))
            }
        };
        let mut headers = self.get(HEADERS).map(Member::headers).transpose()?.unwrap_or_default();
        for (name, value) in &mut headers {
            if let HeaderValue::Fixed(value) = value {
                *value = filled(value, &format!("header {}", shown_key(name)))?;
            }
        }
        Ok(Address::Http { url: filled(url.text()?, "URL")?, headers })
    }

    fn stdio(
        &self,
        command: &Member<'_>,
        lookup: Lookup<'_>,
        remarks: &mut Vec<String>,
    ) -> Result<Address, String> {
        // OpenCode lists the arguments in the command.
        let mut args =
            if command.value.is_array() { command.list()? } else { vec![command.text()?.into()] };
        args.extend(self.get(ARGS).map(Member::list).transpose()?.unwrap_or_default());
        let path = |field| self.get(field).map(|it| it.text().map(str::to_owned)).transpose();
        let mut program = Program {
            command: args.remove(0),
            args,
            env: self.get(ENV).map(|env| env.pairs(scalar)).transpose()?.unwrap_or_default(),
            env_file: path(ENV_FILE)?,
            cwd: path(CWD)?,
        };

        let Program { command, args, env, env_file, cwd } = &mut program;
        let values = env.iter_mut().map(|(_, value)| value);
        let mut first_unfilled = None;
        for text in [command].into_iter().chain(args).chain(values).chain(env_file).chain(cwd) {
            let filled = fill(text, lookup);
            (*text, first_unfilled) = (filled.text, first_unfilled.or(filled.unfilled));
        }
        remarks.extend(first_unfilled.map(|it| format!("gets {it} as written: {UNFILLED}")));
        Ok(Address::Stdio(program))
    }
}

impl Member<'_> {
    fn needs(&self, what: &str) -> String {
        format!("needs {what} for its `{}`", self.name.trim())
    }

    fn text(&self) -> Result<&str, String> {
        self.value.as_str().map(str::trim).ok_or_else(|| self.needs("text"))
    }

    fn list(&self) -> Result<Vec<String>, String> {
        let list = self.value.as_array().and_then(|items| items.iter().map(scalar).collect());
        list.ok_or_else(|| self.needs("a list of strings"))
    }

    /// A glob would match no tool, and so hide none.
    fn tool_names(&self) -> Result<Vec<String>, String> {
        let names =
            texts(self.value).filter(|names| !names.iter().any(|it| it.contains(['*', '?'])));
        let names = names.ok_or_else(|| self.needs("a list of tools' names, without globs,"))?;
        Ok(names.iter().map(|name| name.trim().into()).collect())
    }

    fn pairs(&self, read: fn(&Value) -> Option<String>) -> Result<Vec<(String, String)>, String> {
        let object = self.value.as_object().ok_or_else(|| self.needs("an object of strings"))?;
        let pair = |(name, value): (&String, &Value)| {
            let fault =
                || format!("needs a string for {} in its `{}`", shown_key(name), self.name.trim());
            Ok((name.clone(), read(value).ok_or_else(fault)?))
        };
        object.iter().filter(|(_, value)| !value.is_null()).map(pair).collect()
    }

    fn headers(&self) -> Result<Vec<(String, HeaderValue)>, String> {
        let Value::Array(headers) = self.value else {
            let fixed = self.pairs(|value| value.as_str().map(str::to_owned))?.into_iter();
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
}

/// Clients write a field that does not apply as an empty one.
fn is_blank(value: &Value) -> bool {
    match value {
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        _ => false,
    }
}

/// A port or a switch is often written without quotes.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Only the name, also where `Name: value` was typed into its place.
fn shown_key(name: &str) -> String {
    shown(name.split([':', '=', ' ']).next().unwrap_or_default())
}
