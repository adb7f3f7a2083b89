//! Orders cuts by how good a task each is likely to make: the deepest first.

use std::cmp::Reverse;

use super::{Cut, Graph, Kin, Theme};
use crate::base::digest::Digest;
use crate::config;

/// A cut should have one test for this many lines. With fewer, much of it goes unchecked.
const LINES_PER_TEST: f64 = 40.0;
/// A cut with more than this share of a project's code leaves too little to show its conventions.
/// It is the last to be tried.
const CORE_SHARE: f64 = 0.6;
/// A longer chain of calls makes a cut no better.
const AMPLE_DEPTH: usize = 8;
/// When a source has fewer tasks than are wanted, this many over the number wanted stay as large as
/// they are.
const UNSPLIT: usize = 400;

pub fn sort(cuts: &mut [Cut], graph: &Graph, settings: &config::Cut) {
    let project_lines: usize = graph.units.iter().map(|unit| unit.lines).sum();
    let is_core = |cut: &Cut| cut.lines as f64 > CORE_SHARE * project_lines as f64;
    let score = |cut: &Cut| {
        let luck = Digest::default()
            .with_json(&(settings.seed, &cut.units))
            .number()
            % 1000;
        merit(cut, graph) * (10_000 + luck) as f64
    };
    cuts.sort_by_cached_key(|cut| (is_core(cut), Reverse(score(cut) as u64), cut.units.clone()));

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
        cuts[first..].sort_by_cached_key(|cut| (is_core(cut), cut.lines));
    }
}

fn merit(cut: &Cut, graph: &Graph) -> f64 {
    let tests = cut.broken.count_ones(..) as f64;
    let scrutiny = (tests * LINES_PER_TEST / cut.lines as f64).min(1.0).sqrt();
    let depth = 1.0 + 0.05 * graph.depth(cut).min(AMPLE_DEPTH) as f64;
    // Such cuts leave holes in classes, or have a name that covers only a part of them.
    let wholeness = match cut.theme {
        Theme::Tests { .. } | Theme::Member(_) | Theme::Object(_, Kin::Relatives) => 0.7,
        Theme::Object(..) | Theme::File(_) | Theme::Folder(_) | Theme::Project => 1.0,
    };
    // What never runs has mutants that survive, and a few of those lose the task.
    let missed: usize = cut
        .units
        .iter()
        .map(|&unit| graph.units[unit].missed_lines)
        .sum();
    let coverage = (1.0 - missed as f64 / cut.lines as f64).max(0.1).powi(4);
    cut.lines as f64 * coverage * scrutiny * depth * wholeness
}
