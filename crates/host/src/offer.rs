//! What an agent offers in a session: its options, such as its model, and its own commands.
#![cfg_attr(not(feature = "acp"), expect(dead_code, reason = "only an ACP agent offers anything"))]

use serde::{Deserialize, Serialize};

use crate::text::one_line;

pub(crate) const MODE: &str = "mode";
pub(crate) const MODEL: &str = "model";
const MAX_LISTED_CHARACTERS: usize = 4_000;

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Offer {
    pub(crate) options: Options,
    pub(crate) commands: Vec<AgentCommand>,
}

#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct AgentCommand {
    /// Without its slash.
    pub(crate) name: String,
    pub(crate) description: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Options(pub(crate) Vec<AgentOption>);

#[derive(Debug, Clone, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct AgentOption {
    pub(crate) id: String,
    pub(crate) category: Option<String>,
    pub(crate) current: String,
    /// Each value, with the name that people see.
    pub(crate) choices: Vec<(String, String)>,
    pub(crate) setter: Setter,
}

/// The method that sets an option.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Setter {
    ConfigOption,
    Mode,
    /// The unstable method that Gemini CLI has in place of an option.
    Model,
}

impl Options {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn note_value(&mut self, name: &str, value: &str) {
        if let Some(place) = self.place(name) {
            self.0[place].current = value.into();
        }
    }

    /// The option with this id, or else the first of this category.
    pub(crate) fn find(&self, name: &str) -> Option<&AgentOption> {
        self.0.get(self.place(name)?)
    }

    /// The option and its value as the agent spells that. The error lists the choices.
    pub(crate) fn choose(
        &self,
        name: &str,
        wanted: &str,
    ) -> Result<(&AgentOption, String), String> {
        let Some(option) = self.find(name) else {
            let names = listed(self.0.iter().map(|option| &option.id));
            return Err(format!("the agent has no option {name:?}. It has {names}"));
        };
        match option.value_for(wanted) {
            Some(value) => Ok((option, value.into())),
            None => Err(format!(
                "the agent's {name} cannot be {wanted:?}. It offers {}",
                option.list_values()
            )),
        }
    }

    fn place(&self, name: &str) -> Option<usize> {
        let by_id = self.0.iter().position(|option| option.id.eq_ignore_ascii_case(name));
        by_id.or_else(|| self.0.iter().position(|option| option.is(name)))
    }
}

impl AgentOption {
    /// Whether this is its id or its category.
    pub(crate) fn is(&self, name: &str) -> bool {
        [&self.id].into_iter().chain(&self.category).any(|own| own.eq_ignore_ascii_case(name))
    }

    /// The value that is spelled or named so, in any case.
    pub(crate) fn value_for(&self, wanted: &str) -> Option<&str> {
        let by_value = self.choices.iter().find(|(value, _)| value.eq_ignore_ascii_case(wanted));
        let by_name = || self.choices.iter().find(|(_, name)| name.eq_ignore_ascii_case(wanted));
        by_value.or_else(by_name).map(|(value, _)| value.as_str())
    }

    pub(crate) fn list_values(&self) -> String {
        listed(self.choices.iter().map(|(value, _)| value))
    }
}

fn listed<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.map(String::as_str).collect();
    if names.is_empty() {
        "none".into()
    } else {
        one_line(&names.join(", "), MAX_LISTED_CHARACTERS)
    }
}
