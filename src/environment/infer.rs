//! From a snapshot and the settings to a locked environment.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::civil::{Date, date};

use super::resolve::Resolver;
use super::wheel::{self, Wheel};
use super::{OWN_LIMITS, PythonEnvironment, site_packages};
use crate::cache;
use crate::config::Settings;
use crate::digest::Digest;
use crate::fault::{Blame, fail};
use crate::language::python::declared;
use crate::machine::Machine;
use crate::sandbox::WORKSPACE;
use crate::source::{self, Snapshot};
use crate::tree::Tree;

/// Before this day, pytest and many wheels did not yet work on the oldest supported Python.
const EARLIEST: Date = date(2020, 6, 1);

pub struct Prepared<'a> {
    pub environment: PythonEnvironment<'a>,
    /// The snapshot, with the modules that its build generates.
    pub tree: Tree,
    /// The Python files that the project ships.
    pub shipped: BTreeSet<String>,
}

pub fn prepare<'a>(machine: &'a Machine, snapshot: &Snapshot, settings: &Settings) -> Result<Prepared<'a>> {
    let (tools, given) = (&machine.tools, &settings.environment);
    if !snapshot.tree.paths().any(|path| path.ends_with(".py")) {
        fail!(Unsuitable, "it has no Python files; choose a Python project");
    }
    let date = given.date.given().map_or(Ok(snapshot.date.max(EARLIEST)), |day| day.parse())?;
    let minors = match given.python.given() {
        Some(version) => vec![version[2..].parse()?],
        None => declared::pythons(&snapshot.tree, date),
    };
    if minors.is_empty() {
        fail!(Unsuitable, "it allows no Python from 3.8 to 3.13; to try one anyway, set [environment] python");
    }
    let python = tools.interpreters.choose(&minors, tools)?;
    let base_image = &super::base_image(given.base_image.given().map(String::as_str), &python.version);
    let resolver = Resolver { machine, python: &python, base_image, date, limits: settings.limits, depth: 0 };

    let key = Digest::default().with(cache::program_stamp()).with(snapshot.tree.digest()).with_json(given);
    let key = key.with(&python.version).with(date.to_string()).with_json(&snapshot.version).hex();
    let folder = machine.cache.folder("recipes", &key[..24], |folder| {
        let Prepared { environment, tree, shipped } = infer(&resolver, snapshot, settings)?;
        let mut files = environment.files()?;
        files.put("generated.tar.gz", tree.filter(|path| !snapshot.tree.contains(path)).to_tar_gz()?);
        files.put("shipped.json", serde_json::to_vec(&shipped)?);
        files.write(folder)
    })?;
    let files = source::read_workspace(&folder, OWN_LIMITS)?;
    let stored = |name| files.bytes(name).unwrap_or_default();
    let mut tree = snapshot.tree.clone();
    tree.graft("", &source::unpack(stored("generated.tar.gz"), OWN_LIMITS)?);
    let shipped = serde_json::from_slice(stored("shipped.json"))?;
    Ok(Prepared { environment: PythonEnvironment::read(&files, tools)?, tree, shipped })
}

fn infer<'a>(resolver: &Resolver<'a>, snapshot: &Snapshot, settings: &Settings) -> Result<Prepared<'a>> {
    let (given, python) = (&settings.environment, &resolver.python.version);
    let mut tree = snapshot.tree.clone();
    let wheel = match given.import_roots.given() {
        Some(_) => None,
        None => wheel::build(resolver, &tree, &snapshot.name, snapshot.version.as_deref())?,
    };
    let (roots, shipped) = wheel.as_ref().and_then(|wheel| locate(wheel, &mut tree)).unwrap_or_else(|| {
        let roots = given.import_roots.given().map_or_else(|| usual_roots(&tree), |roots| as_folders(roots));
        let is_shipped = |path: &&str| path.ends_with(".py") && *path != "setup.py" && !declared::is_aside(path);
        (roots, tree.paths().filter(is_shipped).map(Into::into).collect())
    });

    let metadata = |header| wheel.as_ref().map(|wheel| wheel.metadata(header)).unwrap_or_default();
    let name = metadata("Name").pop().unwrap_or_else(|| snapshot.name.clone());
    let minor = python.split('.').nth(1).unwrap_or_default().parse()?;
    let mut needs = declared::test_needs(&tree, minor, &name, &metadata("Provides-Extra"));
    if let Some(requirements) = given.requirements.given() {
        (needs.requirements, needs.guesses, needs.extras) = (requirements.clone(), Vec::new(), Vec::new());
        needs.requirements.push("pytest".into());
    }
    needs.requirements.extend(given.more_requirements.iter().cloned());
    let project = wheel.as_ref().map(|wheel| (wheel, given.extras.given().unwrap_or(&needs.extras).as_slice()));
    let hopeful = [needs.requirements.clone(), needs.guesses.clone()].concat();
    let mut environment = match resolver.resolve(&hopeful, project) {
        Err(error) if Blame::of(&error) == Blame::Broken && !needs.guesses.is_empty() => {
            resolver.resolve(&needs.requirements, project)?
        }
        resolved => resolved?,
    };

    if let Some(wheel) = &wheel {
        environment.unindexed.graft("", &wheel.registration(python));
    }
    let import_path: String = roots.iter().map(|root| format!("{WORKSPACE}/{root}\n").replace("/\n", "\n")).collect();
    environment.unindexed.put(format!("{}testbed.pth", site_packages(python)), import_path);
    let recipe = &mut environment.recipe;
    recipe.import_roots = roots;
    recipe.programs.clone_from(&given.programs);
    recipe.pytest_args = given.pytest_args.given().cloned().unwrap_or(needs.pytest_args);
    recipe.variables = needs.env.into_iter().chain(given.variables.clone()).collect();
    Ok(Prepared { environment, tree, shipped })
}

/// Finds the wheel's files in the tree: the folders that they are imported from, and their paths. Modules that only
/// the wheel has, such as a version file or a compiled extension, are added to the tree.
fn locate(wheel: &Wheel, tree: &mut Tree) -> Option<(Vec<String>, BTreeSet<String>)> {
    let code = wheel.code();
    let top = |path: &str| path.split('/').next().unwrap_or_default().to_owned();
    let mut votes = BTreeMap::<String, BTreeMap<&str, usize>>::new();
    for path in tree.paths().filter(|path| path.ends_with(".py") && !path.contains(char::is_control)) {
        for start in [0].into_iter().chain(path.match_indices('/').map(|(slash, _)| slash + 1)) {
            if code.contains(&path[start..]) {
                let weight = 1 + usize::from(code.bytes(&path[start..]) == tree.bytes(path));
                *votes.entry(top(&path[start..])).or_default().entry(&path[..start]).or_default() += weight;
            }
        }
    }
    let best = |roots: BTreeMap<&str, usize>| {
        let rank = |(root, votes): &(&str, usize)| (!root.starts_with("build/"), *votes, usize::MAX - root.len());
        roots.into_iter().max_by_key(rank).unwrap_or_default().0.to_owned()
    };
    let roots: BTreeMap<String, String> = votes.into_iter().map(|(package, roots)| (package, best(roots))).collect();
    let main_root = roots.values().next()?.clone();
    let mut shipped = BTreeSet::new();
    for (path, entry) in code.iter().filter(|(path, _)| path.ends_with(".py") || path.ends_with(".so")) {
        let place = format!("{}{path}", roots.get(&top(path)).unwrap_or(&main_root));
        if !tree.contains(&place) {
            tree.insert(place, entry.mode, &entry.bytes);
        } else if path.ends_with(".py") {
            shipped.insert(place);
        }
    }
    Some((roots.into_values().collect::<BTreeSet<_>>().into_iter().collect(), shipped))
}

fn usual_roots(tree: &Tree) -> Vec<String> {
    let has_src = tree.paths().any(|path| path.starts_with("src/") && path.ends_with(".py"));
    let is_root = has_src && !tree.contains("src/__init__.py");
    [String::new()].into_iter().chain(is_root.then(|| "src/".to_owned())).collect()
}

fn as_folders(roots: &[String]) -> Vec<String> {
    let parts = |root: &String| -> String {
        root.split('/').filter(|part| !["", "."].contains(part)).map(|part| format!("{part}/")).collect()
    };
    roots.iter().map(parts).collect()
}
