//! Prints scores for people.

use std::collections::BTreeMap;

use super::output;
use super::output::say;
use crate::base::text::count;
use crate::set::score::metrics::{Board, Comparison, Figures, Model};
use crate::set::score::{Attempt, Estimate, Outcome, Scores};

const SHOWN: usize = 12;

pub fn show(board: &Board, scores: &[Scores], is_verbose: bool) {
    let most = if is_verbose { usize::MAX } else { SHOWN };
    for model in &board.models {
        describe(model, most);
        let own = scores.iter().filter(|stored| stored.model == model.model).flat_map(|stored| &stored.attempts);
        let attempts = own.flat_map(|(task, attempts)| attempts.iter().map(move |attempt| (task, attempt)));
        let explained = |wanted: Outcome, heading: &str| -> Vec<_> {
            let chosen = attempts.clone().filter(|(_, attempt)| attempt.outcome == wanted);
            chosen
                .map(|(task, attempt)| format!("{heading} {task}: {}", attempt.message.as_deref().unwrap_or_default()))
                .collect()
        };
        let errors = explained(Outcome::Error, "error");
        let excluded = explained(Outcome::Excluded, "not counted");
        let flags = attempts.flat_map(|(task, attempt)| attempt.flags.iter().map(move |flag| (task, flag))).map(
            |(task, flag)| {
                let place = flag.place.as_ref().map(|place| format!(" ({place})")).unwrap_or_default();
                format!("flagged {task} {}: {}{place}", flag.kind.describe(), flag.evidence)
            },
        );
        for lines in [errors, excluded, flags.collect()] {
            for line in lines.iter().take(most) {
                say!("  {}", line.replace('\n', " "));
            }
            if lines.len() > most {
                say!("  -v shows {} more", lines.len() - most);
            }
        }
        say!("");
    }
    for Comparison { models: [one, other], tasks, difference, p_value, better, worse } in
        board.comparisons.iter().take(most)
    {
        let [mean, low, high] = [difference.mean, difference.low, difference.high].map(|share| 100.0 * share);
        say!(
            "{one} against {other}: {mean:+.1} points [{low:+.1}, {high:+.1}], p = {p_value:.3}; better on {better} and worse on {worse} of {}.",
            count(*tasks, "task")
        );
    }
    say!(
        "Each figure is a mean over tasks; Passed is a task's share of tests. Brackets are 95% intervals, clustered by source."
    );
}

pub fn outcome(attempt: &Attempt) -> String {
    let name = serde_json::json!(attempt.outcome).as_str().unwrap_or_default().to_owned();
    attempt.cause.map_or_else(|| name.clone(), |cause| format!("{name} ({})", cause.name()))
}

fn describe(Model { model, control, complete, overall, by, .. }: &Model, most: usize) {
    let Figures { tasks, sources, runs, outcomes, .. } = overall;
    let caveat = if *complete { "" } else { "; INCOMPLETE, and the figures leave out its errors" };
    let role = if *control { " (a check of the set, in no pass rate)" } else { "" };
    say!(
        "{model}{role}: {} from {}, {}{caveat}",
        count(*tasks, "task"),
        count(*sources, "source"),
        count(*runs, "run")
    );
    let line = |name: &str, text: String| {
        if !text.is_empty() {
            say!("  {name:20}{text}");
        }
    };
    line("Resolved", resolved(overall));
    line("  without flagged", if overall.flagged > 0 { percent(overall.resolved_unflagged) } else { String::new() });
    line("Passed", percent(overall.passed));
    for (k, estimate) in overall.pass_at.iter().filter(|(k, _)| **k > 1) {
        line(
            &format!("pass@{k}"),
            format!("{}, pass^{k} {:.1}%", percent(Some(*estimate)), 100.0 * overall.pass_all[k].mean),
        );
    }
    line("Services started", percent(overall.started));
    line("Resolved if started", percent(overall.resolved_if_started));
    line("Attempts", tally(outcomes));
    line(
        "Causes",
        overall
            .causes
            .iter()
            .map(|(cause, number)| format!("{number} {}", cause.name()))
            .collect::<Vec<_>>()
            .join(", "),
    );
    line("Audit", format!("{} flagged; {} read", overall.flagged, count(overall.audited, "transcript")));
    let amounts = overall.usage.iter().map(|(name, amount)| match *name {
        "cost_usd" => format!("${:.3} (${:.2} in all)", amount.mean, amount.total),
        _ => format!("{:.0} {}", amount.mean, name.replace('_', " ")),
    });
    line("For one attempt", amounts.collect::<Vec<_>>().join(", "));

    let groups = by.iter().filter(|(_, groups)| groups.len() > 1);
    let rows = groups.flat_map(|(name, groups)| groups.iter().take(most).map(move |group| (name, group)));
    let row = |(name, (value, figures)): (_, (_, &Figures))| {
        [format!("  {name} {value}"), figures.tasks.to_string(), resolved(figures), percent(figures.passed)]
    };
    let rows: Vec<_> = rows.map(row).collect();
    if !rows.is_empty() {
        output::table(["  by", "tasks", "resolved", "passed"], &rows);
    }
    if by.values().any(|groups| groups.len() > most) {
        say!("  -v shows the other sources");
    }
}

/// One figure would hide how much the errors leave open.
fn resolved(figures: &Figures) -> String {
    match figures.resolved_between {
        Some([least, most]) => format!("between {:.1}% and {:.1}%", 100.0 * least, 100.0 * most),
        None => percent(figures.resolved),
    }
}

fn tally(outcomes: &BTreeMap<Outcome, usize>) -> String {
    let [resolved, unresolved, missing, errors] =
        [Outcome::Resolved, Outcome::Unresolved, Outcome::Missing, Outcome::Error].map(|outcome| outcomes[&outcome]);
    let excluded = outcomes.get(&Outcome::Excluded).map(|number| format!(", {number} not counted")).unwrap_or_default();
    format!("{resolved} resolved, {unresolved} unresolved, {missing} missing, {}{excluded}", count(errors, "error"))
}

fn percent(estimate: Option<Estimate>) -> String {
    let Some(Estimate { mean, low, high }) = estimate else { return String::new() };
    format!("{:5.1}% [{:.1}, {:.1}]", 100.0 * mean, 100.0 * low, 100.0 * high)
}
