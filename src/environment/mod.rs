//! A source's environment: an interpreter, locked packages, and the project itself, imported from
//! the workspace.

pub mod base;
mod examples;
mod image;
mod install;
mod installed;
pub mod interpreter;
mod machine;
pub mod servers;
pub mod service;
mod toolbox;
pub mod toolchain;

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

pub use self::base::{base_image, base_image_like_this_machine};
pub use self::examples::{WithExamples, example_steps};
pub use self::image::with_own_archives;
pub use self::image::{package_steps, variable_steps, workspace_steps};
pub use self::installed::installed_copies;
pub use self::machine::Machine;
pub use self::toolbox::Toolbox;
pub use self::toolchain::ToolchainEnvironment;
use crate::base::digest::Digest;
use crate::base::size_limits::OWN_LIMITS;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config::names::is_image_name;
use crate::config::requirement::plain_requirement;
use crate::sandbox::{Blueprint, Environment, Installed};
use crate::{config, source};

pub const VENV: &str = "/opt/venv";
/// Where the build backends lie. They are apart from the tests' packages, whose versions they would
/// disturb.
pub const BACKENDS: &str = "/opt/backends";

/// The contents of `environment/recipe.json`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Recipe {
    /// The full version, such as `3.12.1`.
    pub python: String,
    pub base_image: String,
    /// The one that its compiled extensions run on, if it has any.
    #[serde(skip_serializing_if = "Option::is_none", default)]
    pub processor: Option<String>,
    /// The day as of which the lock was resolved.
    pub date: String,
    /// The folders that the project is imported from. Each is empty or ends in `/`.
    pub import_roots: Vec<String>,
    pub pytest_args: Vec<String>,
    pub programs: Vec<String>,
    pub variables: BTreeMap<String, String>,
}

#[derive(Clone)]
pub struct PythonEnvironment<'a> {
    pub recipe: Recipe,
    /// `name==version` for every package that comes from the index.
    pub lock: Vec<String>,
    /// What the index cannot give, by its path in the virtual environment: the project's metadata
    /// and import path, and dependencies that have no wheel.
    pub unindexed: Tree,
    /// The same as `lock` for the tools that build a submission, if it is a whole package.
    pub backends: Vec<String>,
    pub tools: &'a Toolbox,
}

impl<'a> PythonEnvironment<'a> {
    /// Reads the files of a task's `environment` folder, which may come from anyone.
    pub fn read(files: &Tree, tools: &'a Toolbox) -> Result<Self> {
        let text = |name| {
            files
                .text(name)
                .with_context(|| format!("environment/{name} is missing"))
        };
        let recipe: Recipe =
            serde_json::from_str(&text("recipe.json")?).context("environment/recipe.json")?;
        ensure!(
            pattern!(r"^3\.\d{1,2}\.\d+$").is_match(&recipe.python),
            "environment/recipe.json names no Python 3"
        );
        let is_name = |name: &String| pattern!(r"^[A-Za-z_][A-Za-z0-9_]*$").is_match(name);
        let is_plain = is_image_name(&recipe.base_image)
            && recipe
                .variables
                .keys()
                .chain(&recipe.processor)
                .all(is_name);
        ensure!(
            is_plain,
            "environment/recipe.json has a wrong name for its base image, its processor or a \
             variable"
        );
        let locked = |name| -> Result<Vec<String>> {
            let lines: Option<_> = text(name)?
                .lines()
                .filter(|line| !line.trim().is_empty())
                .map(plain_requirement)
                .collect();
            lines.with_context(|| {
                format!("environment/{name} has a line that is not a name and a version")
            })
        };
        let lock = locked("requirements.lock")?;
        let backends = if files.contains("backends.lock") {
            locked("backends.lock")?
        } else {
            Vec::new()
        };
        let archive = files
            .bytes("unindexed.tar.gz")
            .context("environment/unindexed.tar.gz is missing")?;
        Ok(Self {
            recipe,
            lock,
            unindexed: source::unpack(archive, OWN_LIMITS)?,
            backends,
            tools,
        })
    }

    /// A task's `environment` folder, without its workspace.
    pub fn files(&self, has_workspace: bool) -> Result<Tree> {
        let mut files = self.package_files()?;
        files.put(
            "recipe.json",
            serde_json::to_string_pretty(&self.recipe)? + "\n",
        );
        files.put(
            "Dockerfile",
            image::packages(self) + &image::workspace_steps(has_workspace),
        );
        Ok(files)
    }

    pub fn digest(&self) -> String {
        let digest = Digest::default()
            .with_json(&self.recipe)
            .with_json(&self.lock)
            .with(self.unindexed.digest());
        self.backends.iter().fold(digest, Digest::with).hex()
    }

    fn package_files(&self) -> Result<Tree> {
        let mut files = Tree::default();
        let lines = |lock: &[String]| {
            lock.iter()
                .map(|line| format!("{line}\n"))
                .collect::<String>()
        };
        files.put("requirements.lock", lines(&self.lock));
        if !self.backends.is_empty() {
            files.put("backends.lock", lines(&self.backends));
        }
        files.put("unindexed.tar.gz", self.unindexed.to_tar_gz()?);
        Ok(files)
    }
}

impl Environment for PythonEnvironment<'_> {
    fn variables(&self) -> BTreeMap<String, String> {
        let fixed = [
            (
                "PATH",
                "/opt/venv/bin:/usr/local/bin:/usr/local/sbin:/usr/bin:/usr/sbin:/bin:/sbin",
            ),
            ("VIRTUAL_ENV", VENV),
            ("LANG", "C.UTF-8"),
            ("TZ", "UTC"),
            ("PYTHONDONTWRITEBYTECODE", "1"),
        ];
        self.recipe
            .variables
            .clone()
            .into_iter()
            .chain(fixed.map(|(name, value)| (name.into(), value.into())))
            .collect()
    }

    fn on_host(&self) -> Result<Installed> {
        install::on_host(self)
    }

    fn blueprint(&self) -> Result<Blueprint> {
        let mut context = self.package_files()?;
        context.put("Dockerfile", image::packages(self));
        Ok(Blueprint {
            context,
            base: self.recipe.base_image.clone(),
        })
    }
}

/// An environment with only an interpreter, which runs the grader of a project in another language.
pub fn bare<'a>(
    tools: &'a Toolbox,
    given: &config::Environment,
    date: Date,
) -> Result<PythonEnvironment<'a>> {
    let minors = given
        .python
        .given()
        .map_or(Ok(vec![12, 13, 11, 10, 9, 8]), |version| {
            version[2..].parse().map(|minor| vec![minor])
        })?;
    let python = tools.interpreters.choose(&minors, tools)?.version;
    let base_image = base_image(given.base_image.given().map(String::as_str), &python);
    let mut unindexed = Tree::default();
    // This file keeps the archive from being empty.
    unindexed.put(format!("{}testbed.pth", site_packages(&python)), "");
    let recipe = Recipe {
        python,
        base_image,
        date: date.to_string(),
        ..Recipe::default()
    };
    Ok(PythonEnvironment {
        recipe,
        lock: Vec::new(),
        unindexed,
        backends: Vec::new(),
        tools,
    })
}

/// Turns `3.12.1` into `3.12`.
pub fn minor_version(python: &str) -> &str {
    python.rsplit_once('.').map_or(python, |split| split.0)
}

pub fn site_packages(python: &str) -> String {
    format!("lib/python{}/site-packages/", minor_version(python))
}
