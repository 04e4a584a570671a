//! The options that an agent offers in a session, such as its model and its mode.

use agent_client_protocol_schema::v1::{
    SessionConfigKind, SessionConfigOption, SessionConfigSelectOptions, SessionId, SessionModeState,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::text::one_line;

pub(super) const MODE: &str = "mode";
pub(super) const MODEL: &str = "model";

/// Agents list them in up to three ways, which are all read into one.
#[derive(Default)]
pub(super) struct Options(Vec<AgentOption>);

pub(super) struct AgentOption {
    id: String,
    category: Option<String>,
    pub(super) current: String,
    /// Each value, with the name that people see.
    choices: Vec<(String, String)>,
    setter: Setter,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Setter {
    ConfigOption,
    Mode,
    /// The unstable method that Gemini CLI has in place of an option.
    Model,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Models {
    current_model_id: String,
    available_models: Vec<Model>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Model {
    model_id: String,
    #[serde(default)]
    name: String,
}

impl Options {
    /// From the reply that opens a session.
    pub(super) fn read(reply: &Value) -> Self {
        let mut options = Self::default();
        if let Ok(modes) = SessionModeState::deserialize(&reply["modes"]) {
            let choices =
                modes.available_modes.into_iter().map(|mode| (mode.id.to_string(), mode.name));
            options.add(MODE, modes.current_mode_id.to_string(), choices.collect(), Setter::Mode);
        }
        if let Ok(models) = Models::deserialize(&reply["models"]) {
            let choices =
                models.available_models.into_iter().map(|model| (model.model_id, model.name));
            options.add(MODEL, models.current_model_id, choices.collect(), Setter::Model);
        }
        options.update(reply);
        options
    }

    /// Takes the `configOptions` of a reply or an update, if it has them. They replace the older ways.
    pub(super) fn update(&mut self, fields: &Value) {
        let Some(listed) = fields["configOptions"].as_array() else { return };
        let mut options: Vec<_> = listed.iter().filter_map(AgentOption::read).collect();
        self.0.retain(|old| {
            old.setter != Setter::ConfigOption && !options.iter().any(|new| new.is(&old.id))
        });
        options.append(&mut self.0);
        self.0 = options;
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn note_value(&mut self, name: &str, value: &str) {
        if let Some(place) = self.place(name) {
            self.0[place].current = value.into();
        }
    }

    /// The option with this id, or else the first of this category.
    pub(super) fn find(&self, name: &str) -> Option<&AgentOption> {
        self.0.get(self.place(name)?)
    }

    /// The option and its value as the agent spells that. The error lists the choices.
    pub(super) fn choose(
        &self,
        name: &str,
        wanted: &str,
    ) -> Result<(&AgentOption, String), String> {
        let Some(option) = self.find(name) else {
            let names: Vec<_> = self.0.iter().map(|option| option.id.as_str()).collect();
            return Err(format!("the agent has no option {name:?}. It has {}", listed(&names)));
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

    fn add(&mut self, name: &str, current: String, choices: Vec<(String, String)>, setter: Setter) {
        self.0.push(AgentOption { id: name.into(), category: None, current, choices, setter });
    }
}

impl AgentOption {
    fn read(fields: &Value) -> Option<Self> {
        let option = SessionConfigOption::deserialize(fields).ok()?;
        let SessionConfigKind::Select(select) = option.kind else { return None };
        let choices = match select.options {
            SessionConfigSelectOptions::Ungrouped(choices) => choices,
            SessionConfigSelectOptions::Grouped(groups) => {
                groups.into_iter().flat_map(|it| it.options).collect()
            }
            _ => return None,
        };
        Some(Self {
            id: option.id.to_string(),
            category: fields["category"].as_str().map(Into::into),
            current: select.current_value.to_string(),
            choices: choices
                .into_iter()
                .map(|choice| (choice.value.to_string(), choice.name))
                .collect(),
            setter: Setter::ConfigOption,
        })
    }

    /// Whether this is its id or its category.
    pub(super) fn is(&self, name: &str) -> bool {
        [&self.id].into_iter().chain(&self.category).any(|own| own.eq_ignore_ascii_case(name))
    }

    /// The value that is spelled or named so, in any case.
    pub(super) fn value_for(&self, wanted: &str) -> Option<&str> {
        let by_value = self.choices.iter().find(|(value, _)| value.eq_ignore_ascii_case(wanted));
        let by_name = || self.choices.iter().find(|(_, name)| name.eq_ignore_ascii_case(wanted));
        by_value.or_else(by_name).map(|(value, _)| value.as_str())
    }

    /// The method and the parameters that set it to `value`.
    pub(super) fn request(&self, session: &SessionId, value: &str) -> (&'static str, Value) {
        match self.setter {
            Setter::ConfigOption => (
                "session/set_config_option",
                json!({"sessionId": session, "configId": self.id, "value": value}),
            ),
            Setter::Mode => mode_request(session, value),
            Setter::Model => ("session/set_model", json!({"sessionId": session, "modelId": value})),
        }
    }

    fn list_values(&self) -> String {
        listed(&self.choices.iter().map(|(value, _)| value.as_str()).collect::<Vec<_>>())
    }
}

pub(super) fn mode_request(session: &SessionId, mode: &str) -> (&'static str, Value) {
    ("session/set_mode", json!({"sessionId": session, "modeId": mode}))
}

fn listed(names: &[&str]) -> String {
    if names.is_empty() { "none".into() } else { one_line(&names.join(", "), 4_000) }
}
