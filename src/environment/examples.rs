//! Puts a task's examples, and the command that runs them, into its environment.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::Machine;
use super::image::unpack_steps;
use crate::base::tree::Tree;
use crate::sandbox::{Blueprint, Environment, Installed};

pub(super) const FOLDER: &str = "/opt/examples";
const ARCHIVE: &str = "examples.tar.gz";
const COMMAND: &str = "check-examples";
const PROGRAMS: &str = "/usr/local/bin";

/// An environment as the agent has it. The grader needs no examples, and so goes without.
pub struct WithExamples<'a> {
    pub machine: &'a Machine,
    pub environment: Box<dyn Environment + 'a>,
    pub examples: Tree,
}

/// The Dockerfile's steps that do the same for a task's image.
pub fn example_steps() -> String {
    let link = format!("RUN ln -s {FOLDER}/{COMMAND} {PROGRAMS}/{COMMAND}\n");
    unpack_steps(ARCHIVE, FOLDER) + &link
}

impl Environment for WithExamples<'_> {
    fn variables(&self) -> BTreeMap<String, String> {
        self.environment.variables()
    }

    fn hosts(&self) -> Vec<String> {
        self.environment.hosts()
    }

    fn on_host(&self) -> Result<Installed> {
        let mut installed = self.environment.on_host()?;
        let key = self.examples.digest();
        let fill = |folder: &Path| self.examples.write(folder);
        let folder = self.machine.cache.folder("shown", &key[..24], fill)?;
        for (name, value) in &mut installed.unmounted {
            if name == "PATH" {
                *value += &format!(":{}", folder.display());
            }
        }
        let workspace = ("TASKMINE_WORKSPACE".into(), "{workspace}".into());
        installed.unmounted.push(workspace);
        installed.mounts.push((folder, FOLDER.into()));
        let command = Path::new(FOLDER).join(COMMAND);
        let link = Path::new(PROGRAMS).join(COMMAND);
        installed.links.push((command, link));
        Ok(installed)
    }

    fn blueprint(&self) -> Result<Blueprint> {
        let mut blueprint = self.environment.blueprint()?;
        let steps = blueprint.context.text("Dockerfile").unwrap_or_default();
        blueprint
            .context
            .put("Dockerfile", steps + &example_steps());
        blueprint.context.put(ARCHIVE, self.examples.to_tar_gz()?);
        Ok(blueprint)
    }
}
