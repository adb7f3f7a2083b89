//! What the hidden tests look at, in their authors' words. It points to the edge cases that no
//! manual mentions.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::python::code::Code;
use crate::language::python::describe::first_sentence;

/// A line for each class or file of tests: its subject, then the subject of each test. None of
/// their code shows.
pub fn lines(test_files: &Tree, ids: &[String]) -> Vec<String> {
    let code = Code::read(test_files);
    let subject = |file: usize, qualified: &str, name: &str| {
        let piece = code
            .pieces_of(file)
            .find(|(_, piece)| piece.qualified == qualified);
        let docstring = piece.and_then(|(_, piece)| piece.docstring.as_ref());
        let sentence = docstring.and_then(|range| first_sentence(&code.outline(file).text(range)));
        sentence.map_or_else(
            || words(name),
            |sentence| format!("{} ({sentence})", words(name)),
        )
    };
    let functions: BTreeSet<_> = ids
        .iter()
        .filter_map(|id| id.split('[').next()?.split_once("::"))
        .collect();
    let mut groups = BTreeMap::<String, Vec<String>>::new();
    for (path, function) in functions {
        let Some(file) = code.number(path) else {
            continue;
        };
        let qualified = function.replace("::", ".");
        let (group, name) = match qualified.rsplit_once('.') {
            Some((class, name)) => (subject(file, class, class), name),
            None => (words(code.files[file].stem()), qualified.as_str()),
        };
        let title = subject(file, &qualified, name);
        let titles = groups.entry(group).or_default();
        if !title.is_empty() && !titles.contains(&title) {
            titles.push(title);
        }
    }
    let line = |(group, titles): (String, Vec<String>)| {
        format!(
            "{}: {}",
            if group.is_empty() {
                "in general"
            } else {
                &group
            },
            titles.join("; ")
        )
    };
    groups
        .into_iter()
        .filter(|(_, titles)| !titles.is_empty())
        .map(line)
        .collect()
}

/// A name without what marks it as a test's, and without the number that only keeps it apart from
/// the next.
fn words(name: &str) -> String {
    let bare = pattern!(r"^[Tt]ests?_*|_*(TestCase|Tests?|_tests?)$|_\d$").replace_all(name, "");
    bare.replace('_', " ").trim().to_owned()
}

#[test]
fn tests_are_listed_by_their_names_and_docstrings_alone() {
    let source = "def test_zero_1(): assert 7\ndef test_zero_2(): pass\ndef test_ungraded(): pass\n\
         class MapTests:\n    '''Missing keys stay missing. \
         See the tracker.'''\n    def test_no_default(self): pass\n";
    let ids = ["test_zero_1[7]", "test_zero_2", "MapTests::test_no_default"]
        .map(|name| format!("t/test_sums.py::{name}"));
    let listed = lines(&Tree::of(&[("t/test_sums.py", source)]), &ids);
    assert_eq!(
        listed,
        ["Map (Missing keys stay missing): no default", "sums: zero"]
    );
}
