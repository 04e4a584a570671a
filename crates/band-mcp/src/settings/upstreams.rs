//! The other servers to mount.

use std::path::PathBuf;

use band_mcp_transport::client::Upstream;

use super::{
    Reader,
    servers::{self, Address, HeaderValue, Server},
    sources,
    text::read_secret,
};

const TOKEN_VARIABLE: &str = "BAND_MCP_SERVICE_ACCOUNT_TOKEN_FILE";
const KUBERNETES_TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";

#[derive(Default)]
pub(crate) struct Upstreams {
    servers: Vec<Server>,
    token_file: PathBuf,
}

impl Upstreams {
    pub(super) fn read(reader: &mut Reader) -> Self {
        let Some(given) = reader.sources.get("BAND_MCP_SERVERS") else { return Self::default() };
        reader.inherit("BAND_MCP_SERVERS", None, Some(given.origin));
        let servers = servers::parse(&given.raw).unwrap_or_else(|fault| {
            reader.sources.refuse(
                format!("{given}: {fault}"),
                r#"it takes [{"name": "a", "url": "https://…"}, {"name": "b", "command": "…", "args": ["…"]}]"#,
            );
            Vec::new()
        });
        if given.raw.contains("${") {
            reader
                .sources
                .warnings
                .push(format!("{given} holds a `${{…}}` placeholder, which is not expanded"));
        }
        let mut needs_token = false;
        for Server { name, address, ignored } in &servers {
            if !ignored.is_empty() {
                let fields = ignored.join(", ");
                reader
                    .sources
                    .warnings
                    .push(format!("{given}: the server {name:?} has unknown fields: {fields}"));
            }
            if let Address::Http { headers, .. } = address {
                needs_token |=
                    headers.iter().any(|(_, value)| *value == HeaderValue::ServiceAccountToken);
            }
        }
        let mut token_file = PathBuf::from(KUBERNETES_TOKEN);
        if needs_token {
            if let Some(file) = reader.sources.get(TOKEN_VARIABLE) {
                token_file = sources::path(&file);
                reader.inherit_file(TOKEN_VARIABLE, &token_file, file.origin);
            }
            match read_secret(&token_file) {
                Ok(token) => reader.secrets.push(token),
                Err(error) => reader.sources.refuse(
                    format!("{given} asks for the service account's token, whose file cannot be read: {error}"),
                    format!("mount it at {KUBERNETES_TOKEN}, or set {TOKEN_VARIABLE} to its path"),
                ),
            }
        }
        Self { servers, token_file }
    }

    pub(crate) fn connections(&self) -> impl Iterator<Item = Upstream> {
        self.servers.iter().map(|Server { name, address, .. }| match address {
            Address::Stdio { command, args, env } => {
                let program = Upstream::stdio(name, command).args(args);
                env.iter().fold(program, |program, (name, value)| program.env(name, value)).into()
            }
            Address::Http { url, headers } => {
                let server =
                    headers.iter().fold(Upstream::http(name, url), |server, (name, value)| {
                        match value {
                            HeaderValue::Fixed(value) => server.header(name, value),
                            HeaderValue::ServiceAccountToken => {
                                let scheme = if name.trim().eq_ignore_ascii_case("authorization") {
                                    "Bearer "
                                } else {
                                    ""
                                };
                                let file = self.token_file.clone();
                                server.rotating_header(name, move || {
                                    Ok(format!("{scheme}{}", read_secret(&file)?))
                                })
                            }
                        }
                    });
                server.into()
            }
        })
    }
}
