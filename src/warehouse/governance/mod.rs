//! What an account adds to plain tables: policies, grants, collations, other kinds of table, and replication.
//!
//! POLICY_REFERENCES answers only a role that may apply policies, so nothing here relies on it. GET_DDL shows any
//! role that a policy is there, and a trial shows what it does to this role. An engine without policies is sent nothing.

mod collations;
mod grants;
mod kinds;
mod masks;
mod policies;
mod replication;
mod rewrites;
mod trial_values;

pub use grants::Grant;
pub use kinds::TableKind;
pub use policies::Policies;
pub use rewrites::Masking;

use super::Failure;

/// Whether the engine will never run this statement for this role, as opposed to having failed to this time.
pub fn is_ruled_out(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref::<Failure>().and_then(|failure| failure.code.as_deref()?.parse().ok());
    // Unsupported features, errors of compilation and access, and those of hybrid and Iceberg tables.
    matches!(code, Some(2u32 | 1_000..100_000 | 391_000..394_000))
}
