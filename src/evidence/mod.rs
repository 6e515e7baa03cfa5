//! Warehouse in, facts out. Nothing here writes or decides.

mod batch_filters;
pub mod batches;
pub mod comparison;
pub mod displaced;
pub mod finished;
pub mod kept;
pub mod long_lists;
pub mod rebatch;
pub mod row_sums;
pub mod shortfall;
pub mod sources;
pub mod upserts;
