//! A service's variables, servers and settings files, from the examples that its repository gives.

use url::Url;

use super::containers::Neighbour;
use super::{Repository, add_name, readme};
use crate::base::text::{self, pattern};
use crate::base::tree::Tree;
use crate::config;
use crate::config::names::is_variable;
use crate::environment::servers::Server;
use crate::environment::service::Service;

const PORT: &str = "8000";
const SECRET: &str = "0123456789abcdef0123456789abcdef";
const MANIFESTS: [&str; 8] = [
    "package.json",
    "requirements.txt",
    "setup.py",
    "pyproject.toml",
    "go.mod",
    "Cargo.toml",
    "Gemfile",
    "pom.xml",
];

/// Sets the service's variables and servers. With `is_composed`, what the compose file says counts
/// too.
pub fn apply(
    project: &Repository,
    given: &config::Service,
    is_composed: bool,
    service: &mut Service,
) {
    let containers = &project.containers;
    let mut variables = [
        example_variables(&project.tree),
        containers.variables.clone(),
    ]
    .concat();
    if is_composed {
        variables.extend(containers.composed.clone());
        for neighbour in &containers.neighbours {
            add_neighbour(service, neighbour);
        }
    }
    service.variables.insert(
        "PORT".into(),
        given.port.given().map_or(PORT.into(), u16::to_string),
    );
    for (name, value) in variables {
        let value = filled(&name, &value);
        // An example may list alternatives, of which only one has a server here.
        let names_server = |value: &str| {
            value
                .split_once("://")
                .is_some_and(|(scheme, _)| Server::named(scheme).is_some())
        };
        let is_worse = service
            .variables
            .get(&name)
            .is_some_and(|old| names_server(old) && !names_server(&value));
        if is_usable(&name, &value) && !is_worse {
            service.variables.insert(name, value);
        }
    }
    service.variables.extend(given.variables.clone());

    for value in service.variables.clone().values() {
        add_address(service, value);
    }
    for address in jdbc_addresses(&project.tree) {
        add_address(service, &address);
    }
    add_servers_of_clients(service, &project.tree);
    if let Some(kinds) = given.servers.given() {
        let wanted: Vec<_> = kinds
            .iter()
            .filter_map(|kind| Server::named(kind))
            .collect();
        service
            .servers
            .retain(|server| wanted.iter().any(|other| other.kind == server.kind));
        for server in wanted {
            service.server(server);
        }
    }
}

/// The variables of a file such as `.env.example`, or else of the README.
fn example_variables(tree: &Tree) -> Vec<(String, String)> {
    let is_example = pattern!(
        r"(?i)^((\.|dot)?env[.-](example|sample|template|dist)|(example|sample|dev|app)\.env)$"
    );
    let examples = tree
        .paths()
        .filter(|path| is_example.is_match(path))
        .filter_map(|path| tree.text(path));
    let mut text: String = examples.map(|example| example + "\n").collect();
    if text.is_empty() {
        text = readme::exports(tree);
    }
    let assignment = pattern!(
        r#"(?m)^\s*(?:export )?(\w+)[ \t]*=[ \t]*(?:"(.*)"|'(.*)'|(.*?))[ \t]*(?: #.*)?$"#
    );
    let pairs = assignment
        .captures_iter(&text)
        .map(|line| line.extract::<2>().1);
    pairs
        .map(|[name, value]| (name.to_owned(), value.to_owned()))
        .collect()
}

/// A value with the defaults of its own variables. A secret that is left blank gets one.
fn filled(name: &str, value: &str) -> String {
    let value = pattern!(r"\$\{\w+:?-([^}]*)\}").replace_all(value, "$1");
    if value.is_empty() && name.contains("SECRET") {
        SECRET.into()
    } else {
        value.into_owned()
    }
}

/// Whether a variable is about the service, and not about the machine that it ran on.
fn is_usable(name: &str, value: &str) -> bool {
    let is_of_machine = pattern!(concat!(
        r"(?i)^(PATH|HOME|TZ|LANG|LC_\w+|LD_\w+|TMPDIR|PYTHON\w+|PIP_\w+|POETRY_\w+|UV_\w+|VIRTUAL_ENV",
        r"|NODE_(PATH|OPTIONS)|GO[A-Z]+|CGO_\w+|TASKMINE_\w+|DOCKER_\w+|\w*_PROXY|BASH_ENV|ENV)$"
    ));
    let is_path_of_url = pattern!("PREFIX|API|BASE_(URL|PATH)").is_match(name);
    let names_folder = value.starts_with('/') && !is_path_of_url || value.contains(":////");
    let is_complete = !value.is_empty() && !value.contains('$');
    let is_of_project = name == "GOEXPERIMENT" || !is_of_machine.is_match(name);
    is_variable(name, value) && is_complete && is_of_project && !names_folder
}

fn add_neighbour(service: &mut Service, neighbour: &Neighbour) {
    let Some(server) = Server::named(&neighbour.image) else {
        return;
    };
    add_name(&mut service.hosts, &neighbour.name);
    let server = service.server(server);
    for (name, value) in &neighbour.variables {
        match name.rsplit('_').next() {
            Some("DB" | "DATABASE") => add_name(&mut server.databases, value),
            Some("USER") => add_name(&mut server.users, value),
            _ => {}
        }
    }
}

/// Redis and MongoDB are often first asked for by a request, when no failure of the start can point
/// to them.
fn add_servers_of_clients(service: &mut Service, tree: &Tree) {
    let manifests: String = MANIFESTS
        .iter()
        .filter_map(|path| tree.text(path))
        .collect();
    let client = pattern!(
        r#"(?mi)(?:^|['"/]|-data-)(?:(?:io|go-)?(redis)|(?:py)?(mongo)(?:ose|db|engine)?)\b"#
    );
    for (_, [name]) in client
        .captures_iter(&manifests)
        .map(|found| found.extract())
    {
        if let Some(server) = Server::named(name).filter(|server| server.find().is_ok()) {
            service.server(server);
        }
    }
}

/// The databases in the settings of Spring or Quarkus, without those of profiles that are off.
fn jdbc_addresses(tree: &Tree) -> Vec<String> {
    let settings = |profile: &str| {
        let endings = ["properties", "yml", "yaml"]
            .map(|ending| format!("src/main/resources/application{profile}.{ending}"));
        let paths = tree
            .paths()
            .filter(|path| endings.iter().any(|ending| path.ends_with(ending)));
        let text = String::from_iter(
            paths
                .filter_map(|path| tree.text(path))
                .map(|text| text + "\n"),
        );
        pattern!(r"(?m)^\s*[#%].*")
            .replace_all(&text, "")
            .into_owned()
    };
    let mut text = settings("");
    let active = pattern!(r"profiles(?:\.|:\s+)active *[:=] *(.*)")
        .captures(&text)
        .map(|found| found[1].to_owned());
    for profile in text::words(&active.unwrap_or_default()) {
        text += &settings(&format!("-{profile}"));
    }
    let text = pattern!(r"\$\{[\w.]+:([^}]*)\}").replace_all(&text, "$1");
    let addresses = pattern!(r#"jdbc:\w+://[^\s"']+"#).find_iter(&text);
    addresses
        .map(|address| address.as_str().to_owned())
        .collect()
}

/// Takes the server, host, user and database from an address such as `postgres://app@db/app`.
fn add_address(service: &mut Service, value: &str) {
    let Ok(address) = Url::parse(value.trim_start_matches("jdbc:")) else {
        return;
    };
    let Some((new, host)) = Server::named(address.scheme()).zip(address.host_str()) else {
        return;
    };
    if host != "localhost" && host.parse::<std::net::IpAddr>().is_err() {
        add_name(&mut service.hosts, host);
    }
    let server = service.server(new);
    server.port = address
        .port()
        .filter(|port| *port >= 1024)
        .unwrap_or(server.port);
    add_name(&mut server.users, address.username());
    add_name(
        &mut server.databases,
        address.path().trim_start_matches('/'),
    );
}

/// Commands that turn each example of a settings file into that file.
pub fn copies(tree: &Tree) -> Vec<String> {
    let copy = |path: &str| {
        let name = pattern!(r"\.(example|sample|dist|template)(\.\w+)?$").replace(path, "$2");
        let is_settings =
            pattern!(r"^([\w.-]+/){0,2}[\w.-]*(conf|settings|database|secrets?)[\w.-]*\.\w+$")
                .is_match(&name);
        (is_settings && !tree.contains(&name) && !name.starts_with(['-', '.']))
            .then(|| format!("test -e {name} || cp {path} {name}"))
    };
    tree.paths().filter_map(copy).take(6).collect()
}
