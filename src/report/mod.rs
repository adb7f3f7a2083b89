//! `report.html`: one page that needs no other file and no network. `page/data.d.ts` describes its data.

mod detail;
mod markdown;
mod tests_shown;

use std::path::Path;

use anyhow::Result;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use rayon::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use crate::pipeline::RunRecord;
use crate::score::Scores;
use crate::score::metrics::Board;
use crate::subset::{Subset, rejected};
use crate::task::{self, Evidence};
use crate::text::pattern;

/// Each after those that it imports.
const MODULES: [&str; 9] = [
    include_str!("page/dom.js"),
    include_str!("page/review.js"),
    include_str!("page/overview.js"),
    include_str!("page/board.js"),
    include_str!("page/table.js"),
    include_str!("page/graph.js"),
    include_str!("page/panels.js"),
    include_str!("page/task.js"),
    include_str!("page/main.js"),
];
const STYLE: &str = include_str!("page/style.css");

pub struct Page {
    pub html: String,
    pub tasks: usize,
    /// Why each task that is not on the page could not be read.
    pub damaged: Vec<String>,
}

pub fn page(set: &Path) -> Result<Page> {
    let (subset, root) = (Subset::whole(set)?, task::root(set));
    let scores = Scores::read_all(&root)?;
    let rejected = rejected::of(&root).map(|file| rejected::read(&file)).transpose()?.unwrap_or_default();
    let mut damaged: Vec<_> = subset.damaged.iter().map(|(_, error)| format!("{error:#}")).collect();
    let (mut tasks, mut details) = (Vec::new(), String::new());
    let packed: Vec<_> = subset.tasks.par_iter().map(|it| detail::packed(&it.folder, &scores)).collect();
    for (listed, outcome) in subset.tasks.iter().zip(packed) {
        match outcome {
            Ok(text) => {
                details += &format!("<script type=\"text/plain\" id=\"of-{}\">{text}</script>\n", listed.evidence.id);
                tasks.push(&listed.evidence);
            }
            Err(error) => damaged.push(format!("{}: {error:#}", listed.folder.display())),
        }
    }
    crate::interrupt::check()?;

    let rates = Scores::pass_rates(&scores);
    let counted: Vec<_> = tasks.iter().copied().filter(|it| !rejected.contains_key(&it.id)).collect();
    let real = root.canonicalize().unwrap_or_default();
    let data = json!({
        "name": real.file_name().unwrap_or_default().to_string_lossy(),
        "tasks": tasks.iter().map(|it| row(it, rates.get(&it.id))).collect::<Vec<_>>(),
        "damaged": damaged.len(),
        "run": last_run(&root),
        "board": Board::of(&counted, &scores, &[]),
        "rejected": rejected,
    });
    Ok(Page { html: html(&data, &details), tasks: tasks.len(), damaged })
}

fn row(task: &Evidence, pass_rate: Option<&f64>) -> Value {
    json!({
        "id": task.id, "title": task.title, "kind": task.kind, "language": task.language, "source": task.source.spec,
        "difficulty": task.difficulty_name(), "lines": task.solution.lines, "files": task.solution.files,
        "tests": task.tests.fail_to_pass, "strength": task.strength(),
        "written": task.written().map(|day| day.to_string()), "pass_rate": pass_rate,
    })
}

fn last_run(root: &Path) -> Option<Value> {
    let RunRecord { sources, funnel, drops, tasks, .. } = RunRecord::read(root)?;
    let barren = sources.iter().filter(|it| it.tasks == 0);
    let barren: Vec<_> = barren.map(|it| json!({"spec": it.spec, "stage": it.stage, "reason": it.reason})).collect();
    Some(json!({"funnel": funnel, "drops": drops, "tasks": tasks, "barren": barren}))
}

/// The details come last, so that the page shows while they load. The policy lets no other script run.
fn html(data: &Value, details: &str) -> String {
    let joined = MODULES.concat();
    let script = pattern!(r#"(?m)^import [^;]*;\n|^export "#).replace_all(&joined, "");
    let script = format!("\"use strict\";\n{{\n{script}}}");
    let hash = STANDARD.encode(Sha256::digest(&script));
    let data = data.to_string().replace('<', "\\u003c");
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{hash}'; base-uri 'none'; form-action 'none'">
<title>taskmine</title>
<style>{STYLE}</style>
<body>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
{details}"#
    )
}
