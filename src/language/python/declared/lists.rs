//! Lists of requirements in pip's format, and the files that usually hold them.

use std::collections::BTreeSet;

use super::pattern;
use crate::base::tree::Tree;
use crate::config::requirement::{Requirement, commas, normalise, without_comment};

/// What one declaration asks for.
#[derive(Debug, Default)]
pub struct List {
    pub requirements: Vec<Requirement>,
    /// Extras of the project itself.
    pub extras: Vec<String>,
}

/// Whether a list is meant for the tests, or for all the work on a project.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Tests,
    Development,
}

impl Purpose {
    /// What the name of an extra, a group or an environment says.
    pub fn of(name: &str) -> Option<Self> {
        Self::of_words(&normalise(name).split('-').collect::<Vec<_>>())
    }

    fn of_words(words: &[&str]) -> Option<Self> {
        let is_test = |word: &&str| pattern!(r"^((unit|py)?tests?|testing)$").is_match(word);
        let is_broad =
            |word: &&str| pattern!(r"^(dev|devel|develop|development|ci|local)$").is_match(word);
        let is_filler = |word: &&str| {
            pattern!(r"^(unit|core|base|common|hatch|deps|dependencies)$").is_match(word)
        };
        if !words
            .iter()
            .all(|word| is_test(word) || is_broad(word) || is_filler(word))
        {
            None
        } else if words.iter().any(is_test) {
            Some(Self::Tests)
        } else {
            words.iter().any(is_broad).then_some(Self::Development)
        }
    }
}

impl List {
    /// Reads lines as if they stood in a requirements file at the root. Of pip's options, only `-r`
    /// and `-c` are followed.
    pub fn of(tree: &Tree, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut reader = Reader {
            tree,
            list: Self::default(),
            constraints: Vec::new(),
            seen: BTreeSet::new(),
        };
        for line in lines {
            reader.read(line.as_ref(), "", false, 0);
        }
        reader.finish()
    }

    pub fn of_file(tree: &Tree, path: &str) -> Self {
        Self::of(tree, [format!("-r {path}")])
    }

    pub fn of_extra(name: &str) -> Self {
        Self {
            extras: vec![name.to_owned()],
            ..Self::default()
        }
    }

    pub fn append(&mut self, other: Self) {
        self.requirements.extend(other.requirements);
        self.extras.extend(other.extras);
    }
}

/// The requirements files for a purpose, the plainest name first.
pub fn files(tree: &Tree, purpose: Purpose) -> Vec<&str> {
    ranked(tree, |words| Purpose::of_words(words) == Some(purpose))
}

/// The requirements file whose name tells no purpose, such as `requirements.txt`.
pub fn main_file(tree: &Tree) -> Option<&str> {
    ranked(tree, |words| {
        matches!(words, [] | ["base" | "common" | "default" | "main"])
    })
    .first()
    .copied()
}

const MAX_DEPTH: usize = 8;

/// The requirements files with fitting words in their paths, apart from "requirements" itself.
fn ranked(tree: &Tree, fits: impl Fn(&[&str]) -> bool) -> Vec<&str> {
    let rank = |path| {
        let lower = str::to_lowercase(path);
        let (stem, extension) = lower.rsplit_once('.')?;
        let format = ["txt", "pip", "in"]
            .iter()
            .position(|known| *known == extension)?;
        let words = stem
            .split(['/', '-', '_', '.', ' '])
            .filter(|word| !word.is_empty());
        let (labels, words): (Vec<_>, Vec<_>) = words.partition(|word| {
            matches!(*word, "requirements" | "requirement" | "reqs" | "requires")
        });
        (!labels.is_empty() && fits(&words)).then_some((words.len(), format, path.len(), path))
    };
    tree.paths()
        .filter_map(rank)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .map(|(.., path)| path)
        .collect()
}

struct Reader<'a> {
    tree: &'a Tree,
    list: List,
    constraints: Vec<Requirement>,
    seen: BTreeSet<(String, bool)>,
}

impl Reader<'_> {
    /// `constrains` says whether the text is that of a constraints file.
    fn read(&mut self, text: &str, folder: &str, constrains: bool, depth: usize) {
        let include = pattern!(r"^(--requirement|--constraint|-r|-c)[\s=]*(.+)$");
        let own_extras = pattern!(r"^(?:-e|--editable)?[\s=]*(?:file:)?\./?\[(.*)\]$");
        let uncommented: Vec<_> = text.lines().map(without_comment).collect();
        for line in uncommented.join("\n").replace("\\\n", " ").lines() {
            let line = pattern!(r"\{toxinidir\}|\{tox_root\}|\{root:uri\}").replace_all(line, ".");
            if let Some(found) = include.captures(&line) {
                let path = join(folder, found[2].trim_matches(['"', '\''])).unwrap_or_default();
                self.read_file(&path, constrains || found[1].contains("-c"), depth);
            } else if let Some(found) = own_extras.captures(&line) {
                self.list
                    .extras
                    .extend(commas(&found[1]).map(str::to_owned));
            } else {
                let options_start = pattern!(r"\s--")
                    .find(&line)
                    .map_or(line.len(), |found| found.start());
                let target = if constrains {
                    &mut self.constraints
                } else {
                    &mut self.list.requirements
                };
                target.extend(Requirement::parse(&line[..options_start]));
            }
        }
    }

    fn read_file(&mut self, path: &str, constrains: bool, depth: usize) {
        if depth < MAX_DEPTH && self.seen.insert((path.to_owned(), constrains)) {
            let (folder, _) = path.rsplit_once('/').unwrap_or_default();
            self.read(
                &self.tree.text(path).unwrap_or_default(),
                folder,
                constrains,
                depth + 1,
            );
        }
    }

    /// A constraint installs nothing. It gives its versions to a requirement that has none.
    fn finish(mut self) -> List {
        for open in self
            .list
            .requirements
            .iter_mut()
            .filter(|requirement| requirement.versions.is_empty())
        {
            if let Some(constraint) = self
                .constraints
                .iter()
                .find(|constraint| constraint.name == open.name && constraint.marker.is_empty())
            {
                open.versions.clone_from(&constraint.versions);
            }
        }
        self.list
    }
}

/// Resolves `path` from `folder`. Returns `None` if it leaves the repository.
fn join(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop()?;
            }
            _ => parts.push(part),
        }
    }
    (!path.starts_with('/')).then(|| parts.join("/"))
}
