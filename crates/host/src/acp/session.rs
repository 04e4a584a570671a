//! One room's session and its process, and taking in all that the agent sends.

use std::{
    collections::BTreeMap,
    io,
    process::ExitStatus,
    sync::Arc,
    time::{Duration, SystemTime},
};

use agent_client_protocol_schema::v1::{
    self as protocol, AvailableCommand, PermissionOption, SessionId, SessionUpdate, ToolCallStatus,
    ToolCallUpdate, UsageUpdate,
};
use band_mcp_local_server::tools::EventKind;
use futures::future::OptionFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::{
    process::{ChildStdin, ChildStdout},
    time::{Instant, sleep_until, timeout},
};

use super::{
    connection::{Connection, Incoming, request_id_in},
    corrections::Corrections,
    events::Events,
    permission::{Decision, Permissions, Request},
    settings::Settings,
    tool_calls::{Change, ToolCalls},
    transcript::Transcript,
};
use crate::{
    endpoints::Lease,
    files::Folders,
    machine::RoomInput,
    offer::{AgentCommand, MODE, Offer, Options},
    process::Process,
    state::SavedSession,
    text::one_line,
    usage::{Dollars, Fullness, Usage},
    vendors::{self, Vendor},
};

/// A process that has exited may have replied first, and a child of its own may keep its stdout open.
const LAST_WORDS_TIME: Duration = Duration::from_secs(2);
/// The time to save its session and exit, once its stdin has ended.
const EXIT_TIME: Duration = Duration::from_secs(1);

pub(super) struct Session {
    pub(super) settings: Settings,
    pub(super) lease: Arc<Lease>,
    pub(super) process: Process,
    pub(super) connection: Connection<ChildStdout, ChildStdin>,
    pub(super) health: Health,
    /// Its id is empty until it has been opened.
    pub(super) identity: SavedSession,
    pub(super) vendor: Option<&'static Vendor>,
    pub(super) abilities: Abilities,
    pub(super) folders: Folders,
    pub(super) is_resumed: bool,
    pub(super) options: Options,
    pub(super) commands: Vec<AgentCommand>,
    /// What the owner has set for this room, as far as it has been applied.
    pub(super) room_choices: BTreeMap<String, String>,
    pub(super) corrections: Corrections,
    /// Whether it has listed no modes, and has refused to be put into one.
    pub(super) has_no_modes: bool,
    pub(super) phase: Phase,
    pub(super) transcript: Transcript,
    pub(super) calls: ToolCalls,
    pub(super) permissions: Permissions,
    pub(super) events: Events,
    pub(super) provider: Provider,
    /// The id of whoever sent its last prompt's message.
    pub(super) last_sender: String,
    pub(super) last_heard: Instant,
}

/// What the agent has said that it can do.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "an agent can have any mix of them")]
pub(super) struct Abilities {
    pub(super) resumes: bool,
    pub(super) takes_corrections: bool,
    pub(super) takes_directories: bool,
    pub(super) takes_images: bool,
    pub(super) takes_system_prompt: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Health {
    Running,
    Exited(Instant),
    /// Its stdout has ended, or it is not fit for another prompt.
    Broken,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// What the agent writes now is a replay of the session's past.
    Opening,
    Open,
    /// The agent is being told to stop, so it is allowed nothing more.
    Cancelling,
}

/// What the agent has said about its model's provider since the prompt.
#[derive(Default)]
pub(super) struct Provider {
    pub(super) has_failed: bool,
    pub(super) resets_at: Option<SystemTime>,
}

/// Why a request has no result.
pub(super) enum Failure {
    /// The agent's JSON-RPC error.
    Error(Value),
    Broken,
}

impl Session {
    pub(super) fn id(&self) -> SessionId {
        self.identity.id.clone().into()
    }

    pub(super) fn is_usable(&self) -> bool {
        self.health == Health::Running
    }

    pub(super) async fn call(
        &mut self,
        method: &str,
        params: &impl Serialize,
    ) -> Result<Value, Failure> {
        let id = self.connection.request(method, params);
        self.reply_to(id).await
    }

    /// Deals with all else that the agent sends meanwhile. Dropping its future loses nothing.
    pub(super) async fn reply_to(&mut self, request: u64) -> Result<Value, Failure> {
        loop {
            match self.step().await {
                Some((id, reply)) if id == request => return reply.map_err(Failure::Error),
                _ if self.health == Health::Broken => return Err(Failure::Broken),
                _ => {}
            }
        }
    }

    /// Goes on listening until the agent has been quiet for `quiet`, or for at most `limit`.
    pub(super) async fn listen_until_quiet(&mut self, quiet: Duration, limit: Duration) {
        let end = Instant::now() + limit;
        while self.health != Health::Broken {
            let until = end.min(self.last_heard + quiet);
            tokio::select! {
                biased;
                _ = self.step(), if Instant::now() < end => {}
                () = sleep_until(until) => return,
            }
        }
    }

    /// Deals with the next thing that happens, and returns it if it is a reply. Dropping its future loses nothing.
    pub(super) async fn step(&mut self) -> Option<(u64, Result<Value, Value>)> {
        let given_up = match self.health {
            Health::Exited(at) => Some(at + LAST_WORDS_TIME),
            _ => None,
        };
        tokio::select! {
            biased;
            Some(()) = OptionFuture::from(given_up.map(sleep_until)) => self.health = Health::Broken,
            Some(()) = OptionFuture::from(self.events.due().map(sleep_until)) => {
                self.events.post_progress(self.transcript.take_thoughts());
            }
            decision = self.permissions.next(&self.calls, self.vendor) => self.answer(&decision),
            incoming = self.connection.next() => return self.receive(incoming),
            _ = self.process.exited(), if self.health == Health::Running => {
                self.health = Health::Exited(Instant::now());
            }
        }
        None
    }

    /// Ends its process. Returns its status if it exited by itself, and the last lines of its stderr.
    pub(super) async fn end(&mut self) -> (Option<io::Result<ExitStatus>>, String) {
        self.health = Health::Broken;
        self.permissions.cancel_all();
        self.connection.close_stdin();
        let status = timeout(EXIT_TIME, self.process.exited()).await.ok();
        let stderr = self.process.end().await;
        self.folders.remove_if_empty();
        (status, stderr)
    }

    pub(super) fn report_identity(&self) {
        self.lease.reporter().input(RoomInput::Session(Some(self.identity.clone())));
    }

    pub(super) fn report_offer(&self) {
        let offer = Offer { options: self.options.clone(), commands: self.commands.clone() };
        self.lease.reporter().input(RoomInput::Offer(offer.into()));
    }

    pub(super) fn answer(&mut self, (id, response): &Decision) {
        self.connection.reply(id, response);
    }

    fn receive(&mut self, incoming: Incoming) -> Option<(u64, Result<Value, Value>)> {
        self.last_heard = Instant::now();
        match incoming {
            Incoming::Reply(id, reply) => {
                self.corrections.note_reply(id, &reply);
                return Some((id, reply));
            }
            Incoming::Request { id, method, params } if method == "session/request_permission" => {
                self.request_permission(id, &params);
            }
            Incoming::Request { id, .. } => {
                self.connection.refuse(&id, &protocol::Error::method_not_found());
            }
            Incoming::Notification { method, params } if method == "session/update" => {
                self.update(&params);
            }
            Incoming::Notification { method, params } => {
                let reset = vendors::reset_in_notification(&method, &params);
                self.provider.resets_at = reset.or(self.provider.resets_at);
            }
            Incoming::Skipped(head) => self.skip(&head),
            Incoming::Closed => self.health = Health::Broken,
        }
        None
    }

    /// A helper of the agent's may ask under another session's id, and must be answered all the same.
    fn request_permission(&mut self, id: Value, params: &Value) {
        let Ok(call) = ToolCallUpdate::deserialize(&params["toolCall"]) else {
            return self.connection.refuse(&id, &protocol::Error::invalid_params());
        };
        let listed = params["options"].as_array().into_iter().flatten();
        let options =
            listed.filter_map(|option| PermissionOption::deserialize(option).ok()).collect();
        let request =
            Request { id, call: self.calls.as_requested(call), options, received: Instant::now() };
        if params["sessionId"] == self.identity.id {
            self.note_tool_call();
        }
        let decision = match self.phase {
            Phase::Cancelling => Some(request.cancelled()),
            Phase::Opening | Phase::Open => self.permissions.receive(request, self.vendor),
        };
        if let Some(decision) = decision {
            self.answer(&decision);
        }
    }

    fn update(&mut self, params: &Value) {
        let fields = &params["update"];
        let is_ours = params["sessionId"] == self.identity.id;
        let Ok(update) = SessionUpdate::deserialize(fields) else {
            return tracing::debug!("Ignoring an update of the kind {}", fields["sessionUpdate"]);
        };
        match update {
            SessionUpdate::CurrentModeUpdate(mode) if is_ours => {
                self.options.note_value(MODE, &mode.current_mode_id.to_string());
                self.report_offer();
                self.keep_asking();
            }
            SessionUpdate::ConfigOptionUpdate(_) if is_ours => {
                self.options.update(fields);
                self.report_offer();
                self.keep_asking();
            }
            SessionUpdate::AvailableCommandsUpdate(update) if is_ours => {
                self.commands = update.available_commands.into_iter().map(command).collect();
                self.report_offer();
            }
            _ if self.phase == Phase::Opening => {}
            SessionUpdate::ToolCall(call) => self.update_call(call.into(), true, is_ours),
            SessionUpdate::ToolCallUpdate(update) => self.update_call(update, false, is_ours),
            _ if !is_ours => {}
            SessionUpdate::AgentMessageChunk(chunk) => {
                self.corrections.note_work();
                self.transcript.add(chunk);
            }
            SessionUpdate::UsageUpdate(usage) => self.update_usage(usage),
            SessionUpdate::Plan(plan) => self.events.set_plan(&plan),
            SessionUpdate::SessionInfoUpdate(_) => {
                let has_failed = vendors::has_provider_failed(&fields["_meta"]);
                self.provider.has_failed = has_failed.unwrap_or(self.provider.has_failed);
            }
            SessionUpdate::Notice(notice) => {
                let details = notice.description.unwrap_or_default();
                tracing::info!(
                    "The agent notes: {}",
                    one_line(&format!("{} {details}", notice.title), 1_000)
                );
            }
            _ => {}
        }
    }

    fn update_usage(&mut self, UsageUpdate { used, size, cost, .. }: UsageUpdate) {
        self.lease.reporter().input(RoomInput::Fullness(Fullness { used, size }));
        let Some(cost) = cost.filter(|cost| cost.currency.eq_ignore_ascii_case("USD")) else {
            return;
        };
        let total = Dollars::new(cost.amount);
        let added = total.since(std::mem::replace(&mut self.identity.cost, total));
        self.lease.reporter().input(RoomInput::Spent(Usage { tokens: 0, cost: Some(added) }));
        self.report_identity();
    }

    fn update_call(&mut self, update: ToolCallUpdate, is_announcement: bool, is_ours: bool) {
        let Change { call, is_new, starts, ends } = self.calls.update(update, is_announcement);
        if is_ours && (is_announcement || (ends && !is_new)) {
            self.note_tool_call();
        }
        if is_ours && is_announcement {
            self.corrections.note_work();
        }
        // The engine reports the calls of Band's tools itself.
        if call.is_bands(self.vendor, self.lease.engine()) {
            return;
        }
        if starts && call.fields.status != ToolCallStatus::Failed {
            let step = one_line(&call.fields.title, 200);
            tracing::info!("Runs {step}");
            self.lease.supervisor.note_step(step);
        }
        for (kind, has_happened) in [(EventKind::ToolCall, starts), (EventKind::ToolResult, ends)] {
            if has_happened && self.settings.narrate {
                let (content, metadata) = call.event(kind);
                self.events.post(kind, content, Some(metadata));
            }
        }
    }

    fn note_tool_call(&mut self) {
        self.transcript.note_tool_call();
        if self.transcript.has_thoughts() {
            self.events.schedule();
        }
    }

    /// `head` is the start of a line that was too long to read.
    fn skip(&mut self, head: &str) {
        tracing::warn!("A line of the agent's was skipped, since it is longer than 16 MiB");
        if head.contains("agent_message_chunk") && self.phase == Phase::Open {
            self.transcript
                .add_text(None, "[A part of this message was left out, since it is over 16 MiB.]");
        }
        // The agent would wait for ever for its reply.
        if let Some(id) = request_id_in(head).filter(|_| head.contains("\"method\"")) {
            self.connection.refuse(&id, &protocol::Error::invalid_request());
        }
    }
}

fn command(AvailableCommand { name, description, .. }: AvailableCommand) -> AgentCommand {
    AgentCommand {
        name: name.trim_start_matches('/').into(),
        description: one_line(&description, 200),
    }
}
