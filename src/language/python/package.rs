//! A project that a submission has to be as a whole: its name, its modules, and the files that make
//! it installable.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use crate::base::text::pattern;
use crate::base::tree::{Mode, Tree};
use crate::config::requirement::requirement_name;
use crate::task::Package;

const PYPROJECT: &str = "pyproject.toml";
const SCRIPTS: &str = ".taskmine-scripts";
/// Code that replaces its module by the original library, if that is anywhere else on the import
/// path.
const RE_EXPORT: &str = r#"
def _find(original):
    import importlib, os, sys
    own, path = sys.modules.pop(__name__), list(sys.path)
    sys.path[:] = [it for it in path if not os.path.abspath(it).startswith(os.getcwd())]
    try:
        sys.modules[__name__] = importlib.import_module(original)
    except ImportError:
        sys.modules[__name__], sys.path[:] = own, path
"#;

/// What a project's metadata says.
#[derive(Default)]
pub struct Declared {
    pub name: Option<String>,
    pub version: Option<String>,
    pub summary: Option<String>,
    pub scripts: BTreeMap<String, String>,
}

impl Package {
    /// Makes an installable project of `code`, which lies below the root.
    pub fn project(&self, code: &Tree) -> Result<Tree> {
        let top = |module: &String| {
            let file = format!("{}{module}.py", self.root);
            if code.contains(&file) {
                file
            } else {
                format!("{}{module}", self.root)
            }
        };
        let sources: Vec<_> = Some(self.root.trim_end_matches('/'))
            .filter(|root| !root.is_empty())
            .into_iter()
            .collect();
        let wheel = json!({"only-include": self.modules.iter().map(top).collect::<Vec<_>>(), "sources": sources});
        let settings = json!({
            "build-system": {"requires": ["hatchling"], "build-backend": "hatchling.build"},
            "project": {"name": self.name, "version": self.version, "scripts": self.scripts},
            "tool": {"hatch": {"build": {"targets": {"wheel": wheel}}}},
        });
        let mut project = code.clone();
        project.put(PYPROJECT, toml::to_string(&settings)?);
        Ok(project)
    }

    /// What installing the reference adds to its code, for the runs that do without a build.
    pub fn registration(&self) -> Tree {
        let Self {
            name,
            version,
            root,
            ..
        } = self;
        let mut tree = Tree::default();
        let folder = format!("{root}{}-0.dist-info", name.replace('-', "_"));
        tree.put(
            format!("{folder}/METADATA"),
            format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"),
        );
        let lines: String = self
            .scripts
            .iter()
            .map(|(name, target)| format!("{name} = {target}\n"))
            .collect();
        tree.put(
            format!("{folder}/entry_points.txt"),
            format!("[console_scripts]\n{lines}"),
        );
        for (name, target) in &self.scripts {
            tree.insert(
                format!("{SCRIPTS}/{name}"),
                Mode::Executable,
                script("/usr/bin/env python", target),
            );
        }
        tree
    }

    /// A submission that only hands on the original library, should that be installed. If not, it
    /// is an empty package.
    pub fn re_export(&self) -> Result<Tree> {
        let mut code = Tree::default();
        for (module, original) in self.modules.iter().zip(&self.original_modules) {
            code.put(
                format!("{}{module}.py", self.root),
                format!("{RE_EXPORT}\n_find({original:?})\ndel _find\n"),
            );
        }
        self.project(&code)
    }
}

impl Declared {
    /// Reads the metadata among the files that register a project.
    pub fn read(registration: &Tree) -> Self {
        let file = |name| {
            registration
                .paths()
                .find(|path| path.ends_with(name))
                .and_then(|path| registration.text(path))
        };
        let metadata = file("/METADATA").unwrap_or_default();
        let header = |name: &str| {
            let mut values = metadata
                .lines()
                .filter_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
            values.next().map(|value| value.trim().to_owned())
        };
        Self {
            name: header("Name").and_then(|name| requirement_name(&name)),
            version: header("Version")
                .filter(|version| version.parse::<pep440_rs::Version>().is_ok()),
            summary: header("Summary"),
            scripts: console_scripts(&file("/entry_points.txt").unwrap_or_default()),
        }
    }
}

pub fn console_scripts(entry_points: &str) -> BTreeMap<String, String> {
    let section = pattern!(r"(?ms)^\[console_scripts\]$(.*?)(?:^\[|\z)").captures(entry_points);
    let lines = section.as_ref().map_or("", |found| &found[1]);
    let commands =
        pattern!(r"(?m)^(\w[\w.-]*)\s*=\s*([\w.]+)\s*:\s*(\w[\w.]*)").captures_iter(lines);
    let commands =
        commands.map(|found| (found[1].to_owned(), format!("{}:{}", &found[2], &found[3])));
    commands
        .filter(|(name, _)| !name.starts_with("python"))
        .collect()
}

/// A command that calls `module:function`.
pub fn script(interpreter: &str, target: &str) -> String {
    let (module, call) = target.split_once(':').unwrap_or_default();
    let first = call.split('.').next().unwrap_or_default();
    format!("#!{interpreter}\nimport sys\nfrom {module} import {first}\nsys.exit({call}())\n")
}
