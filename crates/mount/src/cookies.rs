//! One server's cookies, which a load balancer or a sign-in proxy may need back.

use cookie_store::CookieStore;
use http::HeaderValue;
use parking_lot::Mutex;
use url::Url;

const MAX_COOKIES: usize = 64;
const MAX_COOKIE_BYTES: usize = 4096;

/// reqwest's own jar would keep every cookie that a server cares to make up.
#[derive(Default)]
pub(crate) struct Cookies(Mutex<CookieStore>);

impl reqwest::cookie::CookieStore for Cookies {
    fn set_cookies(&self, headers: &mut dyn Iterator<Item = &HeaderValue>, url: &Url) {
        let mut store = self.0.lock();
        let headers = headers.filter(|header| header.len() <= MAX_COOKIE_BYTES);
        for header in headers.flat_map(HeaderValue::to_str) {
            if store.iter_any().count() >= MAX_COOKIES {
                store.clear();
            }
            // A browser too ignores a cookie that it cannot read.
            let _ = store.parse(header, url);
        }
    }

    fn cookies(&self, url: &Url) -> Option<HeaderValue> {
        let store = self.0.lock();
        let pairs = store.get_request_values(url).map(|(name, value)| format!("{name}={value}"));
        pairs.reduce(|header, pair| header + "; " + &pair)?.try_into().ok()
    }
}
