//! The gates, on an examiner and a grader that play back a script.

use std::cell::Cell;
use std::collections::BTreeSet;

use serde_json::json;

use super::*;
use crate::base::tree::Tree;
use crate::copies::search::{Body, Leak};
use crate::grading::{Needs, Secrets, Unsolved};
use crate::task::{CheckList, MutantScore, Need, Outcome, StubScores};

const SECRET: &str = "total = 0\nfor number in range(first, last + 1):\n    total += \
                      weigh(number, table[number]) * 3\n\
                      if total > limit and not quiet:\n    report(total, limit, 'too heavy')\n\
                      return max(total, floor) - offset\n";
const FAIL_TO_PASS: &[&str] = &["a", "b", "c", "d"];

/// By default, a task that passes every gate.
#[derive(Clone)]
struct Script {
    statement: &'static str,
    workspace: Tree,
    given_away: Option<String>,
    installed: Vec<&'static str>,
    unmet: Vec<Need>,
    stub_passes: &'static [&'static str],
    untried: &'static [&'static str],
    passed_by_cheats: &'static [&'static str],
    differing_examples: &'static [&'static str],
    guessable: usize,
    killed: usize,
    survivors: usize,
    /// The tests that fail, with the solution and without it, in a standard and in a shifted run.
    solved: [&'static [&'static str]; 2],
    unsolved: [&'static [&'static str]; 2],
    known: Known,
}

impl Default for Script {
    fn default() -> Self {
        Self {
            statement: "Implement it.",
            workspace: Tree::of(&[("code", "unwritten")]),
            given_away: None,
            installed: Vec::new(),
            unmet: Vec::new(),
            stub_passes: &["a", "b"],
            guessable: 3,
            untried: &[],
            passed_by_cheats: &[],
            differing_examples: &[],
            killed: 6,
            survivors: 4,
            solved: [&[], &[]],
            unsolved: [FAIL_TO_PASS, FAIL_TO_PASS],
            known: Known::default(),
        }
    }
}

impl Examiner for Script {
    fn make_checks(&self) -> Result<Option<CheckList>, Stop> {
        Ok(None)
    }

    fn try_examples(&self) -> Result<BTreeMap<String, String>, Stop> {
        let differing = self.differing_examples.iter();
        Ok(differing.map(|id| (id.to_string(), "no".into())).collect())
    }

    fn secrets(&self) -> Result<Secrets, Stop> {
        let body = Body {
            name: "secret".into(),
            home: None,
            parts: vec![(SECRET.into(), true)],
        };
        Ok(Secrets {
            bodies: vec![body],
            given_away: self.given_away.clone(),
            places: vec!["workspace"],
        })
    }

    fn installed_copies(&self) -> Result<Vec<Leak>> {
        let copy_of = |name: &&str| Leak {
            body: name.to_string(),
            path: "/installed".into(),
            span: None,
        };
        Ok(self.installed.iter().map(copy_of).collect())
    }

    fn needs(&self, _statement: &str) -> Result<Needs, Stop> {
        Ok(Needs {
            unmet: self.unmet.clone(),
            figures: json!({}),
        })
    }

    fn try_stubs(&self) -> Result<StubScores, Stop> {
        let passed = BTreeMap::from([("none".to_owned(), names(self.stub_passes))]);
        Ok(StubScores {
            untried: names(self.untried),
            guessable: self.guessable,
            passed_by_cheats: names(self.passed_by_cheats),
            ..StubScores::of(passed, "tests")
        })
    }

    fn try_mutants(&self) -> Result<MutantScore, Stop> {
        Ok(MutantScore {
            killed: self.killed,
            survivors: vec!["m".into(); self.survivors],
            ..MutantScore::default()
        })
    }

    fn unsolved(&self) -> Result<Unsolved> {
        Ok(Unsolved::UNTOUCHED)
    }
}

impl Script {
    /// `runs` counts the gradings.
    fn subject<'a>(&'a self, cache: &'a Cache, runs: &'a Cell<usize>) -> Subject<'a> {
        let grade = |_: &Task, submission: &Submission, circumstances: Circumstances| {
            runs.set(runs.get() + 1);
            let failing = if matches!(submission, Submission::Solution) {
                self.solved
            } else {
                self.unsolved
            };
            Ok(verdict(
                failing[usize::from(circumstances == Circumstances::Shifted)],
            ))
        };
        Subject {
            task: Task::sample(self.statement, self.workspace.clone()),
            examiner: Box::new(self.clone()),
            grade: Box::new(grade),
            cache,
            standard: Standard {
                floor: 0.6,
                seed: 7,
                spared: Vec::new(),
            },
            known: self.known.clone(),
            is_finished: false,
        }
    }

    fn with_subject<T>(&self, work: impl FnOnce(Subject) -> T) -> T {
        let folder = tempfile::tempdir().unwrap();
        work(self.subject(&Cache::at(folder.path()).unwrap(), &Cell::new(0)))
    }

    fn prove(&self) -> Outcome<Proven> {
        self.with_subject(|subject| Stop::keep_finding(prove(&subject)).unwrap())
    }

    #[track_caller]
    fn is_refused(&self, expected: &str) {
        let finding = self.prove().err().expect("the gates held");
        assert_eq!(format!("{}: {finding}", finding.reason()), expected);
    }
}

fn names(tests: &[&str]) -> BTreeSet<String> {
    tests.iter().map(ToString::to_string).collect()
}

fn verdict(failing: &[&str]) -> Verdict {
    let failures: Vec<_> = failing
        .iter()
        .map(|test| json!({"test": test, "message": "wrong"}))
        .collect();
    let tally = json!({"passed": 0, "total": 0});
    let status = if failing.is_empty() {
        "resolved"
    } else {
        "unresolved"
    };
    let verdict = json!({
        "task": "sample", "status": status, "passed": 0.0, "fail_to_pass": tally, "pass_to_pass": tally,
        "failures": failures, "ignored": [],
    });
    serde_json::from_value(verdict).unwrap()
}

#[test]
fn a_task_at_the_very_limits_is_proven_and_its_stubs_earn_nothing() {
    let proven = Script::default().prove().unwrap();
    let evidence = &proven.task().evidence;
    assert_eq!(evidence.gates.len(), 7);
    assert_eq!(
        (evidence.strength(), evidence.standard().unwrap().seed),
        (Some(0.6), 7)
    );
    assert_eq!(proven.task().plan().unwrap().free_tests, names(&["a", "b"]));
}

#[test]
fn sealed_finds_a_copy_wherever_the_agent_can_read_it() {
    let good = Script::default;
    Script {
        workspace: Tree::of(&[("notes", SECRET)]),
        ..good()
    }
    .is_refused("gate sealed: /testbed/notes holds a copy of secret");
    Script {
        statement: SECRET,
        ..good()
    }
    .is_refused("gate sealed: instruction.md holds a copy of secret");
    Script {
        installed: vec!["other", "secret"],
        ..good()
    }
    .is_refused("gate sealed: /installed holds a copy of secret");
    assert!(
        Script {
            installed: vec!["other"],
            ..good()
        }
        .prove()
        .is_ok()
    );
}

#[test]
fn sealed_refuses_what_leads_to_the_answer() {
    let good = Script::default;
    Script {
        given_away: Some("a hint".into()),
        ..good()
    }
    .is_refused("gate sealed: a hint");
    Script {
        workspace: Tree::of(&[("old/.git/HEAD", "")]),
        ..good()
    }
    .is_refused("gate sealed: the workspace holds a git history, in old/.git/HEAD");
    Script {
        statement: "See 0123456789ab.",
        ..good()
    }
    .is_refused("gate sealed: the statement names the source's revision");
}

#[test]
fn fair_refuses_an_unmet_need() {
    let unmet = vec![Need::Name {
        name: "limit".into(),
        function: "f".into(),
    }];
    Script {
        unmet,
        ..Script::default()
    }
    .is_refused("gate fair: the tests use the unstated name limit");
}

#[test]
fn fair_refuses_a_hidden_check_without_an_example_and_an_example_that_misleads() {
    Script {
        unmet: vec![Need::Example("c".into())],
        ..Script::default()
    }
    .is_refused("gate fair: c demands what no example shows");
    Script {
        differing_examples: &["b"],
        ..Script::default()
    }
    .is_refused(
        "tests do not settle: b cannot be graded: it fails in the agent's own run of the examples",
    );
}

#[test]
fn honest_wants_enough_tests_that_no_cheat_passes_and_pays_for_no_others() {
    let with_cheats = |passed_by_cheats| Script {
        stub_passes: &["a"],
        passed_by_cheats,
        ..Script::default()
    };
    let proven = with_cheats(&["b"]).prove().unwrap();
    assert_eq!(proven.task().plan().unwrap().free_tests, names(&["a", "b"]));
    let finding = with_cheats(&["b", "c"]).prove().err().unwrap();
    assert!(matches!(finding, Finding::NotJudgedOutside(2)), "{finding}");
}

#[test]
fn honest_counts_an_untried_test_as_passed() {
    Script {
        stub_passes: &["a", "b", "c"],
        ..Script::default()
    }
    .is_refused("gate honest: the stub `none` passes 3 of 4 tests");
    Script {
        untried: &["c"],
        ..Script::default()
    }
    .is_refused("gate honest: the stub `none` passes 2 of 4 tests, and 1 cannot be tried alone");
}

#[test]
fn strong_needs_its_share_of_kills_and_at_least_one_mutant() {
    Script {
        survivors: 5,
        ..Script::default()
    }
    .is_refused("gate strong: the tests kill 6 of 11 mutants");
    Script {
        killed: 0,
        survivors: 0,
        ..Script::default()
    }
    .is_refused("gate strong: the tests kill 0 of 0 mutants");
}

#[test]
fn each_run_must_go_as_planned() {
    let good = Script::default;
    Script {
        solved: [&["b"], &[]],
        ..good()
    }
    .is_refused("gate solution: b fails: wrong");
    Script {
        unsolved: [&["a", "b", "d"], FAIL_TO_PASS],
        ..good()
    }
    .is_refused("gate empty: c passes without the solution");
    Script {
        unsolved: [&["a", "b", "c", "d", "guard"], FAIL_TO_PASS],
        ..good()
    }
    .is_refused("gate empty: guard fails without the solution");
    Script {
        solved: [&[], &["b"]],
        ..good()
    }
    .is_refused("gate stable: b fails: wrong");
    Script {
        unsolved: [FAIL_TO_PASS, &["a"]],
        ..good()
    }
    .is_refused("gate stable: b passes without the solution");
}

#[test]
fn a_shifted_pass_is_shared_between_tasks_and_a_shifted_failure_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::at(folder.path()).unwrap();
    let gradings = |key: &str, shifted_failures: &'static [&'static str]| {
        let known = Known {
            shifted_empty_run: true,
            shifted_solution_key: Some(key.repeat(64)),
            ..Known::default()
        };
        let script = Script {
            known,
            solved: [&[], shifted_failures],
            ..Script::default()
        };
        let runs = Cell::new(0);
        let is_proven = prove(&script.subject(&cache, &runs)).is_ok();
        (is_proven, runs.get())
    };
    assert_eq!(
        [gradings("a", &[]), gradings("a", &[])],
        [(true, 3), (true, 2)]
    );
    assert_eq!(
        [gradings("b", &["a"]), gradings("b", &[])],
        [(false, 4), (true, 3)]
    );
}

#[test]
fn verify_names_every_failing_gate_unless_the_solution_fails() {
    let failing = |script: Script| {
        let results = script
            .with_subject(|subject| {
                Subject {
                    is_finished: true,
                    ..subject
                }
                .verify()
            })
            .unwrap();
        let failed = results
            .iter()
            .filter(|(_, result)| !result.passed)
            .map(|(name, _)| name.as_str());
        (results.len(), failed.collect::<Vec<_>>().join(" "))
    };
    // The sample's plan names no free tests.
    assert_eq!(
        failing(Script {
            killed: 0,
            ..Script::default()
        }),
        (7, "honest strong".into())
    );
    assert_eq!(
        failing(Script {
            solved: [&["a"], &[]],
            ..Script::default()
        }),
        (1, "solution".into())
    );
}

#[test]
fn a_reworded_statement_is_searched_again() {
    let reworded = |statement: &str| {
        Script::default().with_subject(|subject| {
            let proven = prove(&subject).unwrap();
            let by = ModelWork {
                name: "model".into(),
                wrote: Vec::new(),
            };
            reword(&proven, subject, statement.into(), by)
                .map(|proven| proven.task().statement().unwrap())
        })
    };
    assert_eq!(reworded("Other words.").unwrap(), "Other words.");
    assert!(matches!(
        reworded(SECRET),
        Err(Stop::Dropped(Finding::Copy { .. }))
    ));
}
