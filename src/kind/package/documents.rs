//! The project's own manual, as far as it says what the library does and not where to get it.

use std::collections::BTreeSet;

use anyhow::Result;
use regex::Regex;
use serde::Serialize;

use super::Original;
use super::excerpt::excerpt;
use crate::base::text::pattern;
use crate::language::python::code::Code;
use crate::language::python::extract::Reached;
use crate::language::python::outline::Kind;

#[derive(Serialize)]
pub struct Document {
    pub path: String,
    pub text: String,
}

impl Original<'_> {
    /// The README first.
    pub(super) fn documents(&self) -> Vec<Document> {
        let tree = self.ground.tree;
        let is_manual = |path: &&str| {
            pattern!(r"(?i)^(readme(\.(md|rst|txt))?|docs?/.*\.(md|rst))$").is_match(path)
                && !pattern!(
                    r"(?i)change|history|news|release|whats.?new|upgrad|migrat|contrib|develop|licen[cs]e|author|credit|install|conduct|faq|donat|switching|compar|alternatives|/_"
                )
                .is_match(path)
        };
        let document = |path: &str| Some(Document { path: path.to_owned(), text: plain(&tree.text(path)?) });
        let documents = tree.paths().filter(is_manual).filter_map(document);
        let mut documents: Vec<_> = documents.filter(|it| it.text.lines().count() > 2).collect();
        documents.sort_by_key(|it| it.path.contains('/'));
        documents
    }

    /// What the manual says of the definitions in `code` that the tests use, with `name` for the project's own.
    pub(super) fn excerpts(&self, name: &str, code: &Code, reached: &[Reached]) -> Result<Vec<Document>> {
        let wanted = reached.iter().filter(|it| !it.defined_as.is_empty()).map(|it| it.name.as_str()).collect();
        let at_hand: BTreeSet<_> = code.pieces().map(|(_, piece)| &piece.name).collect();
        let all = self.units.sources.iter().flat_map(|&file| self.ground.code.pieces_of(file)).map(|(_, piece)| piece);
        let other = all.filter(|it| matches!(it.kind, Kind::Function | Kind::Class) && !at_hand.contains(&it.name));
        let other = other.map(|piece| piece.name.as_str()).collect();
        let own = self.modules.iter().map(String::as_str).chain([self.name()]).map(regex::escape);
        let own = Regex::new(&format!(r"(?i)\b({})\b", own.collect::<Vec<_>>().join("|")))?;
        let part = |Document { path, text }| Document {
            path: own.replace_all(&path, name).into_owned(),
            text: own.replace_all(&excerpt(&text, &wanted, &other), name).into_owned(),
        };
        Ok(self.documents().into_iter().map(part).filter(|it| !it.text.is_empty()).collect())
    }
}

/// Without badges, links to the project, commands that fetch it, and the directives that only pull docstrings in.
pub fn plain(text: &str) -> String {
    let text = pattern!(r"(?m)^ *\.\. (\|[^|\n]*\| )?(image|figure|toctree|auto\w+|include|raw)::.*\n( +:.*\n)*")
        .replace_all(text, "");
    let text = pattern!(r"\[?!\[[^\]]*\]\([^)]*\)(\]\([^)]*\))?|<img [^>]*>").replace_all(&text, "");
    let text = pattern!(
        r"(?im)^.*\b((pip3?|conda|uv|poetry|npm|pnpm|yarn) (install|add)|git clone)\b.*\n|^\.\. _[^:\n]*: *http.*\n"
    )
    .replace_all(&text, "");
    let text = pattern!(r#"https?://(www\.)?(github|gitlab|pypi|raw\.|[\w-]+\.readthedocs)[^\s)>"'`]*"#)
        .replace_all(&text, "");
    pattern!(r"\n\s*\n(\s*\n)+").replace_all(text.trim(), "\n\n").into_owned()
}

#[test]
fn a_document_does_not_lead_to_the_original() {
    let text = "# Calc\n[![ci](https://a.example/b.svg)](https://a.example)\n\n\n$ pip install calc\nSee [it](https://github.com/a/calc).\n";
    assert_eq!(plain(text), "# Calc\n\nSee [it]().");
}
