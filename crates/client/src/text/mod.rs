//! The forms that Band gives to text, and the rules that it has for it.

pub(crate) mod file_name;
pub(crate) mod markers;
pub(crate) mod notice;
pub mod rules;
pub(crate) mod time;
