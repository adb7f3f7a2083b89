//! From a group to a proven task.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::json;

use super::{Explored, Group};
use crate::base::digest::Digest;
use crate::base::patch;
use crate::config::KindName;
use crate::environment::toolchain::Deployment;
use crate::gate;
use crate::gate::{Proven, Repeats, Standard, Subject};
use crate::grading::scenarios::cases;
use crate::kind::Dropped;
use crate::task::scenario::Scenario;
use crate::task::{Deploy, Draft, Grading, ServicePlan, Task};

/// How often a group gives up a function of which a copy remains, or that its scenarios check worst.
const NARROWINGS: usize = 4;

impl Explored<'_> {
    pub fn attempt(&self, kind: KindName, whole: &Group) -> Result<Result<Proven, Dropped>> {
        let (settings, code, id) = (self.settings, &self.project.code, self.id(kind, whole));
        let (mut group, mut spared) = (whole.clone(), BTreeSet::new());
        let (mut first_failure, mut unbroken) = (None, BTreeSet::new());
        for turn in 0.. {
            let task = match self.draft(&id, kind, &group, &unbroken)? {
                Ok(task) => task,
                Err(dropped) => return Ok(Err(after(first_failure, dropped))),
            };
            let standard = Standard::of_mining(settings);
            let subject = Subject::new(self.running.environment.machine, task, standard, Repeats::default());
            let failed = match gate::prove(&subject)? {
                Ok(proven) => return Ok(Ok(proven)),
                Err(failed) => failed,
            };
            // A scenario can run masked code and still pass, where the service swallows the failure.
            let passing = failed.reason.strip_suffix(gate::PASSES_UNSOLVED).filter(|_| turn < NARROWINGS);
            if passing.is_some_and(|name| unbroken.insert(name.to_owned())) {
                continue;
            }
            let weakest = if failed.gate == "strong" { gate::service::weakest(&subject)? } else { None };
            let is_to_blame = |&&it: &&usize| {
                let is_copied = failed.gate == "sealed" && failed.reason.ends_with(&code.body(it).name);
                is_copied || Some((code.file_of(it).path.clone(), code.functions[it].body.start)) == weakest
            };
            let to_blame = group.functions.keys().find(is_to_blame).filter(|_| turn < NARROWINGS).copied();
            let Some(function) = to_blame else { return Ok(Err(after(first_failure, failed.into()))) };
            first_failure.get_or_insert(failed.into());
            spared.insert(function);
            group = self.usage.group_sparing(code, &group.handlers.difference(&spared).copied().collect(), &spared);
        }
        unreachable!("the last turn narrows no further")
    }

    fn draft(
        &self,
        id: &str,
        kind: KindName,
        group: &Group,
        unbroken: &BTreeSet<String>,
    ) -> Result<Result<Task, Dropped>> {
        let (settings, code, environment) = (self.settings, &self.project.code, &self.running.environment);
        let workspace = match self.workspace(kind, group) {
            Ok(workspace) => workspace,
            Err(error) => return Dropped::because("cannot be masked", format!("{error:#}")),
        };
        let files: BTreeSet<_> = group.functions.keys().map(|&it| code.file_of(it).path.as_str()).collect();
        let mut solved = self.running.tree.filter(|path| files.contains(path));
        let lines = patch::between(&workspace, &solved)?.added.len();
        if !(settings.cut.min_lines_of_service()..=settings.cut.max_lines).contains(&lines) {
            return Dropped::because("size", format!("{lines} lines"));
        }
        let deployment =
            (kind == KindName::Deploy).then(|| Deployment::of(environment, &self.running.registration)).transpose()?;
        deployment.iter().for_each(|it| solved.graft("", &it.files));
        let solution = patch::between(&workspace, &solved)?;

        let is_broken = |scenario: &Scenario| {
            let mut marks = scenario.steps.iter().flat_map(|it| &it.marks);
            marks.any(|it| group.functions.contains_key(it)) && !unbroken.contains(&scenario.name)
        };
        // Of another endpoint, the plain use is enough. One of its own that any recording would pass adds little.
        let follows = |scenario: &Scenario| scenario.steps.iter().any(|it| it.follows);
        let is_graded = |it: &&Scenario| match group.is_subject_of(it) {
            true => {
                follows(it)
                    || !self.survey.scenarios.iter().any(|other| other.subject() == it.subject() && follows(other))
            }
            false => it.is_main,
        };
        let scenarios: Vec<_> = self.survey.scenarios.iter().filter(is_graded).cloned().collect();
        let names = |broken| {
            scenarios.iter().filter(|it| is_broken(it) == broken).map(|it| it.name.clone()).collect::<Vec<_>>()
        };
        let (fail_to_pass, pass_to_pass) = (names(true), names(false));
        if fail_to_pass.len() < settings.tests.min_fail_to_pass {
            return Dropped::because("too few tests", format!("{} scenarios fail without it", fail_to_pass.len()));
        }
        let deploy = deployment.map(|it| Deploy {
            base_images: [it.base_images, settings.service.base_images.clone()].concat(),
            memory_megabytes: settings.limits.memory_megabytes,
        });
        let stubs: BTreeSet<_> =
            group.functions.iter().filter(|(_, goes)| !**goes).map(|(&it, _)| &code.file_of(it).path).collect();
        let title =
            format!("Implement the {} endpoints of {}", group.topic.replace(' ', " and "), self.source.snapshot.name);
        let title = if deploy.is_some() { title + ", and deploy it" } else { title };
        let statement = self.template.render(&json!({
            "title": title,
            "service": environment.service,
            "deploy": deploy,
            "files": stubs,
            "has_lost_helpers": group.functions.values().any(|&goes| goes),
            "dependent": group.dependent,
            "cases": cases::describe(&scenarios, &group.endpoints),
            "has_guards": scenarios.iter().any(|it| !group.is_subject_of(it)),
        }))?;
        let plan = ServicePlan {
            service: environment.service.clone(),
            secret: Digest::default().with(id).with(&solution.patch).hex(),
            leftovers: self.survey.leftovers.clone(),
            endpoints: group.endpoints.clone(),
            masked: group
                .functions
                .keys()
                .map(|&it| (code.file_of(it).path.clone(), code.functions[it].body.start))
                .collect(),
            deploy,
        };
        let draft = Draft {
            id: id.to_owned(),
            kind,
            title,
            statement,
            source: self.source,
            sketch: self.usage.sketch(code, group),
            environment: &environment.python,
            workspace: &workspace,
            solution: &solution,
            hidden: fail_to_pass.len(),
            fail_to_pass,
            pass_to_pass,
            ungraded: BTreeMap::new(),
            grading: Grading::Scenarios { environment, plan: plan.into(), scenarios },
        };
        let task = draft.assemble(settings)?;
        Ok(crate::kind::screen(&task, self.source, settings)?.map_or(Ok(task), Err))
    }
}

/// The whole group's failure is the one that counts.
fn after(first: Option<Dropped>, last: Dropped) -> Dropped {
    match first {
        Some(Dropped { reason, detail }) => {
            Dropped { reason, detail: format!("{detail}; with less masked, {}: {}", last.reason, last.detail) }
        }
        None => last,
    }
}
