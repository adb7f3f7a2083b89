//! The statement of a Python feature, written from the code alone.

use std::collections::BTreeMap;

use anyhow::Result;

use super::PythonCutter;
use crate::config::Template;
use crate::language::interfaces::{self, Module, Wording};
use crate::language::python::describe::{self, Describer};
use crate::language::python::mask::Removed;
use crate::task::Statement;

const WORDING: Wording = Wording {
    name: "Python",
    fence: "python",
    stub: "raise `NotImplementedError`",
    discarded: "tests, fixtures and test configuration",
};

impl PythonCutter<'_> {
    pub(super) fn statement<'t>(
        &self,
        removed: &Removed,
        template: &'t Template,
    ) -> Result<Statement<'t>> {
        let project = self.project;
        let describer = Describer {
            code: &project.code,
            removal: removed,
            exports: &self.exports,
            import_roots: project.import_roots(),
            attributes: &BTreeMap::new(),
        };
        let modules = describer.modules();
        let values = interfaces::values(project.mining, &WORDING, &modules);
        project.statement(title(&modules), template, values)
    }
}

fn title(modules: &[Module]) -> String {
    let listed = describe::headline(modules.iter().flat_map(|module| &module.objects));
    match modules {
        [only] => format!("Implement {listed} in `{}`", only.name),
        _ => format!("Implement {listed}"),
    }
}
