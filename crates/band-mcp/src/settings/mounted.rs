//! The servers to mount.

use std::path::PathBuf;

use band_mcp_transport::client::Upstream;

use super::{
    servers::{self, Address, HeaderValue, Server},
    sources::Sources,
    table::{SERVERS, SERVICE_ACCOUNT_TOKEN_FILE},
    text::read_secret,
};

#[derive(Default)]
pub(crate) struct MountedServers {
    servers: Vec<Server>,
    token_file: PathBuf,
}

impl MountedServers {
    pub(super) fn read(sources: &mut Sources) -> Self {
        let Some(given) = sources.get(SERVERS) else { return Self::default() };
        let servers = servers::parse(&given.raw).unwrap_or_else(|fault| {
            sources.refuse(
                format!("{given}: {fault}"),
                r#"it takes [{"name": "a", "url": "https://…"}, {"name": "b", "command": "…", "args": ["…"]}]"#,
            );
            Vec::new()
        });
        if given.raw.contains("${") {
            sources
                .warnings
                .push(format!("{given} holds a `${{…}}` placeholder, which is not expanded"));
        }
        let mut needs_token = false;
        for Server { name, address, ignored } in &servers {
            if !ignored.is_empty() {
                let fields = ignored.join(", ");
                sources
                    .warnings
                    .push(format!("{given}: the server {name:?} has unknown fields: {fields}"));
            }
            if let Address::Http { headers, .. } = address {
                needs_token |=
                    headers.iter().any(|(_, value)| *value == HeaderValue::ServiceAccountToken);
            }
        }
        let mut token_file = PathBuf::new();
        if needs_token && let Some(file) = sources.get(SERVICE_ACCOUNT_TOKEN_FILE) {
            token_file = file.path();
            match read_secret(&token_file) {
                Ok(token) => sources.secrets.push(token),
                Err(error) => sources.refuse(
                    format!("{given} asks for the service account's token, whose file cannot be read: {error}"),
                    format!("mount it at {}, or set {} to its path", file.setting.default, file.setting),
                ),
            }
        }
        Self { servers, token_file }
    }

    pub(crate) fn upstreams(&self) -> impl Iterator<Item = Upstream> {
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
