use Filter::{Elsewhere, LoadTime, OwnTable};
use Reading::{Everything, Filtered, NoRun, Served};
use Reason::{Due, Missed, Protected, Sampled, Unproven, Unreached};

use super::*;

const LATE_ID: Reason = Reason::Late { has_newest_load: true };
const BACKDATED: Reason = Reason::Late { has_newest_load: false };
const OLD: Reason = Reason::Unrecorded { is_in_order: true };
const OLD_AND_LATE: Reason = Reason::Unrecorded { is_in_order: false };

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn entry(rows: u64, oldest: i64, newest: i64) -> BatchEntry {
    BatchEntry {
        rows_read: rows,
        rows_seen: rows,
        span: Some((at(oldest), at(newest))),
        ..BatchEntry::default()
    }
}

fn ledger(entries: &[(&str, BatchEntry)]) -> BatchEntries {
    entries.iter().map(|(batch, entry)| ((*batch).to_owned(), entry.clone())).collect()
}

#[test]
fn only_positive_evidence_clears_a_doubt() {
    let blind = Evidence::default();
    let held = Evidence { holds: Some(true), has_reached: Some(true), ..blind };
    let passed = Evidence { holds: Some(false), has_reached: Some(true), ..blind };
    let replaced = Evidence { has_every_key: true, ..passed };
    let ahead = Evidence { holds: Some(false), has_reached: Some(false), ..blind };
    let held_up = Evidence { is_held_up: true, ..blind };
    let protected = Evidence { has_protected_key: true, ..blind };
    for (case, reason, reading, evidence, expected) in [
        ("init, in the table", OLD, NoRun, held, None),
        ("init, landed since the last run", OLD, NoRun, ahead, Some(OLD)),
        ("init, no column to look at", OLD, NoRun, blind, Some(OLD)),
        ("init, replaced by later batches", OLD, NoRun, replaced, None),
        ("init, skipped long ago", OLD, NoRun, passed, Some(OLD)),
        ("first run after init", OLD, Filtered(OwnTable), blind, None),
        ("first run, skipped long ago", OLD, Filtered(LoadTime), passed, Some(Unproven)),
        ("first run, was late", OLD_AND_LATE, Filtered(OwnTable), blind, Some(Unproven)),
        ("first run, was late by id alone", OLD_AND_LATE, Filtered(LoadTime), blind, None),
        ("in order", Due, Filtered(OwnTable), blind, None),
        ("in order, and no row is wanted", Due, Filtered(OwnTable), passed, None),
        ("in order, one batch a run", Due, Filtered(OwnTable), ahead, Some(Unreached)),
        ("caught up", Unreached, Filtered(OwnTable), held, None),
        ("in order, a var named another", Due, Filtered(Elsewhere), passed, Some(Unproven)),
        ("in order, a var named it", Due, Filtered(Elsewhere), held, None),
        ("in order, stale staging table", Due, Filtered(OwnTable), held_up, Some(Due)),
        ("late, skipped", LATE_ID, Filtered(OwnTable), passed, Some(Missed)),
        ("late, a total has its keys", LATE_ID, Filtered(OwnTable), replaced, Some(Missed)),
        ("late, no column to look at", LATE_ID, Filtered(OwnTable), blind, Some(Missed)),
        ("late, taken", LATE_ID, Filtered(OwnTable), held, None),
        ("late, loaded last", LATE_ID, Filtered(LoadTime), blind, None),
        ("late, with an old load time", BACKDATED, Filtered(LoadTime), blind, Some(Missed)),
        ("late, perhaps in a lookback", LATE_ID, Filtered(Elsewhere), blind, Some(Unproven)),
        ("missed, and later runs pass", Missed, Filtered(LoadTime), passed, Some(Missed)),
        ("missed, then rebuilt", Missed, Everything, passed, None),
        ("missed, rebuilt from a stale table", Missed, Everything, held_up, Some(Missed)),
        ("a capped first build", OLD, Everything, ahead, Some(Unreached)),
        ("sampled", Sampled, Filtered(LoadTime), held, Some(Sampled)),
        ("sampled, then rebuilt", Sampled, Everything, held, None),
        ("served", BACKDATED, Served { by_key: true }, blind, None),
        ("served, but for a key", BACKDATED, Served { by_key: true }, protected, Some(Protected)),
        ("missed, then read()", Missed, Served { by_key: true }, blind, None),
        ("missed, then only arrivals", Missed, Served { by_key: false }, blind, Some(Missed)),
    ] {
        assert_eq!(remaining_doubt(reason, reading, &evidence), expected, "{case}");
    }
}

#[test]
fn windows_must_cover_every_event() {
    let outside = |first, last| Reason::OutsideWindows { first: at(first), last: at(last) };
    let filled = Evidence { events: Some((at(10), at(20))), has_every_day: true, ..Evidence::default() };
    let absent = Evidence { holds: Some(false), ..filled };
    let empty = Evidence { has_every_day: false, ..filled };
    for (case, reason, (from, until), evidence, expected) in [
        ("covered", Due, (10, 21), filled, None),
        ("before the lookback", LATE_ID, (30, 40), filled, Some(outside(10, 20))),
        ("half covered", Due, (0, 15), filled, Some(outside(15, 20))),
        ("the other half", outside(15, 20), (15, 21), filled, None),
        ("a window failed", Due, (10, 21), empty, Some(Unreached)),
        ("a backfill failed", outside(10, 20), (10, 21), absent, Some(outside(10, 20))),
        ("and was retried", Unreached, (30, 40), filled, None),
        ("before begin", Due, (30, 40), Evidence::default(), None),
        ("filled before the hooks", OLD, (30, 40), filled, None),
        ("never filled", OLD, (30, 40), empty, Some(outside(10, 20))),
        ("its day was filled by another", OLD_AND_LATE, (30, 40), filled, Some(outside(10, 20))),
    ] {
        let windows = Reading::Windows { from: at(from), until: at(until) };
        assert_eq!(remaining_doubt(reason, windows, &evidence), expected, "{case}");
    }
}

#[test]
fn an_arrival_is_judged_against_all_that_was_read() {
    let before = ledger(&[("b", entry(2, 10, 10)), ("c", entry(2, 20, 20))]);
    let uuid = "0a1b2c3d-0000-4000-8000-000000000000";
    for (batch, now, expected) in [
        ("d", entry(1, 30, 30), Some(Due)),
        (uuid, entry(1, 30, 30), Some(Due)),
        ("a", entry(1, 30, 30), Some(LATE_ID)),
        ("d", entry(1, 20, 30), Some(BACKDATED)),
        ("b", entry(3, 10, 30), Some(LATE_ID)),
        ("b", entry(3, 10, 10), Some(BACKDATED)),
        ("b", BatchEntry { reloads: 1, ..entry(2, 15, 15) }, Some(BACKDATED)),
        ("b", BatchEntry { rows_seen: 1, ..entry(2, 10, 10) }, None),
    ] {
        let mut intake = Intake::default();
        let mut after = before.clone();
        after.insert(batch.to_owned(), now.clone());
        doubt_changes(&mut intake, "input", &before, &after, &str::cmp);
        assert_eq!(intake.doubts.first().map(|doubt| doubt.reason), expected, "{batch} {now:?}");
    }
}

#[test]
fn new_rows_do_not_clear_a_batch_that_was_missed() {
    let mut intake = Intake { doubts: vec![Doubt::new("input", "a", Missed)], ..Intake::default() };
    let before = ledger(&[("a", entry(2, 10, 10))]);
    doubt_changes(&mut intake, "input", &before, &ledger(&[("a", entry(3, 10, 30))]), &str::cmp);
    assert_eq!(intake.doubts[0].reason, Missed);
}

#[test]
fn old_rows_do_not_stand_for_a_changed_batch() {
    let changed = Doubt { before: Some((2, Some(at(10)))), ..Doubt::new("input", "a", LATE_ID) };
    let own = |rows, span: Option<(i64, i64)>| BatchCount {
        rows,
        span: span.map(|(a, b)| (at(a), at(b))),
        ..BatchCount::default()
    };
    for (case, bronze, own, expected) in [
        ("grown, skipped", entry(3, 10, 30), own(2, Some((10, 10))), Some(false)),
        ("grown, taken", entry(3, 10, 30), own(3, Some((10, 30))), Some(true)),
        ("grown with the same time, skipped", entry(3, 10, 10), own(2, Some((10, 10))), Some(false)),
        ("grown, by count alone", entry(3, 10, 30), own(3, None), Some(true)),
        ("reloaded with as many rows", entry(2, 30, 30), own(2, None), None),
    ] {
        assert_eq!(holds(&changed, &bronze, Some(&own)), expected, "{case}");
    }
}

#[test]
fn bronze_shows_which_old_batches_were_late() {
    let entries = ledger(&[("a", entry(1, 10, 10)), ("b", entry(1, 40, 40)), ("c", entry(1, 30, 30))]);
    let reasons: Vec<Reason> =
        doubt_all("input", &entries, &str::cmp).iter().map(|doubt| doubt.reason).collect();
    assert_eq!(reasons, [OLD, OLD_AND_LATE, OLD]);
}

#[test]
fn a_filter_is_known_by_what_it_compares() {
    let of = |mentions: &[&str]| Filter::of(mentions, Some("loaded_at"));
    assert_eq!(of(&["where s.\"LOADED_AT\" >= (select max(seen) from "]), LoadTime);
    assert_eq!(of(&["select max(loaded_at) from s where batch_id > (select max(batch_id) from "]), OwnTable);
    assert_eq!(of(&["where first_loaded_at > (select max(x) from "]), OwnTable);
    assert_eq!(of(&["where loaded_at > (select max(x) from ", "and id > (select max(id) from "]), OwnTable);
    assert_eq!(of(&[]), Elsewhere);
}
