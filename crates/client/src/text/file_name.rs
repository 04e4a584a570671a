//! File names in a header that takes only printable ASCII.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');

/// A plain name stays as it is; any other is percent-encoded.
pub(crate) fn encode(name: &str) -> Cow<'_, str> {
    if is_plain(name) { name.into() } else { utf8_percent_encode(name, ESCAPED).into() }
}

/// Undoes [`encode`], and leaves alone a name that it cannot have made, such as `a%20b.txt`.
pub(crate) fn decode(name: &str) -> Cow<'_, str> {
    match percent_decode_str(name).decode_utf8() {
        Ok(decoded) if encode(&decoded) == name => decoded,
        _ => name.into(),
    }
}

/// ASCII that could not be taken for an encoded name, which holds `%25` or the escape of a high byte.
fn is_plain(name: &str) -> bool {
    name.is_ascii() && !name.contains("%25") && percent_decode_str(name).all(|byte| byte.is_ascii())
}

#[cfg(test)]
mod tests {
    use proptest::{
        prelude::*,
        test_runner::{Config, RngSeed},
    };

    use super::{decode, encode};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_name_comes_back_from_a_header(name in "(%|25|%C3%A9|%25|é|報| |a|\\.txt){1,8}") {
            let header = encode(&name);
            prop_assert!(header.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
            prop_assert_eq!(decode(&header), name.as_str());
        }
    }

    #[test]
    fn plain_names_are_left_alone() {
        assert_eq!(encode("50% off.txt"), "50% off.txt");
        assert_eq!(decode("a%20b.txt"), "a%20b.txt");
        assert_eq!(encode("é.txt"), "%C3%A9.txt");
    }
}
