//! Writes notes and mutants into source files. Both only add text, so they nest, and one build
//! serves all mutants.

use std::sync::Arc;

use regex::Regex;
use serde::Serialize;
use tree_sitter::Node;

use super::outline::{File, Span, unquoted};
use super::{Code, Syntax, descendants, mask};
use crate::base::code_files;
use crate::base::text::pattern;
use crate::base::tree::{Tree, folder_of};

/// The probe puts its own folder in place of this.
const FOLDER: &str = "@TASKMINE_PROBE@";

/// Text that goes before and after a span of a file.
#[derive(Clone)]
pub struct Insertion {
    pub span: Span,
    pub before: String,
    pub after: String,
}

/// A small fault, which is off until its file exists.
#[derive(Clone, Serialize)]
pub struct Mutant {
    pub number: usize,
    /// The function whose mark shows that a request may reach it.
    #[serde(rename = "mark")]
    pub function: usize,
    pub kind: &'static str,
    pub place: String,
    /// The text to insert. It holds `{on}` until the mutant's switch is chosen.
    #[serde(skip)]
    insertion: Insertion,
}

impl Insertion {
    pub fn at(place: usize, text: String) -> Self {
        Self::around(place..place, text, "")
    }

    pub fn around(span: Span, before: String, after: &str) -> Self {
        Self {
            span,
            before,
            after: after.to_owned(),
        }
    }
}

/// A function's mark is its number. The marks of branches count up from `first_branch`.
pub fn instrument(tree: &Tree, code: &Code, first_branch: usize, mutants: &[Mutant]) -> Tree {
    let mut instrumented = tree.clone();
    let mut branch_marks = first_branch..;
    for (number, file) in code.files.iter().enumerate() {
        let functions = code
            .functions
            .iter()
            .enumerate()
            .filter(|(_, function)| function.file == number);
        let bodies = functions.map(|(mark, function)| (function.body.clone(), mark));
        let branches = file
            .spans("branch")
            .filter(|branch| code.function_at(number, branch.start).is_some());
        let blocks = bodies.chain(branches.zip(&mut branch_marks));
        let mut insertions: Vec<_> = blocks
            .filter_map(|(block, mark)| note(file, &block, mark))
            .collect();
        if insertions.is_empty() {
            continue;
        }
        let in_this_file = mutants
            .iter()
            .filter(|mutant| code.functions[mutant.function].file == number);
        insertions.extend(in_this_file.map(|mutant| mutant.insertion.clone()));
        put_woven(&mut instrumented, file, insertions);
    }
    instrumented
}

/// Puts a file with its insertions into the tree, and beside it the helper that they call.
pub fn put_woven(tree: &mut Tree, file: &File, insertions: Vec<Insertion>) {
    tree.put(&*file.path, weave(file, insertions));
    add_helper(tree, file);
}

/// Go's notes call a function, which each package needs a file for.
fn add_helper(tree: &mut Tree, file: &File) {
    let Some(helper) = &file.syntax.helper else {
        return;
    };
    let source = crate::base::text::lossy(&file.bytes);
    if source.contains("//go:build ignore") {
        return;
    }
    let package = pattern!(r"(?m)^package (\w+)")
        .captures(&source)
        .map_or("main".into(), |found| found[1].to_owned());
    let folder = folder_of(&file.path);
    let extension = code_files::extensions_like(&file.path)[0];
    tree.put(
        format!("{folder}taskmine_probe.{extension}"),
        helper
            .replace("{package}", &package)
            .replace("{folder}", FOLDER),
    );
}

/// The file with all insertions, properly nested.
fn weave(file: &File, insertions: Vec<Insertion>) -> Arc<[u8]> {
    const CLOSES: u8 = 0;
    const OPENS: u8 = 1;
    // At one place, what closes comes first, the innermost first. Then comes a note, and what
    // opens, the outermost first.
    let mut texts = Vec::new();
    for (
        order,
        Insertion {
            span,
            before,
            after,
        },
    ) in insertions.into_iter().enumerate()
    {
        let order = order.cast_signed();
        let length = span.len().cast_signed();
        let is_note = span.is_empty() && after.is_empty();
        texts.push((
            span.start,
            OPENS,
            if is_note { isize::MIN } else { -length },
            order,
            before,
        ));
        texts.push((span.end, CLOSES, length, -order, after));
    }
    texts.sort();

    let first_line_end = file
        .bytes
        .iter()
        .position(|&byte| byte == b'\n')
        .map_or(0, |newline| newline + 1);
    let top = if file.bytes.starts_with(b"#!") {
        first_line_end
    } else {
        0
    };
    let mut edits = vec![(top..top, file.syntax.header.clone())];
    edits.extend(
        texts
            .into_iter()
            .map(|(at, .., text)| (at..at, text.replace("{folder}", FOLDER))),
    );
    mask::apply(&file.bytes, edits)
}

/// Makes a block note its mark when it runs.
fn note(file: &File, block: &Span, mark: usize) -> Option<Insertion> {
    let numbered = |text: &str| text.replace("{n}", &mark.to_string());
    let start = file.statements(block).start;
    let note = numbered(&file.syntax.note);
    if file.is_braced(block) {
        return Some(Insertion::at(start, note));
    }
    if let Some((before, after)) = &file.syntax.wrap {
        return Some(Insertion::around(block.clone(), numbered(before), after));
    }
    let has_no_statement = start == block.end
        || pattern!(r"^(rescue|ensure)\b").is_match(&file.text(&(start..block.end)));
    if has_no_statement {
        return None;
    }
    let separator = file
        .indent(start)
        .map_or_else(|| "; ".into(), |margin| format!("\n{margin}"));
    Some(Insertion::at(start, note + &separator))
}

/// Every mutant of a function and of those within it, in the order of the text. They are not
/// numbered yet.
pub fn mutants(code: &Code, function: usize) -> Vec<Mutant> {
    let file = code.file_of(function);
    let body = &code.functions[function].body;
    let statements = file.statements(body);
    let mut mutants = Vec::<Mutant>::new();
    for kind in [
        "condition",
        "statement",
        "arithmetic",
        "string",
        "number",
        "boolean",
        "status",
    ] {
        for span in file
            .spans(kind)
            .filter(|span| statements.start <= span.start && span.end <= statements.end)
        {
            // `if (a == b)` holds one condition, though the query sees it with and without its
            // brackets.
            let is_same_in_brackets = |other: &Span| {
                other.start <= span.start && span.end <= other.end && other.len() <= span.len() + 2
            };
            let is_known = mutants
                .iter()
                .any(|other| other.kind == kind && is_same_in_brackets(&other.insertion.span));
            if is_known || is_fixed(file, file.node(&span), body) {
                continue;
            }
            if let Some((before, after)) = mutation(file, kind, &span) {
                let place = format!("{}:{}", file.path, file.line(span.start));
                mutants.push(Mutant {
                    number: 0,
                    function,
                    kind,
                    place,
                    insertion: Insertion {
                        span,
                        before,
                        after,
                    },
                });
            }
        }
    }
    mutants.sort_by_key(|mutant| mutant.insertion.span.start);
    mutants
}

/// The conditions in a function that need not be constants.
pub fn conditions(code: &Code, function: usize) -> Vec<Span> {
    let mutants = mutants(code, function).into_iter();
    let flipped = mutants.filter(|mutant| mutant.kind == "condition");
    flipped.map(|mutant| mutant.insertion.span).collect()
}

/// Each comparison of a function with its boundary moved by one. No gate counts these mutants, so
/// they may guide the search for checks.
pub fn boundaries(code: &Code, function: usize) -> Vec<Mutant> {
    let file = code.file_of(function);
    let moved = |span: Span| {
        let mut nodes = descendants(file.node(&span)).into_iter().take(3);
        let comparison = nodes.find(|node| node.kind() == "binary_expression")?;
        let operator = comparison.child_by_field_name("operator")?;
        let other = match operator.kind() {
            "<" => "<=",
            "<=" => "<",
            ">" => ">=",
            ">=" => ">",
            _ => return None,
        };
        let left = file.text(&(comparison.start_byte()..operator.start_byte()));
        let right = file.text(&(operator.end_byte()..comparison.end_byte()));
        // No line may move.
        let other = Some(format!("({left}{other}{right})")).filter(|text| !text.contains('\n'))?;
        let (before, after) = &file.syntax.choose;
        Some(Mutant {
            number: 0,
            function,
            kind: "boundary",
            place: format!("{}:{}", file.path, file.line(span.start)),
            insertion: Insertion::around(
                comparison.byte_range(),
                before.replace("{type}", "bool").replace("{other}", &other),
                after,
            ),
        })
    };
    conditions(code, function)
        .into_iter()
        .filter_map(moved)
        .collect()
}

/// The divisions in a function that need not be constants.
pub fn divisions(code: &Code, function: usize) -> Vec<Node<'_>> {
    let file = code.file_of(function);
    let body = &code.functions[function].body;
    let mut nodes = descendants(file.node(body));
    nodes.retain(|&node| {
        let operator = node.child_by_field_name("operator");
        operator.is_some_and(|sign| sign.kind() == "/") && !is_fixed(file, node, body)
    });
    nodes
}

/// What goes before and after a capture to change it, if it can be changed.
fn mutation(file: &File, kind: &str, span: &Span) -> Option<(String, String)> {
    let syntax = file.syntax;
    let node = file.node(span);
    let text = file.text(span);
    let choose = |other: String| {
        let (before, after) = &syntax.choose;
        let before = before.replace("{type}", if kind == "string" { kind } else { "int" });
        (before.replace("{other}", &other), after.clone())
    };
    match kind {
        "condition" => Some(syntax.flip.clone()),
        // A here-document goes on below its statement.
        "statement" => {
            (file.indent(span.start).is_some() && !text.contains("<<")).then(|| syntax.skip.clone())
        }
        "arithmetic" => other_operator(file, node).map(choose),
        _ if !is_value(node) => None,
        "string" => other_string(&text).map(choose),
        "number" => other_number(syntax, &text).map(choose),
        "status" => Some(choose("418".into())),
        "boolean" => Some(syntax.flip.clone()),
        other => unreachable!("there is no mutant of the kind {other}"),
    }
}

fn other_string(literal: &str) -> Option<String> {
    pattern!(r#"^("[^"\n]*"|'[^'\n]*')$"#).find(literal)?;
    let quote = &literal[..1];
    let plain = unquoted(literal).replace(['\\', '"', '\'', '{', '$'], "");
    Some(format!("{quote}XX{plain}{quote}"))
}

fn other_number(syntax: &Syntax, literal: &str) -> Option<String> {
    let number = literal.parse::<u32>().ok()?;
    let can_change = syntax
        .numbers
        .as_ref()
        .is_none_or(|form| Regex::new(form).is_ok_and(|form| form.is_match(literal)));
    can_change.then(|| (u64::from(number) + 1).to_string())
}

impl Mutant {
    /// The mutant, turned on by the language's own switch for this number.
    pub fn numbered(self, code: &Code, number: usize) -> Self {
        let switch = code
            .file_of(self.function)
            .syntax
            .switch
            .replace("{n}", &number.to_string());
        Self {
            number,
            insertion: self.switched(&switch),
            ..self
        }
    }

    /// The mutant's code, turned on by a condition of the caller's.
    pub fn switched(&self, switch: &str) -> Insertion {
        let Insertion {
            span,
            before,
            after,
        } = &self.insertion;
        Insertion::around(
            span.clone(),
            before.replace("{on}", switch),
            &after.replace("{on}", switch),
        )
    }
}

/// Where the compiler needs a constant, or where no client could see a change.
pub fn is_fixed(file: &File, node: Node, body: &Span) -> bool {
    let constant = pattern!(
        "annotation|attribute_(list|item)|decorator|^const_|pattern$|switch_label|token_tree|parameters$|_type$|concatenated|interpolation|^function_static"
    );
    let logs = pattern!(
        r"(?i)^(await )?([\w$]+(\.|->|::))*(log(ger|ging)?|console|slog|print(ln|f)?|warnings)\b"
    );
    let mut around = std::iter::successors(Some(node), Node::parent)
        .take_while(|above| above.byte_range() != *body && body.start <= above.start_byte());
    around.any(|above| {
        let start = above.start_byte()..above.end_byte().min(above.start_byte() + 80);
        constant.is_match(above.kind())
            || pattern!("call|invocation|expression_statement").is_match(above.kind())
                && logs.is_match(&file.text(&start))
    })
}

fn is_value(node: Node) -> bool {
    let holds_values = pattern!(
        "argument|^pair$|^return|binary|comparison|^array|^list$|^tuple$|initializer|assignment|^expression_list$|literal_element|ternary|conditional"
    );
    node.parent().is_some_and(|parent| {
        holds_values.is_match(parent.kind()) && parent.child_by_field_name("key") != Some(node)
    })
}

/// Another arithmetic operator. There is one only beside a number, since `+` also joins strings.
fn other_operator(file: &File, node: Node) -> Option<String> {
    let part = |field| {
        node.child_by_field_name(field)
            .map(|child| file.text_of(child))
    };
    let left = part("left").filter(|left| !left.contains('\n'))?;
    let right = part("right").filter(|right| right.parse::<u64>().is_ok())?;
    let other = match part("operator")?.as_str() {
        "+" => "-",
        "-" | "*" => "+",
        "/" => "*",
        _ => return None,
    };
    Some(format!("({left} {other} {right})"))
}
