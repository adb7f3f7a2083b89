//! Takes what some tests need out of a project, by a probe that reads the code with Python's own
//! parser.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::probe::{TestRunner, TracedTest};
use super::test_suite;
use crate::base::fault::fail;
use crate::base::text;
use crate::base::tree::Tree;
use crate::sandbox::{Job, runtime};

/// Python files by their paths, and where the extraction starts.
#[derive(Default)]
pub struct Request<'a> {
    pub sources: Vec<&'a str>,
    pub suite: Vec<&'a str>,
    /// The files of the suite that stay as they are.
    pub whole: Vec<&'a str>,
    pub tests: &'a [&'a TracedTest],
    /// The first lines of the functions that the tests run. With none, no source is trimmed.
    pub ran: Option<Vec<(&'a str, usize)>>,
}

pub struct Extracted {
    pub files: Tree,
    pub reached: Vec<Reached>,
}

/// A name that the tests take from a module of the sources, or with no name the module itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reached {
    pub module: String,
    pub name: String,
    /// Where it is defined, and as what.
    pub path: String,
    pub defined_as: String,
}

/// A range of lines: the path, the first line and the last.
pub type Stretch = (String, usize, usize);

pub fn extract(runner: &TestRunner, tree: &Tree, request: &Request) -> Result<Extracted> {
    let (reached, logs) = probe(runner, tree, request, None)?;
    Ok(Extracted {
        files: logs.below("files/"),
        reached,
    })
}

/// For each draft, what its extraction would keep of the sources. The files are those of `request`.
pub fn foresee(
    runner: &TestRunner,
    tree: &Tree,
    request: &Request,
    drafts: &[Request],
) -> Result<Vec<Vec<Stretch>>> {
    let starts = drafts.iter().map(Request::start).collect();
    let (kept, _) = probe(runner, tree, request, Some(starts))?;
    Ok(kept)
}

/// All that the `test_files` of a tree take from the rest of it.
pub fn reached(runner: &TestRunner, tree: &Tree, test_files: &Tree) -> Result<Vec<Reached>> {
    let (suite, sources): (Vec<_>, _) = tree
        .paths()
        .filter(|path| path.ends_with(".py"))
        .partition(|path| test_files.contains(path));
    Ok(extract(
        runner,
        tree,
        &Request {
            sources,
            whole: suite.clone(),
            suite,
            ..Request::default()
        },
    )?
    .reached)
}

impl Request<'_> {
    fn start(&self) -> Value {
        let tests = self.tests.iter().map(|test| {
            (
                &test.file,
                test_suite::classes(test).first().copied(),
                &test.name,
            )
        });
        json!({"tests": tests.collect::<BTreeSet<_>>(), "ran": self.ran})
    }
}

fn probe<T: DeserializeOwned>(
    runner: &TestRunner,
    tree: &Tree,
    request: &Request,
    drafts: Option<Value>,
) -> Result<(T, Tree)> {
    let Request {
        sources,
        suite,
        whole,
        ..
    } = request;
    let start = request.start();
    let request = json!({
        "sources": sources,
        "suite": suite,
        "whole": whole,
        "tests": start["tests"],
        "ran": start["ran"],
        "drafts": drafts,
        "import_roots": runner.environment.recipe.import_roots,
    });
    let mut probe = runtime::pytest_probe();
    probe.put("request.json", request.to_string());
    let script = "exec python -E -s -S -B -W ignore -m taskmine_probe.extract";
    let limits = runner.limits;
    let code = tree.filter(|path| path.ends_with(".py"));
    let job = Job::new(
        script,
        &code,
        &probe,
        limits.build_seconds,
        limits.memory_megabytes,
    );
    let finished = runner.machine.sandbox.run(runner.environment, &job)?;
    let Some(result) = finished.logs.bytes("result.json") else {
        let cause = text::last_lines(&finished.output, 1);
        let log = runner.machine.cache.log("extract", &finished.output);
        fail!(
            Broken,
            "its code cannot be taken apart: {cause}; mine it with --kinds feature ({log})"
        );
    };
    Ok((serde_json::from_slice(result)?, finished.logs))
}
