//! Starting an agent's process, and opening the room's session in it.

use std::{env, sync::Arc, time::Duration};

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
    events::Events,
    failures::words_of,
    options::Options,
    permission::Permissions,
    session::{Failure, Health, Phase, Provider, Session},
    settings::{Approve, Settings},
    tool_calls::ToolCalls,
    transcript::Transcript,
};
use crate::{
    machine::RoomInput,
    setback::{Kind, Setback},
    state::SavedSession,
    turn::Turn,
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
}

impl Session {
    pub(super) async fn start(settings: &Settings, turn: &Turn) -> Result<Self, Setback> {
        let mut session = Self::spawn(settings, turn)?;
        let give_up = async {
            sleep(SLOW_START).await;
            tracing::warn!("The program has opened no session yet. Does it speak ACP?");
            sleep(START_TIME.saturating_sub(SLOW_START)).await;
        };
        let opened = tokio::select! {
            opened = session.open(turn.brief.session.as_ref()) => opened,
            () = turn.cancelled() => Err(Setback::failed("the turn was cancelled")),
            () = give_up => Err(Setback::unavailable("the program opened no session, and may not speak ACP")),
        };
        match opened {
            Ok(()) => Ok(session),
            Err(setback) => {
                session.end().await;
                Err(setback)
            }
        }
    }

    fn spawn(settings: &Settings, turn: &Turn) -> Result<Self, Setback> {
        let folder = env::current_dir().map_err(|error| {
            Setback::unavailable(&format!("the working folder is gone: {error}"))
        })?;
        let is_ours_to_set =
            |name: &str| settings.approve != Approve::All && env::var_os(name).is_none();
        let asking = vendors::asking_variables().filter(|(name, _)| is_ours_to_set(name));
        let variables: Vec<_> = asking.map(|(name, value)| (name, value.to_owned())).collect();
        let (process, stdin, stdout) = settings.program.spawn(turn, &variables)?;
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
            },
            vendor: None,
            can_resume: false,
            is_resumed: false,
            options: Options::default(),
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

    async fn open(&mut self, saved: Option<&SavedSession>) -> Result<(), Setback> {
        if let Err(failure) = self.find_session(saved).await {
            // Whatever keeps a session from opening is no fault of this message's.
            let mut setback = self.explain(failure).await;
            if setback.kind == Kind::CutOff {
                setback.kind = Kind::Unavailable { until: None };
            }
            return Err(setback);
        }
        self.lease.reporter().input(RoomInput::Session(Some(self.identity.clone())));
        self.configure().await?;
        self.phase = Phase::Open;
        Ok(())
    }

    async fn find_session(&mut self, saved: Option<&SavedSession>) -> Result<(), Failure> {
        let hello = self.initialize().await?;
        let is_ours = |saved: &&SavedSession| {
            saved.agent == self.identity.agent && saved.folder == self.identity.folder
        };
        if let Some(saved) = saved.filter(is_ours) {
            match self.resume(saved, &hello).await {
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
        let request =
            NewSessionRequest::new(&self.identity.folder).mcp_servers(self.servers(&hello));
        let reply = self.call_logged_in("session/new", &request, &hello).await?;
        let id = reply["sessionId"].as_str();
        self.identity.id =
            id.ok_or_else(|| Failure::Error(json!({"message": "Its session has no id"})))?.into();
        self.options = Options::read(&reply);
        if let Some(saved) = saved {
            self.tell_of_loss(saved).await;
        }
        Ok(())
    }

    async fn initialize(&mut self) -> Result<Hello, Failure> {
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
        self.can_resume =
            capabilities.load_session || capabilities.session_capabilities.resume.is_some();
        if !(capabilities.mcp_capabilities.http || capabilities.mcp_capabilities.sse) {
            tracing::warn!("The agent takes no MCP server on HTTP, so it gets no tools");
        }
        Ok(Hello { capabilities, logins: self.unattended_logins(&reply) })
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
            match self.call_logged_in(method, &request, hello).await {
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
