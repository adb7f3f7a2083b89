//! What the hidden tests know of the solution that the agent cannot read anywhere.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::code::{Code, PieceId};
use super::outline::{How, Kind};
use super::solved;
use super::solved::Solved;
use crate::base::text;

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
            .map(|(_, entry)| text::lossy(&entry.bytes));
        let readable = texts.fold(statement.to_owned(), |all, text| all + "\n" + &text);
        let changed = solved.changed.iter().filter_map(|file| solved.workspace.text(&file.path));
        let near = changed.fold(statement.to_owned(), |all, text| all + "\n" + &text);

        let graded: BTreeSet<_> = graded.iter().filter_map(|id| id.split('[').next()?.rsplit("::").next()).collect();
        let files = solved.hiding_files();
        let parts = files.values().flat_map(|(outline, visible)| solved::hidden_parts(outline, visible.as_ref()));
        let mut hidden = solved.hidden_data();
        let mut names = BTreeMap::new();
        let offered = offered_names(solved);
        for part in parts.filter(|part| part.test.is_none_or(|test| graded.contains(test))) {
            hidden += &(part.outline.text(&part.span) + "\n");
            for mention in part.outline.mentions_in(&part.span).iter().filter(|mention| mention.how != How::Name) {
                let name = part.outline.text(&mention.span);
                // That both sides call `append` binds nobody. A name that one side gives and the other takes does.
                let binds =
                    |(is_given, _): &&(bool, &str)| *is_given || matches!(mention.how, How::Text | How::Defined);
                if let Some((_, function)) = offered.get(unmangled(&name)).filter(binds) {
                    let blank = || UnstatedName {
                        name: name.clone(),
                        function: (*function).to_owned(),
                        users: BTreeSet::new(),
                    };
                    names.entry(name.clone()).or_insert_with(blank).users.insert(part.test.map(Into::into));
                }
            }
        }
        let names = names.into_values().filter(|unstated| !has_word(&readable, &unstated.name)).collect();
        Self { readable, near, hidden, names }
    }
}

/// The private names of a project that it does not document, and that a test could pry into.
pub struct Internals(BTreeSet<String>);

impl Internals {
    pub fn of(code: &Code, sources: &BTreeSet<usize>) -> Self {
        let mut names = BTreeSet::new();
        let mut documented = BTreeSet::new();
        for file in sources.iter().map(|&file| &code.files[file]) {
            let outline = &file.outline;
            let set = outline.set_attributes(&(0..outline.source.len())).map(|mention| &mention.span);
            names.extend(
                set.chain(outline.assignments.iter().map(|assignment| &assignment.target))
                    .map(|span| outline.text(span)),
            );
            for piece in outline.pieces.iter().filter(|piece| piece.kind != Kind::Import) {
                if piece.docstring.is_some() { &mut documented } else { &mut names }.insert(piece.name.clone());
            }
            documented.insert(file.stem().to_owned());
        }
        let is_private = |name: &String| name.starts_with('_') && name.len() > 1 && !name.ends_with("__");
        names.retain(|name| is_private(name) && !documented.contains(name) && !code.is_published(name));
        Self(names)
    }

    /// The first that a test function reads. What it defines itself is a hook, and is stated.
    pub fn used_by(&self, code: &Code, test: PieceId) -> Option<String> {
        let outline = code.outline(test.file);
        let is_own = |name: &String| {
            let mut mentions = code.mentions_of(name).filter(|(file, _)| *file == test.file);
            mentions.any(|(_, mention)| mention.how == How::Defined)
        };
        let names = outline.mentions_in(&code.piece(test).span).iter().map(|mention| outline.text(&mention.span));
        names.into_iter().find(|name| self.0.contains(unmangled(name)) && !is_own(name))
    }
}

/// From outside its class, `__name` is spelt `_Class__name`.
fn unmangled(name: &str) -> &str {
    text::pattern!(r"^_[A-Z]\w*?(__\w*[^_])$").captures(name).map_or(name, |found| found.extract::<1>().1[0])
}

pub fn has_word(text: &str, word: &str) -> bool {
    let is_apart = |next: Option<char>| next.is_none_or(|letter| !letter.is_alphanumeric() && letter != '_');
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
                let is_given = match mention.how {
                    How::Attribute => outline.is_set(mention),
                    How::Defined => true,
                    _ => continue,
                };
                let known = names.entry(outline.text(&mention.span)).or_insert((is_given, piece.qualified.as_str()));
                if is_given && !known.0 {
                    *known = (true, &piece.qualified);
                }
            }
        }
        // Of a package, the agent has nothing but what it is told.
        for piece in file.vanished().filter(|piece| !solved.is_package || piece.kind != Kind::Import) {
            names.insert(piece.name.clone(), (piece.is_private() || solved.is_package, &file.path));
        }
        for assignment in outline.assignments.iter().filter(|_| solved.is_package) {
            let holder = assignment.class.map_or(&file.path, |class| &outline.pieces[class].qualified);
            names.insert(outline.text(&assignment.target), (true, holder));
        }
    }
    names.retain(|name, _| !name.ends_with("__"));
    names
}
