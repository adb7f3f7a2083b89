//! Shows a run as it goes: a bar for each source on a terminal, plain lines elsewhere.

use std::collections::HashMap;
use std::io::IsTerminal as _;
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::Global;
use super::output::warn;
use crate::fault::Blame;
use crate::pipeline::{Event, Stage};
use crate::sync::Hold as _;
use crate::text::count;

pub struct Progress<'a> {
    global: &'a Global,
    labels: Vec<String>,
    terminal: Option<MultiProgress>,
    bars: Mutex<HashMap<usize, ProgressBar>>,
}

impl<'a> Progress<'a> {
    pub fn new(global: &'a Global, labels: Vec<String>) -> Self {
        let terminal = Some(MultiProgress::new())
            .filter(|bars| !global.quiet && std::io::stderr().is_terminal() && !bars.is_hidden());
        Self { global, labels, terminal, bars: Mutex::default() }
    }

    pub fn show(&self, source: usize, event: &Event) {
        self.move_bar(source, event);
        let is_plain = self.terminal.is_none();
        let line = match event {
            Event::Done(record) if record.blame == Some(Blame::Interrupted) => return,
            Event::Done(record) if record.reason.is_some() => {
                format!("{}: {}", record.status, record.reason.as_deref().unwrap_or_default())
            }
            _ if self.global.quiet => return,
            Event::Done(record) => count(record.tasks, "task"),
            Event::Note(note) => note.clone(),
            Event::Reached(stage) if is_plain && *stage != Stage::License => activity(*stage).to_owned(),
            Event::Kept { id, is_new: true } if is_plain || self.global.verbose => format!("made {id}"),
            Event::Kept { id, is_new: false } if self.global.verbose => format!("already has {id}"),
            Event::Dropped { id, why } if self.global.verbose => {
                format!("dropped {id}: {}: {}", why.reason, why.detail)
            }
            _ => return,
        };
        let print = || warn!("{}: {line}", self.labels[source]);
        self.terminal.as_ref().map_or_else(print, |bars| bars.suspend(print));
    }

    fn move_bar(&self, source: usize, event: &Event) {
        let Some(terminal) = &self.terminal else { return };
        let style =
            |template| ProgressStyle::with_template(template).expect("the template is valid").progress_chars("=> ");
        let mut bars = self.bars.hold();
        let bar = bars.entry(source).or_insert_with(|| {
            let bar = terminal.add(ProgressBar::new(0)).with_style(style("{spinner} {prefix}: {msg}"));
            bar.enable_steady_tick(Duration::from_millis(120));
            bar.with_prefix(self.labels[source].clone())
        });
        match event {
            Event::Reached(stage) => bar.set_message(activity(*stage)),
            Event::Planned(tasks) => {
                bar.set_length(*tasks as u64);
                bar.set_style(style("{spinner} {prefix}: {msg} [{bar:25}] {pos}/{len}"));
            }
            Event::Kept { .. } => bar.inc(1),
            Event::Done(_) => {
                bar.finish_and_clear();
                bars.remove(&source).iter().for_each(|bar| terminal.remove(bar));
            }
            Event::Note(_) | Event::Dropped { .. } => {}
        }
    }
}

fn activity(stage: Stage) -> &'static str {
    match stage {
        Stage::Source => "fetching",
        Stage::License => "reading its licence",
        Stage::Environment => "building its environment",
        Stage::Baseline => "tracing its tests",
        Stage::Cut => "planning cuts",
        Stage::Gates => "proving tasks",
    }
}
