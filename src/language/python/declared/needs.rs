//! Chooses, from all that a project declares, what its tests need.

use std::collections::{BTreeMap, BTreeSet};

use super::imports::Usage;
use super::layout::Layout;
use super::lists::{List, Purpose};
use super::project::{Project, at, entries, read_toml};
use super::pytest::Config;
use super::tools::{is_runner, is_tool};
use super::tox::Tox;
use super::{catalogue, django, groups, layout, lists, poetry, scripts};
use crate::base::tree::Tree;
use crate::config::requirement::{Requirement, normalise};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct TestNeeds {
    /// Those of the provided extras that the tests need.
    pub extras: Vec<String>,
    /// Plain index requirements, with pytest among them.
    pub requirements: Vec<String>,
    /// Well-known distributions that the tests seem to use. They may not resolve, or be installed
    /// already.
    pub guesses: Vec<String>,
    /// The arguments for pytest. There are none when plain `python -m pytest` at the root does the
    /// right thing.
    pub pytest_args: Vec<String>,
    pub env: BTreeMap<String, String>,
}

/// What the tests need on Python 3.`minor`, beyond the distribution `project` and what its wheel
/// asks for. `wheel_extras` is `None` when there is no wheel.
pub fn test_needs(
    tree: &Tree,
    minor: u8,
    project: &str,
    wheel_extras: Option<&[String]>,
) -> TestNeeds {
    let name = normalise(project);
    let project = Project::read(tree);
    let written_extras = project.extras();
    let provided_extras = wheel_extras.unwrap_or(&written_extras);
    let config = Config::read(&project);
    let tox = Tox::read(&project);
    let Layout { files, pytest_args } = Layout::find(tree, &config);
    let usage = Usage::of(tree, &files);
    let mut needs = TestNeeds {
        pytest_args,
        env: tox.variables(minor),
        ..TestNeeds::default()
    };

    // pytest does not start without these.
    let mut essential = config.plugins();
    essential.push(Requirement::named("pytest"));
    if needs.set_up_django(tree, &config) {
        essential.extend(["pytest-django", "django"].map(Requirement::named));
    }
    let mut guesses = usage.guesses();
    if usage.needs("django") {
        guesses.insert("pytest-django");
    }
    let is_essential = |name: &str| essential.iter().any(|requirement| requirement.name == name);
    let is_used = |name: &str| usage.imports(name) || guesses.contains(name) || is_essential(name);
    let is_wanted = |name: &str| !is_tool(name) || usage.needs(name) || is_essential(name);

    let mut choice = Choice::default();
    if wheel_extras.is_none() {
        choice.add_all(catalogue::dependencies(&project, minor));
        if choice.is_empty() {
            choice.add_all(run_time(&project, minor, &is_wanted));
        }
    }
    let resolver = Resolver {
        project: &project,
        name: &name,
        provided_extras,
        is_wanted: &is_wanted,
    };
    let declared = |purpose| -> Vec<_> {
        let lists = declarations(&project, &tox, minor, provided_extras, purpose);
        lists
            .into_iter()
            .map(|list| resolver.resolve(list))
            .collect()
    };
    choice.take_declared(
        &declared(Purpose::Tests),
        &declared(Purpose::Development),
        is_used,
    );
    for extra in provided_extras {
        let offered = resolver.resolve(List::of_extra(extra));
        choice.fill(
            offered
                .all()
                .filter(|requirement| usage.needs(&requirement.name)),
        );
    }
    choice.add_all(
        essential
            .iter()
            .filter(|requirement| requirement.name != name)
            .cloned(),
    );
    if wheel_extras.is_none() {
        choice.spell_out_extras();
    }

    guesses.retain(|guess| *guess != name && !choice.has(guess));
    choice
        .requirements
        .retain(|requirement| requirement.name != name);
    needs.guesses = guesses.into_iter().map(str::to_owned).collect();
    needs.requirements = choice
        .requirements
        .iter()
        .map(ToString::to_string)
        .collect();
    needs.extras = choice.extras.into_iter().collect();
    needs
}

impl TestNeeds {
    /// Points the tests to the project's Django settings. Returns whether it has any.
    fn set_up_django(&mut self, tree: &Tree, config: &Config) -> bool {
        let settings = django::settings(tree, config, &self.env);
        self.env.remove(django::VARIABLE);
        let Some(settings) = settings else {
            return false;
        };
        self.env
            .insert(django::VARIABLE.to_owned(), settings.module);
        if let Some(folder) = settings.folder
            && config.words("pythonpath").is_empty()
        {
            let quoted = shlex::try_quote(&folder).unwrap_or_default();
            self.pytest_args
                .extend(["-o".to_owned(), format!("pythonpath={quoted}")]);
        }
        true
    }
}

/// The lists for a purpose, in order of preference. tox comes first because it is what the project
/// really runs.
fn declarations(
    project: &Project,
    tox: &Tox,
    minor: u8,
    extras: &[String],
    purpose: Purpose,
) -> Vec<List> {
    let tree = project.tree;
    let mut extras: Vec<_> = extras
        .iter()
        .filter(|name| Purpose::of(name) == Some(purpose))
        .collect();
    extras.sort_by_key(|name| (name.len(), *name));
    let extras = extras.into_iter().map(|name| List::of_extra(name));
    let groups = groups::lists(project, minor, purpose);
    let files = lists::files(tree, purpose)
        .into_iter()
        .map(|path| List::of_file(tree, path));
    match purpose {
        Purpose::Tests => {
            let legacy = List::of(tree, project.setuptools("options", "tests_require"));
            let listed = extras.chain(groups).chain(files);
            [tox.list(project, minor)]
                .into_iter()
                .chain(listed)
                .chain([scripts::nox(tree), legacy])
                .collect()
        }
        Purpose::Development => {
            let main = lists::main_file(tree).map(|path| List::of_file(tree, path));
            groups
                .into_iter()
                .chain(files)
                .chain(extras)
                .chain(main)
                .chain([scripts::continuous_integration(tree)])
                .collect()
        }
    }
}

/// What a project needs to run, by its plain lists. A tool counts when any of its code imports it.
fn run_time(project: &Project, minor: u8, is_wanted: &dyn Fn(&str) -> bool) -> Vec<Requirement> {
    let tree = project.tree;
    let mut list = match lists::main_file(tree) {
        Some(path) => List::of_file(tree, path),
        None => List::of(
            tree,
            poetry::lines(read_toml(tree, "Pipfile").get("packages"), minor),
        ),
    };
    let code: Vec<_> = tree
        .paths()
        .filter(|path| path.ends_with(".py") && !layout::is_aside(path))
        .collect();
    let usage = std::cell::LazyCell::new(|| Usage::of(tree, &code));
    list.requirements
        .retain(|requirement| is_wanted(&requirement.name) || usage.imports(&requirement.name));
    list.requirements
}

/// Reduces a declared list to what the tests need of it.
struct Resolver<'a> {
    project: &'a Project<'a>,
    name: &'a str,
    provided_extras: &'a [String],
    is_wanted: &'a dyn Fn(&str) -> bool,
}

impl Resolver<'_> {
    /// Drops what the tests do not need. An extra that would bring it back is replaced by the rest
    /// of its lines.
    fn resolve(&self, list: List) -> Choice {
        let mut choice = Choice::default();
        let (requirements, mut pending) = self.separate(list);
        choice.add_all(
            requirements
                .into_iter()
                .filter(|requirement| self.keeps(requirement)),
        );
        let mut seen = BTreeSet::new();
        while let Some(name) = pending.pop().map(|name| normalise(&name)) {
            let provided = self
                .provided_extras
                .iter()
                .find(|extra| normalise(extra) == name);
            let Some(extra) = provided.filter(|_| seen.insert(name)) else {
                continue;
            };
            let lines = self.project.extra(extra);
            let (requirements, included) =
                self.separate(List::of(self.project.tree, lines.iter().flatten()));
            if lines.is_none()
                || included.is_empty()
                    && requirements
                        .iter()
                        .all(|requirement| self.keeps(requirement))
            {
                choice.extras.insert(extra.clone());
                choice.in_extras.extend(requirements);
            } else {
                choice.add_all(
                    requirements
                        .into_iter()
                        .filter(|requirement| self.keeps(requirement)),
                );
                pending.extend(included);
            }
        }
        choice
    }

    /// Splits a list into the requirements on other distributions, and the project's own extras.
    fn separate(&self, list: List) -> (Vec<Requirement>, Vec<String>) {
        let (own, others): (Vec<_>, Vec<_>) = list
            .requirements
            .into_iter()
            .partition(|requirement| requirement.name == self.name);
        (
            others,
            own.into_iter()
                .flat_map(|requirement| requirement.extras)
                .chain(list.extras)
                .collect(),
        )
    }

    fn keeps(&self, requirement: &Requirement) -> bool {
        // A package that uv would take from another source may be a stranger's on the public index.
        let mut sources = entries(at(&self.project.pyproject, "tool.uv.sources"));
        (self.is_wanted)(&requirement.name)
            && !sources.any(|(name, _)| normalise(name) == requirement.name)
    }
}

/// Requirements and extras that are to be installed together.
#[derive(Default)]
struct Choice {
    requirements: Vec<Requirement>,
    extras: BTreeSet<String>,
    /// What the extras are known to hold.
    in_extras: Vec<Requirement>,
}

impl Choice {
    fn is_empty(&self) -> bool {
        self.requirements.is_empty() && self.extras.is_empty()
    }

    fn all(&self) -> impl Iterator<Item = &Requirement> {
        self.requirements.iter().chain(&self.in_extras)
    }

    fn has(&self, name: &str) -> bool {
        self.all().any(|known| known.name == name)
    }

    /// Two declarations may well conflict, so the first that suffices is taken whole. The others
    /// only fill its gaps.
    fn take_declared(
        &mut self,
        for_tests: &[Self],
        for_development: &[Self],
        is_used: impl Fn(&str) -> bool,
    ) {
        for list in for_tests {
            self.merge(list);
            let has_more_than_runners = list
                .requirements
                .iter()
                .any(|requirement| !is_runner(&requirement.name));
            if has_more_than_runners || !list.extras.is_empty() {
                break;
            }
        }
        if for_tests.iter().all(Self::is_empty)
            && let Some(list) = for_development.iter().find(|list| !list.is_empty())
        {
            self.merge(list);
        }
        for list in for_tests.iter().chain(for_development) {
            self.fill(list.all().filter(|requirement| is_used(&requirement.name)));
        }
    }

    /// Replaces the extras by their requirements, since only a wheel can be installed with extras.
    fn spell_out_extras(&mut self) {
        let in_extras = std::mem::take(&mut self.in_extras);
        self.add_all(in_extras);
        self.extras.clear();
    }

    fn merge(&mut self, other: &Self) {
        self.add_all(other.requirements.iter().cloned());
        self.extras.extend(other.extras.iter().cloned());
        self.in_extras.extend(other.in_extras.iter().cloned());
        // An extra cannot be changed, so its versions win.
        for listed in &mut self.requirements {
            if self.in_extras.iter().any(|fixed| may_clash(fixed, listed)) {
                listed.versions.clear();
            }
        }
    }

    /// Adds the distributions that are still missing. Their exact pins were resolved for another
    /// list, and are dropped.
    fn fill<'a>(&mut self, offered: impl Iterator<Item = &'a Requirement>) {
        let mut missing: Vec<_> = offered
            .filter(|requirement| !self.has(&requirement.name))
            .cloned()
            .collect();
        if self
            .all()
            .any(|requirement| requirement.versions.starts_with("=="))
        {
            for requirement in missing
                .iter_mut()
                .filter(|requirement| requirement.versions.starts_with("=="))
            {
                requirement.versions.clear();
            }
        }
        self.add_all(missing);
    }

    /// Adds requirements. Of two that may clash, the first stays.
    fn add_all(&mut self, requirements: impl IntoIterator<Item = Requirement>) {
        for new in requirements {
            let is_covered = |old: &Requirement| {
                *old == new
                    || may_clash(old, &new)
                    || old.name == new.name && new.is_bare() && old.marker.is_empty()
            };
            if !self.requirements.iter().any(is_covered) {
                self.requirements.retain(|old| {
                    !(old.name == new.name && old.is_bare() && new.marker.is_empty())
                });
                self.requirements.push(new);
            }
        }
    }
}

/// Lines under two different markers are taken to be alternatives.
fn may_clash(one: &Requirement, other: &Requirement) -> bool {
    let can_both_apply =
        one.marker.is_empty() || other.marker.is_empty() || one.marker == other.marker;
    one.name == other.name
        && can_both_apply
        && !one.versions.is_empty()
        && !other.versions.is_empty()
}
