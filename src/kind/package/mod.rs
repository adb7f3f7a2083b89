//! Tasks that start from nothing: `scratch`, one feature as a package of its own, and `library`, the whole project.

mod checklist;
pub mod documents;
mod draft;
mod excerpt;
mod library;
mod scratch;
mod statement;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

pub use self::library::Library;
pub use self::scratch::Scratch;
use super::Ground;
use crate::base::fault::fail;
use crate::base::text;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config::{KindName, Template};
use crate::environment::PythonEnvironment;
use crate::gate::sealed;
use crate::language::python::code::{PieceId, module_name};
use crate::language::python::environment::backends;
use crate::language::python::ids::{Ids, Solution};
use crate::language::python::needs::Internals;
use crate::language::python::package::Declared;
use crate::language::python::probe::TracedTest;
use crate::language::python::units::Units;
use crate::language::python::{ids, solved, suite};

pub const TEMPLATE: &str = "package";

/// A source that is ready to be written again, in part or whole.
pub struct Original<'a> {
    ground: &'a Ground<'a>,
    units: Units,
    /// Without the project.
    environment: PythonEnvironment<'a>,
    declared: Declared,
    template: Template,
    /// The folder that the project is imported from, and its top-level modules there, the largest first.
    root: String,
    modules: Vec<String>,
    /// Its code and data, without the tests.
    files: Tree,
    /// The functions that the environment holds a copy of. No task asks for them.
    copied: BTreeSet<PieceId>,
    /// The stable tests that no task grades, by their numbers, each with the reason.
    unusable: BTreeMap<usize, String>,
}

impl<'a> Original<'a> {
    pub fn open(ground: &'a Ground<'a>) -> Result<Self> {
        let Ground { code, suite, tree, prepared, settings, .. } = ground;
        let mut units = ground.units();
        // The submission has the whole package to itself, so what runs on import can be asked for too.
        units.graph.units.iter_mut().for_each(|unit| unit.is_pinned = false);
        let (root, modules) = top_modules(ground, &units);
        if modules.is_empty() {
            fail!(Unsuitable, "it has no module that could be installed; set [environment] import_roots");
        }
        let is_inside = |path: &str| {
            let top = path.strip_prefix(&root).and_then(|rest| rest.split('/').next()).unwrap_or_default();
            modules.iter().any(|module| module == top.trim_end_matches(".py"))
        };
        let is_by_product = |path: &str| pattern!(r"\.(py[icox]|pxd|so|[ch]|cpp|rs)$|/py\.typed$|/\.").is_match(path);
        let is_own = |path: &str| is_inside(path) && !suite.files.contains(path) && tree.bytes(path).is_some();
        let files = tree.filter(|path| is_own(path) && !is_by_product(path));

        let (environment, copied) = sealed_environment(ground, &files)?;
        units.pin(|id| copied.contains(&id));
        let mut original = Self {
            ground,
            units,
            environment,
            declared: Declared::read(&prepared.registration),
            template: Template::load(&settings.statement.prompts, TEMPLATE)?,
            root,
            modules,
            files,
            copied,
            unusable: BTreeMap::new(),
        };
        let internals = Internals::of(code, &original.units.sources);
        let tests = original.units.tests.iter().enumerate();
        let shaped = original.shaped_ids();
        let objection = |at: usize, test: &TracedTest| match shaped.contains(suite::function_id(test)) {
            true => Some(ids::REASON.to_owned()),
            false => original.objection(at, test, &internals),
        };
        let unusable = tests.filter_map(|(at, test)| Some((at, objection(at, test)?))).collect();
        original.unusable = unusable;
        Ok(original)
    }

    fn objection(&self, number: usize, test: &TracedTest, internals: &Internals) -> Option<String> {
        let Ground { code, suite, baseline, helpers, .. } = self.ground;
        if !test.is_function || !suite.files.contains(&test.file) {
            return Some("it is a doctest, or otherwise no test function of the suite".into());
        }
        let mut doctests = baseline.reads.doctests.values().filter(|it| !suite.files.contains(&it.path));
        if doctests.any(|it| it.tests.contains(suite::function_id(test))) {
            return Some("it runs the doctests of a module".into());
        }
        if let Some(copied) = self.units.graph.units.iter().find(|unit| unit.is_pinned && unit.tests.contains(number)) {
            return Some(format!("it runs {}, of which the environment holds a copy", copied.name));
        }
        let run = baseline.trace.run_by(code, test);
        let own = suite.definition(code, test).into_iter().chain(run.filter(|&id| helpers.holds(code, id)));
        let name = own.filter_map(|id| internals.used_by(code, id)).min()?;
        Some(format!("it uses the private name {name}"))
    }

    /// The test functions that are parametrised over the project's members, files or results.
    fn shaped_ids(&self) -> BTreeSet<&str> {
        let Ground { code, suite, baseline, tree, .. } = self.ground;
        let sources = self.files.paths().filter(|path| path.ends_with(".py"));
        let texts = sources.map(|path| format!("{path}\n{}", self.files.text(path).unwrap_or_default()));
        let solution = Solution {
            words: texts.flat_map(|text| text::words(&text)).collect(),
            has_function: &|id| self.units.sources.contains(&id.file),
        };
        Ids::new(tree, code, &baseline.trace, suite).shaped_by(&solution, &Vec::from_iter(&self.units.tests))
    }

    fn shape(&self, kind: KindName) -> String {
        let shape = self.ground.shape(kind, &self.template).with(self.environment.digest());
        shape.with_json(&self.ground.settings.package).hex()
    }

    fn name(&self) -> &str {
        self.declared.name.as_ref().unwrap_or(&self.ground.source.snapshot.name)
    }
}

/// The import root with the most code, and its modules by size.
fn top_modules(ground: &Ground, units: &Units) -> (String, Vec<String>) {
    let roots = &ground.bench.environment.recipe.import_roots;
    let mut sizes = BTreeMap::<(&str, String), usize>::new();
    for file in units.sources.iter().map(|&file| &ground.code.files[file]) {
        let root = roots.iter().filter(|root| file.path.starts_with(*root)).max_by_key(|root| root.len());
        let top = module_name(&file.path, roots).split('.').next().unwrap_or_default().to_owned();
        if let Some(root) = root.filter(|_| pattern!(r"^[A-Za-z_]\w*$").is_match(&top)) {
            *sizes.entry((root, top)).or_default() += file.outline.source.len();
        }
    }
    let mut sizes: Vec<_> = sizes.into_iter().collect();
    sizes.sort_by_key(|(_, size)| std::cmp::Reverse(*size));
    let root = sizes.first().map_or("", |((root, _), _)| root).to_owned();
    let modules = sizes.into_iter().filter(|((other, _), _)| *other == root).map(|((_, module), _)| module).collect();
    (root, modules)
}

/// The environment without the backends that bundle some of `files`, and the functions that it still has a copy of.
fn sealed_environment<'a>(ground: &Ground<'a>, files: &Tree) -> Result<(PythonEnvironment<'a>, BTreeSet<PieceId>)> {
    let (machine, code) = (ground.bench.machine, &ground.code);
    let mut offered = backends::BACKENDS.to_vec();
    loop {
        let names: Vec<_> = offered.iter().map(|(name, _)| *name).collect();
        let environment = ground.prepared.for_packages(machine, &names, ground.settings.limits)?;
        let leaks = sealed::installed_copies(machine, &environment, &files.filter(|path| path.ends_with(".py")))?;
        let holds_copy = |folder: &&str| leaks.iter().any(|leak| backends::holds(&leak.path, folder));
        // The reference solution is built with hatchling.
        offered.retain(|(name, folders)| *name == "hatchling" || !folders.iter().any(holds_copy));
        if offered.len() == names.len() {
            let bodies: BTreeSet<_> = leaks.iter().map(|leak| &leak.body).collect();
            let copied =
                code.pieces().filter(|(id, it)| bodies.contains(&solved::body_name(&code.files[id.file].path, it)));
            return Ok((environment, copied.map(|(id, _)| id).collect()));
        }
    }
}
