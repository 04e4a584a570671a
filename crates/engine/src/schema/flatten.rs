//! Reading any JSON Schema into a [`Node`].

use std::{collections::HashSet, ptr};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{Node, Origin, Type, merge::distinct};
use crate::JsonObject;

/// References can make a small schema unfold into a huge one. Past these limits a value keeps its
/// type, and loses only its inner structure.
const MAX_DEPTH: usize = 24;
const MAX_UNFOLDED_BYTES: usize = 256 * 1024;

#[rustfmt::skip]
const NUMERIC_KEYWORDS: [&str; 9] = [
    "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
    "minLength", "maxLength", "minItems", "maxItems",
];
const TEXT_KEYWORDS: [&str; 3] = ["description", "pattern", "x-mcp-header"];
const PORTABLE_FORMATS: [&str; 6] = ["date-time", "date", "time", "duration", "email", "uuid"];

impl Node {
    /// The arguments that `schema` describes. Whatever it says, they are an object.
    pub(crate) fn flatten(schema: &Value, origin: Origin) -> Self {
        let mut reader = Reader {
            root: schema,
            origin,
            stack: vec![schema],
            budget: MAX_UNFOLDED_BYTES,
            argument_lists: HashSet::new(),
        };
        let mut node = reader.read(schema, Position::default());
        node.types = vec![Type::Object];
        node.choices = None;
        node.keywords.retain(|keyword, _| keyword == "description");
        let lists_none = node.properties.is_empty() && schema.get("properties").is_none();
        node.open.get_or_insert(origin != Origin::Typed && lists_none);
        node
    }
}

struct Reader<'a> {
    root: &'a Value,
    origin: Origin,
    /// The references being followed, to notice a cycle.
    stack: Vec<&'a Value>,
    /// Bytes that references may still unfold into.
    budget: usize,
    /// The referenced schemas that declare top-level arguments. Each is read once whatever the budget,
    /// so that a huge argument cannot push another out of the listing.
    argument_lists: HashSet<*const Value>,
}

#[derive(Clone, Copy, Default)]
struct Position {
    depth: usize,
    in_argument: bool,
}

impl Position {
    fn beside(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }

    fn inside(self) -> Self {
        Self { depth: self.depth + 1, in_argument: true }
    }
}

impl<'a> Reader<'a> {
    fn read(&mut self, schema: &'a Value, at: Position) -> Node {
        let Value::Object(schema) = schema else { return Node::default() };
        let mut node = self.read_keywords(schema);
        if at.depth >= MAX_DEPTH {
            return node.opaque();
        }
        self.read_children(schema, &mut node, at);
        if let Some(Value::String(reference)) = schema.get("$ref") {
            node = node.intersect(self.follow(reference, at));
        }
        for part in list(schema, "allOf") {
            node = node.intersect(self.read(part, at.beside()));
        }
        for union in ["anyOf", "oneOf"] {
            let options = list(schema, union).iter().map(|option| self.read(option, at.beside()));
            node = node.intersect(options.reduce(Node::union).unwrap_or_default());
        }
        self.read_conditional(schema, &mut node, at);
        node
    }

    /// Adds the properties that apply only sometimes, where `node` does not have them yet.
    fn read_conditional(&mut self, schema: &'a JsonObject, node: &mut Node, at: Position) {
        let dependent = (["dependentSchemas", "dependencies"].into_iter())
            .filter_map(|keyword| schema.get(keyword)?.as_object())
            .flat_map(JsonObject::values);
        let branches = ["then", "else"].into_iter().filter_map(|keyword| schema.get(keyword));
        let branches = branches.chain(dependent).map(|branch| self.read(branch, at.beside()));
        for (name, property) in branches.reduce(Node::union).unwrap_or_default().properties {
            node.properties.entry(name).or_insert(property);
        }
        // An `if` tests a value without restricting it, so only its types are kept.
        let Some(condition) = schema.get("if") else { return };
        for (name, Node { types, .. }) in self.read(condition, at.beside()).properties {
            node.properties.entry(name).or_insert(Node { types, ..Node::default() });
        }
    }

    /// Reads a schema's own keywords, without its children, references or unions.
    fn read_keywords(&self, schema: &JsonObject) -> Node {
        let mut keywords = JsonObject::new();
        for (keyword, value) in schema {
            let keep = match value {
                _ if keyword == "default" => !value.is_null(),
                Value::Number(_) => NUMERIC_KEYWORDS.contains(&keyword.as_str()),
                Value::String(format) if keyword == "format" => {
                    PORTABLE_FORMATS.contains(&&**format)
                }
                Value::String(_) => TEXT_KEYWORDS.contains(&keyword.as_str()),
                _ => false,
            };
            if keep {
                keywords.insert(keyword.clone(), value.clone());
            }
        }
        if self.origin == Origin::Typed
            && let Some(Value::String(text)) = keywords.get_mut("description")
            && text.contains('\n')
        {
            *text = unwrap_lines(text);
        }
        let choices = match (schema.get("const"), schema.get("enum")) {
            (Some(only), _) => Some(vec![only.clone()]),
            (None, choices) => {
                choices.and_then(Value::as_array).filter(|all| !all.is_empty()).cloned()
            }
        };
        Node { types: types(schema, choices.as_deref()), choices, keywords, ..Node::default() }
    }

    fn read_children(&mut self, schema: &'a JsonObject, node: &mut Node, at: Position) {
        for (name, property) in
            schema.get("properties").and_then(Value::as_object).into_iter().flatten()
        {
            node.properties.insert(name.clone(), self.read(property, at.inside()));
        }
        for name in list(schema, "required").iter().filter_map(Value::as_str) {
            node.required.insert(name.into());
            node.properties.entry(name.into()).or_default();
        }
        node.open = match schema.get("additionalProperties") {
            _ if schema.contains_key("patternProperties") => Some(true),
            extra => extra.map(|extra| extra != false),
        };
        let tuple = list(schema, "prefixItems").iter().chain(list(schema, "items"));
        let members = tuple.chain(schema.get("items").filter(|items| items.is_object()));
        let members = members.map(|member| self.read(member, at.inside()));
        node.items = members.reduce(Node::union).map(Box::new);
    }

    fn follow(&mut self, reference: &str, at: Position) -> Node {
        let reference = percent_decode_str(reference).decode_utf8_lossy();
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let Some(target @ Value::Object(schema)) = target else { return Node::default() };
        let in_cycle = self.stack.iter().any(|visited| ptr::eq(*visited, target));
        let declares_arguments = !at.in_argument && self.argument_lists.insert(target);
        if in_cycle || !(declares_arguments || self.budget > 0) {
            return Node { types: types(schema, None), ..Node::default() }.opaque();
        }
        self.budget = self.budget.saturating_sub(estimated_size(target));
        self.stack.push(target);
        let node = self.read(target, at.beside());
        self.stack.pop();
        node
    }
}

/// The types that a schema names or, failing that, implies.
fn types(schema: &JsonObject, choices: Option<&[Value]>) -> Vec<Type> {
    let names = schema.get("type").into_iter().chain(list(schema, "type"));
    let mut types =
        distinct(names.filter_map(|name| Type::ALL.into_iter().find(|kind| name == kind.name())));
    if types.is_empty() {
        types = match choices {
            Some(choices) => distinct(choices.iter().map(Type::of)),
            None if schema.contains_key("properties") || schema.contains_key("required") => {
                vec![Type::Object]
            }
            None if schema.contains_key("items") => vec![Type::Array],
            None => return types,
        };
    }
    if schema.get("nullable") == Some(&Value::Bool(true)) && !types.contains(&Type::Null) {
        types.push(Type::Null);
    }
    types
}

pub(super) fn list<'a>(schema: &'a JsonObject, keyword: &str) -> &'a [Value] {
    schema.get(keyword).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Roughly the bytes that `value` takes as text.
pub(super) fn estimated_size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 3,
        Value::Array(items) => 2 + items.iter().map(estimated_size).sum::<usize>(),
        Value::Object(map) => {
            2 + map.iter().map(|(key, item)| key.len() + estimated_size(item)).sum::<usize>()
        }
        _ => 4,
    }
}

/// Joins the lines of each paragraph, since a doc comment is wrapped only to fit the editor.
fn unwrap_lines(text: &str) -> String {
    let paragraphs = text.split("\n\n").map(|paragraph| paragraph.replace('\n', " "));
    paragraphs.collect::<Vec<_>>().join("\n")
}
