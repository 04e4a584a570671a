//! Reading a server's tools, and hearing when they change.

use std::{collections::HashSet, convert::Infallible, future::pending, time::Duration};

use rmcp::model::{ListToolsRequest, PaginatedRequestParams, SubscriptionFilter};
use serde_json::Value;
use tokio::time::Instant;

use super::{MAX_REPLY_BYTES, backoff::Backoff, channel::Channel, failure::Failure};

pub(super) const MAX_PAGES: usize = 1000;
const MAX_SUBSCRIBE_PAUSE: Duration = Duration::from_mins(1);

/// Every tool of the server, as it describes them.
pub(super) async fn read(channel: &Channel) -> Result<Vec<Value>, Failure> {
    let (mut tools, mut bytes) = (Vec::new(), 0);
    let (mut cursor, mut followed) = (None, HashSet::new());
    for _ in 0..MAX_PAGES {
        let params = PaginatedRequestParams::default().with_cursor(cursor.take());
        let mut page = channel.ask(ListToolsRequest::with_param(params).into()).await?;
        bytes += page.to_string().len();
        if bytes > MAX_REPLY_BYTES {
            return Err(Failure::TooLarge);
        }
        tools.append(page.get_mut("tools").and_then(Value::as_array_mut).ok_or(Failure::Garbled)?);
        match page["nextCursor"].as_str() {
            // A cursor that comes round again leads to nothing new.
            Some(next) if !next.is_empty() && followed.insert(next.to_owned()) => {
                cursor = Some(next.to_owned());
            }
            _ => return Ok(tools),
        }
    }
    Err(Failure::EndlessListing)
}

/// Holds a subscription to changes open, if the server offers one. Older servers announce them unasked.
pub(super) async fn subscribe(channel: &Channel) -> Infallible {
    let offered = channel.peer.peer_info().is_some_and(|server| {
        let tools = server.capabilities.tools.as_ref();
        !server.protocol_version.has_initialize()
            && tools.is_some_and(|tools| tools.list_changed == Some(true))
    });
    if !offered {
        return pending().await;
    }
    let mut backoff = Backoff::default();
    loop {
        let filter = SubscriptionFilter::builder().tools_list_changed().build();
        if let Ok(mut subscription) = channel.peer.listen(filter).await {
            let since = Instant::now();
            // For what changed while nobody listened. From here on the tap sees each announcement.
            channel.alerts.want_check();
            while let Ok(Some(_)) = subscription.next().await {}
            // Its end is often the first sign that the server is gone.
            channel.alerts.want_check();
            backoff.held(since);
        }
        backoff.pause(MAX_SUBSCRIBE_PAUSE).await;
    }
}
