//! `taskmine build`

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use serde_json::json;

use super::output::{say, warn};
use super::progress::Counter;
use super::{Global, YES, output};
use crate::base::cache::Cache;
use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::config::Flags;
use crate::environment::Toolbox;
use crate::sandbox::Engine;
use crate::task;
use crate::task::{Evidence, Task};

#[derive(clap::Args)]
pub struct Arguments {
    /// Task folders or task sets
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The repository of the images, such as registry.example.org/team/tasks
    #[arg(long, value_name = "REPO", default_value = "taskmine", value_parser = repository)]
    prefix: String,
    /// Push each image, with the credentials of `docker login`
    #[arg(long)]
    push: bool,
}

pub fn main(arguments: &Arguments, global: &Global) -> Result<u8> {
    if arguments.push && !arguments.prefix.contains('/') {
        fail!(
            Usage,
            "--push needs a place to push to; \
             add one, as in --prefix registry.example.org/team/tasks"
        );
    }
    let settings = global.whole_config(Flags::default(), &[])?.settings;
    let base = settings.environment.base_image.given().map(String::as_str);
    let folders = task::find(&arguments.paths)?;
    let bases = folders
        .iter()
        .map(|folder| Evidence::read(folder)?.base_image(base))
        .collect::<Result<Vec<_>>>()?;
    let tools = Toolbox::new(&Arc::new(Cache::open()?))?;
    let engine = Engine::connect(&tools.cache)?;
    for base in &bases {
        engine.pull_if_missing(base)?;
    }

    let mut built = Vec::new();
    let counter = Counter::new(global, "build", "building", "images");
    counter.add(0, folders.len());
    for folder in &folders {
        let task = Task::read(folder)?;
        let started = Instant::now();
        let image = task.image_name(&arguments.prefix)?;
        if !global.quiet {
            warn!("building {}", task.evidence.id);
        }
        engine.build(
            &image,
            &task.blueprint(base)?,
            &tools.cache,
            &tools.index,
            settings.docker.build_network,
        )?;
        let seconds = started.elapsed().as_millis() as f64 / 1000.0;
        if arguments.push {
            engine.push(&image)?;
        }
        counter.add(1, folders.len());
        if !global.json {
            say!("{image}");
        }
        built.push(
            json!({"task": task.evidence.id, "image": image, "bytes": engine.image_bytes(&image)?, "seconds": seconds}),
        );
    }
    if global.json {
        output::json(&built)?;
    }
    Ok(YES)
}

pub fn repository(text: &str) -> Result<String, &'static str> {
    let name = text.trim().trim_end_matches('/').to_lowercase();
    let is_valid = pattern!(r"^([a-z0-9][a-z0-9.-]*:\d+/)?[a-z0-9]+([._/-][a-z0-9]+)*$")
        .is_match(&name)
        && name.len() < 200;
    is_valid
        .then_some(name)
        .ok_or("give a repository without a tag, such as registry.example.org/team/tasks")
}
