//! Java, with Maven's layout and dependencies, on JUnit 4 or 5 or TestNG.
//!
//! The runner calls `javac` itself. So no plugin refuses an edited tree, and a build takes seconds.

mod assertions;
mod layout;
mod parameters;
mod reactor;
mod scripts;

use std::collections::BTreeSet;

use anyhow::Result;
use tree_sitter::Node;

use super::suite::scripts::{Script, field, parts};
use super::suite::{Branch, ProjectFiles, Standing, SuiteLanguage, TestLocation};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::graph::Role;
use crate::language::answers::statements::{self, Statement};
use crate::language::change::LineForms;
use crate::language::interfaces::Wording;
use crate::language::syntax::{File, Function, ancestors, descendants, mask};

pub struct Java;

impl SuiteLanguage for Java {
    fn manifest(&self) -> &'static str {
        "pom.xml"
    }

    fn languages(&self) -> &'static [&'static str] {
        &["java"]
    }

    fn read(&self, tree: &Tree) -> Result<ProjectFiles> {
        layout::read(tree)
    }

    fn describe(&self, file: &File, function: &Function) -> Option<Standing> {
        let node = file.node(&function.whole);
        let class = ancestors(node).find(|above| is_type(*above))?;
        let modifiers = modifiers(file, node);
        let is_visible = |modifiers: &str| pattern!(r"\b(public|protected)\b").is_match(modifiers);
        let is_direct_member = node.parent()?.parent()?.kind() != "object_creation_expression";
        let is_in_sight = is_direct_member && is_visible(&self::modifiers(file, class));
        // Serialisation and frameworks call these without naming them.
        let is_called_unnamed = modifiers.contains('@')
            || pattern!("^(read|write)(Object|Resolve|Replace)").is_match(&function.name);
        let role = if is_visible(&modifiers) || class.kind() == "interface_declaration" {
            if is_in_sight {
                Role::Public
            } else {
                Role::Special
            }
        } else if is_called_unnamed {
            Role::Special
        } else {
            Role::Private
        };
        Some(Standing {
            owner: Some(field(file, class, "name")),
            role,
        })
    }

    fn can_call(&self, path: &str, home: &File, function: &Function) -> bool {
        path == home.path || !modifiers(home, home.node(&function.whole)).contains("private")
    }

    /// Subclasses may override the tests of an abstract class, so those have to stay.
    fn test_locations(&self, file: &File) -> Vec<TestLocation> {
        let mut locations = Vec::new();
        for test in tests(file) {
            let name = field(file, test, "name");
            let classes: Vec<_> = ancestors(test).filter(|above| is_type(*above)).collect();
            let is_needed = classes
                .iter()
                .any(|class| modifiers(file, *class).contains("abstract"))
                || modifiers(file, test).contains("@Override")
                || is_called(file, &name);
            if !is_needed {
                let inner = classes
                    .iter()
                    .rev()
                    .skip(1)
                    .map(|class| field(file, *class, "name") + ".");
                locations.push(TestLocation {
                    span: file.start_of_comments(test.start_byte())..test.end_byte(),
                    entry: None,
                    is_group: false,
                    // The id of a later invocation ends in its number.
                    id_parts: vec![
                        format!("{}::{}{name}()", file.path, inner.collect::<String>()),
                        String::new(),
                    ],
                    feeders: Vec::new(),
                });
            }
        }
        locations
    }

    fn only_asserts(&self, name: &str, text: &str) -> bool {
        name.starts_with("assert")
            && pattern!(r"(?s)\{.*(AssertionError|\bassert[A-Z]\w*\()").is_match(text)
    }

    /// Only a private member is known to serve no other file.
    fn statement(&self, file: &File, node: Node) -> Option<Statement> {
        let (gives, role) = match node.kind() {
            "method_declaration" => statements::definition(file, node),
            "field_declaration" => (declared(file, node), statements::Role::Data),
            _ => return None,
        };
        let modifiers = modifiers(file, node);
        let span = file.start_of_comments(node.start_byte())..node.end_byte();
        (modifiers.contains("private") && !modifiers.contains('@')).then_some(Statement {
            span,
            gives,
            role,
        })
    }

    fn line_forms(&self) -> LineForms {
        LineForms {
            definition: pattern!(
                r"^(?:(?:public|final|abstract)\s+)*(?:class|enum|interface|record)\s+(\w+)"
            ),
            // A path starts with a domain, and any later part may be the name.
            import: pattern!(r"^import (?:static )?\w+\.([\w.]+)\*?;"),
            test: pattern!(r"^\s*@Test\b"),
        }
    }

    fn needs_every_file(&self) -> bool {
        true
    }

    fn max_broken_files(&self) -> usize {
        200
    }

    fn tidy_tests(&self, before: &Tree, workspace: &mut Tree) {
        mask::drop_idle_imports(before, workspace);
    }

    /// The grader lays an empty file over a test, and over each test of a module whose code needs more
    /// than `javac`.
    fn give_up(&self, tests: &mut Tree, path: &str) -> bool {
        let module = path
            .split_once("src/main/")
            .map(|(folder, _)| format!("{folder}src/test/"));
        let module = module.filter(|folder| folder != "src/test/");
        let is_meant = |test: &str| {
            test == path
                || module
                    .as_ref()
                    .is_some_and(|folder| test.starts_with(folder))
        };
        let has_code = |test: &str| {
            test.ends_with(".java") && tests.bytes(test).is_some_and(|bytes| !bytes.is_empty())
        };
        let meant = tests.filter(|test| is_meant(test) && has_code(test));
        for test in meant.paths() {
            tests.put(test, "");
        }
        !meant.is_empty()
    }

    fn wording(&self, language: &'static str) -> Wording {
        Wording {
            name: "Java",
            fence: language,
            stub: "throw",
            discarded: "tests, to their resources and to any `pom.xml`",
        }
    }

    fn scripts(&self, file: &File, ids: &[String], tests: &Tree) -> Vec<Script> {
        scripts::of(file, ids, tests)
    }

    fn note(&self, mark: &str) -> String {
        format!("taskmine.Probe.note({mark})")
    }

    fn branch(&self, node: Node) -> Option<Branch> {
        let inner = match node.kind() {
            "if_statement" => node.child_by_field_name("consequence")?,
            "for_statement" | "enhanced_for_statement" | "while_statement" | "catch_clause" => {
                node.child_by_field_name("body")?
            }
            "switch_rule" => parts(node).pop()?,
            "switch_block_statement_group" => {
                let first = parts(node)
                    .into_iter()
                    .find(|part| part.kind() != "switch_label");
                return Some(Branch::Statements(first?.start_byte()));
            }
            _ => return None,
        };
        (inner.kind() == "block").then(|| Branch::Statements(inner.start_byte() + 1))
    }

    fn switch(&self, name: &str) -> String {
        format!("taskmine.Probe.is(\"{name}\")")
    }

    fn nudged(
        &self,
        file: &File,
        division: Node,
        up: &str,
        down: &str,
    ) -> Option<(String, String)> {
        // The syntax tells a type only by a literal or a cast.
        let is_float =
            |side| pattern!(r"^\d+\.\d+$|^\(double\)").is_match(&field(file, division, side));
        let factor = format!(" * ({up} ? 1 + 1e-15 : {down} ? 1 - 1e-15 : 1))");
        (is_float("left") || is_float("right")).then(|| ("(".into(), factor))
    }

    fn stubs(&self, file: &File, function: &Function) -> Vec<(&'static str, String)> {
        let (nothing, constant) = match &*field(file, file.node(&function.whole), "type") {
            "void" => ("", ""),
            "boolean" => ("false", "true"),
            "byte" | "short" | "char" | "int" | "long" | "float" | "double" => ("0", "1"),
            "String" => ("null", "\"x\""),
            _ => ("null", "null"),
        };
        vec![("nothing", nothing.into()), ("constant", constant.into())]
    }
}

/// The version of Java that a Maven project is written for, or nothing.
pub fn least_version(tree: &Tree) -> String {
    let reactor = reactor::Reactor::read(tree);
    reactor
        .map(|reactor| reactor.least_version(&[""].into()))
        .unwrap_or_default()
}

pub fn is_built_by_gradle(tree: &Tree) -> bool {
    tree.paths()
        .any(|path| pattern!(r"^([^/]+/)?(build|settings)\.gradle(\.kts)?$").is_match(path))
}

fn is_type(node: Node) -> bool {
    pattern!("^(class|interface|enum|record)_declaration$").is_match(node.kind())
}

/// The annotations and keywords of a declaration.
fn modifiers(file: &File, declaration: Node) -> String {
    let first = declaration
        .named_child(0)
        .filter(|first| first.kind() == "modifiers");
    first.map(|first| file.text_of(first)).unwrap_or_default()
}

/// The test methods of a file. In JUnit 3, and under TestNG's annotation of a class, they have no mark.
fn tests(file: &File) -> Vec<Node<'_>> {
    let is_test = |method: &Node| {
        let modifiers = modifiers(file, *method);
        let is_plain_test = modifiers == "public"
            && field(file, *method, "type") == "void"
            && pattern!("^(test|should)").is_match(&field(file, *method, "name"));
        is_plain_test
            || pattern!(r"@([\w.]+\.)?(Test|ParameterizedTest|RepeatedTest|TestFactory)\b")
                .is_match(&modifiers)
    };
    methods(file).into_iter().filter(is_test).collect()
}

/// The methods that have a body, and are not a part of another.
fn methods(file: &File) -> Vec<Node<'_>> {
    let is_method = |node: Node| node.kind() == "method_declaration";
    let mut nodes = descendants(file.parsed.root_node());
    nodes.retain(|node| {
        is_method(*node)
            && node.child_by_field_name("body").is_some()
            && !ancestors(*node).any(is_method)
    });
    nodes
}

/// A test is often named after the method that it calls on an object.
fn is_called(file: &File, name: &str) -> bool {
    let mut mentions = file.mentions.iter();
    mentions.any(|(word, at)| {
        word == name
            && !file.bytes[..*at].ends_with(b".")
            && file.bytes[at + name.len()..].starts_with(b"()")
    })
}

/// The names that a declaration of variables, fields or a class gives.
fn declared(file: &File, statement: Node) -> BTreeSet<String> {
    let declarators = parts(statement)
        .into_iter()
        .filter(|part| part.kind() == "variable_declarator");
    let named = declarators.chain(is_type(statement).then_some(statement));
    named.map(|node| field(file, node, "name")).collect()
}
