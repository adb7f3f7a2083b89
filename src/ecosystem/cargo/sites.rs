//! Finds `#[test]` functions, and the modules of them that stand in source files.

use std::collections::BTreeMap;

use tree_sitter::Node;

use crate::ecosystem::Site;
use crate::language::dialect::{File, descendants};
use crate::text::pattern;
use crate::tree::Tree;

/// The grader's copy of a module has this before its name, and the runner takes it out of the ids.
const PREFIX: &str = "taskmine_";

/// The attributes and comments above an item, the first first.
fn above(item: Node) -> Vec<Node> {
    let all = std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling);
    let mut own: Vec<_> = all.take_while(|it| it.kind() == "attribute_item" || it.kind().contains("comment")).collect();
    own.reverse();
    own
}

fn attributes(file: &File, item: Node) -> String {
    above(item).iter().filter(|it| it.kind() == "attribute_item").map(|it| file.text(&it.byte_range()) + "\n").collect()
}

pub fn is_of_tests(file: &File, item: Node) -> bool {
    item.kind().ends_with("_item") && pattern!(r"#\[(cfg\((all\()?)?(\w+::)*test\b").is_match(&attributes(file, item))
}

pub fn of(file: &File) -> Vec<Site> {
    let name = |node: Node| node.child_by_field_name("name").map(|it| file.text(&it.byte_range())).unwrap_or_default();
    let site = |function: Node| {
        let modules = std::iter::successors(function.parent(), Node::parent).filter(|it| it.kind() == "mod_item");
        let path: String = modules.map(|it| format!("::{}", name(it))).collect::<Vec<_>>().into_iter().rev().collect();
        let (start, own) = match pattern!(r"^(.*?src/)(.*?)(/?\b(mod|lib|main))?\.rs$").captures(&file.path) {
            Some(found) if found[2].is_empty() => (found[1].to_owned(), String::new()),
            Some(found) => (found[1].to_owned(), format!("::{}", found[2].replace('/', "::"))),
            None if pattern!(r"(^|/)tests/[^/]+$").is_match(&file.path) => (file.path.clone(), String::new()),
            None => Default::default(),
        };
        let first = above(function).first().map_or(function.start_byte(), Node::start_byte);
        let id_parts = vec![start, format!("{own}{path}::{}", name(function))];
        Site { span: first..function.end_byte(), entry: None, is_group: false, id_parts }
    };
    let is_test =
        |it: &Node| it.kind() == "function_item" && pattern!(r"#\[(\w+::)*test\b").is_match(&attributes(file, *it));
    descendants(file.syntax.root_node()).into_iter().filter(is_test).map(site).collect()
}

/// For each source file, copies of its test modules under other names, so that its own may be changed or gone.
pub fn modules(tree: &Tree) -> BTreeMap<String, String> {
    let mut copies = BTreeMap::<String, String>::new();
    for (path, entry) in tree.iter().filter(|(path, _)| pattern!(r"(^|/)src/.*\.rs$").is_match(path)) {
        let Some((file, _)) = File::read(path, &entry.bytes) else { continue };
        let root = file.syntax.root_node();
        for module in
            root.named_children(&mut root.walk()).filter(|it| it.kind() == "mod_item" && is_of_tests(&file, *it))
        {
            let name = module.child_by_field_name("name").map(|it| file.text(&it.byte_range())).unwrap_or_default();
            let folder = pattern!(r"(/(mod|lib|main))?\.rs$").replace(path, "");
            let apart = || Some(format!("{{\n{}}}", tree.text(&format!("{folder}/{name}.rs"))?));
            let body = module.child_by_field_name("body").map(|it| file.text(&it.byte_range())).or_else(apart);
            if let Some(body) = body.filter(|it| it.contains("test]")) {
                *copies.entry(path.into()).or_default() +=
                    &format!("\n{}mod {PREFIX}{name} {body}\n", attributes(&file, module));
            }
        }
    }
    copies
}
