//! The pre-hook's writes to the state, and taking them back if the run is then refused.

use anyhow::{Error, Result};

use super::{PreHook, weigh};
use crate::feed::Reach;
use crate::run::take_back::{self, StateBefore};
use crate::run::verdict::Refusal;
use crate::run::{
    apply, brake, held_back, notices, outranked, overwrites, partial_totals, partners, serving, totals,
};
use crate::state::open_run::OpenRun;

impl PreHook<'_, '_> {
    /// Returns only if the run may go ahead, with what the post-hook needs to take the recording back.
    pub(super) fn record_and_serve(
        &mut self,
        open: &mut OpenRun,
        is_braked: bool,
    ) -> Result<Option<StateBefore>> {
        let Self { session, state, run, model, stored, .. } = self;
        let (warehouse, mut before) = (&mut session.warehouse, None);
        let totalled =
            partial_totals::input_at_risk(model, open.plan, run.sql.as_deref().unwrap_or_default());
        if is_braked && take_back::may_be_needed(warehouse, model, open, totalled.is_some())? {
            before = Some(StateBefore::note(warehouse, model, stored.clone(), open.plan)?);
        }
        let replaced = apply::replaced_feeds(state, model);
        let has_news = apply::record(warehouse, state, model, open, run)?;
        if let Some(before) = &mut before {
            before.compare(&model.ledger);
        }
        let served = self.serve(open, has_news, is_braked, totalled);
        let Self { session, state, model, .. } = self;
        let served = match served {
            Ok(Some(refusal)) => {
                if let Some(before) = before
                    && let Err(error) =
                        before.put_back(&mut session.warehouse, state, model, open.backup.as_ref())
                {
                    session.warn(&format!("{}: its changes may stay pending: {error:#}", model.name()));
                }
                return Err(refusal.raise(session, state, model));
            }
            served => served,
        };
        let warehouse = &mut session.warehouse;
        // From here on, only a backup could bring a replaced feed back.
        let is_for_post_hook =
            replaced.is_empty() && brake::can_roll_back(model.node, open, warehouse.capabilities());
        let dropped = replaced.into_iter().try_for_each(|objects| objects.drop(warehouse));
        served.and(dropped)?;
        if let Some(before) = before.take_if(|_| !is_for_post_hook) {
            before.let_go(warehouse)?;
        }
        Ok(before)
    }

    /// Defines what `read()` gives, and counts what that would remove.
    fn serve(
        &mut self,
        open: &mut OpenRun,
        has_news: bool,
        is_braked: bool,
        totalled: Option<(String, Reach)>,
    ) -> Result<Option<Refusal>> {
        let Self { session, state, run, model, stored, .. } = self;
        if model.feeds.is_empty() {
            return Ok(None);
        }
        let sql = run.sql.as_deref().unwrap_or_default();
        let has_left_an_input = stored.feeds.keys().any(|input| !model.record.feeds.contains_key(input));
        serving::serve(session, state, model, open, sql, has_news, has_left_an_input)?;
        if !is_braked {
            return Ok(None);
        }
        if let Some(totalled) = totalled.filter(|_| open.served.is_some())
            && let Some(problem) = partial_totals::problem(&mut session.warehouse, model, totalled, sql)?
        {
            return Ok(Some(Refusal::unmeasured(format!("refused: {problem}"))));
        }
        held_back::note(session, model, open, sql)?;
        outranked::note(session, state, model, open, sql)?;
        overwrites::protect_joined_values(session, state, model, open, sql)?;
        if open.served.as_ref().is_some_and(|served| served.keys > 0) {
            partners::note_unjoined(session, state, model, open, sql)?;
            totals::note_falling(session, model, open, sql)?;
        }
        open.drops_columns = notices::watch_columns(session, state, model, open, sql)?;
        let judgement = brake::after_serving(session, state, model, open, sql)?;
        let refusal = weigh(session, state, model, open, judgement)?;
        if refusal.is_none() {
            apply::back_up(session, state, model, open)?;
        }
        Ok(refusal)
    }

    /// For a run that ends before it has recorded anything. `error` is the one to report.
    pub(super) fn after_dropping_new_streams(&mut self, error: Error) -> Error {
        let feeds = self.model.feeds.iter().map(|feed| &feed.saved);
        let _ = take_back::drop_new_feeds(&mut self.session.warehouse, self.state, &self.stored, feeds);
        error
    }
}
