//! Shaping the JSON that goes to Band, and to a model.

use band_mcp_client::Body;
use serde_json::{Value, json};

/// `fields` as an object without its nulls, since Band refuses a null where it takes an absent field.
pub(crate) fn present(fields: &impl serde::Serialize) -> Value {
    let mut fields = json!(fields);
    if let Value::Object(fields) = &mut fields {
        fields.retain(|_, value| !value.is_null());
    }
    fields
}

/// Fills in a field of the records at `path`. Band's schema gives some fields a single value and lets
/// Band leave them out, and callers of the Python server have always seen them.
pub(crate) fn with_constant(mut body: Body, path: &[&str], field: &str, constant: &str) -> Body {
    fill(&mut body.0, path, field, constant);
    body
}

fn fill(value: &mut Value, path: &[&str], field: &str, constant: &str) {
    match (value, path) {
        (Value::Array(items), _) => {
            for item in items {
                fill(item, path, field, constant);
            }
        }
        (Value::Object(record), []) => drop(record.entry(field).or_insert(constant.into())),
        (Value::Object(record), [next, rest @ ..]) => {
            if let Some(inner) = record.get_mut(*next) {
                fill(inner, rest, field, constant);
            }
        }
        _ => {}
    }
}
