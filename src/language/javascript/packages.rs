//! The packages that the tests need. Linters, bundlers and release tools are most of a project's, and are left out.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::runner::Runner;
use crate::base::code_files;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::syntax;

const BUILT_IN: &str = "assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns \
    domain events fs http http2 https inspector module net os path perf_hooks process punycode querystring readline repl stream \
    string_decoder timers tls tty url util v8 vm worker_threads zlib";

/// The names of the packages that a file loads.
pub fn imports(text: &str) -> Vec<String> {
    let loads = pattern!(
        r#"(?m)(?:^[^/*\n]*?(?:\bfrom |\bimport ?\(?|\brequire\())['"](node:test|(?:@[\w.-]+/)?\w[\w.-]*)['"/]"#
    );
    loads.captures_iter(text).map(|it| it[1].to_owned()).collect()
}

pub fn needed(package: &Value, tree: &Tree, files: &[String], runner: &Runner) -> Tree {
    let text = |path: &str| tree.text(path).unwrap_or_default();
    let is_configuration = |path: &&str| {
        pattern!(r"^(\.(babel|mocha|swc)rc|(jest|vitest|vite|babel)\.|tsconfig|test/mocha\.opts)").is_match(path)
    };
    let is_used = |path: &&str| {
        let is_aside =
            pattern!(r"(?i)bench|perf|^(scripts?|tools)/|\.config\.|^\w+file\.js$|\.test-d\.").is_match(path);
        code_files::is_code(path)
            && !is_aside
            && (syntax::is_source(path) || pattern!(super::layout::TESTS).is_match(path))
    };
    let loaded: BTreeSet<_> = tree.paths().filter(is_used).flat_map(|it| imports(&text(it))).collect();
    let mut settings: String = tree.paths().filter(is_configuration).map(text).collect();
    settings += &json!([package["jest"], package["babel"], package["mocha"], runner.arguments]).to_string();
    let is_typed = files.iter().any(|it| it.ends_with("ts"));
    let is_needed = |name: &str| {
        let is_of_types = is_typed && pattern!(r"^(typescript|tslib|ts-node|@types/.*)$").is_match(name);
        let is_of_runner = name == runner.name
            || runner.name == "jest" && pattern!(r"^(@babel/|babel-|@swc/|jest-env|ts-jest)").is_match(name)
            || runner.name == "vitest" && pattern!(r"^(vite|jsdom|happy-dom)$").is_match(name);
        let is_set = ["\"", "'", " "].iter().any(|quote| settings.contains(&format!("{quote}{name}")));
        loaded.contains(name) || is_of_types || is_of_runner || is_set && !name.contains("eslint")
    };
    let table = |key: &str| package[key].as_object().into_iter().flatten();
    let development = table("peerDependencies").chain(table("devDependencies")).filter(|(name, _)| is_needed(name));
    // pnpm's and yarn's own kinds of range say no more than the date does.
    let range = |value: &Value| {
        if value.as_str().is_some_and(|it| pattern!("^(catalog|workspace|patch):").is_match(it)) {
            json!("*")
        } else {
            value.clone()
        }
    };
    let mut all: Map<_, _> =
        development.chain(table("dependencies")).map(|(name, it)| (name.clone(), range(it))).collect();
    if package["devDependencies"].is_null() {
        let of_tests =
            files.iter().flat_map(|it| imports(&text(it))).chain((runner.name != "node").then(|| runner.name.into()));
        let is_package = |name: &String| !name.contains(':') && BUILT_IN.split(' ').all(|it| it != name);
        for name in of_tests.filter(is_package) {
            all.entry(name).or_insert(json!("*"));
        }
    }
    all.remove(package["name"].as_str().unwrap_or_default());
    let mut manifests = tree.filter(|path| path == "package-lock.json");
    manifests.put("package.json", json!({"dependencies": all}).to_string());
    manifests
}
