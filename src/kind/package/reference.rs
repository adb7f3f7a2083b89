//! The reference solution of a package task, with its tests, and the runs that try them.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use crate::base::text;
use crate::base::tree::Tree;
use crate::environment::PythonEnvironment;
use crate::language::python::extract::{self, Reached};
use crate::language::python::helpers::Helpers;
use crate::language::python::probe::TestRunner;
use crate::task::{Originals, Package};

pub struct Reference<'a> {
    pub package: Package,
    pub environment: PythonEnvironment<'a>,
    /// The reference's code and data, at the paths where the grader installs them.
    pub files: Tree,
    /// Those of `files` that the agent starts with, and in the form in which it does.
    pub given: Tree,
    pub test_files: Tree,
    pub test_folders: Vec<String>,
    /// The tests' helpers that lie among `files`.
    pub helpers: Helpers,
}

impl Reference<'_> {
    /// A submission's `files` as the grader runs them.
    pub fn installed(&self, files: &Tree) -> Tree {
        let mut tree = files.clone();
        tree.graft("", &self.test_files);
        tree.graft("", &self.package.registration());
        tree
    }

    /// All that the tests take from the package. The original helpers count among them, so that
    /// their needs are stated.
    pub fn reached(&self, runner: &TestRunner, originals: &Originals) -> Result<Vec<Reached>> {
        let mut tests = self.test_files.clone();
        for helpers in &originals.helpers {
            let imports = helpers
                .borrowed
                .iter()
                .map(|name| format!("from {} import {name}\n", helpers.module));
            let path = format!("{}_of_tests.py", helpers.path.trim_end_matches(".py"));
            tests.put(path, helpers.text.clone() + &imports.collect::<String>());
        }
        let mut tree = self.installed(&self.files);
        tree.graft("", &tests);
        extract::reached(runner, &tree, &tests)
    }

    /// The same code in other bytes, as any submission's will be. A test that compares a source
    /// file's text fails on it.
    pub fn reworded_files(&self) -> Tree {
        let mut reworded = self.files.clone();
        for (path, entry) in self.files.iter().filter(|(path, _)| path.ends_with(".py")) {
            reworded.insert(
                path,
                entry.mode,
                [&entry.bytes[..], b"\n# The end.\n"].concat(),
            );
        }
        reworded
    }

    /// The tests among `ids` that do not pass on a submission's `files`, each with the reason.
    pub fn failing(
        &self,
        runner: &TestRunner,
        files: &Tree,
        ids: &[String],
        originals: &Originals,
    ) -> Result<BTreeMap<String, String>> {
        let report = runner.probe(
            &self.installed(files),
            json!({"select": ids, "originals": originals}),
        )?;
        let results: BTreeMap<_, _> = report
            .results
            .iter()
            .map(|result| (&result.id, result))
            .collect();
        let why_missing = if report.finished {
            "it is not collected".into()
        } else {
            text::last_lines(&report.output, 1)
        };
        let mut failing = BTreeMap::new();
        for id in ids {
            let collection_error = report
                .collection_errors
                .iter()
                .find(|(file, _)| id.starts_with(*file));
            let message = match results.get(id) {
                Some(result) if result.outcome == "passed" => continue,
                Some(result) => &result.message,
                None => collection_error.map_or(&why_missing, |(_, error)| error),
            };
            // Keep only the kind of failure, since the rest of the message may differ from run to
            // run.
            let kind = message.split([':', '\n']).next().unwrap_or_default();
            failing.insert(
                id.clone(),
                format!("it does not pass apart from its repository ({kind})"),
            );
        }
        Ok(failing)
    }
}
