//! The arguments that page a list, and reading one page so that it fits a result.
//!
//! These types have plain comments, since schemars would show a doc comment to the model.

use band_mcp_api::Request;
use band_mcp_client::{Body, Caller, MAX_PAGE, shrinking};
use band_mcp_sanitize::{MAX_ITEMS_BYTES, count_fitting, sent_size};
use futures::TryFutureExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use validator::{Validate, ValidationError};

use super::{
    arguments::number,
    rules::require,
    tool::{Cx, Outcome},
};

// A list that Band pages by number only.
#[derive(Debug, Deserialize, Serialize, JsonSchema, Validate)]
pub(crate) struct PageNumber {
    /// Page, from 1
    #[validate(range(min = 1))]
    page: Option<u32>,
    /// Items per page
    #[validate(range(min = 1))]
    page_size: Option<u32>,
}

impl PageNumber {
    /// Page numbers count in pages of the caller's size, so no shorter page could say how to go on.
    pub(crate) async fn read<B>(
        &self,
        cx: &Cx<B>,
        caller: &Caller,
        list: Request,
    ) -> Outcome<Body> {
        let page = caller.read(list.query(self)).await?;
        if sent_size(&page.0["data"]) > MAX_ITEMS_BYTES {
            let advice =
                "This page is long. If it reached you cut, ask with a smaller `page_size`.";
            cx.note(advice);
        }
        Ok(page)
    }
}

// The same, with the defaults that the agent's lists have.
#[derive(Debug, Deserialize, JsonSchema, Validate)]
pub(crate) struct AgentPage {
    /// Page, from 1
    #[serde(default = "number::<1>")]
    #[validate(range(min = 1))]
    page: u32,
    /// Items per page
    #[serde(default = "number::<50>")]
    #[validate(range(min = 1, max = 100))]
    page_size: u32,
}

impl AgentPage {
    pub(crate) async fn read<B>(
        &self,
        cx: &Cx<B>,
        caller: &Caller,
        list: Request,
    ) -> Outcome<Body> {
        PageNumber { page: Some(self.page), page_size: Some(self.page_size) }
            .read(cx, caller, list)
            .await
    }
}

// A list that Band pages by cursor.
#[derive(Debug, Deserialize, Serialize, JsonSchema, Validate)]
pub(crate) struct Cursor {
    /// `next_cursor` of the page before
    pub(crate) cursor: Option<String>,
    /// Items per page
    #[validate(range(min = 1, max = 100))]
    pub(crate) limit: Option<u32>,
}

impl Cursor {
    /// The query, in which a `page_size` without a page number is a `limit`.
    pub(crate) fn or_size(&self, page_size: Option<u32>) -> Self {
        Self { cursor: self.cursor.clone(), limit: self.limit.or(page_size) }
    }

    /// A page that fits a result. Only Band can make the cursor that follows a shorter page, so a
    /// page that is too long is asked for again.
    pub(crate) async fn read(&self, caller: &Caller, list: Request) -> Outcome<Body> {
        let mut limit = self.limit;
        loop {
            let wanted = limit.map_or(MAX_PAGE, |limit| limit as usize);
            let read = |size: usize| {
                // Without a limit of the caller's, Band's own applies until that is too much.
                let limit = if size == wanted { limit } else { u32::try_from(size).ok() };
                let query = Self { cursor: self.cursor.clone(), limit };
                caller.read(list.clone().query(&query)).map_ok(move |page| (page, size))
            };
            let (page, asked) = shrinking(wanted, read).await?;
            let items = page.0["data"].as_array().map_or(&[][..], Vec::as_slice);
            let fitting = count_fitting(items.iter().map(sent_size));
            if fitting >= items.len().min(asked) {
                return Ok(page);
            }
            limit = u32::try_from(fitting).ok();
        }
    }
}

// A list that takes both styles, of which page numbers are deprecated and the two do not mix.
#[derive(Debug, Deserialize, JsonSchema, Validate)]
#[validate(schema(function = "one_style"))]
pub(crate) struct Paging {
    #[serde(flatten)]
    #[validate(nested)]
    pub(crate) by_cursor: Cursor,
    /// Page, from 1; prefer `cursor`
    #[validate(range(min = 1))]
    page: Option<u32>,
    /// Same as `limit`
    #[validate(range(min = 1))]
    page_size: Option<u32>,
}

fn one_style(paging: &Paging) -> Result<(), ValidationError> {
    require(
        paging.page.is_none() || paging.by_cursor.cursor.is_none(),
        "Give `cursor` or `page`, not both",
    )
}

impl Paging {
    pub(crate) async fn read<B>(
        &self,
        cx: &Cx<B>,
        caller: &Caller,
        list: Request,
    ) -> Outcome<Body> {
        let paging = self.by_cursor.or_size(self.page_size);
        match self.page {
            Some(_) => {
                PageNumber { page: self.page, page_size: paging.limit }.read(cx, caller, list).await
            }
            None => paging.read(caller, list).await,
        }
    }
}
