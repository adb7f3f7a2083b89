//! Finds a project's stable tests, and which functions each of them runs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use fixedbitset::FixedBitSet;

use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::base::{cache, text};
use crate::config::Settings;
use crate::copies::search::{Body, Finder};
use crate::gate;
use crate::graph::{Graph, Need, Role, Test, Unit};
use crate::language::suite;
use crate::language::suite::runner::{Ran, Round, TestRunner};
use crate::language::suite::{Project, Standing, Suite, TestLocation, checks};
use crate::language::syntax::instrument::weave;
use crate::language::syntax::{Code, File};
use crate::task::Mined;

/// How often tests that do not compile are taken out.
const REPAIRS: usize = 4;

pub struct Surveyed<'a> {
    pub settings: &'a Settings,
    pub source: Mined<'a>,
    pub bench: TestRunner<'a>,
    pub project: &'a Project,
    pub suite: Suite,
    /// What the grader lays over a submission.
    pub test_files: Tree,
    pub code: Code,
    pub graph: Graph,
    /// The function of each unit.
    pub functions: Vec<usize>,
    /// Those of the graph, in its order.
    pub tests: Vec<Stable>,
    pub set_aside: BTreeMap<String, String>,
    /// How long the whole suite took.
    pub seconds: f64,
    /// The source files of which some function runs. Another one that holds a copy is taken for a bundle.
    pub used: BTreeSet<String>,
    /// The sites of each file that has any.
    pub sites: BTreeMap<String, Vec<TestLocation>>,
    /// The units that each test which was set aside runs.
    pub reached_by_set_aside: BTreeMap<String, BTreeSet<usize>>,
    /// For each test that asserts through a function of the real code, that function's name.
    pub shipped_checks: BTreeMap<String, String>,
    /// The names of the functions that run outside any test.
    pub run_on_load: BTreeSet<String>,
}

pub struct Stable {
    pub id: String,
    /// The file of the suite that runs it.
    pub file: String,
    /// The file in which it is written, and its place among the sites there.
    pub site: Option<(String, usize)>,
}

impl<'a> Surveyed<'a> {
    pub fn of(settings: &'a Settings, source: Mined<'a>, bench: TestRunner<'a>, project: &'a Project) -> Result<Self> {
        let (ecosystem, tree) = (bench.ecosystem, &project.tree);
        let (test_files, appended) = ecosystem.hidden(project, tree);
        let read = |(path, entry): (&str, &crate::base::tree::Entry)| {
            let has_tests = project.is_of_tests(path) || appended.contains_key(path);
            Some((path.to_owned(), ecosystem.sites(&File::read(path, &entry.bytes).filter(|_| has_tests)?.0)))
        };
        let sites = tree.iter().filter_map(read).collect();
        let mut surveyed = Self {
            code: Code::of(&tree.filter(|path| project.sources.contains(path))),
            suite: Suite { appended, ..project.suite.clone() },
            settings,
            source,
            bench,
            project,
            test_files,
            sites,
            graph: Graph::default(),
            functions: Vec::new(),
            tests: Vec::new(),
            set_aside: BTreeMap::new(),
            seconds: 0.0,
            used: BTreeSet::new(),
            reached_by_set_aside: BTreeMap::new(),
            shipped_checks: BTreeMap::new(),
            run_on_load: BTreeSet::new(),
        };
        surveyed.find_stable_tests()?;
        let mut units = suite::units(ecosystem, &surveyed.code);
        units.retain(|&(function, _)| {
            let file = surveyed.code.file_of(function);
            !surveyed.is_put_back(&file.path, &file.text(&surveyed.code.functions[function].whole))
        });
        surveyed.functions = units.iter().map(|it| it.0).collect();
        let marks = surveyed.trace()?.marks;
        surveyed.build_graph(units, &marks)?;
        Ok(surveyed)
    }

    /// Whether some text of a source file is among the tests' own items, which the grader puts back.
    pub fn is_put_back(&self, path: &str, text: &str) -> bool {
        self.suite.helpers.get(path).is_some_and(|items| items.contains(text))
    }

    pub fn with_tests(&self, tree: &Tree) -> Tree {
        let mut whole = tree.clone();
        whole.graft("", &self.test_files);
        whole
    }

    fn run(&self, tree: &Tree, rounds: &[Round]) -> Result<Vec<Ran>> {
        let (environment, bench) =
            (self.bench.environment, TestRunner { seconds: self.settings.limits.whole_suite_seconds(), ..self.bench });
        let key = Digest::default().with(cache::program_stamp()).with(environment.machine.sandbox.name());
        let key = key.with(environment.digest()).with(tree.digest()).with_json(&(&self.suite, rounds, bench.seconds));
        environment.machine.cache.value("suites", &key.hex(), || bench.run(tree, &self.suite, rounds))
    }

    fn find_stable_tests(&mut self) -> Result<()> {
        let (rounds, mut runs) = ([Round::default(), Round { is_shifted: true, ..Round::default() }], Vec::new());
        for _ in 0..=REPAIRS {
            runs = self.run(&self.with_tests(&self.project.tree), &rounds)?;
            let given_up =
                runs[0].errors.iter().filter(|(path, _)| self.bench.ecosystem.give_up(&mut self.test_files, path));
            if given_up.count() == 0 {
                break;
            }
        }
        self.seconds = runs[0].seconds;
        for (id, failure) in &runs[0].results {
            if !failure.is_empty() || !runs[1].passes(id) {
                let reason = failure
                    .lines()
                    .next()
                    .map_or_else(|| "it does not pass twice".into(), |it| format!("it fails: {it:.200}"));
                self.set_aside.insert(id.clone(), reason);
                continue;
            }
            self.tests.push(self.test_of(id));
        }
        if self.tests.is_empty() {
            let Ran { output, .. } = &runs[0];
            let cause = pattern!(r"(?m)^.*(Error\b|\berror\b).*").find(output).map_or(&**output, |it| it.as_str());
            let cause = self.set_aside.values().next().cloned().unwrap_or_else(|| text::last_lines(cause, 1));
            let log = self.bench.environment.machine.cache.log("suite", output);
            fail!(Broken, "none of its tests passes under {}: {cause} ({log})", self.suite.runner);
        }
        Ok(())
    }

    /// Of sites that fit equally well, the second has the id that ends in `#2`.
    fn site_of(&self, id: &str, file: &str) -> Option<(String, usize)> {
        let repeat = id.rsplit_once(" #").and_then(|(bare, number)| Some((bare, number.parse::<usize>().ok()?)));
        let is_near = |path: &&String| *path == file || !self.project.suite.files.iter().any(|it| it == file);
        let fitting = |id: &str| {
            let all = self.sites.iter().filter(|(path, _)| is_near(path));
            let all = all.flat_map(|(path, sites)| {
                sites.iter().enumerate().filter_map(move |(place, it)| Some((it.fit(id)?, path, place)))
            });
            let mut all: Vec<_> = all.collect();
            let best = all.iter().map(|it| it.0).max();
            all.retain(|it| Some(it.0) == best);
            all
        };
        let (all, number) = repeat
            .map(|(bare, number)| (fitting(bare), number))
            .filter(|it| !it.0.is_empty())
            .unwrap_or_else(|| (fitting(id), 1));
        all.get(number.saturating_sub(1)).or(all.last()).map(|it| (it.1.clone(), it.2))
    }

    fn site_mark(&self, path: &str, place: usize) -> String {
        format!("t{}-{place}", self.sites.keys().position(|it| it == path).unwrap_or_default())
    }

    fn trace(&self) -> Result<Ran> {
        let note = |(unit, &function): (usize, &usize)| {
            (function, self.bench.noted(self.code.file_of(function), &self.code.functions[function].body, unit))
        };
        let notes = self.functions.iter().enumerate().map(note).collect();
        let mut tree = self.bench.instrumented(&self.with_tests(&self.project.tree), &self.code, notes);
        for path in self.sites.keys() {
            // The grader's form of a file may load other files, and so have its sites at other places.
            let Some((file, _)) = tree.entry(path).and_then(|it| File::read(path, &it.bytes)) else { continue };
            let sites = self.bench.ecosystem.sites(&file);
            let entries =
                sites.iter().enumerate().filter_map(|(place, it)| Some((place, it.entry.filter(|_| !it.is_group)?)));
            let note = |place| format!("{};", self.bench.ecosystem.note(&self.site_mark(path, place)));
            let pairs: Vec<_> = entries.map(|(place, at)| (at..at, (note(place), String::new()))).collect();
            if !pairs.is_empty() {
                tree.put(path, weave(&file, pairs));
            }
        }
        let ran = self.run(&tree, &[Round { is_traced: true, ..Round::default() }])?.remove(0);
        if ran.marks.keys().all(String::is_empty) {
            let log = self.bench.environment.machine.cache.log("trace", &ran.output);
            fail!(Unsuitable, "its tests run none of its source files; they may need a build first ({log})");
        }
        Ok(ran)
    }

    /// The units that a test runs.
    fn reached_by(&self, test: &Stable, marks: &BTreeMap<String, BTreeSet<usize>>) -> BTreeSet<usize> {
        let mut keys = vec![test.id.clone()];
        if let Some((path, place)) = &test.site {
            let (all, own) = (&self.sites[path], &self.sites[path][*place]);
            keys.extend(
                (0..all.len()).filter(|it| it == place || all[*it].holds(own)).map(|it| self.site_mark(path, it)),
            );
        }
        // A helper may declare tests for other files, and it cannot be told for which.
        let helpers =
            self.sites.iter().filter(|(path, _)| test.site.is_none() && !self.project.suite.files.contains(path));
        keys.extend(helpers.flat_map(|(path, all)| (0..all.len()).map(|it| self.site_mark(path, it))));
        keys.iter().filter_map(|it| marks.get(it)).flatten().copied().filter(|&it| it < self.functions.len()).collect()
    }

    fn test_of(&self, id: &str) -> Stable {
        let file = id.split_once("::").map_or("", |it| it.0).to_owned();
        Stable { id: id.to_owned(), site: self.site_of(id, &file), file }
    }

    /// Keeps the functions through which tests assert on other code out of every cut, and notes those tests.
    fn find_shipped_checks(&mut self) {
        let tests_text = self.test_files.paths().filter_map(|path| self.test_files.text(path));
        let named = text::words(&tests_text.chain(self.suite.appended.values().cloned()).collect::<String>());
        let is_check = |unit: &usize| {
            let (file, own) = (self.code.file_of(self.functions[*unit]), &self.code.functions[self.functions[*unit]]);
            named.contains(&own.name) && checks::is_check(&own.name, &file.text(&own.whole))
        };
        let (found, others): (Vec<_>, Vec<_>) = (0..self.functions.len()).partition(is_check);
        let mut of_other_code = FixedBitSet::new();
        for unit in others.iter().map(|&unit| &self.graph.units[unit]).filter(|unit| unit.role != Role::Private) {
            of_other_code.union_with(&unit.tests);
        }
        for number in found {
            let check = &mut self.graph.units[number];
            for test in check.tests.intersection(&of_other_code) {
                self.shipped_checks.insert(self.tests[test].id.clone(), check.name.clone());
                check.is_pinned = true;
            }
        }
    }

    fn build_graph(&mut self, units: Vec<(usize, Standing)>, marks: &BTreeMap<String, BTreeSet<usize>>) -> Result<()> {
        let by_set_aside = self.set_aside.keys().map(|id| (id.clone(), self.reached_by(&self.test_of(id), marks)));
        self.reached_by_set_aside = by_set_aside.collect();
        let on_load = marks.get("").into_iter().flatten().filter_map(|&unit| self.functions.get(unit));
        self.run_on_load = on_load.map(|&function| self.code.functions[function].name.clone()).collect();
        let mut reached = vec![FixedBitSet::with_capacity(self.tests.len()); units.len()];
        for (number, test) in self.tests.iter().enumerate() {
            self.reached_by(test, marks).into_iter().for_each(|unit| reached[unit].insert(number));
            let (file, class) = (test.site.as_ref().map_or(&test.file, |it| &it.0).clone(), test.id.split("::").nth(1));
            let class = class.and_then(|it| it.split_once(" > ")).map(|it| it.0.to_owned());
            self.graph.tests.push(Test { file, class, can_hide: test.site.is_some() });
        }
        let is_run = |unit: &usize| !reached[*unit].is_clear() || marks.get("").is_some_and(|it| it.contains(unit));
        self.used = (0..units.len()).filter(is_run).map(|it| self.code.file_of(units[it].0).path.clone()).collect();
        let copied = self.copied()?;
        for (number, ((function, Standing { owner, role }), tests)) in units.into_iter().zip(reached).enumerate() {
            let (file, own) = (self.code.file_of(function), &self.code.functions[function]);
            let module = pattern!(r"(/(index|mod))?\.\w+$")
                .replace(&file.path, "")
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .to_owned();
            // `module.exports = function` is known by its file.
            let name = if own.name == "exports" { module.clone() } else { own.name.clone() };
            self.graph.units.push(Unit {
                file: file.path.clone(),
                module,
                is_member: owner.is_some(),
                owner: owner.unwrap_or_else(|| name.clone()),
                name,
                role,
                lines: self.code.lines(function),
                is_documented: file.heading(own).start < file.line_start(own.whole.start),
                is_pinned: marks.get("").is_some_and(|it| it.contains(&number))
                    || copied.contains(&self.code.body(function).name),
                is_stale: self.source.novelty.is_stale(|| file.text(&own.body)),
                is_aimed_at: role == Role::Public,
                tests,
            });
        }
        self.add_needs();
        self.find_shipped_checks();
        Ok(())
    }

    /// By name, where some test runs both.
    fn add_needs(&mut self) {
        let mut by_name = BTreeMap::<&str, Vec<usize>>::new();
        self.functions
            .iter()
            .enumerate()
            .for_each(|(unit, &it)| by_name.entry(&self.code.functions[it].name).or_default().push(unit));
        for (needer, &function) in self.functions.iter().enumerate() {
            let (mentions, body) = (&self.code.file_of(function).mentions, &self.code.functions[function].body);
            let inside =
                mentions[mentions.partition_point(|it| it.1 < body.start)..].iter().take_while(|it| it.1 < body.end);
            for bearers in inside.filter_map(|it| by_name.get(&*it.0)) {
                let may_be_meant = |needed: &usize| {
                    let (one, other) = (&self.graph.units[needer], &self.graph.units[*needed]);
                    !one.tests.is_disjoint(&other.tests) || one.file == other.file && !other.is_member
                };
                let meant: Vec<_> = bearers.iter().copied().filter(may_be_meant).collect();
                let need = if meant.len() == 1 { Need::Named } else { Need::Guessed };
                meant.into_iter().for_each(|needed| self.graph.add_need(needer, needed, need));
            }
        }
    }

    /// The functions of which a copy has to stay: among the sources, or among the installed packages.
    fn copied(&self) -> Result<BTreeSet<String>> {
        let at_home = |&function: &usize| {
            let home = Some((self.code.file_of(function).path.clone(), self.code.functions[function].whole.clone()));
            Body { home, ..self.code.body(function) }
        };
        let sources = self.project.tree.filter(|path| self.used.contains(path));
        let mut leaks = Finder::new(self.functions.iter().map(at_home)).search(&sources);
        leaks.extend(gate::sealed::installed_copies_of(self.bench.environment, &self.code)?);
        Ok(leaks.into_iter().map(|it| it.body).collect())
    }
}
