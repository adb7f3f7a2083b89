//! Single requirement lines, restricted to those that an index can answer.

use std::fmt;
use std::str::FromStr as _;

use pep440_rs::VersionSpecifier;
use pep508_rs::{MarkerTree, VerbatimUrl};

use crate::base::text::pattern;

const MAX_MARKER_BYTES: usize = 2000;

/// The line as a plain index requirement, or `None` for URLs, paths, options and anything with a
/// newline.
pub fn plain_requirement(line: &str) -> Option<String> {
    Requirement::parse(line).map(|requirement| requirement.to_string())
}

/// The PEP 503 name of the distribution that a line asks for, also in the form `name @ url`.
pub fn requirement_name(line: &str) -> Option<String> {
    let named = |(name, _)| Requirement::parse(name);
    Requirement::parse(line)
        .or_else(|| line.split_once('@').and_then(named))
        .map(|requirement| requirement.name)
}

/// PEP 503, which also holds for the names of extras and groups.
pub fn normalise(name: &str) -> String {
    pattern!(r"[-_.]+")
        .replace_all(name.trim(), "-")
        .to_lowercase()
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
        Self {
            name: normalise(name),
            ..Self::default()
        }
    }

    pub fn parse(line: &str) -> Option<Self> {
        if line
            .contains(|letter: char| letter != '\t' && (letter.is_control() || !letter.is_ascii()))
        {
            return None;
        }
        let line = without_comment(line);
        let (wanted, marker) = line.split_once(';').map_or((line, ""), |(wanted, marker)| {
            (wanted.trim(), marker.trim())
        });
        if !marker.is_empty() && !is_marker(marker) {
            return None;
        }
        // The versions are read apart, since older tools accepted forms that PEP 508 does not.
        let versions_start = wanted
            .find(['<', '>', '=', '!', '~', '('])
            .unwrap_or(wanted.len());
        let (named, versions) = wanted.split_at(versions_start);
        let versions = versions
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'))
            .unwrap_or(versions);
        let clauses: Option<Vec<_>> = commas(versions)
            .map(|clause| Some(specifier(clause)?.to_string().replace(' ', "")))
            .collect();

        // No name may end in a separator, and pep508_rs panics on one that does.
        if pattern!(r"[._-]([^\w.-]|$)").is_match(named) {
            return None;
        }
        let parsed = pep508_rs::Requirement::<VerbatimUrl>::from_str(named).ok()?;
        // Installers take such a name for a file.
        let is_archive =
            pattern!(r"(?i)^[\w.-]*\.(whl|zip|tar|tgz|tbz|txz|tlz|egg|tar\.\w+)\s*(\[|$)")
                .is_match(named);
        if parsed.version_or_url.is_some() || is_archive {
            return None;
        }
        Some(Self {
            name: parsed.name.to_string(),
            extras: parsed.extras.iter().map(ToString::to_string).collect(),
            versions: clauses?.join(","),
            marker: marker.to_owned(),
        })
    }

    /// Whether the line says nothing but the name.
    pub fn is_bare(&self) -> bool {
        self.extras.is_empty() && self.versions.is_empty() && self.marker.is_empty()
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let extras = if self.extras.is_empty() {
            String::new()
        } else {
            format!("[{}]", self.extras.join(","))
        };
        let separator = if self.marker.is_empty() { "" } else { "; " };
        write!(
            out,
            "{}{extras}{}{separator}{}",
            self.name, self.versions, self.marker
        )
    }
}

/// One clause, such as `>=1.2`. Older tools also accepted `>=1.2.*` and `!=1.2*`.
pub fn specifier(clause: &str) -> Option<VersionSpecifier> {
    let clause = clause.trim();
    if !pattern!(r"^[<>=!~]+\s*[\w.*+!-]+$").is_match(clause) {
        return None;
    }
    let stem = clause.trim_end_matches(['*', '.']);
    clause
        .parse()
        .or_else(|_| format!("{stem}.*").parse())
        .or_else(|_| stem.parse())
        .ok()
}

/// The parts of a comma-separated list, trimmed, without the empty ones.
pub fn commas(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', '\n'])
        .map(str::trim)
        .filter(|part| !part.is_empty())
}

pub fn without_comment(line: &str) -> &str {
    pattern!(r"(^|\s)#")
        .find(line)
        .map_or(line, |comment| &line[..comment.start()])
        .trim()
}

fn is_marker(marker: &str) -> bool {
    // The line goes into a file of requirements, where these would start an address, an option or a
    // variable.
    let could_escape = marker.contains(['@', '\\', '$']) || marker.contains("--");
    !could_escape && marker.len() <= MAX_MARKER_BYTES && MarkerTree::from_str(marker).is_ok()
}
