//! Making one schema of two that both apply, where that loses nothing.

use serde_json::Value;

use super::document::ANNOTATIONS;
use crate::JsonObject;

/// Each of these changes the meaning of the others in its group, so two schemas cannot pool them.
const KEYWORD_GROUPS: [&[&str]; 4] = [
    &["properties", "patternProperties", "additionalProperties"],
    &["items", "prefixItems", "additionalItems"],
    &["contains", "minContains", "maxContains"],
    &["if", "then", "else"],
];

/// Adds the keywords of `part` to `schema`, if the result means "both". Returns whether it did.
pub(super) fn merge(schema: &mut JsonObject, part: &Value) -> bool {
    let Some(part) = part.as_object().filter(|part| can_merge(schema, part)) else {
        return part == true;
    };
    for (keyword, theirs) in part {
        match (keyword.as_str(), schema.entry(keyword).or_insert_with(|| theirs.clone()), theirs) {
            (_, ours, _) if ours == theirs => {}
            ("description", Value::String(ours), Value::String(theirs)) => {
                ours.extend(["\n", theirs]);
            }
            ("properties", Value::Object(ours), Value::Object(theirs)) => {
                ours.extend(theirs.clone());
            }
            ("required", Value::Array(ours), Value::Array(theirs)) => {
                let more: Vec<_> = theirs.iter().filter(|it| !ours.contains(it)).cloned().collect();
                ours.extend(more);
            }
            _ => {}
        }
    }
    true
}

fn can_merge(ours: &JsonObject, theirs: &JsonObject) -> bool {
    let restricts_nothing = |schema: &JsonObject| {
        schema.keys().all(|keyword| keyword == "$schema" || ANNOTATIONS.contains(&keyword.as_str()))
    };
    if restricts_nothing(ours) || restricts_nothing(theirs) {
        return true;
    }
    let has = |schema: &JsonObject, keywords: &[&str]| {
        keywords.iter().any(|keyword| schema.contains_key(*keyword))
    };
    let either_has = |keywords: &[&str]| has(ours, keywords) || has(theirs, keywords);
    let groups_clash = KEYWORD_GROUPS.iter().any(|group| {
        let pools_properties = group[0] == "properties" && !either_has(&group[1..]);
        has(ours, group) && has(theirs, group) && !pools_properties
    });
    let agree = |(keyword, theirs): (&String, &Value)| match (ours.get(keyword), theirs) {
        (None, _) => true,
        (Some(Value::Object(ours)), Value::Object(theirs)) if keyword == "properties" => {
            theirs.iter().all(|(name, theirs)| ours.get(name).is_none_or(|ours| ours == theirs))
        }
        (Some(Value::Array(_)), Value::Array(_)) if keyword == "required" => true,
        (Some(ours), _) => ours == theirs || ANNOTATIONS.contains(&keyword.as_str()),
    };
    !groups_clash
        && !either_has(&["$ref", "unevaluatedProperties", "unevaluatedItems"])
        && theirs.iter().all(agree)
}
