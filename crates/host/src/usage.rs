//! Tokens and money.

use std::{fmt, iter::Sum, ops::AddAssign};

use serde::{Deserialize, Serialize};

const MILLIONTHS: f64 = 1e6;

/// An amount of US dollars, in millionths, so that sums are exact.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub(crate) struct Dollars(u64);

/// What an agent has used up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, Serialize)]
pub(crate) struct Usage {
    pub(crate) tokens: u64,
    /// `None` if the agent has named no cost.
    pub(crate) cost: Option<Dollars>,
}

/// How full a session's context is, in tokens.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Fullness {
    pub(crate) used: u64,
    pub(crate) size: u64,
}

impl Dollars {
    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "the cast saturates, and a negative amount is none"
    )]
    pub(crate) fn new(amount: f64) -> Self {
        Self((amount * MILLIONTHS).round() as u64)
    }

    /// What was added to a running total since it was `earlier`. A lower total has started anew.
    #[cfg(feature = "acp")]
    pub(crate) fn since(self, earlier: Self) -> Self {
        self.0.checked_sub(earlier.0).map_or(self, Self)
    }
}

/// In cents, unless that would show a cost as nothing.
impl fmt::Display for Dollars {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        #[expect(clippy::cast_precision_loss, reason = "it is only shown")]
        let amount = self.0 as f64 / MILLIONTHS;
        let digits = if self.0 > 0 && amount < 0.01 { 4 } else { 2 };
        write!(f, "${amount:.digits$}")
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.tokens = self.tokens.saturating_add(more.tokens);
        if let Some(Dollars(more)) = more.cost {
            let Dollars(cost) = self.cost.get_or_insert_default();
            *cost = cost.saturating_add(more);
        }
    }
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut sum = Self::default();
        all.for_each(|usage| sum += usage);
        sum
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.tokens, self.cost) {
            (0, None) => f.write_str("nothing that the agent has reported"),
            (0, Some(cost)) => write!(f, "{cost}"),
            (tokens, None) => write!(f, "{tokens} tokens"),
            (tokens, Some(cost)) => write!(f, "{tokens} tokens and {cost}"),
        }
    }
}
