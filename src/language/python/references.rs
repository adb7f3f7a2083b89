//! Which function a mention stands for. In doubt it stands for none, since the trace has the calls
//! that did happen.

use std::collections::BTreeSet;

use super::code::{Code, PieceId};
use super::outline::{Kind, Mention, MentionKind};

/// The functions and classes of `sources` that the function `user` names.
pub fn of(code: &Code, sources: &BTreeSet<usize>, user: PieceId) -> BTreeSet<PieceId> {
    let outline = code.outline(user.file);
    let piece = code.piece(user);
    let mentions = outline.mentions_in(&piece.span);
    let is_nested = |mention: &Mention| {
        mention.how == MentionKind::Defined && mention.span.start > piece.head_end
    };
    let bindings = mentions
        .iter()
        .filter(|mention| mention.is_bound || is_nested(mention));
    let locals = bindings
        .map(|mention| outline.text(&mention.span))
        .collect();
    let resolver = Resolver {
        code,
        sources,
        user,
        locals,
    };
    let meanings = |mention| [resolver.candidates(mention), resolver.classes(mention)];
    mentions
        .iter()
        .flat_map(meanings)
        .filter_map(|candidates| resolver.single(&candidates))
        .collect()
}

/// The classes of `sources` that a class derives from directly.
pub fn bases(code: &Code, sources: &BTreeSet<usize>, class: PieceId) -> Vec<PieceId> {
    let resolver = Resolver {
        code,
        sources,
        user: class,
        locals: BTreeSet::new(),
    };
    resolver.bases(class)
}

struct Resolver<'a> {
    code: &'a Code,
    sources: &'a BTreeSet<usize>,
    user: PieceId,
    /// Parameters and variables, which hide the module's names.
    locals: BTreeSet<String>,
}

impl Resolver<'_> {
    fn candidates(&self, mention: &Mention) -> Vec<PieceId> {
        let outline = self.code.outline(self.user.file);
        let name = outline.text(&mention.span);
        if self.defined(&name, Kind::Function).next().is_none() {
            return Vec::new();
        }
        match mention.how {
            MentionKind::Name if !self.locals.contains(&name) => {
                self.visible(self.user.file, &name, Kind::Function)
            }
            MentionKind::Attribute => self.attributes(mention, &name),
            _ => Vec::new(),
        }
    }

    fn attributes(&self, mention: &Mention, name: &str) -> Vec<PieceId> {
        let outline = self.code.outline(self.user.file);
        let object = outline.text(&mention.qualifier);
        let own_class = self
            .code
            .piece(self.user)
            .parent
            .map(|piece| PieceId { piece, ..self.user });
        if ["self", "cls"].contains(&object.as_str()) {
            return self.methods(Vec::from_iter(own_class), name);
        }
        if object.starts_with("super(") {
            return self.methods(
                own_class.map(|class| self.bases(class)).unwrap_or_default(),
                name,
            );
        }
        let is_variable = self.locals.contains(&object)
            || outline.source[..mention.qualifier.start].ends_with(b"self.");
        if !is_variable {
            let classes = self.visible(self.user.file, &object, Kind::Class);
            if !classes.is_empty() {
                return self.methods(classes, name);
            }
            if self.imports(self.user.file, &object).next().is_some() {
                return self.in_module(&object, name, Kind::Function);
            }
        }
        // On an object of unknown type, a public name such as `get` does not tell which method is
        // meant.
        let is_private_method =
            |id: &PieceId| self.code.piece(*id).is_private() && !self.is_top_level(*id);
        self.defined(name, Kind::Function)
            .filter(is_private_method)
            .collect()
    }

    /// The nearest definitions in these classes, or else in their bases.
    fn methods(&self, mut classes: Vec<PieceId>, name: &str) -> Vec<PieceId> {
        let mut found = Vec::new();
        let mut seen = BTreeSet::new();
        while let Some(class) = classes.pop() {
            let is_member = |id: &PieceId| {
                id.file == class.file && self.code.piece(*id).parent == Some(class.piece)
            };
            match self.defined(name, Kind::Function).find(is_member) {
                Some(method) => found.push(method),
                None if seen.insert(class) => classes.extend(self.bases(class)),
                None => {}
            }
        }
        found
    }

    fn bases(&self, class: PieceId) -> Vec<PieceId> {
        let outline = self.code.outline(class.file);
        let piece = self.code.piece(class);
        let head = outline.mentions_in(&(piece.span.start..piece.head_end));
        let after_name = head
            .iter()
            .skip_while(|mention| mention.how != MentionKind::Defined);
        after_name
            .flat_map(|mention| self.classes_in(class.file, mention))
            .filter(|base| *base != class)
            .collect()
    }

    fn classes(&self, mention: &Mention) -> Vec<PieceId> {
        self.classes_in(self.user.file, mention)
    }

    fn classes_in(&self, file: usize, mention: &Mention) -> Vec<PieceId> {
        let outline = self.code.outline(file);
        let name = outline.text(&mention.span);
        if self.defined(&name, Kind::Class).next().is_none() {
            return Vec::new();
        }
        match mention.how {
            MentionKind::Name => self.visible(file, &name, Kind::Class),
            MentionKind::Attribute => {
                self.in_module(&outline.text(&mention.qualifier), &name, Kind::Class)
            }
            _ => Vec::new(),
        }
    }

    /// What a bare name means in a file: its own definition, or the one that it imports.
    fn visible(&self, file: usize, name: &str, kind: Kind) -> Vec<PieceId> {
        let own: Vec<_> = self
            .defined(name, kind)
            .filter(|id| id.file == file && self.is_top_level(*id))
            .collect();
        if !own.is_empty() {
            return own;
        }
        let modules = self
            .imports(file, name)
            .map(|import| self.code.outline(file).text(&import.qualifier));
        modules
            .flat_map(|module| self.in_module(&module, name, kind))
            .collect()
    }

    /// A package may hand on what a module below it defines. `from . import` names no module.
    fn in_module(&self, module: &str, name: &str, kind: Kind) -> Vec<PieceId> {
        let home = |id: &PieceId| &self.code.files[id.file];
        let is_below = |id: &PieceId| {
            module.is_empty() || home(id).path.split(['/', '.']).any(|part| part == module)
        };
        let all = self
            .defined(name, kind)
            .filter(|id| self.is_top_level(*id) && is_below(id));
        let (own, below): (Vec<_>, Vec<_>) = all.partition(|id| home(id).stem() == module);
        if own.is_empty() { below } else { own }
    }

    fn imports(&self, file: usize, name: &str) -> impl Iterator<Item = &Mention> {
        let here = self.code.mentions_within(file, name);
        here.filter(|mention| mention.how == MentionKind::Imported)
    }

    fn defined(&self, name: &str, kind: Kind) -> impl Iterator<Item = PieceId> {
        self.code
            .defined(name)
            .filter(move |id| self.sources.contains(&id.file) && self.code.piece(*id).kind == kind)
    }

    fn is_top_level(&self, id: PieceId) -> bool {
        self.code.piece(id).parent.is_none()
    }

    /// The function that all candidates are, if they are one. The overloads and accessors of one
    /// name count as one.
    fn single(&self, candidates: &[PieceId]) -> Option<PieceId> {
        let place = |id: &PieceId| (id.file, &self.code.piece(*id).qualified);
        let first = candidates.first()?;
        candidates
            .iter()
            .all(|other| place(other) == place(first))
            .then_some(*first)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::tree::Tree;

    const BASE: &str = "class Field:\n    def _load(self): 1\n    def _check(self): 1\n    def \
                        get(self): 1\nclass Flag(Field):\n    def _load(self): 1\ndef chain(): 1\n\
                        def parse(): 1\n";

    /// What the last function of `user` names, beside a module `base`.
    fn named_by(user: &str) -> Vec<String> {
        let mut tree = Tree::default();
        tree.put("kit/base.py", BASE);
        tree.put("kit/user.py", user);
        let code = Code::read(&tree);
        let (user, _) = code
            .pieces()
            .filter(|(_, piece)| piece.kind == Kind::Function)
            .last()
            .unwrap();
        let named = of(&code, &BTreeSet::from([0, 1]), user);
        named
            .into_iter()
            .filter(|&id| code.piece(id).kind == Kind::Function)
            .map(|id| code.piece(id).qualified.clone())
            .collect()
    }

    #[test]
    fn a_method_is_looked_up_along_the_bases_and_not_in_every_class() {
        let in_class = |base: &str, body: &str| {
            named_by(&format!(
                "from .base import {base}\nclass Day({base}):\n    def _load(self, it): {body}\n"
            ))
        };
        assert_eq!(in_class("Field", "super()._load()"), ["Field._load"]);
        assert_eq!(
            in_class("Flag", "super()._load(), self.get()"),
            ["Field.get", "Flag._load"]
        );
        assert_eq!(in_class("Flag", "Flag._load(self)"), ["Flag._load"]);
        assert_eq!(
            in_class("Field", "it._load(), it.get(), it._check()"),
            ["Field._check"]
        );
    }

    #[test]
    fn a_variable_or_another_librarys_name_is_no_function_of_the_project() {
        let imports = "from itertools import chain\nfrom kit import base, parse\n";
        let in_function = |rest: &str| named_by(&format!("{imports}def run{rest}\n"));
        assert_eq!(in_function("(): chain(parse())"), ["parse"]);
        assert_eq!(in_function("(): base.chain()"), ["chain"]);
        for rest in [
            "(parse=1): parse()",
            "(): [parse for _, parse in ()]",
            "(base): base.parse()",
        ] {
            assert_eq!(in_function(rest), [""; 0], "{rest}");
        }
    }
}
