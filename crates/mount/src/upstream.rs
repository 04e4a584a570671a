//! Describing a server to mount.

use std::{collections::HashSet, io, path::PathBuf, sync::Arc};

/// An MCP server to mount, and how to reach it. Nothing is checked until
/// [`Mounts::start`](crate::Mounts::start).
///
/// ```
/// use band_mcp_mount::Upstream;
///
/// let servers: [Upstream; 2] = [
///     Upstream::http("weather", "https://weather.example/mcp")
///         .header("X-Team", "blue")
///         .rotating_header("X-Cluster", || std::fs::read_to_string("/run/secrets/token"))
///         .into(),
///     Upstream::stdio("notes", "npx").args(["-y", "notes-mcp"]).env("NOTES_TOKEN", "…").into(),
/// ];
/// assert_eq!(format!("{:?}", servers[0]), r#"Upstream { name: "weather", .. }"#);
/// ```
#[derive(derive_more::Debug, Clone)]
#[debug("Upstream {{ name: {:?}, .. }}", self.name())]
pub struct Upstream {
    pub(crate) kind: Kind,
    pub(crate) options: ToolOptions,
}

/// Which of a server's tools are listed, and in what form.
#[derive(Clone, Default)]
pub(crate) struct ToolOptions {
    included: Option<HashSet<String>>,
    excluded: HashSet<String>,
    pub(crate) flat_schemas: bool,
}

impl ToolOptions {
    pub(crate) fn selects(&self, tool: &str) -> bool {
        !self.excluded.contains(tool) && self.included.as_ref().is_none_or(|all| all.contains(tool))
    }
}

#[derive(Clone)]
pub(crate) enum Kind {
    Http(HttpUpstream),
    Stdio(StdioUpstream),
}

impl Upstream {
    /// A server that speaks streamable HTTP at `url`.
    pub fn http(name: &str, url: &str) -> HttpUpstream {
        HttpUpstream { name: name.into(), url: url.into(), headers: Vec::new() }
    }

    /// A server that `command` starts, and that speaks on its stdin and stdout. No shell is involved.
    ///
    /// It inherits only the variables that programs need to run, such as `PATH` and `HOME`.
    pub fn stdio(name: &str, command: &str) -> StdioUpstream {
        let (name, command) = (name.into(), command.into());
        StdioUpstream { name, command, args: Vec::new(), env: Vec::new(), current_dir: None }
    }

    /// Offers only the tools with these names, as the server spells them. An empty list offers none,
    /// and a second list narrows the first.
    ///
    /// ```
    /// use band_mcp_mount::Upstream;
    ///
    /// let files = Upstream::stdio("files", "./files-server").current_dir("/srv/plans");
    /// let files = Upstream::from(files).include_tools(["read_file", "list_folder"]);
    /// ```
    #[must_use]
    pub fn include_tools(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let earlier = self.options.included.take();
        let names = names.into_iter().map(Into::into);
        let names = names.filter(|name| earlier.as_ref().is_none_or(|all| all.contains(name)));
        self.options.included = Some(names.collect());
        self
    }

    /// Hides the tools with these names, as the server spells them, even if they are included.
    #[must_use]
    pub fn exclude_tools(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.options.excluded.extend(names.into_iter().map(Into::into));
        self
    }

    /// Lists its schemas with one `type` a node and no unions, nulls or references, for a model
    /// provider that takes no others. The model is then not told all that a tool takes.
    #[must_use]
    pub fn flat_schemas(mut self) -> Self {
        self.options.flat_schemas = true;
        self
    }

    pub(crate) fn name(&self) -> &str {
        match &self.kind {
            Kind::Http(HttpUpstream { name, .. }) | Kind::Stdio(StdioUpstream { name, .. }) => name,
        }
    }
}

/// An [`Upstream`] on HTTP.
#[derive(derive_more::Debug, Clone)]
#[must_use]
#[debug("HttpUpstream {{ name: {name:?}, .. }}")]
pub struct HttpUpstream {
    name: String,
    pub(crate) url: String,
    pub(crate) headers: Vec<(String, Source)>,
}

/// Where the value of a header comes from.
#[derive(Clone)]
pub(crate) enum Source {
    Fixed(String),
    Bearer(String),
    Rotating(Rotating),
}

pub(crate) type Rotating = Arc<dyn Fn() -> io::Result<String> + Send + Sync>;

impl HttpUpstream {
    /// Sends this header with every request.
    pub fn header(self, name: &str, value: &str) -> Self {
        self.with(name, Source::Fixed(value.into()))
    }

    /// Sends `Authorization: Bearer <token>` with every request.
    pub fn bearer(self, token: &str) -> Self {
        self.with("Authorization", Source::Bearer(token.into()))
    }

    /// Sends this header with what `value` gives for each request, less the white space around it.
    ///
    /// `value` may block. If it fails, the request is not sent.
    pub fn rotating_header(
        self,
        name: &str,
        value: impl Fn() -> io::Result<String> + Send + Sync + 'static,
    ) -> Self {
        self.with(name, Source::Rotating(Arc::new(value)))
    }

    fn with(mut self, name: &str, source: Source) -> Self {
        self.headers.push((name.into(), source));
        self
    }
}

/// An [`Upstream`] that runs as a child process.
#[derive(derive_more::Debug, Clone)]
#[must_use]
#[debug("StdioUpstream {{ name: {name:?}, .. }}")]
pub struct StdioUpstream {
    name: String,
    pub(crate) command: String,
    pub(crate) args: Vec<String>,
    pub(crate) env: Vec<(String, String)>,
    pub(crate) current_dir: Option<PathBuf>,
}

impl StdioUpstream {
    /// Adds arguments to the command.
    pub fn args(mut self, args: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets a variable in the child's environment.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Starts the child in `folder`, where a relative command is then looked for too.
    pub fn current_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.current_dir = Some(folder.into());
        self
    }
}

impl From<HttpUpstream> for Upstream {
    fn from(server: HttpUpstream) -> Self {
        Self { kind: Kind::Http(server), options: ToolOptions::default() }
    }
}

impl From<StdioUpstream> for Upstream {
    fn from(server: StdioUpstream) -> Self {
        Self { kind: Kind::Stdio(server), options: ToolOptions::default() }
    }
}
