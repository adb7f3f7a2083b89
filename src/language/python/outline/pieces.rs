//! Finds the pieces of a file: its functions, classes, constants and imports.

use std::ops::Range;

use tree_sitter::Node;

use super::{Assignment, Kind, Outline, Piece};
use crate::base::text::pattern;
use crate::language::python::syntax::children;

/// Python itself refuses blocks that are nested deeper.
const MAX_DEPTH: usize = 100;

#[derive(Clone, Copy, Default)]
struct Scope {
    class: Option<usize>,
    in_try: bool,
    depth: usize,
}

pub fn collect(module: Node, outline: &mut Outline) {
    outline.docstring = docstring(module);
    add_block(module, Scope::default(), outline);
}

/// The string that opens a module or a block.
pub fn docstring(block: Node) -> Option<Range<usize>> {
    let first = *children(block)
        .first()
        .filter(|first| first.kind() == "expression_statement")?;
    matches!(children(first)[..], [only] if only.kind().ends_with("string"))
        .then(|| first.byte_range())
}

fn add_block(node: Node, scope: Scope, outline: &mut Outline) {
    let statements = children(node);
    let number = outline.blocks.len();
    outline.blocks.push(statements.len());
    for statement in statements {
        let range = statement.byte_range();
        let before = &outline.source[outline.line_start(range.start)..range.start];
        let after = outline.source[range.end..outline.line_end(range.end)].trim_ascii();
        let template = Piece {
            parent: scope.class,
            block: number,
            span: range.clone(),
            statement: range,
            lines: statement.start_position().row + 1..statement.end_position().row + 2,
            is_removable: before.trim_ascii().is_empty()
                && after.first().is_none_or(|&byte| byte == b'#')
                && !scope.in_try,
            ..Piece::default()
        };
        match statement.kind() {
            "function_definition" | "class_definition" | "decorated_definition" => {
                add_definition(statement, template, scope, outline);
            }
            "import_statement" | "import_from_statement" if scope.class.is_none() => {
                add_imports(statement, &template, outline)
            }
            "expression_statement" => add_assignment(statement, template, outline),
            "if_statement" | "with_statement" => add_branches(statement, scope, outline),
            "try_statement" => add_branches(
                statement,
                Scope {
                    in_try: true,
                    ..scope
                },
                outline,
            ),
            _ => {}
        }
    }
}

fn add_branches(statement: Node, scope: Scope, outline: &mut Outline) {
    for child in children(statement)
        .into_iter()
        .filter(|_| scope.depth < MAX_DEPTH)
    {
        if child.kind() == "block" {
            add_block(
                child,
                Scope {
                    depth: scope.depth + 1,
                    ..scope
                },
                outline,
            );
        } else if child.kind().ends_with("_clause") {
            add_branches(child, scope, outline);
        }
    }
}

fn add_definition(statement: Node, mut piece: Piece, scope: Scope, outline: &mut Outline) {
    let node = statement
        .child_by_field_name("definition")
        .unwrap_or(statement);
    let Some(name) = node.child_by_field_name("name") else {
        return;
    };
    let Some(body) = node.child_by_field_name("body") else {
        return;
    };
    let statements = children(body);
    let Some(last) = statements.last() else {
        return;
    };
    piece.name = outline.text(&name.byte_range());
    let outer = scope
        .class
        .map(|class| format!("{}.", outline.pieces[class].qualified));
    piece.qualified = outer.unwrap_or_default() + &piece.name;
    let decorators = children(statement)
        .into_iter()
        .filter(|child| child.kind() == "decorator");
    let last_name = |text: String| {
        pattern!(r"^@\s*(?:\w+\.)*(\w*)")
            .captures(&text)
            .map(|found| found[1].to_owned())
    };
    piece.decorators = decorators
        .filter_map(|child| last_name(outline.text(&child.byte_range())))
        .collect();

    piece.docstring = docstring(body);
    let colon = node
        .children(&mut node.walk())
        .find(|child| child.kind() == ":");
    piece.head_end = piece
        .docstring
        .as_ref()
        .map_or(colon.unwrap_or(name).end_byte(), |range| range.end);
    piece.span.end = end_with_comments(outline, piece.span.start, last_token(*last).end_byte());
    piece.statement = piece.span.clone();
    let after_docstring = &statements[usize::from(piece.docstring.is_some())..];
    let is_idle = |node: &Node| {
        let start = node.start_byte()..node.end_byte().min(node.start_byte() + 40);
        pattern!(r"^(pass$|\.\.\.$|raise NotImplementedError\b)").is_match(&outline.text(&start))
    };
    if node.kind() == "function_definition" {
        piece.body = (!after_docstring.iter().all(is_idle))
            .then(|| after_docstring[0].start_byte()..piece.span.end);
        outline.pieces.push(piece);
    } else if scope.depth < MAX_DEPTH {
        outline.pieces.push(Piece {
            kind: Kind::Class,
            ..piece
        });
        add_block(
            body,
            Scope {
                class: Some(outline.pieces.len() - 1),
                depth: scope.depth + 1,
                ..scope
            },
            outline,
        );
    }
}

/// The last token of a node that is no comment. The parser gives a block some of the comments after
/// it, whoever they belong to.
fn last_token(mut node: Node) -> Node {
    while let Some(last) = node
        .children(&mut node.walk())
        .filter(|child| child.kind() != "comment")
        .last()
    {
        node = last;
    }
    node
}

/// The end of a definition's last line, counting the comments that follow at a deeper indentation.
fn end_with_comments(outline: &Outline, start: usize, last_statement: usize) -> usize {
    let depth = outline.indent(start).len();
    let mut end = outline.line_end(last_statement);
    let mut line = outline.next_line(end);
    while line < outline.source.len() {
        match outline.source[line..outline.line_end(line)]
            .trim_ascii()
            .first()
        {
            None => {}
            Some(b'#') if outline.indent(line).len() > depth => end = outline.line_end(line),
            Some(_) => break,
        }
        line = outline.next_line(line);
    }
    end
}

fn add_imports(statement: Node, template: &Piece, outline: &mut Outline) {
    for imported in statement.children_by_field_name("name", &mut statement.walk()) {
        let Some(bound) = imported
            .child_by_field_name("alias")
            .or_else(|| imported.named_child(0))
        else {
            continue;
        };
        let name = outline.text(&bound.byte_range());
        let span = imported.byte_range();
        outline.pieces.push(Piece {
            kind: Kind::Import,
            qualified: name.clone(),
            name,
            span,
            ..template.clone()
        });
    }
}

fn add_assignment(statement: Node, template: Piece, outline: &mut Outline) {
    let [assignment] = children(statement)[..] else {
        return;
    };
    let part = |name| {
        assignment
            .child_by_field_name(name)
            .map(|node| node.byte_range())
    };
    if let Some(target) = part("left").filter(|_| assignment.kind() == "assignment") {
        let class = template.parent;
        let span = template.span.clone();
        outline.assignments.push(Assignment {
            class,
            target,
            value: part("right").unwrap_or(span.end..span.end),
            span,
        });
    }
    let is_chained = assignment
        .child_by_field_name("right")
        .is_none_or(|right| right.kind() == "assignment");
    if let Some(target) = assignment.child_by_field_name("left")
        && assignment.kind() == "assignment"
        && target.kind() == "identifier"
        && !is_chained
        && template.parent.is_none()
    {
        let name = outline.text(&target.byte_range());
        outline.pieces.push(Piece {
            kind: Kind::Constant,
            qualified: name.clone(),
            name,
            ..template
        });
    }
}
