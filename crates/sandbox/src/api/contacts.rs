//! Contacts: listing, removing, and looking up a handle.

use serde::Deserialize;
use serde_json::json;

use super::{Call, Outcome, Refusal, Reply, identity, paging::Paging, reply::extend};
use crate::world::{Order, People, PersonId, Span};

pub(super) fn list(call: &mut Call) -> Outcome {
    let paging = Paging::by_page(&mut call.query)?;
    let contacts = Span::all(Order::OldestFirst).over([&call.me().book.contacts]);
    let page = paging.cut(contacts, |contact| {
        let person = &call.world.people[contact.person];
        let mut view = if call.me().is_agent() {
            identity::described(person)
        } else {
            json!({
                "contact_id": person.id,
                "contact_type": person.kind(),
                "online": person.is_online(),
                "status": "active",
                "user": { "id": person.id, "handle": person.handle, "name": person.name },
            })
        };
        // `id` is the record's, not the person's.
        extend(&mut view, json!({ "id": contact.id, "inserted_at": contact.inserted_at }));
        view
    });
    Ok(page.reply())
}

pub(super) fn remove(call: &mut Call) -> Outcome {
    #[derive(Deserialize)]
    struct Body {
        contact_id: Option<String>,
        handle: Option<String>,
    }

    let mut contacts = call.me().book.contacts.values();
    let contact = match call.json()? {
        Body { contact_id: Some(id), .. } => contacts.find(|contact| id.parse() == Ok(contact.id)),
        Body { handle: Some(handle), .. } => {
            let person = by_handle(&call.world.people, &handle)?;
            contacts.find(|contact| contact.person == person)
        }
        _ => return Err(Refusal::bad_request("Give a handle or a contact_id")),
    };
    let person = contact.ok_or_else(|| Refusal::not_found("Contact"))?.person;
    drop(contacts);
    call.world.disconnect(call.caller, person);
    Ok(Reply::data(json!({ "status": "removed" })))
}

pub(super) fn resolve(call: &Call) -> Outcome {
    #[derive(Deserialize)]
    struct Body {
        handle: String,
    }

    let people = &call.world.people;
    let person = &people[by_handle(people, &call.json::<Body>()?.handle)?];
    Ok(Reply::data(json!({ "handle": person.handle, "name": person.name, "type": person.kind() })))
}

/// 400 for what cannot be a handle, 404 for one that nobody has.
pub(super) fn by_handle(people: &People, handle: &str) -> Result<PersonId, Refusal> {
    people.by_handle(handle).ok_or_else(|| {
        let is_word = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
        };
        if handle.strip_prefix('@').unwrap_or(handle).splitn(2, '/').all(is_word) {
            Refusal::not_found("Handle")
        } else {
            Refusal::bad_request("A handle looks like user or user/agent")
        }
    })
}
