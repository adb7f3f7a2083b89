//! `graph.json`: the cut and its neighbours in the call graph, small enough to draw.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

const MAX_CUT: usize = 36;
const MAX_NEIGHBOURS: usize = 14;

#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Sketch {
    pub nodes: Vec<Node>,
    /// The calls, each from the caller to the callee, by their indexes in `nodes`.
    pub edges: BTreeSet<(usize, usize)>,
    /// How many nodes found no room.
    pub omitted: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Node {
    pub name: String,
    pub file: String,
    pub lines: usize,
    pub is_cut: bool,
}

/// The functions that are drawn as one node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Group<'a> {
    is_cut: bool,
    file: &'a str,
    name: &'a str,
}

/// Names nodes by function, by class or by file, whichever first lets the cut fit. A member's name
/// is `Class.member`.
fn finest_naming(nodes: &[Node]) -> fn(&Node) -> &str {
    let by_function: fn(&Node) -> &str = |node| &node.name;
    let by_class: fn(&Node) -> &str = |node| node.name.split('.').next().unwrap_or_default();
    for naming in [by_function, by_class] {
        let cut = nodes.iter().filter(|node| node.is_cut);
        let groups: BTreeSet<_> = cut.map(|node| (&node.file, naming(node))).collect();
        if groups.len() <= MAX_CUT {
            return naming;
        }
    }
    |node| &node.file
}

impl Sketch {
    /// The cut and its direct neighbours. A large cut is drawn by classes, or by files.
    pub fn of(nodes: &[Node], edges: &[(usize, usize)]) -> Self {
        let name_of = finest_naming(nodes);
        let group_of = |number: usize| {
            let node = &nodes[number];
            Group {
                is_cut: node.is_cut,
                file: &node.file,
                name: name_of(node),
            }
        };
        let near: Vec<_> = edges
            .iter()
            .filter(|(from, to)| nodes[*from].is_cut || nodes[*to].is_cut)
            .collect();
        let mut shown: BTreeSet<_> = (0..nodes.len())
            .filter(|&node| nodes[node].is_cut)
            .collect();
        shown.extend(near.iter().flat_map(|(from, to)| [*from, *to]));
        let mut lines = BTreeMap::<Group, usize>::new();
        for number in shown {
            *lines.entry(group_of(number)).or_default() += nodes[number].lines;
        }

        let mut largest_first: Vec<_> = lines.keys().copied().collect();
        largest_first.sort_by_key(|group| std::cmp::Reverse(lines[group]));
        let (cut, neighbours): (Vec<_>, Vec<_>) =
            largest_first.into_iter().partition(|group| group.is_cut);
        let mut kept: Vec<_> = cut.into_iter().take(MAX_CUT).collect();
        kept.extend(neighbours.into_iter().take(MAX_NEIGHBOURS));
        kept.sort();

        let index_of = |number| kept.binary_search(&group_of(number)).ok();
        let edges = near
            .iter()
            .filter_map(|&&(from, to)| index_of(from).zip(index_of(to)));
        let node_of = |group: &Group| Node {
            name: group.name.to_owned(),
            file: group.file.to_owned(),
            lines: lines[group],
            is_cut: group.is_cut,
        };
        Self {
            nodes: kept.iter().map(node_of).collect(),
            edges: edges.filter(|(from, to)| from != to).collect(),
            omitted: lines.len() - kept.len(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_cut_is_drawn_by_classes_with_only_its_neighbours() {
        let node = |name: String, is_cut| Node {
            name,
            file: "a.py".into(),
            lines: 2,
            is_cut,
        };
        let mut nodes = vec![node("near".into(), false), node("far".into(), false)];
        nodes.extend((0..40).map(|n| node(format!("C{}.m{n}", n % 2), true)));
        let sketch = Sketch::of(&nodes, &[(1, 0), (2, 0), (2, 3), (2, 4)]);
        let drawn: Vec<_> = sketch
            .nodes
            .iter()
            .map(|node| (&*node.name, node.lines))
            .collect();
        assert_eq!(drawn, [("near", 2), ("C0", 40), ("C1", 40)]);
        assert_eq!(Vec::from_iter(sketch.edges), [(1, 0), (1, 2)]);
    }
}
