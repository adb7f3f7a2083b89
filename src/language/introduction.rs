//! The title of a feature and the opening of its statement, in the project's own words.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::interfaces::Object;
use super::manual::{self, Passage, Sought};
use crate::base::text;
use crate::base::tree::Tree;
use crate::copies::search::Finder;
use crate::graph::{Cut, Graph, Kin, Need, Role, Theme};

const MAX_USERS: usize = 6;

/// A cut, and what its language has read of it.
pub struct Feature<'a> {
    pub graph: &'a Graph,
    pub cut: &'a Cut,
    /// The project before the cut.
    pub tree: &'a Tree,
    /// The interfaces that the statement gives.
    pub objects: Vec<&'a Object>,
    /// The name under which a file or a folder is imported, and the text that opens it.
    pub place: &'a dyn Fn(&str) -> Place,
    /// Finds copies of the solution.
    pub finder: &'a Finder,
}

pub struct Place {
    pub name: String,
    pub docstring: Option<String>,
}

#[derive(Serialize)]
pub struct Introduction {
    /// The feature's name, and mostly a few words on it.
    pub subject: String,
    pub passages: Vec<Passage>,
    /// The code that stays, and that calls the feature.
    pub users: Vec<String>,
}

impl Feature<'_> {
    pub fn introduction(&self) -> Introduction {
        let path = self.path();
        let place = path.map(self.place);
        let name = self.cut.theme.name(self.graph);
        let sought = Sought {
            topic: &name,
            module: place.as_ref().map(|place| place.name.as_str()),
            names: self.public_names(),
        };
        let section = manual::section_on(self.tree, &sought);
        let heading = section.as_ref().and_then(|section| section.heading.clone());
        let own = self.own_passage(&name);

        let summary = place.as_ref().and_then(|place| place.docstring.as_deref());
        let summary = summary.and_then(manual::first_sentence);
        let subject = self.subject(&name, place.as_ref(), heading, summary);
        let found = section.and_then(|section| section.passage).into_iter();
        let mut passages: Vec<_> = own.into_iter().chain(found).collect();
        passages.extend(manual::news_of(self.tree, &sought));
        for passage in &mut passages {
            (passage.paragraphs).retain(|text| self.finder.without_copies(text) == *text);
        }
        passages.retain(|passage| !passage.paragraphs.is_empty());
        Introduction {
            subject,
            passages,
            users: self.users(),
        }
    }

    /// The file or the folder that the feature is the whole of.
    fn path(&self) -> Option<&str> {
        match &self.cut.theme {
            Theme::File(unit) => Some(&self.graph.units[*unit].file),
            Theme::Folder(path) => Some(path),
            _ => None,
        }
    }

    /// The opening of the feature's module, or of one that is about it among other things.
    fn own_passage(&self, name: &str) -> Option<Passage> {
        let path = match &self.cut.theme {
            Theme::Object(unit, _) => &self.graph.units[*unit].file,
            _ => self.path()?,
        };
        let docstring = (self.place)(path).docstring?;
        let is_about_it = self.path().is_some() || text::words(&docstring).contains(name);
        Passage::of(path, &docstring).filter(|_| is_about_it)
    }

    /// `heading` is the manual's for the feature, and `summary` that of its module.
    fn subject(
        &self,
        name: &str,
        place: Option<&Place>,
        heading: Option<String>,
        summary: Option<String>,
    ) -> String {
        let module = place.map_or("", |place| &place.name);
        let (label, own_summary) = match &self.cut.theme {
            Theme::Object(_, Kin::None) => (format!("`{name}`"), self.summary_of(name)),
            Theme::Object(_, Kin::Subclasses) => (
                format!("`{name}` and its subclasses"),
                self.summary_of(name),
            ),
            Theme::Object(unit, Kin::Relatives) => match self.common_base(*unit) {
                // What one of them does would not describe the others.
                Some(base) => (format!("`{name}` and other subclasses of `{base}`"), None),
                None => (format!("`{name}` and its variants"), self.summary_of(name)),
            },
            Theme::Member(_) => (format!("`{name}`"), self.summary_of(name)),
            Theme::File(unit) if self.graph.units[*unit].file.ends_with("/__init__.py") => {
                (format!("the core of `{module}`"), None)
            }
            Theme::File(_) => (format!("the module `{module}`"), None),
            Theme::Folder(_) => (format!("the package `{module}`"), None),
            Theme::Tests { .. } | Theme::Project => (manual::in_words(name), None),
        };
        let says_more = |gloss: &String| {
            let words = manual::in_words(gloss);
            let known = manual::in_words(&format!("{label} module package class the welcome to"));
            words
                .split(' ')
                .any(|word| !known.contains(word.trim_end_matches('s')))
        };
        let glosses = [own_summary, heading, summary].into_iter().flatten();
        match glosses
            .map(|text| manual::gloss(&text, name))
            .find(says_more)
        {
            Some(gloss) => format!("{label}: {gloss}"),
            None => match &self.cut.theme {
                Theme::Object(unit, _) | Theme::Member(unit) => {
                    let home = (self.place)(&self.graph.units[*unit].file);
                    format!("{label} in `{}`", home.name)
                }
                _ => match self.centre() {
                    Some(centre) => format!("{label}, around `{centre}`"),
                    None => label,
                },
            },
        }
    }

    /// The class that this unit's class derives from, if most of the feature does too.
    fn common_base(&self, unit: usize) -> Option<&String> {
        let units = &self.graph.units;
        units[unit].bases.iter().find(|base| {
            let derives = |other: &&usize| units[**other].bases.contains(*base);
            2 * self.graph.lines_of(self.cut.units.iter().filter(derives)) > self.cut.lines
        })
    }

    /// The name that stands for a sixth of the feature or more.
    fn centre(&self) -> Option<&str> {
        let largest = self
            .public_names()
            .into_iter()
            .filter(|(name, _)| !name.starts_with('_'))
            .max_by_key(|(_, lines)| *lines)?;
        (6 * largest.1 >= self.cut.lines).then_some(largest.0)
    }

    fn summary_of(&self, name: &str) -> Option<String> {
        let mut objects = self.objects.iter();
        objects.find_map(|object| {
            let of_method = object.summaries_of_methods.get(name);
            let own = object.summary.as_ref().filter(|_| object.name == name);
            own.or(of_method).cloned()
        })
    }

    /// The names by which a manual would speak of the feature. Of a class that stays in part, those
    /// are the methods'.
    fn public_names(&self) -> BTreeMap<&str, usize> {
        let is_partial = matches!(self.cut.theme, Theme::Member(_) | Theme::Tests { .. });
        let units = self.cut.units.iter().map(|&unit| &self.graph.units[unit]);
        let mut names = BTreeMap::new();
        for unit in units.filter(|unit| unit.role != Role::Private) {
            let name = if is_partial { &unit.name } else { &unit.owner };
            *names.entry(name.as_str()).or_default() += unit.lines;
        }
        names
    }

    fn users(&self) -> Vec<String> {
        let needers = self
            .cut
            .units
            .iter()
            .flat_map(|&unit| self.graph.needers(unit));
        let outside =
            needers.filter(|(unit, need)| *need == Need::Called && !self.cut.units.contains(unit));
        let users: BTreeSet<_> = outside
            .map(|(unit, _)| &self.graph.units[unit].owner)
            .collect();
        let is_asked_for = |name: &&String| {
            let mut objects = self.objects.iter();
            objects.any(|object| object.name == **name)
        };
        let others = users
            .into_iter()
            .filter(|name| !is_asked_for(name) && !name.starts_with('_'));
        others.take(MAX_USERS).cloned().collect()
    }
}
