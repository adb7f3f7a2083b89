//! A project's tests as scripts, from which the programs of checks are cut.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Serialize;
use tree_sitter::Node;

use crate::base::text::pattern;
use crate::language::syntax::File;

/// One test. Its assertions have become calls of `show`.
#[derive(Serialize)]
pub struct Script {
    /// The place among the tests where its programs run. Only the language's runner reads it.
    pub frame: String,
    /// What the test's file declares. A program takes those that it names.
    pub definitions: Vec<Step>,
    pub steps: Vec<Step>,
}

/// One statement.
#[derive(Clone, Serialize)]
pub struct Step {
    pub text: String,
    pub defines: BTreeSet<String>,
    pub uses: BTreeSet<String>,
    pub is_check: bool,
}

/// A range of a file, and the text that takes its place.
pub type Edit = (Range<usize>, String);

impl Step {
    pub fn new(text: String, defines: BTreeSet<String>) -> Self {
        let code = pattern!(r#""(\\.|[^"\\{])*"|'(\\.|[^'\\\n])*'"#).replace_all(&text, "");
        let mut uses = BTreeSet::new();
        let mut declared = BTreeSet::new();
        // A name's first mention is its declaration, and a name after a dot is a member.
        for found in pattern!(r"(\.*)([\w$]+)").captures_iter(&code) {
            let name = found[2].to_owned();
            let is_declaration = defines.contains(&name) && declared.insert(name.clone());
            if !is_declaration && found[1].len() != 1 {
                uses.insert(name);
            }
        }
        Self {
            is_check: pattern!(r"\bshow(Error)?!?\(").is_match(&text),
            text,
            defines,
            uses,
        }
    }
}

/// Marks the steps that call a helper which shows something.
pub fn mark_calls_of_helpers(definitions: &[Step], steps: &mut [Step]) {
    let showing = definitions.iter().filter(|step| step.is_check);
    let helpers: BTreeSet<_> = showing.flat_map(|step| step.defines.clone()).collect();
    for step in steps {
        step.is_check |= !step.uses.is_disjoint(&helpers);
    }
}

/// A node's text without its margin. `rewrite` gives the text of the nodes that change.
pub fn rewritten(file: &File, node: Node, rewrite: &dyn Fn(Node) -> Option<String>) -> String {
    let margin = format!("\n{}", file.margin(node.start_byte()));
    spliced(file, node, rewrite)
        .replace("\r\n", "\n")
        .replace(&margin, "\n")
}

pub fn spliced(file: &File, node: Node, rewrite: &dyn Fn(Node) -> Option<String>) -> String {
    let mut edits: Vec<Edit> = Vec::new();
    let mut pending = vec![node];
    while let Some(inner) = pending.pop() {
        match rewrite(inner) {
            Some(text) => edits.push((inner.byte_range(), text)),
            None => pending.extend(inner.named_children(&mut inner.walk())),
        }
    }
    edits.sort_by_key(|(range, _)| range.start);
    let mut text = String::new();
    let mut at = node.start_byte();
    for (range, new) in edits {
        text += &(file.text(&(at..range.start)) + &new);
        at = range.end;
    }
    text + &file.text(&(at..node.end_byte()))
}

/// Of the two sides of a comparison, the one that the code gave. By custom it comes first.
pub fn actual(operands: &[String]) -> Option<&String> {
    let is_literal = |operand: &str| {
        let code =
            pattern!(r#"(?s)"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|\w+ *:[^:]"#).replace_all(operand, "");
        let mut names = pattern!(r"\b[a-z_$][\w$]*").find_iter(&code);
        let is_plain = pattern!(r"^(true|false|null|undefined|vec|to_\w+|into|from|new)$");
        names.all(|name| is_plain.is_match(name.as_str()))
    };
    let is_expected = |operand: &str| pattern!(r"(?i)expect|\bwant").is_match(operand);
    let sides = operands.iter().take(2);
    sides.min_by_key(|operand| (is_literal(operand), is_expected(operand)))
}

/// The same for Go and Java, where a call may start with a capital. Of equals the first is taken.
pub fn actual_by_form(sides: impl Iterator<Item = String>) -> Option<String> {
    let literal = pattern!(concat!(
        r#"(?s)^(["'`].*["'`]|-?[\d.]\w*(\.\w*)?|true|false|nil|null|row[A-Z]\w*|(\w+\.)*[A-Z_\d]+)$"#,
        r"|^(&?[\w.\[\]*]+(\{\})?|new \w+(\[\])+ ?)\{.*\}$|^(Arrays|List|Set|Map)\.\w+\(|\.class$"
    ));
    let is_expected = |side: &str| {
        let code = pattern!(r#""(\\.|[^"\\])*""#).replace_all(side, "");
        pattern!(r"(?i)expect|\b(row)?(want|exp\b)|golden").is_match(&code)
    };
    sides.min_by_key(|side| (literal.is_match(side), is_expected(side)))
}

/// The code with other text for some names. Strings, comments and members stay as they are.
pub fn substituted(code: &str, other: &dyn Fn(&str) -> Option<String>) -> String {
    let piece = pattern!(r#"//.*|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'|`[^`]*`|(\.\s*)?\w+"#);
    let replaced = |found: &regex::Captures| other(&found[0]).unwrap_or_else(|| found[0].into());
    piece.replace_all(code, replaced).into_owned()
}

/// The named children of a node, without comments.
pub fn parts(node: Node) -> Vec<Node> {
    let mut cursor = node.walk();
    let children = node.named_children(&mut cursor);
    children
        .filter(|child| !child.kind().contains("comment"))
        .collect()
}

/// The text of a node's field, or nothing.
pub fn field(file: &File, node: Node, name: &str) -> String {
    let child = node.child_by_field_name(name);
    child.map(|child| file.text_of(child)).unwrap_or_default()
}

#[test]
fn the_side_that_the_code_gave_is_found_in_either_order() {
    let actual = |sides: [&str; 2]| actual(&sides.map(String::from)).cloned().unwrap();
    assert_eq!(actual(["parse('a')", "{ a: 'b' }"]), "parse('a')");
    assert_eq!(actual(["Some(vec![1])", "split(\"a\")"]), "split(\"a\")");
    assert_eq!(actual(["expected", "result"]), "result");
}
