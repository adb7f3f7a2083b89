//! Gets a service to start: reads its log, changes the recipe, and tries again, within a budget.

use anyhow::Result;
use serde_json::json;

use super::infer::Repository;
use super::repair::repair;
use crate::base::fault::fail;
use crate::base::text;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config::Settings;
use crate::environment::service::Service;
use crate::environment::toolchain::{dependencies, maven};
use crate::environment::{Machine, PythonEnvironment, ToolchainEnvironment};
use crate::grading::scenarios::probe::{Boot, Failure, Probe};
use crate::language::python::recipe_search::RecipeSearch;
use crate::language::rust;
use crate::source::Snapshot;
use crate::task::Step;
use crate::{config, environment};

const PYTEST: &str = "python -m pytest -q -p taskmine_requests -p no:cacheprovider -o addopts= \
     --continue-on-collection-errors";

/// A service that has been seen to answer.
pub struct Running<'a> {
    pub environment: ToolchainEnvironment<'a>,
    /// The source, with the modules that its build generates.
    pub tree: Tree,
    /// The files of the environment that register a Python project.
    pub registration: Tree,
    /// The command that runs its own tests and writes their requests down.
    pub tests: Option<String>,
}

pub fn start<'m>(search: &RecipeSearch<'_, 'm>, project: &Repository) -> Result<Running<'m>> {
    let RecipeSearch {
        machine, settings, ..
    } = *search;
    let (mut service, starts) = project.guess(&settings.service, settings.limits)?;
    let mut given = first_environment(search, project)?;
    let mut last_step = None::<Step>;
    let mut repairs = 0;
    loop {
        let mut running = match &service.toolchain {
            Some(_) => prepare_other(machine, search.snapshot, settings, &service)?,
            None => prepare_python(search, &mut given, &service)?,
        };
        let seconds =
            (service.build_seconds + service.start_seconds).saturating_mul(starts.len() as u32 + 1);
        let probe = Probe {
            environment: &running.environment,
            seconds,
            megabytes: settings.limits.memory_megabytes,
        };
        let boot = probe.run("boot", json!({"starts": starts}), &running.tree)?;
        let Boot { tries, started } = boot.unwrap_or_else(|failure| Boot {
            tries: vec![failure],
            started: None,
        });
        let logs: Vec<_> = match &started {
            Some(started) if started.failed.is_empty() => Vec::new(),
            Some(started) => vec![started.log.as_str()],
            None => tries.iter().map(|failure| failure.log.as_str()).collect(),
        };
        if let Some(step) = last_step.take() {
            search.progress.repaired(Step {
                helped: !logs.iter().any(|log| log.contains(&step.cause)),
                ..step
            });
        }
        if repairs < settings.environment.max_repairs {
            last_step = logs
                .iter()
                .find_map(|log| repair(log, project, settings, &mut service, &mut given));
            repairs += 1;
        }
        match (&last_step, started) {
            (Some(_), _) => {}
            (None, None) => return refuse(machine, &tries),
            (None, Some(started)) => {
                for commands in [&mut service.build, &mut service.setup] {
                    commands.retain(|command| !started.failed.contains(command));
                }
                running.environment.service = Service {
                    start: started.start,
                    port: started.port,
                    optional: Vec::new(),
                    ..service
                };
                return Ok(running);
            }
        }
    }
}

/// The user's settings, with the Python that the project names and the packages of its frameworks.
fn first_environment(search: &RecipeSearch, project: &Repository) -> Result<config::Environment> {
    let mut given = search.settings.environment.clone();
    if given.python.given().is_none()
        && let Some(python) = project.python()
        && search.machine.tools.has_python(&python)
    {
        given = given.changed(&toml::toml! { python = python })?;
    }
    for framework in &project.frameworks {
        given
            .more_requirements
            .extend_from_slice(&framework.requirements);
    }
    Ok(given)
}

fn prepare_python<'m>(
    search: &RecipeSearch<'_, 'm>,
    given: &mut config::Environment,
    service: &Service,
) -> Result<Running<'m>> {
    let prepared = search.build(given)?;
    let mut python = prepared.environment;
    // The inferred variables are for the tests, and not for the service.
    let variables = std::mem::replace(&mut python.recipe.variables, given.variables.clone());
    let words = variables
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .chain(PYTEST.split(' ').map(Into::into));
    let words: Vec<_> = words.chain(python.recipe.pytest_args.clone()).collect();
    let tests = Some(format!(
        "env {}",
        shlex::try_join(words.iter().map(String::as_str))?
    ));
    let environment = ToolchainEnvironment {
        machine: search.machine,
        python,
        service: service.clone(),
        manifests: Tree::default(),
    };
    Ok(Running {
        environment,
        tree: prepared.tree,
        registration: prepared.registration,
        tests,
    })
}

fn prepare_other<'m>(
    machine: &'m Machine,
    snapshot: &Snapshot,
    settings: &Settings,
    service: &Service,
) -> Result<Running<'m>> {
    let date = settings
        .environment
        .date
        .given()
        .map_or(Ok(snapshot.date), |day| day.parse())?;
    let mut declaring = snapshot.tree.clone();
    // A release is built already, and has no tests.
    if let Some(mut package) = declaring
        .json("package.json")
        .filter(|_| snapshot.spec.starts_with("npm:"))
    {
        package
            .as_object_mut()
            .map(|fields| fields.remove("devDependencies"));
        declaring.put("package.json", package.to_string());
    }
    if service.language == "rust" {
        declaring = rust::crates::needed(&snapshot.tree)?;
    }
    let has_plugins = service
        .build
        .iter()
        .any(|command| command.starts_with("mvn "));
    let toolchain = service
        .toolchain
        .as_ref()
        .filter(|_| settings.service.install && !has_plugins);
    let manifests = toolchain
        .map(|toolchain| dependencies::lock(machine, toolchain, &declaring, date))
        .transpose()?
        .unwrap_or_default();
    let mut service = service.clone();
    service.packages.extend(
        manifests
            .contains("composer.json")
            .then(|| "composer".to_owned()),
    );
    let mut python: PythonEnvironment =
        environment::bare(&machine.tools, &settings.environment, date)?;
    let is_from_debian = service
        .toolchain
        .as_ref()
        .is_some_and(|toolchain| toolchain.image().is_none());
    if is_from_debian && settings.environment.base_image.given().is_none() {
        python.recipe.base_image = environment::base_image_like_this_machine(&python.recipe.python);
    }
    let mut environment = ToolchainEnvironment {
        machine,
        python,
        service,
        manifests,
    };
    if has_plugins {
        environment.manifests = maven::lock(&environment, &snapshot.tree)?;
    }
    Ok(Running {
        environment,
        tree: snapshot.tree.clone(),
        registration: Tree::default(),
        tests: None,
    })
}

fn refuse<T>(machine: &Machine, tries: &[Failure]) -> Result<T> {
    let all: String = tries
        .iter()
        .map(|failure| {
            format!(
                "$ {}\n{}\n{}\n\n",
                failure.start, failure.log, failure.reason
            )
        })
        .collect();
    let log = machine.cache.log("start", &all);
    let Some(first) = tries.first() else {
        fail!(Unsuitable, "it has no start command; set [service] start")
    };
    let own: String = first
        .log
        .lines()
        .filter(|line| !line.starts_with("start-service: "))
        .map(|line| format!("{line}\n"))
        .collect();
    let is_telling = |line: &&str| {
        pattern!(r"(?i)error|exception|fatal|panic|cannot|not found|usage").is_match(line)
            && !line.trim_start().starts_with("at ")
    };
    let cause = text::last_lines(own.lines().rfind(is_telling).unwrap_or(&own), 1);
    if let Some(host) =
        pattern!(r#"(?:ENOTFOUND|EAI_AGAIN|lookup|host=|resolve host:?) ?['"]?([\w-]+(\.[\w-]+)+)"#)
            .captures(&all)
    {
        fail!(
            Unsuitable,
            "it needs an outside service, {}; point it elsewhere with [service] variables ({log})",
            &host[1]
        );
    }
    if let Some(name) = pattern!(r"\b[A-Z][A-Z0-9_]*_(KEY|TOKEN|SECRET|PASSWORD)\b").find(&cause) {
        fail!(
            Unsuitable,
            "it needs a secret, {}; give one that may be published in [service] variables ({log})",
            name.as_str()
        );
    }
    let cause = if cause.is_empty() {
        cause
    } else {
        format!(": {cause}")
    };
    fail!(
        Unsuitable,
        "it does not start with `{}`, since {}{cause}; set [service] start or setup ({log})",
        first.start,
        first.reason
    );
}
