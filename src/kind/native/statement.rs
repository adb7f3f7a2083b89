//! The statement of a task, written from the code alone.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;

use super::Quarry;
use super::draft::Candidate;
use crate::base::text::{count, pattern};
use crate::base::tree::Tree;
use crate::config::KindName;
use crate::copies::search::Finder;
use crate::gate::native::needs;
use crate::graph::Role;
use crate::kind::package::documents::plain;

const IN_TITLE: usize = 3;
const MAX_TITLES: usize = 400;

impl Quarry<'_> {
    /// The title and the text.
    pub(super) fn statement(&self, candidate: &Candidate, workspace: &Tree) -> Result<(String, String)> {
        let (code, is_library) = (&self.code, self.kind == KindName::Library);
        let finder = Finder::new(candidate.removal.keys().map(|&it| code.body(it)));
        let units = self.functions.iter().zip(&self.graph.units);
        let stubs: Vec<_> = units.filter(|(function, _)| candidate.removal.get(function) == Some(&false)).collect();
        let interfaces = stubs.iter().map(|&(&function, unit)| {
            let (file, own) = (code.file_of(function), &code.functions[function]);
            let (heading, margin) = (file.text(&file.heading(own)), file.margin(own.whole.start));
            let heading: Vec<_> = heading.trim_end().lines().map(|it| it.strip_prefix(&margin).unwrap_or(it)).collect();
            json!({"name": unit.full_name(), "file": file.path, "heading": finder.without_copies(&heading.join("\n")), "types": declarations(&self.project.tree, &unit.name)})
        });
        let mut largest: Vec<_> = stubs.iter().map(|it| it.1).collect();
        largest.sort_by_key(|it| (it.role == Role::Private, std::cmp::Reverse(it.lines)));
        let (mut owners, mut seen) =
            (Vec::from_iter(largest.iter().map(|it| format!("`{}`", it.owner))), BTreeSet::new());
        owners.retain(|it| seen.insert(it.clone()));
        if owners.len() > IN_TITLE + 1 {
            let more = format!("{} more", owners.len() - IN_TITLE);
            owners.splice(IN_TITLE.., [more]);
        }
        let project = &self.source.snapshot.name;
        let title = match owners.split_last() {
            _ if is_library => format!("Write the library `{project}`"),
            Some((last, others)) if !others.is_empty() => {
                format!("Implement {} and {last} in {project}", others.join(", "))
            }
            _ => format!("Implement {} in {project}", owners.concat()),
        };
        let text_of = |tree: &Tree, path: &str| json!({"path": path, "text": finder.without_copies(&tree.text(path).unwrap_or_default())});
        let skeleton = code.files.iter().filter(|_| is_library).map(|it| text_of(&candidate.masked, &it.path));
        let manual = self
            .project
            .tree
            .paths()
            .filter(|it| is_library && pattern!(r"(?i)^(readme|docs?/[^/]*|api)\.md$").is_match(it));
        let manual = manual.map(|it| json!({"path": it, "text": finder.without_copies(&plain(&self.project.tree.text(it).unwrap_or_default()))}));
        let titles = candidate.failing.iter().filter_map(|it| Some(it.id.split_once("::")?.1)).take(MAX_TITLES);
        let mut files = candidate.failing.iter().map(|it| &it.file).chain(&self.suite.files);
        let file = files.find(|it| workspace.contains(it)).and_then(|it| shlex::try_quote(it).ok()).unwrap_or_default();
        let mut values = json!({
            "title": title,
            "project": project,
            "library": is_library,
            "language": self.project.language,
            "stubs": count(stubs.len(), "function"),
            "has_lost_helpers": candidate.removal.values().any(|&goes| goes),
            "interfaces": interfaces.collect::<Vec<_>>(),
            "shows_interfaces": self.settings.statement.interfaces,
            "skeleton": skeleton.collect::<Vec<_>>(),
            "manual": manual.collect::<Vec<_>>(),
            "titles": titles.collect::<BTreeSet<_>>(),
            "needs": [],
            "hidden": self.settings.tests.hide,
            "test_command": self.project.command.replace("{file}", &file),
        });
        let (functions, first) = (Vec::from_iter(candidate.removal.keys().copied()), self.template.render(&values)?);
        let tests = needs::test_text(&self.test_files, &candidate.suite);
        values["needs"] = json!(needs::unstated(code, &functions, &tests, workspace, &first));
        Ok((title, self.template.render(&values)?))
    }
}

/// What a project's type declarations say of a name.
fn declarations(tree: &Tree, name: &str) -> Vec<String> {
    // Semicolons are optional, so one ends with the first line that closes a bracket and has no comma at its end.
    let form = regex::Regex::new(&format!(
        r"(?mR)^[ \t]*((export|declare|function) )*{}\s*[<(][^;{{}}]{{0,400}}?\)([^;{{}}\r\n]*[^;{{}}\r\n,])?;?$",
        regex::escape(name)
    ));
    let texts = tree.paths().filter(|it| it.ends_with(".d.ts")).filter_map(|it| tree.text(it));
    let found = |text: String| {
        form.iter().flat_map(|it| it.find_iter(&text)).map(|it| it.as_str().trim().to_owned()).collect::<Vec<_>>()
    };
    texts.flat_map(found).take(6).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_declaration_without_a_semicolon_ends_before_the_next() {
        let mut tree = Tree::default();
        let long = "each(\n    visit: (it: T) => void,\n    from: number\n  ): void";
        tree.put("index.d.ts", format!("interface Sum {{\n  add(it: T): T\r\n  add(): T;\n  {long}\n  end(): T\n}}\n"));
        assert_eq!(declarations(&tree, "add"), ["add(it: T): T", "add(): T;"]);
        assert_eq!(declarations(&tree, "each"), [long]);
    }
}
