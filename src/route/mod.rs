//! Facts in, route out: whether a model reads its stream or history, and what has changed. No I/O.

pub mod changes;
pub mod claim;
pub mod control;
pub mod health;
pub mod reading;
pub mod when;

use crate::state::control::ReplayRequest;
use crate::text;

#[derive(Clone, Debug, PartialEq)]
pub enum Route {
    FirstBuild,
    Rebuild,
    /// A table that exists starts to use `read()`, or reads by another key.
    Adoption,
    Replay(ReplayRequest),
    /// With what was wrong with the stream.
    Repair(String),
    Stream,
}

#[derive(Default)]
pub struct Facts<'a> {
    pub has_table: bool,
    pub rebuilds: bool,
    pub has_new_feed: bool,
    pub request: Option<&'a ReplayRequest>,
    pub stream_fault: Option<String>,
}

impl Route {
    pub fn of(facts: Facts) -> Self {
        match facts {
            Facts { has_table: false, .. } => Self::FirstBuild,
            Facts { rebuilds: true, .. } => Self::Rebuild,
            Facts { has_new_feed: true, .. } => Self::Adoption,
            Facts { request: Some(request), .. } => Self::Replay(request.clone()),
            Facts { stream_fault: Some(fault), .. } => Self::Repair(fault),
            _ => Self::Stream,
        }
    }

    pub fn name(&self) -> &'static str {
        if *self == Self::Stream { "stream" } else { "history" }
    }

    pub fn reason(&self) -> String {
        match self {
            Self::FirstBuild => "there is no table yet".to_owned(),
            Self::Rebuild => "the table is being rebuilt".to_owned(),
            Self::Adoption => "the table is new to this read(), so history is merged in place".to_owned(),
            Self::Replay(request) => format!("ADHOC_RUN_TIME asks for a replay {}", range(request)),
            Self::Repair(fault) => format!("{fault}, so history is merged in place"),
            Self::Stream => "no replay is asked for".to_owned(),
        }
    }
}

/// `from … until …`
pub fn range(request: &ReplayRequest) -> String {
    let until = request.until.map_or_else(String::new, |until| format!(" until {}", text::time(until)));
    format!("from {}{until}", text::time(request.from))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_healthy_table_with_no_request_reads_its_stream() {
        let request = ReplayRequest { from: jiff::Timestamp::UNIX_EPOCH, until: None, row: "s.t".to_owned() };
        let built = || Facts { has_table: true, ..Facts::default() };
        assert_eq!(Route::of(built()), Route::Stream);
        assert_eq!(Route::of(Facts { request: Some(&request), ..Facts::default() }), Route::FirstBuild);
        assert_eq!(Route::of(Facts { rebuilds: true, request: Some(&request), ..built() }), Route::Rebuild);
        assert_eq!(Route::of(Facts { request: Some(&request), ..built() }), Route::Replay(request.clone()));
        assert_eq!(Route::of(Facts { stream_fault: Some("stale".into()), ..built() }).name(), "history");
    }
}
