//! Starting an agent's process, and opening the room's session in it.

use std::{
    collections::BTreeMap,
    env, io,
    path::Path,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use agent_client_protocol_schema::{
    ProtocolVersion,
    v1::{
        AgentCapabilities, ClientCapabilities, ClientSessionCapabilities, HttpHeader,
        Implementation, InitializeRequest, LoadSessionRequest, McpServer, McpServerHttp,
        McpServerSse, NewSessionRequest, NoticeCapabilities, ResumeSessionRequest,
    },
};
use band_mcp_local_server::tools::EventKind;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{
    connection::Connection,
    corrections::Corrections,
    events::Events,
    failures::words_of,
    permission::Permissions,
    session::{Abilities, Failure, Health, Phase, Provider, Session},
    settings::{Approve, Settings},
    tool_calls::ToolCalls,
    transcript::Transcript,
};
use crate::{
    files::Folders,
    machine::RoomInput,
    offer::Options,
    setback::{Kind, Setback},
    state::SavedSession,
    turn::Turn,
    usage::Dollars,
    vendors::{self, AUTH_REQUIRED, Vendor},
};

/// For a process to start and open a session. One that does not speak ACP never would.
const START_TIME: Duration = Duration::from_mins(2);
const SLOW_START: Duration = Duration::from_secs(10);
/// Some agents go on replaying a session after they have replied that it is loaded.
const REPLAY_QUIET: Duration = Duration::from_millis(300);
const REPLAY_TIME: Duration = Duration::from_secs(10);

/// What an agent has said of itself.
struct Hello {
    capabilities: AgentCapabilities,
    /// The ids of its ways to log in that need no person.
    logins: Vec<String>,
    role: Option<String>,
}

enum Opened {
    Session,
    /// The process has the wrong folders.
    Nothing,
}

impl Session {
    /// A process is told its folders at its start, and says only then whether it can use any outside its
    /// workspace. So the first one of an agent that can is started again.
    pub(super) async fn start(settings: &Settings, turn: &Turn) -> Result<Self, Setback> {
        loop {
            if let Some(session) = Self::try_start(settings, turn).await? {
                return Ok(session);
            }
        }
    }

    async fn try_start(settings: &Settings, turn: &Turn) -> Result<Option<Self>, Setback> {
        let mut session = Self::spawn(settings, turn)?;
        let give_up = async {
            sleep(SLOW_START).await;
            tracing::warn!("The program has opened no session yet. Does it speak ACP?");
            sleep(START_TIME.saturating_sub(SLOW_START)).await;
        };
        let opened = tokio::select! {
            opened = session.open(turn) => opened,
            () = turn.cancelled() => Err(Setback::cancelled()),
            () = give_up => Err(Setback::unavailable("the program opened no session, and may not speak ACP")),
        };
        if matches!(opened, Ok(Opened::Session)) {
            return Ok(Some(session));
        }
        session.end().await;
        opened.map(|_| None)
    }

    fn spawn(settings: &Settings, turn: &Turn) -> Result<Self, Setback> {
        let folder = turn.folder.clone();
        let is_ours_to_set =
            |name: &str| settings.approve != Approve::All && env::var_os(name).is_none();
        let asking = vendors::asking_variables().filter(|(name, _)| is_ours_to_set(name));
        let variables: Vec<_> = asking.map(|(name, value)| (name, value.to_owned())).collect();
        let folders = choose_folders(settings, turn, &folder).map_err(Setback::no_folders)?;
        let (process, stdin, stdout) = settings.program.spawn(turn, &folders, &variables)?;
        process.report_to(turn.lease.reporter());
        let program = settings.program.path().to_string_lossy().into_owned();
        Ok(Self {
            settings: settings.clone(),
            lease: Arc::clone(&turn.lease),
            process,
            connection: Connection::new(stdout, stdin),
            health: Health::Running,
            identity: SavedSession {
                id: String::new(),
                agent: program,
                folder,
                is_introduced: false,
                cost: Dollars::default(),
            },
            vendor: None,
            abilities: Abilities::default(),
            folders,
            is_resumed: false,
            options: Options::default(),
            commands: turn
                .brief
                .session
                .offer
                .iter()
                .flat_map(|offer| offer.commands.clone())
                .collect(),
            room_choices: BTreeMap::new(),
            corrections: Corrections::default(),
            has_no_modes: false,
            phase: Phase::Opening,
            transcript: Transcript::default(),
            calls: ToolCalls::default(),
            permissions: Permissions::new(Arc::clone(&turn.lease), settings.approve),
            events: Events::new(turn.caller().clone()),
            provider: Provider::default(),
            last_sender: String::new(),
            last_heard: Instant::now(),
        })
    }

    async fn open(&mut self, turn: &Turn) -> Result<Opened, Setback> {
        let hello = match self.initialize(turn.role.clone()).await {
            Ok(hello) => hello,
            Err(failure) => return Err(self.explain_start(failure).await),
        };
        if self.abilities.takes_directories {
            self.settings.takes_directories.store(true, Ordering::Release);
            if self.folders.are_in_workspace() {
                return Ok(Opened::Nothing);
            }
        }
        self.folders.create().map_err(Setback::no_folders)?;
        if let Err(failure) = self.find_session(turn.brief.session.saved.as_ref(), &hello).await {
            return Err(self.explain_start(failure).await);
        }
        self.report_identity();
        self.configure(&turn.brief.session.choices).await?;
        self.phase = Phase::Open;
        Ok(Opened::Session)
    }

    /// Whatever keeps a session from opening is no fault of this message's.
    async fn explain_start(&mut self, failure: Failure) -> Setback {
        let mut setback = self.explain(failure).await;
        if setback.kind == Kind::CutOff {
            setback.kind = Kind::Unavailable { until: None };
        }
        setback
    }

    async fn find_session(
        &mut self,
        saved: Option<&SavedSession>,
        hello: &Hello,
    ) -> Result<(), Failure> {
        let is_ours = |saved: &&SavedSession| {
            saved.agent == self.identity.agent && saved.folder == self.identity.folder
        };
        if let Some(saved) = saved.filter(is_ours) {
            match self.resume(saved, hello).await {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(Failure::Broken) => {
                    // The session itself may be what ends the process, each time.
                    self.lease.reporter().input(RoomInput::Session(None));
                    self.tell_of_loss(saved).await;
                    return Err(Failure::Broken);
                }
                Err(outage) => return Err(outage),
            }
        }
        tracing::info!("Starting a session");
        self.folders.empty_attachments();
        let request =
            NewSessionRequest::new(&self.identity.folder).mcp_servers(self.servers(hello));
        let reply = self
            .call_logged_in("session/new", &self.with_extras(json!(request), hello), hello)
            .await?;
        let id = reply["sessionId"].as_str();
        self.identity.id =
            id.ok_or_else(|| Failure::Error(json!({"message": "Its session has no id"})))?.into();
        self.options = Options::read(&reply);
        if let Some(saved) = saved {
            self.tell_of_loss(saved).await;
        }
        Ok(())
    }

    async fn initialize(&mut self, role: Option<String>) -> Result<Hello, Failure> {
        // Without this, the messages of an agent's hooks arrive as text, and become part of its answer.
        let takes_notices = ClientSessionCapabilities::new().notices(NoticeCapabilities::new());
        let request = InitializeRequest::new(ProtocolVersion::V1)
            .client_capabilities(ClientCapabilities::new().session(takes_notices))
            .client_info(Implementation::new("band-mcp", env!("CARGO_PKG_VERSION")));
        let reply = self.call("initialize", &request).await?;

        if let Some(name) = reply["agentInfo"]["name"].as_str() {
            self.identity.agent = name.into();
            self.vendor = Vendor::named(name);
        }
        let capabilities =
            AgentCapabilities::deserialize(&reply["agentCapabilities"]).unwrap_or_default();
        let for_sessions = &capabilities.session_capabilities;
        self.abilities = Abilities {
            resumes: capabilities.load_session || for_sessions.resume.is_some(),
            takes_corrections: reply["_meta"]["steering"]["supported"] == true,
            takes_directories: for_sessions.additional_directories.is_some(),
            takes_images: capabilities.prompt_capabilities.image,
            takes_system_prompt: for_sessions.system_prompt.is_some(),
        };
        if !(capabilities.mcp_capabilities.http || capabilities.mcp_capabilities.sse) {
            tracing::warn!("The agent takes no MCP server on HTTP, so it gets no tools");
        }
        Ok(Hello { capabilities, logins: self.unattended_logins(&reply), role })
    }

    /// Returns whether the session is back. An outage is an error, since the session may be there afterwards.
    async fn resume(&mut self, saved: &SavedSession, hello: &Hello) -> Result<bool, Failure> {
        let (id, folder) = (saved.id.clone(), &saved.folder);
        let mut ways = Vec::new();
        if hello.capabilities.session_capabilities.resume.is_some() {
            let request =
                ResumeSessionRequest::new(id.clone(), folder).mcp_servers(self.servers(hello));
            ways.push(("session/resume", json!(request)));
        }
        if hello.capabilities.load_session {
            let request = LoadSessionRequest::new(id, folder).mcp_servers(self.servers(hello));
            ways.push(("session/load", json!(request)));
        }
        for (method, request) in ways {
            match self.call_logged_in(method, &self.with_extras(request, hello), hello).await {
                Ok(reply) => {
                    tracing::info!("Resumed the session");
                    self.identity = saved.clone();
                    self.is_resumed = true;
                    self.options = Options::read(&reply);
                    if method == "session/load" {
                        self.listen_until_quiet(REPLAY_QUIET, REPLAY_TIME).await;
                    }
                    return Ok(true);
                }
                Err(Failure::Error(error)) if vendors::outage_in_error(&error).is_none() => {
                    tracing::warn!("The agent refused {method}: {}", words_of(&error));
                }
                Err(failure) => return Err(failure),
            }
        }
        Ok(false)
    }

    /// Adds the role and the folders to a request that opens a session, if the agent takes them.
    fn with_extras(&self, mut request: Value, hello: &Hello) -> Value {
        if let Some(role) = hello.role.as_ref().filter(|_| self.abilities.takes_system_prompt) {
            request["systemPrompt"] =
                json!({"mode": "append", "content": [{"type": "text", "text": role}]});
        }
        if self.abilities.takes_directories {
            let folders = self.folders.variables().map(|(_, path)| path.to_string_lossy());
            request["additionalDirectories"] = json!(folders);
        }
        request
    }

    /// If the agent asks to be logged in, each way that needs no person is tried.
    async fn call_logged_in(
        &mut self,
        method: &str,
        params: &impl Serialize,
        hello: &Hello,
    ) -> Result<Value, Failure> {
        let mut outcome = self.call(method, params).await;
        for login in &hello.logins {
            let needs_login =
                matches!(&outcome, Err(Failure::Error(error)) if error["code"] == AUTH_REQUIRED);
            if needs_login && self.call("authenticate", &json!({"methodId": login})).await.is_ok() {
                outcome = self.call(method, params).await;
            }
        }
        outcome
    }

    /// A login with an API key takes that from the agent's variables. Any other may open a browser.
    fn unattended_logins(&self, hello: &Value) -> Vec<String> {
        let variable = self.vendor.and_then(|vendor| vendor.login_variable);
        if variable.is_some_and(|name| env::var_os(name).is_none()) {
            return Vec::new();
        }
        let methods = hello["authMethods"].as_array().into_iter().flatten();
        let logins = methods.filter_map(|method| {
            let id = method["id"].as_str()?;
            let takes_a_key =
                id.replace('_', "-").contains("api-key") || method["type"] == "env_var";
            (takes_a_key && method["type"] != "terminal").then(|| id.to_owned())
        });
        logins.collect()
    }

    fn servers(&self, hello: &Hello) -> Vec<McpServer> {
        let (name, endpoint) = (self.lease.engine().name(), &self.lease.endpoint);
        let bearer = format!("Bearer {}", endpoint.token().unwrap_or_default());
        let headers = vec![HttpHeader::new("Authorization", bearer)];
        let takes = &hello.capabilities.mcp_capabilities;
        if takes.http {
            vec![McpServer::Http(McpServerHttp::new(name, endpoint.url()).headers(headers))]
        } else if takes.sse {
            vec![McpServer::Sse(McpServerSse::new(name, endpoint.sse_url()).headers(headers))]
        } else {
            Vec::new()
        }
    }

    async fn tell_of_loss(&mut self, lost: &SavedSession) {
        if lost.is_introduced {
            let text = "The agent's earlier session here could not be resumed. It starts a new one, and knows \
                        only the room's recent messages.";
            tracing::warn!("{text}");
            self.events.post(EventKind::Error, text.into(), None);
            self.events.flush().await;
        }
    }
}

/// They lie in the workspace unless the agent can do without that, or the workspace cannot be written.
fn choose_folders(settings: &Settings, turn: &Turn, workspace: &Path) -> io::Result<Folders> {
    let (depot, room) = (turn.lease.depot(), &turn.mention().room);
    let inside = depot.folders_in(workspace, room);
    let needs_them_inside = !settings.takes_directories.load(Ordering::Acquire);
    if needs_them_inside && is_writable(workspace) && !inside.are_behind_a_link() {
        Ok(inside)
    } else {
        depot.private_folders(room)
    }
}

fn is_writable(folder: &Path) -> bool {
    tempfile::tempfile_in(folder).is_ok()
}
