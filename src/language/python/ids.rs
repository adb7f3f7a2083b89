//! Tells the tests whose ids may come from the way in which the solution is written. Another
//! solution that is just as right would not have them.

use std::collections::BTreeSet;

use super::code::{Code, PieceId};
use super::needs::has_word;
use super::probe::{Trace, TracedTest};
use super::test_suite;
use super::test_suite::TestSuite;
use crate::base::text;
use crate::base::text::pattern;
use crate::base::tree::Tree;

pub struct Ids<'a> {
    code: &'a Code,
    trace: &'a Trace,
    test_suite: &'a TestSuite,
    /// The words of the fixtures, helpers and data that any test may take its cases from.
    shared_words: BTreeSet<String>,
}

/// What the solver writes.
pub struct Solution<'a> {
    /// The words of the solution that the agent cannot read anywhere.
    pub words: BTreeSet<String>,
    pub has_function: &'a dyn Fn(PieceId) -> bool,
}

impl<'a> Ids<'a> {
    pub fn new(tree: &Tree, code: &'a Code, trace: &'a Trace, test_suite: &'a TestSuite) -> Self {
        let shared = test_suite
            .files
            .iter()
            .filter(|path| !test_suite.modules.contains(*path));
        let texts = shared.map(|path| format!("{path}\n{}", tree.text(path).unwrap_or_default()));
        Self {
            code,
            trace,
            test_suite,
            shared_words: texts.flat_map(|text| text::words(&text)).collect(),
        }
    }

    /// The functions, by their ids without the case, of which some case is named by the solution.
    pub fn shaped_by<'t>(
        &self,
        solution: &Solution,
        tests: &[&'t TracedTest],
    ) -> BTreeSet<&'t str> {
        let mut shaped = BTreeSet::new();
        for same_file in tests.chunk_by(|one, other| one.file == other.file) {
            let Some(file) = self.code.number(&same_file[0].file) else {
                continue;
            };
            let outline = self.code.outline(file);
            let source = outline.text(&(0..outline.source.len()));
            let ran = self.run_by_collection(&same_file[0].file, solution);
            let ran_formatting = ran
                .iter()
                .any(|name| ["__repr__", "__str__", "__format__"].contains(name));
            let comes_from_solution = |word: &String| {
                if self.shared_words.contains(word) || is_made_by_pytest(word) {
                    false
                } else if solution.words.contains(word) {
                    !has_word(&source, word)
                } else {
                    // An escape in the id or in the source may have split a word.
                    !ran.is_empty() && !source.contains(word)
                }
            };
            for test in same_file {
                let function = test_suite::function_id(test);
                let case =
                    pattern!(r"\\(x..|u....|U.{8}|.)").replace_all(&test.id[function.len()..], " ");
                if shaped.contains(function) || case.is_empty() {
                    continue;
                }
                if text::words(&case).iter().any(comes_from_solution)
                    || ran_formatting && self.computes_ids(test, &source)
                {
                    shaped.insert(function);
                }
            }
        }
        shaped
    }

    /// The names of the solution's functions that run while a test file is collected.
    fn run_by_collection(&self, path: &str, solution: &Solution) -> BTreeSet<&str> {
        let edges = self.trace.modules.get(path).into_iter().flatten();
        let functions = edges.filter_map(|&edge| self.trace.callee(self.code, edge));
        functions
            .filter(|&id| (solution.has_function)(id))
            .map(|id| self.code.piece(id).name.as_str())
            .collect()
    }

    fn computes_ids(&self, test: &TracedTest, file_text: &str) -> bool {
        let definition = self.test_suite.definition(self.code, test);
        let own = definition.map(|id| self.code.outline(id.file).text(&self.code.piece(id).span));
        // A test without marks of its own has its cases from a fixture, its class or its module.
        let marks = own
            .as_deref()
            .filter(|text| text.contains("parametrize"))
            .unwrap_or(file_text);
        pattern!(r#"\bids\s*=\s*([^\s\[(]|.*\bfor\b)"#).is_match(marks)
            || pattern!(r#"\bid\s*=\s*(repr\b|str\b|f["'])"#).is_match(file_text)
    }
}

/// A number, a constant, or an argument's name with the number of the case.
fn is_made_by_pytest(word: &str) -> bool {
    pattern!(r"\d$|^\d|^(True|False|None|inf|nan|lambda)$").is_match(word)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::language::python::probe::{Call, TracedFunction};

    const SOURCE: &str =
        "class Span:\n    def __repr__(self): return 'Span(1)'\ndef names(): return ['hour']\n";

    /// Whether a case is shaped by the solution, if collecting its file runs the function at
    /// `ran_line`.
    fn is_shaped(marks: &str, case: &str, ran_line: Option<usize>) -> bool {
        let tree = Tree::of(&[
            ("p.py", SOURCE),
            (
                "test_p.py",
                &format!("@parametrize({marks})\ndef test_it(x): pass\n"),
            ),
        ]);
        let test = TracedTest {
            id: format!("test_p.py::test_it[{case}]"),
            file: "test_p.py".into(),
            name: "test_it".into(),
            is_function: true,
            definition: None,
            edges: Vec::new(),
            is_heavy: false,
        };
        let trace = Trace {
            tests: vec![test.clone()],
            modules: [(
                "test_p.py".to_owned(),
                ran_line.map(|_| 0).into_iter().collect(),
            )]
            .into(),
            edges: vec![Call {
                caller: -1,
                callee: 0,
            }],
            functions: vec![TracedFunction {
                path: "p.py".into(),
                first_line: ran_line.unwrap_or_default(),
                is_module: false,
                missed_lines: 0,
            }],
            ..Trace::default()
        };
        let code = Code::read(&tree);
        let test_suite = TestSuite {
            modules: BTreeSet::new(),
            folders: BTreeSet::new(),
            files: ["test_p.py".to_owned()].into(),
        };
        let solution = Solution {
            words: text::words("_helper Span"),
            has_function: &|_| true,
        };
        !Ids::new(&tree, &code, &trace, &test_suite)
            .shaped_by(&solution, &[&test])
            .is_empty()
    }

    #[test]
    fn ids_from_the_solutions_names_results_and_reprs_are_found() {
        assert!(is_shaped("'x', members(p)", "_helper", None));
        assert!(is_shaped("'x', p.names()", "hour", Some(3)));
        assert!(is_shaped("'x', [Span(1)], ids=repr", "Span(1)", Some(2)));
    }

    #[test]
    fn ids_that_the_test_spells_or_that_pytest_counts_are_not() {
        assert!(!is_shaped("'x', [Span]", "Span", None));
        assert!(!is_shaped(
            "'x', [Span(1), 'café', None]",
            r"x0-caf\xe9-None-1.5",
            Some(2)
        ));
        assert!(!is_shaped("'x', string.ascii_letters", "Q", None));
    }
}
