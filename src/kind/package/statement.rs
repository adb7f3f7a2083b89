//! The specification of a package, written from its code, its documents and the calls that its tests make.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::documents::Document;
use super::draft::{Reference, TABLES};
use super::{Original, checklist};
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config::KindName;
use crate::config::requirement::requirement_name;
use crate::copies::search::Finder;
use crate::kind::proof::{Facts, TESTS_PER_ANSWERED};
use crate::language::python::baseline::Observed;
use crate::language::python::code::Code;
use crate::language::python::environment::backends;
use crate::language::python::extract::Reached;
use crate::language::python::guide::{Chapter, Guide};
use crate::language::python::{describe, solved};

pub struct Specification<'a> {
    original: &'a Original<'a>,
    kind: KindName,
    reference: &'a Reference<'a>,
    guide: Guide<'a>,
    chapters: Vec<Chapter>,
    documents: Vec<Document>,
}

impl<'a> Specification<'a> {
    pub fn new(
        original: &'a Original<'a>,
        kind: KindName,
        reference: &'a Reference<'a>,
        (code, reached): (&'a Code, &'a [Reached]),
        documents: &[Document],
        observed: &Observed,
    ) -> Self {
        let guide = Guide::new(code, &reference.test_files, reached, observed, kind == KindName::Library);
        let examples = (original.ground.settings.statement.examples, reference.ids.len() / TESTS_PER_ANSWERED);
        let mut chapters = guide.chapters(observed, &reference.environment.recipe.import_roots, examples);
        // Documents and docstrings like to show how a function could be written.
        let finder = Finder::new(solved::all_bodies(&reference.files.filter(|path| path.ends_with(".py"))));
        for chapter in &mut chapters {
            let texts = chapter.objects.iter_mut().map(|object| &mut object.code).chain(&mut chapter.about);
            texts.for_each(|text| *text = finder.without_copies(text));
        }
        let sealed = |it: &Document| Document { path: it.path.clone(), text: finder.without_copies(&it.text) };
        Self { original, kind, reference, guide, chapters, documents: documents.iter().map(sealed).collect() }
    }

    pub fn tables(&self) -> String {
        self.guide.tables(&self.reference.environment.recipe.import_roots)
    }

    /// The top-level functions of which the agent learns the signature and no more.
    pub fn unexplained<'c>(&self, code: &'c Code) -> BTreeSet<&'c str> {
        let objects = || self.chapters.iter().flat_map(|chapter| &chapter.objects);
        let texts = objects().flat_map(|it| &it.examples).chain(self.chapters.iter().flat_map(|it| &it.about));
        let texts = texts.chain(self.documents.iter().map(|it| &it.text));
        let mut explained: BTreeSet<_> =
            texts.flat_map(|it| pattern!(r"\w+").find_iter(it)).map(|it| it.as_str()).collect();
        let pieces = || code.pieces().map(|(_, piece)| piece);
        explained.extend(pieces().filter(|it| it.docstring.is_some()).map(|it| it.name.as_str()));
        let stated: BTreeSet<_> = objects().map(|it| it.name.as_str()).collect();
        pieces().map(|it| it.name.as_str()).filter(|name| stated.contains(name) && !explained.contains(name)).collect()
    }

    /// The title and the text.
    pub fn render(&self, workspace: &Tree, facts: &Facts) -> Result<(String, String)> {
        let (Reference { package, environment, files, .. }, settings) = (self.reference, self.original.ground.settings);
        let title = match self.kind {
            KindName::Library => format!("Write the library `{}`", package.name),
            _ => {
                format!("Write a package with {}", describe::headline(self.chapters.iter().flat_map(|it| &it.objects)))
            }
        };
        let locked: Vec<_> = environment.backends.iter().filter_map(|line| requirement_name(line)).collect();
        let offered =
            backends::BACKENDS.iter().map(|(name, _)| name).filter(|name| locked.iter().any(|it| it == *name));
        let has_checklist = settings.tests.hide && facts.are_gathered;
        let text = self.original.ground.state(
            &self.original.template,
            facts,
            json!({
                "title": title,
                "library": self.kind == KindName::Library,
                "summary": self.original.declared.summary,
                "package": package,
                "python": environment.recipe.python,
                "dependencies": environment.lock,
                "backends": offered.collect::<Vec<_>>(),
                "backends_folder": crate::environment::BACKENDS,
                "data": describe_data(&files.filter(|path| !path.ends_with(".py"))),
                "tables": workspace.contains(TABLES).then_some(TABLES),
                "skeleton": settings.package.skeleton,
                "layout": self.guide.layout(),
                "chapters": self.chapters,
                "checklist": has_checklist.then(|| checklist::lines(&self.reference.test_files, &self.reference.ids)),
                "documents": self.documents,
            }),
        )?;
        Ok((title, text))
    }
}

/// The files or, if they are many, their folders.
fn describe_data(data: &Tree) -> Vec<&str> {
    const MAX_LISTED: usize = 12;
    let mut paths: Vec<_> = data.paths().collect();
    while paths.len() > MAX_LISTED {
        let depth = paths.iter().map(|path| path.matches('/').count()).max().unwrap_or_default();
        let deepest = paths.iter_mut().filter(|path| path.matches('/').count() == depth);
        deepest.for_each(|path| *path = path.rsplit_once('/').map_or("", |split| split.0));
        paths.sort_unstable();
        paths.dedup();
    }
    paths
}
