//! Sharing a file: an upload, then the message that carries it.

use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::Outbox;
use crate::{
    error::{Cause, Error, ErrorKind, Result},
    records::{Attachment, Draft, Feature, Receipt},
    text::file_name,
};

impl Outbox<'_> {
    /// Posts `draft` with a file. If the room holds the same bytes already, Band keeps their first name.
    ///
    /// # Errors
    /// As [`send`](crate::Caller::send), and [`ErrorKind::NotInPlan`] if the plan has no files.
    pub async fn send_file(
        self,
        draft: &Draft,
        name: &str,
        content_type: &str,
        bytes: Vec<u8>,
    ) -> Result<(Attachment, Receipt)> {
        self.0.require_agent("share a file")?;
        let _guard = self.0.write_guard().await?;
        let to = self.other_recipients(draft).await?;
        let file = self.upload(name, content_type, bytes).await?;
        let with_file = draft.clone().with_file(&file.file_id);
        let caller = self.0.clone().needing(Feature::Files);
        let receipt = caller.outbox().post_to(&with_file, to).await?;
        Ok((file, receipt))
    }

    /// Stores a file in the room. Nobody sees it until a message [carries](Draft::with_file) it, and Band keeps
    /// equal bytes once, so it can be repeated.
    ///
    /// # Errors
    /// [`ErrorKind::NotInPlan`] if the plan has no files, [`ErrorKind::InvalidInput`] if the file holds a
    /// secret, or if Band does not take it.
    pub async fn upload(
        self,
        name: &str,
        content_type: &str,
        bytes: Vec<u8>,
    ) -> Result<Attachment> {
        const UNSHARED: &str = "The file was not shared.";
        self.0.require_agent("share a file")?;
        let caller = self.0.clone().needing(Feature::Files);
        let digest = hex::encode(Sha256::digest(&bytes));
        let upload = (caller.put(caller.chat()? / "files").bytes(bytes, content_type))
            .header("x-file-name", &file_name::encode(name))
            .header("x-file-sha256", &digest)
            .repeatable();
        let stored = caller.read(upload).await.map_err(|error| error.prefixed(UNSHARED))?.data();
        Attachment::deserialize(stored).map_err(|_| {
            let text = format!("{UNSHARED} Band gave it no id.");
            Error::new(ErrorKind::Unavailable, text).because(Cause::Busy)
        })
    }
}
