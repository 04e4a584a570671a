//! How the world's records refer to each other: by their place in a list.

#[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct MessageId(pub(super) usize);

#[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct PersonId(pub(super) usize);

#[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct RequestId(pub(super) usize);

#[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct RoomId(pub(super) usize);

#[derive(Clone, Copy, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(crate) struct TaskId(pub(super) usize);

/// Lets `$owner` be indexed by `$id`, a place in its `$list`, from which nothing is ever removed.
macro_rules! indexed {
    ($owner:ident . $list:ident [$id:ident] -> $item:ident) => {
        impl std::ops::Index<$id> for $owner {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$list[id.0]
            }
        }

        impl std::ops::IndexMut<$id> for $owner {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$list[id.0]
            }
        }
    };
}
pub(super) use indexed;
