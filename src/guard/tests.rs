//! For each rule, a case that fires and a near miss that does not.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::facts::Parent;
use super::window::Window;
use super::*;
use crate::project::batches::BatchCount;
use crate::project::settings::Cadence;
use crate::project::{Bronze, ModelSettings, Node, Strategy};
use crate::state::ledger::BatchEntry;
use crate::state::open_run::RunPlan;
use crate::state::permits::Permit;
use crate::warehouse::logic::Logic;

const DAYS: [&str; 3] = ["2026-01-01", "2026-01-02", "2026-01-03"];

/// A keyed table of 300 rows that has read three batches of 100, of which Bronze holds `held`.
pub(super) fn facts(present: [u64; 3]) -> Facts {
    let entry = |rows_seen| BatchEntry { rows_read: 100, rows_seen, ..BatchEntry::default() };
    Facts {
        model: "customers".into(),
        target: "prod".into(),
        settings: ModelSettings::from_meta(&Default::default()).unwrap(),
        plan: RunPlan::Rebuild,
        is_partial: false,
        is_offline: false,
        must_rehearse: false,
        can_rehearse: true,
        is_audit: false,
        will_be_audited: false,
        has_other_sql_from_scratch: false,
        is_edited: false,
        can_be_audited: false,
        refill: Refill::No,
        columns: columns(&["id", "name", "batch_id"]),
        logic: Default::default(),
        has_key_ledger: false,
        is_trimmed: false,
        is_added_to: false,
        foreign_rows: None,
        measured: Vec::new(),
        measured_keys: None,
        outdated_columns: Vec::new(),
        shrunk_inputs: Vec::new(),
        warn_mode: "BRONZEGUARD_MODE=warn",
        has_hooks: true,
        uses_read: false,
        can_replay: false,
        has_backup: false,
        unique_key: vec!["id".into()],
        former_key: vec!["ID".into()],
        rows: Some(300),
        hidden_rows: 0,
        masked_columns: Vec::new(),
        mask_doubt: None,
        rows_in_window: None,
        own: Some(OwnBatches {
            periods_of: None,
            column: "batch_id".into(),
            batches: DAYS
                .map(|day| (day.to_owned(), BatchCount { rows: 100, ..BatchCount::default() }))
                .into(),
        }),
        sources: vec![Source {
            name: "crm.customers".into(),
            settings: Bronze::with_strategy(Strategy::BatchReplace),
            entries: DAYS.map(str::to_owned).into_iter().zip(present.map(entry)).collect(),
            batches_read: 3,
            purged_at: Default::default(),
            recallable: Default::default(),
            is_covered: true,
            is_traced: true,
            gives_the_key: false,
            rewritten: Vec::new(),
            unproven: Vec::new(),
            has_every_key: false,
        }],
        parents: Vec::new(),
        snapshots: Vec::new(),
        undeclared: Vec::new(),
        moved_losses: Vec::new(),
        former_inputs: Vec::new(),
        errors: Vec::new(),
        now: "2026-01-04T00:00Z".parse().unwrap(),
    }
}

/// A name that ends in `_at` is a time.
pub(super) fn columns(names: &[&str]) -> Vec<crate::warehouse::Column> {
    let column = |name: &&str| crate::warehouse::Column {
        name: name.to_string(),
        data_type: if name.ends_with("_at") { "timestamp" } else { "varchar" }.into(),
    };
    names.iter().map(column).collect()
}

pub(super) fn whole() -> Facts {
    facts([100; 3])
}

pub(super) fn purged() -> Facts {
    facts([0, 100, 100])
}

pub(super) fn undeclared() -> Facts {
    Facts { sources: Vec::new(), undeclared: vec!["raw.x declares nothing".into()], ..whole() }
}

pub(super) fn comparison(vanished: u64, changed: u64) -> Comparison {
    Comparison { unit: Unit::Key, changed, ..Comparison::of_counts(300, 300 - vanished) }
}

/// The rehearsal's outcome is used only if the guard asks for one.
pub(super) fn judged(facts: &Facts, outcome: Fallible<Comparison>) -> Judgement {
    let suspicion = Suspicion::of(facts);
    judge(facts, &suspicion, suspicion.wants_comparison(facts).then_some(&outcome))
}

#[track_caller]
pub(super) fn assert_rules(facts: Facts, comparison: Comparison, expected: &[&str]) {
    let rules: Vec<_> =
        judged(&facts, Ok(comparison)).findings.iter().map(|finding| finding.rule.name()).collect();
    assert_eq!(rules, expected);
}

#[test]
fn a_lost_batch_refuses_unless_every_row_comes_back_identical() {
    assert_rules(purged(), comparison(100, 100), &["missing-batches"]);
    assert_rules(purged(), comparison(0, 1), &["missing-batches"]);
    assert_rules(facts([50, 100, 100]), comparison(50, 50), &["shrunk-batches"]);
    assert_rules(purged(), comparison(0, 0), &[]);
    assert_rules(Facts { rows: Some(0), ..purged() }, comparison(100, 100), &[]);
}

#[test]
fn whole_bronze_is_never_refused_or_even_rehearsed() {
    assert!(!Suspicion::of(&whole()).wants_comparison(&whole()));
    assert_eq!(judged(&whole(), Ok(comparison(300, 300))).verdict, Verdict::Safe);
}

#[test]
fn a_trimmed_table_is_refused_only_if_nothing_else_explains_the_keys_that_go() {
    let trimmed = || Facts { is_trimmed: true, ..whole() };
    let filtering = || Facts { logic: Logic { filters: true, ..Logic::default() }, ..trimmed() };
    assert_rules(trimmed(), comparison(0, 0), &[]);
    assert_rules(trimmed(), comparison(1, 1), &["vanishing-keys"]);
    assert_rules(filtering(), comparison(1, 1), &["trimmed-table"]);
    assert_rules(Facts { must_rehearse: true, ..filtering() }, comparison(1, 1), &["vanishing-keys"]);
    let capped = Facts { has_other_sql_from_scratch: true, ..filtering() };
    assert_rules(capped, comparison(200, 200), &["capped-rebuild", "trimmed-table"]);
}

#[test]
fn rows_that_a_job_has_added_are_told_from_those_that_read_would_delete() {
    let added = |foreign_rows| {
        let mut facts = Facts { is_added_to: true, uses_read: true, foreign_rows, ..whole() };
        facts.sources[0].is_covered = false;
        facts
    };
    assert_rules(added(Some(0)), comparison(5, 5), &[]);
    assert_rules(added(Some(1)), comparison(5, 5), &["vanishing-keys"]);
    assert_rules(added(None), comparison(5, 5), &["vanishing-keys"]);
    let keyless = Comparison { changed: 5, ..Comparison::of_counts(300, 300) };
    assert_rules(Facts { is_trimmed: true, ..whole() }, keyless, &["vanishing-keys"]);
}

#[test]
fn a_batch_that_its_row_sum_does_not_vouch_for_is_compared() {
    let doubted = |is_rewritten: bool, has_every_key, is_audit| {
        let mut facts = Facts { is_audit, ..whole() };
        let source = &mut facts.sources[0];
        source.has_every_key = has_every_key;
        let batches = if is_rewritten { &mut source.rewritten } else { &mut source.unproven };
        batches.push(DAYS[0].to_owned());
        facts
    };
    assert_rules(doubted(true, false, false), comparison(1, 1), &["vanishing-keys"]);
    assert_rules(doubted(true, false, false), comparison(0, 1), &["displaced-rows", "changed-values"]);
    assert_rules(doubted(true, true, true), comparison(1, 1), &[]);
    assert_rules(doubted(true, true, true), comparison(0, 1), &["displaced-rows", "changed-values"]);
    assert_rules(doubted(false, false, false), comparison(1, 1), &[]);
    assert_rules(doubted(false, false, true), comparison(1, 1), &["vanishing-keys"]);
    assert_rules(doubted(false, false, true), comparison(0, 1), &[]);
    assert_rules(
        Facts { is_edited: true, ..doubted(false, false, true) },
        comparison(1, 1),
        &["displaced-rows"],
    );
}

#[test]
fn rows_at_risk_are_shared_out_among_the_findings() {
    let judgement = judged(&facts([0, 70, 100]), Ok(comparison(130, 130)));
    let rows: Vec<_> = judgement.findings.iter().map(|finding| finding.rows_at_risk).collect();
    assert_eq!((judgement.rows_at_risk, rows), (Some(130), vec![Some(100), Some(30)]));
}

#[test]
fn the_tables_own_column_covers_the_time_before_the_hooks() {
    let adopted = |rows_seen: &[u64]| {
        let mut facts = whole();
        let entries = DAYS.iter().rev().zip(rows_seen);
        facts.sources[0].entries = entries
            .map(|(day, &rows)| {
                (day.to_string(), BatchEntry { rows_read: rows, rows_seen: rows, ..BatchEntry::default() })
            })
            .collect();
        facts.sources[0].is_covered = false;
        facts
    };
    assert_rules(adopted(&[100, 100]), comparison(100, 100), &["missing-batches"]);
    assert_rules(adopted(&[100, 100, 50]), comparison(50, 50), &["shrunk-batches"]);
    // A join that multiplies rows also leaves the table with more of a batch than Bronze has.
    assert_rules(adopted(&[50, 50, 50]), comparison(0, 0), &[]);
}

#[test]
fn a_parents_loss_counts_while_the_table_reflects_it() {
    let gold = || {
        let losses = vec![("crm.customers".to_owned(), [(DAYS[0].to_owned(), 100)].into())];
        let parent = Parent {
            name: "silver".into(),
            is_covered: true,
            losses,
            is_rebuilt_too: false,
            is_trimmed: false,
            overwrites_history: false,
        };
        Facts { sources: Vec::new(), own: None, parents: vec![parent], ..whole() }
    };
    assert_rules(gold(), comparison(0, 3), &["parent-gave-up-history"]);
    assert_rules(gold(), comparison(0, 0), &[]);
}

#[test]
fn undeclared_inputs_are_judged_by_keys_and_values_only_warn() {
    assert_rules(undeclared(), comparison(2, 2), &["vanishing-keys"]);
    assert_rules(undeclared(), comparison(0, 2), &["changed-values"]);
    assert_rules(undeclared(), comparison(0, 0), &[]);
    assert_rules(Facts { must_rehearse: true, ..whole() }, comparison(2, 2), &["vanishing-keys"]);
}

#[test]
fn unknown_is_not_safe() {
    assert_rules(Facts { can_rehearse: false, ..undeclared() }, comparison(0, 0), &["no-evidence"]);
    assert_rules(Facts { can_rehearse: false, ..whole() }, comparison(0, 0), &[]);
    assert_rules(undeclared(), Comparison { unit: Unit::Row, ..comparison(0, 2) }, &["no-evidence"]);
    assert_rules(Facts { errors: vec!["no count".into()], ..whole() }, comparison(0, 0), &["evidence-error"]);
    assert_eq!(judged(&undeclared(), Err("bad SQL".into())).verdict, Verdict::Unknown);
    assert_eq!(judged(&purged(), Err("bad SQL".into())).verdict, Verdict::Unsafe);
}

#[test]
fn a_partial_rebuild_needs_a_table_with_no_rows() {
    assert_rules(Facts { is_partial: true, ..whole() }, comparison(0, 0), &["partial-rebuild"]);
    assert_rules(Facts { is_partial: true, rows: Some(0), ..whole() }, comparison(0, 0), &[]);
}

#[test]
fn a_microbatch_run_is_judged_by_its_windows_alone() {
    let windows = || Facts { plan: RunPlan::Windows, rows_in_window: Some(200), ..purged() };
    assert_rules(windows(), comparison(100, 100), &["purged-window"]);
    assert_rules(windows(), Comparison { at_stake: Some((0, 0)), fewer: 1, ..comparison(0, 1) }, &[]);
    let reaching = |reach| Comparison { at_stake: Some((0, 0)), reach, ..comparison(0, 1) };
    assert_rules(windows(), reaching(Reach { changed_by_loss: 1, ..Reach::default() }), &["purged-window"]);
    let unproven = || Facts {
        plan: RunPlan::Windows,
        rows_in_window: Some(200),
        undeclared: vec!["crm.plans declares no load strategy".into()],
        ..whole()
    };
    let thinned = Reach { fewer_unproven: 1, changed_unproven: 1, ..Reach::default() };
    assert_rules(unproven(), reaching(thinned.clone()), &["purged-window"]);
    assert_rules(unproven(), reaching(Reach { is_left_to_audit: true, ..thinned.clone() }), &[]);
    assert_rules(unproven(), reaching(Reach { fewer_unproven: 0, ..thinned }), &["changed-values"]);
    assert_rules(Facts { rows_in_window: Some(200), ..whole() }, comparison(0, 0), &["purged-window"]);
    assert_rules(Facts { rows_in_window: Some(300), ..whole() }, comparison(0, 0), &[]);
}

#[test]
fn keep_makes_a_loss_safe_only_where_it_can_work() {
    let keeping = |facts: Facts| Facts {
        settings: ModelSettings { keeps_missing_history: true, ..facts.settings.clone() },
        ..facts
    };
    let compared = || Comparison {
        keeping: Some(Ok(keeping::Keeping { kept: 100, ..Default::default() })),
        at_stake: Some((100, 100)),
        ..comparison(100, 100)
    };
    assert_rules(keeping(purged()), compared(), &["kept-history"]);
    let rekeyed = Facts { unique_key: vec!["email".into()], ..purged() };
    assert_rules(keeping(rekeyed), compared(), &["missing-batches", "cannot-keep"]);
    assert_rules(keeping(Facts { own: None, ..whole() }), compared(), &[]);
}

#[test]
fn offline_the_declarations_decide() {
    let declared = |strategy, retention_days| {
        let mut facts = Facts { is_offline: true, can_rehearse: false, ..whole() };
        facts.sources[0].settings = Bronze { retention_days, ..Bronze::with_strategy(strategy) };
        facts
    };
    assert_rules(declared(Strategy::TruncateInsert, None), comparison(0, 0), &["truncated-source"]);
    assert_rules(declared(Strategy::Append, Some(30)), comparison(0, 0), &["retention"]);
    assert_rules(declared(Strategy::Append, None), comparison(0, 0), &[]);
    assert_rules(Facts { has_hooks: false, ..whole() }, comparison(0, 0), &["missing-hooks"]);
}

#[test]
fn a_gap_counts_only_inside_the_retention_window() {
    let without_the_second_day = |retention_days| {
        let mut facts = Facts { own: None, ..whole() };
        facts.sources[0].entries.remove(DAYS[1]);
        (facts.sources[0].settings.cadence, facts.sources[0].settings.retention_days) =
            (Some(Cadence::Daily), retention_days);
        facts
    };
    assert_rules(without_the_second_day(Some(30)), comparison(0, 0), &["cadence-gap"]);
    assert_rules(without_the_second_day(Some(1)), comparison(0, 0), &[]);
}

#[test]
fn a_permit_serves_for_a_day_and_covers_no_larger_loss() {
    let loss = permit::loss_shown(&judged(&facts([50, 100, 100]), Ok(comparison(50, 50))), false).unwrap();
    let permit = Permit {
        id: String::new(),
        table_key: String::new(),
        unique_id: String::new(),
        loss,
        still_valid: String::new(),
        granted_by: "tester".into(),
        reason: "test data".into(),
        granted_at: Timestamp::UNIX_EPOCH,
        expires_at: Timestamp::UNIX_EPOCH + permit::LIFETIME,
        spent_at: None,
    };
    let is_refused = |present, now| {
        let mut judgement = judged(&facts(present), Ok(comparison(50, 50)));
        permit::waive(&mut judgement, &[&permit], false, now);
        judgement.is_refused()
    };
    assert!(!is_refused([60, 100, 100], permit.granted_at));
    assert!(is_refused([49, 100, 100], permit.granted_at));
    assert!(is_refused([50, 99, 100], permit.granted_at));
    assert!(is_refused([50, 100, 100], permit.expires_at));
}

fn model(config: Value) -> Node {
    serde_json::from_value(json!({ "resource_type": "model", "name": "customers", "config": config }))
        .unwrap()
}

#[test]
fn a_lookback_refills_whole_windows() {
    let time = |text: &str| format!("{text}Z").parse::<Timestamp>().unwrap();
    for (batch_size, lookback, from, until) in [
        ("hour", json!(2), "2026-03-15T08:00", "2026-03-15T11:00"),
        ("day", json!(null), "2026-03-14T00:00", "2026-03-16T00:00"),
        ("day", json!(0), "2026-03-15T00:00", "2026-03-16T00:00"),
        ("month", json!(3), "2025-12-01T00:00", "2026-04-01T00:00"),
        ("year", json!(1), "2025-01-01T00:00", "2027-01-01T00:00"),
    ] {
        let model = model(json!({ "batch_size": batch_size, "lookback": lookback }));
        let expected = Window { from: time(from), until: time(until) };
        assert_eq!(Window::of_lookback(&model, time("2026-03-15T10:30")), Some(expected), "{batch_size}");
    }
}

#[test]
fn what_no_ledger_vouches_for_is_rehearsed() {
    let with_source = |change: fn(&mut Source)| {
        let mut facts = Facts { own: None, ..whole() };
        change(&mut facts.sources[0]);
        facts
    };
    let unwatched = Parent {
        name: "silver".into(),
        is_covered: false,
        losses: Vec::new(),
        is_rebuilt_too: false,
        is_trimmed: false,
        overwrites_history: false,
    };
    for (case, facts) in [
        ("a clone", Facts { plan: RunPlan::Clone, ..whole() }),
        ("a snapshot above", Facts { snapshots: vec!["versions".into()], ..whole() }),
        ("an input no longer read", Facts { former_inputs: vec!["crm.old".into()], ..whole() }),
        ("a parent that ran unguarded", Facts { parents: vec![unwatched], ..whole() }),
        ("a source read before the hooks", with_source(|source| source.is_covered = false)),
        (
            "a truncated source with no load times",
            with_source(|source| {
                source.settings.strategy = Strategy::TruncateInsert;
                source.settings.timestamp_column = None;
            }),
        ),
    ] {
        assert_eq!(judged(&facts, Ok(comparison(2, 2))).verdict, Verdict::Unsafe, "{case}");
        assert_eq!(judged(&facts, Ok(comparison(0, 0))).verdict, Verdict::Safe, "{case}");
        let unrehearsable = Facts { can_rehearse: false, ..facts };
        assert_eq!(judged(&unrehearsable, Ok(comparison(0, 0))).verdict, Verdict::Unknown, "{case}");
    }
}

#[test]
fn each_obstacle_to_keeping_is_named() {
    assert_eq!(rules::keep::obstacle(&purged()), None);
    for (facts, expected) in [
        (Facts { plan: RunPlan::Recreate, ..purged() }, "its table is gone"),
        (Facts { plan: RunPlan::Rematerialize, ..purged() }, "other than an incremental table"),
        (Facts { can_rehearse: false, ..purged() }, "neither rehearsed nor audited"),
        (Facts { unique_key: vec!["email".into()], ..purged() }, "from ID to email"),
    ] {
        let obstacle = rules::keep::obstacle(&facts).unwrap_or_default();
        assert!(obstacle.contains(expected), "{obstacle:?} should say {expected:?}");
    }
}

#[test]
fn recall_comes_first_and_takes_the_place_of_loading_again() {
    let mut facts = purged();
    let lost = facts.sources[0].entries.iter().filter(|(_, entry)| entry.missing() > 0);
    facts.sources[0].recallable = std::rc::Rc::new(lost.map(|(batch, _)| batch.clone()).collect());
    let remedies = judged(&facts, Ok(comparison(100, 100))).remedies;
    assert!(remedies[0].how.starts_with("bronzeguard recall "), "{remedies:?}");
    assert!(!remedies.iter().any(|remedy| remedy.how.contains("load them again")), "{remedies:?}");
}

#[test]
fn only_remedies_that_would_work_are_offered() {
    const REMEDIES: [&str; 7] =
        ["restore", "history: keep", "replay", "load them again", "allow", "MODE=warn", "without --empty"];
    let gone = |has_backup| Facts {
        plan: RunPlan::Recreate,
        can_rehearse: false,
        own: None,
        rows: None,
        has_backup,
        ..purged()
    };
    let cases: [(&str, Facts, &[&str]); 9] = [
        ("nothing lost", whole(), &[]),
        ("a purge", purged(), &["history: keep", "load them again", "allow"]),
        (
            "no key",
            Facts { unique_key: Vec::new(), former_key: Vec::new(), ..purged() },
            &["history: keep", "load them again", "allow"],
        ),
        (
            "read()",
            Facts { uses_read: true, can_replay: true, ..purged() },
            &["history: keep", "replay", "load them again", "allow"],
        ),
        ("a dropped table", gone(false), &["load them again", "allow"]),
        ("a dropped table with a backup", gone(true), &["restore", "load them again", "allow"]),
        ("a clone", Facts { plan: RunPlan::Clone, ..whole() }, &["MODE=warn"]),
        ("an error", Facts { errors: vec!["no count".into()], ..whole() }, &["MODE=warn"]),
        ("--empty", Facts { is_partial: true, ..whole() }, &["without --empty"]),
    ];
    for (case, facts, expected) in cases {
        let remedies = judged(&facts, Ok(comparison(100, 100))).remedies;
        let is_offered = |words: &&str| remedies.iter().any(|remedy| remedy.how.contains(words));
        assert_eq!(REMEDIES.into_iter().filter(is_offered).collect::<Vec<_>>(), expected, "{case}");
    }
}

#[test]
fn an_audit_follows_the_table_of_outcomes() {
    let audit = |facts: Facts| Facts { is_audit: true, can_rehearse: false, ..facts };
    let rules = |facts: Facts, comparison: Comparison| -> Vec<&str> {
        let judgement = judge(&facts, &Suspicion::of(&facts), Some(&Ok(comparison)));
        judgement.findings.iter().map(|finding| finding.rule.name()).collect()
    };
    let capped = |facts| Facts { has_other_sql_from_scratch: true, ..audit(facts) };
    let shrunk = || Facts { shrunk_inputs: vec![("raw.x".into(), 5)], ..audit(undeclared()) };
    let mut before_the_hooks = audit(whole());
    before_the_hooks.sources[0].is_covered = false;
    let mut reloaded = audit(whole());
    reloaded.sources[0].is_covered = false;
    let superseded = |vanished| Comparison {
        at_stake: Some((0, 0)),
        stake_is_complete: true,
        ..comparison(vanished, vanished)
    };
    let followed = |is_edited| Facts { uses_read: true, is_edited, ..audit(purged()) };
    let cases: [(Facts, Comparison, &[&str]); 11] = [
        (capped(whole()), Comparison::of_counts(300, 100), &["capped-rebuild"]),
        (capped(whole()), Comparison::of_counts(300, 150), &[]),
        (audit(whole()), Comparison::of_counts(300, 100), &[]),
        (audit(undeclared()), comparison(1, 1), &["vanishing-keys"]),
        (audit(undeclared()), comparison(0, 1), &["changed-values"]),
        (shrunk(), comparison(0, 1), &["shrunk-input"]),
        (shrunk(), comparison(0, 0), &[]),
        (before_the_hooks, comparison(1, 1), &["vanishing-keys"]),
        (reloaded, Comparison { withdrawn: 1, ..comparison(1, 1) }, &[]),
        (followed(true), superseded(1), &["vanishing-keys"]),
        (followed(false), superseded(1), &[]),
    ];
    for (number, (facts, comparison, expected)) in cases.into_iter().enumerate() {
        assert_eq!(rules(facts, comparison), expected, "case {number}");
    }
}

#[test]
fn a_permit_of_the_first_release_covers_what_an_audit_measures_and_a_newer_one_no_more_than_it_showed() {
    let is_covered = |stored: Value, facts: Facts, vanished| {
        let (granted_at, loss) = (Timestamp::UNIX_EPOCH, serde_json::from_value(stored).unwrap());
        let [id, table_key, unique_id, still_valid, granted_by, reason] = Default::default();
        let expires_at = granted_at + permit::LIFETIME;
        let permit = Permit {
            id,
            table_key,
            unique_id,
            loss,
            still_valid,
            granted_by,
            reason,
            granted_at,
            expires_at,
            spent_at: None,
        };
        let mut judgement = judged(&facts, Ok(comparison(vanished, vanished)));
        permit::waive(&mut judgement, &[&permit], false, granted_at);
        !judgement.is_refused()
    };
    let batches = json!({"crm.customers": {DAYS[0]: 100}});
    assert!(is_covered(json!({"batches": batches, "rules": {}}), purged(), 200));
    assert!(is_covered(json!({"batches": {}, "rules": {"no-evidence": null}}), undeclared(), 200));
    assert!(is_covered(json!({"batches": batches, "rules": {}, "vanished": 100}), purged(), 100));
    assert!(!is_covered(json!({"batches": batches, "rules": {}, "vanished": 100}), purged(), 200));
    assert!(!is_covered(json!({"batches": {}, "rules": {"large-delete": null}}), undeclared(), 1));
}

#[test]
fn every_rule_is_in_the_manual() {
    let manual = include_str!("../../docs/rules.md");
    for rule in Rule::ALL {
        assert!(manual.contains(&format!("### {}\n", rule.name())), "{}", rule.name());
    }
}

#[test]
fn what_a_policy_hides_matters_only_where_something_may_be_lost() {
    let masked = || vec!["NAME".to_owned()];
    let keeps = |mut facts: Facts| {
        facts.settings.keeps_missing_history = true;
        facts
    };
    for (facts, expected) in [
        (Facts { hidden_rows: 5, ..whole() }, &[][..]),
        (Facts { hidden_rows: 5, ..undeclared() }, &["hidden-rows"]),
        (Facts { rows: Some(0), own: None, ..purged() }, &[]),
        (Facts { rows: Some(0), own: None, hidden_rows: 300, ..purged() }, &["hidden-rows"]),
        (Facts { masked_columns: masked(), ..undeclared() }, &[]),
        (Facts { masked_columns: masked(), ..purged() }, &["hidden-rows"]),
        (keeps(Facts { hidden_rows: 5, ..purged() }), &["cannot-keep", "hidden-rows"]),
    ] {
        assert_rules(facts, comparison(0, 0), expected);
    }
}
