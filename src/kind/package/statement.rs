//! The specification of a package, written from its code and its documents.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::documents::Document;
use super::draft::{Extracted, TABLES};
use super::{Reference, Scope};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config::requirement::requirement_name;
use crate::copies::search::Finder;
use crate::language::introduction::{Feature, Place};
use crate::language::python::baseline::Exports;
use crate::language::python::environment::backends;
use crate::language::python::guide::{Chapter, Guide};
use crate::language::python::solved;
use crate::task::Statement;

pub(super) struct Specification<'e, 'a> {
    extracted: &'e Extracted<'a>,
    guide: Guide<'e>,
    chapters: Vec<Chapter>,
    documents: Vec<Document>,
}

impl<'e, 'a> Specification<'e, 'a> {
    pub fn new(extracted: &'e Extracted<'a>, exports: &Exports) -> Self {
        let Extracted {
            reference,
            code,
            reached,
            ..
        } = extracted;
        let guide = Guide::new(
            code,
            &reference.test_files,
            reached,
            exports,
            extracted.scope == Scope::WholeLibrary,
        );
        let mut chapters = guide.chapters(exports, &reference.environment.recipe.import_roots);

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

    /// The feature's name and a few words on it, without the name of the library that it is from.
    fn subject(&self) -> String {
        let Extracted { original, cut, .. } = self.extracted;
        let chapters = self.chapters.iter();
        let place = |path: &str| {
            let place = original.project.place(path);
            let name = place.name.rsplit('.').next().unwrap_or_default().to_owned();
            Place { name, ..place }
        };
        let feature = Feature {
            graph: &original.units.graph,
            cut,
            tree: original.project.tree(),
            objects: chapters.flat_map(|chapter| &chapter.objects).collect(),
            place: &place,
            finder: &Finder::new([]),
        };
        let subject = feature.introduction().subject;
        let subject = original.disguised(&subject, &self.extracted.reference.package.name);
        // The title names a package already, and the library's own name is gone.
        let label = pattern!(r"^the (module|package|core of) (`agent_code`(: |, around ))?");
        label.replace(&subject, "").into_owned()
    }

    pub fn statement(&self, workspace: &Tree) -> Result<Statement<'a>> {
        let Extracted {
            original,
            scope,
            reference,
            ..
        } = self.extracted;
        let Reference {
            package,
            environment,
            files,
            ..
        } = reference;
        let settings = original.project.mining.settings;
        let title = match scope {
            Scope::WholeLibrary => format!("Write the library `{}`", package.name),
            Scope::OneFeature => format!("Write a package for {}", self.subject()),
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
            "is_trimmed": self.extracted.is_trimmed,
            "summary": original.declared.summary,
            "package": package,
            "python": environment.recipe.python,
            "dependencies": environment.lock,
            "backends": backends,
            "backends_folder": crate::environment::BACKENDS,
            "data": describe_data(&files.filter(|path| !path.ends_with(".py"))),
            "given": Vec::from_iter(reference.given.paths()),
            "tables": workspace.contains(TABLES).then_some(TABLES),
            "skeleton": settings.package.skeleton,
            "layout": self.guide.layout(),
            "chapters": self.chapters,
            "documents": self.documents,
        });
        original
            .project
            .statement(title, &original.template, values)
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
