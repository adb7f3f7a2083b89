//! The statements of a file that only give names a value, so that they can go when nothing uses
//! those names.

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::Node;

use crate::language::syntax::{File, descendants};
use crate::language::{python, suite};

pub struct Statement {
    pub span: Range<usize>,
    pub gives: BTreeSet<String>,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Import,
    /// A value, or a function that takes no arguments.
    Data,
    Code,
}

pub fn of(file: &File) -> Vec<Statement> {
    let language = file.syntax.name.as_str();
    let read = |node| match suite::language_named(language) {
        Some(suite_language) => suite_language.statement(file, node),
        None if language == "python" => python::statements::statement(file, node),
        // Nothing is known to be unused in a language whose libraries are not mined.
        None => None,
    };
    let all = descendants(file.parsed.root_node())
        .into_iter()
        .filter_map(read);
    all.filter(|statement| !statement.gives.is_empty())
        .collect()
}

/// The name that a function, a class or a constant defines, and its role.
pub fn definition(file: &File, node: Node) -> (BTreeSet<String>, Role) {
    let name = node
        .child_by_field_name("name")
        .map(|name| file.text_of(name));
    let is_data = match node.child_by_field_name("parameters") {
        Some(parameters) => parameters.named_child_count() == 0,
        None => matches!(node.kind(), "const_item" | "static_item"),
    };
    (
        name.into_iter().collect(),
        if is_data { Role::Data } else { Role::Code },
    )
}
