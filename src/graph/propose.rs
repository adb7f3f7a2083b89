//! Finds the seeds of features: classes and functions, their families, modules, packages, and what
//! a group of tests is about.

use std::collections::{BTreeMap, BTreeSet};

use super::strands::{self, Strand};
use super::{Cut, Graph, Kin, Role, Theme, Unit};
use crate::base::text::pattern;
use crate::base::tree::folders_of;

/// A unit belongs to a group of tests when that share of the tests that run it are in the group.
const CONCENTRATION: f64 = 0.6;
/// A module or a package with more strands than this is a toolbox, whatever its name.
const MAX_STRANDS: usize = 8;
/// A strand with this much of a module or a package is what that is about.
const MAIN_PERCENT: usize = 70;
/// The most classes that a group of tests may leave holes in.
const MAX_PARTIAL_CLASSES: usize = 3;

pub struct Proposal {
    pub theme: Theme,
    pub seeds: Vec<usize>,
}

/// Several may grow into the same cut. The first of those has the best name for it.
pub fn all(graph: &Graph, may_seed: impl Fn(&Unit) -> bool) -> Vec<Proposal> {
    let seeds: Vec<_> = (0..graph.units.len())
        .filter(|&unit| may_seed(&graph.units[unit]))
        .collect();
    let mut files = BTreeMap::<&str, Vec<usize>>::new();
    let mut folders = BTreeMap::<&str, Vec<usize>>::new();
    for &seed in &seeds {
        let file = graph.units[seed].file.as_str();
        files.entry(file).or_default().push(seed);
        for folder in folders_of(file) {
            folders.entry(folder).or_default().push(seed);
        }
    }

    let mut sizes = BTreeMap::<&str, usize>::new();
    for unit in &graph.units {
        for place in folders_of(&unit.file).chain([unit.file.as_str()]) {
            *sizes.entry(place).or_default() += unit.lines;
        }
    }

    let mut proposals = objects(graph, &seeds);
    for own in files.values() {
        let name = &graph.units[own[0]].module;
        let size = sizes[graph.units[own[0]].file.as_str()];
        proposals.extend(of_place(graph, Theme::File(own[0]), name, size, own));
    }
    // The innermost folder has the most telling name.
    for (folder, own) in folders.iter().rev() {
        let name = folder.rsplit('/').next().unwrap_or(folder);
        let theme = Theme::Folder((*folder).to_owned());
        proposals.extend(of_place(graph, theme, name, sizes[folder], own));
    }
    proposals.extend(test_groups(graph, &seeds));
    proposals.extend(members(graph, &seeds));
    proposals
}

/// A class that is a small part of its cut is no name for that, if the cut is most of a module.
pub fn renamed(graph: &Graph, cut: Cut) -> Cut {
    let Theme::Object(lead, Kin::None | Kin::Relatives) = cut.theme else {
        return cut;
    };
    let unit = &graph.units[lead];
    let is_small_part =
        unit.is_member && 5 * graph.lines_of(&graph.members_beside(lead)) < cut.lines;
    if !is_small_part || is_vague(&unit.module) {
        return cut;
    }
    let in_file = (0..graph.units.len()).filter(|&other| graph.units[other].file == unit.file);
    let in_file: BTreeSet<_> = in_file.collect();
    let taken = graph.lines_of(in_file.intersection(&cut.units));
    if 2 * taken < graph.lines_of(&in_file).max(cut.lines) {
        return cut;
    }
    Cut {
        theme: Theme::File(lead),
        ..cut
    }
}

fn objects(graph: &Graph, seeds: &[usize]) -> Vec<Proposal> {
    let proposal = |seeds: Vec<usize>| Proposal {
        theme: Theme::Object(seeds[0], Kin::None),
        seeds,
    };
    let objects = strands::by_object(graph, seeds).into_iter();
    objects.map(proposal).collect()
}

fn members(graph: &Graph, seeds: &[usize]) -> Vec<Proposal> {
    let is_offered = |seed: &&usize| {
        let unit = &graph.units[**seed];
        unit.is_member && unit.role == Role::Public
    };
    let proposal = |&seed: &usize| Proposal {
        theme: Theme::Member(seed),
        seeds: vec![seed],
    };
    seeds.iter().filter(is_offered).map(proposal).collect()
}

/// The strands of a module or a package, and the whole of it if its name says what it is for. `size`
/// counts all of its lines.
fn of_place(
    graph: &Graph,
    theme: Theme,
    name: &str,
    size: usize,
    seeds: &[usize],
) -> Vec<Proposal> {
    let strands = strands::of(graph, seeds);
    let mut proposals = Vec::new();
    let mut propose = |seeds: &[usize]| {
        // The name of a place is no name for a small part of it.
        if 2 * graph.grow_at_home(Theme::Project, seeds).lines >= size {
            proposals.push(Proposal {
                theme: theme.clone(),
                seeds: seeds.to_vec(),
            });
        }
    };
    if !is_vague(name) && strands.len() <= MAX_STRANDS {
        propose(seeds);
    } else if let Some(main) = main_strand(&strands).filter(|main| !is_vague(name) || main.is_broad)
    {
        propose(&main.seeds);
    }
    for Strand { theme, seeds, .. } in strands {
        // Code across several files that no one object stands for has no name but its package's.
        let files: BTreeSet<_> = seeds.iter().map(|&seed| &graph.units[seed].file).collect();
        if files.len() == 1 || !matches!(theme, Theme::Object(_, Kin::Relatives)) {
            proposals.push(Proposal { theme, seeds });
        }
    }
    proposals
}

fn main_strand(strands: &[Strand]) -> Option<&Strand> {
    let lines: usize = strands.iter().map(|strand| strand.lines).sum();
    strands
        .first()
        .filter(|largest| 100 * largest.lines >= MAIN_PERCENT * lines)
}

/// The code that the tests of one file, or of one class, are about. It may lie across the layers of
/// a project.
fn test_groups(graph: &Graph, seeds: &[usize]) -> Vec<Proposal> {
    let mut groups = BTreeMap::<(&str, Option<&str>), Vec<usize>>::new();
    for &seed in seeds {
        let tests = &graph.units[seed].tests;
        let mut inside = BTreeMap::<_, usize>::new();
        for test in tests.ones().map(|test| &graph.tests[test]) {
            for class in std::iter::once(None).chain(test.class.as_deref().map(Some)) {
                *inside.entry((test.file.as_str(), class)).or_default() += 1;
            }
        }
        let enough = CONCENTRATION * tests.count_ones(..) as f64;
        for (group, count) in inside {
            if count as f64 >= enough {
                groups.entry(group).or_default().push(seed);
            }
        }
    }
    let mut proposals = Vec::new();
    for ((file, class), seeds) in groups {
        let name = topic_of_tests(class.unwrap_or(file));
        if !is_vague(&name) && is_one_feature(graph, &name, &seeds) {
            let file = file.to_owned();
            let theme = Theme::Tests { file, name };
            proposals.push(Proposal { theme, seeds });
        }
    }
    proposals
}

/// A test file that is named for a module or a class only repeats what that proposes, with holes.
fn is_one_feature(graph: &Graph, name: &str, seeds: &[usize]) -> bool {
    let plain = |name: &str| name.replace('_', "").trim_end_matches('s').to_lowercase();
    let is_namesake = |unit: &Unit| {
        [&unit.module, &unit.owner]
            .map(|own| plain(own))
            .contains(&plain(name))
    };
    let objects = strands::by_object(graph, seeds);
    let is_partial = |own: &&Vec<usize>| graph.members_beside(own[0]).len() > own.len();
    !seeds.iter().any(|&seed| is_namesake(&graph.units[seed]))
        && objects.iter().filter(is_partial).count() <= MAX_PARTIAL_CLASSES
        && strands::of(graph, seeds).len() <= MAX_PARTIAL_CLASSES
}

/// The name of a file or a class of tests, without the word that says so.
pub fn topic_of_tests(name: &str) -> String {
    let base_name = name.rsplit('/').next().unwrap_or(name);
    let stem = base_name.split('.').next().unwrap_or(base_name);
    pattern!(r"^(?i:test)(s_|_|s$)?|_?(?i:tests?(case)?)$")
        .replace_all(stem, "")
        .into_owned()
}

/// Whether a name is one that projects give to odds and ends, or to tests of anything.
fn is_vague(name: &str) -> bool {
    pattern!(concat!(
        r"(?i)^_*(.*(utils?|utilities|tool[sz]|helpers?|misc|compat)|more|recipes|commons?|core|base|basics?",
        r"|api|main|index|funcs|functions|internals?|lib|src|support|extras?|others?|general|features?",
        r"|.*(regressions?|issues?|bugs?|corner|edge_?cases?).*|integration|smoke|.*\d{2,}|)$"
    ))
    .is_match(name)
}
