//! Which files of a Go project are real code, and which are its tests'.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use gomod_parser::GoMod;

use crate::base::code_files::is_named_for_tests;
use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::base::tree::{Tree, folder_of};
use crate::environment::toolchain::go;
use crate::language::answers::data::{self, Names};
use crate::language::suite::{ProjectFiles, is_usual_source};
use crate::task::SuitePlan;

type Modules = BTreeMap<String, GoMod>;

pub fn read(tree: &Tree) -> Result<ProjectFiles> {
    let modules = tested_modules(tree)?;
    let is_built = |path: &str| {
        path.ends_with(".go")
            && !pattern!(r"(^|/)(vendor/|testdata/|[._])").is_match(path)
            && modules.contains_key(module_of(tree, path))
            && !says(tree, path, pattern!(r"(?m)^//(go:| \+)build ignore"))
    };
    let code = tree.filter(is_built);
    let helper_folders = helper_folders(&code, &modules);
    let is_test_code =
        |path: &str| path.ends_with("_test.go") || helper_folders.contains(folder_of(path));
    let tests = code.filter(is_test_code);
    let real_code = code.filter(|path| !is_test_code(path));

    let steering = pattern!(r"(^|/)(go\.(mod|sum|work|work\.sum)$|testdata/)|_test\.go$");
    let mut test_paths: BTreeSet<_> = tests.paths().map(String::from).collect();
    test_paths.extend(
        tree.paths()
            .filter(|path| steering.is_match(path))
            .map(String::from),
    );
    test_paths.extend(data::of_tests(
        tree,
        &Names::of_code(&tests),
        &Names::of_code(&real_code),
    ));

    let generated = pattern!(r"(?m)^// Code generated .* DO NOT EDIT\.");
    let sources = real_code
        .paths()
        .filter(|path| is_usual_source(path) && !says(tree, path, generated));
    let has_tests = |path: &&str| {
        path.ends_with("_test.go") && says(tree, path, pattern!(r"(?m)^func (Test|Example|Fuzz)"))
    };
    let files: Vec<_> = tests.paths().filter(has_tests).map(String::from).collect();
    if files.is_empty() {
        fail!(
            Unsuitable,
            "it has no tests: no file whose name ends in _test.go holds one"
        );
    }
    let helpers = helper_folders
        .iter()
        .map(|folder| format!("|^{}[^/]*$", regex::escape(folder)));
    let command = if modules.len() > 1 {
        "go test \"./$(dirname {file})\""
    } else {
        "go test ./..."
    };
    Ok(ProjectFiles {
        language: "go",
        least_version: go::least_version(tree),
        dependencies: tree.filter(|path| !path.ends_with(".go") || code.contains(path)),
        packages: vec!["gcc".into(), "libc6-dev".into()],
        suite: SuitePlan {
            runner: "go".into(),
            files,
            discarded: format!(
                "{steering}|(^|/)(vendor/|taskmine_){}",
                helpers.collect::<String>()
            ),
            ..SuitePlan::default()
        },
        test_paths,
        sources: sources.map(String::from).collect(),
        helpers: BTreeSet::new(),
        tree: tree.clone(),
        command: command.into(),
    })
}

/// The name in a file's package clause.
pub fn package_of(source: &str) -> String {
    let clause = pattern!(r"(?m)^\x{feff}?package (\w+)").captures(source);
    clause.map(|found| found[1].to_owned()).unwrap_or_default()
}

fn says(tree: &Tree, path: &str, form: &regex::Regex) -> bool {
    tree.text(path).is_some_and(|text| form.is_match(&text))
}

/// The folder of the nearest `go.mod` above a file.
fn module_of<'a>(tree: &Tree, path: &'a str) -> &'a str {
    let mut folders = path.rmatch_indices('/').map(|(slash, _)| &path[..=slash]);
    folders
        .find(|folder| tree.contains(&format!("{folder}go.mod")))
        .unwrap_or_default()
}

/// The members that have tests, and those that these require. The others may depend on much.
fn tested_modules(tree: &Tree) -> Result<Modules> {
    let mut modules = go::members(tree);
    if !modules.contains_key("") {
        fail!(
            Broken,
            "it has no go.mod that can be read; `go mod edit -fmt` names a faulty line"
        );
    }
    let tests = tree.paths().filter(|path| path.ends_with("_test.go"));
    let tested: BTreeSet<_> = tests.map(|path| module_of(tree, path)).collect();
    let requirements = tested
        .iter()
        .filter_map(|folder| modules.get(*folder))
        .flat_map(|module| &module.require);
    let required: BTreeSet<_> = requirements
        .map(|each| each.module.module_path.clone())
        .collect();
    modules.retain(|folder, module| {
        folder.is_empty() || tested.contains(&**folder) || required.contains(&module.module)
    });
    Ok(modules)
}

/// The packages that only serve the tests of others: no real code imports them, and they are
/// internal or named for tests.
fn helper_folders(code: &Tree, modules: &Modules) -> BTreeSet<String> {
    // For the folder of each package, the files outside it that import it.
    let mut importers = BTreeMap::<String, Vec<&str>>::new();
    for path in code.paths() {
        for import in go::imports(&code.text(path).unwrap_or_default()) {
            let folder = imported_folder(&import, modules);
            if let Some(folder) = folder.filter(|folder| folder != folder_of(path)) {
                importers.entry(folder).or_default().push(path);
            }
        }
    }
    importers.retain(|folder, _| {
        is_named_for_tests(folder) || pattern!("(^|/)internal/").is_match(folder)
    });
    let mut helpers = BTreeSet::<String>::new();
    loop {
        let is_of_tests =
            |path: &&str| path.ends_with("_test.go") || helpers.contains(folder_of(path));
        let serving = importers
            .iter()
            .filter(|(_, paths)| paths.iter().all(is_of_tests));
        let wider: BTreeSet<_> = serving.map(|(folder, _)| folder.clone()).collect();
        if wider == helpers {
            return helpers;
        }
        helpers = wider;
    }
}

fn imported_folder(import: &str, modules: &Modules) -> Option<String> {
    let import = format!("{import}/");
    let within = |(folder, module): (&String, &GoMod)| {
        let rest = import.strip_prefix(&module.module)?.strip_prefix('/')?;
        Some((rest.len(), format!("{folder}{rest}")))
    };
    let (_, folder) = modules.iter().filter_map(within).min()?;
    Some(folder)
}

#[test]
fn a_workspace_has_its_tested_members_and_helpers_are_the_tests() {
    let test = "package t\nimport (\n\"a.org/m/internal/cases\"\n\"a.org/m/internal/real\"\n)\nfunc TestA() {}";
    let files = read(&Tree::of(&[
        (
            "go.work",
            "go 1.22\r\nuse (\r\n\t.\r\n\t./tests\r\n\t./cloud\r\n)\r\n",
        ),
        ("go.mod", "\u{feff}module a.org/m\r\n\r\ngo 1.21\r\n"),
        ("m.go", "package m\nimport \"a.org/m/internal/real\""),
        ("internal/real/r.go", "package real"),
        ("internal/cases/c.go", "package cases"),
        ("tests/go.mod", "module a.org/tests"),
        ("tests/m_test.go", test),
        ("cloud/go.mod", "module a.org/cloud"),
        ("cloud/c.go", "package cloud\nimport \"b.org/huge\""),
    ]))
    .unwrap();
    assert_eq!(
        Vec::from_iter(&files.sources),
        ["internal/real/r.go", "m.go"]
    );
    assert!(files.is_of_tests("internal/cases/c.go") && !files.dependencies.contains("cloud/c.go"));
    assert_eq!(files.least_version, "1.22");
}
