//! Reading a list page by page.

use std::time::Duration;

use serde_json::Value;

use crate::{Error, Request};

/// The pages of a list, from [`Request::pages`]. It follows cursors or page numbers, as Band offers them.
#[derive(Debug)]
pub struct Pages {
    request: Request,
    next: Option<Position>,
}

#[derive(Debug, PartialEq, Eq)]
enum Position {
    Start,
    Cursor(String),
    Number(u64),
}

impl Request {
    /// Reads a list to its end, in either of Band's paging styles.
    pub fn pages(self) -> Pages {
        Pages { request: self, next: Some(Position::Start) }
    }
}

impl Pages {
    /// Starts at `cursor` instead, if there is one.
    #[must_use]
    pub fn starting_at(mut self, cursor: Option<String>) -> Self {
        self.next = Some(cursor.map_or(Position::Start, Position::Cursor));
        self
    }

    /// The items of the next page; `None` after the last.
    ///
    /// [`Request::once`] applies only to the first page. Later ones are retried, since giving up on one
    /// would waste the pages before it.
    ///
    /// # Errors
    /// If the page cannot be read. Calling again asks for the same page.
    pub async fn next(&mut self, budget: Duration) -> Result<Option<Vec<Value>>, Error> {
        let request = self.request.clone();
        let (request, number) = match &self.next {
            None => return Ok(None),
            Some(Position::Start) => (request, 1),
            Some(Position::Cursor(cursor)) => (request.query(&[("cursor", cursor)]), 1),
            Some(Position::Number(number)) => (request.query(&[("page", number)]), *number),
        };
        let mut page = request.send(budget).await?.json()?;
        self.request.retries = true;
        // Taken for an empty list, such a reply would make a reader miss or repeat what is there.
        let Some(Value::Array(items)) = page.get_mut("data").map(Value::take) else {
            return Err(Error::NoList);
        };
        let paging =
            page.get("metadata").filter(|paging| paging.is_object()).unwrap_or(&page["meta"]);
        let next = match paging["next_cursor"].as_str().filter(|cursor| !cursor.is_empty()) {
            _ if paging["has_more"] == false => None,
            Some(cursor) => Some(Position::Cursor(cursor.into())),
            None if items.is_empty() || matches!(self.next, Some(Position::Cursor(_))) => None,
            None => (paging["total_pages"].as_u64() > Some(number))
                .then_some(Position::Number(number + 1)),
        };
        // A cursor that leads to itself would never end.
        self.next = next.filter(|next| Some(next) != self.next.as_ref());
        Ok(Some(items))
    }

    /// Whether another page follows.
    pub fn has_more(&self) -> bool {
        self.next.is_some()
    }

    /// The cursor of the next page, to go on from later.
    pub fn cursor(&self) -> Option<&str> {
        match &self.next {
            Some(Position::Cursor(cursor)) => Some(cursor),
            _ => None,
        }
    }
}
