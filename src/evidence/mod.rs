//! Warehouse in, facts out. Nothing here writes or decides.

pub mod batches;
pub mod comparison;
pub mod finished;
pub mod kept;
pub mod sources;
