//! Takes functions out of source files. Only the removed ranges change, and they leave no hole.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context as _, Result};
use regex::Regex;

use super::outline::{File, Span};
use super::{Code, Function, Syntax};
use crate::base::text::pattern;
use crate::base::tree::Tree;

type Edit = (Span, String);
type Stubs = [(String, String)];

/// Each function becomes a stub, or vanishes if its flag is set. None of them stands within another.
pub fn mask(tree: &Tree, code: &Code, functions: &BTreeMap<usize, bool>) -> Result<Tree> {
    mask_with(tree, code, functions, |syntax| &syntax.stubs)
}

/// With the plainest stub alone, since the others answer requests.
pub fn mask_library(tree: &Tree, code: &Code, functions: &BTreeMap<usize, bool>) -> Result<Tree> {
    mask_with(tree, code, functions, |syntax| &syntax.stubs[syntax.stubs.len() - 1..])
}

fn mask_with(
    tree: &Tree,
    code: &Code,
    functions: &BTreeMap<usize, bool>,
    stubs: fn(&Syntax) -> &Stubs,
) -> Result<Tree> {
    let stub = |file: &File, function: &Function| stub(file, function, stubs(file.syntax));
    let mut masked = tree.clone();
    for (number, file) in code.files.iter().enumerate() {
        let own = || functions.iter().map(|(&it, &goes)| (&code.functions[it], goes)).filter(|it| it.0.file == number);
        if own().next().is_none() {
            continue;
        }
        let edit = |(function, goes): (&Function, bool)| {
            goes.then(|| removal(file, function)).flatten().unwrap_or_else(|| stub(file, function))
        };
        // A class cannot lose its last member in every language.
        let attempts = [own().map(edit).collect(), own().map(|(function, _)| stub(file, function)).collect()];
        let parsed = |edits: Vec<Edit>| {
            File::read(&file.path, &apply(&file.bytes, edits)).map(|it| it.0).filter(|it| !has_empty_block(it))
        };
        let cut = attempts
            .into_iter()
            .find_map(parsed)
            .with_context(|| format!("{} does not parse with stubs", file.path))?;
        masked.put(&*file.path, apply(&cut.bytes, idle_imports(file, &cut)));
    }
    Ok(masked)
}

fn has_empty_block(file: &File) -> bool {
    let is_empty = |node: &tree_sitter::Node| node.kind() == "block" && node.byte_range().is_empty();
    super::outline::descendants(file.parsed.root_node()).iter().any(is_empty)
}

fn stub(file: &File, function: &Function, stubs: &Stubs) -> Edit {
    let (body, newline) = (&function.body, if file.bytes.windows(2).any(|it| it == b"\r\n") { "\r\n" } else { "\n" });
    let signature = file.text(&(function.whole.start..body.start));
    let fits = |(sign, _): &&(String, String)| Regex::new(sign).is_ok_and(|sign| sign.is_match(&signature));
    let words = stubs.iter().find(fits).map_or("", |(_, words)| words);
    let statements = file.statements(body);
    if file.is_braced(body) || file.syntax.wrap.is_some() {
        let outer = file.margin(if file.is_braced(body) { body.end - 1 } else { function.whole.start });
        let first =
            statements.start + file.bytes[statements.clone()].iter().take_while(|it| it.is_ascii_whitespace()).count();
        let inner = file.indent(first).filter(|it| it.len() > outer.len()).unwrap_or_else(|| format!("{outer}  "));
        let lines: String = words.lines().map(|line| format!("{newline}{inner}{line}")).collect();
        return (body.clone(), format!("{{{lines}{newline}{outer}}}"));
    }
    // Comments above the first statement lie outside the block, and blank lines would show where they were.
    let mut start = statements.start;
    loop {
        start = file.bytes[..start].trim_ascii_end().len();
        match file.comments.iter().find(|it| it.start < start && start <= it.end && file.indent(it.start).is_some()) {
            Some(comment) => start = comment.start,
            None => break,
        }
    }
    let lead = file.indent(statements.start).map_or_else(|| " ".into(), |indent| format!("{newline}{indent}"));
    (start..body.end, lead + words)
}

/// Whether a function can go without a trace. Any other becomes a stub, whatever its flag.
pub fn can_vanish(file: &File, function: &Function) -> bool {
    removal(file, function).is_some()
}

/// The whole lines of a definition, with the comments above it and the gap on one side.
fn removal(file: &File, function: &Function) -> Option<Edit> {
    let node = file.node(&function.whole);
    let is_plain = pattern!("^(function|method)_(definition|declaration|item)$|^method$").is_match(node.kind());
    let is_marked = node.prev_named_sibling().is_some_and(|it| pattern!("^(decorator|attribute)").is_match(it.kind()));
    let is_exported = node.parent().is_some_and(|it| {
        pattern!("export|impl_item|declaration_list").is_match(it.kind()) && file.syntax.name != "php"
    });
    file.indent(function.whole.start).filter(|_| is_plain && !is_marked && !is_exported)?;
    let mut start = file.line_start(function.whole.start);
    let ends_above = |comment: &&Span, start: usize| {
        comment.end <= start
            && file.indent(comment.start).is_some()
            && file.line(start) - file.line(comment.end - 1) == 1
    };
    while let Some(comment) = file.comments.iter().find(|it| ends_above(it, start)) {
        start = file.line_start(comment.start);
    }
    let end = line_end(file, function.whole.end)?;
    let above = line_end(file, file.bytes[..start].trim_ascii_end().len()).unwrap_or(start).min(start);
    let next = file.bytes.len() - file.bytes[end..].trim_ascii_start().len();
    Some((if above < start { above..end } else { start..file.line_start(next).max(end) }, String::new()))
}

/// The imports that only the removed code used.
fn idle_imports(before: &File, after: &File) -> Vec<Edit> {
    let used = |file: &File| -> BTreeSet<String> {
        let is_import = |at: usize| file.imports.keys().any(|&(start, end)| (start..end).contains(&at));
        // In Go, `x.url` does not use the package `url`.
        let is_member = |at: usize| {
            file.syntax.name == "go" && at > 0 && file.bytes[at - 1] == b'.' && !file.bytes[..at].ends_with(b"...")
        };
        let is_bare =
            |name: &str, at: usize| file.syntax.name == "go" && file.bytes.get(at + name.len()) != Some(&b'.');
        file.mentions
            .iter()
            .filter(|(name, at)| !is_import(*at) && !is_member(*at) && !is_bare(name, *at))
            .map(|(name, _)| name.clone())
            .collect()
    };
    let (was_used, is_used, mut edits) = (used(before), used(after), Vec::new());
    let is_idle = |part: &Span| {
        let text = after.text(part);
        let text = pattern!(r#"[/.]v\d+"$"#).replace(&text, "");
        let words: Vec<_> = pattern!(r"\w+").find_iter(&text).map(|it| it.as_str()).collect();
        let is_first =
            after.syntax.name == "python" && !text.contains(" as ") || pattern!(r#"^\w+ +""#).is_match(&text);
        let name = if is_first { words.first() } else { words.last() };
        name.is_some_and(|name| was_used.contains(*name) && !is_used.contains(*name))
    };
    for (&(start, end), parts) in &after.imports {
        let lines = |span: &Span| {
            Some(after.indent(span.start).map(|_| after.line_start(span.start))?..line_end(after, span.end)?)
        };
        let idle: Vec<_> = parts.iter().filter(|part| is_idle(part)).collect();
        if idle.len() == parts.len() {
            edits.extend(lines(&(start..end)).map(|span| (span, String::new())));
            continue;
        }
        let last_kept = parts.iter().filter(|part| !idle.contains(part)).map(|it| it.end).max().unwrap_or_default();
        for part in idle {
            let comma = pattern!(r"^ *, *").find(&after.text(&(part.end..end))).map_or(0, |it| it.end());
            let lead = pattern!(r",\s*$").find(&after.text(&(start..part.start))).map_or(0, |it| it.len());
            let inline =
                if part.start < last_kept { part.start..part.end + comma } else { part.start - lead..part.end };
            edits.push((lines(&(part.start..part.end + comma)).unwrap_or(inline), String::new()));
        }
    }
    edits
}

/// After the end of the line, if only blanks stand between.
fn line_end(file: &File, at: usize) -> Option<usize> {
    let rest = &file.bytes[at..];
    let length = rest.iter().position(|&byte| byte == b'\n').map_or(rest.len(), |end| end + 1);
    rest[..length].trim_ascii().is_empty().then_some(at + length)
}

pub fn apply(bytes: &[u8], edits: Vec<Edit>) -> Arc<[u8]> {
    crate::base::text::splice(bytes, edits).into()
}
