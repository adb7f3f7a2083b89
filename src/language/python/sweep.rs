//! Finds the pieces that only removed code used, so that they can go with it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::code::{Code, PieceId};
use super::outline::{How, Kind};

/// What is taken out of the code.
#[derive(Debug, Default, Clone)]
pub struct Removed {
    /// Functions that keep their signature and docstring.
    pub stubs: BTreeSet<PieceId>,
    /// Pieces that leave no trace.
    pub gone: BTreeSet<PieceId>,
}

impl Removed {
    /// Adds to `gone` each piece that `may_go`, that removed code mentions, and that nothing else does.
    pub fn sweep(mut self, code: &Code, may_go: impl Fn(PieceId) -> bool) -> Self {
        let certain = self.gone.clone();
        let mut pending: Vec<_> = self.ranges(code).collect();
        while let Some((file, range)) = pending.pop() {
            for mention in code.outline(file).mentions_in(&range).iter().filter(|mention| mention.how != How::Defined) {
                for id in code.meanings(file, mention) {
                    // A method that only a comment or its own body names is a hook, which code elsewhere looks up.
                    let piece = code.piece(id);
                    let at = mention.span.start;
                    let is_idle = mention.how == How::Text || id.file == file && piece.span.contains(&at);
                    if !(self.gone.contains(&id) || piece.parent.is_some() && is_idle) && piece.is_loose && may_go(id) {
                        self.gone.insert(id);
                        pending.push((id.file, code.piece(id).span.clone()));
                    }
                }
            }
        }
        loop {
            let mut removed = BTreeMap::<usize, Vec<Range<usize>>>::new();
            for (file, range) in self.ranges(code) {
                removed.entry(file).or_default().push(range);
            }
            let is_removed =
                |file, at: usize| removed.get(&file).is_some_and(|all| all.iter().any(|range| range.contains(&at)));
            let is_needed = |id: &PieceId| {
                code.references_to(*id).any(|(file, mention)| !is_removed(file, mention.span.start))
                    || self.empties_block(code, *id) && !self.is_inside_gone(code, *id)
            };
            let needed: Vec<_> = self.gone.difference(&certain).copied().filter(is_needed).collect();
            if needed.is_empty() {
                break;
            }
            self.gone.retain(|id| !needed.contains(id));
        }
        let outer = self.clone();
        self.gone.retain(|&id| !outer.is_inside_gone(code, id));
        self.stubs.retain(|&id| !outer.gone.contains(&id) && !outer.is_inside_gone(code, id));
        self
    }

    /// The removed bytes, by file.
    pub fn ranges(&self, code: &Code) -> impl Iterator<Item = (usize, Range<usize>)> {
        let holes = self.stubs.iter().filter_map(|&id| Some((id.file, code.outline(id.file).hole(code.piece(id))?)));
        holes.chain(self.gone.iter().map(|&id| (id.file, code.piece(id).span.clone())))
    }

    /// Whether no statement would be left in the block of a piece. A module may be empty.
    pub fn empties_block(&self, code: &Code, id: PieceId) -> bool {
        let block = code.piece(id).block;
        let neighbours = || code.pieces_of(id.file).filter(|(_, piece)| piece.block == block);
        let statements = || neighbours().map(|(_, piece)| piece.statement.start).collect::<BTreeSet<_>>().len();
        block != 0
            && neighbours().all(|(other, _)| self.gone.contains(&other))
            && statements() == code.outline(id.file).blocks[block]
    }

    fn is_inside_gone(&self, code: &Code, id: PieceId) -> bool {
        let parent = |id: &PieceId| Some(PieceId { piece: code.piece(*id).parent?, ..*id });
        std::iter::successors(parent(&id), parent).any(|outer| self.gone.contains(&outer))
    }
}

/// An import in a package's `__init__.py`, or one written `import a as a`, is there for others.
pub fn is_own_import(code: &Code, id: PieceId) -> bool {
    let piece = code.piece(id);
    let is_reexport = code.outline(id.file).text(&piece.span) == format!("{0} as {0}", piece.name);
    piece.kind == Kind::Import && !code.files[id.file].is_package() && !is_reexport
}
