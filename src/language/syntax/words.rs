//! The words of each function and record, from which the explorer guesses requests.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Code;
use super::outline::{File, Span, unquoted};
use crate::base::text::pattern;

const MAX_WORDS: usize = 200;

#[derive(Serialize)]
pub struct Definition {
    path: String,
    name: String,
    is_function: bool,
    mentions: Vec<String>,
    fields: Vec<String>,
    strings: Vec<String>,
    numbers: Vec<String>,
}

/// The functions in their order, then the records.
pub fn definitions(code: &Code) -> Vec<Definition> {
    let functions = code.functions.iter().map(|it| {
        let file = &code.files[it.file];
        let mut own = definition(file, &it.name, &it.whole, true);
        // A method takes much from its class, such as the schema of its input.
        own.mentions.extend(
            file.records.iter().filter(|(_, span)| span.contains(&it.body.start)).map(|(name, _)| name.clone()),
        );
        own
    });
    let records = code
        .files
        .iter()
        .flat_map(|file| file.records.iter().map(move |(name, span)| definition(file, name, span, false)));
    functions.chain(records).collect()
}

fn definition(file: &File, name: &str, span: &Span, is_function: bool) -> Definition {
    let texts = |capture| file.spans(capture).filter(|it| span.contains(&it.start)).map(|it| unquoted(&file.text(&it)));
    let tagged =
        |span: Span| Some(pattern!(r#"(?:json|form|query):"(\w+)"#).captures(&file.text(&span))?[1].to_owned());
    // C# names a property `Title`, and its JSON `title`.
    let camel =
        |name: String| pattern!("^[A-Z][a-z]").replace(&name, |it: &regex::Captures| it[0].to_lowercase()).into_owned();
    let fields =
        texts("field").map(camel).chain(file.spans("tag").filter(|it| span.contains(&it.start)).filter_map(tagged));
    Definition {
        path: file.path.clone(),
        name: name.to_owned(),
        is_function,
        mentions: few(file.mentions.iter().filter(|(_, at)| span.contains(at)).map(|(name, _)| name.clone())),
        fields: few(fields),
        strings: few(texts("string").filter(|it| it.len() <= 60)),
        numbers: few(texts("number").filter(|it| it.parse::<u32>().is_ok())),
    }
}

fn few(words: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    words.filter(|word| seen.insert(word.clone())).take(MAX_WORDS).collect()
}
