//! What the kinds have in common whose candidates are cuts of a project's graph.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::digest::Digest;
use crate::config::KindName;
use crate::graph::{Cut, Graph, Theme, Unit};
use crate::language::Cutter;
use crate::task::{Finding, Mining, MutantScore, Node, Sketch};

/// A weak cut gets one more try without its weakest functions. The others must have been this far
/// above the floor.
const MARGIN: f64 = 0.05;
/// The share of its lines that a revised cut must keep.
const LEAST_REST: f64 = 0.6;
/// A function is busy if more than one in so many of a cut's tests run it.
const BUSY_SHARE: usize = 2;

#[derive(Clone)]
pub struct CutCandidate {
    pub cut: Cut,
    /// The units of the cut that stay after all, since the tests say too little of them or a copy
    /// would remain.
    pub spared: BTreeSet<usize>,
    /// Whether its weakest code is among those.
    pub is_trimmed: bool,
    /// Whether its busiest code is.
    pub is_thinned: bool,
    /// The tests that earlier drafts have shown to be unfit, each with the reason.
    pub unfit: BTreeMap<String, String>,
}

impl CutCandidate {
    pub fn new(cut: Cut) -> Self {
        Self {
            cut,
            spared: BTreeSet::new(),
            is_trimmed: false,
            is_thinned: false,
            unfit: BTreeMap::new(),
        }
    }

    /// The same cut without the tests that a finding speaks against.
    pub fn revised(&self, finding: &Finding) -> Option<Self> {
        let mut revised = self.clone();
        revised.unfit.extend(finding.unfit_tests()?);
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

        let mut revised = Self {
            is_trimmed: true,
            ..self.clone()
        };
        let (mut all_killed, mut mutants) = (score.killed, score.mutants());
        for (unit, killed, survived) in weak {
            revised.spared.insert(unit);
            all_killed -= killed;
            mutants -= killed + survived;
        }
        let is_promising = all_killed as f64 >= (floor + MARGIN).min(1.0) * mutants as f64;
        (!self.is_trimmed && is_promising && revised.is_most(graph)).then_some(revised)
    }

    /// The same feature without the few functions that most of its tests only pass through, and that a
    /// stub therefore satisfies.
    pub fn without_busiest(&self, graph: &Graph) -> Option<Self> {
        let rest = self.rest(graph);
        let most = rest.broken.count_ones(..) / BUSY_SHARE;
        let is_busy = |unit: &&usize| graph.units[**unit].tests.count_ones(..) > most;
        let mut revised = Self {
            is_thinned: true,
            ..self.clone()
        };
        revised.spared.extend(rest.units.iter().filter(is_busy));
        let is_new = !self.is_thinned && revised.spared != self.spared;
        (is_new && revised.is_most(graph)).then_some(revised)
    }

    /// The same feature without a function of which a copy turned up. `function` is its file and
    /// its name.
    pub fn without_copied(&self, graph: &Graph, function: &str) -> Option<Self> {
        let is_meant = |unit: &usize| {
            let unit = &graph.units[*unit];
            // Outside Python the file has a line, and the name no class.
            let with_line = function.strip_prefix(&format!("{}:", unit.file));
            function == format!("{} {}", unit.file, unit.full_name())
                || with_line.is_some_and(|rest| rest.ends_with(&format!(" {}", unit.name)))
        };
        let mut revised = self.clone();
        revised
            .spared
            .insert(self.rest(graph).units.into_iter().find(is_meant)?);
        revised.is_most(graph).then_some(revised)
    }

    /// Whether enough is left to go by the cut's name.
    pub fn is_most(&self, graph: &Graph) -> bool {
        self.rest(graph).lines as f64 >= LEAST_REST * self.cut.lines as f64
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
