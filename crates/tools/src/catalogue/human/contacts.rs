//! The user's contacts and contact requests.

use band_mcp_api::{Id, Path};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use validator::Validate;

use crate::{
    body::present,
    caller::Caller,
    catalogue::{
        arguments::{ContactRef, PageNumber, RequestStatus},
        tool::{Cx, Outcome, Tool},
    },
};

const REQUESTS: &str = "contacts/requests";
const CHECK_SENT: &str = "look with band_list_sent_contact_requests";

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        Tool::reads("band_list_my_contacts", list_my_contacts),
        Tool::reads("band_resolve_handle", resolve_handle),
        Tool::writes("band_create_contact_request", create_contact_request),
        Tool::reads("band_list_received_contact_requests", list_received_contact_requests),
        Tool::reads("band_list_sent_contact_requests", list_sent_contact_requests),
        Tool::writes("band_approve_contact_request", approve_contact_request),
        Tool::destroys("band_reject_contact_request", reject_contact_request),
        Tool::destroys("band_cancel_contact_request", cancel_contact_request),
        Tool::destroys("band_remove_my_contact", remove_my_contact),
    ]
}

/// See the user's contacts, whom they may add to rooms. Returns a page of contact records.
#[derive(Deserialize, JsonSchema, Validate)]
struct ListMyContacts {
    #[serde(flatten)]
    #[validate(nested)]
    paging: PageNumber,
}

async fn list_my_contacts(input: ListMyContacts, cx: Cx) -> Outcome {
    let caller = Caller::human(&cx)?;
    let contacts = caller.read(caller.get("contacts").query(&input.paging)).await?;
    contacts.with_constant(&["data"], "status", "active").reply()
}

/// Check whose a handle is before the user asks them to be a contact. Returns a name and type, no id.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct ResolveHandle {
    /// `user` or `owner/agent`
    handle: String,
}

async fn resolve_handle(input: ResolveHandle, cx: Cx) -> Outcome {
    let caller = Caller::human(&cx)?;
    caller.read(caller.post("contacts/resolve").json(&input).repeatable()).await?.reply()
}

/// Ask someone, in the user's name, to become their contact. Returns the request and its status.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct CreateContactRequest {
    /// Their handle: `user` or `owner/agent`
    recipient_handle: String,
    /// A note for them
    #[validate(length(max = 500))]
    message: Option<String>,
}

async fn create_contact_request(input: CreateContactRequest, cx: Cx) -> Outcome {
    let caller = Caller::human(&cx)?;
    let request = caller.post(REQUESTS).json(&json!({"contact_request": present(&input)}));
    caller.write(request, CHECK_SENT).await?.reply()
}

/// See who is waiting for the user to accept them as a contact. Returns a page of pending requests.
#[derive(Deserialize, JsonSchema, Validate)]
struct ListReceivedContactRequests {
    #[serde(flatten)]
    #[validate(nested)]
    paging: PageNumber,
}

async fn list_received_contact_requests(input: ListReceivedContactRequests, cx: Cx) -> Outcome {
    let caller = Caller::human(&cx)?;
    caller.read(caller.get(REQUESTS).query(&input.paging)).await?.reply()
}

/// See what became of the user's own contact requests. Returns a page of them.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct ListSentContactRequests {
    /// Only this status; `all` by default
    status: Option<RequestStatus>,
    #[serde(flatten)]
    #[validate(nested)]
    paging: PageNumber,
}

async fn list_sent_contact_requests(input: ListSentContactRequests, cx: Cx) -> Outcome {
    let caller = Caller::human(&cx)?;
    caller.read(caller.get(Path::from(REQUESTS) / "sent").query(&input)).await?.reply()
}

/// Accept a contact request that the user received; each side can then add the other to rooms. Returns
/// its new status.
#[derive(Deserialize, JsonSchema, Validate)]
struct ApproveContactRequest {
    /// The request's `id`
    #[schemars(with = "String")]
    request_id: Id,
}

async fn approve_contact_request(input: ApproveContactRequest, cx: Cx) -> Outcome {
    answer(&input.request_id, "approve", &cx).await
}

/// Turn down a contact request that the user received. Returns its new status.
#[derive(Deserialize, JsonSchema, Validate)]
struct RejectContactRequest {
    /// The request's `id`
    #[schemars(with = "String")]
    request_id: Id,
}

async fn reject_contact_request(input: RejectContactRequest, cx: Cx) -> Outcome {
    answer(&input.request_id, "reject", &cx).await
}

async fn answer(request: &Id, action: &'static str, cx: &Cx) -> Outcome {
    let caller = Caller::human(cx)?;
    let request = caller.post(Path::from(REQUESTS) / request / action);
    caller.write(request, "look with band_list_received_contact_requests").await?.reply()
}

/// Withdraw a pending contact request that the user sent. Returns its new status.
#[derive(Deserialize, JsonSchema, Validate)]
struct CancelContactRequest {
    /// The request's `id`
    #[schemars(with = "String")]
    request_id: Id,
}

async fn cancel_contact_request(input: CancelContactRequest, cx: Cx) -> Outcome {
    let caller = Caller::human(&cx)?;
    caller.write(caller.delete(Path::from(REQUESTS) / &input.request_id), CHECK_SENT).await?.reply()
}

/// End one of the user's contacts, on both sides. Give `handle` or `contact_id`. Returns the status
/// `removed`.
#[derive(Deserialize, JsonSchema, Validate)]
struct RemoveMyContact {
    #[serde(flatten)]
    #[validate(nested)]
    contact: ContactRef,
}

async fn remove_my_contact(input: RemoveMyContact, cx: Cx) -> Outcome {
    let caller = Caller::human(&cx)?;
    let request = caller.post("contacts/remove").json(&present(&input.contact));
    let receipt = caller.write(request, "look with band_list_my_contacts").await?;
    receipt.with_constant(&["data"], "status", "removed").reply()
}
