//! Sharing a file: an upload, then the message that carries it.

use super::Outbox;
use crate::{
    error::Result,
    records::{Attachment, Draft, Feature, Receipt},
};

impl Outbox<'_> {
    /// Posts `draft` with a file. If the room holds the same bytes already, Band keeps their first name.
    ///
    /// # Errors
    /// As [`send`](crate::Caller::send), and [`NotInPlan`](crate::ErrorKind::NotInPlan) if the plan has no files.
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
        let file = self.0.files().upload(name, content_type, bytes).await?;
        let with_file = draft.clone().with_file(&file.file_id);
        let caller = self.0.clone().needing(Feature::Files);
        let receipt = caller.outbox().post_to(&with_file, to).await?;
        Ok((file, receipt))
    }
}
