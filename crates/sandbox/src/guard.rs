//! Keeps web pages out: the keys are well known, and a message can start a program.

use std::net::IpAddr;

use http::{HeaderMap, HeaderValue, header, uri::Authority};

use crate::api::Refusal;

/// Which `Host` and `Origin` a request may carry.
pub(crate) struct Guard {
    pub is_on_loopback: bool,
    allowed: Vec<Pattern>,
}

/// A pattern that [`Sandbox::allow_host`](crate::Sandbox::allow_host) cannot use.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0:?} is none of `name`, `name:port`, `name:*` and `*`")]
pub struct InvalidHost(String);

/// `name`, `name:port` or `name:*`. A name of `*` stands for any.
struct Pattern {
    name: String,
    port: Port,
}

#[derive(PartialEq)]
enum Port {
    /// None given, or one that browsers leave out.
    Usual,
    Other(String),
    Any,
}

impl Guard {
    pub(crate) fn bound_to(address: IpAddr) -> Self {
        Self { is_on_loopback: address.to_canonical().is_loopback(), allowed: Vec::new() }
    }

    pub(crate) fn allow(&mut self, pattern: &str) -> Result<(), InvalidHost> {
        let text = without_scheme(pattern.trim()).trim_end_matches('/');
        let parsed = Pattern::new(text);
        if !parsed.is_valid() {
            return Err(InvalidHost(pattern.into()));
        }
        self.allowed.push(parsed);
        Ok(())
    }

    /// A browser always sends `Host`, so a request without one is no page's.
    pub(crate) fn check(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let refuse = |what| {
            let message = format!("The sandbox refuses this {what}; list it in ALLOWED_HOSTS");
            Err(Refusal::forbidden(message))
        };
        let all = |name| headers.get_all(name).into_iter().map(text);
        // Beyond loopback it is reached by names that it cannot know.
        if self.is_on_loopback && !all(header::HOST).all(|host| self.knows(host)) {
            return refuse("Host");
        }
        if !all(header::ORIGIN).all(|origin| self.knows(without_scheme(origin))) {
            return refuse("Origin");
        }
        Ok(())
    }

    fn knows(&self, host: &str) -> bool {
        let is_plain = host.parse::<Authority>().is_ok() && !host.contains(['@', '*']);
        let host = Pattern::new(host);
        is_plain && (host.is_loopback() || self.allowed.iter().any(|own| own.covers(&host)))
    }
}

impl Pattern {
    fn new(text: &str) -> Self {
        let (name, port) = match text.rsplit_once(':') {
            Some((name, port)) if !port.ends_with(']') => (name, port),
            _ => (text, ""),
        };
        let port = match port {
            "" if name == "*" => Port::Any,
            "" | "80" | "443" => Port::Usual,
            "*" => Port::Any,
            port => Port::Other(port.to_owned()),
        };
        Self { name: name.trim_matches(['[', ']']).trim_end_matches('.').to_lowercase(), port }
    }

    fn is_valid(&self) -> bool {
        let Self { name, port } = self;
        let is_name = !name.is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        (is_name || name == "*" || name.parse::<IpAddr>().is_ok())
            && !matches!(port, Port::Other(port) if port.parse::<u16>().is_err())
    }

    fn covers(&self, host: &Self) -> bool {
        (self.name == "*" || self.name == host.name)
            && (self.port == Port::Any || self.port == host.port)
    }

    fn is_loopback(&self) -> bool {
        let address = self.name.parse::<IpAddr>();
        self.name == "localhost" || address.is_ok_and(|ip| ip.to_canonical().is_loopback())
    }
}

fn text(value: &HeaderValue) -> &str {
    value.to_str().unwrap_or_default()
}

fn without_scheme(origin: &str) -> &str {
    origin.split_once("://").map_or(origin, |(_, host)| host)
}
