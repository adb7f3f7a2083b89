//! `backend` and `deploy` tasks: one group of a service's endpoints is masked, and scenarios grade it from outside.

mod draft;
mod groups;
pub mod infer;
mod requests;
pub mod start;
mod workspace;

use anyhow::Result;

pub use self::groups::Group;
use self::groups::Usage;
use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::base::text;
use crate::base::text::{count, pattern};
use crate::config::{KindName, Settings, Template};
use crate::grading::scenarios::probe::{Probe, Survey};
use crate::kind::backend::infer::Project;
use crate::kind::backend::start::Running;
use crate::language::syntax;
use crate::language::syntax::{instrument, words};
use crate::model::Model;
use crate::sandbox::runtime;
use crate::task::Mined;

pub const TEMPLATE: &str = "backend";
/// Exploring plays every scenario several times.
const SURVEYS_PER_SUITE: u32 = 8;

/// A service that has been explored.
pub struct Explored<'a> {
    pub settings: &'a Settings,
    pub source: Mined<'a>,
    pub project: &'a Project,
    pub running: &'a Running<'a>,
    pub survey: Survey,
    usage: Usage,
    template: Template,
}

impl<'a> Explored<'a> {
    pub fn explore(
        settings: &'a Settings,
        source: Mined<'a>,
        project: &'a Project,
        running: &'a Running<'a>,
        model: Option<&Model>,
    ) -> Result<Self> {
        let mut survey = survey(settings, project, running, &[])?;
        let advice = model.map(|model| requests::ask(model, project, &survey)).transpose()?.unwrap_or_default();
        if !advice.is_empty() {
            let advised = self::survey(settings, project, running, &advice)?;
            survey = [advised, survey].into_iter().max_by_key(|it| it.scenarios.len()).expect("there are two");
        }
        let log = || running.environment.machine.cache.log("survey", &survey.log);
        if survey.routes.is_empty() {
            fail!(Unsuitable, "it starts, but no route was found; show some in [service] requests ({})", log());
        } else if survey.scenarios.is_empty() && survey.unstable > 0 {
            fail!(Unsuitable, "it answers differently each time, so nothing can be expected of it ({})", log());
        } else if survey.scenarios.is_empty() {
            let routes = count(survey.routes.len(), "route");
            let is_cut_off = pattern!(r"(?i)name resolution|ENOTFOUND|EAI_AGAIN|network is unreachable|no such host")
                .is_match(&survey.log);
            let cause = if is_cut_off { "it needs an outside service" } else { "show some in [service] requests" };
            fail!(Unsuitable, "no request to its {routes} succeeded; {cause} ({})", log());
        }
        let (usage, template) =
            (Usage::of(&project.code, &survey), Template::load(&settings.statement.prompts, TEMPLATE)?);
        Ok(Self { settings, source, project, running, survey, usage, template })
    }

    /// The largest first.
    pub fn groups(&self) -> Vec<Group> {
        self.usage.groups(&self.project.code, &self.survey, self.settings)
    }

    pub fn id(&self, kind: KindName, group: &Group) -> String {
        let Settings { tests, task, limits, gates, cut, service, .. } = self.settings;
        let shaping = (
            tests,
            task,
            gates.min_killed,
            limits.suite_seconds,
            limits.memory_megabytes,
            cut.seed,
            &service.base_images,
            &self.settings.statement.canary,
        );
        let shape = Digest::default()
            .with(&self.source.snapshot.revision)
            .with(kind.name())
            .with_json(&shaping)
            .with(&self.template.text);
        let shape = shape.with(self.running.environment.digest()).with(runtime::scenario_grader().digest());
        let hash = shape.with_json(&group.endpoints).with_json(&self.survey.scenarios).hex();
        super::task_id(&self.source.snapshot.name, kind, &group.topic, &hash)
    }
}

fn survey(settings: &Settings, project: &Project, running: &Running, requests: &[String]) -> Result<Survey> {
    let (limits, mut briefing) = (settings.limits, project.briefing(&settings.service, requests));
    briefing["tests"] = running.tests.clone().filter(|_| running.tree.paths().any(syntax::is_test)).into();
    briefing["test_seconds"] = limits.suite_seconds.into();
    let tree = instrument::instrument(&running.tree, &project.code, words::definitions(&project.code).len(), &[]);
    let seconds = limits.suite_seconds.saturating_mul(SURVEYS_PER_SUITE).saturating_add(limits.build_seconds);
    let probe = Probe { environment: &running.environment, seconds, megabytes: limits.memory_megabytes };
    match probe.run("survey", briefing, &tree)? {
        Ok(survey) => Ok(survey),
        Err(failure) => {
            let (cause, log) =
                (text::last_lines(&failure.log, 2), running.environment.machine.cache.log("survey", &failure.log));
            fail!(Broken, "it cannot be traced, since {}: {cause} ({log})", failure.reason);
        }
    }
}
