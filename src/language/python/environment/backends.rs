//! The environment of a task whose submission is a whole package: without the project, and with the
//! build backends.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::civil::{Date, date};

use super::resolve::Resolver;
use super::{Prepared, infer};
use crate::base::digest::Digest;
use crate::config;
use crate::config::Limits;
use crate::environment::{Machine, PythonEnvironment};

/// Each backend's project, and the folders that it installs.
pub const BACKENDS: [(&str, &[&str]); 6] = [
    ("setuptools", &["setuptools", "pkg_resources"]),
    ("hatchling", &["hatchling"]),
    ("flit-core", &["flit_core"]),
    ("poetry-core", &["poetry"]),
    ("pdm-backend", &["pdm"]),
    ("uv-build", &["uv_build"]),
];
/// The backends are locked as of this day and not the source's, since a submission is written for
/// those of the present.
const DAY: Date = date(2026, 6, 1);

impl<'a> Prepared<'a> {
    pub fn for_packages(
        &self,
        machine: &'a Machine,
        backends: &[&str],
        limits: Limits,
    ) -> Result<PythonEnvironment<'a>> {
        let mut environment = self.environment.clone();
        let tools = &machine.tools;
        let python = &tools
            .interpreters
            .matching(&environment.recipe.python, tools)?;
        let wanted: Vec<_> = backends
            .iter()
            .chain(&["build"])
            .map(ToString::to_string)
            .collect();
        let key = Digest::default()
            .with(&python.version)
            .with_json(&wanted)
            .with(DAY.to_string())
            .hex();
        environment.backends = machine.cache.value("backends", &key, || {
            let given = &config::Environment::default();
            let resolver = Resolver {
                machine,
                python,
                base_image: "",
                date: DAY,
                limits,
                given,
                preferred: &[],
                depth: 0,
            };
            Ok(resolver.resolve(&wanted, None)?.lock)
        })?;

        // Both usual layouts can be imported while the agent works.
        let recipe = &mut environment.recipe;
        let roots: BTreeSet<_> = recipe
            .import_roots
            .iter()
            .cloned()
            .chain(["", "src/"].map(Into::into))
            .collect();
        recipe.import_roots = roots.into_iter().collect();
        environment.unindexed = environment
            .unindexed
            .filter(|path| !self.registration.contains(path));
        infer::put_import_path(&mut environment);
        Ok(environment)
    }
}

/// Whether a file of the environment lies in one of the backends' folders, wherever the sandbox
/// shows them.
pub fn holds(path: &str, folder: &str) -> bool {
    path.contains(&format!("/backends/{folder}/"))
}
