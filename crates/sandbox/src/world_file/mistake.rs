//! What is wrong with a world file, and where.

use toml::Spanned;

pub(super) type Text = Spanned<String>;

pub(super) struct Mistake {
    /// The offset in bytes.
    pub at: usize,
    pub problem: String,
}

pub(super) fn wrong<T, U>(value: &Spanned<T>, problem: impl Into<String>) -> Result<U, Mistake> {
    Err(Mistake { at: value.span().start, problem: problem.into() })
}
