//! A service's variables, servers and settings files, from the examples that its repository gives.

use url::Url;

use super::containers::Neighbour;
use super::{Project, add_name, readme};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config;
use crate::config::names::is_variable;
use crate::environment::servers::Server;
use crate::environment::service::Service;

const PORT: &str = "8000";
const SECRET: &str = "0123456789abcdef0123456789abcdef";
const MANIFESTS: [&str; 8] =
    ["package.json", "requirements.txt", "setup.py", "pyproject.toml", "go.mod", "Cargo.toml", "Gemfile", "pom.xml"];

pub fn apply(project: &Project, given: &config::Service, is_composed: bool, service: &mut Service) {
    let tree = &project.tree;
    let examples = tree
        .paths()
        .filter(|it| pattern!(r"(?i)^(\.?env[.-](example|sample|template|dist)|(example|sample)\.env)$").is_match(it));
    let examples: String = examples.filter_map(|it| tree.text(it)).map(|it| it + "\n").collect();
    let text = if examples.is_empty() { readme::exports(tree) } else { examples };
    let lines = pattern!(r#"(?m)^\s*(?:export )?(\w+)[ \t]*=[ \t]*(?:"(.*)"|'(.*)'|(.*?))[ \t]*(?: #.*)?$"#)
        .captures_iter(&text);
    let written = lines.map(|it| (it[1].to_owned(), it.iter().skip(2).flatten().map(|it| it.as_str()).collect()));
    let is_kept = |(name, value): &(String, String)| {
        let is_machines = pattern!(
            r"(?i)^(PATH|HOME|TZ|LANG|LC_\w+|LD_\w+|TMPDIR|PYTHON\w+|PIP_\w+|POETRY_\w+|UV_\w+|VIRTUAL_ENV|NODE_(PATH|OPTIONS)|GO[A-Z]+|CGO_\w+|TASKMINE_\w+|DOCKER_\w+|\w*_PROXY|BASH_ENV|ENV)$"
        );
        let is_folder =
            value.starts_with('/') && !pattern!("PREFIX|API|BASE_(URL|PATH)").is_match(name) || value.contains(":////");
        is_variable(name, value)
            && !is_machines.is_match(name)
            && !value.is_empty()
            && !value.contains('$')
            && !is_folder
    };
    let filled = |(name, value): (String, String)| {
        let value = pattern!(r"\$\{\w+:?-([^}]*)\}").replace_all(&value, "$1").into_owned();
        if value.is_empty() && pattern!("SECRET").is_match(&name) { (name, SECRET.into()) } else { (name, value) }
    };
    service.variables.insert("PORT".into(), given.port.given().map_or(PORT.into(), u16::to_string));
    let containers = &project.containers;
    let composed = containers.composed.iter().filter(|_| is_composed);
    service
        .variables
        .extend(written.chain(containers.variables.iter().chain(composed).cloned()).map(filled).filter(is_kept));
    service.variables.extend(given.variables.clone());

    for Neighbour { name, image, variables, .. } in containers.neighbours.iter().filter(|_| is_composed) {
        let Some(server) = Server::named(image) else { continue };
        add_name(&mut service.hosts, name);
        let server = service.server(server);
        for (name, value) in variables {
            match name.rsplit('_').next() {
                Some("DB" | "DATABASE") => add_name(&mut server.databases, value),
                Some("USER") => add_name(&mut server.users, value),
                _ => {}
            }
        }
    }
    service.variables.clone().values().for_each(|value| add_address(service, value));
    // These two are often first asked for by a request, when no failure of the start can point to them.
    let manifests: String = MANIFESTS.iter().filter_map(|it| tree.text(it)).collect();
    for found in pattern!(r#"(?mi)(?:^|['"/])(?:(?:io|go-)?(redis)|(?:py)?(mongo)(?:ose|db|engine)?)\b"#)
        .captures_iter(&manifests)
    {
        if let Some(server) =
            found.iter().skip(1).flatten().find_map(|it| Server::named(it.as_str())).filter(|it| it.find().is_ok())
        {
            service.server(server);
        }
    }
    if let Some(kinds) = given.servers.given() {
        let wanted: Vec<_> = kinds.iter().filter_map(|it| Server::named(it)).collect();
        service.servers.retain(|it| wanted.iter().any(|other| other.kind == it.kind));
        wanted.into_iter().for_each(|it| _ = service.server(it));
    }
}

/// Takes the server, host, user and database from an address such as `postgres://app@db/app`.
fn add_address(service: &mut Service, value: &str) {
    let Ok(address) = Url::parse(value.trim_start_matches("jdbc:")) else { return };
    let Some((new, host)) = Server::named(address.scheme()).zip(address.host_str()) else { return };
    if host != "localhost" && host.parse::<std::net::IpAddr>().is_err() {
        add_name(&mut service.hosts, host);
    }
    let server = service.server(new);
    server.port = address.port().filter(|it| *it >= 1024).unwrap_or(server.port);
    add_name(&mut server.users, address.username());
    add_name(&mut server.databases, address.path().trim_start_matches('/'));
}

/// Commands that turn each example of a settings file into that file.
pub fn copies(tree: &Tree) -> Vec<String> {
    let copy = |path: &str| {
        let name = pattern!(r"\.(example|sample|dist|template)(\.\w+)?$").replace(path, "$2");
        let is_settings =
            pattern!(r"^([\w.-]+/){0,2}[\w.-]*(conf|settings|database|secrets)[\w.-]*\.\w+$").is_match(&name);
        (is_settings && !tree.contains(&name) && !name.starts_with(['-', '.']))
            .then(|| format!("test -e {name} || cp {path} {name}"))
    };
    tree.paths().filter_map(copy).take(6).collect()
}
