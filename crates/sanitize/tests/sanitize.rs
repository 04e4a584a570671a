//! What is hidden, what is left alone, and where the limits lie.

use band_mcp_sanitize::{
    MAX_JSON_VALUES, Redactor, escape_line_ends, exceeds_value_limit, hide_keys,
    is_credential_setting, is_loopback_host, is_secret_setting, redact, redact_json,
    replace_lone_surrogates,
};
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Map, Value, json};

fn shown(name: &str, value: &Value) -> Value {
    Redactor::default().object(&Map::from_iter([(name.into(), value.clone())]))[name].take()
}

#[test]
fn a_name_that_is_secret_as_a_field_is_secret_as_a_setting_too() {
    let names = "passphrase ssh_passphrase passwd newPassword X-Api-Key AWS_SECRET_ACCESS_KEY \
                 credentials SENTRY_DSN authToken2 Set-Cookie private_key client_secret";
    for name in names.split(' ') {
        assert_eq!(shown(name, &json!("sesame")), "[redacted]", "{name}");
        assert!(is_secret_setting(name), "{name}");
    }
}

#[test]
fn ordinary_arguments_are_shown() {
    for name in "key keys sort_key max_tokens author bypass private next_cursor pwd".split(' ') {
        assert_eq!(shown(name, &json!("ordinary")), "ordinary", "{name}");
    }
    assert_eq!(shown("has_passphrase", &json!(true)), true);
    assert_eq!(shown("token", &Value::Null), Value::Null);
}

#[test]
fn a_setting_is_secret_by_the_end_of_any_of_its_words() {
    for name in ["OPENAI_KEY", "--api-keys", "DB_PASS", "MYSQL_PWD", "GH_PAT", "TOKEN_FOR_CI"] {
        assert!(is_secret_setting(name), "{name}");
    }
    for name in ["GIT_AUTHOR_NAME", "--keyspace", "PATH", "--compat", ""] {
        assert!(!is_secret_setting(name), "{name}");
    }
}

#[test]
fn secrets_that_overlap_are_both_hidden_and_a_short_one_is_not() {
    let secrets = ["abcdefgh-1234", "1234-stuvwxyz", "short"];
    assert_eq!(redact("<abcdefgh-1234-stuvwxyz> short", &secrets), "<[redacted]> short");
}

#[test]
fn a_key_is_cut_to_its_prefix_for_its_owner_and_hidden_whole_from_others() {
    let text = "band_a_x/1, thnv_u_y+2= and band_a_z for band_add_participant";
    let cut = "band_a_…, thnv_u_… and band_a_… for band_add_participant";
    assert_eq!([hide_keys(text), hide_keys(cut)], [cut; 2]);
    assert_eq!(
        Redactor::default().text(text),
        "[redacted], [redacted] and [redacted] for band_add_participant"
    );
}

#[test]
fn values_are_counted_and_punctuation_in_strings_is_not() {
    let exceeds = |json: Value| exceeds_value_limit(json.to_string().as_bytes());
    assert!(!exceeds(json!(vec![0; MAX_JSON_VALUES - 1])));
    assert!(exceeds(json!(vec![0; MAX_JSON_VALUES])));
    assert!(!exceeds(json!(["\\", "\",:[".repeat(MAX_JSON_VALUES)])));
}

#[test]
fn loopback_is_known_in_every_spelling_and_its_look_alikes_are_not() {
    for host in ["localhost", "LocalHost.", "127.0.0.2", "::1", "[::1]", "[::ffff:127.0.0.1]"] {
        assert!(is_loopback_host(host), "{host}");
    }
    for host in ["app.localhost", "localhost.test", "127.0.0.1.test", "0.0.0.0", "[::]", ""] {
        assert!(!is_loopback_host(host), "{host}");
    }
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn no_secret_survives_and_the_text_around_it_does(
        secrets in prop::collection::vec("[XYÉ\"]{8,12}", 1..4),
        gaps in prop::collection::vec("[0-9 ]{0,3}", 1..8),
    ) {
        let pieces = gaps.iter().zip(secrets.iter().cycle());
        let text: String = pieces.flat_map(|(gap, secret)| [gap.as_str(), secret]).collect();
        let redacted = redact(&text, &secrets);

        prop_assert!(secrets.iter().all(|secret| !redacted.contains(secret)));
        let around = redacted.replace("[redacted]", "").replace(['X', 'Y', 'É', '"'], "");
        prop_assert_eq!(around, gaps.concat());

        let mut json = json!({&text: [&text, 1]});
        redact_json(&mut json, &secrets);
        prop_assert_eq!(json, json!({&*redacted: [&redacted, 1]}));
    }

    #[test]
    fn escaped_json_is_one_line_and_means_the_same(text in "[a\\\\é\n\u{85}\u{2028}\u{2029}]{0,12}") {
        let json = json!(text).to_string();
        let escaped = escape_line_ends(&json);

        let line_ends = ['\n', '\u{85}', '\u{2028}', '\u{2029}'];
        prop_assert!(!escaped.contains(line_ends));
        prop_assert_eq!(serde_json::from_str::<String>(&escaped).unwrap(), text);
    }
}

#[test]
fn only_half_a_surrogate_pair_is_replaced() {
    for (json, mended) in [
        (r"\ud83d\ude00", r"\ud83d\ude00"),
        (r"\uD83D", r"\ufffd"),
        (r"\ude00\ud83d\ud83d\ude00", r"\ufffd\ufffd\ud83d\ude00"),
        (r"\\ud83d \u00e9 \ud8 \", r"\\ud83d \u00e9 \ud8 \"),
    ] {
        assert_eq!(&*replace_lone_surrogates(json.as_bytes()), mended.as_bytes());
    }
}

#[test]
fn a_setting_that_only_mentions_a_secret_is_no_credential() {
    for name in ["Authorization", "X-Api-Key", "PGPASSWORD", "GITHUB_TOKEN_2", "--pat", "DB_PWD"] {
        assert!(is_credential_setting(name), "{name}");
    }
    for name in [
        "TOKEN_FILE",
        "SECRETS_REGION",
        "--auth-mode",
        "JIRA_PROJECT_KEY",
        "MAX_TOKENS",
        "PWD",
        "X-Team",
    ] {
        assert!(!is_credential_setting(name), "{name}");
    }
}
