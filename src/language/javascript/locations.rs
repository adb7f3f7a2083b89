//! Finds the calls that declare tests. All six runners spell them nearly alike.

use tree_sitter::Node;

use crate::base::text::pattern;
use crate::language::suite::TestLocation;
use crate::language::suite::location::Feeder;
use crate::language::syntax::{File, ancestors, descendants};

/// A placeholder for a part of a title that is known only when the test runs.
const ANY: &str = "\0";

pub fn of(file: &File) -> Vec<TestLocation> {
    // Each location with its full title, which starts with the titles of the groups around it.
    let mut found: Vec<(TestLocation, String)> = Vec::new();
    for call in descendants(file.parsed.root_node())
        .into_iter()
        .filter(|node| node.kind() == "call_expression")
    {
        let Some((mut location, title)) = declared(file, call) else {
            continue;
        };
        let full_title = match found.iter().rfind(|(outer, _)| outer.holds(&location)) {
            Some((_, outer_title)) => format!("{outer_title} > {title}"),
            None => title,
        };
        location.id_parts.push(format!("{}::", file.path));
        location
            .id_parts
            .extend(full_title.split(ANY).map(String::from));
        found.push((location, full_title));
    }
    found.into_iter().map(|(location, _)| location).collect()
}

/// The test or group that a call declares, still without its id, and its title.
fn declared(file: &File, call: Node) -> Option<(TestLocation, String)> {
    let declaration = pattern!(concat!(
        r"^(?:\w+\.)?(?<name>it|test|specify|describe|suite|context)(\.(only|concurrent|sequential))*",
        r"(?<cases>\.(each|for|skipIf|runIf)\b(?s:.*))?$"
    ));
    let callee = file.text_of(call.child_by_field_name("function")?);
    let parts = declaration.captures(&callee)?;
    let argument_list = call.child_by_field_name("arguments")?;
    let arguments: Vec<_> = argument_list
        .named_children(&mut argument_list.walk())
        .collect();
    let function = arguments
        .iter()
        .skip(1)
        .find(|argument| argument.kind().contains("function"))?;
    let body = function.child_by_field_name("body")?;

    // Only a call that is a statement of its own can be taken out.
    let statement = ancestors(call).find(|above| above.kind() != "await_expression")?;
    if statement.kind() != "expression_statement" || !is_in_block(statement) {
        return None;
    }
    let location = TestLocation {
        span: statement.byte_range(),
        entry: (body.kind() == "statement_block").then(|| body.start_byte() + 1),
        is_group: !matches!(&parts["name"], "it" | "test" | "specify"),
        id_parts: Vec::new(),
        feeders: feeders(file, statement),
    };
    Some((
        location,
        title(file, arguments[0], parts.name("cases").is_some()),
    ))
}

/// The title with [`ANY`] for its escapes and variables. A test with a table of cases has
/// placeholders too.
fn title(file: &File, argument: Node, has_cases: bool) -> String {
    if !matches!(argument.kind(), "string" | "template_string") {
        return ANY.into();
    }
    let unknown = if has_cases {
        pattern!(r"\\.|\$\{[^}]*\}|%\S|\$[\w.#]+")
    } else {
        pattern!(r"\\.|\$\{[^}]*\}")
    };
    let quoted = file.text_of(argument);
    unknown
        .replace_all(&quoted[1..quoted.len() - 1], ANY)
        .into_owned()
}

/// The loops around a test, and the calls of the function that declares it.
fn feeders(file: &File, test: Node) -> Vec<Feeder> {
    let loops = ancestors(test).filter(|&above| is_in_block(above) && is_loop(file, above));
    let mut feeders: Vec<_> = loops
        .map(|each| Feeder {
            span: each.byte_range(),
            feeds: each.byte_range(),
        })
        .collect();

    let declaring = ancestors(test)
        .find(|above| matches!(above.kind(), "function_declaration" | "variable_declarator"));
    if let Some(function) = declaring
        && let Some(name) = function.child_by_field_name("name")
    {
        let call_start = format!("{}(", file.text_of(name));
        for node in descendants(file.parsed.root_node()) {
            let is_statement = node.kind() == "expression_statement" && is_in_block(node);
            if is_statement && file.bytes[node.byte_range()].starts_with(call_start.as_bytes()) {
                feeders.push(Feeder {
                    span: node.byte_range(),
                    feeds: function.byte_range(),
                });
            }
        }
    }
    feeders
}

fn is_loop(file: &File, statement: Node) -> bool {
    match statement.kind() {
        "for_statement" | "for_in_statement" => true,
        "expression_statement" => {
            let callee = statement
                .named_child(0)
                .and_then(|call| call.child_by_field_name("function"));
            callee
                .is_some_and(|callee| pattern!(r"\.(forEach|map)$").is_match(&file.text_of(callee)))
        }
        _ => false,
    }
}

fn is_in_block(statement: Node) -> bool {
    statement
        .parent()
        .is_some_and(|parent| matches!(parent.kind(), "program" | "statement_block"))
}

#[test]
fn the_cases_of_a_hidden_test_go_with_it() {
    let source = "function reads(text) {\n  it(text, () => {});\n}\nreads('secret');\n\
        ['secret'].forEach((text) => {\n  it(text, () => {});\n});\n\
        for (const text of ['open']) {\n  it('a', () => {});\n  it('b', () => {});\n}\n";
    let (file, _) = File::read("a.test.js", &source.as_bytes().into()).unwrap();
    let (left, has_tests) = TestLocation::hide(&file, &of(&file), &[0, 1, 2].into());
    let expected =
        "function reads(text) {\n}\nfor (const text of ['open']) {\n  it('b', () => {});\n}\n";
    assert_eq!(
        (String::from_utf8(left).unwrap().as_str(), has_tests),
        (expected, true)
    );
}
