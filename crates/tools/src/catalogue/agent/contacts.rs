//! The agent's contacts, who may be added to its rooms.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use validator::{Validate, ValidationError};

use crate::catalogue::{
    arguments::{ContactRef, RequestStatus},
    json::{present, with_constant},
    paging::AgentPage,
    rules::require,
    tool::{Cx, Outcome, Tool, agent, destroys, reads, reply, writes},
};

const CHECK_REQUESTS: &str = "look with band_list_contact_requests";

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        reads("band_list_contacts", list_contacts).title("List contacts"),
        writes("band_add_contact", add_contact, CHECK_REQUESTS).title("Request a contact"),
        destroys("band_remove_contact", remove_contact, "look with band_list_contacts")
            .title("Remove a contact"),
        reads("band_list_contact_requests", list_contact_requests).title("List contact requests"),
        writes("band_respond_contact_request", respond_contact_request, CHECK_REQUESTS)
            .title("Settle a contact request"),
    ]
}

/// See your contacts: those outside your owner's circle whom you may add to rooms. Returns a page of
/// them; an `id` there is that of the contact record, not of the person.
#[derive(Deserialize, JsonSchema, Validate)]
struct ListContacts {
    #[serde(flatten)]
    #[validate(nested)]
    paging: AgentPage,
}

async fn list_contacts(input: ListContacts, cx: Cx) -> Outcome {
    let caller = agent(&cx)?;
    let page = input.paging.read(&cx, &caller, caller.get("contacts")).await?;
    reply(&page)
}

/// Ask a user or agent to become your contact, so that you can add them to rooms. Returns the request's
/// id and status: `pending`, or `approved` if they had already asked you.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct AddContact {
    /// Their handle: `@user` or `@owner/agent`
    handle: String,
    /// A note for them
    message: Option<String>,
}

async fn add_contact(input: AddContact, cx: Cx) -> Outcome {
    let caller = agent(&cx)?;
    let receipt = caller.write(caller.post("contacts/add").json(&present(&input))).await?;
    reply(&receipt.data())
}

/// End a contact, on both sides. Give `handle` or `contact_id`. Returns the status `removed`.
#[derive(Deserialize, JsonSchema, Validate)]
struct RemoveContact {
    #[serde(flatten)]
    #[validate(nested)]
    contact: ContactRef,
}

async fn remove_contact(input: RemoveContact, cx: Cx) -> Outcome {
    let caller = agent(&cx)?;
    let request = caller.post("contacts/remove").json(&present(&input.contact));
    let receipt = caller.write(request).await?;
    reply(&with_constant(receipt, &["data"], "status", "removed").data())
}

/// See who has asked to become your contact, and what became of your own requests. Returns `received`
/// (pending only) and `sent`.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct ListContactRequests {
    #[serde(flatten, skip_serializing)]
    #[validate(nested)]
    paging: AgentPage,
    /// Which of your own requests to show
    #[serde(default)]
    sent_status: RequestStatus,
}

async fn list_contact_requests(input: ListContactRequests, cx: Cx) -> Outcome {
    let caller = agent(&cx)?;
    let page =
        input.paging.read(&cx, &caller, caller.get("contacts/requests").query(&input)).await?;
    reply(&page)
}

/// Settle a pending contact request. Give `handle` or `request_id`. Returns its id and new status.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
#[validate(schema(function = "names_a_request"))]
struct RespondContactRequest {
    /// `approve` or `reject` one you received; `cancel` one you sent
    action: Action,
    /// The other party's handle
    handle: Option<String>,
    /// The request's `id`
    request_id: Option<String>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Approve,
    Reject,
    Cancel,
}

fn names_a_request(input: &RespondContactRequest) -> Result<(), ValidationError> {
    require(input.handle.is_some() || input.request_id.is_some(), "Give `handle` or `request_id`")
}

async fn respond_contact_request(input: RespondContactRequest, cx: Cx) -> Outcome {
    let caller = agent(&cx)?;
    let request = caller.post("contacts/requests/respond").json(&present(&input));
    let receipt = caller.write(request).await?;
    reply(&receipt.data())
}
