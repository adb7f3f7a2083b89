//! The names, texts and numbers that a solution and its tests share, and that the agent can read nowhere.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::suite::Suite;
use crate::language::syntax::{Code, descendants};

/// Shorter texts are found in any test by chance.
const MIN_LETTERS: usize = 3;
const MIN_QUOTED: usize = 8;
/// The commonest of the language's own names.
const BUILT_IN: &str =
    "^(get|set|has|add|pop|push|map|join|split|slice|length|keys|filter|concat|replace|forEach|indexOf)$";

#[derive(Serialize, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    pub function: String,
    pub text: String,
}

pub fn test_text(files: &Tree, suite: &Suite) -> String {
    let is_run =
        |path: &&str| suite.files.iter().any(|it| it == path) || !pattern!(r"[._-](test|spec)\.\w+$").is_match(path);
    files
        .paths()
        .filter(is_run)
        .filter_map(|it| files.text(it))
        .chain(suite.appended.values().chain(suite.helpers.values()).cloned())
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn unstated(code: &Code, functions: &[usize], tests: &str, workspace: &Tree, statement: &str) -> BTreeSet<Need> {
    // What only a visible test or a change log spells out is easily overlooked.
    let is_read = |path: &&str| !pattern!(r"(?i)test|change|history|lock").is_match(path);
    let readable: String =
        workspace.paths().filter(is_read).filter_map(|it| workspace.text(it)).chain([statement.into()]).collect();
    let words = |text| pattern!(r"[\w$]+").find_iter(text).map(|it| it.as_str()).collect::<BTreeSet<_>>();
    let (known, used) = (words(&readable), words(tests));
    let quoted =
        pattern!(r#""([^"\n]+)"|'([^'\n]+)'|/([\w ,:-]+)/"#).captures_iter(tests).map(|it| it.extract::<1>().1[0]);
    let quoted: BTreeSet<_> = quoted.filter(|it| it.len() >= MIN_QUOTED).collect();
    let mut needs = BTreeSet::new();
    for &function in functions {
        let (file, own) = (code.file_of(function), &code.functions[function]);
        for node in descendants(file.node(&own.body)) {
            let text = file.text(&node.byte_range());
            let is_needed = match node.kind() {
                "string" | "template_string" | "string_literal" | "raw_string_literal" => {
                    let mut parts = pattern!(r#"\$?\{[^}]*\}|\\.|["'`\n]"#)
                        .split(&text)
                        .map(str::trim)
                        .filter(|it| it.len() >= MIN_LETTERS);
                    // Its words may stand elsewhere by chance, and the agent cannot know that they are the ones.
                    let is_phrase = text.trim_matches(['"', '\'', '`', ' ']).contains(' ');
                    let is_tested = |part: &str| tests.contains(part) || quoted.iter().any(|it| part.contains(it));
                    !statement.contains(&text.replace('\n', r"\n"))
                        && parts.any(|part| is_tested(part) && (is_phrase || !readable.contains(part)))
                }
                "property_identifier"
                | "shorthand_property_identifier"
                | "number"
                | "integer_literal"
                | "float_literal" => {
                    text.len() >= MIN_LETTERS
                        && !pattern!(BUILT_IN).is_match(&text)
                        && used.contains(&*text)
                        && !known.contains(&*text)
                }
                _ => false,
            };
            needs.extend(is_needed.then(|| Need { function: own.name.clone(), text }));
        }
    }
    needs
}
