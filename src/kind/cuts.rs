//! What the kinds have in common whose candidates are cuts of a project's graph.

use std::collections::BTreeMap;

use crate::base::digest::Digest;
use crate::config::KindName;
use crate::graph::{Cut, Graph, Unit};
use crate::task::{Finding, Mining, Node, Sketch};

#[derive(Clone)]
pub struct CutCandidate {
    pub cut: Cut,
    /// The tests that earlier drafts have shown to be unfit, each with the reason.
    pub unfit: BTreeMap<String, String>,
}

impl CutCandidate {
    pub fn new(cut: Cut) -> Self {
        Self {
            cut,
            unfit: BTreeMap::new(),
        }
    }

    /// The same cut without the tests that a finding speaks against. No other finding can be
    /// mended.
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
}

/// `shape` is a hash of the task's inputs apart from its cut, and `places` says where the cut is.
pub fn task_id(
    mining: Mining,
    kind: KindName,
    shape: &str,
    cut: &Cut,
    places: &[(String, usize)],
) -> String {
    let hash = Digest::default().with(shape).with_json(&places).hex();
    super::task_id(mining, kind, &cut.topic, &hash)
}

/// The cut that takes every unit.
pub fn whole(graph: &Graph) -> Cut {
    graph.grow("", &Vec::from_iter(0..graph.units.len()))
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
