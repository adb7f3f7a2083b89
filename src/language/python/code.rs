//! An index of a tree's Python files: their definitions, and the mentions that may refer to each.
//! In doubt, a mention counts.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::outline::{Kind, Mention, MentionKind, Outline, Piece};
use crate::base::text::pattern;
use crate::base::tree::{Mode, Tree};

pub struct Code {
    pub files: Vec<File>,
    /// The index in `files` of each path.
    numbers: BTreeMap<String, usize>,
    pieces: HashMap<Vec<u8>, Vec<PieceId>>,
    definitions: HashMap<String, Vec<PieceId>>,
    /// For each name, the index of a file and of a mention in it.
    mentions: HashMap<Vec<u8>, Vec<(usize, usize)>>,
    /// The private names that any text file uses, and all words of the documents and settings.
    published: HashSet<String>,
}

pub struct File {
    pub path: String,
    pub outline: Outline,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PieceId {
    pub file: usize,
    pub piece: usize,
}

impl Code {
    pub fn read(tree: &Tree) -> Self {
        let mut code = Self {
            files: Vec::new(),
            numbers: BTreeMap::new(),
            pieces: HashMap::new(),
            definitions: HashMap::new(),
            mentions: HashMap::new(),
            published: HashSet::new(),
        };
        for (path, entry) in tree.iter().filter(|(_, entry)| entry.mode != Mode::Symlink) {
            if path.ends_with(".py") || path.ends_with(".pyi") {
                code.add(File {
                    path: path.to_owned(),
                    outline: Outline::of(entry.bytes.clone()),
                });
            } else if let Ok(text) = str::from_utf8(&entry.bytes) {
                let is_read_by_users = pattern!(r"\.(md|rst|toml|cfg|ini)$").is_match(path);
                let names = if is_read_by_users {
                    pattern!(r"(?-u)\b\w+")
                } else {
                    pattern!(r"(?-u)\b_\w+")
                };
                let words = names.find_iter(text);
                code.published
                    .extend(words.map(|word| word.as_str().to_owned()));
            }
        }
        code
    }

    /// The index of a file in `files`.
    pub fn number(&self, path: &str) -> Option<usize> {
        self.numbers.get(path).copied()
    }

    pub fn outline(&self, file: usize) -> &Outline {
        &self.files[file].outline
    }

    pub fn piece(&self, id: PieceId) -> &Piece {
        &self.outline(id.file).pieces[id.piece]
    }

    /// The definitions of each name.
    pub fn pieces(&self) -> impl Iterator<Item = (PieceId, &Piece)> {
        (0..self.files.len()).flat_map(|file| self.pieces_of(file))
    }

    pub fn pieces_of(&self, file: usize) -> impl Iterator<Item = (PieceId, &Piece)> {
        self.outline(file)
            .pieces
            .iter()
            .enumerate()
            .map(move |(piece, found)| (PieceId { file, piece }, found))
    }

    /// The class at the level of the module that holds a piece, or else the piece itself.
    pub fn outermost(&self, mut id: PieceId) -> PieceId {
        while let Some(parent) = self.piece(id).parent {
            id.piece = parent;
        }
        id
    }

    pub fn function_at(&self, path: &str, line: usize) -> Option<PieceId> {
        let file = self.number(path)?;
        Some(PieceId {
            file,
            piece: self.outline(file).function_at(line)?,
        })
    }

    /// The function that holds a byte of a file.
    pub fn function_around(&self, path: &str, offset: usize) -> Option<PieceId> {
        self.function_holding(self.number(path)?, offset)
    }

    pub fn function_holding(&self, file: usize, offset: usize) -> Option<PieceId> {
        let pieces = &self.outline(file).pieces;
        let after = pieces.partition_point(|piece| piece.span.start <= offset);
        let piece = after.checked_sub(1)?;
        let holds_it = pieces[piece].kind == Kind::Function && pieces[piece].span.contains(&offset);
        holds_it.then_some(PieceId { file, piece })
    }

    /// Whether a document or another text file uses this name.
    pub fn is_published(&self, name: &str) -> bool {
        self.published.contains(name)
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = PieceId> {
        self.pieces
            .get(name.as_bytes())
            .into_iter()
            .flatten()
            .copied()
    }

    /// The functions and classes of a name. Most pieces of a common name are imports.
    pub fn defined(&self, name: &str) -> impl Iterator<Item = PieceId> {
        self.definitions.get(name).into_iter().flatten().copied()
    }

    /// Every mention of a name, with its file.
    pub fn mentions_of(&self, name: &str) -> impl Iterator<Item = (usize, &Mention)> {
        let places = self.mentions.get(name.as_bytes()).into_iter().flatten();
        places.map(|&(file, mention)| (file, &self.outline(file).mentions[mention]))
    }

    /// The mentions of a name in one file.
    pub fn mentions_within(&self, file: usize, name: &str) -> impl Iterator<Item = &Mention> {
        let places = self.mentions.get(name.as_bytes());
        let places = places.map(Vec::as_slice).unwrap_or_default();
        let start = places.partition_point(|(other, _)| *other < file);
        let here = places[start..].iter();
        here.take_while(move |(other, _)| *other == file)
            .map(move |&(_, mention)| &self.outline(file).mentions[mention])
    }

    /// The mentions that may refer to a piece, each with its file.
    pub fn references_to(&self, id: PieceId) -> impl Iterator<Item = (usize, &Mention)> {
        self.mentions_of(&self.piece(id).name)
            .filter(move |(file, mention)| self.may_mean(*file, mention, id))
    }

    /// The pieces to which a mention may refer.
    pub fn meanings(&self, file: usize, mention: &Mention) -> impl Iterator<Item = PieceId> {
        let named = self
            .pieces
            .get(&self.outline(file).source[mention.span.clone()])
            .into_iter()
            .flatten();
        named
            .copied()
            .filter(move |&id| self.may_mean(file, mention, id))
    }

    fn may_mean(&self, file: usize, mention: &Mention, id: PieceId) -> bool {
        let piece = self.piece(id);
        let defining_file = &self.files[id.file];
        let qualifier = &self.outline(file).source[mention.qualifier.clone()];
        if let Some(parent) = piece.parent {
            return match mention.how {
                MentionKind::Name => {
                    file == id.file
                        && defining_file.outline.pieces[parent]
                            .span
                            .contains(&mention.span.start)
                }
                MentionKind::Imported => false,
                MentionKind::Attribute | MentionKind::Text | MentionKind::Defined => true,
            };
        }
        if file == id.file {
            return matches!(mention.how, MentionKind::Name | MentionKind::Text);
        }
        let is_defining_module = |module: &[u8]| {
            module == defining_file.stem().as_bytes()
                || module.is_empty() && defining_file.is_package()
        };
        let is_private = piece.kind != Kind::Import && piece.is_private();
        let mentions_here = |name| self.mentions_within(file, name);
        match mention.how {
            MentionKind::Imported => is_defining_module(qualifier),
            MentionKind::Attribute => is_private || is_defining_module(qualifier),
            MentionKind::Text => is_private || mentions_here(defining_file.stem()).next().is_some(),
            MentionKind::Name => mentions_here("*")
                .any(|star| is_defining_module(&self.outline(file).source[star.qualifier.clone()])),
            MentionKind::Defined => self.files[file].path == format!("{}i", defining_file.path),
        }
    }

    fn add(&mut self, added: File) {
        let file = self.files.len();
        for (piece, found) in added.outline.pieces.iter().enumerate() {
            self.pieces
                .entry(found.name.clone().into_bytes())
                .or_default()
                .push(PieceId { file, piece });
            if matches!(found.kind, Kind::Function | Kind::Class) {
                let namesakes = self.definitions.entry(found.name.clone()).or_default();
                namesakes.push(PieceId { file, piece });
            }
        }
        for (index, mention) in added.outline.mentions.iter().enumerate() {
            self.mentions
                .entry(added.outline.source[mention.span.clone()].to_vec())
                .or_default()
                .push((file, index));
        }
        self.numbers.insert(added.path.clone(), file);
        self.files.push(added);
    }
}

impl File {
    pub fn is_package(&self) -> bool {
        self.path == "__init__.py" || self.path.ends_with("/__init__.py")
    }

    /// The last part of the module's name.
    pub fn stem(&self) -> &str {
        let module = self
            .path
            .trim_end_matches("/__init__.py")
            .trim_end_matches(".py");
        module.rsplit('/').next().unwrap_or(module)
    }
}

pub fn module_name(path: &str, import_roots: &[String]) -> String {
    let inside = import_roots
        .iter()
        .filter_map(|root| path.strip_prefix(root.as_str()))
        .min_by_key(|rest| rest.len());
    inside
        .unwrap_or(path)
        .trim_end_matches("/__init__.py")
        .trim_end_matches(".py")
        .replace('/', ".")
}
