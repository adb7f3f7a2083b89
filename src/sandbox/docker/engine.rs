//! The connection to a Docker engine, and the label by which taskmine knows its own containers and
//! images.

use std::collections::HashMap;
use std::path::Path;
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::Result;
use bollard::Docker;
use bollard::errors::Error;
use bollard::query_parameters::{
    ListContainersOptions, ListImagesOptions, RemoveContainerOptions, RemoveImageOptions,
};

use super::address;
use super::stages::Stages;
use crate::base::cache::Cache;
use crate::base::digest::sha256;
use crate::base::fault::{Blame, fail};
use crate::base::text::pattern;
use crate::base::{interrupt, process};

/// This label's value identifies the cache, so that two users of one engine never clean up after
/// each other.
pub const OWNER_LABEL: &str = "org.taskmine.owner";
/// This label of a container names a folder that exists as long as the run that made it.
pub const RUN_LABEL: &str = "org.taskmine.run";
const OLDEST_API: usize = 41;
const CALL_SECONDS: u32 = 300;

pub struct Engine {
    pub(super) api: Docker,
    pub(super) runtime: tokio::runtime::Runtime,
    pub(super) owner: String,
    pub(super) stages: Stages,
    address: String,
}

/// A container or an image of taskmine's.
pub struct Owned {
    pub name: String,
    pub bytes: u64,
    pub is_image: bool,
    reference: String,
    run: Option<String>,
}

impl Engine {
    pub fn connect(cache: &Cache) -> Result<Self> {
        let address = address::find()?;
        let shown = crate::source::without_credentials(&address);
        if std::env::var_os("DOCKER_TLS_VERIFY").is_some_and(|value| !value.is_empty())
            || pattern!("^(ssh|https):").is_match(&address)
        {
            fail!(
                Machine,
                "Docker over TLS or ssh is not supported; \
                 forward its socket with `ssh -L`, and set DOCKER_HOST to that"
            );
        }
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        let greet = async {
            Docker::connect_with_host(&address)?
                .with_timeout(Duration::from_secs(20))
                .negotiate_version()
                .await
        };
        let api = match runtime.block_on(greet) {
            Ok(api) => api.with_timeout(Duration::from_secs(CALL_SECONDS.into())),
            Err(error) => fail!(
                Machine,
                "no Docker engine answers at {shown} ({}); \
                 start one, get the right to use its socket, or set DOCKER_HOST",
                cause(&error)
            ),
        };
        if api.client_version().minor_version < OLDEST_API {
            fail!(
                Machine,
                "the Docker engine at {shown} is older than 20.10; upgrade it"
            );
        }
        let place = format!(
            "{:?} {}",
            nix::unistd::gethostname()?,
            cache.root().display()
        );
        let owner = sha256(place.as_bytes())[..12].to_owned();
        Ok(Self {
            api,
            runtime,
            owner,
            stages: Stages::of(cache, &shown),
            address: shown,
        })
    }

    pub fn socket(&self) -> Result<&str> {
        match self.address.strip_prefix("unix://") {
            Some(path) => Ok(path),
            None => fail!(
                Machine,
                "`deploy` tasks need the engine's own socket; set DOCKER_HOST to a unix:// address"
            ),
        }
    }

    pub fn describe(&self) -> String {
        format!("API {} at {}", self.api.client_version(), self.address)
    }

    /// Containers first, and images newest first: the order in which they can be removed.
    pub fn owned(&self) -> Result<Vec<Owned>> {
        let mut images = self.call(self.api.list_images(Some(ListImagesOptions {
            filters: self.own_label(),
            ..Default::default()
        })))?;
        images.sort_by_key(|image| std::cmp::Reverse(image.created));
        let mut owned = self.containers()?;
        for image in images {
            let mut names: Vec<_> = image
                .repo_tags
                .into_iter()
                .filter(|tag| !tag.starts_with('<'))
                .collect();
            names.extend(names.is_empty().then_some(image.id));
            let bytes = image.size.try_into().unwrap_or_default();
            owned.extend(names.into_iter().map(|name| Owned {
                reference: name.clone(),
                name,
                bytes,
                is_image: true,
                run: None,
            }));
        }
        Ok(owned)
    }

    /// False for an image that somebody else's container or image still uses.
    pub fn remove(&self, owned: &Owned) -> Result<bool> {
        if !owned.is_image {
            self.remove_container(&owned.reference);
            return Ok(true);
        }
        match self.wait(
            self.api
                .remove_image(&owned.reference, None::<RemoveImageOptions>, None),
            CALL_SECONDS,
        )? {
            Some(
                Ok(_)
                | Err(Error::DockerResponseServerError {
                    status_code: 404, ..
                }),
            ) => Ok(true),
            Some(Err(Error::DockerResponseServerError {
                status_code: 409, ..
            }))
            | None => Ok(false),
            Some(Err(error)) => Err(self.failure(&error)),
        }
    }

    /// Removes the containers of runs that were killed.
    pub fn remove_orphans(&self) -> Result<()> {
        let is_orphan = |owned: &&Owned| {
            owned
                .run
                .as_ref()
                .is_some_and(|run| !Path::new(run).exists())
        };
        for owned in self.containers()?.iter().filter(is_orphan) {
            self.remove_container(&owned.reference);
        }
        Ok(())
    }

    /// Works after Ctrl-C too. A container that cannot be removed now stops when its input closes,
    /// and is found by its label.
    pub(super) fn remove_container(&self, id: &str) {
        let options = RemoveContainerOptions {
            force: true,
            v: true,
            link: false,
        };
        let removal = async {
            tokio::time::timeout(
                Duration::from_secs(30),
                self.api.remove_container(id, Some(options)),
            )
            .await
        };
        let _ = self.runtime.block_on(removal);
    }

    pub(super) fn call<T>(&self, request: impl Future<Output = Result<T, Error>>) -> Result<T> {
        self.wait(request, CALL_SECONDS)?
            .unwrap_or(Err(Error::RequestTimeoutError))
            .map_err(|error| self.failure(&error))
    }

    /// Runs `work` for at most `seconds`. Returns `None` when the time is up.
    pub(super) fn wait<T>(&self, work: impl Future<Output = T>, seconds: u32) -> Result<Option<T>> {
        let deadline = Instant::now() + Duration::from_secs(seconds.into());
        self.runtime.block_on(async {
            let mut work = pin!(work);
            while Instant::now() < deadline {
                interrupt::check()?;
                if let Ok(result) = tokio::time::timeout(process::POLL, &mut work).await {
                    return Ok(Some(result));
                }
            }
            Ok(None)
        })
    }

    pub(super) fn failure(&self, error: &Error) -> anyhow::Error {
        let cause = cause(error);
        let advice = if cause.contains("no space left") {
            FULL_DISK
        } else {
            "check that it runs, then repeat the command"
        };
        Blame::Machine.error(format!(
            "the Docker engine at {} failed: {cause}; {advice}",
            self.address
        ))
    }

    fn containers(&self) -> Result<Vec<Owned>> {
        let options = ListContainersOptions {
            all: true,
            filters: self.own_label(),
            ..Default::default()
        };
        let found = self
            .call(self.api.list_containers(Some(options)))?
            .into_iter();
        // A container inherits its image's labels, so only the second label shows that taskmine
        // made it.
        let ours = found
            .filter_map(|container| Some((container.id?, container.labels?.remove(RUN_LABEL)?)));
        let owned = |(id, run): (String, String)| Owned {
            name: id.chars().take(12).collect(),
            bytes: 0,
            is_image: false,
            reference: id,
            run: Some(run),
        };
        Ok(ours.map(owned).collect())
    }

    pub(super) fn own_label(&self) -> Option<HashMap<String, Vec<String>>> {
        Some(HashMap::from([(
            "label".to_owned(),
            vec![format!("{OWNER_LABEL}={}", self.owner)],
        )]))
    }
}

pub const FULL_DISK: &str = "its disk is full, so free some with `taskmine clean`";

/// The innermost error, which is the one that says something.
pub fn cause(error: &Error) -> String {
    match error {
        Error::DockerResponseServerError { message, .. }
        | Error::DockerStreamError { error: message } => message.clone(),
        _ => anyhow::Chain::new(error)
            .last()
            .map(ToString::to_string)
            .unwrap_or_default(),
    }
}
