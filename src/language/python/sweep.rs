//! Finds the pieces that only removed code used, so that they can go with it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::code::{Code, PieceId};
use super::outline::{Kind, MentionKind, Piece};
use crate::base::text::pattern;

/// What is taken out of the code.
#[derive(Debug, Default, Clone)]
pub struct Removed {
    /// Functions that keep their signature and docstring.
    pub stubs: BTreeSet<PieceId>,
    /// Pieces that leave no trace.
    pub gone: BTreeSet<PieceId>,
}

impl Removed {
    /// Adds to `gone` each piece that `may_go`, that removed code mentions or that is among
    /// `used`, and that nothing else mentions.
    pub fn sweep(
        mut self,
        code: &Code,
        used: &BTreeSet<PieceId>,
        may_go: impl Fn(PieceId) -> bool,
    ) -> Self {
        let certain = self.gone.clone();
        let removable = used.iter().filter(|&&id| code.piece(id).is_removable);
        self.gone.extend(removable.filter(|&&id| may_go(id)));
        self.add_mentioned(code, may_go);
        // A piece that is put back may need others in turn.
        while self.put_back_needed(code, &certain) {}

        let before = self.clone();
        self.gone.retain(|&id| !before.is_inside_gone(code, id));
        self.stubs
            .retain(|&id| !before.gone.contains(&id) && !before.is_inside_gone(code, id));
        self
    }

    /// Removes all that removed code mentions, whoever else needs it.
    fn add_mentioned(&mut self, code: &Code, may_go: impl Fn(PieceId) -> bool) {
        let mut pending: Vec<_> = self.ranges(code).collect();
        while let Some((file, range)) = pending.pop() {
            let mentions = code.outline(file).mentions_in(&range);
            for mention in mentions
                .iter()
                .filter(|mention| mention.how != MentionKind::Defined)
            {
                for id in code.meanings(file, mention) {
                    let piece = code.piece(id);
                    // A method that only a comment or its own body names is a hook, which code
                    // elsewhere looks up.
                    let is_own_mention =
                        id.file == file && piece.span.contains(&mention.span.start);
                    let may_be_hook = piece.parent.is_some()
                        && (mention.how == MentionKind::Text || is_own_mention);
                    if !may_be_hook && piece.is_removable && !self.gone.contains(&id) && may_go(id)
                    {
                        self.gone.insert(id);
                        pending.push((id.file, piece.span.clone()));
                    }
                }
            }
        }
    }

    /// Puts back the pieces that remaining code mentions, or whose block would be empty. Returns
    /// whether there were any.
    fn put_back_needed(&mut self, code: &Code, certain: &BTreeSet<PieceId>) -> bool {
        let mut removed = BTreeMap::<usize, Vec<Range<usize>>>::new();
        for (file, range) in self.ranges(code) {
            removed.entry(file).or_default().push(range);
        }
        let is_removed = |file, at: usize| {
            removed
                .get(&file)
                .into_iter()
                .flatten()
                .any(|range| range.contains(&at))
        };
        let is_needed = |&id: &PieceId| {
            let is_mentioned = code
                .references_to(id)
                .any(|(file, mention)| !is_removed(file, mention.span.start));
            is_mentioned || (self.empties_block(code, id) && !self.is_inside_gone(code, id))
        };
        let needed: Vec<_> = self
            .gone
            .difference(certain)
            .copied()
            .filter(is_needed)
            .collect();
        self.gone.retain(|id| !needed.contains(id));
        !needed.is_empty()
    }

    /// The files that have lost all but their imports, and that nothing which stays speaks of.
    pub fn emptied_files(&self, code: &Code) -> Vec<usize> {
        let is_left_over = |(id, piece): (PieceId, &Piece)| {
            piece.kind == Kind::Import || self.gone.contains(&id) || self.is_inside_gone(code, id)
        };
        let is_emptied = |&file: &usize| {
            let outline = code.outline(file);
            let top = outline.pieces.iter().filter(|piece| piece.block == 0);
            let statements: BTreeSet<_> = top.map(|piece| piece.statement.start).collect();
            let future = pattern!(r"(?m)^from __future__")
                .is_match(&outline.text(&(0..outline.source.len())));
            let others = usize::from(outline.docstring.is_some()) + usize::from(future);
            statements.len() + others == outline.blocks[0] && code.pieces_of(file).all(is_left_over)
        };
        let is_forgotten = |&file: &usize| {
            let stem = code.files[file].stem();
            let mut mentions = code.mentions_of(stem);
            !code.files[file].is_package()
                && !code.is_published(stem)
                && mentions.all(|(other, mention)| {
                    other == file || self.covers(code, other, mention.span.start)
                })
        };
        let files: BTreeSet<_> = self.gone.iter().map(|id| id.file).collect();
        files
            .into_iter()
            .filter(is_emptied)
            .filter(is_forgotten)
            .collect()
    }

    /// Whether a byte goes, with a body or with the whole of its statement.
    fn covers(&self, code: &Code, file: usize, at: usize) -> bool {
        let mut ranges = self.ranges(code);
        let mut imports = code
            .pieces_of(file)
            .filter(|(_, piece)| piece.kind == Kind::Import && piece.statement.contains(&at))
            .peekable();
        ranges.any(|(other, range)| other == file && range.contains(&at))
            || imports.peek().is_some() && imports.all(|(id, _)| self.gone.contains(&id))
    }

    /// The removed bytes, by file.
    pub fn ranges(&self, code: &Code) -> impl Iterator<Item = (usize, Range<usize>)> {
        let holes = self
            .stubs
            .iter()
            .filter_map(|&id| Some((id.file, code.outline(id.file).hole(code.piece(id))?)));
        holes.chain(
            self.gone
                .iter()
                .map(|&id| (id.file, code.piece(id).span.clone())),
        )
    }

    /// Whether no statement would be left in the block of a piece. A module may be empty.
    pub fn empties_block(&self, code: &Code, id: PieceId) -> bool {
        let block = code.piece(id).block;
        let neighbours = || {
            code.pieces_of(id.file)
                .filter(|(_, piece)| piece.block == block)
        };
        let statements = || {
            neighbours()
                .map(|(_, piece)| piece.statement.start)
                .collect::<BTreeSet<_>>()
                .len()
        };
        block != 0
            && neighbours().all(|(other, _)| self.gone.contains(&other))
            && statements() == code.outline(id.file).blocks[block]
    }

    fn is_inside_gone(&self, code: &Code, id: PieceId) -> bool {
        let parent = |id: &PieceId| {
            Some(PieceId {
                piece: code.piece(*id).parent?,
                ..*id
            })
        };
        std::iter::successors(parent(&id), parent).any(|outer| self.gone.contains(&outer))
    }
}

/// Whether an import serves only its own file. One in a package's `__init__.py`, or one written
/// `import a as a`, is there for others.
pub fn is_own_import(code: &Code, id: PieceId) -> bool {
    let piece = code.piece(id);
    let is_reexport = code.outline(id.file).text(&piece.span) == format!("{0} as {0}", piece.name);
    piece.kind == Kind::Import && !code.files[id.file].is_package() && !is_reexport
}
