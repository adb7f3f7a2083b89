//! The names, texts and numbers that a solution and its tests share, and that the agent can read
//! nowhere.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{LiteralNodes, SuiteLanguage};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::syntax::{Code, descendants};
use crate::task::SuitePlan;

/// Shorter texts are found in any test by chance.
const MIN_LETTERS: usize = 3;
/// A test may quote only a part of a message. A shorter part is not taken for one.
const MIN_QUOTED: usize = 8;
/// The commonest of the language's own names.
const BUILT_IN: &str = "^(get|set|has|add|pop|push|map|join|split|slice|length|keys|filter|concat|replace|forEach|indexOf)$";

/// A literal of the solution that the tests have too.
#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shared {
    /// The function that has it.
    pub place: String,
    pub text: String,
}

/// The two sides of a task: what its tests say, and what the agent can read.
pub struct Reader<'a> {
    nodes: LiteralNodes,
    tests: &'a str,
    test_words: BTreeSet<&'a str>,
    quoted_by_tests: BTreeSet<&'a str>,
    statement: &'a str,
    readable: String,
}

/// The text of the tests that a plan runs, and of their helpers.
pub fn test_text(files: &Tree, plan: &SuitePlan) -> String {
    let is_other_test = |path: &str| {
        pattern!(r"[._-](test|spec)\.\w+$").is_match(path)
            && !plan.files.iter().any(|file| file == path)
    };
    let mut texts: Vec<_> = files
        .paths()
        .filter(|path| !is_other_test(path))
        .filter_map(|path| files.text(path))
        .collect();
    texts.extend(plan.appended.values().cloned());
    texts.extend(plan.helpers.values().cloned());
    texts.join("\n")
}

impl<'a> Reader<'a> {
    pub fn new(
        language: &dyn SuiteLanguage,
        tests: &'a str,
        workspace: &Tree,
        statement: &'a str,
    ) -> Self {
        // Visible tests and change logs do not count as read, since a detail there is easily
        // overlooked.
        let read_paths = workspace
            .paths()
            .filter(|path| !pattern!(r"(?i)test|change|history|lock").is_match(path));
        let readable = read_paths
            .filter_map(|path| workspace.text(path))
            .collect::<String>()
            + statement;
        let quotations = pattern!(r#""([^"\n]+)"|'([^'\n]+)'|/([\w ,:-]+)/"#).captures_iter(tests);
        let quoted = quotations.map(|quotation| quotation.extract::<1>().1[0]);
        Self {
            nodes: language.literal_nodes(),
            tests,
            test_words: words(tests),
            quoted_by_tests: quoted.filter(|text| text.len() >= MIN_QUOTED).collect(),
            statement,
            readable,
        }
    }

    pub fn unstated(&self, code: &Code, functions: &[usize]) -> BTreeSet<Shared> {
        let readable_words = words(&self.readable);
        let mut unstated = BTreeSet::new();
        for &number in functions {
            let file = code.file_of(number);
            let function = &code.functions[number];
            for node in descendants(file.node(&function.body)) {
                let text = || file.text_of(node);
                let is_unstated_text =
                    self.nodes.texts.contains(&node.kind()) && self.is_unstated_text(&text());
                let is_unstated_word = self.nodes.words.contains(&node.kind())
                    && self.is_tested_word(&text())
                    && !readable_words.contains(&*text());
                if is_unstated_text || is_unstated_word {
                    unstated.insert(Shared {
                        place: function.name.clone(),
                        text: text(),
                    });
                }
            }
        }
        unstated
    }

    /// `literal` is a text as the code has it, with its quotes and its placeholders.
    fn is_unstated_text(&self, literal: &str) -> bool {
        if self.statement.contains(&literal.replace('\n', r"\n")) {
            return false;
        }
        // The words of a phrase may stand elsewhere by chance, and the agent cannot know that they
        // are the ones.
        let is_phrase = literal.trim_matches(['"', '\'', '`', ' ']).contains(' ');
        let is_tested = |part: &str| {
            self.tests.contains(part)
                || self
                    .quoted_by_tests
                    .iter()
                    .any(|quoted| part.contains(quoted))
        };
        let mut fixed_parts = pattern!(r#"\$?\{[^}]*\}|\\.|["'`\n]"#)
            .split(literal)
            .map(str::trim);
        fixed_parts.any(|part| {
            part.len() >= MIN_LETTERS
                && is_tested(part)
                && (is_phrase || !self.readable.contains(part))
        })
    }

    fn is_tested_word(&self, word: &str) -> bool {
        word.len() >= MIN_LETTERS
            && !pattern!(BUILT_IN).is_match(word)
            && self.test_words.contains(word)
    }
}

fn words(text: &str) -> BTreeSet<&str> {
    pattern!(r"[\w$]+")
        .find_iter(text)
        .map(|word| word.as_str())
        .collect()
}
