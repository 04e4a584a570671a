//! A room's roster, and who may change it.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Call, Outcome, Refusal, Reply, identity, paging::Paging, peers::are_peers, query::passes,
    reply::extend,
};
use crate::world::{Member, Order, People, Role};

pub(super) fn list_for_agent(call: &Call, room: &str) -> Outcome {
    let (room, _) = call.joined_room(room)?;
    let members = call.world.rooms[room].members.values();
    Ok(Reply::data(members.map(|member| view(&call.world.people, *member)).collect()))
}

pub(super) fn list_for_user(call: &mut Call, room: &str) -> Outcome {
    let room = call.overseen_room(room)?;
    let paging = Paging::usual(&mut call.query)?;
    let kind = call.query.choice("participant_type")?;

    let people = &call.world.people;
    let members = paging.span(Order::OldestFirst).over([&call.world.rooms[room].members]);
    let wanted = members.filter(|(_, member)| passes(kind, people[member.person].kind()));
    Ok(paging.cut(wanted, |member| detailed_view(people, *member)).reply())
}

pub(super) fn add(call: &mut Call, room: &str) -> Outcome {
    #[derive(Deserialize)]
    struct Body {
        participant: Newcomer,
    }
    #[derive(Deserialize)]
    struct Newcomer {
        participant_id: String,
        role: Option<Role>,
    }

    let (room, me) = call.joined_room(room)?;
    let Newcomer { participant_id, role } = call.json::<Body>()?.participant;
    let role = role.unwrap_or(Role::Member);
    if role > me.role {
        return Err(Refusal::forbidden("You cannot grant a role above your own"));
    }
    let people = &call.world.people;
    let person = people.by_id(&participant_id).ok_or_else(|| Refusal::not_found("Participant"))?;
    if call.world.rooms[room].member(person).is_some() {
        return Err(Refusal::conflict("The participant is already in this room"));
    }
    if !are_peers(people, call.caller, person) {
        return Err(Refusal::forbidden("Only your peers can be added to a room"));
    }
    let member = call.world.admit(room, person, role, Some(call.caller));
    Ok(Reply::created(view(&call.world.people, member)))
}

pub(super) fn remove(call: &mut Call, room: &str, id: &str) -> Outcome {
    let (room_id, me) = call.joined_room(room)?;
    let (people, room) = (&call.world.people, &call.world.rooms[room_id]);
    let target = people.by_id(id).and_then(|person| room.member(person));
    let target = target.ok_or_else(|| Refusal::not_found("Participant"))?;

    let is_leaving = target.person == me.person;
    let is_own_helper = call.me().is_agent()
        && target.invited_by == Some(me.person)
        && people.are_kin(me.person, target.person);
    let has_the_right = me.role > Role::Member || is_own_helper;
    if !is_leaving && (!has_the_right || target.role > me.role) {
        return Err(Refusal::forbidden("Your role is too low to remove this participant"));
    }
    if call.me().is_agent() {
        if !people[target.person].is_agent() {
            return Err(Refusal::forbidden("An agent cannot remove a user"));
        }
        if target.role == Role::Owner {
            return Err(Refusal::forbidden("The owner cannot leave the room"));
        }
    }
    let owners = room.members.values().filter(|member| member.role == Role::Owner).count();
    if target.role == Role::Owner && owners == 1 {
        let refusal = Refusal::forbidden("A room's only owner cannot be removed");
        return Err(refusal.code("cannot_remove_sole_owner"));
    }

    let mut removed = view(people, target);
    removed["status"] = json!("inactive");
    call.world.leave(room_id, target.person);
    Ok(Reply::data(removed))
}

pub(super) fn view(people: &People, member: Member) -> Value {
    let person = &people[member.person];
    let mut view = identity::brief(person);
    // Agents join as `inactive`, which says nothing about their presence.
    let status = if person.is_agent() { "inactive" } else { "active" };
    extend(
        &mut view,
        json!({ "role": member.role, "status": status, "online": person.is_online() }),
    );
    view
}

pub(super) fn detailed_view(people: &People, member: Member) -> Value {
    let mut view = view(people, member);
    extend(&mut view, identity::described(&people[member.person]));
    view
}
