//! Sorts a service's endpoints into groups, and finds the code that only a group reaches. Pure.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config::Settings;
use crate::copies::search::{Body, Finder};
use crate::grading::scenarios::probe::Survey;
use crate::language::syntax::{Code, Function};
use crate::task::scenario::{Scenario, Step};
use crate::task::{Node, Sketch};

/// A smaller group joins its neighbour if it has one.
const WANTED_LINES: usize = 16;

#[derive(Clone)]
pub struct Group {
    pub topic: String,
    /// All that run any of the functions.
    pub endpoints: Vec<String>,
    /// Those of them whose own handler stays.
    pub dependent: Vec<String>,
    pub handlers: BTreeSet<usize>,
    /// What is masked, and whether it vanishes instead of leaving a stub.
    pub functions: BTreeMap<usize, bool>,
    pub lines: usize,
}

impl Group {
    pub fn is_subject_of(&self, scenario: &Scenario) -> bool {
        self.endpoints.iter().any(|name| name == scenario.subject())
    }
}

/// Which endpoint runs which function.
pub struct Usage {
    users: BTreeMap<usize, BTreeSet<String>>,
    /// Only of the endpoints whose answers or effects depend on their input.
    handlers: BTreeMap<String, usize>,
    common: BTreeSet<usize>,
    /// The functions that hold a copy of each, and so would give it away.
    twins: BTreeMap<usize, BTreeSet<usize>>,
    /// Where each name is mentioned: the file and the byte.
    mentions: BTreeMap<String, Vec<(usize, usize)>>,
}

impl Usage {
    pub fn of(code: &Code, survey: &Survey) -> Self {
        let (common, steps) = (survey.common.iter().copied().collect::<BTreeSet<_>>(), || {
            survey.scenarios.iter().flat_map(|it| &it.steps)
        });
        let functions =
            |step: &Step| step.marks.iter().copied().filter(|&it| it < code.functions.len()).collect::<Vec<_>>();
        let mut users = BTreeMap::<usize, BTreeSet<String>>::new();
        steps().for_each(|step| {
            functions(step).into_iter().for_each(|it| _ = users.entry(it).or_default().insert(step.endpoint.clone()))
        });
        let is_telling = |endpoint: &str| {
            let tells = |steps: &[Step], at: usize| {
                let mut effects = steps[at + 1..].iter().take_while(|it| it.is_read_back() && steps[at].is_write());
                steps[at].endpoint == endpoint
                    && steps[at].status() < 400
                    && (steps[at].follows || effects.next().is_some() || !steps[at].save.is_empty())
            };
            survey.scenarios.iter().any(|it| (0..it.steps.len()).any(|at| tells(&it.steps, at)))
        };
        let mut handlers = BTreeMap::new();
        for route in survey.routes.iter().filter(|it| is_telling(&it.endpoint)) {
            let plain = steps().find(|it| it.endpoint == route.endpoint && it.status() < 400);
            let ran: Vec<_> =
                plain.map(functions).unwrap_or_default().into_iter().filter(|it| !common.contains(it)).collect();
            let is_verb = |it: usize| {
                route.endpoint.to_lowercase().starts_with(&format!("{} ", code.functions[it].name.to_lowercase()))
            };
            let is_outermost = |it: &&usize| !ran.iter().any(|&outer| outer != **it && code.is_within(**it, outer));
            // On a router of its own, a route's handler is the first function that it shares with the fewest others.
            let likeliest = || ran.iter().filter(is_outermost).min_by_key(|&&it| (!is_verb(it), users[&it].len()));
            let declared = ran.iter().find(|it| route.handlers.contains(it));
            handlers.extend(declared.or_else(likeliest).map(|&it| (route.endpoint.clone(), it)));
        }
        let mut mentions = BTreeMap::<String, Vec<_>>::new();
        for (number, file) in code.files.iter().enumerate() {
            file.mentions.iter().for_each(|(name, at)| mentions.entry(name.clone()).or_default().push((number, *at)));
        }
        let twins = twins(code, &users);
        // A handler can go only together with its twins.
        while let Some(lone) = handlers
            .values()
            .copied()
            .find(|it| twins.get(it).is_some_and(|all| all.iter().any(|twin| !handlers.values().any(|it| it == twin))))
        {
            handlers.retain(|_, it| *it != lone);
        }
        Self { users, handlers, common, twins, mentions }
    }

    pub fn groups(&self, code: &Code, survey: &Survey, settings: &Settings) -> Vec<Group> {
        let mut bins = BTreeMap::<(usize, String), BTreeSet<usize>>::new();
        let mut placed = BTreeSet::new();
        for (endpoint, &handler) in self.handlers.iter().filter(|(_, handler)| placed.insert(**handler)) {
            bins.entry((code.functions[handler].file, resource(endpoint))).or_default().insert(handler);
        }
        let mut bins: Vec<_> = bins.into_values().collect();
        for (handler, twin) in self.twins.iter().flat_map(|(it, all)| all.iter().map(move |twin| (it, twin))) {
            if bins.iter().any(|bin| bin.contains(handler)) {
                let joined = bins.extract_if(.., |bin| bin.contains(handler) || bin.contains(twin)).flatten().collect();
                bins.push(joined);
            }
        }
        bins.sort();
        let least = settings.cut.min_lines_of_service();
        let is_enough = |group: &Group, lines| {
            let own = survey.scenarios.iter().filter(|it| group.is_subject_of(it));
            group.lines >= lines && own.count() >= settings.tests.min_fail_to_pass
        };
        let (mut groups, mut open) = (Vec::<Group>::new(), BTreeSet::new());
        let file = |handlers: &BTreeSet<usize>| handlers.last().map(|&it| code.functions[it].file);
        for (number, bin) in bins.iter().enumerate() {
            open.extend(bin);
            let (group, ends_file) = (self.group(code, &open), bins.get(number + 1).and_then(file) != file(bin));
            if is_enough(&group, if ends_file { least } else { least.max(WANTED_LINES) }) {
                groups.push(group);
                open.clear();
            } else if let Some(last) = groups.last_mut().filter(|it| ends_file && file(&it.handlers) == file(&open)) {
                *last = self.group(code, &last.handlers.union(&open).copied().collect());
                open.clear();
            } else if ends_file && 2 * group.lines < least {
                // So little would only blur the next file's group.
                open.clear();
            }
        }
        groups.retain(|it| it.lines <= settings.cut.max_lines);
        groups.sort_by_key(|it| std::cmp::Reverse(it.lines));
        // A handler that another group's handler calls brings that one's endpoints along.
        let mut taken = BTreeSet::new();
        groups.retain(|group| {
            let shared = group.endpoints.iter().filter(|it| taken.contains(*it)).count();
            let is_apart = shared as f64 <= settings.cut.max_overlap * group.endpoints.len() as f64;
            taken.extend(group.endpoints.iter().filter(|_| is_apart).cloned());
            is_apart
        });
        groups
    }

    /// Endpoints lead to their handlers, and a function to those that it names and that ran with it.
    pub fn sketch(&self, code: &Code, group: &Group) -> Sketch {
        let ran = self.users.iter().filter(|(_, users)| group.endpoints.iter().any(|it| users.contains(it)));
        let is_shown = |&it: &usize| group.functions.contains_key(&it) || !code.functions[it].name.is_empty();
        let functions: Vec<_> = ran.map(|(&it, _)| it).filter(is_shown).collect();
        let node = |&it: &usize| Node {
            name: Some(&*code.functions[it].name).filter(|name| !name.is_empty()).unwrap_or("handler").to_owned(),
            file: code.body(it).name.split(' ').next().unwrap_or_default().to_owned(),
            lines: code.lines(it),
            is_cut: group.functions.contains_key(&it),
        };
        let (mut nodes, mut edges): (Vec<_>, Vec<_>) = (functions.iter().map(node).collect(), Vec::new());
        for (callee, &function) in functions.iter().enumerate() {
            for &(file, at) in self.mentions.get(&code.functions[function].name).into_iter().flatten() {
                let holds = |&it: &usize| code.functions[it].file == file && code.functions[it].body.contains(&at);
                edges.extend(functions.iter().position(holds).map(|caller| (caller, callee)));
            }
        }
        for endpoint in &group.endpoints {
            let handler = self.handlers.get(endpoint).and_then(|it| functions.binary_search(it).ok());
            edges.extend(handler.map(|it| (nodes.len(), it)));
            nodes.push(Node { name: endpoint.clone(), file: String::new(), lines: 0, is_cut: false });
        }
        Sketch::of(&nodes, &edges)
    }

    /// The group of these handlers, with the helpers that they alone run and name.
    pub fn group(&self, code: &Code, handlers: &BTreeSet<usize>) -> Group {
        self.group_sparing(code, handlers, &BTreeSet::new())
    }

    pub fn group_sparing(&self, code: &Code, handlers: &BTreeSet<usize>, spared: &BTreeSet<usize>) -> Group {
        let endpoints: BTreeSet<_> = handlers.iter().flat_map(|it| &self.users[it]).cloned().collect();
        let is_free = |it: &usize| {
            !self.common.contains(it)
                && !spared.contains(it)
                && !self.twins.contains_key(it)
                && !code.functions[*it].name.is_empty()
        };
        let own: Vec<_> = self
            .users
            .iter()
            .filter(|(it, users)| users.is_subset(&endpoints) && is_free(it))
            .map(|(&it, _)| it)
            .collect();
        let mut masked = handlers.clone();
        let outside = |masked: &BTreeSet<usize>, function: usize| -> Vec<(usize, usize)> {
            let holds = |it: &usize, &(file, at): &(usize, usize)| {
                code.functions[*it].file == file && code.functions[*it].body.contains(&at)
            };
            let all = self.mentions.get(&code.functions[function].name).into_iter().flatten();
            all.filter(|place| !masked.iter().chain([&function]).any(|it| holds(it, place))).copied().collect()
        };
        let can_go = |masked: &BTreeSet<usize>, function: usize| {
            let name = &code.functions[function].name;
            let has_namesake = code.functions.iter().filter(|it| it.name == *name).count() > 1;
            // Code that ran without running this function meant another of that name.
            let is_harmless = |&(file, at): &(usize, usize)| match code.function_at(file, at) {
                Some(caller) => {
                    has_namesake && self.users.get(&caller).is_some_and(|users| !users.is_subset(&endpoints))
                }
                None => {
                    code.files[file].imports.keys().any(|&(start, end)| (start..end).contains(&at))
                        || code.is_export(file, at)
                }
            };
            let rest = outside(masked, function);
            rest.len() < outside(&BTreeSet::new(), function).len() && rest.iter().all(is_harmless)
        };
        while let Some(&next) = own.iter().find(|it| !masked.contains(it) && can_go(&masked, **it)) {
            masked.insert(next);
        }
        let outermost =
            masked.iter().copied().filter(|&it| !masked.iter().any(|&outer| outer != it && code.is_within(it, outer)));
        let functions: BTreeMap<_, _> =
            outermost.map(|it| (it, !handlers.contains(&it) && outside(&masked, it).is_empty())).collect();
        let mut endpoints: Vec<_> = endpoints.into_iter().collect();
        let rank = |endpoint: &str| {
            ["POST", "GET", "PUT", "PATCH"].iter().position(|it| endpoint.starts_with(it)).unwrap_or(4)
        };
        endpoints.sort_by_key(|it| (it.split_once(' ').map(|it| it.1.to_owned()), rank(it)));
        let stays = |it: &&String| self.handlers.get(*it).is_some_and(|handler| !masked.contains(handler));
        let dependent: Vec<_> = endpoints.iter().filter(stays).cloned().collect();
        let topics: Vec<_> = endpoints.iter().filter(|it| !dependent.contains(it)).map(|it| resource(it)).collect();
        let mut seen = BTreeSet::new();
        let topic = topics
            .iter()
            .flat_map(|it| it.split(' '))
            .filter(|it| seen.insert(*it))
            .take(2)
            .collect::<Vec<_>>()
            .join(" ");
        Group {
            topic,
            endpoints,
            dependent,
            handlers: handlers.clone(),
            lines: functions.keys().map(|&it| code.lines(it)).sum(),
            functions,
        }
    }
}

fn twins(code: &Code, users: &BTreeMap<usize, BTreeSet<String>>) -> BTreeMap<usize, BTreeSet<usize>> {
    let body = |&it: &usize| Body {
        name: it.to_string(),
        home: Some((code.file_of(it).path.clone(), code.functions[it].body.clone())),
        ..code.body(it)
    };
    let (finder, mut twins) = (Finder::new(users.keys().map(body)), BTreeMap::<usize, BTreeSet<usize>>::new());
    // Files that never run are taken out of the workspace if they hold a copy.
    let running: BTreeSet<_> = users.keys().map(|&it| code.functions[it].file).collect();
    for (number, file) in running.into_iter().map(|it| (it, &code.files[it])) {
        let mut text = file.bytes.to_vec();
        // A search gives one copy of each body, so each that is found is blanked for the next.
        loop {
            let mut tree = Tree::default();
            tree.put(&*file.path, &text);
            let found: Vec<_> = finder
                .search(&tree)
                .into_iter()
                .filter_map(|it| Some((it.body.parse::<usize>().ok()?, it.span?)))
                .collect();
            if found.is_empty() {
                break;
            }
            for (function, span) in found {
                // A copy can run over the end of a function, into the signature of the next.
                let shared = |it: &Function| it.body.end.min(span.end).saturating_sub(it.body.start.max(span.start));
                let near = code
                    .functions
                    .iter()
                    .enumerate()
                    .filter(|(at, it)| it.file == number && shared(it) > 0 && !code.is_within(function, *at));
                let holder =
                    near.max_by_key(|(_, it)| (shared(it), std::cmp::Reverse(it.body.len()))).map(|(at, _)| at);
                twins.entry(function).or_default().insert(holder.unwrap_or(usize::MAX));
                text[span].fill(b' ');
            }
        }
    }
    twins
}

/// `articles` for `/api/articles/{slug}`, and `articles comments` for what lies below one of them.
fn resource(endpoint: &str) -> String {
    let parts = endpoint.split('/').skip(1).filter(|part| !pattern!(r"^(api|v\d+|)$").is_match(part));
    let (mut words, mut is_new) = (Vec::new(), true);
    for part in parts {
        words.extend((is_new && !part.starts_with('{')).then_some(part));
        is_new = part.starts_with('{');
    }
    if words.is_empty() { "root".into() } else { words[words.len().saturating_sub(2)..].join(" ") }
}
