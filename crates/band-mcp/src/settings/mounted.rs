//! The servers to mount.

use std::{
    cell::RefCell,
    collections::BTreeSet,
    env,
    path::{Path, PathBuf},
};

use band_mcp_mount::Upstream;
use band_mcp_sanitize::is_secret_setting;

use super::{
    dotenv,
    servers::{self, Address, HeaderValue, Parsed, Program, Server},
    sources::{Given, Sources},
    table::{SERVERS, SERVERS_FILE, SERVICE_ACCOUNT_TOKEN_FILE},
    text::{expand_home, read_file, read_secret},
};

const FORMS: &str = r#"it takes an MCP client's configuration, or [{"name": "a", "url": "https://…"}, {"name": "b", "command": "…", "args": ["…"]}]"#;

/// Tells a child which files of servers its ancestors have mounted. A client's file often lists this very
/// server, which would otherwise start itself without end.
const MOUNTED_FILES: &str = "BAND_MCP_MOUNTED_FILES";

#[derive(Default)]
pub(crate) struct MountedServers {
    servers: Vec<Server>,
    token_file: PathBuf,
    /// The setting that describes them, as an error names it.
    pub(crate) setting: String,
    /// The variables of the environment that have filled their placeholders.
    pub(crate) variables: BTreeSet<String>,
}

impl MountedServers {
    pub(super) fn read(sources: &mut Sources) -> Self {
        let Some(given) = choose_setting(sources) else { return Self::default() };
        let mut mounted = Self { setting: given.to_string(), ..Self::default() };
        if let Err(fault) = mounted.load(sources, &given) {
            sources.refuse(format!("{given}: {fault}"), FORMS);
        }
        let is_token = |(_, value): &(_, _)| *value == HeaderValue::ServiceAccountToken;
        let needs_token = mounted.servers.iter().any(
            |it| matches!(&it.address, Address::Http { headers, .. } if headers.iter().any(is_token)),
        );
        if needs_token && let Some(file) = sources.get(SERVICE_ACCOUNT_TOKEN_FILE) {
            mounted.token_file = file.path();
            match read_secret(&mounted.token_file) {
                Ok(token) => sources.secrets.push(token),
                Err(error) => sources.refuse(
                    format!("{given} asks for the service account's token, whose file cannot be read: {error}"),
                    format!("mount it at {}, or set {} to its path", file.setting.default, file.setting),
                ),
            }
        }
        mounted
    }

    fn load(&mut self, sources: &mut Sources, given: &Given) -> Result<(), String> {
        let path = (given.setting == SERVERS_FILE).then(|| given.path());
        let text = path.as_deref().map_or_else(|| Ok(given.raw.clone()), read_file);
        let text = text.map_err(|error| format!("its file cannot be read: {error}"))?;
        let file = path.and_then(|path| path.canonicalize().ok());

        let filled = RefCell::new(Vec::new());
        let lookup = |name: &str| {
            editor_variable(name, file.as_deref()).or_else(|| {
                let value = sources.variable_for_others(name)?;
                filled.borrow_mut().push((name.to_owned(), value.clone()));
                Some(value)
            })
        };
        let Parsed { servers, warnings } = servers::parse(&text, &lookup)?;
        self.servers = servers;
        sources.warnings.extend(warnings.iter().map(|warning| format!("{given}: {warning}")));
        for Server { name, address, .. } in &mut self.servers {
            if let Address::Stdio(program) = address {
                add_env_file(program, sources).map_err(|fault| {
                    format!("the server {name:?} has an `envFile` that cannot be read: {fault}")
                })?;
            }
        }
        for (name, value) in filled.into_inner() {
            sources.secrets.extend(is_secret_setting(&name).then_some(value));
            self.variables.extend(env::var_os(&name).map(|_| name));
        }
        file.map_or(Ok(()), |file| self.leave_out_ourselves(&file))
    }

    fn leave_out_ourselves(&mut self, file: &Path) -> Result<(), String> {
        let inherited = env::var_os(MOUNTED_FILES).unwrap_or_default();
        let mut files: Vec<_> = env::split_paths(&inherited).collect();
        if files.iter().any(|mounted| mounted == file) {
            return Err("this server was started from that very file".into());
        }
        files.push(file.into());
        let files = env::join_paths(files).unwrap_or(inherited).to_string_lossy().into_owned();
        let names_the_file = |(name, value): &(String, String)| {
            SERVERS_FILE.variable == Some(name)
                && expand_home(value).canonicalize().is_ok_and(|named| named == file)
        };
        self.servers.retain_mut(|server| {
            let Address::Stdio(Program { env, .. }) = &mut server.address else { return true };
            env.push((MOUNTED_FILES.into(), files.clone()));
            !env.iter().any(names_the_file)
        });
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.servers.is_empty()
    }

    pub(crate) fn upstreams(&self) -> impl Iterator<Item = Upstream> {
        self.servers.iter().map(|server| {
            let upstream = match &server.address {
                Address::Http { url, headers } => self.over_http(&server.name, url, headers),
                Address::Stdio(program) => over_stdio(&server.name, program),
            };
            let upstream = server.included_tools.iter().fold(upstream, Upstream::include_tools);
            let upstream = upstream.exclude_tools(&server.excluded_tools);
            if server.flat_schemas { upstream.flat_schemas() } else { upstream }
        })
    }

    fn over_http(&self, name: &str, url: &str, headers: &[(String, HeaderValue)]) -> Upstream {
        let server =
            headers.iter().fold(Upstream::http(name, url), |server, (name, value)| match value {
                HeaderValue::Fixed(value) => server.header(name, value),
                HeaderValue::ServiceAccountToken => {
                    let is_bearer = name.trim().eq_ignore_ascii_case("authorization");
                    let scheme = if is_bearer { "Bearer " } else { "" };
                    let file = self.token_file.clone();
                    server.rotating_header(name, move || {
                        Ok(format!("{scheme}{}", read_secret(&file)?))
                    })
                }
            });
        server.into()
    }
}

fn over_stdio(name: &str, Program { command, args, env, cwd, .. }: &Program) -> Upstream {
    let program = Upstream::stdio(name, command).args(args);
    let program = env.iter().fold(program, |program, (name, value)| program.env(name, value));
    cwd.iter().fold(program, |program, folder| program.current_dir(expand_home(folder))).into()
}

/// The JSON or the file: whichever comes from the stronger source.
fn choose_setting(sources: &mut Sources) -> Option<Given> {
    match (sources.get(SERVERS), sources.get(SERVERS_FILE)) {
        (Some(json), Some(file)) if json.origin == file.origin => {
            sources.refuse(format!("both {json} and {file} are set"), "unset one of them");
            None
        }
        (Some(json), Some(file)) => {
            let (loser, winner) =
                if json.origin < file.origin { (json, file) } else { (file, json) };
            sources.in_use.remove(loser.setting.name);
            Some(winner)
        }
        (json, file) => json.or(file),
    }
}

/// What VS Code and Cursor fill in themselves. The workspace is known only from a file inside it.
fn editor_variable(name: &str, file: Option<&Path>) -> Option<String> {
    let folder = match name {
        "userHome" => env::home_dir()?,
        "workspaceFolder" => {
            let settings = file?.parent()?;
            let is_editors = [".vscode", ".cursor"].iter().any(|name| settings.ends_with(name));
            settings.parent().filter(|_| is_editors)?.into()
        }
        _ => return None,
    };
    folder.into_os_string().into_string().ok()
}

/// Puts the file's variables below the entry's own. It is often the project's `.env`, which may hold our keys.
fn add_env_file(program: &mut Program, sources: &Sources) -> Result<(), String> {
    let Some(file) = &program.env_file else { return Ok(()) };
    let text = read_file(&expand_home(file)).map_err(|error| error.to_string())?;
    let mut env = Vec::new();
    for dotenv::Entry { line, name, value } in dotenv::parse(&text) {
        let value = value.map_err(|fault| format!("line {line}: {fault}"))?;
        if !sources.is_our_secret(&name, &value) {
            env.push((name, value));
        }
    }
    program.env.splice(..0, env);
    Ok(())
}
