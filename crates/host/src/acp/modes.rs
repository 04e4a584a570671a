//! Setting a session's options, and keeping the agent in the mode in which it asks.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    failures::words_of,
    options::mode_request,
    session::{Failure, Phase, Session},
    settings::Approve,
};
use crate::{
    machine::RoomInput,
    offer::{MODE, MODEL},
    setback::{Kind, Setback},
    vendors::{self, Asking},
};

/// The usual ids of a mode in which an agent changes nothing.
const READ_ONLY_MODES: [&str; 4] = ["read-only", "readonly", "plan", "ask"];

impl Session {
    /// Sets what the user has chosen for all rooms and for this one, and then the mode, which a change of the
    /// model may have reset.
    pub(super) async fn configure(
        &mut self,
        room_choices: &BTreeMap<String, String>,
    ) -> Result<(), Setback> {
        let mut choices = self.settings.choices.clone();
        if self.is_resumed
            && self.options.is_empty()
            && !(choices.is_empty() && room_choices.is_empty())
        {
            tracing::warn!("The resumed session lists no options, so it keeps those that it had");
            choices.clear();
            self.room_choices = room_choices.clone();
        }
        for (name, wanted) in self.model_first(choices) {
            self.choose(&name, &wanted).await?.map_err(|why| misconfigured(&why))?;
        }
        self.follow_choices(room_choices).await?;
        if self.decides_the_mode() && !self.asks() {
            self.settings.mode_warning.call_once(|| {
                tracing::warn!(
                    "The host knows no way to make this agent ask before it acts. --approve covers only what \
                     the agent asks by itself, so check its own settings, or choose its mode with --set"
                );
            });
        }
        Ok(())
    }

    /// Applies what the owner has set for this room, if that has changed.
    pub(super) async fn follow_choices(
        &mut self,
        choices: &BTreeMap<String, String>,
    ) -> Result<(), Setback> {
        if self.room_choices != *choices {
            let mut applied = BTreeMap::new();
            for (name, wanted) in self.model_first(choices.clone().into_iter().collect()) {
                match self.choose(&name, &wanted).await? {
                    Ok(()) => drop(applied.insert(name, wanted)),
                    Err(why) => self.lease.reporter().input(RoomInput::ChoiceRefused { name, why }),
                }
            }
            self.room_choices = applied;
        }
        self.make_it_ask().await?;
        self.report_offer();
        Ok(())
    }

    /// The model decides which values the other options have.
    fn model_first(&self, mut choices: Vec<(String, String)>) -> Vec<(String, String)> {
        choices.sort_by_key(|(name, _)| {
            !self.options.find(name).is_some_and(|option| option.is(MODEL))
        });
        choices
    }

    /// The inner error says why the agent does not take that value.
    async fn choose(&mut self, name: &str, wanted: &str) -> Result<Result<(), String>, Setback> {
        let (request, value) = match self.options.choose(name, wanted) {
            Ok((option, value)) => (option.request(&self.id(), &value), value),
            Err(why) => return Ok(Err(why)),
        };
        match self.set(name, &value, request).await {
            Ok(()) => Ok(Ok(())),
            Err(Failure::Error(error)) if vendors::outage_in_error(&error).is_none() => {
                Ok(Err(format!("the agent refuses {name}={wanted}: {}", words_of(&error))))
            }
            Err(failure) => Err(self.explain(failure).await),
        }
    }

    /// No prompt may be sent to an agent that has stayed in a mode in which it acts unasked.
    async fn make_it_ask(&mut self) -> Result<(), Setback> {
        let Some(mode) = self.mode_to_enter() else { return Ok(()) };
        let request = self.request_for_mode(&mode);
        match self.set(MODE, &mode, request).await {
            Ok(()) => Ok(()),
            // It lists no modes, so it may have none.
            Err(Failure::Error(_)) if self.options.find(MODE).is_none() => {
                self.has_no_modes = true;
                Ok(())
            }
            Err(Failure::Error(error)) => {
                let cause = "the agent could not be put into the mode in which it asks";
                Err(Setback::unavailable(cause).output(&words_of(&error)))
            }
            Err(broken) => Err(self.explain(broken).await),
        }
    }

    /// Undoes a change of mode that the agent has made by itself, in the middle of its work.
    pub(super) fn keep_asking(&mut self) {
        let is_known = self.options.find(MODE).is_some();
        if let Some(mode) = self.mode_to_enter().filter(|_| is_known && self.phase == Phase::Open) {
            let (method, params) = self.request_for_mode(&mode);
            self.connection.request(method, &params);
        }
    }

    async fn set(
        &mut self,
        name: &str,
        value: &str,
        (method, params): (&str, Value),
    ) -> Result<(), Failure> {
        let reply = self.call(method, &params).await?;
        tracing::info!("Set the agent's {name} to {value}");
        self.options.note_value(name, value);
        self.options.update(&reply);
        Ok(())
    }

    fn request_for_mode(&self, mode: &str) -> (&'static str, Value) {
        match self.options.find(MODE) {
            Some(option) => option.request(&self.id(), mode),
            None => mode_request(&self.id(), mode),
        }
    }

    /// `None` if it is in the right one, or if the mode is not ours to choose.
    fn mode_to_enter(&self) -> Option<String> {
        let modes = self.options.find(MODE);
        let current = modes.map(|modes| modes.current.as_str());
        if !self.decides_the_mode() || current.is_some_and(|mode| READ_ONLY_MODES.contains(&mode)) {
            return None;
        }
        let wanted = match self.vendor.map(|vendor| vendor.asking) {
            Some(Asking::InMode(mode)) if self.asks() => mode,
            _ if self.asks() || self.settings.approve != Approve::None => return None,
            _ => READ_ONLY_MODES.into_iter().find_map(|mode| modes?.value_for(mode))?,
        };
        (current != Some(wanted)).then(|| wanted.to_owned())
    }

    /// Whether it is known how to make this agent ask.
    fn asks(&self) -> bool {
        match self.vendor.map(|vendor| vendor.asking) {
            Some(Asking::InMode(mode)) => {
                let modes = self.options.find(MODE);
                !self.has_no_modes && modes.is_none_or(|modes| modes.value_for(mode).is_some())
            }
            Some(Asking::ByVariable { .. }) => true,
            None => false,
        }
    }

    fn decides_the_mode(&self) -> bool {
        let is_mode = |name: &str| self.options.find(name).is_some_and(|option| option.is(MODE));
        let mut chosen =
            self.settings.choices.iter().map(|(name, _)| name).chain(self.room_choices.keys());
        self.settings.approve != Approve::All && !chosen.any(|name| is_mode(name))
    }
}

fn misconfigured(why: &str) -> Setback {
    let mut setback = Setback::new(
        Kind::Misconfigured,
        "the agent does not offer an option that it was to be given",
    );
    setback.cause.output = Some(why.into());
    setback
}
