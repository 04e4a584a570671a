//! What a check of the inbox found, as a result that fits.

use band_mcp_client::{Caller, Error, Mention, Record, RoomCursor, RoomList, Survey, Unhandled};
use band_mcp_sanitize::{MAX_ITEMS_BYTES, count_fitting, sent_size};
use serde_json::json;

use super::{
    advice::{ToolNames, explain},
    json::present,
    tool::{Cx, Outcome, reply},
};

const MAX_FAILED_ROOMS_NAMED: usize = 10;

pub(super) struct Findings {
    rooms: RoomList,
    /// One for each room; `None` for a room that was not reached.
    reads: Vec<Option<Result<Unhandled, Error>>>,
    /// The index of the first room that no earlier check has covered.
    start: usize,
    order: Order,
}

/// Which messages are shown first, if not all fit.
struct Order {
    /// After a wait, what this account has not touched comes first, since that is what ended the wait.
    awaited_by: Option<String>,
}

impl Order {
    /// Lower comes first.
    fn rank(&self, message: &Record) -> (bool, bool) {
        let is_touched = self.awaited_by.as_ref().is_some_and(|me| message.delivery(me).is_some());
        (is_touched, is_oversized(message))
    }

    /// Keeps of a room's messages what one result could hold, and the next, for a note to name.
    fn trim(&self, room: &mut Unhandled) {
        room.records.sort_by_key(|message| self.rank(message));
        let kept = count_fitting(room.records.iter().map(Record::size)) + 1;
        room.has_more |= kept < room.records.len();
        room.records.truncate(kept);
    }
}

/// A message as large as a whole result ranks last, or it would hide all others.
fn is_oversized(message: &Record) -> bool {
    message.size() > MAX_ITEMS_BYTES
}

impl Findings {
    pub(super) fn new(survey: Survey, cursor: Option<&RoomCursor>) -> Self {
        let Survey { rooms, mut reads, awaited_by, .. } = survey;
        let order = Order { awaited_by };
        for room in reads.iter_mut().flatten().flatten() {
            order.trim(room);
        }
        let start = cursor.map_or(0, |cursor| cursor.index_in(&rooms));
        Self { rooms, reads, start, order }
    }

    pub(super) async fn reply(&self, cx: &Cx, caller: &Caller, limit: usize) -> Outcome {
        self.report_failures(cx)?;
        let shown = self.choose(cx, caller, limit).await;
        let next = self.first_passed_over(&shown);
        let next_room = next.and_then(|next| self.rooms.get(next));
        let found: usize = self.read().map(|(_, room)| room.records.len()).sum();
        let has_more = shown.len() < found || self.read().any(|(_, room)| room.has_more);
        reply(&present(&json!({
            "messages": shown.iter().map(|(_, mention)| mention).collect::<Vec<_>>(),
            "has_more": has_more || next.is_some(),
            "next_cursor": next_room.map(|room| room.cursor().to_string()),
            "rooms_checked": self.read().count(),
        })))
    }

    /// The rooms that were read, each with its index.
    fn read(&self) -> impl Iterator<Item = (usize, &Unhandled)> {
        let findings = self.reads.iter().enumerate();
        findings.filter_map(|(index, finding)| Some((index, finding.as_ref()?.as_ref().ok()?)))
    }

    /// The index of the room with which the next check goes on.
    fn first_passed_over(&self, shown: &[(usize, Mention)]) -> Option<usize> {
        let is_shown = |index| shown.iter().any(|(room, _)| *room == index);
        let next = self.reads.iter().enumerate().position(|(index, read)| match read {
            Some(Ok(room)) => !room.records.is_empty() && !is_shown(index),
            Some(Err(_)) => false,
            None => index >= self.start,
        })?;
        // A first room whose messages were all outranked would be so again, and its cursor never move.
        let is_first_read = matches!(self.reads.first(), Some(Some(_)));
        Some(if next == 0 && is_first_read { 1 } else { next })
    }

    fn report_failures(&self, cx: &Cx) -> Outcome<()> {
        let rooms = self.rooms.iter().zip(&self.reads);
        let failed: Vec<_> =
            rooms.filter_map(|(room, it)| Some((&room.id, it.as_ref()?.as_ref().err()?))).collect();
        let Some(&(_, error)) = failed.first() else { return Ok(()) };
        let (count, total) = (failed.len(), self.rooms.len());
        if count == total {
            return Err(error.clone().into());
        }
        let ids: Vec<_> = failed.iter().take(MAX_FAILED_ROOMS_NAMED).map(|(id, _)| id).collect();
        let (ids, why) = (json!(ids), explain(error));
        cx.note(format!("{count} of {total} rooms could not be read, such as {ids}: {why}"));
        Ok(())
    }

    /// The messages to show, each with its room's index. Rooms alternate, so that a busy one hides no other.
    async fn choose(&self, cx: &Cx, caller: &Caller, limit: usize) -> Vec<(usize, Mention)> {
        let rooms: Vec<_> = self.read().filter(|(_, room)| !room.records.is_empty()).collect();
        let interleaved = (0..limit).flat_map(|round| {
            rooms.iter().filter_map(move |(index, room)| Some((*index, room.records.get(round)?)))
        });
        let mut interleaved: Vec<_> = interleaved.collect();
        interleaved.sort_by_key(|(_, message)| self.order.rank(message));
        let sizes = interleaved.iter().take(limit).map(|(_, message)| message.size());
        let chosen = &interleaved[..count_fitting(sizes)];

        let mut mentions = Vec::new();
        for (index, room) in &rooms {
            let share = chosen.iter().filter(|(of, _)| of == index).count();
            let listed = &self.rooms[*index];
            let reader = caller.in_room(&listed.id);
            mentions.extend(reader.names().show_in(listed, &room.records[..share]).await);
        }
        // Only now, with handles and titles, are the sizes exact.
        let shown = chosen.iter().filter_map(|(index, record)| {
            let place = mentions.iter().position(|it| it.message.id == record.id)?;
            Some((*index, mentions.swap_remove(place)))
        });
        let mut shown: Vec<_> = shown.collect();
        shown.truncate(count_fitting(shown.iter().map(|(_, mention)| sent_size(mention))));

        let left_out = &interleaved[shown.len()..];
        if let Some((index, long)) = left_out.iter().find(|(_, message)| is_oversized(message)) {
            cx.note(format!(
                "The message {} in the room {} is too long to come with others. It comes once they are \
                 dealt with, or with {}.",
                json!(long.id),
                json!(self.rooms[*index].id),
                ToolNames::of(caller.scope()).read,
            ));
        }
        shown.sort_by_cached_key(|(index, mention)| (*index, mention.message.time()));
        shown
    }
}
