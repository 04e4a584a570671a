//! Reading a session's options, which agents list in up to three ways, and setting them.

use agent_client_protocol_schema::v1::{
    SessionConfigKind, SessionConfigOption, SessionConfigSelectOptions, SessionId, SessionModeState,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::offer::{AgentOption, MODE, MODEL, Options, Setter};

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
}

pub(super) fn mode_request(session: &SessionId, mode: &str) -> (&'static str, Value) {
    ("session/set_mode", json!({"sessionId": session, "modeId": mode}))
}
