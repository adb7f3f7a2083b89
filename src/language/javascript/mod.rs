//! JavaScript and TypeScript, on Node.js.

mod built;
mod layout;
mod loads;
mod locations;
mod originals;
mod packages;
mod runner;
mod scripts;
mod statements;
mod unbuilt;
mod workspace;

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value;
use tree_sitter::Node;

use self::layout::Layout;
use super::suite::{Branch, ProjectFiles, Repair, Standing, SuiteLanguage, TestLocation};
use crate::base::fault::Blame;
use crate::base::text::pattern;
use crate::base::tree::{Tree, folder_of};
use crate::graph::Role;
use crate::language::answers::statements::Statement;
use crate::language::change::LineForms;
use crate::language::interfaces::Wording;
use crate::language::suite::scripts::Script;
use crate::language::syntax::{File, Function};
use crate::task::SuitePlan;

pub struct JavaScript;

impl SuiteLanguage for JavaScript {
    fn manifest(&self) -> &'static str {
        "package.json"
    }

    fn languages(&self) -> &'static [&'static str] {
        &["javascript", "typescript"]
    }

    fn members_apart(&self, tree: &Tree, folder: &str) -> Vec<String> {
        let members = workspace::mined_apart(&tree.below(folder)).into_iter();
        members.map(|member| format!("{folder}{member}")).collect()
    }

    fn project_tree(&self, tree: &Tree, folder: &str) -> Tree {
        workspace::member_tree(tree, folder)
    }

    fn read(&self, tree: &Tree) -> Result<ProjectFiles> {
        let package =
            serde_json::from_str::<Value>(&tree.text(self.manifest()).unwrap_or_default());
        let package = package
            .map_err(|error| Blame::Broken.error(format!("package.json is not JSON: {error}")))?;
        let mut tree = built::without_output(tree);
        let members = workspace::members(&tree);
        let package = workspace::with_members(package, &members);
        unbuilt::lead_to_sources(&mut tree, members.keys());
        let mut layout = Layout::find(&tree, &package);
        let mut found = runner::find(&package, &tree, &layout.test_files)?;
        if found.name == "mocha" {
            // Mocha stops at the first file that does not load.
            layout
                .test_files
                .retain(|path| unbuilt::can_load(&tree, path));
        }
        found.load_typescript(&layout.sources, &tree);
        runner::configure(&found, &package, &mut tree);
        layout.add_what_tests_read(&tree);
        let discarded = layout.discarded();
        let Layout {
            test_files: files,
            test_paths,
            helpers,
            sources,
        } = layout;
        let (typed, plain): (Vec<_>, Vec<_>) =
            sources.iter().partition(|path| path.ends_with("ts"));
        Ok(ProjectFiles {
            least_version: String::new(),
            language: if typed.len() > plain.len() {
                "typescript"
            } else {
                "javascript"
            },
            dependencies: packages::needed(&package, &tree, &files, &found),
            packages: Vec::new(),
            // Only the runner links the members of a workspace to each other.
            command: if members.is_empty() {
                found.command()
            } else {
                "check-examples --run {file}".into()
            },
            suite: SuitePlan {
                runner: found.name.into(),
                arguments: found.arguments,
                variables: found.variables,
                files,
                discarded,
                links: workspace::links(&members),
                ..SuitePlan::default()
            },
            test_paths,
            sources,
            helpers,
            tree,
        })
    }

    fn repair(&self) -> Option<Repair> {
        Some(packages::add_missing)
    }

    fn statement(&self, file: &File, node: Node) -> Option<Statement> {
        statements::statement(file, node)
    }

    fn line_forms(&self) -> LineForms {
        LineForms {
            definition: pattern!(
                r"^(?:(?:export|default|async|abstract)\s+)*(?:class|function|enum|type|interface)\s+(\w+)"
            ),
            import: pattern!(r#"(?:\b(?:from|import) +|require\()["']@?([A-Za-z][\w-]+)"#),
            test: pattern!(r"^\s*(it|test)\("),
        }
    }

    fn is_snapshot_of(&self, path: &str, file: &str, _test: &TestLocation) -> bool {
        let (folder, name) = file.split_at(folder_of(file).len());
        let prefixes = [
            format!("{folder}__snapshots__/{name}."),
            format!("{file}.snap"),
            format!("tap-snapshots/{file}."),
        ];
        prefixes.iter().any(|prefix| path.starts_with(prefix))
    }

    fn is_compiled_only_when_graded(&self, path: &str) -> bool {
        path.ends_with("ts")
    }

    fn needs_every_file(&self) -> bool {
        false
    }

    fn hidden(&self, project: &ProjectFiles, tree: &Tree) -> (Tree, BTreeMap<String, String>) {
        let mut files = tree.filter(|path| project.is_of_tests(path));
        originals::add(tree, &project.helpers, &mut files);
        (files, BTreeMap::new())
    }

    fn describe(&self, file: &File, function: &Function) -> Option<Standing> {
        let node = file.node(&function.whole);
        let name = &function.name;
        let around = || std::iter::successors(Some(node), Node::parent);
        let class =
            around().find(|above| above.kind().contains("class") && above.kind() != "class_body");
        let class = class
            .and_then(|class| class.child_by_field_name("name"))
            .map(|name| file.text_of(name));
        let head = file.text(&(function.whole.start..function.body.start));
        let owner = class
            .or_else(|| Some(pattern!(r"^([\w$]+)\.prototype\.").captures(&head)?[1].to_owned()));
        // TypeScript may want `super()` to stay the first statement.
        if name == "constructor" {
            let must_start =
                file.syntax.name == "typescript" && file.text(&function.body).contains("super(");
            return (!must_start).then_some(Standing {
                owner,
                role: Role::Special,
            });
        }
        let is_declared = matches!(node.kind(), "function_declaration" | "variable_declarator");
        let is_handed_on = || {
            let is_outside = |at: usize| {
                let mut above =
                    std::iter::successors(Some(file.node(&(at..at + name.len()))), Node::parent);
                above.all(|outer| outer.kind() != "statement_block")
            };
            file.mentions
                .iter()
                .any(|(word, at)| word == name && is_outside(*at))
        };
        let is_public = !is_declared
            || around().any(|above| above.kind() == "export_statement")
            || is_handed_on();
        let is_private = name.starts_with(['_', '#']) || head.starts_with("private ") || !is_public;
        Some(Standing {
            owner,
            role: if is_private {
                Role::Private
            } else {
                Role::Public
            },
        })
    }

    fn test_locations(&self, file: &File) -> Vec<TestLocation> {
        locations::of(file)
    }

    fn wording(&self, language: &'static str) -> Wording {
        Wording {
            name: if language == "typescript" {
                "TypeScript"
            } else {
                "JavaScript"
            },
            fence: language,
            stub: "throw an error",
            discarded: "tests, to `package.json` and to the test runner's configuration",
        }
    }

    fn scripts(&self, file: &File, ids: &[String], _: &Tree) -> Vec<Script> {
        scripts::of(file, ids)
    }

    fn noted_condition(&self, if_true: &str, if_false: &str) -> (String, String) {
        let after = format!(") ? ({if_true}, true) : ({if_false}, false))");
        ("((".into(), after)
    }

    fn branch(&self, node: Node) -> Option<Branch> {
        let inner = node.child_by_field_name("body")?;
        let is_loop_or_catch = pattern!("^(for|while|catch)_").is_match(node.kind());
        let start = match node.kind() {
            "switch_case" | "switch_default" => inner.start_byte(),
            _ if is_loop_or_catch && inner.kind() == "statement_block" => inner.start_byte() + 1,
            _ => return None,
        };
        Some(Branch::Statements(start))
    }

    fn note(&self, mark: &str) -> String {
        // The note is built with `Function`, since a module may lack its own `require` or `import`.
        format!(
            "(globalThis.__mark || (globalThis.__mark = \
             Function(globalThis.process.env.TASKMINE_MARKER)()))('{mark}')"
        )
    }

    fn switch(&self, name: &str) -> String {
        format!("(`,${{globalThis.process.env.TASKMINE_ON}},`.indexOf(',{name},') >= 0)")
    }

    fn nudged(&self, _: &File, _: Node, up: &str, down: &str) -> Option<(String, String)> {
        let factor = format!("({up} ? 1 + 1e-15 : {down} ? 1 - 1e-15 : 1)");
        let nudged = format!("typeof it === 'number' && it % 1 ? it * {factor} : it");
        Some(("[".into(), format!("].reduce((_, it) => {nudged}, 0)")))
    }

    fn stubs(&self, _: &File, _: &Function) -> Vec<(&'static str, String)> {
        let anything = "({ asymmetricMatch: () => true, valueOf: () => true })";
        [
            ("nothing", "undefined"),
            ("constant", "true"),
            ("always_equal", anything),
        ]
        .map(|(name, value)| (name, value.into()))
        .into()
    }

    fn missing_function(&self, language: &str) -> Option<&'static str> {
        // A test that expects any `Error` takes this one too.
        let failure = "(() => { throw new TypeError('not implemented'); })()";
        // The skeleton of a TypeScript library would need its types, and a build.
        (language == "javascript").then_some(failure)
    }

    fn relax_lints(&self, tree: &mut Tree, _: bool) {
        // A stub leaves its parameters unused, and ts-jest takes that for an error.
        let strict = pattern!(r#"("noUnused(Locals|Parameters)"\s*:\s*)true"#);
        for (path, entry) in tree
            .filter(|path| pattern!(r"(^|/)tsconfig[\w.-]*\.json$").is_match(path))
            .iter()
        {
            let text = String::from_utf8_lossy(&entry.bytes);
            tree.put(path, strict.replace_all(&text, "${1}false").as_bytes());
        }
    }
}
