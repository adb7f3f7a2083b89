//! What the agent gets: the cut tree without the failing tests, and without copies of the removed code.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::Quarry;
use super::survey::Stable;
use crate::base::code_files;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::copies::search::Finder;
use crate::graph::{Cut, Role};
use crate::language::answers::data::Hiding;
use crate::language::answers::orphans::Sweep;
use crate::language::answers::tables::holds_answers;
use crate::language::answers::{data, orphans, statements};
use crate::language::suite::TestLocation;
use crate::language::suite::checks::is_named_for_tests;
use crate::language::syntax::{File, mask};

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
                || self.suite.helpers.values().any(|items| items.contains(name))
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
    fn spells_out_a_layout(&self, path: &str, site: &TestLocation) -> bool {
        let text = self.project.tree.bytes(path).and_then(|it| it.get(site.span.clone())).unwrap_or_default();
        let literals = pattern!(r#"(?s)//[^\n]*|`[^`]*`|"(\\.|[^"\\])*"|'(\\.|[^'\\\n])*'"#);
        literals
            .find_iter(&String::from_utf8_lossy(text))
            .any(|it| pattern!(r"\n|\\n").find_iter(it.as_str()).count() >= LAYOUT_LINES)
    }

    /// Takes the chosen tests out of the workspace, with all that only they used. `solved` has the files that the
    /// solution changes, and loses the same, so that its patch holds none of it.
    pub(super) fn hide(&self, workspace: &mut Tree, solved: &mut Tree, chosen: &Chosen) {
        if chosen.is_empty() {
            return;
        }
        let before = workspace.clone();
        self.hide_sites(workspace, chosen);
        self.hide_sites(solved, chosen);
        for (path, statement) in self.hide_orphans(&before, workspace) {
            orphans::remove(solved, &path, &statement);
        }
        self.hide_data(&before, workspace, chosen);
    }

    fn hide_orphans(&self, before: &Tree, workspace: &mut Tree) -> Vec<(String, Vec<u8>)> {
        let (project, suite) = (self.project, &self.suite);
        let of_tests = project.test_paths.iter().filter(|path| code_files::is_code(path));
        let files = of_tests.chain(&project.helpers).chain(suite.helpers.keys()).chain(suite.appended.keys());
        let may_go = |path: &str, statement: &str, role: statements::Role| {
            let is_in_test_module = suite.appended.get(path).is_some_and(|copy| copy.contains(statement));
            let is_of_helpers = project.helpers.contains(path) || self.is_put_back(path, statement);
            let is_answer =
                || is_named_for_tests(path) || statement.contains("cfg(test)") || holds_answers(before, statement);
            project.is_of_tests(path)
                || is_in_test_module
                || is_of_helpers && role == statements::Role::Data && is_answer()
        };
        let is_spare = |path: &str| {
            let holds_tests = self.sites.get(path).is_some_and(|sites| !sites.is_empty());
            let is_real = project.sources.contains(path);
            // A Rust file is part of its crate whether or not anything uses it.
            !holds_tests && !is_real && !path.ends_with(".rs") && !path.contains("config")
        };
        Sweep { before, files: &files.cloned().collect(), may_go: &may_go, is_spare: &is_spare }.run(workspace)
    }

    fn hide_data(&self, before: &Tree, workspace: &mut Tree, chosen: &Chosen) {
        let hiding = Hiding::new(before, workspace);
        let names = chosen.iter().flat_map(|(path, places)| places.iter().map(move |&place| &self.sites[path][place]));
        let names: Vec<_> = names.filter_map(|site| site.id_parts.last()?.rsplit("::").next()).collect();
        let is_snapshot = |path: &str| {
            let is_of_file = |test: &String| {
                let (folder, name) = test.split_at(test.rfind('/').map_or(0, |slash| slash + 1));
                let forms = [
                    format!("{folder}__snapshots__/{name}."),
                    format!("{test}.snap"),
                    format!("tap-snapshots/{test}."),
                ];
                forms.iter().any(|form| path.starts_with(form))
            };
            // insta names each after its test.
            let test = pattern!(r"__(\w+?)(-\d+)?\.snap$").captures(path).map(|found| found[1].to_owned());
            let is_of_test = |test: String| names.iter().any(|it| test.ends_with(it.trim_start_matches("test_")));
            chosen.keys().any(is_of_file) || test.is_some_and(is_of_test)
        };
        for path in self.project.test_paths.iter().filter(|path| !data::is_of_the_project(path)) {
            if is_snapshot(path) || !code_files::is_code(path) && hiding.was_named_only_there(path) {
                workspace.remove(path);
            } else {
                hiding.trim(workspace, path);
            }
        }
    }

    fn hide_sites(&self, tree: &mut Tree, chosen: &Chosen) {
        for (path, places) in chosen {
            let Some((file, _)) = tree.entry(path).and_then(|it| File::read(path, &it.bytes)) else { continue };
            match TestLocation::hide(&file, &self.bench.ecosystem.sites(&file), places) {
                (_, false) if self.project.suite.files.contains(path) => tree.remove(path),
                (bytes, _) => tree.put(path, bytes),
            }
        }
    }

    /// Copies in the project's code or tests are left for the gate to find.
    pub(super) fn seal(&self, tree: &mut Tree, removal: &BTreeMap<usize, bool>) {
        let finder = Finder::new(removal.keys().map(|&it| self.code.body(it)));
        finder.scrub(tree, |path| !self.project.is_of_tests(path) && !self.used.contains(path), |_| false);
    }
}
