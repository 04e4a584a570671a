//! Sharing a file: an upload, then the message that carries it.

use sha2::{Digest, Sha256};

use crate::{
    caller::Caller,
    error::{Error, ErrorKind, Result},
    file_name,
    message::{Attachment, Draft, Receipt},
    plan::Feature,
};

impl Caller {
    /// Posts `draft` with a file. If the room holds the same bytes already, Band keeps their first name.
    ///
    /// # Errors
    /// As [`send`](Self::send), and [`ErrorKind::NotInPlan`] if the plan has no files.
    pub async fn send_file(
        &self,
        draft: &Draft,
        name: &str,
        content_type: &str,
        bytes: Vec<u8>,
    ) -> Result<(Attachment, Receipt)> {
        self.require_agent("share a file")?;
        let _guard = self.context.write_guard().await?;
        let to = self.other_recipients(draft).await?;
        let file = self.upload(name, content_type, bytes).await?;
        let with_file = draft.clone().with_file(&file.file_id);
        let receipt = self.clone().needing(Feature::FILES).post_to(&with_file, to).await?;
        Ok((file, receipt))
    }

    /// Stores a file in the room. Nobody sees it until a message [carries](Draft::with_file) it, and Band keeps
    /// equal bytes once, so it can be repeated.
    ///
    /// # Errors
    /// [`ErrorKind::NotInPlan`] if the plan has no files, [`ErrorKind::InvalidInput`] if the file holds a
    /// secret, or if Band does not take it.
    pub async fn upload(
        &self,
        name: &str,
        content_type: &str,
        bytes: Vec<u8>,
    ) -> Result<Attachment> {
        const UNSHARED: &str = "The file was not shared.";
        self.require_agent("share a file")?;
        let caller = self.clone().needing(Feature::FILES);
        let digest = hex::encode(Sha256::digest(&bytes));
        let upload = (caller.put(caller.chat()? / "files").bytes(bytes, content_type))
            .header("x-file-name", &file_name::encode(name))
            .header("x-file-sha256", &digest)
            .repeatable();
        let stored = caller.read(upload).await.map_err(|error| error.prefixed(UNSHARED))?.data();
        Attachment::of(&stored).ok_or_else(|| {
            Error::new(ErrorKind::Unavailable, format!("{UNSHARED} Band gave it no id; try again."))
        })
    }
}
