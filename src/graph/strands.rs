//! Tells related code from code that only stands side by side. A strand is a set of classes and
//! functions that belong together.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;
use petgraph::unionfind::UnionFind;

use super::{Graph, Kin, Need, Role, Theme, Unit};

/// Two objects are related if so much of the smaller one's code is the other's too. A small helper
/// that everything uses relates nothing.
const SHARED_LINES: usize = 15;
const SHARED_PERCENT: usize = 40;
/// An object that leads to this much of a strand stands for all of it.
const LEADING_PERCENT: usize = 60;

pub struct Strand {
    pub seeds: Vec<usize>,
    /// The lines of the seeds, and of what they need in their files.
    pub lines: usize,
    pub theme: Theme,
    /// Whether it has several objects, of which none is the greater part or the base.
    pub is_broad: bool,
}

/// The seeds of one class or function.
struct Object<'a> {
    first: &'a Unit,
    seeds: Vec<usize>,
    /// The seeds, and all that they need in the files of any seed.
    reach: BTreeSet<usize>,
    lines: usize,
    tests: FixedBitSet,
    is_aimed_at: bool,
}

/// Sorts seeds into strands, the largest first.
pub fn of(graph: &Graph, seeds: &[usize]) -> Vec<Strand> {
    let objects = objects(graph, seeds);
    let mut sets = UnionFind::new(objects.len());
    for (number, one) in objects.iter().enumerate() {
        for (other_number, other) in objects[..number].iter().enumerate() {
            if !sets.equiv(number, other_number) && are_related(graph, one, other) {
                sets.union(number, other_number);
            }
        }
    }
    let mut related = BTreeMap::<usize, Vec<&Object>>::new();
    for (number, object) in objects.iter().enumerate() {
        related.entry(sets.find(number)).or_default().push(object);
    }
    let mut strands: Vec<_> = related
        .values()
        .filter_map(|objects| strand(graph, objects))
        .collect();
    strands.sort_by_key(|strand| (Reverse(strand.lines), strand.seeds[0]));
    strands
}

/// The seeds of each class or function.
pub fn by_object(graph: &Graph, seeds: &[usize]) -> Vec<Vec<usize>> {
    let mut members = BTreeMap::<_, Vec<usize>>::new();
    for &seed in seeds {
        let object = graph.units[seed].object();
        members.entry(object).or_default().push(seed);
    }
    let mut members: Vec<_> = members.into_values().collect();
    members.sort();
    members
}

fn objects<'a>(graph: &'a Graph, seeds: &[usize]) -> Vec<Object<'a>> {
    let files: BTreeSet<_> = seeds.iter().map(|&seed| &graph.units[seed].file).collect();
    let is_near = |unit: &Unit| unit.can_be_cut() && files.contains(&unit.file);
    let object = |seeds: Vec<usize>| {
        let mut reach: BTreeSet<_> = seeds.iter().copied().collect();
        let mut pending = seeds.clone();
        while let Some(unit) = pending.pop() {
            for (_, needed, need) in graph.needs.edges(unit) {
                if *need != Need::Guessed && is_near(&graph.units[needed]) && reach.insert(needed) {
                    pending.push(needed);
                }
            }
        }
        Object {
            first: &graph.units[seeds[0]],
            lines: graph.lines_of(&reach),
            tests: graph.tests_of(&seeds),
            is_aimed_at: seeds.iter().any(|&seed| graph.units[seed].is_aimed_at),
            reach,
            seeds,
        }
    };
    by_object(graph, seeds).into_iter().map(object).collect()
}

fn are_related(graph: &Graph, one: &Object, other: &Object) -> bool {
    let shared = graph.lines_of(one.reach.intersection(&other.reach));
    let share_code =
        shared >= SHARED_LINES && 100 * shared >= SHARED_PERCENT * one.lines.min(other.lines);
    // Such as a writer and its reader.
    let are_tested_together = one.is_aimed_at
        && other.is_aimed_at
        && 2 * one.tests.intersection_count(&other.tests) > one.tests.union_count(&other.tests);
    share_code
        || are_tested_together
        || are_of_one_family(one.first, other.first)
        || only_serves(graph, one, other)
        || only_serves(graph, other, one)
}

fn are_of_one_family(one: &Unit, other: &Unit) -> bool {
    one.bases.contains(&other.owner)
        || other.bases.contains(&one.owner)
        || !one.bases.is_disjoint(&other.bases)
}

/// Whether `helper` is needed, and only by what `user` leads to.
fn only_serves(graph: &Graph, helper: &Object, user: &Object) -> bool {
    let needers = helper.seeds.iter().flat_map(|&seed| graph.needers(seed));
    helper.seeds.iter().any(|seed| user.reach.contains(seed))
        && (needers.map(|(needer, _)| needer))
            .all(|needer| user.reach.contains(&needer) || helper.reach.contains(&needer))
}

/// Names a strand for the class that the others derive from, or else for the object that leads to
/// most of it.
fn strand(graph: &Graph, objects: &[&Object]) -> Option<Strand> {
    let reach: BTreeSet<_> = objects.iter().flat_map(|object| &object.reach).collect();
    let lines = graph.lines_of(reach);
    let standing = |object: &Object| {
        let is_public = (object.seeds.iter()).any(|&seed| graph.units[seed].role != Role::Private);
        let own_lines = graph.lines_of(&object.seeds);
        // A thin wrapper leads to all that it wraps, and says less of it.
        (is_public, object.lines + 2 * own_lines)
    };
    let heirs = |base: &Object| {
        let derives = |object: &&&Object| object.first.bases.contains(&base.first.owner);
        objects.iter().filter(derives).count()
    };
    let lead = objects.iter().max_by_key(|object| standing(object))?;
    let base = objects.iter().max_by_key(|object| heirs(object))?;
    let theme = if heirs(base) > 0 && 2 * (heirs(base) + 1) > objects.len() {
        Theme::Object(base.seeds[0], Kin::Subclasses)
    } else if 100 * lead.lines >= LEADING_PERCENT * lines {
        Theme::Object(lead.seeds[0], Kin::None)
    } else {
        Theme::Object(lead.seeds[0], Kin::Relatives)
    };
    let is_spread = objects.len() > 2 && 2 * graph.lines_of(&lead.seeds) < lines;
    let seeds = objects.iter().flat_map(|object| &object.seeds);
    Some(Strand {
        seeds: seeds.copied().collect(),
        lines,
        is_broad: is_spread && !matches!(theme, Theme::Object(_, Kin::Subclasses)),
        theme,
    })
}
