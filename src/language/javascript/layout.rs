//! Which files of a package are its tests, their helpers, and its real code. What the package loads
//! is real code, whatever its name.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{loads, locations};
use crate::base::code_files;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::answers::data;
use crate::language::answers::data::Names;
use crate::language::suite::{checks, is_usual_source};
use crate::language::syntax::File;

pub const TESTS: &str = concat!(
    r"(^|/)(tests?|specs?|__tests__|__mocks__|__snapshots__|__fixtures__|tap-snapshots)/",
    r"|(^|/|[._-])(test|spec)s?\.[cm]?[jt]sx?(\.snap(shot)?)?$"
);
const CONFIGURATION: &str = r"(^|/)(package\.json|[jt]sconfig[\w.-]*\.json|\.(babel|mocha|swc|tap)rc[\w.]*|(jest|vitest|vite|babel)[\w.-]*\.(config|setup|workspace)[\w.]*)$";

pub struct Layout {
    /// The files that the runner is given.
    pub test_files: Vec<String>,
    /// The test files, with their neighbours, snapshots and configuration.
    pub test_paths: BTreeSet<String>,
    /// Files of assertions or expected values among the real code.
    pub helpers: BTreeSet<String>,
    pub sources: BTreeSet<String>,
}

impl Layout {
    pub fn find(tree: &Tree, package: &Value) -> Self {
        let is_code = |path: &&str| code_files::family_of(path) == Some("javascript");
        let like_tests = || tree.paths().filter(|path| pattern!(TESTS).is_match(path));
        let with_tests: BTreeSet<_> = like_tests()
            .filter(is_code)
            .filter(|path| declares_tests(tree, path))
            .collect();
        let real = real_code(tree, package, &with_tests);

        let mut test_paths: BTreeSet<_> = like_tests()
            .filter(|path| !real.contains(*path))
            .map(String::from)
            .collect();
        let test_files = runnable(&test_paths, &with_tests);
        test_paths.extend(set_up_files(tree, package));

        let code = tree
            .paths()
            .filter(is_code)
            .filter(|path| !test_paths.contains(*path) && !is_configuration(path));
        let mut sources: BTreeSet<_> = code
            .filter(|path| is_usual_source(path) || real.contains(*path))
            .map(String::from)
            .collect();
        let (helpers, in_use) = helpers(tree, &test_files, &test_paths, &sources);
        sources.retain(|path| !helpers.contains(path) || in_use.contains(path));
        Self {
            test_files,
            test_paths,
            helpers,
            sources,
        }
    }

    /// The runner's configuration, and the data that stands outside the test paths.
    pub fn add_what_tests_read(&mut self, tree: &Tree) {
        let is_of_tests =
            |path: &str| self.test_paths.contains(path) || self.helpers.contains(path);
        let by_tests = Names::of_code(&tree.filter(is_of_tests));
        let by_real_code =
            Names::of_code(&tree.filter(|path| self.sources.contains(path) && !is_of_tests(path)));
        self.test_paths
            .extend(data::of_tests(tree, &by_tests, &by_real_code));
        self.test_paths.extend(
            tree.paths()
                .filter(|path| is_configuration(path))
                .map(String::from),
        );
    }

    /// A pattern of the paths at which a submission's own files could steer the runner, or stand in
    /// for the tests'.
    pub fn discarded(&self) -> String {
        let mut forms = BTreeSet::new();
        for path in self
            .test_paths
            .iter()
            .filter(|path| !is_configuration(path))
        {
            let mut folders = path.match_indices('/').map(|(slash, _)| &path[..=slash]);
            let holds_source =
                |folder: &str| self.sources.iter().any(|source| source.starts_with(folder));
            forms.insert(
                match folders
                    .find(|folder| pattern!(TESTS).is_match(folder) && !holds_source(folder))
                {
                    Some(folder) => format!("^{}", regex::escape(folder)),
                    // Node would take `cases.js` in the place of `cases.json`.
                    None if pattern!(r"\.([cm]?[jt]s|json)$").is_match(path) => {
                        let bare = path.rsplit_once('.').map_or(&**path, |(bare, _)| bare);
                        format!(r"^{}(\.\w+)?$", regex::escape(bare))
                    }
                    None => continue,
                },
            );
        }
        let always = r"(^|/)(node_modules|__mocks__|__snapshots__|\.npmrc)(/|$)|\.taskmine\b";
        [CONFIGURATION, always]
            .into_iter()
            .chain(forms.iter().map(String::as_str))
            .collect::<Vec<_>>()
            .join("|")
    }
}

fn is_configuration(path: &str) -> bool {
    pattern!(CONFIGURATION).is_match(path)
}

fn read(tree: &Tree, path: &str) -> Option<(File, Vec<crate::language::syntax::Function>)> {
    File::read(path, &tree.entry(path)?.bytes)
}

fn declares_tests(tree: &Tree, path: &str) -> bool {
    read(tree, path).is_some_and(|(file, _)| !locations::of(&file).is_empty())
}

fn runnable(test_paths: &BTreeSet<String>, with_tests: &BTreeSet<&str>) -> Vec<String> {
    // Where most files are named as tests, the others beside them are helpers.
    let is_named_so = |path: &str| pattern!(r"[._-](test|spec)\.\w+$").is_match(path);
    let code = || {
        test_paths
            .iter()
            .filter(|path| code_files::family_of(path) == Some("javascript"))
    };
    let has_named_ones = 2 * code().filter(|path| is_named_so(path)).count() > code().count();
    let is_run = |path: &&String| {
        let is_aside = pattern!(r"fixtures?_*/|\.test-d\.|\.bench|tap-snapshots/").is_match(path);
        !is_aside && (is_named_so(path) || !has_named_ones && with_tests.contains(path.as_str()))
    };
    code().filter(is_run).cloned().collect()
}

/// The package's entries and the code in `src` or `lib` that is under test, with all that these
/// load.
fn real_code(tree: &Tree, package: &Value, with_tests: &BTreeSet<&str>) -> BTreeSet<String> {
    let declared = serde_json::json!([
        package["main"],
        package["module"],
        package["exports"],
        package["bin"],
        "index"
    ]);
    let declared = declared.to_string();
    let entries = declared
        .split('"')
        .filter(|word| word.contains('.') || *word == "index");
    let mut roots: BTreeSet<_> = entries
        .filter_map(|entry| loads::resolve(tree, entry))
        .collect();

    let is_inside = |path: &str| pattern!(r"^(src|lib|source)/").is_match(path);
    roots.extend(
        tree.paths()
            .filter(|path| is_inside(path) && is_usual_source(path))
            .map(String::from),
    );
    roots.retain(|path| !pattern!(TESTS).is_match(path) || declared.contains(path.as_str()));
    for test in with_tests {
        let is_under_test = |path: &String| {
            let (folder, _) = path.rsplit_once('/').unwrap_or_default();
            let is_its_own =
                test.starts_with(&format!("{}.", path.rsplit_once('.').unwrap_or_default().0));
            let is_apart_from_tests = with_tests
                .iter()
                .all(|other| !other.starts_with(&format!("{folder}/")));
            let is_plainly_of_tests =
                pattern!(r"/(__\w+__|tests|fixtures?)/|\.(test|spec)\.").is_match(path);
            is_inside(path) && !is_plainly_of_tests && (is_its_own || is_apart_from_tests)
        };
        roots.extend(
            loads::loaded_by(tree, test)
                .into_iter()
                .filter(is_under_test),
        );
    }
    let mut real = loads::closure(tree, roots, |path| !with_tests.contains(path));
    real.retain(|path| !with_tests.contains(path.as_str()) && !is_configuration(path));
    real
}

/// What the runner's configuration loads before the tests.
fn set_up_files(tree: &Tree, package: &Value) -> Vec<String> {
    let files = tree
        .paths()
        .filter(|path| is_configuration(path) && *path != "package.json");
    let mut settings: String = files.filter_map(|path| tree.text(path)).collect();
    settings += &serde_json::json!([
        package["jest"],
        package["mocha"],
        package["scripts"]["test"]
    ])
    .to_string();
    let words = pattern!(r"[\w./-]+")
        .find_iter(&settings)
        .map(|word| word.as_str());
    let named = words.filter(|word| {
        pattern!(r"(?i)(set-?up|matchers?|helpers?|bootstrap|hooks)[\w.-]*$").is_match(word)
    });
    named
        .filter(|word| word.contains(['.', '/']))
        .filter_map(|word| loads::resolve(tree, word))
        .collect()
}

/// The files outside the test paths that only serve the tests, and all that the other sources load.
fn helpers(
    tree: &Tree,
    test_files: &[String],
    test_paths: &BTreeSet<String>,
    sources: &BTreeSet<String>,
) -> (BTreeSet<String>, BTreeSet<String>) {
    let is_own_code = |path: &str| !test_paths.contains(path) && code_files::is_code(path);
    let functions = |path: &str| {
        let (file, functions) = read(tree, path)?;
        let named = functions
            .iter()
            .filter(|function| !function.name.is_empty());
        Some((
            functions.len(),
            named
                .map(|function| checks::only_asserts(&function.name, &file.text(&function.whole)))
                .collect::<Vec<_>>(),
        ))
    };
    let loads_other_code = |path: &str| {
        loads::loaded_by(tree, path)
            .iter()
            .any(|other| is_own_code(other))
    };
    let only_checks = |path: &str| {
        functions(path)
            .is_some_and(|(_, are_checks)| !are_checks.is_empty() && !are_checks.contains(&false))
    };
    let has_checks =
        |path: &str| functions(path).is_some_and(|(_, are_checks)| are_checks.contains(&true));
    let is_table =
        |path: &str| functions(path).is_some_and(|(all, _)| all == 0) && !loads_other_code(path);
    let looks_like_one =
        |path: &str| code_files::is_named_for_tests(path) || only_checks(path) || is_table(path);

    let loaded_by_test = |test: &String| {
        let mut loaded = loads::closure(tree, [test.clone()].into(), |path| {
            test_paths.contains(path)
        });
        loaded.retain(|path| is_own_code(path));
        loaded
    };
    let by_test: Vec<_> = test_files.iter().map(loaded_by_test).collect();
    let candidates: BTreeSet<_> = by_test.iter().flatten().collect();
    // A file that some test loads alone is under test, whatever its name, unless it asserts on
    // other code.
    let is_under_test = |path: &str| {
        let is_loaded_alone = by_test
            .iter()
            .any(|loaded| loaded.len() == 1 && loaded.contains(path));
        is_loaded_alone && !(has_checks(path) && loads_other_code(path))
    };
    let roots = candidates
        .into_iter()
        .filter(|path| looks_like_one(path) && !is_under_test(path))
        .cloned()
        .collect();
    let mut helpers = loads::closure(tree, roots, |path| {
        is_own_code(path) && looks_like_one(path)
    });
    helpers.retain(|path| is_own_code(path) && looks_like_one(path) && !is_under_test(path));

    let in_use = loads::closure(tree, sources - &helpers, |_| true);
    // A table that real code uses is real, and a second copy of it would be another object.
    helpers.retain(|path| !in_use.contains(path) || has_checks(path));
    (helpers, in_use)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CODE: &str = "exports.read = function (text) { return Number(text); };\n";

    fn layout(files: &[(&str, &str)]) -> Layout {
        Layout::find(
            &Tree::of(files),
            &serde_json::json!({"main": "lib/index.js"}),
        )
    }

    #[test]
    fn code_that_is_named_like_tests_is_source_and_may_grow() {
        let found = layout(&[
            (
                "lib/index.js",
                "require('./spec/read'); require('./ab-test');",
            ),
            ("lib/spec/read.js", CODE),
            ("lib/ab-test.js", CODE),
            ("lib/test.js", CODE),
            ("spec/aid.js", CODE),
            (
                "spec/a.js",
                "require('./aid'); require('../lib/test'); it('a', () => {});",
            ),
        ]);
        assert_eq!(
            Vec::from_iter(&found.sources),
            [
                "lib/ab-test.js",
                "lib/index.js",
                "lib/spec/read.js",
                "lib/test.js"
            ]
        );
        assert_eq!(found.test_files, ["spec/a.js"]);
        let discarded = regex::Regex::new(&found.discarded()).unwrap();
        assert_eq!(
            ["lib/spec/new.js", "lib/spec.js", "spec/new.js"].map(|path| discarded.is_match(path)),
            [false, false, true]
        );
    }

    #[test]
    fn assertions_and_tables_that_only_serve_the_tests_are_helpers() {
        let found = layout(&[
            ("lib/index.js", &format!("require('./units');{CODE}")),
            ("lib/units.js", "module.exports = [1];"),
            ("lib/rows.js", "module.exports = [2];"),
            (
                "lib/agree.js",
                "exports.agree = (a, b) => { require('assert').ok(a); assert.equal(a, b); };",
            ),
            (
                "test/a.js",
                "require('../lib'); require('../lib/units'); require('../lib/rows.js'); \
                 it('a', () => {});",
            ),
            (
                "test/b.js",
                "require('../lib'); require('../lib/agree'); it('b', () => {});",
            ),
        ]);
        assert_eq!(
            Vec::from_iter(found.helpers),
            ["lib/agree.js", "lib/rows.js"]
        );
        assert_eq!(
            Vec::from_iter(found.sources),
            ["lib/index.js", "lib/units.js"]
        );
    }
}
