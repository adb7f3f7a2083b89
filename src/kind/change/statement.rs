//! The statement of a change: its request, the interfaces that it adds or alters, and examples.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};

use super::groups::Group;
use super::request::{Documents, Request};
use super::scrub::Scrubber;
use crate::base::patch::Difference;
use crate::base::text;
use crate::base::tree::Tree;
use crate::language::Language;
use crate::language::change::{Comparison, Definition, changed_definitions};
use crate::language::manual::without_pointers;
use crate::task::{Node, Sketch};

/// A function or a type that a solution adds or alters.
struct Changed {
    path: String,
    definition: Definition,
    is_new: bool,
    /// Whether its signature or its documentation is new.
    has_new_head: bool,
    lines: usize,
}

/// What a solution does to a project's definitions.
pub struct Outline(Vec<Changed>);

pub struct Writer<'w, 'a> {
    pub group: &'w Group<'w>,
    pub comparison: &'w dyn Comparison<'a>,
    pub solved: &'w Tree,
    pub solution: &'w Difference,
    pub outline: &'w Outline,
    /// The source on the two sides, with its documents.
    pub sides: [&'w Tree; 2],
    /// The words of the tests that fail without the change.
    pub tested_words: &'w BTreeSet<String>,
}

impl Outline {
    pub fn of(language: &dyn Language, before: &Tree, after: &Tree) -> Self {
        let mut all = Vec::new();
        for path in before.differing(after) {
            let (old, new) = (
                before.bytes(path).unwrap_or_default(),
                after.bytes(path).unwrap_or_default(),
            );
            let earlier = language.definitions(path, old);
            let read = |source: &[u8]| language.definitions(path, source);
            for definition in changed_definitions(read, before, after, path) {
                let mut namesakes = earlier
                    .iter()
                    .filter(|was| was.qualified == definition.qualified)
                    .peekable();
                let is_new = namesakes.peek().is_none();
                let has_new_head = definition.body.is_some()
                    && namesakes.all(|was| head(old, was) != head(new, &definition));
                all.push(Changed {
                    path: path.to_owned(),
                    is_new,
                    has_new_head: is_new || has_new_head,
                    lines: text::lossy(&new[definition.span.clone()]).lines().count(),
                    definition,
                });
            }
        }
        Self(all)
    }

    pub fn sketch(&self) -> Sketch {
        let node = |own: &Changed| Node {
            name: own.definition.qualified.clone(),
            file: own.path.clone(),
            lines: own.lines,
            is_cut: true,
        };
        Sketch::of(&Vec::from_iter(self.functions().map(node)), &[])
    }

    fn functions(&self) -> impl Iterator<Item = &Changed> {
        self.0.iter().filter(|own| own.definition.body.is_some())
    }
}

impl Changed {
    /// The function or the type at the top level that it is, or is in.
    fn owner(&self) -> &str {
        self.definition
            .qualified
            .split('.')
            .next()
            .unwrap_or_default()
    }
}

impl Writer<'_, '_> {
    /// The title, and the values for the template.
    pub fn write(&self, with_interfaces: bool) -> Result<(String, Value)> {
        let (shown, unshown): (Vec<_>, Vec<_>) = self
            .outline
            .0
            .iter()
            .partition(|own| self.is_interface(own));
        let names = self
            .outline
            .0
            .iter()
            .flat_map(|own| [own.owner(), &own.definition.name]);
        let documents = Documents {
            before: self.sides[0],
            after: self.sides[1],
            names: &names.map(String::from).collect(),
        };
        let request = Request::of(self.group, &documents, &self.scrubber(&shown, &unshown));
        let places = shown
            .iter()
            .map(|own| (own.path.clone(), own.definition.qualified.clone()));
        let mut modules = self.comparison.describe(self.solved, &places.collect())?;
        for object in modules.iter_mut().flat_map(|module| &mut module.objects) {
            object.code = without_pointers(&object.code);
        }
        let values = json!({
            "entries": request.entries,
            "notes": request.notes,
            "passages": request.passages,
            "interfaces": with_interfaces,
            "modules": modules,
            "unnamed": by_owner(&unshown),
        });
        Ok((
            request.title.unwrap_or_else(|| self.plain_title(&shown)),
            values,
        ))
    }

    /// Whether the tests call it by a name or a signature that the workspace does not show. Other
    /// new code is the agent's to design.
    fn is_interface(&self, own: &Changed) -> bool {
        let is_tested = |name: &str| self.tested_words.contains(name) && !name.starts_with('_');
        let name = own.definition.name.as_str();
        let is_special = name.starts_with("__") || name == "constructor";
        own.has_new_head
            && (is_tested(name) && !self.is_hidden_type(own)
                || is_special && is_tested(own.owner()))
    }

    fn is_hidden_type(&self, own: &Changed) -> bool {
        let is_new = |other: &Changed| other.is_new && other.definition.qualified == own.owner();
        own.owner().starts_with('_')
            || !self.tested_words.contains(own.owner()) && self.outline.0.iter().any(is_new)
    }

    fn scrubber(&self, shown: &[&Changed], unshown: &[&Changed]) -> Scrubber {
        let added = Vec::from_iter(self.solution.added.iter().map(|line| text::lossy(line)));
        let heads = shown.iter().filter_map(|own| {
            Some(text::lossy(head(
                self.solved.bytes(&own.path)?,
                &own.definition,
            )))
        });
        let heads: String = heads.collect();
        let code = Vec::from_iter(
            added
                .iter()
                .map(String::as_str)
                .filter(|line| !heads.contains(line)),
        );
        let private = unshown
            .iter()
            .filter(|own| own.is_new)
            .map(|own| own.definition.name.clone());
        let private = private.filter(|name| name.starts_with('_') && !name.ends_with("__"));
        let people = self.group.works.iter().flat_map(|work| &work.step.people);
        Scrubber::new(people, &code, private.collect()).knowing(&added)
    }

    /// For a change whose makers said nothing that can be quoted.
    fn plain_title(&self, shown: &[&Changed]) -> String {
        let largest_new = shown
            .iter()
            .filter(|own| own.is_new)
            .max_by_key(|own| own.lines);
        let largest = self
            .outline
            .functions()
            .filter(|own| !own.is_new)
            .max_by_key(|own| (self.tested_words.contains(own.owner()), own.lines));
        match (largest_new, largest) {
            (Some(own), _) => format!("Add `{}`", own.definition.qualified),
            (None, Some(own)) => format!("Change how `{}` behaves", own.owner()),
            (None, None) => "Add the behaviour that the examples show".to_owned(),
        }
    }
}

/// A function's signature and documentation.
fn head<'s>(source: &'s [u8], definition: &Definition) -> &'s [u8] {
    let end = definition
        .body
        .as_ref()
        .map_or(definition.span.start, |body| body.start);
    source[definition.span.start..end].trim_ascii()
}

/// The functions in the shape of interfaces, so that the statement finds their examples.
fn by_owner(changed: &[&Changed]) -> Vec<Value> {
    let mut methods = BTreeMap::<&str, Vec<&str>>::new();
    for own in changed.iter().filter(|own| own.definition.body.is_some()) {
        let name = own.definition.name.as_str();
        methods
            .entry(own.owner())
            .or_default()
            .extend(Some(name).filter(|_| name != own.definition.qualified));
    }
    let object = |(name, methods)| json!({"name": name, "methods": methods});
    methods.into_iter().map(object).collect()
}
