//! Reading Band's lists.

use std::time::{Duration, SystemTime};

use band_mcp_api::{Pages, Request};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jiff::Timestamp;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    caller::Caller,
    error::{Error, ErrorKind, Result},
    polling::snapshot,
    records::Record,
};

/// The most items that Band gives in one page.
pub const MAX_PAGE: usize = snapshot::MAX_PAGE;
/// The most items that are gathered from one list.
pub(crate) const MAX_GATHERED: usize = 10_000;

/// One page of a list of messages.
#[derive(Debug)]
#[non_exhaustive]
pub struct Page {
    /// In the list's order.
    pub records: Vec<Record>,
    /// Where the list goes on, unless this is its end.
    pub next_cursor: Option<String>,
}

/// One of Band's lists of messages, which it pages by cursor.
#[derive(Clone)]
pub(crate) struct MessageList<'a> {
    pub(crate) caller: &'a Caller,
    pub(crate) request: Request,
}

impl MessageList<'_> {
    /// The page at `cursor`. It has fewer items than `limit` if that many make too large a reply.
    pub(crate) async fn page_at(&self, cursor: Option<&str>, limit: usize) -> Result<Page> {
        let read = |limit: usize| async move {
            let pages = self.request.clone().query(&[("limit", limit)]).pages();
            let mut pages = pages.starting_at(cursor.map(Into::into));
            let items = next_page(self.caller, &mut pages, Duration::MAX).await?;
            let records = Record::all(items.unwrap_or_default());
            Ok(Page { records, next_cursor: pages.cursor().map(Into::into) })
        };
        shrinking(limit, read).await
    }

    /// The page that starts at the time `start` or earlier, of a list that goes oldest first.
    pub(crate) async fn page_from(&self, start: Option<SystemTime>, limit: usize) -> Result<Page> {
        let cursor = start.and_then(cursor_before);
        match self.page_at(cursor.as_deref(), limit).await {
            // The form of a cursor is no promise of Band's. Without one, reading only takes longer.
            Err(error) if matches!(error.status(), Some(400 | 422)) && cursor.is_some() => {
                self.page_at(None, limit).await
            }
            page => page,
        }
    }
}

impl Caller {
    /// Every item of a list.
    ///
    /// # Errors
    /// [`ErrorKind::TooLarge`], past 10,000 items.
    pub async fn gather(&self, list: Request) -> Result<Vec<Value>> {
        let (mut pages, mut items) = (list.pages(), Vec::new());
        while let Some(page) = next_page(self, &mut pages, Duration::MAX).await? {
            items.extend(page);
            if items.len() > MAX_GATHERED {
                let text = format!("Band's list is longer than the limit of {MAX_GATHERED}.");
                return Err(Error::new(ErrorKind::TooLarge, text));
            }
        }
        Ok(items)
    }
}

/// Takes at most `time`, and keeps within the caller's bounds.
pub(crate) async fn next_page(
    caller: &Caller,
    pages: &mut Pages,
    time: Duration,
) -> Result<Option<Vec<Value>>> {
    let reading = async {
        let page = pages.next(time.min(caller.time_left())).await;
        page.map_err(|failure| caller.failure(failure, Error::of_read))
    };
    caller.bounds.unless_cancelled(Box::pin(reading)).await
}

/// Reads with pages of `size` items, and with ever fewer while those make too large a reply.
pub async fn shrinking<T, F: Future<Output = Result<T>>>(
    mut size: usize,
    read: impl Fn(usize) -> F,
) -> Result<T> {
    loop {
        match read(size).await {
            Err(error) if error.kind() == ErrorKind::TooLarge && size > 1 => {
                size = size.div_ceil(4);
            }
            outcome => return outcome,
        }
    }
}

/// Band's cursor is the time and the id of the last item that was read. Its TypeScript SDK builds them too.
fn cursor_before(time: SystemTime) -> Option<String> {
    let time = Timestamp::try_from(time.checked_sub(Duration::from_micros(1))?).ok()?;
    let cursor = json!({"t": format!("{time:.6}"), "i": Uuid::nil().to_string()});
    Some(URL_SAFE_NO_PAD.encode(cursor.to_string()))
}
