//! Finds which runner a package uses, and keeps of its test script only what bears on the tests.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};

use super::packages::imports_of;
use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::base::tree::Tree;

/// Each runner, with the module that its tests may import.
const RUNNERS: [(&str, &str); 6] = [
    ("vitest", "vitest"),
    ("jest", "@jest/globals"),
    ("mocha", "mocha"),
    ("node", "node:test"),
    ("tap", "tap"),
    ("tape", "tape"),
];
/// The tests of these need not import them, so the scripts and the dependencies have to tell.
const WITH_GLOBALS: [&str; 3] = ["vitest", "jest", "mocha"];
const SUPPORTED: &str = "node:test, Mocha, Jest, Vitest, tape and tap";

pub const TYPESCRIPT_LOADER: &str = "tsx";

pub struct Runner {
    pub name: &'static str,
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
}

pub fn find(package: &Value, tree: &Tree, test_files: &[String]) -> Result<Runner> {
    let commands = test_commands(package);
    let command_of = |name: &str| commands.iter().copied().find(|command| runs(command, name));
    let by_script = || {
        WITH_GLOBALS
            .into_iter()
            .find(|name| command_of(name).is_some())
    };
    let by_package = || {
        WITH_GLOBALS
            .into_iter()
            .find(|name| !package["devDependencies"][name].is_null())
    };
    let name = most_imported(tree, test_files)
        .or_else(by_script)
        .or_else(by_package);
    let Some(name) = name.filter(|_| !test_files.is_empty()) else {
        if let Some(script) = package["scripts"]["test"]
            .as_str()
            .filter(|_| !test_files.is_empty())
        {
            fail!(
                Unsuitable,
                "its tests run with `{script:.80}`, and taskmine knows {SUPPORTED}"
            );
        }
        fail!(
            Unsuitable,
            "it has no tests for {SUPPORTED}; a release often lacks them, so try its repository"
        );
    };
    let command = command_of(name).unwrap_or_default();
    let mut arguments = kept_arguments(name, command);
    // A stub changes the types that are inferred from it, and ts-jest would then refuse every file.
    if name == "jest"
        && !package["devDependencies"]["ts-jest"].is_null()
        && !sets_jest_globals(package, tree)
    {
        arguments.push(r#"--globals={"ts-jest":{"diagnostics":false}}"#.into());
    }
    Ok(Runner {
        name,
        arguments,
        variables: kept_variables(command),
    })
}

/// The single commands of the scripts that run tests, and then of the scripts that those name.
fn test_commands(package: &Value) -> Vec<&str> {
    let scripts = package["scripts"].as_object().into_iter().flatten();
    let for_tests = scripts.filter(|(name, _)| name.contains("test") || name.contains("unit"));
    let own = Vec::from_iter(for_tests.filter_map(|(_, script)| script.as_str()));
    let words = own.iter().flat_map(|script| script.split_whitespace());
    let named = words.filter_map(|word| package["scripts"][word].as_str());
    let all = own.iter().copied().chain(named);
    all.flat_map(|script| script.split(['&', ';'])).collect()
}

/// Whether a command runs a program, also as `node_modules/.bin/_mocha` or `jest.js`.
fn runs(command: &str, program: &str) -> bool {
    command
        .split_whitespace()
        .any(|word| word.trim_end_matches(".js").rsplit(['/', '_']).next() == Some(program))
}

fn most_imported(tree: &Tree, test_files: &[String]) -> Option<&'static str> {
    let imported: Vec<_> = test_files
        .iter()
        .flat_map(|path| imports_of(tree, path))
        .collect();
    let counts = RUNNERS.map(|(name, module)| {
        (
            imported.iter().filter(|import| *import == module).count(),
            name,
        )
    });
    let (count, name) = counts.into_iter().max()?;
    (count > 0).then_some(name)
}

/// The options of a command that bear on whether tests pass.
fn kept_arguments(runner: &str, command: &str) -> Vec<String> {
    let options = match runner {
        "jest" | "vitest" => pattern!(r"\s(--config|-c|--env|--environment|--dir)[ =]([\w@./:-]+)"),
        "mocha" => pattern!(
            r"\s(--require|-r|--import|--ui|-u|--config|--file|--timeout|-t)[ =]([\w@./:-]+)"
        ),
        // The others are run by Node itself.
        _ => pattern!(r"\s(--require|-r|--import|--loader)[ =]([\w@./:-]+)"),
    };
    let with_values = options
        .captures_iter(command)
        .flat_map(|option| option.extract::<2>().1);
    let flags = ["--experimental-vm-modules", "--globals"]
        .into_iter()
        .filter(|flag| command.contains(flag));
    with_values.chain(flags).map(String::from).collect()
}

/// The variables of a command that choose how the code is translated.
fn kept_variables(command: &str) -> BTreeMap<String, String> {
    let setting =
        pattern!(r"\b(BABEL_ENV|NODE_ENV|TS_NODE_PROJECT|TS_NODE_TRANSPILE_ONLY)=([\w./-]+)\s");
    let pairs = setting
        .captures_iter(command)
        .map(|found| found.extract().1);
    pairs
        .map(|[name, value]| (name.into(), value.into()))
        .collect()
}

fn sets_jest_globals(package: &Value, tree: &Tree) -> bool {
    let files = tree
        .paths()
        .filter(|path| path.starts_with("jest.config"))
        .filter_map(|path| tree.text(path));
    files
        .chain([package["jest"].to_string()])
        .any(|settings| settings.contains("globals"))
}

/// A release leaves Vitest's configuration out, without which its tests would import the build by
/// the package's name.
pub fn configure(runner: &Runner, package: &Value, tree: &mut Tree) {
    let is_configured = tree
        .paths()
        .any(|path| pattern!(r"^vite(st)?\.(config|workspace)\.").is_match(path));
    if runner.name != "vitest" || is_configured {
        return;
    }
    let name = package["name"].as_str().unwrap_or_default();
    let exports = package["exports"].as_object().into_iter().flatten();
    let aliases: String = exports
        .filter_map(|(subpath, targets)| vitest_alias(tree, name, subpath, targets))
        .collect();
    if !aliases.is_empty() {
        let settings = format!(
            "export default {{\n  resolve: {{\n    alias: [\n{aliases}    ],\n  }},\n}};\n"
        );
        tree.put("vitest.config.mjs", settings);
    }
}

/// A line that leads one of the package's exports to its TypeScript source.
fn vitest_alias(tree: &Tree, package_name: &str, subpath: &str, targets: &Value) -> Option<String> {
    let mut targets = targets.as_object()?.values().filter_map(Value::as_str);
    let source =
        json!(targets.find(
            |target| target.ends_with(".ts") && tree.contains(target.trim_start_matches("./"))
        )?);
    let specifier = format!("{package_name}{}", subpath.strip_prefix('.')?);
    let form = json!(format!(
        "^{}$",
        regex::escape(&specifier).replace(r"\-", "-")
    ));
    Some(format!(
        "      {{ find: new RegExp({form}), replacement: \
         new URL({source}, import.meta.url).pathname }},\n"
    ))
}

impl Runner {
    /// Jest and Vitest translate TypeScript themselves. The others get `tsx`, if the project names no
    /// loader since it builds first.
    pub fn load_typescript(&mut self, sources: &BTreeSet<String>, tree: &Tree) {
        let settings = tree
            .paths()
            .filter(|path| pattern!(r"^\.mocharc|^test/mocha\.opts").is_match(path));
        let settings: String = settings.filter_map(|path| tree.text(path)).collect();
        let of_package = tree.json("package.json").unwrap_or_default()["mocha"].to_string();
        let all = format!("{settings} {of_package} {}", self.arguments.join(" "));
        let has_loader = ["jest", "vitest"].contains(&self.name)
            || pattern!("ts-node|tsx|register|loader").is_match(&all);
        let typed = sources.iter().filter(|path| path.ends_with("ts")).count();
        if !has_loader && 2 * typed > sources.len() {
            let option = if self.name == "mocha" {
                "--require"
            } else {
                "--import"
            };
            self.arguments
                .extend([option, TYPESCRIPT_LOADER].map(String::from));
        }
    }

    /// How the agent runs one test file.
    pub fn command(&self) -> String {
        // Vite writes into the nearest such folder, and the installed one is read-only.
        let first = if self.name == "vitest" {
            "mkdir -p node_modules && "
        } else {
            ""
        };
        let program = match self.name {
            "vitest" => "vitest run --coverage.enabled=false",
            "jest" => "jest --coverage=false",
            "mocha" => "mocha",
            _ => "node",
        };
        let settings = self.variables.iter();
        let mut variables: String = settings
            .map(|(name, value)| format!("{name}={value} "))
            .collect();
        let mut arguments = String::new();
        for argument in &self.arguments {
            if argument.starts_with("--experimental") {
                variables += &format!("NODE_OPTIONS={argument} ");
            } else {
                arguments += &format!(" {}", shlex::try_quote(argument).unwrap_or_default());
            }
        }
        format!("{first}{variables}{program}{arguments} {{file}}    # or any other test file")
    }
}

#[test]
fn a_script_that_the_test_script_names_gives_its_options_and_variables() {
    let package = json!({"scripts": {
        "cover": "BABEL_ENV=other mocha --require other",
        "spec": "cross-env BABEL_ENV=cjs TOKEN=x NODE_ENV=$(id) mocha -r @babel/register -R spec",
        "test": "npm-run-all spec lint",
    }});
    let runner = find(&package, &Tree::default(), &["test/a.js".into()]).unwrap();
    assert!(
        runner
            .command()
            .starts_with("BABEL_ENV=cjs mocha -r @babel/register {file}")
    );
}
