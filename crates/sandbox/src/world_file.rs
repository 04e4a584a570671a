//! A world of one's own, written in TOML.

mod check;
mod faults;
mod mistake;

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    str::FromStr,
    sync::Arc,
    time::Duration,
};

use crate::{Account, Fault, Room, Sandbox, answers::Script};

const FILE_BYTES: u64 = 8 << 20;

/// Users, agents, rooms and faults, checked and ready for [`Sandbox::load`].
///
/// ```
/// use band_mcp_sandbox::{Sandbox, WorldFile};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> anyhow::Result<()> {
/// let world: WorldFile = r#"
///     users = [{ handle = "mira" }]
///     agents = [{ handle = "mira/planner" }, { handle = "mira/tester", answers = "Tested: {text}" }]
///     rooms = [{ title = "Ops", members = ["mira", "mira/planner", "mira/tester"] }]
/// "#
/// .parse()?;
///
/// let band = Sandbox::start().await?;
/// assert_eq!(band.load(&world).agent.handle(), "mira/planner");
/// # Ok(())
/// # }
/// ```
#[derive(derive_more::Debug, Clone)]
#[debug("WorldFile {{ .. }}")]
pub struct WorldFile {
    /// Neither list is empty.
    users: Vec<Person>,
    agents: Vec<Person>,
    rooms: Vec<RoomEntry>,
    faults: Vec<Fault>,
}

/// Why a [`WorldFile`] cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WorldError {
    /// The file cannot be read.
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    /// Something in it is wrong.
    #[error("line {line}: {problem}")]
    #[non_exhaustive]
    Invalid {
        /// Counted from 1.
        line: usize,
        /// What is wrong there.
        problem: String,
    },
}

/// What [`Sandbox::load`] has set up. [`Sandbox::find_account`] gives the other accounts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// The file's first user.
    pub user: Account,
    /// The file's first agent.
    pub agent: Account,
    /// The file's rooms, in its order.
    pub rooms: Vec<Room>,
}

#[derive(Clone)]
struct Person {
    handle: String,
    key: String,
    name: Option<String>,
    description: Option<String>,
    /// The template, and the delay.
    answers: Option<(String, Duration)>,
}

#[derive(Clone)]
struct RoomEntry {
    id: String,
    title: String,
    members: Vec<String>,
}

impl WorldFile {
    /// Reads and checks a file of up to 8 MiB.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or at the first thing in it that is wrong.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, WorldError> {
        let mut bytes = Vec::new();
        if File::open(path)?.take(FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > FILE_BYTES {
            let problem = format!("it is larger than {} MiB", FILE_BYTES >> 20);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem).into());
        }
        encoding_rs::UTF_8.decode(&bytes).0.parse()
    }
}

impl FromStr for WorldFile {
    type Err = WorldError;

    fn from_str(text: &str) -> Result<Self, WorldError> {
        check::parse(text).map_err(|mistake::Mistake { at, problem }| {
            let line = 1 + text.bytes().take(at).filter(|byte| *byte == b'\n').count();
            WorldError::Invalid { line, problem }
        })
    }
}

impl Sandbox {
    /// Sets up a world, with the same ids and keys at every start, and injects its faults.
    pub fn load(&self, file: &WorldFile) -> Loaded {
        let set_up = |people: &[Person]| -> Vec<_> {
            people.iter().map(|person| self.set_up(person)).collect()
        };
        let (user, agent) =
            (set_up(&file.users).swap_remove(0), set_up(&file.agents).swap_remove(0));
        let room = |RoomEntry { id, title, members }: &RoomEntry| {
            let members: Vec<_> = members.iter().map(|handle| self.account(handle)).collect();
            self.find_room(id).unwrap_or_else(|| self.open_room(id.clone(), title, &members))
        };
        let rooms = file.rooms.iter().map(room).collect();
        for fault in &file.faults {
            self.inject(fault.clone());
        }
        Loaded { user, agent, rooms }
    }

    fn set_up(&self, Person { handle, key, name, description, answers }: &Person) -> Account {
        let account = self.with_key(&self.account(handle), key);
        if let Some(name) = name {
            account.rename(name);
        }
        if let Some(description) = description {
            account.describe(description);
        }
        if let Some((template, delay)) = answers.clone() {
            let answer = Arc::new(move |text: &str| template.replace("{text}", text));
            self.script(&account, Script { answer, delay, hears_mentions: true });
        }
        account
    }

    fn account(&self, handle: &str) -> Account {
        match handle.split_once('/') {
            Some((owner, slug)) => self.agent(slug, &self.user(owner)),
            None => self.user(handle),
        }
    }
}
