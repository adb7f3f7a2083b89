//! A Python project that is built and traced: what every kind of task knows of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use serde_json::{Value, json};

use super::baseline::{self, Baseline, Extent, Survey};
use super::change::{self, PythonWorkshop};
use super::code::{Code, PieceId, module_name};
use super::cutter::PythonCutter;
use super::describe;
use super::environment::Prepared;
use super::helpers::{self, Helpers};
use super::parts::Parts;
use super::probe::{TestRunner, TracedTest};
use super::recipe_search::{Attempt, RecipeSearch};
use super::test_suite::{self, TestSuite};
use super::units::Units;
use crate::base::digest::Digest;
use crate::base::text::{self, count, pattern};
use crate::base::tree::Tree;
use crate::config::Template;
use crate::language::change::{Definition, LineForms, Role, Workshop};
use crate::language::introduction::Place;
use crate::language::{Cutter, FromNothing, Language, Project};
use crate::sandbox::runtime;
use crate::source::Snapshot;
use crate::task::{HelperModule, Mining, Stage, Standard, Statement, TestSummary};

pub struct Python;

pub struct PythonProject<'a> {
    pub mining: Mining<'a>,
    pub prepared: Arc<Prepared<'a>>,
    pub code: Arc<Code>,
    /// A large project has parts, and all that follows is then of one of them.
    pub parts: Option<Arc<Parts>>,
    part_number: usize,
    pub baseline: Baseline,
    pub suite: TestSuite,
    pub helpers: Helpers,
    /// The helpers as the grader of a `feature` task takes them.
    pub helper_modules: Vec<HelperModule>,
}

/// What all parts of a project share.
pub(super) struct Whole<'a> {
    pub prepared: Arc<Prepared<'a>>,
    pub code: Arc<Code>,
    pub parts: Option<Arc<Parts>>,
}

impl Language for Python {
    /// A source has one at most. Its folder is chosen when its environment is built.
    fn projects(&self, tree: &Tree, _wanted: Option<&str>) -> Vec<String> {
        let manifest = pattern!(r"^([^/]+/)?(pyproject\.toml|setup\.(py|cfg))$");
        let is_packaged = tree.paths().any(|path| manifest.is_match(path));
        let has_code = tree.paths().any(|path| path.ends_with(".py"));
        if is_packaged && has_code {
            vec![String::new()]
        } else {
            Vec::new()
        }
    }

    fn project_name(&self, _folder: &str) -> String {
        "Python".into()
    }

    fn open<'a>(&'static self, mining: Mining<'a>, _folder: &str) -> Result<Box<dyn Project + 'a>> {
        let (prepared, survey) = build_and_survey(mining, mining.snapshot)?;
        let parts = Parts::of(
            &prepared.tree,
            &prepared.shipped,
            &survey.weights,
            &mining.settings.cut,
        );
        if let Some(parts) = &parts {
            let number = count(parts.list.len(), "part");
            mining
                .progress
                .note(format!("it is large, and is mined in up to {number}"));
        }
        // The survey of a large project was only a taste.
        let survey = parts.is_none().then_some(survey);
        let whole = Whole {
            code: Code::read(&prepared.tree).into(),
            prepared: prepared.into(),
            parts: parts.map(Into::into),
        };
        Ok(Box::new(PythonProject::measure(mining, whole, 0, survey)?))
    }

    fn role(&self, path: &str) -> Role {
        change::role(path)
    }

    fn line_forms(&self) -> LineForms {
        LineForms {
            definition: pattern!(r"^(?:(?:async )?def|class)\s+(\w+)"),
            import: pattern!(r"^\s*(?:from|import) +([A-Za-z]\w+)"),
            test: pattern!(r"^\s*(async )?def test"),
        }
    }

    fn definitions(&self, _path: &str, source: &[u8]) -> Vec<Definition> {
        change::definitions(source)
    }

    fn workshop<'a>(
        &'static self,
        mining: Mining<'a>,
        _folder: &str,
        basis: &Snapshot,
    ) -> Result<Box<dyn Workshop<'a> + 'a>> {
        Ok(Box::new(PythonWorkshop::build(mining, basis)?))
    }
}

impl Project for PythonProject<'_> {
    fn cutter(&self) -> Result<Box<dyn Cutter + '_>> {
        Ok(Box::new(PythonCutter::new(self)?))
    }

    fn parts(&self) -> Option<usize> {
        self.parts.as_ref().map(|parts| parts.list.len())
    }

    fn open_part(&self, number: usize) -> Result<Box<dyn Project + '_>> {
        let whole = Whole {
            prepared: Arc::clone(&self.prepared),
            code: Arc::clone(&self.code),
            parts: self.parts.clone(),
        };
        Ok(Box::new(Self::measure(self.mining, whole, number, None)?))
    }

    fn ways_from_nothing(&self) -> FromNothing<'_> {
        FromNothing::Package(self)
    }

    fn language(&self) -> &'static str {
        "python"
    }
}

impl<'a> PythonProject<'a> {
    /// Finds the stable tests of the whole project's survey or of a part, and sorts the project's files by what they do.
    pub(super) fn measure(
        mining: Mining<'a>,
        whole: Whole<'a>,
        part_number: usize,
        survey: Option<Survey>,
    ) -> Result<Self> {
        let Whole {
            prepared,
            code,
            parts,
        } = whole;
        let Prepared {
            tree,
            shipped,
            environment,
            ..
        } = &*prepared;
        let runner = TestRunner {
            machine: mining.machine,
            environment,
            limits: mining.settings.limits,
        };
        let survey = match survey {
            Some(survey) => survey,
            None => {
                let part = &parts.as_ref().context("it has no parts")?.list[part_number];
                mining.progress.enter(Stage::Baseline)?;
                mining.progress.note(format!(
                    "part {} is {}",
                    part_number + 1,
                    part.names.join(", ")
                ));
                baseline::survey(&runner, tree, &Extent::Part(part.tests.clone()))?
            }
        };
        tell_of_survey(mining, &survey);
        let is_large = parts.is_some() || survey.passed.len() > mining.settings.tests.max_guards;
        let baseline = baseline::measure(&runner, tree, &code, survey, is_large)?;
        tell_of_baseline(mining, &baseline);
        mining.progress.enter(Stage::Cut)?;

        let suite = TestSuite::find(
            tree,
            &baseline.trace,
            &baseline.stable,
            &baseline.reads,
            shipped,
            &Parts::test_files_of(parts.as_deref()),
        );
        let source_files = shipped
            .difference(&suite.files)
            .filter_map(|path| code.number(path))
            .collect();
        let test_files = suite
            .files
            .iter()
            .filter_map(|path| code.number(path))
            .collect();
        let calls = helpers::calls(&code, &baseline.trace, &source_files);
        let helpers = Helpers::find(&code, &source_files, &test_files, &calls);
        let helper_modules = helpers.modules(&code, &environment.recipe.import_roots);
        Ok(Self {
            mining,
            prepared,
            code,
            parts,
            part_number,
            baseline,
            suite,
            helpers,
            helper_modules,
        })
    }

    /// The module at a path, which may be that of a package's folder.
    pub fn place(&self, path: &str) -> Place {
        let file = self.code.number(path);
        let file = file.or_else(|| self.code.number(&format!("{path}/__init__.py")));
        let outline = file.map(|file| self.code.outline(file));
        Place {
            name: module_name(path, self.import_roots()),
            docstring: outline.map(describe::opening),
        }
    }

    /// The source, with the modules that its build generates.
    pub fn tree(&self) -> &Tree {
        &self.prepared.tree
    }

    pub fn import_roots(&self) -> &[String] {
        &self.prepared.environment.recipe.import_roots
    }

    pub fn runner(&self) -> TestRunner<'_> {
        let Mining {
            machine, settings, ..
        } = self.mining;
        TestRunner {
            machine,
            environment: &self.prepared.environment,
            limits: settings.limits,
        }
    }

    pub fn units(&self) -> Units {
        let mut units = Units::new(
            &self.code,
            &self.baseline,
            &self.suite,
            &self.prepared.shipped,
            &self.helpers,
            self.parts.as_deref().map(|parts| (parts, self.part_number)),
        );
        units.mark_stale(&self.code, self.mining.novelty);
        units
    }

    /// The tests that were set aside and that run or name one of `functions`, each with the reason.
    pub fn set_aside_reaching(&self, functions: &BTreeSet<PieceId>) -> BTreeMap<String, String> {
        let code = &self.code;
        let trace = &self.baseline.trace;
        let names: BTreeSet<_> = functions
            .iter()
            .map(|&id| code.piece(code.outermost(id)).name.clone())
            .collect();
        let names_cut = |test: &TracedTest| {
            let source = self
                .suite
                .definition(code, test)
                .map(|id| code.outline(id.file).text(&code.piece(id).span));
            source.is_some_and(|source| !text::words(&source).is_disjoint(&names))
        };
        let mut reaching = BTreeMap::new();
        for test in &trace.tests {
            let Some(reason) = self.baseline.set_aside.get(&test.id) else {
                continue;
            };
            let runs_cut = trace.run_by(code, test).any(|id| functions.contains(&id));
            // A test that skips runs nothing.
            if runs_cut || reason.is_skip() && names_cut(test) {
                // A changing id would make two runs differ.
                let id = if reason.has_changing_id() {
                    test_suite::function_id(test)
                } else {
                    &test.id
                };
                reaching.insert(id.to_owned(), reason.repeatable_text());
            }
        }
        reaching
    }

    /// Adds to `digest` all of the project that shapes its tasks.
    pub fn add_shape(&self, digest: Digest) -> Digest {
        let digest = digest
            .with(self.prepared.environment.digest())
            .with(runtime::pytest_probe().digest());
        match self.mining.model {
            Some(model) => digest.with(model.digest()),
            None => digest,
        }
    }

    /// A statement with `values`, and with those that all Python tasks have.
    pub fn statement<'t>(
        &self,
        title: String,
        template: &'t Template,
        values: Value,
    ) -> Result<Statement<'t>> {
        let statement = Statement::new(title, template, values);
        Ok(statement
            .with_value("hidden", json!(self.mining.settings.tests.hide))
            .with_value("test_command", json!(self.test_command()?)))
    }

    pub fn test_command(&self) -> Result<String> {
        let arguments = self.prepared.environment.recipe.pytest_args.iter();
        let words = ["python", "-m", "pytest"].into_iter();
        Ok(shlex::try_join(words.chain(arguments.map(String::as_str)))?)
    }

    /// The standard for a task with these fail-to-pass tests.
    pub fn standard(&self, fail_to_pass: &[String]) -> Standard {
        let mut standard = Standard::of_library(self.mining.settings);
        if self.baseline.is_large {
            let heavy = self
                .baseline
                .trace
                .tests
                .iter()
                .filter(|test| test.is_heavy);
            standard.spared = heavy
                .map(|test| test.id.clone())
                .filter(|id| fail_to_pass.contains(id))
                .collect();
        }
        standard
    }
}

/// Builds the environment and runs the suite for the first time, with repairs where they are
/// needed.
pub(super) fn build_and_survey<'a>(
    mining: Mining<'a>,
    snapshot: &Snapshot,
) -> Result<(Prepared<'a>, Survey)> {
    let Mining {
        settings, progress, ..
    } = mining;
    progress.enter(Stage::Environment)?;
    let search = RecipeSearch {
        snapshot,
        ..RecipeSearch::of(mining)
    };
    let first = search.attempt(settings.environment.clone(), &|| {
        progress.enter(Stage::Baseline)
    })?;
    let Attempt {
        given,
        prepared,
        survey,
    } = search.repair(first)?;
    let prepared = prepared?;
    progress.enter(Stage::Baseline)?;
    let survey = survey.context("the tests were not run")??;

    let changes = given.beyond(&settings.environment)?;
    if !changes.is_empty() {
        let table_name = if mining.spec.is_local() {
            mining.spec.name()
        } else {
            mining.spec.label()
        };
        progress.found_recipe(toml::to_string(
            &json!({"sources": {table_name: {"environment": changes}}}),
        )?);
    }
    Ok((prepared, survey))
}

fn tell_of_survey(mining: Mining, survey: &Survey) {
    mining.progress.tested(TestSummary {
        passed: survey.passed.len(),
        failed: survey.failures.len(),
        ..TestSummary::default()
    });
}

fn tell_of_baseline(mining: Mining, baseline: &Baseline) {
    let stable = baseline.stable.len();
    let reasons = baseline.set_aside.iter();
    mining.progress.tested(TestSummary {
        stable,
        set_aside: reasons
            .map(|(id, reason)| (id.clone(), reason.to_string()))
            .collect(),
        ..TestSummary::default()
    });
    if !baseline.set_aside.is_empty() {
        let set_aside = baseline.set_aside.len();
        mining.progress.note(format!(
            "{}; {set_aside} set aside, with reasons in run.json",
            count(stable, "stable test")
        ));
    }
}
