//! What the code of tests' helpers looks like.

use std::collections::BTreeSet;

use crate::base::text::pattern;
use crate::language::python::code::{Code, PieceId};
use crate::language::python::outline::{Kind, MentionKind};

pub fn is_top_level_definition(code: &Code, id: PieceId) -> bool {
    let piece = code.piece(id);
    piece.block == 0 && piece.kind != Kind::Import && !piece.is_special()
}

pub fn is_fixture(code: &Code, id: PieceId) -> bool {
    code.piece(id)
        .decorators
        .iter()
        .any(|name| name == "fixture")
}

/// Whether a function, a method or a class is there to assert.
pub fn only_asserts(code: &Code, id: PieceId) -> bool {
    let piece = code.piece(id);
    match (piece.kind, piece.parent) {
        (Kind::Class, None) => piece.block == 0 && is_class_of_checks(code, id),
        (Kind::Function, None) => {
            piece.block == 0 && (is_fixture(code, id) || is_asserting_function(code, id))
        }
        (Kind::Function, Some(parent)) => {
            // `super()` would not find its class from the copy that the grader makes.
            let can_be_copied = !body(code, id).contains("super()");
            code.piece(PieceId {
                piece: parent,
                ..id
            })
            .block
                == 0
                && can_be_copied
                && is_named_as_check(code, id)
        }
        _ => false,
    }
}

/// A function of two or more values that the tests only ever expect to agree: `assert same(a, b)`,
/// or `same(a, b)`.
pub fn only_compares(code: &Code, id: PieceId, test_files: &BTreeSet<usize>) -> bool {
    let piece = code.piece(id);
    let outline = code.outline(id.file);
    let signature = outline.text(&(piece.span.start..piece.head_end));
    if piece.kind != Kind::Function || !pattern!(r"def \w+\([^,)]+,\s*[\w*]").is_match(&signature) {
        return false;
    }
    let body = body(code, id);
    let only_raises = pattern!(r"(?m)^\s*raise\b").is_match(&body) && !returns_value(&body);
    let mentions = code.mentions_of(&piece.name);
    let mut uses = mentions.filter(|(file, mention)| {
        test_files.contains(file)
            && matches!(mention.how, MentionKind::Name | MentionKind::Attribute)
    });
    uses.all(|(file, mention)| {
        let test = code.outline(file);
        let start = test.line_start(mention.span.start);
        let before = test.text(&(start..mention.span.start));
        let after = test.text(&(mention.span.end..test.line_end(mention.span.end)));
        let line_above = test.text(&(test.line_start(start.saturating_sub(1))..start));
        let is_asserted = pattern!(r"(^|[\s:])(assert\s+|self\.assertTrue\()(\w+\.)*$")
            .is_match(&before)
            && !pattern!(r"\)\s*(==|!=|<|>|is\b|in\b|\.\w|\[)[^()]*$").is_match(&after);
        let is_statement = pattern!(r"^\s*(\w+\.)*$").is_match(&before)
            && !pattern!("(?i)raises").is_match(&line_above);
        is_asserted || only_raises && is_statement
    })
}

fn is_class_of_checks(code: &Code, id: PieceId) -> bool {
    let piece = code.piece(id);
    let head = code
        .outline(id.file)
        .text(&(piece.span.start..piece.head_end));
    if pattern!(r"class \w+\([^)]*TestCase\b").is_match(&head) {
        return true;
    }
    let members = code
        .pieces_of(id.file)
        .filter(|(_, member)| member.parent == Some(id.piece) && member.kind == Kind::Function);
    let public: Vec<_> = members
        .filter(|(_, member)| !member.name.starts_with('_'))
        .collect();
    let holds_test = public
        .iter()
        .any(|(method, member)| member.name.starts_with("test") && asserts(&body(code, *method)));
    let is_set_up = |name: &str| pattern!(r"(?i)^(set_?up|tear_?down)").is_match(name);
    let mut others = public
        .iter()
        .filter(|(_, member)| !is_set_up(&member.name))
        .peekable();
    holds_test
        || others.peek().is_some() && others.all(|(method, _)| is_named_as_check(code, *method))
}

fn is_asserting_function(code: &Code, id: PieceId) -> bool {
    let body = body(code, id);
    // Real code asserts too, but goes on to do its work.
    let lines = body.lines().rev();
    let last_statement = lines
        .filter(|line| !line.trim().is_empty())
        .take(if body.ends_with(')') { 3 } else { 1 });
    let ends_in_assertion = last_statement.into_iter().any(asserts);
    let uses_test_tools = pattern!(r"\bpytest\.(raises|fail|approx|warns)\b").is_match(&body);
    is_named_as_check(code, id) || uses_test_tools || ends_in_assertion && !returns_value(&body)
}

fn is_named_as_check(code: &Code, id: PieceId) -> bool {
    let name = &code.piece(id).name;
    let may_check =
        pattern!(r"^_*(check|verify|expect|ensure|should|must|compare)(_|[A-Z]|$)").is_match(name);
    pattern!(r"^_*assert(_|[A-Z])").is_match(name) || may_check && asserts(&body(code, id))
}

fn asserts(text: &str) -> bool {
    pattern!(r"(?m)(^|:)\s*(assert\b|raise AssertionError\b|(\w+\.)*_*assert[\w]+\(|self\.fail\()")
        .is_match(text)
}

fn returns_value(body: &str) -> bool {
    pattern!(r"(?m)(^|:)\s*(return[ \t]+[^\s#]|yield[ \t]+\S)").is_match(body)
}

fn body(code: &Code, id: PieceId) -> String {
    code.piece(id)
        .body
        .as_ref()
        .map(|body| code.outline(id.file).text(body))
        .unwrap_or_default()
}
