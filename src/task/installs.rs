//! The tasks whose answer an agent brings along, because it installs their source for its own use.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use serde::Deserialize;

use crate::config::KindName;
use crate::copies::likeness::Written;
use crate::task::{Evidence, Grader};

static INSTALLS: LazyLock<Installs> =
    LazyLock::new(|| toml::from_str(include_str!("installs.toml")).expect("the list is valid"));

#[derive(Deserialize)]
struct Installs {
    groups: Vec<Group>,
    aliases: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Group {
    agents: Vec<String>,
    /// The packages that the agent installs, separated by white space.
    packages: String,
}

/// The agents that install the project of a task, or a package that its solution writes to.
pub fn agents_with_answer(task: &Evidence, solution: &[u8]) -> Vec<String> {
    if task.grader != Grader::Pytest {
        return Vec::new();
    }
    let written = Written::of_patch(solution);
    // A `scratch` package has a name of its own.
    let modules = written
        .top_modules()
        .filter(|_| task.kind != KindName::Scratch.name());
    agents_with(modules.chain([task.project()]))
}

fn agents_with<'a>(names: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut agents = BTreeSet::new();
    for name in names {
        let name = name.to_lowercase().replace(['_', '.'], "-");
        let package = INSTALLS.aliases.get(&name).unwrap_or(&name);
        for group in &INSTALLS.groups {
            if group
                .packages
                .split_whitespace()
                .any(|installed| installed == package)
            {
                agents.extend(group.agents.iter().cloned());
            }
        }
    }
    agents.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_is_known_by_any_of_its_names() {
        assert_eq!(
            agents_with(["my-fork", "more_itertools"].into_iter()),
            ["openhands", "openhands-sdk"]
        );
        assert!(agents_with(["Jinja"].into_iter()).contains(&"mini-swe-agent".to_owned()));
    }

    #[test]
    fn no_agent_installs_a_default_source() {
        let specs = include_str!("../../repos.txt")
            .lines()
            .filter_map(|line| line.strip_prefix("pypi:"));
        let names: Vec<_> = specs.filter_map(|spec| spec.split("==").next()).collect();
        assert_eq!((names.len(), agents_with(names.into_iter())), (3, vec![]));
    }
}
