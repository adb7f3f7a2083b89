//! A Python project that is ready to be written again, in part or whole.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use regex::Regex;

use crate::base::fault::fail;
use crate::base::text::{self, pattern};
use crate::base::tree::Tree;
use crate::config::{KindName, Template};
use crate::environment::PythonEnvironment;
use crate::language::ID_FROM_SOLUTION;
use crate::language::python::code::{PieceId, module_name};
use crate::language::python::environment::backends;
use crate::language::python::extract::Request;
use crate::language::python::ids::{Ids, Solution};
use crate::language::python::needs::Internals;
use crate::language::python::package::Declared;
use crate::language::python::probe::{TestRunner, TracedTest};
use crate::language::python::project::PythonProject;
use crate::language::python::units::Units;
use crate::language::python::{solved, test_suite};

pub struct Original<'a> {
    pub(super) project: &'a PythonProject<'a>,
    pub(super) units: Units,
    /// The project's environment, without the project itself.
    pub(super) environment: PythonEnvironment<'a>,
    pub(super) declared: Declared,
    pub(super) template: Template,
    /// The folder that the project is imported from.
    pub(super) root: String,
    /// The project's top-level modules, the largest first.
    pub(super) modules: Vec<String>,
    /// Matches the names of the project and of those modules.
    pub(super) own_names: Regex,
    /// The project's code and data, without the tests.
    pub(super) files: Tree,
    /// The functions that the environment holds a copy of. A task gives them to the agent.
    pub(super) copied: BTreeSet<PieceId>,
    /// The stable tests that no task grades, by their numbers, each with the reason.
    pub(super) unusable: BTreeMap<usize, String>,
}

impl<'a> Original<'a> {
    pub fn open(project: &'a PythonProject<'a>) -> Result<Self> {
        let mut units = project.units();
        // The submission has the whole package to itself, so what runs on import can be asked for
        // too.
        for unit in &mut units.graph.units {
            unit.is_pinned = false;
        }
        let (root, modules) = top_modules(project, &units);
        if modules.is_empty() {
            fail!(
                Unsuitable,
                "it has no module that could be installed; set [environment] import_roots"
            );
        }
        let files = files_of_modules(project, &root, &modules);
        let (environment, copied) = sealed_environment(project, &files)?;
        units.pin(|id| copied.contains(&id));
        let declared = Declared::read(&project.prepared.registration);
        let name = declared
            .name
            .as_ref()
            .unwrap_or(&project.mining.snapshot.name);
        let names = Vec::from_iter(modules.iter().chain([name]).map(|name| regex::escape(name)));
        let mut original = Self {
            own_names: Regex::new(&format!(r"(?i)\b({})\b", names.join("|")))?,
            project,
            units,
            environment,
            declared,
            template: Template::load(&project.mining.settings.statement.prompts, "package")?,
            root,
            modules,
            files,
            copied,
            unusable: BTreeMap::new(),
        };
        original.unusable = original.find_unusable_tests();
        Ok(original)
    }

    pub(super) fn name(&self) -> &str {
        self.declared
            .name
            .as_ref()
            .unwrap_or(&self.project.mining.snapshot.name)
    }

    pub(super) fn runner(&self) -> TestRunner<'_> {
        TestRunner {
            environment: &self.environment,
            ..self.project.runner()
        }
    }

    /// A hash of all inputs of this project's tasks of a kind, apart from the cut.
    pub(super) fn shape(&self, kind: KindName) -> String {
        let mining = self.project.mining;
        let shape = mining
            .settings
            .shape(&mining.snapshot.revision, kind, &self.template.text);
        self.project
            .add_shape(shape)
            .with(self.environment.digest())
            .with_json(&mining.settings.package)
            .hex()
    }

    /// Asks for what `tests` need of all the project's Python files.
    pub(super) fn request<'r>(&'r self, tests: &'r [&'r TracedTest]) -> Request<'r> {
        let is_code =
            |path: &&str| path.ends_with(".py") && self.project.tree().bytes(path).is_some();
        Request {
            sources: self.files.paths().filter(is_code).collect(),
            suite: self
                .project
                .suite
                .files
                .iter()
                .map(String::as_str)
                .filter(is_code)
                .collect(),
            tests,
            ..Request::default()
        }
    }

    fn find_unusable_tests(&self) -> BTreeMap<usize, String> {
        let internals = Internals::of(&self.project.code, &self.units.sources);
        let shaped = self.functions_with_shaped_ids();
        let mut unusable = BTreeMap::new();
        for (number, test) in self.units.tests.iter().enumerate() {
            if shaped.contains(test_suite::function_id(test)) {
                unusable.insert(number, ID_FROM_SOLUTION.to_owned());
            } else if let Some(reason) = self.objection(test, &internals) {
                unusable.insert(number, reason);
            }
        }
        unusable
    }

    fn objection(&self, test: &TracedTest, internals: &Internals) -> Option<String> {
        let PythonProject {
            code,
            suite,
            baseline,
            helpers,
            ..
        } = self.project;
        if !test.is_function || !suite.files.contains(&test.file) {
            return Some("it is a doctest, or otherwise no test function of the suite".into());
        }
        let mut source_doctests = baseline
            .reads
            .doctests
            .values()
            .filter(|found| !suite.files.contains(&found.path));
        if source_doctests.any(|found| found.tests.contains(test_suite::function_id(test))) {
            return Some("it runs the doctests of a module".into());
        }
        let its_helpers = baseline
            .trace
            .run_by(code, test)
            .filter(|&id| helpers.holds(code, id));
        let test_code = suite.definition(code, test).into_iter().chain(its_helpers);
        let name = test_code
            .filter_map(|id| internals.used_by(code, id))
            .min()?;
        Some(format!("it uses the private name {name}"))
    }

    /// The test functions that are parametrised over the project's members, files or results.
    fn functions_with_shaped_ids(&self) -> BTreeSet<&str> {
        let PythonProject {
            code,
            suite,
            baseline,
            ..
        } = self.project;
        let sources = self.files.paths().filter(|path| path.ends_with(".py"));
        let texts =
            sources.map(|path| format!("{path}\n{}", self.files.text(path).unwrap_or_default()));
        let solution = Solution {
            words: texts.flat_map(|text| text::words(&text)).collect(),
            has_function: &|id| self.units.sources.contains(&id.file),
        };
        let ids = Ids::new(self.project.tree(), code, &baseline.trace, suite);
        ids.shaped_by(&solution, &Vec::from_iter(&self.units.tests))
    }
}

/// The import root with the most code, and its modules by size.
fn top_modules(project: &PythonProject, units: &Units) -> (String, Vec<String>) {
    let roots = project.import_roots();
    let mut sizes = BTreeMap::<(&str, String), usize>::new();
    for file in units.sources.iter().map(|&file| &project.code.files[file]) {
        let root = roots
            .iter()
            .filter(|root| file.path.starts_with(*root))
            .max_by_key(|root| root.len());
        let module = module_name(&file.path, roots)
            .split('.')
            .next()
            .unwrap_or_default()
            .to_owned();
        if let Some(root) = root.filter(|_| pattern!(r"^[A-Za-z_]\w*$").is_match(&module)) {
            *sizes.entry((root, module)).or_default() += file.outline.source.len();
        }
    }
    let mut largest_first: Vec<_> = sizes.keys().cloned().collect();
    largest_first.sort_by_key(|module| std::cmp::Reverse(sizes[module]));
    let main_root = largest_first.first().map_or("", |(root, _)| root);
    let modules = largest_first
        .iter()
        .filter(|(root, _)| *root == main_root)
        .map(|(_, module)| module.clone());
    (main_root.to_owned(), modules.collect())
}

/// The code and data of some top-level modules, without tests and without what a build makes or
/// needs.
fn files_of_modules(project: &PythonProject, root: &str, modules: &[String]) -> Tree {
    let tree = project.tree();
    let is_inside = |path: &str| {
        let top = path
            .strip_prefix(root)
            .and_then(|rest| rest.split('/').next())
            .unwrap_or_default();
        modules
            .iter()
            .any(|module| module == top.trim_end_matches(".py"))
    };
    let is_of_build =
        |path: &str| pattern!(r"\.(py[icox]|pxd|so|[ch]|cpp|rs)$|/py\.typed$|/\.").is_match(path);
    let is_link = |path: &str| tree.bytes(path).is_none();
    tree.filter(|path| {
        is_inside(path)
            && !project.suite.files.contains(path)
            && !is_link(path)
            && !is_of_build(path)
    })
}

/// The environment without the backends that bundle some of `files`, and the functions that it
/// still has a copy of.
fn sealed_environment<'a>(
    project: &PythonProject<'a>,
    files: &Tree,
) -> Result<(PythonEnvironment<'a>, BTreeSet<PieceId>)> {
    let PythonProject {
        mining,
        code,
        prepared,
        ..
    } = project;
    let sources = files.filter(|path| path.ends_with(".py"));
    let mut offered = backends::BACKENDS.to_vec();
    loop {
        let names: Vec<_> = offered.iter().map(|(name, _)| *name).collect();
        let environment = prepared.for_packages(mining.machine, &names, mining.settings.limits)?;
        let copies = solved::installed_copies(mining.machine, &environment, &sources)?;
        let holds_copy = |folder: &&str| {
            copies
                .iter()
                .any(|copy| backends::holds(&copy.path, folder))
        };
        // The reference solution is built with hatchling.
        offered.retain(|(name, folders)| *name == "hatchling" || !folders.iter().any(holds_copy));
        if offered.len() == names.len() {
            let bodies: BTreeSet<_> = copies.iter().map(|copy| &copy.body).collect();
            let copied = code.pieces().filter(|(id, piece)| {
                bodies.contains(&solved::body_name(&code.files[id.file].path, piece))
            });
            return Ok((environment, copied.map(|(id, _)| id).collect()));
        }
    }
}
