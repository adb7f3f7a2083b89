//! What every kind knows of a source.

use super::*;
use crate::config::{Kind, Settings};
use crate::digest::Digest;
use crate::environment::Prepared;
use crate::language::python::baseline::Baseline;
use crate::language::python::code::{Code, PieceId};
use crate::language::python::probe::Bench;
use crate::language::python::runtime;
use crate::language::python::suite::Suite;
use crate::language::python::units::Units;
use crate::model::Model;
use crate::prompts::Template;
use crate::task::Mined;
use crate::tree::Tree;

pub struct Ground<'a> {
    pub bench: Bench<'a>,
    pub settings: &'a Settings,
    pub model: Option<&'a Model>,
    pub source: Mined<'a>,
    pub prepared: &'a Prepared<'a>,
    pub tree: &'a Tree,
    pub baseline: &'a Baseline,
    pub code: Code,
    pub suite: Suite,
}

impl Ground<'_> {
    pub(super) fn units(&self) -> Units {
        let mut units = Units::new(&self.code, self.baseline, &self.suite, &self.prepared.shipped);
        units.mark_stale(&self.code, self.source.novelty);
        units
    }

    /// Stands for all that shapes this source's tasks of a kind, apart from the cut.
    pub(super) fn shape(&self, kind: Kind, template: &Template) -> Digest {
        let shape = self.settings.shape(&self.source.snapshot.revision, kind, &template.text);
        let shape = shape.with(self.bench.environment.digest()).with(runtime::grader().digest());
        self.model.map(Model::digest).into_iter().fold(shape, Digest::with)
    }

    pub(super) fn task_id(&self, kind: Kind, shape: &str, units: &Units, cut: &Cut) -> String {
        let place = |id: PieceId| (&self.code.files[id.file].path, self.code.piece(id).span.start);
        let places: Vec<_> = units.functions(cut).into_iter().map(place).collect();
        let hash = Digest::default().with(shape).with_json(&places).hex();
        super::task_id(&self.source.snapshot.name, kind, &cut.topic, &hash)
    }
}
