//! Orders cuts by how good a task each is likely to make.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::{Cut, Graph, Role};
use crate::base::digest::Digest;
use crate::config;

/// A cut should have one test for this many lines. With fewer, much of it goes unchecked.
const LINES_PER_TEST: f64 = 12.0;
/// A cut with more separate objects in one file than this is a list of chores rather than a
/// feature.
const OBJECTS_PER_FILE: f64 = 8.0;
/// When a source has fewer tasks than are wanted, this many over the number wanted stay as large as
/// they are.
const UNSPLIT: usize = 400;

pub fn sort(cuts: &mut [Cut], graph: &Graph, settings: &config::Cut) {
    let ample = graph.ample_lines();
    let score = |cut: &Cut| {
        let luck = Digest::default()
            .with_json(&(settings.seed, &cut.units))
            .number()
            % 1000;
        merit(cut, graph, ample) * (10_000 + luck) as f64
    };
    cuts.sort_by_cached_key(|cut| (Reverse(score(cut) as u64), cut.units.clone()));

    let mut apart: Vec<usize> = Vec::new();
    for (index, cut) in cuts.iter().enumerate() {
        if apart
            .iter()
            .all(|&other| graph.overlap(cut, &cuts[other]) <= settings.max_overlap)
        {
            apart.push(index);
        }
        if apart.len() >= settings.max_tasks {
            return;
        }
    }
    // The rest give way to their parts.
    if let Some(&first) = apart.get(UNSPLIT.div_ceil(settings.max_tasks.max(1))) {
        cuts[first..].sort_by_cached_key(|cut| Reverse((score(cut) / cut.lines as f64) as u64));
    }
}

fn merit(cut: &Cut, graph: &Graph, ample: usize) -> f64 {
    let units = || cut.units.iter().map(|&unit| &graph.units[unit]);
    let stated = || units().filter(|unit| unit.role != Role::Private || unit.is_member);
    let documented: usize = stated()
        .filter(|unit| unit.is_documented)
        .map(|unit| unit.lines)
        .sum();
    let documented =
        documented as f64 / stated().map(|unit| unit.lines).sum::<usize>().max(1) as f64;
    let files = units()
        .map(|unit| &unit.file)
        .collect::<BTreeSet<_>>()
        .len();
    let objects = stated()
        .map(|unit| (&unit.file, &unit.owner))
        .collect::<BTreeSet<_>>()
        .len();
    let tests = cut.broken.count_ones(..) as f64;

    let size = (cut.lines.min(ample) as f64).sqrt().sqrt();
    let clarity = 0.5 + documented;
    let breadth = 1.0 + 0.1 * (files.min(4) - 1) as f64;
    let focus = 1.0 - tests / graph.tests.len() as f64 * 0.8;
    let scrutiny = (tests * LINES_PER_TEST / cut.lines as f64).min(1.0).sqrt();
    let unity = (OBJECTS_PER_FILE * files as f64 / objects.max(1) as f64)
        .min(1.0)
        .sqrt();
    unity * size * clarity * breadth * focus * scrutiny
}
