//! The tables of a world file, and the rules for its people and rooms.

use std::{collections::HashSet, time::Duration};

use serde::Deserialize;
use toml::Spanned;

use super::{
    Person, RoomEntry, WorldFile,
    faults::FaultTable,
    mistake::{Mistake, Text, wrong},
};
use crate::{answers::USUAL_DELAY, api::TITLE_CHARACTERS, world::id_of};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Tables {
    users: Vec<UserTable>,
    agents: Vec<AgentTable>,
    rooms: Vec<RoomTable>,
    faults: Vec<FaultTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UserTable {
    handle: Text,
    name: Option<Text>,
    key: Option<Text>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AgentTable {
    handle: Text,
    name: Option<Text>,
    key: Option<Text>,
    description: Option<String>,
    answers: Option<Text>,
    delay_ms: Option<Spanned<u32>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RoomTable {
    id: Option<Text>,
    title: Text,
    members: Spanned<Vec<Text>>,
}

/// What the tables so far have claimed.
#[derive(Default)]
struct Taken {
    handles: HashSet<String>,
    keys: HashSet<String>,
    room_ids: HashSet<String>,
}

pub(super) fn parse(text: &str) -> Result<WorldFile, Mistake> {
    let Tables { users, agents, rooms, faults } =
        toml::from_str(text).map_err(|error| Mistake {
            at: error.span().map_or(0, |span| span.start),
            problem: error.message().to_owned(),
        })?;
    for (table, is_missing) in [("users", users.is_empty()), ("agents", agents.is_empty())] {
        if is_missing {
            let problem = format!("a world needs at least one [[{table}]] table");
            return Err(Mistake { at: 0, problem });
        }
    }
    let mut taken = Taken::default();
    Ok(WorldFile {
        users: users.iter().map(|user| taken.user(user)).collect::<Result<_, _>>()?,
        agents: agents.into_iter().map(|agent| taken.agent(agent)).collect::<Result<_, _>>()?,
        rooms: rooms.iter().map(|room| taken.room(room)).collect::<Result<_, _>>()?,
        faults: faults.iter().map(FaultTable::to_fault).collect::<Result<_, _>>()?,
    })
}

impl Taken {
    fn user(&mut self, table: &UserTable) -> Result<Person, Mistake> {
        let handle = handle(&table.handle);
        if !is_word(&handle, "-_.") {
            return wrong(
                &table.handle,
                format!("{handle:?} is not a user's handle, such as \"mira\""),
            );
        }
        self.person(table, "band_u")
    }

    fn agent(&mut self, table: AgentTable) -> Result<Person, Mistake> {
        let AgentTable { handle: written, name, key, description, answers, delay_ms } = table;
        let handle = handle(&written);
        let Some((owner, _)) = handle.split_once('/').filter(|(_, slug)| is_word(slug, "-_."))
        else {
            let problem = format!("{handle:?} is not an agent's handle, such as \"mira/planner\"");
            return wrong(&written, problem);
        };
        if !self.handles.contains(owner) {
            return wrong(&written, format!("{owner:?}, who owns {handle:?}, is not in [[users]]"));
        }
        let answers = match (answers, delay_ms) {
            (None, None) => None,
            (None, Some(delay)) => return wrong(&delay, "`delay_ms` needs `answers`"),
            (Some(answers), delay) => {
                not_blank(&answers, "answers")?;
                let delay = delay.map(|ms| Duration::from_millis(ms.into_inner().into()));
                Some((answers.into_inner(), delay.unwrap_or(USUAL_DELAY)))
            }
        };
        let person = self.person(&UserTable { handle: written, name, key }, "band_a")?;
        Ok(Person { description, answers, ..person })
    }

    fn person(&mut self, table: &UserTable, key_prefix: &str) -> Result<Person, Mistake> {
        let handle = handle(&table.handle);
        if !self.handles.insert(handle.clone()) {
            return wrong(&table.handle, format!("{handle:?} is listed twice"));
        }
        let key = match &table.key {
            Some(key) => key.get_ref().trim().to_owned(),
            None => format!("{key_prefix}_sandbox_{}", handle.replace('/', "_")),
        };
        let place = table.key.as_ref().unwrap_or(&table.handle);
        // A key goes unquoted into a header, a URL and an `export` line.
        if !is_word(&key, "-_.") {
            return wrong(place, "a key is made of ASCII letters, digits, `-`, `_` and `.`");
        }
        if !self.keys.insert(key.clone()) {
            return wrong(place, format!("the key of {handle:?} is someone else's too"));
        }
        let name = table.name.as_ref().map(|name| not_blank(name, "name")).transpose()?;
        Ok(Person { handle, key, name, description: None, answers: None })
    }

    fn room(&mut self, table: &RoomTable) -> Result<RoomEntry, Mistake> {
        let title = not_blank(&table.title, "title")?;
        if title.chars().count() > TITLE_CHARACTERS || title.contains(['\r', '\n', '\0']) {
            let problem = format!("a title is one line of at most {TITLE_CHARACTERS} characters");
            return wrong(&table.title, problem);
        }
        let id = match &table.id {
            Some(id) => id.get_ref().trim().to_owned(),
            None => id_of(&format!("room {} {title}", self.room_ids.len())).to_string(),
        };
        let place = table.id.as_ref().unwrap_or(&table.title);
        if !is_word(&id, "-_") {
            return wrong(place, "a room's id is made of ASCII letters, digits, `-` and `_`");
        }
        if !self.room_ids.insert(id.clone()) {
            return wrong(place, format!("two rooms have the id {id:?}"));
        }
        if table.members.get_ref().is_empty() {
            return wrong(&table.members, "`members` needs at least the room's owner");
        }
        let member = |written| match handle(written) {
            known if self.handles.contains(&known) => Ok(known),
            other => {
                wrong(written, format!("the member {other:?} is not in [[users]] or [[agents]]"))
            }
        };
        let members = table.members.get_ref().iter().map(member).collect::<Result<_, _>>()?;
        Ok(RoomEntry { id, title, members })
    }
}

fn handle(written: &Text) -> String {
    written.get_ref().trim().trim_start_matches('@').to_lowercase()
}

fn not_blank(written: &Text, field: &str) -> Result<String, Mistake> {
    match written.get_ref().trim() {
        "" => wrong(written, format!("`{field}` is blank")),
        text => Ok(text.to_owned()),
    }
}

fn is_word(text: &str, punctuation: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}
