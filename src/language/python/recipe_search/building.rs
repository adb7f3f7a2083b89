//! Repairs of a project that does not build, or whose dependencies do not resolve.

use std::collections::BTreeSet;

use jiff::ToSpan as _;
use toml::toml;

use super::{Failure, Rule, Step, adding, python};
use crate::base::text::pattern;
use crate::config::requirement::requirement_name;
use crate::language::python::declared;
use crate::language::python::environment::{plain_words, usual_roots};

pub const RULES: &[Rule] = &[
    python::wrong_python,
    missing_build_module,
    unbuildable_dependency,
    failing_own_build,
    conflict,
];

/// Distributions that need a compiler and headers, and the ready-made ones of the same makers.
const BINARY_VARIANTS: [(&str, &str); 1] = [("psycopg2", "psycopg2-binary")];

fn missing_build_module(failure: &Failure) -> Vec<Step> {
    let step = |found: regex::Captures| {
        let name = declared::provider(failure.tree, &found[1])?;
        Some(Step::new(
            "missing build module",
            &found[0],
            adding("build_requirements", [name]),
        ))
    };
    pattern!(r"No module named '(\w+)")
        .captures_iter(&failure.text)
        .filter_map(step)
        .collect()
}

/// A dependency has no wheel for this Python. Another version or another Python may have one, or
/// the tests may do without it.
fn unbuildable_dependency(failure: &Failure) -> Vec<Step> {
    let sign = pattern!(r"its dependency ([\w.-]+) (does not install|has no wheel)");
    let Some(found) = sign.captures(&failure.text) else {
        return Vec::new();
    };
    let cause = &found[0];
    let name = &found[1];
    let step = |change| Step::new("dependency does not build", cause, change);
    let without = adding("without_requirements", [name]);

    let mut steps = Vec::new();
    if let Some((_, binary)) = BINARY_VARIANTS.iter().find(|(plain, _)| *plain == name) {
        let mut replacement = without.clone();
        replacement.extend(adding("more_requirements", [*binary]));
        steps.push(step(replacement));
    }
    steps.push(step(adding("override_requirements", [name])));
    if failure.python > 8 && declared::is_run_time_need(failure.tree, name) {
        steps.push(python::change_to(failure.python - 1, cause));
    }
    steps.push(step(without));
    steps
}

/// A build that lacks a header, a tool or a file. The project's Python code may well run without
/// it.
fn failing_own_build(failure: &Failure) -> Vec<Step> {
    let lack = pattern!(concat!(
        r"(?i)[\w/.-]+\.h(pp)?: No such file|command '[^']+' failed|no such file or directory: '[^']+'",
        r"|(can't|cannot|could not) find (rust|cargo|cmake|a c compiler)|(cargo|cmake|npm|pg_config)\b.*not (found|installed)",
        r"|not a git repository|unable to detect version|readme (file|path).* does not exist"
    ));
    let found = lack
        .find(&failure.text)
        .filter(|_| failure.text.contains("it does not install"));
    found
        .map(|found| without_build(failure, found.as_str()))
        .into_iter()
        .collect()
}

pub fn without_build(failure: &Failure, cause: &str) -> Step {
    let roots = usual_roots(failure.tree)
        .into_iter()
        .map(|root| format!("./{root}"));
    Step::new(
        "missing header, tool or file",
        cause,
        adding("import_roots", roots),
    )
}

fn conflict(failure: &Failure) -> Vec<Step> {
    let text = plain_words(&failure.text);
    if !text.contains("do not resolve") {
        return Vec::new();
    }
    let is_other = |name: &String| name != failure.name && name != "python";
    let names = |pattern: &regex::Regex| -> BTreeSet<_> {
        pattern
            .captures_iter(&text)
            .filter_map(|found| requirement_name(&found[1]))
            .filter(is_other)
            .collect()
    };
    let absent = names(pattern!(r"([\w.-]+) was not found in the package registry"));
    let too_new = names(pattern!(r"there (?:are|is) no versions? of ([\w.-]+)"));
    let pinned = names(pattern!(
        r"(?:you require|depends on|version of|only) ([\w.-]+)(?:\[[^\]]*\])?[=<>~]"
    ));

    let mut steps = Vec::new();
    let step = |rule, change| Step::new(rule, "do not resolve", change);
    let optional = |names: BTreeSet<String>| {
        let names: Vec<_> = names
            .into_iter()
            .filter(|name| !declared::is_run_time_need(failure.tree, name))
            .collect();
        (!names.is_empty()).then(|| {
            step(
                "requirement not on the index",
                adding("without_requirements", names),
            )
        })
    };
    if !absent.is_empty() {
        return optional(absent).into_iter().collect();
    }
    if let Ok(later) = failure.date.checked_add(6.months())
        && (!too_new.is_empty() || text.contains("only "))
    {
        let later = later.to_string();
        steps.push(step(
            "requirement newer than the source",
            toml! { date = later },
        ));
    }
    steps.extend(pinned.into_iter().map(|name| {
        step(
            "conflicting versions",
            adding("override_requirements", [name]),
        )
    }));
    steps.extend(optional(too_new));
    steps
}
