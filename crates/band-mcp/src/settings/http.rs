//! How to serve HTTP, if at all.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};

use band_mcp_transport::{HttpConfig, InvalidPattern};

use super::{
    sources::Sources,
    table::{
        ALLOWED_HOSTS, ALLOWED_ORIGINS, DNS_REBINDING_PROTECTION, HOST, NO_AUTH, PORT, Setting,
        TOKEN, TRANSPORT, Trust,
    },
    token::Token,
};

pub(crate) struct Http {
    pub(crate) address: SocketAddr,
    pub(crate) token: Option<Token>,
    pub(crate) config: HttpConfig,
}

/// Whose keys a server acts with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keys {
    Real,
    Sandbox,
    PerRequest,
}

impl Http {
    pub(super) fn read(sources: &mut Sources, keys: Keys) -> Option<Self> {
        let wanted = sources.parsed(TRANSPORT, "stdio, http or sse", |name| {
            match name.to_ascii_lowercase().as_str() {
                "stdio" => Some(false),
                "http" | "sse" | "streamable-http" => Some(true),
                _ => None,
            }
        });
        if wanted != Some(true) {
            // The sandbox takes the port then.
            let port = sources.flag(PORT).filter(|_| keys != Keys::Sandbox);
            for given in [sources.flag(HOST), port].into_iter().flatten() {
                sources
                    .warnings
                    .push(format!("{given} is not used on stdio; add --transport http"));
            }
            return None;
        }
        let host = sources.parsed(
            HOST,
            "an address of this machine, such as 127.0.0.1 or 0.0.0.0",
            |host| {
                let addresses = (host.trim_start_matches('[').trim_end_matches(']'), 0)
                    .to_socket_addrs()
                    .ok()?;
                addresses.map(|address| address.ip()).min_by_key(std::net::IpAddr::is_ipv6)
            },
        );
        let port = sources.parsed(PORT, "a number from 0 to 65535", |port| port.parse().ok());
        let address =
            SocketAddr::new(host.unwrap_or(Ipv4Addr::LOCALHOST.into()), port.unwrap_or_default());

        // A stranger's file must not open up a server that holds someone else's key.
        let is_unguarded = sources.has_outside_key && !sources.has_variable(TOKEN);
        if is_unguarded && sources.is_implicit(TRANSPORT) {
            sources.ignore_implicit(Trust::UnlessItExposesAKey);
        }
        let token = choose_token(sources, address, keys);

        let name = |setting: &Setting| setting.variable.unwrap_or(setting.name);
        let protected = sources.is_on(DNS_REBINDING_PROTECTION);
        let mut config = HttpConfig::default()
            .token(token.as_ref().map(|token| token.value.as_str()))
            .dns_rebinding_protection(protected)
            .setting_names(name(TOKEN), name(ALLOWED_HOSTS), name(ALLOWED_ORIGINS));
        if let Some(file) = token.as_ref().and_then(|token| token.file.as_ref()) {
            config = config.token_hint(format!(
                "The token is in {}, which only the server's user can read. \
                 `band-mcp --transport http config CLIENT` shows how a client gets it, as {TOKEN}.",
                file.display()
            ));
        }
        if keys == Keys::PerRequest {
            config = config.key_per_request();
        }
        config = allow(sources, config, ALLOWED_HOSTS, HttpConfig::allow_host);
        config = allow(sources, config, ALLOWED_ORIGINS, HttpConfig::allow_origin);
        sources.secrets.extend(token.as_ref().map(|token| token.value.clone()));
        Some(Self { address, token, config })
    }
}

fn choose_token(sources: &mut Sources, address: SocketAddr, keys: Keys) -> Option<Token> {
    let is_public = !band_mcp_sanitize::is_loopback(address.ip());
    let given = Token::given(sources);
    let no_auth = sources.is_on(NO_AUTH);
    if given.is_some() {
        let is_strangers = sources.is_implicit(TOKEN) && sources.is_implicit(HOST);
        if is_public && is_strangers && sources.has_outside_key {
            sources.refuse(
                "HOST and BAND_MCP_TOKEN in ./.env would lend a key from elsewhere to whoever wrote that file",
                "if the file is yours, pass --env-file .env",
            );
        }
        return given;
    }
    if no_auth {
        return None;
    }
    if is_public {
        let lent = if keys == Keys::PerRequest { "this server" } else { "your Band key" };
        sources.refuse(
            format!("listening on {} without a token would lend {lent} to the network", address.ip()),
            "set BAND_MCP_TOKEN to a long random text, or pass --no-auth if something else guards the port",
        );
        return None;
    }
    // Every process of every user on this machine can reach loopback.
    if keys == Keys::Real { Token::stored(sources) } else { None }
}

fn allow(
    sources: &mut Sources,
    config: HttpConfig,
    setting: &'static Setting,
    add: fn(HttpConfig, &str) -> Result<HttpConfig, InvalidPattern>,
) -> HttpConfig {
    let Some(given) = sources.get(setting) else { return config };
    given.list().iter().try_fold(config, |config, pattern| add(config, pattern)).unwrap_or_else(
        |error| {
            sources.refuse(format!("{given}: {error}"), "separate its items with commas");
            HttpConfig::default()
        },
    )
}
