//! Describes stubs as their users see them: import path, signature, docstring, exceptions and examples.

use std::collections::{BTreeMap, BTreeSet};

use super::baseline::Observed;
use super::code::{Code, PieceId, module_name};
use super::mask::Removed;
use super::outline::{How, Kind, Outline, Piece};
use super::probe::Example;
use crate::base::text::pattern;
use crate::language::interfaces::{Module, Object, Raised};

const NAMES_IN_HEADLINE: usize = 3;

pub struct Describer<'a> {
    pub code: &'a Code,
    pub removal: &'a Removed,
    pub observed: &'a Observed,
    pub import_roots: &'a [String],
    /// For a class, the lines to show below its docstring.
    pub attributes: &'a BTreeMap<PieceId, Vec<String>>,
}

impl<'a> Describer<'a> {
    pub fn modules(&self, examples: &BTreeMap<PieceId, Vec<&Example>>) -> Vec<Module> {
        let stubs: Vec<_> = self.removal.stubs.iter().copied().collect();
        let module = |stubs: &[PieceId]| {
            let file = &self.code.files[stubs[0].file];
            let name = module_name(&file.path, self.import_roots);
            let owner = |id: &PieceId| &self.code.piece(self.code.outermost(*id)).name;
            let objects = stubs.chunk_by(|one, other| owner(one) == owner(other));
            Module {
                path: file.path.clone(),
                objects: objects.map(|stubs| self.object(&name, stubs, examples)).collect(),
                name,
            }
        };
        stubs.chunk_by(|one, other| one.file == other.file).map(module).collect()
    }

    /// Up to `each` examples for every stub. They answer all calls of at most `whole_tests` tests, so that a table
    /// of the examples does not get far.
    pub fn choose_examples(&self, each: usize, whole_tests: usize) -> BTreeMap<PieceId, Vec<&'a Example>> {
        let code = self.code;
        let vanished: BTreeSet<_> = self
            .removal
            .gone
            .iter()
            .map(|&id| code.piece(id))
            .filter(|piece| {
                piece.kind == Kind::Function && piece.parent.is_none()
                    || piece.kind == Kind::Class
                    || piece.is_private()
            })
            .filter(|piece| piece.kind != Kind::Import)
            .map(|piece| piece.name.as_str())
            .collect();
        let is_usable = |example: &&Example| {
            !pattern!(r"\w+")
                .find_iter(&transcript(example, &mut BTreeSet::new()))
                .any(|word| vanished.contains(word.as_str()))
        };
        let usable: Vec<_> = self.observed.examples.iter().filter(is_usable).collect();
        let position =
            |ran: &[(String, usize)], id| ran.iter().position(|(path, line)| code.function_at(path, *line) == Some(id));
        let mut offers: Vec<(PieceId, Vec<_>)> = Vec::new();
        for &id in &self.removal.stubs {
            let rank = |example: &'a Example| {
                let Example { last_ran, ran, lines, .. } = example;
                let last = &lines.last()?;
                let name = &code.piece(if code.piece(id).is_special() { code.outermost(id) } else { id }).name;
                let is_named =
                    lines.iter().any(|line| pattern!(r"\w+").find_iter(&line.code).any(|word| word.as_str() == name));
                let depth = position(last_ran, id).or(position(ran, id).filter(|_| is_named).map(|_| 2))?;
                // An object's bare description shows nothing of a function that ran somewhere below the call.
                if last.output.starts_with('<') && !is_named {
                    return None;
                }
                let length: usize = lines.iter().map(|line| line.code.len()).sum();
                Some(((last.output.starts_with('<'), depth.min(3), example.raises, length.abs_diff(60)), example))
            };
            let mut ranked: Vec<_> = usable.iter().copied().filter_map(rank).collect();
            ranked.sort_by_key(|(rank, _)| *rank);
            offers.push((id, ranked.into_iter().map(|(_, example)| example).collect()));
        }

        let mut chosen = BTreeMap::<PieceId, Vec<&Example>>::new();
        let mut shown = BTreeMap::<&str, usize>::new();
        let mut answered = 0;
        // What has no docstring has only its examples, so it chooses first, and gets twice as many.
        offers.sort_by_key(|(id, _)| code.piece(*id).docstring.is_some());
        for round in 0..each.saturating_mul(2).min(100) {
            for (id, offered) in offers.iter().filter(|(id, _)| round < each || code.piece(*id).docstring.is_none()) {
                let completes = |example: &Example| {
                    let before = shown.get(example.test.as_str()).copied().unwrap_or_default();
                    before < example.test_calls.max(1) && before + example.lines.len() >= example.test_calls
                };
                let is_new = |example: &&&Example| {
                    let repeats = |other: &&Example| {
                        other.lines.last().map(|line| &line.output) == example.lines.last().map(|line| &line.output)
                    };
                    !chosen.values().flatten().any(|other| other.lines == example.lines)
                        && !chosen.get(id).is_some_and(|own| own.iter().any(repeats))
                };
                if let Some(example) =
                    offered.iter().filter(is_new).find(|example| answered < whole_tests || !completes(example))
                {
                    answered += usize::from(completes(example));
                    *shown.entry(&example.test).or_default() += example.lines.len();
                    chosen.entry(*id).or_default().push(example);
                }
            }
        }
        chosen
    }

    fn object(&self, module: &str, stubs: &[PieceId], examples: &BTreeMap<PieceId, Vec<&Example>>) -> Object {
        let code = self.code;
        let outline = self.code.outline(stubs[0].file);
        let owner = code.piece(code.outermost(stubs[0]));
        let mut shown = BTreeSet::new();
        for &stub in stubs {
            shown.extend(std::iter::successors(Some(stub.piece), |&piece| outline.pieces[piece].parent));
        }
        let described = |&piece: &usize| {
            let lines = self.attributes.get(&PieceId { piece, ..stubs[0] }).into_iter().flatten();
            let indent = "    ".repeat(outline.pieces[piece].qualified.split('.').count());
            lines.fold(head(outline, &outline.pieces[piece], owner), |text, line| format!("{text}\n{indent}{line}"))
        };
        let heads: Vec<_> = shown.iter().map(described).collect();
        let package = self.observed.exports.get(&format!("{module}.{}", owner.name)).map_or(module, String::as_str);
        let mut raises = Vec::new();
        for raised in
            stubs.iter().filter(|&&stub| code.piece(stub).kind == Kind::Function).flat_map(|&stub| self.raised_by(stub))
        {
            if !raises.contains(&raised) {
                raises.push(raised);
            }
        }
        let pieces = || stubs.iter().map(|&stub| code.piece(stub));
        let mut methods: Vec<_> =
            pieces().filter(|piece| piece.parent.is_some()).map(|piece| piece.name.clone()).collect();
        methods.dedup();
        let members =
            outline.pieces.iter().filter(|member| member.body.is_some() && owner.span.contains(&member.span.start));
        let mut headlines: Vec<_> = pieces().map(|piece| (piece.qualified.clone(), piece.lines.len())).collect();
        if 2 * stubs.len() > members.count() {
            headlines = vec![(owner.name.clone(), headlines.iter().map(|(_, lines)| lines).sum())];
        }
        headlines.dedup_by(|one, other| one.0 == other.0);
        let mut imported = BTreeSet::new();
        let examples = stubs.iter().filter_map(|stub| examples.get(stub)).flatten();
        Object {
            declarations: Vec::new(),
            name: owner.name.clone(),
            import: pattern!(r"^\w+(\.\w+)*$")
                .is_match(package)
                .then(|| format!("from {package} import {}", owner.name)),
            summary: owner.docstring.as_ref().and_then(|range| first_sentence(&outline.text(range))),
            methods,
            code: heads.join("\n\n"),
            raises,
            examples: examples.map(|example| transcript(example, &mut imported)).collect(),
            headlines,
        }
    }

    /// What a stub's body raises, and the vanished helpers that it used, unless it is caught on the way out.
    fn raised_by(&self, stub: PieceId) -> Vec<Raised> {
        let code = self.code;
        let mut reached = vec![(stub, BTreeSet::new())];
        let mut raised = Vec::new();
        let is_vanished =
            |name: &str| self.removal.gone.iter().any(|&id| code.piece(id).name == name && name.starts_with('_'));
        for next in 0.. {
            let Some((id, caught_above)) = reached.get(next).cloned() else { break };
            let outline = code.outline(id.file);
            let span = &code.piece(id).span;
            let own = outline.raises.iter().filter(|raise| span.contains(&raise.at) && !is_vanished(&raise.exception));
            let caught = |at: usize| -> BTreeSet<&str> { outline.caught_at(at).chain(caught_above.clone()).collect() };
            let own = own.filter(|raise| {
                let name = raise.exception.rsplit('.').next().unwrap_or_default();
                caught(raise.at).is_disjoint(&BTreeSet::from([name, "Exception", "BaseException"]))
            });
            raised.extend(own.map(|raise| {
                Raised {
                    function: code.piece(stub).qualified.clone(),
                    exception: raise.exception.clone(),
                    hides_context: raise.hides_context,
                    message: raise
                        .message
                        .clone()
                        .filter(|text| !pattern!(r"\w+").find_iter(text).any(|word| is_vanished(word.as_str()))),
                }
            }));
            let mentions = outline.mentions_in(span).iter().filter(|mention| mention.how != How::Defined);
            for mention in mentions {
                let helpers = code.meanings(id.file, mention).filter(|helper| self.removal.gone.contains(helper));
                for (helper, caught) in helpers.map(|helper| (helper, caught(mention.span.start))) {
                    if !reached.iter().any(|(known, before)| *known == helper && before.is_subset(&caught)) {
                        reached.push((helper, caught));
                    }
                }
            }
        }
        raised
    }
}

/// Names the largest of the functions, whole classes and single methods.
pub fn headline<'a>(objects: impl Iterator<Item = &'a Object>) -> String {
    let mut names: Vec<_> = objects.flat_map(|object| &object.headlines).collect();
    names.sort_by_key(|(name, lines)| (name.starts_with('_'), std::cmp::Reverse(*lines)));
    let mut parts: Vec<_> = names.iter().take(NAMES_IN_HEADLINE).map(|(name, _)| format!("`{name}`")).collect();
    if names.len() > NAMES_IN_HEADLINE {
        parts.push(format!("{} more", names.len() - NAMES_IN_HEADLINE));
    }
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() { last } else { format!("{} and {last}", parts.join(", ")) }
}

/// Decorators, signature and docstring, indented as if `owner` stood at the margin.
fn head(outline: &Outline, piece: &Piece, owner: &Piece) -> String {
    let margin = String::from_utf8_lossy(outline.indent(owner.span.start));
    let text = outline.text(&(outline.line_start(piece.span.start)..piece.head_end));
    let lines: Vec<_> = text.lines().map(|line| line.strip_prefix(&*margin).unwrap_or(line)).collect();
    lines.join("\n") + if piece.kind == Kind::Function && piece.docstring.is_none() { " ..." } else { "" }
}

/// An example as a session at the prompt, without the imports that were shown before.
fn transcript<'a>(example: &'a Example, imported: &mut BTreeSet<&'a str>) -> String {
    let imports = example.imports.iter().filter(|line| imported.insert(line)).map(|line| format!(">>> {line}"));
    let lines = example.lines.iter().map(|line| format!(">>> {}\n{}", line.code, line.output).trim_end().to_owned());
    imports.chain(lines).collect::<Vec<_>>().join("\n")
}

pub fn first_sentence(docstring: &str) -> Option<String> {
    let text = docstring.trim_start_matches(['r', 'u', 'R', 'U']).trim_matches(['"', '\'']).trim();
    // A heading that only repeats the name comes first in some projects.
    let is_prose = |paragraph: &&str| {
        paragraph.contains(' ') && !pattern!(r"[~=-]{4}|^\s*[:.>]|(?i)copyright").is_match(paragraph)
    };
    let paragraph = text.split("\n\n").take(2).find(is_prose)?.split_whitespace().collect::<Vec<_>>().join(" ");
    let sentence = paragraph.split(". ").next()?.trim_end_matches(['.', ':']);
    let plain = pattern!(r":\w+:`~?([^`]*)`|``([^`]*)``").replace_all(sentence, "`$1$2`");
    (plain.len() <= 200).then(|| plain.into_owned())
}

#[test]
fn an_exception_that_is_caught_on_the_way_out_is_not_promised() {
    let raised = |handler: &str| {
        let source = format!("def f():\n    try: _g()\n    {handler}\ndef _g(): raise ValueError('no')\n");
        let code = &Code::read(&crate::base::tree::Tree::of(&[("a.py", &source)]));
        let ids: Vec<_> = code.pieces().map(|(id, _)| id).collect();
        let removal = &Removed { gone: [ids[1]].into(), ..Removed::default() };
        let observed = &Observed::default();
        let attributes = &BTreeMap::new();
        let raised = Describer { code, removal, observed, import_roots: &[], attributes }.raised_by(ids[0]);
        let shown = |raised: Raised| raised.exception + if raised.hides_context { " from None" } else { "" };
        raised.into_iter().map(shown).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(raised("except KeyError: pass"), "ValueError");
    assert_eq!(raised("except ValueError: raise"), "ValueError");
    assert_eq!(raised("except (KeyError, ValueError) as error: raise TypeError(error)"), "TypeError");
    assert_eq!(raised("except ValueError: raise KeyError from None"), "KeyError from None");
    assert_eq!(raised("except: pass"), "");
}
