//! Gate `fair`: every name, exact text and exception that the hidden tests need is in the statement or the workspace.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::Subject;
use crate::language::python::extract::Reached;
use crate::language::python::needs::has_word;
use crate::language::python::solved::Solved;
use crate::task::GateResult;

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

pub fn check(subject: &Subject) -> Result<GateResult> {
    let trial = match subject.trial()? {
        Ok(trial) => trial,
        Err(reason) => return Ok(GateResult::unless(Some(reason.clone()))),
    };
    let (solved, statement) = (subject.solved()?, subject.task.statement()?);
    let stubs: Vec<_> = solved.changed.iter().flat_map(|file| solved.interfaces(file, &statement)).collect();
    let code: String = match solved.is_package {
        true => solved.sources().paths().filter_map(|path| solved.tree.text(path)).collect(),
        false => solved.changed.iter().filter_map(|file| solved.workspace.text(&file.path)).collect(),
    };
    let unnamed = stubs.iter().find(|stub| !has_word(&statement, &stub.name));
    let mut shown = python_lines(&statement).map(|line| line.trim().trim_end_matches(" ..."));
    let misquoted = shown.find(|line| !line.starts_with('#') && !code.contains(line));
    let is_stated = |Reached { module, name, .. }: &Reached| {
        let (module, name) = (format!("`{module}`"), if name.is_empty() { String::new() } else { format!("`{name}`") });
        statement.lines().any(|line| line.contains(&module) && line.contains(&name))
    };
    let unplaced = subject.reached()?.into_iter().find(|it| !is_stated(it));
    let reason = (unnamed.map(|stub| format!("the statement does not name {}", stub.qualified)))
        .or(trial.failed_imports.first().map(|line| format!("`{line}` in the statement fails")))
        .or(trial.drawing.first().map(|test| format!("{test} depends on the order of the solution's random draws")))
        .or(unplaced.map(|it| format!("the statement does not say that {} has {:?}", it.module, it.name)))
        .or(misquoted.map(|line| format!("`{line}` in the statement is not in the code")))
        .or(subject.knowledge()?.names.first().map(|it| format!("the hidden tests use the unstated name {}", it.name)))
        .or(unstated_texts(subject)?.first().map(|it| format!("the hidden tests expect the unstated {:?}", it.text)))
        .or(unstated_accidents(subject)?
            .first()
            .map(|it| format!("the hidden tests expect an unstated {}", it.exception)));
    let documented = stubs.iter().filter(|stub| stub.docstring.is_some()).count();
    Ok(GateResult::unless(reason).with(json!({"interfaces": stubs.len(), "documented": documented})))
}

/// The texts and numbers whose change a hidden test noticed, and that the statement still lacks.
pub fn unstated_texts(subject: &Subject) -> Result<Vec<UnstatedText>> {
    let (solved, statement) = (subject.solved()?, subject.task.statement()?);
    let texts = subject.trial()?.map_or(&[][..], |trial| &trial.texts);
    let described = texts.iter().map(|(path, line, value)| UnstatedText {
        text: value.as_str().map_or_else(|| value.to_string(), |text| text.replace('\n', r"\n")),
        place: place(solved, &statement, path, *line),
    });
    let is_stated =
        |text: &str| [format!("`{text}`"), format!("` {text} `")].iter().any(|quoted| statement.contains(quoted));
    Ok(described.filter(|it| !is_stated(&it.text)).collect())
}

pub fn unstated_accidents(subject: &Subject) -> Result<Vec<Accident>> {
    let (solved, statement) = (subject.solved()?, subject.task.statement()?);
    let mut accidents: Vec<Accident> = Vec::new();
    for (path, line, exception, message) in subject.trial()?.map_or(&[][..], |trial| &trial.accidents) {
        let place = place(solved, &statement, path, *line);
        let is_stated = statement.lines().any(|it| it.contains(&format!("`{place}`")) && has_word(it, exception));
        let alike = || accidents.iter().filter(|it| it.place == place && it.exception == *exception);
        if !is_stated && alike().count() < MESSAGES_PER_ACCIDENT && alike().all(|it| it.message != *message) {
            accidents.push(Accident { place, exception: exception.clone(), message: message.clone() });
        }
    }
    Ok(accidents)
}

/// The interface that holds a line of the solution, or else its file.
fn place(solved: &Solved, statement: &str, path: &str, line: usize) -> String {
    let files = solved.changed.iter().filter(|file| file.path == path);
    let mut stubs = files.flat_map(|file| solved.interfaces(file, statement));
    stubs.find(|stub| stub.lines.contains(&line)).map_or(path, |stub| &stub.qualified).to_owned()
}

/// The lines of the statement's blocks of Python. A block within another is only quoted.
fn python_lines(statement: &str) -> impl Iterator<Item = &str> {
    let mut open: Option<(&str, bool)> = None;
    statement.lines().filter(move |line| {
        let language = line.trim_start_matches('`');
        let fence = &line[..line.len() - language.len()];
        match open {
            Some((opening, _)) if *line == opening => open = None,
            Some((_, is_python)) => return is_python,
            None => open = (fence.len() >= 3).then_some((fence, language == "python")),
        }
        false
    })
}
