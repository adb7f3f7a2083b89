//! Named groups of dependencies: PEP 735's, and those of Poetry, PDM, uv, Hatch and Pipenv.

use std::collections::BTreeSet;

use toml::Value;

use super::lists::{List, Purpose};
use super::poetry;
use super::project::{Project, at, entries, entry, items, read_toml, strings};
use crate::config::requirement::normalise;

/// The groups for a purpose, in order of preference.
pub fn lists(project: &Project, minor: u8, purpose: Purpose) -> Vec<List> {
    let tree = project.tree;
    let get = |path| at(&project.pyproject, path);
    let hatch_toml = read_toml(tree, "hatch.toml");
    let environments = hatch_toml.get("envs").or(get("tool.hatch.envs"));
    let from_poetry = |table| List::of(tree, poetry::lines(table, minor));

    let mut lists = Vec::new();
    lists.extend(named(get("dependency-groups"), purpose).map(|(name, _)| group(project, name)));
    lists.extend(
        named(get("tool.poetry.group"), purpose)
            .map(|(_, group)| from_poetry(group.get("dependencies"))),
    );
    lists.extend(
        named(get("tool.pdm.dev-dependencies"), purpose)
            .map(|(_, group)| List::of(tree, strings(Some(group)))),
    );
    lists.extend(named(environments, purpose).map(|(_, environment)| hatch(project, environment)));
    if purpose == Purpose::Development {
        lists.push(from_poetry(get("tool.poetry.dev-dependencies")));
        for path in ["tool.uv.dev-dependencies", "tool.rye.dev-dependencies"] {
            lists.push(List::of(tree, strings(get(path))));
        }
        lists.extend(entry(environments, "default").map(|environment| hatch(project, environment)));
        lists.push(List::of(
            tree,
            poetry::lines(read_toml(tree, "Pipfile").get("dev-packages"), minor),
        ));
    }
    lists
}

/// A PEP 735 group with those that it includes.
pub fn group(project: &Project, name: &str) -> List {
    let groups = project.pyproject.get("dependency-groups");
    let mut lines = Vec::new();
    let mut seen = BTreeSet::new();
    let mut pending = vec![name];
    while let Some(name) = pending.pop() {
        if seen.insert(normalise(name)) {
            let group = entry(groups, name);
            lines.extend(strings(group));
            pending.extend(
                items(group)
                    .iter()
                    .rev()
                    .filter_map(|item| item.get("include-group")?.as_str()),
            );
        }
    }
    List::of(project.tree, lines)
}

/// The groups of a table whose names say that they are for `purpose`, the shortest name first.
fn named(table: Option<&Value>, purpose: Purpose) -> impl Iterator<Item = (&String, &Value)> {
    let mut groups: Vec<_> = entries(table)
        .filter(|(name, _)| Purpose::of(name) == Some(purpose))
        .collect();
    groups.sort_by_key(|(name, _)| name.len());
    groups.into_iter()
}

fn hatch(project: &Project, environment: &Value) -> List {
    let get = |key| strings(environment.get(key));
    let mut list = List::of(
        project.tree,
        [get("dependencies"), get("extra-dependencies")].concat(),
    );
    list.extras
        .extend(get("features").into_iter().map(str::to_owned));
    for name in get("dependency-groups") {
        list.append(group(project, name));
    }
    list
}
