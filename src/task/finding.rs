//! Why a candidate does not become a task. Code matches on these values, and only people read their
//! text.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::text::count;
use crate::config::Settings;
use crate::copies::novelty::Staleness;

/// Ends the work on a candidate.
#[derive(Debug)]
pub enum Stop {
    /// The candidate is at fault. Its kind may revise it.
    Dropped(Finding),
    /// The source or the machine is at fault.
    Failed(anyhow::Error),
}

/// The result of work that did not fail: a value, or what speaks against the candidate.
pub type Outcome<T> = Result<T, Finding>;

#[derive(Debug, Clone)]
pub enum Finding {
    /// The solution has this number of lines, which is outside the limits of `[cut]`.
    WrongSize(usize),
    /// A package would hold too large a share of its library's lines.
    TooMuchOfLibrary {
        lines: usize,
        of: usize,
    },
    DoesNotParse(String),
    DoesNotCompile(String),
    /// The project does not build or pass its tests at the time of a change.
    DidNotWork(String),
    /// The licence of that time is not allowed.
    Unlicensed(String),
    /// A change leaves the code of every function as it was.
    ChangesNoFunction,
    /// The test runner hangs or crashes without the solution.
    StopsSuite(String),
    BreaksTooMany(usize),
    TooFewTests(String),
    /// These tests cannot grade the candidate, each for the given reason. It may hold without them.
    UnfitTests(BTreeMap<String, String>),
    StatementTooLong {
        characters: usize,
        limit: usize,
    },
    Stale(Staleness),
    /// Stubs and mutants cannot be run.
    Untried(String),

    /// The agent can read a copy of a removed function at `path`.
    Copy {
        path: String,
        function: String,
    },
    /// Something else that the agent can read gives the answer away.
    GivenAway(String),
    Unstated(Need),
    /// The checks can be passed without doing the work.
    Undemanding(String),
    /// No test or document gives a program that runs the solution.
    NoChecks,
    /// Only so many hidden checks have answers that neither a stub nor the examples give.
    NotJudgedOutside(usize),
    Weak {
        score: MutantScore,
        floor: f64,
    },
    SolutionFails(String),
    /// This fail-to-pass test passes on the untouched workspace.
    PassesUnsolved(String),
    /// The untouched workspace is graded otherwise than planned, in another way.
    UnsolvedDiffers(String),
    /// What a repeat under another hash seed, clock and time zone found.
    Unstable(Box<Finding>),
}

/// Something that the graded tests rely on, and that the agent has not been told.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Need {
    /// A name that `function` of the solution sets or uses.
    Name { name: String, function: String },
    /// A hidden check that demands more than any example shows, and so has to become one.
    Example(String),
    /// A gap that no line added to the statement can close, described in a sentence.
    Other(String),
}

/// How the fail-to-pass tests fare against small faults in the solution.
#[derive(Debug, Clone, Default)]
pub struct MutantScore {
    pub killed: usize,
    /// How many of those fall to checks that are judged outside the submission's process.
    pub killed_outside: usize,
    /// How many fall to hidden checks.
    pub killed_hidden: usize,
    /// The place and the kind of each mutant that no test noticed.
    pub survivors: Vec<String>,
    /// The lines of the solution, where the grader's trial measures their coverage.
    pub coverage: Option<Coverage>,
    /// The score of each removed function, where the grader's trial tells them apart.
    pub functions: Vec<FunctionScore>,
}

#[derive(Debug, Clone, Copy)]
pub struct Coverage {
    pub lines: usize,
    pub covered: usize,
}

#[derive(Debug, Clone)]
pub struct FunctionScore {
    /// The function's file, and the byte at which it starts, as its language counts that.
    pub place: (String, usize),
    pub killed: usize,
    pub survived: usize,
}

/// How submissions that do no work fare against the fail-to-pass tests.
#[derive(Clone)]
pub struct StubScores {
    /// The tests that each stub passes.
    pub passed: BTreeMap<String, BTreeSet<String>>,
    /// The tests that could not take part, and might pass with any stub.
    pub untried: BTreeSet<String>,
    /// The tests that variants of the stubs pass. They earn nothing either, but do not lose the
    /// task.
    pub passed_by_variants: BTreeSet<String>,
    /// The tests that a submission passes which rigs its runner, or which answers from the examples.
    pub passed_by_cheats: BTreeSet<String>,
    /// How many of those are hidden checks for which such a submission has to guess.
    pub guessable: usize,
    /// The largest share of the tests that one stub may pass.
    pub max_share: f64,
    /// What this grader calls its tests.
    pub noun: &'static str,
}

/// A finding as `run.json` and the cache keep it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Dropped {
    /// One of a few short phrases, by which drops are counted.
    pub reason: String,
    pub detail: String,
    /// The setting that would get the candidate past it.
    pub remedy: Option<String>,
    /// Whether the same would be found against every part of the candidate.
    #[serde(default)]
    pub dooms_parts: bool,
}

impl Stop {
    /// Makes a value of a finding, for a caller that has to keep it. Only a failure stays an error.
    pub fn keep_finding<T>(result: Result<T, Self>) -> anyhow::Result<Outcome<T>> {
        match result {
            Ok(value) => Ok(Ok(value)),
            Err(Self::Dropped(finding)) => Ok(Err(finding)),
            Err(Self::Failed(error)) => Err(error),
        }
    }
}

impl Finding {
    /// The phrase under which a run counts it.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::WrongSize(_) => "wrong size",
            Self::TooMuchOfLibrary { .. } => "needs too much of the library",
            Self::DoesNotParse(_) => "does not parse",
            Self::DoesNotCompile(_) => "does not compile",
            Self::DidNotWork(_) => "did not work at the time",
            Self::Unlicensed(_) => "licence of the time",
            Self::ChangesNoFunction => "changes no function",
            Self::StopsSuite(_) => "stops the suite",
            Self::BreaksTooMany(_) => "breaks too many tests",
            Self::TooFewTests(_) => "too few tests",
            Self::UnfitTests(_) => "tests do not settle",
            Self::StatementTooLong { .. } => "statement too long",
            Self::Stale(Staleness::TooOld(_)) => "too old",
            Self::Stale(Staleness::SameAsExcluded | Staleness::LikeExcluded(_)) => "excluded",
            Self::Untried(_) => "cannot be tried",
            Self::Copy { .. } | Self::GivenAway(_) => "gate sealed",
            Self::Unstated(_) => "gate fair",
            Self::Undemanding(_) => "gate honest",
            Self::NoChecks | Self::NotJudgedOutside(_) => "cannot be judged outside",
            Self::Weak { .. } => "gate strong",
            Self::SolutionFails(_) => "gate solution",
            Self::PassesUnsolved(_) | Self::UnsolvedDiffers(_) => "gate empty",
            Self::Unstable(_) => "gate stable",
        }
    }

    /// The setting that would get a candidate past it, if there is one.
    pub fn remedy(&self, settings: &Settings) -> Option<String> {
        let share = |part: usize, all: usize| 100.0 * part as f64 / all.max(1) as f64;
        let setting = match self {
            Self::WrongSize(lines) if *lines > settings.cut.max_lines => {
                format!("--max-lines {lines}")
            }
            Self::WrongSize(lines) => format!("--min-lines {lines}"),
            Self::TooMuchOfLibrary { lines, of } => {
                format!(
                    "[package] max_share = {:.2}",
                    share(*lines, *of).ceil() / 100.0
                )
            }
            Self::BreaksTooMany(_) => "[cut] max_broken = 1.0".into(),
            Self::StatementTooLong { characters, .. } => {
                format!("[statement] max_characters = {}", characters * 5 / 4)
            }
            Self::Weak { score, .. } if 2 * score.killed >= score.mutants().max(1) => {
                let killed = share(score.killed, score.mutants()).floor() / 100.0;
                format!("[gates] min_killed = {killed:.2}, for a weaker task")
            }
            _ => return None,
        };
        Some(format!("try {setting}"))
    }

    /// The single tests that it speaks against, each with the reason.
    pub fn unfit_tests(&self) -> Option<BTreeMap<String, String>> {
        match self {
            Self::UnfitTests(tests) => Some(tests.clone()),
            Self::PassesUnsolved(test) => {
                Some([(test.clone(), "it passes without the solution".into())].into())
            }
            _ => None,
        }
    }

    /// Whether it speaks only against single tests, and not against the candidate.
    pub fn is_about_single_tests(&self) -> bool {
        match self {
            Self::Unstable(inner) => inner.is_about_single_tests(),
            other => matches!(other, Self::UnfitTests(_) | Self::PassesUnsolved(_)),
        }
    }
}

impl StubScores {
    const USUAL_MAX_SHARE: f64 = 0.5;
    /// A task needs three hidden checks with answers that no example has. Three that have to be
    /// guessed count as one of those.
    const MIN_TELLING: usize = 3;
    const GUESSES_PER_TELLING: usize = 3;

    /// The scores of stubs that were each tried on all fail-to-pass tests.
    pub fn of(passed: BTreeMap<String, BTreeSet<String>>, noun: &'static str) -> Self {
        Self {
            passed,
            untried: BTreeSet::new(),
            passed_by_variants: BTreeSet::new(),
            passed_by_cheats: BTreeSet::new(),
            guessable: 0,
            max_share: Self::USUAL_MAX_SHARE,
            noun,
        }
    }

    /// The first stub that may pass more than its share of `total` tests, with the tests that it is
    /// known to pass.
    pub fn too_successful(&self, total: usize) -> Option<(&String, &BTreeSet<String>)> {
        let allowed = self.max_share * total as f64;
        self.passed
            .iter()
            .find(|(_, tests)| tests.union(&self.untried).count() as f64 > allowed)
    }

    /// The tests that can be passed without doing the work. A task that is not judged outside has
    /// no others than those that a cheat passes, so there they count.
    pub fn free_tests(&self, is_judged_outside: bool) -> BTreeSet<String> {
        let passed = self.passed.values().flatten();
        let cheated = self.passed_by_cheats.iter().filter(|_| is_judged_outside);
        passed
            .chain(&self.untried)
            .chain(&self.passed_by_variants)
            .chain(cheated)
            .cloned()
            .collect()
    }

    /// Speaks against a task with `total` tests, of which too few tell work from cheating.
    pub fn lack_of_hidden_checks(&self, total: usize) -> Option<Finding> {
        let telling = total.saturating_sub(self.free_tests(true).len());
        let telling = telling + self.guessable / Self::GUESSES_PER_TELLING;
        // Where all tests are hidden and judged outside, the share that stubs pass says enough.
        let is_open_to_cheats = !self.passed_by_cheats.is_empty();
        (is_open_to_cheats && telling < Self::MIN_TELLING)
            .then_some(Finding::NotJudgedOutside(telling))
    }
}

impl MutantScore {
    pub fn mutants(&self) -> usize {
        self.killed + self.survivors.len()
    }
}

/// How many mutants a solution of so many lines gets. `most` is what its grader's trial can afford.
pub fn mutant_budget(lines: usize, most: usize) -> usize {
    const LEAST: usize = 20;
    const LINES_PER_MUTANT: usize = 10;
    (lines / LINES_PER_MUTANT).clamp(LEAST, most)
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::WrongSize(lines) => write!(out, "{}", count(*lines, "line")),
            Self::TooMuchOfLibrary { lines, of } => write!(out, "{lines} of {of} lines"),
            Self::BreaksTooMany(tests) => write!(out, "{}", count(*tests, "test")),
            Self::UnfitTests(tests) => match tests.first_key_value() {
                Some((test, reason)) => write!(out, "{test} cannot be graded: {reason}"),
                None => write!(out, "some tests cannot be graded"),
            },
            Self::StatementTooLong { characters, limit } => {
                write!(
                    out,
                    "{characters} characters, and [statement] max_characters is {limit}"
                )
            }
            Self::Stale(staleness) => staleness.fmt(out),
            Self::Copy { path, function } => write!(out, "{path} holds a copy of {function}"),
            Self::Unstated(need) => need.fmt(out),
            Self::NoChecks => out.write_str(
                "none of its tests can be written as a program that stands alone; \
                 `[gates] judged_outside = false` keeps such a task",
            ),
            Self::NotJudgedOutside(telling) => write!(
                out,
                "other inputs than the tests' own give {} that a replay of the examples fails; \
                 `[gates] judged_outside = false` keeps such a task",
                count(*telling, "check")
            ),
            Self::Weak { score, floor } => {
                write!(
                    out,
                    "the tests kill {} of {} mutants",
                    score.killed,
                    score.mutants()
                )?;
                // Where every mutant must be killed, each survivor is a fault that the user can
                // look up.
                if *floor >= 1.0 {
                    write!(out, "; no test fails with: {}", score.survivors.join(", "))?;
                }
                Ok(())
            }
            Self::PassesUnsolved(test) => write!(out, "{test} passes without the solution"),
            Self::Unstable(finding) => finding.fmt(out),
            Self::ChangesNoFunction => out.write_str("only the code of functions can be mutated"),
            Self::DoesNotParse(text)
            | Self::DidNotWork(text)
            | Self::Unlicensed(text)
            | Self::DoesNotCompile(text)
            | Self::StopsSuite(text)
            | Self::TooFewTests(text)
            | Self::Untried(text)
            | Self::GivenAway(text)
            | Self::Undemanding(text)
            | Self::SolutionFails(text)
            | Self::UnsolvedDiffers(text) => out.write_str(text),
        }
    }
}

impl fmt::Display for Need {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Name { name, .. } => write!(out, "the tests use the unstated name {name}"),
            Self::Example(id) => write!(out, "{id} demands what no example shows"),
            Self::Other(sentence) => out.write_str(sentence),
        }
    }
}

impl From<Finding> for Stop {
    fn from(finding: Finding) -> Self {
        Self::Dropped(finding)
    }
}

impl<E: Into<anyhow::Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}
