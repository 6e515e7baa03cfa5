//! One file for each use case, shared by the command line and dbt's hooks: gather, decide, act.

pub mod allow;
pub mod backfill;
pub mod baseline;
pub mod check;
pub mod clean;
pub mod ddl;
pub mod doctor;
mod exposure;
mod hidden;
pub mod hooks;
pub mod init;
pub mod lint;
pub mod load;
pub mod log;
mod next_run;
pub mod purge;
mod read_views;
pub mod recall;
pub mod replay;
pub mod restore;
mod snapshots;
pub mod status;
mod unseen;

pub use crate::session::{Dbt, Level, Session};
