//! From a snapshot and the settings to a locked environment.

use std::cmp::Reverse;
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
use crate::language::python::declared::{self, TestNeeds};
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
    /// The project's extras that are installed.
    pub extras: Vec<String>,
}

/// Builds a project's environment, or takes it from the cache.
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
    let base_image = &crate::environment::base_image(
        given.base_image.given().map(String::as_str),
        &python.version,
    );
    let preferred = &[&basis.tree, &basis.packaging]
        .map(declared::locked_versions)
        .concat();
    let resolver = Resolver {
        machine,
        python,
        base_image,
        date,
        limits,
        given,
        preferred,
        depth: 0,
    };

    let key = Digest::default()
        .with(cache::program_stamp())
        .with(snapshot.tree.digest())
        .with_json(given);
    let key = key
        .with(&python.version)
        .with(date.to_string())
        .with_json(&snapshot.version)
        .hex();
    let folder = machine.cache.folder("recipes", &key[..24], |folder| {
        let Prepared {
            environment,
            tree,
            shipped,
            registration,
            extras,
        } = infer(&resolver, snapshot, &basis)?;
        let mut files = environment.files(true)?;
        files.put("registration.tar.gz", registration.to_tar_gz()?);
        files.put(
            "generated.tar.gz",
            tree.filter(|path| !basis.tree.contains(path)).to_tar_gz()?,
        );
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
    Ok(Prepared {
        environment: PythonEnvironment::read(&files, tools)?,
        tree,
        shipped,
        registration,
        extras,
    })
}

fn infer<'a>(resolver: &Resolver<'a>, snapshot: &Snapshot, basis: &Basis) -> Result<Prepared<'a>> {
    let given = resolver.given;
    let mut tree = basis.tree.clone();
    let wheel = match given.import_roots.given() {
        Some(_) => None,
        None => wheel::build(
            resolver,
            &basis.packaging,
            "it",
            snapshot.version.as_deref(),
        )?,
    };
    let wheel = wheel.as_ref();
    let located = wheel.and_then(|wheel| locate(wheel, &mut tree));
    let (roots, shipped) = located.unwrap_or_else(|| locate_without_wheel(&tree, given));

    let name = wheel
        .and_then(|wheel| wheel.metadata("Name").pop())
        .unwrap_or_else(|| snapshot.name.clone());
    let provided_extras = wheel.map(|wheel| wheel.metadata("Provides-Extra"));
    let needs = declared::test_needs(&tree, basis.minor(), &name, provided_extras.as_deref());
    let needs = with_settings(needs, given);
    let mut environment = lock(resolver, wheel, &needs)?;

    let python = &resolver.python.version;
    let mut registration = wheel
        .map(|wheel| wheel.registration(python))
        .unwrap_or_default();
    if wheel.is_none() && declared::is_packaged(&basis.packaging) {
        // Many packages look their own version up when they are imported.
        let version = wheel::version_or_default(snapshot.version.as_deref());
        let path = format!(
            "{}{}-{version}.dist-info/METADATA",
            site_packages(python),
            name.replace('-', "_")
        );
        registration.put(
            path,
            format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"),
        );
    }
    environment.unindexed.graft("", &registration);
    let generated = tree.filter(|path| !basis.tree.contains(path));
    let processor =
        compiled::processor(&generated).or_else(|| compiled::processor(&environment.unindexed));
    let recipe = &mut environment.recipe;
    recipe.processor = processor.map(Into::into);
    recipe.import_roots = roots;
    recipe.programs.clone_from(&given.programs);
    recipe.pytest_args = needs.pytest_args;
    recipe.variables = needs.env;
    put_import_path(&mut environment);
    Ok(Prepared {
        environment,
        tree,
        shipped,
        registration,
        extras: needs.extras,
    })
}

/// The user's settings replace what was inferred, or add to it.
fn with_settings(mut needs: TestNeeds, given: &config::Environment) -> TestNeeds {
    if let Some(requirements) = given.requirements.given() {
        needs.requirements.clone_from(requirements);
        needs.requirements.push("pytest".into());
        needs.guesses.clear();
        needs.extras.clear();
    }
    needs
        .requirements
        .extend_from_slice(&given.more_requirements);
    if let Some(extras) = given.extras.given() {
        needs.extras.clone_from(extras);
    }
    if let Some(arguments) = given.pytest_args.given() {
        needs.pytest_args.clone_from(arguments);
    }
    needs.pytest_args.extend_from_slice(&given.more_pytest_args);
    needs.env.extend(given.variables.clone());
    needs
}

/// Locks the requirements with the guesses, or without them if those do not resolve.
fn lock<'a>(
    resolver: &Resolver<'a>,
    wheel: Option<&Wheel>,
    needs: &TestNeeds,
) -> Result<PythonEnvironment<'a>> {
    let project = wheel.map(|wheel| (wheel, needs.extras.as_slice()));
    let with_guesses = [needs.requirements.clone(), needs.guesses.clone()].concat();
    match resolver.resolve(&with_guesses, project) {
        Err(error) if Blame::of(&error) == Blame::Broken && !needs.guesses.is_empty() => {
            resolver.resolve(&needs.requirements, project)
        }
        resolved => resolved,
    }
}

/// Writes the `.pth` file by which the project is imported from the workspace.
pub(super) fn put_import_path(environment: &mut PythonEnvironment) {
    let PythonEnvironment {
        recipe, unindexed, ..
    } = environment;
    let lines = recipe
        .import_roots
        .iter()
        .map(|root| format!("{WORKSPACE}/{root}\n").replace("/\n", "\n"));
    unindexed.put(
        format!("{}testbed.pth", site_packages(&recipe.python)),
        lines.collect::<String>(),
    );
}

/// Finds the wheel's files in the tree: the folders that they are imported from, and their paths.
/// Modules that only the wheel has, such as a version file or a compiled extension, are added to
/// the tree.
fn locate(wheel: &Wheel, tree: &mut Tree) -> Option<(Vec<String>, BTreeSet<String>)> {
    let code = wheel.code();
    let roots = root_of_each_package(&code, tree);
    let main_root = roots.values().next()?.clone();
    let mut shipped = BTreeSet::new();
    for (path, entry) in code
        .iter()
        .filter(|(path, _)| path.ends_with(".py") || path.ends_with(".so"))
    {
        let root = roots.get(top_level(path)).unwrap_or(&main_root);
        let in_tree = format!("{root}{path}");
        if !tree.contains(&in_tree) {
            tree.insert(in_tree, entry.mode, &entry.bytes);
        } else if path.ends_with(".py") {
            shipped.insert(in_tree);
        }
    }
    let distinct_roots: BTreeSet<_> = roots.into_values().collect();
    Some((distinct_roots.into_iter().collect(), shipped))
}

/// Each file of the tree whose path ends like one of the wheel votes for its prefix, and twice if
/// it is the same file.
fn root_of_each_package(code: &Tree, tree: &Tree) -> BTreeMap<String, String> {
    let mut votes = BTreeMap::<&str, BTreeMap<&str, usize>>::new();
    for path in tree
        .paths()
        .filter(|path| path.ends_with(".py") && !path.contains(char::is_control))
    {
        let folder_ends = path.match_indices('/').map(|(slash, _)| slash + 1);
        for (root, module) in std::iter::once(0)
            .chain(folder_ends)
            .map(|end| path.split_at(end))
        {
            if code.contains(module) {
                let weight = if code.bytes(module) == tree.bytes(path) {
                    2
                } else {
                    1
                };
                *votes
                    .entry(top_level(module))
                    .or_default()
                    .entry(root)
                    .or_default() += weight;
            }
        }
    }
    let rank =
        |&(root, votes): &(&str, usize)| (!root.starts_with("build/"), votes, Reverse(root.len()));
    let mut roots = BTreeMap::new();
    for (package, candidates) in votes {
        let (best, _) = candidates.into_iter().max_by_key(rank).unwrap_or_default();
        roots.insert(package.to_owned(), best.to_owned());
    }
    roots
}

fn top_level(path: &str) -> &str {
    path.split('/').next().unwrap_or_default()
}

fn locate_without_wheel(
    tree: &Tree,
    given: &config::Environment,
) -> (Vec<String>, BTreeSet<String>) {
    let roots = match given.import_roots.given() {
        Some(roots) => roots.iter().map(|root| as_folder(root)).collect(),
        None => usual_roots(tree),
    };
    let is_shipped =
        |path: &&str| path.ends_with(".py") && *path != "setup.py" && !declared::is_aside(path);
    (
        roots,
        tree.paths().filter(is_shipped).map(Into::into).collect(),
    )
}

pub fn usual_roots(tree: &Tree) -> Vec<String> {
    let has_src = tree
        .paths()
        .any(|path| path.starts_with("src/") && path.ends_with(".py"));
    let is_root = has_src && !tree.contains("src/__init__.py");
    [String::new()]
        .into_iter()
        .chain(is_root.then(|| "src/".to_owned()))
        .collect()
}
