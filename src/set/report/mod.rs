//! `report.html`: one page that needs no network. `page/data.d.ts` describes its data.

mod detail;
mod markdown;
mod storage;
mod test_code;
mod tests_shown;

use std::path::{Path, PathBuf};

use anyhow::Result;
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use jiff::civil::Date;
use rayon::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use self::storage::DetailStorage;
use self::test_code::Parsed;
use crate::base::text::pattern;
use crate::pipeline::RunRecord;
use crate::pipeline::task_set::rejected;
use crate::set::score::metrics::Board;
use crate::set::score::{Scores, metrics};
use crate::set::subset::Subset;
use crate::task;
use crate::task::Evidence;

/// The page's modules, each after those that it imports.
const MODULES: [&str; 13] = [
    include_str!("page/dom.js"),
    include_str!("page/address.js"),
    include_str!("page/marks.js"),
    include_str!("page/review.js"),
    include_str!("page/choice.js"),
    include_str!("page/sources.js"),
    include_str!("page/overview.js"),
    include_str!("page/board.js"),
    include_str!("page/table.js"),
    include_str!("page/graph.js"),
    include_str!("page/panels.js"),
    include_str!("page/task.js"),
    include_str!("page/main.js"),
];
const TASKS_PER_FILE: usize = 200;
const STYLE: &str = include_str!("page/style.css");

pub struct Page {
    pub html: String,
    pub tasks: usize,
    /// Why each task that is not on the page could not be read.
    pub damaged: Vec<String>,
    /// The folder of the details that the page has no room for.
    pub details: Option<PathBuf>,
}

/// The page that is to become `file`, with at most `room` bytes of details in it.
pub fn page(
    set: &Path,
    file: &Path,
    room: usize,
    cutoff: Option<Date>,
    count: impl Fn(usize, usize),
) -> Result<Page> {
    let subset = Subset::whole(set)?;
    let root = task::root(set);
    let scores = Scores::read_all(&root)?;
    let rejected = rejected::of(&root)
        .map(|file| rejected::read(&file))
        .transpose()?
        .unwrap_or_default();
    let mut damaged: Vec<_> = subset
        .damaged
        .iter()
        .map(|(_, error)| format!("{error:#}"))
        .collect();
    let mut tasks = Vec::new();
    let mut storage = DetailStorage::beside(file, room);
    for batch in subset.tasks.chunks(TASKS_PER_FILE) {
        let parsed = Parsed::default();
        let details: Vec<_> = batch
            .par_iter()
            .map(|listed| detail::of(&listed.folder, &scores, &parsed))
            .collect();
        crate::base::interrupt::check()?;
        count(batch.len(), subset.tasks.len());
        let mut readable = Vec::new();
        for (listed, outcome) in batch.iter().zip(details) {
            match outcome {
                Ok(detail) => readable.push((&listed.evidence, detail)),
                Err(error) => damaged.push(format!("{}: {error:#}", listed.folder.display())),
            }
        }
        let details_file = storage.put(
            readable
                .iter()
                .map(|(task, detail)| (&*task.id, &*detail.packed))
                .collect(),
        )?;
        tasks.extend(
            readable
                .into_iter()
                .map(|(task, detail)| (task, detail.names, details_file)),
        );
    }

    let rates = Scores::pass_rates(scores.iter().filter(|stored| !stored.is_control()));
    let counted: Vec<_> = tasks
        .iter()
        .map(|(task, ..)| *task)
        .filter(|task| !rejected.contains_key(&task.id))
        .collect();
    let board = Board::of(&counted, &scores, &[], cutoff);
    let ranked: Vec<_> = board
        .models
        .iter()
        .filter_map(|model| scores.iter().find(|stored| stored.model == model.model))
        .collect();
    let row = |(task, names, details_file): &(&Evidence, String, Option<usize>)| {
        json!({
            "id": task.id,
            "title": task.title,
            "kind": task.kind,
            "language": task.language,
            "source": task.source.spec,
            "difficulty": task.difficulty.name(),
            "lines": task.solution.lines,
            "files": task.solution.files,
            "tests": task.tests.fail_to_pass,
            "strength": task.strength(),
            "written": task.written().map(|day| day.to_string()),
            "pass_rate": rates.get(&task.id),
            "resolved": Vec::from_iter(ranked.iter().map(|scores| metrics::resolved_at(scores, task))),
            "names": names,
            "shelf": details_file,
        })
    };
    let real = root.canonicalize().unwrap_or_default();
    let data = json!({
        "name": real.file_name().unwrap_or_default().to_string_lossy(),
        "tasks": Vec::from_iter(tasks.iter().map(row)),
        "shelves": storage.folder.file_name().unwrap_or_default().to_string_lossy(),
        "damaged": damaged.len(),
        "run": last_run(&root),
        "board": board,
        "rejected": rejected,
    });
    let html = html(&data, &storage.in_page);
    Ok(Page {
        html,
        tasks: tasks.len(),
        damaged,
        details: storage.close(),
    })
}

fn last_run(root: &Path) -> Option<Value> {
    let RunRecord {
        sources,
        funnel,
        drops,
        tasks,
        ..
    } = RunRecord::read(root)?;
    let sources = sources.iter().map(
        |source| json!({"spec": source.spec, "stage": source.stage, "reason": source.reason, "drops": source.drops}),
    );
    Some(
        json!({"funnel": funnel, "drops": drops, "tasks": tasks, "sources": Vec::from_iter(sources)}),
    )
}

/// The details come last, so that the page shows while they load. The policy lets no script run but
/// this one, and the files of details that it loads.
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
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{hash}' 'strict-dynamic'; base-uri 'none'; form-action 'none'">
<title>taskmine</title>
<style>{STYLE}</style>
<body>
<noscript>This page needs JavaScript.</noscript>
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
{details}"#
    )
}
