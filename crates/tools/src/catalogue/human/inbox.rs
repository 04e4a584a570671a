//! The user's tools for asking and waiting.

use band_mcp_engine::InRoom;
use schemars::JsonSchema;
use serde::Deserialize;
use validator::Validate;

use crate::catalogue::{
    advice::CHECK_MY_MESSAGE,
    arguments::NewMessage,
    checking::Check,
    tool::{Cx, Outcome, Tool, human, reads, writes},
    waiting::{Wait, WaitFor},
};

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        writes("band_ask_in_my_chat", ask_in_my_chat, CHECK_MY_MESSAGE)
            .title("Ask as me and await the answer")
            .posts(),
        reads("band_wait_in_my_chat", wait_in_my_chat).title("Wait for messages as me"),
        reads("band_check_my_inbox", check_my_inbox).title("Check my inbox"),
    ]
}

/// Post a question or a job in the user's name, and wait until everyone mentioned has spoken. Returns
/// `messages`: all that others said in the room meanwhile. If `timed_out`, do not ask again: give its
/// `after` and `waiting_for` to band_wait_in_my_chat.
#[derive(Deserialize, JsonSchema, Validate)]
struct AskInMyChat {
    #[serde(flatten)]
    #[validate(nested)]
    message: NewMessage,
    #[serde(flatten)]
    #[validate(nested)]
    wait: Wait,
}

async fn ask_in_my_chat(input: AskInMyChat, cx: Cx<InRoom>) -> Outcome {
    input.wait.ask(&cx, &human(&cx)?, &input.message.into()).await
}

/// Wait in one of the user's rooms until someone else speaks. Returns `messages`, and the `after` to pass
/// next time so that you miss and repeat none. `timed_out` only means that nothing came yet.
#[derive(Deserialize, JsonSchema, Validate)]
struct WaitInMyChat {
    #[serde(flatten)]
    #[validate(nested)]
    wait: WaitFor,
}

async fn wait_in_my_chat(input: WaitInMyChat, cx: Cx<InRoom>) -> Outcome {
    input.wait.run(&cx, &human(&cx)?).await
}

/// See who awaits the user, or wait until someone does: in each room's last 100 messages, those that
/// mention the user and came after the user last spoke there. Returns `messages`, each with its `chat_id`.
#[derive(Deserialize, JsonSchema, Validate)]
struct CheckMyInbox {
    #[serde(flatten)]
    #[validate(nested)]
    check: Check,
}

async fn check_my_inbox(input: CheckMyInbox, cx: Cx) -> Outcome {
    input.check.run(&cx, &human(&cx)?).await
}
