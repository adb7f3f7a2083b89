//! The environment of a service, or of a library in another language than Python: Python for the
//! grader, a toolchain, the project's packages and, for a service, its servers and its launcher.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::{DEPENDENCIES, Pinned, Places, dependencies, image};
use crate::base::digest::Digest;
use crate::base::tree::{Mode, Tree};
use crate::environment::service::Service;
use crate::environment::{self, Machine, PythonEnvironment, servers};
use crate::sandbox::{Blueprint, Environment, Installed, runtime};

const RECIPE: &str = "service/service.json";
const LAUNCHER: &str = "/opt/service";

#[derive(Clone)]
pub struct ToolchainEnvironment<'a> {
    pub machine: &'a Machine,
    pub python: PythonEnvironment<'a>,
    pub service: Service,
    pub manifests: Tree,
}

/// An environment whose dependencies are still being built, in the given folder.
pub(super) struct Unfinished<'a> {
    pub environment: &'a ToolchainEnvironment<'a>,
    pub dependencies: &'a Path,
}

impl<'a> ToolchainEnvironment<'a> {
    /// Reads the files of a task's `environment` folder, which may come from anyone.
    pub fn read(files: &Tree, python: PythonEnvironment<'a>, machine: &'a Machine) -> Result<Self> {
        let service: Service =
            serde_json::from_str(&files.text(RECIPE).unwrap_or_default()).context(RECIPE)?;
        service.check()?;
        let manifests = match &service.toolchain {
            Some(toolchain) => toolchain.manifests(&files.below("dependencies/"))?,
            None => Tree::default(),
        };
        Ok(Self {
            machine,
            python,
            service,
            manifests,
        })
    }

    /// A task's `environment` folder, without its workspace.
    pub fn files(&self) -> Result<Tree> {
        let mut files = self.python.files(true)?;
        files.graft("dependencies/", &self.manifests);
        files.graft("service/", &self.launcher()?);
        files.put(
            "Dockerfile",
            image::packages(self)? + &environment::workspace_steps(true),
        );
        Ok(files)
    }

    pub fn digest(&self) -> String {
        Digest::default()
            .with(self.python.digest())
            .with_json(&self.service)
            .with(self.manifests.digest())
            .hex()
    }

    /// The script that builds its packages, if there is anything to build.
    pub(super) fn warming(&self) -> Option<&'static str> {
        let toolchain = self.service.toolchain.as_ref()?.description().ok()?;
        toolchain
            .warm
            .filter(|_| toolchain.always_warms || !self.manifests.is_empty())
    }

    /// A library starts nothing, and so gets only the recipe.
    fn launcher(&self) -> Result<Tree> {
        let mut files = Tree::default();
        if !self.service.start.is_empty() {
            files = runtime::packages(&["taskmine_launch"]);
            files.insert(
                "bin/start-service",
                Mode::Executable,
                runtime::START_SERVICE,
            );
        }
        files.put(
            "service.json",
            serde_json::to_string_pretty(&self.service)? + "\n",
        );
        Ok(files)
    }

    /// The variables that lead to the launcher, the toolchain and the dependencies. `PATH` ends in
    /// `inherited_path`.
    fn variables_at(
        &self,
        launcher: &str,
        places: &Places,
        inherited_path: &str,
    ) -> BTreeMap<String, String> {
        let mut variables = BTreeMap::new();
        let mut path = vec![format!("{launcher}/bin")];
        if let Some(toolchain) = &self.service.toolchain {
            variables = toolchain.variables(places);
            path.extend(toolchain.path(places));
        }
        path.push(inherited_path.into());
        variables.insert("PATH".into(), path.join(":"));
        variables
    }

    fn install_with(&self, dependencies: &Path) -> Result<Installed> {
        let mut installed = self.python.on_host()?;
        super::check_packages(&self.service.packages)?;
        let launcher = self.show_launcher(&mut installed)?;
        let python_path = installed.unmounted.iter().find(|(name, _)| name == "PATH");
        let path = python_path
            .map(|(_, folders)| folders.clone())
            .unwrap_or_default()
            + &self.show_servers(&mut installed)?;

        let mut home = PathBuf::new();
        if let Some(toolchain) = &self.service.toolchain {
            home = toolchain.find()?.home;
            toolchain.show(&mut installed)?;
            installed
                .mounts
                .push((dependencies.to_owned(), DEPENDENCIES.into()));
            if let Some((folder, place)) = toolchain.description()?.link {
                installed
                    .links
                    .push((Path::new(DEPENDENCIES).join(folder), place.into()));
            }
        }
        let on_host = Places {
            home: &home.to_string_lossy(),
            dependencies: &dependencies.to_string_lossy(),
            build: "{workspace}/../tmp/build",
        };
        installed
            .unmounted
            .extend(self.variables_at(&launcher.to_string_lossy(), &on_host, &path));
        installed
            .unmounted
            .push(("TASKMINE_WORKSPACE".into(), "{workspace}".into()));
        Ok(installed)
    }

    /// Mounts the launcher and the names of the servers. Returns its folder on this machine.
    fn show_launcher(&self, installed: &mut Installed) -> Result<PathBuf> {
        let mut files = self.launcher()?;
        files.put(
            "hosts",
            format!(
                "127.0.0.1 localhost sandbox {}\n::1 localhost\n",
                self.service.hosts.join(" ")
            ),
        );
        let folder = self
            .machine
            .cache
            .folder("launchers", &files.digest()[..24], |folder| {
                files.write(folder)
            })?;
        installed.mounts.push((folder.clone(), LAUNCHER.into()));
        installed
            .mounts
            .push((folder.join("hosts"), "/etc/hosts".into()));
        Ok(folder)
    }

    /// Mounts the servers that are not the system's. Returns what they add to `PATH` on this
    /// machine.
    fn show_servers(&self, installed: &mut Installed) -> Result<String> {
        let mut path = String::new();
        for server in &self.service.servers {
            let Some(prefix) = servers::foreign_prefix(&server.find()?) else {
                continue;
            };
            path += &format!(":{}/bin", prefix.display());
            let place = Path::new("/opt/servers").join(&server.kind);
            for part in ["bin", "lib", "share"]
                .into_iter()
                .filter(|part| prefix.join(part).is_dir())
            {
                installed.mounts.push((prefix.join(part), place.join(part)));
            }
        }
        Ok(path)
    }
}

impl Environment for ToolchainEnvironment<'_> {
    fn variables(&self) -> BTreeMap<String, String> {
        let mut variables = self.service.variables.clone();
        variables.extend(self.python.variables());
        let home = self
            .service
            .toolchain
            .as_ref()
            .map(Pinned::place)
            .unwrap_or_default();
        variables.extend(self.variables_at(LAUNCHER, &Places::in_image(&home), &variables["PATH"]));
        variables
    }

    fn hosts(&self) -> Vec<String> {
        self.service.hosts.clone()
    }

    fn on_host(&self) -> Result<Installed> {
        let dependencies = match &self.service.toolchain {
            Some(toolchain) => dependencies::install(self, toolchain)?,
            None => PathBuf::new(),
        };
        self.install_with(&dependencies)
    }

    fn blueprint(&self) -> Result<Blueprint> {
        let mut context = self.files()?;
        context.put("Dockerfile", image::packages(self)?);
        Ok(Blueprint {
            context,
            base: self.python.recipe.base_image.clone(),
        })
    }
}

impl Environment for Unfinished<'_> {
    fn variables(&self) -> BTreeMap<String, String> {
        self.environment.variables()
    }

    fn on_host(&self) -> Result<Installed> {
        self.environment.install_with(self.dependencies)
    }

    fn blueprint(&self) -> Result<Blueprint> {
        self.environment.blueprint()
    }
}
