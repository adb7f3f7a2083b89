//! The statements of a file that only give names a value, so that they can go when nothing uses
//! those names.

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::Node;

use crate::base::text::pattern;
use crate::base::{code_files, text};
use crate::language::syntax::{File, descendants};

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
    let read = match code_files::family(&file.syntax.name) {
        "python" => of_python,
        "javascript" => of_javascript,
        _ => of_rust,
    };
    let all = descendants(file.parsed.root_node())
        .into_iter()
        .filter_map(|node| read(file, node));
    all.filter(|statement| !statement.gives.is_empty())
        .collect()
}

fn of_python(file: &File, node: Node) -> Option<Statement> {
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
                .flat_map(|inner| written_in_python(file, inner))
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
fn written_in_python(file: &File, node: Node) -> BTreeSet<String> {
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

fn of_javascript(file: &File, node: Node) -> Option<Statement> {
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

fn of_rust(file: &File, node: Node) -> Option<Statement> {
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

fn definition(file: &File, node: Node) -> (BTreeSet<String>, Role) {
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
