//! Clients that each make one call after another.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use anyhow::Result;
use futures::future::try_join_all;

use crate::client::Client;

/// Returns how many calls were made. Each `call` gets the number of calls that began before it.
pub(super) async fn keep_calling<'a>(
    clients: impl IntoIterator<Item = &'a Client>,
    period: Duration,
    call: impl AsyncFn(&Client, usize) -> Result<()>,
) -> Result<f64> {
    let (start, calls) = (Instant::now(), Cell::new(0));
    let one_client = async |client| {
        while start.elapsed() < period {
            let turn = calls.replace(calls.get() + 1);
            call(client, turn).await?;
        }
        anyhow::Ok(())
    };
    try_join_all(clients.into_iter().map(one_client)).await?;
    Ok(calls.get() as f64)
}
