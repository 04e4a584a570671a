use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Contact, PersonId, RequestId, Sorted, Stamp, Update, World, ids::indexed};

/// One person's contacts, and the requests that they are party to.
#[derive(Default)]
pub(crate) struct AddressBook {
    pub contacts: Sorted<Contact>,
    pub sent: Sorted<RequestId>,
    /// Only those still pending.
    pub received: Sorted<RequestId>,
}

#[derive(Default)]
pub(crate) struct ContactRequests {
    all: Vec<ContactRequest>,
    by_id: HashMap<Uuid, RequestId>,
    pending: HashMap<(PersonId, PersonId), RequestId>,
}

indexed!(ContactRequests.all[RequestId] -> ContactRequest);

pub(crate) struct ContactRequest {
    pub id: Uuid,
    pub from: PersonId,
    pub to: PersonId,
    pub message: Option<String>,
    pub status: RequestStatus,
    pub inserted_at: Stamp,
    pub responded_at: Option<Stamp>,
}

#[derive(Clone, Copy, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RequestStatus {
    Pending,
    Approved,
    Rejected,
    Cancelled,
}

impl AddressBook {
    pub(crate) fn knows(&self, person: PersonId) -> bool {
        self.contacts.values().any(|contact| contact.person == person)
    }
}

impl ContactRequests {
    pub(crate) fn find(&self, id: &str) -> Option<RequestId> {
        self.by_id.get(&id.parse().ok()?).copied()
    }

    pub(crate) fn pending(&self, from: PersonId, to: PersonId) -> Option<RequestId> {
        self.pending.get(&(from, to)).copied()
    }
}

impl World {
    pub(crate) fn connect(&mut self, one: PersonId, other: PersonId) {
        if one == other || self.people[one].book.knows(other) {
            return;
        }
        let inserted_at = self.clock.tick();
        for (holder, person) in [(one, other), (other, one)] {
            let contact = Contact { id: Uuid::new_v4(), person, inserted_at };
            self.people[holder].book.contacts.insert(inserted_at, contact);
            self.updates.push(Update::ContactAdded(holder, contact));
        }
    }

    pub(crate) fn disconnect(&mut self, one: PersonId, other: PersonId) {
        for (holder, person) in [(one, other), (other, one)] {
            let contacts = &mut self.people[holder].book.contacts;
            let ended = contacts.values().filter(|contact| contact.person == person);
            self.updates.extend(ended.map(|contact| Update::ContactRemoved(holder, *contact)));
            contacts.retain(|contact| contact.person != person);
        }
    }

    /// Removes all of someone's contacts, and cancels their pending requests in both directions.
    pub(super) fn disconnect_all(&mut self, person: PersonId) {
        let book = &self.people[person].book;
        let contacts: Vec<_> = book.contacts.values().map(|contact| contact.person).collect();
        let requests = book.sent.values().chain(book.received.values()).copied();
        let pending: Vec<_> =
            requests.filter(|id| self.requests[*id].status == RequestStatus::Pending).collect();
        for other in contacts {
            self.disconnect(person, other);
        }
        for request in pending {
            self.settle(request, RequestStatus::Cancelled);
        }
    }

    pub(crate) fn request_contact(
        &mut self,
        from: PersonId,
        to: PersonId,
        message: Option<String>,
    ) -> RequestId {
        let request = RequestId(self.requests.all.len());
        let (id, inserted_at) = (Uuid::new_v4(), self.clock.tick());
        let (status, responded_at) = (RequestStatus::Pending, None);
        let record = ContactRequest { id, from, to, message, status, inserted_at, responded_at };
        self.requests.all.push(record);
        self.requests.by_id.insert(id, request);
        self.requests.pending.insert((from, to), request);
        self.people[from].book.sent.insert(inserted_at, request);
        self.people[to].book.received.insert(inserted_at, request);
        self.updates.push(Update::RequestMade(request));
        request
    }

    pub(crate) fn settle(&mut self, request: RequestId, status: RequestStatus) {
        let record = &mut self.requests[request];
        record.status = status;
        record.responded_at = Some(self.clock.tick());
        let (from, to) = (record.from, record.to);
        self.people[to].book.received.remove(record.inserted_at);
        self.requests.pending.remove(&(from, to));
        self.updates.push(Update::RequestSettled(request));
        if status == RequestStatus::Approved {
            self.connect(from, to);
        }
    }
}
