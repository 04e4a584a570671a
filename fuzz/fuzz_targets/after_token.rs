//! Any `after` token is refused, or is a mark that goes on to skip and repeat no message.
#![no_main]

#[allow(dead_code)]
#[path = "../../crates/tools/src/inbox/mark.rs"]
mod mark;

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use libfuzzer_sys::{
    arbitrary::{self, Arbitrary},
    fuzz_target,
};
use mark::{Mark, Stamp};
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
    let opened = [input.text, &forged].into_iter().find_map(|token| Mark::decode(token, "room"));
    let mut mark = opened.unwrap_or_else(|| Mark::after([]));
    let (mut delivered, mut timeline) = (Vec::new(), Vec::new());

    for Poll { offsets, scale, room } in input.polls.into_iter().take(16) {
        let floor = mark.floor();
        for offset in offsets.into_iter().take(64) {
            let at = floor + (i64::from(offset) << (scale % 40));
            timeline.push(Stamp::new(at, &timeline.len().to_string()));
        }
        let mut new: Vec<_> = timeline.iter().copied().filter(|&it| mark.is_new(it)).collect();
        new.sort_by_key(|stamp| stamp.at());
        let held_back = new.split_off(new.len().min(room.into()));
        mark.advance(new.iter().copied(), held_back.first().copied());
        delivered.extend(new);

        let token = mark.encode("room");
        assert_eq!(Mark::decode(&token, "room").as_ref(), Some(&mark));
        assert!(mark.floor() >= floor);
        assert!(delivered.iter().all(|&stamp| !mark.is_new(stamp)), "a message would be repeated");
        assert!(held_back.iter().all(|&stamp| mark.is_new(stamp)), "a message would be skipped");
    }
});
