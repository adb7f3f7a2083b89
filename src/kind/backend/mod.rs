//! `backend` and `deploy` tasks: one group of a service's endpoints is masked, and scenarios grade
//! it from outside.

mod draft;
mod explore;
mod groups;
mod infer;
mod repair;
mod requests;
mod start;
mod usage;
mod workspace;

use std::collections::BTreeSet;

use anyhow::Result;

pub use self::explore::ExploredService;
use self::groups::Group;
pub use self::infer::folder::of_service as service_folder;
use super::{Kind, task_id};
use crate::config::KindName;
use crate::sandbox::runtime;
use crate::task::{Draft, Finding, FunctionScore, Stop};

pub struct BackendKind<'a> {
    service: &'a ExploredService<'a>,
    /// Whether the agent has to write the service's Dockerfile too.
    is_deployed: bool,
    candidates: Vec<GroupCandidate>,
}

#[derive(Clone)]
pub struct GroupCandidate {
    /// The id of the whole group. It stays when the group gives up functions.
    id: String,
    group: Group,
    /// The functions that the group has given up.
    spared: BTreeSet<usize>,
    /// The scenarios that run masked code and still pass, since the service swallows the failure.
    unbroken: BTreeSet<String>,
}

impl<'a> BackendKind<'a> {
    pub fn backend(service: &'a ExploredService<'a>) -> Self {
        Self::new(service, false)
    }

    pub fn deploy(service: &'a ExploredService<'a>) -> Self {
        Self::new(service, true)
    }

    fn new(service: &'a ExploredService<'a>, is_deployed: bool) -> Self {
        let mut kind = Self {
            service,
            is_deployed,
            candidates: Vec::new(),
        };
        let candidate = |group: &Group| GroupCandidate {
            id: kind.id_of(group),
            group: group.clone(),
            spared: BTreeSet::new(),
            unbroken: BTreeSet::new(),
        };
        kind.candidates = service.groups.iter().map(candidate).collect();
        kind
    }

    fn id_of(&self, group: &Group) -> String {
        let ExploredService {
            mining,
            running,
            survey,
            template,
            ..
        } = self.service;
        let digest = mining
            .settings
            .shape(&mining.snapshot.revision, self.name(), &template.text)
            .with(running.environment.digest())
            .with(runtime::scenario_grader().digest())
            .with_json(&group.endpoints)
            .with_json(&survey.scenarios);
        task_id(*mining, self.name(), &group.topic, &digest.hex())
    }

    /// The candidate without the first of its masked functions that `is_to_blame`.
    fn sparing(
        &self,
        candidate: &GroupCandidate,
        is_to_blame: impl Fn(usize) -> bool,
    ) -> Option<GroupCandidate> {
        let function = candidate
            .group
            .functions
            .keys()
            .copied()
            .find(|&function| is_to_blame(function))?;
        let mut revised = candidate.clone();
        revised.spared.insert(function);
        let handlers = &candidate.group.handlers - &revised.spared;
        revised.group =
            self.service
                .usage
                .group(&self.service.project.code, &handlers, &revised.spared);
        Some(revised)
    }
}

impl Kind for BackendKind<'_> {
    type Candidate = GroupCandidate;

    fn name(&self) -> KindName {
        if self.is_deployed {
            KindName::Deploy
        } else {
            KindName::Backend
        }
    }

    fn candidates(&self) -> &[GroupCandidate] {
        &self.candidates
    }

    fn wanted(&self) -> usize {
        self.service.mining.settings.cut.max_tasks
    }

    fn id(&self, candidate: &GroupCandidate) -> String {
        candidate.id.clone()
    }

    /// The groups were chosen to overlap little.
    fn overlap(&self, _one: &GroupCandidate, _other: &GroupCandidate) -> f64 {
        0.0
    }

    fn draft(&self, candidate: &GroupCandidate) -> Result<Draft<'_>, Stop> {
        self.draft_group(candidate)
    }

    /// A group gives up a function of which a copy remains, or the one that its scenarios check
    /// worst.
    fn revise(&self, candidate: &GroupCandidate, finding: &Finding) -> Option<GroupCandidate> {
        let code = &self.service.project.code;
        match finding {
            Finding::Unstable(finding) => self.revise(candidate, finding),
            Finding::PassesUnsolved(scenario) => {
                let mut revised = candidate.clone();
                revised.unbroken.insert(scenario.clone()).then_some(revised)
            }
            Finding::Copy {
                function: copied, ..
            } => self.sparing(candidate, |function| code.body(function).name == *copied),
            Finding::Weak { score, floor } => {
                let weakest = weakest(&score.functions, *floor)?;
                self.sparing(candidate, |function| code.place(function) == weakest.place)
            }
            _ => None,
        }
    }
}

/// The function that pulls the share of killed mutants furthest below `floor`, if any does.
fn weakest(functions: &[FunctionScore], floor: f64) -> Option<&FunctionScore> {
    let harm = |function: &FunctionScore| {
        floor * function.survived as f64 - (1.0 - floor) * function.killed as f64
    };
    functions
        .iter()
        .max_by(|one, other| harm(one).total_cmp(&harm(other)))
        .filter(|worst| harm(worst) > 0.0)
}
