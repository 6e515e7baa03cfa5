//! `status` for a terminal.

use anstyle::AnsiColor;
use jiff::Timestamp;

use super::status::{ModelStatus, Status, TableStatus};
use super::strip;
use super::text::styled;
use crate::guard::timeline::{BatchState, in_order};
use crate::text;

/// The rest are in `--format json`.
const RECENT: usize = 3;

pub fn render(status: &Status) -> String {
    let warnings: Vec<String> = status.all_warnings().collect();
    let verdict = match (status.models.iter().filter(|model| model.is_broken).count(), warnings.len()) {
        (0, 0) => "no warnings".to_owned(),
        (0, warnings) => text::count(warnings, "warning"),
        (broken, warnings) => format!("{broken} broken, {}", text::count(warnings, "warning")),
    };
    let mut summary = format!("{}: {verdict}", status.summary());
    for warning in warnings {
        summary += &format!("\n{} {warning}", styled(AnsiColor::Yellow, "warning:"));
    }
    let models = status.models.iter().map(|each| model(each, status.now));
    std::iter::once(summary)
        .chain(models)
        .chain(status.tables.iter().map(table))
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// What there is to say of a model beside its route, as labelled lines.
pub fn details(model: &ModelStatus, now: Timestamp) -> Vec<(&'static str, String)> {
    let last = model.last_success.as_ref().map(|last| format!("{} ({})", text::time(last.at), last.summary));
    let mut details = vec![("last success", last.unwrap_or_else(|| "none on record".to_owned()))];
    details.extend(
        model.unfinished_since.map(|started| ("unfinished", format!("since {}", text::time(started)))),
    );
    for input in &model.inputs {
        let pending = match in_order(&input.pending).as_slice() {
            [] => (input.has_changes == Some(true)).then(|| "changes".to_owned()),
            batches => Some(format!("{} ({})", text::count(batches.len(), "batch"), text::some_of(batches))),
        };
        details.extend(pending.map(|pending| ("pending", format!("{pending} in {}", input.name))));
        details.extend(
            input
                .stale_after
                .map(|after| ("stream", format!("on {}, good until {}", input.name, text::time(after)))),
        );
    }
    details.extend(
        model.request.as_ref().map(|request| ("request", format!("replay {}", crate::route::range(request)))),
    );
    for permit in model.permits.iter().take(RECENT) {
        let (standing, when) = (permit.standing(now), text::time(permit.granted_at));
        details.push((
            "permit",
            format!("{standing}, given by {} at {when}: {}", permit.granted_by, permit.reason),
        ));
    }
    for backup in model.backups.iter().take(RECENT) {
        let (rows, until) = (text::count(backup.contents.rows, "row"), text::time(backup.expires_at));
        details.push(("backup", format!("{rows} from {}, kept until {until}", text::time(backup.made_at))));
    }
    details
}

fn model(model: &ModelStatus, now: Timestamp) -> String {
    let next = match model.route {
        _ if model.is_broken => format!("{}: ", styled(AnsiColor::Red, "broken")),
        Some(route) => format!("{}: ", styled(AnsiColor::Cyan, route)),
        None => String::new(),
    };
    let details = details(model, now).into_iter().map(|(label, words)| format!("\n  {label:12}  {words}"));
    format!("{}  {next}{}{}", model.name, model.reason, details.collect::<String>())
}

fn table(table: &TableStatus) -> String {
    if let Some(error) = &table.error {
        return format!("{}  {}: {error}", table.name, styled(AnsiColor::Red, "broken"));
    }
    let timeline = &table.timeline;
    let present = BatchState::ALL.into_iter().filter(|state| timeline.count(*state) > 0);
    let legend = present.map(|state| {
        format!(
            "\n  {} {} {}: {}",
            strip::cell(state),
            timeline.count(state),
            state.name(),
            timeline.ranges(state)
        )
    });
    let readers = if table.readers.is_empty() {
        "no incremental model".to_owned()
    } else {
        text::some_of(&table.readers)
    };
    format!(
        "{}  {}, read by {readers}\n  {}{}",
        table.name,
        text::count(table.rows, "row"),
        strip::draw(timeline),
        legend.collect::<String>()
    )
}
