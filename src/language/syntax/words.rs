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
    let mut definitions = Vec::new();
    for function in &code.functions {
        let file = &code.files[function.file];
        let mut described = definition(file, &function.name, &function.whole, true);
        // A method takes much from its class, such as the schema of its input.
        let classes = file
            .records
            .iter()
            .filter(|(_, span)| span.contains(&function.body.start));
        described
            .mentions
            .extend(classes.map(|(name, _)| name.clone()));
        definitions.push(described);
    }
    for file in &code.files {
        definitions.extend(
            file.records
                .iter()
                .map(|(name, span)| definition(file, name, span, false)),
        );
    }
    definitions
}

fn definition(file: &File, name: &str, span: &Span, is_function: bool) -> Definition {
    let captured = |capture| {
        file.spans(capture)
            .filter(|found| span.contains(&found.start))
            .map(|found| file.text(&found))
    };
    let texts = |capture| captured(capture).map(|text| unquoted(&text));
    let fields = texts("field").map(|field| as_in_json(&field));
    let tagged_fields = captured("tag").filter_map(|tag| {
        Some(pattern!(r#"(?:json|form|query):"(\w+)"#).captures(&tag)?[1].to_owned())
    });
    let mentions = file.mentions.iter().filter(|(_, at)| span.contains(at));
    Definition {
        path: file.path.clone(),
        name: name.to_owned(),
        is_function,
        mentions: first_distinct(mentions.map(|(name, _)| name.clone())),
        fields: first_distinct(fields.chain(tagged_fields)),
        strings: first_distinct(texts("string").filter(|text| text.len() <= 60)),
        numbers: first_distinct(texts("number").filter(|text| text.parse::<u32>().is_ok())),
    }
}

/// C# names a property `Title`, and its JSON `title`.
fn as_in_json(field: &str) -> String {
    pattern!("^[A-Z][a-z]")
        .replace(field, |start: &regex::Captures| start[0].to_lowercase())
        .into_owned()
}

fn first_distinct(words: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    words
        .filter(|word| seen.insert(word.clone()))
        .take(MAX_WORDS)
        .collect()
}
