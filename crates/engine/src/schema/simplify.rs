//! Rewriting a [`Document`] for the listing, in the simplest form that means the same.

use std::{
    collections::{HashMap, HashSet},
    ptr,
};

use serde_json::{Value, json};

use super::{
    Type,
    conjunction::merge,
    document::{ANNOTATIONS, Document},
    flatten::{estimated_size, list},
    root,
};
use crate::JsonObject;

/// References can make a small schema unfold into a huge one. Past these limits they stay references.
const MAX_DEPTH: usize = 24;
const MAX_UNFOLDED_BYTES: usize = 64 * 1024;

/// The keywords whose value is a schema, or a list of them.
#[rustfmt::skip]
const SUBSCHEMAS: [&str; 15] = [
    "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems", "additionalItems",
    "unevaluatedItems", "contains", "additionalProperties", "unevaluatedProperties", "propertyNames",
];
const NAMED_SUBSCHEMAS: [&str; 4] =
    ["properties", "patternProperties", "dependentSchemas", "dependencies"];

impl Document {
    /// The schema with its references unfolded and its parts merged, wherever that loses nothing.
    pub(super) fn simplified(&self) -> JsonObject {
        let mut simplifier = Simplifier {
            document: self,
            stack: vec![&self.root],
            budget: MAX_UNFOLDED_BYTES,
            kept: Vec::new(),
            names: HashMap::new(),
        };
        let mut schema = match simplifier.schema(&self.root, 0) {
            Value::Object(schema) => schema,
            _ => JsonObject::new(),
        };
        let mut definitions = JsonObject::new();
        while let Some((name, target)) = simplifier.kept.pop() {
            simplifier.stack = vec![target];
            definitions.insert(name, simplifier.schema(target, 1));
        }
        if !definitions.is_empty() {
            schema.insert("$defs".into(), definitions.into());
        }
        root::make_plain(&mut schema);
        schema
    }
}

struct Simplifier<'a> {
    document: &'a Document,
    /// The references being followed, to notice a cycle.
    stack: Vec<&'a Value>,
    /// Bytes that references may still unfold into.
    budget: usize,
    /// The targets of the references that stay, which have yet to be put in `$defs`.
    kept: Vec<(String, &'a Value)>,
    names: HashMap<*const Value, String>,
}

impl<'a> Simplifier<'a> {
    fn schema(&mut self, schema: &'a Value, depth: usize) -> Value {
        let Value::Object(given) = schema else { return schema.clone() };
        let target = self.document.target(given);
        let referenced = target.map(|target| self.follow(target, &given["$ref"], depth));
        let mut simple = JsonObject::new();
        for (keyword, value) in given {
            let is_ignored = target.is_some()
                && self.document.ignores_all_but_reference(given)
                && !ANNOTATIONS.contains(&keyword.as_str());
            let value = match (keyword.as_str(), value) {
                ("$schema" | "$id", _) if depth == 0 => value.clone(),
                ("$ref" | "$defs" | "definitions" | "$id" | "$schema" | "$anchor", _)
                    if self.document.has_plain_references =>
                {
                    continue;
                }
                _ if is_ignored => continue,
                // Its mapping points at definitions that are unfolded or renamed.
                ("discriminator", Value::Object(fields)) if self.document.has_plain_references => {
                    let mut fields = fields.clone();
                    fields.shift_remove("mapping");
                    fields.into()
                }
                ("const", _) if !given.contains_key("enum") => {
                    simple.insert("enum".into(), json!([value]));
                    continue;
                }
                (keyword, Value::Array(all)) if SUBSCHEMAS.contains(&keyword) => {
                    all.iter().map(|schema| self.schema(schema, depth + 1)).collect()
                }
                (keyword, _) if SUBSCHEMAS.contains(&keyword) => self.schema(value, depth + 1),
                (keyword, Value::Object(all)) if NAMED_SUBSCHEMAS.contains(&keyword) => {
                    all.iter().map(|(name, it)| (name, self.schema(it, depth + 1))).collect()
                }
                _ => value.clone(),
            };
            simple.insert(keyword.clone(), value);
        }
        merge_parts(simple, referenced).into()
    }

    fn follow(&mut self, target: &'a Value, reference: &Value, depth: usize) -> Value {
        let in_cycle = self.stack.iter().any(|visited| ptr::eq(*visited, target));
        let is_kept = self.names.contains_key(&ptr::from_ref(target));
        if !(in_cycle || is_kept) && depth < MAX_DEPTH && self.budget > 0 {
            self.budget = self.budget.saturating_sub(estimated_size(target));
            self.stack.push(target);
            let unfolded = self.schema(target, depth + 1);
            self.stack.pop();
            return unfolded;
        }
        let number = self.names.len() + 1;
        let name = self.names.entry(target).or_insert_with(|| {
            let last = reference.as_str().and_then(|pointer| pointer.rsplit('/').next());
            let stem = last.unwrap_or_default().replace(|c: char| !c.is_ascii_alphanumeric(), "");
            let name = format!("{stem}_{number}");
            self.kept.push((name.clone(), target));
            name
        });
        json!({"$ref": format!("#/$defs/{name}")})
    }
}

/// Takes into `schema` each of its parts that fits: what it refers to, its `allOf`, and a union that
/// can be said without one.
fn merge_parts(mut schema: JsonObject, referenced: Option<Value>) -> JsonObject {
    let mut parts = Vec::from_iter(referenced);
    if let Some(Value::Array(all)) = schema.shift_remove("allOf") {
        parts.extend(all);
    }
    for union in ["anyOf", "oneOf"] {
        if let Some(part) = without_union(list(&schema, union)) {
            schema.shift_remove(union);
            parts.push(part);
        }
    }
    parts.retain(|part| !merge(&mut schema, part));
    if !parts.is_empty() {
        if let Some(Value::Array(merged_in)) = schema.shift_remove("allOf") {
            parts.extend(merged_in);
        }
        schema.insert("allOf".into(), parts.into());
    }
    schema
}

/// The one schema that means the same as a choice among `options`: the only option, or a list of texts.
fn without_union(options: &[Value]) -> Option<Value> {
    if let [only] = options {
        return Some(only.clone());
    }
    let mut texts = Vec::new();
    for option in options {
        let is_bare = option.as_object()?.iter().all(|(keyword, value)| {
            keyword == "enum" || (keyword == "type" && value == Type::String.name())
        });
        for text in option["enum"].as_array().filter(|_| is_bare)? {
            texts.push(text.as_str()?);
        }
    }
    let distinct = texts.iter().collect::<HashSet<_>>().len();
    (distinct > 0 && distinct == texts.len()).then(|| json!({"type": "string", "enum": texts}))
}
