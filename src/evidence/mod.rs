//! Warehouse in, facts out. Nothing here writes or decides.

pub mod batches;
pub mod kept;
pub mod rehearsal;
pub mod sources;
