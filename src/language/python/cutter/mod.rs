//! Cuts features out of a Python project.

mod breakage;
mod bug;
mod hiding;
mod removal;
mod statement;

pub(super) use self::statement::WORDING;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use self::removal::PythonRemoval;
use super::baseline::{self, Exports};
use super::code::{PieceId, module_name};
use super::declared::is_vendored;
use super::ids::Ids;
use super::mask::{self, Removed};
use super::project::PythonProject;
use super::solved::{self, Solved};
use super::units::Units;
use crate::base::digest::Digest;
use crate::base::patch::{self, Difference};
use crate::base::text::count;
use crate::base::tree::Tree;
use crate::copies::search::{Finder, Leak};
use crate::graph::{Cut, Graph};
use crate::language::{Cutter, Removal};
use crate::task::{Finding, Stop};

/// In a large suite, code that more test files than this need is the project's core, and is not
/// cut.
const MAX_BROKEN_FILES: usize = 20;

pub struct PythonCutter<'a> {
    project: &'a PythonProject<'a>,
    units: Units,
    ids: Ids<'a>,
    exports: Exports,
    /// The copies that keep functions from being cut.
    copies: Vec<Leak>,
}

/// The project without a cut, and with all its tests.
struct Masked {
    workspace: Tree,
    removed: Removed,
    solution: Difference,
    /// Finds copies of the removed functions.
    finder: Finder,
}

impl<'a> PythonCutter<'a> {
    pub fn new(project: &'a PythonProject<'a>) -> Result<Self> {
        let mut cutter = Self {
            project,
            units: project.units(),
            ids: Ids::new(
                project.tree(),
                &project.code,
                &project.baseline.trace,
                &project.suite,
            ),
            exports: Exports::default(),
            copies: Vec::new(),
        };
        cutter.pin_copied_functions()?;
        Ok(cutter)
    }

    /// A function with a copy that has to stay is no secret, so cuts are planned around it. Where
    /// the copy is in another function, the two may go together.
    fn pin_copied_functions(&mut self) -> Result<()> {
        let PythonProject {
            mining,
            prepared,
            code,
            suite,
            ..
        } = self.project;
        let sources = suite.sources(&prepared.tree);
        // The agent can read the tests that fail, too.
        let is_code = |path: &str| path.ends_with(".py");
        let staying = prepared
            .tree
            .filter(|path| is_code(path) && self.is_in_use(path));
        let name_of = |id: PieceId| solved::body_name(&code.files[id.file].path, code.piece(id));
        let functions: BTreeMap<_, _> = self.units.cuttable().map(|id| (name_of(id), id)).collect();
        let bodies = self.units.cuttable().filter_map(|id| {
            solved::body_at_home(
                &code.files[id.file].path,
                code.outline(id.file),
                code.piece(id),
            )
        });
        let mut copies = Finder::new(bodies).search(&staying);
        copies.extend(solved::installed_copies(
            mining.machine,
            &prepared.environment,
            &sources,
        )?);
        for copy in copies {
            let Some(&original) = functions.get(&copy.body) else {
                continue;
            };
            let start = copy.span.as_ref().map(|span| span.start);
            let holder = start.and_then(|start| code.function_around(&copy.path, start));
            if !self.units.tie(original, holder) {
                self.copies.push(copy);
            }
        }
        Ok(())
    }

    fn mask(&self, cut: &Cut) -> Result<Masked> {
        let code = &self.project.code;
        let mut workspace = self.project.tree().clone();
        let is_spare = |id| self.units.is_spare(code, cut, id);
        let removed = mask::cut(
            code,
            &mut workspace,
            self.units.functions(cut),
            &self.units.inner_methods(cut),
            is_spare,
        );
        let solution = patch::between(&workspace, self.project.tree())?;
        let solved = Solved::new(workspace.clone(), &solution.patch, Tree::default())?;
        Ok(Masked {
            finder: Finder::new(solved.removed_bodies()),
            workspace,
            removed,
            solution,
        })
    }

    /// Removes copies of the cut code from the workspace. Returns a copy that must stay because its
    /// file is in use. Skips test files, since hiding the tests may remove their copies.
    fn remove_copies(&self, masked: &mut Masked) -> Option<Leak> {
        let is_searched = |path: &str| !self.project.suite.files.contains(path);
        let is_in_use = |path: &str| self.is_in_use(path);
        (masked.finder).scrub(&mut masked.workspace, is_searched, is_in_use)
    }

    fn is_in_use(&self, path: &str) -> bool {
        let PythonProject { code, baseline, .. } = self.project;
        let is_source = code
            .number(path)
            .is_some_and(|file| self.units.sources.contains(&file));
        let is_loaded =
            baseline.trace.modules.contains_key(path) || baseline.reads.files.contains_key(path);
        is_loaded || is_source && !is_vendored(path)
    }
}

impl Cutter for PythonCutter<'_> {
    fn graph(&self) -> &Graph {
        &self.units.graph
    }

    fn files(&self) -> &Tree {
        self.project.tree()
    }

    fn max_broken_files(&self) -> usize {
        if self.project.baseline.is_large {
            MAX_BROKEN_FILES
        } else {
            usize::MAX
        }
    }

    fn least_worthwhile_lines(&self) -> usize {
        let parts = self.project.parts.as_ref();
        parts.map_or(0, |parts| parts.least_worthwhile_lines)
    }

    fn obstacles(&self) -> Vec<String> {
        let sources = self
            .units
            .sources
            .iter()
            .map(|&file| &self.project.code.files[file]);
        let unparsed = sources.filter(|file| !file.outline.parses);
        let mut obstacles: Vec<_> = unparsed
            .map(|file| format!("{} does not parse", file.path))
            .collect();
        if let Some(Leak { body, path, .. }) = self.copies.first() {
            let copied: BTreeSet<_> = self.copies.iter().map(|copy| &copy.body).collect();
            let functions = count(copied.len(), "function");
            obstacles.push(format!(
                "copies rule out {functions}, such as {body}, whose code is also in {path}"
            ));
        }
        obstacles
    }

    fn add_shape(&self, digest: Digest) -> Digest {
        self.project.add_shape(digest)
    }

    fn places(&self, cut: &Cut) -> Vec<(String, usize)> {
        self.units.places(&self.project.code, cut)
    }

    fn prepare_statements(&mut self) -> Result<()> {
        let PythonProject { code, baseline, .. } = self.project;
        let paths: Vec<_> = self
            .units
            .sources
            .iter()
            .map(|&file| code.files[file].path.as_str())
            .filter(|path| baseline.trace.modules.contains_key(*path))
            .collect();
        let modules: Vec<_> = paths
            .iter()
            .map(|path| module_name(path, self.project.import_roots()))
            .collect();
        let runner = self.project.runner();
        self.exports = baseline::exports(&runner, self.project.tree(), &paths, &modules)?;
        Ok(())
    }

    fn remove(&self, cut: &Cut) -> Result<Box<dyn Removal<'_> + '_>, Stop> {
        let mut masked = self.mask(cut)?;
        if let Some(copy) = self.remove_copies(&mut masked) {
            return Err(Finding::Copy {
                path: copy.path,
                function: copy.body,
            }
            .into());
        }
        Ok(Box::new(PythonRemoval {
            cutter: self,
            cut: cut.clone(),
            masked,
            tests_run: Cell::default(),
        }))
    }
}
