//! Compares what the tests and checks of a Python task need with what the agent is told and shown.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use serde_json::json;

use crate::grading::Needs;
use crate::language::manual::without_pointers;
use crate::language::python::extract::Reached;
use crate::language::python::needs::{Knowledge, has_word};
use crate::language::python::outline::Piece;
use crate::language::python::solved::Solved;
use crate::language::python::trial::Trial;
use crate::task::Need;

/// Reads a statement as the agent would.
pub struct Reader<'a> {
    pub solved: &'a Solved,
    pub statement: &'a str,
}

impl Reader<'_> {
    pub fn needs(&self, trial: &Trial, reached: &[Reached], knowledge: &Knowledge) -> Needs {
        let interfaces = self.interfaces();
        let mut unmet = Vec::new();
        for interface in interfaces
            .iter()
            .filter(|interface| !has_word(self.statement, &interface.name))
        {
            unmet.push(Need::Other(format!(
                "the statement does not name {}",
                interface.qualified
            )));
        }
        for line in &trial.failed_imports {
            unmet.push(Need::Other(format!("`{line}` in the statement fails")));
        }
        for Reached { module, name, .. } in reached
            .iter()
            .filter(|reached| !self.gives_place_of(reached))
        {
            unmet.push(Need::Other(format!(
                "the statement does not say that {module} has {name:?}"
            )));
        }
        if let Some(line) = self.misquoted_line() {
            unmet.push(Need::Other(format!(
                "`{line}` in the statement is not in the code"
            )));
        }
        for unstated in &knowledge.names {
            unmet.push(Need::Name {
                name: unstated.name.clone(),
                function: unstated.function.clone(),
            });
        }
        unmet.extend(trial.unshown.iter().cloned().map(Need::Example));

        let documented = interfaces
            .iter()
            .filter(|interface| interface.docstring.is_some())
            .count();
        Needs {
            unmet,
            figures: json!({"interfaces": interfaces.len(), "documented": documented}),
        }
    }

    fn interfaces(&self) -> Vec<&Piece> {
        self.solved
            .changed
            .iter()
            .flat_map(|file| self.solved.interfaces(file, self.statement))
            .collect()
    }

    /// Whether one line names both the module and what the tests take from it.
    fn gives_place_of(&self, reached: &Reached) -> bool {
        let module = format!("`{}`", reached.module);
        let name = format!("`{}`", reached.name);
        let mut lines = self.statement.lines();
        lines
            .any(|line| line.contains(&module) && (reached.name.is_empty() || line.contains(&name)))
    }

    /// The first line of Python in the statement that the code does not have.
    fn misquoted_line(&self) -> Option<String> {
        let solved = self.solved;
        let code: String = if solved.is_package || solved.is_change {
            solved
                .sources()
                .paths()
                .filter_map(|path| solved.tree.text(path))
                .collect()
        } else {
            solved
                .changed
                .iter()
                .filter_map(|file| solved.workspace.text(&file.path))
                .collect()
        };
        let quoted = python_blocks(self.statement);
        // The statement of a change leaves pointers out. Any other quotes its code as it is.
        let [code, quoted] = [code, quoted].map(|text| match solved.is_change {
            true => without_pointers(&text),
            false => text,
        });
        let mut lines = quoted
            .lines()
            .map(|line| line.trim().trim_end_matches(" ..."));
        lines
            .find(|line| !line.starts_with('#') && !code.contains(line))
            .map(Into::into)
    }
}

/// The text of all blocks of Python in a Markdown text.
fn python_blocks(markdown: &str) -> String {
    let mut code = String::new();
    let mut is_in_block = false;
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                is_in_block = &*language == "python"
            }
            Event::End(TagEnd::CodeBlock) => is_in_block = false,
            Event::Text(text) if is_in_block => code += &text,
            _ => {}
        }
    }
    code
}

#[test]
fn a_block_within_another_is_only_quoted() {
    let markdown =
        "```python\na = 1\n```\n\n````text\n```python\nb = 2\n```\n````\n\n```pycon\n>>> c\n```\n";
    assert_eq!(python_blocks(markdown), "a = 1\n");
}
