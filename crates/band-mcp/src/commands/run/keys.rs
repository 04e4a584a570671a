//! The keys of a team's agents. Band shows a key only once, so each is stored before anything else happens.

use std::{
    fs::{self, File},
    io::{self, Seek, Write},
    path::Path,
};

use band_mcp_api::Key;
use band_mcp_sanitize::Secret;
use band_mcp_tools::{Caller, Error, ErrorKind};
use serde_json::json;

use crate::{
    failure::Problem,
    settings::{Member, agent_key_in, create_private_folder},
};

/// Written before the agent is registered, so that a full disk shows while nothing can be lost.
const PLACEHOLDER: [u8; 512] = [b' '; 512];

/// The key in the member's file, or `None` if it has none yet.
pub(crate) fn stored_key(member: &Member) -> Result<Option<(Key, Secret)>, Problem> {
    let path = &member.key_file;
    if is_missing(path) {
        return Ok(None);
    }
    agent_key_in(path.clone()).map(Some).map_err(|error| {
        let cause =
            format!("the key file of {}, {}, cannot be used: {error}", member.name, path.display());
        Problem::new(cause, "it must hold that agent's key, and nothing else")
    })
}

/// What to do about a member that has no key, where none can be made.
pub(crate) fn by_hand(member: &Member) -> String {
    format!(
        "register an agent named {:?} on Band, and save its key in {}",
        member.name,
        member.key_file.display()
    )
}

/// What to do about a key file whose key Band refuses.
pub(crate) fn replace(key_file: &Path) -> String {
    format!(
        "put the agent's current key in {}. If the agent no longer exists, delete that file, and start the \
         team with BAND_USER_KEY",
        key_file.display()
    )
}

/// Registers the member as an agent of `user`'s, and stores its key. Do not drop the future: that could lose the key.
pub(super) async fn register(member: &Member, user: &Caller) -> Result<(), Problem> {
    let (name, path) = (&member.name, &member.key_file);
    let unwritable = |error: io::Error| {
        let cause =
            format!("the key file of {name}, {}, cannot be written: {error}", path.display());
        Problem::new(cause, "give the agent a `key_file` in a folder that you can write to")
    };
    let Some(mut file) = reserve(path).map_err(unwritable)? else { return Ok(()) };

    let agent = json!({"agent": {"name": name, "description": member.description_for_band()}});
    // After a refusal the placeholder stays, since another start may hold the file open by now.
    let registering = user.write(user.post("agents/register").json(&agent));
    let receipt = registering.await.map_err(|error| explain(&error, member))?;
    let receipt = receipt.data();
    let key = receipt["credentials"]["api_key"]
        .as_str()
        .ok_or_else(|| io::Error::other("Band has sent none"));
    key.and_then(|key| store(&mut file, key)).map_err(|error| {
        Problem::new(
            format!("{name} is registered, but its key could not be stored: {error}"),
            start_over(member),
        )
    })?;
    tracing::info!("Registered {name}. Its key is in {}", path.display());
    Ok(())
}

/// A start that was interrupted may have left its placeholder.
fn is_missing(path: &Path) -> bool {
    match fs::metadata(path) {
        Ok(file) if file.is_file() && file.len() <= PLACEHOLDER.len() as u64 => {
            fs::read(path).is_ok_and(|bytes| bytes.trim_ascii().is_empty())
        }
        Ok(_) => false,
        Err(error) => error.kind() == io::ErrorKind::NotFound,
    }
}

/// A file that only its owner can read, with room for a key. `None` if another start has just stored one.
fn reserve(path: &Path) -> io::Result<Option<File>> {
    create_private_folder(path.parent().unwrap_or(path))?;
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file = options.read(true).write(true).create(true).truncate(false).open(path)?;
    file.lock()?;
    if !io::read_to_string(&file)?.trim().is_empty() {
        return Ok(None);
    }
    #[cfg(unix)]
    file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    file.rewind()?;
    file.write_all(&PLACEHOLDER)?;
    file.sync_all()?;
    Ok(Some(file))
}

fn store(file: &mut File, key: &str) -> io::Result<()> {
    let line = format!("{key}\n");
    file.rewind()?;
    file.write_all(line.as_bytes())?;
    file.set_len(line.len() as u64)?;
    file.sync_all()
}

fn explain(error: &Error, member: &Member) -> Problem {
    let (name, reason) = (&member.name, error.reason());
    if error.kind() == ErrorKind::MayBeStored {
        let hint = format!("start again. If its name is then taken, {}", start_over(member));
        return Problem::new(
            format!("Band has not confirmed that {name} is registered. {reason}"),
            hint,
        );
    }
    let status = error.request_error().and_then(band_mcp_api::Error::status);
    if matches!(status, Some(409 | 422)) && reason.contains("taken") {
        let cause = format!(
            "an agent named {name} exists on Band, and its key is not in {}",
            member.key_file.display()
        );
        return Problem::new(
            cause,
            format!("save its key in that file. If the key is lost, {}", start_over(member)),
        );
    }
    Problem::new(
        format!("Band has not registered {name}. {reason}"),
        format!("check BAND_USER_KEY, or {}", by_hand(member)),
    )
}

fn start_over(member: &Member) -> String {
    format!("delete {} on Band, or give it another name in the team file", member.name)
}
