//! What the crates of band-mcp do to untrusted text: redaction, limits on JSON, escaping of line
//! ends, and the test for loopback.
//!
//! ```
//! use band_mcp_sanitize::{hide_keys, redact};
//!
//! assert_eq!(redact("401 for open-sesame", &["open-sesame"]), "401 for [redacted]");
//! assert_eq!(hide_keys("unknown flag band_a_12345"), "unknown flag band_a_…");
//! ```

mod credentials;
mod json;
mod loopback;
mod names;
mod redact;
mod secret;
mod size;

pub use credentials::{MIN_CREDENTIAL_LENGTH, credentials_in};
pub use json::{
    MAX_JSON_TEXT_BYTES, MAX_JSON_VALUES, escape_line_ends, exceeds_value_limit,
    replace_lone_surrogates, replace_strings,
};
pub use loopback::{is_loopback, is_loopback_host};
pub use names::{
    AGENT_KEY_PREFIXES, USER_KEY_PREFIXES, is_band_key, is_credential_setting, is_secret_setting,
};
pub use redact::{Redactor, hide_keys, redact, redact_json};
pub use secret::{MIN_SECRET_LENGTH, Secret, filter, holds_secret, safe_cut};
pub use size::{MAX_ITEMS_BYTES, SizeBudget, count_fitting, fitting_start, sent_size};
