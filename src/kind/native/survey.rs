//! Finds a project's stable tests, and which functions each of them runs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use fixedbitset::FixedBitSet;

use crate::cache;
use crate::config::Settings;
use crate::digest::Digest;
use crate::ecosystem::bench::{Bench, Ran, Round};
use crate::ecosystem::{self, Project, Site, Standing, Suite};
use crate::fault::fail;
use crate::gate;
use crate::graph::{Graph, Need, Role, Test, Unit};
use crate::language::dialect::instrument::weave;
use crate::language::dialect::{Code, File};
use crate::leak::{Body, Finder};
use crate::task::Mined;
use crate::text::{self, pattern};
use crate::tree::Tree;

/// How often tests that do not compile are taken out.
const REPAIRS: usize = 4;

pub struct Surveyed<'a> {
    pub settings: &'a Settings,
    pub source: Mined<'a>,
    pub bench: Bench<'a>,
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
    pub sites: BTreeMap<String, Vec<Site>>,
}

pub struct Stable {
    pub id: String,
    /// The file of the suite that runs it.
    pub file: String,
    /// The file in which it is written, and its place among the sites there.
    pub site: Option<(String, usize)>,
}

impl<'a> Surveyed<'a> {
    pub fn of(settings: &'a Settings, source: Mined<'a>, bench: Bench<'a>, project: &'a Project) -> Result<Self> {
        let (ecosystem, tree) = (bench.ecosystem, &project.tree);
        let (test_files, appended) = ecosystem.hidden(project, tree);
        let read = |(path, entry): (&str, &crate::tree::Entry)| {
            let has_tests = project.is_of_tests(path) || appended.contains_key(path);
            Some((path.to_owned(), ecosystem.sites(&File::read(path, &entry.bytes).filter(|_| has_tests)?.0)))
        };
        let sites = tree.iter().filter_map(read).collect();
        let mut surveyed = Self {
            code: Code::read(&tree.filter(|path| !project.is_of_tests(path) && ecosystem::of_path(path, ecosystem))),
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
        };
        surveyed.find_stable_tests()?;
        let units = ecosystem::units(ecosystem, &surveyed.code);
        surveyed.functions = units.iter().map(|it| it.0).collect();
        let marks = surveyed.trace()?.marks;
        surveyed.build_graph(units, &marks)?;
        Ok(surveyed)
    }

    pub fn with_tests(&self, tree: &Tree) -> Tree {
        let mut whole = tree.clone();
        whole.graft("", &self.test_files);
        whole
    }

    fn run(&self, tree: &Tree, rounds: &[Round]) -> Result<Vec<Ran>> {
        let (environment, bench) =
            (self.bench.environment, Bench { seconds: self.settings.limits.whole_suite_seconds(), ..self.bench });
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
            let file = id.split_once("::").map_or("", |it| it.0).to_owned();
            self.tests.push(Stable { id: id.clone(), site: self.site_of(id, &file), file });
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
        for (path, sites) in &self.sites {
            let entries =
                sites.iter().enumerate().filter_map(|(place, it)| Some((place, it.entry.filter(|_| !it.is_group)?)));
            let note = |place| format!("{};", self.bench.ecosystem.note(&self.site_mark(path, place)));
            let pairs: Vec<_> = entries.map(|(place, at)| (at..at, (note(place), String::new()))).collect();
            if let Some((file, _)) =
                tree.entry(path).and_then(|it| File::read(path, &it.bytes)).filter(|_| !pairs.is_empty())
            {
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

    fn build_graph(&mut self, units: Vec<(usize, Standing)>, marks: &BTreeMap<String, BTreeSet<usize>>) -> Result<()> {
        let mut reached = vec![FixedBitSet::with_capacity(self.tests.len()); units.len()];
        for (number, test) in self.tests.iter().enumerate() {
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
            let own = keys.iter().filter_map(|it| marks.get(it)).flatten().filter(|it| **it < units.len());
            own.for_each(|&unit| reached[unit].insert(number));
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
            for &needed in inside.filter_map(|it| by_name.get(&*it.0)).flatten() {
                let (one, other) = (&self.graph.units[needer], &self.graph.units[needed]);
                if !one.tests.is_disjoint(&other.tests) || one.file == other.file && !other.is_member {
                    self.graph.add_need(needer, needed, Need::Named);
                }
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
