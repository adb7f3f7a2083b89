//! The statement of a Python feature, written from the project alone.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Masked, PythonCutter};
use crate::config::Template;
use crate::graph::Cut;
use crate::language::interfaces::{self, Wording};
use crate::language::introduction::Feature;
use crate::language::python::code::PieceId;
use crate::language::python::describe::Describer;
use crate::language::python::outline::Kind;
use crate::task::Statement;

pub const WORDING: Wording = Wording {
    name: "Python",
    fence: "python",
    stub: "raise `NotImplementedError`",
    discarded: "tests, fixtures and test configuration",
};

impl PythonCutter<'_> {
    pub(super) fn statement<'t>(
        &self,
        cut: &Cut,
        masked: &Masked,
        template: &'t Template,
    ) -> Result<Statement<'t>> {
        let project = self.project;
        let describer = Describer {
            code: &project.code,
            removal: &masked.removed,
            exports: &self.exports,
            import_roots: project.import_roots(),
            attributes: &BTreeMap::new(),
        };
        let modules = describer.modules();
        let introduction = Feature {
            graph: &self.units.graph,
            cut,
            tree: project.tree(),
            objects: modules.iter().flat_map(|module| &module.objects).collect(),
            place: &|path| project.place(path),
            finder: &masked.finder,
        }
        .introduction();
        let mut values = interfaces::values(project.mining, &WORDING, &modules, &introduction);
        let is_definition =
            |&id: &PieceId| matches!(project.code.piece(id).kind, Kind::Function | Kind::Class);
        values["has_lost_helpers"] = masked.removed.gone.iter().any(is_definition).into();
        project.statement(
            format!("Implement {}", introduction.subject),
            template,
            values,
        )
    }
}
