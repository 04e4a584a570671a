//! A JSON Schema as its author wrote it: following its references, and finding what it refuses.

use std::cell::Cell;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{Type, flatten::list, references};
use crate::{JsonObject, size::estimated_size};

/// References can make a small schema endless. Past these limits a value counts as taken.
const MAX_DEPTH: usize = 128;
const MAX_STEPS: usize = 1_000_000;

/// The keywords that describe a value and restrict nothing.
pub(super) const ANNOTATIONS: [&str; 8] = [
    "title",
    "description",
    "default",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
    "$comment",
];

#[derive(Debug)]
pub(crate) struct Document {
    pub(super) root: Value,
    /// Draft 7 and earlier ignore `prefixItems`, and whatever stands beside a `$ref`.
    is_legacy: bool,
    /// Whether every reference is a JSON pointer from the root. If not, none is followed.
    pub(super) has_plain_references: bool,
}

impl Document {
    pub(crate) fn new(mut root: Value) -> Self {
        let is_legacy = root["$schema"].as_str().is_some_and(|uri| uri.contains("/draft-0"));
        Self { is_legacy, has_plain_references: references::make_plain(&mut root), root }
    }

    /// What the `$ref` of `schema` points to.
    pub(super) fn target(&self, schema: &JsonObject) -> Option<&Value> {
        let reference = schema.get("$ref")?.as_str().filter(|_| self.has_plain_references)?;
        resolve(&self.root, reference)
    }

    pub(super) fn ignores_all_but_reference(&self, schema: &JsonObject) -> bool {
        self.is_legacy && schema.get("$ref").is_some_and(Value::is_string)
    }

    /// Whether `schema` takes only listed values, as the property that tells a union's options apart does.
    pub(super) fn is_tag(&self, schema: &Value) -> bool {
        let target = schema.as_object().and_then(|schema| self.target(schema));
        target
            .into_iter()
            .chain([schema])
            .filter_map(Value::as_object)
            .any(|it| !choices(it).is_empty())
    }

    /// The schema that `schema` gives the item at `index` of a list.
    pub(super) fn item<'a>(&self, schema: &'a JsonObject, index: usize) -> Option<&'a Value> {
        match (list(schema, "prefixItems").get(index), schema.get("items")) {
            (Some(_), _) if self.is_legacy => None,
            (Some(item), _) => Some(item),
            (None, Some(Value::Array(tuple))) => tuple.get(index),
            (None, items) => items,
        }
    }
}

pub(super) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    root.pointer(&percent_decode_str(reference.strip_prefix('#')?).decode_utf8_lossy())
}

/// The schema that `schema` gives the property `name` of an object.
pub(super) fn property<'a>(schema: &'a JsonObject, name: &str) -> Option<&'a Value> {
    let declared = schema.get("properties").and_then(|properties| properties.get(name));
    let other = || schema.get("additionalProperties");
    declared.or_else(|| other().filter(|_| !schema.contains_key("patternProperties")))
}

pub(super) fn required(schema: &JsonObject) -> impl Iterator<Item = &str> {
    list(schema, "required").iter().filter_map(Value::as_str)
}

/// The types that `schema` names. None stands for any.
pub(super) fn named_types(schema: &JsonObject) -> Vec<Type> {
    let names = schema.get("type").filter(|name| !name.is_array());
    let types = (names.into_iter().chain(list(schema, "type")))
        .map(|name| Type::ALL.into_iter().find(|kind| name == kind.name()));
    types.collect::<Option<_>>().unwrap_or_default()
}

/// The only values that `schema` takes. None stands for any.
pub(super) fn choices(schema: &JsonObject) -> &[Value] {
    schema.get("const").map_or_else(|| list(schema, "enum"), std::slice::from_ref)
}

/// Whether `value` has one of the types of `schema`, and is one of its choices.
pub(super) fn fits_type_and_choices(schema: &JsonObject, value: &Value) -> bool {
    let is_whole = value.as_f64().is_some_and(|number| number.fract() == 0.0);
    let kind = if is_whole { Type::Integer } else { Type::of(value) };
    let (types, choices) = (named_types(schema), choices(schema));
    (types.is_empty() || types.iter().any(|own| own.includes(kind)))
        && (choices.is_empty() || choices.iter().any(|choice| are_equal(choice, value)))
}

/// Equality as JSON Schema has it, in which 1 equals 1.0.
fn are_equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_equal(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(name, a)| b.get(name).is_some_and(|b| are_equal(a, b)))
        }
        _ => a == b,
    }
}

/// Checks the values of one call. It reads types, choices and structure alone, so it may take what the
/// schema refuses, but never refuses what the schema takes.
pub(super) struct Checker<'a> {
    pub(super) document: &'a Document,
    steps: Cell<usize>,
}

impl<'a> Checker<'a> {
    pub(super) fn new(document: &'a Document) -> Self {
        Self { document, steps: Cell::new(0) }
    }

    pub(super) fn is_spent(&self) -> bool {
        self.steps.get() > MAX_STEPS
    }

    /// A copy of `value`, whose size counts against the limit on steps.
    pub(super) fn copy(&self, value: &Value) -> Value {
        self.steps.set(self.steps.get() + estimated_size(value) / size_of::<Value>());
        value.clone()
    }

    pub(super) fn takes(&self, schema: &Value, value: &Value, depth: usize) -> bool {
        self.steps.set(self.steps.get() + 1);
        let Value::Object(schema) = schema else { return schema != false };
        // OpenAPI's way to allow null.
        let is_nullable = || schema.get("nullable").is_some_and(|nullable| nullable == true);
        if depth > MAX_DEPTH || self.is_spent() || (value.is_null() && is_nullable()) {
            return true;
        }
        let takes = |schema, value| self.takes(schema, value, depth + 1);
        if self.document.target(schema).is_some_and(|target| !takes(target, value)) {
            return false;
        }
        if self.document.ignores_all_but_reference(schema) {
            return true;
        }
        let takes_contents = || match value {
            Value::Object(fields) => {
                // Scalars come first, since a wrong tag rules out an option without a descent.
                let nests = |(_, field): &(_, &Value)| field.is_object() || field.is_array();
                let scalars = fields.iter().filter(|field| !nests(field));
                required(schema).all(|name| fields.contains_key(name))
                    && scalars.chain(fields.iter().filter(nests)).all(|(name, field)| {
                        property(schema, name).is_none_or(|it| takes(it, field))
                    })
            }
            Value::Array(items) => (items.iter().enumerate())
                .all(|(at, item)| self.document.item(schema, at).is_none_or(|it| takes(it, item))),
            _ => true,
        };
        fits_type_and_choices(schema, value)
            && takes_contents()
            && list(schema, "allOf").iter().all(|part| takes(part, value))
            && [list(schema, "anyOf"), list(schema, "oneOf")].iter().all(|options| {
                options.is_empty() || options.iter().any(|option| takes(option, value))
            })
    }
}
