//! Slips of whole statements: one that is lost, and two in the wrong order.

use std::ops::Range;

use tree_sitter::Node;

use super::{Edit, Site};
use crate::base::text::pattern;
use crate::language::syntax::{File, ancestors, descendants, is_name};

/// More than this would be a missing feature, and no slip.
const MAX_LOST_LINES: usize = 3;

pub(super) fn edits(site: &Site, node: Node) -> Vec<Edit> {
    let is_in_block = node.parent().is_some_and(|parent| {
        pattern!("^(block|statement_block|statement_list)$").is_match(parent.kind())
    });
    if !is_in_block {
        return Vec::new();
    }
    let edits = [
        lost(site, node),
        wrong_jump(site.file, node),
        wrong_order(site.file, node),
    ];
    edits.into_iter().flatten().collect()
}

fn lost(site: &Site, node: Node) -> Option<Edit> {
    let inner = inner(node);
    let kind = if pattern!("^if_(statement|expression)$").is_match(inner.kind()) {
        inner
            .child_by_field_name("alternative")
            .is_none()
            .then_some("lost case")?
    } else if is_assignment(inner) {
        "lost state"
    } else {
        let is_call = pattern!(
            "^(call|call_expression|method_invocation|break_statement|continue_statement)$"
        )
        .is_match(inner.kind());
        // In Rust, a call without a semicolon is the block's value.
        (is_call && node.kind().ends_with("statement")).then_some("lost step")?
    };
    // A first assignment in Python declares its name.
    let target = inner
        .child_by_field_name("left")
        .filter(|_| inner.kind() == "assignment");
    let declares = target.is_some_and(|target| {
        let is_earlier = |name: &&Node| name.start_byte() < target.start_byte();
        let mut earlier = site.names.iter().filter(is_earlier);
        let is_member = pattern!("attribute|subscript").is_match(target.kind());
        !is_member && !earlier.any(|name| site.file.text_of(*name) == site.file.text_of(target))
    });
    let is_statement =
        |other: &Node| !other.kind().contains("comment") && inner_kind(*other) != "string";
    let has_neighbour = [node.prev_named_sibling(), node.next_named_sibling()]
        .iter()
        .flatten()
        .any(is_statement);
    let lines = node.end_position().row - node.start_position().row + 1;
    if declares || !has_neighbour || lines > MAX_LOST_LINES || site.holds_secret(node) {
        return None;
    }
    Some(Edit {
        kind,
        span: with_spare_blank(site.file, node, own_lines(site.file, node)?),
        text: String::new(),
    })
}

fn wrong_jump(file: &File, node: Node) -> Option<Edit> {
    let text = file.text_of(node);
    let other = match text.trim_end_matches(';') {
        "break" => text.replace("break", "continue"),
        "continue" => text.replace("continue", "break"),
        _ => return None,
    };
    let around = ancestors(node).find(|above| {
        pattern!("^(for|while|do|loop|enhanced_for)_|switch|select_").is_match(above.kind())
    })?;
    (!pattern!("switch|select_").is_match(around.kind()))
        .then(|| Edit::new("wrong jump", node, other))
}

/// Two neighbours of one line each, of which one changes what the other reads.
fn wrong_order(file: &File, first: Node) -> Option<Edit> {
    let second = first.next_named_sibling()?;
    let lines = [own_lines(file, first)?, own_lines(file, second)?];
    let row = first.start_position().row;
    let is_plain = |node: Node| {
        is_assignment(inner(node))
            || inner_kind(node).starts_with("call")
            || inner_kind(node) == "method_invocation"
    };
    if second.end_position().row != row + 1 || !is_plain(first) || !is_plain(second) {
        return None;
    }
    let feeds = |writer: Node, reader: Node| {
        let target = inner(writer)
            .child_by_field_name("left")
            .map(|target| file.text_of(target));
        let mut read = descendants(reader)
            .into_iter()
            .filter(|node| is_name(*node) || node.named_child_count() == 2);
        target.is_some_and(|target| read.any(|node| file.text_of(node) == target))
    };
    (feeds(first, second) || feeds(second, first)).then(|| Edit {
        kind: "wrong order",
        span: lines[0].start..lines[1].end,
        text: file.text(&lines[1]) + &file.text(&lines[0]),
    })
}

/// The whole lines of a statement, if it has them to itself and no comment speaks of it.
fn own_lines(file: &File, node: Node) -> Option<Range<usize>> {
    file.indent(node.start_byte())?;
    let rest = file.bytes[node.end_byte()..]
        .split_inclusive(|&byte| byte == b'\n')
        .next()?;
    let lines = file.line_start(node.start_byte())..node.end_byte() + rest.len();
    let has_comment = file.start_of_comments(node.start_byte()) < node.start_byte()
        || file
            .comments
            .iter()
            .any(|comment| lines.contains(&comment.start));
    (rest.trim_ascii().is_empty() && rest.ends_with(b"\n") && !has_comment).then_some(lines)
}

/// No blank line may be left at the start or the end of a block, or beside another.
fn with_spare_blank(file: &File, node: Node, lines: Range<usize>) -> Range<usize> {
    let above = file.line_start(lines.start.saturating_sub(1))..lines.start;
    let below = file.bytes[lines.end..]
        .split_inclusive(|&byte| byte == b'\n')
        .next()
        .unwrap_or_default();
    let is_blank_above = file.bytes[above.clone()].trim_ascii().is_empty();
    let is_last = node.next_named_sibling().is_none();
    let is_first = node.prev_named_sibling().is_none();
    if is_last && is_blank_above {
        above.start..lines.end
    } else if !is_last && below.trim_ascii().is_empty() && (is_blank_above || is_first) {
        lines.start..lines.end + below.len()
    } else {
        lines
    }
}

/// What a statement consists of.
fn inner(node: Node) -> Node {
    node.named_child(0)
        .filter(|_| node.kind() == "expression_statement")
        .unwrap_or(node)
}

fn inner_kind(node: Node<'_>) -> &str {
    inner(node).kind()
}

fn is_assignment(node: Node) -> bool {
    pattern!("assignment|^update_expression$|^(inc|dec)_statement$").is_match(node.kind())
}
