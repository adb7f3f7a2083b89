//! What to look for, in GitHub's search syntax.

use jiff::civil::Date;

use super::github::Repository;
use crate::base::text::pattern;
use crate::source::license;
use crate::source::license::License;

/// GitHub's label for a licence file that it does not recognise.
const UNRECOGNISED: &str = "NOASSERTION";

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Preset {
    /// Installable packages
    Library,
    /// Web services
    Backend,
}

pub struct Filters {
    pub preset: Option<Preset>,
    pub words: Vec<String>,
    pub language: String,
    /// A repository needs any one of these topics, and any one of the licences.
    pub topics: Vec<String>,
    pub licenses: Vec<String>,
    /// The licences that `run` accepts, for when `licenses` is empty.
    pub allowed: Vec<String>,
    pub min_stars: u64,
    pub max_stars: Option<u64>,
    pub max_megabytes: u64,
    pub created_since: Option<Date>,
    pub created_before: Option<Date>,
    pub pushed_since: Option<Date>,
    pub pushed_before: Option<Date>,
}

impl Filters {
    /// One search for each topic and licence, since GitHub joins qualifiers with "and". It leaves
    /// forks out by itself.
    pub fn searches(&self) -> Vec<String> {
        let mut terms = self.words.clone();
        if self.preset == Some(Preset::Library) && terms.is_empty() {
            terms.extend(
                install_command(&self.language).map(|command| format!("\"{command}\" in:readme")),
            );
        }
        terms.push(format!("language:{}", self.language));
        terms.push(format!(
            "size:<={} archived:false",
            self.max_megabytes.saturating_mul(1024)
        ));
        terms.extend(match (self.pushed_since, self.pushed_before) {
            (Some(since), Some(before)) => Some(format!(
                "pushed:{since}..{}",
                before.yesterday().unwrap_or(before)
            )),
            (Some(since), None) => Some(format!("pushed:>={since}")),
            (None, before) => before.map(|before| format!("pushed:<{before}")),
        });
        let topics = match self.preset {
            Some(Preset::Backend) if self.topics.is_empty() => {
                ["rest-api", "backend", "api-server"].map(Into::into).into()
            }
            _ => self.topics.clone(),
        };
        let licenses = self
            .licenses
            .iter()
            .map(|id| pattern!("-only$|-or-later$").replace(id, "").into())
            .collect();
        let mut searches = vec![terms.join(" ")];
        for (qualifier, values) in [("topic", topics), ("license", licenses)] {
            let with = |search: &String| -> Vec<_> {
                values
                    .iter()
                    .map(|value| format!("{search} {qualifier}:{}", value.to_lowercase()))
                    .collect()
            };
            if !values.is_empty() {
                searches = searches.iter().flat_map(with).collect();
            }
        }
        searches
    }

    /// The repository's licence label, unless it is of no use.
    pub(super) fn admits(&self, repository: &Repository) -> Option<String> {
        let label = repository
            .license
            .as_ref()?
            .spdx_id
            .clone()
            .unwrap_or_else(|| UNRECOGNISED.into());
        let found = License {
            expression: Some(label.clone()),
            files: Vec::new(),
        };
        let allowed = if self.licenses.is_empty() {
            &self.allowed
        } else {
            &self.licenses
        };
        let may_be_allowed = label == UNRECOGNISED || license::check(&found, allowed).is_ok();
        let lessons =
            pattern!(r"(?i)\b(awesome|tutorials?|courses?|cheat-?sheets?|interviews?|leetcode)\b");
        let is_lesson = || {
            repository
                .topics
                .iter()
                .chain([&repository.full_name])
                .any(|name| lessons.is_match(name))
        };
        let is_project =
            !(repository.fork || repository.archived || self.preset.is_some() && is_lesson());
        (may_be_allowed && is_project).then(|| label.replace(char::is_control, " "))
    }
}

fn install_command(language: &str) -> Option<&'static str> {
    match &*language.to_lowercase() {
        "python" => Some("pip install"),
        "javascript" | "typescript" => Some("npm install"),
        "rust" => Some("docs.rs"),
        _ => None,
    }
}
