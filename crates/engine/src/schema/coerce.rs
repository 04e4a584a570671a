//! Coercing arguments to their schema's types. A value is converted only if it has one meaning.

use std::fmt;

use band_mcp_sanitize::MAX_JSON_TEXT_BYTES;
use serde_json::{Number, Value};

use super::{Node, Origin, Type};
use crate::{
    JsonObject, ToolError,
    text::{clip, name_list},
};

/// Beyond this, a float no longer tells one whole number from the next.
const MAX_EXACT_INTEGER: f64 = 9_007_199_254_740_991.0;

impl Node {
    /// `arguments` in the types that this schema asks for. What was dropped is added to `unknown`.
    pub(super) fn coerce(
        &self,
        arguments: JsonObject,
        origin: Origin,
        unknown: &mut Vec<String>,
    ) -> Result<JsonObject, ToolError> {
        let mut coercion = Coercion::new(origin);
        let coerced = coercion.object(self, arguments, &Path::Root);
        unknown.append(&mut coercion.unknown);
        coerced
    }

    fn is_free_text(&self) -> bool {
        self.choices.is_none() && self.takes(Type::String)
    }
}

pub(super) struct Coercion {
    origin: Origin,
    pub(super) unknown: Vec<String>,
    json_text_bytes: usize,
}

impl Coercion {
    pub(super) fn new(origin: Origin) -> Self {
        Self { origin, unknown: Vec::new(), json_text_bytes: 0 }
    }

    fn object(
        &mut self,
        node: &Node,
        given: JsonObject,
        at: &Path,
    ) -> Result<JsonObject, ToolError> {
        let open =
            node.open.unwrap_or(self.origin == Origin::Foreign || node.properties.is_empty());
        let mut taken = JsonObject::new();
        let mut refusal = None;
        for (name, value) in given {
            let path = Path::Property(at, &name);
            let value = match node.properties.get(&name) {
                None if open => value,
                None => {
                    self.unknown.push(path.to_string());
                    continue;
                }
                Some(property)
                    if self.is_unset(property, &value, node.required.contains(&name)) =>
                {
                    continue;
                }
                // Reading on after a refusal finds the unknown arguments, which often explain it.
                Some(property) => self.value(property, value, &path).unwrap_or_else(|error| {
                    refusal.get_or_insert(error);
                    Value::Null
                }),
            };
            taken.insert(name, value);
        }
        for name in node.required.iter().filter(|name| node.takes_null_for(name)) {
            taken.entry(name).or_insert(Value::Null);
        }
        let complete = require(node.required.iter().map(String::as_str), &taken, at);
        ToolError::both(refusal.map_or(Ok(()), Err), complete)?;
        Ok(taken)
    }

    fn is_unset(&self, node: &Node, value: &Value, required: bool) -> bool {
        let foreign = self.origin == Origin::Foreign;
        match value {
            Value::Null if node.types.is_empty() => !(foreign || required),
            Value::Null => !(foreign && node.types.contains(&Type::Null)),
            Value::String(_) if node.choices.as_ref().is_some_and(|all| all.contains(value)) => {
                false
            }
            Value::String(text) if node.is_free_text() => {
                let may_be_empty = node.keywords.get("minLength").is_some_and(|min| min == 0);
                text.is_empty() && !(foreign || required || may_be_empty)
            }
            Value::String(text) => text.trim().is_empty(),
            _ => false,
        }
    }

    fn count_json_text(&mut self, node: &Node, value: &Value, at: &Path) -> Result<(), ToolError> {
        let is_parsed = node.takes(Type::Array) || node.takes(Type::Object);
        let json =
            value.as_str().filter(|text| is_parsed && text.trim_start().starts_with(['[', '{']));
        self.json_text_bytes += json.map_or(0, str::len);
        if self.json_text_bytes <= MAX_JSON_TEXT_BYTES {
            return Ok(());
        }
        Err(ToolError::new(format!(
            "`{}` is JSON as text, past the limit of 1 MiB: send the value itself.",
            clip(&at.to_string(), 100)
        )))
    }

    pub(super) fn value(
        &mut self,
        node: &Node,
        value: Value,
        at: &Path,
    ) -> Result<Value, ToolError> {
        let value = if node.takes(Type::of(&value)) {
            value
        } else {
            self.count_json_text(node, &value, at)?;
            // To JSON Schema, 30.0 is an integer already, so that conversion is tried first.
            let integer =
                (value.is_number() && node.takes(Type::Integer)).then_some(&Type::Integer);
            // A blank could mean no list, an empty one, or a list of one blank.
            let is_unclear = self.origin == Origin::Exact
                && value.as_str().is_some_and(|text| text.trim().is_empty());
            let kinds = integer.into_iter().chain(&node.types);
            let converted = kinds.filter(|_| !is_unclear).find_map(|&kind| convert(&value, kind));
            converted.ok_or_else(|| refuse(node, &value, at))?
        };
        let value = match value {
            Value::Null => return Ok(value),
            Value::Object(given) if !node.unchecked => self.object(node, given, at)?.into(),
            Value::Array(given) => match &node.items {
                None => given.into(),
                Some(items) => (given.into_iter().enumerate())
                    .map(|(index, item)| self.value(items, item, &Path::Item(at, index)))
                    .collect::<Result<_, _>>()?,
            },
            other => other,
        };
        match &node.choices {
            Some(choices) => {
                choose(choices, &value).cloned().ok_or_else(|| refuse(node, &value, at))
            }
            None => Ok(value),
        }
    }
}

/// Refuses `given` if it lacks any of `names`.
pub(super) fn require<'a>(
    names: impl Iterator<Item = &'a str>,
    given: &JsonObject,
    at: &Path,
) -> Result<(), ToolError> {
    let missing = names.filter(|name| !given.contains_key(*name));
    let missing: Vec<_> = missing.map(|name| Path::Property(at, name).to_string()).collect();
    match missing.len() {
        0 => Ok(()),
        1 => Err(ToolError::new(format!("{} is required.", name_list(&missing)))),
        _ => Err(ToolError::new(format!("{} are required.", name_list(&missing)))),
    }
}

fn convert(value: &Value, into: Type) -> Option<Value> {
    let parsed = || value.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    match (into, value) {
        (_, Value::Null) => None,
        (Type::Boolean, Value::String(text)) => {
            text.trim().to_ascii_lowercase().parse().ok().map(Value::Bool)
        }
        (Type::Integer, Value::Number(number)) => whole(number).map(Value::Number),
        (Type::Integer, Value::String(text)) => integer(text).map(Value::Number),
        (Type::Number, Value::String(text)) => number(text).map(Value::Number),
        // Only a whole number becomes text: parsing has already turned 1.10 into 1.1.
        (Type::String, Value::Number(number)) => Some(whole(number)?.to_string().into()),
        (Type::Object, Value::String(_)) => parsed().filter(Value::is_object),
        (Type::Array, _) => {
            Some(parsed().filter(Value::is_array).unwrap_or_else(|| vec![value.clone()].into()))
        }
        _ => None,
    }
}

fn number(text: &str) -> Option<Number> {
    let text = text.trim();
    let integer = text.parse::<i128>().ok().and_then(Number::from_i128);
    integer.or_else(|| Number::from_f64(text.parse().ok()?))
}

/// Reads the digits themselves, since a float would round a long number's fraction away.
fn integer(text: &str) -> Option<Number> {
    let text = text.trim();
    let (digits, fraction) = text.split_once('.').unwrap_or((text, ""));
    let is_whole = fraction.bytes().all(|digit| digit == b'0');
    Number::from_i128(digits.parse().ok().filter(|_| is_whole)?)
}

#[expect(clippy::cast_possible_truncation, reason = "the float is whole and within range")]
pub(crate) fn whole(number: &Number) -> Option<Number> {
    if !number.is_f64() {
        return Some(number.clone());
    }
    let float = number.as_f64()?;
    (float.fract() == 0.0 && float.abs() <= MAX_EXACT_INTEGER).then(|| (float as i64).into())
}

/// The choice that equals `value`, or else the only one that differs just in case or separators.
fn choose<'a>(choices: &'a [Value], value: &Value) -> Option<&'a Value> {
    let same_number =
        |choice: &Value| (choice.is_f64() || value.is_f64()) && choice.as_f64() == value.as_f64();
    if let Some(exact) = choices.iter().find(|&choice| choice == value || same_number(choice)) {
        return Some(exact);
    }
    let fold = |text: &str| text.trim().to_lowercase().replace([' ', '-'], "_");
    let wanted = fold(value.as_str()?);
    let mut alike =
        choices.iter().filter(|choice| choice.as_str().is_some_and(|c| fold(c) == wanted));
    let first = alike.next()?;
    alike.all(|other| other == first).then_some(first)
}

fn refuse(node: &Node, value: &Value, at: &Path) -> ToolError {
    let plain = |choice: &Value| choice.as_str().map_or_else(|| choice.to_string(), str::to_owned);
    let wanted = match (&node.choices, node.shown_type()) {
        (Some(choices), _) => {
            let choices: Vec<_> = choices.iter().filter(|c| !c.is_null()).map(plain).collect();
            format!("one of {}", name_list(&choices))
        }
        (None, Type::Boolean) => "true or false".into(),
        (None, Type::Integer) => "a whole number".into(),
        (None, Type::Number) => "a number".into(),
        (None, Type::Array) => "a list".into(),
        (None, Type::Object) => "an object".into(),
        (None, Type::String | Type::Null) => "text".into(),
    };
    let given = match value {
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "an object".into(),
        Value::String(text) => format!("{:?}", clip(text, 40)),
        scalar => scalar.to_string(),
    };
    ToolError::new(format!("`{}` must be {wanted}, not {given}.", clip(&at.to_string(), 100)))
}

/// Where a value sits in the arguments; spelled out only when something goes wrong.
pub(super) enum Path<'a> {
    Root,
    Property(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl Path<'_> {
    pub(super) fn depth(&self) -> usize {
        match self {
            Self::Root => 0,
            Self::Property(parent, _) | Self::Item(parent, _) => parent.depth() + 1,
        }
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Property(Self::Root, name) => f.write_str(name),
            Self::Property(parent, name) => write!(f, "{parent}.{name}"),
            Self::Item(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}
