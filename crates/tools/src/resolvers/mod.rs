//! Resolvers that serve any room, and keep the state of those that were used last.

mod caching;
mod tenant;

pub use caching::CachingResolver;
pub use tenant::TenantResolver;

fn count_lookup(is_hit: bool) {
    let result = if is_hit { "hit" } else { "miss" };
    metrics::counter!("band_mcp_room_cache_total", "result" => result).increment(1);
}
