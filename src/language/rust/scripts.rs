//! Reads `#[test]` functions as scripts. Their assertions become calls of `show!`.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::locations;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::suite::scripts::{self, Script, Step};
use crate::language::syntax::{File, descendants};

/// The scripts of the tests that have one of these ids. `tests` has the tests' other files.
pub fn of(file: &File, ids: &[String], tests: &Tree) -> Vec<Script> {
    let mut helpers = asserting_helpers(file);
    let is_module = |path: &str| path.ends_with("/mod.rs") && path != file.path;
    for (path, entry) in tests.iter().filter(|(path, _)| is_module(path)) {
        if let Some((module, _)) = File::read(path, &entry.bytes) {
            let copies = asserting_helpers(&module);
            let is_lacking = |name: &String| {
                let is_known = file.mentions.iter().any(|(word, _)| word == name);
                !is_known && copies.iter().any(|copy| copy.uses.contains(name))
            };
            let imports = imports(&module).into_iter();
            helpers.extend(imports.filter(|import| import.defines.iter().any(is_lacking)));
            helpers.extend(copies);
        }
    }
    let mut names = BTreeSet::new();
    helpers.retain(|helper| names.insert(helper.defines.clone()));

    let mut found = Vec::new();
    for test in descendants(file.parsed.root_node()) {
        let ending = format!("::{}", locations::name(file, test));
        if !locations::is_test(file, test) || !ids.iter().any(|id| id.ends_with(&ending)) {
            continue;
        }
        let is_function = |step: &Step| step.text.starts_with("fn ");
        let (own, mut steps): (Vec<_>, _) = steps_of(file, test, tests)
            .into_iter()
            .partition(is_function);
        let definitions = [&helpers[..], &own].concat();
        scripts::mark_calls_of_helpers(&definitions, &mut steps);
        // The programs go to the end of the test's module. The grader may put text before that.
        let module = test
            .parent()
            .filter(|node| node.kind() == "declaration_list");
        let distance = module.map_or(0, |body| file.bytes.len() + 1 - body.end_byte());
        found.push(Script {
            frame: format!("{}@{distance}", file.path),
            definitions,
            steps,
        });
    }
    found
}

/// A program gets its own copy of such a function, which shows what the original asserts.
fn asserting_helpers(file: &File) -> Vec<Step> {
    let is_helper = |node: &Node| {
        let is_free = node.parent().and_then(|list| list.parent());
        let is_free = is_free.is_none_or(|holder| holder.kind() == "mod_item");
        node.kind() == "function_item" && is_free && !locations::is_test(file, *node)
    };
    let functions = descendants(file.parsed.root_node()).into_iter();
    let steps = functions.filter(is_helper).map(|node| step(file, node));
    steps.filter(|step| step.is_check).collect()
}

/// The `use` declarations at the top of a module.
fn imports(module: &File) -> Vec<Step> {
    let root = module.parsed.root_node();
    let items: Vec<_> = root.named_children(&mut root.walk()).collect();
    let declarations = items
        .into_iter()
        .filter(|node| node.kind() == "use_declaration");
    declarations.map(|node| step(module, node)).collect()
}

/// The body of a test that was made of a doc example is in a file of its own.
fn steps_of(file: &File, test: Node, tests: &Tree) -> Vec<Step> {
    let text = file.text_of(test);
    let folder = file.path.rsplit_once('/').map_or("", |split| split.0);
    let included = pattern!(r#"\{ include!\("([^"]+)"\) \}$"#)
        .captures(&text)
        .and_then(|found| tests.text(&format!("{folder}/{}", &found[1])))
        .and_then(|body| File::read(&file.path, &format!("fn f() {body}").as_bytes().into()));
    let (file, test) = match &included {
        Some((inner, _)) => (inner, inner.parsed.root_node().named_child(0)),
        None => (file, Some(test)),
    };
    let Some(body) = test.and_then(|test| test.child_by_field_name("body")) else {
        return Vec::new();
    };
    statements(file, body)
}

fn statements(file: &File, block: Node) -> Vec<Step> {
    let mut steps = Vec::new();
    for node in block.named_children(&mut block.walk()) {
        let is_main = locations::name(file, node) == "main";
        if let Some(body) = node.child_by_field_name("body").filter(|_| is_main) {
            steps.extend(statements(file, body));
        } else if !pattern!("comment|attribute|empty").is_match(node.kind()) {
            steps.push(step(file, node));
        }
    }
    // A trait or a glob brings in names that it does not spell, so every check takes each `use`.
    for step in steps
        .iter_mut()
        .filter(|step| step.text.starts_with("use "))
    {
        step.defines.insert("show".into());
        step.uses.insert("show".into());
    }
    steps
}

fn step(file: &File, statement: Node) -> Step {
    let text = scripts::rewritten(file, statement, &|node| shown(file, node));
    let text = pattern!(r"^pub(\([^)]*\))? ").replace(&text, "");
    let ending = if text.ends_with([';', '}']) { "" } else { ";" };
    let fields = ["pattern", "name", "argument"];
    let targets = fields
        .iter()
        .filter_map(|field| statement.child_by_field_name(field));
    let names = targets.flat_map(descendants);
    let names = names.filter(|node| node.kind().ends_with("identifier"));
    let defines = names.map(|name| file.text_of(name)).collect();
    Step::new(format!("{text}{ending}"), defines)
}

/// An assertion as a call of `show!`.
fn shown(file: &File, node: Node) -> Option<String> {
    let name = file.text_of(node.child_by_field_name("macro")?);
    if !name.contains("assert") {
        return None;
    }
    let list = node.named_child(node.named_child_count().checked_sub(1)? as u32)?;
    let mut bounds = vec![list.start_byte()];
    let commas = list
        .children(&mut list.walk())
        .filter(|token| token.kind() == ",")
        .collect::<Vec<_>>();
    bounds.extend(commas.iter().map(Node::start_byte));
    bounds.push(list.end_byte() - 1);
    let operand = |pair: &[usize]| file.text(&(pair[0] + 1..pair[1])).trim().to_owned();
    let operands: Vec<_> = bounds.windows(2).map(operand).collect();

    let first = operands.first()?;
    let nearness = pattern!(r"(?s)^\((.+) - (.+)\)\.abs\(\) *<").captures(first);
    let value = match nearness {
        Some(sides) => scripts::actual(&[sides[1].into(), sides[2].into()])?.clone(),
        None if name.ends_with("assert") => first.clone(),
        None if name.ends_with("_ne") => format!("({first}) != ({})", operands.get(1)?),
        None => scripts::actual(&operands)?.clone(),
    };
    Some(format!("show!({value})"))
}

#[test]
fn assertions_show_their_values_and_no_expected_one_is_left() {
    let source = "mod tests {\n    fn agrees(text: &str) { assert!(parse(text).is_ok(), \"no\"); }\n    \
                  #[test]\n    fn adds() {\n        let list = vec![1, 2];\n        \
                  assert_eq!(77, sum(&list));\n        agrees(\"1\");\n    }\n}\n";
    let (file, _) = File::read("src/a.rs", &source.as_bytes().into()).unwrap();
    let scripts = of(&file, &["src/lib.rs::tests::adds".into()], &Tree::default());
    let [script] = &scripts[..] else { panic!() };
    let steps = script.steps.iter().map(|step| (&*step.text, step.is_check));
    let expected = [
        ("let list = vec![1, 2];", false),
        ("show!(sum(&list));", true),
        ("agrees(\"1\");", true),
    ];
    assert_eq!(Vec::from_iter(steps), expected);
    assert_eq!(script.frame, "src/a.rs@2");
    assert!(
        script.definitions[0]
            .text
            .contains("{ show!(parse(text).is_ok()); }")
    );
}
