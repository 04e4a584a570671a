//! Making the root of a schema a plain object, since model providers refuse any other.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{
    conjunction::merge,
    document::{required, resolve},
    flatten::list,
};
use crate::JsonObject;

const NOT_AT_THE_ROOT: [&str; 7] = ["$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"];

/// Lifts the properties of the root's parts into the root, and says the parts' rules in words.
pub(super) fn make_plain(schema: &mut JsonObject) {
    let Fields { mut properties, required, .. } = match referenced(schema) {
        Some(target) => Fields::of(schema).and(target),
        None => Fields::of(schema),
    };
    let mut rules: JsonObject =
        NOT_AT_THE_ROOT.iter().filter_map(|keyword| schema.shift_remove_entry(*keyword)).collect();
    if !rules.is_empty() {
        // Its meaning depends on the parts.
        rules.extend(schema.shift_remove_entry("unevaluatedProperties"));
        let said = schema.get("description").and_then(Value::as_str).unwrap_or_default();
        let said = format!("{said}\nThe arguments must also fit: {}", Value::from(rules));
        schema.insert("description".into(), said.trim_start().into());
    }
    // Clients refuse a whole listing for one argument whose schema is not an object.
    for property in properties.values_mut().filter(|property| !property.is_object()) {
        *property = if property == false { json!({"not": {}}) } else { json!({}) };
    }
    schema.insert("type".into(), "object".into());
    schema.insert("properties".into(), properties.into());
    if schema.contains_key("required") || !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
}

/// The fields behind a `$ref` at the root that could not be unfolded.
fn referenced(schema: &JsonObject) -> Option<Fields> {
    let reference = schema.get("$ref")?.as_str()?;
    let root = Value::from(schema.clone());
    // Outside their `$id`, its own references would lead elsewhere.
    let target = resolve(&root, reference)?.as_object().filter(|it| !it.contains_key("$id"))?;
    Some(Fields::of(target))
}

/// What holds for the properties of every object that a schema takes.
#[derive(Default)]
struct Fields {
    properties: JsonObject,
    required: Vec<String>,
    /// Whether there can be no other properties.
    is_closed: bool,
}

impl Fields {
    fn of(schema: &JsonObject) -> Self {
        let properties = schema.get("properties").and_then(Value::as_object);
        let own = Self {
            properties: properties.cloned().unwrap_or_default(),
            required: required(schema).map(Into::into).collect(),
            is_closed: schema.get("additionalProperties").is_some_and(|other| other == false)
                && !schema.contains_key("patternProperties"),
        };
        let parts = |keyword| {
            let parts = list(schema, keyword).iter().filter(|part| part["type"] != "null");
            parts.map(|part| part.as_object().map(Self::of).unwrap_or_default())
        };
        let unions = ["anyOf", "oneOf"].map(|union| Self::any(&parts(union).collect::<Vec<_>>()));
        let mut all = parts("allOf").chain(unions).fold(own, Self::and);
        let mut seen = HashSet::new();
        all.required.retain(|name| seen.insert(name.clone()));
        all
    }

    fn and(mut self, other: Self) -> Self {
        for (name, theirs) in other.properties {
            match self.properties.get_mut(&name) {
                Some(Value::Object(ours)) => _ = merge(ours, &theirs),
                _ => _ = self.properties.insert(name, theirs),
            }
        }
        self.required.extend(other.required);
        self.is_closed |= other.is_closed;
        self
    }

    fn any(options: &[Self]) -> Self {
        let Some(first) = options.first() else { return Self::default() };
        let (mut properties, anything) = (JsonObject::new(), json!({}));
        for name in options.iter().flat_map(|option| option.properties.keys()) {
            properties.entry(name).or_insert_with(|| {
                let declared = options.iter().filter_map(|option| option.properties.get(name));
                // An option that neither declares nor forbids a property takes any value for it.
                let is_free = |it: &Self| !it.is_closed && !it.properties.contains_key(name);
                let mut schemas = Vec::new();
                for schema in declared.chain(options.iter().any(is_free).then_some(&anything)) {
                    if !schemas.contains(&schema) {
                        schemas.push(schema);
                    }
                }
                if let [only] = schemas[..] { only.clone() } else { json!({"anyOf": schemas}) }
            });
        }
        let mut required = first.required.clone();
        required.retain(|name| options.iter().all(|option| option.required.contains(name)));
        Self { properties, required, is_closed: options.iter().all(|option| option.is_closed) }
    }
}
