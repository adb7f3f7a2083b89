//! Chooses the few examples that a statement holds. The others are left to `check-examples`.

use std::collections::BTreeSet;

use super::{Check, CheckList};
use crate::base::text::{self, pattern};

/// A longer example explains little.
const MAX_CHARACTERS: usize = 700;
/// The length that reads best. Neither the emptiest call nor the longest teaches most.
const BEST_CHARACTERS: usize = 160;
const MAX_EXCEPTIONS: usize = 4;

/// Hands out a task's examples, each at most once.
pub struct Teller<'a> {
    untold: Vec<&'a Check>,
    /// The most examples for one function, apart from those of exceptions.
    each: usize,
}

impl<'a> Teller<'a> {
    pub fn new(list: &'a CheckList, each: usize) -> Self {
        let is_short = |check: &&Check| check.transcript().len() <= MAX_CHARACTERS;
        // Such a program was cut out of a test before the step that fails, and misleads.
        let is_whole = |check: &&Check| check.answers.iter().all(|answer| answer != "no error");
        Self {
            untold: list.examples().filter(is_short).filter(is_whole).collect(),
            each,
        }
    }

    /// The examples of a function, or of a class with these methods. Each exception comes with a
    /// call that raises it.
    pub fn examples_of(&mut self, name: &str, methods: &[&str]) -> Vec<String> {
        if self.each == 0 {
            return Vec::new();
        }
        let members = methods.iter().map(|method| format!("{name}.{method}"));
        let mut functions: Vec<_> = members.collect();
        if functions.is_empty() {
            functions.push(name.to_owned());
        }
        let mut told = Vec::new();
        let mut exceptions = BTreeSet::new();
        let most_results = if methods.len() > 3 { 1 } else { self.each };
        for function in &functions {
            let mut results = BTreeSet::new();
            for check in self.best_first(function) {
                let is_new = match check.exception() {
                    Some(exception) => {
                        exceptions.len() < MAX_EXCEPTIONS && exceptions.insert(exception)
                    }
                    None => results.len() < most_results && results.insert(&check.answers),
                };
                if is_new {
                    told.push(check.transcript());
                    self.untold.retain(|other| other.id != check.id);
                }
            }
        }
        told
    }

    /// The examples that name a function, or that enter the solution by it. Those with the project's
    /// own inputs come first, since they show how it is meant to be used.
    fn best_first(&self, function: &str) -> Vec<&'a Check> {
        let own_name = function.rsplit(['.', ':']).next().unwrap_or(function);
        let is_same = |other: &String| other == function || other == own_name;
        let mut ranked = Vec::new();
        for &check in &self.untold {
            let Some(depth) = check.functions.iter().position(is_same) else {
                continue;
            };
            let is_named = text::words(&check.program).contains(own_name);
            let class = function.split('.').next().unwrap_or_default();
            if !is_named && depth > 0 && !text::words(&check.program).contains(class) {
                continue;
            }
            let is_bare = pattern!(r#"^(\w{0,5}|\[\]|\{\}|''|"")$"#);
            let says_little = check.answers.iter().all(|answer| is_bare.is_match(answer));
            let awkwardness = check.transcript().len().abs_diff(BEST_CHARACTERS);
            let rank = (!is_named, !check.is_original, says_little, awkwardness);
            ranked.push((rank, check));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        ranked.into_iter().map(|(_, check)| check).collect()
    }
}

#[test]
fn a_statement_gets_differing_results_and_each_exception_but_no_hidden_check() {
    let check = |program: &str, answer: &str, is_hidden| Check {
        id: program.into(),
        frame: String::new(),
        program: program.into(),
        answers: vec![answer.into()],
        functions: vec!["half".into()],
        is_original: true,
        is_hidden,
        sibling: None,
    };
    let list = CheckList {
        checks: vec![
            check("show(quarter(80))", "20", false),
            check("show(half(4))", "2", false),
            check("show(half(5))", "2", false),
            check("show(half(6))", "3", false),
            check("show(half(-1))", "raises ValueError", false),
            check("show(half(80000))", "40000", true),
        ],
        ..CheckList::default()
    };
    let mut teller = Teller::new(&list, 2);
    let expected = [
        "show(half(-1))\n=> raises ValueError",
        "show(half(4))\n=> 2",
        "show(half(6))\n=> 3",
    ];
    assert_eq!(teller.examples_of("half", &[]), expected);
    assert!(teller.examples_of("double", &[]).is_empty());
}
