use std::{collections::BTreeMap, fmt::Display, str::FromStr};

use serde::de::{DeserializeOwned, IntoDeserializer, value};

use super::Refusal;

/// The query parameters. Reading one takes it out, so that the unknown ones are those left over.
pub(super) struct Query(BTreeMap<String, String>);

impl Query {
    pub(super) fn parse(query: Option<&str>) -> Result<Self, Refusal> {
        let parsed = serde_urlencoded::from_str(query.unwrap_or_default());
        parsed.map(Self).map_err(|error| Refusal::bad_request(format!("Bad query: {error}")))
    }

    pub(super) fn text(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    /// A number, boolean, time or id.
    pub(super) fn value<T: FromStr<Err: Display>>(
        &mut self,
        name: &str,
    ) -> Result<Option<T>, Refusal> {
        self.text(name).map(|text| text.parse().map_err(|error| invalid(name, error))).transpose()
    }

    /// A variant of an enum.
    pub(super) fn choice<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>, Refusal> {
        self.text(name).map(|text| variant(name, &text)).transpose()
    }

    /// Variants joined by commas.
    pub(super) fn choices<T: DeserializeOwned>(
        &mut self,
        name: &str,
    ) -> Result<Option<Vec<T>>, Refusal> {
        let variants = |text: String| text.split(',').map(|item| variant(name, item)).collect();
        self.text(name).map(variants).transpose()
    }

    /// A variant to filter by, or none for the word `all`.
    pub(super) fn filter<T: DeserializeOwned>(
        &mut self,
        name: &str,
        default: Option<T>,
    ) -> Result<Option<T>, Refusal> {
        match self.text(name).as_deref() {
            None => Ok(default),
            Some("all") => Ok(None),
            Some(text) => variant(name, text).map(Some),
        }
    }

    pub(super) fn refuse_unread(&self) -> Result<(), Refusal> {
        self.0.keys().next().map_or(Ok(()), |name| Err(invalid(name, "unexpected parameter")))
    }
}

/// Whether `value` passes a filter that may be unset.
pub(super) fn passes<T: Copy + PartialEq>(filter: Option<T>, value: T) -> bool {
    filter.is_none_or(|wanted| wanted == value)
}

fn variant<T: DeserializeOwned>(name: &str, text: &str) -> Result<T, Refusal> {
    T::deserialize(text.into_deserializer()).map_err(|error: value::Error| invalid(name, error))
}

fn invalid(name: &str, reason: impl Display) -> Refusal {
    Refusal::invalid(&format!("/{name}"), reason)
}
