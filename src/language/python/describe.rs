//! Describes stubs as their users see them: import path, signature, docstring and exceptions.

use std::collections::{BTreeMap, BTreeSet};

use super::baseline::Exports;
use super::code::{Code, PieceId, module_name};
use super::mask::Removed;
use super::outline::{Kind, MentionKind, Outline, Piece, Raise};
use crate::base::text::pattern;
use crate::language::interfaces::{Module, Object, Raised};
use crate::language::manual::first_sentence;

pub struct Describer<'a> {
    pub code: &'a Code,
    /// The stubs to describe, and the helpers that vanish with them.
    pub removal: &'a Removed,
    pub exports: &'a Exports,
    pub import_roots: &'a [String],
    /// For a class, the lines to show below its docstring.
    pub attributes: &'a BTreeMap<PieceId, Vec<String>>,
}

impl Describer<'_> {
    pub fn modules(&self) -> Vec<Module> {
        let stubs: Vec<_> = self.removal.stubs.iter().copied().collect();
        let module = |stubs: &[PieceId]| {
            let file = &self.code.files[stubs[0].file];
            let name = module_name(&file.path, self.import_roots);
            let owner = |id: &PieceId| &self.code.piece(self.code.outermost(*id)).name;
            let objects = stubs.chunk_by(|one, other| owner(one) == owner(other));
            Module {
                path: file.path.clone(),
                objects: objects.map(|stubs| self.object(&name, stubs)).collect(),
                name,
            }
        };
        stubs
            .chunk_by(|one, other| one.file == other.file)
            .map(module)
            .collect()
    }

    /// One function, or one class with those of its methods that are stubs.
    fn object(&self, module: &str, stubs: &[PieceId]) -> Object {
        let code = self.code;
        let outline = code.outline(stubs[0].file);
        let owner = code.piece(code.outermost(stubs[0]));
        let package = self
            .exports
            .get(&format!("{module}.{}", owner.name))
            .map_or(module, String::as_str);
        let is_importable = pattern!(r"^\w+(\.\w+)*$").is_match(package);

        let mut raises = Vec::new();
        let functions = stubs
            .iter()
            .filter(|&&stub| code.piece(stub).kind == Kind::Function);
        for raised in functions.flat_map(|&stub| self.raised_by(stub)) {
            if !raises.contains(&raised) {
                raises.push(raised);
            }
        }
        let members = stubs
            .iter()
            .map(|&stub| code.piece(stub))
            .filter(|piece| piece.parent.is_some());
        let mut methods: Vec<_> = members.map(|piece| piece.name.clone()).collect();
        methods.dedup();
        let summary_of_method = |&stub: &PieceId| {
            let method = code.piece(stub);
            Some((method.qualified.clone(), summary(outline, method)?))
        };
        Object {
            declarations: Vec::new(),
            name: owner.name.clone(),
            import: is_importable.then(|| format!("from {package} import {}", owner.name)),
            summary: summary(outline, owner),
            methods,
            code: self.signatures(stubs, owner),
            raises,
            summaries_of_methods: stubs.iter().filter_map(summary_of_method).collect(),
        }
    }

    /// The heads of the stubs, and of the classes around them.
    fn signatures(&self, stubs: &[PieceId], owner: &Piece) -> String {
        let file = stubs[0].file;
        let outline = self.code.outline(file);
        let mut shown = BTreeSet::new();
        for stub in stubs {
            shown.extend(std::iter::successors(Some(stub.piece), |&piece| {
                outline.pieces[piece].parent
            }));
        }
        let mut heads = Vec::new();
        for index in shown {
            let piece = &outline.pieces[index];
            let indent = "    ".repeat(piece.qualified.split('.').count());
            let mut text = head(outline, piece, owner);
            for line in self
                .attributes
                .get(&PieceId { file, piece: index })
                .into_iter()
                .flatten()
            {
                text += &format!("\n{indent}{line}");
            }
            heads.push(text);
        }
        heads.join("\n\n")
    }

    /// What a stub's body raises, also through the vanished helpers that it used, unless it is
    /// caught on the way out.
    fn raised_by(&self, stub: PieceId) -> Vec<Raised> {
        let code = self.code;
        // Each function that the stub reaches, with the exceptions that are caught above it.
        let mut reached = vec![(stub, BTreeSet::new())];
        let mut raised = Vec::new();
        for next in 0.. {
            let Some((id, caught_above)) = reached.get(next).cloned() else {
                break;
            };
            let outline = code.outline(id.file);
            let span = &code.piece(id).span;
            let caught_at = |at: usize| -> BTreeSet<&str> {
                outline.caught_at(at).chain(caught_above.clone()).collect()
            };
            for raise in outline
                .raises
                .iter()
                .filter(|raise| span.contains(&raise.at))
            {
                raised.extend(self.promise(stub, raise, &caught_at(raise.at)));
            }
            for mention in outline
                .mentions_in(span)
                .iter()
                .filter(|mention| mention.how != MentionKind::Defined)
            {
                for helper in code
                    .meanings(id.file, mention)
                    .filter(|helper| self.removal.gone.contains(helper))
                {
                    let caught = caught_at(mention.span.start);
                    let is_known = reached
                        .iter()
                        .any(|(known, before)| *known == helper && before.is_subset(&caught));
                    if !is_known {
                        reached.push((helper, caught));
                    }
                }
            }
        }
        raised
    }

    /// Describes a `raise`, unless it is caught or its class is a private one that vanishes.
    fn promise(&self, stub: PieceId, raise: &Raise, caught: &BTreeSet<&str>) -> Option<Raised> {
        let has_vanished = |name: &str| {
            name.starts_with('_')
                && self
                    .removal
                    .gone
                    .iter()
                    .any(|&id| self.code.piece(id).name == name)
        };
        let class = raise.exception.rsplit('.').next().unwrap_or_default();
        let is_caught = [class, "Exception", "BaseException"]
            .iter()
            .any(|name| caught.contains(name));
        // It ends a loop on the way out.
        let ends_loop = class == "StopIteration" && self.code.piece(stub).name != "__next__";
        if is_caught || ends_loop || has_vanished(&raise.exception) {
            return None;
        }
        let names_no_helper = |text: &String| {
            !pattern!(r"\w+")
                .find_iter(text)
                .any(|word| has_vanished(word.as_str()))
        };
        Some(Raised {
            function: self.code.piece(stub).qualified.clone(),
            exception: raise.exception.clone(),
            hides_context: raise.hides_context,
            message: raise.message.clone().filter(names_no_helper),
        })
    }
}

/// Decorators, signature and docstring, indented as if `owner` stood at the margin.
fn head(outline: &Outline, piece: &Piece, owner: &Piece) -> String {
    let margin = String::from_utf8_lossy(outline.indent(owner.span.start));
    let text = outline.text(&(outline.line_start(piece.span.start)..piece.head_end));
    let lines: Vec<_> = text
        .lines()
        .map(|line| line.strip_prefix(&*margin).unwrap_or(line))
        .collect();
    lines.join("\n")
        + if piece.kind == Kind::Function && piece.docstring.is_none() {
            " ..."
        } else {
            ""
        }
}

fn summary(outline: &Outline, piece: &Piece) -> Option<String> {
    first_sentence(&unquoted(&outline.text(piece.docstring.as_ref()?)))
}

/// A module's docstring, or else the comment at its top.
pub fn opening(outline: &Outline) -> String {
    if let Some(docstring) = &outline.docstring {
        return unquoted(&outline.text(docstring));
    }
    let text = outline.text(&(0..outline.source.len()));
    let comment = text.lines().map_while(|line| line.strip_prefix('#'));
    let is_for_tools = pattern!(r"^!|coding[:=]|^ *[\w-]+: ?[\w-]+(=|,|$)");
    let lines = comment.filter(|line| !is_for_tools.is_match(line));
    Vec::from_iter(lines).join("\n")
}

fn unquoted(docstring: &str) -> String {
    let quoted = docstring.trim_start_matches(['r', 'u', 'R', 'U']);
    quoted.trim_matches(['"', '\'']).to_owned()
}

#[test]
fn an_exception_that_is_caught_on_the_way_out_is_not_promised() {
    let raised = |handler: &str| {
        let source =
            format!("def f():\n    try: _g()\n    {handler}\ndef _g(): raise ValueError('no')\n");
        let code = &Code::read(&crate::base::tree::Tree::of(&[("a.py", &source)]));
        let ids: Vec<_> = code.pieces().map(|(id, _)| id).collect();
        let removal = &Removed {
            gone: [ids[1]].into(),
            ..Removed::default()
        };
        let exports = &Exports::default();
        let attributes = &BTreeMap::new();
        let raised = Describer {
            code,
            removal,
            exports,
            import_roots: &[],
            attributes,
        }
        .raised_by(ids[0]);
        let shown = |raised: Raised| {
            raised.exception
                + if raised.hides_context {
                    " from None"
                } else {
                    ""
                }
        };
        raised.into_iter().map(shown).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(raised("except KeyError: pass"), "ValueError");
    assert_eq!(raised("except ValueError: raise"), "ValueError");
    assert_eq!(
        raised("except (KeyError, ValueError) as error: raise TypeError(error)"),
        "TypeError"
    );
    assert_eq!(
        raised("except ValueError: raise KeyError from None"),
        "KeyError from None"
    );
    assert_eq!(raised("except: pass"), "");
}
