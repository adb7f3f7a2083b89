//! Writes notes and mutants into source files. Both only add text, so they nest, and one build serves all mutants.

use std::sync::Arc;

use serde::Serialize;
use tree_sitter::Node;

use super::outline::{File, Span, unquoted};
use super::{Code, mask};
use crate::base::code_files;
use crate::base::text::pattern;
use crate::base::tree::Tree;

/// The probe puts its own folder in place of this.
const FOLDER: &str = "@TASKMINE_PROBE@";

/// What goes before and after a span.
pub type Pair = (Span, (String, String));

/// A small fault, which is off until its file exists.
#[derive(Clone, Serialize)]
pub struct Mutant {
    pub number: usize,
    /// The function whose mark shows that a request may reach it.
    #[serde(rename = "mark")]
    pub function: usize,
    pub kind: &'static str,
    pub place: String,
    #[serde(skip)]
    span: Span,
    #[serde(skip)]
    around: (String, String),
}

/// A function's mark is its number. Those of branches follow `first_branch`.
pub fn instrument(tree: &Tree, code: &Code, first_branch: usize, mutants: &[Mutant]) -> Tree {
    let (mut result, mut branch_marks) = (tree.clone(), first_branch..);
    for (number, file) in code.files.iter().enumerate() {
        let functions = code.functions.iter().enumerate().filter(|(_, it)| it.file == number);
        let branches = file.spans("branch").filter(|it| code.function_at(number, it.start).is_some());
        let blocks = functions.map(|(mark, it)| (it.body.clone(), mark)).chain(branches.zip(&mut branch_marks));
        let mut pairs: Vec<_> = blocks.filter_map(|(block, mark)| note(file, &block, mark)).collect();
        if pairs.is_empty() {
            continue;
        }
        let own = mutants.iter().filter(|it| code.functions[it.function].file == number);
        pairs.extend(own.map(|it| (it.span.clone(), it.around.clone())));
        result.put(&*file.path, weave(file, pairs));
        if let Some(helper) = &file.syntax.helper {
            let text = crate::base::text::lossy(&file.bytes);
            let package = pattern!(r"(?m)^package (\w+)").captures(&text).map_or("main", |it| it.extract::<1>().1[0]);
            let folder = &file.path[..file.path.rfind('/').map_or(0, |slash| slash + 1)];
            if !text.contains("//go:build ignore") {
                let name = format!("{folder}taskmine_probe.{}", code_files::extensions_like(&file.path)[0]);
                result.put(name, helper.replace("{package}", package).replace("{folder}", FOLDER));
            }
        }
    }
    result
}

pub fn weave(file: &File, pairs: Vec<Pair>) -> Arc<[u8]> {
    // At one place, what closes comes first and the innermost first; then what opens, the outermost first.
    let mut marks = Vec::new();
    for (order, (span, (open, close))) in pairs.into_iter().enumerate() {
        let (length, order) = (span.len().cast_signed(), order.cast_signed());
        marks.push(((span.start, 1, if close.is_empty() && length == 0 { isize::MIN } else { -length }, order), open));
        marks.push(((span.end, 0, length, -order), close));
    }
    marks.sort();
    let top = if file.bytes.starts_with(b"#!") {
        file.bytes.iter().position(|&it| it == b'\n').map_or(0, |it| it + 1)
    } else {
        0
    };
    let header = (top..top, file.syntax.header.clone());
    let edits = [header]
        .into_iter()
        .chain(marks.into_iter().map(|((at, ..), text)| (at..at, text.replace("{folder}", FOLDER))));
    mask::apply(&file.bytes, edits.collect())
}

fn note(file: &File, block: &Span, mark: usize) -> Option<Pair> {
    let (numbered, start) = (|text: &str| text.replace("{n}", &mark.to_string()), file.statements(block).start);
    let note = numbered(&file.syntax.note);
    let text = match (&file.syntax.wrap, file.indent(start)) {
        _ if file.is_braced(block) => note,
        (Some((open, close)), _) => return Some((block.clone(), (numbered(open), close.clone()))),
        _ if start == block.end || pattern!(r"^(rescue|ensure)\b").is_match(&file.text(&(start..block.end))) => {
            return None;
        }
        (None, Some(indent)) => format!("{note}\n{indent}"),
        (None, None) => format!("{note}; "),
    };
    Some((start..start, (text, String::new())))
}

/// Every mutant of a function and of those within it, in the order of the text. They are not numbered yet.
pub fn mutants(code: &Code, function: usize) -> Vec<Mutant> {
    let (file, own) = (code.file_of(function), &code.functions[function]);
    let (syntax, statements, mut found) = (file.syntax, file.statements(&own.body), Vec::new());
    for kind in ["condition", "statement", "arithmetic", "string", "number", "boolean", "status"] {
        for span in file.spans(kind).filter(|it| statements.start <= it.start && it.end <= statements.end) {
            let (node, text) = (file.node(&span), file.text(&span));
            let choose = |other: String| (syntax.choose.0.replace("{other}", &other), syntax.choose.1.clone());
            let is_number =
                || syntax.numbers.as_ref().is_none_or(|it| regex::Regex::new(it).is_ok_and(|it| it.is_match(&text)));
            let around = match kind {
                _ if is_fixed(file, node, &own.body) => None,
                "condition" => Some(syntax.flip.clone()),
                "statement" => file.indent(span.start).filter(|_| !text.contains("<<")).map(|_| syntax.skip.clone()),
                "arithmetic" => other_operator(file, node).map(choose),
                _ if !is_value(node) => None,
                "string" if pattern!(r#"^("[^"\n]*"|'[^'\n]*')$"#).is_match(&text) => Some(choose(format!(
                    "{0}XX{1}{0}",
                    &text[..1],
                    unquoted(&text).replace(['\\', '"', '\'', '{', '$'], "")
                ))),
                "number" => {
                    text.parse::<u32>().ok().filter(|_| is_number()).map(|it| choose((u64::from(it) + 1).to_string()))
                }
                "status" => Some(choose("418".into())),
                "boolean" => Some(syntax.flip.clone()),
                _ => None,
            };
            let place = format!("{}:{}", file.path, file.line(span.start));
            // `if (a == b)` holds one condition, though the query sees it with and without its brackets.
            let is_twin = |it: &Mutant| {
                it.kind == kind
                    && it.span.start <= span.start
                    && span.end <= it.span.end
                    && it.span.len() <= span.len() + 2
            };
            if let Some(around) = around.filter(|_| !found.iter().any(is_twin)) {
                found.push(Mutant { number: 0, function, kind, place, span, around });
            }
        }
    }
    found.sort_by_key(|it| it.span.start);
    found
}

impl Mutant {
    pub fn numbered(self, code: &Code, number: usize) -> Self {
        let switch = code.file_of(self.function).syntax.switch.replace("{n}", &number.to_string());
        Self { number, around: self.switched(&switch).1, ..self }
    }

    /// With a condition of the caller's that turns it on.
    pub fn switched(&self, switch: &str) -> Pair {
        (self.span.clone(), (self.around.0.replace("{on}", switch), self.around.1.replace("{on}", switch)))
    }
}

/// Where the compiler needs a constant, or where no client could see a change.
fn is_fixed(file: &File, node: Node, body: &Span) -> bool {
    let constant = pattern!(
        "annotation|attribute_(list|item)|decorator|^const_|pattern$|switch_label|token_tree|parameters$|_type$|concatenated|interpolation|^function_static"
    );
    let logs = pattern!(r"(?i)^(await )?([\w$]+(\.|->|::))*(log(ger|ging)?|console|slog|print(ln|f)?|warnings)\b");
    let mut around = std::iter::successors(Some(node), Node::parent)
        .take_while(|it| it.byte_range() != *body && body.start <= it.start_byte());
    around.any(|it| {
        let start = it.start_byte()..it.end_byte().min(it.start_byte() + 80);
        constant.is_match(it.kind())
            || pattern!("call|invocation|expression_statement").is_match(it.kind()) && logs.is_match(&file.text(&start))
    })
}

fn is_value(node: Node) -> bool {
    let holds_values = pattern!(
        "argument|^pair$|^return|binary|comparison|^array|^list$|^tuple$|initializer|assignment|^expression_list$|literal_element|ternary|conditional"
    );
    node.parent()
        .is_some_and(|parent| holds_values.is_match(parent.kind()) && parent.child_by_field_name("key") != Some(node))
}

/// Only beside a number, since `+` also joins strings.
fn other_operator(file: &File, node: Node) -> Option<String> {
    let [left, operator, right] =
        ["left", "operator", "right"].map(|it| node.child_by_field_name(it).map(|it| file.text(&it.byte_range())));
    let (left, right) = (left?, right.filter(|it| it.parse::<u64>().is_ok())?);
    let other = [("+", "-"), ("-", "+"), ("*", "+"), ("/", "*")]
        .into_iter()
        .find(|(sign, _)| Some(*sign) == operator.as_deref())?
        .1;
    (!left.contains('\n')).then(|| format!("({left} {other} {right})"))
}
