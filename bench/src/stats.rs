//! Samples, and what sums them up.

use std::time::Instant;

/// Measurements of one quantity. With none, every summary is NaN, which meets no target.
#[derive(Debug, Default, Clone)]
pub(crate) struct Samples(pub(crate) Vec<f64>);

impl Samples {
    pub(crate) fn push(&mut self, sample: f64) {
        self.0.push(sample);
    }

    pub(crate) fn median(&self) -> f64 {
        self.percentile(50)
    }

    /// By nearest rank, so it is always one of the samples.
    pub(crate) fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        let rank = (sorted.len() * percent).div_ceil(100);
        sorted.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
    }
}

pub(crate) fn ms_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

#[cfg(test)]
mod tests {
    use super::Samples;

    #[test]
    fn percentiles_go_by_nearest_rank() {
        let samples = Samples((1..=200).rev().map(f64::from).collect());
        let found = [50, 99, 100].map(|percent| samples.percentile(percent).to_string());
        assert_eq!(found, ["100", "198", "200"]);
        assert!(Samples::default().median().is_nan());
    }
}
