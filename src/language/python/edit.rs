//! Carries a removal out on the bytes of a file. What stays is not changed, and no gap shows what
//! went.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::code::{Code, PieceId};
use super::outline::{Outline, Piece};
use super::sweep::Removed;
use crate::base::tree::Tree;

const STUB: &[u8] = b"raise NotImplementedError";

type Edit = (Range<usize>, Vec<u8>);

pub fn apply(removal: &Removed, code: &Code, tree: &mut Tree) {
    let files: BTreeSet<_> = removal
        .stubs
        .iter()
        .chain(&removal.gone)
        .map(|id| id.file)
        .collect();
    for file in files {
        let source = &code.outline(file).source;
        tree.put(
            &code.files[file].path,
            crate::base::text::splice(source, edits(removal, code, file)),
        );
    }
}

fn edits(removal: &Removed, code: &Code, file: usize) -> Vec<Edit> {
    let outline = code.outline(file);
    let stubs = removal.stubs.iter().filter(|id| id.file == file);
    let mut edits: Vec<_> = stubs
        .filter_map(|&id| stub(outline, code.piece(id)))
        .collect();

    let mut statements = BTreeMap::<usize, Vec<(PieceId, &Piece)>>::new();
    for (id, piece) in code.pieces_of(file) {
        statements
            .entry(piece.statement.start)
            .or_default()
            .push((id, piece));
    }
    let mut lines = Vec::new();
    let mut blocks_with_pass = BTreeSet::new();
    for pieces in statements.values() {
        let names: Vec<_> = pieces
            .iter()
            .map(|(id, piece)| (&piece.span, removal.gone.contains(id)))
            .collect();
        let (id, piece) = pieces[0];
        if names.iter().any(|(_, is_gone)| !is_gone) {
            edits.extend(
                drop_names(outline, &names)
                    .into_iter()
                    .map(|range| (range, Vec::new())),
            );
        } else if removal.empties_block(code, id) && blocks_with_pass.insert(piece.block) {
            let start = with_comments(outline, piece.statement.start);
            edits.push((
                start..piece.statement.end,
                [outline.indent(piece.statement.start), b"pass"].concat(),
            ));
        } else {
            lines.push(
                with_comments(outline, piece.statement.start)
                    ..outline.next_line(piece.statement.end),
            );
        }
    }
    edits.extend(
        close_gaps(outline, &lines)
            .into_iter()
            .map(|range| (range, Vec::new())),
    );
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
    let spans: Vec<_> = names.iter().map(|(span, _)| *span).collect();
    let last_kept = names
        .iter()
        .rposition(|(_, is_gone)| !is_gone)
        .unwrap_or_default();
    // Only within parentheses may a whole line go, and only if no comma of a neighbour is left
    // over.
    let one_on_each_line = spans.iter().all(|span| is_alone_on_its_line(outline, span));
    let mut ranges = Vec::new();
    for (index, &(span, is_gone)) in names.iter().enumerate() {
        if !is_gone {
            continue;
        }
        ranges.push(if one_on_each_line {
            outline.line_start(span.start)..outline.next_line(span.end)
        } else if index < last_kept {
            span.start..spans[index + 1].start
        } else {
            spans[index - 1].end..span.end
        });
    }
    ranges
}

/// Whether at most a comma and a comment share the line of a name.
fn is_alone_on_its_line(outline: &Outline, name: &Range<usize>) -> bool {
    let before = outline.source[outline.line_start(name.start)..name.start].trim_ascii();
    let after = outline.source[name.end..outline.line_end(name.end)].trim_ascii();
    let after = after.strip_prefix(b",").unwrap_or(after).trim_ascii();
    before.is_empty() && (after.is_empty() || after.starts_with(b"#"))
}

/// The start of a statement's line, or of the comment right above it. A comment that opens the file
/// is the file's.
fn with_comments(outline: &Outline, statement: usize) -> usize {
    let own = outline.line_start(statement);
    let mut start = own;
    while start > outline.line_start(1) {
        let above = outline.line_start(start - 1);
        let line = &outline.source[above..start];
        let is_comment = line
            .strip_prefix(outline.indent(statement))
            .is_some_and(|rest| rest.starts_with(b"#"));
        // The last line of a string can look like a comment.
        if !is_comment
            || line
                .windows(3)
                .any(|three| three == b"'''" || three == b"\"\"\"")
        {
            return start;
        }
        start = above;
    }
    own
}

/// Joins removed lines that only blank ones separate. Of the blank lines before and after a run,
/// the longer stretch stays.
fn close_gaps(outline: &Outline, lines: &[Range<usize>]) -> Vec<Range<usize>> {
    let source = &outline.source;
    let is_blank = |range: Range<usize>| source[range].trim_ascii().is_empty();
    let mut runs: Vec<Range<usize>> = Vec::new();
    for range in lines {
        match runs.last_mut() {
            Some(run) if range.start <= run.end || is_blank(run.end..range.start) => {
                run.end = range.end
            }
            _ => runs.push(range.clone()),
        }
    }
    let top = outline.line_start(1);
    let widen = |run: Range<usize>| {
        let mut start = run.start;
        let mut end = run.end;
        let mut more_blanks_before = 0;
        while start > top && is_blank(outline.line_start(start - 1)..start) {
            start = outline.line_start(start - 1);
            more_blanks_before += 1;
        }
        while end < source.len() && is_blank(end..outline.next_line(end)) {
            end = outline.next_line(end);
            more_blanks_before -= 1;
        }
        let opens_block = start == top || source[..start].trim_ascii_end().ends_with(b":");
        if end == source.len() {
            start..end
        } else if opens_block || more_blanks_before >= 0 {
            run.start..end
        } else {
            start..run.end
        }
    };
    runs.into_iter().map(widen).collect()
}
