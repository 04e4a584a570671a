//! Folding the parts of a schema into one [`Node`] that takes whatever they allow.

use std::collections::btree_map::Entry;

use super::{Node, Type};

impl Node {
    /// The same type, whose contents are passed on unchecked.
    pub(super) fn opaque(self) -> Self {
        Self { open: Some(true), ..self }
    }

    /// The schema of a value that fits both. Where their descriptions or bounds differ, `self` wins.
    pub(super) fn intersect(mut self, other: Self) -> Self {
        self.unchecked = self.takes_any_object() && other.takes_any_object();
        let ours = self.types.iter().filter(|kind| other.takes(**kind));
        let theirs = other.types.iter().filter(|kind| self.takes(**kind));
        let common = distinct(ours.chain(theirs).copied());
        if !common.is_empty() {
            self.types = common;
        }
        self.choices = self.choices.or(other.choices);
        for (keyword, value) in other.keywords {
            self.keywords.entry(keyword).or_insert(value);
        }
        self.required.extend(other.required);
        self.open = self.open.or(other.open);
        self.merge_children(other.items, other.properties, Self::intersect)
    }

    /// The schema of a value that fits at least one of the two.
    pub(super) fn union(mut self, mut other: Self) -> Self {
        if self.types == [Type::Null] {
            std::mem::swap(&mut self, &mut other);
        }
        if other.types != [Type::Null] {
            self.keywords.retain(|keyword, value| {
                other.keywords.get(keyword) == Some(value)
                    || (keyword == "description" && self.choices.is_none())
            });
            self.choices = self.choices.zip(other.choices.take()).map(|(mut ours, theirs)| {
                ours.extend(theirs);
                ours
            });
        }
        self.unchecked = self.takes_any_object() || other.takes_any_object();
        match (self.takes(Type::Object), other.takes(Type::Object)) {
            (true, true) => {
                self.required.retain(|name| other.required.contains(name));
                if self.open == Some(false) || other.open == Some(true) {
                    self.open = other.open;
                }
            }
            (false, true) => {
                (self.required, self.open) = (std::mem::take(&mut other.required), other.open);
            }
            (_, false) => {}
        }
        if self.takes_any_list() || other.takes_any_list() {
            (self.items, other.items) = (None, None);
        }
        if self.types.is_empty() || other.types.is_empty() {
            self.types.clear();
            self.required.clear();
        } else {
            self.types = distinct(self.types.into_iter().chain(other.types));
        }
        self.merge_children(other.items, other.properties, Self::union)
    }

    fn takes_any_object(&self) -> bool {
        let says_nothing = self.properties.is_empty() && self.open != Some(false);
        self.takes(Type::Object) && (self.unchecked || says_nothing)
    }

    fn takes_any_list(&self) -> bool {
        self.takes(Type::Array) && self.items.is_none()
    }

    fn merge_children(
        mut self,
        items: Option<Box<Self>>,
        properties: impl IntoIterator<Item = (String, Self)>,
        merge: fn(Self, Self) -> Self,
    ) -> Self {
        self.items = match (self.items, items) {
            (Some(ours), Some(theirs)) => Some(Box::new(merge(*ours, *theirs))),
            (ours, theirs) => ours.or(theirs),
        };
        for (name, theirs) in properties {
            match self.properties.entry(name) {
                Entry::Vacant(slot) => drop(slot.insert(theirs)),
                Entry::Occupied(mut slot) => {
                    let ours = std::mem::take(slot.get_mut());
                    slot.insert(merge(ours, theirs));
                }
            }
        }
        self
    }
}

/// Each type once, in order, with integers folded into numbers where both occur.
pub(super) fn distinct(types: impl Iterator<Item = Type>) -> Vec<Type> {
    let mut distinct: Vec<Type> = Vec::new();
    for kind in types {
        match distinct.iter_mut().find(|known| known.includes(kind) || kind.includes(**known)) {
            Some(known) if kind.includes(*known) => *known = kind,
            Some(_) => {}
            None => distinct.push(kind),
        }
    }
    distinct
}
