//! Gives a top-level module another name, in paths, code and test ids.

use anyhow::Result;
use regex::bytes::{Captures, Regex};

use super::outline::Outline;
use crate::base::tree::Tree;

pub struct Renaming {
    word: Regex,
    new: &'static str,
}

impl Renaming {
    pub fn new(old: &str, new: &'static str) -> Result<Self> {
        Ok(Self {
            word: Regex::new(&format!(r"\b{}\b", regex::escape(old)))?,
            new,
        })
    }

    pub fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.word.replace_all(text.as_bytes(), self.new.as_bytes()))
            .into_owned()
    }

    /// Renames the paths of a tree, and the module in its Python files and in the files at the top,
    /// which hold the runner's settings.
    pub fn tree(&self, tree: &Tree) -> Tree {
        let mut renamed = Tree::default();
        for (path, entry) in tree.iter() {
            let bytes = match path {
                _ if path.ends_with(".py") => self.code(&Outline::of(entry.bytes.clone())),
                _ if !path.contains('/') => self
                    .word
                    .replace_all(&entry.bytes, self.new.as_bytes())
                    .into_owned(),
                _ => entry.bytes.to_vec(),
            };
            renamed.insert(self.text(path), entry.mode, bytes);
        }
        renamed
    }

    /// The file's code with the module's new name. In strings and comments the old name may be a
    /// plain word, so there it changes only where it means the module.
    fn code(&self, outline: &Outline) -> Vec<u8> {
        let source = &outline.source;
        let replacement = |found: &Captures| {
            let span = found.get_match().range();
            let before = outline
                .prose
                .partition_point(|(prose, _)| prose.start <= span.start);
            let prose = outline.prose[..before]
                .last()
                .map(|(prose, _)| prose)
                .filter(|prose| prose.contains(&span.start));
            let start = &source[..span.start];
            let rest = &source[span.end..];
            let is_module = matches!(rest, [b'.', next, ..] if next.is_ascii_alphabetic() || *next == b'_')
                || start.ends_with(b"import ")
                || rest.starts_with(b" import ");
            if is_module || prose.is_none_or(|prose| *prose == span) {
                self.new.into()
            } else {
                found[0].to_vec()
            }
        };
        self.word.replace_all(source, replacement).into_owned()
    }
}

#[test]
fn the_module_is_renamed_and_the_plain_word_is_not() {
    let old =
        "import click\n# click here\nclick.echo('click.core', 'click', 'a click.', click_count)\n";
    let new = "import own\n# click here\nown.echo('own.core', 'own', 'a click.', click_count)\n";
    let renamed = Renaming::new("click", "own")
        .unwrap()
        .tree(&Tree::of(&[("src/click/a.py", old)]));
    assert_eq!(renamed, Tree::of(&[("src/own/a.py", new)]));
}
