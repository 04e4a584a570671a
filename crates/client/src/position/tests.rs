use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::{Position, Stamp, WINDOW_MESSAGES, WINDOW_MS};

#[derive(Debug, Clone)]
enum Step {
    /// A message commits, `gap` after the newest or, if that is negative, behind it.
    Commit { gap: i64 },
    /// The reader polls, and takes at most this many messages.
    Poll { limit: usize },
}

fn step() -> impl Strategy<Value = Step> {
    let gap = prop_oneof![Just(0), -3..3_i64, -WINDOW_MS..=0, 0..2 * WINDOW_MS];
    prop_oneof![
        6 => gap.prop_map(|gap| Step::Commit { gap }),
        1 => (1..120_usize).prop_map(|limit| Step::Poll { limit }),
    ]
}

/// Delivers as a wait does, through a token, as if each poll were another process's.
fn poll(token: &mut String, timeline: &[Stamp], limit: usize) -> Vec<Stamp> {
    let mut position = Position::decode(token, "room").unwrap();
    let mut new: Vec<_> =
        timeline.iter().copied().filter(|&stamp| position.is_new(stamp)).collect();
    new.sort_by_key(|stamp| stamp.at);
    let held_back = new.get(limit).copied();
    new.truncate(limit);
    position.advance(new.iter().copied(), held_back);
    *token = position.encode("room");
    assert_eq!(Position::decode(token, "room"), Some(position));
    new
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn within_the_window_any_order_of_commits_and_polls_delivers_each_message_once(
        steps in prop::collection::vec(step(), 0..400),
    ) {
        let (mut timeline, mut delivered) = (Vec::<Stamp>::new(), Vec::new());
        let (mut token, mut newest) = (Position::after([]).encode("room"), 1_772_600_000_000);
        for step in steps {
            match step {
                Step::Commit { gap } => {
                    let stamp = Stamp::new(newest + gap, &timeline.len().to_string());
                    if timeline.iter().filter(|other| other.at > stamp.at).count() < WINDOW_MESSAGES {
                        newest = newest.max(stamp.at);
                        timeline.push(stamp);
                    }
                }
                Step::Poll { limit } => delivered.extend(poll(&mut token, &timeline, limit)),
            }
        }
        delivered.extend(poll(&mut token, &timeline, usize::MAX));
        delivered.sort_by_key(|stamp| stamp.id);
        timeline.sort_by_key(|stamp| stamp.id);
        prop_assert_eq!(delivered, timeline);
    }

    #[test]
    fn a_token_with_a_slip_in_it_is_refused(position in 0..30_usize, slip in "[A-Za-z0-9]") {
        let token = Position::after([Stamp::new(5_000, "a"), Stamp::new(6_000, "b")]).encode("room");
        let mut damaged = token.clone();
        damaged.replace_range(position..=position, &slip);
        prop_assert_eq!(Position::decode(&damaged, "room").is_some(), damaged == token);
    }
}

#[test]
fn a_token_stays_short_after_a_burst_and_belongs_to_its_conversation() {
    let token = Position::after((0..5_000).map(|n| Stamp::new(n, &n.to_string()))).encode("room");
    assert!(token.len() < 400, "{}", token.len());
    assert!(Position::decode(&token, "another room").is_none());
}

/// Users keep tokens across upgrades, so this one must open for ever.
#[test]
fn version_1_keeps_its_meaning() {
    let position = Position::decode("AQGctzCToOphcgh5TD14jzE", "agent lobby").unwrap();
    assert!(!position.is_new(Stamp::new(1_772_600_000_000, "seen")));
    assert!(position.is_new(Stamp::new(1_772_600_000_000 - WINDOW_MS, "late")));
    assert!(!position.is_new(Stamp::new(1_772_600_000_000 - WINDOW_MS - 1, "too late")));
}
