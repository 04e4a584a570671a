//! From a Rust type to a schema, and from arguments back to that type.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::de::DeserializeOwned;
use serde_json::Value;
use validator::{Validate, ValidationError, ValidationErrors, ValidationErrorsKind};

use crate::{JsonObject, ToolError, text::clip};

/// The arguments of a tool: any type that derives `Deserialize`, `JsonSchema` and `Validate`.
pub trait ToolInput: DeserializeOwned + JsonSchema + Validate + Send + 'static {}

impl<T: DeserializeOwned + JsonSchema + Validate + Send + 'static> ToolInput for T {}

pub(crate) fn schema<I: ToolInput>() -> Value {
    let settings = SchemaSettings::draft2020_12().with(|settings| settings.meta_schema = None);
    settings.into_generator().into_root_schema_for::<I>().to_value()
}

pub(crate) fn parse<I: ToolInput>(arguments: JsonObject) -> Result<I, ToolError> {
    let input: I = serde_path_to_error::deserialize(Value::Object(arguments))
        .map_err(|error| unreadable(&error))?;
    input.validate().map_err(|errors| invalid(&errors, &schema::<I>()))?;
    Ok(input)
}

fn unreadable(error: &serde_path_to_error::Error<serde_json::Error>) -> ToolError {
    let cause = error.inner().to_string();
    let cause = clip(&cause, 300);
    if error.path().iter().next().is_none() {
        return ToolError::new(format!("The arguments are not valid: {cause}."));
    }
    ToolError::new(format!("`{}` is not valid: {cause}.", clip(&error.path().to_string(), 100)))
}

/// Words the errors itself, since validator's text repeats the rejected value and has no fixed order.
fn invalid(errors: &ValidationErrors, schema: &Value) -> ToolError {
    let mut sentences = Vec::new();
    collect("", errors, schema, &mut sentences);
    sentences.sort();
    ToolError::new(sentences.join(" "))
}

fn collect(prefix: &str, errors: &ValidationErrors, schema: &Value, sentences: &mut Vec<String>) {
    for (field, kind) in errors.errors() {
        let listed = prefix.is_empty().then(|| argument_for(field, schema)).flatten();
        let name = listed.unwrap_or(field.trim_start_matches("r#"));
        match kind {
            ValidationErrorsKind::Field(errors) => {
                sentences.extend(errors.iter().map(|error| {
                    let sentence = match name {
                        "__all__" => error.message.as_ref().unwrap_or(&error.code).to_string(),
                        name => format!("`{prefix}{name}` {}", requirement(error)),
                    };
                    format!("{}.", sentence.trim_end_matches('.'))
                }));
            }
            // A struct that the schema lacks is flattened: its own fields stand in its place, and
            // one of them may have its name.
            ValidationErrorsKind::Struct(inner)
                if prefix.is_empty()
                    && (listed.is_none() || is_scalar(&schema["properties"][name])) =>
            {
                collect(prefix, inner, schema, sentences);
            }
            ValidationErrorsKind::Struct(inner) => {
                collect(&format!("{prefix}{name}."), inner, schema, sentences);
            }
            ValidationErrorsKind::List(items) => {
                for (index, inner) in items {
                    collect(&format!("{prefix}{name}[{index}]."), inner, schema, sentences);
                }
            }
        }
    }
}

/// The argument that `field` stands for. validator reports Rust's names, and ignores serde's renaming.
fn argument_for<'a>(field: &str, schema: &'a Value) -> Option<&'a str> {
    let fold = |name: &str| name.trim_start_matches("r#").replace(['_', '-'], "").to_lowercase();
    let mut arguments = schema["properties"].as_object()?.keys().map(String::as_str);
    let exact = arguments.clone().find(|argument| *argument == field);
    exact.or_else(|| arguments.find(|argument| fold(argument) == fold(field)))
}

fn is_scalar(schema: &Value) -> bool {
    let first_type = schema["type"].get(0).unwrap_or(&schema["type"]);
    first_type.as_str().is_some_and(|name| name != "object")
}

fn requirement(error: &ValidationError) -> String {
    if let Some(message) = &error.message {
        return message.to_string();
    }
    let param = |name| error.params.get(name);
    let bounds = || {
        if let (Some(min), Some(max)) = (param("min"), param("max")) {
            return format!("from {min} to {max}");
        }
        let sides = [
            ("equal", "exactly"),
            ("min", "at least"),
            ("exclusive_min", "above"),
            ("max", "at most"),
            ("exclusive_max", "below"),
        ];
        let given =
            sides.iter().filter_map(|(key, words)| Some(format!("{words} {}", param(key)?)));
        given.collect::<Vec<_>>().join(" and ")
    };
    match error.code.as_ref() {
        "range" => format!("must be {}", bounds()),
        "length" if param("value").is_some_and(Value::is_string) => {
            format!("must have {} characters", bounds())
        }
        "length" => format!("must have {} items", bounds()),
        "email" => "must be an email address".into(),
        "url" => "must be a URL".into(),
        rule => format!("breaks the rule `{rule}`"),
    }
}
