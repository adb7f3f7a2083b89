//! Pulls, builds and pushes images.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use bollard::auth::DockerCredentials;
use bollard::errors::Error;
use bollard::query_parameters::{BuildImageOptions, CreateImageOptions, PushImageOptions};
use docker_credential::DockerCredential;
use futures_util::{Stream, TryStreamExt as _};

use super::engine;
use super::engine::Engine;
use crate::base::cache::Cache;
use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::base::process::Tail;
use crate::base::text;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config::BuildNetwork;
use crate::source::Index;

const TRANSFER_SECONDS: u32 = 3600;
const PAUSES_SECONDS: [u32; 3] = [1, 4, 16];
const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "no_proxy", "all_proxy"];

/// What an image is built from.
pub struct Blueprint {
    /// Holds a `Dockerfile` with `ARG BASE_IMAGE`.
    pub context: Tree,
    pub base: String,
}

impl Blueprint {
    /// Names the image by its content.
    pub fn digest(&self) -> String {
        Digest::default()
            .with(self.context.digest())
            .with(&self.base)
            .hex()[..12]
            .to_owned()
    }
}

impl Engine {
    /// The size of an image, if the engine has it.
    pub fn image_bytes(&self, name: &str) -> Result<Option<u64>> {
        self.call(async {
            match self.api.inspect_image(name).await {
                Err(Error::DockerResponseServerError {
                    status_code: 404, ..
                }) => Ok(None),
                found => Ok(Some(
                    found?
                        .size
                        .and_then(|size| size.try_into().ok())
                        .unwrap_or_default(),
                )),
            }
        })
    }

    pub fn pull_if_missing(&self, name: &str) -> Result<()> {
        if self.image_bytes(name)?.is_some() {
            return Ok(());
        }
        // Without a tag, the engine would pull every one.
        let tag = (!pattern!(r"[:@][^/]*$").is_match(name)).then(|| "latest".to_owned());
        let options = CreateImageOptions {
            from_image: Some(name.to_owned()),
            tag,
            ..Default::default()
        };
        if let Some(cause) = self.transfer(|| {
            self.api
                .create_image(Some(options.clone()), None, credentials(name))
        })? {
            fail!(
                Machine,
                "the base image {name} is missing and cannot be pulled ({cause}); \
                 pull it yourself, or set [environment] base_image"
            );
        }
        Ok(())
    }

    /// Builds `name` unless the engine has it. The user's index, proxy and CA go to the build's
    /// first stage only.
    pub fn build(
        &self,
        name: &str,
        blueprint: &Blueprint,
        cache: &Cache,
        index: &Index,
        network: BuildNetwork,
    ) -> Result<()> {
        if self.image_bytes(name)?.is_some() {
            return Ok(());
        }
        self.pull_if_missing(&blueprint.base)?;
        let mut context = blueprint.context.clone();
        if let Some(bundle) = index.certificates()? {
            context.put("ca-bundle.pem", bundle);
        }
        let arguments = self.build_arguments(blueprint, index);
        let _building = self.stages.begin_build(&arguments)?;
        let has_no_bridge = || self.call(self.api.inspect_network("bridge", None)).is_err();
        let on_host =
            network == BuildNetwork::Host || (network == BuildNetwork::Auto && has_no_bridge());
        let options = BuildImageOptions {
            t: Some(name.to_owned()),
            buildargs: Some(arguments),
            networkmode: on_host.then(|| "host".to_owned()),
            rm: true,
            forcerm: true,
            ..Default::default()
        };
        let mut log = Tail::default();
        let steps = self.api.build_image(
            options,
            None,
            Some(bollard::body_full(context.to_tar()?.into())),
        );
        let build = steps.try_for_each(|step| {
            log.push(step.stream.unwrap_or_default().as_bytes());
            std::future::ready(Ok(()))
        });
        let error = match self
            .wait(build, TRANSFER_SECONDS)?
            .unwrap_or(Err(Error::RequestTimeoutError))
        {
            Ok(()) if self.image_bytes(name)?.is_some() => return Ok(()),
            Ok(()) => "the engine stopped before the end".to_owned(),
            Err(error @ Error::DockerStreamError { .. }) => engine::cause(&error),
            Err(error) => return Err(self.failure(&error)),
        };
        let log = index.redact(&crate::base::text::without_colours(&format!(
            "{}\n{error}",
            log.text()
        )));
        let complaints: Vec<_> = log
            .lines()
            .filter(|line| pattern!(r"(?i)^error|not found$|no module").is_match(line))
            .collect();
        let cause = text::last_lines(complaints.last().copied().unwrap_or(&log), 1);
        let advice = if log.to_lowercase().contains("no space left") {
            engine::FULL_DISK
        } else {
            "check that builds reach the package index ([docker] build_network), and the base image"
        };
        fail!(
            Machine,
            "the image {name} does not build: {cause}; {advice} ({})",
            cache.log("image", &log)
        );
    }

    fn build_arguments(&self, blueprint: &Blueprint, index: &Index) -> HashMap<String, String> {
        let is_proxy = |name: &str| PROXY_VARIABLES.contains(&name.to_lowercase().as_str());
        let is_registry = |name: &str| ["NPM_CONFIG_REGISTRY", "GOPROXY"].contains(&name);
        let mut arguments: HashMap<_, _> = std::env::vars()
            .filter(|(name, _)| is_proxy(name) || is_registry(name))
            .collect();
        arguments.extend(index.pip_environment());
        arguments.insert("BASE_IMAGE".into(), blueprint.base.clone());
        arguments.insert("TASKMINE_OWNER".into(), self.owner.clone());
        arguments
    }

    /// `name` has a tag.
    pub fn push(&self, name: &str) -> Result<()> {
        let (repository, tag) = name.rsplit_once(':').unwrap_or((name, "latest"));
        let options = PushImageOptions {
            tag: Some(tag.to_owned()),
            platform: None,
        };
        // An old engine refuses a push that carries no credentials at all.
        let login = || Some(credentials(name).unwrap_or_default());
        if let Some(cause) = self.transfer(|| {
            self.api
                .push_image(repository, Some(options.clone()), login())
        })? {
            fail!(
                Machine,
                "{name} cannot be pushed ({cause}); check --prefix, and run `docker login`"
            );
        }
        Ok(())
    }

    /// Pulls or pushes, and returns the reason if that fails. A busy registry is asked again; the
    /// engine does not pass on its `Retry-After`.
    fn transfer<T, S: Stream<Item = Result<T, Error>>>(
        &self,
        start: impl Fn() -> S,
    ) -> Result<Option<String>> {
        let mut pauses = PAUSES_SECONDS.into_iter();
        loop {
            let drain = async { start().try_for_each(|_| std::future::ready(Ok(()))).await };
            let Err(error) = self
                .wait(drain, TRANSFER_SECONDS)?
                .unwrap_or(Err(Error::RequestTimeoutError))
            else {
                return Ok(None);
            };
            let cause = engine::cause(&error);
            match pauses
                .next()
                .filter(|_| pattern!(r"(?i)\b(429|50[234])\b|too ?many ?requests").is_match(&cause))
            {
                Some(seconds) => self.wait(
                    async { tokio::time::sleep(Duration::from_secs(seconds.into())).await },
                    seconds + 1,
                )?,
                None => return Ok(Some(cause)),
            };
        }
    }
}

/// What `docker login` stored for an image's registry.
fn credentials(image: &str) -> Option<DockerCredentials> {
    let host = image
        .split_once('/')
        .map(|split| split.0)
        .filter(|host| host.contains(['.', ':']) || *host == "localhost");
    let server = host
        .filter(|host| *host != "docker.io")
        .unwrap_or("https://index.docker.io/v1/");
    let blank = DockerCredentials {
        serveraddress: Some(server.to_owned()),
        ..Default::default()
    };
    Some(match docker_credential::get_credential(server).ok()? {
        DockerCredential::IdentityToken(token) => DockerCredentials {
            identitytoken: Some(token),
            ..blank
        },
        DockerCredential::UsernamePassword(user, password) => DockerCredentials {
            username: Some(user),
            password: Some(password),
            ..blank
        },
    })
}
