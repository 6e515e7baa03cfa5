//! What is stored must stay readable, whatever the working types come to be called.

use std::fs;

use serde_json::Value;

use super::backups::Contents;
use super::models::ModelState;
use super::open_run::{Clearance, NewTable};
use super::permits::Loss;

/// The files that the first release wrote, whose names begin with `kind`.
fn released(kind: &str) -> Vec<(String, Value)> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/state/format1/records");
    let mut files = Vec::new();
    for file in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        if name.starts_with(kind) {
            files.push((name, serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap()));
        }
    }
    assert!(!files.is_empty());
    files.sort_by(|a: &(String, Value), b| a.0.cmp(&b.0));
    files
}

#[test]
fn every_record_of_format_1_keeps_its_meaning() {
    let of_backups = released("backup_")
        .into_iter()
        .map(|(name, stored)| (name, serde_json::from_value::<Contents>(stored).unwrap().record));
    for (name, old) in released("model_").into_iter().chain(of_backups) {
        let record = ModelState::from_stored(old.clone()).unwrap();
        let new = record.to_stored().unwrap();
        let renamed = [
            ("watched_from_the_start", "covered_inputs"),
            ("doubted", "may_lack_batches"),
            ("noted", "recorded_counts"),
        ];
        for (field, value) in
            old.as_object().unwrap().iter().filter(|(field, _)| !["feeds", "open"].contains(&field.as_str()))
        {
            let field = renamed.iter().find(|(old, _)| old == field).map_or(field.as_str(), |(_, new)| new);
            assert_eq!(&new[field], value, "{field} of {name}");
        }
        for (input, feed) in old["feeds"].as_object().into_iter().flatten() {
            // One match proved too little, so `has_matched` is not believed.
            for (field, value) in
                feed.as_object().unwrap().iter().filter(|(field, _)| *field != "has_matched")
            {
                let field = if field == "stem" { "object_suffix" } else { field };
                assert_eq!(&new["feeds"][input][field], value, "{field} of {name}");
            }
        }
        let (old, scratch) = (&old["open"], &old["open"]["scratch"]);
        assert_eq!(record.open.is_some(), old.is_object(), "{name}");
        if let Some(open) = &record.open {
            for (was, is) in
                [("loses", "loses"), ("backup", "backup"), ("request", "replay"), ("marked", "marked_inputs")]
            {
                assert_eq!(new["open"][is], old[was], "{was} of {name}");
            }
            assert_eq!(new["open"]["rebuild"]["keep"], scratch["keep"], "{name}");
            assert_eq!(open.clearance == Clearance::Permit, old["spends_permit"] == true, "{name}");
            assert_eq!(open.old_table().is_some(), scratch["had_table"] == true, "{name}");
            let is_whole = open.rebuild.as_ref().is_some_and(|rebuild| rebuild.leaves == NewTable::Whole);
            assert_eq!(is_whole, scratch["partial"] == false && scratch["retires"] == false, "{name}");
        }
        assert_eq!(ModelState::from_stored(new.clone()).unwrap().to_stored().unwrap(), new, "{name}");
        assert_eq!(
            new.to_string().contains(r#""built":true"#),
            record.built,
            "the macros look for this in {name}"
        );
    }
}

#[test]
fn every_permit_of_format_1_is_read_whole() {
    for (name, stored) in released("permit_") {
        let loss: Loss = serde_json::from_value(stored.clone()).unwrap();
        assert_eq!(serde_json::to_value(loss).unwrap(), stored, "{name}");
    }
}

/// Once released, a name may be added to this list, and none may leave it without a migration.
#[test]
fn the_stored_names_of_the_current_format_do_not_change() {
    fn names(value: &Value, path: &str, found: &mut std::collections::BTreeSet<String>) {
        for (field, value) in value.as_object().into_iter().flatten() {
            // The keys of these maps are users' names.
            let is_map = ["feeds", "recorded_counts", "followed", "loses", "arrivals"]
                .iter()
                .any(|map| path.ends_with(map));
            let path = format!("{path}.{}", if is_map { "*" } else { field });
            if !path.contains("loses.*") {
                names(value, &path, found);
            }
            found.insert(path);
        }
    }
    let mut found = Default::default();
    for (_, old) in released("model_") {
        names(&ModelState::from_stored(old).unwrap().to_stored().unwrap(), "", &mut found);
    }
    insta::assert_snapshot!(Vec::from_iter(found).join("\n"));
}
