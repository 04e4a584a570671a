//! Putting an engine together.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures::future::BoxFuture;
use tokio::sync::{Semaphore, watch};

use crate::{
    BuildError, Engine, Resolver, Tool, ToolError, ToolInfo,
    activity::Publisher,
    backlog::Backlog,
    context::CallState,
    engine::{ExplainHidden, Instructions, Shared},
    listing::{Filter, Listing},
    order::RoomQueues,
    registry::{MAX_DESCRIPTION_LENGTH, MAX_NAME_LENGTH, Registration, is_name_character},
    room::RoomPolicy,
    schema::CHAT_ID,
    slots::Slots,
    text::clip,
    tool::{Run, Spec},
};

/// Longer than any call, and short enough that adding it to the clock cannot overflow.
const MAX_TIMEOUT: Duration = Duration::from_hours(24 * 365);

/// Collects the tools and settings of an [`Engine`] whose resolver supplies `S`.
#[derive(derive_more::Debug)]
#[debug("EngineBuilder {{ name: {name:?}, tools: {tools:?}, .. }}")]
#[must_use]
pub struct EngineBuilder<S> {
    name: String,
    version: String,
    resolve: Resolve<S>,
    policy: RoomPolicy,
    tools: Vec<Tool>,
    filter: Filter,
    explain_hidden: ExplainHidden,
    instructions: Option<Instructions>,
    activity: Publisher,
    timeout: Duration,
    max_calls: usize,
}

type Resolve<S> =
    Arc<dyn Fn(Arc<CallState>) -> BoxFuture<'static, Result<S, ToolError>> + Send + Sync>;

impl Engine {
    /// Starts an engine that clients know as `name`, whose tools run against what `resolver` supplies.
    pub fn builder<R: Resolver>(name: &str, resolver: R) -> EngineBuilder<R::State> {
        EngineBuilder::new(name, resolver)
    }
}

impl<S: Send + Sync + 'static> EngineBuilder<S> {
    fn new(name: &str, resolver: impl Resolver<State = S>) -> Self {
        let resolver = Arc::new(resolver);
        Self {
            name: name.into(),
            version: env!("CARGO_PKG_VERSION").into(),
            policy: if resolver.needs_room() {
                RoomPolicy::EveryTool
            } else {
                RoomPolicy::WhereNeeded
            },
            resolve: Arc::new(move |running| {
                let resolver = Arc::clone(&resolver);
                Box::pin(async move {
                    match &running.tenant {
                        Some(tenant) => resolver.resolve_for(tenant, running.room.as_ref()).await,
                        None => resolver.resolve(running.room.as_ref()).await,
                    }
                })
            }),
            tools: Vec::new(),
            filter: Box::new(|_| true),
            explain_hidden: Box::new(|_| None),
            instructions: None,
            activity: Publisher::default(),
            timeout: Duration::from_secs(50),
            max_calls: 256,
        }
    }

    /// Adds a tool.
    pub fn tool(self, tool: Tool<S>) -> Self {
        self.tools([tool])
    }

    /// Adds tools, which are listed in this order.
    pub fn tools(self, tools: impl IntoIterator<Item = Tool<S>>) -> Self {
        self.tools_with(tools, |state| state)
    }

    /// Adds tools that were written against another state, which `part` takes out of the resolver's.
    ///
    /// ```
    /// # use band_mcp_engine::{EmbeddedResolver, Engine, Tool};
    /// struct MyRoom {
    ///     topic: String,
    /// }
    ///
    /// # let tools_about_a_topic: Vec<Tool<String>> = Vec::new();
    /// let rooms = EmbeddedResolver::new(|_| Some(MyRoom { topic: "tides".into() }));
    /// let engine = Engine::builder("band", rooms)
    ///     .tools_with(tools_about_a_topic, |room| room.topic)
    ///     .build()?;
    /// # Ok::<(), band_mcp_engine::BuildError>(())
    /// ```
    pub fn tools_with<T: Send + 'static>(
        mut self,
        tools: impl IntoIterator<Item = Tool<T>>,
        part: fn(S) -> T,
    ) -> Self {
        for Tool { spec, prepare } in tools {
            let resolve = Arc::clone(&self.resolve);
            let resolving = move |arguments| -> Result<Run<()>, ToolError> {
                let (run, resolve) = (prepare(arguments)?, Arc::clone(&resolve));
                Ok(Box::new(move |(), running| {
                    Box::pin(async move {
                        let state = resolve(Arc::clone(&running)).await?;
                        run(part(state), running).await
                    })
                }))
            };
            self.tools.push(Tool { spec, prepare: Arc::new(resolving) });
        }
        self
    }

    /// Keeps only the tools, mounted ones included, that pass `keep` and every earlier filter.
    /// A hidden tool cannot be called.
    ///
    /// A filter may allow or deny a tool by either of its [names](ToolInfo::names). One that allows by
    /// one spelling and denies by the other must read them both itself.
    pub fn filter(mut self, keep: impl Fn(&ToolInfo) -> bool + Send + Sync + 'static) -> Self {
        let earlier = self.filter;
        self.filter = Box::new(move |tool| earlier(tool) && tool.passes(&keep));
        self
    }

    /// Adds to the error for a tool that is not on offer. Given the name that was called, `explain` may say
    /// in a sentence which setting hides it.
    pub fn explain_hidden(
        mut self,
        explain: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        self.explain_hidden = Box::new(explain);
        self
    }

    /// Tells the model how the tools work together. `write` may fit the text to the engine's listing.
    pub fn instructions(
        mut self,
        write: impl Fn(&Engine) -> String + Send + Sync + 'static,
    ) -> Self {
        self.instructions = Some(Box::new(write));
        self
    }

    /// The version that clients are told. By default, this crate's.
    pub fn version(mut self, version: &str) -> Self {
        version.clone_into(&mut self.version);
        self
    }

    /// Keeps `secret` out of the [activity](crate::activity), beside what looks like a key anyway.
    /// Under 8 characters it is ignored, since it could not be told from ordinary words.
    pub fn redact(self, secret: &str) -> Self {
        self.activity.redact(secret);
        self
    }

    /// How long a call may take from its arrival: 50 seconds by default, under the minute that most
    /// clients wait.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.min(MAX_TIMEOUT);
        self
    }

    /// How many calls may run at once: 256 by default, and at least one. Further calls queue.
    ///
    /// So that nothing slow holds up the rest, one room or tenant gets a quarter of these (but at least 64),
    /// and each mounted server has a separate limit of `calls`.
    pub fn max_calls(mut self, calls: usize) -> Self {
        self.max_calls = calls.clamp(1, Semaphore::MAX_PERMITS);
        self
    }

    /// The engine.
    ///
    /// # Errors
    /// If two tools share a name, or one could not be offered to every client.
    pub fn build(self) -> Result<Engine, BuildError> {
        let mut names = HashSet::new();
        for Tool { spec, .. } in &self.tools {
            check(spec)?;
            if !names.insert(&spec.name) {
                return Err(BuildError::DuplicateTool(spec.name.to_string()));
            }
        }
        let own = self
            .tools
            .into_iter()
            .map(|tool| Registration::own(Arc::clone(&tool.spec.name), tool.into()));
        let own = own.filter(|tool| (self.filter)(&tool.info(&RoomPolicy::WhereNeeded)));
        let shared = Shared {
            listing: watch::Sender::new(Listing::new(own.collect())),
            name: self.name,
            version: self.version,
            filter: self.filter,
            explain_hidden: self.explain_hidden,
            instructions: self.instructions,
            timeout: self.timeout,
            slots: Arc::new(Slots::new(self.max_calls)),
            backlog: Backlog::default(),
            queues: RoomQueues::default(),
            activity: self.activity,
            span: tracing::Span::current(),
        };
        Ok(Engine { shared: Arc::new(shared), policy: self.policy, tenant: None, extension: None })
    }
}

fn check(spec: &Spec) -> Result<(), BuildError> {
    let name = || clip(&spec.name, 100).into_owned();
    if !(1..=MAX_NAME_LENGTH).contains(&spec.name.len())
        || !spec.name.chars().all(is_name_character)
    {
        return Err(BuildError::InvalidName(name()));
    }
    if spec.description.chars().count() > MAX_DESCRIPTION_LENGTH {
        return Err(BuildError::LongDescription(name()));
    }
    if spec.schema.has_property(CHAT_ID) {
        return Err(BuildError::ReservedArgument(name()));
    }
    Ok(())
}
