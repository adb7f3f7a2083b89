//! Keeps the record of one source while it is mined, and tells the run's listener what happens.

use std::sync::{Mutex, MutexGuard};

use anyhow::Result;

use super::{Event, SourceRecord};
use crate::base::interrupt;
use crate::base::meter::Count;
use crate::base::sync::Hold as _;
use crate::environment::service::Service;
use crate::task::{Progress, Stage, Step, TestSummary};

pub struct Reporter<'a> {
    record: Mutex<SourceRecord>,
    listener: &'a (dyn Fn(Event) + Sync),
}

impl<'a> Reporter<'a> {
    pub fn new(record: SourceRecord, listener: &'a (dyn Fn(Event) + Sync)) -> Self {
        Self {
            record: Mutex::new(record),
            listener,
        }
    }

    pub fn record(&self) -> MutexGuard<'_, SourceRecord> {
        self.record.hold()
    }

    pub fn tell(&self, event: Event) {
        (self.listener)(event);
    }
}

impl Progress for Reporter<'_> {
    fn enter(&self, stage: Stage) -> Result<()> {
        interrupt::check()?;
        // A new record is at the first stage already.
        if stage != self.record().stage || stage == Stage::Source {
            self.tell(Event::Reached(stage));
        }
        self.record().enter(stage);
        Ok(())
    }

    fn note(&self, text: String) {
        self.tell(Event::Note(text));
    }

    fn counted(&self, count: Option<Count>) {
        self.tell(Event::Counted(count));
    }

    fn repaired(&self, step: Step) {
        let change = step.change.to_string().trim().replace('\n', ", ");
        let effect = if step.helped {
            "helps"
        } else {
            "does not help"
        };
        self.note(format!("repair ({}): {change} {effect}", step.rule));
        self.record().repairs.push(step);
    }

    fn found_recipe(&self, recipe: String) {
        self.note(format!(
            "this works, and spares the repairs when it is in pipeline.toml:\n{recipe}"
        ));
        self.record().recipe = Some(recipe);
    }

    fn started(&self, service: &Service) {
        self.note(format!(
            "it starts with `{}`, on port {}",
            service.start, service.port
        ));
        self.record().service = Some(service.clone());
    }

    fn tested(&self, tests: TestSummary) {
        let mut record = self.record();
        record.passed_tests += tests.passed;
        record.failed_tests += tests.failed;
        record.stable_tests += tests.stable;
        record.set_aside.extend(tests.set_aside);
        record.has_own_runner |= tests.has_own_runner;
    }
}
