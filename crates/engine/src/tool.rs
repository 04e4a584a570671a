//! Declaring a tool.

use std::sync::Arc;

use futures::{FutureExt, future::BoxFuture};
use serde_json::Value;

use crate::{
    Binding, Context, JsonObject, Reply, ToolError,
    context::CallState,
    input::{self, ToolInput},
    room,
    schema::{Document, Node, Origin, Schema},
};

/// A tool that runs against the state `S`. See the [crate's example](crate).
///
/// The input's doc comments are the descriptions that the model reads, and its `#[validate]` rules
/// feed both the schema and the check. An optional argument that arrives as `""` counts as left out,
/// unless its schema says `minLength: 0` (`#[schemars(length(min = 0))]`).
#[derive(derive_more::Debug)]
#[debug("Tool {{ name: {:?}, .. }}", self.spec.name)]
pub struct Tool<S = ()> {
    pub(crate) spec: Spec,
    pub(crate) prepare: Prepare<S>,
}

/// Parses and validates the arguments, and returns a closure that runs the tool with them.
pub(crate) type Prepare<S> = Arc<dyn Fn(JsonObject) -> Result<Run<S>, ToolError> + Send + Sync>;
pub(crate) type Run<S> =
    Box<dyn FnOnce(S, Arc<CallState>) -> BoxFuture<'static, Result<Reply, ToolError>> + Send>;

/// Everything about a tool but its code.
#[derive(Debug)]
pub(crate) struct Spec {
    pub(crate) name: Arc<str>,
    pub(crate) title: Option<String>,
    pub(crate) description: String,
    pub(crate) effect: Effect,
    pub(crate) schema: Schema,
    pub(crate) extra: JsonObject,
    pub(crate) needs_room: bool,
    pub(crate) idempotent: bool,
    pub(crate) queueing: Queueing,
    pub(crate) posts: bool,
}

/// When a call joins its room's queue.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Queueing {
    OnDemand,
    OnArrival,
}

/// What running a tool does to the world. Clients decide by it when to ask their user.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    /// It changes nothing.
    Reads,
    /// It adds or changes something.
    Writes,
    /// It removes or overwrites something.
    Destroys,
}

/// The code of a tool: any `async fn(I, Context<S, B>) -> Result<Reply, ToolError>`.
#[diagnostic::on_unimplemented(
    note = "a tool is an `async fn(Input, Context<State, Binding>) -> Result<Reply, ToolError>` whose future is `Send`"
)]
pub trait Handler<I, S, B>: Fn(I, Context<S, B>) -> Self::Future + Send + Sync + 'static {
    /// The future of one run.
    type Future: Future<Output = Result<Reply, ToolError>> + Send + 'static;
}

impl<I, S, B, F, Fut> Handler<I, S, B> for F
where
    F: Fn(I, Context<S, B>) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Result<Reply, ToolError>> + Send + 'static,
{
    type Future = Fut;
}

impl<S: Send + Sync + 'static> Tool<S> {
    /// A tool that changes nothing.
    pub fn reads<I: ToolInput, B: Binding>(name: &str, handler: impl Handler<I, S, B>) -> Self {
        Self::typed(name, Effect::Reads, handler)
    }

    /// A tool that adds or changes something.
    pub fn writes<I: ToolInput, B: Binding>(name: &str, handler: impl Handler<I, S, B>) -> Self {
        Self::typed(name, Effect::Writes, handler)
    }

    /// A tool that removes or overwrites something.
    pub fn destroys<I: ToolInput, B: Binding>(name: &str, handler: impl Handler<I, S, B>) -> Self {
        Self::typed(name, Effect::Destroys, handler)
    }

    /// A tool whose JSON Schema is known only at run time.
    ///
    /// The schema is flattened for the listing. Types, enums and required arguments are checked, and
    /// the handler gets whatever else the schema allows untouched: nulls, empty text, every side of a union.
    pub fn from_schema<B: Binding>(
        name: &str,
        description: &str,
        effect: Effect,
        schema: &Value,
        handler: impl Handler<JsonObject, S, B>,
    ) -> Self {
        let mut node = Node::flatten(schema, Origin::Foreign);
        node.take_description();
        let schema = Schema::Flat(node, Origin::Foreign);
        Self::new(Spec::new(name, description.into(), effect, schema, B::NEEDS_ROOM), Ok, handler)
    }

    /// A tool whose JSON Schema must keep its whole meaning, such as a mounted server's.
    ///
    /// The listed schema takes whatever `schema` takes, and such arguments reach the handler
    /// unchanged. Only what `schema` refuses is coerced, and no argument is ever added.
    pub fn from_exact_schema<B: Binding>(
        name: &str,
        description: &str,
        effect: Effect,
        schema: Value,
        handler: impl Handler<JsonObject, S, B>,
    ) -> Self {
        let schema = Schema::Exact { document: Document::new(schema), is_listed_flat: false };
        Self::new(Spec::new(name, description.into(), effect, schema, B::NEEDS_ROOM), Ok, handler)
    }

    /// Lists an [exact schema](Self::from_exact_schema) in the flat form that other tools have.
    /// What the tool takes stays the same.
    #[must_use]
    pub fn flat_schema(mut self) -> Self {
        if let Schema::Exact { is_listed_flat, .. } = &mut self.spec.schema {
            *is_listed_flat = true;
        }
        self
    }

    /// Sets the tool's [further fields](crate::ToolInfo::extra) in the listing.
    #[must_use]
    pub fn extra(mut self, fields: JsonObject) -> Self {
        self.spec.extra = fields;
        self
    }

    /// Gives the tool a name for people, which clients show in place of the one that it is called by.
    #[must_use]
    pub fn title(mut self, title: &str) -> Self {
        self.spec.title = Some(title.into());
        self
    }

    /// Says that a second call with the same arguments changes nothing more.
    #[must_use]
    pub fn idempotent(mut self) -> Self {
        self.spec.idempotent = true;
        self
    }

    /// Reserves each call's [turn](Context::turn) in its room the moment it arrives.
    ///
    /// The tool must await that turn before its write, and drop it after. Until it does, or ends, it
    /// holds up the later calls in the room's queue.
    #[must_use]
    pub fn ordered(mut self) -> Self {
        self.spec.queueing = Queueing::OnArrival;
        self
    }

    /// Says that the tool posts to its room, so its [activity](crate::activity) needs no narrating
    /// there. Such a tool is also [`ordered`](Self::ordered).
    #[must_use]
    pub fn posts(mut self) -> Self {
        self.spec.posts = true;
        self.ordered()
    }

    fn typed<I: ToolInput, B: Binding>(
        name: &str,
        effect: Effect,
        run: impl Handler<I, S, B>,
    ) -> Self {
        let mut node = Node::flatten(&input::schema::<I>(), Origin::Typed);
        let description = node.take_description();
        let schema = Schema::Flat(node, Origin::Typed);
        let spec = Spec::new(name, description, effect, schema, B::NEEDS_ROOM);
        Self::new(spec, input::parse::<I>, run)
    }

    fn new<I: Send + 'static, B: Binding>(
        spec: Spec,
        parse: fn(JsonObject) -> Result<I, ToolError>,
        handler: impl Handler<I, S, B>,
    ) -> Self {
        let handler = Arc::new(handler);
        let prepare = move |arguments| -> Result<Run<S>, ToolError> {
            let (input, handler) = (parse(arguments)?, Arc::clone(&handler));
            Ok(Box::new(move |state, running| match B::bind(running.room.clone()) {
                Some(binding) => handler(input, Context { state, binding, running }).boxed(),
                None => std::future::ready(Err(room::missing())).boxed(),
            }))
        };
        Self { spec, prepare: Arc::new(prepare) }
    }
}

impl<S> Tool<S> {
    /// The name that the tool was declared with.
    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// What running it does.
    pub fn effect(&self) -> Effect {
        self.spec.effect
    }
}

impl Spec {
    fn new(
        name: &str,
        description: String,
        effect: Effect,
        schema: Schema,
        needs_room: bool,
    ) -> Self {
        Self {
            name: name.into(),
            title: None,
            description,
            effect,
            schema,
            extra: JsonObject::new(),
            needs_room,
            idempotent: false,
            queueing: Queueing::OnDemand,
            posts: false,
        }
    }
}
