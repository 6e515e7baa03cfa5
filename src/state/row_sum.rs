//! What the batch ledger remembers of the content of a batch.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use serde::{Deserialize, Serialize};

/// Sums are kept below this prime, so that the sum of new rows can be added to that of the old.
pub const MODULUS: u64 = 1_000_000_007;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RowSum {
    /// How many of the table's first columns were hashed. So a column that is added later changes nothing.
    pub columns: usize,
    /// Stands for those columns and the engine's hash function. It is 0 where the sum is out of date.
    pub basis: u64,
    /// Stands for the role that read the rows, since another may see them masked.
    pub role: u64,
    pub sum: u64,
    pub content: Content,
}

/// Whether the batch still has each row that the table read of it. Best first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    #[default]
    Intact,
    /// The sums could not be compared, as when late rows have landed among the old.
    Unproven,
    /// It has other rows in their place.
    Rewritten,
}

impl RowSum {
    /// For a batch that has changed since it was summed.
    pub fn outdated(self) -> Self {
        Self { basis: 0, ..self }
    }
}

/// The purge task reads this form too.
impl fmt::Display for RowSum {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { columns, basis, role, sum, content } = self;
        write!(out, "{columns} {basis} {role} {sum} {}", *content as u8)
    }
}

impl FromStr for RowSum {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut numbers = text.split(' ').map(str::parse::<u64>);
        let mut next = || -> Result<u64> { Ok(numbers.next().context("a row sum is cut short")??) };
        let (columns, basis, role, sum) = (next()?.try_into()?, next()?, next()?, next()?);
        let content = match next()? {
            0 => Content::Intact,
            1 => Content::Unproven,
            _ => Content::Rewritten,
        };
        Ok(Self { columns, basis, role, sum, content })
    }
}
