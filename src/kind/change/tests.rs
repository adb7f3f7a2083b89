use std::collections::BTreeSet;

use jiff::civil::date;

use super::groups::join;
use super::request::is_about_behaviour;
use super::scrub::Scrubber;
use super::trim::{Trimmer, changes_a_function};
use super::work::Work;
use crate::base::tree::Tree;
use crate::language::manual::without_pointers;
use crate::language::python::project::Python;
use crate::language::rust::Rust;
use crate::language::{Found, Language};
use crate::source::past::{Edit, Step};

fn scrubbed(text: &str) -> Option<String> {
    let people = ["Ada Quillon".to_owned()];
    let code = ["total = sum(sizes) // len(sizes)", "return None"];
    let private = BTreeSet::from(["_split_rows".to_owned()]);
    Scrubber::new(people.iter(), &code, private)
        .knowing(&["def cached():".to_owned()])
        .paragraph(text)
}

#[test]
fn references_go_and_their_sentences_stay() {
    for text in [
        "Keep empty rows (#123)",
        "Keep empty rows. Fixes #12",
        "Keep empty rows, closing #12.",
        "Keep empty rows with tests and refactor (#8)",
        "Keep empty rows, add a regression test.",
        "Keep empty rows :issue:`77`",
        "Keep empty rows ([#5](https://example.invalid/pull/5))",
        "Keep empty rows (thanks to somebody)",
        "Keep empty rows, see https://example.invalid/1",
        "Keep [empty rows](https://example.invalid/rows) by @some-one",
        "Keep empty\r\n  rows (issue42)",
    ] {
        let kept = scrubbed(text).unwrap();
        assert_eq!(kept.trim_end_matches('.'), "Keep empty rows", "{text}");
    }
}

#[test]
fn a_sentence_that_leads_to_the_change_goes() {
    for sentence in [
        "It broke in 3fa9c01d.",
        "Quillon found it.",
        "As @some-one wished.",
        "See `test_rows` for more.",
        "Write to a@example.invalid.",
        "Now `_split_rows` does it.",
        "Use `total = sum(sizes)//len(sizes)` there.",
    ] {
        let kept = scrubbed(&format!("Keep empty rows. {sentence} They return None."));
        assert_eq!(kept.unwrap(), "Keep empty rows. They return None.");
    }
}

#[test]
fn a_decorator_is_no_person() {
    assert_eq!(
        scrubbed("Turn @cached into a class").unwrap(),
        "Turn @cached into a class"
    );
}

#[test]
fn remarks_on_the_work_are_no_demands() {
    let names = BTreeSet::from(["nth_product", "text"].map(String::from));
    assert!(is_about_behaviour(
        "Add an argument to nth_product.",
        &names
    ));
    assert!(is_about_behaviour("`text` takes bytes.", &names));
    assert!(!is_about_behaviour("Rewrap text.", &names));
    assert!(!is_about_behaviour(
        "Do not change the original structure of the code.",
        &names
    ));
}

#[test]
fn documentation_points_to_no_request() {
    let text = "Rows (#7), as in https://example.invalid/rfc/1.\n# See: https://example.invalid/a/b/pull/30 :issue:`3`";
    assert_eq!(
        without_pointers(text),
        "Rows, as in https://example.invalid/rfc/1.\n# See:"
    );
}

fn step(author: &str, day: i16, path: &str, removed: &[&str], added: &[&str]) -> Step {
    let lines = |lines: &[&str]| lines.iter().map(|&line| line.to_owned()).collect();
    Step {
        landed: date(2025, 1, 1) + jiff::Span::new().days(day),
        people: BTreeSet::from([author.to_owned()]),
        edits: vec![Edit {
            path: path.to_owned(),
            is_new: false,
            added: lines(added),
            removed: lines(removed),
        }],
        ..Step::default()
    }
}

/// The places of each group's steps.
fn joined(steps: &[Step], max_lines: usize) -> Vec<Vec<usize>> {
    let work = |(position, step)| {
        let step: &Step = step;
        let (tests, sources) = step
            .edits
            .iter()
            .partition(|edit| edit.path.starts_with("tests/"));
        Work {
            step,
            position,
            sources,
            tests,
            data: Vec::new(),
            build_files: Vec::new(),
            is_compiled: false,
            forms: Python.line_forms(),
            focus: None,
        }
    };
    let line = Vec::from_iter(steps.iter().enumerate().map(work));
    let groups = join(&line, |_| true, max_lines);
    let mut places = Vec::from_iter(
        groups
            .iter()
            .map(|group| Vec::from_iter(group.works.iter().map(|work| work.position))),
    );
    places.sort();
    places
}

#[test]
fn the_steps_of_a_feature_are_joined_across_other_work() {
    let mut steps = [
        step(
            "a",
            0,
            "rows.py",
            &[],
            &["def split_into_rows(text):", "    return text.splitlines()"],
        ),
        step(
            "a",
            0,
            "tests/test_rows.py",
            &[],
            &["assert rows('a') == ['a']"],
        ),
        step("b", 1, "dates.py", &[], &["    day = max(day, first_day)"]),
        step(
            "c",
            9,
            "rows.py",
            &["    return text.splitlines()"],
            &["    return text.split(ending)"],
        ),
        step(
            "d",
            20,
            "table.py",
            &[],
            &["    rows = split_into_rows(text)"],
        ),
    ];
    assert_eq!(joined(&steps, 100), [vec![0, 1, 3, 4], vec![2]]);
    assert_eq!(joined(&steps, 2), [vec![0, 1, 3], vec![2], vec![4]]);
    steps[4].landed = date(2025, 6, 1);
    assert_eq!(joined(&steps, 100), [vec![0, 1, 3], vec![2], vec![4]]);
}

fn tree(files: &[(&str, &str)]) -> Tree {
    let mut tree = Tree::default();
    for (path, text) in files {
        tree.put(*path, text.as_bytes());
    }
    tree
}

#[test]
fn what_the_tests_do_not_need_goes_back() {
    let before = tree(&[
        (
            "a.py",
            "def used():\n    return 1\n\n\ndef other():\n    return 2\n",
        ),
        ("b.py", "LIMIT = 3\n"),
    ]);
    let helper = "\n\ndef helper():\n    return 4\n";
    let solved = tree(&[
        (
            "a.py",
            &format!(
                "def used():\n    return 0 or helper()\n\n\ndef other():\n    return spare()\n{helper}\n\ndef spare():\n    return 5\n"
            ),
        ),
        ("b.py", "LIMIT = 30\n"),
    ]);
    let trimmer = Trimmer {
        language: &Python,
        before: &before,
        run: BTreeSet::from([("a.py".to_owned(), "used".to_owned())]),
        tested_words: BTreeSet::new(),
    };
    let trimmed = trimmer.with_needed_files(&trimmer.with_needed_functions(&solved));
    assert_eq!(
        trimmed.text("a.py").unwrap(),
        format!("def used():\n    return 0 or helper()\n\n\ndef other():\n    return 2\n{helper}")
    );
    assert_eq!(trimmed.text("b.py").unwrap(), "LIMIT = 3\n");
}

#[test]
fn formatting_changes_no_function() {
    let changes = |after: &str| {
        let before = tree(&[("a.py", "def one():\n    return f('a', 1)\n")]);
        changes_a_function(&Python, &before, &tree(&[("a.py", after)]), &["a.py"])
    };
    assert!(!changes(
        "def one():\n    return f(\n        \"a\",\n        1,\n    )\n"
    ));
    assert!(changes("def one():\n    return f('a', 2)\n"));
}

#[test]
fn a_step_is_shared_among_the_files_that_gain_tests_and_not_among_their_helpers() {
    let focuses = |language: &'static dyn Language, edits: &[(&str, &str)]| {
        let mut whole = Step::default();
        for (path, line) in edits {
            whole.edits.extend(step("ada", 0, path, &[], &[line]).edits);
        }
        let folder = String::new();
        let shares = Work::of(&Found { language, folder }, &whole, 0).shares();
        Vec::from_iter(shares.iter().map(|share| share.focus.unwrap().to_owned()))
    };
    let edits = [
        ("pack/utils.py", "def wrap(text):"),
        ("tests/test_utils.py", "def test_wrap():"),
        ("tests/test_helpers.py", "def make_text():"),
    ];
    assert_eq!(focuses(&Python, &edits), ["tests/test_utils.py"]);
    let edits = [("src/a.rs", "    #[test]"), ("src/b.rs", "fn wrap() {}")];
    assert_eq!(focuses(&Rust, &edits), ["src/a.rs"]);
}
