//! Grows the proposed features to a size within the settings, and says why if none fits.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use super::propose::{self, Proposal};
use super::{Cut, Graph, Role, Unit, rank};
use crate::base::text::count;
use crate::config;

/// What a cut must be like, beyond the settings.
#[derive(Clone, Copy)]
pub struct Demands {
    pub min_tests: usize,
    pub must_hide: bool,
    /// The most test files that its tests may be spread over.
    pub max_files: usize,
}

/// The cuts within the settings, best first, in the forms that `finish` gives each. They may
/// overlap. If there is none, the error tells the user which limit is in the way.
pub fn plan(
    graph: &Graph,
    settings: &config::Cut,
    demands: Demands,
    finish: impl Fn(Cut) -> Vec<Cut>,
) -> Result<Vec<Cut>, String> {
    let planner = Planner {
        graph,
        settings,
        demands,
    };
    let proposals = propose::all(graph, may_seed);
    let grown = proposals.iter().map(|proposal| planner.grow(proposal));
    let grown = grown.map(|cut| propose::renamed(graph, cut));
    let mut seen = BTreeSet::new();
    let (mut cuts, unfit): (Vec<_>, Vec<_>) = grown
        .flat_map(finish)
        .filter(|cut| cut.lines > 0 && seen.insert((cut.units.clone(), cut.broken.count_ones(..))))
        .partition(|cut| planner.obstacles(cut).is_empty());
    if cuts.is_empty() {
        return Err(planner.explain(&unfit));
    }
    rank::sort(&mut cuts, graph, settings);
    Ok(cuts)
}

struct Planner<'a> {
    graph: &'a Graph,
    settings: &'a config::Cut,
    demands: Demands,
}

/// A limit that a cut is beyond, with the cut's own figure. The easiest to lift come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Obstacle {
    TooSmall(Reverse<usize>),
    TooLarge(usize),
    BreaksTooMany(usize),
    TooFewTests(Reverse<usize>),
    TooManyFiles(usize),
}

impl Planner<'_> {
    /// A feature that is too large leaves what lies beneath it in other files. One that is smaller
    /// than the user asks for takes shared code too.
    fn grow(&self, Proposal { theme, seeds }: &Proposal) -> Cut {
        let plain = self.graph.grow(theme.clone(), seeds);
        if plain.lines > self.settings.max_lines {
            return self.graph.grow_at_home(theme.clone(), seeds);
        }
        let wanted = self.settings.min_lines.given().copied().unwrap_or(0);
        // A name stands for a cut only while a good part of that is the named code.
        let most = self.settings.max_lines.min(3 * plain.lines);
        let mut cut = plain.clone();
        while cut.lines < wanted && wanted <= most {
            match self.graph.deepened(&cut) {
                Some(deeper) if deeper.lines <= most => cut = deeper,
                _ => return plain,
            }
        }
        cut
    }

    fn obstacles(&self, cut: &Cut) -> Vec<Obstacle> {
        let broken = cut.broken.count_ones(..);
        let countable = self.countable(&cut.broken);
        let files = cut.broken.ones().map(|test| &self.graph.tests[test].file);
        let files = files.collect::<BTreeSet<_>>().len();
        let may_break = self.settings.max_broken * self.graph.tests.len() as f64;
        let obstacles = [
            (cut.lines < self.settings.min_lines())
                .then_some(Obstacle::TooSmall(Reverse(cut.lines))),
            (cut.lines > self.settings.max_lines).then_some(Obstacle::TooLarge(cut.lines)),
            (broken as f64 > may_break).then_some(Obstacle::BreaksTooMany(broken)),
            (countable < self.demands.min_tests)
                .then_some(Obstacle::TooFewTests(Reverse(countable))),
            (files > self.demands.max_files).then_some(Obstacle::TooManyFiles(files)),
        ];
        obstacles.into_iter().flatten().collect()
    }

    fn countable(&self, tests: &FixedBitSet) -> usize {
        let counts = |&test: &usize| self.graph.tests[test].can_hide || !self.demands.must_hide;
        tests.ones().filter(counts).count()
    }

    /// Names the feature that comes closest to the limits, and the values that would let it through.
    fn explain(&self, unfit: &[Cut]) -> String {
        let with_obstacles = unfit.iter().map(|cut| (self.obstacles(cut), cut));
        let closest =
            with_obstacles.min_by_key(|(obstacles, _)| (obstacles.len(), obstacles.clone()));
        let Some((obstacles, cut)) = closest else {
            let tests = count(self.graph.tests.len(), "stable test");
            return format!("no feature can be cut from the code that runs in its {tests}");
        };
        let faults = obstacles.iter().map(|&obstacle| self.advice(obstacle, cut));
        format!(
            "no feature fits the limits; the closest, `{}`, {}",
            cut.theme.name(self.graph),
            Vec::from_iter(faults).join(", and ")
        )
    }

    fn advice(&self, obstacle: Obstacle, cut: &Cut) -> String {
        let size = count(cut.lines, "line");
        match obstacle {
            Obstacle::TooSmall(_) => format!("has {size} (try --min-lines {})", cut.lines),
            Obstacle::TooLarge(_) => format!("has {size} (try --max-lines {})", cut.lines * 5 / 4),
            Obstacle::BreaksTooMany(broken) => {
                let all = self.graph.tests.len();
                let share = (100 * broken).div_ceil(all) as f64 / 100.0;
                format!("breaks {broken} of {all} tests (try [cut] max_broken = {share:.2})")
            }
            Obstacle::TooFewTests(_) if cut.broken.count_ones(..) >= self.demands.min_tests => {
                "has too few tests that can be hidden (try [tests] hide = false)".into()
            }
            Obstacle::TooFewTests(tests) => format!(
                "has {} (try [tests] min_fail_to_pass = {})",
                count(tests.0, "test"),
                tests.0.max(1)
            ),
            Obstacle::TooManyFiles(files) => format!(
                "is needed by {files} test files, and a task may break {}",
                self.demands.max_files
            ),
        }
    }
}

/// A private helper is no feature of its own. A private member may be how its class does its work.
fn may_seed(unit: &Unit) -> bool {
    let is_helper = unit.role == Role::Private && (!unit.is_member || unit.owner.starts_with('_'));
    unit.can_be_cut() && !is_helper && !unit.only_follows
}
