//! Sorts a service's endpoints into groups, and finds the code that only a group reaches. It runs
//! nothing itself.

use std::collections::{BTreeMap, BTreeSet};

use super::usage::{Mention, Usage};
use crate::base::text::pattern;
use crate::config::Settings;
use crate::grading::scenarios::probe::Survey;
use crate::language::syntax::Code;
use crate::task::scenario::Scenario;
use crate::task::{Node, Sketch};

/// A smaller group joins its neighbour if it has one.
const WANTED_LINES: usize = 16;
/// The order in which a statement lists the methods of one path. Any other comes last.
const METHOD_ORDER: [&str; 4] = ["POST", "GET", "PUT", "PATCH"];

#[derive(Clone)]
pub struct Group {
    pub topic: String,
    /// All endpoints that run any of its handlers.
    pub endpoints: Vec<String>,
    /// The endpoints among those whose own handler stays.
    pub dependent: Vec<String>,
    pub handlers: BTreeSet<usize>,
    /// Each function that is masked, and whether it vanishes instead of leaving a stub.
    pub functions: BTreeMap<usize, bool>,
    pub lines: usize,
}

impl Group {
    pub fn is_subject_of(&self, scenario: &Scenario) -> bool {
        self.endpoints.iter().any(|name| name == scenario.subject())
    }
}

impl Usage {
    /// Sorts the endpoints into groups, the largest first.
    pub fn groups(&self, code: &Code, survey: &Survey, settings: &Settings) -> Vec<Group> {
        let mut groups = self.join_small_neighbours(code, survey, settings);
        groups.retain(|group| group.lines <= settings.cut.max_lines);
        groups.sort_by_key(|group| std::cmp::Reverse(group.lines));
        // A handler that another group's handler calls brings that one's endpoints along.
        let mut taken = BTreeSet::new();
        groups.retain(|group| {
            let shared = group
                .endpoints
                .iter()
                .filter(|endpoint| taken.contains(*endpoint))
                .count();
            let is_apart = shared as f64 <= settings.cut.max_overlap * group.endpoints.len() as f64;
            if is_apart {
                taken.extend(group.endpoints.iter().cloned());
            }
            is_apart
        });
        groups
    }

    /// The group of these handlers, with the helpers that they alone run and name, apart from those
    /// in `spared`.
    pub fn group(
        &self,
        code: &Code,
        handlers: &BTreeSet<usize>,
        spared: &BTreeSet<usize>,
    ) -> Group {
        let users: BTreeSet<_> = handlers
            .iter()
            .flat_map(|handler| &self.users[handler])
            .cloned()
            .collect();
        let masked = self.with_helpers(code, handlers, &users, spared);
        let vanishes = |function| {
            !handlers.contains(&function)
                && self.mentions_outside(code, &masked, function).is_empty()
        };
        let outermost = code.outermost(&Vec::from_iter(masked.iter().copied()));
        let functions: BTreeMap<_, _> = outermost
            .into_iter()
            .map(|function| (function, vanishes(function)))
            .collect();

        let mut endpoints = Vec::from_iter(users);
        endpoints.sort_by_key(|endpoint| listing_order(endpoint));
        let keeps_its_handler = |endpoint: &&String| {
            self.handlers
                .get(*endpoint)
                .is_some_and(|handler| !masked.contains(handler))
        };
        let (dependent, own): (Vec<_>, Vec<_>) = endpoints.iter().partition(keeps_its_handler);
        Group {
            topic: topic(&own),
            dependent: dependent.into_iter().cloned().collect(),
            endpoints,
            handlers: handlers.clone(),
            lines: functions.keys().map(|&function| code.lines(function)).sum(),
            functions,
        }
    }

    /// Endpoints lead to their handlers, and a function to those that it names and that ran with
    /// it.
    pub fn sketch(&self, code: &Code, group: &Group) -> Sketch {
        let ran = self.users.iter().filter(|(_, users)| {
            group
                .endpoints
                .iter()
                .any(|endpoint| users.contains(endpoint))
        });
        let is_shown = |function: &usize| {
            group.functions.contains_key(function) || !code.functions[*function].name.is_empty()
        };
        let shown: Vec<_> = ran
            .map(|(&function, _)| function)
            .filter(is_shown)
            .collect();

        let mut nodes = Vec::new();
        let mut edges = Vec::new();
        for (callee, &number) in shown.iter().enumerate() {
            let function = &code.functions[number];
            let file = code.file_of(number);
            nodes.push(Node {
                name: if function.name.is_empty() {
                    "handler".into()
                } else {
                    function.name.clone()
                },
                file: format!("{}:{}", file.path, file.line(function.whole.start)),
                lines: code.lines(number),
                is_cut: group.functions.contains_key(&number),
            });
            for mention in self.mentions_of(function) {
                let caller = shown
                    .iter()
                    .position(|&other| mention.is_in(&code.functions[other]));
                edges.extend(caller.map(|caller| (caller, callee)));
            }
        }
        for endpoint in &group.endpoints {
            let handler = self
                .handlers
                .get(endpoint)
                .and_then(|handler| shown.binary_search(handler).ok());
            edges.extend(handler.map(|handler| (nodes.len(), handler)));
            nodes.push(Node {
                name: endpoint.clone(),
                file: String::new(),
                lines: 0,
                is_cut: false,
            });
        }
        Sketch::of(&nodes, &edges)
    }

    /// The handlers that belong together: those of one resource in one file, and twins. In the
    /// order of the code.
    fn handler_sets(&self, code: &Code) -> Vec<BTreeSet<usize>> {
        let mut by_resource = BTreeMap::<(usize, String), BTreeSet<usize>>::new();
        let mut placed = BTreeSet::new();
        for (endpoint, &handler) in &self.handlers {
            if placed.insert(handler) {
                by_resource
                    .entry((code.functions[handler].file, resource(endpoint)))
                    .or_default()
                    .insert(handler);
            }
        }
        let mut sets: Vec<_> = by_resource.into_values().collect();
        for (function, twins) in &self.twins {
            if sets.iter().any(|set| set.contains(function)) {
                let joined = sets
                    .extract_if(.., |set| set.contains(function) || !set.is_disjoint(twins))
                    .flatten()
                    .collect();
                sets.push(joined);
            }
        }
        sets.sort();
        sets
    }

    /// Goes through the sets of handlers, and closes a group as soon as it has enough code and
    /// enough scenarios.
    fn join_small_neighbours(
        &self,
        code: &Code,
        survey: &Survey,
        settings: &Settings,
    ) -> Vec<Group> {
        let min_lines = settings.cut.min_lines_of_service();
        let group_of = |handlers: &BTreeSet<usize>| self.group(code, handlers, &BTreeSet::new());
        let file_of = |handlers: &BTreeSet<usize>| {
            handlers.last().map(|&handler| code.functions[handler].file)
        };
        let sets = self.handler_sets(code);
        let mut groups = Vec::<Group>::new();
        let mut open = BTreeSet::new();
        for (index, set) in sets.iter().enumerate() {
            open.extend(set);
            let group = group_of(&open);
            let ends_file = sets.get(index + 1).and_then(file_of) != file_of(set);
            let wanted_lines = if ends_file {
                min_lines
            } else {
                min_lines.max(WANTED_LINES)
            };
            let scenarios = survey
                .scenarios
                .iter()
                .filter(|scenario| group.is_subject_of(scenario))
                .count();
            if group.lines >= wanted_lines && scenarios >= settings.tests.min_fail_to_pass() {
                groups.push(group);
                open.clear();
            } else if let Some(last) = groups
                .last_mut()
                .filter(|last| ends_file && file_of(&last.handlers) == file_of(&open))
            {
                *last = group_of(&(&last.handlers | &open));
                open.clear();
            } else if ends_file && 2 * group.lines < min_lines {
                // A remainder this small would only blur the next file's group.
                open.clear();
            }
        }
        groups
    }

    /// The handlers, and every function that only `endpoints` run and that only masked code calls.
    fn with_helpers(
        &self,
        code: &Code,
        handlers: &BTreeSet<usize>,
        endpoints: &BTreeSet<String>,
        spared: &BTreeSet<usize>,
    ) -> BTreeSet<usize> {
        let must_stay = |function: &usize| {
            let is_nameless = code.functions[*function].name.is_empty();
            is_nameless
                || self.common.contains(function)
                || spared.contains(function)
                || self.twins.contains_key(function)
        };
        let run_only_here = self
            .users
            .iter()
            .filter(|(_, users)| users.is_subset(endpoints))
            .map(|(&function, _)| function);
        let helpers: Vec<_> = run_only_here
            .filter(|function| !must_stay(function))
            .collect();

        let mut masked = handlers.clone();
        let can_go = |masked: &BTreeSet<usize>, helper: usize| {
            let staying = self.mentions_outside(code, masked, helper);
            let is_named_by_masked =
                staying.len() < self.mentions_outside(code, &BTreeSet::new(), helper).len();
            is_named_by_masked
                && staying
                    .iter()
                    .all(|&mention| self.is_no_call(code, mention, helper, endpoints))
        };
        while let Some(&helper) = helpers
            .iter()
            .find(|&&helper| !masked.contains(&helper) && can_go(&masked, helper))
        {
            masked.insert(helper);
        }
        masked
    }

    /// The mentions of a function that stand neither in itself nor in a masked one.
    fn mentions_outside(
        &self,
        code: &Code,
        masked: &BTreeSet<usize>,
        function: usize,
    ) -> Vec<Mention> {
        let is_inside = |mention: &Mention| {
            masked
                .iter()
                .chain([&function])
                .any(|&holder| mention.is_in(&code.functions[holder]))
        };
        self.mentions_of(&code.functions[function])
            .iter()
            .copied()
            .filter(|mention| !is_inside(mention))
            .collect()
    }

    /// Whether a mention only imports, exports or declares a helper, or means another function of its name.
    fn is_no_call(
        &self,
        code: &Code,
        Mention { file, at }: Mention,
        helper: usize,
        endpoints: &BTreeSet<String>,
    ) -> bool {
        let Some(caller) = code.function_at(file, at) else {
            return code.files[file].is_in_import(at)
                || code.is_export(file, at)
                || code.is_signature(file, at);
        };
        let name = &code.functions[helper].name;
        let has_namesake = code
            .functions
            .iter()
            .filter(|function| function.name == *name)
            .count()
            > 1;
        // The caller ran at the start, or for an endpoint, and the helper did not.
        has_namesake
            && (self.common.contains(&caller)
                || self
                    .users
                    .get(&caller)
                    .is_some_and(|users| !users.is_subset(endpoints)))
    }
}

fn listing_order(endpoint: &str) -> (String, usize) {
    let (method, path) = endpoint.split_once(' ').unwrap_or_default();
    (
        path.to_owned(),
        METHOD_ORDER
            .iter()
            .position(|known| *known == method)
            .unwrap_or(METHOD_ORDER.len()),
    )
}

/// The first two words of the endpoints' resources.
fn topic(endpoints: &[&String]) -> String {
    let resources: Vec<_> = endpoints
        .iter()
        .map(|endpoint| resource(endpoint))
        .collect();
    let mut seen = BTreeSet::new();
    let words = resources
        .iter()
        .flat_map(|resource| resource.split(' '))
        .filter(|word| seen.insert(*word));
    words.take(2).collect::<Vec<_>>().join(" ")
}

/// `articles` for `/api/articles/{slug}`, and `articles comments` for what lies below one of them.
fn resource(endpoint: &str) -> String {
    let mut words = Vec::new();
    let mut starts_resource = true;
    let without_root = pattern!(r"/[\w-]+/api/").replace(endpoint, "/");
    for part in without_root
        .split('/')
        .skip(1)
        .filter(|part| !pattern!(r"^(api|v\d+|)$").is_match(part))
    {
        let is_parameter = part.starts_with('{');
        if starts_resource && !is_parameter {
            words.push(part);
        }
        starts_resource = is_parameter;
    }
    if words.is_empty() {
        "root".into()
    } else {
        words[words.len().saturating_sub(2)..].join(" ")
    }
}
