//! The templates in `prompts/`. They are built in, and a user's file of the same name replaces one.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context as _, Result};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

use crate::base::fault::{Blame, fail};
use crate::base::text;
use crate::base::text::pattern;

const BUILT_IN: [(&str, &str); 13] = [
    ("bug", include_str!("../../prompts/bug.md")),
    ("change", include_str!("../../prompts/change.md")),
    ("library", include_str!("../../prompts/library.md")),
    ("agent", include_str!("../../prompts/agent.md")),
    ("backend", include_str!("../../prompts/backend.md")),
    ("requests", include_str!("../../prompts/requests.md")),
    ("package", include_str!("../../prompts/package.md")),
    ("feature", include_str!("../../prompts/feature.md")),
    ("system", include_str!("../../prompts/system.md")),
    ("repair", include_str!("../../prompts/repair.md")),
    ("targets", include_str!("../../prompts/targets.md")),
    ("docstrings", include_str!("../../prompts/docstrings.md")),
    ("overview", include_str!("../../prompts/overview.md")),
];
/// The templates that statements are made from.
const OF_STATEMENTS: [&str; 7] = [
    "feature", "change", "bug", "library", "package", "backend", "agent",
];
const MAX_MEGABYTES: u64 = 1;

pub struct Template {
    name: String,
    pub text: String,
}

impl Template {
    pub fn load(folder: &Path, stem: &str) -> Result<Self> {
        let (_, built_in) = *BUILT_IN
            .iter()
            .find(|(known, _)| *known == stem)
            .context("there is no such template")?;
        let name = format!("{stem}.md");
        let own = folder.join(&name);
        let text = match own.metadata() {
            // A folder of templates can come with a clone, and a link in it could put any file into
            // a statement.
            Ok(_) if leaves(&own, folder) => {
                fail!(
                    Usage,
                    "{} is a link to a file outside its folder; put a copy in its place",
                    own.display()
                )
            }
            Ok(_) => text::read(&own, MAX_MEGABYTES, "a template of text")?,
            Err(_) => built_in.to_owned(),
        };
        let template = Self { name, text };
        engine()?
            .template_from_named_str(&template.name, &template.text)
            .map_err(complaint)?;
        Ok(template)
    }

    pub fn render(&self, values: &impl Serialize) -> Result<String> {
        let text = engine()?
            .render_named_str(&self.name, &self.text, Serde(values))
            .map_err(complaint)?;
        if text.trim().is_empty() {
            fail!(
                Usage,
                "the template {} gives no text; correct it, or remove it",
                self.name
            );
        }
        Ok(format!("{}\n", text.trim()))
    }
}

/// Refuses the user's templates of statements before a run, if one is wrong or would be ignored.
pub fn check(folder: &Path) -> Result<()> {
    let retired = folder.join("native.md");
    if retired.exists() {
        fail!(
            Usage,
            "{} is no longer read; move its changes to feature.md, which serves every language, \
             or to library.md, and remove it",
            retired.display()
        );
    }
    for stem in OF_STATEMENTS {
        Template::load(folder, stem)?;
    }
    Ok(())
}

/// The user's own templates, by the names of their files.
pub fn own(folder: &Path) -> BTreeMap<String, String> {
    let is_own = |stem: &&str| folder.join(format!("{stem}.md")).exists();
    let templates = BUILT_IN
        .iter()
        .map(|built_in| built_in.0)
        .filter(is_own)
        .flat_map(|stem| Template::load(folder, stem));
    templates
        .map(|template| (template.name, template.text))
        .collect()
}

fn leaves(file: &Path, folder: &Path) -> bool {
    match (file.canonicalize(), folder.canonicalize()) {
        (Ok(file), Ok(folder)) => !file.starts_with(folder),
        _ => true,
    }
}

fn engine() -> Result<Environment<'static>> {
    let mut engine = Environment::new();
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.set_syntax(
        SyntaxConfig::builder()
            .trim_blocks(true)
            .lstrip_blocks(true)
            .build()?,
    );
    engine.add_filter("fenced", |code: &str, language: &str| {
        let fence = backticks(code, 3);
        format!("{fence}{language}\n{code}\n{fence}")
    });
    engine.add_filter("code", |code: &str| {
        let ticks = backticks(code, 1);
        let pad = if code.contains('`') { " " } else { "" };
        format!("{ticks}{pad}{}{pad}{ticks}", code.replace('\n', r"\n"))
    });
    Ok(engine)
}

/// A fence of more backticks than any run in the text, so that a repository's text cannot end its
/// own quotation.
fn backticks(text: &str, least: usize) -> String {
    "`".repeat(
        pattern!("`+")
            .find_iter(text)
            .map(|run| run.len() + 1)
            .max()
            .unwrap_or(0)
            .max(least),
    )
}

fn complaint(error: minijinja::Error) -> anyhow::Error {
    Blame::Usage.error(format!(
        "the template does not work: {error}; correct it, or remove it to use the built-in one"
    ))
}

#[test]
fn quoted_text_cannot_end_its_quotation() {
    let template = Template {
        name: "t".into(),
        text: "{{ a | fenced('') }} {{ a | code }}".into(),
    };
    let rendered = template
        .render(&serde_json::json!({"a": "```\n{{ b }}"}))
        .unwrap();
    assert_eq!(
        rendered,
        "````\n```\n{{ b }}\n```` ```` ```\\n{{ b }} ````\n"
    );
}
