//! What the model adds to a statement: missing docstrings, and an overview.

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::text::pattern;
use crate::config::Use;
use crate::language::python::needs::has_word;
use crate::language::python::solved::Solved;
use crate::model;
use crate::model::Model;
use crate::task::{Additions, Checks, Draft, Mining};

const FUNCTION_CHARACTERS: usize = 4000;
const STATEMENT_CHARACTERS: usize = 16_000;
const MAX_FUNCTIONS: usize = 16;
const MAX_TEXT_BYTES: usize = 2000;
/// A shorter line of code, such as `return None`, could be anyone's words.
const TELLING_LINE_BYTES: usize = 16;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Docstrings {
    docstrings: Vec<Docstring>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Docstring {
    name: String,
    text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Overview {
    overview: String,
}

/// The code that a model's text must not give away. This check is stricter than `sealed`, which
/// allows a short body or a single line.
struct Secrets {
    lines: Vec<String>,
    names: Vec<String>,
}

/// Lets the model add to the statement of a draft, and gives the parts that it wrote. It reads only
/// Python.
pub fn add_to_statement(
    model: &Model,
    mining: Mining,
    draft: &Draft,
    additions: &mut Additions,
) -> Result<Vec<Use>> {
    let Checks::Pytest {
        plan, test_files, ..
    } = &draft.checks
    else {
        return Ok(Vec::new());
    };
    let solved = Solved::new(
        draft.workspace.clone(),
        &draft.solution.patch,
        test_files.clone(),
    )?
    .graded_by(plan);
    let statement = |additions: &Additions| {
        anyhow::Ok(mining.with_canary(&draft.statement.final_text(additions)?))
    };

    let mut written = Vec::new();
    if mining.settings.statement.interfaces || solved.is_package {
        additions.docstrings = docstrings(
            model,
            &mining.snapshot.name,
            &solved,
            &statement(additions)?,
        )?;
    }
    if !additions.docstrings.is_empty() {
        written.push(Use::Docstrings);
    }
    additions.overview = overview(model, &solved, &statement(additions)?)?;
    if additions.overview.is_some() {
        written.push(Use::Overview);
    }
    Ok(written)
}

/// Asks for a description of each interface that has none. They are given by qualified name.
fn docstrings(
    model: &Model,
    project: &str,
    solved: &Solved,
    statement: &str,
) -> Result<BTreeMap<String, String>> {
    let stubs = solved.changed.iter().flat_map(|file| {
        solved
            .interfaces(file, statement)
            .into_iter()
            .map(move |piece| (&file.outline, piece))
    });
    let mut bare: Vec<_> = stubs
        .filter(|(_, piece)| piece.docstring.is_none())
        .collect();
    bare.sort_by_key(|(_, piece)| std::cmp::Reverse(piece.span.len()));
    bare.truncate(MAX_FUNCTIONS);
    if bare.is_empty() {
        return Ok(BTreeMap::new());
    }
    let functions = bare.iter().map(|(outline, piece)| {
        json!({"name": piece.qualified, "code": model::start_of(&outline.text(&piece.span), FUNCTION_CHARACTERS)})
    });
    let values = json!({"project": project, "functions": functions.collect::<Vec<_>>()});
    let secrets = Secrets::of(solved, statement);
    let accept = |answer: &Docstrings| {
        let asked = answer.docstrings.iter().filter(|docstring| {
            bare.iter()
                .any(|(_, piece)| piece.qualified == docstring.name)
        });
        let texts =
            asked.map(|docstring| Ok((docstring.name.clone(), secrets.check(&docstring.text)?)));
        let texts: BTreeMap<_, _> = texts.collect::<Result<_, String>>()?;
        if texts.is_empty() {
            Err("it describes none of the functions".into())
        } else {
            Ok(texts)
        }
    };
    Ok(model
        .ask(Use::Docstrings, &values, accept)?
        .unwrap_or_default())
}

fn overview(model: &Model, solved: &Solved, statement: &str) -> Result<Option<String>> {
    let values = json!({"statement": model::start_of(statement, STATEMENT_CHARACTERS)});
    model.ask(Use::Overview, &values, |answer: &Overview| {
        Secrets::of(solved, statement).check(&answer.overview)
    })
}

impl Secrets {
    fn of(solved: &Solved, statement: &str) -> Self {
        let mut lines = Vec::new();
        let mut names = Vec::new();
        for file in &solved.changed {
            let kept = solved
                .workspace
                .text(&file.path)
                .unwrap_or_else(|| statement.to_owned());
            let whole = solved.tree.text(&file.path).unwrap_or_default();
            let packed_kept = packed(&kept);
            let removed = (1..)
                .zip(whole.lines())
                .filter(|(number, _)| file.restored.contains(number));
            let code = removed.map(|(_, line)| packed(line.split(" #").next().unwrap_or(line)));
            // An exception and its message are part of the interface.
            let is_telling = |line: &String| {
                line.len() >= TELLING_LINE_BYTES
                    && !pattern!(r#"^(raise|[rfb]?["'])"#).is_match(line)
            };
            lines.extend(
                code.filter(is_telling)
                    .filter(|line| !packed_kept.contains(line)),
            );
            let private = file
                .vanished()
                .filter(|piece| piece.is_private())
                .map(|piece| piece.name.clone());
            names.extend(private.filter(|name| !has_word(&kept, name)));
        }
        Self { lines, names }
    }

    /// The text as one paragraph, which can open no heading and no block of code.
    fn check(&self, text: &str) -> Result<String, String> {
        let paragraph = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let whole = packed(text);
        let faults = [
            (
                self.lines.iter().any(|line| whole.contains(line)),
                "it quotes the solution",
            ),
            (
                self.names.iter().any(|name| has_word(text, name)),
                "it names a helper of the solution",
            ),
            (
                pattern!(r"```|~~~|://|www\.|<!--|import it with|^[#<]|\p{Cc}")
                    .is_match(&paragraph),
                "it is not plain prose",
            ),
            (
                !(10..=MAX_TEXT_BYTES).contains(&paragraph.len()),
                "it is too short or too long",
            ),
        ];
        faults
            .iter()
            .find(|(holds, _)| *holds)
            .map_or(Ok(paragraph), |(_, fault)| Err((*fault).to_owned()))
    }
}

fn packed(text: &str) -> String {
    text.split_whitespace().collect()
}
