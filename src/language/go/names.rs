//! Which names Go code declares, and where they hold. The compiler refuses those that are not used.

use std::collections::BTreeSet;

use tree_sitter::Node;

use crate::language::suite::scripts::parts;
use crate::language::syntax::{File, ancestors, descendants};

/// Whether a name stands for an imported package. Only `url.X` can, and neither `x.url` nor `url`
/// alone.
pub fn is_package_use(file: &File, name: &str, at: usize) -> bool {
    let before = &file.bytes[..at];
    let is_member = before.ends_with(b".") && !before.ends_with(b"...");
    let is_qualifier = !is_member && file.bytes.get(at + name.len()) == Some(&b'.');
    is_qualifier && !is_local(file, name, at)
}

/// The names that a statement declares.
pub fn declared(file: &File, statement: Node) -> BTreeSet<String> {
    declared_nodes(statement)
        .into_iter()
        .map(|name| file.text_of(name))
        .collect()
}

pub fn declared_nodes(statement: Node) -> Vec<Node> {
    let is_declaring = || {
        statement
            .children(&mut statement.walk())
            .any(|token| token.kind() == ":=")
    };
    match statement.kind() {
        "short_var_declaration" | "range_clause" if is_declaring() => statement
            .child_by_field_name("left")
            .map(parts)
            .unwrap_or_default(),
        "var_declaration" | "var_spec_list" | "const_declaration" | "type_declaration"
        | "for_clause" => parts(statement)
            .into_iter()
            .flat_map(declared_nodes)
            .collect(),
        "var_spec" | "const_spec" | "type_spec" | "type_alias" => {
            let mut cursor = statement.walk();
            let names = statement.children_by_field_name("name", &mut cursor);
            names.filter(Node::is_named).collect()
        }
        _ => Vec::new(),
    }
}

/// The names of a function's receiver, parameters and results.
pub fn parameters(file: &File, function: Node) -> BTreeSet<String> {
    let lists = ["receiver", "parameters", "result"].into_iter();
    let lists = lists.filter_map(|field| function.child_by_field_name(field));
    let groups = lists
        .filter(|list| list.kind() == "parameter_list")
        .flat_map(parts);
    let names = groups
        .flat_map(parts)
        .filter(|part| part.kind() == "identifier");
    names.map(|name| file.text_of(name)).collect()
}

/// The names that a declaration gives, and that nothing reads in their scope.
pub fn unused<'a>(file: &File, declaration: Node<'a>) -> Vec<Node<'a>> {
    let scope = ancestors(declaration).find(|above| above.kind() != "for_clause");
    let later = scope.map(descendants).unwrap_or_default().into_iter();
    let later = later
        .filter(|node| node.kind() == "identifier" && node.start_byte() >= declaration.end_byte());
    let used: BTreeSet<_> = later.map(|node| file.text_of(node)).collect();
    let mut names = declared_nodes(declaration);
    names.retain(|name| !used.contains(&file.text_of(*name)));
    names
}

fn is_local(file: &File, name: &str, at: usize) -> bool {
    let declares = |scope: Node| {
        let is_in_body = scope
            .child_by_field_name("body")
            .is_some_and(|body| body.start_byte() <= at);
        let mut earlier = parts(scope)
            .into_iter()
            .filter(|part| part.end_byte() <= at);
        is_in_body && parameters(file, scope).contains(name)
            || earlier.any(|statement| declared(file, statement).contains(name))
    };
    let scopes = ancestors(file.node(&(at..at + name.len())));
    scopes
        .filter(|scope| scope.kind() != "source_file")
        .any(declares)
}

#[test]
fn an_import_goes_though_a_variable_has_its_name() {
    use crate::base::tree::Tree;

    let head = "package a\nimport (\n\t\"net/url\"\n\t\"os\"\n)\n";
    let staying = "func b(url Link) { os := os.Args; print(url.Host, os.Size) }\n";
    let before = Tree::of(&[(
        "a.go",
        &format!("{head}func a() {{ url.Parse(\"\") }}\n{staying}"),
    )]);
    let mut after = Tree::of(&[("a.go", &format!("{head}{staying}"))]);
    crate::language::syntax::mask::drop_idle_imports(&before, &mut after);
    assert_eq!(
        after.text("a.go").unwrap(),
        format!("package a\nimport (\n\t\"os\"\n)\n{staying}")
    );
}
