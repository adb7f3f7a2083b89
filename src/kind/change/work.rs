//! What one step of the history did to one project, read from its edits alone.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::digest::Digest;
use crate::base::text::{self, pattern};
use crate::language::Found;
use crate::language::change::{LineForms, Role};
use crate::source::past::{Edit, Step};

/// A shorter name comes up in many places by chance.
const LEAST_NAME: usize = 4;

#[derive(Clone)]
pub struct Work<'p> {
    pub step: &'p Step,
    /// The step's place in its line.
    pub position: usize,
    pub sources: Vec<&'p Edit>,
    pub data: Vec<&'p Edit>,
    pub tests: Vec<&'p Edit>,
    pub build_files: Vec<&'p Edit>,
    pub is_compiled: bool,
    pub forms: LineForms,
    /// Set for a share of a step that holds many things: the one test file that it is about.
    pub focus: Option<&'p str>,
}

impl<'p> Work<'p> {
    pub fn of(project: &Found, step: &'p Step, position: usize) -> Self {
        let with_role = |role: Role| {
            let is_own = |edit: &&Edit| edit.path.starts_with(&project.folder);
            let edits = step.edits.iter().filter(is_own);
            Vec::from_iter(edits.filter(|edit| project.role(&edit.path) == role))
        };
        let (sources, mut tests) = (with_role(Role::Source), with_role(Role::Test));
        // A language may keep tests in its source files.
        let has_test = |edit: &&&Edit| {
            edit.added
                .iter()
                .any(|line| project.language.is_of_inline_test(line))
        };
        tests.extend(sources.iter().filter(has_test));
        Self {
            step,
            position,
            sources,
            data: with_role(Role::Data),
            tests,
            build_files: with_role(Role::Build),
            is_compiled: !with_role(Role::Compiled).is_empty(),
            forms: project.language.line_forms(),
            focus: None,
        }
    }

    /// One share for each test file that gains lines. A share has all the sources at first, and
    /// loses those that its tests do not need.
    pub fn shares(&self) -> Vec<Self> {
        let is_module = |edit: &Edit| {
            let is_inline = self.sources.iter().any(|source| source.path == edit.path);
            is_inline || self.is_test_module(edit)
        };
        let (modules, support): (Vec<&Edit>, Vec<&Edit>) =
            self.tests.iter().partition(|edit| is_module(edit));
        let share = |module: &'p Edit| Self {
            tests: [&[module], &support[..]].concat(),
            focus: Some(&module.path),
            ..self.clone()
        };
        let has_news = |module: &&Edit| !new_lines(&[module]).is_empty();
        modules.into_iter().filter(has_news).map(share).collect()
    }

    /// A hash of the code that it adds, which is the same after the history has been rewritten.
    pub fn mark(&self) -> String {
        let mut digest = Digest::default().with(self.focus.unwrap_or_default());
        for edit in self.sources.iter().chain(&self.tests) {
            digest = digest.with(&edit.path).with_json(&edit.added);
        }
        digest.hex()[..16].to_owned()
    }

    /// The names that it adds at the top level of a source file.
    pub fn defined_names(&self) -> BTreeSet<String> {
        let name_in = |line: &'p String| {
            let name = self.forms.definition.captures(line)?[1].to_owned();
            (name.len() >= LEAST_NAME).then_some(name)
        };
        let added = self.sources.iter().flat_map(|edit| &edit.added);
        let removed = self.sources.iter().flat_map(|edit| &edit.removed);
        &BTreeSet::from_iter(added.filter_map(name_in))
            - &BTreeSet::from_iter(removed.filter_map(name_in))
    }

    /// Whether it declares a package that its code or its tests then import.
    pub fn adds_dependency(&self) -> bool {
        let words_of = |lines: Vec<&String>| {
            let text = lines
                .into_iter()
                .fold(String::new(), |text, line| text + "\n" + line);
            &text::words(&text) | &text::words(&text.replace('-', "_"))
        };
        let added = words_of(
            self.build_files
                .iter()
                .flat_map(|edit| &edit.added)
                .collect(),
        );
        let removed = words_of(
            self.build_files
                .iter()
                .flat_map(|edit| &edit.removed)
                .collect(),
        );
        let declared = &added - &removed;
        let lines = self
            .sources
            .iter()
            .chain(&self.tests)
            .flat_map(|edit| &edit.added);
        let mut imported = lines.flat_map(|line| self.forms.imported_words(line));
        imported.any(|word| declared.contains(&word.replace('-', "_")))
    }

    /// `test_utils.py` may hold helpers, or the tests of `utils.py`.
    fn is_test_module(&self, edit: &Edit) -> bool {
        let like_module = pattern!(r"(?i)(test|spec)[^/]*$|(^|/)tests?/[^/]*\.(rs|[cm]?[jt]s)$");
        let like_support =
            pattern!(r"(?i)(conftest|utils?|helpers?|support|common|fixtures?|mod)\.\w+$");
        let gains_a_test = edit.added.iter().any(|line| self.forms.test.is_match(line));
        like_module.is_match(&edit.path) && (gains_a_test || !like_support.is_match(&edit.path))
    }
}

/// The same as [`net_lines`], without comments.
pub fn new_lines<'e>(edits: &[&'e Edit]) -> Vec<&'e str> {
    let mut lines = net_lines(edits);
    lines.retain(|line| !line.starts_with("# ") && !line.starts_with("//"));
    lines
}

/// The lines that edits add in all, without those that they only move or take back.
pub fn net_lines<'e>(edits: &[&'e Edit]) -> Vec<&'e str> {
    let mut removed = BTreeMap::<&str, usize>::new();
    for line in edits.iter().flat_map(|edit| &edit.removed) {
        *removed.entry(line.trim()).or_default() += 1;
    }
    let mut lines = Vec::new();
    for line in edits
        .iter()
        .flat_map(|edit| &edit.added)
        .map(|line| line.trim())
    {
        match removed.get_mut(line) {
            Some(times) if *times > 0 => *times -= 1,
            _ => lines.push(line),
        }
    }
    lines
}
