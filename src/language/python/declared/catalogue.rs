//! Every distribution that a project names anywhere, its lock files included.

use super::imports::provides;
use super::lists::List;
use super::project::{Project, at, entries, items, read_toml, strings};
use super::{imports, pattern, poetry, pytest, scripts};
use crate::base::tree::Tree;
use crate::config::requirement::{Requirement, plain_requirement, requirement_name};

/// The minor version of Python for which markers are read, where none has been chosen yet.
const USUAL_MINOR: u8 = 12;

/// The versions in the lock files of uv, Poetry and PDM, as `name==version`.
pub fn locked_versions(tree: &Tree) -> Vec<String> {
    let locks = ["uv.lock", "poetry.lock", "pdm.lock"].map(|path| read_toml(tree, path));
    let packages = locks.iter().flat_map(|lock| items(lock.get("package")));
    packages.filter_map(pin_from_index).collect()
}

/// Returns `None` for a package that comes from git or a path.
fn pin_from_index(package: &toml::Value) -> Option<String> {
    let is_from_registry = package
        .get("source")
        .is_none_or(|source| source.get("registry").is_some());
    if !is_from_registry || package.get("git").is_some() {
        return None;
    }
    let name = package.get("name")?.as_str()?;
    let version = package.get("version")?.as_str()?;
    plain_requirement(&format!("{name}=={version}"))
}

/// The distribution to install for a module: a well-known one, or one that the project names. Any
/// other name could belong to anybody on the index.
pub fn provider(tree: &Tree, module: &str) -> Option<String> {
    imports::distribution(module).map(Into::into).or_else(|| {
        all_names(tree)
            .into_iter()
            .find(|name| provides(name, module))
    })
}

/// The plugin of pytest that has an option, a setting, a fixture, or a mark written as `@name`.
pub fn plugin_with(feature: &str) -> Option<String> {
    let offers_it = |(_, features): &&(&str, &str)| {
        features
            .split(' ')
            .any(|known| pytest::fits(known, feature))
    };
    pytest::PLUGINS
        .iter()
        .chain(imports::PLUGINS)
        .find(offers_it)
        .map(|(name, _)| (*name).to_owned())
}

pub fn is_run_time_need(tree: &Tree, name: &str) -> bool {
    let name = requirement_name(name);
    dependencies(&Project::read(tree), USUAL_MINOR)
        .iter()
        .any(|requirement| Some(&requirement.name) == name.as_ref())
}

/// What a project with packaging needs to run, as far as that can be read without building it.
pub fn dependencies(project: &Project, minor: u8) -> Vec<Requirement> {
    let mut lines = project.setuptools("options", "install_requires");
    lines.extend(
        strings(at(&project.pyproject, "project.dependencies"))
            .into_iter()
            .map(Into::into),
    );
    lines.extend(poetry::lines(
        at(&project.pyproject, "tool.poetry.dependencies"),
        minor,
    ));
    List::of(project.tree, lines)
        .requirements
        .into_iter()
        .filter(|requirement| requirement.name != "python")
        .collect()
}

fn all_names(tree: &Tree) -> Vec<String> {
    let project = Project::read(tree);
    let get = |path| at(&project.pyproject, path);
    let mut lines = locked_versions(tree);
    let extras = project.extras();
    lines.extend(
        extras
            .iter()
            .filter_map(|extra| project.extra(extra))
            .flatten()
            .map(Into::into),
    );
    for table in ["dependency-groups", "tool.pdm.dev-dependencies"] {
        lines.extend(
            entries(get(table))
                .flat_map(|(_, group)| strings(Some(group)))
                .map(Into::into),
        );
    }
    let groups = entries(get("tool.poetry.group")).map(|(_, group)| group.get("dependencies"));
    let tables =
        groups.chain(["tool.poetry.dependencies", "tool.poetry.dev-dependencies"].map(get));
    lines.extend(tables.flat_map(entries).map(|(name, _)| name.clone()));
    let files = tree
        .paths()
        .filter(|path| pattern!(r"(?i)req(uirement)?s.*\.(txt|in|pip)$").is_match(path));
    lines.extend(files.map(|path| format!("-r {path}")));

    let lists = [
        List::of(tree, lines),
        scripts::nox(tree),
        scripts::continuous_integration(tree),
    ];
    lists
        .into_iter()
        .flat_map(|list| list.requirements)
        .chain(dependencies(&project, USUAL_MINOR))
        .map(|requirement| requirement.name)
        .collect()
}
