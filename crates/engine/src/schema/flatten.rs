//! Reading any JSON Schema into a [`Node`].

use std::collections::btree_map::Entry;

use serde_json::Value;

use super::{Node, Origin, Type};
use crate::JsonObject;

/// References can make a small schema unfold into a huge one. Past these limits a value keeps its
/// type and description, and loses only its inner structure.
const MAX_DEPTH: usize = 24;
const MAX_UNFOLDED_BYTES: usize = 256 * 1024;
/// What a node or a name adds to a listing, beside its own text.
const NODE_BYTES: usize = 24;

const NUMERIC_KEYWORDS: [&str; 9] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
];
const TEXT_KEYWORDS: [&str; 3] = ["description", "pattern", "x-mcp-header"];
const PORTABLE_FORMATS: [&str; 6] = ["date-time", "date", "time", "duration", "email", "uuid"];

impl Node {
    /// The arguments that `schema` describes. Whatever it says, they are an object.
    pub(crate) fn flatten(schema: &Value, origin: Origin) -> Self {
        let mut reader =
            Reader { root: schema, origin, trail: vec![schema], budgets: [MAX_UNFOLDED_BYTES; 2] };
        let mut node = reader.read(schema, Position::default());
        node.types = vec![Type::Object];
        node.choices = None;
        node.keywords.retain(|keyword, _| keyword == "description");
        let lists_none = node.properties.is_empty() && schema.get("properties").is_none();
        node.open.get_or_insert(origin == Origin::Foreign && lists_none);
        node
    }
}

struct Reader<'a> {
    root: &'a Value,
    origin: Origin,
    /// The references being followed, to notice a cycle.
    trail: Vec<&'a Value>,
    /// Bytes that references may still unfold into: inside arguments, and among the arguments
    /// themselves. They are apart so that a huge argument cannot cost another its place.
    budgets: [usize; 2],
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
        let mut node = self.surface(schema, at);
        if at.depth >= MAX_DEPTH {
            return node.opaque();
        }
        self.read_children(schema, &mut node, at);
        if let Some(Value::String(reference)) = schema.get("$ref") {
            node = node.both(self.follow(reference, at));
        }
        for part in list(schema, "allOf") {
            node = node.both(self.read(part, at.beside()));
        }
        for union in ["anyOf", "oneOf"] {
            let options = list(schema, union).iter().map(|option| self.read(option, at.beside()));
            node = node.both(options.reduce(Node::either).unwrap_or_default());
        }
        let dependent = schema.get("dependentSchemas").and_then(Value::as_object);
        let branches = ["then", "else"].into_iter().filter_map(|keyword| schema.get(keyword));
        for branch in branches.chain(dependent.into_iter().flat_map(JsonObject::values)) {
            for (name, property) in self.read(branch, at.beside()).properties {
                node.properties.entry(name).or_insert(property);
            }
        }
        node
    }

    /// What a schema says about the value itself.
    fn surface(&mut self, schema: &JsonObject, at: Position) -> Node {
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
            (None, choices) => choices.and_then(Value::as_array).cloned(),
        };
        let values = keywords.values().chain(choices.iter().flatten());
        self.spend(at, NODE_BYTES + values.map(weight).sum::<usize>());
        Node { types: types(schema, choices.as_deref()), choices, keywords, ..Node::default() }
    }

    fn read_children(&mut self, schema: &'a JsonObject, node: &mut Node, at: Position) {
        for (name, property) in
            schema.get("properties").and_then(Value::as_object).into_iter().flatten()
        {
            self.spend(at, NODE_BYTES + name.len());
            node.properties.insert(name.clone(), self.read(property, at.inside()));
        }
        for name in list(schema, "required").iter().filter_map(Value::as_str) {
            self.spend(at, NODE_BYTES + name.len());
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
        node.items = members.reduce(Node::either).map(Box::new);
    }

    fn follow(&mut self, reference: &str, at: Position) -> Node {
        let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer));
        let Some(target @ Value::Object(schema)) = target else { return Node::default() };
        let in_cycle = self.trail.iter().any(|visited| std::ptr::eq(*visited, target));
        if in_cycle || *self.budget(at) == 0 {
            return Node { types: types(schema, None), ..Node::default() }.opaque();
        }
        self.trail.push(target);
        let node = self.read(target, at.beside());
        self.trail.pop();
        node
    }

    fn budget(&mut self, at: Position) -> &mut usize {
        &mut self.budgets[usize::from(at.in_argument)]
    }

    /// Only what a reference unfolds is charged: the rest is no larger than the schema as given.
    fn spend(&mut self, at: Position, bytes: usize) {
        if self.trail.len() > 1 {
            let budget = self.budget(at);
            *budget = budget.saturating_sub(bytes);
        }
    }
}

impl Node {
    /// The same type, with whatever it holds passed on unread.
    fn opaque(self) -> Self {
        Self { open: Some(true), ..self }
    }

    /// A value that fits both. Where they differ in words or bounds, `self` wins.
    fn both(mut self, other: Self) -> Self {
        if self.types.is_empty() {
            self.types = other.types;
        } else if self.types.iter().any(|kind| other.types.contains(kind)) {
            self.types.retain(|kind| other.types.contains(kind));
        }
        self.choices = self.choices.or(other.choices);
        for (keyword, value) in other.keywords {
            self.keywords.entry(keyword).or_insert(value);
        }
        self.required.extend(other.required);
        self.open = self.open.or(other.open);
        self.merge_children(other.items, other.properties, Self::both)
    }

    /// A value that fits at least one.
    fn either(mut self, mut other: Self) -> Self {
        if self.types == [Type::Null] {
            std::mem::swap(&mut self, &mut other);
        }
        if other.types != [Type::Null] {
            self.keywords.retain(|keyword, value| {
                other.keywords.get(keyword) == Some(value)
                    || (keyword == "description" && self.choices.is_none())
            });
            self.choices = self.choices.zip(other.choices.take()).map(|(mut ours, theirs)| {
                ours.extend(theirs);
                ours
            });
        }
        match (self.types.contains(&Type::Object), other.types.contains(&Type::Object)) {
            (true, true) => self.required.retain(|name| other.required.contains(name)),
            (false, true) => self.required = other.required,
            (_, false) => {}
        }
        if self.types.is_empty() || other.types.is_empty() {
            self.types.clear();
            self.required.clear();
        } else {
            self.types = distinct(self.types.into_iter().chain(other.types));
        }
        self.open = self.open.max(other.open);
        self.merge_children(other.items, other.properties, Self::either)
    }

    fn merge_children(
        mut self,
        items: Option<Box<Self>>,
        properties: impl IntoIterator<Item = (String, Self)>,
        merge: fn(Self, Self) -> Self,
    ) -> Self {
        self.items = match (self.items, items) {
            (Some(ours), Some(theirs)) => Some(Box::new(merge(*ours, *theirs))),
            (ours, theirs) => ours.or(theirs),
        };
        for (name, theirs) in properties {
            match self.properties.entry(name) {
                Entry::Vacant(slot) => drop(slot.insert(theirs)),
                Entry::Occupied(mut slot) => {
                    let ours = std::mem::take(slot.get_mut());
                    slot.insert(merge(ours, theirs));
                }
            }
        }
        self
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

/// Each type once, in order, with integers folded into numbers where both occur.
fn distinct(types: impl Iterator<Item = Type>) -> Vec<Type> {
    let mut distinct: Vec<Type> = Vec::new();
    for kind in types {
        match distinct.iter_mut().find(|known| known.includes(kind) || kind.includes(**known)) {
            Some(known) if kind.includes(*known) => *known = kind,
            Some(_) => {}
            None => distinct.push(kind),
        }
    }
    distinct
}

fn list<'a>(schema: &'a JsonObject, keyword: &str) -> &'a [Value] {
    schema.get(keyword).and_then(Value::as_array).map_or(&[], Vec::as_slice)
}

/// Roughly the bytes that `value` takes in a listing.
fn weight(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 3,
        Value::Array(items) => 2 + items.iter().map(weight).sum::<usize>(),
        Value::Object(map) => {
            2 + map.iter().map(|(key, item)| key.len() + weight(item)).sum::<usize>()
        }
        _ => 4,
    }
}

/// A doc comment breaks its lines for the editor's sake; only its paragraphs mean something.
fn unwrap_lines(text: &str) -> String {
    let paragraphs = text.split("\n\n").map(|paragraph| paragraph.replace('\n', " "));
    paragraphs.collect::<Vec<_>>().join("\n")
}
