//! What tox would install and set for a project's ordinary test environment.

use std::collections::{BTreeMap, BTreeSet};

use toml::Value;

use super::lists::{List, Purpose};
use super::project::{Project, at, entries, read_ini, read_toml, strings};
use super::{groups, pattern};
use crate::base::ini::Ini;
use crate::config::requirement::{commas, without_comment};

pub enum Tox {
    Ini(Ini),
    Toml(Value),
}

impl Tox {
    pub fn read(project: &Project) -> Self {
        let table = at(&project.pyproject, "tool.tox");
        let legacy = table
            .and_then(|table| table.get("legacy_tox_ini")?.as_str())
            .unwrap_or_default();
        let files = [
            read_ini(project.tree, "tox.ini"),
            project.setup_cfg.clone(),
            Ini::parse(legacy),
        ];
        let is_tox = |ini: &Ini| {
            ini.names()
                .any(|name| matches!(name.split(':').next(), Some("tox" | "testenv")))
        };
        let native = || {
            Self::Toml(
                table
                    .cloned()
                    .unwrap_or_else(|| read_toml(project.tree, "tox.toml")),
            )
        };
        files
            .into_iter()
            .find(is_tox)
            .map_or_else(native, Self::Ini)
    }

    /// The minor versions of Python 3 that the project tests on.
    pub fn minors(&self) -> Vec<u8> {
        self.environments()
            .iter()
            .filter_map(|name| minor_of(name))
            .collect()
    }

    pub fn list(&self, project: &Project, minor: u8) -> List {
        let names = |key| {
            commas(&self.setting(minor, key).join(","))
                .map(str::to_owned)
                .collect::<Vec<_>>()
        };
        let mut list = List::of(project.tree, self.setting(minor, "deps"));
        list.extras.extend(names("extras"));
        for name in names("dependency_groups").iter() {
            list.append(groups::group(project, name));
        }
        list
    }

    /// The variables that tox sets, without the reserved ones.
    pub fn variables(&self, minor: u8) -> BTreeMap<String, String> {
        let variable = |line: &String| {
            let found =
                pattern!(r"^([A-Za-z_][A-Za-z0-9_]*)\s*=\s*([^{}\x00]*)$").captures(line)?;
            (!is_reserved_variable(&found[1])).then(|| (found[1].to_owned(), found[2].to_owned()))
        };
        ["setenv", "set_env"]
            .iter()
            .flat_map(|key| self.setting(minor, key))
            .filter_map(|line| variable(&line))
            .collect()
    }

    fn environments(&self) -> Vec<String> {
        match self {
            Self::Ini(ini) => {
                let find = |section| ini.get(section, "envlist").or(ini.get(section, "env_list"));
                expand(find("tox").or(find("tox:tox")).unwrap_or_default())
            }
            Self::Toml(table) => {
                expand(&strings(table.get("env_list").or(table.get("envlist"))).join(","))
            }
        }
    }

    /// The first listed environment that runs the tests on this Python against released, ordinary
    /// dependencies.
    fn environment(&self, minor: u8) -> String {
        let unusual = pattern!(concat!(
            r"(main|master|latest|dev|devel|head|trunk|nightly|pre|min|minimal|minimum|lowest|oldest)(-|$)",
            r"|(^|-)(no|min|lint|flake|mypy|pyright|typ|doc|style|format|bench|win|mac|darwin)"
        ));
        let listed: Vec<_> = self
            .environments()
            .into_iter()
            .filter(|name| !unusual.is_match(name))
            .collect();
        let for_any_python = listed
            .iter()
            .filter(|name| name.split('-').any(|factor| Purpose::of(factor).is_some()));
        let mut names = listed
            .iter()
            .filter(|name| minor_of(name) == Some(minor))
            .chain(for_any_python);
        let unlisted = || {
            ["tests", "test"]
                .into_iter()
                .find(|name| self.defines(name))
                .map(str::to_owned)
        };
        let fits = |name: &&String| minor_of(name).is_none_or(|named| named == minor);
        names
            .find(fits)
            .cloned()
            .or_else(unlisted)
            .unwrap_or_else(|| format!("py3{minor}"))
    }

    fn defines(&self, environment: &str) -> bool {
        match self {
            Self::Ini(ini) => section_of(ini, environment).is_some(),
            Self::Toml(table) => table
                .get("env")
                .and_then(|all| all.get(environment))
                .is_some(),
        }
    }

    /// The lines of a setting in the test environment.
    fn setting(&self, minor: u8, key: &str) -> Vec<String> {
        let name = self.environment(minor);
        match self {
            Self::Ini(ini) => {
                let implied = format!("py-py3-py3{minor}-py3.{minor}-3.{minor}-linux");
                let factors = name.split('-').chain(implied.split('-')).collect();
                let own = section_of(ini, &name).and_then(|section| ini.get(section, key));
                let mut reader = Reader {
                    ini,
                    factors,
                    lines: Vec::new(),
                    references: 0,
                };
                reader.value(own.or(ini.get("testenv", key)).unwrap_or_default());
                reader.lines
            }
            Self::Toml(table) => {
                let own = table.get("env").and_then(|all| all.get(&name)?.get(key));
                let value = own.or_else(|| table.get("env_run_base")?.get(key));
                let pairs = entries(value)
                    .filter_map(|(name, value)| Some(format!("{name}={}", value.as_str()?)));
                strings(value)
                    .into_iter()
                    .map(str::to_owned)
                    .chain(pairs)
                    .map(|line| substitute(&line))
                    .collect()
            }
        }
    }
}

/// Whether a variable steers an installer, the interpreter or the test runner.
pub fn is_reserved_variable(name: &str) -> bool {
    let reserved = pattern!(concat!(
        r"(?i)^(PIP_|UV_|VIRTUAL|SETUPTOOLS|PYTHON|PYTEST|PY_|COV|TOX|TASKMINE|LD_|DYLD_|LC_|SSL_|_)",
        r"|^(PATH|HOME|TZ|LANG|TMPDIR|ENV|BASH_ENV)$|PROXY|INDEX|REGISTRY|COLOR"
    ));
    reserved.is_match(name)
}

// Braces multiply, and references may form a cycle.
const MAX_EXPANSIONS: usize = 4096;
const MAX_REFERENCES: usize = 64;

/// Reads a setting of `tox.ini`, with its conditional lines and its references to other sections.
struct Reader<'a> {
    ini: &'a Ini,
    factors: BTreeSet<&'a str>,
    lines: Vec<String>,
    references: usize,
}

impl Reader<'_> {
    fn value(&mut self, value: &str) {
        for line in value.replace("\\\n", " ").lines().map(without_comment) {
            let line = match pattern!(r"^([\w{},.! -]+):(?:\s+(.*))?$").captures(line) {
                Some(found) if self.holds(&found[1]) => {
                    found.get(2).map_or("", |rest| rest.as_str())
                }
                Some(_) => continue,
                None => line,
            };
            match pattern!(r"^\{\[([^\]]+)\]([\w-]+)\}$").captures(line) {
                Some(found) if self.references < MAX_REFERENCES => {
                    self.references += 1;
                    self.value(self.ini.get(&found[1], &found[2]).unwrap_or_default());
                }
                _ => {
                    let inline = |found: &regex::Captures| {
                        self.ini.get(&found[1], &found[2]).unwrap_or("{}")
                    };
                    self.lines.push(substitute(
                        &pattern!(r"\{\[([^\]]+)\]([\w-]+)\}").replace_all(line, inline),
                    ));
                }
            }
        }
    }

    /// Whether the environment meets a condition such as `py3{9,10}-!cov`.
    fn holds(&self, condition: &str) -> bool {
        let is_met = |factor: &str| {
            self.factors.contains(factor.trim_start_matches('!')) != factor.starts_with('!')
        };
        expand(condition)
            .iter()
            .any(|choice| choice.split('-').all(is_met))
    }
}

fn substitute(line: &str) -> String {
    let line = pattern!(r"\{(toxinidir|tox_root)\}")
        .replace_all(line, ".")
        .replace("{/}", "/");
    pattern!(r"\{env:\w+:([^{}]*)\}")
        .replace_all(&line, "$1")
        .into_owned()
}

fn section_of<'a>(ini: &'a Ini, environment: &str) -> Option<&'a str> {
    let covers = |names: &str| expand(names).iter().any(|name| name == environment);
    ini.names()
        .find(|section| section.strip_prefix("testenv:").is_some_and(covers))
}

fn minor_of(environment: &str) -> Option<u8> {
    pattern!(r"(?:^|-)(?:py(?:thon)?3\.?|3\.)(\d+)(?:-|$)").captures(environment)?[1]
        .parse()
        .ok()
}

/// Expands `py3{9-10}-{a,b}, docs` to five names.
fn expand(list: &str) -> Vec<String> {
    let lines: Vec<_> = list.lines().map(without_comment).collect();
    let list = lines.join(",").to_lowercase().replace([' ', '\t'], "");
    let entries = pattern!(r"(?:\{[^{}]*\}|[^,{}])+").find_iter(&list);
    let mut pending: Vec<String> = entries.map(|name| name.as_str().into()).collect();
    pending.reverse();
    let mut names = Vec::new();
    for _ in 0..MAX_EXPANSIONS {
        let Some(name) = pending.pop() else { break };
        let Some(found) = pattern!(r"^([^{]*)\{([^{}]*)\}(.*)$").captures(&name) else {
            names.push(name);
            continue;
        };
        let (_, [before, choices, after]) = found.extract();
        for choice in choices.split(',').flat_map(expand_range).rev() {
            pending.push(format!("{before}{choice}{after}"));
        }
    }
    names
}

/// `9-11` gives three numbers. Anything else stays as it is.
fn expand_range(choice: &str) -> Vec<String> {
    if let Some((low, high)) = choice.split_once('-')
        && let Ok(low) = low.parse::<u8>()
        && let Ok(high) = high.parse()
    {
        return (low..=high).map(|number| number.to_string()).collect();
    }
    vec![choice.to_owned()]
}
