//! A measured value, what it is compared with, and whether that is good enough.

use std::fmt;

pub(super) const PYTHON: &str = "The Python server";
pub(super) const SDK: &str = "Band's SDK";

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
    /// The value is below the baseline.
    Less,
    /// The value is at most this percentage of the baseline.
    AtMostPercent(f64),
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
            Target::Less => value < baseline,
            Target::AtMostPercent(percent) => 100.0 * value / baseline <= percent,
        };
        !self.target.is_none_or(meets)
    }

    /// The name, the value, the baseline and the target.
    pub(super) fn cells(&self) -> [String; 4] {
        let baseline = self.baseline.map(|(name, value)| format!("{name}: {}", self.show(value)));
        let target = self.target.map(|target| match target {
            Target::AtMost(most) => format!("at most {most} {}", self.unit),
            Target::Less => "below it".into(),
            Target::AtMostPercent(percent) => format!("at most {percent}%"),
        });
        let verdict = if self.misses() { "MISSED" } else { "met" };
        [
            self.name.into(),
            self.show(self.value),
            baseline.unwrap_or_default(),
            target.map(|target| format!("{target}: {verdict}")).unwrap_or_default(),
        ]
    }

    pub(super) fn show(&self, value: f64) -> String {
        format!("{} {}", rounded(value), self.unit)
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [name, value, baseline, target] = self.cells();
        let line = format!("{name:46}{value:>16}  {baseline:32}{target}");
        f.write_str(line.trim_end())
    }
}

fn rounded(value: f64) -> String {
    match value {
        ..1_000.0 if value.fract() == 0.0 => value.to_string(),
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
            (Target::Less, 99.0, 100.0),
            (Target::AtMostPercent(120.0), 120.0, 121.0),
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
