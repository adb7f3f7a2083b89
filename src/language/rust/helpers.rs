//! The items in a crate's source files that belong to its tests: all that is compiled only for
//! them, and the assertion helpers and expected values that it ships.

use std::collections::{BTreeMap, BTreeSet};

use tree_sitter::Node;

use super::{layout, locations};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::base::{code_files, text};
use crate::language::suite::checks;
use crate::language::syntax::{File, ancestors, descendants};

pub struct Helpers {
    /// For each source file that has any, those items, within shells of their modules and `impl`
    /// blocks.
    pub items: BTreeMap<String, String>,
    /// The source files without those items and without their tests.
    pub real_code: Vec<String>,
}

/// An item that is compiled without the tests too.
struct Shipped<'a> {
    file: &'a File,
    node: Node<'a>,
    name: String,
    text: String,
    /// The other words in it.
    words: BTreeSet<String>,
}

pub fn find(sources: &Tree, tests: &Tree) -> Helpers {
    let read = |tree: &Tree| {
        Vec::from_iter(
            tree.iter()
                .filter_map(|(path, entry)| Some(File::read(path, &entry.bytes)?.0)),
        )
    };
    let sources = read(sources);
    let tests = read(tests);
    let mut shipped = Vec::new();
    let mut test_code = Vec::from_iter(tests.iter().map(whole_text));
    for file in &sources {
        collect(file, file.parsed.root_node(), &mut shipped, &mut test_code);
    }
    let test_functions = sources.iter().chain(&tests).flat_map(|file| {
        locations::of(file)
            .into_iter()
            .map(|site| text::words(&file.text(&site.span)))
            .collect::<Vec<_>>()
    });
    let test_code = test_code.join("\n");
    let chosen = choose(
        &shipped,
        &text::words(&test_code),
        &Vec::from_iter(test_functions),
    );

    let is_chosen = |file: &File, node: Node| {
        let mut helpers = chosen.iter().map(|&number| &shipped[number]);
        match node.kind() {
            "use_declaration" => {
                helpers.any(|helper| text::words(&file.text_of(node)).contains(&helper.name))
            }
            "mod_item" if node.child_by_field_name("body").is_none() => {
                let folder = format!(
                    "{}{}/",
                    layout::module_folder(&file.path),
                    locations::name(file, node)
                );
                helpers.any(|helper| layout::module_folder(&helper.file.path) == folder)
            }
            _ => helpers.any(|helper| helper.file.path == file.path && helper.node == node),
        }
    };
    let items = sources.iter().map(|source| {
        (
            source.path.clone(),
            outline(source, source.parsed.root_node(), &is_chosen, &test_code),
        )
    });
    let real = shipped
        .iter()
        .enumerate()
        .filter(|(number, _)| !chosen.contains(number));
    Helpers {
        items: items.filter(|(_, text)| !text.is_empty()).collect(),
        real_code: real.map(|(_, item)| item.text.clone()).collect(),
    }
}

fn whole_text(file: &File) -> String {
    file.text(&(0..file.bytes.len()))
}

fn inner_items(node: Node) -> Option<Node> {
    node.child_by_field_name("body")
        .filter(|_| matches!(node.kind(), "mod_item" | "impl_item"))
}

fn collect<'a>(
    file: &'a File,
    block: Node<'a>,
    shipped: &mut Vec<Shipped<'a>>,
    test_code: &mut Vec<String>,
) {
    for node in block
        .named_children(&mut block.walk())
        .filter(|child| locations::is_item(*child))
    {
        let text = file.text_of(node);
        if locations::is_of_tests(file, node) {
            test_code.push(text);
        } else if let Some(body) = inner_items(node) {
            collect(file, body, shipped, test_code);
        } else if !matches!(node.kind(), "use_declaration" | "mod_item") {
            let name = locations::name(file, node);
            let mut words = text::words(&text);
            words.remove(&name);
            shipped.push(Shipped {
                file,
                node,
                name,
                text,
                words,
            });
        }
    }
}

impl Shipped<'_> {
    fn is_function(&self) -> bool {
        self.node.kind() == "function_item"
    }

    fn is_value(&self) -> bool {
        matches!(self.node.kind(), "const_item" | "static_item")
    }

    fn only_asserts(&self) -> bool {
        let is_macro = self.node.kind() == "macro_definition";
        (self.is_function() || is_macro) && checks::only_asserts(&self.name, &self.text)
    }

    fn is_in_test_module(&self) -> bool {
        let modules = ancestors(self.node).filter(|above| above.kind() == "mod_item");
        let mut folders = modules.map(|module| locations::name(self.file, module) + "/");
        code_files::is_named_for_tests(&self.file.path)
            || folders.any(|folder| code_files::is_named_for_tests(&folder))
    }

    /// An item that no test uses beside the crate's real functions is itself under test.
    fn serves_other_tests(
        &self,
        real_names: &BTreeSet<String>,
        tests: &[BTreeSet<String>],
    ) -> bool {
        let uses_real_code = |words: &&BTreeSet<String>| !words.is_disjoint(real_names);
        let users: Vec<_> = tests
            .iter()
            .filter(|words| words.contains(&self.name))
            .collect();
        if self.only_asserts() {
            return uses_real_code(&&self.words) || users.iter().any(uses_real_code);
        }
        let is_always_beside_real_code = !users.is_empty() && users.iter().all(uses_real_code);
        self.is_value()
            || (self.is_function() && self.is_in_test_module() && is_always_beside_real_code)
    }
}

/// The numbers of the shipped items that are the tests'. `tests` has the words of each test
/// function.
fn choose(
    shipped: &[Shipped],
    used_by_tests: &BTreeSet<String>,
    tests: &[BTreeSet<String>],
) -> BTreeSet<usize> {
    let real_functions = shipped
        .iter()
        .filter(|item| item.is_function() && !item.only_asserts() && !item.is_in_test_module());
    let real_names: BTreeSet<_> = real_functions.map(|item| item.name.clone()).collect();
    let is_helper = |item: &Shipped| {
        used_by_tests.contains(&item.name) && item.serves_other_tests(&real_names, tests)
    };
    let mut chosen = (0..shipped.len())
        .filter(|&number| is_helper(&shipped[number]))
        .collect();
    add_what_they_use(shipped, &mut chosen);
    while drop_what_real_code_uses(shipped, &mut chosen) {}
    chosen
}

fn add_what_they_use(shipped: &[Shipped], chosen: &mut BTreeSet<usize>) {
    let mut pending = Vec::from_iter(chosen.iter().copied());
    while let Some(user) = pending.pop() {
        for (number, item) in shipped
            .iter()
            .enumerate()
            .filter(|(_, item)| shipped[user].words.contains(&item.name))
        {
            let is_private_function = item.is_function() && !item.text.starts_with("pub ");
            let is_inner = item.is_value() || item.only_asserts() || is_private_function;
            if is_inner && !is_in_trait_impl(item.node) && chosen.insert(number) {
                pending.push(number);
            }
        }
    }
}

/// Returns whether any item was dropped. What that item uses is then real code too.
fn drop_what_real_code_uses(shipped: &[Shipped], chosen: &mut BTreeSet<usize>) -> bool {
    let real_code = shipped
        .iter()
        .enumerate()
        .filter(|(number, _)| !chosen.contains(number));
    let used: BTreeSet<_> = real_code.flat_map(|(_, item)| &item.words).collect();
    let count_before = chosen.len();
    chosen.retain(|&number| {
        shipped[number].name.starts_with("assert_") || !used.contains(&shipped[number].name)
    });
    chosen.len() < count_before
}

fn is_in_trait_impl(node: Node) -> bool {
    node.parent()
        .and_then(|body| body.parent())
        .is_some_and(|block| block.child_by_field_name("trait").is_some())
}

/// The tests' items in a block. A module of tests is left out unless others use it, since the
/// grader has a copy.
fn outline(
    file: &File,
    block: Node,
    is_chosen: &dyn Fn(&File, Node) -> bool,
    test_code: &str,
) -> String {
    let mut text = String::new();
    for node in block
        .named_children(&mut block.walk())
        .filter(|child| locations::is_item(*child))
    {
        let whole = file.text(&(locations::start(node)..node.end_byte()));
        if locations::is_of_tests(file, node) {
            let name = locations::name(file, node);
            let is_shared =
                test_code.contains(&format!("{name}::")) || whole.contains("#[macro_use]");
            let is_top_level = block.kind() == "source_file";
            let holds_tests = descendants(node)
                .into_iter()
                .any(|inner| locations::is_test(file, inner))
                || node.kind() == "mod_item"
                    && is_top_level
                    && pattern!(r"^tests?$").is_match(&name);
            if !holds_tests || is_shared && node.kind() == "mod_item" {
                text += &format!("{whole}\n");
            }
        } else if is_chosen(file, node) {
            text += &format!("{whole}\n");
        } else if let Some(body) = inner_items(node) {
            let inner = outline(file, body, is_chosen, test_code);
            if !inner.is_empty() {
                text += &format!(
                    "{}{{\n{inner}}}\n",
                    file.text(&(node.start_byte()..body.start_byte()))
                );
            }
        }
    }
    text
}

#[test]
fn what_serves_the_tests_is_found_and_real_code_is_not() {
    let real = "pub const BASE: u8 = 10;\n\
         pub fn parse(text: &str) -> u8 { assert!(!text.is_empty()); BASE }\npub struct Span;\n";
    let shipped = "pub const SUMS: [u8; 1] = [10];\nfn near(a: u8, b: u8) -> bool { a == b }\n\
        pub fn agree(a: u8, b: u8) { assert!(near(a, b)); }\n";
    let gated = "#[cfg(test)]\nmacro_rules! same { () => {} }\nimpl Span {\n#[cfg(test)]\n\
         fn sound(&self) {}\n}\n";
    let tests =
        "#[cfg(test)]\nmod tests {\n#[test]\nfn it() { agree(parse(\"1\"), SUMS[0] + BASE); }\n}\n";
    let found = find(
        &Tree::of(&[("src/lib.rs", &[real, shipped, gated, tests].concat())]),
        &Tree::default(),
    );
    assert_eq!(found.items["src/lib.rs"], [shipped, gated].concat());
}
