//! From a snapshot and the settings to a locked environment.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::basis::{Basis, as_folder};
use super::resolve::Resolver;
use super::wheel::Wheel;
use super::{compiled, wheel};
use crate::base::cache;
use crate::base::digest::Digest;
use crate::base::fault::Blame;
use crate::base::size_limits::OWN_LIMITS;
use crate::base::tree::Tree;
use crate::config::Limits;
use crate::environment::{Machine, PythonEnvironment, site_packages};
use crate::language::python::declared;
use crate::sandbox::WORKSPACE;
use crate::source::Snapshot;
use crate::{config, source};

pub struct Prepared<'a> {
    pub environment: PythonEnvironment<'a>,
    /// The snapshot, with the modules that its build generates.
    pub tree: Tree,
    /// The Python files that the project ships.
    pub shipped: BTreeSet<String>,
    /// The files of the environment that register the project: its metadata and its commands.
    pub registration: Tree,
    /// Those of the project that are installed.
    pub extras: Vec<String>,
}

pub fn prepare<'a>(
    machine: &'a Machine,
    snapshot: &Snapshot,
    given: &config::Environment,
    limits: Limits,
) -> Result<Prepared<'a>> {
    let tools = &machine.tools;
    let basis = Basis::of(tools, snapshot, given)?;
    let python = &basis.python;
    let date = basis.date;
    let base_image = &crate::environment::base_image(given.base_image.given().map(String::as_str), &python.version);
    let preferred = &[&basis.tree, &basis.packaging].map(declared::locked_versions).concat();
    let resolver = Resolver { machine, python, base_image, date, limits, given, preferred, depth: 0 };

    let key = Digest::default().with(cache::program_stamp()).with(snapshot.tree.digest()).with_json(given);
    let key = key.with(&python.version).with(date.to_string()).with_json(&snapshot.version).hex();
    let folder = machine.cache.folder("recipes", &key[..24], |folder| {
        let Prepared { environment, tree, shipped, registration, extras } = infer(&resolver, snapshot, &basis)?;
        let mut files = environment.files(true)?;
        files.put("registration.tar.gz", registration.to_tar_gz()?);
        files.put("generated.tar.gz", tree.filter(|path| !basis.tree.contains(path)).to_tar_gz()?);
        files.put("shipped.json", serde_json::to_vec(&shipped)?);
        files.put("extras.json", serde_json::to_vec(&extras)?);
        files.write(folder)
    })?;
    let files = source::read_workspace(&folder, OWN_LIMITS)?;
    let stored = |name| files.bytes(name).unwrap_or_default();
    let mut tree = basis.tree;
    tree.graft("", &source::unpack(stored("generated.tar.gz"), OWN_LIMITS)?);
    let shipped = serde_json::from_slice(stored("shipped.json"))?;
    let registration = source::unpack(stored("registration.tar.gz"), OWN_LIMITS)?;
    let extras = serde_json::from_slice(stored("extras.json"))?;
    Ok(Prepared { environment: PythonEnvironment::read(&files, tools)?, tree, shipped, registration, extras })
}

fn infer<'a>(resolver: &Resolver<'a>, snapshot: &Snapshot, basis: &Basis) -> Result<Prepared<'a>> {
    let given = resolver.given;
    let python = &resolver.python.version;
    let mut tree = basis.tree.clone();
    let wheel = match given.import_roots.given() {
        Some(_) => None,
        None => wheel::build(resolver, &basis.packaging, "it", snapshot.version.as_deref())?,
    };
    let (roots, shipped) = wheel.as_ref().and_then(|wheel| locate(wheel, &mut tree)).unwrap_or_else(|| {
        let roots = given
            .import_roots
            .given()
            .map_or_else(|| usual_roots(&tree), |roots| roots.iter().map(|root| as_folder(root)).collect());
        let is_shipped = |path: &&str| path.ends_with(".py") && *path != "setup.py" && !declared::is_aside(path);
        (roots, tree.paths().filter(is_shipped).map(Into::into).collect())
    });

    let metadata = |header| wheel.as_ref().map(|wheel| wheel.metadata(header)).unwrap_or_default();
    let name = metadata("Name").pop().unwrap_or_else(|| snapshot.name.clone());
    let extras = wheel.as_ref().map(|wheel| wheel.metadata("Provides-Extra"));
    let mut needs = declared::test_needs(&tree, basis.minor(), &name, extras.as_deref());
    if let Some(requirements) = given.requirements.given() {
        needs.requirements = requirements.clone();
        needs.guesses = Vec::new();
        needs.extras = Vec::new();
        needs.requirements.push("pytest".into());
    }
    needs.requirements.extend(given.more_requirements.iter().cloned());
    let extras = given.extras.given().unwrap_or(&needs.extras).clone();
    let project = wheel.as_ref().map(|wheel| (wheel, extras.as_slice()));
    let hopeful = [needs.requirements.clone(), needs.guesses.clone()].concat();
    let mut environment = match resolver.resolve(&hopeful, project) {
        Err(error) if Blame::of(&error) == Blame::Broken && !needs.guesses.is_empty() => {
            resolver.resolve(&needs.requirements, project)?
        }
        resolved => resolved?,
    };

    let mut registration = wheel.as_ref().map(|wheel| wheel.registration(python)).unwrap_or_default();
    if wheel.is_none() && declared::is_packaged(&basis.packaging) {
        // Many packages look their own version up when they are imported.
        let version = wheel::version_or_default(snapshot.version.as_deref());
        let place = format!("{}{}-{version}.dist-info/METADATA", site_packages(python), name.replace('-', "_"));
        registration.put(place, format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"));
    }
    environment.unindexed.graft("", &registration);
    let generated = tree.filter(|path| !basis.tree.contains(path));
    let processor = compiled::processor(&generated).or_else(|| compiled::processor(&environment.unindexed));
    let recipe = &mut environment.recipe;
    recipe.processor = processor.map(Into::into);
    recipe.import_roots = roots;
    recipe.programs.clone_from(&given.programs);
    recipe.pytest_args = given.pytest_args.given().cloned().unwrap_or(needs.pytest_args);
    recipe.pytest_args.extend_from_slice(&given.more_pytest_args);
    recipe.variables = needs.env.into_iter().chain(given.variables.clone()).collect();
    put_import_path(&mut environment);
    Ok(Prepared { environment, tree, shipped, registration, extras })
}

pub(super) fn put_import_path(environment: &mut PythonEnvironment) {
    let PythonEnvironment { recipe, unindexed, .. } = environment;
    let lines = recipe.import_roots.iter().map(|root| format!("{WORKSPACE}/{root}\n").replace("/\n", "\n"));
    unindexed.put(format!("{}testbed.pth", site_packages(&recipe.python)), lines.collect::<String>());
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

pub fn usual_roots(tree: &Tree) -> Vec<String> {
    let has_src = tree.paths().any(|path| path.starts_with("src/") && path.ends_with(".py"));
    let is_root = has_src && !tree.contains("src/__init__.py");
    [String::new()].into_iter().chain(is_root.then(|| "src/".to_owned())).collect()
}
