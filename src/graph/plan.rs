//! Proposes cuts: from objects, from runs of small neighbours, from modules and packages, and from
//! groups of tests.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use super::{AMPLE_LINES, Cut, Graph, Group, Role, Test, Unit, rank};
use crate::config;

/// A unit belongs to a group of tests when that share of the tests that run it are in the group.
const CONCENTRATION: f64 = 0.6;
/// A larger class is also offered in parts.
const LARGE_CLASS_LINES: usize = 150;
/// A module is also offered in parts of about this size.
const PART_LINES: usize = 100;

/// What a cut's tests must be like.
#[derive(Clone, Copy)]
pub struct Demands {
    pub min_tests: usize,
    pub must_hide: bool,
    /// The most test files that they may be spread over.
    pub max_files: usize,
}

/// The cuts within the settings, best first, in the forms that `finish` gives each. They may
/// overlap.
pub fn plan(
    graph: &Graph,
    settings: &config::Cut,
    demands: Demands,
    finish: impl Fn(Cut) -> Vec<Cut>,
) -> Vec<Cut> {
    let planner = Planner {
        graph,
        settings,
        demands,
    };
    let mut cuts = planner.test_groups();
    let numbers: Vec<_> = (0..graph.units.len())
        .filter(|&unit| planner.may_seed(&graph.units[unit]))
        .collect();
    for file in numbers.chunk_by(|&one, &other| graph.units[one].file == graph.units[other].file) {
        cuts.extend(planner.within_file(file));
        cuts.push(graph.grow(&graph.units[file[0]].module, file));
    }
    if graph.ample_lines() > *AMPLE_LINES.start() {
        let folder = |&unit: &usize| {
            graph.units[unit]
                .file
                .rsplit_once('/')
                .map_or("", |split| split.0)
        };
        for package in numbers.chunk_by(|one, other| folder(one) == folder(other)) {
            cuts.extend(planner.within_package(folder(&package[0]), package));
        }
    }
    let mut cuts: Vec<_> = cuts.into_iter().flat_map(finish).collect();
    let mut seen = BTreeSet::new();
    cuts.retain(|cut| {
        planner.fits(cut) && seen.insert((cut.units.clone(), cut.broken.count_ones(..)))
    });
    rank::sort(&mut cuts, graph, settings);
    cuts
}

struct Planner<'a> {
    graph: &'a Graph,
    settings: &'a config::Cut,
    demands: Demands,
}

impl Planner<'_> {
    /// Runs of neighbouring modules, each as large as the project has room for.
    fn within_package(&self, folder: &str, seeds: &[usize]) -> Vec<Cut> {
        let units = &self.graph.units;
        let ample = self.graph.ample_lines().min(self.settings.max_lines);
        let mut cuts = Vec::new();
        let mut run = Vec::<usize>::new();
        let mut files = seeds
            .chunk_by(|&one, &other| units[one].file == units[other].file)
            .peekable();
        while let Some(file) = files.next() {
            run.extend(file);
            let topic = format!(
                "{}-{}",
                folder.rsplit('/').next().unwrap_or_default(),
                units[run[0]].module
            );
            let cut = self.graph.grow(&topic, &run);
            if cut.lines >= ample || files.peek().is_none() || !self.is_contained(&cut.broken) {
                cuts.push(cut);
                run.clear();
            }
        }
        cuts
    }

    /// Makes a cut of each object in a file that is large enough, and joins each small one with
    /// those after it.
    fn within_file(&self, seeds: &[usize]) -> Vec<Cut> {
        let units = &self.graph.units;
        let mut cuts = Vec::new();
        let mut objects = Vec::new();
        for members in seeds.chunk_by(|&one, &other| units[one].owner == units[other].owner) {
            let owner = &units[members[0]].owner;
            let whole = self.graph.grow(owner, members);
            let is_core = !self.is_contained(&whole.broken);
            if members.len() > 1 && (is_core || whole.lines > LARGE_CLASS_LINES) {
                let public = members
                    .iter()
                    .filter(|&&member| units[member].role == Role::Public);
                let parts = public
                    .map(|member| (format!("{owner}-{}", units[*member].name), vec![*member]));
                cuts.extend(self.runs(parts.collect(), 0));
            }
            if !is_core {
                objects.push((owner.clone(), members.to_vec()));
            }
        }
        cuts.extend(
            [0, PART_LINES]
                .into_iter()
                .flat_map(|lines| self.runs(objects.clone(), lines)),
        );
        cuts
    }

    fn runs(&self, objects: Vec<(String, Vec<usize>)>, min_lines: usize) -> Vec<Cut> {
        let fits = |cut: &Cut| self.fits(cut) && cut.lines >= min_lines;
        let mut cuts = Vec::new();
        let mut run: Option<(String, Vec<usize>)> = None;
        for (topic, seeds) in objects {
            let alone = self.graph.grow(&topic, &seeds);
            if fits(&alone) {
                cuts.push(alone);
                continue;
            }
            let (topic, mut gathered) = run.take().unwrap_or((topic, Vec::new()));
            gathered.extend(seeds);
            let together = self.graph.grow(&topic, &gathered);
            if fits(&together) {
                cuts.push(together);
            } else if self.is_contained(&together.broken)
                && together.lines < self.settings.max_lines
            {
                run = Some((topic, gathered));
            }
        }
        cuts
    }

    /// Makes a cut of the code that the tests of one file, or of one class, are about.
    fn test_groups(&self) -> Vec<Cut> {
        let mut groups = BTreeMap::<(&str, Option<&str>), Vec<usize>>::new();
        for (number, unit) in self
            .graph
            .units
            .iter()
            .enumerate()
            .filter(|(_, unit)| self.may_seed(unit))
        {
            let mut inside = BTreeMap::<_, usize>::new();
            for test in self.countable(&unit.tests) {
                for class in std::iter::once(None).chain(test.class.as_deref().map(Some)) {
                    *inside.entry((test.file.as_str(), class)).or_default() += 1;
                }
            }
            let enough = CONCENTRATION * self.countable(&unit.tests).count() as f64;
            for (group, _) in inside
                .into_iter()
                .filter(|(_, inside)| *inside as f64 >= enough)
            {
                groups.entry(group).or_default().push(number);
            }
        }
        let cut = |((file, class), seeds): ((&str, Option<&str>), Vec<usize>)| {
            let name = class.unwrap_or_else(|| {
                file.rsplit('/')
                    .next()
                    .and_then(|base_name| base_name.split('.').next())
                    .unwrap_or(file)
            });
            let topic = crate::base::text::pattern!(r"^(?i:test)(s_|_|s$)?|_?(?i:tests?(case)?)$")
                .replace_all(name, "");
            let cut = self.graph.grow(&topic, &seeds);
            Cut {
                group: Some(Group {
                    file: file.to_owned(),
                    seeds,
                }),
                ..cut
            }
        };
        groups.into_iter().map(cut).collect()
    }

    /// A private helper is no feature of its own. A private member may be how its class does its
    /// work.
    fn may_seed(&self, unit: &Unit) -> bool {
        let is_helper =
            unit.role == Role::Private && (!unit.is_member || unit.owner.starts_with('_'));
        unit.can_be_cut() && !is_helper && self.is_contained(&unit.tests)
    }

    fn fits(&self, cut: &Cut) -> bool {
        (self.settings.min_lines().max(1)..=self.settings.max_lines).contains(&cut.lines)
            && self.is_contained(&cut.broken)
            && self.countable(&cut.broken).count() >= self.demands.min_tests
    }

    fn is_contained(&self, tests: &FixedBitSet) -> bool {
        let files = || {
            tests
                .ones()
                .map(|test| &self.graph.tests[test].file)
                .collect::<BTreeSet<_>>()
        };
        let number = tests.count_ones(..);
        number as f64 <= self.settings.max_broken * self.graph.tests.len() as f64
            && (number <= self.demands.max_files || files().len() <= self.demands.max_files)
    }

    fn countable(&self, tests: &FixedBitSet) -> impl Iterator<Item = &Test> {
        tests
            .ones()
            .map(|test| &self.graph.tests[test])
            .filter(|test| test.can_hide || !self.demands.must_hide)
    }
}
