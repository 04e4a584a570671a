//! Any `after` token is refused, or is a position that goes on to skip and repeat no message.
#![no_main]

#[allow(dead_code)]
#[path = "../../crates/client/src/position.rs"]
mod position;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use libfuzzer_sys::{
    arbitrary::{self, Arbitrary},
    fuzz_target,
};
use position::{Position, Stamp};
use sha2::{Digest, Sha256};

#[derive(Debug, Arbitrary)]
struct Input<'a> {
    text: &'a str,
    /// A token less its check, which the target adds, since a fuzzer would never hit on it.
    body: &'a [u8],
    polls: Vec<Poll>,
}

#[derive(Debug, Arbitrary)]
struct Poll {
    /// When each new message was sent, from the floor, in a unit of `2^scale` milliseconds.
    offsets: Vec<i16>,
    scale: u8,
    room: u8,
}

fuzz_target!(|input: Input| {
    let check = Sha256::new().chain_update(input.body).chain_update("room").finalize();
    let forged = URL_SAFE_NO_PAD.encode([input.body, &check[..4]].concat());
    let opened =
        [input.text, &forged].into_iter().find_map(|token| Position::decode(token, "room"));
    let mut position = opened.unwrap_or_else(|| Position::after([]));
    let (mut delivered, mut timeline) = (Vec::new(), Vec::new());

    for Poll { offsets, scale, room } in input.polls.into_iter().take(16) {
        let floor = position.floor();
        for offset in offsets.into_iter().take(64) {
            let at = floor + (i64::from(offset) << (scale % 40));
            timeline.push(Stamp::new(at, &timeline.len().to_string()));
        }
        let mut new: Vec<_> = timeline.iter().copied().filter(|&it| position.is_new(it)).collect();
        new.sort_by_key(|stamp| stamp.at());
        let held_back = new.split_off(new.len().min(room.into()));
        position.advance(new.iter().copied(), held_back.first().copied());
        delivered.extend(new);

        let token = position.encode("room");
        assert_eq!(Position::decode(&token, "room").as_ref(), Some(&position));
        assert!(position.floor() >= floor);
        assert!(
            delivered.iter().all(|&stamp| !position.is_new(stamp)),
            "a message would be repeated"
        );
        assert!(
            held_back.iter().all(|&stamp| position.is_new(stamp)),
            "a message would be skipped"
        );
    }
});
