//! Which endpoint of a service runs which function, as its scenarios have shown. It runs nothing
//! itself.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::base::tree::Tree;
use crate::copies::search::{Body, Finder};
use crate::grading::scenarios::probe::{Route, Survey};
use crate::language::syntax::{Code, Function};
use crate::task::scenario::Step;

/// The function number for a copy that lies outside every function.
const NO_FUNCTION: usize = usize::MAX;

pub struct Usage {
    /// The endpoints that run each function.
    pub users: BTreeMap<usize, BTreeSet<String>>,
    /// The handler of each endpoint whose answers or effects depend on its input, and of their twins.
    pub handlers: BTreeMap<String, usize>,
    /// The functions that run at the start, or on any request.
    pub common: BTreeSet<usize>,
    /// For each function, the others that hold a copy of it and so would give it away.
    pub twins: BTreeMap<usize, BTreeSet<usize>>,
    mentions: BTreeMap<String, Vec<Mention>>,
}

/// Where a name stands.
#[derive(Clone, Copy)]
pub struct Mention {
    pub file: usize,
    pub at: usize,
}

impl Usage {
    pub fn of(code: &Code, survey: &Survey) -> Self {
        let mut users = BTreeMap::<usize, BTreeSet<String>>::new();
        for step in survey.scenarios.iter().flat_map(|scenario| &scenario.steps) {
            for function in functions_run(code, step) {
                users
                    .entry(function)
                    .or_default()
                    .insert(step.endpoint.clone());
            }
        }
        let mut mentions = BTreeMap::<String, Vec<_>>::new();
        for (number, file) in code.files.iter().enumerate() {
            for (name, at) in &file.mentions {
                mentions.entry(name.clone()).or_default().push(Mention {
                    file: number,
                    at: *at,
                });
            }
        }
        let mut usage = Self {
            twins: find_twins(code, &users.keys().copied().collect()),
            users,
            handlers: BTreeMap::new(),
            common: survey.common.iter().copied().collect(),
            mentions,
        };
        let mut constant = BTreeMap::new();
        for route in &survey.routes {
            let Some(handler) = usage.find_handler(code, survey, route) else {
                continue;
            };
            let handlers = if depends_on_input(survey, &route.endpoint) {
                &mut usage.handlers
            } else {
                &mut constant
            };
            handlers.insert(route.endpoint.clone(), handler);
        }
        usage.add_twins_among(constant);
        usage.forget_handlers_with_staying_twins();
        usage
    }

    /// All places that have the name of a function, whichever function they mean.
    pub fn mentions_of(&self, function: &Function) -> &[Mention] {
        self.mentions.get(&function.name).map_or(&[], Vec::as_slice)
    }

    fn find_handler(&self, code: &Code, survey: &Survey, route: &Route) -> Option<usize> {
        let mut steps = survey.scenarios.iter().flat_map(|scenario| &scenario.steps);
        let success = steps.find(|step| step.endpoint == route.endpoint && step.succeeds())?;
        let ran: Vec<_> = functions_run(code, success)
            .filter(|function| !self.common.contains(function))
            .collect();
        if let Some(&declared) = ran
            .iter()
            .find(|function| route.handlers.contains(function))
        {
            return Some(declared);
        }
        // With a router of the project's own, the handler is named after the method, or shared with
        // the fewest others.
        let method = route.endpoint.split(' ').next().unwrap_or_default();
        let rank = |&function: &usize| {
            let is_named_after_method = code.functions[function].name.eq_ignore_ascii_case(method);
            (!is_named_after_method, self.users[&function].len())
        };
        code.outermost(&ran).into_iter().min_by_key(rank)
    }

    /// A handler whose answers are constant is not worth masking, unless it would give another away.
    fn add_twins_among(&mut self, mut constant: BTreeMap<String, usize>) {
        loop {
            let twins = self
                .handlers
                .values()
                .filter_map(|handler| self.twins.get(handler));
            let twins: BTreeSet<_> = twins.flatten().copied().collect();
            let joining =
                Vec::from_iter(constant.extract_if(.., |_, handler| twins.contains(handler)));
            if joining.is_empty() {
                return;
            }
            self.handlers.extend(joining);
        }
    }

    /// A handler can be masked only together with all its twins.
    fn forget_handlers_with_staying_twins(&mut self) {
        loop {
            let handlers: BTreeSet<_> = self.handlers.values().copied().collect();
            let count_before = self.handlers.len();
            self.handlers.retain(|_, handler| {
                self.twins
                    .get(handler)
                    .is_none_or(|twins| twins.is_subset(&handlers))
            });
            if self.handlers.len() == count_before {
                return;
            }
        }
    }
}

impl Mention {
    pub fn is_in(self, function: &Function) -> bool {
        function.file == self.file && function.body.contains(&self.at)
    }
}

/// The other marks of a step are those of branches.
fn functions_run(code: &Code, step: &Step) -> impl Iterator<Item = usize> {
    step.marks
        .iter()
        .copied()
        .filter(|&mark| mark < code.functions.len())
}

/// Whether some answer of an endpoint follows from its input, is used later, or has an effect that
/// is read back.
fn depends_on_input(survey: &Survey, endpoint: &str) -> bool {
    survey.scenarios.iter().any(|scenario| {
        let mut successes = scenario
            .steps
            .iter()
            .enumerate()
            .filter(|(_, step)| step.endpoint == endpoint && step.succeeds());
        successes.any(|(index, step)| {
            step.follows || !step.save.is_empty() || !scenario.read_backs_of(index).is_empty()
        })
    })
}

/// Searches only the files that run. Any other is taken out of the workspace if it holds a copy.
fn find_twins(code: &Code, running: &BTreeSet<usize>) -> BTreeMap<usize, BTreeSet<usize>> {
    let numbered_body = |&function: &usize| Body {
        name: function.to_string(),
        home: Some((
            code.file_of(function).path.clone(),
            code.functions[function].body.clone(),
        )),
        ..code.body(function)
    };
    let finder = Finder::new(running.iter().map(numbered_body));
    let running_files: BTreeSet<_> = running
        .iter()
        .map(|&function| code.functions[function].file)
        .collect();
    let mut twins = BTreeMap::<usize, BTreeSet<usize>>::new();
    for file in running_files {
        let mut text = code.files[file].bytes.to_vec();
        // A search gives one copy of each body, so each that is found is blanked for the next.
        loop {
            let mut tree = Tree::default();
            tree.put(&*code.files[file].path, &text);
            let copies = finder.search(&tree).into_iter();
            let copies: Vec<_> = copies
                .filter_map(|copy| Some((copy.body.parse::<usize>().ok()?, copy.span?)))
                .collect();
            if copies.is_empty() {
                break;
            }
            for (original, span) in copies {
                twins
                    .entry(original)
                    .or_default()
                    .insert(holder_of_copy(code, original, file, &span));
                text[span].fill(b' ');
            }
        }
    }
    twins
}

/// The innermost function that has the most of a copy, which can run on into the signature of the
/// next.
fn holder_of_copy(code: &Code, original: usize, file: usize, copy: &Range<usize>) -> usize {
    let shared_bytes = |function: &Function| {
        function
            .body
            .end
            .min(copy.end)
            .saturating_sub(function.body.start.max(copy.start))
    };
    let functions = code.functions.iter().enumerate();
    let holders = functions.filter(|&(number, function)| {
        function.file == file && shared_bytes(function) > 0 && !code.is_within(original, number)
    });
    let holder =
        holders.max_by_key(|(_, function)| (shared_bytes(function), Reverse(function.body.len())));
    holder.map_or(NO_FUNCTION, |(number, _)| number)
}
