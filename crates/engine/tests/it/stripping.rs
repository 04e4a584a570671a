//! Taking our blocks out of a replayed history.

use band_mcp_engine::activity::strip;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{
    activity::blocks,
    support::{answer, engine, seeded},
};

/// A use and its result, as an engine really gives them.
fn ours() -> Vec<Value> {
    let engine = engine([]);
    let mut activity = engine.activity();
    answer(&engine, "anything", ());
    blocks(&mut activity)
}

fn theirs() -> Vec<Value> {
    vec![
        json!({"type": "text", "text": "I saw bandmcp_1."}),
        json!({"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}),
        json!({"type": "mcp_tool_use", "id": "mcptoolu_1", "name": "a", "server_name": "band"}),
        json!({"type": "mcp_tool_result", "tool_use_id": "mcptoolu_1", "content": []}),
        json!({"type": "tool_use", "id": "bandmcp_1", "name": "a"}),
        json!({"type": "mcp_tool_use"}),
        json!("not a block"),
    ]
}

fn message(blocks: &[Value]) -> Value {
    json!({"role": "assistant", "content": blocks})
}

#[test]
fn a_message_that_holds_none_of_our_blocks_stays_whatever_its_shape() {
    let history = vec![json!({"content": "Hi"}), message(&[]), json!({"content": null}), json!(7)];
    let mut stripped = history.clone();

    strip(&mut stripped);

    assert_eq!(stripped, history);
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn ours_go_paired_or_orphaned_theirs_stay_and_no_message_is_left_empty(
        layout in prop::collection::vec(prop::collection::vec((any::<bool>(), 0..14_usize), 1..5), 0..6),
    ) {
        let (ours, theirs) = (ours(), theirs());
        let block = |&(is_ours, n): &(bool, usize)| {
            if is_ours { ours[n % ours.len()].clone() } else { theirs[n % theirs.len()].clone() }
        };
        let (mut history, mut expected) = (Vec::new(), Vec::new());
        for picks in &layout {
            history.push(message(&picks.iter().map(block).collect::<Vec<_>>()));
            let kept: Vec<_> = picks.iter().filter(|(is_ours, _)| !is_ours).map(block).collect();
            expected.extend((!kept.is_empty()).then(|| message(&kept)));
        }

        strip(&mut history);

        prop_assert_eq!(history, expected);
    }
}
