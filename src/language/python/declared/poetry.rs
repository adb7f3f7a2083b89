//! Poetry's tables of dependencies, and Pipenv's, which have the same shape, as PEP 508 lines.

use toml::Value;

use super::project::{entries, items, strings};
use super::{pattern, versions};

/// The entries that apply to Python 3.`minor` and come from the default index.
pub fn lines(table: Option<&Value>, minor: u8) -> Vec<String> {
    let dependencies = entries(table).filter(|(name, _)| *name != "python");
    let choices = dependencies
        .flat_map(|(name, value)| items(Some(value)).iter().map(move |choice| (name, choice)));
    choices
        .filter_map(|(name, choice)| line(name, choice, minor))
        .collect()
}

/// A constraint as PEP 440 ranges, one for each side of a `||`.
pub fn ranges(constraint: &str) -> Vec<String> {
    let range = |side| {
        let clauses = pattern!(r"([\^~<>=!]*)\s*(\d[\w.*+!-]*)").captures_iter(side);
        clauses
            .map(|found| clause(&found[1], &found[2]))
            .collect::<Vec<_>>()
            .join(",")
    };
    constraint
        .split("||")
        .flat_map(|side| side.split('|'))
        .map(range)
        .collect()
}

fn line(name: &str, choice: &Value, minor: u8) -> Option<String> {
    let get = |key| choice.get(key).and_then(Value::as_str);
    // The same name on the public index may be a stranger's package.
    let is_elsewhere = ["git", "path", "url", "file"]
        .into_iter()
        .any(|key| get(key).is_some())
        || get("source")
            .or(get("index"))
            .is_some_and(|source| !source.eq_ignore_ascii_case("pypi"));
    if is_elsewhere || get("python").is_some_and(|python| !versions::allows(&ranges(python), minor))
    {
        return None;
    }
    let range = ranges(choice.as_str().or(get("version")).unwrap_or_default()).pop()?;
    let extras = strings(choice.get("extras")).join(",");
    let platform = get("platform").map(|platform| format!("sys_platform == '{platform}'"));
    let marker = get("markers")
        .map(str::to_owned)
        .or(platform)
        .unwrap_or_default();
    Some(format!("{name}[{extras}]{range};{marker}"))
}

/// One clause in PEP 440's words: `^1.2` becomes `>=1.2,<2`, and `~1.2.3` becomes `>=1.2.3,<1.3`.
fn clause(operator: &str, version: &str) -> String {
    let numbers = pattern!(r"^[\d.]*")
        .find(version)
        .map_or("", |release| release.as_str());
    let mut bound: Vec<u64> = numbers
        .split('.')
        .map_while(|part| part.parse().ok())
        .collect();
    let last = bound.len().saturating_sub(1);
    let part_to_raise = match operator {
        "^" => bound.iter().position(|&part| part != 0).unwrap_or(last),
        "~" => last.min(1),
        "" | "=" => return format!("=={version}"),
        _ => return format!("{operator}{version}"),
    };
    bound.truncate(part_to_raise + 1);
    if let Some(part) = bound.last_mut() {
        *part = part.saturating_add(1);
    }
    let bound: Vec<_> = bound.iter().map(ToString::to_string).collect();
    format!(">={version},<{}", bound.join("."))
}
