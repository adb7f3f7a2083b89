//! The languages whose libraries are tested by a runner of their own: all but Python.
//!
//! Each has a folder beside this one, which implements [`SuiteLanguage`], and a module in
//! `runtime/packages/taskmine_suite`. This folder does the rest. `docs/adding-a-language.md` has
//! the steps.

mod change;
pub mod checks;
mod cutter;
mod graph;
pub mod location;
mod project;
pub mod runner;
pub mod scripts;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::Result;
use tree_sitter::Node;

pub use self::location::TestLocation;
use self::scripts::Script;
use super::answers::statements::Statement;
use super::interfaces::Wording;
use super::syntax::{self, Code, File, Function};
use super::{Language, Project};
use crate::base::code_files;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::graph::Role;
use crate::language::change::{Definition, LineForms, Role as FileRole, Workshop};
use crate::source::Snapshot;
use crate::task::{Mining, Step, SuitePlan};

pub trait SuiteLanguage: Sync {
    /// The file that marks a project's folder.
    fn manifest(&self) -> &'static str;

    /// The names that `base::code_files` has for it.
    fn languages(&self) -> &'static [&'static str];

    /// The projects to mine in the place of the one in `folder`, if that only holds others together.
    fn members_apart(&self, _tree: &Tree, _folder: &str) -> Vec<String> {
        Vec::new()
    }

    /// The files of the project in a folder, with what it takes from the folders above.
    fn project_tree(&self, tree: &Tree, folder: &str) -> Tree {
        tree.below(folder)
    }

    fn read(&self, tree: &Tree) -> Result<ProjectFiles>;

    fn repair(&self) -> Option<Repair> {
        None
    }

    /// Returns `None` for a function that cannot become a stub.
    fn describe(&self, file: &File, function: &Function) -> Option<Standing>;

    /// Whether the file at `path` could call a private function, so that a name there may mean it.
    fn can_call(&self, _path: &str, _home: &File, _function: &Function) -> bool {
        true
    }

    /// The tests and groups of tests in a file, in the order of the text.
    fn test_locations(&self, file: &File) -> Vec<TestLocation>;

    fn line_forms(&self) -> LineForms;

    /// Whether a runner would keep the expected results of this test of `file` at `path`.
    fn is_snapshot_of(&self, _path: &str, _file: &str, _test: &TestLocation) -> bool {
        false
    }

    /// Whether the faults of a file are tried without a compiler that the grader may run on it.
    fn is_compiled_only_when_graded(&self, _path: &str) -> bool {
        false
    }

    /// Whether a line of a source file belongs to a test there.
    fn is_of_inline_test(&self, _line: &str) -> bool {
        false
    }

    /// Whether a function of the real code, given with its head, is there for tests to assert with.
    fn only_asserts(&self, name: &str, text: &str) -> bool {
        checks::only_asserts(name, text)
    }

    /// Reads a node that gives names a value, and so may go once only hidden tests use those names.
    fn statement(&self, file: &File, node: Node) -> Option<Statement>;

    /// Whether a file is compiled even if nothing uses it, so that it cannot just be deleted.
    fn needs_every_file(&self) -> bool;

    /// In how many files a task's fail-to-pass tests may be. Most runners pay for each.
    fn max_broken_files(&self) -> usize {
        30
    }

    /// In how many folders a task's guards may lie. Go links a program for each.
    fn max_guard_folders(&self) -> usize {
        usize::MAX
    }

    /// What the grader lays over a submission, and what it adds to the end of source files.
    fn hidden(&self, project: &ProjectFiles, tree: &Tree) -> (Tree, BTreeMap<String, String>) {
        let files = tree.filter(|path| project.is_of_tests(path));
        (files, BTreeMap::new())
    }

    /// Mends the files of `workspace` that have lost tests, so that they compile again.
    fn tidy_tests(&self, _before: &Tree, _workspace: &mut Tree) {}

    /// `language` is one of [`Self::languages`].
    fn wording(&self, language: &'static str) -> Wording;

    /// The tests of a file that have one of these ids, as the scripts that checks are made from.
    /// `tests` has the other files of the tests.
    fn scripts(&self, file: &File, ids: &[String], tests: &Tree) -> Vec<Script>;

    /// An expression that writes `mark` to the trace. Services are traced otherwise, by the words
    /// in `syntax/languages`.
    fn note(&self, mark: &str) -> String;

    /// What goes before and after a condition, so that one of two notes tells how it came out.
    /// By default a note has to be an expression that is true.
    fn noted_condition(&self, if_true: &str, if_false: &str) -> (String, String) {
        ("((".into(), format!(") && {if_true} || !{if_false})"))
    }

    /// The branch that a node opens, if no condition tells of it.
    fn branch(&self, node: Node) -> Option<Branch>;

    /// A condition that holds while the variable `TASKMINE_ON` lists this name, between commas.
    fn switch(&self, name: &str) -> String;

    /// What goes before and after a division, so that its last digit moves while one of two
    /// conditions holds. A division of whole numbers gets nothing.
    fn nudged(&self, file: &File, division: Node, up: &str, down: &str)
    -> Option<(String, String)>;

    /// Each stub's name, and what the function returns under it.
    fn stubs(&self, file: &File, function: &Function) -> Vec<(&'static str, String)>;

    /// An expression that fails as the call of a function does that a submission lacks. A language
    /// needs one for its libraries to be asked for whole.
    fn missing_function(&self, _language: &str) -> Option<&'static str> {
        None
    }

    /// Lets a tree with stubs or probes pass the project's own lints. No line may move.
    fn relax_lints(&self, _tree: &mut Tree, _has_probes: bool) {}

    /// Adds the files that notes and switches call, unless the runner brings them.
    fn support_probes(&self, _tree: &mut Tree) {}

    /// Takes a test that does not compile out of the grader's files. Returns false if `path` holds
    /// none that can go.
    fn give_up(&self, _tests: &mut Tree, _path: &str) -> bool {
        false
    }
}

/// Changes what a project is built with, if the output of its tests calls for that.
pub type Repair = fn(&mut ProjectFiles, &str) -> Option<Step>;

/// Where the note of a branch goes.
pub enum Branch {
    /// Before the statements that start here.
    Statements(usize),
    /// Into a new block around this expression.
    Expression(Range<usize>),
}

/// What a project's files are for.
pub struct ProjectFiles {
    pub language: &'static str,
    /// The oldest version of the toolchain that the project allows, or nothing.
    pub least_version: String,
    /// The project's files, without built output.
    pub tree: Tree,
    /// A manifest that names what the tests need, and no more.
    pub dependencies: Tree,
    /// The Debian packages that its tests need.
    pub packages: Vec<String>,
    pub suite: SuitePlan,
    /// What the grader puts back: tests, their data, and configuration.
    pub test_paths: BTreeSet<String>,
    /// The files of real code.
    pub sources: BTreeSet<String>,
    /// Whole files outside the test paths that serve the tests. The grader gives the tests copies
    /// of its own.
    pub helpers: BTreeSet<String>,
    /// The command with which the agent runs tests. `{file}` stands for a test file.
    pub command: String,
}

/// A function's place in its project.
pub struct Standing {
    /// Its class or type, if it has one.
    pub owner: Option<String>,
    pub role: Role,
}

impl<L: SuiteLanguage> Language for L {
    /// The outermost folders with a manifest, or the one that is wanted.
    fn projects(&self, tree: &Tree, wanted: Option<&str>) -> Vec<String> {
        let holds_no_project = pattern!(
            r"(?i)(^|/)(\.|node_modules|docs?/|examples?/|tests?/|fixtures?/|vendor/|website/|bench(es|marks?|marking)?[/_-]|fuzz(ers?|ing)?[/_-])"
        );
        let is_folder = |prefix: &str| prefix.is_empty() || prefix.ends_with('/');
        let prefixes = tree
            .paths()
            .filter_map(|path| path.strip_suffix(self.manifest()));
        let folders: Vec<_> = prefixes
            .filter(|prefix| is_folder(prefix) && !holds_no_project.is_match(prefix))
            .collect();
        let is_outermost = |folder: &str| {
            !folders
                .iter()
                .any(|other| *other != folder && folder.starts_with(other))
        };
        if let Some(name) = wanted {
            let named = folders
                .iter()
                .filter(|folder| folder.trim_end_matches('/') == name.trim_matches('/'));
            return named.map(ToString::to_string).collect();
        }
        let projects = |folder: &&str| match self.members_apart(tree, folder) {
            members if members.is_empty() => vec![folder.to_string()],
            members => members,
        };
        folders
            .iter()
            .filter(|folder| is_outermost(folder))
            .flat_map(projects)
            .collect()
    }

    fn project_name(&self, folder: &str) -> String {
        format!("{folder}{}", self.manifest())
    }

    fn open<'a>(&'static self, mining: Mining<'a>, folder: &str) -> Result<Box<dyn Project + 'a>> {
        Ok(Box::new(project::SuiteProject::open(mining, self, folder)?))
    }

    fn role(&self, path: &str) -> FileRole {
        change::role(self, path)
    }

    fn line_forms(&self) -> LineForms {
        SuiteLanguage::line_forms(self)
    }

    fn is_of_inline_test(&self, line: &str) -> bool {
        SuiteLanguage::is_of_inline_test(self, line)
    }

    fn definitions(&self, path: &str, source: &[u8]) -> Vec<Definition> {
        change::definitions(self, path, source)
    }

    fn workshop<'a>(
        &'static self,
        mining: Mining<'a>,
        folder: &str,
        basis: &Snapshot,
    ) -> Result<Box<dyn Workshop<'a> + 'a>> {
        Ok(Box::new(change::SuiteWorkshop {
            basis: project::Built::of(mining, self, folder, basis)?.repaired(basis.date)?,
            folder: folder.to_owned(),
        }))
    }

    fn as_suite_language(&'static self) -> Option<&'static dyn SuiteLanguage> {
        Some(self)
    }
}

impl ProjectFiles {
    fn of(language: &dyn SuiteLanguage, folder: &str, snapshot: &Snapshot) -> Result<Self> {
        let mut files = language.read(&language.project_tree(&snapshot.tree, folder))?;
        language.relax_lints(&mut files.tree, false);
        Ok(files)
    }

    pub fn is_of_tests(&self, path: &str) -> bool {
        self.test_paths.contains(path)
    }
}

/// The language that a task's evidence names.
pub fn language_named(name: &str) -> Option<&'static dyn SuiteLanguage> {
    let mut languages = super::LANGUAGES
        .into_iter()
        .filter_map(Language::as_suite_language);
    languages.find(|language| language.languages().contains(&name))
}

pub fn is_of_language(path: &str, language: &dyn SuiteLanguage) -> bool {
    code_files::language_of(path).is_some_and(|name| language.languages().contains(&name))
}

/// Whether a file is real code by its path alone. One that real code loads is so too, whatever its
/// name.
pub fn is_usual_source(path: &str) -> bool {
    let is_tooling = pattern!(
        r"(?i)(^|/)(bench\w*|perf|fuzz|scripts?|tools)/|\.config\.\w+$|^(bench|example)\w*\.\w+$"
    );
    syntax::is_source(path) && !is_tooling.is_match(syntax::without_package(path))
}

/// The functions that can be cut: those with a name, outside tests and outside any other function
/// with a name.
pub fn units(language: &dyn SuiteLanguage, code: &Code) -> Vec<(usize, Standing)> {
    let mut units = Vec::new();
    let mut outer = None;
    for (number, function) in code.functions.iter().enumerate() {
        if function.name.is_empty() || outer.is_some_and(|outer| code.is_within(number, outer)) {
            continue;
        }
        outer = Some(number);
        if let Some(standing) = language.describe(code.file_of(number), function) {
            units.push((number, standing));
        }
    }
    units
}

#[test]
fn the_outermost_projects_are_found_and_one_can_be_named() {
    let paths = [
        "a/package.json",
        "a/inner/package.json",
        "b/package.json",
        "docs/package.json",
        "my-package.json",
    ];
    let tree = Tree::of(&paths.map(|path| (path, "{}")));
    assert_eq!(
        super::javascript::JavaScript.projects(&tree, None),
        ["a/", "b/"]
    );
    assert_eq!(
        super::javascript::JavaScript.projects(&tree, Some("b")),
        ["b/"]
    );
}
