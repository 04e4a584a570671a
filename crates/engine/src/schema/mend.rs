//! Coercing only those parts of the arguments that a [`Document`] refuses.

use serde_json::Value;

use super::{
    Node, Origin,
    coerce::{Coercion, Path, require},
    document::{
        Checker, Document, choices, fits_type_and_choices, named_types, property, required,
    },
    flatten::list,
};
use crate::{JsonObject, ToolError};

impl Document {
    /// `arguments` as they are if the schema takes them. What had to be dropped is added to `unknown`.
    pub(super) fn mend(
        &self,
        arguments: JsonObject,
        unknown: &mut Vec<String>,
    ) -> Result<JsonObject, ToolError> {
        let mut mender =
            Mender { checker: Checker::new(self), coercion: Coercion::new(Origin::Exact) };
        let outcome = mender.value(&self.root, arguments.into(), &Path::Root, 0);
        unknown.append(&mut mender.coercion.unknown);
        match outcome? {
            Value::Object(arguments) => Ok(arguments),
            _ => Err(ToolError::new("The tool's schema takes no object, so it cannot be called.")),
        }
    }
}

struct Mender<'a> {
    checker: Checker<'a>,
    coercion: Coercion,
}

impl Mender<'_> {
    fn value(
        &mut self,
        schema: &Value,
        mut value: Value,
        at: &Path,
        depth: usize,
    ) -> Result<Value, ToolError> {
        let document = self.checker.document;
        let is_taken = self.checker.takes(schema, &value, depth);
        let Some(schema) = schema.as_object().filter(|_| !is_taken) else { return Ok(value) };
        let depth = depth + 1;
        if let Some(target) = document.target(schema) {
            value = self.value(target, value, at, depth)?;
        }
        if document.ignores_all_but_reference(schema) {
            return Ok(value);
        }
        if !fits_type_and_choices(schema, &value) {
            let choices = Some(choices(schema).to_vec()).filter(|all| !all.is_empty());
            let node =
                Node { types: named_types(schema), choices, unchecked: true, ..Node::default() };
            value = self.coercion.value(&node, value, at)?;
        }
        value = match value {
            Value::Object(fields) => self.object(schema, fields, at, depth)?.into(),
            Value::Array(items) => (items.into_iter().enumerate())
                .map(|(index, item)| match document.item(schema, index) {
                    Some(schema) => self.value(schema, item, &Path::Item(at, index), depth),
                    None => Ok(item),
                })
                .collect::<Result<_, _>>()?,
            scalar => scalar,
        };
        for part in list(schema, "allOf") {
            value = self.value(part, value, at, depth)?;
        }
        for union in ["anyOf", "oneOf"] {
            value = self.union(list(schema, union), value, at, depth)?;
        }
        Ok(value)
    }

    fn object(
        &mut self,
        schema: &JsonObject,
        given: JsonObject,
        at: &Path,
        depth: usize,
    ) -> Result<JsonObject, ToolError> {
        let (mut taken, mut refusal) = (JsonObject::new(), None);
        for (name, value) in given {
            let path = Path::Property(at, &name);
            let is_blank = value.is_null() || value.as_str().is_some_and(|it| it.trim().is_empty());
            let value = match property(schema, &name) {
                None => value,
                Some(Value::Bool(false)) => {
                    self.coercion.unknown.push(path.to_string());
                    continue;
                }
                Some(property)
                    if is_blank
                        && !self.checker.takes(property, &value, depth)
                        && required(schema).all(|required| required != name) =>
                {
                    continue;
                }
                // Reading on after a refusal finds the unknown arguments, which often explain it.
                Some(property) => {
                    self.value(property, value, &path, depth).unwrap_or_else(|error| {
                        refusal.get_or_insert(error);
                        Value::Null
                    })
                }
            };
            taken.insert(name, value);
        }
        refusal.map_or_else(|| require(required(schema), &taken, at), Err)?;
        Ok(taken)
    }

    /// Mends `value` for the first of `options` that loses nothing of it, or else for the only one
    /// that it can be made to fit.
    fn union(
        &mut self,
        options: &[Value],
        value: Value,
        at: &Path,
        depth: usize,
    ) -> Result<Value, ToolError> {
        if options.is_empty() || options.iter().any(|it| self.checker.takes(it, &value, depth)) {
            return Ok(value);
        }
        let (mut lossy, mut refusals) = (Vec::new(), Vec::new());
        let known = self.coercion.unknown.len();
        for option in options.iter().filter(|option| option["type"] != "null") {
            let mended = self.value(option, value.clone(), at, depth);
            let dropped = self.coercion.unknown.split_off(known);
            match mended {
                Ok(mended) if !self.checker.takes(option, &mended, depth) => {}
                Ok(mended) if dropped.is_empty() => return Ok(mended),
                Ok(mended) => lossy.push((mended, dropped)),
                Err(refusal) => refusals.push(refusal),
            }
        }
        refusals.dedup();
        match (lossy.pop(), refusals.as_slice()) {
            (Some((mended, dropped)), _) if lossy.is_empty() => {
                self.coercion.unknown.extend(dropped);
                Ok(mended)
            }
            // Which alternative was meant would be a guess, so the tool itself decides.
            (Some(_), _) | (None, []) => Ok(value),
            (None, [only]) => Err(only.clone()),
            (None, several) => {
                let reasons: Vec<_> = several.iter().map(ToString::to_string).collect();
                Err(ToolError::new(format!("No alternative fits. {}", reasons.join(" Or: "))))
            }
        }
    }
}
