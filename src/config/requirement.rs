//! Single requirement lines, restricted to those that an index can answer.

use std::fmt;

use pep440_rs::VersionSpecifier;

use crate::base::text::pattern;

/// The line as a plain index requirement, or `None` for URLs, paths, options and anything with a newline.
pub fn plain_requirement(line: &str) -> Option<String> {
    Requirement::parse(line).map(|requirement| requirement.to_string())
}

/// The PEP 503 name of the distribution that a line asks for, also in the form `name @ url`.
pub fn requirement_name(line: &str) -> Option<String> {
    let named = |(name, _)| Requirement::parse(name);
    Requirement::parse(line).or_else(|| line.split_once('@').and_then(named)).map(|requirement| requirement.name)
}

/// PEP 503, which also holds for the names of extras and groups.
pub fn normalise(name: &str) -> String {
    pattern!(r"[-_.]+").replace_all(name.trim(), "-").to_lowercase()
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Requirement {
    pub name: String,
    pub extras: Vec<String>,
    pub versions: String,
    pub marker: String,
}

impl Requirement {
    pub fn named(name: &str) -> Self {
        Self { name: normalise(name), ..Self::default() }
    }

    pub fn parse(line: &str) -> Option<Self> {
        if line.contains(|c: char| c != '\t' && (c.is_control() || !c.is_ascii())) {
            return None;
        }
        let line = without_comment(line);
        let (line, marker) = line.split_once(';').map_or((line, ""), |(line, marker)| (line.trim(), marker.trim()));
        let parts = pattern!(r"^([\w.-]+)\s*(?:\[([^\]]*)\])?\s*(?:\((.*)\)|(.*))$").captures(line)?;
        let part = |index| parts.get(index).map_or("", |found| found.as_str());
        let extras = commas(part(2)).map(|extra| is_name(extra).then(|| normalise(extra))).collect::<Option<_>>()?;
        let versions: Option<Vec<_>> = commas(part(3)).chain(commas(part(4))).map(specifier).collect();
        let versions = versions?.iter().map(|clause| clause.to_string().replace(' ', "")).collect::<Vec<_>>().join(",");
        // Installers take such a name for a file.
        let is_archive = pattern!(r"(?i)\.(whl|zip|tar|tgz|tbz|txz|tlz|egg|tar\.\w+)$").is_match(part(1));
        let is_plain = is_name(part(1)) && !is_archive && (marker.is_empty() || is_marker(marker));
        is_plain.then(|| Self { name: normalise(part(1)), extras, versions, marker: marker.to_owned() })
    }

    /// Whether the line says nothing but the name.
    pub fn is_bare(&self) -> bool {
        self.extras.is_empty() && self.versions.is_empty() && self.marker.is_empty()
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let extras = if self.extras.is_empty() { String::new() } else { format!("[{}]", self.extras.join(",")) };
        let separator = if self.marker.is_empty() { "" } else { "; " };
        write!(out, "{}{extras}{}{separator}{}", self.name, self.versions, self.marker)
    }
}

/// One clause, such as `>=1.2`. Older tools also accepted `>=1.2.*` and `!=1.2*`.
pub fn specifier(clause: &str) -> Option<VersionSpecifier> {
    let clause = clause.trim();
    if !pattern!(r"^[<>=!~]+\s*[\w.*+!-]+$").is_match(clause) {
        return None;
    }
    let stem = clause.trim_end_matches(['*', '.']);
    clause.parse().or_else(|_| format!("{stem}.*").parse()).or_else(|_| stem.parse()).ok()
}

/// The parts of a comma-separated list, trimmed, without the empty ones.
pub fn commas(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', '\n']).map(str::trim).filter(|part| !part.is_empty())
}

pub fn without_comment(line: &str) -> &str {
    pattern!(r"(^|\s)#").find(line).map_or(line, |comment| &line[..comment.start()]).trim()
}

fn is_name(name: &str) -> bool {
    pattern!(r"^[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?$").is_match(name)
}

/// Checks the grammar by reducing comparisons, and then their combinations, to one `@`.
fn is_marker(marker: &str) -> bool {
    const VALUE: &str = r#"(?:"[^"]*"|'[^']*'|\b(?:(?:python|platform|os|sys|implementation)[_.]\w+|extra)\b)"#;
    if marker.contains(['@', '\\', '$']) || marker.contains("--") || marker.len() > 2000 {
        return false;
    }
    let comparison = pattern!(&format!(r"{VALUE}\s*(?:===|[=!~<>]=|[<>]|\bin\b|\bnot\s+in\b)\s*{VALUE}"));
    let mut rest = comparison.replace_all(marker, "@").into_owned();
    let combination = pattern!(r"\(\s*@\s*\)|@\s*(?:and|or)\s*@");
    while combination.is_match(&rest) {
        rest = combination.replace_all(&rest, "@").into_owned();
    }
    rest == "@"
}
