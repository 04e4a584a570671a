use bytes::Bytes;
use http::{Request, StatusCode};
use serde::de::DeserializeOwned;
use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

use super::{Query, Refusal};
use crate::{
    Feature,
    world::{Member, Person, PersonId, RoomId, World},
};

/// An authenticated request, with the world to itself.
pub(super) struct Call<'a> {
    pub world: &'a mut World,
    pub caller: PersonId,
    pub request: &'a Request<Bytes>,
    pub query: Query,
}

impl<'a> Call<'a> {
    pub(super) fn me(&self) -> &Person {
        &self.world.people[self.caller]
    }

    pub(super) fn header(&self, name: &str) -> Option<&'a str> {
        self.request.headers().get(name)?.to_str().ok()
    }

    /// The JSON body. A part that does not fit is named by its JSON Pointer.
    pub(super) fn json<T: DeserializeOwned>(&self) -> Result<T, Refusal> {
        let mut parser = serde_json::Deserializer::from_slice(self.request.body());
        let malformed = |error| Refusal::bad_request(format!("The body is not JSON: {error}"));
        let body = serde_path_to_error::deserialize(&mut parser).map_err(|error| {
            let mut pointer: String = error.path().iter().flat_map(pointer_step).collect();
            let error = error.into_inner();
            if !error.is_data() {
                return malformed(error);
            }
            let reason = error.to_string();
            let reason = reason.rsplit_once(" at line ").map_or(&*reason, |(reason, _)| reason);
            if let Some(field) = reason.strip_prefix("missing field ") {
                pointer.extend(["/", field.trim_matches('`')]);
            }
            Refusal::invalid(&pointer, reason)
        })?;
        parser.end().map_err(malformed)?;
        Ok(body)
    }

    /// A room that the caller is in. Any other looks as if it did not exist.
    pub(super) fn joined_room(&self, id: &str) -> Result<(RoomId, Member), Refusal> {
        let rooms = &self.world.rooms;
        let joined = rooms.find(id).and_then(|room| Some((room, rooms[room].member(self.caller)?)));
        joined.ok_or_else(|| Refusal::not_found("Chat room"))
    }

    /// A room that the calling user, or one of their agents, is in.
    pub(super) fn overseen_room(&self, id: &str) -> Result<RoomId, Refusal> {
        let room = self.world.rooms.find(id).filter(|room| self.world.can_read(self.caller, *room));
        room.ok_or_else(|| Refusal::not_found("Chat room"))
    }

    /// An agent of the calling user. Any other looks as if it did not exist.
    pub(super) fn own_agent(&self, id: &str) -> Result<PersonId, Refusal> {
        let people = &self.world.people;
        let agent = people.by_id(id).filter(|agent| people[*agent].owner == Some(self.caller));
        agent.ok_or_else(|| Refusal::not_found("Agent"))
    }

    pub(super) fn require(&self, feature: Feature) -> Result<(), Refusal> {
        if self.world.has(feature) {
            return Ok(());
        }
        let upgrade = |what| {
            Refusal::forbidden(format!("{what} needs the Enterprise plan")).code("plan_required")
        };
        Err(match feature {
            // Band gives no hint that a flag is the cause.
            Feature::Files | Feature::Tasks => Refusal::not_found("Resource"),
            Feature::Memories => upgrade("The Memory API"),
            Feature::HumanApi => upgrade("The Human API"),
            Feature::Organizations => Refusal::plain(
                StatusCode::UNPROCESSABLE_ENTITY,
                "The agent's owner belongs to no organization",
            )
            .code("org_scope_requires_organization"),
        })
    }
}

fn pointer_step(segment: &serde_path_to_error::Segment) -> [String; 2] {
    ["/".to_owned(), segment.to_string().trim_matches(['[', ']']).to_owned()]
}

/// Refuses a text without a letter, number, punctuation mark or symbol.
pub(super) fn require_visible(field: &str, text: &str) -> Result<(), Refusal> {
    use GeneralCategoryGroup::{Letter, Number, Punctuation, Symbol};
    let mut groups = text.chars().map(UnicodeGeneralCategory::general_category_group);
    if groups.any(|group| matches!(group, Letter | Number | Punctuation | Symbol)) {
        Ok(())
    } else {
        Err(Refusal::invalid(field, "can't be blank"))
    }
}

pub(super) fn require_at_most(field: &str, text: &str, characters: usize) -> Result<(), Refusal> {
    if text.chars().nth(characters).is_some() {
        return Err(Refusal::invalid(field, format!("should be at most {characters} characters")));
    }
    Ok(())
}
