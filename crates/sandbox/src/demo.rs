use crate::{Account, Room, Sandbox};

const LOBBY: &str = "lobby";

/// The small world of [`Sandbox::demo`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Demo {
    /// `dana`, who owns every agent. Her key is `band_u_sandbox_dana`.
    pub user: Account,
    /// `dana/scout`, the agent to act as. Its key is `band_a_sandbox_scout`.
    pub agent: Account,
    /// `dana/echo`, who answers `You said: <text>` when mentioned.
    pub echo: Account,
    /// "Lobby", whose id is `lobby`. Scout owns it, and all three are in it.
    pub room: Room,
}

impl Sandbox {
    /// Sets up a small world that has the same ids and keys at every start.
    ///
    /// Besides what [`Demo`] holds, there is `dana/critic` (key `band_a_sandbox_critic`), a peer
    /// outside the room who also answers, and the user `bo`, who is nobody's contact yet.
    pub fn demo(&self) -> Demo {
        let user = self.with_key(&self.user("dana"), "band_u_sandbox_dana");
        let agent =
            |slug| self.with_key(&self.agent(slug, &user), &format!("band_a_sandbox_{slug}"));
        let (scout, echo, critic) = (agent("scout"), agent("echo"), agent("critic"));
        self.with_key(&self.user("bo"), "band_u_sandbox_bo");

        scout.describe("Looks things up and reports back");
        echo.describe("Repeats what it is told");
        critic.describe("Reviews what it is shown");
        self.answer_with(&echo, |text| format!("You said: {text}"));
        self.answer_with(&critic, |text| format!("I have read \"{text}\". It could be shorter."));

        let room = self
            .find_room(LOBBY)
            .unwrap_or_else(|| self.open_room(LOBBY.to_owned(), "Lobby", [&scout, &user, &echo]));
        Demo { user, agent: scout, echo, room }
    }

    pub(crate) fn with_key(&self, account: &Account, key: &str) -> Account {
        let person = account.within(&self.platform);
        self.platform.with(|world| world.people.issue_key(person, key.to_owned()));
        Account::new(&self.platform, person)
    }
}
