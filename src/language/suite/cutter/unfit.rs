//! The tests that reach a cut and cannot grade it, each with the reason.

use std::collections::{BTreeMap, BTreeSet};

use super::{Extent, SuiteCutter};
use crate::base::text::{self, pattern};
use crate::base::tree::Tree;
use crate::graph::Cut;
use crate::language::answers::statements::{self, Role};
use crate::language::suite::TestLocation;
use crate::language::suite::survey::SuiteTest;
use crate::language::{Breakage, ID_FROM_SOLUTION};

impl SuiteCutter<'_> {
    /// `unsolved` is the project without the solution, which is the units of `cut`.
    pub fn unfit_tests(
        &self,
        cut: &Cut,
        unsolved: &Tree,
        breakage: &Breakage,
    ) -> BTreeMap<String, String> {
        let SuiteCutter { survey, traced, .. } = *self;
        let mut reasons = BTreeMap::new();
        for (id, units) in &traced.reached_by_set_aside {
            if !units.is_disjoint(&cut.units) {
                reasons.insert(
                    id.clone(),
                    format!("{} on the original", survey.set_aside[id].repeatable_text()),
                );
            }
        }
        let tables = self.shipped_tables();
        for test in survey.tests_among(&breakage.failing) {
            let used_table = || {
                tables
                    .intersection(&self.words_around(test))
                    .next()
                    .cloned()
            };
            if let Some(name) = traced
                .shipped_checks
                .get(&test.id)
                .cloned()
                .or_else(used_table)
            {
                reasons.insert(
                    test.id.clone(),
                    format!("it relies on {name}, which a submission could change"),
                );
            }
        }
        for test in self.named_by_solution(unsolved, breakage) {
            reasons.insert(test.id.clone(), ID_FROM_SOLUTION.to_owned());
        }
        reasons
    }

    /// All tests of each location that makes up its titles, if one of those titles comes from the
    /// solution.
    fn named_by_solution(&self, unsolved: &Tree, breakage: &Breakage) -> Vec<&SuiteTest> {
        let SuiteCutter {
            survey,
            traced,
            extent,
            ..
        } = *self;
        let mut made_up = survey.tests_among(&[&breakage.failing[..], &breakage.guards].concat());
        made_up.retain(|test| {
            survey
                .location_of(test)
                .is_some_and(|location| location.id_parts.len() > 2)
        });
        if made_up.is_empty() {
            return made_up;
        }
        let solution_words = self.words_of_solution(unsolved);
        // A planned cut never holds what runs while the tests are declared.
        let prints_objects = extent == Extent::AllSources
            && ["toString", "toJSON", "inspect"]
                .iter()
                .any(|name| traced.run_on_load.contains(*name));

        let existing = made_up
            .iter()
            .filter(|test| !breakage.vanished.contains(&test.id));
        let locations_that_ran: BTreeSet<_> = existing.map(|test| &test.written_at).collect();
        let is_named_by_solution = |test: &SuiteTest| {
            let has_vanished = breakage.vanished.contains(&test.id)
                && locations_that_ran.contains(&test.written_at)
                && !self.is_subtest(test);
            let title = &test.id[test.file.len()..];
            prints_objects || has_vanished || !text::words(title).is_disjoint(&solution_words)
        };
        let unfit_locations: BTreeSet<_> = made_up
            .iter()
            .filter(|test| is_named_by_solution(test))
            .map(|test| &test.written_at)
            .collect();
        made_up
            .iter()
            .copied()
            .filter(|test| unfit_locations.contains(&test.written_at))
            .collect()
    }

    /// The words that only the removed code has.
    fn words_of_solution(&self, unsolved: &Tree) -> BTreeSet<String> {
        let project = &self.built.files;
        let is_source = |path: &str| project.sources.contains(path);
        let known = &words_in(&self.survey.test_files) | &words_in(&unsolved.filter(is_source));
        &words_in(&project.tree.filter(is_source)) - &known
    }

    /// The names of the tables in source files that no function there uses, and that the grader
    /// does not put back.
    fn shipped_tables(&self) -> BTreeSet<String> {
        let code = &self.traced.code;
        let mut tables = BTreeSet::new();
        let mut used = BTreeSet::new();
        for file in code
            .files
            .iter()
            .filter(|file| !self.built.files.helpers.contains(&file.path))
        {
            for statement in statements::of(file)
                .into_iter()
                .filter(|statement| statement.role == Role::Data)
            {
                let source = file.text(&statement.span);
                let is_table = pattern!(r"^[^=]+=\s*(Object\.freeze\()?[\[{]").is_match(&source)
                    && !pattern!(r"=>|\bfunction\b").is_match(&source)
                    // One without a literal only gathers what a module exports.
                    && pattern!(r#"['"`]|\b\d"#).is_match(&source);
                used.extend(&text::words(&source) - &statement.gives);
                if is_table && !self.survey.is_put_back(&file.path, &source) {
                    tables.extend(statement.gives);
                }
            }
        }
        for (number, function) in code.functions.iter().enumerate() {
            used.extend(text::words(&code.file_of(number).text(&function.whole)));
        }
        &tables - &used
    }

    /// The words of a test's file, without the other tests and the imports.
    fn words_around(&self, test: &SuiteTest) -> BTreeSet<String> {
        let path = test
            .written_at
            .as_ref()
            .map_or(&test.file, |location| &location.path);
        let own = self.survey.location_of(test);
        let is_other = |other: &&TestLocation| {
            own.is_some_and(|own| other.span != own.span && !other.holds(own) && !own.holds(other))
        };
        let others = self
            .survey
            .locations
            .get(path)
            .into_iter()
            .flatten()
            .filter(is_other);
        let blanks = others.map(|other| (other.span.clone(), "")).collect();
        let rest = text::lossy(&text::splice(
            self.built.files.tree.bytes(path).unwrap_or_default(),
            blanks,
        ));
        text::words(
            &pattern!(r"\bimport\s*\{[^}]*\}|\{[^{}]*\}\s*=\s*require\b").replace_all(&rest, ""),
        )
    }

    /// A test within another is not even declared if the outer one fails first.
    fn is_subtest(&self, test: &SuiteTest) -> bool {
        let Some(id) = &test.written_at else {
            return false;
        };
        let own = self.survey.location(id);
        self.survey.locations[&id.path]
            .iter()
            .any(|outer| !outer.is_group && outer.holds(own))
    }
}

fn words_in(tree: &Tree) -> BTreeSet<String> {
    tree.paths()
        .filter_map(|path| tree.text(path))
        .flat_map(|text| text::words(&text))
        .collect()
}
