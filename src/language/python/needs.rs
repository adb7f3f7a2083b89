//! The names of the solution that the tests know, and that the agent is not given.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::code::{Code, PieceId};
use super::outline::{Kind, MentionKind};
use super::solved;
use super::solved::Solved;
use crate::base::text;

/// The names of the solution that neither the statement nor the workspace has.
pub struct Knowledge {
    /// Those that the graded tests use. The statement has to give them.
    pub names: Vec<UnstatedName>,
    /// The others. No check may use them.
    pub unstated: BTreeSet<String>,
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
        let graded: BTreeSet<_> = graded
            .iter()
            .filter_map(|id| id.split('[').next()?.rsplit("::").next())
            .collect();
        let files = solved.hiding_files();
        let parts = files
            .values()
            .flat_map(|(outline, visible)| solved::hidden_parts(outline, visible.as_ref()));
        let parts: Vec<_> = parts
            .filter(|part| part.test.is_none_or(|test| graded.contains(test)))
            .collect();
        let in_solution = solution_names(solved);
        let mut names = shared_names(&in_solution, &parts);
        let given = in_solution.iter().filter(|(_, known)| known.is_given);
        let mut unstated: BTreeSet<_> = given.map(|(name, _)| name.clone()).collect();

        let shared = names.iter().map(|shared| &shared.name);
        let sought: Vec<_> = unstated.iter().chain(shared).collect();
        let files = solved.workspace.iter().map(|(_, entry)| &*entry.bytes);
        let readable = files.filter(|bytes| !bytes.contains(&0));
        let told = text::words_among(&sought, readable.chain([statement.as_bytes()]));
        names.retain(|shared| !told.contains(&shared.name));
        unstated.retain(|name| !told.contains(name) && names.iter().all(|used| used.name != *name));
        Self { unstated, names }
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
            let set = outline
                .set_attributes(&(0..outline.source.len()))
                .map(|mention| &mention.span);
            names.extend(
                set.chain(
                    outline
                        .assignments
                        .iter()
                        .map(|assignment| &assignment.target),
                )
                .map(|span| outline.text(span)),
            );
            for piece in outline
                .pieces
                .iter()
                .filter(|piece| piece.kind != Kind::Import)
            {
                if piece.docstring.is_some() {
                    documented.insert(piece.name.clone());
                } else {
                    names.insert(piece.name.clone());
                }
            }
            documented.insert(file.stem().to_owned());
        }
        let is_private =
            |name: &String| name.starts_with('_') && name.len() > 1 && !name.ends_with("__");
        names.retain(|name| {
            is_private(name) && !documented.contains(name) && !code.is_published(name)
        });
        Self(names)
    }

    /// The first of these names that a test function uses. One that its file defines itself is a
    /// hook, and is stated instead.
    pub fn used_by(&self, code: &Code, test: PieceId) -> Option<String> {
        let outline = code.outline(test.file);
        let is_own = |name: &String| {
            let mut mentions = code
                .mentions_of(name)
                .filter(|(file, _)| *file == test.file);
            mentions.any(|(_, mention)| mention.how == MentionKind::Defined)
        };
        let names = outline
            .mentions_in(&code.piece(test).span)
            .iter()
            .map(|mention| outline.text(&mention.span));
        names
            .into_iter()
            .find(|name| self.0.contains(unmangled(name)) && !is_own(name))
    }
}

/// From outside its class, `__name` is spelt `_Class__name`.
fn unmangled(name: &str) -> &str {
    let mangled = text::pattern!(r"^_[A-Z]\w*?(__\w*[^_])$").captures(name);
    mangled
        .and_then(|found| found.get(1))
        .map_or(name, |plain| plain.as_str())
}

pub fn has_word(text: &str, word: &str) -> bool {
    let is_apart =
        |next: Option<char>| next.is_none_or(|letter| !letter.is_alphanumeric() && letter != '_');
    let mut places = text.match_indices(word);
    places.any(|(at, _)| {
        is_apart(text[..at].chars().next_back()) && is_apart(text[at + word.len()..].chars().next())
    })
}

/// The names on which the solution and the hidden parts of the tests must agree.
fn shared_names(
    in_solution: &BTreeMap<String, SolutionName>,
    parts: &[solved::Hidden],
) -> Vec<UnstatedName> {
    let mut names = BTreeMap::new();
    for part in parts {
        let mentions = part.outline.mentions_in(&part.span);
        for mention in mentions
            .iter()
            .filter(|mention| mention.how != MentionKind::Name)
        {
            let name = part.outline.text(&mention.span);
            let Some(known) = in_solution.get(unmangled(&name)) else {
                continue;
            };
            // A name that the test and the solution both only use, such as `append`, is no need.
            // One that one side defines and the other uses is.
            let is_given_by_test = matches!(mention.how, MentionKind::Text | MentionKind::Defined);
            let is_defined_by_both = known.is_local_function && mention.how == MentionKind::Defined;
            if (known.is_given || is_given_by_test) && !is_defined_by_both {
                let unused = UnstatedName {
                    name: name.clone(),
                    function: known.place.to_owned(),
                    users: BTreeSet::new(),
                };
                names
                    .entry(name)
                    .or_insert(unused)
                    .users
                    .insert(part.test.map(Into::into));
            }
        }
    }
    names.into_values().collect()
}

/// A name in the removed code.
#[derive(Clone, Copy)]
struct SolutionName<'a> {
    /// Whether the solution defines or sets it, and does not only use it.
    is_given: bool,
    /// Whether it is defined within a function.
    is_local_function: bool,
    /// The function, class or file that has it.
    place: &'a str,
}

/// The names in removed code that a test could reach.
fn solution_names(solved: &Solved) -> BTreeMap<String, SolutionName<'_>> {
    let mut names = BTreeMap::new();
    for file in &solved.changed {
        let outline = &file.outline;
        for piece in file.functions() {
            for mention in piece.body.iter().flat_map(|body| outline.mentions_in(body)) {
                let is_given = match mention.how {
                    MentionKind::Attribute => outline.is_set(mention),
                    MentionKind::Defined => true,
                    _ => continue,
                };
                let found = SolutionName {
                    is_given,
                    is_local_function: mention.how == MentionKind::Defined,
                    place: piece.qualified.as_str(),
                };
                let known = names.entry(outline.text(&mention.span)).or_insert(found);
                if is_given && !known.is_given {
                    *known = found;
                }
            }
        }
        // An agent who writes a whole package knows only the names that it is told.
        for piece in file
            .vanished()
            .filter(|piece| !solved.is_package || piece.kind != Kind::Import)
        {
            let is_given = piece.is_private() || piece.kind != Kind::Import;
            names.insert(
                piece.name.clone(),
                SolutionName {
                    is_given,
                    is_local_function: false,
                    place: &file.path,
                },
            );
        }
        if solved.is_package {
            for assignment in &outline.assignments {
                let place = assignment
                    .class
                    .map_or(&file.path, |class| &outline.pieces[class].qualified);
                names.insert(
                    outline.text(&assignment.target),
                    SolutionName {
                        is_given: true,
                        is_local_function: false,
                        place,
                    },
                );
            }
        }
    }
    names.retain(|name, _| !name.ends_with("__"));
    names
}
