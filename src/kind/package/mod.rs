//! Python tasks that start from nothing: `scratch`, one feature as a package of its own, and
//! `library`, the whole project.

mod documents;
mod draft;
mod excerpt;
mod given;
mod library;
mod original;
mod reference;
mod scratch;
mod slice;
mod statement;

use anyhow::Result;

pub use self::original::Original;
use self::reference::Reference;
use super::Kind;
use super::cuts::{self, CutCandidate};
use crate::base::digest::Digest;
use crate::config::KindName;
use crate::graph::Cut;
use crate::language::python::probe::TracedTest;
use crate::task::{Draft, Finding, Stop};

pub struct PackageKind<'a> {
    original: &'a Original<'a>,
    scope: Scope,
    candidates: Vec<CutCandidate>,
    /// A hash of all inputs of this project's tasks, apart from the cut.
    shape: String,
}

/// How much of the project the package holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    OneFeature,
    WholeLibrary,
}

impl<'a> PackageKind<'a> {
    pub fn plan(original: &'a Original<'a>, scope: Scope) -> Result<Self> {
        let cuts = match scope {
            Scope::OneFeature => scratch::cuts(original)?,
            Scope::WholeLibrary => vec![cuts::whole(&original.units.graph)],
        };
        let candidates = cuts.into_iter().map(CutCandidate::new).collect();
        Ok(Self {
            original,
            scope,
            candidates,
            shape: original.shape(scope.kind()),
        })
    }

    /// The stable tests that belong to a cut, by their numbers.
    fn test_numbers(&self, cut: &Cut) -> Vec<usize> {
        match self.scope {
            Scope::OneFeature => cut.broken.ones().collect(),
            Scope::WholeLibrary => (0..self.original.units.tests.len()).collect(),
        }
    }

    /// The ids that these tests have in the package.
    fn ids_in_package(&self, cut: &Cut, tests: &[&TracedTest]) -> Result<Vec<String>> {
        let ids = tests.iter().map(|test| test.id.clone());
        Ok(match self.scope {
            Scope::OneFeature => {
                let renaming = scratch::renaming(self.original, cut)?;
                ids.map(|id| renaming.text(&id)).collect()
            }
            Scope::WholeLibrary => ids.collect(),
        })
    }

    fn reference(
        &self,
        candidate: &CutCandidate,
        tests: &[&TracedTest],
    ) -> Result<Reference<'a>, Stop> {
        let mut reference = match self.scope {
            Scope::OneFeature => scratch::reference(self.original, candidate, tests)?,
            Scope::WholeLibrary => library::reference(self.original, candidate, tests)?,
        };
        reference
            .environment
            .recipe
            .programs
            .extend(reference.package.scripts.keys().cloned());
        Ok(reference)
    }
}

impl Kind for PackageKind<'_> {
    type Candidate = CutCandidate;

    fn name(&self) -> KindName {
        self.scope.kind()
    }

    fn candidates(&self) -> &[CutCandidate] {
        &self.candidates
    }

    fn wanted(&self) -> usize {
        self.original.project.mining.settings.cut.max_tasks
    }

    fn id(&self, candidate: &CutCandidate) -> String {
        let Original { project, units, .. } = self.original;
        let cut = &candidate.cut;
        let shape = match self.scope {
            // The tests decide what comes along with the cut.
            Scope::OneFeature => {
                let tests: Vec<_> = cut
                    .broken
                    .ones()
                    .map(|test| &units.tests[test].id)
                    .collect();
                Digest::default().with(&self.shape).with_json(&tests).hex()
            }
            Scope::WholeLibrary => self.shape.clone(),
        };
        cuts::task_id(
            project.mining,
            self.name(),
            &shape,
            &cut.theme.name(&units.graph),
            &units.places(&project.code, cut),
        )
    }

    fn overlap(&self, one: &CutCandidate, other: &CutCandidate) -> f64 {
        self.original.units.graph.overlap(&one.cut, &other.cut)
    }

    fn draft(&self, candidate: &CutCandidate) -> Result<Draft<'_>, Stop> {
        self.draft_package(candidate)
    }

    /// The next draft goes without the unfit tests, and so without the code that only they needed.
    fn revise(&self, candidate: &CutCandidate, finding: &Finding) -> Option<CutCandidate> {
        match (finding, self.scope) {
            (Finding::Weak { .. }, Scope::WholeLibrary) => {
                library::without_untested(self.original, candidate)
            }
            (Finding::Copy { function, .. }, _) => {
                let function = scratch::original_path(self.original, &candidate.cut, function);
                candidate.without_copied(&self.original.units.graph, &function)
            }
            _ => candidate.revised(finding),
        }
    }
}

impl Scope {
    fn kind(self) -> KindName {
        match self {
            Self::OneFeature => KindName::Scratch,
            Self::WholeLibrary => KindName::Library,
        }
    }
}
