//! Rust, on Cargo.

pub mod crates;
mod examples;
mod helpers;
mod layout;
pub mod locations;
mod scripts;
mod statements;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use tree_sitter::Node;

pub use self::locations::PREFIX as COPY_PREFIX;
use super::suite::{Branch, ProjectFiles, Standing, SuiteLanguage, TestLocation};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::graph::Role;
use crate::language::answers::data;
use crate::language::answers::data::Names;
use crate::language::answers::statements::Statement;
use crate::language::change::LineForms;
use crate::language::interfaces::Wording;
use crate::language::suite::scripts::Script;
use crate::language::syntax::{File, Function, ancestors};
use crate::task::SuitePlan;

/// A crate may be `no_std`, and a test has the standard library all the same.
const STD: &str = "extern crate std as taskmine_std;";

pub struct Rust;

impl SuiteLanguage for Rust {
    fn manifest(&self) -> &'static str {
        "Cargo.toml"
    }

    fn languages(&self) -> &'static [&'static str] {
        &["rust"]
    }

    fn read(&self, tree: &Tree) -> Result<ProjectFiles> {
        let dependencies = crates::needed(tree)?;
        // Cargo locks anew from the crates that are installed, and its original manifest may name
        // others.
        let is_aside = pattern!(
            r"^target/|(^|/)(\.cargo/|Cargo\.(lock|toml\.orig)$|rust-toolchain|\.cargo_vcs_info)"
        );
        let is_built = |path: &str| {
            path.split_once("/target/")
                .is_some_and(|(above, _)| !above.contains("src"))
        };
        let tree = tree.filter(|path| !is_aside.is_match(path) && !is_built(path));
        let places = layout::test_places(&tree);
        let is_of_tests = |path: &str| {
            places
                .iter()
                .any(|place| path == place || place.ends_with('/') && path.starts_with(place))
        };
        let is_source = |path: &str| {
            let in_crate = path.split_once("src/").map_or(path, |(home, _)| home);
            path.ends_with(".rs")
                && !is_of_tests(path)
                && crate::language::suite::is_usual_source(&format!(
                    "{}lib.rs",
                    in_crate.trim_end_matches(".rs")
                ))
        };
        let sources = tree.filter(is_source);
        let tests = tree.filter(is_of_tests);
        let helpers = helpers::find(&sources.filter(layout::is_in_src), &tests);

        let in_source = locations::modules(&tree)
            .into_values()
            .chain(helpers.items.values().cloned());
        let test_code = tests
            .paths()
            .filter(|path| path.ends_with(".rs"))
            .filter_map(|path| tests.text(path))
            .chain(in_source);
        let data = data::of_tests(
            &tree,
            &Names::of(test_code),
            &Names::of(helpers.real_code.iter()),
        );
        let forms = places.iter().map(|place| {
            format!(
                "^{}{}",
                regex::escape(place),
                if place.ends_with('/') { "" } else { "$" }
            )
        });
        let discarded = format!(
            r"{is_aside}|(^|/)Cargo\.toml$|{}",
            forms.collect::<Vec<_>>().join("|")
        );
        Ok(ProjectFiles {
            language: "rust",
            least_version: String::new(),
            dependencies,
            packages: vec!["gcc".into(), "libc6-dev".into()],
            suite: SuitePlan {
                runner: "cargo".into(),
                discarded,
                helpers: helpers.items,
                ..SuitePlan::default()
            },
            test_paths: tests.paths().map(String::from).chain(data).collect(),
            sources: sources.paths().map(String::from).collect(),
            helpers: BTreeSet::new(),
            tree,
            command: "cargo test --offline --workspace --no-fail-fast".into(),
        })
    }

    fn describe(&self, file: &File, function: &Function) -> Option<Standing> {
        let node = file.node(&function.whole);
        let head = file.text(&(function.whole.start..function.body.start));
        let around = || std::iter::successors(Some(node), Node::parent);
        // `todo!()` gives the compiler no type for `impl Trait`.
        let returns_impl = node
            .child_by_field_name("return_type")
            .is_some_and(|returned| file.text_of(returned).contains("impl "));
        if returns_impl
            || pattern!(r"\bconst\s+(unsafe\s+)?fn\b").is_match(&head)
            || around().any(|above| locations::is_of_tests(file, above))
        {
            return None;
        }
        let block = around().find(|above| matches!(above.kind(), "impl_item" | "trait_item"));
        let named = block.and_then(|block| {
            block
                .child_by_field_name("type")
                .or(block.child_by_field_name("name"))
        });
        let owner = named.and_then(|name| {
            Some(
                pattern!(r"[A-Z]\w*|\w+$")
                    .find(&file.text_of(name))?
                    .as_str()
                    .to_owned(),
            )
        });
        let role = match block {
            Some(block) if block.child_by_field_name("trait").is_some() => Role::Special,
            _ if head.starts_with("pub")
                || block.is_some_and(|outer| outer.kind() == "trait_item") =>
            {
                Role::Public
            }
            _ => Role::Private,
        };
        Some(Standing { owner, role })
    }

    fn test_locations(&self, file: &File) -> Vec<TestLocation> {
        locations::of(file)
    }

    fn statement(&self, file: &File, node: Node) -> Option<Statement> {
        statements::statement(file, node)
    }

    fn is_of_inline_test(&self, line: &str) -> bool {
        pattern!(r"^\s*(#\[(\w+::)?test\b|(///\s*)?assert(_eq|_ne)?!)").is_match(line)
    }

    fn line_forms(&self) -> LineForms {
        LineForms {
            definition: pattern!(r"^(?:(?:pub|async)\s+)*(?:fn|struct|trait|enum|type)\s+(\w+)"),
            import: pattern!(r"\buse +([A-Za-z]\w+)"),
            test: pattern!(r"^\s*#\[test\]"),
        }
    }

    /// insta names each snapshot after its test.
    fn is_snapshot_of(&self, path: &str, _file: &str, test: &TestLocation) -> bool {
        let Some(snapshot) = pattern!(r"__(\w+?)(-\d+)?\.snap$").captures(path) else {
            return false;
        };
        let name = test
            .id_parts
            .last()
            .and_then(|part| part.rsplit("::").next());
        name.is_some_and(|name| snapshot[1].ends_with(name.trim_start_matches("test_")))
    }

    fn needs_every_file(&self) -> bool {
        true
    }

    fn hidden(&self, project: &ProjectFiles, tree: &Tree) -> (Tree, BTreeMap<String, String>) {
        let mut files = tree.filter(|path| project.is_of_tests(path));
        examples::add(tree, &mut files);
        (files, locations::modules(tree))
    }

    fn give_up(&self, tests: &mut Tree, path: &str) -> bool {
        examples::remove(tests, path)
    }

    fn wording(&self, language: &'static str) -> Wording {
        Wording {
            name: "Rust",
            fence: language,
            stub: "call `todo!()`",
            discarded: "tests, to `Cargo.toml` and to Cargo's configuration",
        }
    }

    fn scripts(&self, file: &File, ids: &[String], tests: &Tree) -> Vec<Script> {
        scripts::of(file, ids, tests)
    }

    fn noted_condition(&self, if_true: &str, if_false: &str) -> (String, String) {
        let after = format!(") {{ {if_true}; true }} else {{ {if_false}; false }})");
        ("(if (".into(), after)
    }

    fn branch(&self, node: Node) -> Option<Branch> {
        let inner = node.child_by_field_name(match node.kind() {
            "match_arm" => "value",
            "if_expression" => "consequence",
            "for_expression" | "while_expression" => "body",
            _ => return None,
        })?;
        // A constant cannot note anything.
        let is_constant = ancestors(node)
            .any(|above| matches!(above.kind(), "const_item" | "static_item" | "const_block"));
        (!is_constant).then(|| Branch::Expression(inner.byte_range()))
    }

    fn note(&self, mark: &str) -> String {
        // The test harness names each test's thread after it.
        format!(
            "{{ {STD} taskmine_std::thread_local!(static SEEN: taskmine_std::cell::Cell<bool> = \
             taskmine_std::cell::Cell::new(false)); if SEEN.try_with(|it| \
             !it.replace(true)).unwrap_or(false) {{ if let Some(path) = \
             taskmine_std::env::var_os(\"TASKMINE_TRACE\") {{ let line = \
             taskmine_std::format!(\"{mark} {{}}\\n\", \
             taskmine_std::thread::current().name().unwrap_or(\"?\")); let _ = \
             taskmine_std::fs::OpenOptions::new().append(true).create(true).open(path).map(|mut \
             file| taskmine_std::io::Write::write_all(&mut file, line.as_bytes())); }} }} }}"
        )
    }

    fn switch(&self, name: &str) -> String {
        format!(
            "({{ {STD} taskmine_std::env::var(\"TASKMINE_ON\").map_or(false, |all| \
             all.split(',').any(|it| it == \"{name}\")) }})"
        )
    }

    fn nudged(
        &self,
        file: &File,
        division: Node,
        up: &str,
        down: &str,
    ) -> Option<(String, String)> {
        // The syntax tells a type only by a literal or a cast.
        let is_float = |operand: Node| {
            pattern!(r"^\d+\.\d+$|^\(?[\w.()]+ as f64\)?$").is_match(&file.text_of(operand))
        };
        let mut operands = ["left", "right"].into_iter();
        let divides_floats =
            operands.any(|side| division.child_by_field_name(side).is_some_and(is_float));
        let factor =
            format!("if {up} {{ 1.0 + 1e-15 }} else if {down} {{ 1.0 - 1e-15 }} else {{ 1.0 }}");
        divides_floats.then(|| ("(".into(), format!(" * {factor})")))
    }

    fn stubs(&self, file: &File, function: &Function) -> Vec<(&'static str, String)> {
        let returned = file
            .node(&function.whole)
            .child_by_field_name("return_type");
        let returned = returned.map_or_else(
            || "()".into(),
            |returned| file.text_of(returned).replace('\n', " "),
        );
        // Method lookup takes the first trait if the type has a default, and the second if not.
        let default = format!(
            "{{ {STD} struct Of<T>(taskmine_std::marker::PhantomData<T>); trait Has<T> {{ fn \
             make(&self) -> T; }} impl<T: Default> Has<T> for Of<T> {{ fn make(&self) -> T {{ \
             T::default() }} }} trait Lacks<T> {{ fn make(&self) -> T {{ panic!() }} }} impl<'of, \
             T> Lacks<T> for &'of Of<T> {{}} \
             (&Of::<{returned}>(taskmine_std::marker::PhantomData)).make() }}"
        );
        let constant = match &*returned {
            "bool" => "true".into(),
            number if pattern!(r"^([iu](\d+|size)|f32|f64)$").is_match(number) => {
                format!("1{number}")
            }
            _ => default.clone(),
        };
        vec![("nothing", default), ("constant", constant)]
    }

    fn relax_lints(&self, tree: &mut Tree, has_probes: bool) {
        let strict = pattern!(
            r"(#!\[(?:cfg_attr\([^,\]]*, *)?)(?:deny|forbid)\(([^)]*\b(warnings|unused\w*|dead_code)\b)"
        );
        let probed = pattern!(r"(#!\[(?:cfg_attr\([^,\]]*, *)?)(?:deny|forbid)\(([^)]*)");
        for (path, entry) in tree
            .filter(|path| path.ends_with(".rs") || path.ends_with("Cargo.toml"))
            .iter()
        {
            let Ok(text) = str::from_utf8(&entry.bytes) else {
                continue;
            };
            let text = if has_probes { probed } else { strict }.replace_all(text, "${1}warn($2");
            tree.put(
                path,
                pattern!(r#"(?m)^((?:warnings|unused\w*|dead_code) *= *)"(deny|forbid)""#)
                    .replace_all(&text, "$1\"warn\"")
                    .as_bytes(),
            );
        }
    }
}
