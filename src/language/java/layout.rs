//! Which files of a Maven project are real code, and which are its tests'.

use std::collections::BTreeSet;

use anyhow::Result;

use super::reactor::Reactor;
use crate::base::code_files::is_named_for_tests;
use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::answers::stem;
use crate::language::suite::{ProjectFiles, is_usual_source};
use crate::task::{SuiteModule, SuitePlan};

pub fn read(tree: &Tree) -> Result<ProjectFiles> {
    let reactor = Reactor::read(tree)?;
    let all = reactor.modules();
    let is_built = |path: &str| {
        all.iter()
            .any(|module| path.starts_with(&format!("{}target/", module.folder)))
    };
    let tree = tree.filter(|path| !is_built(path) && !path.ends_with(".class"));

    let is_run = |path: &&str| {
        all.iter().any(|module| path.starts_with(&module.tests)) && is_test_class(&tree, path)
    };
    let files: Vec<_> = tree.paths().filter(is_run).map(String::from).collect();
    if files.is_empty() {
        fail!(
            Unsuitable,
            "it has no tests: no module has a class such as FooTest in src/test/java"
        );
    }
    let modules = tested_and_needed(&all, &files);
    let folders: BTreeSet<_> = modules
        .iter()
        .map(|module| module.folder.as_str())
        .collect();

    let mut test_folders = Vec::new();
    let mut source_folders = Vec::new();
    for module in &modules {
        let is_real = |folder: &str| !is_named_for_tests(folder);
        if is_real(&module.folder) || reactor.is_used_by_real_code(&module.folder, &is_real) {
            test_folders.extend([module.tests.clone(), format!("{}src/test/", module.folder)]);
            source_folders.extend(
                module
                    .sources
                    .first()
                    .filter(|_| is_usual_source(&format!("{}A.java", module.folder))),
            );
        } else {
            test_folders.push(module.folder.clone());
        }
    }
    test_folders.dedup();
    let is_below = |path: &str, folder: &String| path.starts_with(folder);
    let is_of_tests = |path: &&str| {
        pattern!(r"(^|/)pom\.xml$").is_match(path)
            || test_folders.iter().any(|folder| is_below(path, folder))
    };
    let is_source = |path: &&str| {
        path.ends_with(".java")
            && !is_of_tests(path)
            && source_folders.iter().any(|folder| is_below(path, folder))
    };
    let discarded = test_folders
        .iter()
        .map(|folder| format!("|^{}", regex::escape(folder)));
    Ok(ProjectFiles {
        language: "java",
        least_version: reactor.least_version(&folders),
        dependencies: reactor.dependencies(&folders),
        packages: Vec::new(),
        suite: SuitePlan {
            runner: "java".into(),
            files,
            discarded: format!(
                r"(^|/)(pom\.xml$|\.mvn/|taskmine/|junit-platform\.properties$|META-INF/services/(org\.(junit|testng)|javax\.annotation))|\.class${}",
                discarded.collect::<String>()
            ),
            modules: modules.clone(),
            ..SuitePlan::default()
        },
        test_paths: tree.paths().filter(is_of_tests).map(String::from).collect(),
        sources: tree.paths().filter(is_source).map(String::from).collect(),
        helpers: BTreeSet::new(),
        tree,
        command: "check-examples --run {file}".into(),
    })
}

/// Surefire runs the classes with these names.
fn is_test_class(tree: &Tree, path: &str) -> bool {
    let is_named = pattern!(r"(/Test\w*|Tests?|TestCase)\.java$").is_match(path);
    let is_abstract = |text: String| {
        let mut classes =
            pattern!(r"\babstract\s+(?:public\s+)?class\s+(\w+)").captures_iter(&text);
        classes.any(|class| class[1] == *stem(path))
    };
    is_named && !tree.text(path).is_none_or(is_abstract)
}

/// The modules that have tests, and those that these use.
fn tested_and_needed(all: &[SuiteModule], test_files: &[String]) -> Vec<SuiteModule> {
    let has_tests = |module: &&SuiteModule| {
        test_files
            .iter()
            .any(|file| file.starts_with(&module.tests))
    };
    let mut waiting: Vec<_> = all.iter().filter(has_tests).collect();
    let mut folders = BTreeSet::new();
    while let Some(module) = waiting.pop() {
        if folders.insert(&module.folder) {
            waiting.extend(
                all.iter()
                    .filter(|other| module.needs.contains(&other.folder)),
            );
        }
    }
    all.iter()
        .filter(|module| folders.contains(&module.folder))
        .cloned()
        .collect()
}

#[test]
fn modules_share_one_manifest_that_brings_no_release_of_the_project() {
    let module = |name: &str, uses: &str| {
        format!(
            "\u{feff}<project>\r\n<parent><groupId>g</groupId><artifactId>top</artifactId></parent>\
             <artifactId> {name} </artifactId><dependencies>{uses}</dependencies></project>"
        )
    };
    let uses = |group: &str, name: &str| {
        format!(
            "<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId><scope>test</scope></dependency>"
        )
    };
    let top = "<project><groupId>g</groupId><artifactId>top</artifactId><properties><java.version>21</java.version></properties>\
               <modules><module>core</module><module>test-util</module><module>bench</module></modules></project>";
    let files = read(&Tree::of(&[
        ("pom.xml", top),
        (
            "core/pom.xml",
            &module("core", &uses("${project.groupId}", "util")),
        ),
        ("core/src/main/java/A.java", ""),
        ("core/src/test/java/ATest.java", ""),
        (
            "core/src/test/java/BaseTest.java",
            "abstract class BaseTest {}",
        ),
        (
            "test-util/pom.xml",
            &module("util", &uses("junit", "junit")),
        ),
        ("test-util/src/main/java/Asserts.java", ""),
        ("bench/pom.xml", &module("bench", &uses("h", "huge"))),
    ]))
    .unwrap();
    assert_eq!(files.suite.files, ["core/src/test/java/ATest.java"]);
    assert_eq!(
        Vec::from_iter(&files.sources),
        ["core/src/main/java/A.java"]
    );
    assert!(files.is_of_tests("test-util/src/main/java/Asserts.java"));
    assert_eq!(files.least_version, "21");
    let manifest = files.dependencies.text("pom.xml").unwrap();
    assert_eq!(manifest.matches("<dependency>").count(), 1, "{manifest}");
    assert!(
        manifest.contains("<exclusion><groupId>g</groupId><artifactId>core<"),
        "{manifest}"
    );
}
