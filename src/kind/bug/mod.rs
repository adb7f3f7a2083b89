//! `bug` tasks, in every language: the project with one slip or several, and a user's report.

mod batches;
mod hunt;
mod report;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context as _, Result};

use self::batches::Ground;
use self::hunt::Bug;
use super::{Kind, cuts};
use crate::base::cache::program_stamp;
use crate::base::digest::Digest;
use crate::base::patch;
use crate::config::{KindName, Template};
use crate::graph::Theme;
use crate::language::Cutter;
use crate::task::{
    BugFacts, CheckList, Common, Draft, Finding, GradedTests, Injected, Known, Mining, Standard,
    Stop, with_faults,
};

pub struct BugKind<'a> {
    mining: Mining<'a>,
    cutter: Box<dyn Cutter + 'a>,
    common: Arc<Common>,
    candidates: Vec<Bug>,
    template: Template,
    /// A hash of all inputs of this project's tasks, apart from their faults.
    shape: String,
}

impl<'a> BugKind<'a> {
    /// Tries faults until there are `wanted` bugs, or none is left. A bug has then done in forks
    /// what its gates will ask.
    pub fn plan(mining: Mining<'a>, cutter: Box<dyn Cutter + 'a>, wanted: usize) -> Result<Self> {
        let settings = mining.settings;
        let template = Template::load(&settings.statement.prompts, "bug")?;
        let shape = settings.shape(&mining.snapshot.revision, KindName::Bug, &template.text);
        let shape = cutter.add_shape(shape).hex();
        let ground = Ground::of(&*cutter, settings.cut.seed);
        let candidates = hunt::bugs(mining, &ground, &shape, wanted)?;
        let common = Common::new(ground.project).into();
        Ok(Self {
            mining,
            cutter,
            common,
            candidates,
            template,
            shape,
        })
    }

    /// Tasks whose first fault is in the same file are graded alike, unless a compiler may yet
    /// refuse one of them.
    fn alike_key(&self, bug: &Bug) -> Option<String> {
        let files = BTreeSet::from_iter(bug.faults.iter().map(|fault| &fault.file));
        let may_be_refused = files
            .iter()
            .any(|file| self.cutter.is_compiled_only_when_graded(file));
        let digest = Digest::default()
            .with(program_stamp())
            .with(self.mining.machine.sandbox.name())
            .with(&self.shape)
            .with_json(&files.first());
        (!may_be_refused).then(|| digest.hex())
    }
}

impl Kind for BugKind<'_> {
    type Candidate = Bug;

    fn name(&self) -> KindName {
        KindName::Bug
    }

    fn candidates(&self) -> &[Bug] {
        &self.candidates
    }

    fn wanted(&self) -> usize {
        self.mining.settings.cut.max_tasks
    }

    /// The agent may see it, so it names what the report calls and not where the fault is.
    fn id(&self, bug: &Bug) -> String {
        let digest = Digest::default().with(&self.shape).with_json(&bug.faults);
        let digest = digest.with_json(&bug.found.checks);
        let subject = report::subject(self.cutter.graph(), bug).unwrap_or_default();
        super::task_id(self.mining, KindName::Bug, &subject, &digest.hex())
    }

    /// No two bugs share a line.
    fn overlap(&self, _one: &Bug, _other: &Bug) -> f64 {
        0.0
    }

    fn draft(&self, bug: &Bug) -> Result<Draft<'_>, Stop> {
        let project = self.common.project();
        let found = &bug.found;
        let mut solved = project.clone();
        self.cutter.hide_groups(&mut solved, &found.broken);
        // Rust's tests stand in its source files, and with them an import may go.
        for fault in &bug.faults {
            let [before, after] =
                [project, &solved].map(|tree| tree.bytes(&fault.file)?.get(..fault.end));
            if before != after {
                return Err(Finding::Untried("hiding its tests moves its fault".into()).into());
            }
        }
        let workspace =
            with_faults(&solved, &bug.faults).context("a fault lies outside its file")?;

        let frames = Vec::from_iter(found.checks.iter().map(|check| check.frame.as_str()));
        let hiding_reason = "the bug fails it";
        let ungraded = found
            .broken
            .iter()
            .map(|id| (id.clone(), hiding_reason.to_owned()));
        let graph = self.cutter.graph();
        Ok(Draft {
            id: self.id(bug),
            kind: KindName::Bug,
            statement: report::statement(
                self.mining,
                &*self.cutter,
                bug,
                &workspace,
                &self.template,
            )?,
            sketch: cuts::sketch(graph, &graph.cut_of(Theme::Project, bug.units.clone())),
            depth: None,
            solution: patch::between(&workspace, &solved)?,
            workspace,
            tests: GradedTests {
                pass_to_pass: found.guards.clone(),
                ungraded: ungraded.collect(),
                ..GradedTests::default()
            },
            checks: self.cutter.grader(&found.guards, &frames),
            standard: Standard::of_library(self.mining.settings),
            known: Known {
                no_installed_copies: true,
                no_copies_in_workspace: true,
                alike_key: self.alike_key(bug),
                bug_trial: Some(found.trial.clone()),
                ..Known::default()
            },
            earlier: None,
            injected: Some(Injected {
                facts: BugFacts {
                    faults: bug.faults.len(),
                    distance: found.distance,
                    edits: bug.faults.clone(),
                },
                checks: CheckList {
                    setting: found.setting.clone(),
                    checks: found.checks.clone(),
                },
                common: Arc::clone(&self.common),
            }),
        })
    }

    /// There are always other bugs.
    fn revise(&self, _bug: &Bug, _finding: &Finding) -> Option<Bug> {
        None
    }
}
