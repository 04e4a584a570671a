use std::sync::{Arc, OnceLock};

use crate::{platform::Platform, world::PersonId};

/// A user or an agent of one [`Sandbox`](crate::Sandbox).
///
/// # Panics
///
/// Handing an account to another sandbox, or to a room of another, is a mistake and panics.
#[derive(derive_more::Debug, Clone)]
#[debug("Account {{ id: {:?}, handle: {:?}, name: {:?}, .. }}", self.id(), self.handle(), self.name())]
pub struct Account(Arc<Identity>);

struct Identity {
    platform: Arc<Platform>,
    person: PersonId,
    id: String,
    handle: String,
    key: String,
    first_name: Name,
}

/// Names are chained, not replaced, so that one lent out stays valid across a rename.
struct Name {
    text: String,
    next: OnceLock<Box<Name>>,
}

impl Account {
    /// The UUID. It follows from the handle, so it is the same at every start.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// `dana` for a user, `dana/scout` for her agent.
    pub fn handle(&self) -> &str {
        &self.0.handle
    }

    /// The display name, as of the latest [`rename`](Self::rename) of this value or a clone.
    pub fn name(&self) -> &str {
        &self.latest_name().text
    }

    /// The API key: `band_u_…` for a user, `band_a_…` for an agent.
    pub fn key(&self) -> &str {
        &self.0.key
    }

    /// Changes the display name. Names need not be unique.
    pub fn rename(&self, name: &str) {
        self.0.platform.with(|world| {
            world.people[self.0.person].rename(name, world.clock.tick());
            // Renames take turns under the world's lock, so the last link is always free.
            self.latest_name().next.get_or_init(|| Box::new(Name::new(name)));
        });
    }

    /// Changes an agent's description, which starts as "An agent in the sandbox".
    pub fn describe(&self, description: &str) {
        let description = Some(description.to_owned());
        self.0.platform.with(|world| world.people[self.0.person].description = description);
    }

    pub(crate) fn new(platform: &Arc<Platform>, person: PersonId) -> Self {
        platform.with(|world| {
            let known = &world.people[person];
            Self(Arc::new(Identity {
                platform: Arc::clone(platform),
                person,
                id: known.id.to_string(),
                handle: known.handle.clone(),
                key: known.key.clone(),
                first_name: Name::new(&known.name),
            }))
        })
    }

    pub(crate) fn within(&self, platform: &Arc<Platform>) -> PersonId {
        let at_home = Arc::ptr_eq(&self.0.platform, platform);
        assert!(at_home, "the account {} belongs to another sandbox", self.handle());
        self.0.person
    }

    pub(crate) fn all_within<'a>(
        accounts: impl IntoIterator<Item = &'a Self>,
        platform: &Arc<Platform>,
    ) -> Vec<PersonId> {
        accounts.into_iter().map(|account| account.within(platform)).collect()
    }

    fn latest_name(&self) -> &Name {
        let mut name = &self.0.first_name;
        while let Some(next) = name.next.get() {
            name = next;
        }
        name
    }
}

impl Name {
    fn new(text: &str) -> Self {
        Self { text: text.to_owned(), next: OnceLock::new() }
    }
}
