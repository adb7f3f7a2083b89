//! What the kinds have in common whose candidates are cuts of a project's graph.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::digest::Digest;
use crate::config::KindName;
use crate::graph::{Cut, Graph, Theme, Unit};
use crate::language::Cutter;
use crate::task::{Finding, Mining, MutantScore, Node, Sketch};

/// A weak cut gets one more try without its weakest functions. The others must have been this far
/// above the floor, and hold this share of its lines.
const MARGIN: f64 = 0.05;
const LEAST_REST: f64 = 0.6;

#[derive(Clone)]
pub struct CutCandidate {
    pub cut: Cut,
    /// The units of the cut that stay after all, since the tests say too little of them.
    pub spared: BTreeSet<usize>,
    /// The tests that earlier drafts have shown to be unfit, each with the reason.
    pub unfit: BTreeMap<String, String>,
}

impl CutCandidate {
    pub fn new(cut: Cut) -> Self {
        Self {
            cut,
            spared: BTreeSet::new(),
            unfit: BTreeMap::new(),
        }
    }

    /// The same cut without the tests that a finding speaks against.
    pub fn revised(&self, finding: &Finding) -> Option<Self> {
        let mut revised = self.clone();
        match finding {
            Finding::UnfitTests(tests) => revised.unfit.extend(tests.clone()),
            Finding::PassesUnsolved(test) => {
                let reason = "it passes without the solution".to_owned();
                revised.unfit.insert(test.clone(), reason);
            }
            _ => return None,
        }
        Some(revised)
    }

    /// What is really taken out.
    pub fn rest(&self, graph: &Graph) -> Cut {
        let mut units = &self.cut.units - &self.spared;
        while let Some(&exposed) =
            (units.iter()).find(|&&unit| !graph.units[unit].copied_in.is_subset(&units))
        {
            units.remove(&exposed);
        }
        graph.cut_of(self.cut.theme.clone(), units)
    }

    /// The same feature without its worst tested functions, if most of it is left then. The next
    /// draft has to face other mutants.
    pub fn without_weakest(
        &self,
        cutter: &dyn Cutter,
        score: &MutantScore,
        floor: f64,
    ) -> Option<Self> {
        let graph = cutter.graph();
        let tally = |&unit: &usize| {
            let places = cutter.places(&graph.cut_of(Theme::Project, [unit].into()));
            let own = score
                .functions
                .iter()
                .filter(|own| places.contains(&own.place));
            own.fold((unit, 0, 0), |(_, killed, survived), own| {
                (unit, killed + own.killed, survived + own.survived)
            })
        };
        let mut weak: Vec<_> = self.rest(graph).units.iter().map(tally).collect();
        weak.retain(|&(_, killed, survived)| survived > 0 && survived >= killed);

        let mut revised = self.clone();
        let (mut all_killed, mut mutants) = (score.killed, score.mutants());
        for (unit, killed, survived) in weak {
            revised.spared.insert(unit);
            all_killed -= killed;
            mutants -= killed + survived;
        }
        let is_promising = all_killed as f64 >= (floor + MARGIN).min(1.0) * mutants as f64;
        let is_most = revised.rest(graph).lines as f64 >= LEAST_REST * self.cut.lines as f64;
        (self.spared.is_empty() && !revised.spared.is_empty() && is_promising && is_most)
            .then_some(revised)
    }
}

/// `shape` is a hash of the task's inputs apart from its cut, and `places` says where the cut is.
pub fn task_id(
    mining: Mining,
    kind: KindName,
    shape: &str,
    topic: &str,
    places: &[(String, usize)],
) -> String {
    let hash = Digest::default().with(shape).with_json(&places).hex();
    super::task_id(mining, kind, topic, &hash)
}

/// The cut that takes every unit.
pub fn whole(graph: &Graph) -> Cut {
    graph.cut_of(Theme::Project, (0..graph.units.len()).collect())
}

pub fn sketch(graph: &Graph, cut: &Cut) -> Sketch {
    let node = |(number, unit): (usize, &Unit)| Node {
        name: unit.full_name(),
        file: unit.file.clone(),
        lines: unit.lines,
        is_cut: cut.units.contains(&number),
    };
    let nodes: Vec<_> = graph.units.iter().enumerate().map(node).collect();
    Sketch::of(&nodes, &graph.edges())
}
