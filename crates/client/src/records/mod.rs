//! What goes to Band and comes back, as types. Each reply is parsed once, here.
//!
//! Band may leave out any optional field or give it another type. That never costs the whole record.

mod attachment;
mod body;
mod draft;
mod marks;
mod message;
mod participant;
mod profile;
mod record;
mod room;

pub use attachment::Attachment;
pub use body::Body;
pub use draft::{Draft, Receipt};
pub use marks::{Attempt, Delivery};
pub use message::{Mention, Message};
pub use participant::Participant;
pub use profile::{Feature, Identity};
pub use record::Record;
pub use room::{ListedRoom, RoomCursor, RoomList};

/// Reads a field of the wrong type as absent.
type Lenient = serde_with::As<serde_with::DefaultOnError>;
/// The same for a list, which also loses the items of the wrong type.
type LenientList =
    serde_with::As<serde_with::DefaultOnError<serde_with::VecSkipError<serde_with::Same>>>;
