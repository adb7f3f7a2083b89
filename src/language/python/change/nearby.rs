//! Which tests are worth running for a change, going by the one trace that its neighbours share.

use std::collections::{BTreeMap, BTreeSet};

use super::{changed_functions, role};
use crate::base::tree::Tree;
use crate::language::change::Role;
use crate::language::python::baseline::{Extent, Survey};
use crate::language::python::code::Code;

/// So many of the tests that run no changed function are kept as guards, for each one that does.
const FAR_SHARE: usize = 10;

pub struct Neighbourhood {
    tests: Vec<KnownTest>,
    /// Whether only a taste of the suite was traced, since it is large.
    is_partial: bool,
}

struct KnownTest {
    id: String,
    file: String,
    name: String,
    is_heavy: bool,
    /// The functions that it runs, each by its file and its qualified name.
    runs: BTreeSet<(String, String)>,
}

impl Neighbourhood {
    pub fn of(tree: &Tree, survey: &Survey, is_partial: bool) -> Self {
        let code = Code::read(tree);
        let place = |id: crate::language::python::code::PieceId| {
            (
                code.files[id.file].path.clone(),
                code.piece(id).qualified.clone(),
            )
        };
        let tests = survey.trace.tests.iter().map(|test| KnownTest {
            id: test.id.clone(),
            file: test.file.clone(),
            name: test.name.clone(),
            is_heavy: test.is_heavy,
            runs: survey.trace.run_by(&code, test).map(place).collect(),
        });
        Self {
            tests: tests.collect(),
            is_partial,
        }
    }

    /// The new and the altered tests, up to `budget` of those that run a changed function, and a
    /// sample of the others.
    pub fn around(&self, before: &Tree, after: &Tree, budget: usize) -> Extent {
        let paths = before.differing(after);
        if self.is_partial {
            return Extent::Chosen {
                files: Some(files_near(&paths, after)),
                without: BTreeSet::new(),
            };
        }
        let mut changed = BTreeSet::new();
        for path in paths.iter().filter(|path| path.ends_with(".py")) {
            let names = changed_functions(before, after, path);
            changed.extend(names.into_iter().map(|name| ((*path).to_owned(), name)));
        }
        let altered: BTreeSet<_> = changed
            .iter()
            .filter_map(|(path, name)| Some((path.as_str(), name.rsplit('.').next()?)))
            .collect();
        let is_altered =
            |test: &&KnownTest| altered.contains(&(test.file.as_str(), test.name.as_str()));
        let unaltered = self.tests.iter().filter(|test| !is_altered(test));
        let (heavy, light): (Vec<_>, Vec<_>) = unaltered.partition(|test| test.is_heavy);
        let (near, far) = light
            .into_iter()
            .partition(|test| !test.runs.is_disjoint(&changed));
        let left_out = [
            heavy,
            beyond(near, budget),
            beyond(far, budget.div_ceil(FAR_SHARE)),
        ];
        Extent::Chosen {
            files: None,
            without: left_out
                .concat()
                .into_iter()
                .map(|test| test.id.clone())
                .collect(),
        }
    }
}

/// Those that find no room, when the files take turns. A file's first tests stay, since later ones
/// may lean on them.
fn beyond(tests: Vec<&KnownTest>, room: usize) -> Vec<&KnownTest> {
    let mut seen_in_file = BTreeMap::<&str, usize>::new();
    let mut in_turns = Vec::new();
    for test in tests {
        let seen = seen_in_file.entry(&test.file).or_default();
        *seen += 1;
        in_turns.push((*seen, test));
    }
    in_turns.sort_by_key(|(turn, _)| *turn);
    in_turns
        .into_iter()
        .skip(room)
        .map(|(_, test)| test)
        .collect()
}

/// The changed test files, and those that are named after a changed module.
fn files_near(changed: &BTreeSet<&str>, tree: &Tree) -> BTreeSet<String> {
    let name_of = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let namesakes: BTreeSet<_> = changed
        .iter()
        .map(|path| format!("test_{}", name_of(path)))
        .collect();
    let is_near = |path: &&str| changed.contains(path) || namesakes.contains(&name_of(path));
    let tests = tree.paths().filter(|path| role(path) == Role::Test);
    tests.filter(is_near).map(Into::into).collect()
}
