//! Finds which runner a package uses, and keeps of its test script only what bears on the tests.

use anyhow::Result;
use serde_json::{Value, json};

use super::packages::imports;
use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::base::tree::Tree;

/// Each with the module that its tests may import.
const RUNNERS: [(&str, &str); 6] = [
    ("vitest", "vitest"),
    ("jest", "@jest/globals"),
    ("mocha", "mocha"),
    ("node", "node:test"),
    ("tap", "tap"),
    ("tape", "tape"),
];
const SUPPORTED: &str = "node:test, Mocha, Jest, Vitest, tape and tap";

pub struct Runner {
    pub name: &'static str,
    pub arguments: Vec<String>,
}

pub fn find(package: &Value, tree: &Tree, files: &[String]) -> Result<Runner> {
    let imported: Vec<_> = files.iter().flat_map(|it| imports(&tree.text(it).unwrap_or_default())).collect();
    let scripts = package["scripts"]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| name.contains("test") || name.contains("unit"));
    let commands: Vec<_> = scripts.filter_map(|it| it.1.as_str()).flat_map(|it| it.split(['&', ';'])).collect();
    let starts = |command: &&str, name: &str| {
        command.split_whitespace().any(|word| word.trim_end_matches(".js").rsplit(['/', '_']).next() == Some(name))
    };
    let by_import = RUNNERS.iter().map(|(name, module)| (imported.iter().filter(|it| it == module).count(), *name));
    let by_import = by_import.filter(|it| it.0 > 0).max().map(|it| it.1);
    // The others have no globals, so their tests must import them.
    let with_globals = || RUNNERS[..3].iter().map(|it| it.0);
    let by_script = || with_globals().find(|name| commands.iter().any(|it| starts(it, name)));
    let by_package = || with_globals().find(|name| !package["devDependencies"][name].is_null());
    let Some(name) = by_import.or_else(by_script).or_else(by_package).filter(|_| !files.is_empty()) else {
        match package["scripts"]["test"].as_str().filter(|_| !files.is_empty()) {
            Some(script) => fail!(Unsuitable, "its tests run with `{script:.80}`, and taskmine knows {SUPPORTED}"),
            None => {
                fail!(Unsuitable, "it has no tests for {SUPPORTED}; a release often lacks them, so try its repository")
            }
        }
    };
    let command = commands.iter().find(|it| starts(it, name)).unwrap_or(&"");
    let options = match name {
        "jest" | "vitest" => pattern!(r"\s(--config|-c|--env|--environment|--dir)[ =]([\w@./:-]+)"),
        "mocha" => pattern!(r"\s(--require|-r|--import|--ui|-u|--config|--file|--timeout|-t)[ =]([\w@./:-]+)"),
        _ => pattern!(r"\s(--require|-r|--import|--loader)[ =]([\w@./:-]+)"),
    };
    let mut arguments: Vec<_> =
        options.captures_iter(command).flat_map(|it| [it[1].to_owned(), it[2].to_owned()]).collect();
    let flags = ["--experimental-vm-modules", "--globals"].into_iter().filter(|it| command.contains(it));
    arguments.extend(flags.map(String::from));
    // A stub changes the types that are inferred from it, and ts-jest would then refuse every file.
    let settings: String =
        tree.paths().filter(|it| it.starts_with("jest.config")).filter_map(|it| tree.text(it)).collect();
    if name == "jest"
        && !package["devDependencies"]["ts-jest"].is_null()
        && !(settings + &package["jest"].to_string()).contains("globals")
    {
        arguments.push(r#"--globals={"ts-jest":{"diagnostics":false}}"#.into());
    }
    Ok(Runner { name, arguments })
}

/// A release leaves Vitest's configuration out, without which its tests would import the build by the package's name.
pub fn configure(runner: &Runner, package: &Value, tree: &mut Tree) {
    if runner.name != "vitest" || tree.paths().any(|it| pattern!(r"^vite(st)?\.(config|workspace)\.").is_match(it)) {
        return;
    }
    let name = package["name"].as_str().unwrap_or_default();
    let alias = |(path, targets): (&String, &Value)| {
        let mut targets = targets.as_object()?.values().filter_map(Value::as_str);
        let source = targets.find(|it| it.ends_with(".ts") && tree.contains(it.trim_start_matches("./")))?;
        let own = format!("^{}$", regex::escape(&format!("{name}{}", path.strip_prefix('.')?)).replace(r"\-", "-"));
        Some(format!(
            "      {{ find: new RegExp({}), replacement: new URL({}, import.meta.url).pathname }},\n",
            json!(own),
            json!(source)
        ))
    };
    let aliases: String = package["exports"].as_object().into_iter().flatten().filter_map(alias).collect();
    if !aliases.is_empty() {
        tree.put(
            "vitest.config.mjs",
            format!("export default {{\n  resolve: {{\n    alias: [\n{aliases}    ],\n  }},\n}};\n"),
        );
    }
}

impl Runner {
    pub fn command(&self) -> String {
        let (flags, own): (Vec<_>, Vec<_>) =
            self.arguments.iter().map(String::as_str).partition(|it| it.starts_with("--exp"));
        let own: String = own.iter().map(|it| format!(" {}", shlex::try_quote(it).unwrap_or_default())).collect();
        let start = match self.name {
            // Vite writes into the nearest such folder, and the installed one is read-only.
            "vitest" => "mkdir -p node_modules && vitest run --coverage.enabled=false",
            "jest" => "jest --coverage=false",
            "mocha" => "mocha",
            _ => "node",
        };
        let options: String = flags.iter().map(|it| format!("NODE_OPTIONS={it} ")).collect();
        format!("{options}{start}{own} {{file}}    # or any other test file")
    }
}
