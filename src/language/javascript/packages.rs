//! The packages that the tests need. Linters, bundlers and release tools are most of a project's,
//! and are left out.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::runner::{Runner, TYPESCRIPT_LOADER};
use super::workspace;
use crate::base::code_files;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::suite::ProjectFiles;
use crate::language::syntax;
use crate::task::Step;

const BUILT_IN: &str = "assert async_hooks buffer child_process cluster console constants crypto \
                        dgram diagnostics_channel dns domain events fs http http2 https inspector \
                        module net os path perf_hooks process punycode querystring readline repl \
                        stream string_decoder timers tls tty url util v8 vm worker_threads zlib";

/// The names of the packages that a file loads.
pub fn imports(text: &str) -> Vec<String> {
    let loads = pattern!(
        r#"(?m)(?:^[^/*\n]*?(?:\bfrom |\bimport ?\(?|\brequire\())['"](node:test|(?:@[\w.-]+/)?\w[\w.-]*)['"/]"#
    );
    loads
        .captures_iter(text)
        .map(|found| found[1].to_owned())
        .collect()
}

/// A `package.json` with only those packages, and the project's lock.
pub fn needed(package: &Value, tree: &Tree, test_files: &[String], runner: &Runner) -> Tree {
    let uses = Uses::read(package, tree, test_files, runner);
    let table = |name: &str| package[name].as_object().into_iter().flatten();
    let for_development = table("peerDependencies")
        .chain(table("devDependencies"))
        .filter(|(name, _)| uses.needs(name));
    let declared = for_development.chain(table("dependencies"));
    let mut wanted: Map<_, _> = declared
        .map(|(name, range)| (name.clone(), plain_range(range)))
        .collect();

    // A release may have dropped the table, and still hold its tests.
    if package["devDependencies"].is_null() {
        let mut names: Vec<_> = test_files
            .iter()
            .flat_map(|path| imports_of(tree, path))
            .collect();
        names.extend((runner.name != "node").then(|| runner.name.into()));
        for name in names.into_iter().filter(|name| !is_built_in(name)) {
            wanted.entry(name).or_insert(json!("*"));
        }
    }
    if runner
        .arguments
        .iter()
        .any(|word| word == TYPESCRIPT_LOADER)
    {
        wanted.entry(TYPESCRIPT_LOADER).or_insert(json!("4"));
    }
    wanted.remove(package["name"].as_str().unwrap_or_default());
    let mut manifests = tree.filter(|path| workspace::LOCKS.contains(&path));
    manifests.put("package.json", json!({"dependencies": wanted}).to_string());
    manifests
}

/// Adds the packages that the tests could not load, if the project or one of its members declares them.
pub fn add_missing(files: &mut ProjectFiles, output: &str) -> Option<Step> {
    let top = files.tree.json("package.json")?;
    let package = workspace::with_members(top, &workspace::members(&files.tree));
    let mut manifest = files.dependencies.json("package.json")?;
    let missing = pattern!(
        r#"(?:Cannot find (?:module|package)|Failed to (?:load url|resolve import)) ['"]?((?:@[\w.-]+/)?\w[\w.-]*)"#
    );
    let mut added = toml::Table::new();
    let mut cause = None;
    for (words, [name]) in missing.captures_iter(output).map(|found| found.extract()) {
        let tables = [
            "devDependencies",
            "peerDependencies",
            "optionalDependencies",
        ];
        let range = tables
            .iter()
            .find_map(|table| package[table].get(name))
            .map(plain_range);
        if let Some(range) =
            range.filter(|_| manifest["dependencies"][name].is_null() && package["name"] != name)
        {
            added.insert(name.into(), range.as_str()?.into());
            manifest["dependencies"][name] = range;
            cause.get_or_insert(words);
        }
    }
    let step = Step::new("missing package", cause?, added);
    files.dependencies.put("package.json", manifest.to_string());
    Some(step)
}

/// What shows that the tests need a package.
struct Uses<'a> {
    runner: &'a str,
    /// The packages that the code and the tests load.
    loaded: BTreeSet<String>,
    /// The settings of the runner and of the compilers.
    settings: String,
    has_typed_tests: bool,
}

impl<'a> Uses<'a> {
    fn read(package: &Value, tree: &Tree, test_files: &[String], runner: &'a Runner) -> Self {
        let is_aside =
            pattern!(r"(?i)bench|perf|^(scripts?|tools)/|\.config\.|^\w+file\.js$|\.test-d\.");
        let is_test =
            |path: &str| code_files::is_code(path) && pattern!(super::layout::TESTS).is_match(path);
        let used_code = tree
            .paths()
            .filter(|path| !is_aside.is_match(path) && (syntax::is_source(path) || is_test(path)));

        let is_settings = pattern!(
            r"^(\.(babel|mocha|swc)rc|(jest|vitest|vite|babel)\.|tsconfig|test/mocha\.opts)"
        );
        let settings_files = tree.paths().filter(|path| is_settings.is_match(path));
        let mut settings: String = settings_files.filter_map(|path| tree.text(path)).collect();
        settings += &json!([
            package["jest"],
            package["babel"],
            package["mocha"],
            runner.arguments
        ])
        .to_string();
        Self {
            runner: runner.name,
            loaded: used_code.flat_map(|path| imports_of(tree, path)).collect(),
            settings,
            has_typed_tests: test_files.iter().any(|path| path.ends_with("ts")),
        }
    }

    fn needs(&self, name: &str) -> bool {
        let is_for_types = self.has_typed_tests
            && pattern!(r"^(typescript|tslib|ts-node|@types/.*)$").is_match(name);
        let is_for_runner = match self.runner {
            "jest" => pattern!(r"^(@babel/|babel-|@swc/|jest-env|ts-jest)").is_match(name),
            "vitest" => pattern!(r"^(vite|jsdom|happy-dom)$").is_match(name),
            _ => false,
        };
        // Babel's settings may name a plugin without its prefix.
        let is_for_babel = self.settings.contains("babel/register")
            && pattern!(r"^(@babel/(core|register|preset-|plugin-)|babel-(plugin|preset)-)")
                .is_match(name);
        let is_in_settings = ['"', '\'', ' ']
            .iter()
            .any(|before| self.settings.contains(&format!("{before}{name}")));
        name == self.runner
            || self.loaded.contains(name)
            || is_for_types
            || is_for_runner
            || is_for_babel
            || is_in_settings && !name.contains("eslint")
    }
}

pub fn imports_of(tree: &Tree, path: &str) -> Vec<String> {
    imports(&tree.text(path).unwrap_or_default())
}

/// pnpm's and yarn's own kinds of range say no more than the date does.
fn plain_range(range: &Value) -> Value {
    let is_foreign = range
        .as_str()
        .is_some_and(|text| pattern!("^(catalog|workspace|patch):").is_match(text));
    if is_foreign {
        json!("*")
    } else {
        range.clone()
    }
}

fn is_built_in(module: &str) -> bool {
    module.contains(':') || BUILT_IN.split(' ').any(|name| name == module)
}
