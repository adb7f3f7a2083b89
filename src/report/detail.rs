//! All that the page shows of one task, packed so that the browser reads it only when the task is opened.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderStringWriter;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use super::{markdown, tests_shown};
use crate::score::Scores;
use crate::task::{self, Evidence};
use crate::text::{self, pattern};

const MAX_DIFF_LINES: usize = 5000;
const MAX_GUARDS: usize = 50;

/// JSON, in gzip, in Base64.
pub fn packed(folder: &Path, scores: &[Scores]) -> Result<String> {
    crate::interrupt::check()?;
    let evidence = Evidence::read(folder)?;
    let diff = text::decode(&task::read_solution(folder)?);
    let attempts: BTreeMap<_, _> =
        scores.iter().filter_map(|it| Some((&it.model, it.attempts.get(&evidence.id)?))).collect();
    let detail = json!({
        "statement": markdown::render(&pattern!(r"^<!-- canary: .* -->").replace(&task::read_statement(folder)?, "")),
        "diff": diff.lines().take(MAX_DIFF_LINES).collect::<Vec<_>>(),
        "diff_lines": diff.lines().count(),
        "graph": task::read_sketch(folder),
        "tests": tests_shown::of(folder, &evidence)?,
        "guards": evidence.pass_to_pass.iter().take(MAX_GUARDS).collect::<Vec<_>>(),
        "counts": evidence.tests,
        "gates": evidence.gates,
        "source": evidence.source,
        "attempts": attempts,
    });
    let mut packer = GzEncoder::new(EncoderStringWriter::new(&STANDARD), Compression::default());
    std::io::Write::write_all(&mut packer, detail.to_string().as_bytes())?;
    Ok(packer.finish()?.into_inner())
}
