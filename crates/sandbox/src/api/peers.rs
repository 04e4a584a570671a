//! Whom the caller may add to a room: their own circle, and their contacts.

use std::collections::BTreeSet;

use serde_json::json;

use super::{Call, Outcome, identity, paging::Paging, query::passes};
use crate::world::{People, PersonId, PersonType};

pub(super) fn list(call: &mut Call) -> Outcome {
    let paging = Paging::by_page(&mut call.query)?;
    let is_agent = call.me().is_agent();
    let kind: Option<PersonType> = if is_agent { None } else { call.query.choice("type")? };
    // A room that the caller cannot see excludes nobody, lest its roster leak.
    let room = call.query.text("not_in_chat").and_then(|id| {
        if is_agent { call.joined_room(&id).map(|(room, _)| room) } else { call.overseen_room(&id) }
            .ok()
    });

    let (people, me) = (&call.world.people, call.me());
    let user = people.user_behind(call.caller);
    let contacts: BTreeSet<_> = me.book.contacts.values().map(|contact| contact.person).collect();
    let mut peers = contacts.clone();
    peers.extend(people[user].agents.iter().chain([&user]));
    peers.remove(&call.caller);
    for member in room.iter().flat_map(|room| call.world.rooms[*room].members.values()) {
        peers.remove(&member.person);
    }

    let wanted = peers.iter().filter(|peer| passes(kind, people[**peer].kind()));
    let page = paging.cut(wanted.map(|peer| (people[*peer].inserted_at, *peer)), |peer| {
        let mut view = identity::described(&people[peer]);
        view["is_contact"] = json!(contacts.contains(&peer));
        view["source"] = json!(if people.are_kin(user, peer) { "registry" } else { "contact" });
        view
    });
    Ok(page.reply())
}

pub(super) fn are_peers(people: &People, caller: PersonId, other: PersonId) -> bool {
    people.are_kin(caller, other) || people[caller].book.knows(other)
}
