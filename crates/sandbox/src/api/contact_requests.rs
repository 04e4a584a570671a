//! Asking to be someone's contact, and answering.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Call, Outcome, Refusal, Reply,
    call::require_at_most,
    contacts::by_handle,
    paging::{LARGEST_SIZE, Page, Paging},
    query::passes,
};
use crate::world::{ContactRequest, Order, People, Person, RequestId, RequestStatus, Sorted, Span};

const NOTE_CHARACTERS: usize = 500;

pub(super) fn ask_as_agent(call: &mut Call) -> Outcome {
    #[derive(Deserialize)]
    struct Body {
        handle: String,
        message: Option<String>,
    }

    let Body { handle, message } = call.json()?;
    let request = ask(call, &handle, message)?;
    Ok(Reply::created(receipt(&call.world.requests[request])))
}

pub(super) fn ask_as_user(call: &mut Call) -> Outcome {
    #[derive(Deserialize)]
    struct Body {
        contact_request: NewRequest,
    }
    #[derive(Deserialize)]
    struct NewRequest {
        recipient_handle: String,
        message: Option<String>,
    }

    let NewRequest { recipient_handle, message } = call.json::<Body>()?.contact_request;
    require_at_most("message", message.as_deref().unwrap_or_default(), NOTE_CHARACTERS)?;
    let request = ask(call, &recipient_handle, message)?;
    Ok(Reply::created(view(&call.world.people, &call.world.requests[request])))
}

/// Approves the other side's request instead, if they asked first.
fn ask(call: &mut Call, handle: &str, message: Option<String>) -> Result<RequestId, Refusal> {
    let (me, other) = (call.caller, by_handle(&call.world.people, handle)?);
    if other == me {
        return Err(Refusal::conflict("You cannot be your own contact"));
    }
    if call.me().book.knows(other) {
        return Err(Refusal::conflict("You are already contacts"));
    }
    if call.world.requests.pending(me, other).is_some() {
        return Err(Refusal::conflict("A request is already pending"));
    }
    let Some(theirs) = call.world.requests.pending(other, me) else {
        return Ok(call.world.request_contact(me, other, message));
    };
    call.world.settle(theirs, RequestStatus::Approved);
    Ok(theirs)
}

pub(super) fn respond(call: &mut Call) -> Outcome {
    #[derive(Deserialize)]
    struct Body {
        action: Action,
        handle: Option<String>,
        request_id: Option<String>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum Action {
        Approve,
        Reject,
        Cancel,
    }

    let Body { action, handle, request_id } = call.json()?;
    let status = match action {
        Action::Approve => RequestStatus::Approved,
        Action::Reject => RequestStatus::Rejected,
        Action::Cancel => RequestStatus::Cancelled,
    };
    if let Some(id) = request_id {
        return settle(call, &id, status);
    }
    let handle = handle.ok_or_else(|| Refusal::bad_request("Give a handle or a request_id"))?;
    let (me, other) = (call.caller, by_handle(&call.world.people, &handle)?);
    let (from, to) = if status == RequestStatus::Cancelled { (me, other) } else { (other, me) };
    conclude(call, call.world.requests.pending(from, to), status)
}

pub(super) fn settle(call: &mut Call, id: &str, status: RequestStatus) -> Outcome {
    conclude(call, call.world.requests.find(id), status)
}

fn conclude(call: &mut Call, id: Option<RequestId>, status: RequestStatus) -> Outcome {
    let id = id.ok_or_else(|| Refusal::not_found("Contact request"))?;
    let request = &call.world.requests[id];
    let entitled = if status == RequestStatus::Cancelled { request.from } else { request.to };
    if entitled != call.caller {
        return Err(Refusal::forbidden("Only its recipient answers a request; its sender cancels"));
    }
    if request.status != RequestStatus::Pending {
        return Err(Refusal::conflict("The request is already settled"));
    }
    call.world.settle(id, status);
    Ok(Reply::data(receipt(&call.world.requests[id])))
}

pub(super) fn list_for_agent(call: &mut Call) -> Outcome {
    let paging = Paging::by_page_up_to(&mut call.query, LARGEST_SIZE)?;
    let status = call.query.filter("sent_status", Some(RequestStatus::Pending))?;
    let received = page(call, paging, &call.me().book.received, None, |people, request| {
        agent_view(request, "from", &people[request.from])
    });
    let sent = page(call, paging, &call.me().book.sent, status, |people, request| {
        agent_view(request, "to", &people[request.to])
    });
    let totals = |Page { metadata, .. }: &Page| json!({ "total": metadata["total_count"], "total_pages": metadata["total_pages"] });
    Ok(Reply::json(json!({
        "data": { "received": received.data, "sent": sent.data },
        "metadata": {
            "page": paging.page,
            "page_size": paging.size,
            "received": totals(&received),
            "sent": totals(&sent),
        },
    })))
}

pub(super) fn list_received(call: &mut Call) -> Outcome {
    let paging = Paging::by_page(&mut call.query)?;
    Ok(page(call, paging, &call.me().book.received, None, view).reply())
}

pub(super) fn list_sent(call: &mut Call) -> Outcome {
    let paging = Paging::by_page(&mut call.query)?;
    let status = call.query.filter("status", None)?;
    Ok(page(call, paging, &call.me().book.sent, status, view).reply())
}

fn page(
    call: &Call,
    paging: Paging,
    list: &Sorted<RequestId>,
    status: Option<RequestStatus>,
    show: fn(&People, &ContactRequest) -> Value,
) -> Page {
    let requests = &call.world.requests;
    let all = Span::all(Order::NewestFirst).over([list]);
    let wanted = all.filter(|(_, id)| passes(status, requests[**id].status));
    paging.cut(wanted, |id| show(&call.world.people, &requests[*id]))
}

pub(super) fn receipt(request: &ContactRequest) -> Value {
    json!({ "id": request.id, "status": request.status })
}

pub(super) fn agent_view(request: &ContactRequest, side: &str, other: &Person) -> Value {
    json!({
        "id": request.id,
        "status": request.status,
        "message": request.message,
        format!("{side}_handle"): other.handle,
        format!("{side}_name"): other.name,
        "inserted_at": request.inserted_at,
    })
}

pub(super) fn view(people: &People, request: &ContactRequest) -> Value {
    let (from, to) = (&people[request.from], &people[request.to]);
    json!({
        "id": request.id,
        "status": request.status,
        "message": request.message,
        "requester_id": from.id,
        "requester_type": from.kind(),
        "requester": { "id": from.id, "handle": from.handle, "name": from.name },
        "recipient_id": to.id,
        "recipient_type": to.kind(),
        "recipient": { "id": to.id, "handle": to.handle, "name": to.name },
        "inserted_at": request.inserted_at,
        "responded_at": request.responded_at,
    })
}
