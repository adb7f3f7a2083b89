//! The functions of a package that the agent could copy from the standard library, an installed
//! package or a test. It is given those, so that the task asks only for what it has to work out.

use std::collections::BTreeSet;

use super::Original;
use super::slice::code_lines;
use crate::base::tree::Tree;
use crate::graph::Theme;
use crate::kind::cuts::CutCandidate;
use crate::language::python::code::{Code, PieceId};
use crate::language::python::{mask, solved};
use crate::task::Finding;

/// With more than this, the task would not start from nothing.
const MAX_PERCENT: usize = 10;

/// Those of the package's `files` that hold such a function, with a stub for each other one.
pub fn of(original: &Original, candidate: &CutCandidate, files: &Tree) -> Result<Tree, Finding> {
    let name_in =
        |code: &Code, id: PieceId| solved::body_name(&code.files[id.file].path, code.piece(id));
    let Original { units, project, .. } = original;
    let spared = units.functions(&units.graph.cut_of(Theme::Project, candidate.spared.clone()));
    let names = (original.copied.union(&spared)).map(|&id| name_in(&project.code, id));
    let names: BTreeSet<_> = names.collect();
    let code = Code::read(files);
    let functions = code.pieces().filter(|(_, piece)| piece.body.is_some());
    let (copied, others): (BTreeSet<_>, BTreeSet<_>) = functions
        .map(|(id, _)| id)
        .partition(|&id| names.contains(&name_in(&code, id)));

    let lines: usize = copied.iter().map(|&id| code.piece(id).lines.len()).sum();
    if let Some(&first) = copied.first()
        && 100 * lines > MAX_PERCENT * code_lines(files)
    {
        return Err(Finding::Copy {
            path: "the environment".into(),
            function: name_in(&code, first),
        });
    }
    let mut given = files.clone();
    mask::stub(&code, &mut given, others);
    Ok(given.filter(|path| copied.iter().any(|id| code.files[id.file].path == path)))
}
