//! Reads Java's tests as scripts, one for each row of a parameterised test. A helper that asserts is
//! written out where it is called, since a method cannot hold another.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::{assertions, parameters};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::suite::scripts::{self, Script, Step, field, parts};
use crate::language::syntax::File;

const MAX_SUPERCLASSES: usize = 6;
/// How deep helpers are followed into other helpers.
const MAX_DEPTH: usize = 4;

/// A test class with what it inherits.
struct Lineage<'a> {
    /// The class's own file comes first.
    files: Vec<&'a File>,
    tests: &'a Tree,
}

/// The scripts of the tests that have one of these ids. `tests` has the tests' other files.
pub fn of(file: &File, ids: &[String], tests: &Tree) -> Vec<Script> {
    let inherited =
        std::iter::successors(superclass(file, tests), |class| superclass(class, tests));
    let inherited: Vec<_> = inherited.take(MAX_SUPERCLASSES).collect();
    let lineage = Lineage {
        files: std::iter::once(file).chain(&inherited).collect(),
        tests,
    };

    let start = format!("{}::", file.path);
    let titles = ids
        .iter()
        .filter_map(|id| id.strip_prefix(&start)?.split_once("()"));
    let mut wanted: BTreeSet<_> = titles
        .filter_map(|(title, _)| title.rsplit('.').next())
        .collect();
    let mut found = Vec::new();
    for holder in &lineage.files {
        for test in super::tests(holder) {
            if wanted.remove(&*field(holder, test, "name")) {
                // A program goes into the class that declares the test, and runs on the one that has it.
                let frame = format!("{}@{}", holder.path, file.path);
                let script = |steps| Script {
                    frame: frame.clone(),
                    definitions: Vec::new(),
                    steps,
                };
                found.extend(lineage.cases(holder, test).into_iter().map(script));
            }
        }
    }
    found
}

impl Lineage<'_> {
    fn cases(&self, file: &File, test: Node) -> Vec<Vec<Step>> {
        let mut statements = self.statements(file, test, 0);
        let expects_error =
            pattern!(r"@Test *\([^)]*expected").is_match(&super::modifiers(file, test));
        if expects_error && let Some(last) = statements.last_mut() {
            *last = format!("showError(() -> {{ {last} }});");
        }
        let own = parameters::of(file, test);
        let rows = parameters::rows(file, test).into_iter();
        rows.map(|row| steps(&parameters::bound(&own, &row, &statements)))
            .collect()
    }

    fn statements(&self, file: &File, method: Node, depth: usize) -> Vec<String> {
        let rewrite = |node: Node| {
            assertions::shown(file, node).or_else(|| self.written_out(file, node, depth))
        };
        let body = method
            .child_by_field_name("body")
            .map(parts)
            .unwrap_or_default();
        let texts = body
            .into_iter()
            .map(|statement| scripts::rewritten(file, statement, &rewrite));
        texts.filter(|text| !text.is_empty()).collect()
    }

    /// What a call of a helper shows, if the statement is one.
    fn written_out(&self, file: &File, statement: Node, depth: usize) -> Option<String> {
        let is_call = |node: &Node| {
            statement.kind() == "expression_statement" && node.kind() == "method_invocation"
        };
        let node = statement
            .named_child(0)
            .filter(|node| is_call(node) && depth < MAX_DEPTH)?;
        let call = assertions::chain(file, node).pop()?;
        let other = self.class_of_helper(file, &field(file, node, "object"), &call.name);
        let mut homes = vec![file];
        if let Some(other) = &other {
            homes = vec![other];
        } else if matches!(&*field(file, node, "object"), "" | "this" | "super") {
            homes.extend(&self.files);
        } else {
            return None;
        }
        let is_meant = |&(home, method): &(&File, Node)| {
            field(home, method, "name") == call.name
                && parameters::can_take(&parameters::of(home, method), call.arguments.len())
        };
        let mut methods = homes.into_iter().flat_map(|home| {
            super::methods(home)
                .into_iter()
                .map(move |method| (home, method))
        });
        let (home, helper) = methods.find(is_meant)?;
        if !pattern!(r"\b(assert|fail\(|check|verify)").is_match(&field(home, helper, "body")) {
            return None;
        }

        let own = parameters::of(home, helper);
        if let Some(position) = own
            .iter()
            .position(|parameter| parameter.name.starts_with("actual"))
        {
            return Some(format!("show({});", call.arguments.get(position)?));
        }
        let statements = parameters::bound(
            &own,
            &call.arguments,
            &self.statements(home, helper, depth + 1),
        );
        let text = statements.join("\n");
        let is_alone = statements.len() == 1;
        let shows = pattern!(r"\bshow(Error)?\(").is_match(&text);
        shows.then(|| {
            if is_alone {
                text
            } else {
                format!("{{\n    {}\n}}", text.replace('\n', "\n    "))
            }
        })
    }

    /// The file of a static helper, by the class before its name or by its import.
    fn class_of_helper(&self, file: &File, object: &str, name: &str) -> Option<File> {
        let imports = file
            .imports
            .keys()
            .map(|&(start, end)| file.text(&(start..end)));
        let mut classes = imports.filter_map(|import| {
            let class = import
                .strip_suffix(&format!(".{name};"))?
                .rsplit('.')
                .next()?;
            Some(class.to_owned())
        });
        let class = if object.is_empty() {
            classes.next()?
        } else {
            object.to_owned()
        };
        class_named(&class, file, self.tests)
    }
}

fn superclass(file: &File, tests: &Tree) -> Option<File> {
    let mut classes = parts(file.parsed.root_node()).into_iter();
    let declared = classes.find_map(|class| class.child_by_field_name("superclass"))?;
    let declared = file.text_of(declared);
    class_named(
        &pattern!(r"(\w+)\s*(<|$)").captures(&declared)?[1],
        file,
        tests,
    )
}

/// Of namesakes, the one nearest to the file that names it.
fn class_named(name: &str, near: &File, tests: &Tree) -> Option<File> {
    let ending = format!("/{name}.java");
    let closeness = |path: &str| {
        path.bytes()
            .zip(near.path.bytes())
            .take_while(|(one, other)| one == other)
            .count()
    };
    let namesakes = tests
        .iter()
        .filter(|(path, _)| path.ends_with(&ending) && *path != near.path);
    let (path, entry) = namesakes.max_by_key(|(path, _)| closeness(path))?;
    Some(File::read(path, &entry.bytes)?.0)
}

fn steps(statements: &[String]) -> Vec<Step> {
    let step = |text: &String| {
        let source = format!("class A {{ void f() {{ {text}\n}} }}");
        let (file, functions) = File::read("A.java", &source.as_bytes().into())?;
        let first = parts(file.node(&functions.first()?.body))
            .into_iter()
            .next()?;
        let defines = super::declared(&file, first);
        Some(Step::new(text.clone(), defines))
    };
    statements.iter().filter_map(step).collect()
}

#[test]
fn rows_and_inherited_helpers_show_values_and_no_expected_one_is_left() {
    let base = "abstract class Base { void gives(String text, String wanted) { assertThat(eval(text)).isEqualTo(wanted); } }";
    let own = r#"import org.junit.jupiter.api.Test;
class ATest extends Base {
    @ParameterizedTest @CsvSource(delimiter = ':', value = {"1, 2 : 3", "'a:b' : c"})
    void adds(String sum, String total) { gives(sum, total); }
    @Test void refuses() {
        Span span = Span.of(2);
        assertEquals(7, span.size(), "a message");
        try { span.cut(-1); fail(); } catch (Exception expected) {}
    }
}"#;
    let tree = Tree::of(&[("t/Base.java", base), ("t/ATest.java", own)]);
    let (file, _) = File::read("t/ATest.java", &own.as_bytes().into()).unwrap();
    let ids = ["t/ATest.java::adds()[2]", "t/ATest.java::refuses()"].map(String::from);
    let text =
        |script: &Script| Vec::from_iter(script.steps.iter().map(|step| &*step.text)).join(" ");
    let expected = [
        "show(eval(\"1, 2\"));",
        "show(eval(\"a:b\"));",
        "Span span = Span.of(2); show(span.size()); showError(() -> { span.cut(-1); });",
    ];
    assert_eq!(
        Vec::from_iter(of(&file, &ids, &tree).iter().map(text)),
        expected
    );
}
