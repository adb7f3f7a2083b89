//! The guide to a package that is written from nothing: which of its definitions are stated, and how.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::baseline::Observed;
use super::code::{Code, PieceId, module_name};
use super::describe::Describer;
use super::extract::Reached;
use super::mask::Removed;
use super::outline::{Assignment, How, Kind, Outline};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::interfaces::Object;

/// A longer value is given in a file of the workspace.
const MAX_SHOWN_BYTES: usize = 2000;
const BUILT_IN_METHODS: &str = "add append clear close copy count decode encode extend flush format get index insert \
    items join keys pop read remove replace setdefault sort split update values write";

pub struct Guide<'a> {
    code: &'a Code,
    reached: &'a [Reached],
    /// The names that the tests use after a dot, in a string, or for a definition of their own.
    touched: BTreeSet<String>,
    /// Whether all that is public is stated, and not only what the tests use.
    is_complete: bool,
    /// Its stubs are the stated pieces.
    removal: Removed,
}

#[derive(Serialize)]
pub struct Chapter {
    pub name: String,
    pub about: Option<String>,
    pub constants: String,
    pub objects: Vec<Object>,
}

/// A module, and the names that the tests take from it, each with the name of its definition if that is another.
pub type Layout<'a> = BTreeMap<&'a str, BTreeMap<&'a str, Option<&'a str>>>;

impl<'a> Guide<'a> {
    pub fn new(code: &'a Code, tests: &Tree, reached: &'a [Reached], observed: &Observed, is_complete: bool) -> Self {
        let mut touched = BTreeSet::new();
        for outline in Code::read(tests).files.iter().map(|file| &file.outline) {
            let mentions = outline.mentions.iter().filter(|mention| mention.how != How::Name);
            touched.extend(mentions.map(|mention| outline.text(&mention.span)));
        }
        let mut guide = Self { code, reached, touched, is_complete, removal: Removed::default() };
        let exported: BTreeSet<_> = observed.exports.keys().filter_map(|name| name.rsplit('.').next()).collect();
        guide.state(code.pieces().map(|(id, _)| id).filter(|&id| guide.is_offered(id, &exported)).collect());
        // A method that the tests call, and that no class so far has, is one of an object that they are handed.
        let known: BTreeSet<_> = guide.removal.stubs.iter().map(|&id| code.piece(id).name.as_str()).collect();
        let is_new =
            |name: &str| !known.contains(name) && BUILT_IN_METHODS.split_whitespace().all(|method| method != name);
        let members =
            code.pieces().filter(|(_, piece)| piece.parent.is_some() && !piece.is_special() && is_new(&piece.name));
        let used = members.filter(|(_, piece)| guide.touched.contains(&piece.name));
        guide.state(used.map(|(id, _)| code.outermost(id)).collect());
        guide.removal.gone = code.pieces().map(|(id, _)| id).filter(|id| !guide.removal.stubs.contains(id)).collect();
        guide
    }

    pub fn layout(&self) -> Layout<'a> {
        let mut layout = Layout::new();
        for Reached { module, name, defined_as, .. } in self.reached {
            let other = Some(defined_as.as_str()).filter(|original| !original.is_empty() && original != name);
            layout.entry(module).or_default().extend((!name.is_empty()).then_some((name.as_str(), other)));
        }
        layout
    }

    /// With up to `each` examples for a function, which answer all calls of at most `whole_tests` tests.
    pub fn chapters(
        &self,
        observed: &Observed,
        import_roots: &[String],
        (each, whole_tests): (usize, usize),
    ) -> Vec<Chapter> {
        let code = self.code;
        let classes = self.removal.stubs.iter().filter(|&&id| code.piece(id).kind == Kind::Class);
        let attributes = &classes.map(|&id| (id, self.attributes(id))).collect();
        let describer = Describer { code, removal: &self.removal, observed, import_roots, attributes };
        let modules = describer.modules(&describer.choose_examples(each, whole_tests));
        let mut objects: BTreeMap<_, _> = modules.into_iter().map(|module| (module.path, module.objects)).collect();
        let chapter = |file: &super::code::File| {
            let outline = &file.outline;
            let name = module_name(&file.path, import_roots);
            let about = outline.docstring.as_ref().filter(|_| self.is_complete && !name.contains("._"));
            let constants = outline.assignments.iter().filter(|assignment| assignment.class.is_none());
            Chapter {
                about: about.map(|range| outline.text(range)),
                constants: constants
                    .filter_map(|assignment| self.shown(outline, assignment))
                    .collect::<Vec<_>>()
                    .join("\n"),
                objects: objects.remove(&file.path).unwrap_or_default(),
                name,
            }
        };
        let has_contents =
            |chapter: &Chapter| !chapter.objects.is_empty() || !chapter.constants.is_empty() || chapter.about.is_some();
        code.files.iter().map(chapter).filter(has_contents).collect()
    }

    /// The values that are too long for the statement.
    pub fn tables(&self, import_roots: &[String]) -> String {
        let mut tables = String::new();
        for file in &self.code.files {
            let outline = &file.outline;
            let module = module_name(&file.path, import_roots);
            for table in outline.assignments.iter().filter(|assignment| assignment.span.len() > MAX_SHOWN_BYTES) {
                let class = table.class.map(|class| format!(".{}", outline.pieces[class].qualified));
                if !is_logic(&outline.text(&table.value)) {
                    tables +=
                        &format!("# In {module}{}:\n{}\n\n", class.unwrap_or_default(), outline.text(&table.span));
                }
            }
        }
        tables
    }

    fn state(&mut self, mut pending: Vec<PieceId>) {
        while let Some(id) = pending.pop() {
            if self.removal.stubs.insert(id) && self.code.piece(id).kind == Kind::Class {
                pending.extend(self.bases(id).chain(self.members(id)));
            }
        }
    }

    fn is_offered(&self, id: PieceId, exported: &BTreeSet<&str>) -> bool {
        let piece = self.code.piece(id);
        let path = &self.code.files[id.file].path;
        let is_reached = || self.reached.iter().any(|used| used.path == *path && used.defined_as == piece.name);
        let is_internal = pattern!(r"(^|/)_[^_]").is_match(path) && !exported.contains(piece.name.as_str());
        let is_error = pattern!(r"^[^_]\w*(Error|Exception|Warning)$").is_match(&piece.name);
        piece.parent.is_none()
            && matches!(piece.kind, Kind::Function | Kind::Class)
            && (self.is_complete && !piece.is_private() && !is_internal
                || is_reached()
                || piece.kind == Kind::Class && is_error)
    }

    /// Those of a class's members that are stated with it.
    fn members(&self, class: PieceId) -> impl Iterator<Item = PieceId> {
        let members = self.code.pieces_of(class.file).filter(move |(_, member)| member.parent == Some(class.piece));
        let is_offered = |is_private: bool, name: &str| !is_private && self.is_complete || self.touched.contains(name);
        let is_hook = |name: &str| self.is_complete && self.code.is_published(name);
        let stated = members.filter(move |(_, member)| {
            member.is_special() || is_offered(member.is_private(), &member.name) || is_hook(&member.name)
        });
        stated.map(|(id, _)| id)
    }

    fn bases(&self, class: PieceId) -> impl Iterator<Item = PieceId> {
        let code = self.code;
        let piece = self.code.piece(class);
        let outline = code.outline(class.file);
        let head = outline.mentions_in(
            &(piece.span.start..piece.docstring.as_ref().map_or(piece.head_end, |docstring| docstring.start)),
        );
        let names: BTreeSet<_> = head
            .iter()
            .filter(|mention| mention.how != How::Defined)
            .map(|mention| outline.text(&mention.span))
            .collect();
        let classes = code.pieces();
        classes
            .filter(move |(_, class)| {
                class.kind == Kind::Class && class.parent.is_none() && names.contains(&class.name)
            })
            .map(|class| class.0)
    }

    /// What a class has besides its methods: its own values, and the attributes that its objects get.
    fn attributes(&self, class: PieceId) -> Vec<String> {
        let outline = self.code.outline(class.file);
        let piece = self.code.piece(class);
        let own = outline.assignments.iter().filter(|assignment| assignment.class == Some(class.piece));
        let mut lines: Vec<_> = own.filter_map(|assignment| self.shown(outline, assignment)).collect();
        let set = outline.set_attributes(&piece.span).filter(|mention| outline.text(&mention.qualifier) == "self");
        let mut seen = BTreeSet::new();
        let is_offered = |name: &String| self.touched.contains(name) || self.is_complete && !name.starts_with('_');
        let names =
            set.map(|mention| outline.text(&mention.span)).filter(|name| is_offered(name) && seen.insert(name.clone()));
        let names: Vec<_> = names.collect();
        lines.extend((!names.is_empty()).then(|| format!("# Its objects have the attributes {}.", names.join(", "))));
        lines
    }

    /// A value is a fact that the agent needs, unless it is a way to compute one.
    fn shown(&self, outline: &Outline, assignment: &Assignment) -> Option<String> {
        let target = outline.text(&assignment.target);
        let value = outline.text(&assignment.value);
        let is_touched = self.touched.contains(&target);
        let is_private = pattern!(r"^_[^_]|^__(all|slots|author|\w*[^_])__$|^__\w*[^_]$").is_match(&target)
            && target != "__version__";
        let is_fact = pattern!(r#"["'\d]"#).is_match(&value) && !is_logic(&value) && !target.starts_with("__");
        let is_noise = pattern!(r"\b(TypeVar|ParamSpec|getLogger)\(").is_match(&value);
        if !is_touched && (is_noise || is_private && !is_fact) {
            return None;
        }
        Some(if is_logic(&value) || assignment.span.len() > MAX_SHOWN_BYTES {
            outline.text(&(assignment.span.start..assignment.value.start)).trim_end().to_owned() + " ..."
        } else {
            outline.text(&assignment.span)
        })
    }
}

fn is_logic(value: &str) -> bool {
    pattern!(r"^[^\[{]*\blambda\b|^(\w+\.)?compile\(").is_match(value)
}
