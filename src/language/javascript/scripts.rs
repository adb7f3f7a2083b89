//! Reads a test file as scripts. The assertions of all six runners become calls of `show`.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::locations;
use crate::base::text::pattern;
use crate::language::suite::TestLocation;
use crate::language::suite::scripts::{self, Script, Step};
use crate::language::syntax::{File, descendants};

struct Reader<'a> {
    file: &'a File,
    locations: Vec<TestLocation>,
    /// The tests whose scripts are wanted, by their first bytes.
    wanted: Vec<usize>,
}

/// The scripts of the tests that have one of these ids.
pub fn of(file: &File, ids: &[String]) -> Vec<Script> {
    let locations = locations::of(file);
    let is_wanted = |test: &&TestLocation| ids.iter().any(|id| test.fit(id).is_some());
    let wanted = locations.iter().filter(is_wanted);
    let reader = Reader {
        file,
        wanted: wanted.map(|test| test.span.start).collect(),
        locations,
    };
    let mut found = Vec::new();
    reader.read(file.parsed.root_node(), Vec::new(), Vec::new(), &mut found);
    found
}

impl Reader<'_> {
    /// Adds the script of a block, and those of the tests within it. `steps` lead up to the block.
    fn read(
        &self,
        block: Node,
        mut definitions: Vec<Step>,
        mut steps: Vec<Step>,
        found: &mut Vec<Script>,
    ) {
        let statements: Vec<_> = block.named_children(&mut block.walk()).collect();
        let is_definition = |node: &Node| {
            node.kind().contains("function")
                || (block.kind() == "program" && node.kind().ends_with("declaration"))
        };
        let declared = statements.iter().copied().filter(is_definition);
        definitions.extend(declared.filter_map(|node| self.step(node)));
        for &statement in statements.iter().filter(|node| !is_definition(node)) {
            if let Some(body) = self.body_of_test(statement) {
                let setup = steps.iter().filter(|step| !step.is_check).cloned();
                if self.holds_wanted(statement) {
                    self.read(body, definitions.clone(), setup.collect(), found);
                }
            } else if let Some(body) = self.body_of_setup(statement) {
                let inner: Vec<_> = body.named_children(&mut body.walk()).collect();
                steps.extend(inner.into_iter().filter_map(|node| self.step(node)));
            } else if block.kind() != "program" || statement.kind() != "import_statement" {
                steps.extend(self.step(statement));
            }
        }
        scripts::mark_calls_of_helpers(&definitions, &mut steps);
        if steps.iter().any(|step| step.is_check) {
            found.push(Script {
                frame: self.file.path.clone(),
                definitions,
                steps,
            });
        }
    }

    fn holds_wanted(&self, statement: Node) -> bool {
        let span = statement.byte_range();
        self.wanted.iter().any(|start| span.contains(start))
    }

    fn body_of_test<'t>(&self, statement: Node<'t>) -> Option<Node<'t>> {
        let span = statement.byte_range();
        let entry = self
            .locations
            .iter()
            .find(|test| test.span == span)?
            .entry?;
        let mut blocks = descendants(statement).into_iter();
        blocks.find(|node| node.kind() == "statement_block" && node.start_byte() + 1 == entry)
    }

    fn body_of_setup<'t>(&self, statement: Node<'t>) -> Option<Node<'t>> {
        let start = pattern!(r"^(\w+\.)?before(Each|All)?\(");
        start.find(&self.file.text_of(statement))?;
        let mut nodes = descendants(statement).into_iter();
        nodes.find(|node| node.kind() == "statement_block")
    }

    fn step(&self, statement: Node) -> Option<Step> {
        let text = scripts::rewritten(self.file, statement, &|node| self.rewrite(node));
        let is_idle =
            pattern!(r#"^(;?$|/[/*]|['"]use strict|export\b|(\w+\.)?after(Each|All)?\()"#);
        if is_idle.is_match(&text) {
            return None;
        }
        // Steps from several scopes come to stand in one, where only `var` may be repeated.
        let text = pattern!(r"^(const|let)\b").replace(&text, "var");
        let text = pattern!(r"^return\b").replace(&text, "await");
        let ending = if text.ends_with([';', '}']) { "" } else { ";" };
        // Without its semicolon, a step could run on into the next.
        let ending = if text.starts_with("var") && text.ends_with('}') {
            ";"
        } else {
            ending
        };
        Some(Step::new(format!("{text}{ending}"), self.names(statement)))
    }

    /// The names that a statement declares.
    fn names(&self, statement: Node) -> BTreeSet<String> {
        let children: Vec<_> = statement.named_children(&mut statement.walk()).collect();
        let declarators = children
            .iter()
            .filter(|node| node.kind() == "variable_declarator");
        let holders = declarators.chain([&statement]);
        let targets = holders.filter_map(|node| node.child_by_field_name("name"));
        let names = targets.flat_map(descendants).filter(|node| {
            node.kind().contains("identifier") && node.kind() != "property_identifier"
        });
        names.map(|name| self.file.text_of(name)).collect()
    }

    fn rewrite(&self, node: Node) -> Option<String> {
        let inner = |node: Node| scripts::spliced(self.file, node, &|node| self.rewrite(node));
        if node.kind() != "expression_statement" {
            let is_arrow_body = node.parent()?.kind() == "arrow_function";
            return is_arrow_body.then(|| self.shown(node))?;
        }
        // A test within a loop stays there, as a plain block.
        if let Some(body) = self.body_of_test(node) {
            return Some(inner(body));
        }
        let is_bookkeeping = pattern!(r"^(\w{0,3}t\d?|test|assert)\.(plan|end|comment|teardown)\(");
        if is_bookkeeping.is_match(&self.file.text_of(node)) {
            return Some(";".into());
        }
        let expression = node.named_child(0)?;
        let awaited = expression.named_child(0);
        let is_awaited = expression.kind() == "await_expression";
        let shown = self.shown(awaited.filter(|_| is_awaited).unwrap_or(expression))?;
        Some(format!(
            "{}{shown};",
            if is_awaited { "await " } else { "" }
        ))
    }

    /// An assertion as a call of `show`.
    fn shown(&self, assertion: Node) -> Option<String> {
        // The innermost call of a chain is `expect(...)` or the assertion itself.
        let chain = std::iter::successors(Some(assertion), |node| {
            let callee = node.child_by_field_name("function");
            callee.or(node.child_by_field_name("object"))
        });
        let call = chain
            .filter(|node| node.kind() == "call_expression")
            .last()?;
        let callee = self.file.text_of(call.child_by_field_name("function")?);
        let arguments = self.arguments(call);
        if callee == "expect" {
            let matcher = self.file.text(&(call.end_byte()..assertion.end_byte()));
            return Some(of_matcher(
                arguments.first()?,
                &matcher,
                &self.arguments(assertion),
            ));
        }
        let method = pattern!(r"^(?:(?:assert\w*|\w{0,3}t\d?|test|tap)\.)*(?:strict\.)?(\w+)$");
        let is_bare = !callee.contains('.');
        let method = method.captures(&callee).filter(|_| call == assertion)?;
        of_method(&method[1], is_bare, &arguments)
    }

    fn arguments(&self, call: Node) -> Vec<String> {
        let Some(list) = call.child_by_field_name("arguments") else {
            return Vec::new();
        };
        let arguments: Vec<_> = list.named_children(&mut list.walk()).collect();
        let values = arguments
            .into_iter()
            .filter(|node| node.kind() != "comment");
        values
            .map(|node| scripts::spliced(self.file, node, &|node| self.rewrite(node)))
            .collect()
    }
}

/// `assert.METHOD(...)` and `t.METHOD(...)`. A bare name may be the project's own, unless it is a
/// long one.
fn of_method(method: &str, is_bare: bool, arguments: &[String]) -> Option<String> {
    if is_bare && !pattern!(r"^(assert|\w+Equal|throws)$").is_match(method) {
        return None;
    }
    let equalities = pattern!(r"(?i)^((is)?(deep)?(strict|loose)?(equals?|same)|is|eql|match)$");
    let first = arguments.first().map(String::as_str).unwrap_or_default();
    Some(match method {
        "fail" | "pass" => format!("show('{method}')"),
        "ok" | "notOk" | "true" | "false" | "assert" | "ifError" | "error" | "isTrue"
        | "isFalse" => {
            format!("show(Boolean({first}))")
        }
        "throws" | "doesNotThrow" | "rejects" | "doesNotReject" => format!("showError({first})"),
        _ if equalities.is_match(method) => format!("show({})", scripts::actual(arguments)?),
        _ if method.starts_with("not") => format!("show(({first}) === ({}))", arguments.get(1)?),
        _ => return None,
    })
}

/// `expect(VALUE)` with the matchers that follow it.
fn of_matcher(value: &str, matcher: &str, arguments: &[String]) -> String {
    let name = matcher.split('(').next().unwrap_or_default().to_lowercase();
    let has = |part: &str| name.contains(part);
    let value = if has("resolves") {
        format!("await {value}")
    } else {
        value.to_owned()
    };
    let other = arguments.first().map_or("undefined", String::as_str);
    if has("throw") || has("rejects") {
        format!("showError({value})")
    } else if has("truthy") || has("falsy") || has(".ok") {
        format!("show(Boolean({value}))")
    } else if has("defined") || has("exist") {
        format!("show(({value}) === undefined)")
    } else if has("instanceof") {
        format!("show(({value}) instanceof {other})")
    } else if has("length") {
        format!("show(({value}).length)")
    } else if name.ends_with("contain") || name.ends_with("include") {
        format!("show(({value}).includes({other}))")
    } else {
        format!("show({value})")
    }
}

#[test]
fn assertions_show_their_values_and_no_expected_one_is_left() {
    let source = "const { sum } = require('..')\ndescribe('sum', () => {\n  let table\n  \
                  beforeEach(() => { table = [1, 2] })\n  it('adds', (t) => {\n    t.plan(3)\n    \
                  t.equal(3, sum(table), 'three')\n    expect(sum([4])).not.toBe(77)\n    \
                  assert.throws(() => sum(), /77/)\n  })\n  it('other', () => { t.ok(1) })\n})\n";
    let (file, _) = File::read("a.test.js", &source.as_bytes().into()).unwrap();
    let scripts = of(&file, &["a.test.js::sum > adds".into()]);
    let texts = |steps: &[Step]| Vec::from_iter(steps.iter().map(|step| step.text.clone()));
    let expected = [
        "var table;",
        "table = [1, 2];",
        "show(sum(table));",
        "show(sum([4]));",
        "showError(() => sum());",
    ];
    assert_eq!(scripts.len(), 1);
    assert_eq!(texts(&scripts[0].steps), expected);
    assert_eq!(
        texts(&scripts[0].definitions),
        ["var { sum } = require('..');"]
    );
}
