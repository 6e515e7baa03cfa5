//! The Bronze tables that a model reads without `read()`. Each is counted once in an invocation,
//! and again only if its outline shows that it has changed since.

use std::rc::Rc;

use anyhow::{Result, anyhow};

use crate::app::Session;
use crate::app::judge::{GuardedModel, InputState};
use crate::evidence::sight::{self, SourceCounts};
use crate::project::BronzeTable;
use crate::state::State;
use crate::state::models::ModelState;
use crate::text;

pub struct Counted {
    pub key: String,
    pub bronze: Rc<BronzeTable>,
    pub sight: Result<SourceCounts, String>,
}

/// Those of the subject's Bronze tables whose key is `wanted`.
pub fn sights(
    session: &mut Session,
    state: &State,
    subject: &GuardedModel,
    wanted: impl Fn(&String) -> bool,
) -> Result<Vec<Counted>> {
    let tables: Vec<&Rc<BronzeTable>> =
        subject.lineage.bronze.iter().filter(|bronze| wanted(&state.key(&bronze.relation))).collect();
    let keys: Vec<String> = tables.iter().map(|bronze| sight::key(bronze)).collect();
    let sights = session.once_each(&keys, |session, new| {
        count(session, state, &new.iter().map(|at| &**tables[*at]).collect::<Vec<_>>())
    })?;
    let counted = |(bronze, sight): (&Rc<BronzeTable>, _)| Counted {
        key: state.key(&bronze.relation),
        bronze: bronze.clone(),
        sight,
    };
    Ok(tables.into_iter().zip(sights).map(counted).collect())
}

/// Counts again those that have changed, and those that could not be counted.
pub fn refresh(session: &mut Session, state: &State, counted: &mut [Counted], by_ends: bool) -> Result<()> {
    let sights: Vec<&SourceCounts> = counted.iter().filter_map(|each| each.sight.as_ref().ok()).collect();
    let mut outlines = sight::outlines(&mut session.warehouse, &sights, by_ends)?.into_iter();
    let mut is_stale = |each: &&mut Counted| {
        each.sight.as_ref().map_or(true, |sight| outlines.next() != Some(sight.outline(by_ends)))
    };
    let mut stale: Vec<&mut Counted> = counted.iter_mut().filter(|each| is_stale(each)).collect();
    if stale.is_empty() {
        return Ok(());
    }
    let fresh = count(session, state, &stale.iter().map(|each| &*each.bronze).collect::<Vec<_>>())?;
    for (each, sight) in stale.iter_mut().zip(fresh) {
        session.dbt.remember(&sight::key(&each.bronze), serde_json::to_value(&sight)?)?;
        each.sight = sight;
    }
    Ok(())
}

fn count(
    session: &mut Session,
    state: &State,
    tables: &[&BronzeTable],
) -> Result<Vec<Result<SourceCounts, String>>> {
    let catalogue = session.warehouse.tables(tables.iter().map(|bronze| &bronze.relation))?;
    sight::of_each(&mut session.warehouse, state, tables, &catalogue)
}

impl Counted {
    pub fn sight(&self) -> Result<&SourceCounts> {
        self.sight.as_ref().map_err(|error| anyhow!("{error}"))
    }

    pub fn digest(&self) -> Result<String> {
        let sight = self.sight()?;
        Ok(text::digest(&serde_json::to_string(&(&sight.census, &sight.loads))?))
    }

    /// Whether the ledger already says what this count does.
    pub fn is_noted(&self, record: &ModelState) -> bool {
        self.digest().is_ok_and(|digest| record.noted.get(&self.key) == Some(&digest))
    }

    pub fn holding(&self, session: &mut Session, subject: &GuardedModel) -> Result<InputState> {
        InputState::counted(&mut session.warehouse, &self.bronze, self.sight()?, subject.notes(&self.key))
    }
}
