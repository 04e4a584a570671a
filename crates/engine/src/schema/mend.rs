//! Coercing only those parts of the arguments that a [`Document`] refuses.

use serde_json::Value;

use super::{
    CHAT_ID, Node, Origin,
    coerce::{Coercion, Path, require},
    document::{
        Checker, Document, choices, fits_type_and_choices, named_types, property, required,
    },
    flatten::list,
};
use crate::{JsonObject, ToolError, text::name_list};

impl Document {
    /// `arguments` as they are if the schema takes them, or if mending them would cost too much.
    /// A `chat_id` that had to be dropped is added to `unknown`.
    pub(super) fn mend(
        &self,
        arguments: JsonObject,
        unknown: &mut Vec<String>,
    ) -> Result<JsonObject, ToolError> {
        let mut mender =
            Mender { checker: Checker::new(self), coercion: Coercion::new(Origin::Exact) };
        let mut arguments = Value::from(arguments);
        if !mender.checker.takes(&self.root, &arguments, 0) {
            let outcome = mender.value(&self.root, arguments.clone(), &Path::Root, 0);
            if !mender.checker.is_spent() {
                arguments = outcome.map_err(|refusal| refusal.error)?;
                unknown.append(&mut mender.coercion.unknown);
            }
        }
        match arguments {
            Value::Object(arguments) => Ok(arguments),
            _ => Err(ToolError::new("The tool's schema takes no object, so it cannot be called.")),
        }
    }
}

struct Refusal {
    error: ToolError,
    /// How far the value got, which tells the option of a union that was meant.
    progress: usize,
}

impl Refusal {
    fn new(error: ToolError, at: &Path) -> Self {
        Self { error, progress: at.depth() }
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
    ) -> Result<Value, Refusal> {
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
            value = self.coercion.value(&node, value, at).map_err(|it| Refusal::new(it, at))?;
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

    /// Reads the tags first, so that the wrong option of a union is left before any descent.
    fn object(
        &mut self,
        schema: &JsonObject,
        mut given: JsonObject,
        at: &Path,
        depth: usize,
    ) -> Result<JsonObject, Refusal> {
        /// More than the one level that a wrong tag gets.
        const PROGRESS_OF_A_TAG: usize = 2;

        given.retain(|name, value| {
            let is_refused = |it| !self.checker.takes(it, value, depth);
            !(value.is_null()
                && property(schema, name).is_some_and(is_refused)
                && required(schema).all(|required| required != name))
        });
        // Band's tools teach a model to send it with every call.
        if matches!(at, Path::Root)
            && forbids(schema, CHAT_ID)
            && given.shift_remove(CHAT_ID).is_some()
        {
            self.coercion.unknown.push(CHAT_ID.into());
        }
        let mut progress = 0;
        let outcome = self.fields(schema, &mut given, at, depth, &mut progress);
        outcome.map(|()| given).map_err(|mut refusal| {
            refusal.progress += progress * PROGRESS_OF_A_TAG;
            refusal
        })
    }

    fn fields(
        &mut self,
        schema: &JsonObject,
        given: &mut JsonObject,
        at: &Path,
        depth: usize,
        fitting_tags: &mut usize,
    ) -> Result<(), Refusal> {
        let document = self.checker.document;
        let mut mend = |name: &str, value: &mut Value, property: &Value| {
            let mended = self.value(property, value.take(), &Path::Property(at, name), depth);
            mended.map(|mended| *value = mended)
        };
        for (name, value) in &mut *given {
            if let Some(tag) = property(schema, name).filter(|it| document.is_tag(it)) {
                mend(name, value, tag)?;
                *fitting_tags += 1;
            }
        }
        refuse_forbidden(schema, given, at)
            .and_then(|()| require(required(schema), given, at))
            .map_err(|error| Refusal::new(error, at))?;
        for (name, value) in given {
            if let Some(other) = property(schema, name).filter(|it| !document.is_tag(it)) {
                mend(name, value, other)?;
            }
        }
        Ok(())
    }

    /// Mends `value` for the first of `options` that it can be made to fit.
    fn union(
        &mut self,
        options: &[Value],
        value: Value,
        at: &Path,
        depth: usize,
    ) -> Result<Value, Refusal> {
        if options.is_empty() || options.iter().any(|it| self.checker.takes(it, &value, depth)) {
            return Ok(value);
        }
        let mut refusals = Vec::new();
        let known = self.coercion.unknown.len();
        for option in options.iter().filter(|option| option["type"] != "null") {
            match self.value(option, self.checker.copy(&value), at, depth) {
                Ok(mended) if self.checker.takes(option, &mended, depth) => return Ok(mended),
                Ok(_) => {}
                Err(refusal) => refusals.push(refusal),
            }
            self.coercion.unknown.truncate(known);
        }
        let Some(progress) = refusals.iter().map(|it| it.progress).max() else { return Ok(value) };
        let best = refusals.iter().filter(|it| it.progress == progress);
        let mut reasons: Vec<_> = best.map(|it| it.error.to_string()).collect();
        reasons.dedup();
        Err(Refusal { error: ToolError::new(reasons.join(" Or: ")), progress })
    }
}

fn forbids(schema: &JsonObject, name: &str) -> bool {
    property(schema, name).is_some_and(|it| it == false)
}

/// Dropping such an argument would change the call: it may be a misspelt `dry_run`.
fn refuse_forbidden(schema: &JsonObject, given: &JsonObject, at: &Path) -> Result<(), ToolError> {
    let forbidden = given.keys().filter(|name| forbids(schema, name));
    let forbidden: Vec<_> = forbidden.map(|name| Path::Property(at, name).to_string()).collect();
    if forbidden.is_empty() {
        return Ok(());
    }
    let declared = schema.get("properties").and_then(Value::as_object).into_iter();
    let known: Vec<_> =
        declared.flat_map(JsonObject::keys).filter(|name| !forbids(schema, name)).collect();
    let known = if known.is_empty() { "none".into() } else { name_list(&known) };
    Err(ToolError::new(format!("Unknown arguments: {}. Known: {known}.", name_list(&forbidden))))
}
