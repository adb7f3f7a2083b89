//! Chooses the recorded calls that a statement shows for each stub.

use std::collections::{BTreeMap, BTreeSet};

use super::code::{Code, PieceId};
use super::describe::Describer;
use super::outline::{Kind, Piece};
use super::probe::Example;
use crate::base::text::{self, pattern};

const MAX_ROUNDS: usize = 100;
/// The length of an example that reads best, in characters.
const BEST_LENGTH: usize = 60;

/// How well an example shows a function. Less is better, and the earlier fields weigh more.
#[derive(PartialEq, Eq, PartialOrd, Ord, Clone, Copy)]
struct Rank {
    /// Whether the result is only an object's description, such as `<Parser at 0x...>`.
    is_opaque: bool,
    /// How many other functions ran before this one.
    depth: usize,
    raises: bool,
    distance_from_best_length: usize,
}

/// The examples that have been chosen so far.
#[derive(Default)]
struct Selection<'a> {
    chosen: BTreeMap<PieceId, Vec<&'a Example>>,
    /// How many calls of each test are shown.
    calls_shown: BTreeMap<&'a str, usize>,
    /// How many tests have all their calls shown.
    answered_tests: usize,
}

impl<'a> Describer<'a> {
    /// Up to `each` examples for every stub. They answer all calls of at most `whole_tests` tests,
    /// so that a submission which looks the examples up does not get far.
    pub fn choose_examples(
        &self,
        each: usize,
        whole_tests: usize,
    ) -> BTreeMap<PieceId, Vec<&'a Example>> {
        let usable = self.examples_without_vanished_names();
        let is_documented = |id: PieceId| self.code.piece(id).docstring.is_some();
        let stubs = self.removal.stubs.iter();
        let mut offers: Vec<_> = stubs
            .map(|&id| (id, best_first(self.code, id, &usable)))
            .collect();
        // A stub without a docstring has only its examples, so it chooses first, and gets twice as
        // many.
        offers.sort_by_key(|&(id, _)| is_documented(id));

        let mut selection = Selection::default();
        for round in 0..each.saturating_mul(2).min(MAX_ROUNDS) {
            for (id, offered) in &offers {
                if round < each || !is_documented(*id) {
                    selection.add_one(*id, offered, whole_tests);
                }
            }
        }
        selection.chosen
    }

    fn examples_without_vanished_names(&self) -> Vec<&'a Example> {
        let could_be_named = |piece: &&Piece| match piece.kind {
            Kind::Function => piece.parent.is_none() || piece.is_private(),
            Kind::Class => true,
            Kind::Constant => piece.is_private(),
            Kind::Import => false,
        };
        let gone = self.removal.gone.iter().map(|&id| self.code.piece(id));
        let vanished: BTreeSet<_> = gone
            .filter(could_be_named)
            .map(|piece| piece.name.clone())
            .collect();
        let is_usable = |example: &&Example| {
            let text = transcript(example, &mut BTreeSet::new());
            text::words(&text).is_disjoint(&vanished)
        };
        self.observed.examples.iter().filter(is_usable).collect()
    }
}

impl<'a> Selection<'a> {
    /// Gives a stub the first of `offered` that is new, and that does not answer one test too many.
    fn add_one(&mut self, stub: PieceId, offered: &[&'a Example], whole_tests: usize) {
        let may_answer_a_test = self.answered_tests < whole_tests;
        let fits = |example: &&Example| {
            self.is_new(stub, example) && (may_answer_a_test || !self.completes(example))
        };
        if let Some(example) = offered.iter().copied().find(fits) {
            self.answered_tests += usize::from(self.completes(example));
            *self.calls_shown.entry(&example.test).or_default() += example.lines.len();
            self.chosen.entry(stub).or_default().push(example);
        }
    }

    /// Whether no stub has this example, and this stub has none with the same result.
    fn is_new(&self, stub: PieceId, example: &Example) -> bool {
        let is_chosen = self
            .chosen
            .values()
            .flatten()
            .any(|other| other.lines == example.lines);
        let mut own = self.chosen.get(&stub).into_iter().flatten();
        !is_chosen && !own.any(|other| result(other) == result(example))
    }

    /// Whether this example would show the last calls of its test.
    fn completes(&self, example: &Example) -> bool {
        let before = self
            .calls_shown
            .get(example.test.as_str())
            .copied()
            .unwrap_or_default();
        before < example.test_calls.max(1) && before + example.lines.len() >= example.test_calls
    }
}

/// An example as a session at the prompt, without the imports that were shown before.
pub fn transcript<'a>(example: &'a Example, shown_imports: &mut BTreeSet<&'a str>) -> String {
    let mut lines = Vec::new();
    for import in &example.imports {
        if shown_imports.insert(import) {
            lines.push(format!(">>> {import}"));
        }
    }
    for line in &example.lines {
        lines.push(
            format!(">>> {}\n{}", line.code, line.output)
                .trim_end()
                .to_owned(),
        );
    }
    lines.join("\n")
}

/// The examples that show a function.
fn best_first<'a>(code: &Code, function: PieceId, examples: &[&'a Example]) -> Vec<&'a Example> {
    let with_rank = |&example: &&'a Example| Some((rank(code, function, example)?, example));
    let mut ranked: Vec<_> = examples.iter().filter_map(with_rank).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, example)| example).collect()
}

/// Returns `None` if the example shows nothing of the function.
fn rank(code: &Code, function: PieceId, example: &Example) -> Option<Rank> {
    // A special method is called by the name of its class.
    let callable = if code.piece(function).is_special() {
        code.outermost(function)
    } else {
        function
    };
    let name = &code.piece(callable).name;
    let mut words = example
        .lines
        .iter()
        .flat_map(|line| pattern!(r"\w+").find_iter(&line.code));
    let is_named = words.any(|word| word.as_str() == name);
    let is_function =
        |(path, line): &(String, usize)| code.function_at(path, *line) == Some(function);
    let depth = match example.last_ran.iter().position(is_function) {
        Some(position) => position.min(3),
        None if is_named && example.ran.iter().any(is_function) => 2,
        None => return None,
    };
    let is_opaque = result(example)?.starts_with('<');
    // An object's bare description shows nothing of a function that ran somewhere below the call.
    if is_opaque && !is_named {
        return None;
    }
    let length: usize = example.lines.iter().map(|line| line.code.len()).sum();
    Some(Rank {
        is_opaque,
        depth,
        raises: example.raises,
        distance_from_best_length: length.abs_diff(BEST_LENGTH),
    })
}

fn result(example: &Example) -> Option<&str> {
    example.lines.last().map(|line| line.output.as_str())
}
