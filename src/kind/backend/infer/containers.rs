//! What a repository's Procfile, Dockerfile and compose file say.

use parse_dockerfile::{Command, Instruction};
use serde_json::Value;

use super::{read_data, readme};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::environment::servers::Server;

type Variables = Vec<(String, String)>;

#[derive(Default)]
pub struct Containers {
    pub images: Vec<String>,
    /// Whole command lines, the most trusted first.
    pub commands: Vec<String>,
    /// The Dockerfile's steps that run one of the project's own commands, such as one that writes
    /// its settings.
    pub setup: Vec<String>,
    pub variables: Variables,
    /// The variables that the compose file adds.
    pub composed: Variables,
    pub neighbours: Vec<Neighbour>,
}

/// A compose service that the application depends on.
pub struct Neighbour {
    pub name: String,
    pub image: String,
    pub variables: Variables,
    /// The SQL files that a database's image runs when it first starts.
    pub seeds: Vec<String>,
}

impl Containers {
    pub fn read(tree: &Tree) -> Self {
        let mut found = Self::default();
        found.dockerfile(&tree.text("Dockerfile").unwrap_or_default());
        let own = readme::own_commands(tree);
        found.setup.retain(|line| {
            own.iter()
                .any(|command| line.starts_with(&format!("{} ", command.name)))
        });
        found.bring_home();
        let compose = tree
            .paths()
            .find(|path| pattern!(r"(?i)^(docker-)?compose\.ya?ml$").is_match(path));
        found.compose(
            &compose
                .and_then(|path| read_data(tree, path))
                .unwrap_or_default()["services"],
            tree,
        );
        let procfile = tree.text("Procfile").unwrap_or_default();
        found.commands.splice(
            0..0,
            pattern!(r"(?mi)^\s*web\s*:(.*)")
                .captures(&procfile)
                .map(|found| found[1].trim().to_owned()),
        );
        found
    }

    /// False if the compose file's variables lead to a neighbour that is none of the known servers.
    pub fn can_be_composed(&self) -> bool {
        let is_named = |host: &str| {
            self.composed
                .iter()
                .any(|(_, value)| pattern!(r"[^\w-]").split(value).any(|word| word == host))
        };
        self.neighbours.iter().all(|neighbour| {
            Server::named(&neighbour.image).is_some() || !is_named(&neighbour.name)
        })
    }

    /// The files that `setup` writes in the image's own folders lie in the workspace instead.
    fn bring_home(&mut self) {
        let all = self.setup.join(" ");
        for found in pattern!(r"[ =](/(?:[\w.-]+/)*([\w-]+\.\w+))").captures_iter(&all) {
            let values = self.variables.iter_mut().map(|(_, value)| value);
            for text in values.chain(&mut self.setup).chain(&mut self.commands) {
                *text = text.replace(&found[1], &found[2]);
            }
        }
    }

    /// A Dockerfile that does not parse says nothing.
    fn dockerfile(&mut self, text: &str) {
        let Ok(dockerfile) = parse_dockerfile::parse(text) else {
            return;
        };
        let mut entry_point = String::new();
        let mut command = String::new();
        for instruction in &dockerfile.instructions {
            match instruction {
                Instruction::From(from) => self.images.push(from.image.value.to_string()),
                Instruction::Entrypoint(entry) => entry_point = shell_line(&entry.arguments),
                Instruction::Cmd(cmd) => command = shell_line(&cmd.arguments),
                Instruction::Run(run) => {
                    self.setup.extend(
                        shell_line(&run.arguments)
                            .split("&&")
                            .map(|step| step.trim().to_owned()),
                    );
                }
                Instruction::Env(env) => self.variables.extend(env_variables(&env.arguments.value)),
                _ => {}
            }
        }
        self.commands.extend([
            format!("{entry_point} {command}").trim().to_owned(),
            command,
        ]);
    }

    fn compose(&mut self, services: &Value, tree: &Tree) {
        let Some(application) = services
            .as_object()
            .and_then(|all| all.values().find(|service| service.get("build").is_some()))
        else {
            return;
        };
        self.composed = pairs(&application["environment"]);
        self.commands
            .insert(0, command_line(&application["command"]));
        let needs = &application["depends_on"];
        let listed = needs
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        for name in listed.chain(
            needs
                .as_object()
                .into_iter()
                .flat_map(|table| table.keys().map(String::as_str)),
        ) {
            let volumes = services[name]["volumes"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            let mounted =
                volumes.filter_map(|volume| volume.split_once(":/docker-entrypoint-initdb.d"));
            let is_seed = |path: &&str| pattern!(r"^\w[\w./-]*\.sql$").is_match(path);
            let seeds = mounted.flat_map(|(from, _)| {
                tree.paths()
                    .filter(move |path| path.starts_with(from.trim_start_matches("./")))
            });
            self.neighbours.push(Neighbour {
                name: name.into(),
                image: services[name]["image"].as_str().unwrap_or_default().into(),
                variables: pairs(&services[name]["environment"]),
                seeds: seeds.filter(is_seed).map(Into::into).collect(),
            });
        }
    }
}

/// A Dockerfile's command in either of its forms, as one line for a shell.
fn shell_line(command: &Command) -> String {
    match command {
        Command::Exec(words) => {
            shlex::try_join(words.value.iter().map(|word| &*word.value)).unwrap_or_default()
        }
        Command::Shell(script) => pattern!(r"\\\s*\n")
            .replace_all(script.value, " ")
            .trim()
            .to_owned(),
        _ => String::new(),
    }
}

/// The arguments of `ENV`, which are `NAME value` or any number of `NAME=value`.
fn env_variables(arguments: &str) -> Variables {
    match arguments
        .split_once(char::is_whitespace)
        .filter(|(name, _)| !name.contains('='))
    {
        Some((name, value)) => vec![(name.into(), value.trim().trim_matches('"').into())],
        None => pairs(&shlex::split(arguments).unwrap_or_default().into()),
    }
}

fn command_line(value: &Value) -> String {
    let words = value
        .as_array()
        .map(|words| shlex::try_join(words.iter().filter_map(Value::as_str)).unwrap_or_default());
    words.or(value.as_str().map(Into::into)).unwrap_or_default()
}

/// Reads variables from a list of `NAME=value`, or from a table.
fn pairs(value: &Value) -> Variables {
    let listed = value
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|item| item.as_str()?.split_once('='));
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let tabled = value
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null())
        .map(|(name, value)| (name.clone(), plain(value)));
    listed
        .map(|(name, value)| (name.into(), value.into()))
        .chain(tabled)
        .collect()
}
