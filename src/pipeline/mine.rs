//! The stages of one source, in order: fetch it, check its licence, open each of its parts, and
//! mine each kind there.

use std::sync::{Mutex, OnceLock};

use anyhow::Result;

use super::reporter::Reporter;
use super::select::Selector;
use super::workers::Workers;
use super::{LocalExecutor, Order};
use crate::base::fault::{Blame, fail};
use crate::base::sync::{Hold as _, Once as _};
use crate::config::{KindName, Part};
use crate::copies::history::History;
use crate::copies::novelty::Novelty;
use crate::kind::Kind;
use crate::kind::agent::AgentKind;
use crate::kind::backend::{self, BackendKind, ExploredService};
use crate::kind::bug::BugKind;
use crate::kind::change::Mined;
use crate::kind::feature::FeatureKind;
use crate::kind::package::{Original, PackageKind, Scope};
use crate::language::{self, Found, FromNothing, Project};
use crate::source::{self, Snapshot, Spec, license};
use crate::task::{Mining, Progress as _, Stage};

/// A large project is given up after so many parts in a row without a task.
const MAX_BARREN_PARTS: usize = 4;

/// Mines the parts of one source.
pub(super) struct Miner<'a> {
    pub mining: Mining<'a>,
    pub selector: Selector<'a>,
    pub mined: Mined,
    /// Why the first part, project or kind gave nothing, and the stage that it had reached.
    first_refusal: Mutex<Option<(anyhow::Error, Stage)>>,
}

pub fn mine(
    executor: &LocalExecutor,
    order: Order,
    workers: &Workers,
    reporter: &Reporter,
) -> Result<()> {
    let Order {
        number,
        spec,
        settings,
        snapshot,
        mined,
    } = order;
    let machine = executor.machine;
    let limits = settings.source.limits();

    reporter.enter(Stage::Source)?;
    let origin = source::origin_of(spec, settings)?;
    let mut snapshot = match snapshot {
        Some(local) => local,
        None => {
            workers.install(|| source::fetch(spec, &machine.cache, &machine.tools.index, limits))?
        }
    };
    if let Some(origin) = &origin {
        snapshot.attribute_to(origin);
    }
    reporter.record().spec.clone_from(&snapshot.spec);
    for note in &snapshot.notes {
        reporter.note(note.clone());
    }

    reporter.enter(Stage::License)?;
    let license = workers.install(|| license::detect(&snapshot.tree));
    if snapshot.is_public(settings) && !matches!(spec, Spec::Domain(_)) {
        license::check(&license, &settings.source.licenses())?;
    }

    let history = History::of(
        spec,
        &snapshot,
        (&machine.cache, &machine.tools.index, limits),
    )?;
    let novelty = Novelty::of(
        spec,
        &snapshot,
        history,
        settings.cut.since(),
        executor.excluded,
    )?;
    let mining = Mining {
        machine,
        model: executor.model.as_ref(),
        settings,
        spec,
        snapshot: &snapshot,
        license: &license,
        novelty: &novelty,
        progress: reporter,
    };
    let selector = Selector {
        mining,
        executor,
        source_number: number,
        workers,
        reporter,
        drops: Mutex::default(),
    };
    Miner {
        mining,
        selector,
        mined,
        first_refusal: Mutex::default(),
    }
    .mine_parts()
}

impl Miner<'_> {
    fn mine_parts(&self) -> Result<()> {
        let is_domain = matches!(self.mining.spec, Spec::Domain(_));
        let mut parts = if is_domain {
            vec![Part::Domain]
        } else {
            vec![Part::Library, Part::History, Part::Service]
        };
        parts.retain(|&part| !self.kinds_of(part).is_empty());
        if parts.is_empty() {
            let kind = if is_domain { "agent" } else { "feature" };
            fail!(
                Unsuitable,
                "`agent` tasks, and only those, come from a source such as domain:bank; \
                 use --kinds {kind}"
            );
        }
        let name = |&part: &Part| {
            self.kinds_of(part)
                .into_iter()
                .map(KindName::name)
                .collect::<Vec<_>>()
                .join(" or ")
        };
        let outcome = self.each_in_turn(&parts, name, |part| match part {
            Part::History => self.each_kind(Part::History, |_| self.mine_history()),
            Part::Library => self.mine_projects(),
            Part::Service => self.mine_service(),
            Part::Domain => self.select(|| AgentKind::open(self.mining)),
        });
        self.count_unmined_changes();
        outcome?;
        self.conclude()
    }

    fn mine_projects(&self) -> Result<()> {
        let name = |found: &Found| found.language.project_name(&found.folder);
        self.each_in_turn(&language::find_projects(self.mining)?, name, |found| {
            let kinds = self.kinds_of(Part::Library);
            if kinds.into_iter().all(|kind| self.has_enough(kind)) {
                return Ok(());
            }
            let project = self
                .selector
                .workers
                .install(|| found.language.open(self.mining, &found.folder))?;
            match project.parts() {
                None => {
                    let original = OnceLock::new();
                    self.each_kind(Part::Library, |kind| {
                        self.mine_project(&*project, kind, &original)
                    })
                }
                Some(parts) => self.each_kind(Part::Library, |kind| {
                    self.mine_in_parts(&*project, parts, kind)
                }),
            }
        })
    }

    /// Each part's tasks are in the set before the next part is traced.
    fn mine_in_parts(&self, first: &dyn Project, parts: usize, kind: KindName) -> Result<()> {
        if kind == KindName::Library {
            fail!(
                Unsuitable,
                "it is too large to be asked for whole; to try, raise [cut] whole_lines"
            );
        }
        let mut barren = 0;
        for number in 0..parts {
            if self.has_enough(kind) || barren == MAX_BARREN_PARTS {
                break;
            }
            let before = self.selector.tasks_of(kind);
            let mine = |part: &dyn Project| self.mine_project(part, kind, &OnceLock::new());
            let outcome = match number {
                0 => mine(first),
                _ => (self.selector.workers.install(|| first.open_part(number)))
                    .and_then(|part| mine(&*part)),
            };
            if let Err(error) = outcome {
                let loss = format!("no {} tasks from part {}", kind.name(), number + 1);
                self.note_refusal(&loss, error)?;
            }
            let has_gained = self.selector.tasks_of(kind) > before;
            barren = if has_gained { 0 } else { barren + 1 };
        }
        Ok(())
    }

    fn has_enough(&self, kind: KindName) -> bool {
        self.selector.tasks_of(kind) >= self.mining.settings.cut.max_tasks
    }

    /// `original` keeps what the kinds `scratch` and `library` share.
    fn mine_project<'p>(
        &'p self,
        project: &'p dyn Project,
        kind: KindName,
        original: &OnceLock<Original<'p>>,
    ) -> Result<()> {
        let mining = self.mining;
        mining.progress.enter(Stage::Cut)?;
        let plan_package = |python, scope| {
            PackageKind::plan(original.get_or_try(|| Original::open(python))?, scope)
        };
        match (kind, project.ways_from_nothing()) {
            (KindName::Feature, _) => {
                let is_first = self.selector.tasks_of(kind) == 0;
                self.select(|| FeatureKind::plan(mining, project.cutter()?, is_first))
            }
            (KindName::Bug, _) => {
                let wanted = mining
                    .settings
                    .cut
                    .max_tasks
                    .saturating_sub(self.selector.tasks_of(kind));
                self.select(|| BugKind::plan(mining, project.cutter()?, wanted))
            }
            (KindName::Scratch, FromNothing::Package(python)) => {
                self.select(|| plan_package(python, Scope::OneFeature))
            }
            (KindName::Library, FromNothing::Package(python)) => {
                self.select(|| plan_package(python, Scope::WholeLibrary))
            }
            (KindName::Library, FromNothing::Files(cutter)) => {
                self.select(|| FeatureKind::whole_library(mining, cutter))
            }
            (
                KindName::Scratch
                | KindName::Library
                | KindName::Change
                | KindName::Backend
                | KindName::Deploy
                | KindName::Agent,
                _,
            ) => fail!(
                Unsuitable,
                "{} gives no `{}` tasks; use --kinds feature",
                project.language(),
                kind.name()
            ),
        }
    }

    fn mine_service(&self) -> Result<()> {
        let whole = self.mining.snapshot;
        let folder = backend::service_folder(&whole.tree, self.mining.settings);
        if !folder.is_empty() {
            self.mining
                .progress
                .note(format!("its service is in {folder}"));
        }
        let snapshot = &Snapshot {
            tree: whole.tree.below(&folder),
            ..whole.clone()
        };
        let mining = Mining {
            snapshot,
            ..self.mining
        };
        let service = self
            .selector
            .workers
            .install(|| ExploredService::open(mining))?;
        self.each_kind(Part::Service, |kind| match kind {
            KindName::Backend => self.select(|| Ok(BackendKind::backend(&service))),
            KindName::Deploy => self.mine_deployment(&service),
            KindName::Feature
            | KindName::Scratch
            | KindName::Library
            | KindName::Change
            | KindName::Bug
            | KindName::Agent => {
                fail!(
                    Unsuitable,
                    "a service gives no `{}` tasks; use --kinds backend",
                    kind.name()
                )
            }
        })
    }

    fn mine_deployment(&self, service: &ExploredService) -> Result<()> {
        match self.mining.machine.engine_sandbox() {
            Ok(_) => self.select(|| Ok(BackendKind::deploy(service))),
            // The user did not ask for this kind by name, so its need for Docker must not fail the
            // source.
            Err(error) if self.mining.settings.run.wants_all() => {
                self.mining
                    .progress
                    .note(format!("no deploy tasks: {error:#}"));
                self.selector.reporter.record().may_change = true;
                Ok(())
            }
            Err(error) => Err(error),
        }
    }

    /// Plans a kind's candidates, and makes tasks of the best.
    fn select<K: Kind + Send>(&self, plan: impl FnOnce() -> Result<K> + Send) -> Result<()> {
        self.selector.select(&self.selector.workers.install(plan)?)
    }

    /// The kinds that the user wants, of those that this part can give.
    pub(super) fn kinds_of(&self, part: Part) -> Vec<KindName> {
        self.mining
            .settings
            .run
            .kinds()
            .into_iter()
            .filter(|&kind| kind.part() == part)
            .collect()
    }

    fn each_kind(&self, part: Part, work: impl Fn(KindName) -> Result<()>) -> Result<()> {
        self.each_in_turn(
            &self.kinds_of(part),
            |kind| kind.name().to_owned(),
            |&kind| {
                self.selector
                    .reporter
                    .record()
                    .kinds
                    .entry(kind)
                    .or_default();
                work(kind)
            },
        )
    }

    /// Where the source does not suit one of several items, that is noted and the others get their
    /// turn.
    pub(super) fn each_in_turn<T>(
        &self,
        items: &[T],
        name: impl Fn(&T) -> String,
        work: impl Fn(&T) -> Result<()>,
    ) -> Result<()> {
        if let [only] = items {
            return work(only);
        }
        for item in items {
            if let Err(error) = work(item) {
                self.note_refusal(&format!("no {} tasks", name(item)), error)?;
            }
        }
        Ok(())
    }

    /// Passes the error on, unless the source is to blame for it.
    fn note_refusal(&self, effect: &str, error: anyhow::Error) -> Result<()> {
        let blame = Blame::of(&error);
        if !matches!(blame, Blame::Unsuitable | Blame::Broken) {
            return Err(error);
        }
        self.mining.progress.note(format!("{effect}: {error:#}"));
        let mut record = self.selector.reporter.record();
        record.may_change |= blame == Blame::Broken;
        self.first_refusal
            .hold()
            .get_or_insert((error, record.stage));
        Ok(())
    }

    /// A source without a task fails with its first refusal.
    fn conclude(&self) -> Result<()> {
        let reporter = self.selector.reporter;
        if reporter.record().tasks > 0 {
            return reporter.enter(Stage::Gates);
        }
        // What was tried and dropped got further than what was refused.
        let refusal = self.first_refusal.hold().take();
        let Some((error, stage)) = refusal.filter(|_| self.selector.drops.hold().is_empty()) else {
            reporter.enter(Stage::Gates)?;
            fail!(Unsuitable, "{}", self.selector.explain_drops());
        };
        // The stage goes with the reason, unless a service got further.
        let mut record = reporter.record();
        if record.service.is_none() {
            record.enter(stage);
        }
        Err(error)
    }
}
