//! The statement of a task, written from the project alone.

use serde_json::{Value, json};

use super::removal::SuiteRemoval;
use super::{Extent, SuiteCutter};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config::Template;
use crate::graph::Unit;
use crate::language::interfaces::{self, Module, Object};
use crate::language::introduction::{Feature, Place};
use crate::language::manual;
use crate::language::suite::survey::SuiteTest;
use crate::language::syntax::Code;
use crate::task::Statement;

impl SuiteRemoval<'_> {
    pub(super) fn statement<'t>(
        &self,
        failing: &[&SuiteTest],
        template: &'t Template,
    ) -> Statement<'t> {
        let SuiteCutter { built, extent, .. } = self.cutter;
        let settings = built.mining.settings;
        let is_library = extent == Extent::AllSources;
        let project = &built.mining.snapshot.name;
        let modules = self.modules(&self.stubs());
        let introduction = Feature {
            graph: &self.cutter.traced.graph,
            cut: &self.cut,
            tree: &built.files.tree,
            objects: modules.iter().flat_map(|module| &module.objects).collect(),
            place: &|path| place(&built.files.tree, path),
            finder: &self.finder,
        }
        .introduction();
        let title = if is_library {
            format!("Write the library `{project}`")
        } else {
            format!("Implement {}", introduction.subject)
        };
        let wording = built.language.wording(built.files.language);
        let mut statement = Statement::new(
            title,
            template,
            interfaces::values(built.mining, &wording, &modules, &introduction),
        )
        .with_value(
            "has_lost_helpers",
            json!(self.functions.values().any(|&vanishes| vanishes)),
        )
        .with_value("keeps_example_tests", json!(true))
        .with_value("hidden", json!(settings.tests.hide))
        .with_value(
            "test_command",
            json!(self.cutter.test_command(failing, &self.workspace)),
        );
        if is_library {
            statement = statement
                .with_value("skeleton", json!(self.skeleton()))
                .with_value("manual", json!(self.manual()));
        }
        statement
    }

    fn modules(&self, stubs: &[(usize, &Unit)]) -> Vec<Module> {
        let module = |in_one_file: &[(usize, &Unit)]| {
            let (_, first) = in_one_file[0];
            let objects = in_one_file
                .iter()
                .map(|&(function, unit)| self.interface(function, unit))
                .collect();
            Module {
                path: first.file.clone(),
                name: first.module.clone(),
                objects,
            }
        };
        stubs
            .chunk_by(|(_, one), (_, other)| one.file == other.file)
            .map(module)
            .collect()
    }

    /// The functions that leave a stub, each with its unit.
    fn stubs(&self) -> Vec<(usize, &Unit)> {
        let traced = self.cutter.traced;
        let units = traced.functions.iter().copied().zip(&traced.graph.units);
        units
            .filter(|(function, _)| self.functions.get(function) == Some(&false))
            .collect()
    }

    fn interface(&self, number: usize, unit: &Unit) -> Object {
        let heading = heading_of(&self.cutter.traced.code, number);
        let heading = self.finder.without_copies(&heading);
        Object {
            name: unit.full_name(),
            summary: summary(&heading),
            code: heading,
            declarations: declarations(&self.cutter.built.files.tree, &unit.name),
            ..Object::default()
        }
    }

    /// Each source file with its stubs.
    fn skeleton(&self) -> Vec<Value> {
        let files = self.cutter.traced.code.files.iter();
        files
            .map(|file| {
                self.quoted_file(
                    &file.path,
                    &self.masked.text(&file.path).unwrap_or_default(),
                )
            })
            .collect()
    }

    fn manual(&self) -> Vec<Value> {
        let tree = &self.cutter.built.files.tree;
        let paths = tree
            .paths()
            .filter(|path| pattern!(r"(?i)^(readme|docs?/[^/]*|api)\.md$").is_match(path));
        paths
            .map(|path| {
                self.quoted_file(path, &manual::plain(&tree.text(path).unwrap_or_default()))
            })
            .collect()
    }

    fn quoted_file(&self, path: &str, text: &str) -> Value {
        json!({"path": path, "text": self.finder.without_copies(text)})
    }
}

impl SuiteCutter<'_> {
    /// The command names a file that the agent has, and if it can one with a failing test.
    pub fn test_command(&self, failing: &[&SuiteTest], workspace: &Tree) -> String {
        let mut files = failing
            .iter()
            .map(|test| &test.file)
            .chain(&self.survey.plan.files);
        let file = files.find(|path| workspace.contains(path));
        let quoted = file
            .and_then(|path| shlex::try_quote(path).ok())
            .unwrap_or_default();
        self.built.files.command.replace("{file}", &quoted)
    }
}

/// A function's comment and signature, as if it stood at the margin.
pub fn heading_of(code: &Code, number: usize) -> String {
    let file = code.file_of(number);
    let function = &code.functions[number];
    let margin = file.margin(function.whole.start);
    let heading = file.text(&file.heading(function));
    let lines = heading.trim_end().lines();
    Vec::from_iter(lines.map(|line| line.strip_prefix(&margin).unwrap_or(line))).join("\n")
}

/// A file goes by its path. Rust's `//!` is the only comment that is known to be about all of it.
fn place(tree: &Tree, path: &str) -> Place {
    let text = tree
        .text(path)
        .or_else(|| tree.text(&format!("{path}/mod.rs")));
    let text = text.unwrap_or_default();
    let lines = text.lines().filter_map(|line| line.strip_prefix("//!"));
    Place {
        name: path.to_owned(),
        docstring: Some(Vec::from_iter(lines).join("\n")),
    }
}

/// The first sentence of the comment in a function's heading.
fn summary(heading: &str) -> Option<String> {
    let comment =
        pattern!(r"(?m)^\s*(?:///?|/\*\*?|\*) ?(.*?)(?:\*?/)?\s*?$").captures_iter(heading);
    let lines = comment.map(|found| found.extract::<1>().1[0]);
    let text = Vec::from_iter(lines).join("\n");
    let inline_tag = pattern!(r"\{@(?:code|link\w*) +#?([^}]*)\}");
    manual::first_sentence(&inline_tag.replace_all(&text, "`$1`"))
}

/// What a project's type declarations say of a name.
fn declarations(tree: &Tree, name: &str) -> Vec<String> {
    // Semicolons are optional, so one ends with the first line that closes a bracket and has no
    // comma at its end.
    let form = regex::Regex::new(&format!(
        r"(?mR)^[ \t]*((export|declare|function) )*{}\s*[<(][^;{{}}]{{0,400}}?\)([^;{{}}\r\n]*[^;{{}}\r\n,])?;?$",
        regex::escape(name)
    ));
    let texts = tree
        .paths()
        .filter(|path| path.ends_with(".d.ts"))
        .filter_map(|path| tree.text(path));
    let found = |text: String| {
        form.iter()
            .flat_map(|form| form.find_iter(&text))
            .map(|declaration| declaration.as_str().trim().to_owned())
            .collect::<Vec<_>>()
    };
    texts.flat_map(found).take(6).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_without_a_semicolon_ends_before_the_next() {
        let mut tree = Tree::default();
        let long = "each(\n    visit: (it: T) => void,\n    from: number\n  ): void";
        tree.put(
            "index.d.ts",
            format!("interface Sum {{\n  add(it: T): T\r\n  add(): T;\n  {long}\n  end(): T\n}}\n"),
        );
        assert_eq!(declarations(&tree, "add"), ["add(it: T): T", "add(): T;"]);
        assert_eq!(declarations(&tree, "each"), [long]);
    }
}
