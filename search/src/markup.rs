//! Takes off the markup and encodings that stand between and within the tokens of a copy, one layer
//! at a time.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex::bytes::Regex;

/// A layer is taken off only if its sign stands so often, so that ordinary code is searched once.
const MIN_SIGNS: usize = 3;
/// Layers can lie around each other in either order, such as HTML in JSON and JSON in HTML.
const ROUNDS: usize = 2;

/// A text with one more layer taken off.
struct Peeled {
    text: Vec<u8>,
    /// For each change, its bytes in the new text and in the old one.
    changes: Vec<(Range<usize>, Range<usize>)>,
}

struct Layer {
    sign: Regex,
    mark: Regex,
    /// Gives the plain text that replaces one piece of markup.
    plain: fn(&str) -> Vec<u8>,
}

type Edits = Vec<(Range<usize>, Vec<u8>)>;

static LAYERS: LazyLock<Vec<Layer>> = LazyLock::new(|| {
    let layer = |sign: &str, mark: &str, plain| Layer {
        sign: ascii(sign),
        mark: ascii(mark),
        plain,
    };
    let typography =
        r"(?u:[\u{a0}\u{2000}-\u{200d}\u{2018}-\u{201f}\u{2190}-\u{21ff}\u{2500}-\u{259f}])";
    vec![
        // Quoted-printable, as in a patch that came by mail.
        layer("=3D", r"=\r?\n|=[0-9A-F]{2}", hexadecimal),
        layer("%0[Aa]", "%[0-9A-Fa-f]{2}", hexadecimal),
        layer(
            r"[^\\]\\(PY\w*\{|[A-Z]\w+Tok\{|text(color|tt|bf|it|less|greater)\b|hl[a-z]{3}\{|cf\d)",
            r"\\(PY\w*Z[a-z]{2}|text(less|greater|bar|underscore|ascii[a-z]+))(\{\})?|\\(PY\w*|textcolor)(\[\w+\])?\{[^{}]*\}|\\[A-Za-z]+\d*|\\[^A-Za-z\x80-\xff](\{\})?|[{}]",
            latex,
        ),
        // The plain search already reads `\n` and `\"`.
        layer(
            r"\\(n\\t|r\\n|u00[0-9a-fA-F]{2}|x1b|033|_)|\x22\\t",
            r#"\\(u[0-9a-fA-F]{4}|x[0-7][0-9a-fA-F]|033|[nrt\\_"])"#,
            escape,
        ),
        layer(r"\x1b\[", r"\x1b\[[0-9;:?]*[A-Za-z]", space),
        layer(
            r"</[A-Za-z][\w:]*>|<br\b|&(#\w+|lt|gt|amp|quot|nbsp);",
            r"</?[A-Za-z][^<>]*>|&#?\w{1,8};",
            html,
        ),
        layer(typography, typography, space),
    ]
});

/// Calls `search` with the text after each layer that it has, and with a function that leads from
/// bytes of that text back to the original.
pub fn for_each_layer(
    original: &[u8],
    mut search: impl FnMut(&[u8], &dyn Fn(Range<usize>) -> Range<usize>),
) {
    let mut peeled: Vec<Peeled> = Vec::new();
    let mut peel = |edits_of: &dyn Fn(&[u8]) -> Edits| {
        let text = peeled.last().map_or(original, |last| &last.text);
        let edits = edits_of(text);
        if edits.is_empty() {
            return false;
        }
        let next = Peeled::of(text, edits);
        if let Some(last) = peeled.last_mut() {
            last.text = Vec::new();
        }
        peeled.push(next);
        let to_original = |span| {
            peeled
                .iter()
                .rev()
                .fold(span, |span, layer| layer.before(span))
        };
        search(&peeled[peeled.len() - 1].text, &to_original);
        true
    };
    for _ in 0..ROUNDS {
        let mut has_changed = peel(&base64_texts);
        has_changed |= peel(&hard_wraps);
        for layer in LAYERS.iter() {
            has_changed |= peel(&|text| layer.edits(text));
        }
        if !has_changed {
            break;
        }
    }
}

impl Peeled {
    fn of(old: &[u8], edits: Edits) -> Self {
        let mut text = Vec::new();
        let mut changes = Vec::new();
        let mut done = 0;
        for (range, replacement) in edits {
            text.extend_from_slice(&old[done..range.start]);
            done = range.end;
            changes.push((text.len()..text.len() + replacement.len(), range));
            text.extend_from_slice(&replacement);
        }
        text.extend_from_slice(&old[done..]);
        Self { text, changes }
    }

    /// The bytes of the old text that `span` came from.
    fn before(&self, span: Range<usize>) -> Range<usize> {
        self.source_of(span.start).start..self.source_of(span.end - 1).end
    }

    fn source_of(&self, byte: usize) -> Range<usize> {
        let earlier = self.changes.partition_point(|(new, _)| new.start <= byte);
        match self.changes[..earlier].last() {
            Some((new, old)) if byte < new.end => old.clone(),
            Some((new, old)) => old.end + byte - new.end..old.end + byte - new.end + 1,
            None => byte..byte + 1,
        }
    }
}

impl Layer {
    fn edits(&self, text: &[u8]) -> Edits {
        if self.sign.find_iter(text).take(MIN_SIGNS).count() < MIN_SIGNS {
            return Vec::new();
        }
        let edit = |mark: regex::bytes::Match| {
            (
                mark.range(),
                (self.plain)(&String::from_utf8_lossy(mark.as_bytes())),
            )
        };
        self.mark.find_iter(text).map(edit).collect()
    }
}

fn ascii(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("a valid pattern")
}

/// Text in base64, such as an inline source map or an attachment. Images stay as they are.
fn base64_texts(text: &[u8]) -> Edits {
    const PROBE: usize = 60;
    static ENCODED: LazyLock<Regex> = LazyLock::new(|| {
        ascii(r"[A-Za-z0-9+/]{60,}(\r?\n[A-Za-z0-9+/]{60,})*(\r?\n[A-Za-z0-9+/]+=)?")
    });
    let decoded = |found: regex::bytes::Match| {
        let start = STANDARD_NO_PAD.decode(&found.as_bytes()[..PROBE]).ok()?;
        if !start
            .iter()
            .all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
        {
            return None;
        }
        let digits: Vec<u8> = found
            .as_bytes()
            .iter()
            .copied()
            .filter(|byte| !b"\r\n=".contains(byte))
            .collect();
        let whole_groups = &digits[..digits.len() / 4 * 4];
        Some((
            found.range(),
            [b" ", &STANDARD_NO_PAD.decode(whole_groups).ok()?[..], b" "].concat(),
        ))
    };
    ENCODED.find_iter(text).filter_map(decoded).collect()
}

/// The line breaks that a fixed width has put in, perhaps in the middle of a word: those after
/// several lines of one length, with no longer line between them.
fn hard_wraps(text: &[u8]) -> Edits {
    const NARROWEST: usize = 12;
    static LINE_BREAK: LazyLock<Regex> = LazyLock::new(|| ascii(r"\\?\r?\n"));
    let is_word = |at: usize| {
        text.get(at)
            .is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
    };
    // For each width that no later line has exceeded yet, the breaks that may split a word at it.
    let mut open: Vec<(usize, Vec<Range<usize>>)> = Vec::new();
    let mut wraps = Vec::new();
    let mut line_start = 0;
    let mut close = |breaks: Vec<Range<usize>>| {
        wraps.extend(Some(breaks).filter(|breaks| breaks.len() >= MIN_SIGNS))
    };
    for line_break in LINE_BREAK.find_iter(text).map(|found| found.range()) {
        let width = line_break.start - line_start;
        line_start = line_break.end;
        while let Some((_, breaks)) = open.pop_if(|(open_width, _)| *open_width < width) {
            close(breaks);
        }
        if width >= NARROWEST && is_word(line_break.start - 1) && is_word(line_break.end) {
            match open
                .last_mut()
                .filter(|(open_width, _)| *open_width == width)
            {
                Some((_, breaks)) => breaks.push(line_break),
                None => open.push((width, vec![line_break])),
            }
        }
    }
    for (_, breaks) in open {
        close(breaks);
    }
    let mut edits: Edits = wraps
        .into_iter()
        .flatten()
        .map(|line_break| (line_break, Vec::new()))
        .collect();
    edits.sort_by_key(|(line_break, _)| line_break.start);
    edits
}

fn space(_: &str) -> Vec<u8> {
    b" ".to_vec()
}

/// `=3D` or `%3D`. A soft line break gives nothing.
fn hexadecimal(mark: &str) -> Vec<u8> {
    u8::from_str_radix(&mark[1..], 16).into_iter().collect()
}

fn character(digits: &str, radix: u32) -> Vec<u8> {
    let character = u32::from_str_radix(digits, radix)
        .ok()
        .and_then(char::from_u32);
    character.unwrap_or(' ').to_string().into_bytes()
}

fn escape(mark: &str) -> Vec<u8> {
    match &mark[1..] {
        "n" => b"\n".to_vec(),
        "r" | "t" => b" ".to_vec(),
        "033" => b"\x1b".to_vec(),
        single if single.len() == 1 => single.into(),
        number => character(&number[1..], 16),
    }
}

fn html(mark: &str) -> Vec<u8> {
    const ENTITIES: [(&str, &str); 25] = [
        ("lt", "<"),
        ("gt", ">"),
        ("amp", "&"),
        ("lpar", "("),
        ("rpar", ")"),
        ("lsqb", "["),
        ("rsqb", "]"),
        ("lbrack", "["),
        ("rbrack", "]"),
        ("lcub", "{"),
        ("rcub", "}"),
        ("lbrace", "{"),
        ("rbrace", "}"),
        ("equals", "="),
        ("colon", ":"),
        ("semi", ";"),
        ("period", "."),
        ("plus", "+"),
        ("ast", "*"),
        ("sol", "/"),
        ("percnt", "%"),
        ("excl", "!"),
        ("quest", "?"),
        ("vert", "|"),
        ("lowbar", "_"),
    ];
    let Some(name) = mark
        .strip_prefix('&')
        .and_then(|rest| rest.strip_suffix(';'))
    else {
        return space(mark);
    };
    match name.strip_prefix('#') {
        Some(number) => number
            .strip_prefix(['x', 'X'])
            .map_or_else(|| character(number, 10), |digits| character(digits, 16)),
        None => look_up(&ENTITIES, name),
    }
}

/// The commands of Pygments, Sphinx and Pandoc for single characters give those. Styles and groups
/// give a space.
fn latex(mark: &str) -> Vec<u8> {
    const CHARACTERS: [(&str, &str); 17] = [
        ("Zus", "_"),
        ("Zob", "{"),
        ("Zcb", "}"),
        ("Zca", "^"),
        ("Zam", "&"),
        ("Zlt", "<"),
        ("Zgt", ">"),
        ("Zpc", "%"),
        ("Zdl", "$"),
        ("Zhy", "-"),
        ("Zti", "~"),
        ("textless", "<"),
        ("textgreater", ">"),
        ("textbar", "|"),
        ("textunderscore", "_"),
        ("textasciitilde", "~"),
        ("textasciicircum", "^"),
    ];
    let Some(command) = mark.strip_prefix('\\') else {
        return space(mark);
    };
    let command = command.strip_suffix("{}").unwrap_or(command);
    if command.len() == 1 && !command.starts_with(char::is_alphabetic) {
        return command.into();
    }
    look_up(&CHARACTERS, &command[command.rfind('Z').unwrap_or(0)..])
}

/// A space for what is not in the table.
fn look_up(table: &[(&str, &str)], name: &str) -> Vec<u8> {
    table
        .iter()
        .find(|(known, _)| *known == name)
        .map_or(" ", |(_, plain)| plain)
        .into()
}
