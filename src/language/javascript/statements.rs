//! The statements of a JavaScript or TypeScript file that give names a value.

use std::collections::BTreeSet;

use tree_sitter::Node;

use crate::base::text;
use crate::base::text::pattern;
use crate::language::answers::statements::{Role, Statement, definition};
use crate::language::syntax::{File, descendants};

pub fn statement(file: &File, node: Node) -> Option<Statement> {
    let parent = node.parent()?;
    let is_group =
        |call: Node| pattern!(r"^(\w+\.)?(describe|suite|context)\b").is_match(&file.text_of(call));
    // Above the block stand its function, the arguments, and the call.
    let call = std::iter::successors(Some(parent), Node::parent).nth(3);
    if parent.kind() != "program"
        && !(parent.kind() == "statement_block" && call.is_some_and(is_group))
    {
        return None;
    }
    let declared = node.child_by_field_name("declaration").unwrap_or(node);
    let source = file.text_of(declared);
    let (gives, role) = match declared.kind() {
        "import_statement" => {
            let clause = declared
                .named_child(0)
                .filter(|child| child.kind() == "import_clause")?;
            (bound_in(file, clause), Role::Import)
        }
        "function_declaration" | "class_declaration" => definition(file, declared),
        "lexical_declaration" | "variable_declaration" => {
            let declarators = declared
                .named_children(&mut declared.walk())
                .collect::<Vec<_>>();
            let patterns = declarators
                .into_iter()
                .filter_map(|declarator| declarator.child_by_field_name("name"));
            let role = match &source {
                source if pattern!(r"^[^=]+=\s*require\(").is_match(source) => Role::Import,
                source
                    if pattern!(r"^[^=]+=\s*(async\s*)?(function\b|(\w+|\([^)]+\))\s*=>)")
                        .is_match(source) =>
                {
                    Role::Code
                }
                _ => Role::Data,
            };
            (
                patterns
                    .flat_map(|pattern| bound_in(file, pattern))
                    .collect(),
                role,
            )
        }
        "expression_statement" => {
            let found = pattern!(r"^(?:(?:module\.)?exports\.(\w+)\s*=[^=]|(\w+)\.push\()")
                .captures(&source)?;
            (
                text::words(found.get(1).or(found.get(2))?.as_str()),
                Role::Data,
            )
        }
        _ => return None,
    };
    Some(Statement {
        span: node.byte_range(),
        gives,
        role,
    })
}

fn bound_in(file: &File, pattern: Node) -> BTreeSet<String> {
    let is_bound = |node: &Node| {
        matches!(
            node.kind(),
            "identifier" | "shorthand_property_identifier_pattern"
        )
    };
    descendants(pattern)
        .into_iter()
        .filter(is_bound)
        .map(|name| file.text_of(name))
        .collect()
}
