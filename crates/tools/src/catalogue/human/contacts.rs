//! The user's contacts and contact requests.

use band_mcp_api::{Id, Path};
use band_mcp_client::{Caller, Directory, Participant, labels, quoted};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use validator::Validate;

use crate::catalogue::{
    arguments::{ContactRef, RequestStatus, as_uuid},
    json::{present, with_constant},
    paging::PageNumber,
    tool::{Cx, Failure, Outcome, Tool, destroys, human, reads, reply, writes},
};

const REQUESTS: &str = "contacts/requests";
const CHECK_SENT: &str = "look with band_list_sent_contact_requests";
const CHECK_RECEIVED: &str = "look with band_list_received_contact_requests";

pub(crate) fn tools() -> Vec<Tool> {
    vec![
        reads("band_list_my_contacts", list_my_contacts).title("List my contacts"),
        reads("band_resolve_handle", resolve_handle).title("Look up a handle"),
        writes("band_create_contact_request", create_contact_request, CHECK_SENT)
            .title("Request a contact as me"),
        reads("band_list_received_contact_requests", list_received_contact_requests)
            .title("List contact requests to me"),
        reads("band_list_sent_contact_requests", list_sent_contact_requests)
            .title("List my contact requests"),
        writes("band_approve_contact_request", approve_contact_request, CHECK_RECEIVED)
            .title("Approve a contact request"),
        destroys("band_reject_contact_request", reject_contact_request, CHECK_RECEIVED)
            .title("Reject a contact request"),
        destroys("band_cancel_contact_request", cancel_contact_request, CHECK_SENT)
            .title("Cancel a contact request"),
        destroys("band_remove_my_contact", remove_my_contact, "look with band_list_my_contacts")
            .title("Remove one of my contacts"),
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
    let caller = human(&cx)?;
    let contacts = input.paging.read(&cx, &caller, caller.get("contacts")).await?;
    reply(&with_constant(contacts, &["data"], "status", "active"))
}

/// Check whose a handle is before the user asks them to be a contact. Returns a name and type, no id.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct ResolveHandle {
    /// `user` or `owner/agent`
    handle: String,
}

async fn resolve_handle(input: ResolveHandle, cx: Cx) -> Outcome {
    let caller = human(&cx)?;
    let body = caller.read(caller.post("contacts/resolve").json(&input).repeatable()).await?;
    reply(&body)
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
    let caller = human(&cx)?;
    let request = caller.post(REQUESTS).json(&json!({"contact_request": present(&input)}));
    let receipt = caller.write(request).await?;
    reply(&receipt)
}

/// See who is waiting for the user to accept them as a contact. Returns a page of pending requests.
#[derive(Deserialize, JsonSchema, Validate)]
struct ListReceivedContactRequests {
    #[serde(flatten)]
    #[validate(nested)]
    paging: PageNumber,
}

async fn list_received_contact_requests(input: ListReceivedContactRequests, cx: Cx) -> Outcome {
    let caller = human(&cx)?;
    let page = input.paging.read(&cx, &caller, caller.get(REQUESTS)).await?;
    reply(&page)
}

/// See what became of the user's own contact requests. Returns a page of them.
#[derive(Deserialize, Serialize, JsonSchema, Validate)]
struct ListSentContactRequests {
    /// Only this status; `all` by default
    status: Option<RequestStatus>,
    #[serde(flatten, skip_serializing)]
    #[validate(nested)]
    paging: PageNumber,
}

async fn list_sent_contact_requests(input: ListSentContactRequests, cx: Cx) -> Outcome {
    let caller = human(&cx)?;
    let page = input
        .paging
        .read(&cx, &caller, caller.get(Path::from(REQUESTS) / "sent").query(&input))
        .await?;
    reply(&page)
}

/// Accept a contact request that the user received; each side can then add the other to rooms. Returns
/// its new status.
#[derive(Deserialize, JsonSchema, Validate)]
struct ApproveContactRequest {
    /// The request's `id`, or the other party's handle
    request_id: String,
}

async fn approve_contact_request(input: ApproveContactRequest, cx: Cx) -> Outcome {
    answer(&input.request_id, "approve", &cx).await
}

/// Turn down a contact request that the user received. Returns its new status.
#[derive(Deserialize, JsonSchema, Validate)]
struct RejectContactRequest {
    /// The request's `id`, or the other party's handle
    request_id: String,
}

async fn reject_contact_request(input: RejectContactRequest, cx: Cx) -> Outcome {
    answer(&input.request_id, "reject", &cx).await
}

async fn answer(request: &str, action: &'static str, cx: &Cx) -> Outcome {
    let caller = human(cx)?;
    let id = pending_request(&caller, Path::from(REQUESTS), "requester", request).await?;
    let request = caller.post(Path::from(REQUESTS) / &id / action);
    let receipt = caller.write(request).await?;
    reply(&receipt)
}

/// Withdraw a pending contact request that the user sent. Returns its new status.
#[derive(Deserialize, JsonSchema, Validate)]
struct CancelContactRequest {
    /// The request's `id`, or the other party's handle
    request_id: String,
}

async fn cancel_contact_request(input: CancelContactRequest, cx: Cx) -> Outcome {
    let caller = human(&cx)?;
    let sent = Path::from(REQUESTS) / "sent";
    let id = pending_request(&caller, sent, "recipient", &input.request_id).await?;
    let receipt = caller.write(caller.delete(Path::from(REQUESTS) / &id)).await?;
    reply(&receipt)
}

/// The id of the request in `list` that `wanted` means: its own id, or the handle of its `party`.
async fn pending_request(caller: &Caller, list: Path, party: &str, wanted: &str) -> Outcome<Id> {
    if let Some(id) = as_uuid(wanted) {
        return Ok(id);
    }
    let requests = caller.gather(caller.get(list).query(&[("page_size", 100)])).await?;
    let pending = requests.iter().filter(|request| request["status"] == "pending");
    let pending = pending.map(|it| json!({"id": it["id"], "handle": it[party]["handle"]}));
    let pending = Participant::all(&pending.collect::<Vec<_>>());
    let request = Directory(&pending).find(wanted)?.ok_or_else(|| {
        let (wanted, parties) = (quoted(wanted), labels(&pending));
        Failure::new(format!(
            "No pending request matches the `request_id` {wanted}. There is one for: {parties}."
        ))
    })?;
    Ok(request.id.parse()?)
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
    let caller = human(&cx)?;
    let request = caller.post("contacts/remove").json(&present(&input.contact));
    let receipt = caller.write(request).await?;
    reply(&with_constant(receipt, &["data"], "status", "removed"))
}
