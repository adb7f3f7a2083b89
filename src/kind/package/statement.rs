//! The specification of a package, written from its code, its documents and the calls that its
//! tests make.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::documents::Document;
use super::draft::{Extracted, TABLES};
use super::{Reference, Scope, checklist};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config::requirement::requirement_name;
use crate::copies::search::Finder;
use crate::language::python::baseline::Observed;
use crate::language::python::environment::backends;
use crate::language::python::guide::{Chapter, Guide};
use crate::language::python::project::TESTS_PER_ANSWERED;
use crate::language::python::{describe, solved};
use crate::task::Statement;

pub(super) struct Specification<'e, 'a> {
    extracted: &'e Extracted<'a>,
    guide: Guide<'e>,
    chapters: Vec<Chapter>,
    documents: Vec<Document>,
}

impl<'e, 'a> Specification<'e, 'a> {
    pub fn new(extracted: &'e Extracted<'a>, observed: &Observed) -> Self {
        let Extracted {
            reference,
            code,
            reached,
            ..
        } = extracted;
        let settings = extracted.original.project.mining.settings;
        let guide = Guide::new(
            code,
            &reference.test_files,
            reached,
            observed,
            extracted.scope == Scope::WholeLibrary,
        );
        let examples = (
            settings.statement.examples,
            extracted.ids.len() / TESTS_PER_ANSWERED,
        );
        let mut chapters = guide.chapters(
            observed,
            &reference.environment.recipe.import_roots,
            examples,
        );

        // Documents and docstrings like to show how a function could be written.
        let finder = Finder::new(solved::all_bodies(
            &reference.files.filter(|path| path.ends_with(".py")),
        ));
        for chapter in &mut chapters {
            for text in chapter
                .objects
                .iter_mut()
                .map(|object| &mut object.code)
                .chain(&mut chapter.about)
            {
                *text = finder.without_copies(text);
            }
        }
        let sealed = |document: &Document| Document {
            path: document.path.clone(),
            text: finder.without_copies(&document.text),
        };
        Self {
            extracted,
            guide,
            chapters,
            documents: extracted.documents.iter().map(sealed).collect(),
        }
    }

    pub fn tables(&self) -> String {
        self.guide
            .tables(&self.extracted.reference.environment.recipe.import_roots)
    }

    /// The top-level functions of which the agent learns the signature and no more.
    pub fn unexplained(&self) -> BTreeSet<&'e str> {
        let objects = || self.chapters.iter().flat_map(|chapter| &chapter.objects);
        let pieces = || self.extracted.code.pieces().map(|(_, piece)| piece);
        let examples = objects().flat_map(|object| &object.examples);
        let introductions = self.chapters.iter().flat_map(|chapter| &chapter.about);
        let texts = examples
            .chain(introductions)
            .chain(self.documents.iter().map(|document| &document.text));

        let mut explained: BTreeSet<_> = texts
            .flat_map(|text| pattern!(r"\w+").find_iter(text))
            .map(|word| word.as_str())
            .collect();
        explained.extend(
            pieces()
                .filter(|piece| piece.docstring.is_some())
                .map(|piece| piece.name.as_str()),
        );
        let stated: BTreeSet<_> = objects().map(|object| object.name.as_str()).collect();
        pieces()
            .map(|piece| piece.name.as_str())
            .filter(|name| stated.contains(name) && !explained.contains(name))
            .collect()
    }

    pub fn statement(&self, workspace: &Tree) -> Result<Statement<'a>> {
        let Extracted {
            original,
            scope,
            reference,
            ids,
            ..
        } = self.extracted;
        let Reference {
            package,
            environment,
            files,
            test_files,
            ..
        } = reference;
        let settings = original.project.mining.settings;
        let title = match scope {
            Scope::WholeLibrary => format!("Write the library `{}`", package.name),
            Scope::OneFeature => {
                let objects = self.chapters.iter().flat_map(|chapter| &chapter.objects);
                format!("Write a package with {}", describe::headline(objects))
            }
        };
        let locked: BTreeSet<_> = environment
            .backends
            .iter()
            .filter_map(|line| requirement_name(line))
            .collect();
        let backends: Vec<_> = backends::BACKENDS
            .iter()
            .map(|(name, _)| name)
            .filter(|name| locked.contains(**name))
            .collect();
        let values = json!({
            "library": *scope == Scope::WholeLibrary,
            "summary": original.declared.summary,
            "package": package,
            "python": environment.recipe.python,
            "dependencies": environment.lock,
            "backends": backends,
            "backends_folder": crate::environment::BACKENDS,
            "data": describe_data(&files.filter(|path| !path.ends_with(".py"))),
            "tables": workspace.contains(TABLES).then_some(TABLES),
            "skeleton": settings.package.skeleton,
            "layout": self.guide.layout(),
            "chapters": self.chapters,
            "documents": self.documents,
        });
        let checklist = settings
            .tests
            .hide
            .then(|| checklist::lines(test_files, ids));
        let statement = original
            .project
            .statement(title, &original.template, values)?;
        Ok(statement.with_value_quoting_tests("checklist", json!(checklist)))
    }
}

/// The files or, if they are many, their folders.
fn describe_data(data: &Tree) -> Vec<&str> {
    const MAX_LISTED: usize = 12;
    let mut paths: Vec<_> = data.paths().collect();
    while paths.len() > MAX_LISTED {
        let depth = paths
            .iter()
            .map(|path| path.matches('/').count())
            .max()
            .unwrap_or_default();
        let deepest = paths
            .iter_mut()
            .filter(|path| path.matches('/').count() == depth);
        for path in deepest {
            *path = path.rsplit_once('/').map_or("", |split| split.0);
        }
        paths.sort_unstable();
        paths.dedup();
    }
    paths
}
