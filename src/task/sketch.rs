//! `graph.json`: the cut and its neighbours in the call graph, small enough to draw.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

const MAX_CUT: usize = 36;
const MAX_NEIGHBOURS: usize = 14;

#[derive(Default, Clone, Serialize, Deserialize)]
pub struct Sketch {
    pub nodes: Vec<Node>,
    /// From the caller to what it calls, by their places in `nodes`.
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

impl Sketch {
    /// A large cut is drawn by classes, or by files. A member's name is `Class.member`.
    pub fn of(nodes: &[Node], edges: &[(usize, usize)]) -> Self {
        let names: [fn(&Node) -> &str; 3] =
            [|node| &node.name, |node| node.name.split('.').next().unwrap_or_default(), |node| &node.file];
        let cut = || nodes.iter().filter(|node| node.is_cut);
        let fits = |name: &&fn(&Node) -> &str| {
            cut().map(|node| (&node.file, name(node))).collect::<BTreeSet<_>>().len() <= MAX_CUT
        };
        let name = names.iter().find(fits).unwrap_or(&names[2]);
        let key = |number: usize| (nodes[number].is_cut, nodes[number].file.as_str(), name(&nodes[number]));

        let near: Vec<_> = edges.iter().filter(|(from, to)| nodes[*from].is_cut || nodes[*to].is_cut).collect();
        let mut shown: BTreeSet<_> = (0..nodes.len()).filter(|&node| nodes[node].is_cut).collect();
        shown.extend(near.iter().flat_map(|(from, to)| [*from, *to]));
        let mut lines = BTreeMap::<_, usize>::new();
        for number in shown {
            *lines.entry(key(number)).or_default() += nodes[number].lines;
        }
        let mut ranked: Vec<_> = lines.iter().collect();
        ranked.sort_by_key(|(_, lines)| std::cmp::Reverse(**lines));
        let largest =
            |is_cut, most| ranked.iter().filter(move |(key, _)| key.0 == is_cut).take(most).map(|entry| *entry.0);
        let kept =
            Vec::from_iter(largest(true, MAX_CUT).chain(largest(false, MAX_NEIGHBOURS)).collect::<BTreeSet<_>>());

        let place = |number| kept.binary_search(&key(number)).ok();
        let node = |key @ &(is_cut, file, name): &(bool, &str, &str)| Node {
            name: name.to_owned(),
            file: file.to_owned(),
            lines: lines[key],
            is_cut,
        };
        Self {
            nodes: kept.iter().map(node).collect(),
            edges: near
                .iter()
                .filter_map(|(from, to)| place(*from).zip(place(*to)))
                .filter(|edge| edge.0 != edge.1)
                .collect(),
            omitted: lines.len() - kept.len(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_cut_is_drawn_by_classes_with_only_its_neighbours() {
        let node = |name: String, is_cut| Node { name, file: "a.py".into(), lines: 2, is_cut };
        let mut nodes = vec![node("near".into(), false), node("far".into(), false)];
        nodes.extend((0..40).map(|n| node(format!("C{}.m{n}", n % 2), true)));
        let sketch = Sketch::of(&nodes, &[(1, 0), (2, 0), (2, 3), (2, 4)]);
        let drawn: Vec<_> = sketch.nodes.iter().map(|node| (&*node.name, node.lines)).collect();
        assert_eq!(drawn, [("near", 2), ("C0", 40), ("C1", 40)]);
        assert_eq!(Vec::from_iter(sketch.edges), [(1, 0), (1, 2)]);
    }
}
