use crate::world::{PersonId, RoomId, World};

/// A channel that a socket can join.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(crate) enum Topic {
    Chat(RoomId),
    Participants(RoomId),
    Activity(RoomId),
    Rooms(PersonId),
    Contacts(PersonId),
    Control(PersonId),
    /// It can be joined but stays silent, since Band's payloads are not published.
    Tasks(PersonId),
    /// Band has no such topic. It spares the page from joining every room of its user.
    Mentions(PersonId),
}

pub(crate) const UNMATCHED: &str = "unmatched topic";
const UNAUTHORIZED: &str = "unauthorized";

impl Topic {
    /// The topic of this name, or why `person` cannot join it.
    pub(crate) fn for_join(
        name: &str,
        person: PersonId,
        world: &World,
    ) -> Result<Self, &'static str> {
        let (prefix, id) = name.split_once(':').ok_or(UNMATCHED)?;
        let room = || world.rooms.find(id).filter(|room| world.can_read(person, *room));
        let own = |is_agent| {
            let me = &world.people[person];
            (me.is_agent() == is_agent && id.parse() == Ok(me.id)).then_some(person)
        };
        let topic = match prefix {
            "chat_room" => room().map(Self::Chat),
            "room_participants" => room().map(Self::Participants),
            "room_activity" => room().map(Self::Activity),
            "agent_rooms" => own(true).map(Self::Rooms),
            "agent_contacts" => own(true).map(Self::Contacts),
            "agent_control" => own(true).map(Self::Control),
            "user_rooms" => own(false).map(Self::Rooms),
            "user_contacts" => own(false).map(Self::Contacts),
            "tasks" => own(false).map(Self::Tasks),
            "page_mentions" => own(false).map(Self::Mentions),
            _ => return Err(UNMATCHED),
        };
        topic.ok_or(UNAUTHORIZED)
    }

    pub(crate) fn of_room(room: RoomId) -> [Self; 3] {
        [Self::Chat(room), Self::Participants(room), Self::Activity(room)]
    }
}
