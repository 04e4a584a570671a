//! A room's files, moved between Band and the disk in little memory.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
    time::Duration,
};

use band_mcp_api::{Error as ApiError, Request};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use tokio::time::Instant;

use crate::{
    caller::{Caller, checked_id},
    error::{Cause, Error, ErrorKind, Result},
    records::{Attachment, Feature},
    text::file_name,
};

const NOT_SHARED: &str = "The file was not shared.";
/// A transfer gets this long, and as much more as it needs on a slow line.
const LEAST_TIME: Duration = Duration::from_secs(30);
const SLOW_BYTES_A_SECOND: u64 = 100_000;

/// The files of one room, for an agent.
///
/// Each method fails with [`ErrorKind::NotInPlan`] if the plan has no files.
#[derive(Debug, Clone, Copy)]
pub struct Files<'a>(&'a Caller);

impl Caller {
    /// The room's files.
    pub fn files(&self) -> Files<'_> {
        Files(self)
    }
}

impl Files<'_> {
    /// The largest file that Band takes.
    pub const MAX_BYTES: u64 = 100 * 1024 * 1024;

    /// Stores a file in the room. Nobody sees it until a message [carries](crate::Draft::with_file) it, and Band
    /// keeps equal bytes once, so it can be repeated.
    ///
    /// # Errors
    /// [`ErrorKind::InvalidInput`] if the file holds a secret, or if Band does not take it.
    pub async fn upload(
        self,
        name: &str,
        content_type: &str,
        bytes: Vec<u8>,
    ) -> Result<Attachment> {
        let digest = hex::encode(Sha256::digest(&bytes));
        store(self.0, name, &digest, |request| request.bytes(bytes, content_type)).await
    }

    /// Like [`upload`](Self::upload), for the file at `path`. Band finds its type out from its bytes.
    pub async fn upload_from(self, path: &Path) -> Result<Attachment> {
        let owned = path.to_owned();
        let measured = tokio::task::spawn_blocking(move || length_and_digest(&owned)).await;
        let (length, digest) = measured
            .unwrap_or_else(|error| Err(error.into()))
            .map_err(|error| Error::of_read(ApiError::Disk(error.to_string())))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let with_body =
            |request: Request| request.file(path.into(), length, "application/octet-stream");
        store(&self.with_time_for(length), &name, &digest, with_body).await
    }

    /// Writes `file` to `path`. After an error, a part of it may be there.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`] past [`MAX_BYTES`](Self::MAX_BYTES).
    pub async fn download(self, file: &Attachment, path: &Path) -> Result<()> {
        let length = file.bytes.unwrap_or(Self::MAX_BYTES);
        if length > Self::MAX_BYTES {
            return Err(Error::of_read(ApiError::FileTooLarge(Self::MAX_BYTES)));
        }
        let caller = self.with_time_for(length).needing(Feature::Files);
        let request = caller.get(caller.chat()? / "files" / &checked_id("file_id", &file.file_id)?);
        caller.fetch(request.save_to(path.into(), Self::MAX_BYTES)).await.map(drop)
    }

    /// A deadline that the caller has set stays.
    fn with_time_for(self, bytes: u64) -> Caller {
        let mut caller = self.0.clone();
        let time = LEAST_TIME + Duration::from_secs(bytes / SLOW_BYTES_A_SECOND);
        caller.bounds.deadline.get_or_insert(Instant::now() + time);
        caller
    }
}

async fn store(
    caller: &Caller,
    name: &str,
    digest: &str,
    with_body: impl FnOnce(Request) -> Request,
) -> Result<Attachment> {
    caller.require_agent("share a file")?;
    let caller = caller.clone().needing(Feature::Files);
    let upload = with_body(caller.put(caller.chat()? / "files"))
        .header("x-file-name", &file_name::encode(name))
        .header("x-file-sha256", digest)
        .repeatable();
    let stored = caller.read(upload).await.map_err(|error| error.prefixed(NOT_SHARED))?.data();
    Attachment::deserialize(stored).map_err(|_| {
        let text = format!("{NOT_SHARED} Band gave it no id.");
        Error::new(ErrorKind::Unavailable, text).because(Cause::Busy)
    })
}

fn length_and_digest(path: &Path) -> io::Result<(u64, String)> {
    let (mut file, mut digest) = (File::open(path)?, Sha256::new());
    let (mut piece, mut length) = (vec![0; 256 * 1024], 0);
    loop {
        let read = file.read(&mut piece)?;
        if read == 0 {
            return Ok((length, hex::encode(digest.finalize())));
        }
        digest.update(&piece[..read]);
        length += read as u64;
    }
}
