//! Shows a run as it goes: a live line for each source on a terminal, and plain lines now and then
//! elsewhere.

mod counter;
mod status;

use std::collections::HashMap;
use std::io::IsTerminal as _;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

pub use self::counter::Counter;
use self::status::{Status, activity};
use super::Global;
use super::output::warn;
use crate::base::fault::Blame;
use crate::base::sync::Hold as _;
use crate::base::text::count;
use crate::pipeline::Event;
use crate::task::Stage;

const TERMINAL_BEAT: Duration = Duration::from_millis(200);
/// A log gets one sign of life in this time at most, however many sources are under way.
const LOG_BEAT: Duration = Duration::from_secs(2);

pub struct Progress(Arc<Board>);

struct Board {
    is_quiet: bool,
    is_verbose: bool,
    labels: Vec<String>,
    terminal: Option<MultiProgress>,
    under_way: Mutex<HashMap<usize, Row>>,
}

struct Row {
    status: Status,
    /// The bar is drawn only on a terminal.
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn new(global: &Global, labels: Vec<String>) -> Self {
        let terminal = Some(MultiProgress::new())
            .filter(|bars| !global.quiet && std::io::stderr().is_terminal() && !bars.is_hidden());
        Self::on(terminal, global, labels)
    }

    fn on(terminal: Option<MultiProgress>, global: &Global, labels: Vec<String>) -> Self {
        let beat = if terminal.is_some() {
            TERMINAL_BEAT
        } else {
            LOG_BEAT
        };
        let is_quiet = global.quiet;
        let is_verbose = global.verbose;
        let board = Arc::new(Board {
            is_quiet,
            is_verbose,
            labels,
            terminal,
            under_way: Mutex::default(),
        });
        if !is_quiet {
            let board = Arc::downgrade(&board);
            std::thread::spawn(move || keep_beating(&board, beat));
        }
        Self(board)
    }

    pub fn show(&self, source: usize, event: &Event) {
        let board = &self.0;
        let now = Instant::now();
        let mut rows = board.under_way.hold();
        let row = rows
            .entry(source)
            .or_insert_with(|| board.new_row(source, now));
        row.status.update(event, now);
        if let Some(bar) = &row.bar {
            bar.set_message(row.status.describe(now));
        }
        if let Some(line) = board.line_for(event) {
            row.status.last_printed = now;
            board.print(source, &line);
        }
        if matches!(event, Event::Done(_)) {
            let bar = rows.remove(&source).and_then(|row| row.bar);
            if let (Some(bar), Some(terminal)) = (bar, &board.terminal) {
                bar.finish_and_clear();
                terminal.remove(&bar);
            }
        }
    }
}

/// Ends when the run has dropped its board.
fn keep_beating(board: &Weak<Board>, beat: Duration) {
    loop {
        std::thread::sleep(beat);
        let Some(board) = board.upgrade() else { return };
        board.give_sign_of_life(Instant::now());
    }
}

impl Board {
    fn new_row(&self, source: usize, now: Instant) -> Row {
        let bar = self.terminal.as_ref().map(|terminal| {
            let style = ProgressStyle::with_template("{spinner} {prefix}: {wide_msg}")
                .expect("the template is valid");
            terminal
                .add(ProgressBar::new_spinner())
                .with_style(style)
                .with_prefix(self.labels[source].clone())
        });
        Row {
            status: Status::new(now),
            bar,
        }
    }

    fn give_sign_of_life(&self, now: Instant) {
        let mut rows = self.under_way.hold();
        if self.terminal.is_some() {
            for (bar, status) in rows
                .values()
                .filter_map(|row| Some((row.bar.as_ref()?, &row.status)))
            {
                bar.set_message(status.describe(now));
                bar.tick();
            }
            return;
        }
        let overdue = rows
            .iter_mut()
            .filter(|(_, row)| row.status.is_overdue(now));
        if let Some((&source, row)) = overdue.min_by_key(|(_, row)| row.status.last_printed) {
            row.status.last_printed = now;
            self.print(source, &row.status.describe(now));
        }
    }

    fn line_for(&self, event: &Event) -> Option<String> {
        let is_plain = self.terminal.is_none();
        Some(match event {
            Event::Done(record) if record.blame == Some(Blame::Interrupted) => return None,
            Event::Done(record) if record.reason.is_some() => {
                format!(
                    "{}: {}",
                    record.status,
                    record.reason.as_deref().unwrap_or_default()
                )
            }
            _ if self.is_quiet => return None,
            Event::Done(record) => count(record.tasks, "task"),
            Event::Note(note) => note.clone(),
            Event::Reached(stage) if is_plain && *stage != Stage::License => {
                activity(*stage).to_owned()
            }
            Event::Kept { id, is_new: true } if is_plain || self.is_verbose => format!("made {id}"),
            Event::Kept { id, is_new: false } if self.is_verbose => format!("already has {id}"),
            Event::Dropped { id, why } if self.is_verbose => {
                format!("dropped {id}: {}: {}", why.reason, why.detail)
            }
            _ => return None,
        })
    }

    fn print(&self, source: usize, line: &str) {
        let print = || warn!("{}: {line}", self.labels[source]);
        self.terminal
            .as_ref()
            .map_or_else(print, |bars| bars.suspend(print));
    }
}
