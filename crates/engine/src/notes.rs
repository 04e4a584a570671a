//! The notes for the model that follow a call's result.

/// In the order in which they were added, each with its topic if it has one.
#[derive(Default)]
pub(crate) struct Notes(Vec<(Option<&'static str>, String)>);

impl Notes {
    pub(crate) fn add(&mut self, note: String) {
        self.0.push((None, note));
    }

    pub(crate) fn set(&mut self, topic: &'static str, note: String) {
        self.0.retain(|(earlier_topic, _)| *earlier_topic != Some(topic));
        self.0.push((Some(topic), note));
    }

    pub(crate) fn take(&mut self) -> impl Iterator<Item = String> + use<> {
        std::mem::take(&mut self.0).into_iter().map(|(_, note)| note)
    }
}

impl From<Vec<String>> for Notes {
    fn from(notes: Vec<String>) -> Self {
        Self(notes.into_iter().map(|note| (None, note)).collect())
    }
}
