//! What an agent is told about its job.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use band_mcp_sanitize::filter;

const MAX_FILE_BYTES: u64 = 1024 * 1024;

#[derive(Debug, Clone, Default)]
pub(crate) struct Role {
    pub(crate) file: Option<PathBuf>,
    pub(crate) teammates: Vec<Teammate>,
}

/// Another agent of the team, as a prompt names it.
#[derive(Debug, Clone)]
pub struct Teammate {
    /// How it is mentioned, such as `@dana/coder`.
    pub handle: String,
    /// What it does.
    pub description: String,
}

impl Role {
    /// The file is read each time, so that an edit needs no restart.
    pub(crate) fn read(&self) -> io::Result<Option<String>> {
        let text = self.file.as_deref().map(read_instructions).transpose()?;
        Ok(text.filter(|text| !text.is_empty()))
    }
}

/// Reads a file of [instructions](crate::Host::instructions) as a host would, which shows early that it can.
///
/// # Errors
/// If it cannot be read, is not text, or is larger than 1 MiB.
pub fn read_instructions(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is larger than the limit of 1 MiB"));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        return Err(io::Error::other("it is not text in UTF-8"));
    }
    Ok(filter(text.replace("\r\n", "\n").trim()).into_owned())
}
