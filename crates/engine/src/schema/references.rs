//! Turning every reference of a schema into a JSON pointer from its root.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// The keywords whose value is data, in which `$ref` and `$id` mean nothing.
const DATA: [&str; 4] = ["const", "enum", "default", "examples"];
/// The keywords whose value has names for keys, and not keywords.
const MAPS: [&str; 5] =
    ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];

/// Rewrites the references, unless one is dynamic or leads nowhere. Returns whether it did.
pub(super) fn make_plain(root: &mut Value) -> bool {
    let mut index = Index::default();
    index.add(root, "", "", false);
    let rewritten = index.references.iter().map(|it| Some((&it.at, index.locate(root, it)?)));
    let Some(rewritten) = rewritten.collect::<Option<Vec<_>>>().filter(|_| !index.is_dynamic)
    else {
        return false;
    };
    for (at, target) in rewritten {
        if let Some(reference) = root.pointer_mut(at) {
            *reference = format!("#{}", target.replace('%', "%25")).into();
        }
    }
    true
}

/// Where the names and references of a schema stand, as JSON pointers.
#[derive(Default)]
struct Index {
    ids: HashMap<String, String>,
    /// By their scope and their name.
    anchors: HashMap<(String, String), String>,
    references: Vec<Reference>,
    is_dynamic: bool,
}

struct Reference {
    text: String,
    at: String,
    /// The nearest schema around it that has an `$id`, or else the root.
    scope: String,
}

impl Index {
    fn add(&mut self, value: &Value, at: &str, scope: &str, is_map: bool) {
        if let Value::Array(items) = value {
            for (index, item) in items.iter().enumerate() {
                self.add(item, &format!("{at}/{index}"), scope, false);
            }
        }
        let Value::Object(fields) = value else { return };
        let id = value["$id"].as_str().unwrap_or_default();
        let (id, fragment) = id.split_once('#').unwrap_or((id, ""));
        let scope = if id.is_empty() { scope } else { at };
        if !id.is_empty() {
            self.ids.entry(id.into()).or_insert_with(|| at.into());
        }
        let anchor = value["$anchor"].as_str().unwrap_or(fragment);
        if !anchor.is_empty() {
            self.anchors.insert((scope.into(), anchor.into()), at.into());
        }
        for (name, field) in fields {
            let at = || format!("{at}/{}", name.replace('~', "~0").replace('/', "~1"));
            match (name.as_str(), field) {
                ("$ref", Value::String(text)) => {
                    let (text, scope) = (text.clone(), scope.into());
                    self.references.push(Reference { text, at: at(), scope });
                }
                ("$dynamicRef" | "$recursiveRef", Value::String(_)) => self.is_dynamic = true,
                (name, Value::Array(_) | Value::Object(_)) if is_map || !DATA.contains(&name) => {
                    self.add(field, &at(), scope, !is_map && MAPS.contains(&name));
                }
                _ => {}
            }
        }
    }

    fn locate(&self, root: &Value, Reference { text, scope, .. }: &Reference) -> Option<String> {
        let (id, fragment) = text.split_once('#').unwrap_or((text, ""));
        let scope = if id.is_empty() { scope } else { self.ids.get(id)? };
        let fragment = percent_decode_str(fragment).decode_utf8_lossy().into_owned();
        if !(fragment.is_empty() || fragment.starts_with('/')) {
            return self.anchors.get(&(scope.clone(), fragment)).cloned();
        }
        // Generators often point from the root, whatever `$id` stands in between.
        [format!("{scope}{fragment}"), fragment].into_iter().find(|it| root.pointer(it).is_some())
    }
}
