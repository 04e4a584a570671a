//! What the user's agents have remembered.

use band_mcp_api::{Id, Path};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use validator::Validate;

use crate::catalogue::{
    arguments::{MemoryFilter, MemoryType},
    paging::Cursor,
    tool::{Cx, Outcome, Tool, destroys, human, reads, reply, writes},
};

const CHECK: &str = "look with band_get_user_memory";

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        reads("band_list_user_memories", list_user_memories).title("List my agents' memories"),
        reads("band_get_user_memory", get_user_memory).title("Read a memory as me"),
        destroys("band_supersede_user_memory", supersede_user_memory, CHECK)
            .title("Supersede a memory as me"),
        writes("band_archive_user_memory", archive_user_memory, CHECK)
            .title("Archive a memory as me"),
        writes("band_restore_user_memory", restore_user_memory, CHECK).title("Restore a memory"),
        destroys("band_delete_user_memory", delete_user_memory, CHECK).title("Delete a memory"),
    ]
}

/// Review what agents have remembered, as far as the user may see it. Returns a page of memories, each
/// with the agent that stored it.
#[derive(Deserialize, JsonSchema, Validate)]
struct ListUserMemories {
    #[serde(flatten)]
    filter: Filter,
    /// Same as `limit`
    #[validate(range(min = 1))]
    page_size: Option<u32>,
    #[serde(flatten)]
    #[validate(nested)]
    paging: Cursor,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Filter {
    #[serde(flatten)]
    common: MemoryFilter,
    /// Only this type
    #[serde(rename(serialize = "type"))]
    memory_type: Option<MemoryType>,
    /// Only those about the user, of their organization, or of a room
    scope: Option<ListedScope>,
    /// Only those from the room with this id
    chat_room_id: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ListedScope {
    AboutMe,
    Organization,
    Room,
    All,
}

async fn list_user_memories(input: ListUserMemories, cx: Cx) -> Outcome {
    let caller = human(&cx)?;
    let paging = input.paging.or_size(input.page_size);
    let page = paging.read(&caller, caller.get("memories").query(&input.filter)).await?;
    reply(&page)
}

/// Read one memory that the user may see. Returns it, with its source and subject.
#[derive(Deserialize, JsonSchema, Validate)]
struct GetUserMemory {
    /// The memory's `id`
    #[schemars(with = "String")]
    memory_id: Id,
}

async fn get_user_memory(input: GetUserMemory, cx: Cx) -> Outcome {
    let caller = human(&cx)?;
    let body = caller.read(caller.get(Path::from("memories") / &input.memory_id)).await?;
    reply(&body)
}

/// Mark a memory as no longer true, so that agents stop recalling it. Returns the memory.
#[derive(Deserialize, JsonSchema, Validate)]
struct SupersedeUserMemory {
    /// The memory's `id`
    #[schemars(with = "String")]
    memory_id: Id,
}

async fn supersede_user_memory(input: SupersedeUserMemory, cx: Cx) -> Outcome {
    change(&input.memory_id, "supersede", &cx).await
}

/// Put a memory aside until the user restores it. Returns the memory.
#[derive(Deserialize, JsonSchema, Validate)]
struct ArchiveUserMemory {
    /// The memory's `id`
    #[schemars(with = "String")]
    memory_id: Id,
}

async fn archive_user_memory(input: ArchiveUserMemory, cx: Cx) -> Outcome {
    change(&input.memory_id, "archive", &cx).await
}

/// Make an archived memory active again. Returns the memory.
#[derive(Deserialize, JsonSchema, Validate)]
struct RestoreUserMemory {
    /// The memory's `id`
    #[schemars(with = "String")]
    memory_id: Id,
}

async fn restore_user_memory(input: RestoreUserMemory, cx: Cx) -> Outcome {
    change(&input.memory_id, "restore", &cx).await
}

async fn change(memory: &Id, action: &'static str, cx: &Cx) -> Outcome {
    let caller = human(cx)?;
    let receipt = caller.write(caller.post(Path::from("memories") / memory / action)).await?;
    reply(&receipt)
}

/// Erase a memory for good; archive it instead if the user may want it back. Returns `deleted` and its id.
#[derive(Deserialize, JsonSchema, Validate)]
struct DeleteUserMemory {
    /// The memory's `id`
    #[schemars(with = "String")]
    memory_id: Id,
}

async fn delete_user_memory(input: DeleteUserMemory, cx: Cx) -> Outcome {
    let caller = human(&cx)?;
    caller.commit(caller.delete(Path::from("memories") / &input.memory_id)).await?;
    reply(&json!({"deleted": true, "id": input.memory_id}))
}
