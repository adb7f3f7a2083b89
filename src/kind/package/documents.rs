//! The project's own manual, as far as it says what the library does and not where to get it.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Original;
use super::excerpt::excerpt;
use crate::language::manual::{is_manual, plain};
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
        let document = |path: &str| {
            Some(Document {
                path: path.to_owned(),
                text: plain(&tree.text(path)?),
            })
        };
        let documents = tree
            .paths()
            .filter(|path| is_manual(path))
            .filter_map(document);
        let mut documents: Vec<_> = documents
            .filter(|document| document.text.lines().count() > 2)
            .collect();
        documents.sort_by_key(|document| document.path.contains('/'));
        documents
    }

    /// What the manual says of the definitions in `code` that the tests use, with `name` for the
    /// project's own.
    pub(super) fn excerpts(&self, name: &str, code: &Code, reached: &[Reached]) -> Vec<Document> {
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
        let part = |Document { path, text }| Document {
            path: self.disguised(&path, name),
            text: self.disguised(&excerpt(&text, &wanted, &other), name),
        };
        let parts = self.documents().into_iter().map(part);
        parts.filter(|document| !document.text.is_empty()).collect()
    }

    /// The text with `name` for the project's own, and for those of its modules.
    pub(super) fn disguised(&self, text: &str, name: &str) -> String {
        self.own_names.replace_all(text, name).into_owned()
    }
}
