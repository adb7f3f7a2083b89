//! From a group of endpoints to a draft.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::{BackendKind, ExploredService, Group, GroupCandidate};
use crate::base::digest::Digest;
use crate::base::patch;
use crate::environment::toolchain::Deployment;
use crate::grading::scenarios::cases;
use crate::kind::Kind as _;
use crate::language::syntax::mask;
use crate::task::scenario::Scenario;
use crate::task::{
    Checks, Deploy, Draft, Finding, GradedTests, Known, ServicePlan, Standard, Statement, Stop,
};

impl<'a> BackendKind<'a> {
    pub(super) fn draft_group(&self, candidate: &GroupCandidate) -> Result<Draft<'a>, Stop> {
        let ExploredService {
            mining,
            project,
            running,
            survey,
            usage,
            ..
        } = self.service;
        let settings = mining.settings;
        let group = &candidate.group;
        let workspace = self
            .service
            .workspace(group, self.is_deployed)
            .map_err(|error| Finding::DoesNotParse(format!("{error:#}")))?;

        let masked_files: BTreeSet<_> = group
            .functions
            .keys()
            .map(|&function| &*project.code.file_of(function).path)
            .collect();
        let mut solved = running.tree.filter(|path| masked_files.contains(path));
        let lines = patch::between(&workspace, &solved)?.added.len();
        if !(settings.cut.min_lines_of_service()..=settings.cut.max_lines).contains(&lines) {
            return Err(Finding::WrongSize(lines).into());
        }
        let mut deploy = None;
        if self.is_deployed {
            let deployment = Deployment::of(&running.environment, &running.registration)?;
            solved.graft("", &deployment.files);
            deploy = Some(Deploy {
                base_images: [deployment.base_images, settings.service.base_images.clone()]
                    .concat(),
                memory_megabytes: settings.limits.memory_megabytes,
            });
        }
        let solution = patch::between(&workspace, &solved)?;

        let scenarios: Vec<_> = survey
            .scenarios
            .iter()
            .filter(|scenario| self.is_graded(scenario, group))
            .cloned()
            .collect();
        let tests = sort_scenarios(&scenarios, candidate);
        if tests.fail_to_pass.len() < settings.tests.min_fail_to_pass() {
            return Err(Finding::TooFewTests(format!(
                "{} scenarios fail without it",
                tests.fail_to_pass.len()
            ))
            .into());
        }
        let plan = ServicePlan {
            service: running.environment.service.clone(),
            secret: Digest::default()
                .with(&candidate.id)
                .with(&solution.patch)
                .hex(),
            leftovers: survey.leftovers.clone(),
            endpoints: group.endpoints.clone(),
            masked: group
                .functions
                .keys()
                .map(|&function| project.code.place(function))
                .collect(),
            deploy,
        };
        Ok(Draft {
            id: candidate.id.clone(),
            kind: self.name(),
            statement: self.statement(group, &plan, &scenarios),
            sketch: usage.sketch(&project.code, group),
            depth: None,
            workspace,
            solution,
            tests,
            checks: Checks::Scenarios {
                environment: &running.environment,
                plan: plan.into(),
                scenarios,
            },
            standard: Standard::of_service(settings),
            known: Known::default(),
            injected: None,
            earlier: None,
        })
    }

    /// Grades a masked endpoint by its scenarios that depend on input, or by all if none does.
    /// Grades any other endpoint by its main scenario.
    fn is_graded(&self, scenario: &Scenario, group: &Group) -> bool {
        if !group.is_subject_of(scenario) {
            return scenario.is_main;
        }
        let mut of_same_endpoint = self
            .service
            .survey
            .scenarios
            .iter()
            .filter(|other| other.subject() == scenario.subject());
        scenario.depends_on_input() || !of_same_endpoint.any(Scenario::depends_on_input)
    }

    fn statement(
        &self,
        group: &Group,
        plan: &ServicePlan,
        scenarios: &[Scenario],
    ) -> Statement<'a> {
        let ExploredService {
            mining,
            project,
            template,
            ..
        } = self.service;
        let code = &project.code;
        let can_vanish =
            |function: usize| mask::can_vanish(code.file_of(function), &code.functions[function]);
        let stubs = group
            .functions
            .iter()
            .filter(|&(&function, &vanishes)| !(vanishes && can_vanish(function)));
        let files_with_stubs: BTreeSet<_> = stubs
            .map(|(&function, _)| &code.file_of(function).path)
            .collect();
        let mut title = format!(
            "Implement the {} endpoints of {}",
            group.topic.replace(' ', " and "),
            mining.snapshot.name
        );
        if self.is_deployed {
            title += ", and deploy it";
        }
        let values = json!({
            "service": plan.service,
            "deploy": plan.deploy,
            "files": files_with_stubs,
            "has_lost_helpers": group.functions.values().any(|&vanishes| vanishes),
            "dependent": group.dependent,
            "cases": cases::describe(scenarios, &group.endpoints),
            "has_guards": scenarios.iter().any(|scenario| !group.is_subject_of(scenario)),
        });
        Statement::new(title, template, values)
    }
}

/// A scenario is expected to fail if it runs a masked function. The gate `empty` finds the
/// exceptions.
fn sort_scenarios(scenarios: &[Scenario], candidate: &GroupCandidate) -> GradedTests {
    let mut tests = GradedTests::default();
    for scenario in scenarios {
        let mut marks = scenario.steps.iter().flat_map(|step| &step.marks);
        let runs_masked_code =
            marks.any(|function| candidate.group.functions.contains_key(function));
        if runs_masked_code && !candidate.unbroken.contains(&scenario.name) {
            tests.fail_to_pass.push(scenario.name.clone());
        } else {
            tests.pass_to_pass.push(scenario.name.clone());
        }
    }
    tests.hidden = tests.fail_to_pass.len();
    tests
}
