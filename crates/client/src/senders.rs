//! Whose messages count.

use wildmatch::WildMatch;

use crate::records::Message;

/// A choice of senders. It goes by ids and handles, and never by a name, which anyone can take.
#[derive(Debug, Clone)]
pub struct Senders(Vec<Rule>);

#[derive(Debug, Clone)]
enum Rule {
    Anyone,
    Owner,
    Handle(WildMatch),
}

impl Senders {
    /// Each item is a handle, a glob over handles with `*` and `?`, `anyone`, or `owner` for the owner and
    /// the owner's agents. Case does not matter. With an `@` in front, it is always a handle.
    pub fn new(items: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let rule = |item: &str| match item.trim().to_lowercase().as_str() {
            "anyone" => Rule::Anyone,
            "owner" => Rule::Owner,
            handle => Rule::Handle(WildMatch::new(handle.trim_start_matches('@'))),
        };
        Self(items.into_iter().map(|item| rule(item.as_ref())).collect())
    }

    /// Whether one of them sent `message`.
    pub fn sent(&self, message: &Message) -> bool {
        let handle = message.sender_handle.as_deref().map(str::to_lowercase);
        self.0.iter().any(|rule| match rule {
            Rule::Anyone => true,
            Rule::Owner => message.from_owner || message.from_owners_agent,
            Rule::Handle(glob) => handle.as_ref().is_some_and(|handle| glob.matches(handle)),
        })
    }
}
