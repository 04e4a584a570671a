//! Band's two ways of paging: by cursor, and by page number.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Query, Refusal, Reply, reply::extend};
use crate::world::{Order, Span, Stamp};

pub(super) const USUAL_SIZE: usize = 20;
pub(super) const LARGEST_SIZE: usize = 100;

/// Which part of a list the caller wants.
#[derive(Clone, Copy)]
pub(super) struct Paging {
    pub size: usize,
    /// Set in page style.
    pub page: Option<usize>,
    cursor: Option<Cursor>,
    /// Whether the list has cursors, and so reports `has_more` and `limit` in either style.
    has_cursors: bool,
    /// A setting of the list that a cursor remembers.
    filter: bool,
}

#[derive(Clone, Copy)]
struct Cursor {
    seen: Stamp,
    filter: bool,
}

pub(super) struct Page {
    pub data: Vec<Value>,
    pub metadata: Value,
}

impl Paging {
    pub(super) fn by_cursor(query: &mut Query, usual: usize) -> Result<Self, Refusal> {
        let size = bounded(query, "limit", LARGEST_SIZE)?.unwrap_or(usual);
        let cursor = query.text("cursor").map(|text| Cursor::decode(&text)).transpose()?;
        Ok(Self { size, page: None, cursor, has_cursors: true, filter: false })
    }

    /// For a list that states no largest size: a larger page is cut down, not refused.
    pub(super) fn by_page(query: &mut Query) -> Result<Self, Refusal> {
        Ok(Self::by_page_up_to(query, usize::MAX)?.with_pages_cut_to(LARGEST_SIZE))
    }

    pub(super) fn by_page_up_to(query: &mut Query, largest: usize) -> Result<Self, Refusal> {
        let size = bounded(query, "page_size", largest)?.unwrap_or(USUAL_SIZE);
        let page = bounded(query, "page", usize::MAX)?.or(Some(1));
        Ok(Self { size, page, cursor: None, has_cursors: false, filter: false })
    }

    /// By cursor, unless the caller names a page or a page size.
    pub(super) fn either_way(
        query: &mut Query,
        usual: usize,
        largest_page: usize,
    ) -> Result<Self, Refusal> {
        let page = bounded(query, "page", usize::MAX)?;
        let size = bounded(query, "page_size", largest_page)?;
        if page.is_none() && size.is_none() {
            return Self::by_cursor(query, usual);
        }
        if query.text("cursor").or(query.text("limit")).is_some() {
            return Err(Refusal::clash("Use cursor and limit, or page and page_size, not both"));
        }
        let (size, page) = (size.unwrap_or(usual), page.or(Some(1)));
        Ok(Self { size, page, cursor: None, has_cursors: true, filter: false })
    }

    /// `either_way` with the sizes that most lists have.
    pub(super) fn usual(query: &mut Query) -> Result<Self, Refusal> {
        Self::either_way(query, USUAL_SIZE, LARGEST_SIZE)
    }

    /// Makes a numbered page smaller if it is too large. A cursor's limit stays as it is.
    pub(super) fn with_pages_cut_to(self, largest: usize) -> Self {
        if self.page.is_some() { Self { size: self.size.min(largest), ..self } } else { self }
    }

    /// Refuses a cursor that was made under the other setting of a filter.
    pub(super) fn tied_to(self, filter: bool) -> Result<Self, Refusal> {
        if self.cursor.is_some_and(|cursor| cursor.filter != filter) {
            let refusal = Refusal::clash("The cursor was made with another agent_rooms setting");
            return Err(refusal.code("cursor_filter_mismatch"));
        }
        Ok(Self { filter, ..self })
    }

    pub(super) fn seen(&self) -> Option<Stamp> {
        self.cursor.map(|cursor| cursor.seen)
    }

    /// What is left to read of a list in order of time.
    pub(super) fn span(&self, order: Order) -> Span {
        Span::beyond(self.seen(), order)
    }

    /// Takes the page from `items`, which start after the cursor.
    pub(super) fn cut<T>(
        &self,
        items: impl Iterator<Item = (Stamp, T)> + Clone,
        show: impl Fn(T) -> Value,
    ) -> Page {
        let mut metadata = json!({});
        if let Some(page) = self.page {
            let total = match items.size_hint() {
                (least, Some(most)) if least == most => least,
                _ => items.clone().count(),
            };
            metadata = json!({
                "page": page,
                "page_size": self.size,
                "total_count": total,
                "total_pages": total.div_ceil(self.size),
            });
        }

        let mut rest = items.skip(self.page.map_or(0, |page| (page - 1).saturating_mul(self.size)));
        let (stamps, data): (Vec<_>, _) =
            rest.by_ref().take(self.size).map(|(at, item)| (at, show(item))).unzip();
        if self.has_cursors {
            let has_more = rest.next().is_some();
            let seen = stamps.last().filter(|_| has_more && self.page.is_none());
            let next = seen.map(|&seen| Cursor { seen, filter: self.filter }.encode());
            let more = json!({ "has_more": has_more, "limit": self.size, "next_cursor": next });
            extend(&mut metadata, more);
        }
        Page { data, metadata }
    }

    /// As `cut`, for a whole list that is sorted by something other than its stamps.
    pub(super) fn cut_whole<T: Copy>(
        &self,
        mut items: Vec<(Stamp, T)>,
        order: Order,
        show: impl Fn(T) -> Value,
    ) -> Page {
        if order == Order::NewestFirst {
            items.reverse();
        }
        let seen = items.iter().position(|(at, _)| Some(*at) == self.seen());
        self.cut(items.into_iter().skip(seen.map_or(0, |place| place + 1)), show)
    }
}

impl Page {
    pub(super) fn reply(self) -> Reply {
        Reply::json(Value::from_iter([("data", self.data.into()), ("metadata", self.metadata)]))
    }

    /// With the metadata also under its older name, `meta`.
    pub(super) fn reply_with_meta(self) -> Reply {
        let Self { data, metadata } = self;
        let fields = [("data", data.into()), ("meta", metadata.clone()), ("metadata", metadata)];
        Reply::json(Value::from_iter(fields))
    }
}

impl Cursor {
    fn encode(self) -> String {
        URL_SAFE_NO_PAD.encode(format!("{}:{}", self.seen.0, self.filter))
    }

    fn decode(text: &str) -> Result<Self, Refusal> {
        /// The form of Band's own cursors, which its TypeScript SDK builds for itself.
        #[derive(Deserialize)]
        struct Keyset {
            t: Timestamp,
        }

        let decode = || {
            let plain = String::from_utf8(URL_SAFE_NO_PAD.decode(text).ok()?).ok()?;
            if let Ok(Keyset { t }) = serde_json::from_str(&plain) {
                return Some(Self { seen: t.into(), filter: false });
            }
            let (seen, filter) = plain.split_once(':')?;
            Some(Self { seen: Stamp(seen.parse().ok()?), filter: filter.parse().ok()? })
        };
        decode().ok_or_else(|| Refusal::invalid("cursor", "is not a cursor of this API"))
    }
}

fn bounded(query: &mut Query, name: &str, largest: usize) -> Result<Option<usize>, Refusal> {
    let refuse = |reason: String| Err(Refusal::invalid(&format!("/{name}"), reason));
    match query.value(name)? {
        Some(0) => refuse("must be at least 1".to_owned()),
        Some(number) if number > largest => refuse(format!("must be at most {largest}")),
        number => Ok(number),
    }
}
