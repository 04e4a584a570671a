//! Limits on what is held at once, by all together and by each holder alone.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use parking_lot::Mutex;

/// How much of something, such as calls or bytes, may be held at once.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// By everyone together.
    pub all: usize,
    /// By one holder, so that it cannot shut out the others.
    pub each: usize,
}

impl Limits {
    const NONE: Self = Self { all: usize::MAX, each: usize::MAX };
}

/// Which of the [`Limits`] an amount would pass.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exceeded {
    /// That of everyone together.
    All,
    /// That of its holder.
    Each,
}

/// Counts how much is held, in all and by each holder. Clones share their counts.
#[derive(Debug, Clone)]
pub struct Quota<Holder>(Arc<Mutex<Counts<Holder>>>);

#[derive(Debug)]
struct Counts<Holder> {
    all: usize,
    /// Only those who hold something.
    each: HashMap<Holder, usize>,
}

/// An amount that counts against a [`Quota`] until this is dropped.
#[derive(Debug)]
pub struct Share<Holder: Clone + Eq + Hash> {
    quota: Quota<Holder>,
    holder: Option<Holder>,
    amount: usize,
}

impl<Holder> Default for Quota<Holder> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Counts { all: 0, each: HashMap::new() })))
    }
}

impl<Holder: Clone + Eq + Hash> Quota<Holder> {
    /// Counts `amount`. Without a holder, only the limit for all applies.
    ///
    /// # Errors
    /// If it does not fit within `limits`.
    pub fn take(
        &self,
        holder: Option<&Holder>,
        amount: usize,
        limits: Limits,
    ) -> Result<Share<Holder>, Exceeded> {
        let mut share = self.empty_share(holder);
        share.resize(amount, limits)?;
        Ok(share)
    }

    /// Counts what is held already, and so cannot be refused.
    pub fn charge(&self, holder: Option<&Holder>, amount: usize) -> Share<Holder> {
        let mut share = self.empty_share(holder);
        let _ = share.resize(amount, Limits::NONE);
        share
    }

    fn empty_share(&self, holder: Option<&Holder>) -> Share<Holder> {
        Share { quota: self.clone(), holder: holder.cloned(), amount: 0 }
    }
}

impl<Holder: Clone + Eq + Hash> Share<Holder> {
    /// How much it counts for.
    pub fn amount(&self) -> usize {
        self.amount
    }

    /// Changes its amount. It can always shrink.
    ///
    /// # Errors
    /// If it would grow past `limits`. It then stays as it was.
    pub fn resize(&mut self, amount: usize, limits: Limits) -> Result<(), Exceeded> {
        let mut counts = self.quota.0.lock();
        let resized = |count: usize| count - self.amount + amount;
        let all = resized(counts.all);
        let own = self.holder.as_ref().map(|holder| {
            let held = counts.each.get(holder).copied().unwrap_or_default();
            (holder, resized(held))
        });

        let grows = amount > self.amount;
        if grows && own.is_some_and(|(_, own)| own > limits.each) {
            return Err(Exceeded::Each);
        }
        if grows && all > limits.all {
            return Err(Exceeded::All);
        }

        counts.all = all;
        match own {
            Some((holder, 0)) => counts.each.remove(holder),
            Some((holder, own)) => counts.each.insert(holder.clone(), own),
            None => None,
        };
        self.amount = amount;
        Ok(())
    }
}

impl<Holder: Clone + Eq + Hash> Drop for Share<Holder> {
    fn drop(&mut self) {
        let _ = self.resize(0, Limits::NONE);
    }
}

#[cfg(test)]
mod tests {
    use super::{Exceeded, Limits, Quota};

    const LIMITS: Limits = Limits { all: 10, each: 6 };

    #[test]
    fn one_holder_cannot_take_all_and_a_dropped_share_is_free_again() {
        let quota = Quota::default();
        let mut anns = quota.take(Some(&"ann"), 6, LIMITS).unwrap();
        assert_eq!(quota.take(Some(&"ann"), 1, LIMITS).unwrap_err(), Exceeded::Each);
        assert_eq!(quota.take(Some(&"bo"), 5, LIMITS).unwrap_err(), Exceeded::All);

        let forced = quota.charge(None, 20);
        assert_eq!(anns.resize(2, LIMITS), Ok(()), "a share can shrink while the quota is passed");
        assert_eq!((anns.resize(3, LIMITS), anns.amount()), (Err(Exceeded::All), 2));

        drop((anns, forced));
        assert!(quota.0.lock().each.is_empty());
        assert!(quota.take(None, 10, LIMITS).is_ok());
    }
}
