//! Changes from the history of a project with a test runner of its own.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::cutter::{Extent, SuiteCutter, heading_of};
use super::graph::Traced;
use super::project::{Built, SuiteProject};
use super::survey::Survey;
use super::{ProjectFiles, SuiteLanguage, is_of_language, is_usual_source, units};
use crate::base::patch::Difference;
use crate::base::text::{self, pattern};
use crate::base::tree::Tree;
use crate::graph::{Cut, Theme};
use crate::language::Breakage;
use crate::language::change::{
    Comparison, Definition, Finished, Role, Workshop, carried_over, changed_definitions,
};
use crate::language::interfaces::{Module, Object};
use crate::language::syntax::{self, Code, File};
use crate::source::Snapshot;
use crate::task::{GradedTests, Standard, Stop, SuitePlan};

pub struct SuiteWorkshop<'a> {
    pub basis: Built<'a>,
    pub folder: String,
}

struct SuiteComparison<'a> {
    /// The project after the change.
    project: SuiteProject<'a>,
    workspace: Tree,
    solved: Tree,
    /// With the tests that stand in source files, under the paths of those.
    tests: Tree,
    /// The functions that the change adds or alters.
    changed: Cut,
    plan: SuitePlan,
    breakage: Breakage,
}

pub fn role(language: &dyn SuiteLanguage, path: &str) -> Role {
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_lock = pattern!(r"\.lock$|-lock\.\w+$|^tsconfig\.json$|^go\.(sum|work)").is_match(name);
    let test_folder = pattern!(r"(^|/)(tests?|specs?|__tests__|fixtures|testdata)/");
    if syntax::is_test(path) || test_folder.is_match(syntax::without_package(path)) {
        Role::Test
    } else if name == language.manifest() || is_lock {
        Role::Build
    } else if is_of_language(path, language) && is_usual_source(path) {
        Role::Source
    } else if pattern!(r"(^|/)(src|lib)/.*\.(json|txt)$|(^|/)src/main/resources/").is_match(path) {
        Role::Data
    } else {
        Role::Other
    }
}

pub fn definitions(language: &dyn SuiteLanguage, path: &str, source: &[u8]) -> Vec<Definition> {
    let mut tree = Tree::default();
    tree.put(path, source);
    let code = Code::of(&tree);
    let definition = |(number, qualified): (usize, String)| {
        let (file, function) = (code.file_of(number), &code.functions[number]);
        let rest = source[function.whole.end..].split_inclusive(|&byte| byte == b'\n');
        let line_end = function.whole.end + rest.take(1).map(<[u8]>::len).sum::<usize>();
        Definition {
            name: function.name.clone(),
            qualified,
            span: file.line_start(file.heading(function).start)..line_end,
            body: Some(function.body.clone()),
        }
    };
    qualified_names(language, &code)
        .into_iter()
        .map(definition)
        .collect()
}

/// By the number of each function that can be cut.
fn qualified_names(language: &dyn SuiteLanguage, code: &Code) -> BTreeMap<usize, String> {
    let mut names = BTreeMap::new();
    for (number, standing) in units(language, code) {
        let owner = standing.owner.map_or(String::new(), |owner| owner + ".");
        names.insert(number, owner + &code.functions[number].name);
    }
    names
}

impl<'a> Workshop<'a> for SuiteWorkshop<'a> {
    fn compare(
        &self,
        before: &Snapshot,
        after: &Snapshot,
    ) -> Result<Box<dyn Comparison<'a> + '_>, Stop> {
        let language = self.basis.language;
        let earlier = ProjectFiles::of(language, &self.folder, before)?;
        let built = Built {
            files: ProjectFiles::of(language, &self.folder, after)?,
            environment: self.basis.environment.clone(),
            ..self.basis
        };
        let survey = Survey::of(&built)?;
        let traced = Traced::of(&built, &survey)?;
        let project = SuiteProject {
            built,
            survey,
            traced,
        };

        let solved = with_earlier_tests(&project, &earlier);
        let workspace = earlier.tree;
        let changed = changed_units(&project, &workspace);
        let cutter = SuiteCutter::new(&project, Extent::Functions);
        let plan = SuitePlan {
            files: cutter.graded_files(&changed),
            ..project.survey.plan.clone()
        };
        // Tests that call what the change adds do not even compile before it.
        let mut breakage = cutter.breakage_in(&cutter.run_shifted(&workspace, &plan)?, &plan);
        let reaching: BTreeSet<_> = changed
            .broken
            .ones()
            .map(|test| &project.survey.tests[test].id)
            .collect();
        breakage.failing.retain(|id| reaching.contains(id));

        let mut tests = project.survey.test_files.clone();
        for (path, module) in &plan.appended {
            tests.put(path, module);
        }
        Ok(Box::new(SuiteComparison {
            project,
            workspace,
            solved,
            tests,
            changed,
            plan,
            breakage,
        }))
    }
}

/// The project after the change, with its tests as they were before, also within source files.
fn with_earlier_tests(project: &SuiteProject, earlier: &ProjectFiles) -> Tree {
    let Built {
        language, files, ..
    } = &project.built;
    let is_of_tests = |path: &str| {
        files.is_of_tests(path) || earlier.is_of_tests(path) || role(*language, path) == Role::Test
    };
    let paths = earlier.tree.differing(&files.tree);
    let mut solved = carried_over(
        &earlier.tree,
        &files.tree,
        paths.iter().copied().filter(|path| !is_of_tests(path)),
    );
    let (_, old_modules) = language.hidden(earlier, &earlier.tree);
    for (path, module) in &project.survey.plan.appended {
        let Some(entry) = solved
            .entry(path)
            .filter(|_| old_modules.get(path) != Some(module))
        else {
            continue;
        };
        let Some((file, _)) = File::read(path, &entry.bytes) else {
            continue;
        };
        let tests = language
            .test_locations(&file)
            .into_iter()
            .map(|location| (location.span, ""));
        let code = text::splice(&entry.bytes, tests.collect());
        let old_module = old_modules
            .get(path)
            .map_or(String::new(), |module| format!("\n{}\n", module.trim()));
        solved.put(
            path,
            [code.trim_ascii_end(), b"\n", old_module.as_bytes()].concat(),
        );
    }
    solved
}

/// The units that the workspace lacks, or has in another form.
fn changed_units(project: &SuiteProject, workspace: &Tree) -> Cut {
    let Traced {
        code,
        graph,
        functions,
        ..
    } = &project.traced;
    let Built {
        language, files, ..
    } = &project.built;
    let mut bodies = Vec::new();
    for path in workspace.differing(&files.tree) {
        let read = |source: &[u8]| definitions(*language, path, source);
        let changed = changed_definitions(read, workspace, &files.tree, path);
        bodies.extend(
            changed
                .into_iter()
                .filter_map(|own| Some((path, own.body?))),
        );
    }
    let is_changed = |&unit: &usize| {
        let path = code.file_of(functions[unit]).path.as_str();
        bodies.contains(&(path, code.functions[functions[unit]].body.clone()))
    };
    graph.cut_of(
        Theme::Project,
        (0..functions.len()).filter(is_changed).collect(),
    )
}

impl SuiteComparison<'_> {
    fn cutter(&self) -> SuiteCutter<'_> {
        SuiteCutter::new(&self.project, Extent::Functions)
    }
}

impl<'a> Comparison<'a> for SuiteComparison<'a> {
    fn workspace(&self) -> &Tree {
        &self.workspace
    }

    fn solved(&self) -> &Tree {
        &self.solved
    }

    fn test_files(&self) -> &Tree {
        &self.tests
    }

    fn breakage(&self) -> &Breakage {
        &self.breakage
    }

    fn functions_run(&self) -> BTreeSet<(String, String)> {
        let SuiteProject {
            built,
            survey,
            traced,
        } = &self.project;
        let names = qualified_names(built.language, &traced.code);
        let is_failing = |test: usize| self.breakage.failing.contains(&survey.tests[test].id);
        let units = traced.graph.units.iter().zip(&traced.functions);
        // What runs while a module loads belongs to no test.
        let run = units.filter(|(unit, _)| {
            unit.tests.ones().any(is_failing) || traced.run_on_load.contains(&unit.name)
        });
        run.map(|(unit, function)| (unit.file.clone(), names[function].clone()))
            .collect()
    }

    fn passes(&self, solved: &Tree) -> Result<bool> {
        let outcome = Stop::keep_finding(self.cutter().run_shifted(solved, &self.plan))?;
        let mut tests = self.breakage.failing.iter().chain(&self.breakage.guards);
        Ok(outcome.is_ok_and(|ran| tests.all(|test| ran.passes(test))))
    }

    fn unfit_tests(&self, _solution: &Difference) -> Result<BTreeMap<String, String>> {
        Ok(self
            .cutter()
            .unfit_tests(&self.changed, &self.workspace, &self.breakage))
    }

    fn describe(&self, solved: &Tree, shown: &BTreeSet<(String, String)>) -> Result<Vec<Module>> {
        let mut modules = Vec::new();
        for path in BTreeSet::from_iter(shown.iter().map(|(path, _)| path)) {
            let code = Code::of(&solved.filter(|other| other == path));
            let mut names = qualified_names(self.project.built.language, &code);
            names.retain(|_, name| shown.contains(&(path.clone(), name.clone())));
            let object = |(number, name)| Object {
                name,
                code: heading_of(&code, number),
                ..Object::default()
            };
            modules.push(Module {
                path: path.clone(),
                name: path.clone(),
                objects: names.into_iter().map(object).collect(),
            });
        }
        Ok(modules)
    }

    fn finish(&self, tests: &GradedTests) -> Result<Finished<'a>> {
        let SuiteProject { built, survey, .. } = &self.project;
        let failing = survey.tests_among(&tests.fail_to_pass);
        Ok(Finished {
            checks: built.checks(survey, self.plan.clone()),
            standard: Standard::of_library(built.mining.settings),
            wording: built.language.wording(built.files.language),
            test_command: self.cutter().test_command(&failing, &self.workspace),
        })
    }
}

#[test]
fn a_java_package_may_be_named_like_a_folder_of_tests_or_tools() {
    let java = &crate::language::java::Java;
    for path in [
        "src/main/java/a/spec/B.java",
        "m/src/main/java/a/tools/B.java",
    ] {
        assert_eq!(role(java, path), Role::Source);
    }
    assert_eq!(role(java, "tools/src/main/java/a/B.java"), Role::Other);
}
