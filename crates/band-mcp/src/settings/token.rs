//! The token that HTTP clients must send: the user's own, or one that we make and keep.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;
use uuid::Uuid;

use super::{
    sources::Sources,
    state_dir,
    table::{STATE_DIR, TOKEN},
    text::{is_placeholder, read_secret},
};

const FILE_NAME: &str = "http-token";

pub(crate) struct Token {
    pub(super) value: String,
    /// Where it is kept, unless the user has set it.
    pub(crate) file: Option<PathBuf>,
}

impl Token {
    /// The token that the user has set.
    pub(super) fn given(sources: &mut Sources) -> Option<Self> {
        let given = sources.get(TOKEN)?;
        if let Err(fault) = check(given.text()) {
            sources.refuse(
                format!("{given} holds {fault}"),
                "set it to a long random text, such as the output of `openssl rand -hex 32`",
            );
        }
        Some(Self { value: given.text().into(), file: None })
    }

    /// The token in the state folder, which the first command to need it puts there.
    pub(super) fn stored(sources: &mut Sources) -> Option<Self> {
        let hint = format!(
            "give --state-dir ({STATE_DIR}) a folder that you can write to, or set {TOKEN} to a long random text"
        );
        let Some(folder) = state_dir::chosen(sources).or_else(state_dir::usual) else {
            sources.refuse("HTTP needs a token, and there is no home folder to keep one in", hint);
            return None;
        };
        let file = folder.join(FILE_NAME);
        if let Err(error) = create_unless_present(&folder, &file) {
            let file = file.display();
            sources.refuse(format!("HTTP needs a token, and {file} cannot be made: {error}"), hint);
            return None;
        }
        match read(&file) {
            Ok(value) => Some(Self { value, file: Some(file) }),
            Err(error) => {
                sources.refuse(
                    format!("the token in {} cannot be used: {error}", file.display()),
                    "delete that file, and the next start makes a new token",
                );
                None
            }
        }
    }

    /// The shell command that fills a client's variable from the token's file.
    pub(crate) fn export_command(&self) -> Option<String> {
        let file = self.file.as_ref()?.to_string_lossy();
        if cfg!(windows) {
            return Some(format!("$env:{TOKEN} = Get-Content '{}'", file.replace('\'', "''")));
        }
        let quoted = shlex::try_quote(&file).ok()?;
        Some(format!("export {TOKEN}=\"$(cat {quoted})\""))
    }
}

/// The error says what `token` holds instead.
fn check(token: &str) -> Result<(), &'static str> {
    if is_placeholder(token) {
        return Err("a placeholder that nothing has filled in");
    }
    if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("a space, or a character that a header cannot carry");
    }
    Ok(())
}

fn create_unless_present(folder: &Path, file: &Path) -> io::Result<()> {
    if file.exists() {
        return Ok(());
    }
    state_dir::create_private_folder(folder)?;

    // Only its owner can read a temporary file, and it appears under its name whole or not at all.
    let mut draft = NamedTempFile::new_in(folder)?;
    writeln!(draft, "{}", Uuid::new_v4().simple())?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(file) {
        // Another command that started at the same moment has made it.
        Err(lost) if lost.error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        outcome => outcome.map(drop).map_err(io::Error::from),
    }
}

fn read(file: &Path) -> io::Result<String> {
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&file.metadata()?) & 0o077 != 0 {
        return Err(io::Error::other("other users have access to it"));
    }
    let token = read_secret(file)?;
    check(&token).map_err(|fault| io::Error::other(format!("it holds {fault}")))?;
    Ok(token)
}
