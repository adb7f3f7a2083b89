//! Go, on `go test`.

mod assertions;
mod layout;
mod names;
mod scripts;
mod tables;

use anyhow::Result;
use tree_sitter::Node;

pub use self::names::is_package_use;
use super::suite::scripts::{Script, field, parts};
use super::suite::{Branch, ProjectFiles, Standing, SuiteLanguage, TestLocation};
use crate::base::text::{self, pattern};
use crate::base::tree::{Tree, folder_of};
use crate::graph::Role;
use crate::language::answers::statements::{self, Statement};
use crate::language::change::LineForms;
use crate::language::interfaces::Wording;
use crate::language::syntax::{File, Function, mask};

/// What notes and switches call. Each package with probes gets a copy.
const PROBES: &str = include_str!("probes.go");

pub struct Go;

impl SuiteLanguage for Go {
    fn manifest(&self) -> &'static str {
        "go.mod"
    }

    fn languages(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn read(&self, tree: &Tree) -> Result<ProjectFiles> {
        layout::read(tree)
    }

    fn describe(&self, file: &File, function: &Function) -> Option<Standing> {
        let receiver = field(file, file.node(&function.whole), "receiver");
        let owner = pattern!(r"(\w+)(\[.*\])?\s*\)$").captures(&receiver);
        let owner = owner.map(|found| found[1].to_owned());
        if owner.is_none() && ["init", "main"].contains(&&*function.name) {
            return None;
        }
        let is_exported = |name: &str| name.starts_with(char::is_uppercase);
        let role = if !is_exported(&function.name) {
            Role::Private
        } else if owner.as_deref().is_none_or(is_exported) {
            Role::Public
        } else {
            // It is there to satisfy an interface, which may be another package's.
            Role::Special
        };
        Some(Standing { owner, role })
    }

    fn can_call(&self, path: &str, home: &File, _: &Function) -> bool {
        folder_of(path) == folder_of(&home.path)
    }

    fn test_locations(&self, file: &File) -> Vec<TestLocation> {
        let mut locations = Vec::new();
        for test in tests(file) {
            let name = field(file, test, "name");
            // A test that another one calls has to stay.
            if file.mentions.iter().all(|(word, _)| *word != name) {
                locations.push(TestLocation {
                    span: file.start_of_comments(test.start_byte())..test.end_byte(),
                    entry: None,
                    is_group: false,
                    // The id of a subtest goes on behind the name.
                    id_parts: vec![format!("{}::{name}", file.path), String::new()],
                    feeders: Vec::new(),
                });
            }
        }
        locations
    }

    fn only_asserts(&self, _: &str, text: &str) -> bool {
        pattern!(r"^[^{]*\btesting\.TB?\b").is_match(text)
    }

    fn statement(&self, file: &File, node: Node) -> Option<Statement> {
        node.parent()
            .filter(|parent| parent.kind() == "source_file")?;
        let (gives, role) = match node.kind() {
            "function_declaration" if !is_test(file, node) => statements::definition(file, node),
            "var_declaration" | "const_declaration" => {
                (names::declared(file, node), statements::Role::Data)
            }
            _ => return None,
        };
        let span = file.start_of_comments(node.start_byte())..node.end_byte();
        let has_effect = gives.contains("_") || gives.contains("init");
        (!has_effect).then_some(Statement { span, gives, role })
    }

    fn line_forms(&self) -> LineForms {
        LineForms {
            definition: pattern!(r"^(?:func|type)\s+(\w+)"),
            // A path starts with a domain, and any later part may be the name.
            import: pattern!(r#"^(?:import)?\s+(?:[\w.]+ )?"[\w-]+\.[\w.-]+/([\w./-]+)"\s*$"#),
            test: pattern!(r"^func Test"),
        }
    }

    /// Golden files are named after their test, or lie in a folder that is.
    fn is_snapshot_of(&self, path: &str, file: &str, test: &TestLocation) -> bool {
        let golden = path.strip_prefix(&format!("{}testdata/", folder_of(file)));
        let name = golden.and_then(|rest| rest.split(['/', '.']).next());
        name.is_some_and(|name| test.id_parts[0] == format!("{file}::{name}"))
    }

    fn needs_every_file(&self) -> bool {
        true
    }

    fn max_guard_folders(&self) -> usize {
        4
    }

    fn max_broken_files(&self) -> usize {
        200
    }

    fn tidy_tests(&self, before: &Tree, workspace: &mut Tree) {
        mask::drop_idle_imports(before, workspace);
        let changed = workspace.filter(|path| {
            path.ends_with("_test.go") && workspace.entry(path) != before.entry(path)
        });
        for path in changed.paths() {
            let text = changed.text(path).unwrap_or_default();
            if !pattern!(r"(?m)^(func|type|var|const|import)\b").is_match(&text) {
                workspace.remove(path);
            }
        }
    }

    fn wording(&self, language: &'static str) -> Wording {
        Wording {
            name: "Go",
            fence: language,
            stub: "panic",
            discarded: "tests, to `testdata` and to the files of modules, such as `go.mod`,",
        }
    }

    fn scripts(&self, file: &File, ids: &[String], tests: &Tree) -> Vec<Script> {
        scripts::of(file, ids, tests)
    }

    fn note(&self, mark: &str) -> String {
        format!("taskmineMark({mark})")
    }

    fn branch(&self, node: Node) -> Option<Branch> {
        let start = match node.kind() {
            "for_statement" => node.child_by_field_name("body")?.start_byte() + 1,
            "expression_case" | "type_case" | "default_case" | "communication_case" => {
                let mut cursor = node.walk();
                let colon = node.children(&mut cursor).find(|token| token.kind() == ":");
                colon?.end_byte()
            }
            _ => return None,
        };
        Some(Branch::Statements(start))
    }

    fn switch(&self, name: &str) -> String {
        format!("taskmineIs(\"{name}\")")
    }

    fn nudged(
        &self,
        file: &File,
        division: Node,
        up: &str,
        down: &str,
    ) -> Option<(String, String)> {
        // The syntax tells a type only by a conversion.
        let is_float = |side| field(file, division, side).starts_with("float64(");
        let divides_floats = is_float("left") || is_float("right");
        divides_floats.then(|| ("(".into(), format!(" * taskmineNudge({up}, {down}))")))
    }

    fn stubs(&self, file: &File, function: &Function) -> Vec<(&'static str, String)> {
        let node = file.node(&function.whole);
        let types = result_types(file, node);
        let hiding = names::parameters(file, node);
        let values = |value: fn(&str) -> String| {
            let values = Vec::from_iter(types.iter().map(|name| value(name))).join(", ");
            // A parameter may hide the name of a type.
            text::words(&values).is_disjoint(&hiding).then_some(values)
        };
        let stubs = [("nothing", values(zero)), ("constant", values(constant))];
        stubs
            .into_iter()
            .filter_map(|(name, values)| Some((name, values?)))
            .collect()
    }

    fn support_probes(&self, tree: &mut Tree) {
        let helpers = tree.filter(|path| path.ends_with("taskmine_probe.go"));
        for path in helpers.paths() {
            let package = layout::package_of(&helpers.text(path).unwrap_or_default());
            let probes = PROBES.replace("package probes", &format!("package {package}"));
            tree.put(path.replace("_probe.go", "_marks.go"), probes);
        }
    }
}

/// The tests, examples and fuzz targets of a file.
fn tests(file: &File) -> Vec<Node<'_>> {
    let mut nodes = parts(file.parsed.root_node());
    nodes.retain(|node| is_test(file, *node));
    nodes
}

fn is_test(file: &File, node: Node) -> bool {
    let name = field(file, node, "name");
    node.kind() == "function_declaration"
        && pattern!(r"^(Test|Example|Fuzz)($|\P{Ll})").is_match(&name)
        && name != "TestMain"
}

/// The statements of a block.
fn statements_of(block: Node) -> Vec<Node> {
    parts(block).into_iter().flat_map(parts).collect()
}

fn result_types(file: &File, function: Node) -> Vec<String> {
    let Some(result) = function.child_by_field_name("result") else {
        return Vec::new();
    };
    if result.kind() != "parameter_list" {
        return vec![file.text_of(result)];
    }
    let types = |group: Node| {
        let count = group
            .children_by_field_name("name", &mut group.walk())
            .count();
        vec![field(file, group, "type"); count.max(1)]
    };
    parts(result).into_iter().flat_map(types).collect()
}

fn zero(type_name: &str) -> String {
    if pattern!(r"^(\*|\[\]|<-|(map|func|chan|interface)\b|(error|any)$)").is_match(type_name) {
        return "nil".into();
    }
    format!("[1]{}{{}}[0]", type_name.replace('\n', ";"))
}

fn constant(type_name: &str) -> String {
    match type_name {
        "bool" => "true".into(),
        "string" => "\"x\"".into(),
        number if pattern!(r"^(u?int|float)\d*$").is_match(number) => "1".into(),
        other => zero(other),
    }
}
