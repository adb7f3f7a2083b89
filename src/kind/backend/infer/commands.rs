//! The commands that may build a service, prepare its database and start it.

use std::collections::BTreeSet;

use super::{Project, readme};
use crate::base::text;
use crate::base::text::pattern;
use crate::environment::servers::Server;

const MAX_STARTS: usize = 6;
const CLASS_PATH: &str =
    r#""$TASKMINE_BUILD:src/main/resources:$TASKMINE_DEPENDENCIES/jars/*:lib/*${CLASSPATH:+:$CLASSPATH}""#;
/// A file, and the command that it calls for.
const MIGRATIONS: [(&str, &str); 8] = [
    ("manage.py", "python manage.py migrate --run-syncdb --noinput"),
    ("alembic.ini", "alembic upgrade head"),
    ("migrations/alembic.ini", "python -m flask db upgrade"),
    ("knexfile.js", "knex migrate:latest"),
    (".sequelizerc", "sequelize db:migrate"),
    ("prisma/schema.prisma", "prisma db push"),
    ("db/schema.rb", "ruby bin/rails db:schema:load"),
    ("artisan", "php artisan migrate --force"),
];

pub fn build(project: &Project) -> Vec<String> {
    let tree = &project.tree;
    let command = match &*project.language {
        "go" => main_file(project, r"(?ms)^package main\b.*^func main\(").map(|path| {
            format!(r#"go build -o "$TASKMINE_BUILD/service" ./{}"#, path.rsplit_once('/').map_or("", |it| it.0))
        }),
        "rust" => Some(format!(
            r#"cargo build --offline {} --config "source.own.directory='$TASKMINE_DEPENDENCIES/vendor'""#,
            r#"--config 'source.crates-io.replace-with="own"'"#
        )),
        "java" => Some(format!(
            r#"find {} -name '*.java' -exec javac -parameters -nowarn -cp {CLASS_PATH} -d "$TASKMINE_BUILD" {{}} +"#,
            if tree.paths().any(|it| it.starts_with("src/main/java/")) { "src/main/java" } else { "." }
        )),
        "csharp" => web_project(project).map(|path| {
            format!(r#"dotnet build {path} --source "$TASKMINE_DEPENDENCIES" -o "$TASKMINE_BUILD" -p:UseAppHost=false -p:UseSharedCompilation=false -nodeReuse:false"#)
        }),
        "php" if tree.contains("composer.json") => {
            Some(r#"test -d vendor || { cp -r "$TASKMINE_DEPENDENCIES/vendor" . && composer dump-autoload --no-scripts --no-plugins; }"#.into())
        }
        "typescript" | "javascript" => script(project, "build").map(|_| "npm run build".into()),
        _ => None,
    };
    command.into_iter().collect()
}

pub fn setup(project: &Project, servers: &[Server]) -> Vec<String> {
    let tree = &project.tree;
    let mut commands: Vec<_> =
        MIGRATIONS.iter().filter(|(file, _)| tree.contains(file)).map(|(_, it)| (*it).to_owned()).collect();
    let migrates =
        || project.code.files.iter().any(|file| text::lossy(&file.bytes).contains("from flask_migrate import"));
    if commands.iter().all(|it| it.contains("flask")) && migrates() {
        let starts: Vec<_> = project.frameworks.iter().flat_map(|it| it.starts(&project.code)).collect();
        let app = starts.iter().find_map(|it| it.split(' ').next().filter(|it| it.starts_with("FLASK_APP=")));
        // A project that ships no migrations expects each developer to make them.
        let steps = if commands.is_empty() { "rm -rf migrations && flask db init && flask db migrate && " } else { "" };
        commands = vec![format!("export {} && {steps}flask db upgrade", app.unwrap_or("FLASK_APP"))];
    }
    [seeding(project, servers), project.containers.setup.clone(), commands].concat()
}

fn seeding(project: &Project, servers: &[Server]) -> Vec<String> {
    let command = |image: &str, file: &String| {
        let Server { kind, port, databases, .. } =
            servers.iter().find(|it| Server::named(image).is_some_and(|named| named.kind == it.kind))?;
        match (&**kind, databases.first().map_or("", String::as_str)) {
            ("mysql", database) => Some(format!("mariadb --no-defaults -h 127.0.0.1 -P {port} {database} < {file}")),
            ("postgresql", database) => {
                Some(format!("psql -q -h localhost -p {port} -U postgres -f {file} {database}"))
            }
            _ => None,
        }
    };
    project
        .containers
        .neighbours
        .iter()
        .flat_map(|it| it.seeds.iter().filter_map(|file| command(&it.image, file)))
        .collect()
}

/// The likeliest first.
pub fn starts(project: &Project) -> Vec<String> {
    let usual = || project.frameworks.iter().flat_map(|it| it.starts(&project.code));
    let written = || project.containers.commands.iter().filter_map(|line| last_command(project, line));
    let tree = &project.tree;
    let shown = || readme::starts(tree).into_iter().filter_map(|line| last_command(project, &line));
    let found: Vec<String> = match &*project.language {
        "go" => vec![r#""$TASKMINE_BUILD/service""#.into()],
        "rust" => {
            let manifest = tree.text("Cargo.toml").and_then(|it| it.parse::<toml::Table>().ok()).unwrap_or_default();
            let named = manifest.get("bin").and_then(|it| it.get(0)).or(manifest.get("package"));
            let name = named.and_then(|it| it.get("name")?.as_str()).filter(|it| crate::config::names::is_plain(it));
            name.map(|name| format!(r#""$TASKMINE_BUILD/debug/{name}""#)).into_iter().collect()
        }
        "java" => main_file(project, r"static void main\(")
            .into_iter()
            .map(|path| {
                let text = tree.text(path).unwrap_or_default();
                let package = pattern!(r"(?m)^package ([\w.]+)")
                    .captures(&text)
                    .map(|it| format!("{}.", &it[1]))
                    .unwrap_or_default();
                format!("java -cp {CLASS_PATH} {package}{}", stem(path))
            })
            .collect(),
        "csharp" => web_project(project)
            .map(|path| {
                format!(r#"ASPNETCORE_URLS="http://localhost:$PORT" dotnet "$TASKMINE_BUILD/{}.dll""#, stem(path))
            })
            .into_iter()
            .collect(),
        "php" => {
            let entries = [("public/index.php", "-t public"), ("index.php", "-t ."), ("api.php", "api.php")];
            let present = entries.into_iter().filter(|(file, _)| tree.contains(file));
            usual().chain(present.map(|(_, words)| format!("php -S localhost:$PORT {words}"))).collect()
        }
        "ruby" => {
            let programs = tree.paths().filter(|it| {
                pattern!(r"^(bin|exe)/[\w-]+$").is_match(it)
                    && !pattern!("/(setup|console|rails|rake|bundle)$").is_match(it)
            });
            let rack = tree.contains("config.ru").then(|| "rackup -p $PORT".to_owned());
            written().chain(usual()).chain(rack).chain(programs.map(|it| format!("ruby -Ilib {it}"))).collect()
        }
        "python" => {
            let plain = ["app.py", "main.py", "server.py"]
                .into_iter()
                .filter(|it| tree.contains(it))
                .map(|it| format!("python {it}"));
            let django = usual().filter(|it| it.contains("manage.py") && tree.contains("manage.py"));
            django
                .chain(written())
                .chain(shown())
                .chain(usual().filter(|it| !it.contains("manage.py")))
                .chain(plain)
                .collect()
        }
        _ => {
            let scripts = ["start", "start:prod", "serve", "dev"].into_iter().filter_map(|name| script(project, name));
            let package = tree.json("package.json").unwrap_or_default();
            let files = [package["main"].as_str().unwrap_or_default(), "server.js", "app.js", "index.js"];
            let files = files.into_iter().filter(|it| tree.contains(it) && pattern!(r"^\w[\w./-]*$").is_match(it));
            scripts.chain(written()).chain(shown()).chain(files.map(|it| format!("node {it}"))).collect()
        }
    };
    let mut seen = BTreeSet::new();
    found.iter().map(|it| unwatched(it)).filter(|it| seen.insert(it.clone())).take(MAX_STARTS).collect()
}

/// A server that starts anew when a file changes drops requests while it does.
fn unwatched(command: &str) -> String {
    let command = pattern!(r"\bnodemon\b").replace(command, "node");
    pattern!(r" --(reload|watch)( |$)").replace_all(&command, "$2").into_owned()
}

/// The command at the end of a line or of the script that it runs, as it would be written outside its container.
fn last_command(project: &Project, line: &str) -> Option<String> {
    let words = shlex::split(line)?;
    let line = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["sh" | "bash" | "/bin/sh" | "/bin/bash", "-c", inner] => inner.to_owned(),
        [.., script] if script.ends_with(".sh") => project.tree.text(script.rsplit('/').next()?)?,
        _ => line.to_owned(),
    };
    let last =
        pattern!(r"&&|;|\n").split(&line).map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#')).last()?;
    let last = pattern!(r"^(exec |(poetry|pipenv|uv|pdm) run |bundle exec )+").replace_all(last, "");
    // More workers would each keep a state of their own, and port 80 is root's.
    let last = pattern!(r"( -w| --workers)[ =]\S+").replace_all(&last, "");
    Some(pattern!(r"(--port[ =]|:)80\b").replace_all(&last, "${1}8000").into_owned())
}

fn script(project: &Project, name: &str) -> Option<String> {
    project.tree.json("package.json")?["scripts"][name].as_str().map(Into::into)
}

/// Of the files that hold an entry point, the one that sounds most like a server.
fn main_file<'a>(project: &'a Project, sign: &str) -> Option<&'a str> {
    let sign = regex::Regex::new(sign).ok()?;
    let files = project
        .code
        .files
        .iter()
        .filter(|it| pattern!(r"^[\w./-]+$").is_match(&it.path) && sign.is_match(&text::lossy(&it.bytes)));
    files.map(|it| &*it.path).min_by_key(|path| (!pattern!("(?i)server|api|application").is_match(path), path.len()))
}

fn web_project(project: &Project) -> Option<&str> {
    let is_web = |path: &&str| {
        pattern!(r"^\w[\w./-]*\.csproj$").is_match(path)
            && project.tree.text(path).is_some_and(|it| it.contains("Sdk.Web"))
    };
    project.tree.paths().find(is_web)
}

fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or_default();
    name.rsplit_once('.').map_or(name, |it| it.0)
}
