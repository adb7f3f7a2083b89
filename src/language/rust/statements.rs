//! The statements of a Rust file that give names a value.

use std::collections::BTreeSet;

use tree_sitter::Node;

use crate::base::text::pattern;
use crate::language::answers::statements::{Role, Statement, definition};
use crate::language::syntax::File;

pub fn statement(file: &File, node: Node) -> Option<Statement> {
    let parent = node.parent()?;
    if parent.kind() != "source_file" && parent.parent()?.kind() != "mod_item" {
        return None;
    }
    let (gives, role) = match node.kind() {
        "const_item" | "static_item" | "function_item" | "macro_definition" => {
            definition(file, node)
        }
        "use_declaration" => {
            let source = file.text_of(node);
            let names = pattern!(r"(\w+|\*)\s*[,;}]")
                .captures_iter(&source)
                .map(|found| found[1].to_owned());
            let names: BTreeSet<_> = names.collect();
            // A trait is used without being named.
            if names
                .iter()
                .any(|name| pattern!(r"^[A-Z].*[a-z]|\*").is_match(name))
            {
                return None;
            }
            (names, Role::Import)
        }
        _ => return None,
    };
    let above = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
    let is_own = |above: &Node| {
        above.kind() == "attribute_item"
            || above.kind() == "line_comment" && file.text_of(*above).starts_with("///")
    };
    let start = above.take_while(is_own).last().unwrap_or(node).start_byte();
    let is_test = pattern!(r"#\[(\w+::)*test\b").is_match(&file.text(&(start..node.start_byte())));
    (!is_test).then(|| Statement {
        span: start..node.end_byte(),
        gives,
        role,
    })
}
