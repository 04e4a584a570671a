//! The filter for the secrets that the process holds. The list is the process's, so each test has its own words.

use band_mcp_sanitize::{Secret, credentials_in, filter, holds_secret, is_band_key, safe_cut};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::json;

#[test]
fn a_secret_is_hidden_until_its_last_holder_is_gone() {
    let (first, second) = (Secret::new("held-by-two"), Secret::new("held-by-two"));
    drop(first);
    assert_eq!(filter("<held-by-two>"), "<[redacted]>");
    drop(second);
    assert!(!holds_secret(b"<held-by-two>"));
}

#[test]
fn it_is_hidden_as_json_and_urls_spell_it() {
    let _secret = Secret::new(r#"a "quoted" pass/word"#);
    let once = json!({"found": r#"a "quoted" pass/word"#}).to_string();
    assert_eq!(filter(&once), r#"{"found":"[redacted]"}"#);
    assert_eq!(filter(&json!(once).to_string()), r#""{\"found\":\"[redacted]\"}""#);
    assert_eq!(filter("?p=a%20%22quoted%22%20pass%2Fword&q"), "?p=[redacted]&q");
}

#[test]
fn a_short_text_and_the_start_of_a_secret_are_ordinary() {
    let _secrets = [Secret::new("tiny"), Secret::new("the-start-of-something")];
    for text in ["tiny", "the-start-of-some", "the-start-of-something-else".get(4..).unwrap()] {
        assert_eq!(filter(text), text);
    }
}

#[test]
fn a_variable_gives_its_credential_and_nothing_ordinary() {
    let pem =
        "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEF\n-----END PRIVATE KEY-----";
    for (name, value, text) in [
        ("MODEL_API_KEY", " sk-0123456789abcdefghij ", "sk-0123456789abcdefghij"),
        ("aws_secret_access_key", "/K7MDENG/bPxRfiCY0123456789", "/K7MDENG/bPxRfiCY0123456789"),
        ("AUTHORIZATION", "Bearer 0123456789-0123456789", "0123456789-0123456789"),
        ("DATABASE_URL", "pg://app:long%2Dand%2Drandom-0123456@a,b/db", "long-and-random-0123456"),
        ("CACHE", "redis://:un/escaped@0123456789ab@host", "un/escaped@0123456789ab"),
        ("SIGNING_KEY", pem, "MIIEvQIBADANBgkqhkiG9w0BAQEF"),
    ] {
        let _hidden = credentials_in(name, value);
        assert_eq!(filter(text), "[redacted]", "{name}");
        assert!(!holds_secret(b"-----BEGIN PRIVATE KEY-----"));
    }
    for (name, value) in [
        ("DB_PASSWORD", "postgres"),
        ("DATABASE_URL", "postgres://postgres:postgres@localhost/orchard"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/orchard/Account-2.json"),
        ("SSH_PRIVATE_KEY", "~/.ssh/id_ed25519_for_work"),
        ("TLS_KEY", r"C:\Users\Dana\Keys\orchard"),
        ("TOKEN_FILE", "a-name-that-is-long-enough"),
        ("PROJECT_KEY", "the-orchard-project-of-dana"),
        ("HOMEPAGE", "https://example.com/people:all-of-them-by-name/@dana"),
    ] {
        assert!(credentials_in(name, value).is_empty(), "{name}");
    }
}

#[test]
fn a_template_is_no_key() {
    assert!(is_band_key("band_a_x/1") && is_band_key("thnv_u_2"));
    assert!(!["band_a_", "band_a_…", "band_a_x y", "band_ask"].into_iter().any(is_band_key));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(20), failure_persistence: None, ..Config::default() })]

    /// The two secrets overlap, and the other pieces nearly spell them.
    #[test]
    fn a_stream_that_is_cut_safely_hides_what_the_whole_text_does(
        text in "(0101-xyxy-2|xyxy-2323-z|0101-xyxy-2323-z|0101-xyx|2323-z| |q){0,12}",
        chunk in 1..20_usize,
    ) {
        let _secrets = [Secret::new("0101-xyxy-2"), Secret::new("xyxy-2323-z")];
        let (mut unread, mut filtered) = (String::new(), String::new());
        for piece in text.as_bytes().chunks(chunk) {
            unread.push_str(str::from_utf8(piece).unwrap());
            let start: String = unread.drain(..safe_cut(unread.as_bytes())).collect();
            filtered.push_str(&filter(&start));
        }
        filtered.push_str(&filter(&unread));
        prop_assert_eq!(&filtered, &filter(&text));
        prop_assert!(!filtered.contains("0101-xyxy-2") && !filtered.contains("xyxy-2323-z"));
    }

    #[test]
    fn text_without_a_secret_is_never_altered(text in "(ordinary-secre|t?|\\PC){0,20}") {
        let _secret = Secret::new("ordinary-secret!");
        prop_assume!(!text.contains("ordinary-secret!"));
        prop_assert_eq!(filter(&text), text.as_str());
    }
}

#[test]
fn a_name_with_a_secrets_word_inside_counts_if_its_value_looks_random() {
    for (name, value, is_hidden) in [
        ("SECRET_KEY_BASE", "9f86d081884c7d659a2feaa0c55ad015", true),
        ("GH_TOKEN_RO", "ghp_16C7e42F292c6912E7710c838347Ae178B4a", true),
        ("TOKEN_URL", "https://example.com/9f86d081884c7d659a2feaa0", false),
        ("AUTH_TENANT", "2c9e0a25-85dc-4406-989a-3724f0027811", false),
        ("KEY_VAULT_NAME", "production-vault-westeurope-01", false),
        ("GIT_COMMIT", "b5bb9d8014a0f9b1d61e21e796d78dccdf1352f2", false),
    ] {
        assert_eq!(!credentials_in(name, value).is_empty(), is_hidden, "{name}");
    }
}
