//! Gate `fair`: every name, exact text and exception that the hidden tests need is in the statement or the workspace.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::Subject;
use crate::language::python::needs::has_word;
use crate::language::python::solved::Solved;
use crate::task::Gate;
use crate::text::pattern;

const MESSAGES_PER_ACCIDENT: usize = 2;

#[derive(Serialize)]
pub struct UnstatedText {
    pub text: String,
    /// The function of the solution that has it, or its file if the workspace lacks that function.
    pub place: String,
}

/// An exception that a hidden test expects, though the solution does not raise it on purpose.
#[derive(Serialize)]
pub struct Accident {
    place: String,
    exception: String,
    message: String,
}

pub fn check(subject: &Subject) -> Result<Gate> {
    let trial = match subject.trial()? {
        Ok(trial) => trial,
        Err(reason) => return Ok(Gate::unless(Some(reason.clone()))),
    };
    let (solved, statement) = (subject.solved()?, subject.task.statement()?);
    let stubs: Vec<_> = solved.changed.iter().flat_map(|file| file.stubs()).collect();
    let workspace: String = solved.changed.iter().filter_map(|file| solved.workspace.text(&file.path)).collect();
    let blocks = pattern!(r"(?ms)^```+python$(.*?)^```+$").captures_iter(&statement);
    let shown: Vec<_> = blocks.filter_map(|block| block.get(1)).flat_map(|block| block.as_str().lines()).collect();

    let unnamed = stubs.iter().find(|stub| !has_word(&statement, &stub.name));
    let misquoted =
        shown.iter().map(|line| line.trim().trim_end_matches(" ...")).find(|line| !workspace.contains(line));
    let reason = (unnamed.map(|stub| format!("the statement does not name {}", stub.qualified)))
        .or(trial.failed_imports.first().map(|line| format!("`{line}` in the statement fails")))
        .or(misquoted.map(|line| format!("`{line}` in the statement is not in the code")))
        .or(subject.knowledge()?.names.first().map(|it| format!("the hidden tests use the unstated name {}", it.name)))
        .or(unstated_texts(subject)?.first().map(|it| format!("the hidden tests expect the unstated {:?}", it.text)))
        .or(unstated_accidents(subject)?
            .first()
            .map(|it| format!("the hidden tests expect an unstated {}", it.exception)));
    let documented = stubs.iter().filter(|stub| stub.docstring.is_some()).count();
    Ok(Gate::unless(reason).with(json!({"interfaces": stubs.len(), "documented": documented})))
}

/// The texts and numbers whose change a hidden test noticed, and that the statement still lacks.
pub fn unstated_texts(subject: &Subject) -> Result<Vec<UnstatedText>> {
    let (solved, statement) = (subject.solved()?, subject.task.statement()?);
    let texts = subject.trial()?.map_or(&[][..], |trial| &trial.texts);
    let described = texts.iter().map(|(path, line, value)| UnstatedText {
        text: value.as_str().map_or_else(|| value.to_string(), |text| text.replace('\n', r"\n")),
        place: place(solved, path, *line),
    });
    let is_stated =
        |text: &str| [format!("`{text}`"), format!("` {text} `")].iter().any(|quoted| statement.contains(quoted));
    Ok(described.filter(|it| !is_stated(&it.text)).collect())
}

pub fn unstated_accidents(subject: &Subject) -> Result<Vec<Accident>> {
    let (solved, statement) = (subject.solved()?, subject.task.statement()?);
    let mut accidents: Vec<Accident> = Vec::new();
    for (path, line, exception, message) in subject.trial()?.map_or(&[][..], |trial| &trial.accidents) {
        let place = place(solved, path, *line);
        let is_stated = statement.lines().any(|it| it.contains(&format!("`{place}`")) && has_word(it, exception));
        let alike = || accidents.iter().filter(|it| it.place == place && it.exception == *exception);
        if !is_stated && alike().count() < MESSAGES_PER_ACCIDENT && alike().all(|it| it.message != *message) {
            accidents.push(Accident { place, exception: exception.clone(), message: message.clone() });
        }
    }
    Ok(accidents)
}

/// The stub that holds a line of the solution, or else its file.
fn place(solved: &Solved, path: &str, line: usize) -> String {
    let mut stubs = solved.changed.iter().filter(|file| file.path == path).flat_map(|file| file.stubs());
    stubs.find(|stub| stub.lines.contains(&line)).map_or(path, |stub| &stub.qualified).to_owned()
}
