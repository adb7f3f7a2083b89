//! Cuts code out of a project with a test runner of its own.

mod bug;
mod hiding;
mod removal;
mod statement;
mod unfit;

pub use self::statement::heading_of;

use std::collections::BTreeMap;

use anyhow::Result;

use self::removal::SuiteRemoval;
use super::graph::Traced;
use super::project::{Built, SuiteProject};
use super::survey::Survey;
use crate::base::digest::Digest;
use crate::base::tree::Tree;
use crate::graph::{Cut, Graph, Role};
use crate::language::syntax::mask;
use crate::language::{Cutter, Removal};
use crate::sandbox::runtime;
use crate::task::Stop;

#[derive(Clone, Copy)]
pub struct SuiteCutter<'a> {
    built: &'a Built<'a>,
    survey: &'a Survey,
    traced: &'a Traced,
    extent: Extent,
}

/// What a workspace lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    /// The bodies of the cut's functions.
    Functions,
    /// All source files, and all tests.
    AllSources,
}

impl<'a> SuiteCutter<'a> {
    pub fn new(project: &'a SuiteProject<'a>, extent: Extent) -> Self {
        Self {
            built: &project.built,
            survey: &project.survey,
            traced: &project.traced,
            extent,
        }
    }

    /// Each function of the cut, and whether it vanishes. A private one does, if nothing that stays
    /// names it.
    fn removed_functions(&self, cut: &Cut) -> BTreeMap<usize, bool> {
        let Traced {
            code,
            graph,
            functions,
            ..
        } = self.traced;
        let mut removed = BTreeMap::new();
        for &number in &cut.units {
            let unit = &graph.units[number];
            let function = functions[number];
            let vanishes = unit.role == Role::Private
                && !self.is_named_outside(cut, function, &unit.name)
                && mask::can_vanish(code.file_of(function), &code.functions[function]);
            removed.insert(function, vanishes);
        }
        removed
    }

    fn is_named_outside(&self, cut: &Cut, function: usize, name: &str) -> bool {
        let Traced {
            code, functions, ..
        } = self.traced;
        let is_cut = |file: usize, at: usize| {
            let mut cut_functions = cut
                .units
                .iter()
                .map(|&unit| &code.functions[functions[unit]]);
            cut_functions.any(|function| function.file == file && function.body.contains(&at))
        };
        let (language, home) = (self.built.language, code.file_of(function));
        let can_call = |path: &str| language.can_call(path, home, &code.functions[function]);
        for (number, file) in code
            .files
            .iter()
            .enumerate()
            .filter(|(_, file)| can_call(&file.path))
        {
            if file
                .mentions
                .iter()
                .any(|(word, at)| word == name && !is_cut(number, *at))
            {
                return true;
            }
        }
        let is_in_helpers = self
            .survey
            .plan
            .helpers
            .values()
            .any(|items| items.contains(name));
        let mut test_files = self
            .survey
            .test_files
            .iter()
            .filter(|(path, _)| can_call(path));
        is_in_helpers
            || test_files.any(|(_, entry)| String::from_utf8_lossy(&entry.bytes).contains(name))
    }
}

impl Cutter for SuiteCutter<'_> {
    fn graph(&self) -> &Graph {
        &self.traced.graph
    }

    fn files(&self) -> &Tree {
        &self.built.files.tree
    }

    fn max_broken_files(&self) -> usize {
        self.built.language.max_broken_files()
    }

    fn obstacles(&self) -> Vec<String> {
        Vec::new()
    }

    fn add_shape(&self, digest: Digest) -> Digest {
        digest
            .with(self.built.environment.digest())
            .with(runtime::suite_probe().digest())
    }

    fn places(&self, cut: &Cut) -> Vec<(String, usize)> {
        cut.units
            .iter()
            .map(|&unit| self.traced.code.place(self.traced.functions[unit]))
            .collect()
    }

    fn prepare_statements(&mut self) -> Result<()> {
        Ok(())
    }

    fn remove(&self, cut: &Cut) -> Result<Box<dyn Removal<'_> + '_>, Stop> {
        Ok(Box::new(SuiteRemoval::new(*self, cut)?))
    }
}
