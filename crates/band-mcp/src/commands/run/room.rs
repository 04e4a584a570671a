//! The team's room: found or created, filled, and then remembered by its id.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use band_mcp_engine::RoomId;
use band_mcp_tools::{Caller, Error, ErrorKind};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::settings::create_private_folder;

const VERSION: u32 = 1;

/// The file in the state folder that remembers a team's room.
#[derive(Deserialize, Serialize)]
struct Remembered {
    version: u32,
    room: String,
}

pub(super) struct TeamRoom<'a> {
    pub(super) title: &'a str,
    /// Those who may look for the room and add to it: the user, or without their key the agents.
    pub(super) organizers: &'a [Caller],
    /// The ids of all who belong in it.
    pub(super) members: &'a [String],
    pub(super) memory: Option<PathBuf>,
}

/// Where the room of this title is remembered, for this team file and platform.
pub(super) fn memory_file(state: &Path, platform: &str, team_file: &Path, title: &str) -> PathBuf {
    let digest = Sha256::digest(format!("{platform}\n{}\n{title}", team_file.display()));
    state.join("teams").join(format!("{}.json", hex::encode(&digest[..8])))
}

impl TeamRoom<'_> {
    /// It can be repeated after any failure, and does nothing twice.
    pub(super) async fn open(&self) -> Result<(), Error> {
        let Some((organizer, id)) = self.find_or_create().await? else { return Ok(()) };
        if let Some(Err(error)) = self.memory.as_ref().map(|file| remember(file, &id)) {
            tracing::warn!(
                "The team's room cannot be remembered, so the next start looks for its title: {error}"
            );
        }
        let organizer = organizer.in_room(&id);
        let present = organizer.roster().await?;
        let absent =
            self.members.iter().filter(|id| present.iter().all(|person| person.id != **id));
        for member in absent.filter_map(|id| id.parse().ok()) {
            organizer.members().add_by_id(&member, "member").await?;
        }
        tracing::info!("The team's room is {:?}, with the id {id}", self.title);
        Ok(())
    }

    async fn find_or_create(&self) -> Result<Option<(&Caller, RoomId)>, Error> {
        if let Some(id) = self.memory.as_deref().and_then(recall) {
            for organizer in self.organizers {
                match organizer.in_room(&id).rooms().title().await {
                    Ok(_) => return Ok(Some((organizer, id))),
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    Err(error) => return Err(error),
                }
            }
        }
        for organizer in self.organizers {
            let rooms = organizer.rooms().list().await?;
            if let Some(room) =
                rooms.iter().find(|room| room.title.as_deref().map(str::trim) == Some(self.title))
            {
                return Ok(Some((organizer, room.id.clone())));
            }
        }
        let Some(organizer) = self.organizers.first() else { return Ok(None) };
        Ok(Some((organizer, organizer.rooms().create(self.title).await?)))
    }
}

fn recall(file: &Path) -> Option<RoomId> {
    let remembered: Remembered = serde_json::from_slice(&fs::read(file).ok()?).ok()?;
    remembered.room.parse().ok().filter(|_| remembered.version == VERSION)
}

fn remember(file: &Path, room: &RoomId) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    create_private_folder(folder)?;
    let draft = tempfile::NamedTempFile::new_in(folder)?;
    serde_json::to_writer(&draft, &Remembered { version: VERSION, room: room.to_string() })?;
    draft.persist(file)?;
    Ok(())
}
