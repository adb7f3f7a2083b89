//! All that the page shows of one task, packed so that the browser reads it only when the task is
//! opened.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderStringWriter;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use super::test_code::Parsed;
use super::tests_shown::Shown;
use super::{markdown, tests_shown};
use crate::base::text;
use crate::base::text::pattern;
use crate::set::score::Scores;
use crate::task;
use crate::task::{Evidence, Grader, Sketch};

const MAX_DIFF_LINES: usize = 5000;
const MAX_GUARDS: usize = 50;

pub struct Detail {
    /// The details as JSON, compressed with gzip and encoded in Base64.
    pub packed: String,
    /// The names of the task's interfaces and tests, one on each line, for the page's search.
    pub names: String,
}

pub fn of(folder: &Path, scores: &[Scores], parsed: &Parsed) -> Result<Detail> {
    crate::base::interrupt::check()?;
    let evidence = Evidence::read(folder)?;
    let diff = text::lossy(&task::read_solution(folder)?);
    let statement = task::read_statement(folder)?;
    let sketch = task::read_sketch(folder).unwrap_or_default();
    let tests = tests_shown::of(folder, &evidence, &sketch, parsed)?;
    let attempts: BTreeMap<_, _> = scores
        .iter()
        .filter_map(|stored| Some((&stored.model, stored.attempts.get(&evidence.id)?)))
        .collect();
    let detail = json!({
        "statement": markdown::render(&pattern!(r"^<!-- canary: .* -->").replace(&statement, "")),
        "diff": diff.lines().take(MAX_DIFF_LINES).collect::<Vec<_>>(),
        "diff_lines": diff.lines().count(),
        "graph": sketch,
        "is_traced": matches!(evidence.grader, Grader::Pytest | Grader::Conversations),
        "tests": tests,
        "guards": evidence.pass_to_pass.iter().take(MAX_GUARDS).collect::<Vec<_>>(),
        "counts": evidence.tests,
        "gates": evidence.gates,
        "source": evidence.source,
        "attempts": attempts,
    });
    let mut packer = GzEncoder::new(EncoderStringWriter::new(&STANDARD), Compression::default());
    std::io::Write::write_all(&mut packer, detail.to_string().as_bytes())?;
    Ok(Detail {
        packed: packer.finish()?.into_inner(),
        names: names(&statement, &sketch, &tests),
    })
}

/// The names of its interfaces and tests, one on each line, by which the search finds it.
fn names(statement: &str, sketch: &Sketch, tests: &[Shown]) -> String {
    // The sketch of a large cut has only its classes or files, but the statement defines every
    // interface.
    let definitions =
        pattern!(r"(?m)^[ \t]*(?:\w+ )*?(?:def|class|fn|function|struct|enum|trait) (\w+)");
    let defined = definitions
        .captures_iter(statement)
        .filter_map(|found| found.get(1))
        .map(|name| name.as_str());
    let headings = pattern!(r"(?m)^#+ `([^`\n]+)`");
    let headed = headings
        .captures_iter(statement)
        .filter_map(|found| found.get(1))
        .map(|name| name.as_str());
    let cut = sketch
        .nodes
        .iter()
        .filter(|node| node.is_cut)
        .map(|node| node.name.as_str());
    let of_tests = tests.iter().flat_map(|test| test.name.split("::"));
    let all: BTreeSet<_> = defined.chain(headed).chain(cut).chain(of_tests).collect();
    Vec::from_iter(all).join("\n")
}
