//! Tries faults of a Python project, each in a fork of one process.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::{Value, json};

use crate::base::fault::fail;
use crate::base::text;
use crate::environment::PythonEnvironment;
use crate::grading::bug::FaultLab;
use crate::language::python::code::module_name;
use crate::language::python::probe::TestRunner;
use crate::task::PytestPlan;

/// All faults of a lab together take at most as long as so many runs of the tests.
const RUNS: u32 = 12;

pub fn run(
    lab: &FaultLab,
    environment: &PythonEnvironment,
    plan: &PytestPlan,
    mut job: Value,
) -> Result<Value> {
    let mut lines = BTreeMap::<&str, Vec<usize>>::new();
    for suspect in lab.functions {
        let file = lab.code.file_of(suspect.function);
        let body = &lab.code.functions[suspect.function].body;
        lines
            .entry(&file.path)
            .or_default()
            .extend(file.line(body.start)..=file.line(body.end));
    }
    let modules = lines
        .keys()
        .map(|path| module_name(path, &environment.recipe.import_roots));
    job["probe"] = json!("bugs");
    job["select"] = json!(lab.tests);
    job["seconds"] = json!(lab.limits.suite_seconds.saturating_mul(RUNS));
    job["modules"] = json!(Vec::from_iter(modules));
    job["restored"] = json!(lines);
    job["sources"] = json!(Vec::from_iter(lab.code.files.iter().map(|file| &file.path)));
    job["originals"] = json!(plan.runner.originals);
    let runner = TestRunner {
        machine: lab.machine,
        environment,
        limits: lab.limits,
    };
    let report = runner.probe(&lab.with_tests(), job)?;
    let Some(found) = report.bugs else {
        let cause = text::last_lines(&report.output, 1);
        let log = lab.machine.cache.log("bugs", &report.output);
        fail!(Broken, "faults cannot be tried in it: {cause} ({log})");
    };
    Ok(found)
}
