//! Answering an agent that asks whether it may use a tool.

use std::{collections::VecDeque, future::pending, sync::Arc, time::Duration};

use agent_client_protocol_schema::v1::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionResponse,
    SelectedPermissionOutcome,
};
use futures::{FutureExt, future::BoxFuture};
use serde_json::Value;
use tokio::time::{Instant, sleep_until};

use super::{
    description::describe,
    settings::Approve,
    tool_calls::{Call, ToolCalls},
};
use crate::{endpoints::Lease, text::one_line, vendors::Vendor};

/// How long a request that gives only a title waits for its arguments, which some agents send just after it.
const DETAILS_TIME: Duration = Duration::from_millis(500);
/// Past this many requests that wait for the owner, further ones are refused.
const MAX_WAITING: usize = 256;

pub(super) struct Request {
    pub(super) id: Value,
    pub(super) call: Call,
    pub(super) options: Vec<PermissionOption>,
    pub(super) received: Instant,
}

/// The reply to the request with this id.
pub(super) type Decision = (Value, RequestPermissionResponse);

/// The requests that wait for the owner, who is asked about one at a time.
pub(super) struct Permissions {
    lease: Arc<Lease>,
    approve: Approve,
    waiting: VecDeque<Request>,
    /// The question about the first of them.
    asking: Option<BoxFuture<'static, bool>>,
}

impl Permissions {
    pub(super) fn new(lease: Arc<Lease>, approve: Approve) -> Self {
        Self { lease, approve, waiting: VecDeque::new(), asking: None }
    }

    /// Returns the decision, unless that is the owner's to make.
    pub(super) fn receive(
        &mut self,
        request: Request,
        vendor: Option<&Vendor>,
    ) -> Option<Decision> {
        if request.call.is_bands(vendor, self.lease.engine()) {
            return Some(request.decided(true));
        }
        if self.approve == Approve::Owner && self.waiting.len() < MAX_WAITING {
            self.waiting.push_back(request);
            return None;
        }
        let is_allowed = self.approve == Approve::All;
        let verb = if is_allowed { "Allowed" } else { "Refused" };
        tracing::info!("{verb}: {}", one_line(&request.call.fields.title, 200));
        Some(request.decided(is_allowed))
    }

    /// The owner's next decision. Dropping its future loses nothing.
    pub(super) async fn next(&mut self, calls: &ToolCalls, vendor: Option<&Vendor>) -> Decision {
        loop {
            let Some(request) = self.waiting.front_mut() else { return pending().await };
            // The owner must decide on the arguments, even if those come after the question.
            if request.take_details(calls) {
                self.asking = None;
            }
            if self.asking.is_none() && !request.call.has_details() {
                sleep_until(request.received + DETAILS_TIME).await;
            }
            let asking = self.asking.get_or_insert_with(|| {
                let (lease, action) = (Arc::clone(&self.lease), request.action(vendor));
                async move { lease.supervisor.ask_owner(&action).await }.boxed()
            });
            let is_allowed = asking.await;
            self.asking = None;
            if let Some(request) = self.waiting.pop_front() {
                return request.decided(is_allowed);
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Withdraws the question, and returns the reply to each request.
    pub(super) fn cancel_all(&mut self) -> Vec<Decision> {
        self.asking = None;
        self.waiting.drain(..).map(Request::cancelled).collect()
    }
}

impl Request {
    pub(super) fn cancelled(self) -> Decision {
        (self.id, RequestPermissionResponse::new(RequestPermissionOutcome::Cancelled))
    }

    /// Adopts the arguments that have come since the request, and returns whether there were any.
    fn take_details(&mut self, calls: &ToolCalls) -> bool {
        let later = calls.get(&self.call.fields.tool_call_id).filter(|later| later.has_details());
        let Some(later) = later.filter(|_| !self.call.has_details()) else { return false };
        self.call.fields.raw_input.clone_from(&later.fields.raw_input);
        self.call.fields.content.clone_from(&later.fields.content);
        true
    }

    fn action(&self, vendor: Option<&Vendor>) -> String {
        let description = describe(&self.call, vendor);
        match self.option(PermissionOptionKind::AllowOnce) {
            Some(_) => description,
            None => format!("(The agent takes a yes for later times too.)\n{description}"),
        }
    }

    /// What an agent's own "always" covers differs, up to a whole server for ever. So that is the last resort.
    fn decided(self, is_allowed: bool) -> Decision {
        use PermissionOptionKind::{AllowAlways, AllowOnce, RejectAlways, RejectOnce};

        let kinds = if is_allowed { [AllowOnce, AllowAlways] } else { [RejectOnce, RejectAlways] };
        let Some(option) = kinds.into_iter().find_map(|kind| self.option(kind)) else {
            return self.cancelled();
        };
        let selected = SelectedPermissionOutcome::new(option.option_id.clone());
        (self.id, RequestPermissionResponse::new(RequestPermissionOutcome::Selected(selected)))
    }

    fn option(&self, kind: PermissionOptionKind) -> Option<&PermissionOption> {
        let mut of_kind = self.options.iter().filter(|option| option.kind == kind);
        let first = of_kind.next()?;
        // Nothing tells which of several is the narrowest.
        let is_ambiguous = kind == PermissionOptionKind::AllowAlways && of_kind.next().is_some();
        (!is_ambiguous).then_some(first)
    }
}
