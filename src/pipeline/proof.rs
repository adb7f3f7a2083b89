//! The one loop that takes a candidate of any kind to a proven task: draft it, prove the draft,
//! revise it, and again.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::config::Settings;
use crate::gate::{self, Proven, Subject};
use crate::kind::{Kind, assist};
use crate::model::Model;
use crate::task::{Additions, Draft, Dropped, Finding, Mining, ModelWork, Need, Stop, Task};

/// How often one candidate is drafted at most.
const MAX_DRAFTS: usize = 6;

pub enum Proof {
    Held(Box<Proven>),
    Failed(Dropped),
}

pub fn prove<K: Kind>(mining: Mining, kind: &K, candidate: &K::Candidate) -> Result<Proof> {
    let mut candidate = candidate.clone();
    let mut earlier_findings = Vec::new();
    loop {
        let finding = match kind
            .draft(&candidate)
            .and_then(|draft| prove_draft(mining, &draft))
        {
            Ok(proven) => return Ok(Proof::Held(proven.into())),
            Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::Dropped(finding)) => finding,
        };
        match kind.revise(&candidate, &finding) {
            Some(revised) if earlier_findings.len() + 1 < MAX_DRAFTS => candidate = revised,
            _ => {
                return Ok(Proof::Failed(explain(
                    &earlier_findings,
                    &finding,
                    mining.settings,
                )));
            }
        }
        earlier_findings.push(finding);
    }
}

/// Makes the checks, adds to the statement and the examples what they need, and runs the gates.
fn prove_draft(mining: Mining, draft: &Draft) -> Result<Proven, Stop> {
    // A change is dated by its commits, and its kind has held it against the excluded sets.
    if draft.earlier.is_none() {
        mining.check_novelty(&draft.solution)?;
    }
    let task = draft.assemble(mining)?;
    mining.check_length(&task.statement()?)?;
    let (mut subject, additions) = with_fair_checks(mining, draft, task)?;
    subject.task.restate(final_text(mining, draft, &additions)?);
    if !mining.settings.gates.judged_outside {
        let total = subject.task.evidence.fail_to_pass.len();
        let lack = subject.examiner.try_stubs()?.lack_of_hidden_checks(total);
        subject.task.evidence.judged_outside = lack.is_none();
    }
    let proven = gate::prove(&subject)?;

    // Only a task that is certain to be kept costs tokens.
    // A model that has seen a bug's repair might tell where it is.
    match mining.model.filter(|_| draft.injected.is_none()) {
        Some(model) => Ok(with_model_text(
            mining, model, draft, additions, subject, proven,
        )?),
        None => Ok(proven),
    }
}

/// Gives the task its checks. A hidden one that turns out to demand more than the examples show
/// becomes an example itself.
fn with_fair_checks<'a>(
    mining: Mining<'a>,
    draft: &Draft,
    mut task: Task,
) -> Result<(Subject<'a>, Additions), Stop> {
    let subject_of = |task: &Task| {
        let standard = draft.standard.clone();
        Subject::new(mining.machine, task.clone(), standard, draft.known.clone())
    };
    let mut checks = subject_of(&task)?.examiner.make_checks()?;
    loop {
        if let Some(list) = &checks {
            if mining.settings.gates.judged_outside && list.hidden().next().is_none() {
                return Err(match list.checks[..] {
                    [] => Finding::NoChecks.into(),
                    _ => Finding::NotJudgedOutside(0).into(),
                });
            }
            task.set_checks(list)?;
        }
        let subject = subject_of(&task)?;
        let needs = subject.examiner.needs(&task.statement()?)?.unmet;
        let unshown = needs.iter().filter_map(|need| match need {
            Need::Example(id) => Some(id.clone()),
            Need::Name { .. } | Need::Other(_) => None,
        });
        let unshown: BTreeSet<_> = unshown.collect();
        // Each round leaves fewer hidden checks, so the rounds end.
        if let Some(list) = checks.as_mut().filter(|_| !unshown.is_empty()) {
            list.show(&unshown);
            continue;
        }
        let additions = Additions {
            needs,
            checks: checks.unwrap_or_default(),
            examples_each: mining.settings.statement.examples,
            ..Additions::default()
        };
        return Ok((subject, additions));
    }
}

fn final_text(mining: Mining, draft: &Draft, additions: &Additions) -> Result<String, Stop> {
    let text = mining.with_canary(&draft.statement.final_text(additions)?);
    mining.check_length(&text)?;
    Ok(text)
}

/// The task with what the model adds to its statement. If that does not hold, the task stays as it
/// was proven.
fn with_model_text(
    mining: Mining,
    model: &Model,
    draft: &Draft,
    mut additions: Additions,
    subject: Subject,
    proven: Proven,
) -> Result<Proven> {
    let written = assist::add_to_statement(model, mining, draft, &mut additions)?;
    if written.is_empty() {
        return Ok(proven);
    }
    let by = ModelWork {
        name: model.name().to_owned(),
        wrote: written.clone(),
    };
    let reworded = final_text(mining, draft, &additions)
        .and_then(|text| gate::reword(&proven, subject, text, by));
    let fault = match Stop::keep_finding(reworded)? {
        Ok(reworded) => return Ok(reworded),
        Err(Finding::StatementTooLong { .. }) => "the statement gets too long".to_owned(),
        Err(finding) => format!("it fails the {}", finding.reason()),
    };
    for purpose in written {
        model.discard(purpose, &fault);
    }
    Ok(proven)
}

/// A drop counts under the first finding against the candidate itself. The later ones only say why
/// revising failed.
fn explain(earlier: &[Finding], last: &Finding, settings: &Settings) -> Dropped {
    let first_against_candidate = earlier
        .iter()
        .find(|finding| !finding.is_about_single_tests());
    let (cause, detail) = match (first_against_candidate, earlier.last()) {
        (Some(first), _) => (
            first,
            format!("{first}; once revised, {}: {last}", last.reason()),
        ),
        (None, Some(previous)) => (last, format!("{last}; before that, {previous}")),
        (None, None) => (last, last.to_string()),
    };
    Dropped {
        reason: cause.reason().into(),
        detail,
        remedy: cause.remedy(settings),
        dooms_parts: matches!(cause, Finding::NoChecks),
    }
}

#[test]
fn a_drop_counts_under_the_first_finding_against_the_candidate() {
    let unfit = Finding::UnfitTests([("t".into(), "it pries".into())].into());
    let copy = Finding::Copy {
        path: "a".into(),
        function: "f".into(),
    };
    let said = |earlier: &[Finding]| {
        let dropped = explain(earlier, &Finding::WrongSize(3), &Settings::of(""));
        format!("{} | {}", dropped.reason, dropped.detail)
    };
    assert_eq!(said(&[]), "wrong size | 3 lines");
    assert_eq!(
        said(std::slice::from_ref(&unfit)),
        "wrong size | 3 lines; before that, t cannot be graded: it pries"
    );
    assert_eq!(
        said(&[unfit, copy]),
        "gate sealed | a holds a copy of f; once revised, wrong size: 3 lines"
    );
}
