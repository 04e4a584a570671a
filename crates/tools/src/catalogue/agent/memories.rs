//! What the agent keeps between conversations.

use band_mcp_api::{Id, Path};
use band_mcp_engine::JsonObject;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use validator::{Validate, ValidationError};

use crate::catalogue::{
    arguments::{MemoryFilter, MemorySegment, MemorySystem, MemoryType, number},
    json::present,
    paging::Cursor,
    rules::require,
    tool::{Cx, Outcome, Tool, agent, destroys, reads, reply, writes},
};

const CHECK_STATUS: &str = "read its status with band_get_memory";

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        reads("band_list_memories", list_memories).title("List memories"),
        writes("band_store_memory", store_memory, "search for it with band_list_memories")
            .title("Store a memory"),
        reads("band_get_memory", get_memory).title("Read a memory"),
        destroys("band_supersede_memory", supersede_memory, CHECK_STATUS)
            .title("Supersede a memory"),
        destroys("band_archive_memory", archive_memory, CHECK_STATUS).title("Archive a memory"),
    ]
}

/// Recall what you stored in earlier conversations; search here before you ask someone again or store a
/// duplicate. Returns a page of memories.
#[derive(Deserialize, JsonSchema, Validate)]
struct ListMemories {
    #[serde(flatten)]
    filter: Filter,
    /// Same as `limit`
    #[serde(default = "number::<50>")]
    #[validate(range(min = 1, max = 50))]
    page_size: u32,
    #[serde(flatten)]
    #[validate(nested)]
    paging: Cursor,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Filter {
    #[serde(flatten)]
    common: MemoryFilter,
    /// Only this type
    r#type: Option<MemoryType>,
    /// Only this audience
    scope: Option<ListedScope>,
    /// Only those about the user or agent with this id
    subject_id: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum ListedScope {
    Agent,
    Subject,
    Organization,
    All,
}

async fn list_memories(input: ListMemories, cx: Cx) -> Outcome {
    let caller = agent(&cx)?;
    let paging = input.paging.or_size(Some(input.page_size));
    let page = paging.read(&caller, caller.get("memories").query(&input.filter)).await?;
    reply(&page)
}

/// Keep a fact, an event or a way of working for later conversations. Returns the stored memory, with
/// its id.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
#[validate(schema(function = "is_consistent"))]
struct StoreMemory {
    /// What to remember, so that it stands alone
    content: String,
    /// Why it is worth keeping
    thought: String,
    /// `sensory` for raw input, `working` for the job at hand, `long_term` for what lasts
    system: MemorySystem,
    /// With `sensory`: iconic, echoic or haptic. Otherwise episodic (an event), semantic (a fact) or
    /// procedural (a method)
    r#type: MemoryType,
    /// What it concerns
    segment: MemorySegment,
    /// Who may recall it: you (`agent`), your organization's agents, or those of them that ask about the
    /// `subject`
    scope: StoredScope,
    /// Id of the user or agent that it is about; needed for the scope `subject`
    subject_id: Option<String>,
    /// `tags` and `references`, each a list of text
    metadata: Option<JsonObject>,
}

#[derive(Deserialize, Serialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum StoredScope {
    Agent,
    Subject,
    Organization,
}

fn is_consistent(memory: &StoreMemory) -> Result<(), ValidationError> {
    let sensed =
        matches!(memory.r#type, MemoryType::Iconic | MemoryType::Echoic | MemoryType::Haptic);
    match memory.system {
        MemorySystem::Sensory => {
            require(sensed, "In this `system`, `type` is iconic, echoic or haptic")
        }
        MemorySystem::Working | MemorySystem::LongTerm => {
            require(!sensed, "In this `system`, `type` is episodic, semantic or procedural")
        }
    }?;
    let has_subject = memory.scope != StoredScope::Subject || memory.subject_id.is_some();
    require(
        has_subject,
        "The scope `subject` needs a `subject_id`; without one, use the scope `agent`",
    )
}

async fn store_memory(input: StoreMemory, cx: Cx) -> Outcome {
    let caller = agent(&cx)?;
    let request = caller.post("memories").json(&json!({"memory": present(&input)}));
    let receipt = caller.write(request).await?;
    reply(&receipt.data())
}

/// Read one memory in full, whatever its status. Returns the memory.
#[derive(Deserialize, JsonSchema, Validate)]
struct GetMemory {
    /// The memory's `id`
    #[schemars(with = "String")]
    memory_id: Id,
}

async fn get_memory(input: GetMemory, cx: Cx) -> Outcome {
    let caller = agent(&cx)?;
    let body = caller.read(caller.get(Path::from("memories") / &input.memory_id)).await?;
    reply(&body.data())
}

/// Hide a memory of yours that is no longer true. Store what replaces it separately. Returns the memory.
#[derive(Deserialize, JsonSchema, Validate)]
struct SupersedeMemory {
    /// The memory's `id`
    #[schemars(with = "String")]
    memory_id: Id,
}

async fn supersede_memory(input: SupersedeMemory, cx: Cx) -> Outcome {
    retire(&input.memory_id, "supersede", &cx).await
}

/// Hide a memory of yours that is still true but no longer useful. Only a person can restore it.
/// Returns the memory.
#[derive(Deserialize, JsonSchema, Validate)]
struct ArchiveMemory {
    /// The memory's `id`
    #[schemars(with = "String")]
    memory_id: Id,
}

async fn archive_memory(input: ArchiveMemory, cx: Cx) -> Outcome {
    retire(&input.memory_id, "archive", &cx).await
}

async fn retire(memory: &Id, action: &'static str, cx: &Cx) -> Outcome {
    let caller = agent(cx)?;
    let request = caller.post(Path::from("memories") / memory / action);
    let receipt = caller.write(request).await?;
    reply(&receipt.data())
}
