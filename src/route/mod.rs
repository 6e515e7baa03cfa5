//! What has changed in an input, and whether a stream, a claim or a control row can be trusted. No I/O.

pub mod changes;
pub mod claim;
pub mod control;
pub mod health;
pub mod intake;
pub mod placing;
pub mod reading;
pub mod row_sums;
pub mod view;
pub mod when;

use crate::state::control::ReplayRequest;
use crate::text;

/// `from … until …`
pub fn range(request: &ReplayRequest) -> String {
    let until = request.until.map_or_else(String::new, |until| format!(" until {}", text::time(until)));
    format!("from {}{until}", text::time(request.from))
}
