//! The licences that a project's metadata declares.

use std::sync::LazyLock;

use regex::Regex;
use spdx::{Expression, ParseMode};

use super::UNKNOWN;
use crate::base::ini::Ini;
use crate::base::text::pattern;
use crate::base::tree::Tree;

/// Patterns for licence names in classifiers and free text. The first match counts.
const NAMES: &[(&str, &str)] = &[
    (r"affero|\bagpl", "LicenseRef-AGPL"),
    (r"lesser general|library general|\blgpl", "LicenseRef-LGPL"),
    (r"general public|\bgpl|\bgnu\b", "LicenseRef-GPL"),
    (r"(mozilla|\bmpl).*2\.0", "MPL-2.0"),
    (r"mozilla|\bmpl\b", "LicenseRef-MPL"),
    (r"eclipse|\bepl\b", "LicenseRef-EPL"),
    (r"european union|\beupl", "LicenseRef-EUPL"),
    (
        r"proprietary|commercial|unlicensed|free for|cecill|cddl|sspl|busl|polyform|by-(nc|sa|nd)|elastic",
        UNKNOWN,
    ),
    (r"apache.*2|apache software license$", "Apache-2.0"),
    (r"mit no attribution", "MIT-0"),
    (r"\bmit licen[cs]e$", "MIT"),
    (r"\bisc licen[cs]e", "ISC"),
    (r"the unlicense", "Unlicense"),
    (r"^(new|modified|3-clause) bsd|^bsd.3", "BSD-3-Clause"),
    (r"^(simplified|2-clause) bsd|^bsd.2", "BSD-2-Clause"),
];

#[derive(Default)]
pub struct Declared {
    pub expressions: Vec<Expression>,
    /// Ids for the names that are not SPDX. A bare "BSD" gives none, as it could be any of
    /// several.
    pub hints: Vec<String>,
    /// The fields that those names stand in.
    pub phrases: Vec<String>,
    /// The fields that hold a whole licence file.
    pub texts: Vec<String>,
}

pub fn read(tree: &Tree) -> Declared {
    let exact = ParseMode {
        allow_imprecise_license_names: false,
        allow_unknown: false,
        ..ParseMode::LAX
    };
    let mut declared = Declared::default();
    for statement in statements(tree) {
        let statement = statement.trim();
        if Expression::parse_mode(statement, exact).is_ok() {
            let spelled = statement
                .replace('/', " OR ")
                .replace(" or ", " OR ")
                .replace(" and ", " AND ");
            let spelled = spelled.split_whitespace().collect::<Vec<_>>().join(" ");
            declared
                .expressions
                .extend(Expression::parse_mode(&spelled, exact));
        } else if statement.len() > 200 {
            declared.texts.push(statement.to_owned());
        } else {
            declared.hints.extend(named(statement).map(str::to_owned));
            declared.phrases.push(statement.to_owned());
        }
    }
    declared
}

fn named(statement: &str) -> Option<&'static str> {
    static PATTERNS: LazyLock<regex::RegexSet> = LazyLock::new(|| {
        regex::RegexSet::new(NAMES.iter().map(|(pattern, _)| pattern)).expect("valid patterns")
    });
    let first_match = PATTERNS
        .matches(&statement.to_lowercase())
        .into_iter()
        .next()?;
    let (_, id) = NAMES[first_match];
    Some(id)
}

/// The values of all licence fields, and all licence classifiers.
fn statements(tree: &Tree) -> Vec<String> {
    let field = pattern!(r"(?m)^License(?:-Expression)?:(.*(?:\n[ \t].*)*)");
    let keyword = pattern!(r#"(?m)^[^#\n]*\blicense\s*=\s*["']([^"'\n]+)"#);
    let classifier = pattern!(r#"(?m)^[^#\n]*\b(License :: [^"'\n]+)"#);
    let text = |path| tree.text(path).unwrap_or_default();
    let captured = |pattern: &Regex, text: &str| -> Vec<_> {
        pattern
            .captures_iter(text)
            .map(|found| found[1].to_owned())
            .collect()
    };
    let metadata = text("PKG-INFO");
    let headers = metadata.split("\n\n").next().unwrap_or_default();
    let mut statements = captured(field, headers);
    for (file, keys) in [
        ("pyproject.toml", "project.license"),
        ("pyproject.toml", "project.license.text"),
        ("pyproject.toml", "tool.poetry.license"),
        ("Cargo.toml", "package.license"),
        ("Cargo.toml", "workspace.package.license"),
    ] {
        let Ok(document) = toml::from_str::<toml::Value>(&text(file)) else {
            continue;
        };
        let value = keys
            .split('.')
            .try_fold(&document, |table, key| table.get(key));
        statements.extend(value.and_then(toml::Value::as_str).map(str::to_owned));
    }
    let package: serde_json::Value =
        serde_json::from_str(&text("package.json")).unwrap_or_default();
    statements.extend(
        package["license"]
            .as_str()
            .or(package["license"]["type"].as_str())
            .map(str::to_owned),
    );
    statements.extend(
        Ini::parse(&text("setup.cfg"))
            .get("metadata", "license")
            .map(str::to_owned),
    );
    statements.extend(captured(keyword, &text("setup.py")));
    for source in [
        headers,
        &text("pyproject.toml"),
        &text("setup.cfg"),
        &text("setup.py"),
    ] {
        statements.extend(captured(classifier, source));
    }
    statements
}
