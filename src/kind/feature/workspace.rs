//! What the agent gets: the cut tree without the failing tests, and without copies of the removed code.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Quarry;
use crate::base::patch;
use crate::base::patch::Difference;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::copies::search::{Finder, Leak};
use crate::gate::sealed;
use crate::graph::Cut;
use crate::language::python::mask::Removal;
use crate::language::python::outline::Outline;
use crate::language::python::solved::Solved;
use crate::language::python::{mask, solved};

impl Quarry<'_> {
    /// A function with a copy that has to stay is no secret, so cuts are planned around it.
    pub(super) fn pin_copied(&mut self) -> Result<()> {
        let sources = self.suite.sources(self.tree);
        let mut copied = Finder::new(solved::all_bodies(&sources)).search(&sources.filter(|path| self.is_in_use(path)));
        copied.extend(sealed::installed_copies(self.bench.machine, self.bench.environment, &sources)?);
        let names: BTreeSet<_> = copied.iter().map(|leak| &leak.body).collect();
        let code = &self.ground.code;
        self.units.pin(|id| names.contains(&solved::body_name(&code.files[id.file].path, code.piece(id))));
        self.copied = copied;
        Ok(())
    }

    /// The tree without the cut, what went, and the patch that brings it back.
    pub(super) fn cut_out(&self, cut: &Cut) -> Result<(Tree, Removal, Difference)> {
        let (code, units, mut workspace) = (&self.code, &self.units, self.tree.clone());
        let removal = mask::cut(code, &mut workspace, units.functions(cut), |id| units.is_spare(code, cut, id));
        let solution = patch::between(&workspace, self.tree)?;
        Ok((workspace, removal, solution))
    }

    /// Gives a copy that has to stay. Those in tests are left for later, since they may go with the hidden tests.
    pub(super) fn seal(&self, tree: &mut Tree, solution: &Difference) -> Result<Option<Leak>> {
        let finder = Finder::new(Solved::new(tree.clone(), &solution.patch, Tree::default())?.removed_bodies());
        Ok(finder.scrub(tree, |path| !self.suite.files.contains(path), |path| self.is_in_use(path)))
    }

    /// A Python file that the edits have left unparsable.
    pub(super) fn spoilt_file<'w>(&self, workspace: &'w Tree) -> Option<&'w str> {
        let mut changed = workspace
            .iter()
            .filter(|(path, _)| path.ends_with(".py") && workspace.bytes(path) != self.tree.bytes(path));
        changed.find(|(_, entry)| !Outline::of(entry.bytes.clone()).parses).map(|(path, _)| path)
    }

    fn is_in_use(&self, path: &str) -> bool {
        let baseline = self.baseline;
        let is_source = self.code.number(path).is_some_and(|file| self.units.sources.contains(&file));
        let is_vendored = pattern!(r"(^|/)(_?vendor(ed)?|third_?party)/").is_match(path);
        is_source && !is_vendored
            || baseline.trace.modules.contains_key(path)
            || baseline.reads.files.contains_key(path)
    }
}
