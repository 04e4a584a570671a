//! How much memory a JSON value takes.

use serde_json::Value;

/// Roughly the memory that `value` takes.
pub(crate) fn estimated_size(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(estimated_size).sum(),
            Value::Object(fields) => {
                fields.iter().map(|(name, field)| name.len() + estimated_size(field)).sum()
            }
            _ => 0,
        }
}
