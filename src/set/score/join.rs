//! Adds attempts to those that are kept of one model. No verdict is lost, and none counts twice.
//! Pure.

use std::collections::{BTreeMap, BTreeSet};

use super::origin::Setup;
use super::{Attempt, Attempts, Outcome};

/// What a run gave for each task.
type Run = BTreeMap<String, BTreeSet<String>>;

pub fn join(kept: &mut Attempts, mut given: Attempts) {
    recognise_runs(kept, &mut given);
    for (task, attempts) in given {
        join_task(kept.entry(task).or_default(), attempts);
    }
}

/// A run is known by its file, which may have been moved or copied, and may have grown since. So a
/// run that is not known takes the name of a kept one that has the same input for every task that
/// both have.
fn recognise_runs(kept: &Attempts, given: &mut Attempts) {
    let kept_runs = runs(kept);
    let given_runs = runs(given);
    let mut unclaimed: Vec<_> = kept_runs
        .iter()
        .filter(|(name, _)| !given_runs.contains_key(*name))
        .collect();
    let mut names = BTreeMap::new();
    for (name, run) in given_runs
        .iter()
        .filter(|(name, _)| !kept_runs.contains_key(*name))
    {
        if let Some(place) = unclaimed
            .iter()
            .position(|(_, earlier)| continues(run, earlier))
        {
            let (earlier_name, _) = unclaimed.remove(place);
            names.insert(name, earlier_name);
        }
    }
    for attempt in given.values_mut().flatten() {
        if let Some(name) = names.get(&attempt.origin.key.run) {
            attempt.origin.key.run.clone_from(name);
        }
    }
}

fn runs(all: &Attempts) -> BTreeMap<String, Run> {
    let mut runs = BTreeMap::<String, Run>::new();
    for (task, attempts) in all {
        let made = attempts
            .iter()
            .filter(|attempt| attempt.outcome != Outcome::Missing);
        for key in made.flat_map(|attempt| attempt.origin.keys()) {
            runs.entry(key.run.clone())
                .or_default()
                .entry(task.clone())
                .or_default()
                .insert(key.input.clone());
        }
    }
    runs
}

fn continues(run: &Run, earlier: &Run) -> bool {
    let mut shared = run
        .iter()
        .filter_map(|(task, inputs)| Some((inputs, earlier.get(task)?)))
        .peekable();
    shared.peek().is_some() && shared.all(|(inputs, known)| !inputs.is_disjoint(known))
}

fn join_task(kept: &mut Vec<Attempt>, given: Vec<Attempt>) {
    let mut places = number_by_setup(kept);
    for (setup, number) in number_by_setup(&given) {
        let most = places.entry(setup).or_default();
        *most = number.max(*most);
    }
    for attempt in given {
        add(kept, attempt);
    }
    drop_inferred_twins(kept);
    drop_spare_gaps(kept, places);
}

fn number_by_setup(attempts: &[Attempt]) -> BTreeMap<Setup, usize> {
    let mut numbers = BTreeMap::new();
    for attempt in attempts {
        *numbers.entry(attempt.origin.setup.clone()).or_default() += 1;
    }
    numbers
}

fn add(kept: &mut Vec<Attempt>, mut attempt: Attempt) {
    let is_same = |other: &Attempt| {
        other.outcome != Outcome::Missing && other.origin.is_same_as(&attempt.origin)
    };
    let Some(place) = kept.iter().position(is_same) else {
        return kept.push(attempt);
    };
    let earlier = &mut kept[place];
    let knows_less = attempt.origin.is_inferred || attempt.is_gap() && !earlier.is_gap();
    if !knows_less {
        attempt.origin.stands_for = attempt
            .origin
            .stands_for
            .or(earlier.origin.stands_for.take());
        *earlier = attempt;
    }
}

/// Format 1 did not keep what was submitted, so an attempt with the same result is taken for the
/// same attempt, once.
fn drop_inferred_twins(attempts: &mut Vec<Attempt>) {
    let mut place = 0;
    while place < attempts.len() {
        let old = &attempts[place];
        let is_twin = |other: &Attempt| {
            let is_free = !other.origin.is_inferred && other.origin.stands_for.is_none();
            is_free && !other.is_gap() && other.result() == old.result()
        };
        let twin = if old.origin.is_inferred && !old.is_gap() {
            attempts.iter().position(is_twin)
        } else {
            None
        };
        match twin {
            Some(twin) => {
                attempts[twin].origin.stands_for = Some(attempts[place].origin.key.clone());
                attempts.remove(place);
            }
            None => place += 1,
        }
    }
}

/// An error or a missing attempt only holds one of the `places` until a verdict fills it.
fn drop_spare_gaps(attempts: &mut Vec<Attempt>, mut places: BTreeMap<Setup, usize>) {
    attempts.sort_by_key(|attempt| (attempt.is_gap(), attempt.outcome == Outcome::Missing));
    attempts.retain(|attempt| {
        let left = places.entry(attempt.origin.setup.clone()).or_default();
        let has_place = *left > 0;
        *left = left.saturating_sub(1);
        has_place || !attempt.is_gap()
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::set::score::origin::Key;

    /// Words such as `a:1+`: the task, the input, and `+` resolved, `-` unresolved, `!` an error or
    /// `?` missing.
    fn run(name: &str, words: &str) -> Attempts {
        let mut attempts = Attempts::new();
        for word in words.split(' ') {
            let mut attempt = Attempt::default();
            (attempt.outcome, attempt.passed) = match &word[3..] {
                "+" => (Outcome::Resolved, 1.0),
                "-" => (Outcome::Unresolved, 0.0),
                "!" => (Outcome::Error, 0.0),
                _ => (Outcome::Missing, 0.0),
            };
            if attempt.outcome != Outcome::Missing {
                attempt.origin.key = Key {
                    run: name.into(),
                    input: word[2..3].into(),
                };
                attempt.origin.is_inferred = name == "format 1";
            }
            attempts.entry(word[..1].into()).or_default().push(attempt);
        }
        attempts
    }

    fn joined(calls: &[Attempts]) -> String {
        let mut kept = Attempts::new();
        for call in calls {
            join(&mut kept, call.clone());
        }
        let sign = |attempt: &Attempt| match attempt.outcome {
            Outcome::Resolved => '+',
            Outcome::Unresolved => '-',
            Outcome::Error => '!',
            _ => '?',
        };
        let tasks = kept
            .iter()
            .map(|(task, all)| format!("{task}{}", all.iter().map(sign).collect::<String>()));
        tasks.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn another_run_adds_all_its_attempts_also_one_with_the_same_patch() {
        let one = run("one", "a:1+ b:2-");
        let other = run("other", "a:1+ b:3+");
        assert_eq!(joined(&[one.clone(), other.clone(), one, other]), "a++ b-+");
    }

    #[test]
    fn a_file_that_was_moved_extended_or_edited_adds_only_what_is_new() {
        let first = || run("one", "a:1+ b:2- c:0?");
        assert_eq!(
            joined(&[first(), run("moved", "a:1+ b:2- c:0?")]),
            "a+ b- c?"
        );
        assert_eq!(
            joined(&[first(), run("moved", "a:1+ b:2- c:3+")]),
            "a+ b- c+"
        );
        assert_eq!(
            joined(&[first(), run("one", "a:1+ b:4+ c:0?")]),
            "a+ b-+ c?"
        );
    }

    #[test]
    fn equal_runs_that_come_together_are_repeats() {
        let mut both = run("one", "a:1+");
        both.get_mut("a")
            .unwrap()
            .extend(run("other", "a:1+").remove("a").unwrap());
        assert_eq!(joined(&[run("one", "a:1+"), both.clone(), both]), "a++");
    }

    #[test]
    fn a_gap_never_replaces_a_verdict_and_gives_way_to_one() {
        assert_eq!(
            joined(&[run("one", "a:1+ b:2-"), run("one", "a:1! b:0?")]),
            "a+ b-"
        );
        assert_eq!(
            joined(&[run("one", "a:1+ b:2-"), run("other", "a:3- b:0?")]),
            "a+- b-"
        );
        assert_eq!(
            joined(&[run("job", "a:1+ a:2!"), run("job", "a:1+ a:2!")]),
            "a+!"
        );
        assert_eq!(
            joined(&[run("job", "a:1+ a:2!"), run("job", "a:3-")]),
            "a+-"
        );
    }

    #[test]
    fn attempts_of_format_1_are_not_doubled_in_any_order() {
        let old = run("format 1", "a:x+ b:y-");
        let again = run("one", "a:1+ b:2-");
        assert_eq!(
            joined(&[old.clone(), again.clone(), old.clone(), again.clone()]),
            "a+ b-"
        );
        assert_eq!(joined(&[again.clone(), old.clone(), old.clone()]), "a+ b-");
        assert_eq!(joined(&[old, again, run("other", "a:3+ b:4+")]), "a++ b-+");
    }
}
