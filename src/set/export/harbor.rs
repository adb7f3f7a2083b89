//! The tasks as they are, on prebuilt images: trainers load Harbor tasks, but build no Dockerfile.

use anyhow::Result;

use super::{Limits, Target, Writer};
use crate::pipeline::task_set::links::Links;
use crate::task::Task;

pub struct Harbor {
    pub is_unbuilt: bool,
    pub links: Links,
}

impl Writer for Harbor {
    fn add(&mut self, task: &Task, target: &Target) -> Result<()> {
        let files = if self.is_unbuilt {
            task.folder()?
        } else {
            task.folder_on_image(&task.image_name(target.prefix)?)?
        };
        let folder = target.root.join("tasks").join(&task.evidence.id);
        self.links.write(&task.evidence, &files, &folder, &folder)
    }

    fn finish(self: Box<Self>, target: &Target) -> Result<String> {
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
