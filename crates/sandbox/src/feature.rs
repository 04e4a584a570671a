//! What a sandbox can withhold.

/// A part of Band that a plan or a flag can withhold. All are on at first.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum Feature {
    /// Uploads and downloads. Off, they get 404 and `ff_file_transfer` is false.
    Files,
    /// Tasks and the board. Off, they get 404 and `ff_room_tasks` is false.
    Tasks,
    /// Memories. Off, they get 403 `plan_required`.
    Memories,
    /// Everything under `/api/v1/me`. Off, it gets 403 `plan_required`.
    HumanApi,
    /// Each user forms an organisation with their agents. Off, memories of that scope get 422
    /// `org_scope_requires_organization`.
    Organizations,
}
