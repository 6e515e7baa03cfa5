//! A set of microbatch windows, kept as ranges of event times.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// The start, and the end, which is exclusive.
pub type Range = (Timestamp, Timestamp);

/// In order, and no two ranges touch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Range>")]
pub struct Windows(Vec<Range>);

impl From<Vec<Range>> for Windows {
    fn from(mut ranges: Vec<Range>) -> Self {
        ranges.retain(|(start, end)| start < end);
        ranges.sort();
        let mut joined: Vec<Range> = Vec::new();
        for (start, end) in ranges {
            match joined.last_mut() {
                Some(last) if start <= last.1 => last.1 = last.1.max(end),
                _ => joined.push((start, end)),
            }
        }
        Self(joined)
    }
}

impl Windows {
    pub fn ranges(&self) -> &[Range] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// From the start of the first to the end of the last.
    pub fn span(&self) -> Option<Range> {
        Some((self.0.first()?.0, self.0.last()?.1))
    }

    /// What lies between the ranges.
    pub fn gaps(&self) -> Self {
        Self(self.0.windows(2).map(|pair| (pair[0].1, pair[1].0)).collect())
    }

    pub fn with(&self, other: &Self) -> Self {
        [self.ranges(), other.ranges()].concat().into()
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut left = Vec::new();
        for &(mut start, end) in &self.0 {
            for &(cut_start, cut_end) in &other.0 {
                if cut_start < end && start < cut_end {
                    left.push((start, cut_start));
                    start = cut_end;
                }
            }
            left.push((start, end));
        }
        left.into()
    }

    /// Whether any moment from `first` to `last`, both included, is in a window.
    pub fn overlaps(&self, first: Timestamp, last: Timestamp) -> bool {
        self.0.iter().any(|&(start, end)| start <= last && first < end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn windows(ranges: &[(i64, i64)]) -> Windows {
        let time = |second| Timestamp::from_second(second).unwrap();
        Vec::from_iter(ranges.iter().map(|&(start, end)| (time(start), time(end)))).into()
    }

    #[test]
    fn ranges_join_and_split() {
        let some = windows(&[(6, 9), (2, 3), (1, 2)]);
        assert_eq!(some.ranges().len(), 2);
        assert_eq!(some.gaps(), windows(&[(3, 6)]));
        assert_eq!(some.with(&some.gaps()), windows(&[(1, 9)]));
        assert_eq!(some.without(&windows(&[(0, 2), (3, 6), (7, 8)])), windows(&[(2, 3), (6, 7), (8, 9)]));
        assert!(some.without(&windows(&[(0, 10)])).is_empty());
        let time = |second| Timestamp::from_second(second).unwrap();
        assert!(some.overlaps(time(3), time(6)) && !some.overlaps(time(3), time(5)));
    }
}
