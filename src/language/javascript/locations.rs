//! Finds the calls that declare tests. All six runners spell them nearly alike.

use tree_sitter::Node;

use crate::base::text::pattern;
use crate::language::suite::TestLocation;
use crate::language::suite::location::Feeder;
use crate::language::syntax::{File, descendants};

/// Stands for a part of a title that is known only when the test runs.
const ANY: &str = "\0";

pub fn of(file: &File) -> Vec<TestLocation> {
    let mut found: Vec<(TestLocation, String)> = Vec::new();
    for call in descendants(file.parsed.root_node()).into_iter().filter(|it| it.kind() == "call_expression") {
        let Some((mut site, title)) = declared(file, call) else { continue };
        let above = found.iter().rev().find(|(outer, _)| outer.holds(&site));
        let path = above.map_or_else(|| title.clone(), |(_, path)| format!("{path} > {title}"));
        site.id_parts = [format!("{}::", file.path)].into_iter().chain(path.split(ANY).map(String::from)).collect();
        found.push((site, path));
    }
    found.into_iter().map(|it| it.0).collect()
}

fn declared(file: &File, call: Node) -> Option<(TestLocation, String)> {
    let text = |node: Node| file.text(&node.byte_range());
    let callee = text(call.child_by_field_name("function")?);
    let form = pattern!(
        r"^(?:\w+\.)?(it|test|specify|describe|suite|context)(\.(only|concurrent|sequential))*(\.(each|for|skipIf|runIf)\b(?s:.*))?$"
    );
    let found = form.captures(&callee)?;
    let given = call.child_by_field_name("arguments")?;
    let given: Vec<_> = given.named_children(&mut given.walk()).collect();
    let body = given.iter().skip(1).find(|it| it.kind().contains("function"))?.child_by_field_name("body")?;
    let title = match (given[0].kind(), text(given[0])) {
        ("string" | "template_string", quoted) => {
            let unknown = if found.get(4).is_some() {
                pattern!(r"\\.|\$\{[^}]*\}|%\S|\$[\w.#]+")
            } else {
                pattern!(r"\\.|\$\{[^}]*\}")
            };
            unknown.replace_all(&quoted[1..quoted.len() - 1], ANY).into_owned()
        }
        _ => ANY.into(),
    };
    let statement = std::iter::successors(call.parent(), Node::parent).find(|it| it.kind() != "await_expression")?;
    let is_alone = statement.kind() == "expression_statement" && is_in_block(statement);
    let is_group = !matches!(&found[1], "it" | "test" | "specify");
    let entry = (body.kind() == "statement_block").then(|| body.start_byte() + 1);
    is_alone.then(|| {
        (
            TestLocation {
                span: statement.byte_range(),
                entry,
                is_group,
                id_parts: Vec::new(),
                feeders: feeders(file, statement),
            },
            title,
        )
    })
}

fn feeders(file: &File, test: Node) -> Vec<Feeder> {
    let mut found = Vec::new();
    let mut add =
        |statement: Node, feeds: Node| found.push(Feeder { span: statement.byte_range(), feeds: feeds.byte_range() });
    loops_around(file, test).into_iter().for_each(|each| add(each, each));

    let mut around = std::iter::successors(test.parent(), Node::parent);
    let declaring = around.find(|it| matches!(it.kind(), "function_declaration" | "variable_declarator"));
    if let Some((function, name)) = declaring.and_then(|it| Some((it, it.child_by_field_name("name")?))) {
        let start = format!("{}(", file.text(&name.byte_range()));
        let calls = descendants(file.parsed.root_node()).into_iter().filter(|it| is_in_block(*it));
        for call in calls.filter(|it| it.kind() == "expression_statement") {
            if file.bytes[call.byte_range()].starts_with(start.as_bytes()) {
                add(call, function);
            }
        }
    }
    found
}

fn loops_around<'a>(file: &File, test: Node<'a>) -> Vec<Node<'a>> {
    let is_loop =
        |node: &Node| match (node.kind(), node.named_child(0).and_then(|it| it.child_by_field_name("function"))) {
            ("for_statement" | "for_in_statement", _) => true,
            ("expression_statement", Some(callee)) => {
                pattern!(r"\.(forEach|map)$").is_match(&file.text(&callee.byte_range()))
            }
            _ => false,
        };
    std::iter::successors(test.parent(), Node::parent).filter(|it| is_in_block(*it) && is_loop(it)).collect()
}

fn is_in_block(statement: Node) -> bool {
    statement.parent().is_some_and(|it| matches!(it.kind(), "program" | "statement_block"))
}

#[test]
fn the_cases_of_a_hidden_test_go_with_it() {
    let source = "function reads(text) {\n  it(text, () => {});\n}\nreads('secret');\n\
        ['secret'].forEach((text) => {\n  it(text, () => {});\n});\n\
        for (const text of ['open']) {\n  it('a', () => {});\n  it('b', () => {});\n}\n";
    let (file, _) = File::read("a.test.js", &source.as_bytes().into()).unwrap();
    let (left, has_tests) = TestLocation::hide(&file, &of(&file), &[0, 1, 2].into());
    let expected = "function reads(text) {\n}\nfor (const text of ['open']) {\n  it('b', () => {});\n}\n";
    assert_eq!((String::from_utf8(left).unwrap().as_str(), has_tests), (expected, true));
}
