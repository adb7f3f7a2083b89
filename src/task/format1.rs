//! Reads the task folders of format 1. They stay on disk as they are, and keep the grader that they
//! carry.

use std::path::Path;

use anyhow::{Context as _, Result};
use serde_json::{Map, Value, json};

use super::damage::{read_filled, size_of};
use super::{
    CUSTOMERS, Difficulty, Evidence, FORMAT_VERSION, Originals, PLAN, SCENARIOS, SOLUTION,
    TEST_FILES, WORKSPACE,
};
use crate::config::KindName;
use crate::task::Grader;

pub const GRADER_VERSION: u32 = 1;

const LOCK: &str = "environment/requirements.lock";
const RECIPE: &str = "environment/recipe.json";
const IN_EVERY_TASK: [&str; 4] = [
    "NOTICE",
    "environment/Dockerfile",
    "solution/solve.sh",
    "tests/test.sh",
];

/// A package in a task's `tests` folder, and its files.
type Package = (&'static str, &'static str);

const SHARED: Package = (
    "taskmine_grader",
    "__init__.py confine.py places.py submission.py verdict.py",
);
const PYTEST_GRADER: &[Package] = &[(
    "taskmine_grader",
    "__init__.py __main__.py clock.py confine.py equality.py install.py outcome.py places.py \
runner.py submission.py suite.py tripwires.py verdict.py",
)];
const SUITE_GRADER: &[Package] = &[
    SHARED,
    (
        "taskmine_suite",
        "__init__.py __main__.py cargo.py marker.cjs mocha.cjs node.mjs node.py runners.py shop.py \
tape.cjs",
    ),
];
const SERVICE_GRADER: &[Package] = &[
    SHARED,
    (
        "taskmine_service",
        "__init__.py __main__.py client.py dockerfile.py engine.py expect.py play.py process.py \
template.py",
    ),
    ("taskmine_launch", "__init__.py __main__.py servers.py"),
];
const AGENT_GRADER: &[Package] = &[
    SHARED,
    (
        "taskmine_agent",
        "__init__.py __main__.py beside.py talk.py",
    ),
    (
        "taskmine_business",
        "__init__.py __main__.py api.py client.py faults.py gateway.py office.py scripted.py \
         store.py upstream.py visit.py voiced.py web.py",
    ),
];

/// Turns the evidence of format 1 into that of today's format.
pub fn upgrade_evidence(evidence: &mut Value) {
    evidence["format_version"] = FORMAT_VERSION.into();
    evidence["grader_version"] = GRADER_VERSION.into();
    evidence["grader"] = json!(grader_of(evidence));
    evidence["judged_outside"] = false.into();
    // The release read these as optional.
    let kind = serde_json::from_value(evidence["kind"].clone()).unwrap_or(KindName::Feature);
    let lines = evidence["solution"]["lines"].as_u64().unwrap_or_default() as usize;
    fill(
        evidence,
        "difficulty",
        json!(Difficulty::of(kind, lines, None)),
    );
    fill(evidence, "statement_characters", json!(0));
    fill(&mut evidence["tests"], "checks", json!(0));
    if let Some(strong) = evidence.pointer_mut("/gates/strong") {
        fill(strong, "spared", json!([]));
    }
}

/// A plan of format 1, in today's format. It is only read: the task's own grader gets the stored
/// file.
pub fn upgrade_plan(mut plan: Map<String, Value>, evidence: &Evidence) -> Value {
    plan.insert("grader".into(), json!(evidence.grader));
    plan.insert("kind".into(), json!(evidence.kind));
    plan.insert("free_tests".into(), json!([]));
    if let Some(pytest) = plan.get_mut("runner").and_then(Value::as_object_mut) {
        pytest.insert("originals".into(), json!(Originals::default()));
    }
    if let Some(suite) = plan.get_mut("suite").and_then(Value::as_object_mut) {
        suite.insert("helpers".into(), json!({}));
    }
    plan.into()
}

fn fill(object: &mut Value, field: &str, default: Value) {
    if let Some(fields) = object.as_object_mut() {
        fields.entry(field).or_insert(default);
    }
}

/// Format 1 names no grader. Each but pytest has a field of its own in the evidence.
fn grader_of(evidence: &Value) -> Grader {
    let marks = [
        ("service", Grader::Scenarios),
        ("agent", Grader::Conversations),
        ("runner", Grader::Suite),
    ];
    let marked = marks
        .into_iter()
        .find(|(field, _)| !evidence[field].is_null());
    marked.map_or(Grader::Pytest, |(_, grader)| grader)
}

/// Format 1 has no checksums. So each file must be there, and readable as what it is.
pub fn check_files(folder: &Path, evidence: &Evidence) -> Result<()> {
    for path in IN_EVERY_TASK {
        read_filled(folder, path)?;
    }
    for path in grader_files(evidence) {
        read_filled(folder, &path)?;
    }
    check_json(folder, RECIPE)?;
    git2::Diff::from_buffer(&read_filled(folder, SOLUTION)?).context(SOLUTION)?;

    let plan = super::parse_plan(&read_filled(folder, PLAN)?, evidence)?;
    if !plan.workspace.is_empty() {
        check_archive(folder, WORKSPACE)?;
    }
    // Only a task that pytest grades is sure to need a package.
    if evidence.grader == Grader::Pytest {
        read_filled(folder, LOCK)?;
    } else {
        size_of(folder, LOCK)?;
    }
    match evidence.grader {
        Grader::Scenarios => check_json(folder, SCENARIOS),
        Grader::Conversations => check_json(folder, CUSTOMERS),
        Grader::Pytest | Grader::Suite => check_archive(folder, TEST_FILES),
    }
}

fn grader_files(evidence: &Evidence) -> impl Iterator<Item = String> {
    let packages = match evidence.grader {
        Grader::Pytest => PYTEST_GRADER,
        Grader::Suite => SUITE_GRADER,
        Grader::Scenarios => SERVICE_GRADER,
        Grader::Conversations => AGENT_GRADER,
    };
    packages.iter().flat_map(|(package, files)| {
        files
            .split(' ')
            .map(move |file| format!("tests/{package}/{file}"))
    })
}

fn check_json(folder: &Path, path: &'static str) -> Result<()> {
    serde_json::from_slice::<serde::de::IgnoredAny>(&read_filled(folder, path)?).context(path)?;
    Ok(())
}

/// gzip has a checksum of its own.
fn check_archive(folder: &Path, path: &'static str) -> Result<()> {
    let packed = read_filled(folder, path)?;
    std::io::copy(
        &mut flate2::read::GzDecoder::new(&packed[..]),
        &mut std::io::sink(),
    )
    .context(path)?;
    Ok(())
}
