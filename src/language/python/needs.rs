//! What the hidden tests know of the solution that the agent cannot read anywhere.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::outline::How;
use super::solved::{self, Solved};
use crate::text::{self, pattern};

/// The two sides of a task, as text.
pub struct Knowledge {
    /// The statement and the whole workspace.
    pub readable: String,
    /// The statement and the files to change.
    pub near: String,
    /// The graded tests and their helpers, as far as the workspace lacks them.
    pub hidden: String,
    pub names: Vec<UnstatedName>,
}

#[derive(Clone, Serialize)]
pub struct UnstatedName {
    pub name: String,
    /// The function of the solution that has it.
    pub function: String,
    /// The test functions that use it. `None` stands for a helper or a fixture.
    #[serde(skip)]
    pub users: BTreeSet<Option<String>>,
}

impl Knowledge {
    pub fn of(solved: &Solved, statement: &str, graded: &[&String]) -> Self {
        let texts = solved
            .workspace
            .iter()
            .filter(|(_, entry)| !entry.bytes.contains(&0))
            .map(|(_, it)| text::decode(&it.bytes));
        let readable = texts.fold(statement.to_owned(), |all, text| all + "\n" + &text);
        let changed = solved.changed.iter().filter_map(|file| solved.workspace.text(&file.path));
        let near = changed.fold(statement.to_owned(), |all, text| all + "\n" + &text);

        let graded: BTreeSet<_> = graded.iter().filter_map(|id| id.split('[').next()?.rsplit("::").next()).collect();
        let files = solved.hiding_files();
        let parts = files.values().flat_map(|(outline, visible)| solved::hidden_parts(outline, visible.as_ref()));
        let (mut hidden, mut names) = (String::new(), BTreeMap::new());
        let offered = offered_names(solved);
        for part in parts.filter(|part| part.test.is_none_or(|test| graded.contains(test))) {
            hidden += &(part.outline.text(&part.span) + "\n");
            for mention in part.outline.mentions_in(&part.span).iter().filter(|mention| mention.how != How::Name) {
                let name = part.outline.text(&mention.span);
                // That both sides call `append` binds nobody. A name that one side gives and the other takes does.
                let binds =
                    |(is_given, _): &&(bool, &str)| *is_given || matches!(mention.how, How::Text | How::Defined);
                if let Some((_, function)) = offered.get(&name).filter(binds) {
                    let blank = || UnstatedName {
                        name: name.clone(),
                        function: (*function).to_owned(),
                        users: BTreeSet::new(),
                    };
                    names.entry(name.clone()).or_insert_with(blank).users.insert(part.test.map(Into::into));
                }
            }
        }
        let names = names.into_values().filter(|it| !has_word(&readable, &it.name)).collect();
        Self { readable, near, hidden, names }
    }
}

pub fn has_word(text: &str, word: &str) -> bool {
    let is_apart = |next: Option<char>| next.is_none_or(|it| !it.is_alphanumeric() && it != '_');
    let mut places = text.match_indices(word);
    places.any(|(at, _)| is_apart(text[..at].chars().next_back()) && is_apart(text[at + word.len()..].chars().next()))
}

/// The names in removed code that a test could reach: whether the solution gives each or only uses it, and where.
fn offered_names(solved: &Solved) -> BTreeMap<String, (bool, &str)> {
    let mut names = BTreeMap::new();
    for file in &solved.changed {
        let outline = &file.outline;
        for piece in file.functions() {
            for mention in piece.body.iter().flat_map(|body| outline.mentions_in(body)) {
                let rest = outline.text(&(mention.span.end..outline.line_end(mention.span.end)));
                let is_given = match mention.how {
                    How::Attribute => pattern!(r"^(\s*,\s*[\w.]+)*\s*(:[^=]+)?=[^=]").is_match(&rest),
                    How::Defined => true,
                    _ => continue,
                };
                let known = names.entry(outline.text(&mention.span)).or_insert((is_given, piece.qualified.as_str()));
                if is_given && !known.0 {
                    *known = (true, &piece.qualified);
                }
            }
        }
        names.extend(file.vanished().map(|piece| (piece.name.clone(), (piece.is_private(), file.path.as_str()))));
    }
    names.retain(|name, _| !name.ends_with("__"));
    names
}
