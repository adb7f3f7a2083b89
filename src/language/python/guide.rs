//! The specification of a package that is written from nothing: which of its definitions are
//! stated, and how.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::baseline::Exports;
use super::code::{Code, PieceId, module_name};
use super::describe::Describer;
use super::extract::Reached;
use super::mask::Removed;
use super::outline::{Assignment, Kind, MentionKind, Outline, Piece};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::interfaces::Object;

/// A longer value is given in a file of the workspace.
const MAX_SHOWN_BYTES: usize = 2000;
const BUILT_IN_METHODS: &str = "add append clear close copy count decode encode extend flush \
                                format get index insert items join keys pop read remove replace \
                                setdefault sort split update values write";

pub struct Guide<'a> {
    code: &'a Code,
    reached: &'a [Reached],
    /// The names that the tests use after a dot, in a string, or for a definition of their own.
    used_by_tests: BTreeSet<String>,
    /// Whether all that is public is stated, and not only what the tests use.
    is_complete: bool,
    /// The removal whose stubs are the pieces that the statement describes. All other pieces count
    /// as gone.
    removal: Removed,
}

#[derive(Serialize)]
pub struct Chapter {
    pub name: String,
    pub about: Option<String>,
    pub constants: String,
    pub objects: Vec<Object>,
}

/// A module, and the names that the tests take from it, each with the name of its definition if
/// that is another.
pub type Layout<'a> = BTreeMap<&'a str, BTreeMap<&'a str, Option<&'a str>>>;

impl<'a> Guide<'a> {
    pub fn new(
        code: &'a Code,
        tests: &Tree,
        reached: &'a [Reached],
        exports: &Exports,
        is_complete: bool,
    ) -> Self {
        let mut used_by_tests = BTreeSet::new();
        for outline in Code::read(tests).files.iter().map(|file| &file.outline) {
            let mentions = outline
                .mentions
                .iter()
                .filter(|mention| mention.how != MentionKind::Name);
            used_by_tests.extend(mentions.map(|mention| outline.text(&mention.span)));
        }
        let mut guide = Self {
            code,
            reached,
            used_by_tests,
            is_complete,
            removal: Removed::default(),
        };
        let exported: BTreeSet<_> = exports
            .keys()
            .filter_map(|name| name.rsplit('.').next())
            .collect();
        let all = || code.pieces().map(|(id, _)| id);
        guide.add_stated(
            all()
                .filter(|&id| guide.is_offered(id, &exported))
                .collect(),
        );
        guide.add_stated(guide.classes_of_returned_objects());
        guide.removal.gone = all()
            .filter(|id| !guide.removal.stubs.contains(id))
            .collect();
        guide
    }

    /// A method that the tests call, and that no stated class has, belongs to an object that the
    /// tests are handed.
    fn classes_of_returned_objects(&self) -> Vec<PieceId> {
        let stated = self
            .removal
            .stubs
            .iter()
            .map(|&id| self.code.piece(id).name.as_str());
        let explained: BTreeSet<_> = stated.chain(BUILT_IN_METHODS.split_whitespace()).collect();
        let mut classes = Vec::new();
        for (id, piece) in self.code.pieces() {
            let is_plain_member = piece.parent.is_some() && !piece.is_special();
            if is_plain_member
                && self.used_by_tests.contains(&piece.name)
                && !explained.contains(piece.name.as_str())
            {
                classes.push(self.code.outermost(id));
            }
        }
        classes
    }

    pub fn layout(&self) -> Layout<'a> {
        let mut layout = Layout::new();
        for Reached {
            module,
            name,
            defined_as,
            ..
        } in self.reached
        {
            let other = Some(defined_as.as_str())
                .filter(|original| !original.is_empty() && original != name);
            layout
                .entry(module)
                .or_default()
                .extend((!name.is_empty()).then_some((name.as_str(), other)));
        }
        layout
    }

    pub fn chapters(&self, exports: &Exports, import_roots: &[String]) -> Vec<Chapter> {
        let code = self.code;
        let classes = self
            .removal
            .stubs
            .iter()
            .filter(|&&id| code.piece(id).kind == Kind::Class);
        let attributes = &classes.map(|&id| (id, self.attributes(id))).collect();
        let describer = Describer {
            code,
            removal: &self.removal,
            exports,
            import_roots,
            attributes,
        };
        let modules = describer.modules();
        let mut objects: BTreeMap<_, _> = modules
            .into_iter()
            .map(|module| (module.path, module.objects))
            .collect();
        let chapter = |file: &super::code::File| {
            let outline = &file.outline;
            let name = module_name(&file.path, import_roots);
            let about = outline
                .docstring
                .as_ref()
                .filter(|_| self.is_complete && !name.contains("._"));
            let constants = outline
                .assignments
                .iter()
                .filter(|assignment| assignment.class.is_none());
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
        let has_contents = |chapter: &Chapter| {
            !chapter.objects.is_empty() || !chapter.constants.is_empty() || chapter.about.is_some()
        };
        code.files
            .iter()
            .map(chapter)
            .filter(has_contents)
            .collect()
    }

    /// The values that are too long for the statement.
    pub fn tables(&self, import_roots: &[String]) -> String {
        let mut tables = String::new();
        for file in &self.code.files {
            let outline = &file.outline;
            let module = module_name(&file.path, import_roots);
            for table in outline
                .assignments
                .iter()
                .filter(|assignment| assignment.span.len() > MAX_SHOWN_BYTES)
            {
                let class = table
                    .class
                    .map(|class| format!(".{}", outline.pieces[class].qualified));
                if !is_logic(&outline.text(&table.value)) {
                    tables += &format!(
                        "# In {module}{}:\n{}\n\n",
                        class.unwrap_or_default(),
                        outline.text(&table.span)
                    );
                }
            }
        }
        tables
    }

    /// States these pieces, and the bases and members of the classes among them.
    fn add_stated(&mut self, mut pending: Vec<PieceId>) {
        while let Some(id) = pending.pop() {
            if self.removal.stubs.insert(id) && self.code.piece(id).kind == Kind::Class {
                pending.extend(self.bases(id).chain(self.members(id)));
            }
        }
    }

    fn is_offered(&self, id: PieceId, exported: &BTreeSet<&str>) -> bool {
        let piece = self.code.piece(id);
        if piece.parent.is_some() || !matches!(piece.kind, Kind::Function | Kind::Class) {
            return false;
        }
        let path = &self.code.files[id.file].path;
        let is_internal =
            pattern!(r"(^|/)_[^_]").is_match(path) && !exported.contains(piece.name.as_str());
        let is_public = !piece.is_private() && !is_internal;
        let is_imported_by_tests = self
            .reached
            .iter()
            .any(|used| used.path == *path && used.defined_as == piece.name);
        let is_exception = piece.kind == Kind::Class
            && pattern!(r"^[^_]\w*(Error|Exception|Warning)$").is_match(&piece.name);
        (self.is_complete && is_public) || is_imported_by_tests || is_exception
    }

    /// The members that are stated with a class. A private one that the documents name is a hook
    /// for users.
    fn members(&self, class: PieceId) -> impl Iterator<Item = PieceId> {
        let is_stated = |member: &Piece| {
            let is_for_users = !member.is_private() || self.code.is_published(&member.name);
            member.is_special()
                || self.used_by_tests.contains(&member.name)
                || (self.is_complete && is_for_users)
        };
        let members = self
            .code
            .pieces_of(class.file)
            .filter(move |(_, member)| member.parent == Some(class.piece));
        members
            .filter(move |(_, member)| is_stated(member))
            .map(|(id, _)| id)
    }

    /// The project's top-level classes that the head of a class names.
    fn bases(&self, class: PieceId) -> impl Iterator<Item = PieceId> {
        let piece = self.code.piece(class);
        let outline = self.code.outline(class.file);
        let head_end = piece
            .docstring
            .as_ref()
            .map_or(piece.head_end, |docstring| docstring.start);
        let mentions = outline.mentions_in(&(piece.span.start..head_end));
        let uses = mentions
            .iter()
            .filter(|mention| mention.how != MentionKind::Defined);
        let names: BTreeSet<_> = uses.map(|mention| outline.text(&mention.span)).collect();
        let is_base = move |other: &Piece| {
            other.kind == Kind::Class && other.parent.is_none() && names.contains(&other.name)
        };
        self.code
            .pieces()
            .filter(move |(_, other)| is_base(other))
            .map(|(id, _)| id)
    }

    /// What a class has besides its methods: its own values, and the attributes that its objects
    /// get.
    fn attributes(&self, class: PieceId) -> Vec<String> {
        let outline = self.code.outline(class.file);
        let own = outline
            .assignments
            .iter()
            .filter(|assignment| assignment.class == Some(class.piece));
        let mut lines: Vec<_> = own
            .filter_map(|assignment| self.shown(outline, assignment))
            .collect();
        let mut names = Vec::new();
        for mention in outline.set_attributes(&self.code.piece(class).span) {
            let name = outline.text(&mention.span);
            let is_stated =
                self.used_by_tests.contains(&name) || (self.is_complete && !name.starts_with('_'));
            if is_stated && outline.text(&mention.qualifier) == "self" && !names.contains(&name) {
                names.push(name);
            }
        }
        if !names.is_empty() {
            lines.push(format!(
                "# Its objects have the attributes {}.",
                names.join(", ")
            ));
        }
        lines
    }

    /// An assignment as the statement shows it. Its value is a fact that the agent needs, unless it
    /// is logic or too long.
    fn shown(&self, outline: &Outline, assignment: &Assignment) -> Option<String> {
        let target = outline.text(&assignment.target);
        let value = outline.text(&assignment.value);
        let is_used_by_tests = self.used_by_tests.contains(&target);
        let is_private = pattern!(r"^_[^_]|^__(all|slots|author|\w*[^_])__$|^__\w*[^_]$")
            .is_match(&target)
            && target != "__version__";
        let is_fact = pattern!(r#"["'\d]"#).is_match(&value)
            && !is_logic(&value)
            && !target.starts_with("__");
        let is_noise = pattern!(r"\b(TypeVar|ParamSpec|getLogger)\(").is_match(&value);
        if !is_used_by_tests && (is_noise || is_private && !is_fact) {
            return None;
        }
        Some(
            if is_logic(&value) || assignment.span.len() > MAX_SHOWN_BYTES {
                outline
                    .text(&(assignment.span.start..assignment.value.start))
                    .trim_end()
                    .to_owned()
                    + " ..."
            } else {
                outline.text(&assignment.span)
            },
        )
    }
}

fn is_logic(value: &str) -> bool {
    pattern!(r"^[^\[{]*\blambda\b|^(\w+\.)?compile\(").is_match(value)
}
