//! The commands that may build a service and prepare its database.

use regex::Regex;

use super::Repository;
use crate::base::text;
use crate::base::text::pattern;
use crate::config::names::server_kind;
use crate::environment::servers::Server;
use crate::environment::toolchain::maven;

pub const CLASS_PATH: &str = r#""$TASKMINE_BUILD:src/main/resources:$TASKMINE_DEPENDENCIES/jars/*:lib/*${CLASSPATH:+:$CLASSPATH}""#;
const CARGO_BUILD: &str = concat!(
    r#"cargo build --offline --config 'source.crates-io.replace-with="own"' "#,
    r#"--config "source.own.directory='$TASKMINE_DEPENDENCIES/vendor'""#
);
const DOTNET_OPTIONS: &str = concat!(
    r#"--source "$TASKMINE_DEPENDENCIES" -o "$TASKMINE_BUILD" "#,
    "-p:UseAppHost=false -p:UseSharedCompilation=false -nodeReuse:false"
);
const COMPOSER_SETUP: &str = concat!(
    r#"test -d vendor || { cp -r "$TASKMINE_DEPENDENCIES/vendor" . "#,
    "&& composer dump-autoload --no-scripts --no-plugins; }"
);
/// A file, and the command that it calls for.
const MIGRATIONS: [(&str, &str); 8] = [
    (
        "manage.py",
        "python manage.py migrate --run-syncdb --noinput",
    ),
    ("alembic.ini", "alembic upgrade head"),
    ("migrations/alembic.ini", "python -m flask db upgrade"),
    ("knexfile.js", "knex migrate:latest"),
    (".sequelizerc", "sequelize db:migrate"),
    ("prisma/schema.prisma", "prisma db push"),
    ("db/schema.rb", "ruby bin/rails db:schema:load"),
    ("artisan", "php artisan migrate --force"),
];

pub fn build(project: &Repository) -> Option<String> {
    let tree = &project.tree;
    match &*project.language {
        "go" => {
            let main = main_file(project, pattern!(r"(?ms)^package main\b.*^func main\("))?;
            let folder = main.rsplit_once('/').map_or("", |(folder, _)| folder);
            Some(format!(
                r#"go build -o "$TASKMINE_BUILD/service" ./{folder}"#
            ))
        }
        "java" if makes_runnable_jar(project) => Some(maven::BUILD.into()),
        "rust" => Some(CARGO_BUILD.into()),
        "java" => {
            let root = if tree.paths().any(|path| path.starts_with("src/main/java/")) {
                "src/main/java"
            } else {
                "."
            };
            Some(format!(
                r#"find {root} -name '*.java' -exec javac -parameters -nowarn -cp {CLASS_PATH} -d "$TASKMINE_BUILD" {{}} +"#
            ))
        }
        "csharp" => Some(format!(
            "dotnet build {} {DOTNET_OPTIONS}",
            web_project(project)?
        )),
        "php" => tree
            .contains("composer.json")
            .then(|| COMPOSER_SETUP.into()),
        "typescript" | "javascript" => script(project, "build").map(|_| "npm run build".into()),
        "python" | "ruby" => None,
        other => unreachable!("it is not known how a service in {other} is built"),
    }
}

/// Only such a build needs Maven's plugins. Any other service is compiled by `javac`, which is faster.
pub fn makes_runnable_jar(project: &Repository) -> bool {
    let plugin = pattern!("spring-boot-maven-plugin|quarkus-maven-plugin|micronaut-maven-plugin");
    let poms = project
        .tree
        .paths()
        .filter(|path| path.ends_with("pom.xml"));
    poms.filter_map(|path| project.tree.text(path))
        .any(|pom| plugin.is_match(&pom))
}

/// The subcommand of a Go program whose name fits, as Cobra and urfave/cli declare them.
pub fn go_subcommand(project: &Repository, name: &Regex) -> Option<String> {
    let declaration = pattern!(r#"\b(?:Use|Name): +"([\w-]+)""#);
    let sources = project
        .code
        .files
        .iter()
        .map(|file| text::lossy(&file.bytes));
    let mut with_commands =
        sources.filter(|source| pattern!(r"\b(cobra|cli)\.Command\b").is_match(source));
    with_commands.find_map(|source| {
        let mut names = declaration
            .captures_iter(&source)
            .map(|found| found[1].to_owned());
        names.find(|found| name.is_match(found))
    })
}

/// A Go service migrates by a subcommand, or by a program of its own.
fn go_migration(project: &Repository) -> Option<String> {
    let is_migration = pattern!(r"^(db-?)?migrat(e|ions?)$");
    let of_service = go_subcommand(project, is_migration)
        .map(|name| format!(r#""$TASKMINE_BUILD/service" {name}"#));
    let program = project.tree.paths().find_map(|path| {
        let folder = pattern!(r"^(cmd/migrat\w+)/main\.go$").captures(path)?;
        Some(format!("go run ./{}", &folder[1]))
    });
    let command = of_service.or(program)?;
    Some(format!("{command} up || {command}"))
}

/// Files of SQL that nothing but the README tells to load, or that a tool of migrations would.
fn loose_sql(project: &Repository, servers: &[Server]) -> Vec<String> {
    let is_schema = pattern!(
        r"(?i)^((sql|db|database)/)?[\w-]+\.sql$|^((db|database)/)?migrations/[\w.-]+[./]up\.sql$"
    );
    let files = project
        .tree
        .paths()
        .filter(|path| is_schema.is_match(path) && !path.starts_with('-'));
    let loads = |file| {
        servers
            .iter()
            .filter_map(move |server| load_sql(server, file))
    };
    // A service that migrates by itself would trip over its tables.
    let sources = project
        .code
        .files
        .iter()
        .map(|file| text::lossy(&file.bytes));
    let migrates = String::from_iter(sources).to_lowercase().contains("migrat");
    files.filter(|_| !migrates).flat_map(loads).collect()
}

pub fn setup(project: &Repository, servers: &[Server]) -> Vec<String> {
    let mut commands = Vec::new();
    for neighbour in &project.containers.neighbours {
        let kind = server_kind(&neighbour.image);
        if let Some(server) = servers
            .iter()
            .find(|server| Some(server.kind.as_str()) == kind)
        {
            commands.extend(
                neighbour
                    .seeds
                    .iter()
                    .filter_map(|file| load_sql(server, file)),
            );
        }
    }
    commands.extend(project.containers.setup.clone());
    commands.extend(migrations(project));
    commands.extend(go_migration(project));
    if commands.is_empty() {
        commands = loose_sql(project, servers);
    }
    commands
}

fn load_sql(server: &Server, file: &str) -> Option<String> {
    let port = server.port;
    let database = server.databases.first().map_or("", String::as_str);
    match server.kind.as_str() {
        "mysql" => Some(format!(
            "mariadb --no-defaults -h 127.0.0.1 -P {port} {database} < {file}"
        )),
        "postgresql" => Some(format!(
            "psql -q -h localhost -p {port} -U postgres -f {file} {database}"
        )),
        _ => None,
    }
}

fn migrations(project: &Repository) -> Vec<String> {
    let called_for = MIGRATIONS
        .iter()
        .filter(|(file, _)| project.tree.contains(file));
    let commands: Vec<_> = called_for.map(|(_, command)| command.to_string()).collect();
    let mut sources = project
        .code
        .files
        .iter()
        .map(|file| text::lossy(&file.bytes));
    let is_flask_migrate = commands.iter().all(|command| command.contains("flask"))
        && sources.any(|source| source.contains("from flask_migrate import"));
    if !is_flask_migrate {
        return commands;
    }
    let starts = project.framework_starts();
    let mut first_words = starts.iter().filter_map(|start| start.split(' ').next());
    let app = first_words
        .find(|word| word.starts_with("FLASK_APP="))
        .unwrap_or("FLASK_APP");
    // A project that ships no migrations expects each developer to make them.
    let making = if commands.is_empty() {
        "rm -rf migrations && flask db init && flask db migrate && "
    } else {
        ""
    };
    vec![format!("export {app} && {making}flask db upgrade")]
}

/// A script of `package.json`.
pub fn script(project: &Repository, name: &str) -> Option<String> {
    project.tree.json("package.json")?["scripts"][name]
        .as_str()
        .map(Into::into)
}

/// Of the files that hold an entry point, the one that sounds most like a server.
pub fn main_file<'a>(project: &'a Repository, entry_point: &Regex) -> Option<&'a str> {
    let with_plain_paths = project
        .code
        .files
        .iter()
        .filter(|file| pattern!(r"^[\w./-]+$").is_match(&file.path));
    let paths = with_plain_paths
        .filter(|file| entry_point.is_match(&text::lossy(&file.bytes)))
        .map(|file| &*file.path);
    paths.min_by_key(|path| {
        (
            pattern!(r"(?i)(cli|ctl|client|seed\w*|worker|tools?|gen\w*)/").is_match(path),
            !pattern!("(?i)server|api|application").is_match(path),
            path.len(),
        )
    })
}

pub fn web_project(project: &Repository) -> Option<&str> {
    let is_web = |path: &&str| {
        pattern!(r"^\w[\w./-]*\.csproj$").is_match(path)
            && project
                .tree
                .text(path)
                .is_some_and(|text| text.contains("Sdk.Web"))
    };
    project.tree.paths().find(is_web)
}
