//! The stages of a project in one of the languages of `ecosystem/`.

use anyhow::Result;

use super::mine::{Miner, Refusals};
use super::{Event, Stage};
use crate::base::text::count;
use crate::config::{KindName, Settings};
use crate::environment::ToolchainEnvironment;
use crate::kind::native::{Quarry, Surveyed};
use crate::language::suite::Ecosystem;
use crate::language::suite::runner::TestRunner;
use crate::task::Mined;

impl Miner<'_> {
    pub(super) fn mine_native(
        &mut self,
        (ecosystem, folder): (&'static dyn Ecosystem, &str),
        source: Mined,
        settings: &Settings,
        kinds: &[KindName],
        refusals: &mut Refusals,
    ) -> Result<()> {
        let (machine, snapshot, tell) = (self.here.machine, source.snapshot, self.tell);
        if let Some(names) = settings.changed(is_for_python_only) {
            tell(Event::Note(format!("only Python projects use {names}")));
        }
        let mut project = self.stage(Stage::Environment, || ecosystem.read(&snapshot.tree.below(folder)))?;
        ecosystem.relax_lints(&mut project.tree, false);
        let environment =
            &self.pool.install(|| ToolchainEnvironment::for_tests(machine, &project, settings, snapshot.date))?;
        let bench = TestRunner {
            ecosystem,
            environment,
            seconds: settings.limits.suite_seconds,
            megabytes: settings.limits.memory_megabytes,
        };

        let surveyed = self.stage(Stage::Baseline, || Surveyed::of(settings, source, bench, &project))?;
        let (stable, aside) = (surveyed.tests.len(), surveyed.set_aside.len());
        tell(Event::Note(format!(
            "{} under {}; {aside} set aside",
            count(stable, "stable test"),
            project.suite.runner
        )));
        self.record.is_native = true;
        self.record.passed_tests += stable;
        self.record.stable_tests += stable;
        self.record.failed_tests += aside;
        self.record.set_aside.extend(surveyed.set_aside.clone());
        for &kind in kinds {
            self.record.kinds.entry(kind).or_default();
            let outcome = self
                .stage(Stage::Cut, || Quarry::open(&surveyed, kind))
                .and_then(|it| self.select(&it, kind, settings));
            refusals.note(kind.name(), outcome, tell)?;
        }
        Ok(())
    }
}

fn is_for_python_only(section: &str, key: &str) -> bool {
    match section {
        "environment" => !["folder", "python", "base_image"].contains(&key),
        _ => matches!(
            (section, key),
            ("package", "skeleton") | ("tests", "max_guards") | ("limits", "test_seconds") | ("model", "name")
        ),
    }
}
