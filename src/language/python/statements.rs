//! The statements of a Python file that give names a value.

use std::collections::BTreeSet;

use tree_sitter::Node;

use crate::base::text;
use crate::base::text::pattern;
use crate::language::answers::statements::{Role, Statement, definition};
use crate::language::syntax::{File, descendants};

pub fn statement(file: &File, node: Node) -> Option<Statement> {
    let parent = node.parent()?;
    let class = parent
        .parent()
        .filter(|outer| outer.kind() == "class_definition" && parent.kind() == "block");
    let has_methods = |class: Node| file.text_of(class).contains("def ");
    if parent.kind() != "module"
        && !(node.kind() == "expression_statement" && class.is_some_and(has_methods))
    {
        return None;
    }
    let source = file.text_of(node);
    // pytest finds these with no mention anywhere.
    if pattern!(r"autouse|\bdef (test|pytest_)|^pytest(mark|_plugins)\b").is_match(&source) {
        return None;
    }
    let (gives, role) = match node.kind() {
        "import_statement" | "import_from_statement" => {
            let names = node
                .children_by_field_name("name", &mut node.walk())
                .collect::<Vec<_>>();
            let bound = names.into_iter().filter_map(|imported| {
                imported
                    .child_by_field_name("alias")
                    .or_else(|| imported.named_child(0))
            });
            (bound.map(|name| file.text_of(name)).collect(), Role::Import)
        }
        "decorated_definition"
            if !pattern!(r"^@[\w.]*(fixture|dataclass|cache)").is_match(&source) =>
        {
            return None;
        }
        "decorated_definition" | "function_definition" | "class_definition" => {
            definition(file, node.child_by_field_name("definition").unwrap_or(node))
        }
        _ => (
            descendants(node)
                .into_iter()
                .flat_map(|inner| names_written(file, inner))
                .collect(),
            Role::Data,
        ),
    };
    Some(Statement {
        span: node.byte_range(),
        gives,
        role,
    })
}

/// The names that an assignment sets, or the one whose list or dictionary a statement fills.
fn names_written(file: &File, node: Node) -> BTreeSet<String> {
    let source = file.text_of(node);
    let form = match node.kind() {
        "assignment" | "augmented_assignment" => pattern!(r"^([\w, ]+?)\s*(\[|:|[+|]?=)"),
        "call" => pattern!(r"^(\w+)\.(append|extend|update|add|insert|setdefault|sort)\("),
        _ => return BTreeSet::new(),
    };
    form.captures(&source)
        .map(|found| text::words(&found[1]))
        .unwrap_or_default()
}
