//! Reads the log of a service that does not start, and changes its recipe.

use toml::Table;

use super::infer::{Repository, add_name};
use crate::base::text::{self, pattern};
use crate::config::{self, Settings};
use crate::environment::servers::{self, Server};
use crate::environment::service::Service;
use crate::language::python::declared;
use crate::language::python::recipe_search::adding;
use crate::task::Step;

/// Makes the first change that the log calls for and that is new.
pub fn repair(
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
    rules.push(("missing file of variables", &missing_variables_file));
    let missing_variable = |log: &str, service: &mut Service| {
        let cause = missing_variable(log, service);
        // What the user has set stays.
        service.variables.extend(settings.service.variables.clone());
        cause
    };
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

/// No source keeps its `.env`, and the variables are set anyway.
fn missing_variables_file(log: &str, service: &mut Service) -> Option<String> {
    let found = pattern!(r"(?im)^.*((fail|error|unable|cannot).*\.env\b|\.env\b.*no such file).*$")
        .find(log)?;
    let command = "touch .env".to_owned();
    if !service.build.contains(&command) {
        service.build.insert(0, command);
    }
    Some(found.as_str().trim().to_owned())
}

/// A variable can be made up if its name tells what it is for. Of secrets, only one can that the
/// service makes its own signatures with.
fn missing_variable(log: &str, service: &mut Service) -> Option<String> {
    let complaints = pattern!(
        r"(?im)^.*(KeyError|required|missing|not (set|found|defined|present)|must|\bset\b|weak|too short).*$"
    );
    let mut cause = None;
    for line in complaints.find_iter(log).map(|line| line.as_str()) {
        for name in pattern!(r"\b[A-Z][A-Z0-9_]{2,}\b")
            .find_iter(line)
            .map(|name| name.as_str())
        {
            // A service may refuse the secret of its own sample settings.
            let is_open = !service.variables.contains_key(name) || is_own_secret(name);
            if let Some(value) = made_up(name, service).filter(|_| is_open) {
                service.variables.insert(name.into(), value);
                cause.get_or_insert(line.trim().to_owned());
            }
        }
    }
    cause
}

fn is_own_secret(name: &str) -> bool {
    pattern!(r"^(\w*(JWT|SESSION|APP|TOKEN|COOKIE|DJANGO|FLASK)_)?SECRET(_KEY(_BASE)?)?$|^(JWT|TOKEN|SESSION|COOKIE)_(SIGNING_)?KEY$")
        .is_match(name)
}

fn made_up(name: &str, service: &Service) -> Option<String> {
    if is_own_secret(name) {
        return Some("0123456789abcdef".repeat(4));
    }
    let (subject, part) = name.rsplit_once('_')?;
    let database = service
        .servers
        .iter()
        .find(|server| server.kind.ends_with("sql"));
    let database =
        database.filter(|_| pattern!("^(DB|DATABASE|POSTGRES|PG|MYSQL)$").is_match(subject));
    let is_own = pattern!("^(APP|SERVER|HTTP|API|LISTEN)$").is_match(subject);
    let first = |names: &[String]| names.first().cloned().unwrap_or("postgres".into());
    match (part, database) {
        ("DEBUG", _) => Some("false".into()),
        _ if name.contains("TIMEOUT") && service.language == "go" => Some("30s".into()),
        ("HOST", _) if is_own || database.is_some() => Some("127.0.0.1".into()),
        ("PORT", None) if is_own => service.variables.get("PORT").cloned(),
        ("PORT", Some(server)) => Some(server.port.to_string()),
        ("USER" | "USERNAME", Some(server)) => Some(first(&server.users)),
        ("NAME" | "DATABASE" | "DB", Some(server)) => Some(first(&server.databases)),
        // The servers take any.
        ("PASS" | "PASSWORD", Some(_)) => Some("password".into()),
        _ => None,
    }
}

#[test]
fn a_refused_sample_secret_is_replaced_and_a_key_of_another_service_is_not() {
    let mut service = Service::default();
    for name in ["AUTH_JWT_SECRET", "MAIL_API_KEY"] {
        service.variables.insert(name.into(), "CHANGE-ME".into());
    }
    missing_variable(
        "weak default: set AUTH_JWT_SECRET and MAIL_API_KEY",
        &mut service,
    )
    .unwrap();
    assert_eq!(service.variables["AUTH_JWT_SECRET"].len(), 64);
    assert_eq!(service.variables["MAIL_API_KEY"], "CHANGE-ME");
}
