//! The outline of one Python file: the definitions that can be cut, and every place that mentions a
//! name.
//!
//! All positions count bytes of the file as it is stored, whatever its encoding.

mod mentions;
mod pieces;

use std::ops::Range;
use std::sync::Arc;

use super::syntax;
use crate::base::text;
use crate::base::text::pattern;

/// A larger file is generated data, and is left as it is.
const MAX_BYTES: usize = 2 << 20;

pub struct Outline {
    pub source: Arc<[u8]>,
    /// False for a file that does not parse. It has mentions, as far as they can be told, and no
    /// pieces.
    pub parses: bool,
    pub docstring: Option<Range<usize>>,
    /// The pieces in the order of the file, so a class comes before its members.
    pub pieces: Vec<Piece>,
    /// The number of statements in each block that holds pieces. Block 0 is the module.
    pub blocks: Vec<usize>,
    /// The mentions in the order of the file.
    pub mentions: Vec<Mention>,
    pub raises: Vec<Raise>,
    /// The body of each `try`, with an exception that does not get out of it.
    pub catches: Vec<(Range<usize>, String)>,
    pub assignments: Vec<Assignment>,
    /// The text of each string and comment, in the order of the file, and whether it is a comment.
    pub prose: Vec<(Range<usize>, bool)>,
}

/// A definition at the level of a module or a class. What is nested in a function belongs to that
/// function.
#[derive(Debug, Clone, Default)]
pub struct Piece {
    pub kind: Kind,
    pub name: String,
    /// The name with the classes around it, such as `Cache.get`.
    pub qualified: String,
    pub parent: Option<usize>,
    pub block: usize,
    /// The piece's bytes, with its decorators. An import has only its own name within the
    /// statement.
    pub span: Range<usize>,
    pub statement: Range<usize>,
    /// Its lines, counted from 1.
    pub lines: Range<usize>,
    /// Where the signature and the docstring end.
    pub head_end: usize,
    pub docstring: Option<Range<usize>>,
    /// The statements after the docstring, unless they do nothing.
    pub body: Option<Range<usize>>,
    /// The last part of each decorator's name.
    pub decorators: Vec<String>,
    /// Whether it has its lines to itself, outside any `try`, so that it can be taken out.
    pub is_removable: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Function,
    Class,
    Constant,
    Import,
}

#[derive(Debug, Clone)]
pub struct Mention {
    pub span: Range<usize>,
    pub how: MentionKind,
    /// The name before the dot of an attribute, or the last part of the module that a name is
    /// imported from.
    pub qualifier: Range<usize>,
    /// Whether it is called while the module is imported.
    pub is_import_call: bool,
    /// Whether it is a parameter, or a name that is given a value.
    pub is_bound: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MentionKind {
    Name,
    Attribute,
    /// The name is imported. The `*` of an import of everything counts too.
    Imported,
    /// A word in a string or a comment that may stand for code.
    Text,
    Defined,
}

/// An assignment or a bare annotation, in a module or a class.
pub struct Assignment {
    pub class: Option<usize>,
    pub span: Range<usize>,
    pub target: Range<usize>,
    pub value: Range<usize>,
}

pub struct Raise {
    pub at: usize,
    pub exception: String,
    pub message: Option<String>,
    /// Whether it is raised `from None`.
    pub hides_context: bool,
}

impl Outline {
    pub fn of(source: Arc<[u8]>) -> Self {
        let mut outline = Self {
            source: Arc::clone(&source),
            parses: false,
            docstring: None,
            pieces: Vec::new(),
            blocks: Vec::new(),
            mentions: Vec::new(),
            raises: Vec::new(),
            catches: Vec::new(),
            assignments: Vec::new(),
            prose: Vec::new(),
        };
        let Some(tree) = Some(&source)
            .filter(|source| source.len() <= MAX_BYTES)
            .and_then(syntax::parse)
        else {
            return outline;
        };
        // Python also ends a line at a lone CR, and would number the lines differently.
        let has_lone_return = source
            .windows(2)
            .any(|pair| pair[0] == b'\r' && pair[1] != b'\n');
        outline.parses = !tree.root_node().has_error() && !has_lone_return;
        mentions::collect(tree.root_node(), &mut outline);
        if outline.parses {
            pieces::collect(tree.root_node(), &mut outline);
        }
        outline
    }

    pub fn text(&self, range: &Range<usize>) -> String {
        text::lossy(&self.source[range.clone()])
    }

    pub fn mentions_in(&self, range: &Range<usize>) -> &[Mention] {
        let position = |offset| {
            self.mentions
                .partition_point(|mention| mention.span.start < offset)
        };
        &self.mentions[position(range.start)..position(range.end)]
    }

    /// The attributes that are given a value in a range.
    pub fn set_attributes<'a>(
        &'a self,
        range: &Range<usize>,
    ) -> impl Iterator<Item = &'a Mention> + use<'a> {
        self.mentions_in(range)
            .iter()
            .filter(|mention| self.is_set(mention))
    }

    /// Whether a mention is an attribute that is given a value.
    pub fn is_set(&self, mention: &Mention) -> bool {
        let rest = || self.text(&(mention.span.end..self.line_end(mention.span.end)));
        mention.how == MentionKind::Attribute
            && pattern!(r"^(\s*,\s*[\w.]+)*\s*(:[^=]+)?=[^=]").is_match(&rest())
    }

    /// The function that holds a line.
    pub fn function_at(&self, line: usize) -> Option<usize> {
        let before = self
            .pieces
            .partition_point(|piece| piece.lines.start <= line)
            .checked_sub(1)?;
        let piece = &self.pieces[before];
        (piece.kind == Kind::Function && piece.lines.contains(&line)).then_some(before)
    }

    /// What a stub replaces: all after the signature and the docstring, comments too.
    pub fn hole(&self, piece: &Piece) -> Option<Range<usize>> {
        let body = piece.body.as_ref()?;
        Some(body.start.min(self.line_end(piece.head_end))..piece.span.end)
    }

    pub fn line_start(&self, offset: usize) -> usize {
        let mark = if self.source.starts_with(b"\xEF\xBB\xBF") {
            3.min(offset)
        } else {
            0
        };
        self.source[..offset]
            .iter()
            .rposition(|&byte| byte == b'\n')
            .map_or(mark, |newline| newline + 1)
    }

    /// The end of the line that holds `offset`, before its line break.
    pub fn line_end(&self, offset: usize) -> usize {
        offset
            + self.source[offset..]
                .iter()
                .take_while(|byte| !b"\r\n".contains(byte))
                .count()
    }

    /// The start of the line after the one that holds `offset`.
    pub fn next_line(&self, offset: usize) -> usize {
        self.source[offset..]
            .iter()
            .position(|&byte| byte == b'\n')
            .map_or(self.source.len(), |at| offset + at + 1)
    }

    pub fn caught_at(&self, offset: usize) -> impl Iterator<Item = &str> {
        self.catches
            .iter()
            .filter(move |(body, _)| body.contains(&offset))
            .map(|(_, exception)| exception.as_str())
    }

    pub fn indent(&self, offset: usize) -> &[u8] {
        let line = &self.source[self.line_start(offset)..];
        &line[..line.iter().take_while(|byte| b" \t".contains(byte)).count()]
    }
}

impl Piece {
    /// Whether it is named like `__init__`.
    pub fn is_special(&self) -> bool {
        self.name.starts_with("__") && self.name.ends_with("__")
    }

    pub fn is_private(&self) -> bool {
        self.name.starts_with('_') && !self.is_special()
    }
}
