//! The commands that may start a service.

use std::collections::BTreeSet;

use super::commands::{
    CLASS_PATH, go_subcommand, main_file, makes_runnable_jar, script, web_project,
};
use super::{Repository, readme};
use crate::base::text::pattern;
use crate::config::names::is_plain;

const MAX_STARTS: usize = 6;

/// Guesses commands that start the service, the likeliest first.
pub fn guess(project: &Repository) -> Vec<String> {
    let commands = match &*project.language {
        "go" => go(project),
        "rust" => rust(project),
        "java" => Vec::from_iter(java(project)),
        "csharp" => Vec::from_iter(csharp(project)),
        "php" => php(project),
        "ruby" => ruby(project),
        "python" => python(project),
        "javascript" | "typescript" => node(project),
        other => unreachable!("it is not known how a service in {other} is started"),
    };
    let mut seen = BTreeSet::new();
    let distinct = commands
        .iter()
        .map(|command| unwatched(command))
        .filter(|command| seen.insert(command.clone()));
    distinct.take(MAX_STARTS).collect()
}

fn go(project: &Repository) -> Vec<String> {
    let program = r#""$TASKMINE_BUILD/service""#;
    let subcommand = go_subcommand(project, pattern!("^(serve|server|start|run|api|web|http)$"));
    subcommand
        .map(|name| format!("{program} {name}"))
        .into_iter()
        .chain([program.into()])
        .collect()
}

/// The programs of all members, those first that declare routes.
fn rust(project: &Repository) -> Vec<String> {
    let program = |home: &str| {
        let manifest: toml::Table = project
            .tree
            .text(&format!("{home}Cargo.toml"))?
            .parse()
            .ok()?;
        let has_main = project.tree.contains(&format!("{home}src/main.rs"));
        let target = manifest.get("bin").and_then(|targets| targets.get(0));
        let target = target.or(manifest.get("package").filter(|_| has_main))?;
        let name = target.get("name")?.as_str().filter(|name| is_plain(name))?;
        Some(format!(r#""$TASKMINE_BUILD/debug/{name}""#))
    };
    let mut homes = Vec::from_iter(
        project
            .tree
            .paths()
            .filter_map(|path| path.strip_suffix("Cargo.toml")),
    );
    let handlers = || {
        project
            .declared
            .routes
            .iter()
            .flat_map(|route| &route.handlers)
    };
    homes.sort_by_key(|home| {
        !handlers().any(|&handler| project.code.file_of(handler).path.starts_with(home))
    });
    homes.into_iter().filter_map(program).collect()
}

fn java(project: &Repository) -> Option<String> {
    if makes_runnable_jar(project) {
        // Quarkus has a folder with a small jar. Of Spring's jars, the one with all dependencies runs.
        let jars = "ls target/*/*-run.jar */target/*/*-run.jar; ls -S target/*.jar */target/*.jar";
        return Some(format!(
            r#"java -jar "$({{ {jars}; }} 2>/dev/null | head -1)""#
        ));
    }
    let path = main_file(project, pattern!(r"static void main\("))?;
    let source = project.tree.text(path)?;
    let package = pattern!(r"(?m)^package ([\w.]+)")
        .captures(&source)
        .map(|found| format!("{}.", &found[1]));
    Some(format!(
        "java -cp {CLASS_PATH} {}{}",
        package.unwrap_or_default(),
        stem(path)
    ))
}

fn csharp(project: &Repository) -> Option<String> {
    let name = stem(web_project(project)?);
    Some(format!(
        r#"ASPNETCORE_URLS="http://localhost:$PORT" dotnet "$TASKMINE_BUILD/{name}.dll""#
    ))
}

fn php(project: &Repository) -> Vec<String> {
    let mut commands = project.framework_starts();
    for (file, arguments) in [
        ("public/index.php", "-t public"),
        ("index.php", "-t ."),
        ("api.php", "api.php"),
    ] {
        if project.tree.contains(file) {
            commands.push(format!("php -S localhost:$PORT {arguments}"));
        }
    }
    commands
}

fn ruby(project: &Repository) -> Vec<String> {
    let mut commands = [of_containers(project), project.framework_starts()].concat();
    if project.tree.contains("config.ru") {
        commands.push("rackup -p $PORT".into());
    }
    let programs = project
        .tree
        .paths()
        .filter(|path| pattern!(r"^(bin|exe)/[\w-]+$").is_match(path));
    let own_programs =
        programs.filter(|path| !pattern!("/(setup|console|rails|rake|bundle)$").is_match(path));
    commands.extend(own_programs.map(|program| format!("ruby -Ilib {program}")));
    commands
}

fn python(project: &Repository) -> Vec<String> {
    let (django, of_frameworks): (Vec<_>, Vec<_>) = project
        .framework_starts()
        .into_iter()
        .partition(|command| command.contains("manage.py"));
    let mut commands = if project.tree.contains("manage.py") {
        django
    } else {
        Vec::new()
    };
    commands.extend([of_containers(project), of_readme(project), of_frameworks].concat());
    let usual_files = ["app.py", "main.py", "server.py"]
        .into_iter()
        .filter(|file| project.tree.contains(file));
    commands.extend(usual_files.map(|file| format!("python {file}")));
    commands
}

fn node(project: &Repository) -> Vec<String> {
    let scripts = ["start", "start:prod", "serve", "dev"]
        .into_iter()
        .filter_map(|name| script(project, name))
        // It would keep a service alive that has failed, and log elsewhere.
        .filter(|script| !script.starts_with("pm2"));
    let mut commands = [
        scripts.collect(),
        of_containers(project),
        of_readme(project),
    ]
    .concat();
    let package = project.tree.json("package.json").unwrap_or_default();
    for file in [
        package["main"].as_str().unwrap_or_default(),
        "server.js",
        "app.js",
        "index.js",
    ] {
        if project.tree.contains(file) && pattern!(r"^\w[\w./-]*$").is_match(file) {
            commands.push(format!("node {file}"));
        }
    }
    commands
}

fn of_containers(project: &Repository) -> Vec<String> {
    project
        .containers
        .commands
        .iter()
        .filter_map(|line| last_command(project, line))
        .collect()
}

fn of_readme(project: &Repository) -> Vec<String> {
    readme::starts(&project.tree)
        .iter()
        .filter_map(|line| last_command(project, line))
        .collect()
}

/// A server that starts anew when a file changes drops requests while it does.
fn unwatched(command: &str) -> String {
    let command = pattern!(r"\bnodemon\b").replace(command, "node");
    pattern!(r" --(reload|watch)( |$)")
        .replace_all(&command, "$2")
        .into_owned()
}

/// The command at the end of a line or of the script that it runs, as it would be written outside
/// its container.
fn last_command(project: &Repository, line: &str) -> Option<String> {
    let words = shlex::split(line)?;
    let line = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["sh" | "bash" | "/bin/sh" | "/bin/bash", "-c", inner] => inner.to_owned(),
        [.., script] if script.ends_with(".sh") => project.tree.text(script.rsplit('/').next()?)?,
        _ => line.to_owned(),
    };
    let last = pattern!(r"&&|;|\n")
        .split(&line)
        .map(str::trim)
        .filter(|step| !step.is_empty() && !step.starts_with('#'))
        .last()?;
    let last =
        pattern!(r"^(exec |(poetry|pipenv|uv|pdm) run |bundle exec )+").replace_all(last, "");
    // An image keeps its programs in folders that are not here, such as that of a virtual environment.
    let last = pattern!(r"^(/[\w./-]*|(\./)?\.?venv/)bin/").replace(&last, "");
    // More workers would each keep a state of their own, and port 80 is root's.
    let last = pattern!(r"( -w| --workers)[ =]\S+").replace_all(&last, "");
    Some(
        pattern!(r"(--port[ =]|:)80\b")
            .replace_all(&last, "${1}8000")
            .into_owned(),
    )
}

fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or_default();
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}
