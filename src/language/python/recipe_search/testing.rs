//! Repairs of a suite that does not start, or in which many tests fail.

use std::collections::BTreeSet;

use regex::Regex;

use super::{Failure, Rule, Step, adding, python};
use crate::base::text::pattern;
use crate::language::python::declared;
use crate::language::python::environment::usual_roots;

pub const RULES: &[Rule] = &[
    python::wrong_python,
    missing_module,
    module_off_the_path,
    missing_plugin,
    missing_fixture,
    async_tests,
    missing_program,
    same_file_names,
    stray_conftest,
    warnings_as_errors,
    imported_by_pytest,
    unknown_options,
];

/// Programs of the official image that are not among the plain ones.
const IMAGE_PROGRAMS: &str = "bzip2 c++ cc curl file g++ gcc getconf gpg hg ld ldd locale make \
                              openssl patch perl pkg-config ps ssh ssh-keygen svn tput unzip wget \
                              xz";

fn missing_module(failure: &Failure) -> Vec<Step> {
    let provider =
        |module: &str| declared::provider(failure.tree, module).filter(|name| name != failure.name);
    install(
        failure,
        "missing module",
        pattern!(r"No module named '(\w+)'"),
        &provider,
    )
}

fn missing_plugin(failure: &Failure) -> Vec<Step> {
    let sign = pattern!(
        r"(?:unrecognized arguments:|Unknown config option:|Unknown pytest\.mark\.) ?([\w-]+)"
    );
    let mark = pattern!(r"'(\w+)' not found in `markers`");
    let plugin = |sign: &str| {
        declared::plugin_with(sign).or_else(|| declared::plugin_with(&format!("@{sign}")))
    };
    [sign, mark]
        .into_iter()
        .flat_map(|pattern| install(failure, "missing plugin", pattern, &plugin))
        .collect()
}

fn missing_fixture(failure: &Failure) -> Vec<Step> {
    install(
        failure,
        "missing fixture",
        pattern!(r"fixture '(\w+)' not found"),
        &declared::plugin_with,
    )
}

/// Proposes to install all that is missing at once, and then each alone, in case one of them spoils
/// it.
fn install(
    failure: &Failure,
    rule: &'static str,
    sign: &Regex,
    source: &dyn Fn(&str) -> Option<String>,
) -> Vec<Step> {
    let signs: BTreeSet<_> = sign
        .captures_iter(&failure.text)
        .map(|found| found.extract::<1>())
        .collect();
    let found: Vec<_> = signs
        .into_iter()
        .filter_map(|(cause, [name])| Some((cause, source(name)?)))
        .collect();
    let step = |found: &[(&str, String)]| {
        let names: BTreeSet<_> = found.iter().map(|(_, name)| name).collect();
        let (cause, _) = found.first()?;
        Some(Step::new(rule, cause, adding("more_requirements", names)))
    };
    [&found[..]]
        .into_iter()
        .chain(found.chunks(1))
        .filter_map(step)
        .collect()
}

fn module_off_the_path(failure: &Failure) -> Vec<Step> {
    let step = |found: regex::Captures| {
        let ends = [
            format!("/{}.py", &found[1]),
            format!("/{}/__init__.py", &found[1]),
        ];
        let folders = failure
            .tree
            .paths()
            .filter_map(|path| ends.iter().find_map(|end| path.strip_suffix(end)));
        let folder = folders
            .filter(|folder| !declared::is_aside(&format!("{folder}/")))
            .min_by_key(|folder| folder.len())?;
        let change = if declared::is_in_test_folder(&format!("{folder}/"))
            || declared::is_packaged(failure.tree)
        {
            adding(
                "more_pytest_args",
                [
                    "-o".into(),
                    format!("pythonpath={}", shlex::try_quote(folder).ok()?),
                ],
            )
        } else {
            adding(
                "import_roots",
                usual_roots(failure.tree)
                    .iter()
                    .map(|root| format!("./{root}"))
                    .chain([folder.into()]),
            )
        };
        Some(Step::new("module off the import path", &found[0], change))
    };
    pattern!(r"No module named '(\w+)'")
        .captures_iter(&failure.text)
        .filter_map(step)
        .take(3)
        .collect()
}

fn async_tests(failure: &Failure) -> Vec<Step> {
    let mut change = adding("more_requirements", ["pytest-asyncio"]);
    change.extend(adding("more_pytest_args", ["-o", "asyncio_mode=auto"]));
    step_if_found(
        failure,
        "async tests",
        pattern!(r"async def function|requested an async fixture"),
        change,
    )
}

fn missing_program(failure: &Failure) -> Vec<Step> {
    let sign =
        pattern!(r"No such file or directory: b?'([\w+-]+)'|([\w+-]+): (?:command )?not found");
    let step = |found: regex::Captures| {
        let name = found.get(1).or(found.get(2))?.as_str();
        let is_in_image = IMAGE_PROGRAMS.split_whitespace().any(|known| known == name);
        is_in_image.then(|| Step::new("missing program", &found[0], adding("programs", [name])))
    };
    sign.captures_iter(&failure.text).filter_map(step).collect()
}

fn same_file_names(failure: &Failure) -> Vec<Step> {
    let sign = pattern!(r"use a unique basename|ImportPathMismatchError");
    step_if_found(
        failure,
        "test files of one name",
        sign,
        adding("more_pytest_args", ["--import-mode=importlib"]),
    )
}

/// A `conftest.py` that serves something else, such as benchmarks, stops pytest for want of its own
/// plugins.
fn stray_conftest(failure: &Failure) -> Vec<Step> {
    let step = |found: regex::Captures| {
        let change = || adding("more_pytest_args", [format!("--ignore={}", &found[1])]);
        (!declared::is_in_test_folder(&found[1]))
            .then(|| Step::new("stray conftest", &found[0], change()))
    };
    pattern!(r"conftest' from '[^']*/testbed/([\w./-]+/)conftest\.py'")
        .captures_iter(&failure.text)
        .filter_map(step)
        .collect()
}

fn warnings_as_errors(failure: &Failure) -> Vec<Step> {
    let sign = pattern!(r"(?m)^(E +)?[\w.]*Warning: .{0,60}");
    step_if_found(
        failure,
        "warnings as errors",
        sign,
        adding("more_pytest_args", ["-W", "default"]),
    )
}

/// Older releases load less before the tests start.
fn imported_by_pytest(failure: &Failure) -> Vec<Step> {
    let change = adding("override_requirements", ["pytest<8.4"]);
    step_if_found(
        failure,
        "imported by pytest",
        pattern!("pytest itself imports it"),
        change,
    )
}

fn unknown_options(failure: &Failure) -> Vec<Step> {
    let sign = pattern!(
        r"unrecognized arguments: \S+|Error importing plugin|Unknown config option|not found in `markers`"
    );
    step_if_found(
        failure,
        "unknown options",
        sign,
        adding("more_pytest_args", ["-o", "addopts="]),
    )
}

fn step_if_found(
    failure: &Failure,
    rule: &'static str,
    sign: &Regex,
    change: toml::Table,
) -> Vec<Step> {
    sign.find(&failure.text)
        .map(|found| Step::new(rule, found.as_str(), change))
        .into_iter()
        .collect()
}
