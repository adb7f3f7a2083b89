//! The tests that reach a cut and cannot grade it, each with the reason.

use std::collections::{BTreeMap, BTreeSet};

use super::Quarry;
use super::survey::Stable;
use crate::base::text;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config::KindName;
use crate::graph::Cut;
use crate::language::answers::statements;
use crate::language::answers::statements::Role;
use crate::language::python::ids;
use crate::language::suite::TestLocation;
use crate::language::suite::runner::Ran;

impl Quarry<'_> {
    /// `ran` is the run of the `graded` tests without the solution, and `masked` the project without it.
    pub(super) fn ungraded(&self, cut: &Cut, graded: &[&Stable], masked: &Tree, ran: &Ran) -> BTreeMap<String, String> {
        let mut reasons = BTreeMap::new();
        for (id, units) in &self.reached_by_set_aside {
            if units.iter().any(|unit| cut.units.contains(unit)) {
                // The message may differ from run to run.
                let reason = if self.set_aside[id].starts_with("it fails") { "it fails" } else { &self.set_aside[id] };
                reasons.insert(id.clone(), format!("{reason} on the original"));
            }
        }
        let values = self.shipped_values();
        for test in graded.iter().filter(|test| !ran.passes(&test.id)) {
            let value = || values.intersection(&self.words_around(test)).next().cloned();
            if let Some(name) = self.shipped_checks.get(&test.id).cloned().or_else(value) {
                reasons.insert(test.id.clone(), format!("it relies on {name}, which a submission could change"));
            }
        }
        for test in self.named_by_solution(graded, masked, ran) {
            reasons.insert(test.id.clone(), ids::REASON.to_owned());
        }
        reasons
    }

    fn site(&self, test: &Stable) -> Option<&TestLocation> {
        test.site.as_ref().map(|(path, place)| &self.sites[path][*place])
    }

    /// The tables in source files that no function there uses, and that the grader does not put back.
    fn shipped_values(&self) -> BTreeSet<String> {
        let (mut tables, mut used) = (BTreeSet::new(), BTreeSet::new());
        for file in self.code.files.iter().filter(|file| !self.project.helpers.contains(&file.path)) {
            for statement in statements::of(file).into_iter().filter(|it| it.role == Role::Data) {
                let source = file.text(&statement.span);
                let is_table = pattern!(r"^[^=]+=\s*(Object\.freeze\()?[\[{]").is_match(&source)
                    && !pattern!(r"=>|\bfunction\b").is_match(&source);
                used.extend(&text::words(&source) - &statement.gives);
                if is_table && !self.is_put_back(&file.path, &source) {
                    tables.extend(statement.gives);
                }
            }
        }
        for (number, function) in self.code.functions.iter().enumerate() {
            used.extend(text::words(&self.code.file_of(number).text(&function.whole)));
        }
        &tables - &used
    }

    /// The words of a test's file, without the other tests and the imports.
    fn words_around(&self, test: &Stable) -> BTreeSet<String> {
        let path = test.site.as_ref().map_or(&test.file, |(path, _)| path);
        let is_other = |site: &&TestLocation| {
            self.site(test).is_some_and(|own| site.span != own.span && !site.holds(own) && !own.holds(site))
        };
        let others = self.sites.get(path).into_iter().flatten().filter(is_other);
        let blanks = others.map(|site| (site.span.clone(), "")).collect();
        let rest = text::decode(&text::splice(self.project.tree.bytes(path).unwrap_or_default(), blanks));
        text::words(&pattern!(r"\bimport\s*\{[^}]*\}|\{[^{}]*\}\s*=\s*require\b").replace_all(&rest, ""))
    }

    /// All tests of each site that makes up its titles, if one of those titles comes from the solution.
    fn named_by_solution<'t>(&self, graded: &[&'t Stable], masked: &Tree, ran: &Ran) -> Vec<&'t Stable> {
        let has_free_title = |test: &&Stable| self.site(test).is_some_and(|site| site.id_parts.len() > 2);
        let free: Vec<_> = graded.iter().copied().filter(has_free_title).collect();
        if free.is_empty() {
            return free;
        }
        let words = |tree: &Tree| {
            BTreeSet::from_iter(tree.paths().flat_map(|it| text::words(&tree.text(it).unwrap_or_default())))
        };
        let is_source = |path: &str| self.project.sources.contains(path);
        let known = &words(&self.test_files) | &words(&masked.filter(is_source));
        let solution = &words(&self.project.tree.filter(is_source)) - &known;
        // A `feature` never holds what runs while the tests are declared.
        let runs_on_load = |name: &str| self.kind == KindName::Library && self.run_on_load.contains(name);
        let prints_objects = ["toString", "toJSON", "inspect"].into_iter().any(runs_on_load);

        let ran_sites: BTreeSet<_> =
            free.iter().filter(|it| ran.results.contains_key(&it.id)).map(|it| &it.site).collect();
        let is_subtest = |test: &Stable| {
            let all = test.site.iter().flat_map(|(path, _)| &self.sites[path]);
            all.filter(|outer| !outer.is_group).any(|outer| self.site(test).is_some_and(|own| outer.holds(own)))
        };
        let is_named_by_solution = |test: &&&Stable| {
            let has_vanished =
                ran_sites.contains(&test.site) && !ran.results.contains_key(&test.id) && !is_subtest(test);
            prints_objects || has_vanished || !text::words(&test.id[test.file.len()..]).is_disjoint(&solution)
        };
        let sites: BTreeSet<_> = free.iter().filter(is_named_by_solution).map(|test| &test.site).collect();
        free.iter().copied().filter(|test| sites.contains(&test.site)).collect()
    }
}
