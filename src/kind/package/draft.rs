//! From a cut to the draft of a package task. A test that does not hold in the package is reported
//! as unfit.

use std::collections::BTreeMap;

use anyhow::Result;

use super::documents::Document;
use super::statement::Specification;
use super::{Original, PackageKind, Reference, Scope};
use crate::base::patch;
use crate::base::tree::Tree;
use crate::graph::Cut;
use crate::kind::Kind as _;
use crate::kind::cuts::{self, CutCandidate};
use crate::language::python::baseline::{self, Exports};
use crate::language::python::code::{Code, module_name};
use crate::language::python::extract::Reached;
use crate::language::python::probe::{TestRunner, TracedTest};
use crate::language::python::{mask, test_suite};
use crate::task::{
    Checks, Draft, Finding, GradedTests, Known, Originals, PytestPlan, PytestSettings, Stop,
};

/// The file of the workspace that holds the solution's long tables.
pub const TABLES: &str = "tables.txt";

/// One candidate's package, and what has been read from it.
pub(super) struct Extracted<'a> {
    pub original: &'a Original<'a>,
    pub scope: Scope,
    pub cut: Cut,
    /// Whether a library lacks its untested code.
    pub is_trimmed: bool,
    pub reference: Reference<'a>,
    pub code: Code,
    /// The ids that the tests have in the package.
    pub ids: Vec<String>,
    originals: Originals,
    pub reached: Vec<Reached>,
    pub documents: Vec<Document>,
}

impl<'a> PackageKind<'a> {
    pub(super) fn draft_package(&self, candidate: &CutCandidate) -> Result<Draft<'a>, Stop> {
        let Original { project, units, .. } = self.original;
        let mining = project.mining;
        let (tests, ungraded) = self.choose_tests(candidate)?;
        if tests.len() < mining.settings.tests.min_fail_to_pass() {
            return Err(Finding::TooFewTests(format!("{} can be graded", tests.len())).into());
        }
        let extracted = self.extract(candidate, tests)?;

        // A package that is too old, or too long to specify, need not cost a
        // run.
        let bare = Specification::new(&extracted, &Exports::default());
        let project_files = extracted
            .reference
            .package
            .project(&extracted.reference.files)?;
        let workspace = extracted.workspace(&project_files, &bare.tables());
        let solution = patch::between(&workspace, &project_files)?;
        mining.check_novelty(&solution)?;
        mining.check_length(&mining.with_canary(&bare.statement(&workspace)?.first_text()?))?;

        extracted.check_tests_pass()?;
        let (fail_to_pass, pass_to_pass) = extracted.sort_tests(&workspace)?;
        let specification = Specification::new(&extracted, &extracted.exports()?);

        let hidden = if mining.settings.tests.hide {
            fail_to_pass.len()
        } else {
            0
        };
        Ok(Draft {
            id: self.id(candidate),
            kind: self.name(),
            statement: specification.statement(&workspace)?,
            sketch: cuts::sketch(&units.graph, &candidate.cut),
            depth: Some(units.graph.depth(&candidate.cut)),
            workspace,
            solution,
            checks: extracted.checks(&fail_to_pass),
            standard: project.standard(&fail_to_pass),
            tests: GradedTests {
                fail_to_pass,
                pass_to_pass,
                hidden,
                ungraded,
            },
            injected: None,
            earlier: None,
            known: Known {
                no_installed_copies: true,
                ..Known::default()
            },
        })
    }

    /// The tests to grade, and the other tests of the cut, each with the reason.
    fn choose_tests(
        &self,
        candidate: &CutCandidate,
    ) -> Result<(Vec<&'a TracedTest>, BTreeMap<String, String>)> {
        let Original {
            project,
            units,
            unusable,
            ..
        } = self.original;
        let mut ungraded = project.set_aside_reaching(&units.functions(&candidate.cut));
        let mut usable = Vec::new();
        for number in self.test_numbers(&candidate.cut) {
            let test = &units.tests[number];
            if let Some(reason) = unusable.get(&number) {
                ungraded.insert(test.id.clone(), reason.clone());
            } else {
                usable.push(test);
            }
        }
        ungraded.extend(candidate.unfit.clone());
        let ids = self.ids_in_package(&candidate.cut, &usable)?;
        let fit = usable
            .into_iter()
            .zip(ids)
            .filter(|(_, id)| !candidate.unfit.contains_key(id));
        Ok((fit.map(|(test, _)| test).collect(), ungraded))
    }

    fn extract(
        &self,
        candidate: &CutCandidate,
        tests: Vec<&'a TracedTest>,
    ) -> Result<Extracted<'a>, Stop> {
        let original = self.original;
        let reference = self.reference(candidate, &tests)?;
        let ids = self.ids_in_package(&candidate.cut, &tests)?;
        let code = Code::read(&reference.files);

        let skipped_subtests = &original.project.baseline.skipped_subtests;
        let skipped_in = |(test, id): (&&TracedTest, &String)| {
            Some((id.clone(), skipped_subtests.get(&test.id)?.clone()))
        };
        let originals = Originals {
            helpers: reference
                .helpers
                .modules(&code, &reference.environment.recipe.import_roots),
            doctests: BTreeMap::new(),
            skipped_subtests: Some(tests.iter().zip(&ids).filter_map(skipped_in).collect()),
        };
        let runner = TestRunner {
            environment: &reference.environment,
            ..original.runner()
        };
        let reached = reference.reached(&runner, &originals)?;
        let documents = match self.scope {
            Scope::OneFeature => original.excerpts(&reference.package.name, &code, &reached),
            Scope::WholeLibrary => original.documents(),
        };
        Ok(Extracted {
            original,
            scope: self.scope,
            cut: candidate.cut.clone(),
            is_trimmed: candidate.is_trimmed,
            reference,
            code,
            ids,
            originals,
            reached,
            documents,
        })
    }
}

impl<'a> Extracted<'a> {
    fn runner(&self) -> TestRunner<'_> {
        TestRunner {
            environment: &self.reference.environment,
            ..self.original.runner()
        }
    }

    /// What the agent gets. `project_files` are the reference with the files that make it
    /// installable.
    fn workspace(&self, project_files: &Tree, tables: &str) -> Tree {
        let settings = self.original.project.mining.settings;
        let mut workspace = self.reference.files.filter(|path| !path.ends_with(".py"));
        if settings.package.skeleton {
            workspace = project_files.clone();
            mask::stub_all(&self.code, &mut workspace);
        } else if !tables.is_empty() {
            workspace.put(TABLES, tables);
        }
        workspace.graft("", &self.reference.given);
        if !settings.tests.hide {
            workspace.graft(
                "",
                &self
                    .reference
                    .test_files
                    .filter(|path| !test_suite::is_packaging(path)),
            );
        }
        workspace
    }

    fn failing_on(&self, files: &Tree) -> Result<BTreeMap<String, String>> {
        self.reference
            .failing(&self.runner(), files, &self.ids, &self.originals)
    }

    fn check_tests_pass(&self) -> Result<(), Stop> {
        let failing = self.failing_on(&self.reference.reworded_files())?;
        if failing.is_empty() {
            Ok(())
        } else {
            Err(Finding::UnfitTests(failing).into())
        }
    }

    /// The fail-to-pass and the pass-to-pass tests. Only a skeleton can pass any.
    fn sort_tests(&self, workspace: &Tree) -> Result<(Vec<String>, Vec<String>), Stop> {
        let settings = self.original.project.mining.settings;
        if !settings.package.skeleton {
            return Ok((self.ids.clone(), Vec::new()));
        }
        let failing = self.failing_on(workspace)?;
        if failing.len() < settings.tests.min_fail_to_pass() {
            return Err(
                Finding::TooFewTests(format!("{} fail on the skeleton", failing.len())).into(),
            );
        }
        Ok(self
            .ids
            .iter()
            .cloned()
            .partition(|id| failing.contains_key(id)))
    }

    fn exports(&self) -> Result<Exports> {
        let reference = &self.reference;
        let sources: Vec<_> = self
            .code
            .files
            .iter()
            .map(|file| file.path.as_str())
            .collect();
        let modules = sources
            .iter()
            .map(|path| module_name(path, &reference.environment.recipe.import_roots));
        let modules: Vec<_> = modules
            .filter(|module| !module.ends_with("__main__"))
            .collect();
        baseline::exports(
            &self.runner(),
            &reference.installed(&reference.files),
            &sources,
            &modules,
        )
    }

    fn checks(&self, fail_to_pass: &[String]) -> Checks<'a> {
        let Reference {
            package,
            environment,
            test_files,
            test_folders,
            ..
        } = &self.reference;
        let files_with_tests = fail_to_pass.iter().filter_map(|id| id.split("::").next());
        let plan = PytestPlan {
            test_folders: test_folders.clone(),
            tripwire_files: files_with_tests
                .filter(|file| test_files.contains(file))
                .map(Into::into)
                .collect(),
            runner: PytestSettings::new(&environment.recipe, self.originals.clone()),
            package: Some(package.clone()),
        };
        Checks::Pytest {
            environment: environment.clone().into(),
            plan: plan.into(),
            test_files: test_files.clone(),
        }
    }
}
