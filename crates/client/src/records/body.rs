//! A reply that is passed on, and not read.

use serde::Serialize;
use serde_json::Value;

/// What Band answered, with whatever fields it had.
#[derive(Debug, Clone, Serialize)]
pub struct Body(pub Value);

impl Body {
    /// What is inside the `data` envelope; all of it, if there is none.
    pub fn data(mut self) -> Value {
        self.0.get_mut("data").map(Value::take).unwrap_or(self.0)
    }
}
