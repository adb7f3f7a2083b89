//! Takes the helpers of one file out of it, as code that can run apart from the rest.

use std::collections::BTreeSet;

use crate::base::text::pattern;
use crate::language::python::code::{Code, module_name};
use crate::language::python::outline::{Kind, MentionKind, Piece};
use crate::task::HelperModule;

pub fn module(
    code: &Code,
    file: usize,
    names: &BTreeSet<String>,
    import_roots: &[String],
) -> Option<HelperModule> {
    let outline = code.outline(file);
    let is_helper = |piece: &&Piece| {
        names.contains(&piece.qualified) && (piece.block == 0 || piece.parent.is_some())
    };
    let helpers: Vec<_> = outline.pieces.iter().filter(is_helper).collect();
    if helpers.is_empty() {
        return None;
    }
    let mentions = helpers
        .iter()
        .flat_map(|piece| outline.mentions_in(&piece.span));
    let used: BTreeSet<_> = mentions
        .filter(|mention| mention.how == MentionKind::Name)
        .map(|mention| outline.text(&mention.span))
        .collect();
    let is_needed =
        |piece: &&Piece| piece.parent.is_none() && used.contains(&piece.name) && !is_helper(piece);
    let (imports, borrowed): (Vec<_>, Vec<_>) = outline
        .pieces
        .iter()
        .filter(is_needed)
        .partition(|piece| piece.kind == Kind::Import && piece.block == 0);

    let source = outline.text(&(0..outline.source.len()));
    let kept: BTreeSet<_> = helpers
        .iter()
        .chain(&imports)
        .flat_map(|piece| piece.lines.clone())
        .collect();
    let is_kept = |number: usize, line: &str| {
        kept.contains(&number)
            || pattern!(r"^from (__future__ import [\w, ]+|[\w.]+ import \*)\s*(#|$)")
                .is_match(line)
    };
    let mut lines: Vec<_> = (1..)
        .zip(source.lines())
        .map(|(number, line)| if is_kept(number, line) { line } else { "" }.to_owned())
        .collect();
    for class in helpers
        .iter()
        .filter_map(|piece| piece.parent)
        .map(|parent| &outline.pieces[parent])
    {
        lines[class.lines.start - 1] = format!("class {}:", class.name);
    }

    let path = &code.files[file].path;
    let own_names: BTreeSet<_> = helpers
        .iter()
        .map(|piece| piece.qualified.clone())
        .collect();
    let borrowed: BTreeSet<_> = borrowed.iter().map(|piece| piece.name.clone()).collect();
    Some(HelperModule {
        path: path.clone(),
        module: module_name(path, import_roots),
        text: format!("{}\n", lines.join("\n").trim_end()),
        names: own_names.into_iter().collect(),
        borrowed: borrowed.into_iter().collect(),
    })
}
