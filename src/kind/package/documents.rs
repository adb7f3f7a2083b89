//! The project's own manual, as far as it says what the library does and not where to get it.

use std::collections::BTreeSet;

use anyhow::Result;
use regex::Regex;
use serde::Serialize;

use super::Original;
use super::excerpt::excerpt;
use crate::base::text::pattern;
use crate::language::manual::plain;
use crate::language::python::code::Code;
use crate::language::python::extract::Reached;
use crate::language::python::outline::Kind;

#[derive(Serialize)]
pub struct Document {
    pub path: String,
    pub text: String,
}

impl Original<'_> {
    /// The project's documents, with the README first.
    pub(super) fn documents(&self) -> Vec<Document> {
        let tree = self.project.tree();
        let is_manual = |path: &&str| {
            pattern!(r"(?i)^(readme(\.(md|rst|txt))?|docs?/.*\.(md|rst))$").is_match(path)
                && !pattern!(
                    r"(?i)change|history|news|release|whats.?new|upgrad|migrat|contrib|develop|licen[cs]e|author|credit|install|conduct|faq|donat|switching|compar|alternatives|/_"
                )
                .is_match(path)
        };
        let document = |path: &str| {
            Some(Document {
                path: path.to_owned(),
                text: plain(&tree.text(path)?),
            })
        };
        let documents = tree.paths().filter(is_manual).filter_map(document);
        let mut documents: Vec<_> = documents
            .filter(|document| document.text.lines().count() > 2)
            .collect();
        documents.sort_by_key(|document| document.path.contains('/'));
        documents
    }

    /// What the manual says of the definitions in `code` that the tests use, with `name` for the
    /// project's own.
    pub(super) fn excerpts(
        &self,
        name: &str,
        code: &Code,
        reached: &[Reached],
    ) -> Result<Vec<Document>> {
        let wanted = reached
            .iter()
            .filter(|used| !used.defined_as.is_empty())
            .map(|used| used.name.as_str())
            .collect();
        let at_hand: BTreeSet<_> = code.pieces().map(|(_, piece)| &piece.name).collect();
        let all = self
            .units
            .sources
            .iter()
            .flat_map(|&file| self.project.code.pieces_of(file))
            .map(|(_, piece)| piece);
        let other = all.filter(|piece| {
            matches!(piece.kind, Kind::Function | Kind::Class) && !at_hand.contains(&piece.name)
        });
        let other = other.map(|piece| piece.name.as_str()).collect();
        let own = self
            .modules
            .iter()
            .map(String::as_str)
            .chain([self.name()])
            .map(regex::escape);
        let own = Regex::new(&format!(r"(?i)\b({})\b", own.collect::<Vec<_>>().join("|")))?;
        let part = |Document { path, text }| Document {
            path: own.replace_all(&path, name).into_owned(),
            text: own
                .replace_all(&excerpt(&text, &wanted, &other), name)
                .into_owned(),
        };
        Ok(self
            .documents()
            .into_iter()
            .map(part)
            .filter(|document| !document.text.is_empty())
            .collect())
    }
}
