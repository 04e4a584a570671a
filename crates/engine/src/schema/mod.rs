//! Tool schemas: how each is listed, and how arguments are coerced to it.

mod coerce;
mod conjunction;
mod document;
mod flatten;
mod mend;
mod merge;
mod references;
mod root;
mod simplify;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

pub(crate) use self::{coerce::whole, document::Document};
use crate::{JsonObject, ToolError, text::name_list};

/// The argument that names a call's room.
pub(crate) const CHAT_ID: &str = "chat_id";

/// The arguments that a tool takes.
#[derive(Debug)]
pub(crate) enum Schema {
    /// Listed in a flat form that every model provider takes, and checked against what the original
    /// allowed.
    Flat(Node, Origin),
    /// Kept as it was written, so that nothing that it takes is refused or changed.
    Exact { document: Document, is_listed_flat: bool },
}

impl Schema {
    pub(crate) fn has_property(&self, name: &str) -> bool {
        match self {
            Self::Flat(node, _) => node.properties.contains_key(name),
            Self::Exact { document, .. } => document.root["properties"].get(name).is_some(),
        }
    }

    /// The schema that clients see.
    pub(crate) fn advertised(&self) -> JsonObject {
        let mut schema = match self {
            Self::Flat(node, origin) => node.render(*origin),
            Self::Exact { document, is_listed_flat: false } => return document.simplified(),
            Self::Exact { document, .. } => {
                Node::flatten(&document.root, Origin::Exact).render(Origin::Exact)
            }
        };
        schema.entry("properties").or_insert_with(|| JsonObject::new().into());
        schema
    }

    /// `arguments` as the tool takes them. What was dropped is named in `notes`, beside the
    /// arguments that the client may send.
    pub(crate) fn coerce(
        &self,
        arguments: JsonObject,
        takes_chat_id: bool,
        notes: &mut Vec<String>,
    ) -> Result<JsonObject, ToolError> {
        let mut unknown = Vec::new();
        let coerced = match self {
            Self::Flat(node, origin) => node.coerce(arguments, *origin, &mut unknown),
            Self::Exact { document, .. } => document.mend(arguments, &mut unknown),
        };
        if !unknown.is_empty() {
            let listed = self.advertised();
            let own = listed["properties"].as_object().into_iter().flat_map(JsonObject::keys);
            let room = takes_chat_id.then_some(CHAT_ID);
            let known: Vec<_> = room.into_iter().chain(own.map(String::as_str)).collect();
            let offer = if known.is_empty() { "no others".into() } else { name_list(&known) };
            let unknown = name_list(&unknown);
            notes.push(format!("Ignored unknown arguments: {unknown}. This tool takes {offer}."));
        }
        coerced
    }
}

/// One value of a schema, with references followed and alternatives merged.
#[derive(Debug, Clone, Default)]
pub(crate) struct Node {
    /// Every type that is taken, the advertised one first. Empty for any value.
    types: Vec<Type>,
    choices: Option<Vec<Value>>,
    /// The keywords that are listed unchanged: the description, the default and the bounds.
    keywords: JsonObject,
    items: Option<Box<Node>>,
    properties: BTreeMap<String, Node>,
    required: BTreeSet<String>,
    /// Whether properties beyond the listed ones are taken, where the schema says so.
    open: Option<bool>,
    /// Whether some alternative takes any object, so that `properties` are advertised but not checked.
    unchecked: bool,
}

/// Where a schema comes from, which decides whether nulls and empty text reach the tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// Derived from a Rust type: a null and an empty text mean "left out".
    Typed,
    /// Written by someone else, for whom a null or an empty text may mean something.
    Foreign,
    /// Written by someone else, who must get no argument that was not sent.
    Exact,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Type {
    Null,
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
}

impl Type {
    const ALL: [Self; 7] = [
        Self::Null,
        Self::Boolean,
        Self::Integer,
        Self::Number,
        Self::String,
        Self::Array,
        Self::Object,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Boolean => "boolean",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::String => "string",
            Self::Array => "array",
            Self::Object => "object",
        }
    }

    fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Boolean,
            Value::Number(number) if number.is_f64() => Self::Number,
            Value::Number(_) => Self::Integer,
            Value::String(_) => Self::String,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
        }
    }

    fn includes(self, other: Self) -> bool {
        self == other || (self, other) == (Self::Number, Self::Integer)
    }
}

impl Node {
    pub(crate) fn take_description(&mut self) -> String {
        match self.keywords.remove("description") {
            Some(Value::String(description)) => description,
            _ => String::new(),
        }
    }

    /// The flat form: one `type` a node, and no references, unions or nulls.
    fn render(&self, origin: Origin) -> JsonObject {
        let shown = self.shown_type();
        let mut schema = self.keywords.clone();
        schema.retain(|keyword, value| keyword != "default" || shown.includes(Type::of(value)));
        schema.insert("type".into(), shown.name().into());
        let choices =
            self.choices.iter().flatten().filter(|choice| shown.includes(Type::of(choice)));
        let mut seen = HashSet::new();
        let choices: Vec<_> = choices.filter(|choice| seen.insert(*choice)).cloned().collect();
        if !choices.is_empty() {
            schema.insert("enum".into(), choices.into());
        }
        if shown == Type::Array {
            let items = self.items.as_deref().unwrap_or(&Self::default()).render(origin);
            schema.insert("items".into(), items.into());
        }
        if shown == Type::Object && !self.properties.is_empty() {
            let properties =
                self.properties.iter().map(|(name, node)| (name.clone(), node.render(origin)));
            schema.insert("properties".into(), properties.collect());
            let must_be_sent =
                |name: &&String| origin == Origin::Exact || !self.takes_null_for(name);
            let required: Vec<_> = self.required.iter().filter(must_be_sent).cloned().collect();
            if !required.is_empty() {
                schema.insert("required".into(), required.into());
            }
        }
        schema
    }

    fn takes(&self, kind: Type) -> bool {
        self.types.is_empty() || self.types.iter().any(|own| own.includes(kind))
    }

    /// The type to list. A value of any type is listed as a string, which every provider takes.
    fn shown_type(&self) -> Type {
        self.types.iter().copied().find(|&kind| kind != Type::Null).unwrap_or(Type::String)
    }

    /// A flat schema cannot offer null, so a required argument that takes it is shown as optional,
    /// and is null when left out.
    fn takes_null_for(&self, name: &str) -> bool {
        self.properties.get(name).is_some_and(|node| node.types.contains(&Type::Null))
    }
}
