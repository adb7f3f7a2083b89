//! Carries a removal out on the bytes of a file. What stays is not changed, and no gap shows what went.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::code::{Code, PieceId};
use super::outline::{Outline, Piece};
use super::sweep::Removed;
use crate::base::tree::Tree;

const STUB: &[u8] = b"raise NotImplementedError";

type Edit = (Range<usize>, Vec<u8>);

pub fn apply(removal: &Removed, code: &Code, tree: &mut Tree) {
    let files: BTreeSet<_> = removal.stubs.iter().chain(&removal.gone).map(|id| id.file).collect();
    for file in files {
        let source = &code.outline(file).source;
        tree.put(&code.files[file].path, crate::base::text::splice(source, edits(removal, code, file)));
    }
}

fn edits(removal: &Removed, code: &Code, file: usize) -> Vec<Edit> {
    let outline = code.outline(file);
    let stubs = removal.stubs.iter().filter(|id| id.file == file);
    let mut edits: Vec<_> = stubs.filter_map(|&id| stub(outline, code.piece(id))).collect();

    let mut statements = BTreeMap::<usize, Vec<(PieceId, &Piece)>>::new();
    for pair in code.pieces_of(file) {
        statements.entry(pair.1.statement.start).or_default().push(pair);
    }
    let mut lines = Vec::new();
    let mut filled = BTreeSet::new();
    for pieces in statements.values() {
        let names: Vec<_> = pieces.iter().map(|(id, piece)| (&piece.span, removal.gone.contains(id))).collect();
        let (id, piece) = pieces[0];
        if names.iter().any(|(_, is_gone)| !is_gone) {
            edits.extend(drop_names(outline, &names).into_iter().map(|range| (range, Vec::new())));
        } else if removal.empties_block(code, id) && filled.insert(piece.block) {
            let start = with_comments(outline, piece.statement.start);
            edits.push((start..piece.statement.end, [outline.indent(piece.statement.start), b"pass"].concat()));
        } else {
            lines.push(with_comments(outline, piece.statement.start)..outline.next_line(piece.statement.end));
        }
    }
    edits.extend(close_gaps(outline, &lines).into_iter().map(|range| (range, Vec::new())));
    edits
}

fn stub(outline: &Outline, piece: &Piece) -> Option<Edit> {
    let hole = outline.hole(piece)?;
    let body = piece.body.as_ref()?;
    if hole.start == body.start {
        return Some((hole, STUB.to_vec()));
    }
    let newline = &outline.source[hole.start..outline.next_line(hole.start)];
    Some((hole, [newline, outline.indent(body.start), STUB].concat()))
}

/// The parts of an import statement to delete, so that the names that are not gone remain.
fn drop_names(outline: &Outline, names: &[(&Range<usize>, bool)]) -> Vec<Range<usize>> {
    let last_kept = names.iter().rposition(|(_, is_gone)| !is_gone).unwrap_or_default();
    let is_alone = |span: &Range<usize>| {
        let after = outline.source[span.end..outline.line_end(span.end)].trim_ascii();
        let after = after.strip_prefix(b",").unwrap_or(after).trim_ascii();
        outline.source[outline.line_start(span.start)..span.start].trim_ascii().is_empty()
            && after.first().is_none_or(|&byte| byte == b'#')
    };
    // Only within parentheses may a whole line go, and only if no comma of a neighbour is left over.
    let all_alone = names.iter().all(|(span, _)| is_alone(span));
    let range = |(index, (span, _)): (usize, &(&Range<usize>, bool))| match index {
        _ if all_alone => outline.line_start(span.start)..outline.next_line(span.end),
        _ if index < last_kept => span.start..names[index + 1].0.start,
        _ => names[index - 1].0.end..span.end,
    };
    names.iter().enumerate().filter(|(_, (_, is_gone))| *is_gone).map(range).collect()
}

/// The start of a statement's line, or of the comment right above it. A comment that opens the file is the file's.
fn with_comments(outline: &Outline, statement: usize) -> usize {
    let own = outline.line_start(statement);
    let mut start = own;
    while start > outline.line_start(1) {
        let above = outline.line_start(start - 1);
        let line = &outline.source[above..start];
        let is_comment = line.strip_prefix(outline.indent(statement)).is_some_and(|rest| rest.starts_with(b"#"));
        // The last line of a string can look like a comment.
        if !is_comment || line.windows(3).any(|three| three == b"'''" || three == b"\"\"\"") {
            return start;
        }
        start = above;
    }
    own
}

/// Joins removed lines that only blank ones separate. Of the blank lines before and after, the more are kept.
fn close_gaps(outline: &Outline, lines: &[Range<usize>]) -> Vec<Range<usize>> {
    let source = &outline.source;
    let is_blank = |range: Range<usize>| source[range].trim_ascii().is_empty();
    let mut runs: Vec<Range<usize>> = Vec::new();
    for range in lines {
        match runs.last_mut() {
            Some(run) if range.start <= run.end || is_blank(run.end..range.start) => run.end = range.end,
            _ => runs.push(range.clone()),
        }
    }
    let top = outline.line_start(1);
    let widen = |run: Range<usize>| {
        let mut start = run.start;
        let mut end = run.end;
        let mut surplus = 0;
        while start > top && is_blank(outline.line_start(start - 1)..start) {
            start = outline.line_start(start - 1);
            surplus += 1;
        }
        while end < source.len() && is_blank(end..outline.next_line(end)) {
            end = outline.next_line(end);
            surplus -= 1;
        }
        let opens_block = start == top || source[..start].trim_ascii_end().ends_with(b":");
        match end == source.len() {
            true => start..end,
            false if opens_block || surplus >= 0 => run.start..end,
            false => start..run.end,
        }
    };
    runs.into_iter().map(widen).collect()
}
