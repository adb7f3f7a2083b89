//! Cuts functions out of the source, and hides tests.

use std::collections::BTreeSet;

use super::code::{Code, PieceId};
use super::edit;
use super::outline::{Kind, MentionKind, Piece};
pub use super::sweep::Removed;
use super::sweep::is_own_import;
use crate::base::text::pattern;
use crate::base::tree::Tree;

/// Decorators that register nothing, so that what they decorate can be missed only by name.
const INERT_DECORATORS: &str = "staticmethod classmethod property setter deleter cached_property \
                                lru_cache cache contextmanager asynccontextmanager overload \
                                no_type_check final dataclass total_ordering";
/// A longer constant is a table of facts, which nobody could write from the statement.
const MAX_CONSTANT_BYTES: usize = 160;

/// Makes stubs of `functions`. Those that only the others use vanish, as do the private helpers,
/// constants, imports and files that only they used. `inner` are those that were seen to be called
/// only by the others, even if by no name. `is_spare` knows which pieces are source, and
/// what ran when.
pub fn cut(
    code: &Code,
    tree: &mut Tree,
    functions: BTreeSet<PieceId>,
    inner: &BTreeSet<PieceId>,
    is_spare: impl Fn(PieceId) -> bool,
) -> Removed {
    let owners: BTreeSet<_> = functions.iter().map(|&id| code.outermost(id)).collect();
    let may_go = |id| {
        let piece = code.piece(id);
        let is_unknown = !code.is_published(&piece.name) && has_only_inert_decorators(piece);
        // Callers catch an exception by its name, and Python calls a special method by its.
        let is_inner_design = (functions.contains(&id) || owners.contains(&id))
            && !piece.is_special()
            && !pattern!(r"(Error|Exception|Warning)$").is_match(&piece.name);
        let fits_its_kind = match piece.kind {
            Kind::Import => is_own_import(code, id),
            Kind::Constant => {
                is_unknown && piece.is_private() && piece.span.len() <= MAX_CONSTANT_BYTES
            }
            Kind::Function | Kind::Class => is_unknown && (piece.is_private() || is_inner_design),
        };
        fits_its_kind && is_spare(id)
    };
    let removal = Removed {
        stubs: functions.clone(),
        gone: BTreeSet::new(),
    }
    .sweep(code, inner, may_go);
    edit::apply(&removal, code, tree);
    for file in removal.emptied_files(code) {
        tree.remove(&code.files[file].path);
    }
    removal
}

/// Makes stubs of `functions`, and changes nothing else.
pub fn stub(code: &Code, tree: &mut Tree, functions: BTreeSet<PieceId>) {
    edit::apply(
        &Removed {
            stubs: functions,
            gone: BTreeSet::new(),
        },
        code,
        tree,
    );
}

pub fn stub_all(code: &Code, tree: &mut Tree) {
    stub(
        code,
        tree,
        code.pieces()
            .filter(|(_, piece)| piece.body.is_some())
            .map(|(id, _)| id)
            .collect(),
    );
}

/// Removes test functions, with the helpers and imports of their files that only they used.
/// `visible` names the files, and the classes in them, that still hold a test: the others go whole,
/// unless something imports them.
pub fn hide(
    code: &Code,
    tree: &mut Tree,
    tests: &BTreeSet<PieceId>,
    visible: &BTreeSet<(usize, String)>,
) {
    let files: BTreeSet<_> = tests.iter().map(|id| id.file).collect();
    let holds_visible = |id: PieceId| visible.contains(&(id.file, code.piece(id).name.clone()));
    let is_unused_class = |id: &PieceId| {
        let piece = code.piece(*id);
        let is_named = code
            .references_to(*id)
            .any(|(file, mention)| file != id.file || !piece.span.contains(&mention.span.start));
        piece.kind == Kind::Class && piece.is_removable && !holds_visible(*id) && !is_named
    };
    let classes = tests
        .iter()
        .map(|&id| code.outermost(id))
        .filter(is_unused_class);
    let may_go = |id: PieceId| {
        let piece = code.piece(id);
        let is_test = piece.name.to_lowercase().starts_with("test") || holds_visible(id);
        // pytest finds these by their names, with no mention anywhere.
        let is_hook = ["pytest_", "pytestmark", "setup", "teardown", "__"]
            .iter()
            .any(|prefix| piece.name.to_lowercase().starts_with(prefix));
        let is_fixture = piece.decorators == ["fixture"]
            && !code.outline(id.file).text(&piece.span).contains("autouse");
        let is_helper = piece.parent.is_none()
            && !is_test
            && !is_hook
            && (has_only_inert_decorators(piece) || is_fixture);
        files.contains(&id.file)
            && is_helper
            && (piece.kind != Kind::Import || is_own_import(code, id))
    };
    let gone = tests.iter().copied().chain(classes).collect();
    edit::apply(
        &Removed {
            stubs: BTreeSet::new(),
            gone,
        }
        .sweep(code, &BTreeSet::new(), may_go),
        code,
        tree,
    );

    for file in files
        .into_iter()
        .filter(|file| visible.iter().all(|(other, _)| other != file))
    {
        let mut mentions = code.mentions_of(code.files[file].stem());
        if !code.files[file].is_package()
            && !mentions
                .any(|(other, mention)| other != file && mention.how != MentionKind::Defined)
        {
            tree.remove(&code.files[file].path);
        }
    }
}

fn has_only_inert_decorators(piece: &Piece) -> bool {
    piece.decorators.iter().all(|name| {
        INERT_DECORATORS
            .split_whitespace()
            .any(|inert| inert == name)
    })
}

#[cfg(test)]
mod tests;
