//! Mines a source's history, and goes on where the same command last ended.

use anyhow::Result;

use super::Event;
use super::mine::Miner;
use crate::base::fault::fail;
use crate::base::text::count;
use crate::config::{KindName, Part};
use crate::kind::Kind as _;
use crate::kind::change::{self, ChangeKind, Mined};
use crate::language::{self, Found};
use crate::source::past::Past;
use crate::task::{Mining, Stage};

impl Miner<'_> {
    pub(super) fn mine_history(&self) -> Result<()> {
        let progress = self.mining.progress;
        let reporter = self.selector.reporter;
        progress.enter(Stage::Cut)?;
        let past = self.selector.workers.install(|| read_past(self.mining))?;
        for note in &past.notes {
            progress.note(note.clone());
        }
        if self
            .mined
            .newest
            .as_ref()
            .is_some_and(|newest| !past.leads_from(newest))
        {
            progress.note(
                "its history was rewritten since the last run, or this is an older state of it; \
                 commits are now told apart by their code"
                    .into(),
            );
        }
        let head = self.mining.snapshot.head.as_ref();
        reporter.record().mined = Some(Mined {
            newest: head.map(|head| head.commit.to_string()),
            seen: self.mined.seen.clone(),
            ..Mined::default()
        });
        let name = |found: &Found| found.language.project_name(&found.folder);
        self.each_in_turn(&language::find_projects(self.mining)?, name, |project| {
            let kind = self
                .selector
                .workers
                .install(|| ChangeKind::plan(self.mining, &past, project, &self.mined))?;
            if !self.mined.seen.is_empty() {
                let changes = count(kind.candidates().len(), "new change");
                progress.note(format!("{changes} to try since the last run"));
            }
            self.selector.select(&kind)?;
            reporter
                .record()
                .mined
                .get_or_insert_default()
                .seen
                .extend(kind.marks);
            Ok(())
        })?;
        self.count_earlier_tasks();
        if reporter.record().tasks == 0
            && !self.mined.seen.is_empty()
            && reporter.record().drops.is_empty()
        {
            fail!(
                Unsuitable,
                "it has no new change since the last run, which gave no task either; try an earlier --since"
            );
        }
        Ok(())
    }

    /// They count only now, so that they take no room from the new ones.
    fn count_earlier_tasks(&self) {
        let reporter = self.selector.reporter;
        for id in self
            .mined
            .kept
            .iter()
            .filter(|id| self.mined.held.contains_key(*id))
        {
            reporter.tell(Event::Kept {
                id: id.clone(),
                is_new: false,
            });
            let mut record = reporter.record();
            record.tasks += 1;
            *record.kinds.entry(KindName::Change).or_default() += 1;
        }
    }

    /// For the closing table of a run with `--since` that did not ask for changes.
    pub(super) fn count_unmined_changes(&self) {
        let is_of_use = self.mining.settings.cut.since().is_some()
            && self.kinds_of(Part::History).is_empty()
            && !self.kinds_of(Part::Library).is_empty();
        let count_all = || -> Result<usize> {
            let past = read_past(self.mining)?;
            let projects = language::find_projects(self.mining)?;
            Ok(projects
                .iter()
                .map(|project| change::count_candidates(self.mining, &past, project))
                .sum())
        };
        // It is only a hint, so a history that cannot be read gives none.
        self.selector.reporter.record().unmined_changes =
            is_of_use.then(count_all).and_then(Result::ok);
    }
}

fn read_past(mining: Mining<'_>) -> Result<Past<'_>> {
    let Mining {
        machine,
        settings,
        spec,
        snapshot,
        ..
    } = mining;
    let access = (
        &*machine.cache,
        &*machine.tools.index,
        settings.source.limits(),
    );
    Past::since(change::first_day(mining), spec, snapshot, access)
}
