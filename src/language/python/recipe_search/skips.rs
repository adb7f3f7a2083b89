//! A test that skips for want of an extra guards nothing, so the extras that end skips are
//! installed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Attempt, RecipeSearch, Step, adding};
use crate::base::text::pattern;
use crate::config::requirement::requirement_name;
use crate::language::python::declared;
use crate::language::python::declared::provides;
use crate::language::python::environment::Prepared;

/// The distributions that each extra brings.
type Extras = BTreeMap<String, BTreeSet<String>>;

impl<'m> RecipeSearch<'_, 'm> {
    /// Makes at most `budget` attempts.
    pub(super) fn end_skips(&self, mut best: Attempt<'m>, budget: usize) -> Result<Attempt<'m>> {
        let mut tried = Vec::new();
        let given = &self.settings.environment;
        while tried.len() < budget && !given.is_chosen("extras") && !given.is_chosen("requirements")
        {
            let (Ok(prepared), Some(Ok(survey))) = (&best.prepared, &best.survey) else {
                break;
            };
            let is_imported = |name: &str| declared::is_imported(&prepared.tree, name);
            let wanted = wanted(&uninstalled(prepared), &survey.skips, &is_imported);
            // Try all wanted packages at once, and then each alone, in case one of them breaks the
            // install.
            let mut groups = [&wanted[..]]
                .into_iter()
                .chain(wanted.chunks(1))
                .filter(|group| !group.is_empty());
            let Some(group) = groups.find(|group| !tried.contains(&group.to_vec())) else {
                break;
            };
            tried.push(group.to_vec());

            let extras = prepared
                .extras
                .iter()
                .chain(group.iter().map(|(extra, _)| extra));
            let (_, reason) = &group[0];
            let mut step = Step::new("skipped for an extra", reason, adding("extras", extras));
            let skips = survey.skips.len();
            let attempt = self.attempt(best.given.changed(&step.change)?, &|| Ok(()))?;
            let skips_less =
                matches!(&attempt.survey, Some(Ok(survey)) if survey.skips.len() < skips);
            step.helped = skips_less && attempt.passed() >= best.passed();
            if step.helped {
                best = attempt;
            }
            self.progress.repaired(step);
        }
        Ok(best)
    }
}

/// The project's extras, each with those of its distributions that the environment lacks.
fn uninstalled(prepared: &Prepared) -> Extras {
    let installed: BTreeSet<_> = prepared
        .environment
        .lock
        .iter()
        .filter_map(|line| requirement_name(line))
        .collect();
    let files = prepared
        .registration
        .paths()
        .filter(|path| path.ends_with("/METADATA"));
    let metadata: String = files
        .filter_map(|path| prepared.registration.text(path))
        .collect();
    let mut extras = Extras::new();
    for found in pattern!(r#"(?m)^Requires-Dist: *([\w.-]+).*\bextra *== *["']([\w.-]+)["']"#)
        .captures_iter(&metadata)
    {
        let Some(name) = requirement_name(&found[1]).filter(|name| !installed.contains(name))
        else {
            continue;
        };
        if !prepared.extras.iter().any(|extra| *extra == found[2]) {
            extras.entry(found[2].to_owned()).or_default().insert(name);
        }
    }
    extras
}

/// The extras that may end some of the skips, each with one such reason.
fn wanted(
    extras: &Extras,
    reasons: &[String],
    is_imported: &dyn Fn(&str) -> bool,
) -> Vec<(String, String)> {
    let mut wanted = BTreeMap::new();
    let mut vague = None;
    for reason in BTreeSet::from_iter(reasons) {
        let lower_case = reason.to_lowercase();
        let words: Vec<_> = pattern!(r"[\w-]+")
            .find_iter(&lower_case)
            .map(|word| word.as_str())
            .collect();
        let is_named = |(extra, names): &(&String, &BTreeSet<String>)| {
            let gives = |word: &str| {
                names
                    .iter()
                    .any(|name| provides(name, word) || name.ends_with(&format!("-{word}")))
            };
            words
                .iter()
                .any(|word| gives(word) || word == extra && !is_of_developers(extra))
        };
        // An extra such as `all` holds the others.
        match extras
            .iter()
            .filter(is_named)
            .min_by_key(|(_, names)| names.len())
        {
            Some((extra, _)) => {
                wanted
                    .entry(extra.clone())
                    .or_insert_with(|| reason.clone());
            }
            None if may_want_a_package(&lower_case) => vague = Some(reason),
            None => {}
        }
    }
    if let Some(reason) = vague {
        let used = extras.iter().filter(|(extra, names)| {
            !is_of_developers(extra) && names.iter().any(|name| is_imported(name))
        });
        for (extra, _) in used {
            wanted
                .entry(extra.clone())
                .or_insert_with(|| reason.clone());
        }
    }
    wanted.into_iter().collect()
}

fn is_of_developers(extra: &str) -> bool {
    pattern!(r"^(all|full|complete|dev\w*|docs?|lint\w*|typ\w+|tests?|testing|bench\w*)$")
        .is_match(extra)
}

fn may_want_a_package(reason: &str) -> bool {
    let is_about_the_machine =
        pattern!(r"windows|win32|mac|darwin|pypy|python ?[<>=\d]|platform|network|root|slow");
    let lacks = pattern!(
        r"install|import|requir|need|missing|available|not found|without|\bno \w+|extra|optional"
    );
    lacks.is_match(reason) && !is_about_the_machine.is_match(reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wanted_for(reason: &str) -> Vec<String> {
        let extras = [
            ("all", &["pyyaml", "maker-fast", "sphinx"][..]),
            ("docs", &["sphinx"]),
            ("speed", &["maker-fast"]),
        ];
        let extras = extras.into_iter().chain([("formats", &["pyyaml"][..])]);
        let extras = extras
            .map(|(extra, names)| {
                (
                    extra.into(),
                    names.iter().map(|&name| name.into()).collect(),
                )
            })
            .collect();
        wanted(&extras, &[reason.into()], &|name| name != "pyyaml")
            .into_iter()
            .map(|(extra, _)| extra)
            .collect()
    }

    #[test]
    fn the_smallest_extra_that_a_skip_names_is_wanted() {
        assert_eq!(
            wanted_for("could not import 'yaml': No module named 'yaml'"),
            ["formats"]
        );
        assert_eq!(wanted_for("No module named 'fast'"), ["speed"]);
        assert_eq!(
            wanted_for("install calc[formats] for all of this"),
            ["formats"]
        );
    }

    #[test]
    fn a_vague_skip_asks_for_what_the_code_imports_and_one_for_the_platform_for_nothing() {
        assert_eq!(wanted_for("the backend is not available"), ["speed"]);
        assert_eq!(wanted_for("requires Windows"), [""; 0]);
    }
}
