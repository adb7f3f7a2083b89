//! A service's environment: Python for the grader, the service's toolchain and packages, its servers and its launcher.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::{BUILD, DEPENDENCIES, Pinned, dependencies, image, manifests};
use crate::base::digest::Digest;
use crate::base::tree::{Mode, Tree};
use crate::environment;
use crate::environment::service::Service;
use crate::environment::{Machine, PythonEnvironment, servers};
use crate::sandbox::{Blueprint, Environment, Installed, runtime};

pub const RECIPE: &str = "service/service.json";
const LAUNCHER: &str = "/opt/service";

#[derive(Clone)]
pub struct ToolchainEnvironment<'a> {
    pub machine: &'a Machine,
    pub python: PythonEnvironment<'a>,
    pub service: Service,
    pub manifests: Tree,
}

/// With its dependencies in a given folder, which may be unfinished.
pub(super) struct Assembled<'a>(pub &'a ToolchainEnvironment<'a>, pub &'a Path);

impl<'a> ToolchainEnvironment<'a> {
    /// Reads the files of a task's `environment` folder, which may come from anyone.
    pub fn read(files: &Tree, python: PythonEnvironment<'a>, machine: &'a Machine) -> Result<Self> {
        let service: Service = serde_json::from_str(&files.text(RECIPE).unwrap_or_default()).context(RECIPE)?;
        service.check()?;
        let declared = files.below("dependencies/");
        let manifests = service.toolchain.as_ref().map(|it| manifests::plain(&it.name, &declared)).unwrap_or_default();
        Ok(Self { machine, python, service, manifests })
    }

    /// A task's `environment` folder, without its workspace.
    pub fn files(&self) -> Result<Tree> {
        let mut files = self.python.files(true)?;
        files.graft("dependencies/", &self.manifests);
        files.graft("service/", &self.launcher()?);
        files.put("Dockerfile", image::packages(self)? + &environment::workspace_steps(true));
        Ok(files)
    }

    pub fn digest(&self) -> String {
        Digest::default().with(self.python.digest()).with_json(&self.service).with(self.manifests.digest()).hex()
    }

    /// Go's standard library is worth compiling ahead even for a project that depends on nothing.
    pub(super) fn warming(&self) -> Option<&'static String> {
        let toolchain = self.service.toolchain.as_ref().filter(|it| !self.manifests.is_empty() || it.name == "go")?;
        toolchain.description().ok()?.warm.as_ref()
    }

    fn launcher(&self) -> Result<Tree> {
        let mut files = runtime::packages(&["taskmine_launch"]);
        files.put("service.json", serde_json::to_string_pretty(&self.service)? + "\n");
        files.insert("bin/start-service", Mode::Executable, runtime::START_SERVICE);
        Ok(files.filter(|path| !self.service.start.is_empty() || path == "service.json"))
    }

    /// The variables that lead to the launcher, the toolchain and the dependencies at these places.
    fn leads(
        &self,
        launcher: &str,
        home: &str,
        dependencies: &str,
        build: &str,
        path: &str,
    ) -> BTreeMap<String, String> {
        let toolchain = self.service.toolchain.as_ref();
        let (mut variables, folders) = toolchain.map(|it| it.variables(home, dependencies, build)).unwrap_or_default();
        variables
            .insert("PATH".into(), [vec![format!("{launcher}/bin")], folders, vec![path.into()]].concat().join(":"));
        variables
    }

    fn assemble(&self, dependencies: &Path) -> Result<Installed> {
        let (service, mut installed) = (&self.service, self.python.on_host()?);
        super::check_packages(&service.packages)?;
        let mut files = self.launcher()?;
        files.put("hosts", format!("127.0.0.1 localhost sandbox {}\n::1 localhost\n", service.hosts.join(" ")));
        let launcher = self.machine.cache.folder("launchers", &files.digest()[..24], |folder| files.write(folder))?;
        installed.mounts.extend([(launcher.clone(), LAUNCHER.into()), (launcher.join("hosts"), "/etc/hosts".into())]);
        let mut path = installed.unmounted.iter().find(|it| it.0 == "PATH").map(|it| it.1.clone()).unwrap_or_default();
        for server in &service.servers {
            if let Some(prefix) = servers::foreign_prefix(&server.find()?) {
                path += &format!(":{}/bin", prefix.display());
                let parts = ["bin", "lib", "share"].into_iter().filter(|part| prefix.join(part).is_dir());
                installed.mounts.extend(
                    parts.map(|part| (prefix.join(part), Path::new("/opt/servers").join(&server.kind).join(part))),
                );
            }
        }
        let mut home = PathBuf::new();
        if let Some(toolchain) = &service.toolchain {
            home = toolchain.find()?.home;
            toolchain.show(&mut installed)?;
            installed.mounts.push((dependencies.to_owned(), DEPENDENCIES.into()));
            let link = toolchain.description()?.link.iter();
            installed.links.extend(link.map(|(folder, place)| (Path::new(DEPENDENCIES).join(folder), place.into())));
        }
        let [launcher, home, dependencies] = [&*launcher, &home, dependencies].map(Path::to_string_lossy);
        installed.unmounted.extend(self.leads(&launcher, &home, &dependencies, "{workspace}/../tmp/build", &path));
        installed.unmounted.push(("TASKMINE_WORKSPACE".into(), "{workspace}".into()));
        Ok(installed)
    }
}

impl Environment for ToolchainEnvironment<'_> {
    fn variables(&self) -> BTreeMap<String, String> {
        let mut variables = self.service.variables.clone();
        variables.extend(self.python.variables());
        let home = self.service.toolchain.as_ref().map(Pinned::place).unwrap_or_default();
        variables.extend(self.leads(LAUNCHER, &home, DEPENDENCIES, BUILD, &variables["PATH"]));
        variables
    }

    fn hosts(&self) -> Vec<String> {
        self.service.hosts.clone()
    }

    fn on_host(&self) -> Result<Installed> {
        let toolchain = self.service.toolchain.as_ref();
        self.assemble(&toolchain.map(|it| dependencies::install(self, it)).transpose()?.unwrap_or_default())
    }

    fn blueprint(&self) -> Result<Blueprint> {
        let mut context = self.files()?;
        context.put("Dockerfile", image::packages(self)?);
        Ok(Blueprint { context, base: self.python.recipe.base_image.clone() })
    }
}

impl Environment for Assembled<'_> {
    fn variables(&self) -> BTreeMap<String, String> {
        self.0.variables()
    }

    fn on_host(&self) -> Result<Installed> {
        self.0.assemble(self.1)
    }

    fn blueprint(&self) -> Result<Blueprint> {
        self.0.blueprint()
    }
}
