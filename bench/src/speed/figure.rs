//! A measured value, what it is compared with, and whether that is good enough.

use std::fmt;

pub(super) const PYTHON: &str = "Python";

#[derive(Debug, Clone, Copy)]
pub(super) struct Figure {
    pub(super) name: &'static str,
    pub(super) value: f64,
    pub(super) baseline: Option<(&'static str, f64)>,
    unit: &'static str,
    target: Option<Target>,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Target {
    AtMost(f64),
    /// The baseline is at least this many times the value.
    TimesLess(f64),
    /// The value is at least this percentage of the baseline.
    AtLeastPercent(f64),
    /// The value is at most this percentage of the baseline.
    AtMostPercent(f64),
    /// The value passes the baseline by at most this much.
    AtMostMore(f64),
}

impl Figure {
    pub(super) fn new(name: &'static str, value: f64, unit: &'static str) -> Self {
        Self { name, value, unit, baseline: None, target: None }
    }

    pub(super) fn beside(self, name: &'static str, value: f64) -> Self {
        Self { baseline: Some((name, value)), ..self }
    }

    pub(super) fn target(self, target: Target) -> Self {
        Self { target: Some(target), ..self }
    }

    pub(super) fn misses(&self) -> bool {
        let (value, baseline) = (self.value, self.baseline.map_or(f64::NAN, |(_, value)| value));
        let meets = |target| match target {
            Target::AtMost(most) => value <= most,
            Target::TimesLess(times) => value > 0.0 && baseline / value >= times,
            Target::AtLeastPercent(percent) => 100.0 * value / baseline >= percent,
            Target::AtMostPercent(percent) => 100.0 * value / baseline <= percent,
            Target::AtMostMore(more) => value - baseline <= more,
        };
        !self.target.is_none_or(meets)
    }

    /// The name, the value, the baseline, how the two compare, and the target.
    pub(super) fn cells(&self) -> [String; 5] {
        let baseline = self.baseline.map(|(name, value)| format!("{name}: {}", self.show(value)));
        let target = self.target.map(|target| match target {
            Target::AtMost(most) => format!("at most {most} {}", self.unit),
            Target::TimesLess(times) => format!("{times}× less"),
            Target::AtLeastPercent(percent) => format!("at least {percent}%"),
            Target::AtMostPercent(percent) => format!("at most {percent}%"),
            Target::AtMostMore(more) => format!("at most +{more} {}", self.unit),
        });
        let verdict = if self.misses() { "MISSED" } else { "met" };
        [
            self.name.into(),
            self.show(self.value),
            baseline.unwrap_or_default(),
            self.comparison(),
            target.map(|target| format!("{target}: {verdict}")).unwrap_or_default(),
        ]
    }

    pub(super) fn comparison(&self) -> String {
        let Some((_, baseline)) = self.baseline else { return String::new() };
        match self.target {
            Some(Target::AtLeastPercent(_) | Target::AtMostPercent(_)) => {
                format!("{:.0}%", 100.0 * self.value / baseline)
            }
            Some(Target::AtMostMore(_)) => format!("{:+.2} {}", self.value - baseline, self.unit),
            _ if self.value > baseline => format!("{}× more", rounded(self.value / baseline)),
            _ => format!("{}× less", rounded(baseline / self.value)),
        }
    }

    pub(super) fn show(&self, value: f64) -> String {
        format!("{} {}", rounded(value), self.unit)
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [name, value, baseline, comparison, target] = self.cells();
        let line = format!("{name:46}{value:>16}  {baseline:26}{comparison:12}{target}");
        f.write_str(line.trim_end())
    }
}

fn rounded(value: f64) -> String {
    match value {
        ..10.0 => format!("{value:.2}"),
        10.0..100.0 => format!("{value:.1}"),
        100.0..999.5 => format!("{value:.0}"),
        _ => format!("{},{:03}", (value.round() / 1000.0).floor(), value.round() % 1000.0),
    }
}

#[cfg(test)]
mod tests {
    use super::{Figure, Target, rounded};

    #[test]
    fn each_target_is_met_up_to_its_bound_and_missed_past_it() {
        let cases = [
            (Target::AtMost(2.0), 2.0, 2.1),
            (Target::TimesLess(50.0), 2.0, 2.1),
            (Target::AtLeastPercent(80.0), 80.0, 79.0),
            (Target::AtMostPercent(120.0), 120.0, 121.0),
            (Target::AtMostMore(1.0), 101.0, 101.5),
        ];
        for (target, good, bad) in cases {
            let misses =
                |value| Figure::new("", value, "").beside("", 100.0).target(target).misses();
            assert_eq!([good, bad, f64::NAN].map(misses), [false, true, true], "{target:?}");
        }
    }

    #[test]
    fn numbers_keep_three_digits_and_group_their_thousands() {
        let shown = [0.123, 41.27, 512.4, 999.7, 12_034.2].map(rounded);
        assert_eq!(shown, ["0.12", "41.3", "512", "1,000", "12,034"]);
    }
}
