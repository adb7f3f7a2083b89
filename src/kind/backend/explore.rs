//! Starts a source as a web service, and records scenarios of what it answers.

use anyhow::Result;

use super::groups::Group;
use super::infer::Repository;
use super::requests;
use super::start::{self, Running};
use super::usage::Usage;
use crate::base::fault::fail;
use crate::base::text::{self, count, pattern};
use crate::config::Template;
use crate::grading::scenarios::probe::{Probe, Survey};
use crate::language::python::recipe_search::RecipeSearch;
use crate::language::syntax::{self, instrument, words};
use crate::task::{Mining, Stage, TestSummary};

/// Exploring plays every scenario several times.
const SUITES_PER_SURVEY: u32 = 8;

/// A service that runs, with its scenarios. Its `backend` and `deploy` tasks share it.
pub struct ExploredService<'a> {
    pub(super) mining: Mining<'a>,
    pub(super) project: Repository,
    pub(super) running: Running<'a>,
    pub(super) survey: Survey,
    pub(super) usage: Usage,
    /// The groups of endpoints, the largest first.
    pub(super) groups: Vec<Group>,
    pub(super) template: Template,
}

impl<'a> ExploredService<'a> {
    pub fn open(mining: Mining<'a>) -> Result<Self> {
        let Mining {
            settings, progress, ..
        } = mining;
        progress.enter(Stage::Environment)?;
        let project = Repository::read(&mining.snapshot.tree, &settings.service)?;
        // A user who names the kind knows that the source is a service.
        if settings.run.wants_all()
            && project.declared.routes.is_empty()
            && settings.service.start.given().is_none()
        {
            fail!(
                Unsuitable,
                "it declares no routes of a known framework; to try it anyway, use --kinds backend"
            );
        }
        let running = start::start(&RecipeSearch::of(mining), &project)?;
        progress.started(&running.environment.service);

        progress.enter(Stage::Baseline)?;
        let survey = best_survey(mining, &project, &running)?;
        check_survey(mining, &survey)?;
        report(mining, &survey);

        progress.enter(Stage::Cut)?;
        let usage = Usage::of(&project.code, &survey);
        let groups = usage.groups(&project.code, &survey, settings);
        if groups.is_empty() {
            fail!(
                Unsuitable,
                "no group of its endpoints has enough code, and answers that depend on the \
                 request; lower --min-lines"
            );
        }
        let template = Template::load(&settings.statement.prompts, "backend")?;
        Ok(Self {
            mining,
            project,
            running,
            survey,
            usage,
            groups,
            template,
        })
    }
}

/// The survey with the requests that a model proposes, unless the one without them has as many
/// scenarios.
fn best_survey(mining: Mining, project: &Repository, running: &Running) -> Result<Survey> {
    let unaided = survey(mining, project, running, &[])?;
    let Some(model) = mining.model else {
        return Ok(unaided);
    };
    let proposed = requests::ask(model, project, &unaided)?;
    if proposed.is_empty() {
        return Ok(unaided);
    }
    let aided = survey(mining, project, running, &proposed)?;
    Ok(if aided.scenarios.len() > unaided.scenarios.len() {
        aided
    } else {
        unaided
    })
}

fn survey(
    mining: Mining,
    project: &Repository,
    running: &Running,
    requests: &[String],
) -> Result<Survey> {
    let limits = mining.settings.limits;
    let has_tests = running.tree.paths().any(syntax::is_test);
    let mut briefing = project.briefing(&mining.settings.service, requests);
    briefing["tests"] = running.tests.clone().filter(|_| has_tests).into();
    briefing["test_seconds"] = limits.suite_seconds.into();
    let tree = instrument::instrument(
        &running.tree,
        &project.code,
        words::definitions(&project.code).len(),
        &[],
    );
    let probe = Probe {
        environment: &running.environment,
        seconds: limits
            .suite_seconds
            .saturating_mul(SUITES_PER_SURVEY)
            .saturating_add(limits.build_seconds),
        megabytes: limits.memory_megabytes,
    };
    match probe.run("survey", briefing, &tree)? {
        Ok(survey) => Ok(survey),
        Err(failure) => {
            let cause = text::last_lines(&failure.log, 2);
            let log = mining.machine.cache.log("survey", &failure.log);
            fail!(
                Broken,
                "it cannot be traced, since {}: {cause} ({log})",
                failure.reason
            );
        }
    }
}

/// Fails, with the likely cause, if the survey has no scenario.
fn check_survey(mining: Mining, survey: &Survey) -> Result<()> {
    if !survey.routes.is_empty() && !survey.scenarios.is_empty() {
        return Ok(());
    }
    let log = mining.machine.cache.log("survey", &survey.log);
    if survey.routes.is_empty() {
        fail!(
            Unsuitable,
            "it starts, but no route was found; show some in [service] requests ({log})"
        );
    }
    if survey.unstable > 0 {
        fail!(
            Unsuitable,
            "it answers differently each time, so nothing can be expected of it ({log})"
        );
    }
    let no_network =
        pattern!(r"(?i)name resolution|ENOTFOUND|EAI_AGAIN|network is unreachable|no such host");
    let cause = if no_network.is_match(&survey.log) {
        "it needs an outside service"
    } else if pattern!(r"\s429\s").find_iter(&survey.log).count() > 3 {
        "it limits the rate of requests, which [service] variables or setup may lift"
    } else {
        "show some in [service] requests"
    };
    fail!(
        Unsuitable,
        "no request to its {} succeeded; {cause} ({log})",
        count(survey.routes.len(), "route")
    );
}

fn report(mining: Mining, survey: &Survey) {
    let unanswered = survey.routes.iter().filter(|route| !route.is_answered);
    let summary = TestSummary {
        passed: survey.scenarios.len(),
        stable: survey.scenarios.len(),
        set_aside: unanswered
            .map(|route| {
                (
                    route.endpoint.clone(),
                    "no request that works was found".into(),
                )
            })
            .collect(),
        ..TestSummary::default()
    };
    mining.progress.note(format!(
        "{}, {}; {} without a request that works, listed in run.json",
        count(survey.routes.len(), "route"),
        count(survey.scenarios.len(), "scenario"),
        summary.set_aside.len()
    ));
    mining.progress.tested(summary);
}
