//! Reading Band's lists.

use std::time::{Duration, SystemTime};

use band_mcp_api::{Pages, Request};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use futures::FutureExt;
use jiff::Timestamp;
use serde_json::{Value, json};
use uuid::Uuid;

use super::Caller;
use crate::error::{Error, ErrorKind, Result};

/// The most items that are gathered from one list.
pub(crate) const MAX_GATHERED: usize = 10_000;

impl Caller {
    pub(crate) async fn page(&self, pages: &mut Pages) -> Result<Option<Vec<Value>>> {
        self.page_within(pages, Duration::MAX).await
    }

    pub(crate) async fn page_within(
        &self,
        pages: &mut Pages,
        budget: Duration,
    ) -> Result<Option<Vec<Value>>> {
        let reading = pages.next(budget.min(self.context.time_left())).map(|page| {
            page.inspect_err(|error| self.context.record_failure(error))
                .map_err(|error| self.with_room_advice(Error::of_read(error)))
        });
        self.context.unless_cancelled(Box::pin(reading)).await
    }

    /// The page of `list` at `cursor`, and the pages after it. It has fewer items than `limit` if that
    /// many make too large a reply.
    pub(crate) async fn page_at(
        &self,
        list: &Request,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<(Vec<Value>, Pages)> {
        let read = |limit: usize| async move {
            let pages = list.clone().query(&[("limit", limit)]).pages();
            let mut pages = pages.starting_at(cursor.map(Into::into));
            Ok((self.page(&mut pages).await?.unwrap_or_default(), pages))
        };
        shrinking(limit, read).await
    }

    /// The page of `list`, which goes oldest first, that starts at the time `start` or earlier.
    pub(crate) async fn page_from(
        &self,
        list: &Request,
        start: Option<SystemTime>,
        limit: usize,
    ) -> Result<(Vec<Value>, Pages)> {
        let cursor = start.and_then(cursor_before);
        match self.page_at(list, cursor.as_deref(), limit).await {
            // The form of a cursor is no promise of Band's. Without one, reading only takes longer.
            Err(error) if matches!(error.status(), Some(400 | 422)) && cursor.is_some() => {
                self.page_at(list, None, limit).await
            }
            page => page,
        }
    }

    /// Every item of a list.
    pub(crate) async fn gather(&self, request: Request) -> Result<Vec<Value>> {
        let (mut pages, mut items) = (request.pages(), Vec::new());
        while let Some(page) = self.page(&mut pages).await? {
            items.extend(page);
            if items.len() > MAX_GATHERED {
                let text = format!("Band's list is longer than the limit of {MAX_GATHERED}.");
                return Err(Error::new(ErrorKind::TooLarge, text));
            }
        }
        Ok(items)
    }
}

/// Reads with pages of `size` items, and with ever fewer while those make too large a reply.
pub(crate) async fn shrinking<T, F: Future<Output = Result<T>>>(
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
