//! The slips that a function could have, as edits of its text, in every language of libraries.
//!
//! An edit leaves no mark: it keeps the layout, moves no comment, and leaves no name unused. It
//! also removes nothing that a solver could not know, such as a message or a limit.

mod expressions;
mod statements;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ops::Range;

use tree_sitter::Node;

use super::syntax::instrument::is_fixed;
use super::syntax::{Code, File, ancestors, descendants, is_name};
use crate::base::text::{self, pattern};
use crate::task::Fault;

pub const WRONG_VARIABLE: &str = "wrong variable";
/// The others on its line are a fault's mutants, and each costs a run.
const MAX_PER_LINE: usize = 5;

struct Edit {
    kind: &'static str,
    span: Range<usize>,
    text: String,
}

/// A function that edits are sought in.
struct Site<'a> {
    file: &'a File,
    /// Each name in the function, in the order of the text.
    names: Vec<Node<'a>>,
}

/// The faults of a function and of those within it, in the order of the text.
pub fn of(code: &Code, function: usize) -> Vec<Fault> {
    let file = code.file_of(function);
    let function = &code.functions[function];
    if str::from_utf8(&file.bytes[function.whole.clone()]).is_err() {
        return Vec::new();
    }
    let mut names = descendants(file.node(&function.whole));
    names.retain(|&node| is_name(node));
    let site = Site { file, names };
    let statements = file.statements(&function.body);
    let mut by_line = BTreeMap::<usize, Vec<Edit>>::new();
    for node in descendants(file.node(&function.body)) {
        if node.start_byte() < statements.start {
            continue;
        }
        let mut edits = expressions::edits(&site, node);
        edits.extend(statements::edits(&site, node));
        edits.retain(|edit| {
            let is_inside = statements.start <= edit.span.start && edit.span.end <= statements.end;
            (is_inside || !file.is_braced(&function.body)) && edit.text != file.text(&edit.span)
        });
        if edits.is_empty() || is_fixed(file, node, &function.body) || is_of_message(node) {
            continue;
        }
        for edit in edits
            .into_iter()
            .filter(|edit| !site.leaves_dead_name(edit))
        {
            let old = &file.bytes[edit.span.clone()];
            let start = edit.span.start + old.len() - old.trim_ascii_start().len();
            by_line.entry(file.line(start)).or_default().push(edit);
        }
    }
    let mut faults = Vec::new();
    for (line, edits) in by_line {
        faults.extend(of_many_kinds(edits).into_iter().map(|edit| Fault {
            file: file.path.clone(),
            line,
            start: edit.span.start,
            end: edit.span.end,
            text: edit.text,
            kind: edit.kind.into(),
        }));
    }
    faults
}

/// The outermost function with a name around a place.
pub fn holder(code: &Code, path: &str, at: usize) -> Option<usize> {
    let holds = |&number: &usize| {
        let function = &code.functions[number];
        !function.name.is_empty()
            && function.whole.contains(&at)
            && code.file_of(number).path == path
    };
    (0..code.functions.len()).find(holds)
}

/// A few edits, with one of each kind before a second of any.
fn of_many_kinds(edits: Vec<Edit>) -> Vec<Edit> {
    let mut seen = BTreeMap::<&str, usize>::new();
    let mut ranked = Vec::new();
    for edit in edits {
        let count = seen.entry(edit.kind).or_default();
        *count += 1;
        ranked.push((*count, edit));
    }
    ranked.sort_by_key(|(count, _)| *count);
    ranked
        .into_iter()
        .map(|(_, edit)| edit)
        .take(MAX_PER_LINE)
        .collect()
}

/// No check compares the text of an error, and a type does nothing.
fn is_of_message(node: Node) -> bool {
    ancestors(node)
        .any(|above| pattern!("^(raise_|throw_|assert_)statement$|^type$").is_match(above.kind()))
}

impl Edit {
    fn new(kind: &'static str, node: Node, text: impl Into<String>) -> Self {
        Self {
            kind,
            span: node.byte_range(),
            text: text.into(),
        }
    }
}

impl Site<'_> {
    /// Whether only the declaration or the import of some name would be left.
    fn leaves_dead_name(&self, edit: &Edit) -> bool {
        let file = self.file;
        let kept = text::words(&edit.text);
        let is_edited = |at: usize| edit.span.contains(&at);
        let mut lost = self
            .names
            .iter()
            .filter(|name| is_edited(name.start_byte()));
        lost.any(|&lost| {
            let word = file.text_of(lost);
            if kept.contains(&word) {
                return false;
            }
            let others = self
                .names
                .iter()
                .filter(|name| !is_edited(name.start_byte()));
            let others = Vec::from_iter(others.filter(|name| file.text_of(**name) == word));
            if others.iter().any(|name| is_declaration(**name)) {
                return others.iter().all(|name| is_declaration(**name));
            }
            let in_file = file
                .mentions
                .iter()
                .filter(|(name, at)| *name == word && !is_edited(*at));
            let in_file = Vec::from_iter(in_file.map(|(_, at)| *at));
            let is_used = in_file.iter().any(|&at| !file.is_in_import(at));
            // What is neither imported nor private is built in, or is used by others.
            let is_ours = !in_file.is_empty() || word.starts_with('_');
            !is_used
                && (is_ours
                    || file.syntax.name == "go"
                        && lost.kind() == "identifier"
                        && !is_built_in(&word))
        })
    }

    /// Whether some code holds a value that nothing else may tell: a text, a table or a limit.
    fn holds_secret(&self, node: Node) -> bool {
        descendants(node).into_iter().any(|inner| {
            let text = || self.file.text_of(inner);
            let is_text =
                pattern!("string$|string_literal$|char|rune|regex").is_match(inner.kind());
            let is_number = pattern!("integer|float|^number$|^int_literal$").is_match(inner.kind());
            let is_table =
                pattern!("^(list|tuple|set|dictionary|array|object)$").is_match(inner.kind());
            is_text && text().len() > 2 && !is_of_message(inner)
                || is_number && !["0", "1"].contains(&&*text())
                || is_table && inner.named_child_count() > 0
        })
    }
}

/// Whether a name is given its value here: as a parameter, a variable, or the target of a loop.
fn is_declaration(name: Node) -> bool {
    let is_list = |node: &Node| {
        pattern!("^(expression_list|pattern_list|tuple_pattern|\\w+_splat_pattern)$")
            .is_match(node.kind())
    };
    let target = name.parent().filter(is_list).unwrap_or(name);
    let Some(parent) = target.parent().filter(|_| name.kind() == "identifier") else {
        return false;
    };
    let is_in = |field| parent.child_by_field_name(field) == Some(target);
    match parent.kind() {
        "parameters" | "formal_parameters" | "typed_parameter" | "parameter_declaration" => true,
        "assignment"
        | "for_statement"
        | "short_var_declaration"
        | "range_clause"
        | "assignment_pattern" => is_in("left"),
        kind => {
            pattern!("parameter$|declarator$|^let_decl|^var_spec|for_").is_match(kind)
                && (is_in("name") || is_in("pattern"))
        }
    }
}

fn is_built_in(word: &str) -> bool {
    [
        "len", "cap", "append", "copy", "delete", "make", "min", "max", "panic",
    ]
    .contains(&word)
}
