//! The four gates that read a task's code, for a task that is graded by scenarios.

mod trial;

use anyhow::{Context as _, Result};
use serde_json::json;

pub use self::trial::{Trial, weakest};
use super::honest::{Stubs, Tried};
use super::{Subject, sealed, strong};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::base::{code_files, patch};
use crate::grading::scenarios::cases;
use crate::language::syntax::Code;
use crate::task;
use crate::task::{GateResult, ServicePlan, Task};

/// A task's workspace with its solution applied.
pub struct Solved {
    pub plan: ServicePlan,
    pub workspace: Tree,
    pub tree: Tree,
    pub code: Code,
    pub masked: Vec<usize>,
}

impl Solved {
    pub fn of(task: &Task) -> Result<Self> {
        let (plan, workspace) =
            (task.plan()?.service.context("its plan has no service").map_err(task::damaged)?, task.workspace()?);
        let mut tree = workspace.clone();
        patch::apply(&mut tree, task.solution()?).map_err(task::damaged)?;
        let own = plan.masked.first().and_then(|it| code_files::family_of(&it.0));
        let code = Code::read(&tree.filter(|path| code_files::family_of(path) == own));
        let find = |(path, start): &(String, usize)| {
            (0..code.functions.len())
                .find(|&it| code.file_of(it).path == *path && code.functions[it].body.start == *start)
        };
        let masked = plan.masked.iter().map(find).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty());
        let masked = masked.context("its solution does not restore the masked functions").map_err(task::damaged)?;
        Ok(Self { plan, workspace, tree, code, masked })
    }
}

pub fn sealed(subject: &Subject) -> Result<GateResult> {
    let Solved { plan, workspace, code, masked, .. } = subject.solved_service()?;
    let recipe = workspace.paths().find(|path| plan.deploy.is_some() && is_container_file(workspace, path));
    match recipe {
        Some(path) => Ok(GateResult::unless(Some(format!("{path} shows how to deploy it")))),
        None => sealed::check_functions(subject, workspace, code, masked),
    }
}

/// A Dockerfile or compose file, by its name or by what it holds.
pub fn is_container_file(tree: &Tree, path: &str) -> bool {
    let by_name = pattern!(
        r"(?i)(^|/|\.)(dockerfile|containerfile|earthfile)([.-][\w.-]+)?$|(^|/)(docker-)?compose[\w.-]*\.ya?ml$|\.dockerignore$|(^|/)\.devcontainer/"
    );
    let by_text =
        pattern!(r"(?m)^\s*FROM\s+[\w./:@${}-]+( +(?i:as) +\S+)?\s*$(?s:.{0,4000}?)^\s*(RUN|COPY|CMD|ENTRYPOINT)\s");
    by_name.is_match(path)
        || !code_files::is_code(path)
            && tree.bytes(path).is_some_and(|it| it.len() < 1 << 20 && by_text.is_match(&String::from_utf8_lossy(it)))
}

pub fn fair(subject: &Subject) -> Result<GateResult> {
    let (statement, plan) = (subject.task.statement()?, &subject.solved_service()?.plan);
    let demands = cases::demands(&subject.task.scenarios()?, &plan.endpoints);
    let setup = [plan.service.port.to_string(), plan.service.start.clone()]
        .into_iter()
        .chain(plan.deploy.iter().flat_map(|it| it.base_images.clone()));
    let unstated = setup.chain(plan.endpoints.iter().cloned()).find(|it| !statement.contains(it.trim()));
    let missing = demands.iter().find(|(_, word)| !statement.contains(word));
    let reason = unstated.map(|it| format!("the statement does not give {it:?}"));
    let reason = reason.or(missing
        .map(|(endpoint, word)| format!("{endpoint} must answer with {word:?}, which the statement does not give")));
    Ok(GateResult::unless(reason).with(json!({"texts": demands.len()})))
}

pub fn stubs(subject: &Subject) -> Tried {
    let (task, endpoints) = (&subject.task, &subject.solved_service()?.plan.endpoints);
    let scenarios = task.scenarios()?;
    let steps = || scenarios.iter().flat_map(|it| &it.steps).filter(|it| endpoints.contains(&it.endpoint));
    if !steps().any(|it| it.status() < 400) {
        return Ok(Err("its scenarios see only errors".into()));
    } else if steps().all(|it| it.status() >= 400 || it.expect.len() == 1) {
        return Ok(Err("its scenarios see only status codes".into()));
    }
    Ok(match subject.service_trial()? {
        Ok(trial) => Ok(Stubs::of(trial.stubs.clone(), "scenarios")),
        Err(reason) => Err(reason.clone()),
    })
}

pub fn strong(subject: &Subject) -> Result<GateResult> {
    Ok(match subject.service_trial()? {
        Ok(trial) => {
            let survivors: Vec<_> = trial.survivors.iter().map(|it| format!("{} {}", it.place, it.kind)).collect();
            strong::judge(&subject.standard, trial.killed.len(), &survivors)
        }
        Err(reason) => GateResult::unless(Some(reason.clone())),
    })
}
