//! Which `Host` and `Origin` a request may carry: the defence against DNS rebinding.

use std::{net::IpAddr, str::FromStr};

use band_mcp_sanitize::{is_loopback, is_loopback_host};

#[derive(Debug, Clone, Default)]
pub(super) struct Allowed {
    pub(super) hosts: Vec<Pattern>,
    pub(super) origins: Vec<Pattern>,
    pub(super) unchecked: bool,
    unlisted: Unlisted,
}

/// The hosts that are allowed without being listed.
#[derive(Debug, Clone, Copy, Default)]
enum Unlisted {
    #[default]
    Loopback,
    /// Any IP address too, since DNS rebinding needs a name.
    Addresses,
    /// Any host, since a page that rebinds a name still lacks the token.
    Anything,
}

impl Allowed {
    pub(super) fn bound_to(mut self, address: IpAddr, has_token: bool) -> Self {
        self.unlisted = match (is_loopback(address), has_token && self.hosts.is_empty()) {
            (true, _) => Unlisted::Loopback,
            (false, false) => Unlisted::Addresses,
            (false, true) => Unlisted::Anything,
        };
        self
    }

    pub(super) fn host(&self, host: &str) -> bool {
        self.unchecked
            || Pattern::exact(host).is_some_and(|given| {
                let unlisted = match self.unlisted {
                    Unlisted::Loopback => given.is_loopback(),
                    Unlisted::Addresses => {
                        given.is_loopback() || matches!(given.host, Host::Address(_))
                    }
                    Unlisted::Anything => true,
                };
                unlisted || self.hosts.iter().any(|pattern| pattern.covers(&given))
            })
    }

    pub(super) fn origin(&self, origin: &str) -> bool {
        self.unchecked
            || self.lists_origin(origin)
            || Pattern::exact(origin).is_some_and(|origin| origin.is_loopback())
    }

    pub(super) fn lists_origin(&self, origin: &str) -> bool {
        Pattern::exact(origin)
            .is_some_and(|origin| self.origins.iter().any(|own| own.covers(&origin)))
    }
}

/// The text is no host or origin pattern.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0:?} is not of the form `name`, `name:port` or `name:*`, with an optional scheme")]
pub struct InvalidPattern(String);

#[derive(Debug, Clone)]
pub(super) struct Pattern {
    scheme: Option<String>,
    host: Host,
    port: Port,
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Host {
    /// In lower case.
    Name(String),
    Address(IpAddr),
    Any,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Port {
    /// No port, or 80 or 443, which browsers leave out.
    Usual,
    Number(u16),
    Any,
}

impl Pattern {
    /// Parses a header's value, in which no wildcard is allowed.
    fn exact(text: &str) -> Option<Self> {
        text.parse().ok().filter(|_| !text.contains('*'))
    }

    fn covers(&self, other: &Self) -> bool {
        let schemes = self.scheme.as_ref().zip(other.scheme.as_ref());
        schemes.is_none_or(|(ours, theirs)| ours == theirs)
            && (self.host == Host::Any || self.host == other.host)
            && (self.port == Port::Any || self.port == other.port)
    }

    fn is_loopback(&self) -> bool {
        match &self.host {
            Host::Name(name) => is_loopback_host(name),
            Host::Address(address) => is_loopback(*address),
            Host::Any => false,
        }
    }
}

impl FromStr for Pattern {
    type Err = InvalidPattern;

    fn from_str(given: &str) -> Result<Self, InvalidPattern> {
        let invalid = || InvalidPattern(given.chars().take(100).collect());
        let text = given.trim().trim_end_matches('/').to_ascii_lowercase();
        let (scheme, rest) = match text.split_once("://") {
            Some((scheme, rest)) => (Some(scheme.to_owned()), rest),
            None => (None, text.as_str()),
        };
        let (name, port) = match rest.strip_prefix('[') {
            Some(rest) => rest.split_once(']').ok_or_else(invalid)?,
            None if rest.parse::<IpAddr>().is_ok() => (rest, ""),
            None => rest.split_at(rest.find(':').unwrap_or(rest.len())),
        };
        let port = match port {
            "" if name == "*" => Port::Any,
            "" | ":" | ":80" | ":443" => Port::Usual,
            ":*" => Port::Any,
            port => Port::Number(
                port.strip_prefix(':').and_then(|n| n.parse().ok()).ok_or_else(invalid)?,
            ),
        };
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.:".contains(c);
        let host = match name.trim_end_matches('.') {
            "*" => Host::Any,
            name if name.is_empty() || !name.chars().all(is_allowed) => return Err(invalid()),
            name => name.parse().map_or_else(|_| Host::Name(name.into()), Host::Address),
        };
        Ok(Self { scheme, host, port })
    }
}

#[cfg(test)]
mod tests {
    use super::{Allowed, Pattern};

    fn allowed(bind: &str, has_token: bool, hosts: &[&str]) -> Allowed {
        let hosts = hosts.iter().map(|host| host.parse().unwrap()).collect();
        Allowed { hosts, ..Allowed::default() }.bound_to(bind.parse().unwrap(), has_token)
    }

    #[test]
    fn the_rule_follows_the_bind_address_and_the_token() {
        assert!(allowed("0.0.0.0", true, &[]).host("host.docker.internal:4000"));
        assert!(!allowed("0.0.0.0", true, &["band"]).host("other.test"));
        assert!(!allowed("0.0.0.0", false, &[]).host("other.test"));
        assert!(allowed("0.0.0.0", false, &[]).host("192.0.2.1:8000"));
    }

    #[test]
    fn a_star_stands_for_any_port_or_none() {
        let allowed = allowed("::1", false, &["band:*", "Fixed:9000", "bare"]);
        for host in ["band", "band:1", "fixed:9000", "bare", "bare:443"] {
            assert!(allowed.host(host), "{host}");
        }
        for host in ["fixed", "fixed:9001", "bare:8000"] {
            assert!(!allowed.host(host), "{host}");
        }
        assert!("band/mcp".parse::<Pattern>().is_err());
    }
}
