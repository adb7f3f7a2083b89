//! What the agent gets: the cut tree without the failing tests, and without copies of the removed code.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Quarry;
use super::survey::Stable;
use crate::ecosystem::Site;
use crate::graph::{Cut, Role};
use crate::language::dialect::{File, mask};
use crate::leak::Finder;
use crate::text::pattern;
use crate::tree::Tree;

/// So many of the failing tests stay in sight at most, as examples, and at most one in three.
const EXAMPLES: usize = 6;

const LAYOUT_LINES: usize = 3;

/// The places of sites, by file.
pub type Chosen = BTreeMap<String, BTreeSet<usize>>;

impl Quarry<'_> {
    /// Each function of the cut, and whether it vanishes: a private one does, if nothing that stays names it.
    pub(super) fn removal(&self, cut: &Cut) -> BTreeMap<usize, bool> {
        let functions: Vec<_> = cut.units.iter().map(|&unit| &self.code.functions[self.functions[unit]]).collect();
        let is_named = |name: &str| {
            let stays = |file: usize, at: usize| functions.iter().all(|it| it.file != file || !it.body.contains(&at));
            let mut sources = self.code.files.iter().enumerate();
            sources.any(|(number, file)| file.mentions.iter().any(|it| it.0 == name && stays(number, it.1)))
                || self.test_files.iter().any(|(_, it)| String::from_utf8_lossy(&it.bytes).contains(name))
        };
        let goes = |unit: usize| {
            let (own, function) = (&self.graph.units[unit], self.functions[unit]);
            own.role == Role::Private
                && !is_named(&own.name)
                && mask::can_vanish(self.code.file_of(function), &self.code.functions[function])
        };
        cut.units.iter().map(|&unit| (self.functions[unit], goes(unit))).collect()
    }

    pub(super) fn masked(&self, removal: &BTreeMap<usize, bool>) -> Result<Tree> {
        mask::mask_library(&self.project.tree, &self.code, removal)
    }

    /// The sites to hide. One that fails only through a test within it stays, and so do the shortest few.
    pub(super) fn to_hide(&self, failing: &[&Stable]) -> Chosen {
        let mut counts = BTreeMap::<_, usize>::new();
        failing.iter().filter_map(|it| it.site.as_ref()).for_each(|site| *counts.entry(site).or_default() += 1);
        let site = |(path, place): &(String, usize)| &self.sites[path][*place];
        let is_outer =
            |own: &(String, usize)| counts.keys().any(|other| other.0 == own.0 && site(own).holds(site(other)));
        let mut all: Vec<_> = counts.keys().copied().filter(|it| !is_outer(it)).collect();
        all.retain(|it| !self.spells_out_a_layout(&it.0, site(it)));
        all.sort_by_key(|it| site(it).span.len());
        let hidden: usize = all.iter().map(|it| counts[it]).sum();
        let mut room = (hidden / 3).min(hidden.saturating_sub(self.settings.tests.min_fail_to_pass));
        room = room.min(EXAMPLES.min(3 * self.settings.statement.examples));
        let mut chosen = Chosen::new();
        for own in all {
            match room.checked_sub(counts[own]) {
                Some(left) => room = left,
                None => drop(chosen.entry(own.0.clone()).or_default().insert(own.1)),
            }
        }
        chosen
    }

    /// Whether a test expects a text of several lines to the letter, which nobody could guess.
    fn spells_out_a_layout(&self, path: &str, site: &Site) -> bool {
        let text = self.project.tree.bytes(path).and_then(|it| it.get(site.span.clone())).unwrap_or_default();
        let literals = pattern!(r#"(?s)//[^\n]*|`[^`]*`|"(\\.|[^"\\])*"|'(\\.|[^'\\\n])*'"#);
        literals
            .find_iter(&String::from_utf8_lossy(text))
            .any(|it| pattern!(r"\n|\\n").find_iter(it.as_str()).count() >= LAYOUT_LINES)
    }

    pub(super) fn hide(&self, tree: &mut Tree, chosen: &Chosen) {
        for (path, places) in chosen {
            let Some((file, _)) = tree.entry(path).and_then(|it| File::read(path, &it.bytes)) else { continue };
            match Site::hide(&file, &self.bench.ecosystem.sites(&file), places) {
                (_, false) if self.project.suite.files.contains(path) => tree.remove(path),
                (bytes, _) => tree.put(path, bytes),
            }
            // A snapshot holds the hidden tests' answers.
            let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
            tree.remove(&format!("{folder}__snapshots__/{name}.snap"));
        }
    }

    /// Copies in the project's code or tests are left for the gate to find.
    pub(super) fn seal(&self, tree: &mut Tree, removal: &BTreeMap<usize, bool>) {
        let finder = Finder::new(removal.keys().map(|&it| self.code.body(it)));
        finder.scrub(tree, |path| !self.project.is_of_tests(path) && !self.used.contains(path), |_| false);
    }
}
