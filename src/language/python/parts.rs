//! Divides a large project into parts that are traced and mined one after another. It goes by the
//! names in the files alone, since no run of the whole suite may come first.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::declared::{is_aside, is_in_plain_test_folder, is_in_test_folder, is_vendored};
use crate::base::text::pattern;
use crate::base::tree::{Tree, folders_of};
use crate::config;
use crate::graph::topic_of_tests;

/// The first part is smaller, so that the first task comes soon.
const AREAS_IN_FIRST_PART: usize = 2;
const AREAS_PER_PART: usize = 4;
/// The tests of an area are slow if they make more calls than this, which take some ten seconds.
const SLOW_CALLS: usize = 8_000_000;
const TASTED_PARTS: usize = 3;
/// An area takes no further test file once it has so many test functions.
const TESTS_PER_AREA: usize = 300;
/// A name that more modules define, or that more test files use, says nothing about a test.
const MAX_HOMES: usize = 2;
const MAX_USERS: usize = 12;
/// Beyond this, a deep feature is never passed over for what later parts may hold.
const DEEP_LINES: usize = 500;

pub struct Parts {
    /// The most promising first.
    pub list: Vec<Part>,
    /// All test files of the project.
    test_files: BTreeSet<String>,
    /// The size below which a cut is passed over, since later parts promise more.
    pub least_worthwhile_lines: usize,
}

/// Some modules or packages, with the tests that are about them.
#[derive(Default)]
pub struct Part {
    /// The paths of the modules and packages.
    pub names: Vec<String>,
    pub sources: BTreeSet<String>,
    pub tests: BTreeSet<String>,
}

/// A module, or a package that is small enough to be one feature.
#[derive(Default)]
struct Area<'a> {
    name: &'a str,
    sources: Vec<&'a str>,
    lines: usize,
    tests: Vec<Aim<'a>>,
    is_slow: bool,
}

/// What one test file has to do with one module.
#[derive(Clone, Default)]
struct Aim<'a> {
    file: &'a str,
    /// The number of all test functions in the file.
    functions: usize,
    /// The lines of those that use the module's names.
    lines: usize,
    is_namesake: bool,
    /// Whether the module has a name that tests all over the project use.
    is_at_core: bool,
}

impl Parts {
    /// A project that can be traced whole has none. `weights` has the calls for each test of
    /// the files that have been tried.
    pub fn of(
        tree: &Tree,
        shipped: &BTreeSet<String>,
        weights: &BTreeMap<String, usize>,
        settings: &config::Cut,
    ) -> Option<Self> {
        let tests = texts(tree, is_test_file);
        let tests: BTreeMap<_, _> = tests
            .filter(|(_, text)| text.contains("def test"))
            .collect();
        let is_source = |path: &str| {
            let is_test = tests.contains_key(path) || is_in_plain_test_folder(path);
            shipped.contains(path) && !is_test && !is_vendored(path)
        };
        let sources: BTreeMap<_, _> = texts(tree, is_source).collect();
        let lines: usize = sources.values().map(|text| filled_lines(text)).sum();
        if lines <= settings.whole_lines {
            return None;
        }

        let mut areas = areas(&sources, aims(&sources, &tests), settings.max_lines);
        for area in &mut areas {
            let calls = |aim: &Aim| aim.functions * weights.get(aim.file).unwrap_or(&0);
            area.is_slow = area.tests.iter().map(calls).sum::<usize>() > SLOW_CALLS;
        }
        areas.sort_by_key(|area| Reverse(area.promise(settings.max_lines)));
        let last_needed = areas.get(settings.max_tasks);
        let promise = last_needed.map_or(0, |area| area.promise(settings.max_lines));
        let (first, others) = areas.split_at(AREAS_IN_FIRST_PART.min(areas.len()));
        let groups = [first].into_iter().chain(others.chunks(AREAS_PER_PART));
        (!areas.is_empty()).then(|| Self {
            list: groups.map(Part::of).collect(),
            test_files: tests.keys().map(ToString::to_string).collect(),
            least_worthwhile_lines: DEEP_LINES.min(promise / 2),
        })
    }

    /// The test files of the parts that most runs get to.
    pub fn first_test_files(&self) -> BTreeSet<String> {
        let first = self.list.iter().take(TASTED_PARTS);
        first.flat_map(|part| &part.tests).cloned().collect()
    }

    /// The test files that a trace may lack.
    pub fn test_files_of(parts: Option<&Self>) -> BTreeSet<String> {
        parts
            .map(|parts| parts.test_files.clone())
            .unwrap_or_default()
    }

    /// The number of the part that a source file belongs to.
    pub fn holder_of(&self, path: &str) -> Option<usize> {
        let mut list = self.list.iter();
        list.position(|part| part.sources.contains(path))
    }
}

impl Part {
    fn of(areas: &[Area]) -> Self {
        let mut part = Self::default();
        for area in areas {
            part.names.push(area.name.to_owned());
            part.sources
                .extend(area.sources.iter().map(ToString::to_string));
            let mut functions = 0;
            for aim in &area.tests {
                if functions < TESTS_PER_AREA && part.tests.insert(aim.file.to_owned()) {
                    functions += aim.functions;
                }
            }
        }
        part
    }
}

impl Area<'_> {
    /// A guess at the lines of its best task. Too large a module gives only pieces, and code with
    /// few tests fails the gates.
    fn promise(&self, max_lines: usize) -> usize {
        let size = if self.lines > max_lines {
            max_lines / 2
        } else {
            self.lines
        };
        let test_lines: usize = self.tests.iter().map(|aim| aim.lines).sum();
        let scrutiny = (test_lines as f64 / self.lines.max(1) as f64).min(1.0);
        // Much of a core runs at import and has to stay, and the rest is slow to prove.
        let is_at_core = self.tests.iter().any(|aim| aim.is_at_core);
        let promise = (size as f64 * scrutiny.sqrt()) as usize;
        promise / if is_at_core { 2 } else { 1 } / if self.is_slow { 8 } else { 1 }
    }
}

/// The areas that have tests.
fn areas<'a>(
    sources: &BTreeMap<&'a str, String>,
    mut aims: BTreeMap<&'a str, Vec<Aim<'a>>>,
    max_lines: usize,
) -> Vec<Area<'a>> {
    let mut sizes = BTreeMap::<&str, usize>::new();
    for (&path, text) in sources {
        let lines = body_lines(text);
        for place in folders_of(path).chain([path]) {
            *sizes.entry(place).or_default() += lines;
        }
    }
    let mut areas = BTreeMap::<&str, Area>::new();
    for &path in sources.keys() {
        let place = folders_of(path).find(|folder| sizes[folder] <= max_lines);
        let area = areas.entry(place.unwrap_or(path)).or_default();
        area.name = place.unwrap_or(path);
        area.sources.push(path);
        area.lines += sizes[path];
        area.tests.extend(aims.remove(path).unwrap_or_default());
    }
    areas.retain(|_, area| !area.tests.is_empty());
    for area in areas.values_mut() {
        area.tests
            .sort_by_key(|aim| (!aim.is_namesake, Reverse(aim.lines)));
    }
    areas.into_values().collect()
}

/// For each module, the test files that are mostly about it.
fn aims<'a>(
    sources: &BTreeMap<&'a str, String>,
    tests: &BTreeMap<&'a str, String>,
) -> BTreeMap<&'a str, Vec<Aim<'a>>> {
    let mut homes = HashMap::<&str, Vec<&'a str>>::new();
    for (&path, text) in sources {
        for found in pattern!(r"(?m)^(?:class|def|async def) (\w+)").captures_iter(text) {
            homes
                .entry(found.extract::<1>().1[0])
                .or_default()
                .push(path);
        }
    }
    homes.retain(|_, paths| {
        paths.dedup();
        paths.len() <= MAX_HOMES
    });
    let functions_of = |text| -> Vec<(usize, BTreeSet<&str>)> {
        let names_in = |function| words(function).filter(|word| homes.contains_key(word));
        let functions = str::split(text, "def test").skip(1);
        let described = |function| (filled_lines(function), names_in(function).collect());
        functions.map(described).collect()
    };
    let functions: Vec<_> = tests.values().map(|text| functions_of(text)).collect();
    let mut users = HashMap::<&str, usize>::new();
    for own in &functions {
        let names: BTreeSet<_> = own.iter().flat_map(|(_, names)| names).collect();
        for name in names {
            *users.entry(name).or_default() += 1;
        }
    }

    let is_everywhere = |count: usize| count > MAX_USERS.max(tests.len() / 8);
    let common = users.iter().filter(|(_, count)| is_everywhere(**count));
    let core: BTreeSet<_> = common.flat_map(|(name, _)| &homes[name]).copied().collect();

    let mut aims = BTreeMap::<&str, Vec<Aim>>::new();
    for (&file, own) in tests.keys().zip(&functions) {
        let topic = topic_of_tests(file);
        let mut lines_by_module = BTreeMap::<&str, usize>::new();
        for (lines, names) in own {
            let mut modules = BTreeSet::new();
            for name in names {
                let is_telling = |path: &&&str| users[name] <= MAX_USERS || is_named(path, &topic);
                modules.extend(homes[name].iter().filter(is_telling));
            }
            for module in modules {
                *lines_by_module.entry(module).or_default() += lines;
            }
        }
        let all_lines: usize = own.iter().map(|(lines, _)| lines).sum();
        let has_namesake = lines_by_module.keys().any(|path| is_named(path, &topic));
        for (module, lines) in lines_by_module {
            let is_namesake = is_named(module, &topic);
            let needed = all_lines / if has_namesake { 2 } else { 4 };
            if is_namesake || lines > needed {
                aims.entry(module).or_default().push(Aim {
                    file,
                    functions: own.len(),
                    lines,
                    is_namesake,
                    is_at_core: core.contains(module),
                });
            }
        }
    }
    aims
}

/// Whether the topic of a test file ends with a module's name, as `util_dates` does with `dates.py`.
fn is_named(path: &str, topic: &str) -> bool {
    let module = path.trim_end_matches(".py").trim_end_matches("/__init__");
    let stem = module.rsplit('/').next().unwrap_or(module);
    let stem = stem.trim_start_matches('_');
    topic
        .strip_suffix(stem)
        .is_some_and(|rest| rest.is_empty() || rest.ends_with('_'))
}

fn is_test_file(path: &str) -> bool {
    let is_named = pattern!(r"(^|/)(test_\w*|\w*_test)\.py$").is_match(path);
    let is_placed = is_in_test_folder(path) && pattern!(r"/test\w*\.py$").is_match(path);
    (is_named || is_placed) && !is_aside(path) && !is_vendored(path)
}

fn texts(tree: &Tree, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = (&str, String)> {
    let paths = tree.paths().filter(move |path| wanted(path));
    paths.filter_map(|path| Some((path, tree.text(path)?)))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = pattern!(r"(?-u)\b[A-Za-z_]\w+").find_iter(text);
    words.map(|word| word.as_str())
}

fn filled_lines(text: &str) -> usize {
    pattern!(r"(?m)^[ \t]*\S").find_iter(text).count()
}

/// About the lines of its functions' bodies.
fn body_lines(text: &str) -> usize {
    let code = pattern!(r#"(?s)""".*?"""|\bdef \w+\(.*?\).*?:"#).replace_all(text, "");
    pattern!(r"(?m)^[ \t]+[^\s@]").find_iter(&code).count()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Settings;

    fn parts(settings: &str) -> Option<Parts> {
        let mut tree = Tree::default();
        let mut shipped = BTreeSet::new();
        let modules = [
            ("kit/core.py", "Thing", 60),
            ("kit/dates.py", "parse_date", 30),
            ("kit/money/sums.py", "total", 20),
            ("kit/money/rates.py", "convert", 20),
            ("kit/untested.py", "idle", 45),
            ("kit/words.py", "plural", 5),
        ];
        for (path, name, lines) in modules {
            tree.put(
                path,
                format!("def {name}():\n{}", "    a = 1\n".repeat(lines)),
            );
            shipped.insert(path.to_owned());
        }
        for (name, used) in [
            ("dates", "parse_date"),
            ("billing", "total"),
            ("words", "plural"),
        ] {
            let test = format!("def test_it():\n{}", format!("    {used}()\n").repeat(50));
            tree.put(format!("tests/test_{name}.py"), test);
        }
        Parts::of(
            &tree,
            &shipped,
            &BTreeMap::new(),
            &Settings::of(settings).cut,
        )
    }

    #[test]
    fn the_largest_tested_areas_come_first_with_only_their_own_tests() {
        assert!(parts("").is_none());
        let parts = parts("cut = { whole_lines = 100, max_lines = 50, max_tasks = 1 }").unwrap();
        let shown = |part: &Part| format!("{:?} {:?}", part.sources, part.tests).replace('"', "");
        assert_eq!(
            Vec::from_iter(parts.list.iter().map(shown)),
            [
                "{kit/dates.py, kit/money/rates.py, kit/money/sums.py} {tests/test_billing.py, tests/test_dates.py}",
                "{kit/words.py} {tests/test_words.py}"
            ]
        );
        assert_eq!(parts.least_worthwhile_lines, 15);
        assert_eq!(parts.holder_of("kit/untested.py"), None);
    }
}
