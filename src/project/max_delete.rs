//! `bronze_max_delete`: the share of its rows that one run may remove unasked.

use std::fmt;

/// A run may always remove fewer rows than this.
const FEWEST_ROWS: u64 = 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MaxDelete {
    percent: f64,
}

impl MaxDelete {
    pub const DEFAULT: Self = Self { percent: 50.0 };

    /// The sign is needed, since a bare 1 could mean one in a hundred or all.
    pub fn parse(text: &str) -> Option<Self> {
        let percent = text.trim().strip_suffix('%')?.trim().parse().ok()?;
        (0.0..=100.0).contains(&percent).then_some(Self { percent })
    }

    pub fn is_off(self) -> bool {
        self.percent >= 100.0
    }

    pub fn is_exceeded(self, removed: u64, of_rows: u64) -> bool {
        !self.is_off() && removed >= FEWEST_ROWS && removed as f64 * 100.0 > of_rows as f64 * self.percent
    }
}

impl fmt::Display for MaxDelete {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.percent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_brake_trips_above_its_share_and_never_on_a_few_rows() {
        for (setting, removed, of_rows, expected) in [
            ("50%", 51, 100, true),
            ("50%", 50, 100, false),
            ("50%", 9, 9, false),
            ("50%", 10, 10, true),
            (" 0.5 %", 10, 1000, true),
            ("0%", 10, 1_000_000, true),
            ("100%", 100, 100, false),
        ] {
            assert_eq!(
                MaxDelete::parse(setting).unwrap().is_exceeded(removed, of_rows),
                expected,
                "{setting} {removed}"
            );
        }
        for bad in ["50", "0.5", "101%", "-1%", "NaN%", "half", "%"] {
            assert_eq!(MaxDelete::parse(bad), None, "{bad}");
        }
    }
}
