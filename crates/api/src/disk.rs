//! Bodies that come from the disk or go to it, a piece at a time, so that a large file costs little memory.

use std::{
    io,
    path::{Path, PathBuf},
};

use band_mcp_sanitize::{MIN_SECRET_LENGTH, safe_cut};
use bytes::Bytes;
use futures::{Stream, TryFutureExt};
use tokio::{
    fs::File,
    io::{AsyncReadExt, AsyncWriteExt},
};
use tokio_util::io::ReaderStream;

use crate::{Error, cause};

const PIECE_BYTES: usize = 256 * 1024;

/// Where the body of a successful answer goes.
#[derive(Debug, Clone)]
pub(crate) struct Destination {
    pub(crate) path: PathBuf,
    pub(crate) max_bytes: u64,
}

pub(crate) fn pieces(path: PathBuf) -> impl Stream<Item = io::Result<Bytes>> + Send {
    File::open(path)
        .map_ok(|file| ReaderStream::with_capacity(file, PIECE_BYTES))
        .try_flatten_stream()
}

/// Whether `finds` is true of any part of the file. No secret is split between two parts, and neither is a
/// text of up to `overlap` bytes.
pub(crate) async fn any_part(
    path: &Path,
    overlap: usize,
    finds: impl Fn(&[u8]) -> bool,
) -> Result<bool, Error> {
    let mut file = File::open(path).await.map_err(unusable)?;
    let mut part = Vec::new();
    loop {
        let read = (&mut file).take(PIECE_BYTES as u64).read_to_end(&mut part).await;
        if read.map_err(unusable)? == 0 {
            return Ok(false);
        }
        if finds(&part) {
            return Ok(true);
        }
        let searched = safe_cut(&part).min(part.len().saturating_sub(overlap));
        part.drain(..searched);
    }
}

impl Destination {
    /// Replaces the file with the body, in which `key` turns into as many asterisks.
    pub(crate) async fn fill(&self, head: &mut reqwest::Response, key: &str) -> Result<(), Error> {
        let mut file = File::create(&self.path).await.map_err(unusable)?;
        let (mut unwritten, mut length) = (Vec::new(), 0);
        let interrupted = |error| Error::Interrupted(cause::root(&error));
        while let Some(chunk) = head.chunk().await.map_err(interrupted)? {
            length += chunk.len() as u64;
            if length > self.max_bytes {
                return Err(Error::FileTooLarge(self.max_bytes));
            }
            unwritten.extend_from_slice(&chunk);
            mask(&mut unwritten, key);
            // The end may be the first half of the key.
            let settled = unwritten.len().saturating_sub(key.len());
            file.write_all(&unwritten[..settled]).await.map_err(unusable)?;
            unwritten.drain(..settled);
        }
        file.write_all(&unwritten).await.map_err(unusable)?;
        file.flush().await.map_err(unusable)
    }
}

/// Turns each `key` into as many asterisks.
fn mask(bytes: &mut [u8], key: &str) {
    if key.len() >= MIN_SECRET_LENGTH {
        let starts: Vec<_> = memchr::memmem::find_iter(bytes, key).collect();
        for start in starts {
            bytes[start..][..key.len()].fill(b'*');
        }
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn unusable(error: io::Error) -> Error {
    Error::Disk(error.to_string())
}
