//! Reading a server's tools, and subscribing to their changes.

use std::{collections::HashSet, convert::Infallible, future::pending, time::Duration};

use band_mcp_pacing::{Backoff, Reconnects};
use rmcp::model::{ErrorCode, ListToolsRequest, PaginatedRequestParams, SubscriptionFilter};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use crate::{
    channel::Channel,
    failure::{Failure, MAX_PAGES, MAX_REPLY_BYTES},
};

const BACKOFF: Backoff = Backoff::jittered(Duration::from_millis(100), Duration::from_mins(1));

/// Every tool of the server, as it describes them.
pub(crate) async fn read(channel: &Channel) -> Result<Vec<Value>, Failure> {
    let (mut tools, mut bytes) = (Vec::new(), 0);
    let (mut cursor, mut followed) = (None, HashSet::new());
    for _ in 0..MAX_PAGES {
        let params = PaginatedRequestParams::default().with_cursor(cursor.clone());
        let mut page = match channel.own_request(ListToolsRequest::with_param(params).into()).await
        {
            Ok(page) => page,
            // Some servers write "" for "no more pages", and then refuse it as a cursor.
            Err(Failure::Rpc { .. }) if cursor.as_deref() == Some("") => return Ok(tools),
            Err(failure) if cursor.is_none() && has_no_tools(channel, &failure) => {
                return Ok(tools);
            }
            Err(failure) => return Err(failure),
        };
        bytes += page.to_string().len();
        if bytes > MAX_REPLY_BYTES {
            return Err(Failure::TooLarge);
        }
        match page.get_mut("tools") {
            Some(Value::Array(more)) => tools.append(more),
            // Go writes an empty list so.
            Some(Value::Null) => {}
            _ => return Err(Failure::InvalidReply),
        }
        match page["nextCursor"].as_str() {
            // A repeated cursor would only repeat pages.
            Some(next) if followed.insert(next.to_owned()) => {
                cursor = Some(next.to_owned());
            }
            _ => return Ok(tools),
        }
    }
    Err(Failure::EndlessListing)
}

/// Whether `failure` is only a server's way to say that it offers no tools. One that declares none is
/// asked all the same, since some forget to.
fn has_no_tools(channel: &Channel, failure: &Failure) -> bool {
    let declares_none = channel.peer.peer_info().is_some_and(|it| it.capabilities.tools.is_none());
    matches!(failure, Failure::Rpc { code: ErrorCode::METHOD_NOT_FOUND, .. })
        || (declares_none && failure.is_answer())
}

/// Holds a subscription to changes open, if the server offers one. Older servers announce them unasked.
pub(crate) async fn subscribe(channel: &Channel) -> Infallible {
    let offered = channel.peer.peer_info().is_some_and(|server| {
        let tools = server.capabilities.tools.as_ref();
        !server.protocol_version.has_initialize()
            && tools.is_some_and(|tools| tools.list_changed == Some(true))
    });
    if !offered {
        return pending().await;
    }
    let mut reconnects = Reconnects::default();
    loop {
        let filter = SubscriptionFilter::builder().tools_list_changed().build();
        if let Ok(mut subscription) = channel.peer.listen(filter).await {
            let since = Instant::now();
            // The tools may have changed before this. The `Router` sees later changes.
            channel.alerts().request_check();
            while let Ok(Some(_)) = subscription.next().await {}
            // The end of the subscription is often the first sign that the server is gone.
            channel.alerts().request_check();
            reconnects.lasted(since.elapsed());
        }
        sleep(reconnects.failed(BACKOFF)).await;
    }
}
