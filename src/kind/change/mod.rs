//! `change` tasks, in every language: the project as it stood before a feature or a fix, and a
//! request for it.

mod groups;
mod mined;
mod plan;
mod request;
mod scrub;
mod statement;
#[cfg(test)]
mod tests;
mod trim;
mod work;
mod workshops;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::ToSpan as _;
use jiff::civil::Date;
use serde_json::json;

use self::groups::Group;
pub use self::mined::Mined;
use self::plan::Planner;
use self::scrub::Scrubber;
use self::statement::{Outline, Writer};
use self::trim::Trimmer;
use self::work::Work;
use self::workshops::{Shared, Workshops, of_its_time};
use super::Kind;
use crate::base::digest::Digest;
use crate::base::tree::Tree;
use crate::base::{patch, text};
use crate::config::{KindName, Template};
use crate::copies::novelty::Age;
use crate::language::Found;
use crate::language::change::{Comparison, Role, carried_over};
use crate::source::Snapshot;
use crate::source::license::{self, License};
use crate::source::past::Past;
use crate::task::{
    ChangeFacts, Draft, Earlier, Finding, GradedTests, Known, Mining, Statement, Stop,
};

pub struct ChangeKind<'a> {
    mining: Mining<'a>,
    past: &'a Past<'a>,
    project: &'a Found,
    workshops: Workshops<'a>,
    candidates: Vec<Change<'a>>,
    template: Template,
    /// The marks of all the work that the history holds, whether it gives a task or not.
    pub marks: Vec<String>,
}

#[derive(Clone)]
pub struct Change<'a> {
    group: Group<'a>,
    /// The tests that earlier drafts have shown to be unfit, each with the reason.
    unfit: BTreeMap<String, String>,
    /// Whether it may also use the code of other steps between its first and its last.
    has_passengers: bool,
}

/// The day after which steps are mined.
pub fn first_day(mining: Mining) -> Date {
    let since = mining.settings.cut.since();
    since.unwrap_or(mining.snapshot.date.saturating_sub(1.year()))
}

/// How many changes of the history look as if they could give a task. It costs no run.
pub fn count_candidates(mining: Mining, past: &Past, project: &Found) -> usize {
    let planner = Planner {
        past,
        project,
        cut: &mining.settings.cut,
    };
    let mut taken = BTreeSet::new();
    let groups = planner.groups(&|work| work.step.written > first_day(mining));
    groups
        .iter()
        .filter(|group| group.marks().into_iter().all(|mark| taken.insert(mark)))
        .count()
}

impl<'a> ChangeKind<'a> {
    pub fn plan(
        mining: Mining<'a>,
        past: &'a Past<'a>,
        project: &'a Found,
        mined: &Mined,
    ) -> Result<Self> {
        let since = first_day(mining);
        let planner = Planner {
            past,
            project,
            cut: &mining.settings.cut,
        };
        let is_new = |work: &Work| {
            let mark = work.mark();
            work.step.written > since
                && !mined.seen.contains(&mark)
                && !mining.novelty.excludes_step(&mark)
        };
        let mut kind = Self {
            mining,
            past,
            project,
            workshops: Workshops::new(mining, past, project),
            candidates: Vec::new(),
            template: Template::load(&mining.settings.statement.prompts, "change")?,
            marks: planner.marks(),
        };
        let change = |group| Change {
            group,
            unfit: BTreeMap::new(),
            has_passengers: false,
        };
        let mut candidates = Vec::from_iter(planner.groups(&is_new).into_iter().map(change));
        candidates.retain(|change| !mined.would_repeat(&kind.id(change), &change.group.marks()));
        if candidates.is_empty() && mined.seen.is_empty() {
            return planner.refuse(since);
        }
        kind.candidates = candidates;
        Ok(kind)
    }

    /// The source before the change, and the same with the change's code and tests. Nothing else
    /// of the later state gets into a task, but for the declaration of a package that it needs.
    fn sides(&self, change: &Change, later: &Snapshot) -> Result<(Snapshot, Snapshot)> {
        let group = &change.group;
        let mut before = self.past.snapshot(&group.first().step.before)?;
        let works = || group.works.iter();
        if works().any(Work::adds_dependency) {
            let declarations = works().flat_map(|work| &work.build_files);
            before.tree = carried_over(
                &before.tree,
                &later.tree,
                declarations.map(|edit| edit.path.as_str()),
            );
        }
        let is_text = |path: &&str| {
            later
                .tree
                .bytes(path)
                .is_none_or(|bytes| !bytes.contains(&0))
        };
        let data = works()
            .flat_map(|work| &work.data)
            .map(|edit| edit.path.as_str());
        let code = works().flat_map(|work| work.sources.iter().chain(&work.tests));
        let is_passenger = |path: &&str| {
            change.has_passengers
                && path.starts_with(&self.project.folder)
                && self.project.role(path) == Role::Source
        };
        let paths = code
            .map(|edit| edit.path.as_str())
            .chain(
                before
                    .tree
                    .differing(&later.tree)
                    .into_iter()
                    .filter(is_passenger),
            )
            .chain(data.filter(is_text));
        let after = Snapshot {
            tree: carried_over(&before.tree, &later.tree, paths),
            date: later.date,
            ..before.clone()
        };
        Ok((before, after))
    }

    /// A project may have had another licence then.
    fn license_of(&self, before: &Snapshot) -> Result<License, Finding> {
        let license = license::detect(&before.tree);
        if before.is_public(self.mining.settings) {
            let allowed = self.mining.settings.source.licenses();
            license::check(&license, &allowed)
                .map_err(|error| Finding::Unlicensed(format!("{error:#}")))?;
        }
        Ok(license)
    }

    fn workshop(&self, group: &Group, after: &Snapshot) -> Result<Shared<'a>, Stop> {
        if group.works.iter().any(Work::adds_dependency) {
            self.workshops.only_for(after)
        } else {
            self.workshops.at(&group.first().step.before)
        }
    }

    fn graded_tests(
        &self,
        comparison: &dyn Comparison<'a>,
        ungraded: BTreeMap<String, String>,
    ) -> Result<GradedTests, Finding> {
        let graded = |ids: &[String]| {
            Vec::from_iter(ids.iter().filter(|id| !ungraded.contains_key(*id)).cloned())
        };
        let breakage = comparison.breakage();
        let fail_to_pass = graded(&breakage.failing);
        if fail_to_pass.len() < self.mining.settings.tests.min_fail_to_pass_of_change() {
            let unfit = breakage
                .failing
                .iter()
                .find_map(|id| ungraded.get_key_value(id));
            let but = unfit.map_or(String::new(), |(id, reason)| {
                format!("; {id} cannot be graded: {reason}")
            });
            let failing = text::count(fail_to_pass.len(), "test");
            return Err(Finding::TooFewTests(format!(
                "{failing} of the changed code fail before it{but}"
            )));
        }
        let is_hidden = |id: &&String| {
            let file = id.split("::").next().unwrap_or_default();
            !comparison.workspace().contains(file)
                || comparison.workspace().bytes(file) != comparison.test_files().bytes(file)
        };
        Ok(GradedTests {
            hidden: fail_to_pass.iter().filter(is_hidden).count(),
            pass_to_pass: graded(&breakage.guards),
            fail_to_pass,
            ungraded,
        })
    }

    fn check_size(&self, lines: usize) -> Result<(), Finding> {
        let cut = &self.mining.settings.cut;
        let fits = (cut.min_lines_of_change()..=cut.max_lines).contains(&lines);
        fits.then_some(()).ok_or(Finding::WrongSize(lines))
    }

    fn facts_of(&self, group: &Group) -> (Age, ChangeFacts) {
        let mut days = Vec::from_iter(group.works.iter().map(|work| work.step.written));
        days.sort();
        let age = Age {
            written: days[(days.len() - 1) / 2].to_string(),
            by: format!("{}s", self.past.step_name()),
        };
        let facts = ChangeFacts {
            versions: group
                .works
                .iter()
                .map(|work| work.step.after.clone())
                .collect(),
            marks: group.marks(),
        };
        (age, facts)
    }
}

impl<'a> Kind for ChangeKind<'a> {
    type Candidate = Change<'a>;

    fn name(&self) -> KindName {
        KindName::Change
    }

    fn candidates(&self) -> &[Change<'a>] {
        &self.candidates
    }

    fn wanted(&self) -> usize {
        self.mining.settings.cut.max_tasks
    }

    /// It does not depend on the source's newest commit, so a later run finds the same ids.
    fn id(&self, change: &Change) -> String {
        let group = &change.group;
        let settings = self.mining.settings;
        let digest: Digest = settings.shape(
            &group.first().step.before,
            KindName::Change,
            &self.template.text,
        );
        let digest = digest
            .with(&group.last().step.after)
            .with(&self.project.folder)
            .with_json(&group.marks());
        let digest = digest.with_json(&settings.environment);
        super::task_id(self.mining, KindName::Change, &topic(group), &digest.hex())
    }

    fn overlap(&self, one: &Change, other: &Change) -> f64 {
        let is_in_other = |work: &Work| {
            let mut others = other.group.works.iter();
            others.any(|each| std::ptr::eq(each.step, work.step) && each.focus == work.focus)
        };
        f64::from(one.group.works.iter().any(is_in_other))
    }

    fn draft(&self, change: &Change<'a>) -> Result<Draft<'_>, Stop> {
        let group = &change.group;
        let language = self.project.language;
        let later = self
            .past
            .snapshot(&group.last().step.after)
            .map_err(of_its_time)?;
        let (before, after) = self.sides(change, &later).map_err(of_its_time)?;
        let license = self.license_of(&before)?;
        let sources = Vec::from_iter(group.sources().into_iter().map(|edit| edit.path.as_str()));
        if !trim::changes_a_function(language, &before.tree, &after.tree, &sources) {
            return Err(Finding::ChangesNoFunction.into());
        }

        let workshop = self.workshop(group, &after)?;
        let comparison = workshop.compare(&before, &after).map_err(of_its_time)?;
        self.graded_tests(&*comparison, change.unfit.clone())?;
        let workspace = comparison.workspace();
        let tested_words = tested_words(&*comparison);
        let trimmer = Trimmer {
            language,
            before: workspace,
            run: comparison.functions_run(),
            tested_words: tested_words.clone(),
        };
        let solved = trimmer.smallest(&*comparison)?;
        let solution = patch::with_removals(workspace, &solved)?;
        self.check_size(solution.added.len())?;
        if let Some(exclusion) = self.mining.novelty.exclusion(&solution) {
            return Err(Finding::Stale(exclusion).into());
        }
        let mut ungraded = change.unfit.clone();
        ungraded.extend(comparison.unfit_tests(&solution)?);
        let tests = self.graded_tests(&*comparison, ungraded)?;

        let outline = Outline::of(language, workspace, &solved);
        let writer = Writer {
            group,
            comparison: &*comparison,
            solved: &solved,
            solution: &solution,
            outline: &outline,
            sides: [&before.tree, &later.tree],
            tested_words: &tested_words,
        };
        let (title, values) = writer.write(self.mining.settings.statement.interfaces)?;
        let finished = comparison.finish(&tests)?;
        let statement = Statement::new(title, &self.template, values)
            .with_value("project", json!(self.mining.snapshot.name))
            .with_value("language", json!(finished.wording))
            .with_value("test_command", json!(finished.test_command));
        let (age, facts) = self.facts_of(group);
        Ok(Draft {
            id: self.id(change),
            kind: KindName::Change,
            statement,
            sketch: outline.sketch(),
            depth: None,
            workspace: workspace.clone(),
            solution,
            tests,
            checks: finished.checks,
            standard: finished.standard,
            known: Known::default(),
            injected: None,
            earlier: Some(Earlier {
                snapshot: before,
                license,
                age,
                facts,
            }),
        })
    }

    fn revise(&self, change: &Change<'a>, finding: &Finding) -> Option<Change<'a>> {
        let mut revised = change.clone();
        let is_joined = change.group.works.len() > 1;
        if matches!(finding, Finding::DidNotWork(_)) && is_joined && !change.has_passengers {
            revised.has_passengers = true;
        } else {
            revised.unfit.extend(finding.unfit_tests()?);
        }
        Some(revised)
    }
}

/// What the id calls a change: the start of what its makers said, or the file that it is about.
fn topic(group: &Group) -> String {
    let people = group.works.iter().flat_map(|work| &work.step.people);
    let notes = request::notes_of(group, &Scrubber::new(people, &[], BTreeSet::new()));
    let largest = group
        .sources()
        .into_iter()
        .max_by_key(|edit| edit.added.len());
    let path = group
        .first()
        .focus
        .or(largest.map(|edit| edit.path.as_str()))
        .unwrap_or_default();
    let stem = path
        .rsplit('/')
        .next()
        .and_then(|name| name.split('.').next())
        .unwrap_or_default();
    let said = notes
        .into_iter()
        .next()
        .filter(|_| group.first().focus.is_none());
    said.unwrap_or_else(|| stem.trim_start_matches("test_").to_owned())
}

/// The words of the lines that the change adds to the tests.
fn tested_words(comparison: &dyn Comparison) -> BTreeSet<String> {
    let (before, tests): (&Tree, &Tree) = (comparison.workspace(), comparison.test_files());
    let mut words = BTreeSet::new();
    for path in before
        .differing(tests)
        .into_iter()
        .filter(|path| tests.contains(path))
    {
        let (old, new) = (
            before.text(path).unwrap_or_default(),
            tests.text(path).unwrap_or_default(),
        );
        let old: BTreeSet<_> = old.lines().collect();
        words.extend(
            new.lines()
                .filter(|line| !old.contains(line))
                .flat_map(text::words),
        );
    }
    words
}
