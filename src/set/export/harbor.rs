//! The tasks as they are, on prebuilt images: trainers load Harbor tasks, but build no Dockerfile.

use anyhow::Result;

use super::{Limits, Target, Writer};
use crate::base::tree::Tree;
use crate::pipeline::task_set::links::Links;
use crate::task::{Evidence, Task};

pub struct Harbor {
    is_unbuilt: bool,
    links: Links,
}

impl Harbor {
    pub fn new(is_unbuilt: bool) -> Self {
        let links = Links::default();
        Self { is_unbuilt, links }
    }
}

impl Writer for Harbor {
    type Entry = Tree;

    fn prepare(&self, task: &Task, target: &Target) -> Result<Self::Entry> {
        if self.is_unbuilt {
            task.folder()
        } else {
            task.folder_on_image(&task.image_name(target.prefix)?)
        }
    }

    fn add(&mut self, task: &Evidence, files: Self::Entry, target: &Target) -> Result<()> {
        let folder = target.root.join("tasks").join(&task.id);
        self.links.write(task, &files, &folder, &folder)
    }

    fn finish(self, target: &Target) -> Result<String> {
        if self.is_unbuilt {
            return Ok(
                "# Harbor tasks\n\nIn this folder:\n\n```sh\nharbor run -p tasks -a oracle\n```\n"
                    .into(),
            );
        }
        Ok(format!(
            "# Harbor tasks on prebuilt images\n\n\
             Each `task.toml` names its image as `docker_image`. In this folder:\n\n\
             ```sh\n{}\nharbor run -p tasks -a oracle\n```\n",
            target.build_command()
        ))
    }

    fn limits(&self) -> Limits {
        Limits::default()
    }
}
