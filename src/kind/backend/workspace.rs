//! The agent's files: the service without a group's code, its tests, any copy of it, or for
//! `deploy` its container files.

use std::collections::BTreeSet;

use anyhow::Result;
use regex::Regex;

use super::{ExploredService, Group};
use crate::base::code_files;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::copies::search;
use crate::copies::search::Finder;
use crate::grading::scenarios::is_container_file;
use crate::language::syntax;
use crate::language::syntax::mask;

impl ExploredService<'_> {
    pub(super) fn workspace(&self, group: &Group, is_deployed: bool) -> Result<Tree> {
        let code = &self.project.code;
        let mut tree = mask::mask(&self.running.tree, code, &group.functions)?;
        let subject = self.signs_of(group)?;
        let is_hidden = |path: &str| {
            self.mining.settings.tests.hide
                && syntax::is_test(path)
                && tree.text(path).is_some_and(|text| subject.is_match(&text))
        };
        tree =
            tree.filter(|path| !(is_hidden(path) || is_deployed && is_container_file(&tree, path)));

        // A file that the service never runs is a build's output, or the source of a bundle.
        let steps = self
            .survey
            .scenarios
            .iter()
            .flat_map(|scenario| &scenario.steps);
        let marks = steps
            .flat_map(|step| &step.marks)
            .chain(&self.survey.common)
            .filter(|&&mark| mark < code.functions.len());
        let running: BTreeSet<_> = marks
            .map(|&function| code.file_of(function).path.as_str())
            .collect();
        let masked: BTreeSet<_> = group
            .functions
            .keys()
            .map(|&function| stem(&code.file_of(function).path))
            .collect();
        let is_output = |path: &str| {
            pattern!(r"^(dist|build|out|target|bin|obj)/").is_match(path)
                && masked.contains(&stem(path))
        };
        tree = tree.filter(|path| running.contains(path) || !is_output(path));
        tree = tree.filter(|path| !tree.bytes(path).is_some_and(search::is_unsearchable));
        let finder = Finder::new(group.functions.keys().map(|&function| code.body(function)));
        for leak in finder
            .search(&tree)
            .into_iter()
            .filter(|copy| !running.contains(&*copy.path))
        {
            match tree
                .text(&leak.path)
                .filter(|_| !code_files::is_code(&leak.path) && leak.span.is_some())
            {
                Some(text) => tree.put(leak.path, finder.without_copies(&text)),
                None => tree.remove(&leak.path),
            }
        }
        Ok(tree)
    }

    /// A pattern that finds the group's tests: by one of its paths, or the name of a masked
    /// function.
    fn signs_of(&self, group: &Group) -> Result<Regex> {
        let path = |endpoint: &String| {
            let path = telling_path(endpoint);
            let parts: Vec<_> = pattern!(r"\{\w+\}")
                .split(path)
                .map(regex::escape)
                .collect();
            format!(
                r#"{}(/?["'`?]|$)"#,
                parts.join(r#"(?:[^/\s]+|["'`] ?\+.*)"#)
            )
        };
        let names = group
            .functions
            .keys()
            .map(|&function| &self.project.code.functions[function].name)
            .filter(|name| name.len() > 7);
        let names = names.map(|name| format!(r"\b{}\b", regex::escape(name).replace('_', "[_-]")));
        let signs: Vec<_> = group
            .endpoints
            .iter()
            .map(path)
            .filter(|sign| sign.starts_with('/'))
            .chain(names)
            .collect();
        let files = group
            .handlers
            .iter()
            .map(|&handler| stem(&self.project.code.file_of(handler).path));
        let modules = files.map(|module| format!(r#"["']{}[:-]"#, regex::escape(module)));
        Ok(Regex::new(
            &signs
                .into_iter()
                .chain(modules)
                .collect::<Vec<_>>()
                .join("|"),
        )?)
    }
}

/// Tests often keep the common prefix in a constant.
fn telling_path(endpoint: &str) -> &str {
    let path = endpoint
        .split_once(' ')
        .map_or("", |split| split.1)
        .trim_end_matches('/');
    path.strip_prefix("/api")
        .filter(|rest| rest.is_empty() || rest.starts_with('/'))
        .unwrap_or(path)
}

/// A file's name up to its first dot.
fn stem(path: &str) -> &str {
    path.rsplit('/')
        .next()
        .unwrap_or_default()
        .split('.')
        .next()
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_segment_is_a_prefix() {
        let endpoints = [
            "GET /api/notes/",
            "GET /api-keys",
            "GET /api/api-keys",
            "GET /api",
        ];
        assert_eq!(
            endpoints.map(telling_path),
            ["/notes", "/api-keys", "/api-keys", ""]
        );
    }
}
