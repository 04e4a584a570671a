//! The test for loopback.

use std::net::IpAddr;

/// Whether `address` is loopback, also as an IPv4 address mapped into IPv6.
pub fn is_loopback(address: IpAddr) -> bool {
    address.to_canonical().is_loopback()
}

/// Whether `host`, without a port, is `localhost` or a loopback address.
///
/// A name such as `app.localhost` is not, since some resolvers ask DNS for it.
pub fn is_loopback_host(host: &str) -> bool {
    host.trim_end_matches('.').eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(is_loopback)
}
