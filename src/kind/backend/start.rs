//! Gets a service to start: reads its log, changes the recipe, and tries again, within a budget.

use anyhow::Result;
use serde_json::json;
use toml::Table;

use super::infer::{Repository, add_name};
use crate::base::fault::fail;
use crate::base::text;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config::Settings;
use crate::environment::servers::Server;
use crate::environment::service::Service;
use crate::environment::toolchain::{dependencies, maven};
use crate::environment::{Machine, PythonEnvironment, ToolchainEnvironment, servers};
use crate::grading::scenarios::probe::{Boot, Failure, Probe};
use crate::language::python::declared;
use crate::language::python::recipe_search::{RecipeSearch, adding};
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

/// Makes the first change that the log calls for and that is new.
fn repair(
    log: &str,
    project: &Repository,
    settings: &Settings,
    service: &mut Service,
    given: &mut config::Environment,
) -> Option<Step> {
    if service.toolchain.is_none()
        && let Some(step) = add_missing_module(log, project, given)
    {
        return Some(step);
    }
    let composed = |log: &str, service: &mut Service| {
        project.compose(&settings.service, service);
        Some(text::last_lines(log, 1))
    };
    let mut rules: Vec<(&str, Rule)> = Vec::new();
    if settings.service.servers.given().is_none() {
        rules.push(("missing server", &missing_server));
    }
    rules.push(("missing library", &missing_library));
    rules.push(("missing database", &missing_name));
    rules.push(("missing variable", &missing_variable));
    rules.push(("settings of the compose file", &composed));
    rules.into_iter().find_map(|(name, rule)| {
        let before = service.clone();
        let cause = rule(log, service).filter(|_| *service != before)?;
        let old = Table::try_from(&before).ok()?;
        let mut change = Table::try_from(&*service).ok()?;
        change.retain(|key, value| old.get(key) != Some(&*value));
        Some(Step::new(name, &cause, change))
    })
}

fn add_missing_module(
    log: &str,
    project: &Repository,
    given: &mut config::Environment,
) -> Option<Step> {
    let missing = pattern!(r"No module named '?(\w+)|: (gunicorn|uvicorn|alembic): not found");
    for found in missing.captures_iter(log) {
        let name = match found.get(1).map(|module| module.as_str()) {
            Some("pkg_resources") => Some("setuptools<81".to_owned()),
            Some("psycopg2") => Some("psycopg2-binary".to_owned()),
            Some(module) => declared::provider(&project.tree, module),
            None => Some(found[2].to_owned()),
        };
        let change = adding("more_requirements", name);
        if let Some(changed) = given
            .changed(&change)
            .ok()
            .filter(|changed| changed != given)
        {
            *given = changed;
            return Some(Step::new("missing module", &found[0], change));
        }
    }
    None
}

/// Changes the service, and gives the words of the log that it answers.
type Rule<'a> = &'a dyn Fn(&str, &mut Service) -> Option<String>;

fn missing_server(log: &str, service: &mut Service) -> Option<String> {
    let refusal = pattern!(
        r"(?im)^.*(refused|connect call failed|can't connect|could not connect|connection to server|link failure).*$"
    );
    refusal.find_iter(log).find_map(|line| {
        let is_meant = |description: &&servers::Description| {
            line.as_str().contains(&description.port.to_string())
                || line.as_str().to_lowercase().contains(description.kind)
        };
        let server = Server::named(servers::KNOWN.iter().find(is_meant)?.kind)?;
        service.server(server);
        Some(line.as_str().trim().to_owned())
    })
}

/// The client of a database, which a crate or a package links to.
fn missing_library(log: &str, service: &mut Service) -> Option<String> {
    let found =
        pattern!(r"(?:cannot find|unable to find library) -l(pq|sqlite3|mysqlclient|ssl)\b")
            .captures(log)?;
    let package = match &found[1] {
        "mysqlclient" => "default-libmysqlclient-dev".to_owned(),
        name => format!("lib{name}-dev"),
    };
    add_name(&mut service.packages, &package);
    Some(found[0].to_owned())
}

fn missing_name(log: &str, service: &mut Service) -> Option<String> {
    let signs = pattern!(concat!(
        r#"(?:database "|Unknown database ')(?<database>[\w.-]+)(?:" does not exist|')|role "(?<user>[\w.-]+)" does not exist"#,
        r#"|(?:translate host name "|(?:ENOTFOUND|EAI_AGAIN|lookup|connecting to) |server host ')(?<host>[a-z][\w-]*)["':\s]"#
    ));
    let found = signs.captures(log)?;
    if let Some(host) = found
        .name("host")
        .filter(|host| host.as_str() != "localhost")
    {
        add_name(&mut service.hosts, host.as_str());
    }
    for server in service
        .servers
        .iter_mut()
        .filter(|server| server.kind.ends_with("sql"))
    {
        if let Some(database) = found.name("database") {
            add_name(&mut server.databases, database.as_str());
        }
        if let Some(user) = found.name("user") {
            add_name(&mut server.users, user.as_str());
        }
    }
    Some(found[0].trim().to_owned())
}

/// Only a secret that the service makes its own signatures with can be made up.
fn missing_variable(log: &str, service: &mut Service) -> Option<String> {
    let line =
        pattern!(r"(?im)^.*(KeyError|required|missing|not (set|found|defined)|must|Set the).*$")
            .find_iter(log);
    line.into_iter().find_map(|line| {
        let name = pattern!(
            r"\b(\w*(JWT|SESSION|APP|TOKEN|COOKIE|DJANGO|FLASK)_)?SECRET(_KEY(_BASE)?)?\b"
        )
        .find(line.as_str())?;
        service
            .variables
            .entry(name.as_str().into())
            .or_insert_with(|| "0123456789abcdef".repeat(4));
        Some(line.as_str().trim().to_owned())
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
