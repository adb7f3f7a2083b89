//! Reads Go's tests and examples as scripts, one for each row of a table and each subtest.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::layout::package_of;
use super::{assertions, names, statements_of, tables};
use crate::base::text::{self, pattern};
use crate::base::tree::{Tree, folder_of};
use crate::language::suite::scripts::{self, Script, Step, field, parts};
use crate::language::syntax::{File, descendants};

/// The scripts of the tests that have one of these ids. `tests` has the tests' other files.
pub fn of(file: &File, ids: &[String], tests: &Tree) -> Vec<Script> {
    let helpers = asserting_helpers(file, tests);
    let mut found = Vec::new();
    for test in super::tests(file) {
        let id = format!("{}::{}", file.path, field(file, test, "name"));
        let Some(body) = test
            .child_by_field_name("body")
            .filter(|_| ids.contains(&id))
        else {
            continue;
        };
        for case in tables::cases(file, body) {
            let mut steps = steps(&case.join("\n")).unwrap_or_default();
            let closures = steps.iter().filter(|step| is_closure(step)).cloned();
            let showing = Vec::from_iter(helpers.iter().cloned().chain(closures));
            scripts::mark_calls_of_helpers(&showing, &mut steps);
            for step in &mut steps {
                step.is_check &= !is_closure(step);
            }
            if steps.iter().any(|step| step.is_check) {
                let used: BTreeSet<_> = steps.iter().flat_map(|step| step.uses.clone()).collect();
                let calls_helper = helpers
                    .iter()
                    .any(|helper| !helper.defines.is_disjoint(&used));
                let definitions = if calls_helper {
                    helpers.clone()
                } else {
                    Vec::new()
                };
                found.push(Script {
                    frame: file.path.clone(),
                    definitions,
                    steps,
                });
            }
        }
    }
    found
}

fn is_closure(step: &Step) -> bool {
    pattern!(r"^\w+ := func\(").is_match(&step.text)
}

/// A program gets its own copy of each function that takes the test and asserts, as a closure that
/// shows. Each comes behind those that it calls.
fn asserting_helpers(file: &File, tests: &Tree) -> Vec<Step> {
    let package = package_of(&text::lossy(&file.bytes));
    let mut waiting = Vec::new();
    for (path, entry) in tests.iter() {
        let is_neighbour = folder_of(path) == folder_of(&file.path) && path.ends_with("_test.go");
        if is_neighbour
            && package_of(&text::lossy(&entry.bytes)) == package
            && let Some((neighbour, _)) = File::read(path, &entry.bytes)
        {
            let functions = parts(neighbour.parsed.root_node()).into_iter();
            waiting.extend(functions.filter_map(|function| closure(&neighbour, function)));
        }
    }
    let mut helpers = Vec::<Step>::new();
    loop {
        scripts::mark_calls_of_helpers(&helpers, &mut waiting);
        let showing = waiting.iter().filter(|step| step.is_check);
        let unplaced: BTreeSet<_> = showing.flat_map(|step| step.defines.clone()).collect();
        let count = helpers.len();
        helpers.extend(
            waiting.extract_if(.., |step| step.is_check && step.uses.is_disjoint(&unplaced)),
        );
        if helpers.len() == count {
            return helpers;
        }
    }
}

fn closure(file: &File, function: Node) -> Option<Step> {
    let parameters = field(file, function, "parameters");
    let is_helper = function.kind() == "function_declaration"
        && pattern!(r"testing\.TB?\b").is_match(&parameters)
        && function.child_by_field_name("type_parameters").is_none()
        && !super::is_test(file, function);
    let start = function
        .child_by_field_name("parameters")
        .filter(|_| is_helper)?
        .start_byte();
    let name = field(file, function, "name");
    steps(&format!(
        "{name} := func{}",
        file.text(&(start..function.end_byte()))
    ))?
    .pop()
}

/// The statements of some code, with its assertions as calls of `show`.
fn steps(code: &str) -> Option<Vec<Step>> {
    let asserting = as_function(code)?;
    let rewrite = |statement| {
        scripts::spliced(&asserting, statement, &|node| {
            assertions::shown(&asserting, node)
        })
    };
    let showing = Vec::from_iter(body(&asserting).into_iter().map(rewrite));
    let showing = as_function(&showing.join("\n"))?;

    let mut steps = Vec::new();
    let mut used = BTreeSet::new();
    for (count, statement) in body(&showing).into_iter().rev().enumerate() {
        let text = without_unused_names(&showing, statement);
        let text = pattern!(r"(?m)^\t+\n").replace_all(&text, "").into_owned();
        let step = Step::new(text, names::declared(&showing, statement));
        let only_declares =
            pattern!(r"^(var row|row[A-Z]|(want|expected)\w* :=|[^(]*$|\w+ := (\[|map\[)|var \w+ = (\[|map\[))")
                .is_match(&step.text);
        let is_idle = count > 0
            && only_declares
            && !step.defines.is_empty()
            && step.defines.is_disjoint(&used);
        if !is_idle {
            used.extend(step.uses.clone());
            steps.push(step);
        }
    }
    steps.reverse();
    Some(steps)
}

fn as_function(code: &str) -> Option<File> {
    let source = format!("package p\nfunc f() {{\n{code}\n}}\n");
    Some(File::read("case.go", &source.as_bytes().into())?.0)
}

fn body(file: &File) -> Vec<Node<'_>> {
    let function = file.parsed.root_node().named_child(1);
    let block = function.and_then(|function| function.child_by_field_name("body"));
    block.map(statements_of).unwrap_or_default()
}

/// The compiler refuses a variable that only a failure's message used. Those of the statement itself
/// are the runner's to see to, since only it knows the rest of the program.
fn without_unused_names(file: &File, statement: Node) -> String {
    let mut edits = Vec::new();
    for declaration in descendants(statement).into_iter().skip(1) {
        let left = declaration.child_by_field_name("left");
        let Some((left, right)) = left.zip(declaration.child_by_field_name("right")) else {
            continue;
        };
        let count = names::declared_nodes(declaration).len();
        let unused = if count > 0 {
            names::unused(file, declaration)
        } else {
            continue;
        };
        let is_statement = declaration
            .parent()
            .is_some_and(|list| list.kind() == "statement_list");
        if unused.len() < count {
            edits.extend(
                unused
                    .iter()
                    .map(|name| (name.byte_range(), "_".to_owned())),
            );
        } else if is_statement && !file.text_of(right).contains('(') {
            edits.push((declaration.byte_range(), String::new()));
        } else if declaration.kind() == "range_clause" {
            edits.push((left.start_byte()..right.start_byte(), "range ".into()));
        } else {
            edits.push((
                left.start_byte()..right.start_byte(),
                vec!["_"; count].join(", ") + " = ",
            ));
        }
    }
    let start = statement.start_byte();
    let within = edits
        .into_iter()
        .map(|(span, text)| (span.start - start..span.end - start, text));
    text::lossy(&text::splice(
        &file.bytes[statement.byte_range()],
        within.collect(),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The statements of each script of `TestA`, behind its helpers.
    fn programs(code: &str) -> Vec<String> {
        let tree = Tree::of(&[("a_test.go", &format!("package a\n{code}"))]);
        let (file, _) = File::read("a_test.go", &tree.entry("a_test.go").unwrap().bytes).unwrap();
        let text = |script: Script| {
            let steps = script.definitions.into_iter().chain(script.steps);
            Vec::from_iter(steps.map(|step| step.text)).join("\n")
        };
        of(&file, &["a_test.go::TestA".into()], &tree)
            .into_iter()
            .map(text)
            .collect()
    }

    #[test]
    fn each_row_of_a_table_is_a_script_without_its_expected_values() {
        let code = r#"func TestA(t *testing.T) {
	tests := []struct { in string; limit int64; out []int; fails bool }{
		{"a", 2, []int{7}, false},
		{in: "b", fails: true},
	}
	for i, tc := range tests {
		tc := tc
		t.Run(tc.in, func(t *testing.T) {
			got, err := Parse(tc.in, tc.limit)
			if tc.fails && err == nil {
				t.Fatalf("%d", i)
			} else if !tc.fails && err != nil {
				t.Fatal(err)
			}
			if !reflect.DeepEqual(tc.out, got) {
				t.Error(got)
			}
		})
	}
}"#;
        let expected = [
            "var rowLimit int64 = 2\ngot, err := Parse(\"a\", rowLimit)\nshow(err)\nshow(got)",
            "var rowLimit int64\ngot, err := Parse(\"b\", rowLimit)\nshow(err)\nshow(got)",
        ];
        assert_eq!(programs(code), expected);
    }

    #[test]
    fn libraries_helpers_and_initializers_show_the_values_of_the_code() {
        let code = r#"func has(t *testing.T, list List, want int) {
	for i, item := range list.Items() {
		if item != want { t.Errorf("%d", i) }
	}
}
func TestA(t *testing.T) {
	is := assert.New(t)
	is.Equal(Option[int]{value: 1}, Some(1))
	if got, want := New(1).Size(), 1; got != want { t.Error(got) }
	if v, ok := New(1).Get(0); v != 1 { t.Error(ok) }
	has(t, New(2), 2)
}"#;
        let expected = "has := func(t *testing.T, list List, want int) {\n\tfor _, item := range list.Items() {\n\t\tshow(item)\n\t}\n}\n\
                        show(Some(1))\nshow(New(1).Size())\n{ v, _ := New(1).Get(0); show(v) }\nhas(t, New(2), 2)";
        assert_eq!(programs(code), [expected]);
    }
}
