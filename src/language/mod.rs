//! What taskmine knows of each language: how a project is built, traced and cut. Which tasks are
//! made of it is up to `kind/`.
//!
//! A [`Language`] opens a [`Project`]. The project gives a [`Cutter`], and that makes one
//! [`Removal`] for each cut. Python implements all four in `python/`. The other languages share
//! them in `suite/`, and each implements only [`SuiteLanguage`](suite::SuiteLanguage). `syntax/`
//! parses those languages, and the code of services.

pub mod answers;
pub mod bug;
pub mod change;
pub mod faults;
pub mod go;
pub mod interfaces;
pub mod introduction;
pub mod java;
pub mod javascript;
pub mod manual;
pub mod python;
pub mod rust;
pub mod suite;
pub mod syntax;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use self::change::{Definition, LineForms, Role, Workshop};
use self::python::project::{Python, PythonProject};
use crate::base::code_files;
use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::base::patch::Difference;
use crate::base::tree::Tree;
use crate::config::Template;
use crate::graph::{Cut, Graph};
use crate::source::Snapshot;
use crate::task::{Checks, GradedTests, Known, Mining, Standard, Statement, Stop};

/// The languages whose libraries can be mined.
const LANGUAGES: [&dyn Language; 5] = [
    &Python,
    &javascript::JavaScript,
    &rust::Rust,
    &go::Go,
    &java::Java,
];
const SUPPORTED: &str = "Python, JavaScript, TypeScript, Rust, Go or Java";
/// The most projects of one language that are mined in one source. Each costs an environment and
/// several runs of its tests.
const MAX_PROJECTS: usize = 4;
/// Why a test is unfit whose id a correct solution need not reproduce.
pub const ID_FROM_SOLUTION: &str = "its id depends on how the solution is written";

pub trait Language: Sync {
    /// The folders of its projects, each empty or ending in `/`. `wanted` is the setting
    /// `[environment] folder`.
    fn projects(&self, tree: &Tree, wanted: Option<&str>) -> Vec<String>;

    /// What messages call the project in a folder.
    fn project_name(&self, folder: &str) -> String;

    /// Builds a project's environment, finds its stable tests, and traces them.
    fn open<'a>(&'static self, mining: Mining<'a>, folder: &str) -> Result<Box<dyn Project + 'a>>;

    fn role(&self, path: &str) -> Role;

    fn line_forms(&self) -> LineForms;

    /// Whether a line of a source file belongs to a test, where tests can stand among the code.
    fn is_of_inline_test(&self, _line: &str) -> bool {
        false
    }

    /// The functions and types of a source file, in its order.
    fn definitions(&self, path: &str, source: &[u8]) -> Vec<Definition>;

    /// Builds a project's environment as of `basis`, an earlier state of the source.
    fn workshop<'a>(
        &'static self,
        mining: Mining<'a>,
        folder: &str,
        basis: &Snapshot,
    ) -> Result<Box<dyn Workshop<'a> + 'a>>;

    /// The language as a `SuiteLanguage`. The examiner of a finished task needs that, since it has
    /// no project to open.
    fn as_suite_language(&'static self) -> Option<&'static dyn suite::SuiteLanguage> {
        None
    }
}

/// A project that is built, and whose stable tests are traced.
pub trait Project: Send + Sync {
    /// Takes functions out, and leaves the rest of the project.
    fn cutter(&self) -> Result<Box<dyn Cutter + '_>>;

    /// The number of parts, if it is large enough to be traced and mined a part at a time. It is
    /// then itself the first.
    fn parts(&self) -> Option<usize> {
        None
    }

    /// Traces one of the later parts.
    fn open_part(&self, _number: usize) -> Result<Box<dyn Project + '_>> {
        anyhow::bail!("it is not mined in parts")
    }

    fn ways_from_nothing(&self) -> FromNothing<'_>;

    /// The name of the project's language in `base::code_files`.
    fn language(&self) -> &'static str;
}

/// How a project can be asked for with none of its code in the workspace.
pub enum FromNothing<'a> {
    /// The project, or a part of it, is asked for as a package that the grader installs.
    Package(&'a PythonProject<'a>),
    /// Whole, as files at their old paths. The cutter removes all source files, whatever the cut.
    Files(Box<dyn Cutter + 'a>),
    Impossible,
}

pub trait Cutter: bug::TestHost + Send + Sync {
    /// The functions, and which tests run each. Cuts are planned on it.
    fn graph(&self) -> &Graph;

    /// The project before any cut.
    fn files(&self) -> &Tree;

    /// In how many test files a cut may break tests.
    fn max_broken_files(&self) -> usize;

    /// The size below which a cut is passed over, since other parts of the project promise more.
    fn least_worthwhile_lines(&self) -> usize {
        0
    }

    /// What keeps code out of every cut, in sentences for the user.
    fn obstacles(&self) -> Vec<String>;

    /// Adds to `digest` all of the project that shapes its tasks: its environment and its grader.
    fn add_shape(&self, digest: Digest) -> Digest;

    /// The file and the byte at which each function of a cut starts.
    fn places(&self, cut: &Cut) -> Vec<(String, usize)>;

    /// Finds what statements say of the running code. It costs a run, so it waits until there are
    /// cuts.
    fn prepare_statements(&mut self) -> Result<()>;

    /// Takes a cut out of the project, with all copies of its code.
    fn remove(&self, cut: &Cut) -> Result<Box<dyn Removal<'_> + '_>, Stop>;
}

/// A project without one cut, on its way to being a workspace. The methods are in the order of
/// their use.
pub trait Removal<'a> {
    /// The size of the solution.
    fn lines(&self) -> usize;

    /// Which tests fail is observed, and never taken from the trace.
    fn run_tests(&self) -> Result<Breakage, Stop>;

    /// Takes failing tests out of the workspace, with all that only they used. Gives the ids of
    /// those that went.
    fn hide(&mut self, failing: &[String]) -> BTreeSet<String>;

    /// The tests that reach the cut and cannot grade it fairly, each with the reason.
    fn unfit_tests(&self, breakage: &Breakage) -> Result<BTreeMap<String, String>>;

    /// `shape` is a hash of what all tasks of this cutter share, and serves as a cache key.
    fn finish(
        &self,
        tests: &GradedTests,
        template: &'a Template,
        shape: &str,
    ) -> Result<CutOut<'a>, Stop>;
}

/// What the stable tests do without a cut, by their ids.
pub struct Breakage {
    pub failing: Vec<String>,
    /// The failing tests that do not even exist then.
    pub vanished: BTreeSet<String>,
    /// The passing tests that are worth running on every submission.
    pub guards: Vec<String>,
}

/// The parts of a draft that depend on the language.
pub struct CutOut<'a> {
    pub workspace: Tree,
    pub solution: Difference,
    pub statement: Statement<'a>,
    pub checks: Checks<'a>,
    pub standard: Standard,
    pub known: Known,
}

/// A project that has been found in a source, and not yet opened.
pub struct Found {
    pub language: &'static dyn Language,
    pub folder: String,
}

impl Found {
    /// `path` is from the top of the source.
    pub fn role(&self, path: &str) -> Role {
        self.language
            .role(path.strip_prefix(&self.folder).unwrap_or(path))
    }
}

/// The projects of a source, in all languages. There is one at least.
pub fn find_projects(mining: Mining) -> Result<Vec<Found>> {
    let tree = &mining.snapshot.tree;
    let wanted = mining
        .settings
        .environment
        .folder
        .given()
        .map(String::as_str);
    let mut found = Vec::new();
    for language in LANGUAGES {
        let mut folders = language.projects(tree, wanted);
        if folders.len() > MAX_PROJECTS {
            let left_out = folders.split_off(MAX_PROJECTS).join(", ");
            mining.progress.note(format!(
                "only {MAX_PROJECTS} projects of one language are mined; \
                 name one of these in [environment] folder: {left_out}"
            ));
        }
        found.extend(folders.into_iter().map(|folder| Found { language, folder }));
    }
    if found.is_empty() && java::is_built_by_gradle(tree) {
        fail!(
            Unsuitable,
            "it is built by Gradle, whose scripts would have to run with the network to name its \
             dependencies; Java libraries need a pom.xml"
        );
    }
    // Python needs no manifest. Beside a project of another language, loose Python files are only
    // its scripts.
    if found.is_empty() && tree.paths().any(|path| path.ends_with(".py")) {
        found.push(Found {
            language: &Python,
            folder: String::new(),
        });
    }
    if found.is_empty() {
        let languages: BTreeSet<_> = tree.paths().filter_map(code_files::language_of).collect();
        let languages = match Vec::from_iter(languages).as_slice() {
            [] => "no language that taskmine reads".to_owned(),
            names => names.join(", "),
        };
        let suite_languages = LANGUAGES
            .into_iter()
            .filter_map(Language::as_suite_language);
        let manifests =
            Vec::from_iter(suite_languages.map(|language| language.manifest())).join(" or ");
        fail!(
            Unsuitable,
            "it has no Python files, {manifests}, and its code is in {languages}; \
             these tasks need {SUPPORTED}"
        );
    }
    Ok(found)
}
