//! A source's licence, and whether the user allows it.

mod choice;
mod declared;
#[cfg(test)]
mod tests;
mod texts;

use std::collections::BTreeSet;

use anyhow::Result;
use spdx::{Expression, ParseMode};

use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::base::tree::Tree;

/// Stands for terms that match no known licence. No allow-list admits it.
const UNKNOWN: &str = "LicenseRef-unknown";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct License {
    /// An SPDX expression. None when the source states no licence.
    pub expression: Option<String>,
    /// The licence and notice files in the tree.
    pub files: Vec<String>,
}

/// Every licence that the texts or the metadata name applies, unless the project offers a choice
/// among some.
pub fn detect(tree: &Tree) -> License {
    let files: Vec<_> = tree
        .paths()
        .filter(|path| texts::is_legal_file(path))
        .map(str::to_owned)
        .collect();
    let declared = declared::read(tree);
    let mut terms = BTreeSet::new();
    let mut named = BTreeSet::new();
    let mut found = texts::identify_bundled(tree, &files);
    if let Some(choice) = offered_choice(tree, &files, &declared) {
        // A declared expression of several licences is the project's exact word, and beats its
        // prose.
        if declared
            .expressions
            .iter()
            .all(|expression| expression.requirements().count() == 1)
        {
            terms.insert(Vec::from_iter(choice.offered.clone()).join(" OR "));
            named.extend(choice.offered.iter().map(|id| family(id)));
            // Bundled code is not part of the offer, even under one of the same licences.
            terms.extend(found.iter().cloned());
        } else {
            found.extend(choice.offered);
        }
        found.extend(choice.besides);
    } else {
        found.extend(texts::identify_own(tree, &files));
        found.extend(
            declared
                .texts
                .iter()
                .flat_map(|text| texts::licenses_in(text)),
        );
    }
    for expression in declared.expressions {
        let ids: BTreeSet<_> = expression
            .requirements()
            .map(|each| family(&each.req.license.to_string()))
            .collect();
        if !ids.is_subset(&named) {
            terms.insert(expression.to_string());
            named.extend(ids);
        }
    }
    for id in found.into_iter().chain(declared.hints) {
        // A classifier such as `GPL` has no version, so any version of that licence accounts for
        // it.
        let unversioned = id
            .strip_prefix("LicenseRef-")
            .map(|name| format!("{}-", name.to_lowercase()));
        let is_covered =
            unversioned.is_some_and(|start| named.iter().any(|name| name.starts_with(&start)));
        if !is_covered && named.insert(family(&id)) {
            terms.insert(id);
        }
    }
    let grouped = |term: &String| {
        if terms.len() > 1 && term.contains(" OR ") {
            format!("({term})")
        } else {
            term.clone()
        }
    };
    let expression = terms
        .iter()
        .map(grouped)
        .reduce(|all, term| format!("{all} AND {term}"));
    License { expression, files }
}

fn offered_choice(
    tree: &Tree,
    files: &[String],
    declared: &declared::Declared,
) -> Option<choice::Choice> {
    let own = [texts::own_texts(tree, files), declared.texts.clone()].concat();
    let may_state_terms =
        |path: &&str| pattern!(r"(?i)^(readme|copyright|notice)(\.\w+)?$").is_match(path);
    let mut elsewhere: Vec<_> = tree
        .paths()
        .filter(may_state_terms)
        .filter_map(|path| tree.text(path))
        .collect();
    elsewhere.extend(declared.phrases.iter().cloned());
    choice::find(&own, &elsewhere)
}

pub fn check(license: &License, allowed: &[String]) -> Result<()> {
    const OWN_COPY: &str =
        "download the source and name its folder, if you have the right to use it";
    let Some(text) = &license.expression else {
        fail!(
            Unsuitable,
            "no licence was found, and `[source] licenses` in pipeline.toml requires one; \
             {OWN_COPY}"
        );
    };
    let admits = |wanted: &spdx::LicenseReq| {
        wanted
            .license
            .id()
            .is_some_and(|id| allowed.iter().any(|name| family(name) == family(id.name)))
    };
    if Expression::parse_mode(text, ParseMode::LAX)
        .is_ok_and(|expression| expression.evaluate(admits))
    {
        return Ok(());
    }
    if text.contains("LicenseRef-") {
        fail!(
            Unsuitable,
            "the licence {text} has terms that `[source] licenses` in pipeline.toml cannot name; \
             {OWN_COPY}"
        );
    }
    fail!(
        Unsuitable,
        "the licence {text} is not allowed; \
         add it to `[source] licenses` in pipeline.toml to accept it"
    )
}

/// An id without what a licence's text cannot show: whether later versions may be used too.
fn family(id: &str) -> String {
    id.to_lowercase()
        .trim_end_matches('+')
        .trim_end_matches("-only")
        .trim_end_matches("-or-later")
        .to_owned()
}
