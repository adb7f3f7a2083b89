//! How a project's wheel is built (PEP 517 and 518).

use anyhow::Result;
use toml::{Table, Value};

use super::project::{Project, at, strings};
use crate::base::fault::fail;
use crate::base::tree::Tree;
use crate::config::requirement::{plain_requirement, requirement_name};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BuildSystem {
    /// The build's requirements. Only plain ones from the index are kept.
    pub requires: Vec<String>,
    pub backend: String,
    /// Folders inside the repository.
    pub backend_path: Vec<String>,
}

/// Returns `None` when the root has no packaging at all. Fails when `pyproject.toml` does not
/// parse.
pub fn build_system(tree: &Tree) -> Result<Option<BuildSystem>> {
    if let Some(text) = tree.text("pyproject.toml")
        && let Err(error) = text.parse::<Table>()
    {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        let cause = error.message().trim();
        fail!(
            Broken,
            "pyproject.toml, line {line}: {cause}; fix the file or choose another revision"
        );
    }
    let project = Project::read(tree);
    if !project.is_packaged() {
        return Ok(None);
    }
    let get = |path| at(&project.pyproject, path);
    // setuptools would build such a project without its name and its dependencies.
    let is_poetry_only =
        get("tool.poetry").is_some() && get("project").is_none() && !tree.contains("setup.py");
    let (backend, implied) = match get("build-system.build-backend").and_then(Value::as_str) {
        Some(backend) => (backend.trim(), &[][..]),
        None if is_poetry_only => ("poetry.core.masonry.api", &["poetry-core"][..]),
        None => (
            "setuptools.build_meta:__legacy__",
            &["setuptools>=40.8.0", "wheel"][..],
        ),
    };
    let mut requires: Vec<_> = strings(get("build-system.requires"))
        .into_iter()
        .filter_map(plain_requirement)
        .collect();
    // setuptools would download `setup_requires` itself, but a build has no network.
    let setup_requires = if backend.starts_with("setuptools") {
        project.setuptools("options", "setup_requires")
    } else {
        vec![]
    };
    for line in implied
        .iter()
        .copied()
        .chain(setup_requires.iter().map(String::as_str))
        .filter_map(plain_requirement)
    {
        if requires
            .iter()
            .all(|known| requirement_name(known) != requirement_name(&line))
        {
            requires.push(line);
        }
    }
    let is_inside =
        |path: &&str| !path.starts_with('/') && path.split('/').all(|part| part != "..");
    let backend_path = strings(get("build-system.backend-path"))
        .into_iter()
        .filter(is_inside)
        .map(Into::into)
        .collect();
    Ok(Some(BuildSystem {
        requires,
        backend: backend.to_owned(),
        backend_path,
    }))
}
