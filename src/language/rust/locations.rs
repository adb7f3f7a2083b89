//! Finds `#[test]` functions, and the modules of them that stand in source files.

use std::collections::BTreeMap;

use tree_sitter::Node;

use super::layout;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::suite::TestLocation;
use crate::language::suite::scripts::field;
use crate::language::syntax::{File, ancestors, descendants};

/// The grader's copy of a module has this before its name, and the runner takes it out of the ids.
pub const PREFIX: &str = "taskmine_";

/// The attributes and comments above an item, the first first.
fn above(item: Node) -> Vec<Node> {
    let all = std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling);
    let mut own: Vec<_> = all
        .take_while(|sibling| {
            sibling.kind() == "attribute_item" || sibling.kind().contains("comment")
        })
        .collect();
    own.reverse();
    own
}

fn attributes(file: &File, item: Node) -> String {
    above(item)
        .iter()
        .filter(|sibling| sibling.kind() == "attribute_item")
        .map(|attribute| file.text_of(*attribute) + "\n")
        .collect()
}

/// Where an item starts, with its attributes and comments.
pub fn start(item: Node) -> usize {
    above(item)
        .first()
        .map_or(item.start_byte(), Node::start_byte)
}

pub fn name(file: &File, item: Node) -> String {
    field(file, item, "name")
}

pub fn is_item(node: Node) -> bool {
    let kind = node.kind();
    let is_plain = kind.ends_with("_item") && !kind.contains("attribute");
    is_plain
        || matches!(
            kind,
            "macro_definition" | "use_declaration" | "extern_crate_declaration"
        )
}

pub fn is_test(file: &File, node: Node) -> bool {
    node.kind() == "function_item"
        && pattern!(r"#\[(\w+::)*test\b").is_match(&attributes(file, node))
}

pub fn is_of_tests(file: &File, item: Node) -> bool {
    is_item(item)
        && pattern!(r"#\[(cfg\((all\()?)?(\w+::)*test\b").is_match(&attributes(file, item))
}

pub fn of(file: &File) -> Vec<TestLocation> {
    let name = |node: Node| name(file, node);
    let site = |function: Node| {
        let modules = ancestors(function).filter(|above| above.kind() == "mod_item");
        let path: String = modules
            .map(|module| format!("::{}", name(module)))
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .collect();
        let (id_start, own) =
            match pattern!(r"^(.*?src/)(.*?)(/?\b(mod|lib|main))?\.rs$").captures(&file.path) {
                Some(found) if found[2].is_empty() => (found[1].to_owned(), String::new()),
                Some(found) => (
                    found[1].to_owned(),
                    format!("::{}", found[2].replace('/', "::")),
                ),
                None if pattern!(r"(^|/)tests/[^/]+$").is_match(&file.path) => {
                    (file.path.clone(), String::new())
                }
                None => Default::default(),
            };
        let id_parts = vec![id_start, format!("{own}{path}::{}", name(function))];
        TestLocation {
            span: start(function)..function.end_byte(),
            entry: None,
            is_group: false,
            id_parts,
            feeders: Vec::new(),
        }
    };
    descendants(file.parsed.root_node())
        .into_iter()
        .filter(|node| is_test(file, *node))
        .map(site)
        .collect()
}

/// For each source file, copies of its test modules under other names, so that its own may be
/// changed or gone.
pub fn modules(tree: &Tree) -> BTreeMap<String, String> {
    let mut copies = BTreeMap::<String, String>::new();
    for (path, entry) in tree.iter().filter(|(path, _)| layout::is_in_src(path)) {
        let Some((file, _)) = File::read(path, &entry.bytes) else {
            continue;
        };
        let root = file.parsed.root_node();
        let is_test_module = |item: &Node| item.kind() == "mod_item" && is_of_tests(&file, *item);
        for module in root.named_children(&mut root.walk()).filter(is_test_module) {
            let name = name(&file, module);
            let copy = match module
                .child_by_field_name("body")
                .map(|body| file.text_of(body))
            {
                Some(body) => body
                    .contains("test]")
                    .then(|| format!("mod {PREFIX}{name} {body}")),
                None => copy_of_files(tree, path, &name),
            };
            if let Some(copy) = copy {
                *copies.entry(path.into()).or_default() +=
                    &format!("\n{}{copy}\n", attributes(&file, module));
            }
        }
    }
    copies
}

/// The copy of a module of tests that has a file of its own, and perhaps a folder of further
/// modules.
fn copy_of_files(tree: &Tree, parent: &str, name: &str) -> Option<String> {
    let place = layout::module_folder(parent) + name;
    // The path of an included file would be taken from another folder.
    let in_folder = || {
        tree.text(&format!("{place}/mod.rs"))
            .filter(|text| !text.contains("include"))
    };
    let body = tree.text(&format!("{place}.rs")).or_else(in_folder)?;
    let below = tree.below(&format!("{place}/"));
    let has_tests = body.contains("test]")
        || below
            .paths()
            .filter_map(|inner| below.text(inner))
            .any(|text| text.contains("test]"));
    let folder = &place[parent.rfind('/').map_or(0, |slash| slash + 1)..];
    has_tests.then(|| format!("#[path = {folder:?}]\nmod {PREFIX}{name} {{\n{body}}}"))
}
